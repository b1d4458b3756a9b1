//! Where things are: tiles, bounds, the camera and the floating origin.
//!
//! Metres, y up, x east, z south. A world position is a `DVec3`; a `Vec3` is always local, to a tile, a model or
//! the [`Origin`]. A `DVec2` is a spot on the ground plane, as (x, z). Headings are radians clockwise from north (−z).

mod bounds;
mod camera;
mod grid;

pub use bounds::{Bounds, Rect};
pub use camera::{Camera, Frustum};
pub use grid::{Grid, Key, LayerId, Tile, TileBounds};

use glam::{DQuat, DVec2, DVec3, Vec3};
use std::f64::consts::{PI, TAU};

/// The unit vector on the ground plane that points along `heading`.
pub fn direction(heading: f64) -> DVec2 {
    DVec2::new(heading.sin(), -heading.cos())
}

/// The heading that `along` points in.
pub fn heading_of(along: DVec2) -> f64 {
    along.x.atan2(-along.y)
}

/// The signed angle in [−π, π) from one heading to another. Unlike a slerp, it is defined for an exact reversal.
pub fn shortest_turn(from: f64, to: f64) -> f64 {
    (to - from + PI).rem_euclid(TAU) - PI
}

/// The rotation that turns a model's nose (−z) to `heading` and raises it by `pitch`.
pub fn facing(heading: f64, pitch: f64) -> DQuat {
    DQuat::from_rotation_y(-heading) * DQuat::from_rotation_x(pitch)
}

/// The same for a nose that points along `way`, which has unit length. It takes no angles, and so is quick.
#[inline]
pub fn facing_along(way: DVec3) -> DQuat {
    // Each is the turn half-way between two directions, as a cosine and a sine.
    let level = flat(way).length();
    let yaw = DVec2::new(level - way.z, -way.x).try_normalize().unwrap_or(DVec2::Y);
    let pitch = DVec2::new(1.0 + level, way.y).normalize();
    DQuat::from_xyzw(yaw.x * pitch.y, yaw.y * pitch.x, -yaw.y * pitch.y, yaw.x * pitch.x)
}

/// The heading of something's nose. Looking straight up or down, it is the one that it was pitched from.
pub fn heading_of_rotation(rotation: DQuat) -> f64 {
    let (nose, up) = (rotation * DVec3::NEG_Z, rotation * DVec3::Y);
    heading_of(if nose.y.abs() < 0.9999 { flat(nose) } else { flat(up) * -nose.y })
}

/// The spot on the line from `from` to `to` that is nearest to `spot`.
pub fn nearest_on_line(from: DVec2, to: DVec2, spot: DVec2) -> DVec2 {
    from.lerp(to, ((spot - from).dot(to - from) / from.distance_squared(to).max(1e-12)).clamp(0.0, 1.0))
}

/// The spot on the ground plane under `position`.
pub fn flat(position: DVec3) -> DVec2 {
    DVec2::new(position.x, position.z)
}

/// The position `y` metres above `spot`.
pub fn lifted(spot: DVec2, y: f64) -> DVec3 {
    DVec3::new(spot.x, y, spot.y)
}

/// The world position that single-precision coordinates are measured from. It moves by whole cells, so a tile's
/// offset from it is always exact.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Origin(DVec3);

impl Origin {
    /// The origin at the corner of the cell under `position`.
    pub fn near(position: DVec3, cell_m: f64) -> Self {
        Self(lifted(Tile::at(flat(position), cell_m).corner(cell_m), 0.0))
    }

    pub fn local(self, world: DVec3) -> Vec3 {
        (world - self.0).as_vec3()
    }

    pub fn world(self, local: Vec3) -> DVec3 {
        self.0 + local.as_dvec3()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_run_clockwise_from_north() {
        assert!(direction(0.0).abs_diff_eq(DVec2::NEG_Y, 1e-12));
        assert!(direction(PI / 2.0).abs_diff_eq(DVec2::X, 1e-12));
        assert!((facing(PI / 2.0, 0.0) * DVec3::NEG_Z).abs_diff_eq(DVec3::X, 1e-12));
    }

    #[test]
    fn a_heading_survives_looking_straight_up_or_down() {
        for pitch in [-PI / 2.0, -0.3, 0.0, PI / 2.0] {
            assert!((heading_of_rotation(facing(1.0, pitch)) - 1.0).abs() < 1e-9, "pitch {pitch}");
        }
    }

    #[test]
    fn the_shortest_turn_crosses_north_and_handles_a_reversal() {
        assert!((shortest_turn(6.2, 0.1) - (TAU - 6.1)).abs() < 1e-12);
        assert_eq!(shortest_turn(0.0, PI).abs(), PI);
    }
}
