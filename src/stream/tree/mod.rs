//! What there is to stream: a forest of nodes, in layers. A layer is a grid of tiles, or a [`Tree`] of any shape. The
//! rest of the streamer asks the [`Catalog`] about nodes, parents, children and needs, whichever it is.

mod grid;
mod layer;
mod node;

pub use grid::PayloadLimits;
pub use layer::{LayerSpec, Reach, Role};
pub use node::{Node, Payload, Refine, TileError, Tree};

use super::Error;
use crate::space::{Bounds, Grid, Key, LayerId, Rect, Tile};
use std::iter::successors;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone)]
enum Nodes {
    Tiles(grid::Tiles),
    Tree(Arc<dyn Tree>),
}

#[derive(Clone)]
pub(super) struct CatalogLayer {
    pub spec: LayerSpec,
    pub limits: PayloadLimits,
    /// The largest of its nodes' errors. With `None`, each is at most its parent's.
    pub error_max_m: Option<f64>,
    /// The layers that its nodes' children are in. For a tree, that is itself.
    pub over: Vec<LayerId>,
    /// The grid that replaces it.
    finer: Option<LayerId>,
    nodes: Nodes,
}

impl CatalogLayer {
    /// Refuses a reach that one plan could not look through.
    fn check_reach(&self, reach: Reach) -> Result<(), Error> {
        reach.check()?;
        let Nodes::Tiles(tiles) = &self.nodes else { return Ok(()) };
        let radius_m = reach.far_m.max(reach.near_m).max(self.spec.scope_far_m) + super::policy::LEAD_MAX_M / 2.0;
        let count = ((3.0 * radius_m / self.spec.tile_m + 3.0).powi(2) as usize).min(tiles.grid.count());
        (count <= Catalog::TILES_MAX).then_some(()).ok_or(Error::Setting("a radius is at most about 1,300 tiles"))
    }
}

/// Some nodes of one layer, in its order.
enum Keys<'a> {
    Tiles { layer: LayerId, grid: Grid, last: Option<Tile> },
    Children { layer: LayerId, tree: &'a dyn Tree, parent: Option<u64>, count: usize },
}

impl Iterator for Keys<'_> {
    type Item = Key;

    #[inline]
    fn next(&mut self) -> Option<Key> {
        match self {
            Self::Tiles { layer, grid, last } => Some(Key { layer: *layer, tile: *last.insert(grid.after(*last)?) }),
            Self::Children { layer, tree, parent, count } => {
                let id = tree.child(*parent, *count)?;
                *count += 1;
                Some(Key::node(*layer, id))
            }
        }
    }
}

/// Everything that can be streamed in one world. Clones share their nodes, and so are cheap.
///
/// A call that is given a layer or a key from another catalog may panic, unless it returns an [`Error`]. So may such a
/// call of a [`Streamer`](super::Streamer). Ask [`Self::has_layer`] first if you are not sure of one.
#[derive(Clone)]
pub struct Catalog {
    pub(super) area: Rect,
    pub(super) layers: Vec<CatalogLayer>,
    always_resident_bytes: Arc<AtomicU64>,
    /// How often more nodes have been listed.
    changes: Arc<AtomicU64>,
}

impl Catalog {
    /// A world whose grids cover `area`. `always_resident_bytes` is what the caller keeps loaded itself, such as the
    /// backdrop; it counts against the memory budget.
    pub fn new(area: Rect, always_resident_bytes: u64) -> Self {
        let always_resident_bytes = Arc::new(always_resident_bytes.into());
        Self { area, always_resident_bytes, layers: Vec::new(), changes: Arc::default() }
    }

    /// A world with no edge, whose layers are trees or are [computed](Self::add_computed_layer). Tile indices run to
    /// 2³⁰ each way.
    pub fn unbounded(always_resident_bytes: u64) -> Self {
        Self::new(Rect::EVERYWHERE, always_resident_bytes)
    }

