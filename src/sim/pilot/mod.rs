//! Autopilots. They know the atlas, their own vehicle and the traffic, and have only the controls that a player has.

mod air;
mod road;

use super::design::Handling;
use super::{Chart, Controls, Life, Vehicle};

/// It makes its plan at its first step, from wherever the vehicle then is.
#[derive(Default)]
pub struct Pilot {
    flight: air::Flight,
    drive: road::Drive,
}

impl Pilot {
    /// `None` if it is stuck, and the vehicle should be reset.
    pub fn steer(&mut self, vehicle: &Vehicle, chart: &Chart, life: &mut Life) -> Option<Controls> {
        match &vehicle.kind.design().handling {
            Handling::Jet(jet) => Some(self.flight.fly_jet(jet, vehicle, chart)),
            Handling::Heli(_) => Some(self.flight.fly_heli(vehicle, chart)),
            Handling::Car(car) => self.drive.steer(car, vehicle, chart, life),
        }
    }
}

fn axis(value: f64) -> f32 {
    value.clamp(-1.0, 1.0) as f32
}
