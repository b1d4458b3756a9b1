//! One player's vehicle. Its pose and velocity here are the truth; its rapier body is on only while it moves freely.

use super::controls::{Controls, Motion};
use super::design::{Handling, Kind};
use super::{STEP_S, car::Car};
use crate::pack::{SEA_LEVEL_M, WorldMetadata};
use crate::space::{Bounds, Origin, facing, heading_of_rotation};
use glam::{DQuat, DVec3, Vec3};
use rapier3d::control::{DynamicRayCastVehicleController, WheelTuning};
use rapier3d::prelude::{
    ColliderBuilder, MassProperties, PhysicsWorld, QueryFilter, Ray, RigidBodyBuilder, RigidBodyHandle,
};

/// How far below a vehicle the ground is looked for.
pub(super) const CLEARANCE_MAX_M: f32 = 60.0;
const UPSIDE_DOWN_S: f64 = 2.0;
const PARK_AFTER_S: f64 = 0.75;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub position: DVec3,
    pub rotation: DQuat,
}

/// Where a vehicle is put, and how fast it is then going.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Start {
    pub position: DVec3,
    pub heading: f64,
    pub speed_m_s: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// Put somewhere, and waiting for the ground there, to be stood on it if it is near.
    Placed,
    Free,
    /// Stopped, with its velocity kept, until the ground for its next step arrives.
    Held,
    /// At rest, and not simulated until a control is touched. So it cannot creep.
    Parked,
    /// Moved by a route, through anything.
    OnRails,
    Wrecked {
        for_s: f64,
    },
}

pub struct Vehicle {
    pub kind: Kind,
    pub phase: Phase,
    /// Stops time for it, whatever its phase.
    pub frozen: bool,
    pub pose: Pose,
    previous: Pose,
    pub velocity: DVec3,
    spin: Vec3,
    /// What its last step was driven with.
    pub controls: Controls,
    pub clearance_m: f32,
    /// The largest change of speed that a collision has made in one step.
    pub hardest_hit_m_s: f32,
    /// How long it has been at rest, or on its back.
    still_s: f64,
    pub(super) age_s: f64,
    pub(super) body: RigidBodyHandle,
    pub(super) gear: DynamicRayCastVehicleController,
}

impl Vehicle {
    pub(super) fn new(world: &mut PhysicsWorld, kind: Kind, start: Start) -> Self {
        let chassis = &kind.design().chassis;
        let hull: Vec<_> = chassis.hull.iter().flat_map(|&point| [point, point.with_x(-point.x)]).collect();
        let mass = MassProperties::new(Vec3::ZERO, chassis.mass_kg, chassis.gyration_m.powf(2.0) * chassis.mass_kg);
        let collider = ColliderBuilder::convex_hull(&hull).expect("a hull has volume").density(0.0).friction(0.15);
        // The mass is the body's own. A collider's would be missing in the first step after the body is switched on.
        let body = RigidBodyBuilder::dynamic().additional_mass_properties(mass).can_sleep(false).ccd_enabled(true);
        let (body, _) = world.insert(body.enabled(false), collider);
        let tuning = WheelTuning {
            suspension_stiffness: chassis.spring.stiffness,
            suspension_compression: chassis.spring.damping,
            suspension_damping: chassis.spring.damping,
            max_suspension_travel: chassis.spring.rest_m,
            friction_slip: chassis.grip,
            max_suspension_force: chassis.mass_kg * 60.0,
            ..WheelTuning::default()
        };
        let mut gear = DynamicRayCastVehicleController::new(body);
        for &wheel in &chassis.wheels {
            gear.add_wheel(wheel, Vec3::NEG_Y, Vec3::X, chassis.spring.rest_m, chassis.wheel_radius_m, &tuning);
        }
        let pose = Pose { position: start.position, rotation: facing(start.heading, 0.0) };
        Self {
            kind,
            phase: Phase::Placed,
            frozen: false,
            pose,
            previous: pose,
            velocity: pose.rotation * DVec3::NEG_Z * start.speed_m_s,
            spin: Vec3::ZERO,
            controls: Controls::default(),
            clearance_m: CLEARANCE_MAX_M,
            hardest_hit_m_s: 0.0,
            still_s: 0.0,
            age_s: 0.0,
            body,
            gear,
        }
    }

    pub fn heading(&self) -> f64 {
        heading_of_rotation(self.pose.rotation)
    }

