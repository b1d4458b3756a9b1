//! What the streamer knows about each payload that is wanted, loaded or cooling down.

use super::{Asker, Catalog, Payload, Request, SOURCES_MAX};
use crate::space::{Grid, Key, LayerId};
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
    /// In some camera's view, within its draw distance.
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

pub(super) struct Entry {
    pub key: Key,
    pub parent: Option<Key>,
    pub payload: Payload,
    pub is_ground: bool,
    pub stage: Stage,
    pub demand: Demand,
    pub marks: [Mark; SOURCES_MAX],
    /// Present in every stage but `Unloaded` and `Freeing`.
    pub request: Option<Request>,
    /// The end of its cooldown or back-off.
    pub not_before_s: f64,
    /// Failed loads in a row.
    pub failures: u32,
    pub resident_since_frame: u64,
}

impl Entry {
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

struct LayerTable {
    grid: Grid,
    /// For each tile of the grid, its place in `entries`, or [`ABSENT`].
    places: Vec<u32>,
    entries: Vec<Entry>,
}

const ABSENT: u32 = u32::MAX;

/// Entries are packed, so a frame costs the same in any size of world, and their order depends only on history.
pub(super) struct Table(Vec<LayerTable>);

impl Table {
    pub fn new(catalog: &Catalog) -> Self {
        let empty = |grid: Grid| LayerTable { grid, places: vec![ABSENT; grid.count()], entries: Vec::new() };
        Self(catalog.layers().map(|layer| empty(*catalog.grid(layer))).collect())
    }

    pub fn get(&self, key: Key) -> Option<&Entry> {
        let layer = &self.0[key.layer.index()];
        layer.entries.get(layer.places[layer.grid.index(key.tile)?] as usize)
    }

    pub fn get_mut(&mut self, key: Key) -> Option<&mut Entry> {
        let layer = &mut self.0[key.layer.index()];
        layer.entries.get_mut(layer.places[layer.grid.index(key.tile)?] as usize)
    }

    /// The entry for `key`, made if need be; `None` if there is no such payload.
    pub fn track(&mut self, key: Key, catalog: &Catalog) -> Option<&mut Entry> {
        let layer = &mut self.0[key.layer.index()];
        let place = &mut layer.places[layer.grid.index(key.tile)?];
        if *place == ABSENT {
            layer.entries.push(Entry {
                key,
                parent: catalog.parent(key),
                payload: catalog.payload(key)?,
                is_ground: catalog.spec(key.layer).role == super::Role::Ground,
                stage: Stage::Unloaded,
                demand: Demand::default(),
                marks: [Mark::default(); SOURCES_MAX],
                request: None,
                not_before_s: f64::NEG_INFINITY,
                failures: 0,
                resident_since_frame: 0,
            });
            *place = layer.entries.len() as u32 - 1;
        }
        Some(&mut layer.entries[*place as usize])
    }

    /// Forgets the entries that hold nothing worth remembering.
    pub fn prune(&mut self, now_s: f64) {
        for LayerTable { grid, places, entries } in &mut self.0 {
            let index = |entry: &Entry| grid.index(entry.key.tile).expect("only tiles of the grid are tracked");
            for place in (0..entries.len()).rev() {
                if entries[place].stage == Stage::Unloaded && now_s >= entries[place].not_before_s {
                    places[index(&entries.swap_remove(place))] = ABSENT;
                    if let Some(moved) = entries.get(place) {
                        places[index(moved)] = place as u32;
                    }
                }
            }
        }
    }

    pub fn layer(&self, layer: LayerId) -> &[Entry] {
        &self.0[layer.index()].entries
    }

    pub fn layer_mut(&mut self, layer: LayerId) -> &mut [Entry] {
        &mut self.0[layer.index()].entries
    }

    /// Parents before their children.
    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().flat_map(|layer| &layer.entries)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.0.iter_mut().flat_map(|layer| &mut layer.entries)
    }
}
