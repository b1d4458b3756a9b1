//! Saves: the state and the best times, as JSON. See docs/city-life.md.

use crate::pack::{Recipe, WorldMetadata};
use crate::sim::Delta;
use crate::text;
use anyhow::{Result, ensure};
use glam::{Vec3, Vec3Swizzles};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

const GROUND_POINTS: usize = 32;
/// A point of a road is looked for within this distance, and is on the same ground within this height. A street
/// that is made level across moves by a metre or so.
const SAME_SPOT_M: f32 = 3.0;
const SAME_HEIGHT_M: f32 = 2.5;

/// The refusal of a save whose things would be buried, or fall from the air.
#[derive(Debug, thiserror::Error)]
#[error("it is from another city: the same area, baked with other terrain")]
pub struct OtherGround;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Save {
    pub format: i64,
    /// Without its models, so that a save outlasts a change to them.
    pub recipe: Recipe,
    /// In a city from a map, points on its roads. They tell its terrain from another, whatever the files were called.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ground: Vec<Vec3>,
    /// Of the checkpoint run, by vehicle.
    pub best_times_s: BTreeMap<String, f64>,
    pub deltas: Vec<Delta>,
}

impl Save {
    pub fn empty(recipe: Recipe, city: &WorldMetadata) -> Self {
        let nodes = city.nodes.iter().copied().filter(|_| city.survey.is_some());
        let ground = nodes.step_by(city.nodes.len().div_ceil(GROUND_POINTS).max(1)).collect();
        Self { format: 1, recipe, ground, best_times_s: BTreeMap::new(), deltas: Vec::new() }
    }

    /// A newer map of the same place moves some roads and bridges, and leaves most.
    fn is_on_the_ground_of(&self, city: &WorldMetadata) -> bool {
        let rise_m = |point: &Vec3| {
            let near = city.nodes.iter().filter(|node| node.xz().distance(point.xz()) < SAME_SPOT_M);
            near.map(|node| (node.y - point.y).abs()).reduce(f32::min)
        };
        let rises_m = Vec::from_iter(self.ground.iter().take(GROUND_POINTS).filter_map(rise_m));
        4 * rises_m.iter().filter(|&&rise_m| rise_m > SAME_HEIGHT_M).count() <= rises_m.len()
    }

    /// Refuses one that is damaged, or from a city other than that of `recipe` and `city`.
    pub fn parse(json: &str, recipe: &Recipe, city: &WorldMetadata) -> Result<Self> {
        let save: Self = text::parse_json(json)?;
        let Recipe { seed, size_km, cell_m, ref bbox, .. } = save.recipe;
        let bbox = bbox.as_ref().map(|bbox| format!(", bbox = {bbox:?}")).unwrap_or_default();
        ensure!(
            save.recipe == *recipe,
            "it is from another city (seed = {seed}, size_km = {size_km}, cell_m = {cell_m}{bbox})"
        );
        ensure!(save.is_on_the_ground_of(city), OtherGround);
        let sound =
            |delta: &Delta| delta.position.abs().max_element() < 1e6 && (delta.rotation.length() - 1.0).abs() < 1e-3;
        ensure!(
            save.deltas.iter().all(|delta| sound(delta) && delta.kind != crate::pack::EntityKind::Person),
            "it is damaged: a delta is out of range"
        );
        Ok(save)
    }
}
