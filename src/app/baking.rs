//! Opening the world off the main thread, so that the window can show a bake's progress.

use crate::pack::Pack;
use anyhow::{Result, anyhow};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread::JoinHandle;

/// Opens or bakes a pack. It is given a function to report progress to, which may tell it to stop.
pub type Opener = Box<dyn FnOnce(&mut dyn FnMut(usize, usize) -> ControlFlow<()>) -> Result<Pack> + Send>;

#[derive(Default)]
struct Shared {
    percent: AtomicU32,
    stop: AtomicBool,
}

pub struct Baking {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<Result<Pack>>>,
}

impl Baking {
    pub fn start(open: Opener) -> Self {
        let shared = Arc::new(Shared::default());
        let theirs = shared.clone();
        let thread = std::thread::spawn(move || {
            open(&mut |done, all| {
                theirs.percent.store((100 * done / all) as u32, Relaxed);
                if theirs.stop.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
        });
        Self { shared, thread: Some(thread) }
    }

    pub fn share(&self) -> f32 {
        self.shared.percent.load(Relaxed) as f32 / 100.0
    }

    pub fn take(&mut self) -> Option<Result<Pack>> {
        Some(
            self.thread
                .take_if(|thread| thread.is_finished())?
                .join()
                .unwrap_or_else(|_| Err(anyhow!("baking panicked"))),
        )
    }
}

impl Drop for Baking {
    /// Waits for a bake to stop, so that it takes its temporary file away.
    fn drop(&mut self) {
        self.shared.stop.store(true, Relaxed);
        _ = self.thread.take().map(JoinHandle::join);
    }
}
