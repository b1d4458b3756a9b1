//! The payloads that are about the city, and not part of it: the pages of the index, the occluders and the map's picture.

use crate::pack::{CityPicture, Layer, OCCLUDER_HEIGHTS_M, OCCLUDER_STEP_M, Pack, SunkenRoad, WorldMetadata};
use crate::space::{Key, Rect};
use crate::stream::{Cause, Horizon, OccluderTiles, Occluders, State, Streamer, Tunnels};
use anyhow::Result;
use std::sync::Arc;

/// What hides the city behind it.
pub enum Occlusion {
    /// From a pack of format 2.
    Whole(Arc<Occluders>),
    Streamed(Arc<OccluderTiles>),
}

impl Occlusion {
    /// `None` for a pack of format 1.
    pub fn of(pack: &Pack) -> Result<Option<Self>> {
        if pack.layout.is_whole(Layer::Sight) {
            return Ok(pack.whole_occluders()?.map(|all| Self::Whole(Arc::new(all))));
        }
        let tile_m = pack.layout.tile_m(Layer::Sight);
        let tiles = OccluderTiles::new(tile_m, (tile_m / OCCLUDER_STEP_M) as usize, OCCLUDER_HEIGHTS_M);
        Ok(Some(Self::Streamed(Arc::new(tiles))))
    }

    pub fn visibility(&self, metadata: &WorldMetadata) -> Tunnels<Horizon> {
        let horizon = match self {
            Self::Whole(all) => Horizon::new(all.clone()),
            Self::Streamed(tiles) => Horizon::over_tiles(tiles.clone()),
        };
        Tunnels::new(horizon, metadata.sunken_roads.iter().filter_map(SunkenRoad::as_tunnel).collect())
    }
}

/// Some of the city from above.
pub struct MapTile {
    pub area: Rect,
    pub picture: Arc<CityPicture>,
}

/// Whether a pin waits for a page of the index, or for occluders. Until those have come there is no telling what else is
/// worth loading there, and other loads would only get ahead of the pin's own.
pub fn awaits_guides(streamer: &Streamer) -> bool {
    let guide_of = |&key: &Key| streamer.catalog().page_of(key).or((Layer::of(key) == Layer::Sight).then_some(key));
    let is_coming = |guide: Key| {
        let Some(status) = streamer.status(guide) else { return true };
        let waits_for = status.request.and_then(|request| request.waiting_for());
        !matches!(status.state, State::Resident | State::Failed)
            && !status.is_broken
            && waits_for != Some(Cause::Memory)
    };
    streamer.pins().iter().flat_map(|pin| &pin.keys).filter_map(guide_of).any(is_coming)
}
