//! The threads that read and build.

use super::job::{AssetLoader, Done, JOBS_MAX, load};
use super::mailbox::Mailbox;
use super::read::Read;
use crate::platform::{Clock, Task};
use anyhow::Result;
use std::ops::Range;
use std::sync::Arc;
use thread_priority::ThreadPriority;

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
