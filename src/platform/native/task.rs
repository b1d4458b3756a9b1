//! Work on another thread.

use anyhow::{Context, Result, anyhow};
use std::thread::JoinHandle;
use thread_priority::ThreadPriority;

/// Lets the main thread go before the calling one, which is one of so many `workers`. The more there are the less each
/// gets, so that together they weigh about the same. With 0 it keeps its share. A system that refuses costs only some
/// frame time.
pub fn run_in_background(workers: usize) {
    // On this scale of 0 to 99, 45 is about normal and 28 is below it everywhere. Only Linux has finer steps.
    let value = match workers.checked_ilog2() {
        None => 45,
        Some(doublings) if cfg!(target_os = "linux") => 28_u8.saturating_sub(7 * doublings as u8),
        Some(_) => 28,
    };
    let priority = ThreadPriority::Crossplatform(value.try_into().unwrap_or_default());
    #[cfg(target_os = "linux")]
    {
        use thread_priority::{NormalThreadSchedulePolicy::Batch, ThreadSchedulePolicy::Normal, thread_native_id};
        // A batch thread that is woken does not take the core from the thread that woke it.
        _ = thread_priority::set_thread_priority_and_policy(thread_native_id(), priority, Normal(Batch));
    }
    #[cfg(not(target_os = "linux"))]
    let _ = thread_priority::set_current_thread_priority(priority);
}

/// Does `job` for all of a few `items` at once.
pub async fn each_at_once<T: Sync, R: Send>(items: &[T], job: impl AsyncFn(&T) -> R + Sync) -> Vec<R> {
    let Some((first, rest)) = items.split_first() else { return Vec::new() };
    std::thread::scope(|scope| {
        let others = Vec::from_iter(rest.iter().map(|item| scope.spawn(|| pollster::block_on(job(item)))));
        let joined =
            others.into_iter().map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        [pollster::block_on(job(first))].into_iter().chain(joined).collect()
    })
}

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
    pub fn run(name: &str, job: impl AsyncFnOnce() -> Result<T> + Send + 'static) -> Result<Self> {
        Self::spawn(name, || pollster::block_on(job()))
    }

    pub fn is_done(&self) -> bool {
        self.thread.is_finished()
    }

    pub fn wait(self) -> Result<T> {
        self.thread.join().unwrap_or_else(|_| Err(anyhow!("the {} thread panicked", self.name)))
    }
}
