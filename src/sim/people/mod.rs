//! People. They appear with their cell's entities, walk from one spawn point to another, and get out of the way.
//!
//! Traffic gives way to them, unless a path must repeat. Nothing else in the simulation looks at them.

mod crowd;

pub use crowd::{Crowd, CrowdInput, CrowdOutput, CrowdRunner, NavMesh};

use super::STEP_S;
use crate::pack::{Entity, EntityKind};
use crate::space::{Tile, direction, flat, lifted};
use crowd::{InlineCrowd, Steering, Walker};
use glam::{DVec2, DVec3, Vec3};
use std::collections::BTreeMap;

/// A round of the crowd starts this often, and its outcome is taken when the next one starts.
const ROUND_STEPS: u64 = 9;
/// Someone who is farther than this from every player looks where they are going only every so many steps, which
/// divides a round.
const NEAR_M: f64 = 35.0;
const FAR_STEPS: u64 = 3;
const GOAL_WITHIN_M: f64 = 75.0;
/// Someone who has not got anywhere for this long thinks of somewhere else to go.
const PATIENCE_S: f64 = 3.0;
/// They step out of the path that a player's vehicle will take in this time, by up to this far.
const ALARM_S: f64 = 1.3;
const DODGE_M: f64 = 3.0;
const DODGE_M_S: f64 = 4.0;
/// They keep this far from the middle of a post or a bench, and start to go round it from twice as far.
const FURNITURE_M: f64 = 0.55;

pub struct Person {
    pub position: DVec3,
    pub velocity: DVec2,
    /// The direction that they face.
    pub way: DVec2,
    pub walked_m: f64,
    pub tint: u32,
    /// The step at which they appeared.
    pub since: u64,
    goal: Option<DVec2>,
    steering: Steering,
    /// Where they last were on a walkway.
    safe: DVec2,
    /// Where they last made progress, and how long ago.
    progress: (DVec2, f64),
}

pub struct People {
    cell_m: f64,
    centre: DVec2,
    pub all: BTreeMap<u64, Person>,
    /// The spawn points of each cell whose entities have arrived, and the furniture of each whose navmesh has.
    homes: BTreeMap<Tile, Vec<(u64, DVec3, u32)>>,
    walkable: BTreeMap<Tile, Vec<DVec2>>,
    /// What the next round will carry.
    next: CrowdInput,
    pub crowd: Box<dyn CrowdRunner>,
    round_started: bool,
    rng: fastrand::Rng,
}

/// What people heed in one step.
pub struct Surroundings<'a> {
    pub step: u64,
    /// How many of the vehicles, from the first, are players'.
    pub players: usize,
    /// The position and velocity of each vehicle that they must dodge, and how far they keep from its path.
    pub vehicles: &'a [(DVec3, DVec3, f64)],
    /// The position and velocity of each car of the traffic nearby.
    pub cars: &'a mut dyn Iterator<Item = (DVec3, DVec3)>,
    /// The height of the ground near a position, if it has arrived.
    pub ground: &'a dyn Fn(DVec3) -> Option<f64>,
}

impl People {
    pub fn new(cell_m: f64, centre: DVec2) -> Self {
        let (all, homes, walkable, next) = Default::default();
        Self {
            cell_m,
            centre,
            all,
            homes,
            walkable,
            next,
            crowd: Box::new(InlineCrowd::default()),
            round_started: false,
            rng: fastrand::Rng::with_seed(1),
        }
    }

    pub fn set_nav_mesh(&mut self, tile: Tile, nav_mesh: Option<NavMesh>) {
        let placed =
            |own: &NavMesh| own.furniture.iter().map(|spot| tile.corner(self.cell_m) + spot.as_dvec2()).collect();
        self.walkable.remove(&tile);
        self.walkable.extend(nav_mesh.as_ref().map(|own| (tile, placed(own))));
        let corner = (tile.corner(self.cell_m) - self.centre).as_vec2();
        self.next.tiles.retain(|earlier| earlier.0 != tile);
        self.next.tiles.push((tile, nav_mesh.map(|nav_mesh| (corner, nav_mesh))));
    }

    /// With `peopled` off, the spawn points stay empty.
    pub fn add_cell(&mut self, tile: Tile, entities: &[Entity], step: u64, peopled: bool) {
        let points = entities.iter().filter(|entity| entity.kind() == Some(EntityKind::Person));
        let corner = lifted(tile.corner(self.cell_m), 0.0);
        let homes: Vec<_> =
            points.map(|entity| (entity.id(), corner + Vec3::from(entity.position).as_dvec3(), entity.tint)).collect();
        for &(id, position, tint) in homes.iter().filter(|_| peopled) {
            let (safe, steering, velocity) = (flat(position), Steering::Wait, DVec2::ZERO);
            let progress = (safe, PATIENCE_S * self.rng.f64());
            self.all.entry(id).or_insert(Person {
                position,
                velocity,
                way: direction(id as f64 % 7.0),
                walked_m: 0.0,
                tint,
                since: step,
                goal: None,
                steering,
                safe,
                progress,
            });
        }
        self.homes.insert(tile, homes);
    }

    pub fn remove_cell(&mut self, tile: Tile) {
        self.homes.remove(&tile);
        self.all.retain(|_, person| Tile::at(flat(person.position), self.cell_m) != tile);
    }

