//! How a source has lately moved and turned. This is followed in every frame, at a rate that goes by seconds.

use super::Pose;
use crate::space::{direction, flat, heading_of, shortest_turn};
use crate::stream::{Shape, Source};
use glam::{DVec2, DVec3};
use std::f64::consts::PI;

pub const LEAD_MAX_M: f64 = 400.0;
/// Below this the velocity's heading is noise, and the camera's is used.
const STILL_M_S: f64 = 1.0;
/// How fast the headings that a camera has lately had are forgotten, in radians a second.
const SWING_DECAY: f64 = 4.0 * PI / 180.0;
const SWING_MAX: f64 = PI / 2.0;
/// A source that has not moved for this long has stopped, whatever its velocity: the game may be paused.
const STOPPED_S: f64 = 0.05;

/// A source, as the streamer follows it.
#[derive(Clone)]
pub struct Tracked {
    pub source: Source,
    pub motion: Motion,
    /// Changes whenever its outline does for a reason other than motion. It starts at 1.
    pub epoch: u32,
    /// Those that the host has given, if it has.
    pub poses: Vec<Pose>,
}

/// How fast a heading changes.
#[derive(Clone, Copy, Default)]
pub struct Turning {
    heading: Option<f64>,
    /// To the right, in radians a second.
    pub rate: f64,
}

impl Turning {
    /// Smooths the rate over `smoothing_s`, and returns the turn since the last call.
    fn follow(&mut self, heading: Option<f64>, dt_s: f64, smoothing_s: f64) -> f64 {
        let before = std::mem::replace(&mut self.heading, heading);
        let turn = before.zip(heading).map_or(0.0, |(before, heading)| shortest_turn(before, heading));
        if dt_s > 0.0 {
            self.rate += (turn / dt_s - self.rate) * (1.0 - (-dt_s / smoothing_s).exp());
        }
        turn
    }
}

#[derive(Clone, Copy)]
pub struct Motion {
    /// That of its velocity, smoothed so that its region does not flicker.
    pub heading: f64,
    pub turn_rate: f64,
    pub camera: Turning,
    pub car: Turning,
    /// How far to the left and to the right of its heading the camera has lately looked.
    pub swing: [f64; 2],
    eye: DVec3,
    still_s: f64,
}

fn raw_heading(source: &Source) -> Option<f64> {
    let is_moving = source.speed_m_s() >= STILL_M_S;
    is_moving.then(|| heading_of(flat(source.velocity))).or(source.camera.map(|camera| camera.heading()))
}

impl Motion {
    /// The motion of a source that has always moved as it does now.
    pub fn new(source: &Source) -> Self {
        let (camera, car, swing) = Default::default();
        let heading = raw_heading(source).unwrap_or(0.0);
        Self { heading, turn_rate: 0.0, camera, car, swing, eye: source.eye(), still_s: STOPPED_S }
    }

    pub fn follow(&mut self, source: &Source, dt_s: f64) {
        if dt_s > 0.0 {
            // This closes nine tenths of the gap in a second.
            let gap = shortest_turn(self.heading, raw_heading(source).unwrap_or(self.heading));
            let turn = gap * (1.0 - 0.1_f64.powf(dt_s));
            (self.heading, self.turn_rate) = (shortest_turn(0.0, self.heading + turn), turn / dt_s);
        }
        self.car.follow(source.car_heading, dt_s, 0.03);
        let turn = self.camera.follow(source.camera.map(|camera| camera.heading()), dt_s, 0.1);
        let [left, right] = self.swing;
        self.swing = [left + turn, right - turn].map(|side| (side - SWING_DECAY * dt_s).clamp(0.0, SWING_MAX));
        self.still_s = if self.eye == source.eye() { self.still_s + dt_s } else { 0.0 };
        self.eye = source.eye();
    }

    /// The velocity at which it really moves.
    pub fn drift(&self, source: &Source) -> DVec3 {
        if self.still_s < STOPPED_S { source.velocity } else { DVec3::ZERO }
    }

    pub fn lead_m(source: &Source, shape: Shape, lead_s: f64) -> f64 {
        if shape == Shape::Frustum { 0.0 } else { (source.speed_m_s() * lead_s).min(LEAD_MAX_M) }
    }

    pub fn focus(&self, source: &Source, shape: Shape, lead_s: f64) -> DVec2 {
        flat(source.position) + direction(self.heading) * Self::lead_m(source, shape, lead_s)
    }
}

impl Tracked {
    /// Whether a plan for it would differ from one made for it as it `was`. An idle vehicle's tremble does not count.
    pub fn has_changed(&self, was: &Self) -> bool {
        let lengths = |Self { source, motion, .. }: &Self| [source.position, source.eye(), motion.drift(source)];
        let angles = |Self { source, motion, .. }: &Self| {
            let (fov_y, aspect) = source.camera.map_or((0.0, 0.0), |camera| (camera.fov_y, camera.aspect));
            let Motion { heading, turn_rate, camera, car, swing: [left, right], .. } = *motion;
            [fov_y, aspect, source.height_px, heading, turn_rate, camera.rate, car.rate, left, right]
        };
        lengths(self).into_iter().zip(lengths(was)).any(|(now, was)| !now.abs_diff_eq(was, 0.05))
            || angles(self).into_iter().zip(angles(was)).any(|(now, was)| (now - was).abs() > 0.002)
            || !self.source.velocity.abs_diff_eq(was.source.velocity, 0.05)
            || self.turned_since(was) > 0.002
            || self.poses != was.poses
    }

    /// Whether it has left behind a plan that was made for it as it `was`, `age_s` ago.
    pub fn has_outrun(&self, was: &Self, age_s: f64) -> bool {
        let expected = was.source.eye() + was.motion.drift(&was.source) * age_s;
        self.source.eye().distance(expected) > 16.0 || self.turned_since(was) > 12_f64.to_radians()
    }

    fn turned_since(&self, was: &Self) -> f64 {
        let cameras = self.source.camera.zip(was.source.camera);
        cameras.filter(|(now, was)| now != was).map_or(0.0, |(now, was)| now.rotation.angle_between(was.rotation))
    }
}