    /// Adds a layer of any shape. If it is drawn, its role is `Role::Level { coarser: None }`.
    pub fn add_tree(&mut self, spec: LayerSpec, tree: impl Tree + 'static) -> Result<LayerId, Error> {
        if spec.role.parent().is_some() || spec.needs != [None; 2] {
            return Err(Error::Layer("a tree is drawn over no other layer, and its nodes name their own needs"));
        }
        let id = self.push(spec, PayloadLimits::default(), Nodes::Tree(Arc::new(tree)))?;
        let layer = &mut self.layers[id.index()];
        (layer.error_max_m, layer.over) = (None, vec![id]);
        Ok(id)
    }

    fn push(&mut self, spec: LayerSpec, limits: PayloadLimits, nodes: Nodes) -> Result<LayerId, Error> {
        let id = u8::try_from(self.layers.len()).map_err(|_| Error::Layer("a world has at most 256 layers"))?;
        if !(spec.weight > 0.0 && spec.tile_m > 0.0) {
            return Err(Error::Layer("a layer needs a positive weight and tile size"));
        }
        let layer =
            CatalogLayer { spec, limits, error_max_m: Some(f64::INFINITY), over: Vec::new(), finer: None, nodes };
        layer.check_reach(spec.reach)?;
        self.layers.push(layer);
        Ok(LayerId(id))
    }

    pub(crate) fn set_reach(&mut self, layer: LayerId, reach: Reach) -> Result<(), Error> {
        let layer = &mut self.layers[layer.index()];
        layer.check_reach(reach)?;
        layer.spec.reach = reach;
        Ok(())
    }

    /// Says that a tree has listed more nodes, or that a page has come or gone, so that streamers of this catalog and
    /// of its clones plan again.
    pub fn note_change(&self) {
        self.changes.fetch_add(1, Ordering::Release);
    }

    pub(super) fn changes(&self) -> u64 {
        self.changes.load(Ordering::Acquire)
    }

    /// As it was given, with what has been [added](Self::add_always_resident).
    pub fn always_resident_bytes(&self) -> u64 {
        self.always_resident_bytes.load(Ordering::Relaxed)
    }

    /// Counts more against the budget from now on, in its clones too: the nodes that a tree has listed, for one. If
    /// they came in a payload, call it as that is freed, and the budget is never passed.
    pub fn add_always_resident(&self, bytes: u64) {
        self.always_resident_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    /// The smallest memory budget that holds what is always resident and, in grids, the ground under two vehicles. Each
    /// can straddle three tiles by three, and two of their pages by two.
    pub fn least_memory_bytes(&self) -> u64 {
        let largest = |layer: LayerId| self.layers[layer.index()].limits.bytes;
        let ground = self.layers().filter(|&layer| self.spec(layer).role == Role::Ground);
        let under_one = ground.map(|layer| 9 * largest(layer) + 4 * self.pages_of(layer).map_or(0, largest));
        self.always_resident_bytes() + 2 * under_one.sum::<u64>()
    }

    /// Every layer, in the order that they were added.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = LayerId> + use<> {
        (0..self.layers.len()).map(|index| LayerId(index as u8))
    }

    /// Whether it has a layer of that number.
    pub fn has_layer(&self, layer: LayerId) -> bool {
        layer.index() < self.layers.len()
    }

    /// How a layer was described, with its present reach.
    #[inline]
    pub fn spec(&self, layer: LayerId) -> &LayerSpec {
        &self.layers[layer.index()].spec
    }

    #[inline]
    pub(crate) fn is_tree(&self, layer: LayerId) -> bool {
        self.tiles(layer).is_none()
    }

    /// `None` for a grid's tile that has no payload, or is not listed.
    #[inline]
    pub fn node(&self, key: Key) -> Option<Node> {
        match &self.layers[key.layer.index()].nodes {
            Nodes::Tiles(tiles) => tiles.node(key.tile),
            Nodes::Tree(tree) => Some(tree.node(key.id())),
        }
    }

