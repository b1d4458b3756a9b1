//! What is on the GPU, and where.

use super::{Allocation, Draw, DrawList, Pool};
use crate::pack::{Detail, Mesh};
use crate::space::{Grid, Key, Layer, Layout, lifted};
use crate::stream::Piece;
use glam::DVec3;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// What a payload draws.
pub enum Content {
    Mesh(Mesh),
    Props(Detail),
}

pub(super) struct Resident {
    pub content: Content,
    pub allocation: Allocation,
    /// For a merged tile, those that its index ranges stand for.
    pub children: Option<Grid>,
    anchor: DVec3,
    /// All but the anchor and the dither.
    draw: Draw,
}

impl Resident {
    pub fn draw(&self, list: &DrawList) -> Draw {
        Draw { anchor: list.eye_from_world(self.anchor).to_array(), ..self.draw }
    }
}

pub struct Residents {
    pub(super) layout: Layout,
    /// Where each prop's indices end.
    prop_ends: Vec<u32>,
    pub pool: Pool,
    /// Only ever looked up, so its order cannot leak into a result.
    all: FxHashMap<Key, Resident>,
}

pub(super) fn payload_of(piece: &Piece) -> Key {
    piece.from.unwrap_or(Layer::Skyline.whole())
}

impl Residents {
    pub(super) fn new(layout: Layout, prop_ends: Vec<u32>) -> Self {
        Self { layout, prop_ends, pool: Pool::default(), all: FxHashMap::default() }
    }

    pub fn insert(&mut self, key: Key, content: Content, allocation: Allocation) {
        let mut draw =
            Draw { layer: key.layer.index() as u32, map: [0.0, 0.0, self.layout.cell_m as f32], ..Draw::default() };
        if let Content::Mesh(Mesh { map, first_texel_word, step_m, .. }) = &content {
            draw.step_m = *step_m;
            if map.steps > 0 {
                draw.map = [map.corner[0], map.corner[1], map.side_m];
                draw.words = [allocation.first_word() + first_texel_word, map.steps, map.levels().count() as u32];
            }
        }
        let (children, anchor) = (self.layout.children(key), lifted(self.layout.anchor(key), 0.0));
        self.all.insert(key, Resident { content, allocation, children, anchor, draw });
    }

    pub fn remove(&mut self, key: Key) {
        if let Some(Resident { allocation, .. }) = self.all.remove(&key) {
            self.pool.free(allocation);
        }
    }

    pub(super) fn get(&self, key: Key) -> Option<&Resident> {
        self.all.get(&key)
    }

    pub(super) fn indices_of(&self, prop: u32) -> Option<Range<u32>> {
        let start = (prop as usize).checked_sub(1).map_or(Some(&0), |before| self.prop_ends.get(before))?;
        Some(*start..*self.prop_ends.get(prop as usize)?)
    }
}