    pub fn is_grounded(&self) -> bool {
        self.gear.wheels().iter().any(|wheel| wheel.raycast_info().is_in_contact)
    }

    /// Where it is, `share` of the way through its last step.
    pub fn pose_between(&self, share: f64) -> Pose {
        let (from, to) = (self.previous, self.pose);
        Pose { position: from.position.lerp(to.position, share), rotation: from.rotation.slerp(to.rotation, share) }
    }

    /// The room that it can touch within `time_s`.
    pub fn sweep(&self, time_s: f64) -> Bounds {
        // The margin is for what its engine and gravity can add, and for standing it on the ground.
        let reach_m = self.kind.design().chassis.radius_m() + 1.0;
        Bounds::around(self.pose.position, reach_m)
            .union(&Bounds::around(self.pose.position + self.velocity * time_s, reach_m))
    }

    /// Puts it on rails at `position`, facing along `velocity`.
    pub fn ride(&mut self, position: DVec3, velocity: DVec3) {
        let level = crate::space::flat(velocity);
        let heading = if level.length() > 1e-9 { crate::space::heading_of(level) } else { self.heading() };
        let rotation = if velocity == DVec3::ZERO {
            self.pose.rotation
        } else {
            facing(heading, velocity.y.atan2(level.length()))
        };
        self.ride_facing(position, rotation, velocity);
    }

    pub fn ride_facing(&mut self, position: DVec3, rotation: DQuat, velocity: DVec3) {
        (self.phase, self.pose, self.velocity, self.spin) =
            (Phase::OnRails, Pose { position, rotation }, velocity, Vec3::ZERO);
        (self.previous, self.clearance_m) = (self.pose, CLEARANCE_MAX_M);
    }

    pub fn leave_rails(&mut self) {
        if self.phase == Phase::OnRails {
            self.phase = Phase::Placed;
        }
    }

    pub fn wreck(&mut self) {
        (self.phase, self.velocity) = (Phase::Wrecked { for_s: 0.0 }, DVec3::ZERO);
    }

    /// The first half of a step: decides whether it moves, and if so applies its handling and its wheels.
    pub(super) fn prepare(
        &mut self,
        world: &mut PhysicsWorld,
        scenery: &PhysicsWorld,
        origin: Origin,
        controls: Controls,
        has_ground: bool,
    ) {
        self.previous = self.pose;
        if self.phase == Phase::Placed && has_ground {
            self.phase = self.stand(scenery, origin);
        }
        if !self.frozen {
            (self.controls, self.age_s) = (controls, self.age_s + STEP_S);
            self.phase = match self.phase {
                Phase::Wrecked { for_s } => Phase::Wrecked { for_s: for_s + STEP_S },
                Phase::Parked if !controls.ask_to_move() => Phase::Parked,
                Phase::Free | Phase::Held | Phase::Parked if has_ground => Phase::Free,
                Phase::Free | Phase::Parked => Phase::Held,
                waiting => waiting,
            };
        }
        let free = self.phase == Phase::Free && !self.frozen;
        world.bodies[self.body].set_enabled(free);
        if free {
            self.drive(world, scenery, origin);
        }
    }

    fn ground_below_m(&self, world: &PhysicsWorld, from: Vec3, within_m: f32) -> Option<f32> {
        world.cast_ray(&Ray::new(from, Vec3::NEG_Y), within_m, true, QueryFilter::only_fixed()).map(|hit| hit.1)
    }

    /// Stands it on its wheels if it was put on the ground, or a little into it. One put inside a building is wrecked.
    fn stand(&mut self, world: &PhysicsWorld, origin: Origin) -> Phase {
        const ABOVE_M: f32 = 2.0;
        let stance_m = self.kind.design().chassis.stance_m();
        let from = origin.local(self.pose.position) + Vec3::Y * ABOVE_M;
        if let Some(down_m) = self.ground_below_m(world, from, ABOVE_M + stance_m + 1.0).filter(|&down_m| down_m > 0.0)
        {
            self.pose.position.y += f64::from(ABOVE_M - down_m + stance_m);
            self.previous = self.pose;
        }
        if super::ground::is_walled_in(world, origin.local(self.pose.position)) {
            Phase::Wrecked { for_s: 0.0 }
        } else {
            Phase::Free
        }
    }

