//! The glare round a light at night, and its streak on a wet street.

use crate::render::{DrawList, SpriteStyle, Weather};
use crate::space::{flat, lifted};
use glam::DVec3;

/// Only the lamps that are loaded as things have these, so they fade out before this distance.
const REACH_M: f64 = 150.0;

pub struct Light {
    /// sRGB.
    pub colour: [u8; 3],
    pub glare_m: f64,
}

pub const LAMP: Light = Light { colour: [255, 214, 150], glare_m: 2.4 };
pub const HEAD: Light = Light { colour: [255, 244, 220], glare_m: 1.0 };
pub const TAIL: Light = Light { colour: [230, 30, 16], glare_m: 0.6 };

impl Light {
    /// `ground_m` is the height of the street under it.
    pub fn shine(&self, list: &mut DrawList, position: DVec3, ground_m: f64, strength: f64) {
        let (eye, [red, green, blue]) = (list.camera.position, self.colour);
        let strength =
            strength * f64::from(list.sky.night) * (3.0 - 3.0 * eye.distance(position) / REACH_M).clamp(0.0, 1.0);
        list.billboard(SpriteStyle::Halo, position, self.glare_m, [red, green, blue, (255.0 * strength) as u8]);
        if list.sky.weather == Weather::Rain && eye.y > ground_m {
            // A rough, wet surface draws the mirror image out along the line of sight.
            let share = (eye.y - ground_m) / (eye.y + position.y - 2.0 * ground_m).max(0.1);
            let toward = lifted(flat(position - eye), 0.0);
            let across = toward.cross(DVec3::Y).normalize_or_zero() * self.glare_m * share * 0.55;
            let axes = [across, toward * share.min(1.0 - share) * 0.85];
            let opacity = (190.0 * strength) as u8;
            list.sprite(SpriteStyle::Halo, eye.with_y(ground_m) + toward * share, axes, [red, green, blue, opacity]);
        }
    }
}

/// The pair of a car's lights that faces the camera. `foot` is on the ground under its middle.
pub fn shine_car(list: &mut DrawList, foot: DVec3, rotation: glam::DQuat) {
    let facing = (rotation * DVec3::NEG_Z).dot((list.camera.position - foot).normalize_or_zero());
    let (light, z) = if facing > 0.0 { (HEAD, -2.25) } else { (TAIL, 2.25) };
    for x in [-0.52, 0.52] {
        light.shine(list, foot + rotation * DVec3::new(x, 0.68, z), foot.y, facing.abs());
    }
}
