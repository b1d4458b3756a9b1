//! How fast the car's autopilot can go on each line across the road, given the cars around it.

use super::path::{Path, Point};
use crate::pack::EntityKind;
use crate::sim::{Life, Vehicle};
use crate::space::flat;
use glam::{DVec2, DVec3};

/// Half of any car's width and length.
const HALF_M: DVec2 = DVec2::new(0.9, 2.2);
/// The gap that it keeps beside a car.
const SIDE_GAP_M: f64 = 0.45;
const SIGHT_M: f64 = 130.0;

/// A car, measured across the path in x and along it in y.
pub struct Obstacle {
    /// From the path's line, and from the autopilot's own place on it.
    pub offset: DVec2,
    pub velocity: DVec2,
    /// How near the two middles can come.
    clearance: DVec2,
    /// As against parked or wrecked.
    pub is_traffic: bool,
    /// Whether it faces the way that the path goes.
    pub is_aligned: bool,
}

/// The traffic, and what is parked or wrecked, along the path from `own`.
pub fn obstacles(path: &Path, own: &Point, vehicle: &Vehicle, life: &Life) -> impl Iterator<Item = Obstacle> {
    let moving = life.near.iter().map(|car| (car.position, flat(car.way), Some(car.speed_m_s)));
    let standing = life.things.iter().map(|thing| &thing.now).filter(|thing| thing.kind == EntityKind::Car);
    let standing = standing.filter(|car| life.heeds(car.position, vehicle.pose.position));
    let cars = moving.chain(standing.map(|car| (car.position, flat(car.rotation * DVec3::NEG_Z), None)));
    cars.filter(|car| car.0.distance(vehicle.pose.position) < SIGHT_M).filter_map(|(position, way, speed_m_s)| {
        let (point, aside_m) = path.locate(position, own.at_m - 8.0..own.at_m + SIGHT_M);
        let facing = DVec2::new(point.way.perp_dot(way), point.way.dot(way));
        let half = facing.abs() * HALF_M.y + facing.perp().abs() * HALF_M.x;
        let is_beside = flat(position - point.position).length() < aside_m.abs() + 2.0;
        (is_beside && (position.y - point.position.y).abs() < 3.5).then_some(Obstacle {
            offset: DVec2::new(aside_m, point.at_m - own.at_m),
            velocity: facing * speed_m_s.unwrap_or(0.0),
            is_traffic: speed_m_s.is_some(),
            clearance: half + HALF_M + DVec2::X * SIDE_GAP_M,
            is_aligned: facing.y > 0.7,
        })
    })
}

/// The speed from which there is just room to stop in `gap_m`.
pub fn stopping_m_s(gap_m: f64, brake_m_s2: f64) -> f64 {
    (2.0 * brake_m_s2 * gap_m.max(0.0)).sqrt().min(gap_m.max(0.0) * 1.5)
}

/// A move from where the car is to a line beside the path.
#[derive(Clone, Copy)]
pub struct Swerve<'a> {
    pub path: &'a Path,
    pub at_m: f64,
    pub from_m: f64,
    pub to_m: f64,
    pub speed_m_s: f64,
    pub brake_m_s2: f64,
    /// What it keeps behind a car that it waits for.
    pub gap_m: f64,
}

impl Swerve<'_> {
    /// How far right of the path the car will be, `ahead_m` on.
    fn aside_m(&self, ahead_m: f64) -> f64 {
        let length_m = (3.0 + 0.45 * self.speed_m_s) * (self.to_m - self.from_m).abs().max(1.0).sqrt();
        let target_m = self.path.at(self.at_m + ahead_m).within_room(self.to_m);
        self.from_m + (target_m - self.from_m) * (ahead_m / length_m).clamp(0.0, 1.0)
    }

    /// The fastest that the car may go for `other`, if the two would meet.
    pub fn limit_m_s(&self, other: &Obstacle) -> Option<f64> {
        let (speed_m_s, Obstacle { offset, velocity, clearance, .. }) = (self.speed_m_s.max(4.0), other);
        if offset.y < -1.0 {
            return None;
        }
        // An oncoming car brakes for one that stands in its way.
        let is_met = self.speed_m_s < 6.0 && velocity.y < 0.0 && (offset.x - self.from_m).abs() < 2.0;
        let velocity = if is_met { DVec2::ZERO } else { *velocity };
        // The two are level from one of these times to the other.
        let closing_m_s = (speed_m_s - velocity.y).max(2.0);
        let [first_s, last_s] = [-1.0, 1.0].map(|end| ((offset.y + end * clearance.y) / closing_m_s).max(0.0));
        let apart_m = |time_s: f64| {
            let ahead_m = (speed_m_s * time_s).min(offset.y + velocity.y.max(0.0) * time_s + clearance.y);
            offset.x + velocity.x * time_s.min(2.5) - self.aside_m(ahead_m)
        };
        // One that is in the way now may stop as soon as it can.
        let stops_in_m = velocity.y.max(0.0).powi(2) / (2.0 * self.brake_m_s2);
        let stays_m = offset.x - self.aside_m((offset.y - clearance.y + stops_in_m).max(0.0));
        let (first_m, last_m) = (apart_m(first_s), apart_m(last_s));
        let meets = first_m * last_m < 0.0 || first_m.abs().min(last_m.abs()).min(stays_m.abs()) < clearance.x;
        let gap_m = offset.y - clearance.y - self.gap_m + velocity.y * velocity.y.abs() / (2.0 * self.brake_m_s2);
        meets.then(|| stopping_m_s(gap_m + velocity.y.min(0.0) * first_s.min(1.5), self.brake_m_s2))
    }
}
