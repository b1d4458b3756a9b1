//! What hosting a game takes in a page. `desktop` has the same for a window.

use super::screen::Screen;
use super::{App, Options};
use crate::game::Settings;
use crate::platform::{storage, web};
use crate::render::Device;
use crate::trace::Store;
use crate::world::World;
use anyhow::{Context, Result};
use async_channel::Receiver;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::platform::web::{EventLoopExtWebSys, WindowAttributesExtWebSys};
use winit::window::Window;

thread_local! {
    /// Of the last trace.
    static REPORT: RefCell<String> = RefCell::default();
}

/// The page's own world, and then each pack and each file of settings that is dropped on it.
pub type Worlds = (Receiver<World>, Receiver<Settings>);

pub struct Opening(Worlds);

impl Opening {
    pub fn start(world: Worlds) -> Result<Self> {
        Ok(Self(world))
    }

    /// The page is fetching the pack, and shows that itself.
    pub(super) fn show_progress(&self, _: &mut Screen, _: [u32; 2]) -> Result<()> {
        Ok(())
    }

    pub fn take(&mut self) -> Option<Result<World>> {
        self.0.0.try_recv().ok().map(Ok)
    }

    pub fn take_settings(&self) -> Option<Settings> {
        self.0.1.try_recv().ok()
    }
}

/// The device is opened beforehand, since an event's handler cannot wait for it.
pub struct Display {
    canvas: web_sys::HtmlCanvasElement,
    instance: wgpu::Instance,
    device: Device,
    refresh_hz: Option<f64>,
}

impl Display {
    pub async fn new(canvas: web_sys::HtmlCanvasElement, refresh_hz: Option<f64>) -> Result<Self> {
        let instance = Device::instance(wgpu::InstanceDescriptor::new_without_display_handle());
        let device = Device::in_browser(&instance).await.context("this browser's WebGPU cannot be used")?;
        Ok(Self { canvas, instance, device, refresh_hz })
    }

    pub(super) fn refresh_hz(&self, _: &Window) -> Option<f64> {
        self.refresh_hz
    }

    pub(super) fn open(&self, event_loop: &ActiveEventLoop) -> Result<super::screen::Opened> {
        let attributes = Window::default_attributes().with_canvas(Some(self.canvas.clone()));
        let window = Arc::new(event_loop.create_window(attributes)?);
        let surface = self.instance.create_surface(window.clone()).context("cannot draw into the page")?;
        Ok((window, self.instance.clone(), surface, self.device.clone()))
    }
}

/// Returns at once, and the game goes on.
pub fn play(world: Worlds, options: Options) -> Result<()> {
    EventLoop::new()?.spawn_app(App::new(world, options));
    Ok(())
}

pub(super) use web::may_play_sound;

pub(super) fn show_progress(_: &mut Screen, _: [u32; 2], doing: &str, share: f32) -> Result<()> {
    web::show_loading(doing, share);
    Ok(())
}

/// The loading page stays until the shaders have been compiled, and there is a picture behind it.
pub(super) fn on_first_picture(screen: &Screen) {
    screen.device.queue.on_submitted_work_done(web::show_game);
}

pub(super) fn on_first_frame() {
    web::mark("first frame");
}

pub(super) fn show_failure(error: &anyhow::Error) {
    web::show_end(&format!("{error:#}"));
}

pub(super) fn new_trace() -> Store {
    Store::in_memory(storage::fresh_path("keyhole-trace", ".zip"), storage::keep_trace_part)
}

/// Returns the path to tell the player, which is that of the trace's download.
pub(super) fn keep_report(store: &Store, page: &str) -> Result<PathBuf> {
    REPORT.set(page.into());
    Ok(store.path.clone())
}

pub(super) fn open_report(_: &Path) -> Result<()> {
    anyhow::ensure!(REPORT.with_borrow(|page| web::show_report(page)), "The browser would not open a new tab");
    Ok(())
}
