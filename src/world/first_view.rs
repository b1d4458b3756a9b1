//! Before the first frame over a network, what is loaded besides the near disc.
//!
//! With only that disc, the first picture is little more than the coarse skyline. All that it sees would take seconds.
//! So the best of that is loaded, up to a number of bytes, and is waited for only a moment.

use crate::pack::Pack;
use crate::platform::{Clock, HTTP_CHUNK_BYTES};
use crate::space::Key;
use crate::stream::{State, Streamer};
use std::sync::Arc;

/// With what opening the pack took. The near disc and the ground ahead are not held to it.
const START_BYTES_MAX: u64 = 3700 << 10;
const WAIT_MAX_S: f64 = 0.5;

pub struct FirstView {
    pack: Arc<Pack>,
    /// What had been fetched before this game, other than to open the pack.
    others_bytes: u64,
    /// What has been fetched, and about what the reads that are under way will add.
    spent_bytes: u64,
    pinned: Vec<Key>,
    /// When the near disc was first found to be resident.
    waiting_since_s: Option<f64>,
}

/// On average, rounding a read out to whole chunks adds one.
fn cost_bytes(packed_bytes: u64) -> u64 {
    packed_bytes + HTTP_CHUNK_BYTES
}

impl FirstView {
    /// `None` unless the pack is on a server, and the clock counts the wait for that.
    pub fn of(pack: &Arc<Pack>, clock: &Clock) -> Option<Self> {
        let others_bytes = pack.use_since_opening().filter(|_| !clock.is_virtual())?.bytes;
        let (spent_bytes, pinned, waiting_since_s) = Default::default();
        Some(Self { pack: pack.clone(), others_bytes, spent_bytes, pinned, waiting_since_s })
    }

    pub fn begin_frame(&mut self, streamer: &Streamer) {
        let reading = streamer.pending().filter(|status| status.state == State::Reading);
        let coming_bytes: u64 = reading.filter_map(|status| Some(cost_bytes(status.request?.packed_bytes))).sum();
        self.spent_bytes = self.pack.http_use().map_or(0, |all| all.bytes - self.others_bytes) + coming_bytes;
        self.pinned = streamer.pins().iter().flat_map(|pin| &pin.keys).copied().collect();
    }

    /// Whether a payload may join another's read.
    pub fn admits(&self, key: Key) -> bool {
        self.pinned.contains(&key) || self.pack.entry(key).is_some_and(|entry| self.has_room(entry.packed_bytes))
    }

    pub fn has_room(&self, packed_bytes: u64) -> bool {
        self.spent_bytes + cost_bytes(packed_bytes) <= START_BYTES_MAX
    }

    pub fn spend(&mut self, packed_bytes: u64) {
        self.spent_bytes += cost_bytes(packed_bytes);
    }

    /// Once the near disc is resident: whether to wait another frame.
    pub fn is_worth_waiting(&mut self, streamer: &Streamer, now_s: f64) -> bool {
        now_s - *self.waiting_since_s.get_or_insert(now_s) < WAIT_MAX_S
            && streamer
                .pending()
                .any(|status| matches!(status.state, State::Reading | State::Decoding | State::Appearing))
    }
}
