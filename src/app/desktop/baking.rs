//! Opening the world off the main thread, so that the window can show a bake's progress.

use crate::app::screen::Screen;
use crate::game::Settings;
use crate::platform::Task;
use crate::world::World;
use anyhow::Result;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

/// Opens or bakes the one world that a window has. It is given a function to report progress to, which may tell it to stop.
pub type Worlds = Box<dyn FnOnce(&mut dyn FnMut(usize, usize) -> ControlFlow<()>) -> Result<World> + Send>;

#[derive(Default)]
struct Shared {
    percent: AtomicU32,
    stop: AtomicBool,
}

/// Opening the default city bakes it, the first time.
pub struct Opening {
    shared: Arc<Shared>,
    thread: Option<Task<World>>,
}

impl Opening {
    pub fn start(open: Worlds) -> Result<Self> {
        let shared = Arc::new(Shared::default());
        let theirs = shared.clone();
        let thread = Task::spawn("bake", move || {
            open(&mut |done, all| {
                theirs.percent.store((100 * done / all) as u32, Relaxed);
                if theirs.stop.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
        })?;
        Ok(Self { shared, thread: Some(thread) })
    }

    pub(in crate::app) fn show_progress(&self, screen: &mut Screen, size: [u32; 2]) -> Result<()> {
        // A software adapter has no refresh to wait for, and would take the cores that are baking.
        std::thread::sleep(Duration::from_millis(30));
        let share = self.shared.percent.load(Relaxed) as f32 / 100.0;
        super::show_progress(screen, size, "Baking the city. This happens once.", share)
    }

    /// Only a page is given any after its start.
    pub fn take_settings(&self) -> Option<Settings> {
        None
    }

    pub fn take(&mut self) -> Option<Result<World>> {
        self.thread.take_if(|thread| thread.is_done()).map(Task::wait)
    }
}

impl Drop for Opening {
    /// Waits for a bake to stop, so that it takes its temporary file away.
    fn drop(&mut self) {
        self.shared.stop.store(true, Relaxed);
        _ = self.thread.take().map(Task::wait);
    }
}
