//! What the player's vehicle leaves behind it: skid marks and their smoke, vapour from wing tips, and the fire, debris or spray of a crash.
//! They are only drawn, and nothing in the simulation knows of them.

use super::movers::Movers;
use crate::pack::SEA_LEVEL_M;
use crate::render::{DrawList, SpriteStyle};
use crate::sim::{Kind, ModelId, Phase, Pose, Vehicle};
use glam::{DQuat, DVec3};
use std::collections::VecDeque;

const MARKS_MAX: usize = 1200;
const MARK_M: f64 = 0.6;
const TYRE_HALF_M: f64 = 0.17;
const PARTICLES_MAX: usize = 300;
const VAPOUR_S: f64 = 0.6;
/// As in assets/vehicles/jet.toml.
const WING_TIP: DVec3 = DVec3::new(4.9, 0.0, 3.1);

/// How one kind of particle looks and moves. Each pair is for its birth and its end.
struct Matter {
    /// Debris has none, and is a model.
    style: Option<SpriteStyle>,
    colours: [[f64; 3]; 2],
    opacity: f64,
    radii_m: [f64; 2],
    life_s: f64,
    /// Of the throw that it is born with.
    speed_m_s: f64,
    rise_m_s2: f64,
    drag_per_s: f64,
}

const SMOKE: Matter = Matter {
    style: Some(SpriteStyle::Puff),
    colours: [[40.0; 3], [95.0; 3]],
    opacity: 220.0,
    radii_m: [1.0, 5.0],
    life_s: 3.5,
    speed_m_s: 9.0,
    rise_m_s2: 7.0,
    drag_per_s: 1.8,
};
const TYRE_SMOKE: Matter = Matter {
    colours: [[235.0; 3]; 2],
    opacity: 55.0,
    radii_m: [0.25, 1.1],
    life_s: 0.9,
    speed_m_s: 1.2,
    rise_m_s2: 1.0,
    ..SMOKE
};
const FIRE: Matter = Matter {
    style: Some(SpriteStyle::Glow),
    colours: [[255.0, 215.0, 110.0], [170.0, 35.0, 10.0]],
    opacity: 255.0,
    radii_m: [1.2, 2.8],
    life_s: 1.2,
    speed_m_s: 15.0,
    rise_m_s2: 9.0,
    drag_per_s: 3.0,
};
const SPRAY: Matter = Matter {
    colours: [[250.0; 3], [205.0, 225.0, 235.0]],
    opacity: 200.0,
    radii_m: [0.3, 1.5],
    life_s: 2.4,
    speed_m_s: 12.0,
    rise_m_s2: -9.8,
    drag_per_s: 0.6,
    ..SMOKE
};
const DEBRIS: Matter = Matter { style: None, life_s: 9.0, speed_m_s: 14.0, ..SPRAY };

struct Particle {
    matter: &'static Matter,
    position: DVec3,
    velocity: DVec3,
    age_s: f64,
    life_s: f64,
    /// It falls no lower.
    floor_m: f64,
}

pub struct Effects {
    particles: Vec<Particle>,
    /// The oldest first.
    marks: VecDeque<[DVec3; 2]>,
    /// For each wheel that is skidding, where its last mark ended.
    treads: [Option<DVec3>; 4],
    /// Where both wing tips have lately been, with how thick their vapour was there, and how long ago.
    vapour: VecDeque<([DVec3; 2], f64, f64)>,
    was_wrecked: bool,
    rng: fastrand::Rng,
}

impl Default for Effects {
    fn default() -> Self {
        let (particles, marks, treads, vapour) = Default::default();
        Self { particles, marks, treads, vapour, was_wrecked: false, rng: fastrand::Rng::with_seed(1) }
    }
}

impl Effects {
    /// Throws up `count` particles, on average.
    fn emit(&mut self, matter: &'static Matter, count: f64, position: DVec3, floor_m: f64) {
        for _ in 0..((count + self.rng.f64()) as usize).min(PARTICLES_MAX - self.particles.len()) {
            let throw =
                DVec3::new(self.rng.f64() - 0.5, self.rng.f64(), self.rng.f64() - 0.5) * DVec3::new(1.6, 1.0, 1.6);
            let life_s = matter.life_s * (0.6 + 0.4 * self.rng.f64());
            self.particles.push(Particle {
                matter,
                position,
                velocity: throw * matter.speed_m_s,
                age_s: 0.0,
                life_s,
                floor_m,
            });
        }
    }

