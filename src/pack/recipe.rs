//! What a city is baked from.

use crate::space::Layout;
use crate::text;
use anyhow::{Result, ensure};
use glam::DVec2;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub format: i64,
    pub seed: u32,
    pub size_km: f64,
    pub cell_m: f64,
}

impl Default for Recipe {
    fn default() -> Self {
        Self { format: 1, seed: 7, size_km: 6.0, cell_m: 64.0 }
    }
}

impl Recipe {
    pub fn parse(toml: &str) -> Result<Self> {
        text::parse::<Self>(toml)?.checked()
    }

    /// The recipe with its size rounded up to what is baked, so that recipes for the same city are equal.
    pub fn checked(self) -> Result<Self> {
        text::check_format(Some(self.format))?;
        let size_km = (text::within("size_km", self.size_km, 0.1..=32.0)? / 2.0).ceil() * 2.0;
        ensure!([32.0, 64.0, 128.0].contains(&self.cell_m), "cell_m must be 32, 64 or 128, not {:?}", self.cell_m);
        Ok(Self { size_km, ..self })
    }

    pub fn layout(&self) -> Layout {
        Layout { cell_m: self.cell_m, side_m: 1024.0 * self.size_km, centre: DVec2::ZERO }
    }

    pub fn to_toml(&self) -> String {
        let Self { format, seed, size_km, cell_m } = self;
        format!("format = {format}\nseed = {seed}\nsize_km = {size_km}\ncell_m = {cell_m}\n")
    }
}
