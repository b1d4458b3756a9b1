//! A 3D Tiles set as a world. It is streamed as it is, with no bake.
//!
//! `tree` gives the streamer its tiles, and `ground` makes cells of collision from them. The little that must be known
//! of all of it from the start is worked out from a `sample` of its coarsest tiles: how high it is, its map, and the
//! `plain` ground under it.

mod ground;
mod plain;
mod sample;
mod tree;

pub use ground::{Fault, Ground, GroundMaker};
pub use tree::TileTree;

use crate::measure::DetailMeter;
use crate::pack::{
    CityPicture, DrivingSide, HttpUse, ImportedData, Layer, Layout, Overview, Place, Road, RoadKind, Survey,
    WorldMetadata,
};
use crate::space::{Bounds, Rect, Tile, direction, lifted};
use crate::stream::{Catalog, LayerSpec, Payload, PayloadLimits, Reach, Role};
use crate::tiles::{Branch, Set, Source};
use anyhow::Result;
use glam::DVec2;
use plain::Plain;
use sample::Sample;
use std::collections::BTreeSet;
use std::f64::consts::TAU;
use std::sync::{Arc, Mutex, PoisonError};

/// The layer that the tiles take the place of.
pub const TILES: Layer = Layer::Geometry;
/// A geometric error overstates: sets are made to be refined when it spans 8 to 16 pixels. So this many of its pixels
/// count as one of a city's, wherever the streamer weighs an error.
pub(super) const ERROR_SCALE: f64 = 8.0;
const CELL_M: f64 = 32.0;
/// The side of the ground that can be played on is a power of two between these.
const SIDES_M: [f64; 2] = [2048.0, 32768.0];
/// A tile of this size has the radii of the settings, and any other has them in proportion.
const USUAL_TILE_M: f64 = 256.0;
/// Ground costs the same reads as the finest picture, so it has this share of a city's radii.
const GROUND_REACH: f64 = 0.25;
/// The most squares along a side of the table of heights.
const TOPS_SIDE_MAX: f64 = 128.0;
/// The road round the set has so many corners.
const ROAD_CORNERS: u32 = 24;

pub struct Tileset {
    pub set: Set,
    pub name: String,
    pub layout: Layout,
    pub overview: Arc<Overview>,
    /// The square that its tiles are in, as far as they can be played on.
    pub extent: Rect,
    /// A height that clears all of it.
    pub top_m: f64,
    /// The one tile that stands in for all the others, if it has one.
    pub coarsest: Option<Arc<Branch>>,
    pub opening_use: Option<HttpUse>,
    sample: Sample,
    plain: Plain,
    /// For each square of a grid over the area, the lowest and the highest that its ground can be.
    heights_m: Vec<[f32; 2]>,
    /// What has been said of its faults.
    told: Mutex<BTreeSet<String>>,
}

/// Raises `heights_m` to the top of each tile that nothing finer is known to replace.
fn add_tops(branch: &Arc<Branch>, raise: &mut impl FnMut(&Bounds)) {
    let Some(branch) = branch.followed() else { return };
    if branch.children.is_empty() || !(branch.is_group() || branch.is_replaced()) {
        raise(&branch.bounds);
    }
    branch.children.iter().for_each(|child| add_tops(child, raise));
}

impl Tileset {
    pub async fn open(source: Box<dyn Source>, name: String) -> Result<Self> {
        let set = Set::open(source).await?;
        let size_m = set.root.bounds.footprint().size().max_element().max(1e-3);
        let side_m = (1.3 * size_m).log2().ceil().exp2().clamp(SIDES_M[0], SIDES_M[1]);
        let (layout, extent) =
            (Layout::new(CELL_M, side_m), Rect::around(DVec2::ZERO, DVec2::splat(size_m.min(side_m) / 2.0)));
        let mut sample = Sample::take(&set, extent, &layout).await?;
        let plain = Plain::under(&sample, layout.area());
        let picture = Arc::new(CityPicture { pixels: std::mem::take(&mut sample.colours) });

        let grid = Self::grid_of_heights(&layout);
        let mut heights_m = Vec::from_iter(grid.tiles().map(|tile| plain.range_m(tile.square(grid.tile_m()))));
        let mut raise = |bounds: &Bounds| {
            for place in grid.touching(bounds.footprint()).tiles().filter_map(|tile| grid.index(tile)) {
                heights_m[place][1] = heights_m[place][1].max(bounds.max.y as f32 + 0.1);
            }
        };
        add_tops(&set.root, &mut raise);
        let highest_m = heights_m.iter().map(|own| f64::from(own[1])).fold(0.0, f64::max);
        Ok(Self {
            overview: Arc::new(Overview { heights: None, picture }),
            // Bounds can be loose, and those of a sphere always are.
            top_m: sample.bounds.filter(|_| sample.is_of_all).map_or(highest_m, |bounds| bounds.max.y),
            coarsest: sample.coarsest.clone(),
            opening_use: set.source.http_use(),
            told: Mutex::default(),
            set,
            name,
            layout,
            extent,
            sample,
            plain,
            heights_m,
        })
    }

    fn grid_of_heights(layout: &Layout) -> crate::space::Grid {
        crate::space::Grid::covering(layout.area(), CELL_M.max(layout.side_m / TOPS_SIDE_MAX))
    }

    pub(super) fn ground_bounds(&self, cell: Tile) -> Option<Bounds> {
        let grid = Self::grid_of_heights(&self.layout);
        let [low_m, high_m] = self.heights_m[grid.index(Tile::at(cell.corner(CELL_M), grid.tile_m()))?];
        Some(Bounds::over(cell.square(CELL_M), low_m.into(), high_m.into()))
    }

