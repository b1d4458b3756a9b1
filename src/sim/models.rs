//! The sizes, masses and models of what moves, from assets/things.toml.

use crate::pack::EntityKind;
use crate::pack::model::{Model, Part};
use glam::Vec3;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// The first five are those of the kinds of entity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModelId {
    Car,
    Bin,
    Cone,
    Lamp,
    Gate,
    Estate,
    Van,
    Pickup,
    Taxi,
    Trim,
    Axle,
    Lights,
    FarCar,
    FarLights,
    Standing,
    Torso,
    Head,
    Leg,
    Arm,
    Debris,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSpec {
    pub half_m: Vec3,
    pub mass_kg: f32,
    pub lifetime_s: Option<f64>,
    part: Vec<Part>,
}

static SPECS: LazyLock<BTreeMap<ModelId, ModelSpec>> = LazyLock::new(|| {
    crate::text::parse(include_str!("../../assets/things.toml"))
        .unwrap_or_else(|error| panic!("assets/things.toml: {error}"))
});

impl ModelId {
    pub fn of(kind: EntityKind) -> Self {
        [Self::Car, Self::Bin, Self::Cone, Self::Lamp, Self::Gate, Self::Standing][kind as usize]
    }

    pub fn spec(self) -> &'static ModelSpec {
        &SPECS[&self]
    }

    /// Every model, in order.
    pub fn models() -> impl Iterator<Item = Model> {
        SPECS.values().map(|spec| Model::of(&spec.part))
    }
}
