//! The entities that are present: parked cars, bins, cones, lamp posts, gates and wrecks.
//!
//! One at rest is only data. It is given a body just before something would hit it, and loses it when it has come
//! to rest again, so a street full of them costs physics nothing.

use super::ground::Ground;
use super::state::{Delta, State};
use super::{Look, STEP_S};
use crate::pack::{Entity, EntityKind};
use crate::space::{Bounds, Origin, SEA_LEVEL_M, Tile, facing, flat, lifted};
use glam::{DQuat, DVec3, Vec3};
use rapier3d::parry::query::{ShapeCastOptions, cast_shapes};
use rapier3d::prelude::{ColliderBuilder, Cuboid, PhysicsWorld, Pose, RigidBodyBuilder, RigidBodyHandle, SharedShape};
use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::FRAC_PI_2;

/// A gate opens for a vehicle that comes this near its hinge, and takes this long.
const GATE_REACH_M: f64 = 22.0;
const GATE_S: f64 = 1.0;
const GATE_HINGE_M: f64 = 1.0;
const REST_STEPS: u32 = 30;

pub struct Thing {
    /// As it is now. It is in the state only if it has been disturbed.
    pub now: Delta,
    /// The step at which it appeared.
    pub since: u64,
    body: Option<RigidBodyHandle>,
    still_steps: u32,
}

/// Something in motion, which may be about to hit what is not.
pub struct Mover {
    pose: Pose,
    velocity: Vec3,
    shape: SharedShape,
    pub position: DVec3,
    /// How far from its position it could touch something within two steps.
    pub reach_m: f64,
}

impl Mover {
    pub fn of(world: &PhysicsWorld, origin: Origin, body: RigidBodyHandle) -> Option<Self> {
        let body = world.bodies.get(body).filter(|body| body.is_enabled() && body.is_dynamic())?;
        let collider = &world.colliders[*body.colliders().first()?];
        let (pose, shape) = (*body.position() * *collider.position_wrt_parent()?, collider.shared_shape().clone());
        let reach_m =
            f64::from(shape.compute_local_bounding_sphere().radius) + f64::from(body.linvel().length()) * 2.0 * STEP_S;
        Some(Self { position: origin.world(pose.translation), pose, velocity: body.linvel(), shape, reach_m })
    }

    /// Whether it will touch `other`, which moves at `velocity`, within two steps.
    pub fn will_hit(&self, origin: Origin, other: &Delta, velocity: Vec3) -> bool {
        let half_m = Look::of(other.kind).make().half_m;
        let centre = other.position + other.rotation * DVec3::Y * f64::from(half_m.y);
        let options =
            ShapeCastOptions { max_time_of_impact: 2.0 * STEP_S as f32, target_distance: 0.02, ..Default::default() };
        let pose = || Pose::from_parts(origin.local(centre), other.rotation.as_quat());
        let touches =
            || cast_shapes(&self.pose, self.velocity, &*self.shape, &pose(), velocity, &Cuboid::new(half_m), options);
        centre.distance(self.position) < self.reach_m + f64::from(half_m.length()) + 2.0
            && matches!(touches(), Ok(Some(_)))
    }
}

/// What a step of the things works on.
pub struct Stage<'a> {
    pub world: &'a mut PhysicsWorld,
    pub origin: Origin,
    pub state: &'a mut State,
    pub step: u64,
}

pub struct Things {
    cell_m: f64,
    /// The cells whose entities have arrived. A thing is present while it is in one of them.
    cells: BTreeSet<Tile>,
    present: BTreeMap<u64, Thing>,
    /// Those that have a body.
    awake: BTreeSet<u64>,
}

