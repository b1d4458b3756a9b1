//! The entities that are present: parked cars, bins, cones, lamp posts, gates and wrecks.
//!
//! One at rest is only data. It is given a body just before something would hit it, and loses it when it has come
//! to rest again, so a street full of them costs physics nothing.

use super::ground::Ground;
use super::state::{Delta, State};
use super::{ModelId, STEP_S};
use crate::pack::{Entity, EntityKind, SEA_LEVEL_M};
use crate::space::{Bounds, Origin, Tile, facing, flat, lifted};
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
        let half_m = ModelId::of(other.kind).spec().half_m;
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
pub struct StepContext<'a> {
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
    pub fn add_cell(&mut self, context: &mut StepContext, tile: Tile, entities: &[Entity]) {
        self.cells.insert(tile);
        let baked = entities.iter().filter(|entity| !context.state.has(entity.id())).filter_map(|entity| {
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
        let moved_here = context.state.deltas().filter(|delta| self.cell_of(delta) == tile).copied();
        for now in baked.chain(moved_here).collect::<Vec<_>>() {
            self.present.entry(now.id).or_insert(Thing { now, since: context.step, body: None, still_steps: 0 });
            if now.kind == EntityKind::Gate {
                self.wake(context, now.id, Vec3::ZERO);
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
    pub fn add_wreck(&mut self, context: &mut StepContext, now: Delta, velocity: Vec3) {
        context.state.record(now);
        self.present.insert(now.id, Thing { now, since: 0, body: None, still_steps: 0 });
        self.wake(context, now.id, velocity);
    }

    fn wake(&mut self, context: &mut StepContext, id: u64, velocity: Vec3) {
        let Some(thing) = self.present.get_mut(&id).filter(|thing| thing.body.is_none()) else { return };
        let (spec, pose) = (
            ModelId::of(thing.now.kind).spec(),
            Pose::from_parts(context.origin.local(thing.now.position), thing.now.rotation.as_quat()),
        );
        let body = if thing.now.kind == EntityKind::Gate {
            RigidBodyBuilder::fixed()
        } else {
            RigidBodyBuilder::dynamic().linvel(velocity)
        };
        let collider =
            ColliderBuilder::cuboid(spec.half_m.x, spec.half_m.y, spec.half_m.z).translation(Vec3::Y * spec.half_m.y);
        let (body, _) =
            context.world.insert(body.pose(pose).angular_damping(0.6), collider.mass(spec.mass_kg).friction(0.7));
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
    pub fn prepare(&mut self, context: &mut StepContext, ground: &Ground, vehicles: &[DVec3], movers: &[Mover]) {
        let asleep = self.iter().filter(|thing| thing.body.is_none());
        let hit =
            asleep.filter(|thing| movers.iter().any(|mover| mover.will_hit(context.origin, &thing.now, Vec3::ZERO)));
        for id in hit.map(|thing| thing.now.id).collect::<Vec<_>>() {
            self.wake(context, id, Vec3::ZERO);
        }
        for id in self.awake.clone() {
            let Some(Thing { now, body: Some(body), .. }) = self.present.get_mut(&id) else { continue };
            let reach_m = f64::from(
                ModelId::of(now.kind).spec().half_m.length() * 2.0
                    + context.world.bodies[*body].linvel().length() * 0.05,
            );
            if now.kind != EntityKind::Gate {
                if ground.missing(Bounds::around(now.position, reach_m)).next().is_some() {
                    self.rest(context.world, id);
                }
            } else if context.state.has(id)
                || vehicles.iter().any(|vehicle| vehicle.distance(now.position) < GATE_REACH_M)
            {
                let left = (now.rotation * DVec3::Y).angle_between(DVec3::Y);
                if left > 1e-4 {
                    now.rotation =
                        (now.rotation * DQuat::from_rotation_z(left.min(FRAC_PI_2 * STEP_S / GATE_S))).normalize();
                    context.world.bodies[*body].set_rotation(now.rotation.as_quat(), false);
                    context.state.record(*now);
                }
            }
        }
    }

    /// After the physics: writes what has moved into the state at once, so that nothing can be lost later.
    pub fn finish_step(&mut self, context: &mut StepContext) {
        for id in self.awake.clone() {
            let Some(Thing { now, body: Some(body), still_steps, .. }) = self.present.get_mut(&id) else { continue };
            let body = &context.world.bodies[*body];
            if !body.is_dynamic() {
                continue;
            }
            (now.position, now.rotation) =
                (context.origin.world(body.translation()), body.rotation().as_dquat().normalize());
            context.state.record(*now);
            *still_steps =
                if body.linvel().length() < 0.05 && body.angvel().length() < 0.05 { *still_steps + 1 } else { 0 };
            let (now, still) = (*now, *still_steps > REST_STEPS);
            let gone = now.position.y < SEA_LEVEL_M - 1.0 || !self.cells.contains(&self.cell_of(&now));
            if still || gone {
                self.rest(context.world, id);
            }
            if gone {
                self.present.remove(&id);
            }
        }
    }
}
