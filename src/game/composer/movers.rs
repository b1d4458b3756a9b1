//! Putting what lives in the city into a draw list: things, people and traffic, each with a shadow where it stands.

use super::lights;
use crate::pack::model::Colour;
use crate::pack::{EntityKind, Instance, SunkenRoad, WorldMetadata};
use crate::render::{DrawList, FINE_ERROR_M, ShownInstance, SpriteStyle};
use crate::sim::{Car, Delta, ModelId, NEAR_M, Person, STEP_S, Sim};
use crate::space::{Bounds, facing_along, lifted};
use glam::{DQuat, DVec3};
use std::f64::consts::TAU;

/// Traffic is drawn this far, as boxes by day and as lights by night.
const FAR_CARS_M: f64 = 1100.0;
/// Something this near the view is listed, for its size and for a shadow that it may throw into it.
const SHOWN_M: f32 = 14.0;
/// What has just been loaded fades in over this many steps.
const APPEAR_STEPS: f64 = 30.0;
const BODIES: [ModelId; 8] = {
    use ModelId::{Estate, Pickup, Taxi, Van};
    let car = ModelId::Car;
    [car, Estate, car, Van, car, Estate, Pickup, Taxi]
};
const TAXI_TINT: u32 = 0xf0c030;
/// From the middle of a car to each axle, as in assets/things.toml.
const AXLE_M: f64 = 1.35;
/// Where a lamp's light is, likewise.
const LANTERN: DVec3 = DVec3::new(0.0, 7.3, -1.8);
const WHEEL_RADIUS_M: f64 = 0.32;
/// Of a left step and a right one.
const STRIDE_M: f64 = 1.45;
const SKINS: [u32; 5] = [0xe0b494, 0xc49070, 0x8c6044, 0xd4a480, 0x60402c];
const TROUSERS: [u32; 4] = [0x34384a, 0x44587c, 0x2a2a2c, 0x8c7c60];

/// One of a few, the same for the same id, and unrelated to other choices that are made by it.
fn one_of<T: Copy>(choices: &[T], id: u64) -> T {
    choices[(id.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (24 + 4 * choices.len())) as usize % choices.len()]
}

pub(in crate::game) struct Movers<'a> {
    pub list: &'a mut DrawList,
    /// The prop that the first of the simulation's models is.
    first_model: u32,
    /// The square of the distance within which fine parts are drawn.
    near_m2: f64,
    /// The pieces of tunnel that a near car may be in.
    tunnels: Vec<&'a SunkenRoad>,
    /// Of what is added next.
    opacity: f64,
    is_in_a_tunnel: bool,
}

impl<'a> Movers<'a> {
    pub fn new(list: &'a mut DrawList, first_model: u32, city: &'a WorldMetadata) -> Self {
        let is_near = |road: &&SunkenRoad| road.ends[0].as_dvec3().distance(list.camera.position) < NEAR_M + 50.0;
        let tunnels = city.sunken_roads.iter().filter(|road| road.is_covered).filter(is_near).collect();
        let near_m2 = f64::from(FINE_ERROR_M / list.error_per_m).powi(2);
        Self { near_m2, list, first_model, tunnels, opacity: 1.0, is_in_a_tunnel: false }
    }

    #[inline]
    pub fn add(&mut self, model: ModelId, position: DVec3, rotation: DQuat, scale: f64, tint: u32) {
        let instance = Instance::new(self.list.eye_from_world(position), rotation, scale, Colour(tint), 0.35);
        self.list.movers[self.first_model as usize + model as usize].push(ShownInstance {
            instance,
            opacity: (self.opacity * 255.0) as u8,
            in_a_tunnel: 255 * u8::from(self.is_in_a_tunnel),
            padding: [0; 2],
        });
    }

    #[inline]
    fn shows(&self, position: DVec3) -> bool {
        self.list.sides.sees_ball(self.list.eye_from_world(position).into(), SHOWN_M)
    }

    fn is_near(&self, position: DVec3) -> bool {
        position.distance_squared(self.list.camera.position) < self.near_m2
    }

    /// Darkens the ground round the foot of something that stands upright.
    pub fn add_contact_shadow(&mut self, foot: DVec3, rotation: DQuat, [half_width_m, half_length_m]: [f64; 2]) {
        if (rotation * DVec3::Y).y > 0.9 {
            let axes = [DVec3::X * half_width_m, DVec3::Z * half_length_m].map(|axis| rotation * axis);
            let opacity = self.opacity * if half_width_m > 0.6 { 175.0 } else { 95.0 };
            self.list.sprite(SpriteStyle::Patch, foot, axes, [0, 0, 0, opacity as u8]);
        }
    }

    /// One that is driven has its lights, and has `rolled_m` in all.
    fn add_car(&mut self, &Delta { id, position, rotation, tint, .. }: &Delta, rolled_m: Option<f64>) {
        let body = one_of(&BODIES, id);
        let tint = if body == ModelId::Taxi { TAXI_TINT } else { tint };
        self.is_in_a_tunnel = self.tunnels.iter().any(|tunnel| tunnel.holds(position));
        self.add(body, position, rotation, 1.0, tint);
        self.add_contact_shadow(position, rotation, [1.3, 2.7]);
        if self.is_near(position) {
            self.add(ModelId::Trim, position, rotation, 1.0, tint);
            for axle in [-AXLE_M, AXLE_M].map(|z| DVec3::new(0.0, WHEEL_RADIUS_M, z)) {
                let turned = rotation * DQuat::from_rotation_x(-rolled_m.unwrap_or(0.0) / WHEEL_RADIUS_M);
                self.add(ModelId::Axle, position + rotation * axle, turned, 1.0, tint);
            }
        }
        if rolled_m.is_some() {
            self.add(ModelId::Lights, position, rotation, 1.0, tint);
        }
        self.is_in_a_tunnel = false;
    }

