//! The vehicles' tuning and models, from assets/vehicles.

use super::{car::Car, chassis::Chassis, heli::Heli, jet::Jet};
use crate::pack::model::{Model, Part};
use glam::DVec3;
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
