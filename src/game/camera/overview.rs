//! The view from above. It changes only what is shown: the streamer goes on following the player's own camera.

use crate::sim::{Kind, Vehicle};
use crate::space::{Camera, direction, facing, lifted, shortest_turn};
use glam::DVec3;

/// How long it takes to rise, and to come back.
const RISE_S: f64 = 1.2;
const PITCH_DEG: f64 = -64.0;
const FOV_Y_DEG: f64 = 58.0;

#[derive(Default)]
pub struct Overview {
    pub is_wanted: bool,
    /// From 0 at the player's camera to 1 overhead.
    risen: f64,
    /// It trails the player's, so that the city does not swing.
    heading: f64,
}

impl Overview {
    pub fn is_shown(&self) -> bool {
        self.risen > 0.0
    }

    pub fn advance(&mut self, own: &Camera, dt_s: f64) {
        let rate = if self.is_shown() { 1.0 - (-dt_s).exp() } else { 1.0 };
        self.heading += shortest_turn(self.heading, own.heading()) * rate;
        self.risen = (self.risen + if self.is_wanted { dt_s } else { -dt_s } / RISE_S).clamp(0.0, 1.0);
    }

    /// The camera to draw with, in place of the player's `own`. `far_m` is how far the finest level reaches.
    pub fn camera(&self, own: &Camera, vehicle: &Vehicle, far_m: f64) -> Camera {
        let (reach_m, share) = (
            far_m.clamp(200.0, 4000.0) * if vehicle.kind == Kind::Car { 0.55 } else { 1.0 },
            self.risen.powi(2) * (3.0 - 2.0 * self.risen),
        );
        let rotation = facing(self.heading, PITCH_DEG.to_radians());
        let middle = own.position + lifted(direction(self.heading) * reach_m * 0.1, 0.0);
        let overhead = middle + rotation * DVec3::Z * reach_m * 1.75;
        match share {
            0.0 => *own,
            _ => Camera {
                position: own.position.lerp(overhead, share * share),
                rotation: own.rotation.slerp(rotation, share),
                fov_y: own.fov_y + (FOV_Y_DEG.to_radians() - own.fov_y) * share,
                ..*own
            },
        }
    }
}
