//! Work on another thread.

use anyhow::{Context, Result, anyhow};
use std::thread::JoinHandle;

/// One job on a thread of its own.
pub struct Task<T> {
    name: String,
    thread: JoinHandle<Result<T>>,
}

impl<T: Send + 'static> Task<T> {
    pub fn spawn(name: &str, job: impl FnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        let thread = std::thread::Builder::new().name(name.into()).spawn(job);
        Ok(Self { name: name.into(), thread: thread.with_context(|| format!("cannot start the {name} thread"))? })
    }

    /// For a job that waits for others, and must run in a browser too.
    pub fn run(name: &str, job: impl Future<Output = Result<T>> + Send + 'static) -> Result<Self> {
        Self::spawn(name, || pollster::block_on(job))
    }

    pub fn is_done(&self) -> bool {
        self.thread.is_finished()
    }

    pub fn wait(self) -> Result<T> {
        self.thread.join().unwrap_or_else(|_| Err(anyhow!("the {} thread panicked", self.name)))
    }
}
