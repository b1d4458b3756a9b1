//! The threads that read and build.

use super::mailbox::Mailbox;
use super::read::{Part, Read};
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

/// Where payloads come from. Reading and building run on a worker.
pub trait AssetLoader: Send + Sync + 'static {
    type Asset: Send + 'static;

    /// Where a payload lies in the file. It is asked on the main thread.
    fn place(&self, key: Key) -> Range<u64>;
    /// Whether vehicles stand on it, so that nothing may delay it.
    fn is_ground(&self, key: Key) -> bool;
    fn read(&self, place: Range<u64>) -> Result<Vec<u8>>;
    fn build(&self, key: Key, packed: &[u8]) -> Result<Self::Asset>;

    /// Whether a read may have to wait for a server.
    fn is_remote(&self) -> bool {
        false
    }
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

/// Reads once, and builds each payload in turn, ground first.
pub(super) fn load<L: AssetLoader>(assets: &L, mut read: Read, worker: usize, mut deliver: impl FnMut(Done<L::Asset>)) {
    let (mut began, packed) = (Instant::now(), guarded(|| assets.read(read.place.clone())));
    read.parts.sort_by_key(|part| !part.is_ground);
    for Part { key, place, .. } in read.parts {
        let (within, read_at) =
            ([place.start, place.end].map(|offset| (offset - read.place.start) as usize), Instant::now());
        let packed = packed.as_ref().map_err(|error| anyhow!("{error:#}"));
        let result = packed.and_then(|packed| guarded(|| assets.build(key, &packed[within[0]..within[1]])));
        let ended = Instant::now();
        deliver(Done { key, result, worker, times: [std::mem::replace(&mut began, ended), read_at, ended] });
    }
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
    jobs: Arc<Mailbox<Read>>,
    unsent: Vec<Read>,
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
                while let Some(read) = jobs.receive() {
                    load(&*assets, read, worker, |loaded| done.send([loaded]));
                }
                Ok(())
            })?;
        }
        Ok(workers)
    }

    pub fn add(&mut self, read: Read) {
        self.unsent.push(read);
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
