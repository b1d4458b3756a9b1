//! What can be heard from the camera: the resident emitters, the player's engine, and what it hits.

use crate::pack::{Ambience, Emitter, Layer, Layout};
use crate::sim::{Kind, Phase, Player};
use crate::space::{Camera, Tile, lifted};
use glam::{DVec3, Vec3};
use std::collections::BTreeMap;

/// The `audio` payloads that are resident.
pub type Emitters = BTreeMap<Tile, Vec<Emitter>>;

/// One frame's sound, as plain numbers. Gains run from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Soundscape {
    /// For each ambience, its gain and where it comes from: -1 is left and 1 right.
    pub ambience: [(f32, f32); Ambience::ALL.len()],
    /// For each kind of vehicle, its engine's gain and pitch.
    pub engines: [(f32, f32); Kind::ALL.len()],
    /// The gain of a collision in this frame.
    pub impact: f32,
}

pub(super) fn soundscape(emitters: &Emitters, layout: &Layout, camera: &Camera, player: &Player) -> Soundscape {
    let (mut sound, ear, vehicle) = (Soundscape::default(), camera.position, &player.vehicle);
    for (&tile, emitters) in emitters {
        let corner = lifted(layout.anchor(Layer::Audio.at(tile)), 0.0);
        for Emitter { ambience, position, radii_m: [full_m, silent_m] } in emitters {
            let offset = (corner + Vec3::from(*position).as_dvec3() - ear).as_vec3();
            let gain = ((silent_m - offset.length()) / (silent_m - full_m)).clamp(0.0, 1.0).powi(2);
            // A region is as loud as its nearest emitter, and has a direction only from outside.
            let side = offset.normalize_or_zero().dot((camera.rotation * DVec3::X).as_vec3());
            let loudest = &mut sound.ambience[*ambience as usize];
            *loudest = if gain > loudest.0 { (gain, side * (1.0 - gain)) } else { *loudest };
        }
    }
    let nearness = (25.0 / vehicle.pose.position.distance(ear) as f32).min(1.0);
    let (effort, speed_m_s) =
        (vehicle.controls.throttle.abs().max(vehicle.controls.lift.abs()), vehicle.velocity.length() as f32);
    let pitch = match vehicle.kind {
        Kind::Jet => 0.7 + 0.3 * effort + speed_m_s / 500.0,
        // Four gears, each of which climbs from a little higher.
        Kind::Car => 0.6 + (speed_m_s / 15.0).fract() * 0.9 + (speed_m_s / 15.0).floor() * 0.15,
        Kind::Heli => 1.0 + 0.1 * vehicle.controls.lift + speed_m_s / 600.0,
    };
    let running = !matches!(vehicle.phase, Phase::Wrecked { .. }) && !vehicle.frozen;
    let gain = (0.45 + 0.3 * effort + 0.25 * f32::from(vehicle.controls.boost)) * nearness * f32::from(running);
    sound.engines[vehicle.kind as usize] = (gain, pitch);
    sound.impact = ((player.hit_m_s - 0.4) / 12.0).clamp(0.0, 1.0).sqrt() * nearness;
    sound
}
