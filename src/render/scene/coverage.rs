//! The check behind "no hole": it adds up what was really put in the draw list, and looks for ground left over.

use super::DrawList;
use super::shown::Shown;
use crate::space::{Frustum, Key, Rect};
use crate::stream::{Catalog, Refine, View};
use rustc_hash::FxHashMap;

struct Coverage<'a> {
    catalog: &'a Catalog,
    frustum: Frustum,
    /// For each tile, the share of pixels that is drawn of exactly its ground.
    shares: FxHashMap<Key, f32>,
}

impl DrawList {
    /// Whether some ground of `area` that is in view is not wholly drawn.
    pub fn has_hole(&self, catalog: &Catalog, area: Rect) -> bool {
        let (backdrop, mut shares) = (Vec::from_iter(catalog.backdrop_parts(area)), FxHashMap::default());
        for drawn in &self.drawn {
            let mut add = |part: Key| *shares.entry(part).or_default() += drawn.share;
            match drawn.from.map(|key| (key, catalog.finer_tiles(key))) {
                None => backdrop[drawn.parts.clone()].iter().copied().for_each(add),
                Some((_, Some(parts))) => parts.take(drawn.parts.end).skip(drawn.parts.start).for_each(add),
                Some((key, None)) => add(key),
            }
        }
        let coverage = Coverage { catalog, frustum: self.camera.frustum(), shares };
        backdrop.into_iter().any(|root| coverage.has_hole(root, 0.0))
    }
}

impl Shown {
    /// For a tree: whether some node in view has pixels that neither it nor a child draws.
    pub fn has_hole(&self, catalog: &Catalog, view: &View, list: &DrawList) -> bool {
        let (frustum, shares) =
            (list.camera.frustum(), FxHashMap::from_iter(list.drawn.iter().map(|own| (own.from, own.share))));
        let seen = self.nodes.iter().filter(|node| node.placement.bounds.is_some_and(|bounds| frustum.sees(&bounds)));
        seen.filter_map(|node| node.key).any(|key| {
            let (mut least, mut is_begun) = (1.0_f32, false);
            catalog.visit_children(key, &mut |child| {
                is_begun |= view.fade(child).is_some();
                if !catalog.is_open_group(child) && catalog.bounds(child).is_some_and(|bounds| frustum.sees(&bounds)) {
                    least = least.min(view.share(child));
                }
                true
            });
            let is_replaced = is_begun && catalog.node(key).is_some_and(|node| node.refine == Refine::Whole);
            shares.get(&Some(key)).unwrap_or(&0.0) + if is_replaced { least } else { 0.0 } < view.share(key) - 1e-4
        })
    }
}

impl Coverage<'_> {
    /// The bounds of a tile that is not listed may be far larger than it is, so it counts only if all of them are in view.
    fn is_in_view(&self, key: Key) -> bool {
        self.catalog.bounds(key).is_some_and(|bounds| match self.catalog.is_listed(key) {
            true => self.frustum.sees(&bounds),
            false => self.frustum.holds(&bounds),
        })
    }

    /// `covered` is the share that is drawn of its ancestors' ground.
    fn has_hole(&self, key: Key, covered: f32) -> bool {
        let covered = covered + self.shares.get(&key).unwrap_or(&0.0);
        covered < 0.9999
            && self.is_in_view(key)
            && self.catalog.finer_tiles(key).is_none_or(|mut children| children.any(|own| self.has_hole(own, covered)))
    }
}
