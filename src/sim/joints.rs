//! How a vehicle's wheels, rotors and flame move in the picture.

use super::design::{Handling, Kind};
use super::vehicle::{CLEARANCE_MAX_M, Phase, Vehicle};
use glam::{Affine3A, DVec3, Quat, Vec3};

/// A tyre that slides faster than this leaves a mark.
const SKID_M_S: f64 = 3.0;

impl Vehicle {
    /// For each wheel, where it meets the ground if it is sliding on it.
    pub fn skids(&self) -> impl Iterator<Item = Option<DVec3>> {
        let (own, controls) = (self.pose.rotation.inverse() * self.velocity, &self.controls);
        let brakes_hard = self.is_braking() && controls.throttle < -0.9 && own.z < -12.0;
        let is_moving = self.phase == Phase::Free && self.kind == Kind::Car && own.length() > SKID_M_S;
        self.gear.wheels().iter().zip(self.joints(0.0)).map(move |(wheel, joint)| {
            let is_locked = brakes_hard || controls.handbrake && joint.translation.z > 0.0;
            let foot = (Vec3::from(joint.translation) - Vec3::Y * wheel.radius).as_dvec3();
            (is_moving && wheel.raycast_info().is_in_contact && (is_locked || own.x.abs() > SKID_M_S))
                .then(|| self.pose.position + self.pose.rotation * foot)
        })
    }

    /// Where each moving part of its model is on the body, from joint 1 on. `lag_s` is how far the picture is
    /// behind the last step.
    pub fn joints(&self, lag_s: f64) -> impl Iterator<Item = Affine3A> {
        let (design, mut joints) = (self.kind.design(), [Affine3A::IDENTITY; 4]);
        for (joint, wheel) in joints.iter_mut().zip(self.gear.wheels()) {
            let contact = wheel.raycast_info();
            let drop_m =
                if contact.is_in_contact { contact.suspension_length } else { wheel.suspension_rest_length * 0.85 };
            let roll = Quat::from_rotation_x(if self.kind == Kind::Car { -wheel.rotation } else { 0.0 });
            let hub = wheel.chassis_connection_point_cs - Vec3::Y * drop_m;
            *joint = Affine3A::from_rotation_translation(Quat::from_rotation_y(wheel.steering) * roll, hub);
        }
        match &design.handling {
            Handling::Car(_) => {}
            Handling::Jet(_) => {
                let gear_down = ((CLEARANCE_MAX_M * 0.6 - self.clearance_m) / 8.0).clamp(0.0, 1.0);
                joints[..3]
                    .iter_mut()
                    .for_each(|joint| *joint = Affine3A::from_scale(Vec3::splat(gear_down.max(1e-3))) * *joint);
                let flame_m = if self.controls.boost { 4.5 } else { 0.05 + self.controls.throttle.max(0.0) };
                joints[3] = Affine3A::from_translation(Vec3::Z * 6.3) * Affine3A::from_scale(Vec3::ONE.with_z(flame_m));
            }
            Handling::Heli(heli) => {
                let turned = ((self.age_s - lag_s) * 23.0 % std::f64::consts::TAU) as f32;
                let blades =
                    |turned| Affine3A::from_rotation_translation(Quat::from_rotation_y(turned), heli.rotors[0]);
                let tail = Affine3A::from_rotation_translation(Quat::from_rotation_x(turned * 2.0), heli.rotors[1]);
                joints[..3].copy_from_slice(&[blades(turned), blades(turned + std::f32::consts::FRAC_PI_2), tail]);
            }
        }
        joints.into_iter()
    }
}
