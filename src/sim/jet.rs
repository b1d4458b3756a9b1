//! The jet: real lift and drag, flown through a computer that turns the stick into a load factor. Hands off, it
//! holds its climb, so banking is enough to turn.

use super::controls::{Controls, Motion, bank, closing};
use super::{GRAVITY_M_S2, STEP_S};
use glam::Vec3;
use serde::Deserialize;

/// It holds its height up to a bank whose cosine is this: 70°.
const STEEPEST_TURN: f32 = 0.34;
const TAXI_BACK_M_S: f32 = 3.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Jet {
    pub stall_m_s: f32,
    pub cruise_m_s: f32,
    boost_m_s: f32,
    thrust_m_s2: f32,
    stall_deg: f32,
    pull_g: f32,
    push_g: f32,
    roll_deg_s: f32,
    brake_m_s2: f32,
}

impl Jet {
    pub fn fly(&self, motion: &mut Motion, controls: &Controls) {
        let (speed_m_s, nose, right) = (motion.velocity.length(), motion.nose(), motion.rotation * Vec3::X);
        let (way, wind) = (motion.velocity.normalize_or(nose), motion.rotation.inverse() * motion.velocity);
        // The most that the wings can lift at this speed, in weights.
        let pressure = (speed_m_s / self.stall_m_s).powi(2);
        let attack = (-wind.y).atan2(-wind.z) / self.stall_deg.to_radians();
        let lift_share =
            if attack.abs() <= 1.0 { attack } else { attack.signum() * (1.5 - attack.abs() / 2.0).max(0.0) };
        let up = right.cross(way).normalize_or_zero();

        let drag_per_m = self.thrust_m_s2 / self.cruise_m_s.powi(2);
        let thrust_m_s2 = if controls.boost {
            drag_per_m * self.boost_m_s.powi(2)
        } else {
            self.thrust_m_s2 * controls.throttle.max(0.0)
        };
        let braking = (-controls.throttle).max(f32::from(controls.handbrake));
        let push = nose * thrust_m_s2 + up * GRAVITY_M_S2 * pressure * lift_share
            - way * drag_per_m * speed_m_s.powi(2) * (1.0 + 2.0 * braking)
            - right * wind.x * 1.5 * pressure.min(1.0);
        motion.velocity += push * STEP_S as f32;

        let backing = controls.throttle < 0.0 && (-0.5..TAXI_BACK_M_S).contains(&wind.z);
        let idle_m_s2 = if thrust_m_s2 == 0.0 { 0.4 } else { 0.0 };
        motion.roll_wheels(if backing { 2.0 * controls.throttle } else { 0.0 }, self.brake_m_s2 * braking + idle_m_s2);
        motion.wheels[0].steering = -controls.steer * (40.0 / speed_m_s.powi(2)).min(0.6);

        if motion.is_grounded() {
            // On its wheels the stick only raises the nose, and not so far that the tail strikes.
            let wanted = 3.0 * (controls.pitch.max(0.0) * 0.2 - nose.y);
            motion.spin += right * (wanted - motion.spin.dot(right)) * closing(8.0 * (pressure - 0.5).clamp(0.0, 1.0));
            return;
        }
        let (bank, level) = (bank(motion.rotation), (1.0 - way.y * way.y).max(0.0).sqrt());
        let trim_g = level
            * if bank.cos() > STEEPEST_TURN {
                1.0 / bank.cos()
            } else {
                (bank.cos() / STEEPEST_TURN.powi(2)).max(-1.0)
            };
        // The engine lifts a little too, and hands off a climb or a dive slowly flattens.
        let trim_g = trim_g
            - thrust_m_s2 * nose.dot(up) / GRAVITY_M_S2
            - 0.6 * way.y * bank.cos() * (1.0 - controls.pitch.abs());
        let wanted_g = trim_g + controls.pitch * if controls.pitch > 0.0 { self.pull_g } else { self.push_g };
        let attack_gap = ((wanted_g / pressure.max(0.01)).clamp(-1.0, 1.0) - attack) * self.stall_deg.to_radians();
        let slip_gap = wind.x.atan2(-wind.z) + controls.steer * 0.12;
        let roll = controls.roll * self.roll_deg_s.to_radians() - (1.0 - controls.roll.abs()) * 0.08 * bank * level;
        // It turns with its path, and then toward the angles that are asked for.
        let path_turn = way.cross(push - Vec3::Y * GRAVITY_M_S2) / speed_m_s.max(20.0);
        let wanted = path_turn + right * 4.0 * attack_gap - motion.rotation * Vec3::Y * 3.0 * slip_gap + way * roll;
        motion.spin += (wanted.clamp_length_max(3.0) - motion.spin) * closing(9.0 * (pressure + 0.2).min(1.0));
    }
}
