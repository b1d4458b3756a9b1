//! What a city is baked from.

use super::Layout;
use crate::text::{self, within};
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

const MODELS_MAX: usize = 2000;
const SIZE_MAX_KM: f64 = 32.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub format: i64,
    #[serde(deserialize_with = "whole")]
    pub seed: u32,
    pub size_km: f64,
    pub cell_m: f64,
    /// An OpenStreetMap file, for a real place in place of a generated one. Its area decides the size.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub osm: Option<PathBuf>,
    /// Files of the ground's heights there, or folders of them.
    #[serde(deserialize_with = "one_or_more", skip_serializing_if = "Vec::is_empty")]
    pub terrain: Vec<PathBuf>,
    /// West, south, east and north, in degrees. A pack's recipe has the area that was baked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bbox: Option<Vec<f64>>,
    /// Without it, it is found from the map.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driving_side: Option<DrivingSide>,
    #[serde(rename = "model", skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<Placement>,
    /// What its files are relative to. It is no part of the city.
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_family = "wasm"), derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum DrivingSide {
    Left,
    Right,
}

impl DrivingSide {
    /// 1 for the right, and -1 for the left.
    pub fn sign(self) -> f64 {
        if self == Self::Left { -1.0 } else { 1.0 }
    }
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

fn one_or_more<'a, D: serde::Deserializer<'a>>(from: D) -> Result<Vec<PathBuf>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "terrain must be a file or a folder, or a list of them")]
    enum Paths {
        One(PathBuf),
        More(Vec<PathBuf>),
    }
    Ok(match Paths::deserialize(from)? {
        Paths::One(path) => vec![path],
        Paths::More(paths) => paths,
    })
}

fn check_bbox(bbox: &[f64]) -> Result<()> {
    const FORM: &str = "bbox must be west, south, east and north, in degrees";
    let &[west, south, east, north] = bbox else { anyhow::bail!("{FORM}: four numbers") };
    ensure!(
        west.abs().max(east.abs()) <= 180.0 && south.abs().max(north.abs()) <= 89.0,
        "{FORM}, and this is not on Earth"
    );
    // A box may cross the 180th meridian.
    ensure!(
        south < north && (west < east || west - east > 180.0),
        "{FORM}, with west before east and south before north"
    );
    Ok(())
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
        Self {
            format: 1,
            seed: 7,
            size_km: 6.0,
            cell_m: 64.0,
            osm: None,
            terrain: Vec::new(),
            bbox: None,
            driving_side: None,
            models: Vec::new(),
            folder: PathBuf::new(),
        }
    }
}

impl Recipe {
    /// The recipe with its size rounded up to what is baked, so that recipes for the same city are equal.
    pub fn checked(self) -> Result<Self> {
        text::check_format(Some(self.format), 1)?;
        let size_km = (within("size_km", self.size_km, 0.1..=SIZE_MAX_KM)? / 2.0).ceil() * 2.0;
        ensure!([32.0, 64.0, 128.0].contains(&self.cell_m), "cell_m must be 32, 64 or 128, not {:?}", self.cell_m);
        ensure!(self.models.len() <= MODELS_MAX, "it has more models than the limit of {MODELS_MAX}");
        let needs_map = !self.terrain.is_empty() || self.bbox.is_some() || self.driving_side.is_some();
        ensure!(self.osm.is_some() || !needs_map, "terrain, bbox and driving_side go with osm");
        self.bbox.as_deref().map(check_bbox).transpose()?;
        let recipe = Self { size_km, ..self };
        // A map's size is not known until it has been read.
        let side_m = if recipe.osm.is_some() { 1024.0 * SIZE_MAX_KM } else { recipe.layout().side_m };
        for (index, model) in recipe.models.iter().enumerate() {
            model.check(side_m).with_context(|| model.label(index))?;
        }
        Ok(recipe)
    }

    /// What tells its city from another: not its models, nor what its files are called.
    pub fn bare(&self) -> Self {
        Self {
            models: Vec::new(),
            folder: PathBuf::new(),
            osm: None,
            terrain: Vec::new(),
            driving_side: None,
            ..self.clone()
        }
    }

    /// As a pack has it: with its files by name alone, since a pack is shared.
    pub fn without_folders(mut self) -> Self {
        for file in self.osm.iter_mut().chain(&mut self.terrain) {
            *file = text::shared_name(&file.to_string_lossy()).into();
        }
        self.models.iter_mut().for_each(|model| model.file = text::shared_name(&model.file));
        self
    }

    pub fn layout(&self) -> Layout {
        Layout::new(self.cell_m, 1024.0 * self.size_km)
    }
}
