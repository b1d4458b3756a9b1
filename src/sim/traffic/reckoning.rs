//! Where each car is by dead reckoning from its last update. That is quick, and from far off it is good enough to draw.

use super::{Car, Driver, STALE_S, Traffic};
use crate::pack::Entity;
use crate::sim::STEP_S;
use crate::space::{Bounds, Tile, facing_along, flat};
use glam::{DQuat, DVec2, DVec3, Quat, Vec3};
use rustc_hash::FxHashMap;

/// No car is farther than this from where it was at its last update.
const OFF_MAX_M: f64 = 16.0;

#[derive(Clone, Copy)]
struct Reckoning {
    position: DVec3,
    at_s: f64,
    rotation: Quat,
    velocity: Vec3,
    lane: u32,
}

/// The cars on the lanes of one zone.
struct Group {
    /// Around everywhere that they have been.
    bounds: Bounds,
    ids: Vec<u32>,
    cars: Vec<Reckoning>,
}

#[derive(Default)]
pub(super) struct Reckonings(FxHashMap<Tile, Group>);

impl Reckonings {
    fn set(&mut self, zone: Tile, id: u32, car: Reckoning) {
        let bounds = Bounds::around(car.position, OFF_MAX_M);
        let group = self.0.entry(zone).or_insert(Group { bounds, ids: Vec::new(), cars: Vec::new() });
        group.bounds = group.bounds.union(&bounds);
        if let Some(place) = group.ids.iter().position(|&own| own == id) {
            return group.cars[place] = car;
        }
        group.ids.push(id);
        group.cars.push(car);
    }

    pub fn remove(&mut self, zone: Tile, id: u32) {
        let Some(group) = self.0.get_mut(&zone) else { return };
        if let Some(place) = group.ids.iter().position(|&own| own == id) {
            group.ids.swap_remove(place);
            group.cars.swap_remove(place);
        }
    }

    /// `is_kept` is given each car's id and lane.
    pub fn retain(&mut self, is_kept: impl Fn(u32, usize) -> bool) {
        self.0.retain(|_, Group { ids, cars, .. }| {
            (*ids, *cars) = ids.iter().zip(&*cars).filter(|(id, car)| is_kept(**id, car.lane as usize)).unzip();
            !ids.is_empty()
        });
    }
}

/// A car that is placed by dead reckoning.
pub struct FarCar {
    pub id: u64,
    pub position: DVec3,
    pub rotation: DQuat,
    lane: usize,
}

impl Traffic {
    /// Aims a car at where it will be at its next update.
    pub(super) fn reckon(&mut self, lane: usize, driver: &Driver, period: usize) {
        let (period_s, now) = (period as f64 * STEP_S, self.car(lane, driver, self.now_s));
        let next = if driver.speed_m_s > 0.0 { self.car(lane, driver, self.now_s + period_s) } else { now };
        let velocity = ((next.position - now.position) / period_s).as_vec3();
        let (position, rotation) = (now.position, facing_along(now.way).as_quat());
        let reckoning = Reckoning { position, at_s: self.now_s, rotation, velocity, lane: lane as u32 };
        self.reckonings.set(self.lanes[lane].zone(), driver.id, reckoning);
    }

    /// The cars within each box that `matters`, about as they were `lag_s` before the last step ended.
    pub fn far_cars(&self, lag_s: f64, matters: impl Fn(&Bounds) -> bool) -> impl Iterator<Item = FarCar> {
        let groups = self.reckonings.0.values().filter(move |group| matters(&group.bounds));
        groups.flat_map(|group| group.ids.iter().zip(&group.cars)).map(move |(&id, own)| {
            let moved = own.velocity * (self.now_s - lag_s - own.at_s).min(STALE_S) as f32;
            FarCar {
                id: Entity::IDS + u64::from(id),
                position: own.position + moved.as_dvec3(),
                rotation: own.rotation.as_dquat(),
                lane: own.lane as usize,
            }
        })
    }

    /// One of those, just as it was.
    pub fn exactly(&self, far: &FarCar, lag_s: f64) -> Option<Car> {
        let driver = self.queues[far.lane].iter().find(|driver| Entity::IDS + u64::from(driver.id) == far.id)?;
        Some(self.car(far.lane, driver, self.now_s - lag_s))
    }

    /// The cars within `radius_m` of `spot`, as they were `lag_s` before the last step ended.
    pub fn cars_near(&self, spot: DVec2, radius_m: f64, lag_s: f64) -> impl Iterator<Item = Car> {
        let is_within = move |at: DVec3, by_m: f64| flat(at).distance_squared(spot) <= (radius_m + by_m).powi(2);
        let near = self.far_cars(lag_s, move |bounds| bounds.footprint().distance(spot) <= radius_m);
        let cars =
            near.filter(move |far| is_within(far.position, OFF_MAX_M)).filter_map(move |far| self.exactly(&far, lag_s));
        cars.filter(move |car| is_within(car.position, 0.0))
    }
}
