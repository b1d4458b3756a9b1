//! The city's layers, and how each one is cut into tiles.

use super::FORMAT;
use crate::space::{Grid, Key, LayerId, Rect, Tile};
use glam::DVec2;

/// The height of the water. Streets are at zero.
pub const SEA_LEVEL_M: f64 = -2.0;
/// A radius that holds the largest city, from anywhere in it.
pub const EVERYWHERE_M: f64 = 50_000.0;

/// The kinds of payload in a city. Streamed layers come first, each after its parent and its pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    /// A page of the index that lists the blocks under one tile of the skyline.
    BlockIndex,
    /// A page of the index that lists the cells of one district.
    Index,
    Skyline,
    District,
    Block,
    Geometry,
    Detail,
    Collision,
    Nav,
    Entities,
    Audio,
    /// The finest levels of a cell's map of light and weather. Its block has the coarser ones.
    GroundMap,
    /// The heights of what hides the city behind it.
    Sight,
    /// The city from above, for the map and for traces.
    Picture,
    /// The backdrop, which is drawn wherever no tile is.
    CoarseSkyline,
    /// Its name in files is `atlas`.
    Metadata,
}

impl Layer {
    pub const ALL: [Self; 16] = {
        use Layer::*;
        [
            BlockIndex,
            Index,
            Skyline,
            District,
            Block,
            Geometry,
            Detail,
            Collision,
            Nav,
            Entities,
            Audio,
            GroundMap,
            Sight,
            Picture,
            CoarseSkyline,
            Metadata,
        ]
    };
    /// Those of the streamer's catalog. Before format 3, some of them are [whole](Self::is_whole_in) instead.
    pub const STREAMED: [Self; 14] = *Self::ALL.first_chunk().unwrap();
    /// Those that hold the city itself, from its districts down.
    pub const CONTENT: [Self; 9] = *Self::ALL.first_chunk::<12>().unwrap().last_chunk().unwrap();
    /// Those that have radii among the settings.
    pub const WITH_RADII: [Self; 8] = *Self::CONTENT.first_chunk().unwrap();
    pub const DRAWN: [Self; 6] =
        [Self::Skyline, Self::District, Self::Block, Self::Geometry, Self::Detail, Self::GroundMap];

    pub fn name(self) -> &'static str {
        [
            "block_index",
            "index",
            "skyline",
            "district",
            "block",
            "geometry",
            "detail",
            "collision",
            "nav",
            "entities",
            "audio",
            "ground_map",
            "sight",
            "picture",
            "coarse_skyline",
            "atlas",
        ][self as usize]
    }

    /// What traces call a payload.
    pub fn name_of(key: Key) -> String {
        format!("{}/{}/{}", Self::of(key).name(), key.tile.x, key.tile.z)
    }

    /// The layer whose radii it has. By radius, all of a map's levels load with their cell.
    pub fn radii_of(self) -> Self {
        if self == Self::GroundMap { Self::Geometry } else { self }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|layer| layer.name() == name)
    }

    pub fn id(self) -> LayerId {
        LayerId(self as u8)
    }

    pub fn of(key: Key) -> Self {
        Self::ALL[key.layer.index()]
    }

    pub fn at(self, tile: Tile) -> Key {
        Key { layer: self.id(), tile }
    }

    /// The payload of a layer that has only one.
    pub fn whole(self) -> Key {
        self.at(Tile::default())
    }

    pub fn is_page(self) -> bool {
        self <= Self::Index
    }

    /// Whether packs of `format` have any of it.
    pub fn is_in(self, format: u32) -> bool {
        match self {
            Self::BlockIndex => format >= 3,
            Self::Index | Self::Sight | Self::Picture | Self::CoarseSkyline => format >= 2,
            _ => true,
        }
    }

    /// Whether packs of `format` have only one payload of it, which stands for the whole city.
    pub fn is_whole_in(self, format: u32) -> bool {
        self >= Self::CoarseSkyline || (format < 3 && matches!(self, Self::Skyline | Self::Sight | Self::Picture))
    }

    /// The side of its tiles in packs of `format`, in cells. It is a power of two.
    #[inline]
    pub fn cells_a_side(self, format: u32) -> i32 {
        match self {
            Self::BlockIndex | Self::Skyline | Self::Picture => 16,
            Self::Index | Self::District | Self::Sight if format < 3 => 16,
            Self::Index | Self::District | Self::Sight => 8,
            Self::Block if format < 3 => 4,
            Self::Block => 2,
            _ => 1,
        }
    }

    /// The near and far radii that a streamed layer has by default.
    pub fn default_radii_m(self) -> [f64; 2] {
        match self {
            Self::Skyline => [EVERYWHERE_M; 2],
            Self::District => [1000.0, 4000.0],
            Self::Block => [500.0, 1800.0],
            Self::Geometry | Self::GroundMap => [150.0, 800.0],
            Self::Detail => [150.0, 400.0],
            Self::Collision => [150.0, 300.0],
            Self::Nav => [130.0, 200.0],
            Self::Entities => [100.0, 170.0],
            Self::Audio => [100.0, 100.0],
            Self::Sight => [500.0, 500.0],
            _ => [0.0; 2],
        }
    }

    /// The next finer level of the LOD tree. A merged tile has one index range for each of its tiles of that layer.
    pub fn finer(self) -> Option<Self> {
        match self {
            Self::CoarseSkyline => Some(Self::Skyline),
            Self::Skyline => Some(Self::District),
            Self::District => Some(Self::Block),
            Self::Block => Some(Self::Geometry),
            _ => None,
        }
    }
}

