//! Putting what lives in the city into a draw list: things, people and traffic.

use crate::draw::DrawList;
use crate::pack::Instance;
use crate::pack::model::Colour;
use crate::sim::{ModelId, NEAR_M, STEP_S, Sim};
use crate::space::{Bounds, facing, flat, lifted};
use glam::{DQuat, DVec3};

/// Traffic is drawn this far, as boxes by day and as lights by night.
const FAR_CARS_M: f64 = 1100.0;
/// What has just been loaded grows to its size in this many steps.
const APPEAR_STEPS: f64 = 15.0;
const STRIDE_M: f64 = 0.38;

/// `first_model` is the prop that the first of the simulation's models is.
pub(super) fn add_movers(list: &mut DrawList, sim: &Sim, first_model: u32) {
    let (life, camera, frustum, night) = (&sim.life, list.camera, list.camera.frustum(), list.sky.night > 0.5);
    let lag_s = (1.0 - sim.blend()) * STEP_S;
    let grown = |since: u64| ((sim.steps - since) as f64 / APPEAR_STEPS).min(1.0);
    // The margin is for its size, and for a shadow that it throws into the view.
    let shows = |position: DVec3| frustum.sees(&Bounds::around(position, 12.0));
    let mut add = |model: ModelId, position: DVec3, rotation: DQuat, scale: f64, tint: u32| {
        if shows(position) {
            let instance = Instance::new((position - camera.position).as_vec3(), rotation, scale, Colour(tint), 0.35);
            list.movers.push((first_model + model as u32, instance));
        }
    };
    for thing in life.things.iter() {
        add(ModelId::of(thing.now.kind), thing.now.position, thing.now.rotation, grown(thing.since), thing.now.tint);
    }
    for person in life.people.all.values() {
        let striding = person.velocity.length() > 0.2 && (person.walked_m / STRIDE_M) as u64 % 2 == 1;
        let (model, position) = (
            if striding { ModelId::Striding } else { ModelId::Standing },
            person.position - lifted(person.velocity * lag_s, 0.0),
        );
        add(model, position, facing(person.heading, 0.0), grown(person.since), person.tint);
    }
    if !life.settings.traffic {
        return;
    }
    let cars = life.traffic.cars_in(flat(camera.position), FAR_CARS_M, lag_s, |bounds| frustum.sees(bounds));
    for car in cars.filter(|car| shows(car.position)) {
        let (distance_m, entity) = (car.position.distance(camera.position), car.as_entity());
        if distance_m < NEAR_M {
            let position = car.position.with_y(sim.surface_m(car.position).unwrap_or(car.position.y));
            [ModelId::Car, ModelId::Lights]
                .into_iter()
                .for_each(|model| add(model, position, entity.rotation, 1.0, entity.tint));
        } else if distance_m < FAR_CARS_M {
            // A light stays about a pixel wide, as a real one would seem to.
            let (model, scale) =
                if night { (ModelId::FarLights, (distance_m / 500.0).max(1.0)) } else { (ModelId::FarCar, 1.0) };
            add(model, car.position, entity.rotation, scale, entity.tint);
        }
    }
}
