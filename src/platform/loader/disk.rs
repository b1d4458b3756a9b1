//! A simulated disk: slow, late or faulty.

use crate::space::Key;
use std::ops::Range;

/// What the virtual clock assumes when no rate is set.
const FAST_MIB_S: f64 = 1500.0;

/// Zero turns each of them off.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DiskSettings {
    pub mib_s: f64,
    /// For each request. Requests wait it out side by side.
    pub latency_ms: f64,
    /// The share of reads that fail.
    pub fail_share: f64,
}

impl DiskSettings {
    /// What to call it wherever results are shown, or `None` for the real disk.
    pub fn label(&self) -> Option<String> {
        let faults = [
            (self.mib_s > 0.0).then(|| format!("{:.3} MiB/s", self.mib_s)),
            (self.latency_ms > 0.0).then(|| format!("{:.0} ms latency", self.latency_ms)),
            (self.fail_share > 0.0).then(|| format!("{:.1}% of reads fail", self.fail_share * 100.0)),
        ];
        let faults: Vec<_> = faults.into_iter().flatten().collect();
        (!faults.is_empty()).then(|| format!("simulated disk ({})", faults.join(", ")))
    }
}

/// It transfers one read at a time, in the order that they were started.
#[derive(Default)]
pub(super) struct Disk {
    pub settings: DiskSettings,
    busy_until_s: f64,
    reads: u64,
}

impl Disk {
    pub fn reset(&mut self, settings: DiskSettings) {
        (self.settings, self.busy_until_s) = (settings, 0.0);
    }

    /// Whether a read started now would be transferring within `horizon_s` of its latency. Keeping the disk's own
    /// queue this short leaves the order of reads to the streamer.
    pub fn has_room(&self, now_s: f64, horizon_s: f64) -> bool {
        self.busy_until_s <= now_s + self.settings.latency_ms / 1e3 + horizon_s
    }

    /// Starts a read, and returns when it transfers.
    pub fn read(&mut self, bytes: u64, now_s: f64, modelled: bool) -> Range<f64> {
        let mib_s = match self.settings.mib_s {
            0.0 if modelled => FAST_MIB_S,
            0.0 => f64::INFINITY,
            mib_s => mib_s,
        };
        let start_s = self.busy_until_s.max(now_s + self.settings.latency_ms / 1e3);
        self.busy_until_s = start_s + crate::text::mib(bytes) / mib_s;
        start_s..self.busy_until_s
    }

    /// Decides whether the next read fails. The same reads in the same order always do.
    pub fn fails(&mut self, key: Key) -> bool {
        self.reads += 1;
        let name = [key.layer.index() as i32, key.tile.x, key.tile.z];
        let chance = xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::bytes_of(&name), self.reads) >> 11;
        (chance as f64) < self.settings.fail_share * (1_u64 << 53) as f64
    }
}