    /// What is drawn under and round the tiles.
    pub fn backdrop(&self) -> ImportedData {
        self.plain.mesh()
    }

    /// Whether `message` is new, in any of the games that share the set.
    pub fn is_news(&self, message: &str) -> bool {
        self.told.lock().unwrap_or_else(PoisonError::into_inner).insert(message.into())
    }

    /// No tile is larger than this, so each has its radii in proportion to its size.
    fn largest_tile_m(&self) -> f64 {
        (self.set.root.bounds.max - self.set.root.bounds.min).max_element().max(SIDES_M[1])
    }

    pub(super) fn reach(&self, layer: Layer, Reach { near_m, far_m }: Reach) -> Reach {
        let factor = match layer {
            TILES => self.largest_tile_m() / USUAL_TILE_M,
            Layer::Collision => GROUND_REACH,
            _ => 0.0,
        };
        Reach { near_m: near_m * factor, far_m: far_m * factor }
    }

    pub(super) fn catalog(self: &Arc<Self>, tree: &TileTree, reach_of: impl Fn(Layer) -> Reach) -> Result<Catalog> {
        let held_bytes = size_of_val(&self.heights_m[..]) + size_of_val(&self.overview.picture.pixels[..]);
        let always_bytes = held_bytes as u64 + self.plain.bytes() + TileTree::bytes_of(&self.set.root);
        let mut catalog = Catalog::new(self.layout.area(), always_bytes);
        for layer in Layer::STREAMED {
            let (reach, set) = (self.reach(layer, reach_of(layer)), self.clone());
            let spec = |role, tile_m| LayerSpec::new(role, tile_m, reach);
            match layer {
                TILES => catalog.add_tree(spec(Role::Level { coarser: None }, self.largest_tile_m()), tree.clone()),
                Layer::Collision => catalog.add_computed_layer(
                    LayerSpec { weight: 4.0, grounded: true, ..spec(Role::Ground, CELL_M) },
                    PayloadLimits { bytes: ground::BYTES_MAX, overhang_m: 0.0 },
                    move |cell| {
                        Some(Payload { packed_bytes: 0, bytes: ground::BYTES_MAX, bounds: set.ground_bounds(cell)? })
                    },
                ),
                _ => catalog.add_computed_layer(spec(Role::Shared, USUAL_TILE_M), PayloadLimits::default(), |_| None),
            }?;
        }
        Ok(catalog)
    }

    pub(super) fn detail_meter(self: &Arc<Self>, catalog: &Catalog) -> DetailMeter {
        let (mut reference, set, [near_m, far_m]) = (catalog.clone(), self.clone(), TILES.default_radii_m());
        reference
            .set_reach(TILES.id(), self.reach(TILES, Reach { near_m, far_m }))
            .expect("the default radii suit any set");
        DetailMeter::new(&reference, self.top_m, move |spot| set.plain.height_m(spot).max(set.sample.top_m(spot)))
    }

    fn places(&self, on_road: glam::DVec3) -> Vec<Place> {
        let radius_m = self.extent.size().x / 2.0;
        let over = |name: &str, heading_deg: f64, from_m: f64, above_m: f64| {
            let spot = self.layout.area().grown(-CELL_M).nearest(direction(heading_deg.to_radians()) * from_m);
            let top_m = self.ground_bounds(Tile::at(spot, CELL_M)).map_or(0.0, |bounds| bounds.max.y);
            let position = lifted(spot, if above_m > 0.0 { top_m.max(self.top_m) + above_m } else { top_m });
            Place { name: name.into(), position, heading_deg: (heading_deg + 180.0) % 360.0, is_stand_in: true }
        };
        vec![
            over("downtown", 180.0, 0.0, 0.0),
            over("approach", 180.0, (radius_m + 400.0).min(0.7 * radius_m + 600.0), 80.0),
            over("helipad", 180.0, radius_m * 1.1 + 15.0, (3.0 + radius_m / 10.0).min(20.0)),
            over("bridge", 30.0, radius_m * 0.6, 0.0),
            over("harbour", 260.0, radius_m * 0.6, 0.0),
            over("runway", 130.0, radius_m * 0.6, 0.0),
            Place { name: "highway".into(), position: on_road, heading_deg: 90.0, is_stand_in: true },
        ]
    }

    pub(super) fn metadata(&self) -> WorldMetadata {
        let radius_m = (self.extent.size().x * 0.6 + 100.0).min(self.layout.side_m * 0.48);
        let corner = |number: u32| {
            let spot = direction(TAU * f64::from(number) / f64::from(ROAD_CORNERS)) * radius_m;
            lifted(spot, self.plain.height_m(spot))
        };
        let road = |from: u32| Road::plain([from, (from + 1) % ROAD_CORNERS], RoadKind::Street);
        let survey = self.set.on_globe.map(|(origin, datum_m)| {
            let (buildings, roads, areas, labels) = Default::default();
            Survey {
                origin,
                datum_m,
                driving_side: DrivingSide::Right,
                has_coast: false,
                buildings,
                roads,
                areas,
                labels,
            }
        });
        WorldMetadata {
            nodes: (0..ROAD_CORNERS).map(|number| corner(number).as_vec3()).collect(),
            roads: (0..ROAD_CORNERS).map(road).collect(),
            places: self.places(corner(0)),
            picture_corner: self.extent.min,
            picture_side_m: self.extent.size().x,
            survey,
            credit: self.sample.credits.line(),
            lacks_streets: true,
            ..WorldMetadata::default()
        }
    }
}
