//! Before the first frame over a network, what is loaded besides the near disc.
//!
//! With only that disc, the first picture is little more than the coarse skyline. All that it sees would take seconds.
//! So the best of that is loaded, up to a number of bytes, and is waited for only a moment.

use crate::pack::{Layer, Pack};
use crate::stream::{State, Streamer};

/// With what opening the pack took. Pages, and reads that are rounded out to chunks, add about a third.
const START_BYTES_MAX: u64 = 2800 << 10;
const WAIT_MAX_S: f64 = 0.5;

pub struct FirstView {
    /// How much more may be started.
    left_bytes: u64,
    /// When the near disc was first found to be resident.
    waiting_since_s: Option<f64>,
}

impl FirstView {
    /// `None` unless the pack is paged.
    pub fn of(pack: &Pack) -> Option<Self> {
        let left_bytes = START_BYTES_MAX.saturating_sub(pack.opening_use.unwrap_or_default().bytes);
        pack.is_paged.then_some(Self { left_bytes, waiting_since_s: None })
    }

    pub fn has_room(&self, packed_bytes: u64) -> bool {
        packed_bytes <= self.left_bytes
    }

    pub fn spend(&mut self, packed_bytes: u64) {
        self.left_bytes = self.left_bytes.saturating_sub(packed_bytes);
    }

    /// Once the near disc is resident: whether to wait another frame.
    pub fn is_worth_waiting(&mut self, streamer: &Streamer, now_s: f64) -> bool {
        let mut statuses = Layer::DRAWN.into_iter().flat_map(|layer| streamer.statuses(layer.id()));
        now_s - *self.waiting_since_s.get_or_insert(now_s) < WAIT_MAX_S
            && statuses.any(|status| matches!(status.state, State::Reading | State::Decoding | State::Appearing))
    }
}
