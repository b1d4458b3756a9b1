//! What a player, a route or an autopilot can do to a vehicle.

use glam::{Quat, Vec3};
use rapier3d::control::Wheel;
use serde::Deserialize;

/// Each axis runs from -1 to 1. Positive is right, nose up, and climb.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Controls {
    /// Negative brakes, and then reverses.
    pub throttle: f32,
    pub steer: f32,
    pub pitch: f32,
    pub roll: f32,
    pub lift: f32,
    pub handbrake: bool,
    pub boost: bool,
}

impl Controls {
    pub fn axes(&self) -> [(&'static str, f32); 5] {
        [
            ("throttle", self.throttle),
            ("steer", self.steer),
            ("pitch", self.pitch),
            ("roll", self.roll),
            ("lift", self.lift),
        ]
    }

    /// Whether they ask a vehicle at rest to move.
    pub fn ask_to_move(&self) -> bool {
        self.throttle != 0.0 || self.lift > 0.0 || self.boost || self.steer != 0.0
    }
}

/// What a vehicle's handling reads and changes in one step. Gravity and collisions come after it.
pub struct Motion<'a> {
    pub rotation: Quat,
    pub velocity: Vec3,
    pub spin: Vec3,
    pub mass_kg: f32,
    /// From its centre to whatever is under it, up to a limit.
    pub clearance_m: f32,
    /// Set if something bears its whole weight, so that gravity is left out of the step.
    pub weightless: bool,
    pub wheels: &'a mut [Wheel],
}

impl Motion<'_> {
    pub fn nose(&self) -> Vec3 {
        self.rotation * Vec3::NEG_Z
    }

    pub fn is_grounded(&self) -> bool {
        self.wheels.iter().any(|wheel| wheel.raycast_info().is_in_contact)
    }

    /// Shares a forward acceleration, or else a braking one, between the wheels.
    pub fn roll_wheels(&mut self, pull_m_s2: f32, brake_m_s2: f32) {
        let share_kg = self.mass_kg / self.wheels.len() as f32;
        for wheel in self.wheels.iter_mut() {
            // Rapier takes a force for the one and an impulse for the other.
            (wheel.engine_force, wheel.brake) = (pull_m_s2 * share_kg, brake_m_s2 * share_kg * super::STEP_S as f32);
        }
    }
}

/// The share of a gap that closes in one step, at `rate` times the gap each second.
pub fn closing(rate: f32) -> f32 {
    1.0 - (-rate * super::STEP_S as f32).exp()
}

/// How far its right wing is down, in radians.
pub fn bank(rotation: Quat) -> f32 {
    (-(rotation * Vec3::X).y).atan2((rotation * Vec3::Y).y)
}
