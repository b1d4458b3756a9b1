//! The views that a source will have in the next seconds, if it goes on as it is.

use super::Tracked;
use crate::space::{Camera, direction, flat, heading_of, lifted, shortest_turn};
use crate::stream::Source;
use glam::{DQuat, DVec2, DVec3};
use std::f64::consts::PI;

/// The most predicted poses that one source can have.
pub const POSES_MAX: usize = 12;

/// A predicted view is this much wider to each side, for what the prediction gets wrong.
const MARGIN: f64 = 6.0 * PI / 180.0;
/// No turn is expected to go on for more than this.
const TURN_MAX: f64 = PI / 3.0;
/// A camera that is this near to looking along its velocity is taken to be swinging after it.
const TRAILING_MAX: f64 = 70.0 * PI / 180.0;
const MOVING_M_S: f64 = 5.0;

/// A view that a camera is expected to have.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pose {
    /// Where it will be, and what it will see.
    pub camera: Camera,
    /// How soon, in seconds.
    pub in_s: f64,
    /// Nothing farther from it than this is wanted for its sake.
    pub far_m: f64,
    /// How likely it is, from 0 to 1. Below a half, only what is worth the chance is loaded for it.
    pub odds: f64,
}

impl Pose {
    /// One that is certain, and sees as far as the camera does.
    pub fn new(camera: Camera, in_s: f64) -> Self {
        Self { camera, in_s, far_m: f64::INFINITY, odds: 1.0 }
    }

    /// `camera` once it has moved to `position` and turned right by `turn`, with a margin for error to each side.
    pub fn after(camera: &Camera, position: DVec3, turn: f64, in_s: f64) -> Self {
        let half_x = camera.fov_x() / 2.0;
        let wider = (half_x + MARGIN.min(half_x / 2.0)).min(1.5).tan() / half_x.tan();
        let rotation = DQuat::from_rotation_y(-turn) * camera.rotation;
        Self::new(Camera { position, rotation, aspect: camera.aspect * wider.max(1.0), ..*camera }, in_s)
    }
}

/// Two poses along the arc that a source is on, and one for a camera that has yet to swing after it.
pub(super) fn along_arc(Tracked { source, motion, .. }: &Tracked, lead_s: f64) -> Option<[Pose; 3]> {
    let (camera, trailing) = (&source.camera?, trailing(source));
    let after = |in_s: f64| {
        let turn = (motion.camera.rate * in_s).clamp(-TURN_MAX, TURN_MAX);
        let chord = DQuat::from_rotation_y(trailing.map_or(0.0, |_| -turn / 2.0)) * source.velocity * in_s;
        Pose::after(camera, camera.position + chord, turn, in_s)
    };
    let settled = camera.position + source.velocity * lead_s * 0.6;
    Some([after(lead_s * 0.35), after(lead_s), Pose::after(camera, settled, trailing.unwrap_or(0.0), lead_s * 0.6)])
}

/// How far to the right a source's camera has yet to swing, if it is following the velocity.
pub(super) fn trailing(source: &Source) -> Option<f64> {
    let turn = shortest_turn(source.camera?.heading(), heading_of(flat(source.velocity)));
    (source.speed_m_s() >= MOVING_M_S && !source.scope && turn.abs() < TRAILING_MAX).then_some(turn)
}

/// How far to the left and to the right of its heading the ground that a camera sees can lie.
pub(super) fn spread_of(camera: &Camera) -> [f64; 2] {
    let (half, heading) = ((camera.fov_y / 2.0).tan() * DVec2::new(camera.aspect, 1.0), camera.heading());
    let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)]
        .map(|corner| camera.rotation * (half * DVec2::from(corner)).extend(-1.0));
    if corners.iter().any(|corner| corner.dot(lifted(direction(heading), 0.0)) <= 0.0) {
        return [PI; 2];
    }
    let turns = corners.map(|corner| shortest_turn(heading, heading_of(flat(corner))));
    [-1.0, 1.0].map(|side| turns.iter().fold(0.0, |most: f64, turn| most.max(turn * side)))
}
