//! The threads that read and build.

use super::job::{AssetLoader, Done, JOBS_MAX, load};
use super::mailbox::Mailbox;
use super::read::Read;
use crate::platform::{Clock, Task, run_in_background};
use anyhow::Result;
use std::ops::Range;
use std::sync::Arc;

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
                    run_in_background(count);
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