    /// It is thicker in a bank, where the wings work harder. `pose` is the vehicle's as it is drawn.
    fn trail_vapour(&mut self, vehicle: &Vehicle, pose: Pose, dt_s: f64) {
        self.vapour.iter_mut().for_each(|own| own.2 += dt_s);
        self.vapour.retain(|own| own.2 < VAPOUR_S && own.0[0].distance(pose.position) < 300.0 * VAPOUR_S);
        if vehicle.kind == Kind::Jet && vehicle.velocity.length() > 90.0 && dt_s > 0.0 {
            let tips = [-1.0, 1.0].map(|side| pose.position + pose.rotation * WING_TIP.with_x(side * WING_TIP.x));
            self.vapour.push_back((tips, 0.3 + 0.7 * (pose.rotation * DVec3::X).y.abs(), 0.0));
        }
    }

    pub fn advance(&mut self, vehicle: &Vehicle, blend: f64, dt_s: f64) {
        self.trail_vapour(vehicle, vehicle.pose_between(blend), dt_s);
        self.particles.retain_mut(|own| {
            own.velocity += (DVec3::Y * own.matter.rise_m_s2 - own.velocity * own.matter.drag_per_s) * dt_s;
            own.position += own.velocity * dt_s * f64::from(own.position.y > own.floor_m);
            own.age_s += dt_s;
            own.age_s < own.life_s
        });
        let (at, is_wrecked) = (vehicle.pose.position, matches!(vehicle.phase, Phase::Wrecked { .. }));
        let burst = f64::from(is_wrecked && !std::mem::replace(&mut self.was_wrecked, true));
        self.was_wrecked = is_wrecked;
        let shower: &[(_, f64, f64)] = match vehicle.kind {
            _ if !is_wrecked => &[],
            _ if at.y < SEA_LEVEL_M + 0.2 => &[(&SPRAY, 110.0, 10.0)],
            Kind::Car => &[(&SMOKE, 1.0, 4.0)],
            _ => &[(&SMOKE, 18.0, 9.0), (&FIRE, 36.0, 22.0), (&DEBRIS, 26.0, 0.0)],
        };
        for &(matter, at_once, per_s) in shower {
            self.emit(matter, burst * at_once + per_s * dt_s, at, at.y - f64::from(vehicle.clearance_m.max(0.1)));
        }
        for (wheel, contact) in vehicle.skids().enumerate() {
            match (self.treads[wheel], contact) {
                (Some(from), Some(to)) if from.distance(to) < MARK_M => continue,
                (Some(from), Some(to)) => {
                    self.marks.drain(..(self.marks.len() + 1).saturating_sub(MARKS_MAX));
                    self.marks.push_back([from, to]);
                    self.emit(&TYRE_SMOKE, 0.4, to + DVec3::Y * 0.2, to.y);
                }
                _ => {}
            }
            self.treads[wheel] = contact;
        }
    }

    pub(in crate::game) fn draw_vapour(&self, list: &mut DrawList) {
        for (&(from, ..), &(to, thickness, age_s)) in self.vapour.iter().zip(self.vapour.iter().skip(1)) {
            for (from, to) in from.into_iter().zip(to) {
                let across = (to - from).cross(to - list.camera.position).normalize_or_zero() * (0.07 + 0.7 * age_s);
                let opacity = 170.0 * thickness * (1.0 - age_s / VAPOUR_S).powi(2);
                let axes = [across, (to - from) / 2.0];
                list.sprite(SpriteStyle::Stripe, from.midpoint(to), axes, [255, 255, 255, opacity as u8]);
            }
        }
    }

    pub(in crate::game) fn draw(&self, movers: &mut Movers) {
        for (age, &[from, to]) in self.marks.iter().rev().enumerate() {
            let axes = [(to - from).cross(DVec3::Y).normalize_or_zero() * TYRE_HALF_M, (to - from) / 2.0];
            movers.list.sprite(
                SpriteStyle::Stripe,
                from.midpoint(to),
                axes,
                [0, 0, 0, (MARKS_MAX - age).min(140) as u8],
            );
        }
        // Fire shows through its smoke.
        let is_fire = |own: &&Particle| own.matter.style == FIRE.style;
        for own in self.particles.iter().filter(|own| !is_fire(own)).chain(self.particles.iter().filter(is_fire)) {
            let (matter, share) = (own.matter, own.age_s / own.life_s);
            let Some(style) = matter.style else {
                let tumble = DQuat::from_scaled_axis(own.position * 0.7);
                movers.add(ModelId::Debris, own.position, tumble, (4.0 * (1.0 - share)).min(1.0), 0x70747a);
                continue;
            };
            let colour = DVec3::from(matter.colours[0])
                .lerp(matter.colours[1].into(), share)
                .extend(matter.opacity * (1.0 - share * share));
            let radius_m = matter.radii_m[0] + (matter.radii_m[1] - matter.radii_m[0]) * share.sqrt();
            movers.list.billboard(style, own.position, radius_m, colour.to_array().map(|value| value as u8));
        }
    }
}
