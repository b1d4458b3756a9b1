//! Tiles, and rectangular grids of them.

use super::{Bounds, Rect};
use glam::DVec2;

/// A square's place in a grid: `floor(position / tile size)` on each axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tile {
    /// Counts eastward.
    pub x: i32,
    /// Counts southward.
    pub z: i32,
}

impl Tile {
    /// The tile under `spot`.
    pub fn at(spot: DVec2, tile_m: f64) -> Self {
        let index = (spot / tile_m).floor();
        Self { x: index.x as i32, z: index.y as i32 }
    }

    /// The tile that holds it, in a grid whose tiles are `per_side` times as wide.
    pub(crate) fn within(self, per_side: i32) -> Self {
        Self { x: self.x.div_euclid(per_side), z: self.z.div_euclid(per_side) }
    }

    /// Its north-west corner, which its payloads are measured from.
    pub fn corner(self, tile_m: f64) -> DVec2 {
        DVec2::new(self.x.into(), self.z.into()) * tile_m
    }

    /// The ground that it covers.
    pub fn square(self, tile_m: f64) -> Rect {
        Rect { min: self.corner(tile_m), max: self.corner(tile_m) + tile_m }
    }
}

/// One layer of a world. Layers are numbered in the order that they were described.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LayerId(pub(crate) u8);

impl LayerId {
    /// Its number, from zero.
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// The name of one payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Which kind of payload.
    pub layer: LayerId,
    /// Where, in that layer's grid. In a tree it holds the node's [id](Self::id) instead.
    pub tile: Tile,
}

impl Key {
    /// The key of the node that a tree calls `id`.
    pub fn node(layer: LayerId, id: u64) -> Self {
        Self { layer, tile: Tile { x: id as i32, z: (id >> 32) as i32 } }
    }

    /// What its tree calls the node.
    pub fn id(self) -> u64 {
        u64::from(self.tile.z as u32) << 32 | u64::from(self.tile.x as u32)
    }
}

/// A rectangle of tiles of one size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    tile_m: f64,
    min: Tile,
    /// One past the last tile on each axis.
    end: Tile,
}

impl Grid {
    /// The tiles that cover some of `area`.
    pub fn covering(area: Rect, tile_m: f64) -> Self {
        // Far enough to be no limit, and near enough that the difference of two indices fits.
        const INDEX_MAX: f64 = (1 << 30) as f64;
        let tile = |index: DVec2| {
            let [x, z] = index.to_array().map(|index| index.clamp(-INDEX_MAX, INDEX_MAX) as i32);
            Tile { x, z }
        };
        Self { tile_m, min: tile((area.min / tile_m).floor()), end: tile((area.max / tile_m).ceil()) }
    }

    /// The side of one tile.
    pub fn tile_m(&self) -> f64 {
        self.tile_m
    }

    /// How many tiles it has.
    pub fn count(&self) -> usize {
        self.columns().saturating_mul(self.end.z.saturating_sub(self.min.z).max(0) as usize)
    }

    fn columns(&self) -> usize {
        self.end.x.saturating_sub(self.min.x).max(0) as usize
    }

    /// Whether `tile` is one of its own.
    pub fn contains(&self, tile: Tile) -> bool {
        (self.min.x..self.end.x).contains(&tile.x) && (self.min.z..self.end.z).contains(&tile.z)
    }

    /// Where `tile` comes in [`Self::tiles`], if it is in the grid.
    #[inline]
    pub fn index(&self, tile: Tile) -> Option<usize> {
        self.contains(tile).then(|| (tile.z - self.min.z) as usize * self.columns() + (tile.x - self.min.x) as usize)
    }

    /// Row by row from the north-west.
    pub fn tiles(&self) -> impl Iterator<Item = Tile> + use<> {
        let Self { min, end, .. } = *self;
        (min.z..end.z).flat_map(move |z| (min.x..end.x).map(move |x| Tile { x, z }))
    }

    /// The tile that follows `before` in [`Self::tiles`], or with `None` the first.
    #[inline]
    pub(crate) fn after(&self, before: Option<Tile>) -> Option<Tile> {
        let next = match before {
            None => self.min,
            Some(Tile { x, z }) if x + 1 < self.end.x => Tile { x: x + 1, z },
            Some(Tile { z, .. }) => Tile { x: self.min.x, z: z + 1 },
        };
        self.contains(next).then_some(next)
    }

