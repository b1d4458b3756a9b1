//! What there is to stream: each layer's grid, and each payload's size and bounds.

use super::pages::Pages;
use super::{Error, LayerSpec, Reach, Role, TileError};
use crate::space::{Bounds, Grid, Key, LayerId, Rect, Tile, flat};
use glam::{DVec2, DVec3};
use std::sync::Arc;

/// What is known about a payload without reading it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Payload {
    /// Its size on disk.
    pub packed_bytes: u64,
    /// Its size in memory, which counts against the budget.
    pub bytes: u64,
    /// Everything in it, overhangs included. A level's bounds must hold those of the finer tiles that replace it.
    pub bounds: Bounds,
}

/// The most that any payload of a computed or paged layer comes to. The streamer cannot look at them all to find out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PayloadLimits {
    /// In memory. For ground, it sets the [least memory budget](Catalog::least_memory_bytes).
    pub bytes: u64,
    /// How far its bounds reach past the sides of its tile.
    pub overhang_m: f64,
}

type Describe = dyn Fn(Tile) -> Option<Payload> + Send + Sync;

type DescribeError = dyn Fn(Tile) -> TileError + Send + Sync;

#[derive(Clone)]
pub(super) enum Payloads {
    /// In the grid's order.
    Listed(Arc<[Option<Payload>]>),
    Computed(Arc<Describe>),
    Paged(Arc<Pages>),
}

#[derive(Clone)]
pub(super) struct CatalogLayer {
    pub spec: LayerSpec,
    pub grid: Grid,
    pub limits: PayloadLimits,
    /// The level that replaces it, and how many of its tiles lie along one of these.
    finer: Option<(LayerId, i32)>,
    pub payloads: Payloads,
    errors: Option<Arc<DescribeError>>,
    /// The largest of its tiles' errors, where that is known.
    pub error_max: TileError,
    /// The layers that are drawn over it, each with how many of its tiles lie along one of these.
    pub over: Vec<(LayerId, i32)>,
    /// The tiles whose [extent](LayerSpec::extent) is more than their square, if they can be listed.
    wide: Option<Arc<[Tile]>>,
}

impl CatalogLayer {
    #[inline]
    pub fn payload(&self, tile: Tile) -> Option<Payload> {
        match &self.payloads {
            Payloads::Listed(all) => all[self.grid.index(tile)?],
            Payloads::Computed(describe) => self.grid.contains(tile).then(|| describe(tile))?,
            Payloads::Paged(pages) => pages.payload(tile),
        }
    }

    /// The tiles whose extent is more than their square, each with that. It may leave out those that miss `area`.
    pub fn wide_tiles(&self, area: Rect) -> impl Iterator<Item = (Tile, Rect)> {
        let near = self.grid.touching(area.grown(self.limits.overhang_m));
        let listed = self.wide.as_deref().filter(|wide| wide.len() < near.count());
        let searches =
            listed.is_none() && self.spec.is_wide(self.limits.overhang_m) && near.count() <= Catalog::TILES_MAX;
        let tiles = listed.unwrap_or_default().iter().copied().chain(near.tiles().take_while(move |_| searches));
        let extents = tiles.filter_map(|tile| Some((tile, self.spec.extent(tile, &self.payload(tile)?.bounds))));
        extents.filter(|(tile, extent)| *extent != tile.square(self.spec.tile_m))
    }

    /// The tiles whose bounds meet `volume`. A volume of more than [`Catalog::TILES_MAX`] tiles meets none.
    pub fn tiles_meeting(&self, volume: Bounds) -> impl Iterator<Item = Tile> {
        let near = self.grid.touching(volume.footprint().grown(self.limits.overhang_m));
        let tiles = near.tiles().take_while(move |_| near.count() <= Catalog::TILES_MAX);
        tiles.filter(move |&tile| self.payload(tile).is_some_and(|payload| payload.bounds.meets(&volume)))
    }

    /// Refuses a reach that one frame could not look through.
    fn check_reach(&self, reach: Reach) -> Result<(), Error> {
        reach.check()?;
        let longest = Reach { far_m: reach.far_m.max(self.spec.scope_far_m), ..reach };
        let count = LayerSpec { reach: longest, ..self.spec }.tiles_in_reach().min(self.grid.count());
        (count <= Catalog::TILES_MAX).then_some(()).ok_or(Error::Setting("a radius is at most about 1,300 tiles"))
    }
}

/// Everything that can be streamed in one world. Clones share their tiles, and so are cheap.
#[derive(Clone)]
pub struct Catalog {
    pub(super) area: Rect,
    pub(super) always_resident_bytes: u64,
    pub(super) layers: Vec<CatalogLayer>,
}

impl Catalog {
    /// The most tiles in one layer that is [listed](Self::add_layer).
    pub const TILES_MAX: usize = 1 << 24;

    /// A world that covers `area`. `always_resident_bytes` is what the caller keeps loaded itself, such as the
    /// backdrop; it counts against the memory budget.
    pub fn new(area: Rect, always_resident_bytes: u64) -> Self {
        Self { area, always_resident_bytes, layers: Vec::new() }
    }

