//! Work that is done between frames, since there is no other thread.

use anyhow::{Result, anyhow};
use async_channel::Receiver;

pub fn run_in_background(_workers: usize) {}

/// Does `job` for all of a few `items` at once.
pub async fn each_at_once<T, R>(items: &[T], job: impl AsyncFn(&T) -> R) -> Vec<R> {
    futures_util::future::join_all(items.iter().map(|item| job(item))).await
}

pub struct Task<T> {
    name: String,
    outcome: Receiver<Result<T>>,
}

impl<T: 'static> Task<T> {
    pub fn spawn(name: &str, job: impl FnOnce() -> Result<T> + 'static) -> Result<Self> {
        Self::run(name, async || job())
    }

    pub fn run(name: &str, job: impl AsyncFnOnce() -> Result<T> + 'static) -> Result<Self> {
        let (ended, outcome) = async_channel::bounded(1);
        wasm_bindgen_futures::spawn_local(async move { _ = ended.try_send(job().await) });
        Ok(Self { name: name.into(), outcome })
    }

    pub fn is_done(&self) -> bool {
        !self.outcome.is_empty()
    }

    /// It cannot wait, so it is an error if the job is not done. The job goes on all the same.
    pub fn wait(self) -> Result<T> {
        self.outcome.try_recv().unwrap_or_else(|_| Err(anyhow!("the {} is still being written", self.name)))
    }
}
