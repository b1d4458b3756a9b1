//! A game with no window.

use super::{Autosave, Drawing, Monitor, Presented};
use crate::game::{Game, Input, Report, Route, Settings};
use crate::measure::DiskPreset;
use crate::platform::{Clock, FRAME_S, Stopwatch};
use crate::render::{Device, Picture};
use crate::render::{Gpu, NoGpu};
use crate::trace::{Frame, Store, Summary};
use crate::world::World;
use anyhow::{Context, Result};
use std::path::Path;
use std::time::{Duration, Instant};

const SETTLE_FRAMES_MAX: usize = 600;

/// It is given the picture, if the frame is drawn.
pub type ShowOverlay<'a> = &'a mut dyn FnMut(&Report, Option<&wgpu::Texture>) -> Option<wgpu::CommandBuffer>;

struct Screen {
    device: Device,
    drawing: Drawing,
    target: wgpu::Texture,
}

pub struct Headless {
    pub game: Game,
    pub input: Input,
    pub monitor: Monitor,
    autosave: Autosave,
    /// The record of the last frame.
    pub last: Option<Frame>,
    /// Messages for the player, for the caller to take.
    pub notices: Vec<String>,
    screen: Option<Screen>,
    /// When the next frame is due, on the real clock.
    due: Option<Instant>,
}

fn gpu_of<'a>(screen: &'a mut Option<Screen>, none: &'a mut NoGpu) -> &'a mut dyn Gpu {
    screen.as_mut().map_or(none, |screen| &mut screen.drawing.renderer)
}

impl Headless {
    /// Loads up to the first frame. With a device, frames can be drawn.
    pub fn start(
        world: impl Into<World>,
        settings: Settings,
        route: Route,
        clock: Clock,
        size: [u32; 2],
        device: Option<&Device>,
    ) -> Result<Self> {
        let mut run = Self::new(Game::new(world, settings, route, clock, Self::aspect(size))?, size, device)?;
        run.load(|_| ());
        Ok(run)
    }

    pub fn aspect([width, height]: [u32; 2]) -> f64 {
        f64::from(width) / f64::from(height)
    }

    /// Call [`Self::load`] before the first frame.
    pub fn new(mut game: Game, size: [u32; 2], device: Option<&Device>) -> Result<Self> {
        let input = Input::for_picture(size, device.is_none_or(Device::is_software));
        game.set_picture(&input);
        let screen = |device: &Device| -> Result<_> {
            Ok(Screen {
                device: device.clone(),
                drawing: Drawing::new(device, &game),
                target: device.offscreen(size, wgpu::TextureFormat::Rgba8Unorm)?,
            })
        };
        let screen = device.map(screen).transpose()?;
        let (monitor, autosave, last, notices, due) = Default::default();
        Ok(Self { game, input, monitor, autosave, last, notices, screen, due })
    }

    /// Takes up the save at `path`, and keeps it up to date. Call it before loading.
    pub fn keep_save(&mut self, path: &Path) -> Result<()> {
        Autosave::start(path, &mut self.game).map(|autosave| self.autosave = autosave)
    }

    pub fn close_save(&mut self) -> Result<()> {
        self.autosave.close(&self.game)
    }

    /// Loads up to the first frame, telling `progress` the share that is done.
    pub fn load(&mut self, mut progress: impl FnMut(f32)) {
        let is_real = !self.game.report().clock.is_virtual();
        while let Some(share) = self.game.load(gpu_of(&mut self.screen, &mut NoGpu)) {
            progress(share);
            self.screen.iter_mut().for_each(|screen| screen.drawing.renderer.flush());
            std::thread::sleep(Duration::from_millis(is_real.into()));
        }
        self.due = is_real.then(Instant::now);
    }

    /// Instead of [`Self::load`]: loads all that is wanted, or as much as ten seconds' frames can, with no simulated disk.
    pub fn warm_up(&mut self) -> Result<()> {
        let (settings, is_real) = (*self.game.settings(), !self.game.report().clock.is_virtual());
        let mut unhindered = settings;
        unhindered.use_disk_preset(DiskPreset::None);
        self.game.set_settings(unhindered)?;
        self.load(|_| ());
        for _ in 0..SETTLE_FRAMES_MAX {
            if !self.game.preload(gpu_of(&mut self.screen, &mut NoGpu)) {
                break;
            }
            self.screen.iter_mut().for_each(|screen| screen.drawing.renderer.flush());
            std::thread::sleep(Duration::from_secs_f64(if is_real { FRAME_S } else { 0.0 }));
        }
        (self.due, self.monitor.warm_start) = (is_real.then(Instant::now), true);
        self.game.set_settings(settings)
    }