    /// A world with no edge, whose layers are [computed](Self::add_computed_layer). Tile indices run to 2³⁰ each way.
    pub fn unbounded(always_resident_bytes: u64) -> Self {
        Self::new(Rect::around(DVec2::ZERO, DVec2::INFINITY), always_resident_bytes)
    }

    /// As it was given.
    pub fn always_resident_bytes(&self) -> u64 {
        self.always_resident_bytes
    }

    /// Adds a layer, after the one that it is drawn over. `describe` is called now for every tile of the world, and
    /// gives `None` for one with nothing in it.
    pub fn add_layer(
        &mut self,
        spec: LayerSpec,
        describe: impl FnMut(Tile) -> Option<Payload>,
    ) -> Result<LayerId, Error> {
        let grid = self.grid_for(&spec)?;
        if grid.count() > Self::TILES_MAX {
            return Err(Error::Layer("a listed layer has at most 16,777,216 tiles; use add_computed_layer for more"));
        }
        let all: Arc<[_]> = grid.tiles().map(describe).collect();
        let mut wide = Vec::new();
        let (mut limits, above) = (PayloadLimits::default(), spec.role.parent().map(|id| &self.layers[id.index()]));
        for (tile, payload) in grid.tiles().zip(all.iter()).filter_map(|(tile, payload)| Some((tile, (*payload)?))) {
            let square = tile.square(spec.tile_m);
            if above.is_some_and(|above| above.payload(Tile::at(square.centre(), above.spec.tile_m)).is_none()) {
                return Err(Error::Layer("each tile lies within a tile of the level that it is drawn over"));
            }
            limits.bytes = limits.bytes.max(payload.bytes);
            limits.overhang_m = limits.overhang_m.max(payload.bounds.overhang_m(&square));
            wide.extend(spec.is_wide(payload.bounds.overhang_m(&square)).then_some(tile));
        }
        self.push(spec, limits, Payloads::Listed(all), Some(wide.into()))
    }

    /// Adds a layer that is never listed, so that its memory follows what is wanted and not the size of the world.
    ///
    /// `describe` is called in every frame for tiles near a source, so it must be quick and always give the same
    /// answer. A tile whose parent has no payload is never drawn.
    pub fn add_computed_layer(
        &mut self,
        spec: LayerSpec,
        limits: PayloadLimits,
        describe: impl Fn(Tile) -> Option<Payload> + Send + Sync + 'static,
    ) -> Result<LayerId, Error> {
        self.push(spec, limits, Payloads::Computed(Arc::new(describe)), None)
    }

    /// Gives the errors of a drawn layer's tiles, for streaming [by sight](super::By::Sight). Without them, each is
    /// needed out to the layer's far radius. `describe` is called in every frame, so it must be quick.
    pub fn set_errors(
        &mut self,
        layer: LayerId,
        describe: impl Fn(Tile) -> TileError + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let own = self.layers.get_mut(layer.index()).ok_or(Error::UnknownLayer(layer))?;
        if let Payloads::Listed(_) = own.payloads {
            own.error_max.error_m = own.grid.tiles().map(|tile| describe(tile).error_m).fold(0.0, f64::max);
        }
        own.errors = Some(Arc::new(describe));
        Ok(())
    }

    /// Says that no tile of a computed or paged layer has a larger error, which spares looking for them from far off.
    pub fn set_error_max(&mut self, layer: LayerId, error_m: f64) -> Result<(), Error> {
        self.layers.get_mut(layer.index()).ok_or(Error::UnknownLayer(layer))?.error_max.error_m = error_m;
        Ok(())
    }

    /// What a tile changes in the picture. It is [unknown](TileError::UNKNOWN) in a layer that was given no errors.
    pub fn error(&self, key: Key) -> TileError {
        let errors = self.layers.get(key.layer.index()).and_then(|layer| layer.errors.as_ref());
        errors.map_or(TileError::UNKNOWN, |describe| describe(key.tile))
    }

    /// The grid of a new layer, if it fits those that are there.
    pub(super) fn grid_for(&self, spec: &LayerSpec) -> Result<Grid, Error> {
        let require = |holds: bool, rule| holds.then_some(()).ok_or(Error::Layer(rule));
        let grid = Grid::covering(self.area, spec.tile_m);
        require(self.layers.len() <= u8::MAX.into(), "a world has at most 256 layers")?;
        require(
            spec.tile_m > 0.0 && spec.weight > 0.0 && grid.count() > 0,
            "a layer needs a positive weight and tile size, and at least one tile",
        )?;
        let same_tiles = |&needed: &LayerId| self.has_layer(needed) && self.spec(needed).tile_m == spec.tile_m;
        require(spec.needs.iter().flatten().all(same_tiles), "a layer needs only earlier layers of its tile size")?;
        if let Some(parent) = spec.role.parent() {
            let above = self.layers.get(parent.index()).filter(|above| above.spec.role.is_level());
            let above = above.ok_or(Error::Layer("a layer is drawn over a level that was added before it"))?;
            require(above.spec.tile_m % spec.tile_m == 0.0, "a level's tile size is a multiple of its children's")?;
            require(!spec.role.is_level() || above.finer.is_none(), "a level has at most one finer level")?;
        }
        Ok(grid)
    }

