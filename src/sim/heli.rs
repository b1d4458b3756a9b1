//! The helicopter. The stick sets its tilt and the lever its rate of climb, so hands off it levels and hovers.

use super::STEP_S;
use super::controls::{Controls, Motion, closing};
use crate::space::heading_of_rotation;
use glam::{Quat, Vec3};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Heli {
    top_m_s: f32,
    climb_m_s: f32,
    pull_m_s2: f32,
    tilt_deg: f32,
    yaw_deg_s: f32,
    /// The hubs of the main and the tail rotor.
    pub rotors: [Vec3; 2],
}

impl Heli {
    pub fn fly(&self, motion: &mut Motion, controls: &Controls) {
        motion.roll_wheels(0.0, 8.0);
        if motion.is_grounded() && controls.lift <= 0.0 {
            return;
        }
        // It slows as it nears the ground, so holding the lever down is a landing.
        let climb_m_s = (controls.lift * self.climb_m_s).max(-0.5 - motion.clearance_m * 0.6);
        motion.velocity.y += (climb_m_s - motion.velocity.y) * closing(3.0);
        motion.weightless = true;

        let (tilt, level) = (self.tilt_deg.to_radians(), motion.velocity.with_y(0.0));
        let lean = ((motion.rotation * Vec3::Y).with_y(0.0) / tilt.sin()).clamp_length_max(1.0);
        let hands_off = 1.0 - controls.pitch.abs().max(controls.roll.abs());
        let drag_per_s =
            self.pull_m_s2 / self.top_m_s * (0.4 + 0.6 * level.length() / self.top_m_s) + 0.28 * hands_off.powi(4);
        // The fin turns its path after its nose, so that yawing at speed is a turn and not a skid.
        let across = (motion.rotation * Vec3::X).with_y(0.0).normalize_or_zero();
        let skid = across * level.dot(across) * 0.9 * (1.0 - controls.roll.abs());
        motion.velocity += (lean * self.pull_m_s2 - level * drag_per_s - skid) * STEP_S as f32;

        let haste = (level.length() / self.top_m_s).min(1.0);
        let heading = Quat::from_rotation_y(-heading_of_rotation(motion.rotation.as_dquat()) as f32);
        let bank = (controls.roll + controls.steer * haste).clamp(-1.0, 1.0) * tilt;
        let wanted = heading * Quat::from_rotation_x(controls.pitch * tilt) * Quat::from_rotation_z(-bank);
        let gap = wanted * motion.rotation.inverse();
        let yaw = -controls.steer * self.yaw_deg_s.to_radians() * (1.0 - 0.6 * haste);
        let spin = (if gap.w < 0.0 { -gap } else { gap }).to_scaled_axis() * 3.0 + Vec3::Y * yaw;
        motion.spin += (spin - motion.spin) * closing(10.0);
    }
}
