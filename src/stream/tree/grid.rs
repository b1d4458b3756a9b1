//! Grids of square tiles, as one way to describe a world. Their tiles are listed at once, computed, or listed a page at
//! a time.

use super::{Catalog, CatalogLayer, LayerSpec, Node, Nodes, Payload, Refine, Role, TileError};
use crate::space::{Bounds, Grid, Key, LayerId, Rect, Tile, flat};
use crate::stream::Error;
use glam::DVec3;
use std::sync::{Arc, OnceLock};

/// Stands in for the heights of a tile that is not listed, and has no parent to bound it.
const ANY_HEIGHT_M: f64 = 1e9;

/// The most that any payload of a computed or paged layer comes to. The streamer cannot look at them all to find out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PayloadLimits {
    /// In memory. For ground, it sets the [least memory budget](Catalog::least_memory_bytes).
    pub bytes: u64,
    /// How far its bounds reach past the sides of its tile.
    pub overhang_m: f64,
}

#[derive(Clone)]
enum Payloads {
    /// In the grid's order, and then the tiles that are [wide](is_wide).
    Listed(Arc<[Option<Payload>]>, Arc<[Tile]>),
    Computed(Arc<dyn Fn(Tile) -> Option<Payload> + Send + Sync>),
    Paged(Arc<Pages>),
}

/// Row by row.
type Page = OnceLock<Box<[Option<Payload>]>>;

struct Pages {
    grid: Grid,
    /// How many tiles lie along one page.
    per_side: i32,
    /// In the grid's order.
    all: Box<[Page]>,
}

impl Pages {
    fn of(&self, tile: Tile) -> Option<&Page> {
        Some(&self.all[self.grid.index(tile.within(self.per_side))?])
    }

    fn payload(&self, tile: Tile) -> Option<Payload> {
        let [column, row] = [tile.x, tile.z].map(|index| index.rem_euclid(self.per_side));
        self.of(tile)?.get()?[(row * self.per_side + column) as usize]
    }
}

/// Pages that are payloads themselves, and so come and go.
#[derive(Clone)]
struct StreamedPages {
    layer: LayerId,
    /// How many tiles lie along one page.
    per_side: i32,
    is_registered: Arc<dyn Fn(Tile) -> bool + Send + Sync>,
}

/// The nodes of one layer.
#[derive(Clone)]
pub(super) struct Tiles {
    pub grid: Grid,
    /// How many lie along a tile of the layer that they are drawn over.
    pub per_parent: i32,
    payloads: Payloads,
    pages: Option<StreamedPages>,
    errors: Option<Arc<dyn Fn(Tile) -> TileError + Send + Sync>>,
}

/// Whether a tile draws something so far outside its square that it must be wanted by that too. A long object's level
/// has to follow its nearest part.
pub(super) fn is_wide(spec: &LayerSpec, overhang_m: f64) -> bool {
    spec.role.is_drawn() && overhang_m > spec.tile_m / 2.0
}

impl Tiles {
    #[inline]
    pub fn payload(&self, tile: Tile) -> Option<Payload> {
        match &self.payloads {
            Payloads::Listed(all, _) => all[self.grid.index(tile)?],
            Payloads::Computed(describe) => self.grid.contains(tile).then(|| describe(tile))?,
            Payloads::Paged(pages) => pages.payload(tile),
        }
    }

    #[inline]
    pub fn error(&self, tile: Tile) -> TileError {
        self.errors.as_ref().map_or(TileError::UNKNOWN, |describe| describe(tile))
    }

    #[inline]
    pub fn node(&self, tile: Tile) -> Option<Node> {
        Some(Node::new(self.payload(tile)?, self.error(tile), Refine::Parts))
    }

    /// The tiles whose squares touch `area`, and any wide ones that may. More than [`Catalog::TILES_MAX`] give none.
    pub fn near(&self, layer: &CatalogLayer, area: Rect) -> impl Iterator<Item = Tile> {
        let overhang_m = layer.limits.overhang_m;
        let (near, wide) = match &self.payloads {
            Payloads::Listed(_, wide) => (self.grid.touching(area), &wide[..]),
            _ if is_wide(&layer.spec, overhang_m) => (self.grid.touching(area.grown(overhang_m)), &[][..]),
            _ => (self.grid.touching(area), &[][..]),
        };
        let within_limit = near.tiles().take_while(move |_| near.count() <= Catalog::TILES_MAX);
        within_limit.chain(wide.iter().copied().filter(move |&tile| !near.contains(tile)))
    }
}

