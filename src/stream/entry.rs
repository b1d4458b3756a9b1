//! What the streamer knows about one payload that is wanted, loaded or cooling down.

use super::score::heft;
use super::{Asker, Catalog, Payload, Request, SOURCES_MAX};
use crate::space::Key;
use glam::DVec2;
use std::cmp::Ordering;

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

/// [`State`], with the distinctions that only the streamer needs.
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
    Ousted,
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

    pub fn is_going(self) -> bool {
        matches!(self, Self::Leaving | Self::Ousted | Self::Freeing)
    }
}

/// The order of claims on memory, weakest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    #[default]
    Ordinary,
    GroundAhead,
    Pinned,
    Underfoot,
}

/// What this frame's sources, pins and finer tiles make of a payload. It is worked out afresh each frame.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    /// The first to want it.
    pub asker: Option<Asker>,
    pub claim: Claim,
    pub score: f64,
    /// To the nearest source, on the ground plane.
    pub distance_m: f64,
    /// In some camera's view, within its draw distance. It is not worked out for a tile that is resident and wanted.
    pub on_screen: bool,
    /// A tile over it is in flight or resident, and so keeps it.
    pub carries: bool,
    /// A tile over it still holds memory. Only leaves are freed.
    pub covered: bool,
    /// A tile somewhere over it has a read that cannot be called back.
    pub awaited: bool,
}

/// What one source remembers of a payload.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mark {
    /// Where the source last wanted it, and in which of the source's epochs. Epochs start at 1.
    pub wanted_at: (DVec2, u32),
    /// Within the draw distance, with hysteresis.
    pub in_range: bool,
    /// Whether it should be drawn, once the fades are done.
    pub due: bool,
    /// The share of pixels that it, or a finer rung over it, draws.
    pub fade: f32,
    /// Whether a finer rung over it draws anything.
    pub refined: bool,
}

/// What every frame reads comes first, so that a pass touches three cache lines of an entry and not ten.
#[repr(C, align(64))]
pub(super) struct Entry {
    pub stage: Stage,
    pub is_ground: bool,
    pub key: Key,
    pub demand: Demand,
    pub payload: Payload,
    pub parent: Option<Key>,
    /// See [`heft`].
    pub heft: f64,
    pub resident_since_frame: u64,
    pub marks: [Mark; SOURCES_MAX],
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
            payload,
            parent: catalog.parent(key),
            heft: heft(payload.bytes),
            resident_since_frame: 0,
            marks: [Mark::default(); SOURCES_MAX],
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
            Stage::Leaving | Stage::Ousted | Stage::Freeing => State::Unloading,
        }
    }

    pub fn rank(&self) -> Rank {
        Rank { key: self.key, is_ground: self.is_ground, claim: self.demand.claim, score: self.demand.score }
    }
}

/// What payloads are sorted by. Ties go to the lower key, so a parent comes before its children.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rank {
    pub key: Key,
    pub is_ground: bool,
    pub claim: Claim,
    pub score: f64,
}

impl Rank {
    /// Best first, for memory.
    pub fn by_claim(a: &Self, b: &Self) -> Ordering {
        b.claim.cmp(&a.claim).then(b.score.total_cmp(&a.score)).then(a.key.cmp(&b.key))
    }

    /// Best first, for the disk and the main thread. By score alone, near scenery would beat the ground ahead.
    pub fn by_urgency(a: &Self, b: &Self) -> Ordering {
        b.is_ground.cmp(&a.is_ground).then_with(|| Self::by_claim(a, b))
    }
}