impl Things {
    pub fn new(cell_m: f64) -> Self {
        Self { cell_m, cells: BTreeSet::new(), present: BTreeMap::new(), awake: BTreeSet::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Thing> {
        self.present.values()
    }

    pub fn has(&self, id: u64) -> bool {
        self.present.contains_key(&id)
    }

    fn cell_of(&self, delta: &Delta) -> Tile {
        Tile::at(flat(delta.position), self.cell_m)
    }

    /// Makes present what was baked here and has not been disturbed, and whatever the state says is here now.
    pub fn add_cell(&mut self, stage: &mut Stage, tile: Tile, entities: &[Entity]) {
        self.cells.insert(tile);
        let baked = entities.iter().filter(|entity| !stage.state.has(entity.id())).filter_map(|entity| {
            let kind = entity.kind().filter(|&kind| kind != EntityKind::Person)?;
            let (foot, upright) = (
                lifted(tile.corner(self.cell_m), 0.0) + Vec3::from(entity.position).as_dvec3(),
                facing(entity.heading.into(), 0.0),
            );
            let (position, rotation) = match kind {
                EntityKind::Gate => (foot + DVec3::Y * GATE_HINGE_M, upright * DQuat::from_rotation_z(-FRAC_PI_2)),
                _ => (foot, upright),
            };
            Some(Delta { id: entity.id(), kind, position, rotation, tint: entity.tint, expires_in_s: None })
        });
        let moved_here = stage.state.deltas().filter(|delta| self.cell_of(delta) == tile).copied();
        for now in baked.chain(moved_here).collect::<Vec<_>>() {
            self.present.entry(now.id).or_insert(Thing { now, since: stage.step, body: None, still_steps: 0 });
            if now.kind == EntityKind::Gate {
                self.wake(stage, now.id, Vec3::ZERO);
            }
        }
    }

    pub fn remove_cell(&mut self, world: &mut PhysicsWorld, tile: Tile) {
        self.cells.remove(&tile);
        for id in
            self.iter().filter(|thing| self.cell_of(&thing.now) == tile).map(|thing| thing.now.id).collect::<Vec<_>>()
        {
            self.rest(world, id);
            self.present.remove(&id);
        }
    }

    /// Makes a car that was driving a thing like any other.
    pub fn add_wreck(&mut self, stage: &mut Stage, now: Delta, velocity: Vec3) {
        stage.state.record(now);
        self.present.insert(now.id, Thing { now, since: 0, body: None, still_steps: 0 });
        self.wake(stage, now.id, velocity);
    }

    fn wake(&mut self, stage: &mut Stage, id: u64, velocity: Vec3) {
        let Some(thing) = self.present.get_mut(&id).filter(|thing| thing.body.is_none()) else { return };
        let (make, pose) = (
            Look::of(thing.now.kind).make(),
            Pose::from_parts(stage.origin.local(thing.now.position), thing.now.rotation.as_quat()),
        );
        let body = if thing.now.kind == EntityKind::Gate {
            RigidBodyBuilder::fixed()
        } else {
            RigidBodyBuilder::dynamic().linvel(velocity)
        };
        let collider =
            ColliderBuilder::cuboid(make.half_m.x, make.half_m.y, make.half_m.z).translation(Vec3::Y * make.half_m.y);
        let (body, _) =
            stage.world.insert(body.pose(pose).angular_damping(0.6), collider.mass(make.mass_kg).friction(0.7));
        (thing.body, thing.still_steps) = (Some(body), 0);
        self.awake.insert(id);
    }

    fn rest(&mut self, world: &mut PhysicsWorld, id: u64) {
        if let Some(body) = self.present.get_mut(&id).and_then(|thing| thing.body.take()) {
            world.remove_body(body);
        }
        self.awake.remove(&id);
    }

    pub fn move_origin(&self, world: &mut PhysicsWorld, origin: Origin) {
        for (thing, body) in self.iter().filter_map(|thing| Some((thing, thing.body?))) {
            world.bodies[body].set_translation(origin.local(thing.now.position), false);
        }
    }

    /// Those of them that are moving.
    pub fn movers(&self, world: &PhysicsWorld, origin: Origin) -> impl Iterator<Item = Mover> {
        let moving = self.awake.iter().filter_map(move |id| Mover::of(world, origin, self.present[id].body?));
        moving.filter(|mover| mover.velocity.length() > 1.0)
    }

    /// Before the physics: opens gates for `vehicles`, wakes what `movers` are about to hit, and freezes what has no
    /// ground for its next step.
    pub fn prepare(&mut self, stage: &mut Stage, ground: &Ground, vehicles: &[DVec3], movers: &[Mover]) {
        let asleep = self.iter().filter(|thing| thing.body.is_none());
        let hit =
            asleep.filter(|thing| movers.iter().any(|mover| mover.will_hit(stage.origin, &thing.now, Vec3::ZERO)));
        for id in hit.map(|thing| thing.now.id).collect::<Vec<_>>() {
            self.wake(stage, id, Vec3::ZERO);
        }
        for id in self.awake.clone() {
            let Some(Thing { now, body: Some(body), .. }) = self.present.get_mut(&id) else { continue };
            let reach_m = f64::from(
                Look::of(now.kind).make().half_m.length() * 2.0 + stage.world.bodies[*body].linvel().length() * 0.05,
            );
            if now.kind != EntityKind::Gate {
                if ground.missing(Bounds::around(now.position, reach_m)).next().is_some() {
                    self.rest(stage.world, id);
                }
            } else if stage.state.has(id)
                || vehicles.iter().any(|vehicle| vehicle.distance(now.position) < GATE_REACH_M)
            {
                let left = (now.rotation * DVec3::Y).angle_between(DVec3::Y);
                if left > 1e-4 {
                    now.rotation =
                        (now.rotation * DQuat::from_rotation_z(left.min(FRAC_PI_2 * STEP_S / GATE_S))).normalize();
                    stage.world.bodies[*body].set_rotation(now.rotation.as_quat(), false);
                    stage.state.record(*now);
                }
            }
        }
    }

    /// After the physics: writes what has moved into the state at once, so that nothing can be lost later.
    pub fn conclude(&mut self, stage: &mut Stage) {
        for id in self.awake.clone() {
            let Some(Thing { now, body: Some(body), still_steps, .. }) = self.present.get_mut(&id) else { continue };
            let body = &stage.world.bodies[*body];
            if !body.is_dynamic() {
                continue;
            }
            (now.position, now.rotation) =
                (stage.origin.world(body.translation()), body.rotation().as_dquat().normalize());
            stage.state.record(*now);
            *still_steps =
                if body.linvel().length() < 0.05 && body.angvel().length() < 0.05 { *still_steps + 1 } else { 0 };
            let (now, still) = (*now, *still_steps > REST_STEPS);
            let gone = now.position.y < SEA_LEVEL_M - 1.0 || !self.cells.contains(&self.cell_of(&now));
            if still || gone {
                self.rest(stage.world, id);
            }
            if gone {
                self.present.remove(&id);
            }
        }
    }
}