    pub fn step(&mut self, around: Surroundings) {
        if around.step.is_multiple_of(ROUND_STEPS) {
            self.exchange_with_crowd(around.cars);
        }
        let mut gone = Vec::new();
        for (&id, person) in &mut self.all {
            let is_near = |player: &(DVec3, _, _)| player.0.distance_squared(person.position) < NEAR_M.powi(2);
            let steps = if around.vehicles[..around.players].iter().any(is_near) { 1 } else { FAR_STEPS };
            if !(id + around.step).is_multiple_of(steps) {
                person.position += lifted(person.velocity * STEP_S, 0.0);
                continue;
            }
            let furniture = self.walkable.get(&Tile::at(flat(person.position), self.cell_m));
            person.walk(around.vehicles, furniture.map_or(&[], |own| own), steps);
            // Each looks at the ground in their own step of the round. With none, or no navmesh, they are gone.
            let looks = (id + around.step).is_multiple_of(ROUND_STEPS);
            let ground_m = if looks { (around.ground)(person.position) } else { Some(person.position.y) };
            person.position.y = ground_m.unwrap_or_default();
            if ground_m.is_none() || (looks && !self.walkable.contains_key(&Tile::at(person.safe, self.cell_m))) {
                gone.push(id);
            }
        }
        gone.iter().for_each(|id| _ = self.all.remove(id));
    }

    fn exchange_with_crowd(&mut self, cars: &mut dyn Iterator<Item = (DVec3, DVec3)>) {
        if self.round_started {
            let Some(output) = self.crowd.finish_round() else { return };
            for (id, steering) in output {
                self.all.entry(id).and_modify(|person| person.steering = steering);
            }
        }
        let local = |spot: DVec2| (spot - self.centre).as_vec2();
        for (&id, person) in &mut self.all {
            let spot = flat(person.position);
            if person.progress.1 > PATIENCE_S {
                let mut near = self
                    .homes
                    .values()
                    .flatten()
                    .map(|home| flat(home.1))
                    .filter(|home| home.distance(spot) < GOAL_WITHIN_M);
                let choices = near.clone().count() as u32;
                (person.goal, person.progress) = (near.nth(self.rng.u32(..choices.max(1)) as usize), (spot, 0.0));
            }
            let (velocity, pace_m_s) = (person.velocity.as_vec2(), 1.1 + (id % 8) as f32 * 0.07);
            self.next.walkers.push(Walker { id, spot: local(spot), velocity, pace_m_s, goal: person.goal.map(local) });
        }
        self.next.cars.extend(
            cars.take_while(|_| !self.all.is_empty()).map(|(at, velocity)| (local(flat(at)), flat(velocity).as_vec2())),
        );
        self.next.dt_s = (ROUND_STEPS as f64 * STEP_S) as f32;
        self.crowd.start_round(std::mem::take(&mut self.next));
        self.round_started = true;
    }
}

impl Person {
    /// Takes a step. They last looked where they were going so many `steps` ago.
    fn walk(&mut self, vehicles: &[(DVec3, DVec3, f64)], furniture: &[DVec2], steps: u64) {
        let spot = flat(self.position);
        let escape = |&(at, velocity, shy_m): &(DVec3, DVec3, f64)| {
            if flat(at).distance_squared(spot) > 2.0 * (velocity.length_squared() * ALARM_S.powi(2) + shy_m.powi(2)) {
                return None;
            }
            let away = spot - crate::space::nearest_on_line(flat(at), flat(at + velocity * ALARM_S), spot);
            // Straight away from a vehicle that is moving would keep them in its path.
            let across = (flat(velocity).length() > 0.5).then(|| flat(velocity).perp().normalize());
            let way = across.map_or(away.normalize_or(DVec2::X), |across| across * across.dot(away).signum());
            ((at.y - self.position.y).abs() < 3.0 && away.length() < shy_m).then_some(way)
        };
        let escape = vehicles.iter().find_map(escape);
        // Someone who must dodge goes over a bench, rather than be caught behind it.
        let furniture = if escape.is_some() { &[] } else { furniture };
        let wanted = match (escape, self.steering) {
            (Some(away), _) if (spot + away * 0.1).distance(self.safe) < DODGE_M => away * DODGE_M_S,
            (Some(_), _) | (None, Steering::Wait) => DVec2::ZERO,
            (None, Steering::OffTheWalkway) => (self.safe - spot).clamp_length_max(0.4) * 3.0,
            (None, Steering::Walk(velocity)) => {
                self.safe = spot;
                velocity.as_dvec2()
            }
        };
        let near = furniture.iter().filter(|post| post.distance_squared(spot) < (2.0 * FURNITURE_M).powi(2));
        let ahead = near.clone().map(|post| *post - spot).filter(|toward| toward.dot(wanted) > 0.0);
        let round = ahead
            .min_by(|a, b| a.length().total_cmp(&b.length()))
            .filter(|toward| wanted.perp_dot(*toward).abs() < FURNITURE_M * wanted.length());
        let wanted = round.map_or(wanted, |toward| {
            // Past it on the side that they are already going to.
            let along = toward.normalize_or_zero().perp();
            (wanted + along * (along.dot(wanted) + along.dot(self.velocity)).signum() * wanted.length())
                .normalize_or_zero()
                * wanted.length()
        });
        self.velocity = self.velocity.lerp(wanted, 1.0 - 0.75_f64.powi(steps as i32));
        let clear_of = |spot: DVec2, post: &DVec2| {
            *post + (spot - *post).normalize_or(DVec2::X) * spot.distance(*post).max(FURNITURE_M)
        };
        self.position = lifted(near.fold(spot + self.velocity * STEP_S, clear_of), self.position.y);
        self.walked_m += self.velocity.length() * STEP_S * steps as f64;
        if self.velocity.length() > 0.2 {
            self.way = self.velocity.normalize();
        }
        self.progress = if spot.distance(self.progress.0) > 1.0 {
            (spot, 0.0)
        } else {
            (self.progress.0, self.progress.1 + STEP_S * steps as f64)
        };
    }
}
