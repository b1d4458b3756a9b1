//! The check behind "no hole": it adds up what was really put in the draw list, and looks for ground left over.

use crate::space::{Frustum, Key, Rect};
use crate::stream::Catalog;

pub(super) struct Coverage {
    /// For each tile of each level of the LOD tree: the share of pixels drawn by pieces of exactly its ground.
    shares: Vec<Vec<f32>>,
    touched: Vec<(usize, usize)>,
}

impl Coverage {
    pub fn new(catalog: &Catalog) -> Self {
        let tiles = |layer| if catalog.spec(layer).role.is_level() { catalog.grid(layer).count() } else { 0 };
        Self { shares: catalog.layers().map(|layer| vec![0.0; tiles(layer)]).collect(), touched: Vec::new() }
    }

    pub fn add(&mut self, catalog: &Catalog, part: Key, share: f32) {
        let layer = part.layer.index();
        if let Some(index) = catalog.grid(part.layer).index(part.tile).filter(|&index| index < self.shares[layer].len())
        {
            self.shares[layer][index] += share;
            self.touched.push((layer, index));
        }
    }

    /// Whether any ground of `area` that is in view has pixels that nothing added since the last call draws.
    pub fn take_hole(&mut self, catalog: &Catalog, area: Rect, frustum: &Frustum) -> bool {
        let hole = catalog.backdrop_parts(area).any(|root| self.has_hole(catalog, frustum, root, 0.0));
        self.touched.drain(..).for_each(|(layer, index)| self.shares[layer][index] = 0.0);
        hole
    }

    /// `covered` is the share that pieces of its ancestors' ground draw.
    fn has_hole(&self, catalog: &Catalog, frustum: &Frustum, key: Key, covered: f32) -> bool {
        let own = catalog.grid(key.layer).index(key.tile).map_or(0.0, |index| self.shares[key.layer.index()][index]);
        let in_a_child = |child| self.has_hole(catalog, frustum, child, covered + own);
        covered + own < 0.9999
            && catalog.bounds(key).is_some_and(|bounds| frustum.sees(&bounds))
            && catalog.finer_tiles(key).is_none_or(|mut children| children.any(in_a_child))
    }
}