    /// The part of the grid that covers some of `area`.
    pub fn within(&self, area: Rect) -> Self {
        let Self { min, end, .. } = Self::covering(area, self.tile_m);
        self.between(min, end)
    }

    /// The part of the grid under a tile that is `per_side` of its own across.
    pub(crate) fn under(&self, tile: Tile, per_side: i32) -> Self {
        let corner =
            |by: i32| Tile { x: (tile.x + by).saturating_mul(per_side), z: (tile.z + by).saturating_mul(per_side) };
        self.between(corner(0), corner(1))
    }

    fn between(&self, min: Tile, end: Tile) -> Self {
        let min = Tile { x: min.x.max(self.min.x), z: min.z.max(self.min.z) };
        Self { tile_m: self.tile_m, min, end: Tile { x: end.x.min(self.end.x), z: end.z.min(self.end.z) } }
    }

    /// Like [`Self::within`], with the tiles that only touch its edge.
    pub fn touching(&self, area: Rect) -> Self {
        self.within(area.grown(1e-6))
    }
}

/// The 3D bounds of each tile of a layer, which may overhang the tile's square.
pub struct TileBounds {
    grid: Grid,
    bounds_of: Box<dyn Fn(Tile) -> Option<Bounds> + Send + Sync>,
    overhang_m: f64,
}

impl TileBounds {
    /// It keeps a copy of each.
    pub fn new(grid: Grid, bounds_of: impl FnMut(Tile) -> Option<Bounds>) -> Self {
        let all: Vec<_> = grid.tiles().map(bounds_of).collect();
        Self::computed(grid, move |tile| all[grid.index(tile)?])
    }

    pub fn computed(grid: Grid, bounds_of: impl Fn(Tile) -> Option<Bounds> + Send + Sync + 'static) -> Self {
        let overhang = |tile: Tile| Some(bounds_of(tile)?.overhang_m(&tile.square(grid.tile_m)));
        let overhang_m = grid.tiles().filter_map(overhang).fold(0.0, f64::max);
        Self { grid, bounds_of: Box::new(bounds_of), overhang_m }
    }

    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    pub fn get(&self, tile: Tile) -> Option<Bounds> {
        (self.bounds_of)(tile)
    }

    /// The tiles whose bounds meet `volume`.
    pub fn meeting(&self, volume: Bounds) -> impl Iterator<Item = Tile> {
        let near = self.grid.touching(volume.footprint().grown(self.overhang_m));
        near.tiles().filter(move |&tile| self.get(tile).is_some_and(|bounds| bounds.meets(&volume)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use glam::DVec3;

    #[test]
    fn tiles_west_and_north_of_the_origin_round_down() {
        assert_eq!(Tile::at(DVec2::new(-0.1, 63.9), 64.0), Tile { x: -1, z: 0 });
    }

    #[test]
    fn a_grid_numbers_its_tiles_in_the_order_it_lists_them() {
        let grid = Grid::covering(Rect::around(DVec2::ZERO, DVec2::new(100.0, 64.0)), 64.0);
        assert_eq!(grid.count(), 8);
        assert!(grid.tiles().enumerate().all(|(index, tile)| grid.index(tile) == Some(index)));
        assert_eq!(grid.index(Tile { x: 2, z: 0 }), None);
    }

    #[test]
    fn an_overhanging_tile_is_found_from_its_neighbour() {
        let grid = Grid::covering(Rect::around(DVec2::ZERO, DVec2::splat(256.0)), 64.0);
        let wide = Tile { x: 0, z: 0 };
        let bounds = TileBounds::new(grid, |tile| {
            let (overhang_m, top_m) = if tile == wide { (30.0, 90.0) } else { (0.0, 0.0) };
            Some(Bounds::over(tile.square(64.0).grown(overhang_m), -1.0, top_m))
        });
        let met: Vec<_> = bounds.meeting(Bounds::around(DVec3::new(90.0, 50.0, 30.0), 1.0)).collect();
        assert_eq!(met, [wide]);
    }
}
