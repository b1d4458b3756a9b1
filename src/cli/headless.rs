//! A game with no window, at 60 frames a second.

use crate::draw::{Gpu, NoGpu};
use crate::game::{Drawn, Game, Input, Route, Settings};
use crate::loader::{Clock, FRAME_S};
use crate::pack::Pack;
use crate::render::{Device, Picture, Renderer};
use crate::sim::Kind;
use crate::space::Layer;
use crate::stream::State;
use anyhow::{Context, Result};
use std::sync::Arc;
use std::time::{Duration, Instant};

struct Screen {
    device: Device,
    renderer: Renderer,
    target: wgpu::Texture,
}

pub struct Headless {
    pub game: Game,
    pub input: Input,
    /// All that the last frame took, but for waiting for the GPU and for the next frame.
    pub busy: Duration,
    screen: Option<Screen>,
    /// When the next frame is due, on the real clock.
    due: Option<Instant>,
}

fn gpu_of<'a>(screen: &'a mut Option<Screen>, none: &'a mut NoGpu) -> &'a mut dyn Gpu {
    screen.as_mut().map_or(none, |screen| &mut screen.renderer)
}

impl Headless {
    /// Loads up to the first frame. With a device, frames can be drawn.
    pub fn start(
        pack: Arc<Pack>,
        settings: Settings,
        route: Route,
        clock: Clock,
        size: [u32; 2],
        device: Option<&Device>,
    ) -> Result<Self> {
        Self::load(Game::new(pack, settings, route, clock, Self::aspect(size))?, clock, size, device)
    }

    pub fn aspect([width, height]: [u32; 2]) -> f64 {
        f64::from(width) / f64::from(height)
    }

    /// Like [`Self::start`], for a game that is made already.
    pub fn load(mut game: Game, clock: Clock, size: [u32; 2], device: Option<&Device>) -> Result<Self> {
        let input = Input::idle(Self::aspect(size));
        game.software = device.is_none_or(Device::is_software);
        let screen = |device: &Device| -> Result<_> {
            let renderer = Renderer::new(device, game.atlas(), Kind::ALL.map(|kind| kind.design().model()));
            Ok(Screen {
                device: device.clone(),
                renderer,
                target: device.offscreen(size, wgpu::TextureFormat::Rgba8Unorm)?,
            })
        };
        let mut screen = device.map(screen).transpose()?;
        while game.load(gpu_of(&mut screen, &mut NoGpu)).is_some() {
            screen.iter_mut().for_each(|screen| screen.renderer.flush());
            std::thread::sleep(Duration::from_millis(u64::from(!clock.is_virtual())));
        }
        Ok(Self { game, input, busy: Duration::ZERO, screen, due: (!clock.is_virtual()).then(Instant::now) })
    }

    /// Runs one frame, and draws it if `draw` is set.
    pub fn frame(&mut self, draw: bool) -> Result<()> {
        let (began, mut drawn) = (Instant::now(), None);
        self.game.frame(&self.input, gpu_of(&mut self.screen, &mut NoGpu));
        if let Some(Screen { renderer, target, .. }) = &mut self.screen {
            let started = Instant::now();
            renderer.time_passes(self.game.is_recording());
            let submitted = draw.then(|| renderer.draw(self.game.lists(), target));
            drawn = submitted.map(|done| Drawn::since(started, done.draw_calls, done.picture));
            renderer.flush();
        }
        self.busy = began.elapsed();
        // Nothing else would stop frames from piling up behind the GPU.
        self.screen.iter().try_for_each(|screen| screen.device.wait())?;
        if let Some(due) = &mut self.due {
            *due = (*due + Duration::from_secs_f64(FRAME_S)).max(Instant::now());
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
        }
        let closing = Instant::now();
        self.game.end_frame(drawn, self.screen.as_mut().map_or(Vec::new(), |screen| screen.renderer.gpu_times()));
        self.busy += closing.elapsed();
        Ok(())
    }

    /// Stops time until all that is wanted has been loaded and has faded in, or ten seconds' frames have passed.
    pub fn settle(&mut self, draw: bool) -> Result<()> {
        let paused = std::mem::replace(&mut self.input.paused, true);
        for _ in 0..600 {
            self.frame(draw)?;
            let mut statuses = Layer::STREAMED.into_iter().flat_map(|layer| self.game.streamer().statuses(layer.id()));
            if statuses.all(|status| status.state == State::Resident || !status.wanted)
                && self.game.lists()[0].fading == 0
            {
                break;
            }
        }
        self.input.paused = paused;
        Ok(())
    }

    /// The last frame that was drawn.
    pub fn picture(&self) -> Result<Picture> {
        let screen = self.screen.as_ref().context("nothing is being drawn")?;
        screen.device.read(&screen.target)
    }

    pub fn is_done(&self) -> bool {
        self.game.status().route.is_none() && !self.game.history().frames.is_empty()
    }
}
