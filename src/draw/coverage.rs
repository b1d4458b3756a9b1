//! The check behind "no hole": it adds up what was really put in the draw list, and looks for ground left over.

use crate::space::{Frustum, Key, Layer, Layout};
use crate::stream::Catalog;

pub(super) struct Coverage {
    layout: Layout,
    /// For districts, blocks and cells: the share of pixels drawn by pieces of exactly that tile's ground.
    shares: [Vec<f32>; 3],
    touched: Vec<(usize, usize)>,
}

impl Coverage {
    pub fn new(layout: Layout) -> Self {
        let shares =
            [Layer::District, Layer::Block, Layer::Geometry].map(|layer| vec![0.0; layout.grid(layer).count()]);
        Self { layout, shares, touched: Vec::new() }
    }

    pub fn add(&mut self, catalog: &Catalog, part: Key, share: f32) {
        if let (Some(shares), Some(index)) =
            (self.shares.get_mut(part.layer.index()), catalog.grid(part.layer).index(part.tile))
        {
            shares[index] += share;
            self.touched.push((part.layer.index(), index));
        }
    }

    /// Whether any cell in view has pixels that nothing added since the last call draws.
    pub fn take_hole(&mut self, catalog: &Catalog, frustum: &Frustum) -> bool {
        let hole = self.lacks(catalog, frustum, Layer::Skyline.whole(), 0.0);
        self.touched.drain(..).for_each(|(layer, index)| self.shares[layer][index] = 0.0);
        hole
    }

    fn lacks(&self, catalog: &Catalog, frustum: &Frustum, key: Key, covered: f32) -> bool {
        let (Some(layer), Some(children)) = (Layer::of(key).finer(), self.layout.children(key)) else { return true };
        children.tiles().any(|tile| {
            let own = catalog.grid(layer.id()).index(tile).map_or(0.0, |index| self.shares[layer as usize][index]);
            covered + own < 0.9999
                && catalog.payload(layer.at(tile)).is_some_and(|payload| frustum.sees(&payload.bounds))
                && self.lacks(catalog, frustum, layer.at(tile), covered + own)
        })
    }
}
