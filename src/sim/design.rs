//! The vehicles' tuning and models, from assets/vehicles.

use super::{car::Car, heli::Heli, jet::Jet};
use crate::pack::model::{Model, Part};
use glam::{DVec3, Vec3};
use serde::Deserialize;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Jet,
    Car,
    Heli,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Jet, Self::Car, Self::Heli];

    pub fn name(self) -> &'static str {
        ["jet", "car", "heli"][self as usize]
    }

    pub fn named(name: &str) -> anyhow::Result<Self> {
        crate::text::choose("vehicle", name, Self::ALL.map(|kind| (kind.name(), kind)))
    }

    pub fn design(self) -> &'static Design {
        static DESIGNS: LazyLock<[Design; 3]> = LazyLock::new(|| {
            let files = [
                include_str!("../../assets/vehicles/jet.toml"),
                include_str!("../../assets/vehicles/car.toml"),
                include_str!("../../assets/vehicles/heli.toml"),
            ];
            files.map(|file| crate::text::parse(file).unwrap_or_else(|error| panic!("assets/vehicles: {error}")))
        });
        &DESIGNS[self as usize]
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Design {
    pub chassis: Chassis,
    pub camera: Mounts,
    pub handling: Handling,
    part: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chassis {
    pub mass_kg: f32,
    pub gyration_m: Vec3,
    pub crash_m_s: Option<f32>,
    /// The right half of a convex hull: rapier does not sweep a moving triangle mesh.
    pub hull: Vec<Vec3>,
    /// Where each spring is fixed.
    pub wheels: Vec<Vec3>,
    pub wheel_radius_m: f32,
    pub spring: Spring,
    pub grip: f32,
}

/// Stiffness and damping are for each kilogram of the vehicle.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spring {
    pub rest_m: f32,
    pub stiffness: f32,
    pub damping: f32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mounts {
    pub chase: DVec3,
    pub cockpit: DVec3,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Handling {
    Jet(Jet),
    Car(Car),
    Heli(Heli),
}

impl Design {
    pub fn model(&self) -> Model {
        Model::of(&self.part)
    }
}

impl Chassis {
    /// The radius of a ball that holds the hull and everything that the wheels can touch.
    pub fn radius_m(&self) -> f64 {
        let wheels = self.wheels.iter().map(|wheel| *wheel - Vec3::Y * (self.spring.rest_m + self.wheel_radius_m));
        self.hull.iter().copied().chain(wheels).map(Vec3::length).fold(0.0, f32::max).into()
    }

    /// The height of its centre when it stands on level ground.
    pub fn stance_m(&self) -> f32 {
        let sag_m = super::GRAVITY_M_S2 / (self.wheels.len() as f32 * self.spring.stiffness);
        self.spring.rest_m - sag_m + self.wheel_radius_m - self.wheels[0].y
    }
}
