//! The car, on rapier's ray-cast wheels. The first two steer.

use super::STEP_S;
use super::chassis::Chassis;
use super::controls::{Controls, Motion, closing};
use glam::Vec3;
use serde::Deserialize;

const COAST_M_S2: f32 = 1.0;
const SLIDE_RAD_S: f32 = 2.2;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Car {
    top_m_s: f32,
    reverse_m_s: f32,
    pull_m_s2: f32,
    power_w_kg: f32,
    boost: f32,
    brake_m_s2: f32,
    lock_deg: f32,
    cornering_m_s2: f32,
    handbrake_grip: f32,
}

impl Chassis {
    pub fn wheelbase_m(&self) -> f32 {
        self.wheels[2].z - self.wheels[0].z
    }
}

impl Car {
    /// The front wheels' angle at full lock, in radians.
    pub fn lock(&self, chassis: &Chassis, speed_m_s: f32) -> f32 {
        (chassis.wheelbase_m() * self.cornering_m_s2 / speed_m_s.powi(2)).atan().min(self.lock_deg.to_radians())
    }

    pub fn is_braking(controls: &Controls, ahead_m_s: f32) -> bool {
        controls.throttle * ahead_m_s < 0.0 && ahead_m_s.abs() > 0.5
    }

    pub fn drive(&self, chassis: &Chassis, motion: &mut Motion, controls: &Controls) {
        let (ahead_m_s, speed_m_s) = (motion.velocity.dot(motion.nose()), motion.velocity.length());
        let engine_m_s2 =
            self.pull_m_s2.min(self.power_w_kg / speed_m_s) * if controls.boost { self.boost } else { 1.0 };
        match controls.throttle {
            throttle if Self::is_braking(controls, ahead_m_s) => {
                motion.roll_wheels(0.0, self.brake_m_s2 * throttle.abs())
            }
            0.0 => motion.roll_wheels(0.0, if speed_m_s < 2.0 { self.brake_m_s2 / 2.0 } else { COAST_M_S2 }),
            throttle if ahead_m_s > -self.reverse_m_s => motion.roll_wheels(engine_m_s2 * throttle, 0.0),
            _ => motion.roll_wheels(0.0, 0.0),
        }
        motion.velocity -= motion.velocity * speed_m_s * self.power_w_kg / self.top_m_s.powi(3) * STEP_S as f32;

        let lock = self.lock(chassis, if controls.handbrake { speed_m_s / 2.0 } else { speed_m_s });
        let (front, rear) = motion.wheels.split_at_mut(2);
        for wheel in front {
            wheel.steering += (-controls.steer * lock - wheel.steering) * closing(12.0);
        }
        for wheel in rear {
            // A little more grip at the back keeps it straight when both ends are at their limit.
            wheel.friction_slip = if controls.handbrake { self.handbrake_grip } else { chassis.grip * 1.25 };
            if controls.handbrake {
                (wheel.engine_force, wheel.brake) = (0.0, motion.mass_kg * 2.5 * STEP_S as f32);
            }
        }
        // A slide is kept slow enough to catch, and dies away once the wheel is straight.
        let most = if controls.steer == 0.0 { 0.0 } else { SLIDE_RAD_S };
        motion.spin.y += (motion.spin.y.clamp(-most, most) - motion.spin.y)
            * closing(if controls.steer == 0.0 { 5.0 } else { 20.0 });
        if !motion.is_grounded() {
            // In a jump it settles toward level, so that it lands on its wheels.
            let righting = (motion.rotation * Vec3::Y).cross(Vec3::Y) * 1.5;
            motion.spin += (righting.with_y(motion.spin.y) - motion.spin) * closing(3.0);
        }
    }
}