    /// Compiles every pipeline now, for a run that draws every frame.
    pub fn prepare(&mut self) {
        self.screen.iter_mut().for_each(|screen| screen.drawing.prepare(&self.game, screen.target.format()));
    }

    pub fn renderer(&mut self) -> Option<&mut crate::render::Renderer> {
        Some(&mut self.screen.as_mut()?.drawing.renderer)
    }

    /// Records from the next frame on, into `folder` or else only for the summary.
    pub fn start_recording(&mut self, folder: Option<&Path>) -> Result<()> {
        // Read now, it is there for the first frame. If it cannot be, the game says so.
        _ = pollster::block_on(self.game.world().overview());
        let adapter = self.screen.as_ref().map(|screen| screen.device.label());
        self.monitor.start_recording(
            &self.game.report(),
            folder.map(Store::folder),
            adapter,
            None,
            self.game.picture_size(),
        )
    }

    /// Finishes the trace. It is an error if it could not be written, now or earlier.
    pub fn stop_recording(&mut self) -> Result<Summary> {
        self.monitor.close_recording(&self.game.report()).context("nothing is being recorded")?.wait()
    }

    /// Runs one frame, and draws it if `draw` is set.
    pub fn frame(&mut self, draw: bool) -> Result<()> {
        self.frame_under(draw, None)
    }

    /// The same, with an overlay if there is a device.
    pub fn frame_under(&mut self, draw: bool, overlay: Option<ShowOverlay>) -> Result<()> {
        let (began, mut drawn, mut overlay_ms, mut overlay_pass) = (Stopwatch::start(), None, None, None);
        // A frame that is not drawn is listed as if every frame were, so that its counts are those of play.
        (self.input.reuses_shadows, self.input.measures_readiness) = (self.last.is_some(), self.monitor.is_recording());
        if let Some(Screen { drawing, target, .. }) = self.screen.as_mut().filter(|_| draw) {
            drawing.plan(&mut self.input, &self.game, [target.width(), target.height()]);
        }
        let report = self.game.frame(&self.input, gpu_of(&mut self.screen, &mut NoGpu));
        if let Some(Screen { drawing, target, .. }) = &mut self.screen {
            let submitting = Stopwatch::start();
            drawing.renderer.time_passes(self.monitor.is_recording());
            let target = draw.then_some(&*target);
            let (submitted, overlaying) = (drawing.draw(report.lists, target, &self.input), Stopwatch::start());
            if let Some(show) = overlay {
                overlay_pass = Some(show(&report, target));
                overlay_ms = Some(overlaying.ms());
            }
            drawn = submitted.map(|submitted| (submitted, submitting.ms()));
        }
        let busy_ms = began.ms();
        self.screen.iter().zip(overlay_pass).for_each(|(screen, pass)| _ = screen.device.queue.submit(pass));
        // Nothing else would stop frames from piling up behind the GPU.
        self.screen.iter().try_for_each(|screen| screen.device.wait())?;
        if let Some(due) = &mut self.due {
            *due = (*due + Duration::from_secs_f64(report.clock.frame_s())).max(Instant::now());
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
        let gpu = self.screen.as_mut().map_or(Vec::new(), |screen| screen.drawing.renderer.gpu_times());
        self.last = Some(self.monitor.end_frame(&report, Presented { began, busy_ms, drawn, overlay_ms, gpu }));
        self.notices.extend_from_slice(report.notices);
        self.notices.extend(self.autosave.update(&self.game));
        if let Some(refusal) = self.game.status().refusal {
            anyhow::bail!("cannot use the tileset {}: {refusal}", self.game.world().name());
        }
        self.game.status().route_failure.map_or(Ok(()), |failure| Err(anyhow::anyhow!("{failure}")))
    }

    /// Stops time until all that is wanted has been loaded and has faded in, or ten seconds' frames have passed.
    pub fn settle(&mut self, draw: bool) -> Result<()> {
        let paused = std::mem::replace(&mut self.input.paused, true);
        for _ in 0..SETTLE_FRAMES_MAX {
            self.frame(draw)?;
            if !self.game.is_loading() && self.game.lists()[0].fading == 0 {
                break;
            }
        }
        self.input.paused = paused;
        Ok(())
    }

    /// What frames are drawn into.
    pub fn target(&self) -> Option<&wgpu::Texture> {
        Some(&self.screen.as_ref()?.target)
    }

    /// The last frame that was drawn.
    pub fn picture(&self) -> Result<Picture> {
        let screen = self.screen.as_ref().context("nothing is being drawn")?;
        screen.device.read(&screen.target)
    }

    pub fn is_done(&self) -> bool {
        self.game.status().route.is_none() && self.last.is_some()
    }
}
