//! What is on the GPU, and where.

use super::{Allocation, Draw, DrawList, Pool};
use crate::pack::{Detail, Mesh};
use crate::space::{Grid, Key};
use glam::DVec3;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// What a payload draws.
pub enum Content {
    Mesh(Mesh),
    Props(Detail),
}

/// Where a payload lies in the world.
pub struct Placement {
    /// What its coordinates are measured from.
    pub anchor: DVec3,
    /// For a merged tile, those that its index ranges stand for.
    pub children: Option<Grid>,
    /// The number that the shaders know its layer by.
    pub layer: u32,
}

pub(super) struct Resident {
    pub content: Content,
    pub allocation: Allocation,
    pub placement: Placement,
    /// All but the anchor and the dither.
    draw: Draw,
}

impl Resident {
    pub fn draw(&self, list: &DrawList) -> Draw {
        Draw { anchor: list.eye_from_world(self.placement.anchor).to_array(), ..self.draw }
    }
}

/// Payloads go by their keys, and the backdrop by `None`, as in a [`Piece`](crate::stream::Piece).
pub struct Residents {
    /// The draw of a cell that has no ground map.
    pub(super) unmapped: Draw,
    /// Where each prop's indices end.
    prop_ends: Vec<u32>,
    pub pool: Pool,
    /// Only ever looked up, so its order cannot leak into a result.
    all: FxHashMap<Option<Key>, Resident>,
}

impl Residents {
    pub(super) fn new(cell_m: f64, prop_ends: Vec<u32>) -> Self {
        let unmapped = Draw { map: [0.0, 0.0, cell_m as f32], ..Draw::default() };
        Self { unmapped, prop_ends, pool: Pool::default(), all: FxHashMap::default() }
    }

    pub fn insert(&mut self, key: Option<Key>, content: Content, allocation: Allocation, placement: Placement) {
        let mut draw = Draw { layer: placement.layer, ..self.unmapped };
        if let Content::Mesh(Mesh { map, first_texel_word, step_m, .. }) = &content {
            draw.step_m = *step_m;
            if map.steps > 0 {
                draw.map = [map.corner[0], map.corner[1], map.side_m];
                draw.words = [allocation.first_word() + first_texel_word, map.steps, map.levels().count() as u32];
            }
        }
        self.all.insert(key, Resident { content, allocation, placement, draw });
    }

    pub fn remove(&mut self, key: Key) {
        if let Some(Resident { allocation, .. }) = self.all.remove(&Some(key)) {
            self.pool.free(allocation);
        }
    }

    pub(super) fn get(&self, key: Option<Key>) -> Option<&Resident> {
        self.all.get(&key)
    }

    pub(super) fn indices_of(&self, prop: u32) -> Option<Range<u32>> {
        let start = (prop as usize).checked_sub(1).map_or(Some(&0), |before| self.prop_ends.get(before))?;
        Some(*start..*self.prop_ends.get(prop as usize)?)
    }
}
