//! Work on other threads: once, or again and again.

use anyhow::{Context, Result, anyhow};
use async_channel::{Receiver, Sender};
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

    pub fn is_done(&self) -> bool {
        self.thread.is_finished()
    }

    pub fn wait(self) -> Result<T> {
        self.thread.join().unwrap_or_else(|_| Err(anyhow!("the {} thread panicked", self.name)))
    }
}

/// A thread that turns one input at a time into an output. It ends when this is dropped.
pub struct Service<I, O> {
    inputs: Sender<I>,
    outputs: Receiver<O>,
}

impl<I: Send + 'static, O: Send + 'static> Service<I, O> {
    pub fn spawn(name: &str, mut work: impl FnMut(I) -> O + Send + 'static) -> Result<Self> {
        let ((inputs, taken), (given, outputs)) = (async_channel::bounded(1), async_channel::bounded(1));
        Task::spawn(name, move || {
            while taken.recv_blocking().is_ok_and(|input| given.send_blocking(work(input)).is_ok()) {}
            Ok(())
        })?;
        Ok(Self { inputs, outputs })
    }

    /// The last input's output must have been taken.
    pub fn send(&self, input: I) {
        _ = self.inputs.try_send(input);
    }

    /// The output, if it is ready or `wait` is set.
    pub fn receive(&self, wait: bool) -> Option<O> {
        if wait { self.outputs.recv_blocking().ok() } else { self.outputs.try_recv().ok() }
    }
}
