//! What hosting a game takes on a desktop. `browser` has the same for a page.

mod baking;

pub use baking::{Opening, Worlds};

use super::screen::Screen;
use super::{App, Ending, Options, Stage};
use crate::lab::report;
use crate::platform::storage;
use crate::render::Device;
use crate::trace::Store;
use anyhow::{Context, Result, anyhow};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use winit::dpi::{LogicalSize, PhysicalSize, Size};
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::Window;

const NO_DISPLAY: &str =
    "cannot open a window. Run it on a desktop, or use `keyhole run` or `keyhole compare`, which need none";

pub struct Display {
    /// The window's, in pixels.
    pub size: Option<[u32; 2]>,
}

impl Display {
    pub(super) fn refresh_hz(&self, window: &Window) -> Option<f64> {
        Some(f64::from(window.current_monitor()?.refresh_rate_millihertz()?) / 1e3)
    }

    pub(super) fn open(&self, event_loop: &ActiveEventLoop) -> Result<super::screen::Opened> {
        let size =
            self.size.map_or(Size::from(LogicalSize::new(1280, 720)), |size| PhysicalSize::<u32>::from(size).into());
        let attributes = Window::default_attributes().with_title("Keyhole").with_inner_size(size);
        let window = Arc::new(event_loop.create_window(attributes).context("cannot open a window")?);
        let display = Box::new(event_loop.owned_display_handle());
        let instance = Device::instance(wgpu::InstanceDescriptor::new_with_display_handle_from_env(display));
        // With no driver at all there is no surface either, and the adapter's advice is the one to give.
        let surface = instance.create_surface(window.clone());
        let device = Device::open(&instance, surface.as_ref().ok())?;
        Ok((window, instance, surface.context("cannot draw into the window")?, device))
    }
}

/// Returns when the window is closed.
pub fn play(world: Worlds, options: Options) -> Result<Ending> {
    let event_loop = match event_loop() {
        Ok(event_loop) => event_loop,
        Err(error) => return Ok(Ending::NoScreen(error)),
    };
    let mut app = App::new(world, options);
    let ran = event_loop.run_app(&mut app);
    app.end(ran.map(|()| Ending::Closed).context("the connection to the display failed"));
    if let Stage::Over(ending) = app.stage { ending } else { Ok(Ending::Closed) }
}

/// winit panics if a system library that it loads, such as libxkbcommon-x11, is missing.
fn event_loop() -> Result<EventLoop<()>> {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| ()));
    let made = std::panic::catch_unwind(EventLoop::new);
    std::panic::set_hook(hook);
    let missing = |panic: Box<dyn std::any::Any + Send>| {
        anyhow!("{NO_DISPLAY}. {}", panic.downcast_ref::<String>().map_or("", |text| text))
    };
    made.map_err(missing)?.map_err(|_| anyhow!("there is no display, so it {NO_DISPLAY}"))
}

pub(super) fn may_play_sound() -> bool {
    true
}

pub(super) fn show_progress(screen: &mut Screen, size: [u32; 2], doing: &str, share: f32) -> Result<()> {
    let picture = screen.acquire(size)?;
    let target = picture.as_ref().map(|picture| &picture.texture);
    screen.overlay(target, true, |ui| crate::overlay::show_progress(ui, doing, share));
    screen.present(picture);
    Ok(())
}

pub(super) fn on_first_frame() {}

pub(super) fn on_first_picture(_: &Screen) {}

/// The command says it, once the window has closed.
pub(super) fn show_failure(_: &anyhow::Error) {}

pub(super) fn new_trace() -> Store {
    Store::folder(&storage::fresh_path("keyhole-trace", ""))
}

/// Puts a finished trace's report beside it. Returns the path to tell the player.
pub(super) fn keep_report(store: &Store, page: &str) -> Result<PathBuf> {
    let path = store.path.with_added_extension("html");
    crate::platform::uninterrupted(|| report::save(&path, page)).map(|()| path)
}

pub(super) fn open_report(path: &Path) -> Result<()> {
    open::that_detached(path).with_context(|| format!("No browser would open {}", path.display()))
}
