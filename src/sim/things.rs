//! The entities that are present: parked cars, bins, cones, lamp posts, gates and wrecks.
//!
//! One at rest is only data. It is given a body just before something would hit it, and loses it when it has come
//! to rest again, so a street full of them costs physics nothing.

use super::far_lamps::FarLamps;
use super::ground::Ground;
use super::state::{Delta, State};
use super::{ModelId, STEP_S};
use crate::pack::{Entity, EntityKind, WorldMetadata};
use crate::space::{Bounds, Origin, Rect, Tile, facing, flat, lifted};
use glam::{DQuat, DVec2, DVec3, Vec3};
use rapier3d::parry::query::{ShapeCastOptions, cast_shapes};
use rapier3d::prelude::{
    ColliderBuilder, Cuboid, PhysicsWorld, Pose, QueryFilter, Ray, RigidBodyBuilder, RigidBodyHandle, SharedShape,
};
use std::collections::{BTreeMap, BTreeSet};
use std::f64::consts::FRAC_PI_2;
use std::sync::Arc;

/// A gate opens for a vehicle that comes this near its hinge, and takes this long.
const GATE_REACH_M: f64 = 22.0;
const GATE_S: f64 = 1.0;
const GATE_HINGE_M: f64 = 1.0;
/// Nothing that can be hit reaches farther than this from its foot.
const SIZE_MAX_M: f64 = 12.0;
/// A thing is buried if it is deeper than this.
const BURIED_M: f32 = 0.3;
const REST_STEPS: u32 = 30;
/// A thing that comes back from the state stays exactly as it was, unless physics moves or turns it by more than this.
const SETTLED_M: f64 = 0.05;
const SETTLED_RAD: f64 = 0.05;

pub struct Thing {
    /// As it is now. It is in the state only if it has been disturbed.
    pub now: Delta,
    /// Where it was a step ago.
    before: (DVec3, DQuat),
    /// The step at which it appeared.
    pub since: u64,
    body: Option<RigidBodyHandle>,
    still_steps: u32,
    /// It has come back from the state, and has not moved since. It may have been in mid-air when it went.
    is_on_trial: bool,
}

impl Thing {
    fn new(now: Delta, since: u64) -> Self {
        Self { now, before: (now.position, now.rotation), since, body: None, still_steps: 0, is_on_trial: false }
    }

    fn begin_step(&mut self) {
        self.before = (self.now.position, self.now.rotation);
    }

    /// As it is, `share` of the way through the last step.
    pub fn between(&self, share: f64) -> Delta {
        let (position, rotation) = self.before;
        match self.before == (self.now.position, self.now.rotation) {
            true => self.now,
            false => Delta {
                position: position.lerp(self.now.position, share),
                rotation: rotation.slerp(self.now.rotation, share),
                ..self.now
            },
        }
    }

    /// All that is under it and over it.
    fn column(&self) -> Bounds {
        Bounds::over(Rect::around(flat(self.now.position), DVec2::ZERO), -1e4, 1e4)
    }

    /// The room that its next step can touch.
    fn sweep(&self, speed_m_s: f32) -> Bounds {
        Bounds::around(
            self.now.position,
            f64::from(ModelId::of(self.now.kind).spec().half_m.length() * 2.0 + speed_m_s * 0.05),
        )
    }
}

/// Something in motion, which may be about to hit what is not.
pub struct Mover {
    body: RigidBodyHandle,
    pose: Pose,
    velocity: Vec3,
    shape: SharedShape,
    pub position: DVec3,
    /// How far from its position it could touch something within two steps.
    pub reach_m: f64,
}