    /// What is known about a payload, if there is one.
    #[inline]
    pub fn payload(&self, key: Key) -> Option<Payload> {
        self.tiles(key.layer).map_or_else(|| self.node(key)?.payload(), |tiles| tiles.payload(key.tile))
    }

    /// Whether `key` has a payload, or may turn out to.
    pub(super) fn may_exist(&self, key: Key) -> bool {
        self.payload(key).is_some() || !self.is_listed(key)
    }

    /// Whether it is a tree's node with no payload.
    #[inline]
    pub(crate) fn is_group(&self, key: Key) -> bool {
        self.is_tree(key.layer) && self.payload(key).is_none()
    }

    /// A node's bounds or, for a tile that is not [listed](Self::is_listed), the largest that they can be.
    #[inline]
    pub fn bounds(&self, key: Key) -> Option<Bounds> {
        match &self.layers.get(key.layer.index())?.nodes {
            Nodes::Tiles(tiles) => tiles.payload(key.tile).map(|own| own.bounds).or_else(|| self.largest_bounds(key)),
            Nodes::Tree(tree) => Some(tree.node(key.id()).bounds),
        }
    }

    /// What a node changes in the picture. It is [unknown](TileError::UNKNOWN) in a grid that was given no errors.
    pub fn error(&self, key: Key) -> TileError {
        match &self.layers[key.layer.index()].nodes {
            Nodes::Tiles(tiles) => tiles.error(key.tile),
            Nodes::Tree(tree) => tree.node(key.id()).error,
        }
    }

    /// The ground that a node stands for on a map: a tile's square, or the footprint of a tree's node.
    pub fn footprint(&self, key: Key) -> Rect {
        self.bounds(key).filter(|_| self.is_tree(key.layer)).map_or_else(|| self.square(key), |own| own.footprint())
    }

    /// The ground by which a node is wanted and kept: a tile's square, or the footprint of its bounds.
    #[inline]
    pub(super) fn extent(&self, key: Key, bounds: &Bounds) -> Rect {
        if self.is_tree(key.layer) {
            return bounds.footprint();
        }
        let (spec, square) = (self.spec(key.layer), self.square(key));
        if grid::is_wide(spec, bounds.overhang_m(&square)) { square.union(&bounds.footprint()) } else { square }
    }

    /// A tile's side, or the longest side of a tree's node.
    pub(super) fn size_m(&self, key: Key, bounds: &Bounds) -> f64 {
        if self.is_tree(key.layer) { (bounds.max - bounds.min).max_element() } else { self.spec(key.layer).tile_m }
    }

    /// Whether it is a group that has children, which then stand in its place.
    pub(crate) fn is_open_group(&self, key: Key) -> bool {
        self.is_group(key) && self.children(key, key.layer).next().is_some()
    }

    /// The payload that `key` is drawn over. In a tree, it is the nearest ancestor that is not a group.
    pub fn parent(&self, key: Key) -> Option<Key> {
        let own = &self.layers[key.layer.index()];
        match &own.nodes {
            Nodes::Tiles(tiles) => {
                Some(Key { layer: own.spec.role.parent()?, tile: key.tile.within(tiles.per_parent) })
            }
            Nodes::Tree(tree) => {
                let ancestors = successors(tree.parent(key.id()), |&id| tree.parent(id));
                ancestors.map(|id| Key::node(key.layer, id)).find(|&ancestor| !self.is_group(ancestor))
            }
        }
    }

    /// `key`, and then each of its ancestors.
    pub fn lineage(&self, key: Key) -> impl Iterator<Item = Key> {
        successors(Some(key), |&key| self.parent(key))
    }

