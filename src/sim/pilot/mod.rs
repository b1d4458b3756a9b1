//! Autopilots. They know the road graph, their own vehicle and the traffic, and have only the controls that a player has.

mod air;
mod avoidance;
mod path;
mod road;
mod turning;

use super::design::Handling;
use super::{Controls, Life, RoadGraph, Vehicle};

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
}

impl Pilot {
    pub fn forget_plan(&mut self) {
        *self = Self { style: self.style, ..Self::default() };
    }

    /// `None` if it is stuck, and the vehicle should be reset.
    pub fn steer(&mut self, vehicle: &Vehicle, road_graph: &RoadGraph, life: &mut Life) -> Option<Controls> {
        match &vehicle.kind.design().handling {
            Handling::Jet(jet) => Some(self.flight.fly_jet(jet, vehicle, road_graph)),
            Handling::Heli(_) => Some(self.flight.fly_heli(vehicle, road_graph)),
            Handling::Car(car) => self.drive.steer(car, vehicle, road_graph, life, self.style),
        }
    }
}

fn axis(value: f64) -> f32 {
    value.clamp(-1.0, 1.0) as f32
}
