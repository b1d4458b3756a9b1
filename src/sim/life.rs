//! Everything that lives around the players, and how its parts meet: traffic, things, people and the state.

use super::ground::Ground;
use super::people::{People, Surroundings};
use super::state::State;
use super::things::{Mover, StepContext, Things};
use super::traffic::{Car, NEAR_M, Traffic};
use super::{Phase, Player, RoadGraph, STEP_S};
use crate::pack::EntityKind;
use crate::space::{Origin, flat};
use glam::{DVec3, Vec3};
use rapier3d::prelude::{PhysicsWorld, QueryFilter, Ray};

/// Cars this near a vehicle that is being put down are taken off the road.
const CLEARING_M: f64 = 14.0;
/// While a path [must repeat](Life::is_repeating), drivers heed only the things that are this near a player.
pub const HEEDED_M: f64 = 70.0;
/// People step out of the way of a player's vehicle, and of a car that will not give way, if it would come this near.
const SHY_OF_PLAYER_M: f64 = 2.8;
const SHY_OF_TRAFFIC_M: f64 = 1.6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub traffic: bool,
    pub people: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { traffic: true, people: true }
    }
}

pub struct Life {
    pub settings: Settings,
    /// Where someone who is not a player sees the traffic from.
    pub onlooker: Option<DVec3>,
    /// Whether the players' paths must not depend on what has been streamed in. People come and go with their cells, so
    /// they then give way to the traffic, and not it to them.
    pub is_repeating: bool,
    /// Whether the first player is held until the things within [`HEEDED_M`] have arrived.
    pub awaits_things: bool,
    pub state: State,
    pub things: Things,
    pub people: People,
    pub traffic: Traffic,
    /// The cars that are near a player, as of the last step.
    pub near: Vec<Car>,
}

/// The height of the surface within a step or so of `position`, if it has arrived.
pub(super) fn surface_m(world: &PhysicsWorld, origin: Origin, position: DVec3, within_m: f32) -> Option<f64> {
    let ray = Ray::new(origin.local(position) + Vec3::Y * within_m, Vec3::NEG_Y);
    let (_, down_m) = world.cast_ray(&ray, 2.0 * within_m, true, QueryFilter::only_fixed())?;
    // Someone who brushes a tree is not lifted onto it.
    Some(if down_m > 0.0 { position.y + f64::from(within_m - down_m) } else { position.y })
}

/// Where the players' vehicles are, but for those on rails, which nothing heeds.
fn solid_vehicles(players: &[Player]) -> impl Iterator<Item = DVec3> {
    let vehicles = players.iter().map(|player| &player.vehicle);
    vehicles.filter(|vehicle| vehicle.phase != Phase::OnRails).map(|vehicle| vehicle.pose.position)
}

impl Life {
    pub(super) fn new(road_graph: &RoadGraph) -> Self {
        let cell_m = road_graph.cells.grid().tile_m();
        let (things, people, traffic) = (
            Things::new(cell_m, road_graph.metadata.clone()),
            People::new(cell_m, road_graph.area.centre()),
            Traffic::new(road_graph),
        );
        Self {
            settings: Settings::default(),
            onlooker: None,
            is_repeating: false,
            awaits_things: false,
            state: State::default(),
            things,
            people,
            traffic,
            near: Vec::new(),
        }
    }

    /// Whether a thing at `position` may change how anyone drives, for a player at `player`.
    pub(super) fn heeds(&self, position: DVec3, player: DVec3) -> bool {
        !self.is_repeating || position.distance(player) < HEEDED_M
    }

