//! The names that the world map shows.

use super::features::Features;
use super::roads::Roads;
use crate::pack::{Label, RoadKind};
use crate::space::{Tile, flat};
use std::collections::BTreeMap;

/// A street is named once in each square of this side, on its longest straight.
const REPEAT_M: f64 = 600.0;
const LABELS_MAX: usize = 20_000;

pub fn labels(features: &Features, roads: &Roads) -> Vec<Label> {
    let mut streets = BTreeMap::new();
    for segment in &roads.segments.all {
        let Some(name) = &roads.class(segment).name else { continue };
        let longest = streets.entry((name, Tile::at(flat(segment.ends[0]), REPEAT_M))).or_insert(segment);
        *longest = if segment.length_m() > longest.length_m() { segment } else { longest };
    }
    let streets = streets.into_iter().map(|((name, _), segment)| Label {
        text: name.clone(),
        spot: flat(segment.ends[0].midpoint(segment.ends[1])).round(),
        along: Some((segment.frame().ahead * 100.0).round() / 100.0),
        size_m: if roads.class(segment).kind > Some(RoadKind::Street) { 450.0 } else { 200.0 },
    });
    let places = features.names.iter().map(|(name, spot, size_m)| Label {
        text: name.clone(),
        spot: spot.round(),
        along: None,
        size_m: size_m.round() as f32,
    });
    let mut labels = Vec::from_iter(places.chain(streets));
    labels.sort_by(|a, b| b.size_m.total_cmp(&a.size_m));
    labels.truncate(LABELS_MAX);
    labels
}
