//! What a streamer would come to hold under another shape.
//!
//! That depends on what it holds now, since much stays that is no longer wanted. So the question is put to a copy.

use super::entry::Stage;
use super::keeping::STAY_TICKS_MIN;
use super::{Settings, Shape, Streamer};

impl Streamer {
    /// The bytes that it wants or keeps, whether or not they have come, without what is always resident.
    #[doc(hidden)]
    pub fn needed_bytes(&self) -> u64 {
        let needed = self.table.iter().filter(|entry| entry.stage != Stage::Unloaded && !entry.stage.is_unloading());
        needed.map(|entry| entry.payload.bytes).sum()
    }

    /// The [needed bytes](Self::needed_bytes) of `other`, were it changed to `shape` now. This one must be of the same
    /// catalog, and have a test of visibility like its. It is of no use afterward but for the next forecast.
    #[doc(hidden)]
    pub fn forecast_bytes(&mut self, other: &Self, shape: Shape) -> u64 {
        self.catalog.clone_from(&other.catalog);
        self.sources.clone_from(&other.sources);
        self.pins.clone_from(&other.pins);
        self.table.copy_from(&other.table);
        self.settings = Settings { shape, ..other.settings };
        (self.load_s, self.now_s, self.ticks) = (other.load_s, other.now_s, other.ticks);
        self.ticks.now += STAY_TICKS_MIN;
        self.forget_recent_wants();
        self.decide(0.0);
        self.unloads.clear();
        self.needed_bytes()
    }
}