/// A city's size and place and its pack's format, from which every layer's grid follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub cell_m: f64,
    pub side_m: f64,
    /// The origin, unless a test has moved the city away to look for rounding errors.
    pub centre: DVec2,
    pub format: u32,
}

impl Layout {
    /// As a bake has it.
    pub fn new(cell_m: f64, side_m: f64) -> Self {
        Self { cell_m, side_m, centre: DVec2::ZERO, format: FORMAT }
    }

    pub fn area(&self) -> Rect {
        Rect::around(self.centre, DVec2::splat(self.side_m / 2.0))
    }

    pub fn is_whole(&self, layer: Layer) -> bool {
        layer.is_whole_in(self.format)
    }

    /// The payload that is drawn wherever no tile is.
    pub fn backdrop(&self) -> Key {
        if self.is_whole(Layer::Skyline) { Layer::Skyline } else { Layer::CoarseSkyline }.whole()
    }

    /// The whole layers that a game holds from start to end.
    pub fn always_resident(&self) -> impl Iterator<Item = Layer> + use<> {
        let (format, backdrop) = (self.format, Layer::of(self.backdrop()));
        let is_held = move |&layer: &Layer| layer != Layer::CoarseSkyline || layer == backdrop;
        Layer::ALL.into_iter().filter(move |layer| layer.is_in(format) && layer.is_whole_in(format)).filter(is_held)
    }

    /// The layer of the pages that list `layer`. `None` if the index's root does.
    #[inline]
    pub fn pages_of(&self, layer: Layer) -> Option<Layer> {
        let pages = match layer {
            Layer::Block => Layer::BlockIndex,
            _ if (Layer::Geometry..=Layer::GroundMap).contains(&layer) => Layer::Index,
            _ => return None,
        };
        pages.is_in(self.format).then_some(pages)
    }

    #[inline]
    pub fn page_of(&self, key: Key) -> Option<Key> {
        let (layer, pages) = (Layer::of(key), self.pages_of(Layer::of(key))?);
        let halvings = pages.cells_a_side(self.format).ilog2() - layer.cells_a_side(self.format).ilog2();
        Some(pages.at(Tile { x: key.tile.x >> halvings, z: key.tile.z >> halvings }))
    }

    pub fn tile_m(&self, layer: Layer) -> f64 {
        self.cell_m * f64::from(layer.cells_a_side(self.format))
    }

    /// A whole layer has the one tile (0, 0).
    pub fn grid(&self, layer: Layer) -> Grid {
        match self.is_whole(layer) {
            true => Grid::covering(Tile::default().square(self.side_m), self.side_m),
            false => Grid::covering(self.area(), self.tile_m(layer)),
        }
    }

    /// Of a streamed layer's tile.
    pub fn square(&self, key: Key) -> Rect {
        key.tile.square(self.tile_m(Layer::of(key)))
    }

    /// The spot that a payload's coordinates are measured from.
    #[inline]
    pub fn anchor(&self, key: Key) -> DVec2 {
        if self.is_whole(Layer::of(key)) { self.centre } else { self.square(key).min }
    }

    /// The part of the city that a payload stands for.
    pub fn extent(&self, key: Key) -> Rect {
        self.square(key).overlap(&self.area()).filter(|_| !self.is_whole(Layer::of(key))).unwrap_or(self.area())
    }

    /// The level whose tiles replace parts of `level`. Format 2's coarse skyline is a stand-in for its skyline.
    pub fn finer(&self, level: Layer) -> Option<Layer> {
        level.finer().and_then(|finer| if self.is_whole(finer) { finer.finer() } else { Some(finer) })
    }

    /// The tiles of the next finer level under `key`, in the order of its index ranges.
    pub fn children(&self, key: Key) -> Option<Grid> {
        Some(self.grid(self.finer(Layer::of(key))?).within(self.extent(key)))
    }
}
