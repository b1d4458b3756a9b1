//! The threads that read and build.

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
pub trait Supply: Send + Sync + 'static {
    type Built: Send + 'static;

    fn read(&self, key: Key) -> Result<Vec<u8>>;
    fn build(&self, key: Key, packed: &[u8]) -> Result<Self::Built>;
}

/// The end of one of the two steps.
pub enum Progress<T> {
    Read,
    Done(Result<T>),
}

/// Runs both steps. A panic in either is a failure like any other, so that the game never waits for a dead worker.
pub(super) fn load<S: Supply>(supply: &S, key: Key, on_read: impl FnOnce()) -> Result<S::Built> {
    let steps = || {
        let packed = supply.read(key)?;
        on_read();
        supply.build(key, &packed)
    };
    catch_unwind(AssertUnwindSafe(steps)).unwrap_or_else(|_| Err(anyhow!("a worker panicked")))
}

/// A step that one worker has done.
pub(super) struct Report<T> {
    pub key: Key,
    pub progress: Progress<T>,
    pub worker: usize,
    pub time: Range<Instant>,
}

/// Starts a thread for each of `numbers`. They end once the sender is dropped and its jobs are done.
pub(super) fn spawn<S: Supply>(
    supply: &Arc<S>,
    numbers: Range<usize>,
    reports: &Sender<Report<S::Built>>,
) -> Result<Sender<Key>> {
    let (sender, jobs): (_, Receiver<Key>) = async_channel::bounded(JOBS_MAX);
    for worker in numbers {
        let (supply, jobs, reports) = (supply.clone(), jobs.clone(), reports.clone());
        std::thread::Builder::new().name(format!("loader {worker}")).spawn(move || {
            while let Ok(key) = jobs.recv_blocking() {
                let mut since = Instant::now();
                let mut report = |progress| {
                    let now = Instant::now();
                    let time = std::mem::replace(&mut since, now)..now;
                    // Sending fails only when the loader is gone, and then nobody wants the result.
                    drop(reports.send_blocking(Report { key, progress, worker, time }));
                };
                let built = load(&*supply, key, || report(Progress::Read));
                report(Progress::Done(built));
            }
        })?;
    }
    Ok(sender)
}
