//! The streamer's own beat. Rules that take turns go by it, and so they do the same at any frame rate.

use std::ops::RangeInclusive;

const TICKS_A_SECOND: f64 = 60.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Ticks {
    /// The present one. It is 0 until the first update.
    pub now: u64,
    before: u64,
    /// The part of a tick by which time is ahead of the count.
    rest: f64,
}

impl Ticks {
    /// A host whose clock is stopped may still move its camera, so an update that takes no time counts as a tick.
    pub fn advance(&mut self, dt_s: f64) {
        let owed = self.rest + if dt_s > 0.0 { dt_s.min(60.0) * TICKS_A_SECOND } else { 1.0 };
        // Rounding gives a tick to each frame of a 60 Hz display, however uneven they are.
        let whole = (owed + 0.5).floor();
        *self = Self { now: self.now + whole as u64, before: self.now, rest: owed - whole };
    }

    /// Those that the last update has passed: several in a long frame, and often none in a short one.
    pub fn passed(&self) -> RangeInclusive<u64> {
        self.before + 1..=self.now
    }
}
