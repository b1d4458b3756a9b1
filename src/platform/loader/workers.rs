//! The threads that read and build.

use crate::platform::Task;
use crate::space::Key;
use anyhow::{Result, anyhow};
use async_channel::{Receiver, Sender};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

/// The most jobs that can be with the workers at once.
pub const JOBS_MAX: usize = 512;

/// Where payloads come from. Both steps run on a worker.
pub trait AssetLoader: Send + Sync + 'static {
    type Asset: Send + 'static;

    fn read(&self, key: Key) -> Result<Vec<u8>>;
    fn build(&self, key: Key, packed: &[u8]) -> Result<Self::Asset>;
}

/// A job that a worker has done.
pub(super) struct Done<A> {
    pub key: Key,
    pub result: Result<A>,
    pub worker: usize,
    /// When it began, when its read ended, and when it was over.
    pub times: [Instant; 3],
}

/// A panic is a failure like any other, so that the game never waits for a dead worker.
fn guarded<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(anyhow!("a worker panicked")))
}

pub(super) fn load<L: AssetLoader>(assets: &L, key: Key, worker: usize) -> Done<L::Asset> {
    let (began, packed, read) = (Instant::now(), guarded(|| assets.read(key)), Instant::now());
    let result = packed.and_then(|packed| guarded(|| assets.build(key, &packed)));
    Done { key, result, worker, times: [began, read, Instant::now()] }
}

/// Starts a thread for each of `numbers`. They end once the sender is dropped and its jobs are done.
pub(super) fn spawn<L: AssetLoader>(
    assets: &Arc<L>,
    numbers: Range<usize>,
    done: &Sender<Done<L::Asset>>,
) -> Result<Sender<Key>> {
    let (sender, jobs): (_, Receiver<Key>) = async_channel::bounded(JOBS_MAX);
    for worker in numbers {
        let (assets, jobs, done) = (assets.clone(), jobs.clone(), done.clone());
        Task::spawn(&format!("loader {worker}"), move || {
            // Sending fails only when the loader is gone, and then nobody wants the result.
            while jobs.recv_blocking().is_ok_and(|key| done.send_blocking(load(&*assets, key, worker)).is_ok()) {}
            Ok(())
        })?;
    }
    Ok(sender)
}
