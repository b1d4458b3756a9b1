//! Questions that can be asked of the streamer without changing it.

use super::entry::{Entry, Stage};
use super::source::SourceState;
use super::{Catalog, Region, Request, Role, Settings, Source, SourceId, State, Streamer};
use crate::space::{Key, LayerId};
use glam::DVec2;

/// How one payload stands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Which payload.
    pub key: Key,
    /// Where it is in its life.
    pub state: State,
    /// Whether a source or a pin wants it, as against only keeping it.
    pub wanted: bool,
    /// Its score now.
    pub score: f64,
    /// Whether its last three loads have all failed. It is still retried, but is not worth waiting for.
    pub is_broken: bool,
    /// Its request, while it is queued, in flight or resident.
    pub request: Option<Request>,
}

/// How much of one layer is where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Requests whose read has not started.
    pub queued: usize,
    /// Payloads that can be used, those fading out included.
    pub resident: usize,
    /// Their size.
    pub resident_bytes: u64,
}

impl Entry {
    fn status(&self) -> Status {
        let Self { key, failures, request, demand, .. } = *self;
        Status {
            key,
            state: self.state(),
            wanted: demand.asker.is_some(),
            score: demand.score,
            is_broken: failures >= 3,
            request,
        }
    }
}

impl Streamer {
    /// What there is to stream.
    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Where a payload is in its life.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn state(&self, key: Key) -> State {
        self.table.get(key).map_or(State::Unloaded, Entry::state)
    }

    /// How a payload stands, if it is wanted, holds memory or is cooling down.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn status(&self, key: Key) -> Option<Status> {
        self.table.get(key).map(Entry::status)
    }

    /// Every payload of `layer` that has a [status](Self::status).
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn statuses(&self, layer: LayerId) -> impl Iterator<Item = Status> {
        self.table.layer(layer).iter().map(Entry::status)
    }

    /// How much of `layer` is queued and resident.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn usage(&self, layer: LayerId) -> Usage {
        let mut usage = Usage::default();
        for entry in self.table.layer(layer) {
            usage.queued += usize::from(entry.stage == Stage::Queued);
            if matches!(entry.stage, Stage::Resident | Stage::Leaving | Stage::Evicting) {
                usage.resident += 1;
                usage.resident_bytes += entry.payload.bytes;
            }
        }
        usage
    }

    /// What counts against the memory budget: always resident, resident, in flight and not yet freed.
    pub fn used_bytes(&self) -> u64 {
        self.used_bytes
    }

    /// How many tiles have been evicted while in view and within their draw distance.
    pub fn on_screen_drops(&self) -> u64 {
        self.on_screen_drops
    }

    fn source_state(&self, source: SourceId) -> Option<&SourceState> {
        self.sources.get(source.0)?.as_ref()
    }

    /// Every source, as it was last given.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().flatten().map(|state| &state.source)
    }

    /// One source, as it was last given.
    pub fn source(&self, source: SourceId) -> Option<&Source> {
        self.source_state(source).map(|state| &state.source)
    }

    /// What a source wants of `layer`, as of the last update.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn region(&self, source: SourceId, layer: LayerId) -> Option<&Region> {
        Some(&self.source_state(source)?.regions[layer.index()].as_ref()?.wanted)
    }

    /// How far a source's camera draws `layer`, as of the last update.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn draw_distance_m(&self, source: SourceId, layer: LayerId) -> Option<f64> {
        Some(self.source_state(source)?.regions[layer.index()].as_ref()?.draw_m)
    }

    /// Where a source will be after the lead time.
    pub fn focus(&self, source: SourceId) -> Option<DVec2> {
        self.source_state(source).map(|state| state.motion.focus(&state.source, self.settings.shape))
    }

    /// A running mean of the time from asking for a payload to having it, over about the last 50.
    pub fn load_time_s(&self) -> f64 {
        self.load_s
    }

    /// The lead in force. An adaptive one is half a second more than twice the load time, and at most 4 s.
    pub fn lead_s(&self) -> f64 {
        if self.settings.adaptive_lead { (0.5 + 2.0 * self.load_s).min(4.0) } else { self.settings.lead_s }
    }

    /// How far ahead the keyhole looks by sight: 0.8 s more than twice the load time, and at most 4 s.
    pub fn sight_lead_s(&self) -> f64 {
        (0.8 + 2.0 * self.load_s).min(4.0)
    }

    /// The speed at which a source would cover its lead distance and the ground's near radius within the load time.
    /// Any faster, and it arrives before an average payload does. `None` until something has been loaded.
    pub fn safe_speed_m_s(&self, source: SourceId) -> Option<f64> {
        let state = self.source_state(source).filter(|_| self.load_s > 0.0)?;
        let specs = self.catalog.layers().map(|layer| self.catalog.spec(layer));
        let near_m = specs.filter(|spec| spec.role == Role::Ground).map(|spec| spec.reach.near_m).reduce(f64::min);
        Some((state.motion.lead_m(&state.source, self.settings.shape) + near_m.unwrap_or(0.0)) / self.load_s)
    }
}