    pub(super) fn push(
        &mut self,
        spec: LayerSpec,
        limits: PayloadLimits,
        payloads: Payloads,
        wide: Option<Arc<[Tile]>>,
    ) -> Result<LayerId, Error> {
        let (id, grid) = (LayerId(self.layers.len() as u8), self.grid_for(&spec)?);
        let (finer, errors, over) = Default::default();
        let layer =
            CatalogLayer { spec, grid, limits, finer, payloads, errors, error_max: TileError::UNKNOWN, over, wide };
        layer.check_reach(spec.reach)?;
        if let Some(coarser) = spec.role.parent().map(|coarser| &mut self.layers[coarser.index()]) {
            let over = (id, (coarser.spec.tile_m / spec.tile_m) as i32);
            coarser.finer = if spec.role.is_level() { Some(over) } else { coarser.finer };
            coarser.over.push(over);
        }
        self.layers.push(layer);
        Ok(id)
    }

    /// Returns the reach that it had.
    pub(super) fn set_reach(&mut self, layer: LayerId, reach: Reach) -> Result<Reach, Error> {
        let layer = self.layers.get_mut(layer.index()).ok_or(Error::UnknownLayer(layer))?;
        layer.check_reach(reach)?;
        Ok(std::mem::replace(&mut layer.spec.reach, reach))
    }

    /// Every layer, in the order that they were added.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = LayerId> + use<> {
        (0..self.layers.len()).map(|index| LayerId(index as u8))
    }

    /// Whether it has a layer of that number. A call that panics without one says so.
    pub fn has_layer(&self, layer: LayerId) -> bool {
        layer.index() < self.layers.len()
    }

    /// How a layer was described, with its present reach.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn spec(&self, layer: LayerId) -> &LayerSpec {
        &self.layers[layer.index()].spec
    }

    /// A layer's tiles.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn grid(&self, layer: LayerId) -> &Grid {
        &self.layers[layer.index()].grid
    }

    /// The layer's tile under `position`, whether or not it has a payload.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn key_at(&self, layer: LayerId, position: DVec3) -> Key {
        Key { layer, tile: Tile::at(flat(position), self.spec(layer).tile_m) }
    }

    /// The ground that a tile covers.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn square(&self, key: Key) -> Rect {
        key.tile.square(self.spec(key.layer).tile_m)
    }

    /// What is known about a payload, if there is one.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    #[inline]
    pub fn payload(&self, key: Key) -> Option<Payload> {
        self.layers[key.layer.index()].payload(key.tile)
    }

    /// The tile that `key` is drawn over.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn parent(&self, key: Key) -> Option<Key> {
        let layer = self.spec(key.layer).role.parent()?;
        Some(Key { layer, tile: Tile::at(self.square(key).centre(), self.spec(layer).tile_m) })
    }

    /// `key`, and then each of its ancestors in the LOD tree.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn lineage(&self, key: Key) -> impl Iterator<Item = Key> {
        std::iter::successors(Some(key), |&key| self.parent(key))
    }

    /// The tiles of the next finer level that replace `key`, row by row. `None` for the finest level.
    pub(crate) fn children(&self, key: Key) -> Option<impl Iterator<Item = Key> + use<>> {
        let (layer, per_side) = self.layers[key.layer.index()].finer?;
        Some(self.grid(layer).under(key.tile, per_side).tiles().map(move |tile| Key { layer, tile }))
    }

    /// The tiles of each LOD tree's coarsest level that cover some of `area`.
    pub(crate) fn roots(&self, area: Rect) -> impl Iterator<Item = Key> {
        let layers = self.layers().filter(|&layer| self.spec(layer).role.is_root());
        layers.flat_map(move |layer| self.grid(layer).within(area).tiles().map(move |tile| Key { layer, tile }))
    }

    /// The payloads that must be resident before `key` is read.
    pub(super) fn needs(&self, key: Key) -> impl Iterator<Item = Key> {
        let needed = self.spec(key.layer).needs.into_iter().flatten().map(move |layer| Key { layer, ..key });
        needed.filter(|&needed| self.may_exist(needed))
    }

    /// Lists start with this much room for a layer, so that a steady frame allocates nothing.
    pub(super) fn capacity(&self, layer: LayerId) -> usize {
        self.spec(layer).tiles_in_reach().min(self.grid(layer).count()).min(1 << 14)
    }

    /// The smallest memory budget that holds what is always resident and the ground under two vehicles, each of
    /// which can straddle three tiles by three.
    pub fn least_memory_bytes(&self) -> u64 {
        let ground = self.layers.iter().filter(|layer| layer.spec.role == Role::Ground);
        self.always_resident_bytes + 2 * 9 * ground.map(|layer| layer.limits.bytes).sum::<u64>()
    }
}
