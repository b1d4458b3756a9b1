//! What a city is baked from.

use super::Layout;
use crate::text::{self, within};
use anyhow::{Context, Result, ensure};
use glam::DVec2;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const MODELS_MAX: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub format: i64,
    #[serde(deserialize_with = "whole")]
    pub seed: u32,
    pub size_km: f64,
    pub cell_m: f64,
    #[serde(rename = "model", skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<Placement>,
    /// What its models' files are relative to. It is no part of the city.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// Where a glTF or GLB file goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Placement {
    pub file: String,
    /// x and z.
    pub at: Vec<f64>,
    #[serde(default)]
    pub heading_deg: f64,
    #[serde(default = "one")]
    pub scale: f64,
}

fn one() -> f64 {
    1.0
}

/// Takes `7.0` for `7`.
fn whole<'a, D: serde::Deserializer<'a>>(from: D) -> Result<u32, D::Error> {
    let number = f64::deserialize(from)?;
    let refusal = || serde::de::Error::custom(format!("seed must be a whole number from 0 to {}", u32::MAX));
    (f64::from(number as u32) == number).then_some(number as u32).ok_or_else(refusal)
}

impl Placement {
    fn check(&self, side_m: f64) -> Result<()> {
        ensure!(self.at.len() == 2, "at must be two numbers, [x, z]");
        self.at.iter().try_for_each(|&at| within("at", at, -side_m / 2.0..=side_m / 2.0).map(drop))?;
        within("heading_deg", self.heading_deg, -1e6..=1e6).and(within("scale", self.scale, 1e-6..=1e6)).map(drop)
    }

    /// How messages name it, as the one at `index` in its recipe.
    pub fn label(&self, index: usize) -> String {
        format!("model {} ({})", index + 1, self.file)
    }
}

impl Default for Recipe {
    fn default() -> Self {
        Self { format: 1, seed: 7, size_km: 6.0, cell_m: 64.0, models: Vec::new(), folder: PathBuf::new() }
    }
}

impl Recipe {
    /// The recipe with its size rounded up to what is baked, so that recipes for the same city are equal.
    pub fn checked(self) -> Result<Self> {
        text::check_format(Some(self.format))?;
        let size_km = (within("size_km", self.size_km, 0.1..=32.0)? / 2.0).ceil() * 2.0;
        ensure!([32.0, 64.0, 128.0].contains(&self.cell_m), "cell_m must be 32, 64 or 128, not {:?}", self.cell_m);
        ensure!(self.models.len() <= MODELS_MAX, "it has more models than the limit of {MODELS_MAX}");
        let recipe = Self { size_km, ..self };
        for (index, model) in recipe.models.iter().enumerate() {
            model.check(recipe.layout().side_m).with_context(|| model.label(index))?;
        }
        Ok(recipe)
    }

    /// The city that its models are placed in.
    pub fn bare(&self) -> Self {
        Self { models: Vec::new(), folder: PathBuf::new(), ..*self }
    }

    pub fn layout(&self) -> Layout {
        Layout { cell_m: self.cell_m, side_m: 1024.0 * self.size_km, centre: DVec2::ZERO }
    }
}
