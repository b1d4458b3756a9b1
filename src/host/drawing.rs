//! Drawing a game's frames, for the window and for a run without one.

use crate::game::{Game, Input};
use crate::pack::MapFormat;
use crate::render::{Device, Renderer, Submitted};
use crate::render::{DrawList, Economy, Governor, Quality};
use crate::sim::Kind;

pub struct Drawing {
    pub renderer: Renderer,
    map_formats: Vec<MapFormat>,
    has_models: bool,
    /// Only the window has one.
    pub governor: Option<Governor>,
    /// Whether the shadow maps are as the last frame's list has them.
    has_shadows: bool,
}

impl Drawing {
    pub fn new(device: &Device, game: &Game) -> Self {
        let (vehicles, pack) = (Kind::ALL.map(|kind| kind.design().model()), game.world().pack());
        let renderer = Renderer::new(device, &game.metadata().materials, game.props(), vehicles);
        Self {
            renderer,
            map_formats: pack.map_or(Vec::new(), |pack| pack.map_formats(game.metadata())),
            has_models: pack.is_none_or(|pack| !pack.recipe.models.is_empty()),
            governor: None,
            has_shadows: false,
        }
    }

    /// Compiles all that frames like the game's last can need, unless that has been done.
    pub fn prepare(&mut self, game: &Game, format: wgpu::TextureFormat) {
        self.has_shadows &= !self.renderer.prepare(&game.lists()[0], format, &self.map_formats, self.has_models);
    }

    /// Says in `input` how the next frame will be drawn, in a picture of `size`.
    pub fn plan(&mut self, input: &mut Input, game: &Game, size: [u32; 2]) {
        let governor = self.governor.as_mut().filter(|_| game.settings().view.quality == Quality::Auto);
        input.economy = governor.map_or(Economy::NONE, |governor| governor.economy(size));
        input.reuses_shadows = self.has_shadows;
    }

    /// With no `target`, it only submits the frame's uploads.
    pub fn draw(&mut self, lists: &[DrawList], target: Option<&wgpu::Texture>, input: &Input) -> Option<Submitted> {
        self.has_shadows = target.is_some();
        if target.is_none() {
            self.renderer.flush();
        }
        Some(self.renderer.draw_scaled(lists, target?, input.economy.scale))
    }
}