    fn add_person(&mut self, id: u64, person: &Person, position: DVec3) {
        let (rotation, scale) = (facing_along(lifted(person.way, 0.0)), one_of(&[0.9, 0.94, 0.97, 1.0, 1.0, 1.04], id));
        if !self.is_near(position) {
            return self.add(ModelId::Standing, position, rotation, scale, person.tint);
        }
        let swing = (person.walked_m / STRIDE_M * TAU).sin() * 0.42 * person.velocity.length().min(1.3) / 1.3;
        // With the legs apart, the hips are lower.
        let at = |x: f64, y: f64| position + rotation * DVec3::new(x, y - 0.9 * (1.0 - swing.cos()), 0.0) * scale;
        self.add(ModelId::Torso, at(0.0, 0.0), rotation, scale, person.tint);
        self.add(ModelId::Head, at(0.0, 0.0), rotation, scale, one_of(&SKINS, id));
        for side in [-1.0, 1.0] {
            let swung = |angle: f64| rotation * DQuat::from_rotation_x(side * angle);
            self.add(ModelId::Leg, at(side * 0.085, 0.9), swung(swing), scale, one_of(&TROUSERS, id));
            self.add(ModelId::Arm, at(side * 0.215, 1.41), swung(-0.8 * swing), scale, person.tint);
        }
        self.add_contact_shadow(position, rotation, [0.42 * scale; 2]);
    }

    pub fn add_life(&mut self, sim: &Sim) {
        let (life, lag_s) = (&sim.life, (1.0 - sim.blend()) * STEP_S);
        let faded_in = |since: u64| ((sim.steps - since) as f64 / APPEAR_STEPS).min(1.0);
        self.list.stand_in = sim.road_graph.metadata.stand_in_prop;
        self.list.cells_with_movers.splice(.., life.things.cells().chain(life.things.far_lamps.cells()));
        for thing in life.things.iter() {
            if !self.shows(thing.now.position) {
                continue;
            }
            let shown @ Delta { kind, position, rotation, tint, .. } = thing.between(sim.blend());
            self.opacity =
                if kind == EntityKind::Lamp && self.list.stand_in.is_some() { 1.0 } else { faded_in(thing.since) };
            match kind {
                EntityKind::Car => self.add_car(&shown, None),
                _ => {
                    self.add(ModelId::of(kind), position, rotation, 1.0, tint);
                    if kind == EntityKind::Lamp && self.list.sky.night > 0.0 {
                        lights::LAMP.shine(self.list, position + rotation * LANTERN, position.y, 1.0);
                    }
                    if kind != EntityKind::Gate && self.is_near(position) {
                        self.add_contact_shadow(
                            position,
                            rotation,
                            [0.2 + f64::from(ModelId::of(kind).spec().half_m.x); 2],
                        );
                    }
                }
            }
        }
        for (&id, person) in &life.people.all {
            if self.shows(person.position) {
                self.opacity = faded_in(person.since);
                self.add_person(id, person, person.position - lifted(person.velocity * lag_s, 0.0));
            }
        }
        self.opacity = 1.0;
        let fallen = life.state.deltas().filter(|own| own.kind == EntityKind::Lamp && !life.things.has(own.id));
        let fallen = fallen.filter(|lamp| !sim.road_graph.metadata.is_submerged(lamp.position));
        for lamp in life.things.far_lamps.standing(&life.state).chain(fallen) {
            self.add(ModelId::of(lamp.kind), lamp.position, lamp.rotation, 1.0, lamp.tint);
        }
        if life.settings.traffic {
            self.add_traffic(sim, lag_s);
        }
    }

    fn add_traffic(&mut self, sim: &Sim, lag_s: f64) {
        let (eye, is_night) = (self.list.camera.position, self.list.sky.night > 0.5);
        let sides = self.list.sides;
        let matters = |bounds: &Bounds| bounds.distance(eye) < FAR_CARS_M && sides.sees_box(&bounds.moved(-eye));
        for far in sim.life.traffic.far_cars(lag_s, matters) {
            let distance_m2 = far.position.distance_squared(eye);
            if distance_m2 > FAR_CARS_M.powi(2) || !self.shows(far.position) {
                continue;
            }
            if distance_m2 < NEAR_M.powi(2) {
                let Some(car) = sim.life.traffic.exactly(&far, lag_s) else { continue };
                // A road at the datum is level, and only from near is it worth a ray to make sure.
                let is_probed = car.position.y != 0.0 || self.is_near(car.position);
                let surface_m = is_probed.then(|| sim.surface_m(car.position)).flatten();
                let (entity, position) = (car.as_entity(), car.position.with_y(surface_m.unwrap_or(car.position.y)));
                self.add_car(&Delta { position, ..entity }, Some(car.rolled_m));
                if self.list.sky.night > 0.0 {
                    lights::shine_car(self.list, position, entity.rotation);
                }
                continue;
            }
            let (rotation, tint) = (far.rotation, Car::tint_of(far.id));
            if is_night {
                // A light stays about a pixel wide, as a real one would seem to.
                self.add(ModelId::FarLights, far.position, rotation, (distance_m2.sqrt() / 500.0).max(1.0), tint);
            } else {
                let tint = if one_of(&BODIES, far.id) == ModelId::Taxi { TAXI_TINT } else { tint };
                self.add(ModelId::FarCar, far.position, rotation, 1.0, tint);
            }
        }
    }
}
