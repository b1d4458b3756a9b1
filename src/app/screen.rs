//! The window and its surface, through every size and mishap.

use crate::overlay::{Painter, Surface};
use crate::platform::IS_BROWSER;
use crate::render::Device;
use anyhow::{Context, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use web_time::{Duration, Instant};
use wgpu::CurrentSurfaceTexture as Acquired;
use winit::window::Window;

/// How many pictures a browser's GPU may have yet to draw. Elsewhere, asking for a picture waits.
const UNDRAWN_MAX: u32 = 2;

/// What a host gives to draw with.
pub type Opened = (Arc<Window>, wgpu::Instance, wgpu::Surface<'static>, Device);

/// What to do about the outcome of asking a surface for its next picture.
#[derive(Debug, PartialEq)]
enum SurfaceAction {
    None,
    Configure,
    /// A lost surface cannot be configured again.
    Recreate,
}

fn classify(acquired: Acquired) -> (Option<wgpu::SurfaceTexture>, SurfaceAction) {
    match acquired {
        Acquired::Success(texture) => (Some(texture), SurfaceAction::None),
        Acquired::Suboptimal(texture) => (Some(texture), SurfaceAction::Configure),
        Acquired::Timeout | Acquired::Occluded => (None, SurfaceAction::None),
        Acquired::Outdated | Acquired::Validation => (None, SurfaceAction::Configure),
        Acquired::Lost => (None, SurfaceAction::Recreate),
    }
}

/// The size to draw a window of `size` at, or `None` if it has no pixels. An oversized one is drawn smaller.
fn drawable(size: [u32; 2], side_max: u32) -> Option<[u32; 2]> {
    (!size.contains(&0)).then(|| size.map(|side| side.min(side_max)))
}

pub struct Screen {
    /// What the last wait for a picture gave, until a frame takes it. It must be dropped before its surface.
    acquired: Option<Option<wgpu::SurfaceTexture>>,
    pub window: Arc<Window>,
    pub device: Device,
    instance: wgpu::Instance,
    surface: Option<wgpu::Surface<'static>>,
    config: wgpu::SurfaceConfiguration,
    action: SurfaceAction,
    /// As of the last event. Asking winit would panic if the window had just been destroyed.
    pub window_size: [u32; 2],
    opened: Instant,
    pub egui: egui_winit::State,
    pub painter: Painter,
    /// It is submitted as the picture is presented.
    overlay_pass: Option<wgpu::CommandBuffer>,
    undrawn: Arc<AtomicU32>,
}

impl Screen {
    pub fn new((window, instance, surface, device): Opened) -> Result<Self> {
        let (offered, plain) = (
            surface.get_capabilities(&device.adapter).formats,
            [wgpu::TextureFormat::Bgra8Unorm, wgpu::TextureFormat::Rgba8Unorm],
        );
        // They are offered in the order of preference.
        let first_of = |formats: [wgpu::TextureFormat; 2]| offered.iter().copied().find(|own| formats.contains(own));
        let format = first_of(plain).or(first_of(plain.map(|format| format.add_srgb_suffix())));
        let (format, config) = format
            .zip(surface.get_default_config(&device.adapter, 1, 1))
            .context("the window offers no 8-bit colour format")?;
        let view_formats = Vec::from_iter(format.is_srgb().then(|| format.remove_srgb_suffix()));
        let config =
            wgpu::SurfaceConfiguration { format, view_formats, present_mode: wgpu::PresentMode::Fifo, ..config };

        let painter = Painter::new(&device, format);
        let (scale, side_max) = (Some(window.scale_factor() as f32), Some(device.side_max() as usize));
        let egui = egui_winit::State::new(painter.ctx.clone(), egui::ViewportId::ROOT, &window, scale, None, side_max);
        let (window_size, opened, action) = (window.inner_size().into(), Instant::now(), SurfaceAction::Configure);
        Ok(Self {
            acquired: None,
            overlay_pass: None,
            window,
            device,
            instance,
            surface: Some(surface),
            config,
            action,
            window_size,
            opened,
            egui,
            painter,
            undrawn: Arc::default(),
        })
    }

    /// `None` while there is nothing to see.
    pub fn size(&self) -> Option<[u32; 2]> {
        drawable(self.window_size, self.device.side_max()).filter(|_| self.window.is_minimized() != Some(true))
    }

    /// Whether a frame now would only pile up.
    pub fn poll_is_behind(&self) -> bool {
        let is_behind = self.undrawn.load(Relaxed) >= UNDRAWN_MAX;
        // Firefox looks at what has been drawn only when something is submitted, or else ten times a second.
        is_behind.then(|| self.device.queue.submit([]));
        is_behind
    }

    pub fn format(&self) -> wgpu::TextureFormat {
        self.config.format
    }

    pub fn present_mode(&self) -> String {
        format!("{:?}", self.config.present_mode).to_lowercase()
    }

    /// Does the waiting for the next [`Self::acquire`] now. A browser's picture lasts only for the event that took it.
    pub fn wait_for_picture(&mut self, size: [u32; 2]) -> Result<()> {
        if IS_BROWSER { Ok(()) } else { self.acquire(size).map(|picture| self.acquired = Some(picture)) }
    }

    /// The next picture to draw into, or `None` if this frame is to be skipped. One that was waited for earlier has
    /// the size that the window had then.
    pub fn acquire(&mut self, size: [u32; 2]) -> Result<Option<wgpu::SurfaceTexture>> {
        self.acquired.take().map_or_else(|| self.next_picture(size), Ok)
    }

    fn next_picture(&mut self, [width, height]: [u32; 2]) -> Result<Option<wgpu::SurfaceTexture>> {
        self.device.check()?;
        if self.action == SurfaceAction::Recreate {
            self.surface = None;
            self.surface =
                Some(self.instance.create_surface(self.window.clone()).context("the window's surface was lost")?);
        }
        let surface = self.surface.as_ref().context("the window's surface was lost")?;
        if self.action != SurfaceAction::None || [self.config.width, self.config.height] != [width, height] {
            (self.config.width, self.config.height) = (width, height);
            // The window can change again while this runs. That is no fault, and is put right in the next frame.
            let scope = self.device.device.push_error_scope(wgpu::ErrorFilter::Validation);
            surface.configure(&self.device.device, &self.config);
            if !IS_BROWSER && pollster::block_on(scope.pop()).is_some() {
                self.action = SurfaceAction::Recreate;
                return Ok(None);
            }
        }
        let texture;
        (texture, self.action) = classify(surface.get_current_texture());
        Ok(texture)
    }

    fn for_overlay(&self, has_keys: bool) -> Surface {
        let (size, scale) = ([self.config.width, self.config.height], self.window.scale_factor() as f32);
        Surface { size, scale, has_keys, now_s: self.opened.elapsed().as_secs_f64() }
    }

    /// Whether what the overlay last showed will not do for another frame.
    pub fn is_overlay_due(&self) -> bool {
        !self.egui.egui_input().events.is_empty() || self.painter.is_due(self.for_overlay(true))
    }

    /// Runs the overlay, and draws it over `target` if there is one.
    pub fn overlay(&mut self, target: Option<&wgpu::Texture>, has_keys: bool, show: impl FnMut(&mut egui::Ui)) {
        let output = self.painter.lay_out(self.for_overlay(has_keys), self.egui.egui_input_mut().take(), show);
        self.egui.handle_platform_output(&self.window, output);
        self.repeat_overlay(target);
    }

    /// As it was last laid out.
    pub fn repeat_overlay(&mut self, target: Option<&wgpu::Texture>) {
        self.overlay_pass = self.painter.interface.record(target);
    }

    pub fn present(&mut self, texture: Option<wgpu::SurfaceTexture>) {
        self.device.queue.submit(self.overlay_pass.take());
        match texture {
            Some(texture) => {
                self.window.pre_present_notify();
                self.device.queue.present(texture);
                if IS_BROWSER {
                    let undrawn = self.undrawn.clone();
                    undrawn.fetch_add(1, Relaxed);
                    self.device.queue.on_submitted_work_done(move || _ = undrawn.fetch_sub(1, Relaxed));
                }
            }
            None if IS_BROWSER => {}
            // Nothing else paces a frame that is not shown.
            None => std::thread::sleep(Duration::from_millis(16)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_surface_is_never_given_a_size_that_it_cannot_have() {
        assert_eq!(
            [[0, 600], [800, 0], [1, 1], [30000, 2]].map(|size| drawable(size, 8192)),
            [None, None, Some([1, 1]), Some([8192, 2])]
        );
    }

    #[test]
    fn a_lost_surface_is_made_again_and_an_outdated_one_configured() {
        let remedies = [Acquired::Lost, Acquired::Outdated, Acquired::Timeout, Acquired::Occluded]
            .map(|acquired| classify(acquired).1);
        assert_eq!(
            remedies,
            [SurfaceAction::Recreate, SurfaceAction::Configure, SurfaceAction::None, SurfaceAction::None]
        );
    }
}