    fn drive(&mut self, world: &mut PhysicsWorld, scenery: &PhysicsWorld, origin: Origin) {
        let (design, position, rotation) =
            (self.kind.design(), origin.local(self.pose.position), self.pose.rotation.as_quat());
        let above_sea_m = (self.pose.position.y - SEA_LEVEL_M) as f32;
        // Nothing is driven below the sea's level but in a tunnel or a cutting.
        let above_sea_m = if above_sea_m < 0.0 { CLEARANCE_MAX_M } else { above_sea_m };
        self.clearance_m =
            self.ground_below_m(scenery, position, CLEARANCE_MAX_M).unwrap_or(CLEARANCE_MAX_M).min(above_sea_m);
        let (velocity, mass_kg, wheels) = (self.velocity.as_vec3(), design.chassis.mass_kg, self.gear.wheels_mut());
        let mut motion = Motion {
            rotation,
            velocity,
            spin: self.spin,
            mass_kg,
            clearance_m: self.clearance_m,
            weightless: false,
            wheels,
        };
        match &design.handling {
            Handling::Jet(jet) => jet.fly(&mut motion, &self.controls),
            Handling::Car(car) => car.drive(&design.chassis, &mut motion, &self.controls),
            Handling::Heli(heli) => heli.fly(&mut motion, &self.controls),
        }
        let body = &mut world.bodies[self.body];
        body.set_position(rapier3d::prelude::Pose::from_parts(position, rotation), true);
        body.recompute_mass_properties_from_colliders(&world.colliders);
        body.set_gravity_scale(f32::from(!motion.weightless), true);
        body.set_linvel(motion.velocity, true);
        body.set_angvel(motion.spin, true);
        let (dispatcher, filter) = (world.narrow_phase.query_dispatcher(), QueryFilter::only_fixed());
        let queries =
            world.broad_phase.as_query_pipeline_mut(dispatcher, &mut world.bodies, &mut world.colliders, filter);
        self.gear.update_vehicle(STEP_S as f32, queries);
        self.velocity = world.bodies[self.body].linvel().as_dvec3();
    }

    /// The second half of a step: takes in what the physics world made of it. Returns how hard it was hit.
    pub(super) fn finish_step(&mut self, world: &PhysicsWorld, origin: Origin, city: &WorldMetadata) -> f32 {
        let body = &world.bodies[self.body];
        if !body.is_enabled() {
            return 0.0;
        }
        let hit_m_s =
            (self.velocity.as_vec3() + world.gravity * body.gravity_scale() * STEP_S as f32).distance(body.linvel());
        self.hardest_hit_m_s = self.hardest_hit_m_s.max(hit_m_s);
        self.pose =
            Pose { position: origin.world(body.translation()), rotation: body.rotation().as_dquat().normalize() };
        (self.velocity, self.spin) = (body.linvel().as_dvec3(), body.angvel());

        let upside_down = (self.pose.rotation * DVec3::Y).y < 0.3 && self.velocity.length() < 2.0;
        let resting = self.is_grounded()
            && self.velocity.length() < 0.2
            && self.spin.length() < 0.1
            && !self.controls.ask_to_move();
        self.still_s = if upside_down || resting { self.still_s + STEP_S } else { 0.0 };
        let smashed = self.kind.design().chassis.crash_m_s.is_some_and(|crash_m_s| hit_m_s > crash_m_s);
        let is_submerged = city.is_submerged(self.pose.position);
        if is_submerged {
            // It stops at the surface, or its last step could end under a shallow sea's bed.
            let sunk =
                (SEA_LEVEL_M - self.pose.position.y) / (self.previous.position.y - self.pose.position.y).max(1e-9);
            self.pose.position = self.pose.position.lerp(self.previous.position, sunk.clamp(0.0, 1.0));
        }
        if smashed || is_submerged || self.still_s > UPSIDE_DOWN_S {
            self.wreck();
        } else if resting && !upside_down && self.still_s > PARK_AFTER_S {
            (self.phase, self.velocity, self.spin, self.still_s) = (Phase::Parked, DVec3::ZERO, Vec3::ZERO, 0.0);
        }
        hit_m_s
    }

    /// Whether it is a jet that is too slow to hold itself up.
    pub fn is_stalled(&self) -> bool {
        let slow =
            matches!(&self.kind.design().handling, Handling::Jet(jet) if self.velocity.length() < jet.stall_m_s.into());
        slow && self.phase == Phase::Free && self.clearance_m > 5.0
    }

    pub fn is_braking(&self) -> bool {
        self.controls.handbrake
            || Car::is_braking(&self.controls, self.velocity.dot(self.pose.rotation * DVec3::NEG_Z) as f32)
    }
}