impl Catalog {
    /// The most tiles in one layer that is [listed](Self::add_layer).
    pub const TILES_MAX: usize = 1 << 24;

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
        let (mut limits, mut wide) = (PayloadLimits::default(), Vec::new());
        for (tile, payload) in grid.tiles().zip(all.iter()).filter_map(|(tile, payload)| Some((tile, (*payload)?))) {
            let (square, above) = (tile.square(spec.tile_m), spec.role.parent());
            let parent = above.map(|layer| Key { layer, tile: Tile::at(square.centre(), self.spec(layer).tile_m) });
            if parent.is_some_and(|parent| self.payload(parent).is_none()) {
                return Err(Error::Layer("each tile lies within a tile of the level that it is drawn over"));
            }
            limits.bytes = limits.bytes.max(payload.bytes);
            limits.overhang_m = limits.overhang_m.max(payload.bounds.overhang_m(&square));
            wide.extend(is_wide(&spec, payload.bounds.overhang_m(&square)).then_some(tile));
        }
        self.add_tiles(spec, limits, Payloads::Listed(all, wide.into()))
    }

    /// Adds a layer that is never listed, so that its memory follows what is wanted and not the size of the world.
    ///
    /// `describe` is called often for tiles near a source, so it must be quick and always give the same answer. A tile
    /// whose parent has no payload is never drawn.
    pub fn add_computed_layer(
        &mut self,
        spec: LayerSpec,
        limits: PayloadLimits,
        describe: impl Fn(Tile) -> Option<Payload> + Send + Sync + 'static,
    ) -> Result<LayerId, Error> {
        self.add_tiles(spec, limits, Payloads::Computed(Arc::new(describe)))
    }

    /// Adds a layer whose tiles are not known yet. [`Self::list_page`] describes them, a square of `page_m` at a time.
    ///
    /// A tile that is not listed is never asked for, and its parent is drawn in its place. A pin waits for it. So list
    /// each page before a source's far radius reaches it, and those of each [pin](crate::stream::Streamer::pins) at once.
    pub fn add_paged_layer(&mut self, spec: LayerSpec, limits: PayloadLimits, page_m: f64) -> Result<LayerId, Error> {
        let (tiles, per_side) = (self.grid_for(&spec)?, page_m / spec.tile_m);
        if !(1.0..=4096.0).contains(&per_side) || per_side.fract() != 0.0 || tiles.count() > Self::TILES_MAX {
            return Err(Error::Layer("a paged layer has at most 16,777,216 tiles, and a whole number along a page"));
        }
        let grid = Grid::covering(self.area, page_m);
        let pages = Pages { grid, per_side: per_side as i32, all: grid.tiles().map(|_| Page::new()).collect() };
        self.add_tiles(spec, limits, Payloads::Paged(Arc::new(pages)))
    }

    /// Says that the tiles of a computed layer are described by the payloads of `pages`, so that an index need not be
    /// held whole. That is an earlier layer of [`Role::Shared`], with larger tiles.
    ///
    /// The streamer then loads each page before its tiles can be wanted, keeps it while any of them holds memory, and
    /// lets it go when it is far away. `is_registered` says whether the host has a page now. The tiles of one that it
    /// lacks are not [listed](Self::is_listed), and must be described as `None`.
    ///
    /// A page's [error](Self::set_errors), if it has one, is the largest of its levels' tiles.
    pub fn set_pages(
        &mut self,
        layer: LayerId,
        pages: LayerId,
        is_registered: impl Fn(Tile) -> bool + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.layers.get(layer.index()).ok_or(Error::UnknownLayer(layer))?;
        let is_sound = pages < layer && self.tiles(pages).is_some() && self.spec(pages).role == Role::Shared;
        let per_side = is_sound.then(|| self.spec(pages).tile_m / self.spec(layer).tile_m);
        match (&mut self.layers[layer.index()].nodes, per_side.filter(|per_side| per_side.fract() == 0.0)) {
            (Nodes::Tiles(Tiles { payloads: Payloads::Computed(_), pages: own, .. }), Some(per_side)) => {
                let is_registered = Arc::new(is_registered);
                *own = Some(StreamedPages { layer: pages, per_side: per_side as i32, is_registered });
                Ok(())
            }
            _ => Err(Error::Layer(
                "a computed layer's pages are an earlier, shared grid with a multiple of its tile size",
            )),
        }
    }

    /// The payload that describes a tile, if its layer has [pages that are streamed](Self::set_pages).
    #[inline]
    pub fn page_of(&self, key: Key) -> Option<Key> {
        let pages = self.tiles(key.layer)?.pages.as_ref()?;
        Some(Key { layer: pages.layer, tile: key.tile.within(pages.per_side) })
    }

    /// The [page](Self::page_of) that a tile waits for, if that has yet to come.
    pub fn missing_page(&self, key: Key) -> Option<Key> {
        self.page_of(key).filter(|_| !self.is_listed(key))
    }

    /// The layer whose payloads describe the tiles of `layer`.
    pub(in crate::stream) fn pages_of(&self, layer: LayerId) -> Option<LayerId> {
        Some(self.tiles(layer)?.pages.as_ref()?.layer)
    }

    /// The layers whose tiles the payloads of `pages` describe.
    pub(in crate::stream) fn listed_by(&self, pages: LayerId) -> impl Iterator<Item = LayerId> {
        self.layers().filter(move |&layer| self.pages_of(layer) == Some(pages))
    }

    /// The grid of a new layer, if it fits those that are there.
    fn grid_for(&self, spec: &LayerSpec) -> Result<Grid, Error> {
        let require = |holds: bool, rule| holds.then_some(()).ok_or(Error::Layer(rule));
        let grid = Grid::covering(self.area, spec.tile_m);
        require(spec.tile_m > 0.0 && grid.count() > 0, "a layer needs a positive tile size, and at least one tile")?;
        let same_tiles = |&needed: &LayerId| self.tiles(needed).is_some() && self.spec(needed).tile_m == spec.tile_m;
        require(spec.needs.iter().flatten().all(same_tiles), "a layer needs only earlier layers of its tile size")?;
        if let Some(parent) = spec.role.parent() {
            let is_level = self.tiles(parent).is_some() && self.spec(parent).role.is_level();
            require(is_level, "a layer is drawn over a level of a grid that was added before it")?;
            let above = &self.layers[parent.index()];
            require(above.spec.tile_m % spec.tile_m == 0.0, "a level's tile size is a multiple of its children's")?;
            require(!spec.role.is_level() || above.finer.is_none(), "a level has at most one finer level")?;
        }
        Ok(grid)
    }

    fn add_tiles(&mut self, spec: LayerSpec, limits: PayloadLimits, payloads: Payloads) -> Result<LayerId, Error> {
        let grid = self.grid_for(&spec)?;
        let per_parent = spec.role.parent().map_or(1, |parent| (self.spec(parent).tile_m / spec.tile_m) as i32);
        let id =
            self.push(spec, limits, Nodes::Tiles(Tiles { grid, per_parent, payloads, pages: None, errors: None }))?;
        if let Some(parent) = spec.role.parent().map(|parent| &mut self.layers[parent.index()]) {
            parent.finer = if spec.role.is_level() { Some(id) } else { parent.finer };
            parent.over.push(id);
        }
        Ok(id)
    }

    /// Describes the tiles of one page, in this catalog and in every clone of it, such as the
    /// [streamer's](crate::stream::Streamer::catalog). A page that is listed already stays as it is.
    pub fn list_page(
        &self,
        layer: LayerId,
        page: Tile,
        mut describe: impl FnMut(Tile) -> Option<Payload>,
    ) -> Result<(), Error> {
        self.layers.get(layer.index()).ok_or(Error::UnknownLayer(layer))?;
        let Some(Tiles { payloads: Payloads::Paged(pages), grid, .. }) = self.tiles(layer) else {
            return Err(Error::Layer("only a paged layer has pages"));
        };
        let place = pages.grid.index(page).ok_or(Error::Layer("a page lies within the world"))?;
        let [columns, rows] = [page.x, page.z].map(|index| index * pages.per_side..(index + 1) * pages.per_side);
        let tiles = rows.flat_map(|z| columns.clone().map(move |x| Tile { x, z }));
        if pages.all[place].get().is_none() {
            _ = pages.all[place].set(tiles.map(|tile| grid.contains(tile).then(|| describe(tile))?).collect());
            self.note_change();
        }
        Ok(())
    }

    /// Gives the errors of a drawn layer's tiles, for streaming [by sight](crate::stream::By::Sight). Without them,
    /// each is needed out to the layer's far radius. `describe` is called often, so it must be quick.
    ///
    /// In a computed or paged layer, a tile's error is taken to be no larger than its parent's. If it can be, call
    /// [`Self::set_error_max`] afterward.
    pub fn set_errors(
        &mut self,
        layer: LayerId,
        describe: impl Fn(Tile) -> TileError + Send + Sync + 'static,
    ) -> Result<(), Error> {
        let own = self.layers.get_mut(layer.index()).ok_or(Error::UnknownLayer(layer))?;
        let Nodes::Tiles(tiles) = &mut own.nodes else { return Err(Error::Layer("a tree's nodes have their errors")) };
        own.error_max_m = match tiles.payloads {
            Payloads::Listed(..) => Some(tiles.grid.tiles().map(|tile| describe(tile).error_m).fold(0.0, f64::max)),
            _ => own.error_max_m.filter(|given_m| given_m.is_finite()),
        };
        tiles.errors = Some(Arc::new(describe));
        Ok(())
    }

    /// Says that a node of the layer can have an error of up to `error_m`, whatever its parent's is.
    pub fn set_error_max(&mut self, layer: LayerId, error_m: f64) -> Result<(), Error> {
        self.layers.get_mut(layer.index()).ok_or(Error::UnknownLayer(layer))?.error_max_m = Some(error_m);
        Ok(())
    }

    /// `None` for a tree, and for a layer that is not in the catalog.
    #[inline]
    pub(super) fn tiles(&self, layer: LayerId) -> Option<&Tiles> {
        match &self.layers.get(layer.index())?.nodes {
            Nodes::Tiles(tiles) => Some(tiles),
            Nodes::Tree(_) => None,
        }
    }

    /// A layer's tiles.
    ///
    /// # Panics
    ///
    /// If the layer is a tree.
    pub fn grid(&self, layer: LayerId) -> &Grid {
        &self.tiles(layer).expect("the layer is a grid of this catalog").grid
    }

    /// The tile of a grid under `position`, whether or not it has a payload.
    pub fn key_at(&self, layer: LayerId, position: DVec3) -> Key {
        Key { layer, tile: Tile::at(flat(position), self.grid(layer).tile_m()) }
    }

    /// The ground that a grid's tile covers.
    pub fn square(&self, key: Key) -> Rect {
        key.tile.square(self.grid(key.layer).tile_m())
    }

    /// Whether it is known if `key` has a payload. That is so of all but the tiles of a page that is still to come.
    pub fn is_listed(&self, key: Key) -> bool {
        match self.tiles(key.layer) {
            Some(Tiles { payloads: Payloads::Paged(pages), grid, .. }) if grid.contains(key.tile) => {
                pages.of(key.tile).is_none_or(|page| page.get().is_some())
            }
            Some(Tiles { pages: Some(pages), grid, .. }) if grid.contains(key.tile) => {
                (pages.is_registered)(key.tile.within(pages.per_side))
            }
            _ => true,
        }
    }

    /// The largest that the bounds of a tile can be, if it is not listed.
    #[cold]
    pub(super) fn largest_bounds(&self, key: Key) -> Option<Bounds> {
        if self.is_listed(key) {
            return None;
        }
        let ground = self.square(key).grown(self.layers[key.layer.index()].limits.overhang_m);
        let own = Bounds::over(ground, -ANY_HEIGHT_M, ANY_HEIGHT_M);
        let parent = self.parent(key).map_or(Some(own), |parent| self.bounds(parent))?;
        let [min, max] = [own.min, own.max].map(|corner| corner.max(parent.min).min(parent.max));
        Some(Bounds { min, max })
    }

    /// The parts of the backdrop that cover some of `area`: the tiles of each grid's coarsest level.
    pub(crate) fn backdrop_parts(&self, area: Rect) -> impl Iterator<Item = Key> {
        self.layers().filter(|&layer| self.has_backdrop(layer)).flat_map(move |layer| self.roots(layer, area))
    }

    pub(in crate::stream) fn has_backdrop(&self, layer: LayerId) -> bool {
        self.spec(layer).role.is_root() && !self.is_tree(layer)
    }

    /// The tiles of a grid's next finer level that replace `key`, row by row. `None` if there is no such level.
    #[inline]
    pub(crate) fn finer_tiles(&self, key: Key) -> Option<impl Iterator<Item = Key>> {
        Some(self.children(key, self.layers[key.layer.index()].finer?))
    }
}