    /// What `key` does to its parent, or to the backdrop. A tree has no backdrop, so its roots only add.
    pub(super) fn refinement(&self, key: Key) -> Refine {
        match self.tiles(key.layer) {
            Some(_) if self.spec(key.layer).role.is_level() => Refine::Parts,
            Some(_) => Refine::Add,
            None => self.parent(key).and_then(|parent| self.node(parent)).map_or(Refine::Add, |parent| parent.refine),
        }
    }

    /// The payloads that must be resident before `key` is read.
    pub fn needs(&self, key: Key) -> impl Iterator<Item = Key> {
        let own = &self.layers[key.layer.index()];
        let of_tile = own.spec.needs.into_iter().flatten().map(move |layer| Key { layer, ..key });
        let of_tree = (0..).map_while(move |number| match &own.nodes {
            Nodes::Tiles(_) => None,
            Nodes::Tree(tree) => tree.need(key.id(), number),
        });
        self.page_of(key).into_iter().chain(of_tile).chain(of_tree).filter(move |&needed| {
            assert!(needed.layer < key.layer, "{key:?} needs {needed:?}, which is not in an earlier layer");
            self.may_exist(needed)
        })
    }

    /// Its parent and its needs. They are loaded no later than it, and freed no sooner.
    pub(super) fn supports(&self, key: Key) -> impl Iterator<Item = Key> {
        self.parent(key).into_iter().filter(|&parent| self.may_exist(parent)).chain(self.needs(key))
    }

    /// The roots of a tree, or a grid's tiles that cover some of `area`.
    pub(super) fn roots(&self, layer: LayerId, area: Rect) -> impl Iterator<Item = Key> {
        match &self.layers[layer.index()].nodes {
            Nodes::Tiles(tiles) => Keys::Tiles { layer, grid: tiles.grid.within(area), last: None },
            Nodes::Tree(tree) => Keys::Children { layer, tree: &**tree, parent: None, count: 0 },
        }
    }

    /// The children of `key` in `layer`, which is one of those [over](CatalogLayer::over) its own.
    #[inline]
    pub(super) fn children(&self, key: Key, layer: LayerId) -> impl Iterator<Item = Key> {
        match &self.layers[layer.index()].nodes {
            Nodes::Tiles(tiles) => {
                Keys::Tiles { layer, grid: tiles.grid.under(key.tile, tiles.per_parent), last: None }
            }
            Nodes::Tree(tree) => Keys::Children { layer, tree: &**tree, parent: Some(key.id()), count: 0 },
        }
    }

    /// Shows `visit` each child of `key`, in any layer. In place of a group that it returns true for, it goes on to the
    /// group's children.
    pub(crate) fn visit_children(&self, key: Key, visit: &mut impl FnMut(Key) -> bool) {
        for child in self.layers[key.layer.index()].over.iter().flat_map(|&layer| self.children(key, layer)) {
            if visit(child) && self.is_group(child) {
                self.visit_children(child, visit);
            }
        }
    }

    /// Shows `visit` the nodes of one layer that may be over `area`, and perhaps a few more. In a tree it starts at the
    /// roots, and goes on to the children of each node that it returns true for.
    pub fn search(&self, layer: LayerId, area: Rect, mut visit: impl FnMut(Key, &Node) -> bool) {
        let own = &self.layers[layer.index()];
        match &own.nodes {
            Nodes::Tree(_) => self.roots(layer, area).for_each(|root| self.descend(root, &area, &mut visit)),
            Nodes::Tiles(tiles) => tiles.near(own, area).for_each(|tile| {
                if let Some(node) = tiles.node(tile) {
                    visit(Key { layer, tile }, &node);
                }
            }),
        }
    }

    fn descend(&self, key: Key, area: &Rect, visit: &mut impl FnMut(Key, &Node) -> bool) {
        let is_over_area = |node: &Node| node.bounds.meets(&Bounds::over(*area, f64::MIN, f64::MAX));
        if self.node(key).filter(is_over_area).is_some_and(|node| visit(key, &node)) {
            self.children(key, key.layer).for_each(|child| self.descend(child, area, visit));
        }
    }
}