    /// Before the players' controls are read: moves the traffic on.
    pub(super) fn drive(&mut self, step: u64, players: &[Player]) {
        self.near.clear();
        if !self.settings.traffic {
            return;
        }
        let wrecks = self.state.deltas().filter(|delta| delta.kind == EntityKind::Car && self.things.has(delta.id));
        let wrecks = wrecks.filter(|wreck| {
            solid_vehicles(players).any(|player| self.heeds(wreck.position, player)) || !self.is_repeating
        });
        let obstacles: Vec<_> = solid_vehicles(players).chain(wrecks.map(|wreck| wreck.position)).collect();
        let watchers = players.iter().map(|player| player.vehicle.pose.position).chain(self.onlooker);
        let walking = self.people.all.values().filter(|person| person.velocity.length() > 0.2 && !self.is_repeating);
        self.traffic.walkers.splice(.., walking.map(|person| person.position));
        self.traffic.step(step, watchers.map(flat), &obstacles);
        for vehicle in players.iter().map(|player| &player.vehicle) {
            let (position, before) = (vehicle.pose.position, self.near.len());
            let cars = self.traffic.cars_near(flat(position), NEAR_M, 0.0);
            let mut cars = Vec::from_iter(cars.filter(|car| position.y - car.position.y < NEAR_M));
            cars.sort_unstable_by_key(|car| car.id);
            for car in cars {
                if vehicle.phase == Phase::Placed && car.position.distance(position) < CLEARING_M {
                    self.traffic.remove(&car);
                } else if self.near[..before].iter().all(|other| other.id != car.id) {
                    self.near.push(car);
                }
            }
        }
    }

    /// Just before the physics: gives a body to whatever is about to be hit.
    pub(super) fn prepare(
        &mut self,
        world: &mut PhysicsWorld,
        origin: Origin,
        step: u64,
        ground: &Ground,
        players: &[Player],
    ) {
        let vehicles = players.iter().filter_map(|player| Mover::of(world, origin, player.vehicle.body));
        let movers: Vec<_> = vehicles.chain(self.things.movers(world, origin)).collect();
        let mut context = StepContext { world, origin, state: &mut self.state, step };
        self.near.retain(|car| {
            let (entity, velocity) = (|| car.as_entity(), (car.way * car.speed_m_s).as_vec3());
            let close = |mover: &&Mover| mover.position.distance(car.position) < mover.reach_m + 6.0;
            let hit = movers.iter().filter(close).any(|mover| mover.will_hit(origin, &entity(), velocity));
            if hit {
                let position = car
                    .position
                    .with_y(surface_m(&ground.scenery, origin, car.position, 2.0).unwrap_or(car.position.y));
                self.traffic.remove(car);
                self.things.add_wreck(&mut context, super::Delta { position, ..entity() }, velocity);
            }
            !hit
        });
        let wakes_within_m = if self.is_repeating { HEEDED_M } else { f64::INFINITY };
        self.things.prepare(&mut context, ground, &Vec::from_iter(solid_vehicles(players)), wakes_within_m, &movers);
    }

    /// After the physics.
    pub(super) fn finish_step(
        &mut self,
        world: &mut PhysicsWorld,
        origin: Origin,
        step: u64,
        ground: &Ground,
        players: &[Player],
    ) {
        self.things.finish_step(&mut StepContext { world, origin, state: &mut self.state, step });
        if step.is_multiple_of(60) {
            self.state.age(60.0 * STEP_S, |id| self.things.has(id));
            self.things.far_lamps.forget_mended(&self.state);
        }
        if !self.settings.people {
            self.people.all.clear();
        }
        let own = players.iter().map(|player| (player.vehicle.pose.position, player.vehicle.velocity, SHY_OF_PLAYER_M));
        let heedless = self.near.iter().filter(|car| self.is_repeating && car.speed_m_s > 0.5);
        let vehicles =
            Vec::from_iter(own.chain(heedless.map(|car| (car.position, car.way * car.speed_m_s, SHY_OF_TRAFFIC_M))));
        self.people.step(Surroundings {
            step,
            players: players.len(),
            vehicles: &vehicles,
            cars: &mut self.near.iter().map(|car| (car.position, car.way * car.speed_m_s)),
            ground: &|position| surface_m(&ground.scenery, origin, position, 0.8),
        });
    }
}
