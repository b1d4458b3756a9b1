//! The threads that read and build.

use super::mailbox::Mailbox;
use crate::platform::{Clock, Task};
use crate::space::Key;
use anyhow::{Result, anyhow};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;
use thread_priority::ThreadPriority;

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

/// Lets the main thread go first. The more workers there are the less each gets, so that together they weigh about the
/// same. A system that refuses costs only some frame time.
fn lower_priority(workers: usize) {
    // On this scale of 0 to 99, 28 is below normal everywhere.
    let priority = |value: u8| ThreadPriority::Crossplatform(value.try_into().unwrap_or_default());
    #[cfg(target_os = "linux")]
    {
        use thread_priority::{NormalThreadSchedulePolicy::Batch, ThreadSchedulePolicy::Normal};
        // A batch thread that is woken does not take the core from the thread that woke it.
        let priority = priority(28_u8.saturating_sub(7 * workers.ilog2() as u8));
        _ = thread_priority::set_thread_priority_and_policy(
            thread_priority::thread_native_id(),
            priority,
            Normal(Batch),
        );
    }
    #[cfg(not(target_os = "linux"))]
    let _ = (workers, thread_priority::set_current_thread_priority(priority(28)));
}

/// Some threads, and their jobs. They end once this is dropped and those are done.
pub(super) struct Workers {
    /// Those that replace them get new ones, since both can be at work for a while.
    pub numbers: Range<usize>,
    jobs: Arc<Mailbox<Key>>,
    unsent: Vec<Key>,
}

impl Workers {
    /// On the virtual clock the main thread waits for them, so there they keep their priority.
    pub fn spawn<L: AssetLoader>(
        assets: &Arc<L>,
        numbers: Range<usize>,
        done: &Arc<Mailbox<Done<L::Asset>>>,
        clock: &Clock,
    ) -> Result<Self> {
        let (count, yields) = (numbers.len(), !clock.is_virtual());
        let workers =
            Self { numbers, jobs: Mailbox::with_capacity(JOBS_MAX).into(), unsent: Vec::with_capacity(JOBS_MAX) };
        for worker in workers.numbers.clone() {
            let (assets, jobs, done) = (assets.clone(), workers.jobs.clone(), done.clone());
            Task::spawn(&format!("loader {worker}"), move || {
                if yields {
                    lower_priority(count);
                }
                while let Some(key) = jobs.receive() {
                    done.send([load(&*assets, key, worker)]);
                }
                Ok(())
            })?;
        }
        Ok(workers)
    }

    pub fn add(&mut self, key: Key) {
        self.unsent.push(key);
    }

    /// Hands over the jobs that have been added. Unless it may `wait`, they can be left for the next call.
    pub fn dispatch(&mut self, wait: bool) {
        match wait {
            _ if self.unsent.is_empty() => {}
            true => self.jobs.send(self.unsent.drain(..)),
            false => self.jobs.try_send(&mut self.unsent),
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.dispatch(true);
        self.jobs.close();
    }
}
