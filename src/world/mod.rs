//! A pack or a tileset as the streamer sees it: its catalog, what is always resident, and what a first frame needs.

mod always;
mod catalog;
mod first_view;
mod guides;
mod names;
pub mod tileset;

pub use always::AlwaysResident;
pub use catalog::catalog;
pub use first_view::FirstView;
pub use guides::{MapTile, Occlusion, awaits_guides};
pub use names::Names;

use crate::measure::DetailMeter;
use crate::pack::{HttpUse, Layer, Layout, Overview, Pack, Recipe, WorldMetadata};
use crate::platform::Found;
use crate::space::{Bounds, Tile};
use crate::stream::{Catalog, Reach, Region};
use anyhow::{Context, Result};
use std::sync::Arc;
use tileset::{TileTree, Tileset};

/// What a game is played in. Clones share it.
#[derive(Clone)]
pub enum World {
    City(Arc<Pack>),
    /// With as much of its tree as one game has listed.
    Tiles(Arc<Tileset>, TileTree),
}

impl From<Arc<Pack>> for World {
    fn from(pack: Arc<Pack>) -> Self {
        Self::City(pack)
    }
}

impl From<&Arc<Pack>> for World {
    fn from(pack: &Arc<Pack>) -> Self {
        Self::City(pack.clone())
    }
}

impl World {
    pub async fn open(found: Found) -> Result<Self> {
        match found {
            Found::Pack(pack) => Ok(Self::City(pack.into())),
            Found::Tiles(source, name) => {
                let set = Tileset::open(source, name.clone()).await;
                Ok(Self::of_set(set.with_context(|| format!("cannot use the tileset {name}"))?.into()))
            }
        }
    }

    fn of_set(set: Arc<Tileset>) -> Self {
        let tree = TileTree::of(&set.set.root);
        Self::Tiles(set, tree)
    }

    /// The same world with none of its index streamed in, for a game that streams its own.
    pub fn for_one_game(&self) -> Self {
        match self {
            Self::City(pack) => Self::City(pack.without_pages().into()),
            Self::Tiles(set, _) => Self::of_set(set.clone()),
        }
    }

    pub fn pack(&self) -> Option<&Arc<Pack>> {
        if let Self::City(pack) = self { Some(pack) } else { None }
    }

    pub fn tileset(&self) -> Option<&Arc<Tileset>> {
        if let Self::Tiles(set, _) = self { Some(set) } else { None }
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        match self {
            Self::City(pack) => &pack.name,
            Self::Tiles(set, _) => &set.name,
        }
    }

    /// For a tileset, only its area and its cells of ground mean anything.
    pub fn layout(&self) -> &Layout {
        match self {
            Self::City(pack) => &pack.layout,
            Self::Tiles(set, _) => &set.layout,
        }
    }

    pub fn hash(&self) -> u64 {
        match self {
            Self::City(pack) => pack.content_hash,
            Self::Tiles(set, _) => set.set.hash,
        }
    }

    /// What tells its saves from another world's.
    pub fn recipe(&self) -> Recipe {
        match self {
            Self::City(pack) => pack.recipe.bare(),
            Self::Tiles(set, _) => Recipe { seed: set.set.hash as u32, cell_m: set.layout.cell_m, ..Recipe::default() },
        }
    }

    pub fn metadata(&self) -> Result<WorldMetadata> {
        match self {
            Self::City(pack) => pack.metadata(),
            Self::Tiles(set, _) => Ok(set.metadata()),
        }
    }

    /// Whether it has the errors that streaming by sight needs. A pack of format 1 has not.
    pub fn has_errors(&self) -> bool {
        Layer::Sight.is_in(self.layout().format)
    }

    /// How many pixels of its errors count as one of a city's.
    pub fn error_scale(&self) -> f64 {
        if self.tileset().is_some() { tileset::ERROR_SCALE } else { 1.0 }
    }

    /// It has every [streamed](Layer::STREAMED) layer under its own number.
    pub fn catalog(&self, reach_of: impl Fn(Layer) -> Reach) -> Result<Catalog> {
        match self {
            Self::City(pack) => catalog(pack, reach_of),
            Self::Tiles(set, tree) => set.catalog(tree, reach_of),
        }
    }

    /// The radii that a layer has in the catalog, if it is given these.
    pub fn reach(&self, layer: Layer, given: Reach) -> Reach {
        self.tileset().map_or(given, |set| set.reach(layer, given))
    }

    /// A layer's region with the radii that it was given, for a map.
    pub fn as_given(&self, layer: Layer, region: Region) -> Region {
        region.scaled(1.0 / self.reach(layer, Reach { near_m: 1.0, far_m: 1.0 }).far_m)
    }

    /// Bounds that hold a cell's collision, whether or not it has come.
    pub fn ground_bounds(&self, cell: Tile) -> Option<Bounds> {
        match self {
            Self::City(pack) => pack.ground_bounds(cell),
            Self::Tiles(set, _) => set.ground_bounds(cell),
        }
    }

    pub fn overview_if_read(&self) -> Option<Arc<Overview>> {
        match self {
            Self::City(pack) => pack.overview_if_read(),
            Self::Tiles(set, _) => Some(set.overview.clone()),
        }
    }

    pub async fn overview(&self) -> Result<Arc<Overview>> {
        match self {
            Self::City(pack) => pack.overview().await,
            Self::Tiles(set, _) => Ok(set.overview.clone()),
        }
    }

    pub fn detail_meter(&self, catalog: &Catalog, overview: &Overview) -> DetailMeter {
        match self {
            Self::City(_) => catalog::detail_meter(catalog, overview.heights.clone()),
            Self::Tiles(set, _) => set.detail_meter(catalog),
        }
    }

    /// All that it has asked of its server. `None` if it does not come from one.
    pub fn http_use(&self) -> Option<HttpUse> {
        match self {
            Self::City(pack) => pack.http_use(),
            Self::Tiles(set, _) => set.set.source.http_use(),
        }
    }

    /// That, without what opening it took.
    pub fn use_since_opening(&self) -> Option<HttpUse> {
        match self {
            Self::City(pack) => pack.use_since_opening(),
            Self::Tiles(set, _) => Some(self.http_use()? - set.opening_use?),
        }
    }

    /// Why nothing can be read just now, if that is so.
    pub fn outage(&self) -> Option<String> {
        match self {
            Self::City(pack) => pack.outage(),
            Self::Tiles(set, _) => set.set.source.outage(),
        }
    }

    pub fn names(&self) -> Names {
        Names(if let Self::Tiles(_, tree) = self { Some(tree.clone()) } else { None })
    }
}
