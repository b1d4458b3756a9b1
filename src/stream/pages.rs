//! Layers that are listed a page at a time, so that a large world starts as soon as a small one.

use super::catalog::Payloads;
use super::{Catalog, Error, LayerSpec, Payload, PayloadLimits};
use crate::space::{Bounds, Grid, Key, LayerId, Tile};
use std::sync::{Arc, OnceLock};

/// Stands in for the heights of a tile that is not listed, and has no parent to bound it.
const ANY_HEIGHT_M: f64 = 1e9;

/// Row by row.
type Page = OnceLock<Box<[Option<Payload>]>>;

pub(super) struct Pages {
    grid: Grid,
    /// How many tiles lie along one page.
    per_side: i32,
    /// In the grid's order.
    all: Box<[Page]>,
}

impl Pages {
    fn of(&self, tile: Tile) -> Option<&Page> {
        let page = Tile { x: tile.x.div_euclid(self.per_side), z: tile.z.div_euclid(self.per_side) };
        Some(&self.all[self.grid.index(page)?])
    }

    pub fn payload(&self, tile: Tile) -> Option<Payload> {
        let [column, row] = [tile.x, tile.z].map(|index| index.rem_euclid(self.per_side));
        self.of(tile)?.get()?[(row * self.per_side + column) as usize]
    }
}

impl Catalog {
    /// Adds a layer whose tiles are not known yet. [`Self::list_page`] describes them, a square of `page_m` at a time.
    ///
    /// A tile that is not listed is never asked for, and its parent is drawn in its place. A pin waits for it. So list
    /// each page before a source's far radius reaches it, and those of each [pin](super::Streamer::pins) at once.
    pub fn add_paged_layer(&mut self, spec: LayerSpec, limits: PayloadLimits, page_m: f64) -> Result<LayerId, Error> {
        let (tiles, per_side) = (self.grid_for(&spec)?, page_m / spec.tile_m);
        if !(1.0..=4096.0).contains(&per_side) || per_side.fract() != 0.0 || tiles.count() > Self::TILES_MAX {
            return Err(Error::Layer("a paged layer has at most 16,777,216 tiles, and a whole number along a page"));
        }
        let grid = Grid::covering(self.area, page_m);
        let pages = Pages { grid, per_side: per_side as i32, all: grid.tiles().map(|_| Page::new()).collect() };
        self.push(spec, limits, Payloads::Paged(Arc::new(pages)), None)
    }

    /// Describes the tiles of one page, in this catalog and in every clone of it, such as the
    /// [streamer's](super::Streamer::catalog). Call it between frames. A page that is listed already stays as it is.
    pub fn list_page(
        &self,
        layer: LayerId,
        page: Tile,
        mut describe: impl FnMut(Tile) -> Option<Payload>,
    ) -> Result<(), Error> {
        let own = self.layers.get(layer.index()).ok_or(Error::UnknownLayer(layer))?;
        let Payloads::Paged(pages) = &own.payloads else { return Err(Error::Layer("only a paged layer has pages")) };
        let place = pages.grid.index(page).ok_or(Error::Layer("a page lies within the world"))?;
        let [columns, rows] = [page.x, page.z].map(|index| index * pages.per_side..(index + 1) * pages.per_side);
        let tiles = rows.flat_map(|z| columns.clone().map(move |x| Tile { x, z }));
        pages.all[place].get_or_init(|| tiles.map(|tile| own.grid.contains(tile).then(|| describe(tile))?).collect());
        Ok(())
    }

    /// Whether it is known if `key` has a payload. That is so of all but the tiles of a page that is still to come.
    pub fn is_listed(&self, key: Key) -> bool {
        self.layers.get(key.layer.index()).is_none_or(|layer| match &layer.payloads {
            Payloads::Paged(pages) if layer.grid.contains(key.tile) => {
                pages.of(key.tile).is_none_or(|page| page.get().is_some())
            }
            _ => true,
        })
    }

    /// Whether `key` has a payload, or may turn out to.
    pub(super) fn may_exist(&self, key: Key) -> bool {
        self.payload(key).is_some() || !self.is_listed(key)
    }

    /// A payload's bounds or, for a tile that is not [listed](Self::is_listed), the largest that they can be.
    #[inline]
    pub fn bounds(&self, key: Key) -> Option<Bounds> {
        let payload = self.layers.get(key.layer.index())?.payload(key.tile);
        payload.map(|payload| payload.bounds).or_else(|| self.largest_bounds(key))
    }

    fn largest_bounds(&self, key: Key) -> Option<Bounds> {
        if self.is_listed(key) {
            return None;
        }
        let ground = self.square(key).grown(self.layers[key.layer.index()].limits.overhang_m);
        let own = Bounds::over(ground, -ANY_HEIGHT_M, ANY_HEIGHT_M);
        let parent = self.parent(key).map_or(Some(own), |parent| self.bounds(parent))?;
        let [min, max] = [own.min, own.max].map(|corner| corner.max(parent.min).min(parent.max));
        Some(Bounds { min, max })
    }
}
