//! The nodes that one view has, in every direction. They are kept from frame to frame, and patched where the selection
//! changes.

use super::culling::{Aabb, Overlap, Sides};
use super::node::{MapChoice, MapUse, Node, local};
use super::residents::Residents;
use super::retained::Written;
use crate::space::{Bounds, Key};
use crate::stream::{Catalog, Fade, Selection, SourceId, View};
use glam::{DVec3, Vec3A};
use rustc_hash::FxHashMap;

/// The backdrop is never out of view as a whole.
const EVERYWHERE_M: f32 = 1e7;

/// A tile that is no wider than twice this is drawn whole if any of it is in view, so that its draws can be kept.
const SMALL_M: f32 = 100.0;

/// All that culling reads of a node, so that it goes through little memory.
struct Extent {
    middle: DVec3,
    half: Vec3A,
    /// Whether its children have taken all of it.
    is_hidden: bool,
    /// Whether it is small, and they have taken none.
    is_one_piece: bool,
}

/// A node that a pass can see.
#[derive(Clone, Copy)]
pub(super) struct Seen {
    pub number: u32,
    /// Whether all of it is within the pass, and whether a view may take it to be.
    pub is_inside: bool,
    pub is_one_piece: bool,
    /// Nearer ones have lower ranks, and so do finer ones: a coarse node is drawn only where no finer one is.
    rank: u32,
}

#[derive(Default)]
pub(super) struct Shown {
    pub nodes: Vec<Node>,
    /// These two are in the same order. The second has each one's anchor, and where the last frame has its draws.
    extents: Vec<Extent>,
    pub written: Vec<(DVec3, Written)>,
    /// It is only ever looked up.
    numbers: FxHashMap<Option<Key>, usize>,
    /// These two are kept so that a patch allocates only for new nodes.
    changed: Vec<Key>,
    parents: Vec<Option<Key>>,
}

impl Shown {
    /// Takes in what the last update of `selection` changed in the view of `source`.
    pub fn patch(&mut self, catalog: &Catalog, residents: &Residents, selection: &Selection, source: SourceId) {
        let view = selection.view(source);
        self.changed.extend(selection.changes().iter().filter(|own| own.source == source).map(|own| own.key));
        if !self.numbers.contains_key(&None) {
            self.add(catalog, residents, view, None, Fade::Full);
        }
        // A parent is in an earlier layer, and so comes before its children.
        self.changed.sort_unstable();
        self.changed.dedup();
        let (mut changed, mut parents) = (std::mem::take(&mut self.changed), std::mem::take(&mut self.parents));
        for &key in &changed {
            match (view.fade(key), self.numbers.get(&Some(key)).copied()) {
                (Some(fade), Some(number)) => self.change(number).fade = fade,
                (Some(fade), None) => self.add(catalog, residents, view, Some(key), fade),
                (None, _) => self.remove(key),
            }
            if catalog.is_tree(key.layer) {
                parents.extend(catalog.parent(key).map(Some));
            } else if catalog.spec(key.layer).role.is_level() {
                parents.push(catalog.parent(key));
            } else {
                self.patch_own_map(catalog, residents, view, key);
            }
        }
        parents.sort_unstable();
        parents.dedup();
        parents.drain(..).for_each(|parent| self.find_parts(catalog, view, parent));
        changed.clear();
        (self.changed, self.parents) = (changed, parents);
    }

    fn add(&mut self, catalog: &Catalog, residents: &Residents, view: &View, key: Option<Key>, fade: Fade) {
        let Some(node) = Node::new(catalog, residents, key, fade) else { return };
        let everywhere = Bounds::around(node.placement.anchor, EVERYWHERE_M.into());
        let bounds = node.placement.bounds.or_else(|| catalog.bounds(key?)).unwrap_or(everywhere);
        let half = local(&bounds, bounds.min).half;
        self.extents.push(Extent {
            middle: bounds.min.midpoint(bounds.max),
            half,
            is_hidden: false,
            is_one_piece: false,
        });
        self.numbers.insert(key, self.nodes.len());
        self.written.push((node.placement.anchor, Written::default()));
        self.nodes.push(node);
        self.find_parts(catalog, view, key);
    }

    /// A node that is about to change, and so must be written again.
    fn change(&mut self, number: usize) -> &mut Node {
        self.written[number].1 = Written::default();
        &mut self.nodes[number]
    }

    fn remove(&mut self, key: Key) {
        let Some(number) = self.numbers.remove(&Some(key)) else { return };
        self.nodes.swap_remove(number);
        self.extents.swap_remove(number);
        self.written.swap_remove(number);
        if let Some(moved) = self.nodes.get(number) {
            self.numbers.insert(moved.key, number);
        }
    }

    fn find_parts(&mut self, catalog: &Catalog, view: &View, key: Option<Key>) {
        let Some(&number) = self.numbers.get(&key) else { return };
        let whole = self.bounds(number as u32, self.nodes[number].placement.anchor);
        let node = self.change(number);
        match key {
            Some(key) => node.find_parts(catalog, view, whole, catalog.finer_tiles(key).into_iter().flatten()),
            None => node.find_parts(catalog, view, whole, catalog.backdrop_parts(view.area)),
        }
        node.find_awaited(catalog, view);
        let (is_hidden, is_one_piece) = match &node.awaited {
            Some(awaited) => (awaited.is_empty(), false),
            None => (
                !node.parts.is_empty() && node.replaced[1] == node.parts.len(),
                node.replaced[0] == 0 && (whole.half.x < SMALL_M || node.placement.bounds.is_some()),
            ),
        };
        (self.extents[number].is_hidden, self.extents[number].is_one_piece) = (is_hidden, is_one_piece);
    }

    /// A payload that is only a map is drawn as part of its parent.
    fn patch_own_map(&mut self, catalog: &Catalog, residents: &Residents, view: &View, key: Key) {
        let Some(&number) = self.numbers.get(&catalog.parent(key)) else { return };
        let node = self.change(number);
        let map = residents.get(Some(key)).and_then(|owner| MapUse::of(owner, node.placement.anchor));
        if map.is_some() || node.own_map.is_some_and(|(own, _)| own == key) {
            node.own_map = view.fade(key).map(|fade| (key, fade));
            node.maps[MapChoice::Own as usize] = map;
        }
    }

    /// Measured from `eye`.
    #[inline]
    pub fn bounds(&self, number: u32, eye: DVec3) -> Aabb {
        let extent = &self.extents[number as usize];
        Aabb { middle: (extent.middle - eye).as_vec3a(), half: extent.half }
    }

    /// Lists the nodes that have something within `sides`.
    pub fn cull(&self, eye: DVec3, sides: &Sides, seen: &mut Vec<Seen>) {
        seen.clear();
        for (number, extent) in (0..).zip(&self.extents) {
            let bounds = Aabb { middle: (extent.middle - eye).as_vec3a(), half: extent.half };
            let overlap = sides.overlap(bounds);
            if overlap != Overlap::Outside && !extent.is_hidden {
                // The bits of a distance, which is never negative, sort as it does.
                let rank = (bounds.nearest_m() + bounds.half.x).to_bits();
                seen.push(Seen {
                    number,
                    is_inside: overlap == Overlap::Inside,
                    is_one_piece: extent.is_one_piece,
                    rank,
                });
            }
        }
    }
}

/// What is drawn first hides what comes later, which then need not be shaded.
pub(super) fn sort_nearest_first(seen: &mut [Seen]) {
    seen.sort_unstable_by_key(|own| own.rank);
}
