//! A flight that is made side by side, in the window.

use super::screen::Screen;
use crate::game::{Game, Input};
use crate::host::SideBySide;
use crate::overlay;
use crate::platform::{Clock, IS_BROWSER};
use crate::render::{Economy, Gpu, Renderer};
use crate::stream::Shape;
use anyhow::Result;
use web_time::{Duration, Instant};

/// Loading runs for this long between two showings of its title.
const LOADING_SLICE: Duration = Duration::from_millis(100);

/// What is to happen after a frame.
#[derive(Clone, Copy)]
pub enum Next {
    Stay,
    Start(Shape),
    Leave,
}

pub struct SplitScreen {
    flight: SideBySide,
    renderers: [Renderer; 2],
    /// What each side is drawn into, and egui's name for that.
    pictures: Vec<(wgpu::Texture, egui::TextureId)>,
    economy: Economy,
    pub next: Next,
}

fn input_for(screen: &Screen, [width, height]: [u32; 2], economy: Economy) -> Input {
    Input { economy, ..Input::for_picture([width.div_ceil(2), height], screen.device.is_software()) }
}

impl SplitScreen {
    /// It draws as `host` last did, with twins of its `renderer`.
    pub fn new(
        screen: &Screen,
        size: [u32; 2],
        (host, renderer, economy): (&Game, &mut Renderer, Economy),
        rival: Shape,
    ) -> Result<Self> {
        // What is missing must not be hidden by drawing less.
        let economy = Economy { error_factor: 1.0, ..economy };
        let flight = SideBySide::new(host, rival, Clock::real(), &input_for(screen, size, economy))?;
        let renderers = [renderer.twin(), renderer.twin()];
        Ok(Self { flight, renderers, pictures: Vec::new(), economy, next: Next::Stay })
    }

    fn rival(&self) -> Shape {
        self.flight.games[1].settings().stream.shape
    }

    pub fn change_rival(&mut self) {
        self.next = Next::Start(if self.rival() == Shape::Frustum { Shape::Sphere } else { Shape::Frustum });
    }

    pub fn forget_pictures(&mut self, screen: &mut Screen) {
        self.pictures.drain(..).for_each(|(_, id)| screen.painter.interface.forget(id));
    }

    /// Returns whether there is more to load.
    fn warm_up(&mut self) -> Result<bool> {
        let started = Instant::now();
        while self.flight.warm_up(self.renderers.each_mut().map(|own| own as &mut dyn Gpu))? {
            self.renderers.iter_mut().for_each(Renderer::flush);
            if IS_BROWSER || started.elapsed() > LOADING_SLICE {
                return Ok(true);
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(false)
    }

    pub fn frame(&mut self, screen: &mut Screen, size: [u32; 2]) -> Result<()> {
        let (is_loading, picture) = (self.warm_up()?, screen.acquire(size)?);
        let target = picture.as_ref().map(|picture| &picture.texture);
        if is_loading {
            let share = self.flight.loaded_share();
            screen.overlay(target, true, |ui| overlay::show_progress(ui, "Loading the same flight twice", share));
            screen.present(picture);
            return Ok(());
        }
        let wanted = [size[0].div_ceil(2), size[1]].map(|side| (f64::from(side) * self.economy.scale).ceil() as u32);
        let is_new = self.pictures.first().is_none_or(|(texture, _)| [texture.width(), texture.height()] != wanted);
        if is_new {
            self.forget_pictures(screen);
            for _ in &self.renderers {
                let texture = screen.device.offscreen(wanted, screen.format().remove_srgb_suffix())?;
                self.pictures.push((texture.clone(), screen.painter.interface.show(&texture)));
            }
        }
        let input = Input { reuses_shadows: !is_new, ..input_for(screen, size, self.economy) };
        self.flight.frame(&input, self.renderers.each_mut().map(|own| own as &mut dyn Gpu))?;
        for ((game, renderer), (texture, _)) in self.flight.games.iter().zip(&mut self.renderers).zip(&self.pictures) {
            renderer.draw(game.lists(), texture);
        }
        let (ids, mut clicked) = ([0, 1].map(|side| self.pictures[side].1), [false; 2]);
        screen.overlay(target, true, |ui| clicked = overlay::show_side_by_side(ui.ctx(), &self.flight, ids));
        screen.present(picture);
        match clicked {
            [true, _] => self.change_rival(),
            [_, true] => self.next = Next::Leave,
            _ if self.flight.is_over() => self.next = Next::Start(self.rival()),
            _ => {}
        }
        Ok(())
    }
}