impl Mover {
    pub fn of(world: &PhysicsWorld, origin: Origin, handle: RigidBodyHandle) -> Option<Self> {
        let body = world.bodies.get(handle).filter(|body| body.is_enabled() && body.is_dynamic())?;
        let collider = &world.colliders[*body.colliders().first()?];
        let (pose, shape) = (*body.position() * *collider.position_wrt_parent()?, collider.shared_shape().clone());
        let reach_m =
            f64::from(shape.compute_local_bounding_sphere().radius) + f64::from(body.linvel().length()) * 2.0 * STEP_S;
        Some(Self {
            body: handle,
            position: origin.world(pose.translation),
            pose,
            velocity: body.linvel(),
            shape,
            reach_m,
        })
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
    city: Arc<WorldMetadata>,
    /// The cells whose entities have arrived. A thing is present while it is in one of them.
    cells: BTreeSet<Tile>,
    pub far_lamps: FarLamps,
    present: BTreeMap<u64, Thing>,
    /// Those that have a body.
    awake: BTreeSet<u64>,
    /// Gates, and those that may not be at rest. They wait for their ground, and then get a body.
    unsettled: BTreeSet<u64>,
}

impl Things {
    pub fn new(cell_m: f64, city: Arc<WorldMetadata>) -> Self {
        Self {
            cell_m,
            city,
            cells: BTreeSet::new(),
            far_lamps: FarLamps::default(),
            present: BTreeMap::new(),
            awake: BTreeSet::new(),
            unsettled: BTreeSet::new(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Thing> {
        self.present.values()
    }

    pub fn cells(&self) -> impl Iterator<Item = Tile> {
        self.cells.iter().copied()
    }

    pub fn has(&self, id: u64) -> bool {
        self.present.contains_key(&id)
    }

    fn cell_of(&self, delta: &Delta) -> Tile {
        Tile::at(flat(delta.position), self.cell_m)
    }

    /// Makes present what was baked here and has not been disturbed, and whatever the state says is here now.
    pub fn add_cell(&mut self, context: &mut StepContext, tile: Tile, entities: &[Entity]) {
        let baked = entities.iter().filter_map(|entity| {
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
        let baked = Vec::from_iter(baked);
        self.cells.insert(tile);
        self.far_lamps.add_cell(tile, &baked);
        let undisturbed = baked.into_iter().filter(|own| !context.state.has(own.id));
        let moved_here = context.state.deltas().filter(|delta| self.cell_of(delta) == tile).copied();
        for now in undisturbed.chain(moved_here).collect::<Vec<_>>() {
            let is_on_trial = context.state.has(now.id);
            self.present.entry(now.id).or_insert(Thing { is_on_trial, ..Thing::new(now, context.step) });
            if now.kind == EntityKind::Gate || is_on_trial {
                self.unsettled.insert(now.id);
            }
        }
    }

    pub fn remove_cell(&mut self, world: &mut PhysicsWorld, state: &State, tile: Tile) {
        self.cells.remove(&tile);
        self.far_lamps.remove_cell(tile, state);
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
        self.present.insert(now.id, Thing::new(now, 0));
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

    /// A save may be from a city whose ground was lower. What has no ground at all under it is put on that above.
    fn unbury(&mut self, context: &mut StepContext, ground: &Ground, id: u64) {
        let Some(thing) = self.present.get_mut(&id).filter(|thing| thing.is_on_trial) else { return };
        let from = context.origin.local(thing.now.position) + Vec3::Y * BURIED_M;
        let cast = |way: Vec3| ground.scenery.cast_ray(&Ray::new(from, way), f32::MAX, true, QueryFilter::only_fixed());
        let is_buried = thing.now.kind != EntityKind::Gate && cast(Vec3::NEG_Y).is_none();
        if let Some((_, up_m)) = is_buried.then(|| cast(Vec3::Y)).flatten() {
            thing.now.position.y += f64::from(up_m + BURIED_M + ModelId::of(thing.now.kind).spec().half_m.x);
            context.state.record(thing.now);
        }
    }

    fn rest(&mut self, world: &mut PhysicsWorld, id: u64) {
        self.present.entry(id).and_modify(Thing::begin_step);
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

    /// The room that each one with a body can touch in its next step.
    pub fn sweeps(&self, world: &PhysicsWorld) -> impl Iterator<Item = Bounds> {
        let awake = self.awake.iter().map(|id| &self.present[id]);
        awake.filter_map(|thing| Some(thing.sweep(world.bodies[thing.body?].linvel().length())))
    }

    /// Those of them that are moving.
    pub fn movers(&self, world: &PhysicsWorld, origin: Origin) -> impl Iterator<Item = Mover> {
        let moving = self.awake.iter().filter_map(move |id| Mover::of(world, origin, self.present[id].body?));
        moving.filter(|mover| mover.velocity.length() > 1.0)
    }

    /// Before the physics: opens gates for `vehicles`, wakes what `movers` are about to hit, and holds what has no
    /// ground for its next step until it has. What waits for a body gets one only within `wakes_within_m` of a vehicle,
    /// and a gate loses its own there again, so that when its cell comes and goes need make no difference to the physics.
    pub fn prepare(
        &mut self,
        context: &mut StepContext,
        ground: &Ground,
        vehicles: &[DVec3],
        wakes_within_m: f64,
        movers: &[Mover],
    ) {
        let is_far = |position: DVec3| {
            wakes_within_m.is_finite() && vehicles.iter().all(|vehicle| vehicle.distance(position) > wakes_within_m)
        };
        for id in &self.awake {
            self.present.entry(*id).and_modify(Thing::begin_step);
        }
        let mut unsettled = std::mem::take(&mut self.unsettled);
        unsettled.retain(|id| {
            let waits = self.present.get(id).is_some_and(|thing| {
                is_far(thing.now.position) || ground.missing(thing.sweep(0.0).union(&thing.column())).next().is_some()
            });
            if !waits {
                self.unbury(context, ground, *id);
                self.wake(context, *id, Vec3::ZERO);
            }
            waits
        });
        self.unsettled = unsettled;
        self.prepare_impacts(context, movers);
        for id in self.awake.clone() {
            let Some(thing @ &mut Thing { body: Some(body), .. }) = self.present.get_mut(&id) else { continue };
            let (sweep, now) = (thing.sweep(context.world.bodies[body].linvel().length()), &mut thing.now);
            let is_gate = now.kind == EntityKind::Gate;
            let is_called = || vehicles.iter().any(|vehicle| vehicle.distance(now.position) < GATE_REACH_M);
            let must_wait = if is_gate { is_far(now.position) } else { ground.missing(sweep).next().is_some() };
            if must_wait {
                self.rest(context.world, id);
                self.unsettled.insert(id);
            } else if is_gate && (context.state.has(id) || is_called()) {
                let left = (now.rotation * DVec3::Y).angle_between(DVec3::Y);
                if left > 1e-4 {
                    now.rotation =
                        (now.rotation * DQuat::from_rotation_z(left.min(FRAC_PI_2 * STEP_S / GATE_S))).normalize();
                    context.world.bodies[body].set_rotation(now.rotation.as_quat(), false);
                    context.state.record(*now);
                }
            }
        }
    }

    /// Wakes what `movers` are about to hit, and has rapier look ahead for those contacts.
    ///
    /// Its sweeps do not help between two fast bodies. At 80 m/s they would overlap by more than their height, and be
    /// pushed apart upward. Looking ahead all the time would make a car trip on kerbs that it only passes.
    fn prepare_impacts(&mut self, context: &mut StepContext, movers: &[Mover]) {
        let mut impacts = Vec::new();
        let may_be_hit = |thing: &&Thing| {
            let is_near = |mover: &Mover| {
                mover.position.distance_squared(thing.now.position) < (mover.reach_m + SIZE_MAX_M).powi(2)
            };
            (thing.body.is_some() || movers.iter().any(is_near)) && thing.now.kind != EntityKind::Gate
        };
        for thing in
            self.present.values().take_while(|_| !movers.is_empty() || !self.awake.is_empty()).filter(may_be_hit)
        {
            let mut velocity = Vec3::ZERO;
            if let Some(body) = thing.body {
                context.world.bodies[body].set_soft_ccd_prediction(0.0);
                velocity = context.world.bodies[body].linvel();
            }
            let hits =
                |mover: &&Mover| Some(mover.body) != thing.body && mover.will_hit(context.origin, &thing.now, velocity);
            impacts.extend(movers.iter().filter(hits).map(|mover| (thing.now.id, mover.body)));
        }
        movers.iter().for_each(|mover| context.world.bodies[mover.body].set_soft_ccd_prediction(0.0));
        for (id, mover) in impacts {
            self.wake(context, id, Vec3::ZERO);
            for body in self.present[&id].body.into_iter().chain([mover]) {
                let body = &mut context.world.bodies[body];
                body.set_soft_ccd_prediction(body.linvel().length() * 2.0 * STEP_S as f32);
            }
        }
    }

    /// After the physics: writes what has moved into the state at once, so that nothing can be lost later.
    pub fn finish_step(&mut self, context: &mut StepContext) {
        for id in self.awake.clone() {
            let Some(Thing { now, body: Some(body), still_steps, is_on_trial, .. }) = self.present.get_mut(&id) else {
                continue;
            };
            let body = &context.world.bodies[*body];
            if !body.is_dynamic() {
                continue;
            }
            let (position, rotation) =
                (context.origin.world(body.translation()), body.rotation().as_dquat().normalize());
            *is_on_trial &=
                position.distance(now.position) < SETTLED_M && rotation.angle_between(now.rotation) < SETTLED_RAD;
            if !*is_on_trial {
                (now.position, now.rotation) = (position, rotation);
                context.state.record(*now);
            }
            *still_steps =
                if body.linvel().length() < 0.05 && body.angvel().length() < 0.05 { *still_steps + 1 } else { 0 };
            let (now, still) = (*now, *still_steps > REST_STEPS);
            let gone = self.city.is_submerged(now.position + DVec3::Y) || !self.cells.contains(&self.cell_of(&now));
            if still || gone {
                self.rest(context.world, id);
            }
            if gone {
                self.present.remove(&id);
            }
        }
    }
}
