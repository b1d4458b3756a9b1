//! Physics, vehicles and the life of the city, at a fixed 60 steps a second, with no camera, thread or wall time.
//!
//! The same controls at the same steps, with no wait for the ground, give the same result on one build. Rapier works in
//! single precision around a floating [`Origin`], which follows the first player.

mod car;
mod chassis;
mod controls;
mod design;
mod far_lamps;
mod ground;
mod heli;
mod jet;
mod joints;
mod life;
mod models;
mod open_ground;
mod people;
mod pilot;
mod road_graph;
mod state;
mod things;
mod traffic;
mod vehicle;

pub use controls::Controls;
pub use design::Kind;
pub use ground::Shapes;
pub use life::{HEEDED_M, Life, Settings};
pub use models::ModelId;
pub use people::{Crowd, CrowdInput, CrowdOutput, CrowdRunner, NavMesh, Person};
pub use pilot::Style;
pub use road_graph::RoadGraph;
pub use state::Delta;
pub use traffic::{Car, NEAR_M, Traffic, is_green};
pub use vehicle::{Phase, Pose, Start, Vehicle};

use crate::pack::Entity;
use crate::space::{Bounds, Origin, Tile};
use glam::{DVec3, Vec3};
use ground::Ground;
use pilot::Pilot;
use rapier3d::parry::query::ShapeCastOptions;
use rapier3d::prelude::{Ball, PhysicsWorld, QueryFilter};
use things::StepContext;

pub const STEP_S: f64 = 1.0 / 60.0;
const GRAVITY_M_S2: f32 = 9.81;
/// The origin moves when the first player is this far from it.
const ORIGIN_SHIFT_M: f32 = 256.0;
/// The most simulated time in one frame. After a longer one the world falls behind, and does not catch up in a burst.
pub const FRAME_MAX_S: f64 = 0.1;

pub struct Player {
    pub vehicle: Vehicle,
    /// While there is one, it has the controls.
    pilot: Option<Pilot>,
    pub controls: Controls,
    /// Whether its ground was missing in a step of the last frame.
    pub waited: bool,
    /// Where its autopilot, which is stuck, asks to be put.
    pub restart: Option<Start>,
    /// Each of those counts as one.
    pub wrecks: u32,
    /// The largest change of speed that a collision made in the last frame.
    pub hit_m_s: f32,
}

impl Player {
    pub fn has_autopilot(&self) -> bool {
        self.pilot.is_some()
    }

    pub fn set_autopilot(&mut self, on: bool) {
        self.pilot = on.then(|| self.pilot.take().unwrap_or_default());
    }

    /// It lasts for as long as the autopilot stays on.
    pub fn set_style(&mut self, style: Style) {
        self.pilot.iter_mut().for_each(|pilot| pilot.style = style);
    }
}

#[derive(Clone, Copy)]
pub enum StepPart {
    Traffic,
    /// Autopilots and handling, and waking what is about to be hit.
    Vehicles,
    Physics,
    /// And bringing loose things up to date.
    People,
}

pub struct Sim {
    world: PhysicsWorld,
    origin: Origin,
    ground: Ground,
    pub road_graph: RoadGraph,
    pub life: Life,
    pub players: Vec<Player>,
    /// Time that has passed and is not yet a whole step.
    owed_s: f64,
    pub steps: u64,
}

impl Sim {
    pub fn new(road_graph: RoadGraph) -> Self {
        let mut world = PhysicsWorld::new();
        (world.gravity, world.integration_parameters.dt) = (Vec3::NEG_Y * GRAVITY_M_S2, STEP_S as f32);
        // Rapier's own limit is 400 m/s, and a vehicle that it slowed would seem to have hit something.
        world.integration_parameters.normalized_max_linear_velocity = f32::MAX;
        let (origin, players) = Default::default();
        Self {
            world,
            origin,
            ground: Ground::new(road_graph.cells.clone()),
            life: Life::new(&road_graph),
            road_graph,
            players,
            owed_s: 0.0,
            steps: 0,
        }
    }

    /// A world with no streets has no traffic, whatever is asked.
    pub fn set_life(&mut self, settings: Settings) {
        let traffic = settings.traffic && !self.road_graph.metadata.lacks_streets;
        self.life.settings = Settings { traffic, ..settings };
    }

