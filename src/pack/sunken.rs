//! Roads below the ground.

use crate::space::{flat, nearest_on_line};
use crate::stream::Tunnel;
use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};

/// A straight piece of a tunnel, or of an open cutting that leads to one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SunkenRoad {
    /// Of its floor's centre line.
    pub ends: [Vec3; 2],
    pub half_width_m: f32,
    pub is_covered: bool,
    /// For each end of a piece of tunnel, whether it is open to the sky.
    pub mouths: [bool; 2],
}

impl SunkenRoad {
    /// From a tunnel's floor to its ceiling.
    pub const HEADROOM_M: f64 = 4.6;

    /// Whether `position` is between its walls, and no higher than a ceiling.
    pub fn holds(&self, position: DVec3) -> bool {
        let ([from, to], spot) = (self.ends.map(|end| end.as_dvec3()), flat(position));
        let on = nearest_on_line(flat(from), flat(to), spot);
        if on.distance(spot) > f64::from(self.half_width_m) + 1.0 {
            return false;
        }
        let share = flat(position - from).dot(flat(to - from)) / flat(to - from).length_squared().max(1e-9);
        let is_past_a_mouth = (self.mouths[0] && share < 0.0) || (self.mouths[1] && share > 1.0);
        let above_m = position.y - from.lerp(to, share.clamp(0.0, 1.0)).y;
        !is_past_a_mouth && above_m > -1.5 && (!self.is_covered || above_m < Self::HEADROOM_M + 0.3)
    }

    pub fn as_tunnel(&self) -> Option<Tunnel> {
        self.is_covered.then(|| Tunnel {
            ends: self.ends.map(|end| end.as_dvec3()),
            half_width_m: self.half_width_m.into(),
            height_m: Self::HEADROOM_M,
            mouths: self.mouths,
        })
    }

    pub(super) fn is_sane(&self) -> bool {
        self.ends.iter().all(|end| end.abs().max_element() < 2e4) && (0.0..100.0).contains(&self.half_width_m)
    }
}
