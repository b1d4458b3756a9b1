//! From above, each tile flashes as it arrives and as it goes.

use crate::pack::Layer;
use crate::render::{DrawList, SpriteStyle};
use crate::space::Bounds;
use crate::stream::{Request, Streamer};
use glam::DVec3;

/// sRGB.
pub const ARRIVING: [u8; 3] = [255, 225, 60];
pub const LEAVING: [u8; 3] = [225, 60, 140];
const FLASH_S: f64 = 0.7;

/// Each has a tile's bounds, its colour and its age.
#[derive(Default)]
pub struct Flashes(Vec<(Bounds, [u8; 3], f64)>);

impl Flashes {
    /// `ready` and `ended` are the requests of this frame.
    pub fn advance(&mut self, streamer: &Streamer, ready: &[Request], ended: &[Request], dt_s: f64) {
        self.0.retain_mut(|(_, _, age_s)| {
            *age_s += dt_s;
            *age_s < FLASH_S
        });
        let evicted = ended.iter().filter(|own| own.ready_s.is_some());
        for (request, colour) in ready.iter().map(|own| (own, ARRIVING)).chain(evicted.map(|own| (own, LEAVING))) {
            let is_level = matches!(Layer::of(request.key), Layer::Geometry | Layer::Block | Layer::District);
            self.0.extend(streamer.catalog().bounds(request.key).filter(|_| is_level).map(|own| (own, colour, 0.0)));
        }
    }

    pub fn draw(&self, list: &mut DrawList) {
        for &(Bounds { min, max }, [red, green, blue], age_s) in &self.0 {
            let (half, opacity) = ((max - min) / 2.0, 230.0 * (1.0 - age_s / FLASH_S));
            // A large one would hide too much.
            let opacity = opacity * (120.0 / half.x).min(1.0);
            let axes = [DVec3::X, DVec3::Z].map(|axis| axis * half);
            list.sprite(SpriteStyle::Flash, min.midpoint(max), axes, [red, green, blue, opacity as u8]);
        }
    }
}