    pub fn add_ground(&mut self, tile: Tile, shapes: Shapes) {
        self.ground.add(self.origin, tile, shapes);
    }

    pub fn remove_ground(&mut self, tile: Tile) {
        self.ground.remove(tile);
    }

    pub fn add_entities(&mut self, tile: Tile, entities: &[Entity]) {
        let Self { world, life, .. } = self;
        life.things.add_cell(
            &mut StepContext { world, origin: self.origin, state: &mut life.state, step: self.steps },
            tile,
            entities,
        );
        life.people.add_cell(tile, entities, self.steps, life.settings.people);
    }

    pub fn remove_entities(&mut self, tile: Tile) {
        self.life.things.remove_cell(&mut self.world, &self.life.state, tile);
        self.life.people.remove_cell(tile);
    }

    /// The height of the road near `position`, if its ground has arrived.
    pub fn surface_m(&self, position: DVec3) -> Option<f64> {
        life::surface_m(&self.ground.scenery, self.origin, position, 2.0)
    }

    /// The first ground that has arrived along a line, and its normal.
    pub fn ground_along(&self, from: DVec3, way: DVec3, within_m: f64) -> Option<(DVec3, DVec3)> {
        let ray = rapier3d::prelude::Ray::new(self.origin.local(from), way.as_vec3());
        let (_, hit) =
            self.ground.scenery.cast_ray_and_get_normal(&ray, within_m as f32, true, QueryFilter::only_fixed())?;
        Some((from + way * f64::from(hit.time_of_impact), hit.normal.as_dvec3()))
    }

    /// The cells whose collision reaches into `volume`, whether or not it has arrived.
    pub fn cells_meeting(&self, volume: Bounds) -> impl Iterator<Item = Tile> {
        self.ground.bounds.meeting(volume)
    }

    /// The cells that a vehicle needs for its next step and does not have.
    pub fn missing_ground(&self, vehicle: &Vehicle) -> impl Iterator<Item = Tile> {
        self.ground.missing(vehicle.sweep(STEP_S))
    }

    /// Gives a player a new vehicle, or adds a player if `number` is the next one.
    pub fn place(&mut self, number: usize, kind: Kind, start: Start) {
        let vehicle = Vehicle::new(&mut self.world, kind, start);
        if let Some(player) = self.players.get_mut(number) {
            self.world.remove_body(std::mem::replace(&mut player.vehicle, vehicle).body);
            player.pilot.iter_mut().for_each(Pilot::forget_plan);
            player.restart = None;
        } else {
            self.players.push(Player {
                vehicle,
                pilot: None,
                controls: Controls::default(),
                waited: false,
                restart: None,
                wrecks: 0,
                hit_m_s: 0.0,
            });
        }
    }

    pub fn remove_last_player(&mut self) {
        if let Some(player) = self.players.pop() {
            self.world.remove_body(player.vehicle.body);
        }
    }

    pub fn advance(&mut self, dt_s: f64) {
        self.advance_in_parts(dt_s, &mut |_| ());
    }

    /// The same, telling a profiler of each part of each step as it is `done`.
    pub fn advance_in_parts(&mut self, dt_s: f64, done: &mut dyn FnMut(StepPart)) {
        self.owed_s += dt_s.min(FRAME_MAX_S);
        // Without the allowance, rounding would give one frame of 1/60 s no step and the next one two.
        let steps = (self.owed_s / STEP_S + 1e-6) as u32;
        self.owed_s -= f64::from(steps) * STEP_S;
        self.players.iter_mut().for_each(|player| player.hit_m_s = 0.0);
        if steps > 0 {
            self.players.iter_mut().for_each(|player| player.waited = false);
        }
        (0..steps).for_each(|_| self.step(done));
    }

    /// How far from its previous step to its last the picture should show a vehicle.
    pub fn blend(&self) -> f64 {
        (self.owed_s / STEP_S).clamp(0.0, 1.0)
    }

