//! The city's layers, and how each one is cut into tiles.

use crate::space::{Grid, Key, LayerId, Rect, Tile};
use glam::DVec2;

/// The height of the water. Streets are at zero.
pub const SEA_LEVEL_M: f64 = -2.0;

/// The kinds of payload in a city. Streamed layers come first, each after its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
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
    Skyline,
    /// Its name in files is `atlas`.
    Metadata,
    /// The heights of what hides the city behind it.
    Sight,
    /// The city from above, for the map and for traces.
    Picture,
    /// Over a network, it is drawn until the skyline has come.
    CoarseSkyline,
    /// A page of the index, which lists the cells of one district.
    Index,
}

impl Layer {
    pub const ALL: [Self; 15] = {
        use Layer::*;
        [
            District,
            Block,
            Geometry,
            Detail,
            Collision,
            Nav,
            Entities,
            Audio,
            GroundMap,
            Skyline,
            Metadata,
            Sight,
            Picture,
            CoarseSkyline,
            Index,
        ]
    };
    pub const STREAMED: [Self; 9] = *Self::ALL.first_chunk().unwrap();
    /// Those that have radii of their own.
    pub const WITH_RADII: [Self; 8] = *Self::ALL.first_chunk().unwrap();
    pub const DRAWN: [Self; 5] = [Self::District, Self::Block, Self::Geometry, Self::Detail, Self::GroundMap];
    /// Those that are listed in the pages of the index: the ones that have a tile for each cell.
    pub const PAGED: [Self; 7] = *Self::STREAMED.last_chunk().unwrap();
    /// Those that count against the memory budget, and so are in traces.
    pub const BUDGETED: [Self; 13] = *Self::ALL.first_chunk().unwrap();
    pub const ALWAYS_RESIDENT: [Self; 4] = *Self::BUDGETED.last_chunk().unwrap();

    pub fn name(self) -> &'static str {
        [
            "district",
            "block",
            "geometry",
            "detail",
            "collision",
            "nav",
            "entities",
            "audio",
            "ground_map",
            "skyline",
            "atlas",
            "sight",
            "picture",
            "coarse_skyline",
            "index",
        ][self as usize]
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

    /// Whether it has only one payload, which stands for the whole city.
    pub fn is_whole(self) -> bool {
        (Self::Skyline..=Self::CoarseSkyline).contains(&self)
    }

    pub fn is_paged(self) -> bool {
        (Self::Geometry..=Self::GroundMap).contains(&self)
    }

    /// The page of the index that lists a cell.
    pub fn page_of(cell: Tile) -> Key {
        let cells = Self::Index.cells_a_side() as i32;
        Self::Index.at(Tile { x: cell.x.div_euclid(cells), z: cell.z.div_euclid(cells) })
    }

    /// The payload of a layer that has only one.
    pub fn whole(self) -> Key {
        self.at(Tile::default())
    }

    /// The near and far radii that a streamed layer has by default.
    pub fn default_radii_m(self) -> [f64; 2] {
        match self {
            Self::District => [1000.0, 4000.0],
            Self::Block => [500.0, 1800.0],
            Self::Geometry | Self::GroundMap => [150.0, 800.0],
            Self::Detail => [150.0, 400.0],
            Self::Collision => [150.0, 300.0],
            Self::Nav => [130.0, 200.0],
            Self::Entities => [100.0, 170.0],
            Self::Audio => [100.0, 100.0],
            _ => [f64::INFINITY; 2],
        }
    }

    /// The side of a streamed layer's tiles, in cells.
    pub fn cells_a_side(self) -> f64 {
        match self {
            Self::District | Self::Index => 16.0,
            Self::Block => 4.0,
            _ => 1.0,
        }
    }

    /// The next finer level of the LOD tree. A merged tile has one index range for each of its tiles of that layer.
    pub fn finer(self) -> Option<Self> {
        match self {
            Self::Skyline | Self::CoarseSkyline => Some(Self::District),
            Self::District => Some(Self::Block),
            Self::Block => Some(Self::Geometry),
            _ => None,
        }
    }
}

/// A city's size and place, from which every layer's grid follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    pub cell_m: f64,
    pub side_m: f64,
    /// The origin, unless a test has moved the city away to look for rounding errors.
    pub centre: DVec2,
}

impl Layout {
    pub fn area(&self) -> Rect {
        Rect::around(self.centre, DVec2::splat(self.side_m / 2.0))
    }

    /// A [whole](Layer::is_whole) layer has the one tile (0, 0).
    pub fn grid(&self, layer: Layer) -> Grid {
        match layer.is_whole() {
            true => Grid::covering(Tile::default().square(self.side_m), self.side_m),
            false => Grid::covering(self.area(), self.cell_m * layer.cells_a_side()),
        }
    }

    /// Of a streamed layer's tile.
    pub fn square(&self, key: Key) -> Rect {
        key.tile.square(self.cell_m * Layer::of(key).cells_a_side())
    }

    /// The spot that a payload's coordinates are measured from.
    pub fn anchor(&self, key: Key) -> DVec2 {
        if Layer::of(key).is_whole() { self.centre } else { self.square(key).min }
    }

    /// The part of the city that a payload stands for.
    pub fn extent(&self, key: Key) -> Rect {
        self.square(key).overlap(&self.area()).filter(|_| !Layer::of(key).is_whole()).unwrap_or(self.area())
    }

    /// The tiles of the next finer level under `key`, in the order of its index ranges.
    pub fn children(&self, key: Key) -> Option<Grid> {
        Some(self.grid(Layer::of(key).finer()?).within(self.extent(key)))
    }
}
