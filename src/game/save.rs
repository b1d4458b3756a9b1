//! Saves: the state and the best times, as JSON. See docs/city-life.md.

use crate::pack::Recipe;
use crate::sim::Delta;
use crate::text;
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Save {
    pub format: i64,
    /// Without its models, so that a save outlasts a change to them.
    pub recipe: Recipe,
    /// Of the checkpoint run, by vehicle.
    pub best_times_s: BTreeMap<String, f64>,
    pub deltas: Vec<Delta>,
}

impl Save {
    pub fn empty(recipe: Recipe) -> Self {
        Self { format: 1, recipe, best_times_s: BTreeMap::new(), deltas: Vec::new() }
    }

    /// Refuses one that is damaged, or from a city other than `recipe`'s.
    pub fn parse(json: &str, recipe: Recipe) -> Result<Self> {
        let save: Self = text::parse_json(json)?;
        let Recipe { seed, size_km, cell_m, ref bbox, .. } = save.recipe;
        let bbox = bbox.as_ref().map(|bbox| format!(", bbox = {bbox:?}")).unwrap_or_default();
        ensure!(
            save.recipe == recipe,
            "it is from another city (seed = {seed}, size_km = {size_km}, cell_m = {cell_m}{bbox})"
        );
        let sound =
            |delta: &Delta| delta.position.abs().max_element() < 1e6 && (delta.rotation.length() - 1.0).abs() < 1e-3;
        ensure!(
            save.deltas.iter().all(|delta| sound(delta) && delta.kind != crate::pack::EntityKind::Person),
            "it is damaged: a delta is out of range"
        );
        Ok(save)
    }
}
