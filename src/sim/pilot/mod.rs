//! Autopilots. They know the road graph, their own vehicle and the traffic, and have only the controls that a player has.

mod air;
mod avoidance;
mod path;
mod recovery;
mod road;
mod turning;

use super::design::Handling;
use super::{Controls, Life, RoadGraph, Start, Vehicle};

/// How the car is driven. Aircraft fly the same in either.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Style {
    /// It keeps to its lane and to the signals.
    #[default]
    Lawful,
    /// Through red lights and round the traffic, and never on one street twice.
    Getaway,
}

/// It makes its plan at its first step, from wherever the vehicle then is.
#[derive(Default)]
pub struct Pilot {
    pub style: Style,
    flight: air::Flight,
    drive: road::Drive,
    troubles: recovery::Troubles,
}

impl Pilot {
    pub fn forget_plan(&mut self) {
        (self.flight, self.drive) = Default::default();
    }

    /// If it is stuck, it says instead where the vehicle should be put.
    pub fn steer(&mut self, vehicle: &Vehicle, road_graph: &RoadGraph, life: &mut Life) -> Result<Controls, Start> {
        match &vehicle.kind.design().handling {
            Handling::Jet(jet) => Ok(self.flight.fly_jet(jet, vehicle, road_graph)),
            Handling::Heli(_) => Ok(self.flight.fly_heli(vehicle, road_graph)),
            Handling::Car(car) => {
                let controls = self.drive.steer(car, vehicle, road_graph, life, self.style, &self.troubles);
                controls.ok_or_else(|| self.drive.give_up(road_graph, life, &mut self.troubles))
            }
        }
    }
}

fn axis(value: f64) -> f32 {
    value.clamp(-1.0, 1.0) as f32
}