    /// Moves the origin if the first player is far from it, and returns whether it did.
    fn follow_first_player(&mut self) -> bool {
        let first = self.players.first().map(|player| player.vehicle.pose.position);
        let is_far = |position: &DVec3| self.origin.local(*position).with_y(0.0).length() > ORIGIN_SHIFT_M;
        let Some(position) = first.filter(is_far) else { return false };
        self.origin = Origin::near(position, self.ground.bounds.grid().tile_m());
        self.ground.move_origin(&mut self.world, self.origin);
        self.life.things.move_origin(&mut self.world, self.origin);
        // Moving bodies get their new places as each is prepared; until then they must not be collided.
        self.players.iter().for_each(|player| self.world.bodies[player.vehicle.body].set_enabled(false));
        true
    }

    fn lower_cars(&mut self) {
        let vehicles = self.players.iter_mut().map(|player| &mut player.vehicle);
        let is_due = |own: &&mut Vehicle| (own.kind, own.phase) == (Kind::Car, Phase::Placed);
        for vehicle in vehicles.filter(is_due).filter(|_| self.road_graph.metadata.lacks_streets) {
            let has_ground = self.ground.missing(vehicle.sweep(STEP_S)).next().is_none();
            let found = has_ground
                .then(|| open_ground::under(&self.ground, self.origin, vehicle.pose.position, vehicle.heading()));
            if let Some((position, heading)) = found.flatten() {
                vehicle.pose = Pose { position, rotation: crate::space::facing(heading, 0.0) };
            }
        }
    }

    fn touch_ground(&mut self) -> bool {
        let vehicles = self.players.iter().map(|player| &player.vehicle).filter(|own| own.phase != Phase::OnRails);
        let sweeps = Vec::from_iter(vehicles.map(|own| own.sweep(STEP_S)).chain(self.life.things.sweeps(&self.world)));
        self.ground.touch(&mut self.world, self.origin, &sweeps)
    }

    fn step(&mut self, done: &mut dyn FnMut(StepPart)) {
        self.steps += 1;
        let has_moved_origin = self.follow_first_player();
        self.ground.refresh_scenery();
        self.lower_cars();
        // A wheel's ray would miss ground that has come or moved since rapier last looked.
        if self.touch_ground() || has_moved_origin {
            self.world.detect_collisions(&(), &());
        }
        done(StepPart::Physics);
        self.life.drive(self.steps, &self.players);
        done(StepPart::Traffic);
        for (number, player) in self.players.iter_mut().enumerate() {
            let vehicle = &mut player.vehicle;
            let controls = match player.pilot.as_mut().filter(|_| player.restart.is_none()) {
                Some(pilot) => pilot.steer(vehicle, &self.road_graph, &mut self.life).unwrap_or_else(|start| {
                    (player.restart, player.wrecks) = (Some(start), player.wrecks + 1);
                    Controls::default()
                }),
                None => player.controls,
            };
            let has_ground = self.ground.missing(vehicle.sweep(STEP_S)).next().is_none();
            let has_things = number > 0 || !self.life.awaits_things;
            vehicle.prepare(&mut self.world, &self.ground.scenery, self.origin, controls, has_ground && has_things);
            player.waited |= matches!(vehicle.phase, Phase::Held | Phase::Placed) && !vehicle.frozen;
        }
        self.life.prepare(&mut self.world, self.origin, self.steps, &self.ground, &self.players);
        self.touch_ground();
        done(StepPart::Vehicles);
        self.world.step();
        done(StepPart::Physics);
        for player in &mut self.players {
            player.hit_m_s =
                player.hit_m_s.max(player.vehicle.finish_step(&self.world, self.origin, &self.road_graph.metadata));
            player.wrecks +=
                u32::from(player.vehicle.phase == Phase::Wrecked { for_s: STEP_S } && !player.vehicle.frozen);
        }
        self.life.finish_step(&mut self.world, self.origin, self.steps, &self.ground, &self.players);
        done(StepPart::People);
    }

    /// The share of the way from `from` to `to` that a ball can go before it touches the city.
    pub fn clear_share(&self, from: DVec3, to: DVec3, radius_m: f32) -> f64 {
        let start = rapier3d::prelude::Pose::from_translation(self.origin.local(from));
        let options = ShapeCastOptions { max_time_of_impact: 1.0, stop_at_penetration: false, ..Default::default() };
        let hit = self.ground.scenery.cast_shape(
            &start,
            (to - from).as_vec3(),
            &Ball::new(radius_m),
            options,
            QueryFilter::only_fixed(),
        );
        hit.map_or(1.0, |(_, hit)| hit.time_of_impact.into())
    }
}
