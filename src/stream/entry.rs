//! What the streamer knows about one payload that is wanted, loaded or cooling down.

use super::priority::{Demand, Rank};
use super::score::size_cost;
use super::sighting::Sightings;
use super::{Catalog, Eviction, Payload, Request, SOURCES_MAX, TileError};
use crate::space::{Key, Rect};
use glam::DVec2;

/// Where a payload is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Not in memory, and not asked for.
    Unloaded,
    /// Asked for. It can still be cancelled.
    Queued,
    /// Being read.
    Reading,
    /// Read, and being decoded.
    Decoding,
    /// Decoded, and being uploaded and registered.
    Appearing,
    /// In use.
    Resident,
    /// Fading out, or being torn down.
    Unloading,
    /// Its last load failed. It is retried with back-off for as long as it is wanted.
    Failed,
}

/// The one record of how far a request has got. [`State`] is the coarser view of it that callers are given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Unloaded,
    Queued,
    Reading,
    Decoding,
    Appearing,
    Resident,
    /// Fading out because no rule keeps it. It comes back if one does again.
    Leaving,
    /// Fading out because its memory is needed. It does not come back.
    Evicting,
    /// Handed to the caller to tear down.
    Freeing,
}

impl Stage {
    pub fn holds_memory(self) -> bool {
        !matches!(self, Self::Unloaded | Self::Queued)
    }

    pub fn in_flight(self) -> bool {
        matches!(self, Self::Reading | Self::Decoding | Self::Appearing)
    }

    pub fn is_unloading(self) -> bool {
        matches!(self, Self::Leaving | Self::Evicting | Self::Freeing)
    }
}

/// What a payload's children in the LOD tree are doing in this frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Children {
    /// One is in flight or resident, and so keeps its parent.
    pub has_live_child: bool,
    /// One still holds memory. Only leaves are freed.
    pub has_child_in_memory: bool,
    /// A descendant has a load in flight, which cannot be cancelled.
    pub has_load_below: bool,
}

impl Children {
    pub fn merged(self, other: Self) -> Self {
        Self {
            has_live_child: self.has_live_child || other.has_live_child,
            has_child_in_memory: self.has_child_in_memory || other.has_child_in_memory,
            has_load_below: self.has_load_below || other.has_load_below,
        }
    }
}

/// What one source remembers of a payload from frame to frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct PerViewState {
    /// Where the source last wanted it, and in which of the source's epochs. Epochs start at 1.
    pub wanted_at: DVec2,
    pub wanted_in_epoch: u32,
    /// Within the draw distance, with hysteresis.
    pub in_range: bool,
    /// The share of pixels that it, or a finer level over it, draws.
    pub fade: f32,
    pub sightings: Sightings,
}

/// What every frame reads comes first, so that a pass touches few of an entry's cache lines.
#[derive(Clone)]
#[repr(C, align(64))]
pub(super) struct Entry {
    pub stage: Stage,
    pub is_ground: bool,
    pub children: Children,
    /// In some camera's view, within its draw distance. It is not worked out for a tile that is resident and wanted. By
    /// sight, it is whether the tile is seen.
    pub on_screen: bool,
    pub key: Key,
    pub demand: Demand,
    /// To the nearest source, on the ground plane.
    pub distance_m: f64,
    /// See [`LayerSpec::extent`](super::LayerSpec::extent).
    pub extent: Rect,
    pub payload: Payload,
    pub error: TileError,
    pub parent: Option<Key>,
    /// See [`size_cost`].
    pub size_cost: f64,
    pub resident_since_tick: u64,
    pub views: [PerViewState; SOURCES_MAX],
    /// Present in every stage but `Unloaded` and `Freeing`.
    pub request: Option<Request>,
    /// The end of its cooldown or back-off.
    pub not_before_s: f64,
    /// Failed loads in a row.
    pub failures: u32,
}

impl Entry {
    #[cold]
    pub fn new(key: Key, catalog: &Catalog) -> Option<Self> {
        let payload = catalog.payload(key)?;
        Some(Self {
            stage: Stage::Unloaded,
            is_ground: catalog.spec(key.layer).role == super::Role::Ground,
            key,
            demand: Demand::default(),
            children: Children::default(),
            on_screen: false,
            distance_m: 0.0,
            extent: catalog.spec(key.layer).extent(key.tile, &payload.bounds),
            payload,
            error: catalog.error(key),
            parent: catalog.parent(key),
            size_cost: size_cost(payload.bytes),
            resident_since_tick: 0,
            views: [PerViewState::default(); SOURCES_MAX],
            request: None,
            not_before_s: f64::NEG_INFINITY,
            failures: 0,
        })
    }

    pub fn state(&self) -> State {
        match self.stage {
            Stage::Unloaded => State::Unloaded,
            Stage::Queued if self.failures > 0 => State::Failed,
            Stage::Queued => State::Queued,
            Stage::Reading => State::Reading,
            Stage::Decoding => State::Decoding,
            Stage::Appearing => State::Appearing,
            Stage::Resident => State::Resident,
            Stage::Leaving | Stage::Evicting | Stage::Freeing => State::Unloading,
        }
    }

    pub fn evict(&mut self, why: Eviction) {
        self.stage = Stage::Evicting;
        self.request.iter_mut().for_each(|request| request.evicted_by = Some(why));
    }

    pub fn rank(&self) -> Rank {
        Rank { key: self.key, is_ground: self.is_ground, class: self.demand.class, score: self.demand.score }
    }
}
