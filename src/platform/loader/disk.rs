//! A simulated disk: slow, late or faulty.

use crate::platform::FRAME_S;
use crate::space::Key;
use crate::text::MIB;
use std::collections::VecDeque;
use std::ops::Range;

/// What the virtual clock assumes when no rate is set.
const FAST_MIB_S: f64 = 1500.0;
/// About what one more call to the system costs.
const CALL_S: f64 = 10e-6;

/// Zero turns each of them off.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DiskSettings {
    pub mib_s: f64,
    /// For each read. Reads wait it out side by side.
    pub latency_ms: f64,
    /// For each read that does not start where the last one ended. Reads pay it in turn.
    pub seek_ms: f64,
    /// The share of payloads whose read fails.
    pub fail_share: f64,
}

/// Real disks and links. docs/settings.md has the figures' sources.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum DiskPreset {
    #[default]
    None,
    Nvme,
    Ssd,
    Hdd,
    Dvd,
    Broadband,
    Mobile,
}

impl DiskPreset {
    pub const ALL: [Self; 7] = [Self::None, Self::Nvme, Self::Ssd, Self::Hdd, Self::Dvd, Self::Broadband, Self::Mobile];

    pub fn settings(self) -> DiskSettings {
        let (mib_s, latency_ms, seek_ms) = match self {
            Self::None => (0.0, 0.0, 0.0),
            Self::Nvme => (3300.0, 0.05, 0.0),
            Self::Ssd => (525.0, 0.1, 0.0),
            Self::Hdd => (95.0, 0.0, 12.0),
            Self::Dvd => (10.5, 0.0, 120.0),
            Self::Broadband => (1.25, 40.0, 0.0),
            Self::Mobile => (0.2, 150.0, 0.0),
        };
        DiskSettings { mib_s, latency_ms, seek_ms, fail_share: 0.0 }
    }
}

/// When one read should take several payloads.
#[derive(Clone, Copy)]
pub(super) struct MergeLimits {
    /// Reading through a gap this long takes no more time than another read would.
    pub gap_bytes: u64,
    /// It bounds how long ground that is wanted next can be kept waiting.
    pub read_bytes: u64,
    /// The same for a read that has ground in it.
    pub ground_read_bytes: u64,
}

impl MergeLimits {
    /// For a server. A wider gap saves few more requests, and holds up what is wanted first. An answer is
    /// used only once all of it has come, so ground is given little company.
    pub const REMOTE: Self = Self { gap_bytes: 64 << 10, read_bytes: 512 << 10, ground_read_bytes: 128 << 10 };
}

impl DiskSettings {
    /// What to call it wherever results are shown, or `None` for the real disk.
    pub fn label(&self) -> Option<String> {
        let faults = [
            (self.mib_s > 0.0).then(|| format!("{:.3} MiB/s", self.mib_s)),
            (self.latency_ms > 0.0).then(|| format!("{} ms latency", (self.latency_ms * 100.0).round() / 100.0)),
            (self.seek_ms > 0.0).then(|| format!("{} ms seek", (self.seek_ms * 100.0).round() / 100.0)),
            (self.fail_share > 0.0).then(|| format!("{:.1}% of reads fail", self.fail_share * 100.0)),
        ];
        let faults: Vec<_> = faults.into_iter().flatten().collect();
        (!faults.is_empty()).then(|| format!("simulated disk ({})", faults.join(", ")))
    }

    pub(super) fn merge_limits(&self) -> MergeLimits {
        let bytes = |time_s: f64| (time_s * if self.mib_s > 0.0 { self.mib_s } else { FAST_MIB_S } * MIB) as u64;
        let (gap_bytes, read_bytes) = match self.seek_ms / 1e3 {
            0.0 => (bytes(CALL_S), bytes(FRAME_S).min(256 << 10)),
            seek_s => (bytes(seek_s), bytes(2.0 * seek_s).min(4 << 20)),
        };
        MergeLimits { gap_bytes, read_bytes, ground_read_bytes: read_bytes }
    }
}

/// When the disk does one read.
pub(super) struct Timing {
    pub seek_s: Range<f64>,
    first_byte: u64,
    bytes_s: f64,
}

impl Timing {
    /// When it has transferred all that comes before `offset` in the file.
    pub fn reaches_s(&self, offset: u64) -> f64 {
        self.seek_s.end + (offset - self.first_byte) as f64 / self.bytes_s
    }
}

/// It seeks and transfers for one read at a time, in the order that they were started.
#[derive(Default)]
pub(super) struct Disk {
    pub settings: DiskSettings,
    /// When it is at work, from the last count on.
    busy_s: VecDeque<Range<f64>>,
    /// Where the last read ended.
    head: u64,
    payloads: u64,
}

impl Disk {
    pub fn reset(&mut self, settings: DiskSettings) {
        self.settings = settings;
        self.busy_s.clear();
    }

    fn busy_until_s(&self) -> f64 {
        self.busy_s.back().map_or(0.0, |busy_s| busy_s.end)
    }

    /// Whether a read started now would be under way within `horizon_s` of its latency. Keeping the disk's own
    /// queue this short leaves the order of reads to the streamer.
    pub fn has_room(&self, now_s: f64, horizon_s: f64) -> bool {
        self.busy_until_s() <= now_s + self.settings.latency_ms / 1e3 + horizon_s
    }

    pub fn read(&mut self, bytes: Range<u64>, now_s: f64, modelled: bool) -> Timing {
        let mib_s = match self.settings.mib_s {
            0.0 if modelled => FAST_MIB_S,
            0.0 => f64::INFINITY,
            mib_s => mib_s,
        };
        let start_s = self.busy_until_s().max(now_s + self.settings.latency_ms / 1e3);
        let seek_ms =
            if std::mem::replace(&mut self.head, bytes.end) == bytes.start { 0.0 } else { self.settings.seek_ms };
        let timing = Timing { seek_s: start_s..start_s + seek_ms / 1e3, first_byte: bytes.start, bytes_s: mib_s * MIB };
        self.busy_s.push_back(start_s..timing.reaches_s(bytes.end));
        timing
    }

    /// How long it has been at work between the last call and `now_s`.
    pub fn take_busy_s(&mut self, now_s: f64) -> f64 {
        let mut total_s = 0.0;
        for busy_s in self.busy_s.iter_mut().take_while(|busy_s| busy_s.start < now_s) {
            total_s += busy_s.end.min(now_s) - std::mem::replace(&mut busy_s.start, now_s);
        }
        while self.busy_s.pop_front_if(|busy_s| busy_s.end <= now_s).is_some() {}
        total_s
    }

    /// Decides whether the next payload's read fails. The same payloads in the same order always do.
    pub fn fails(&mut self, key: Key) -> bool {
        self.payloads += 1;
        let name = [key.layer.index() as i32, key.tile.x, key.tile.z];
        let chance = xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::bytes_of(&name), self.payloads) >> 11;
        (chance as f64) < self.settings.fail_share * (1_u64 << 53) as f64
    }
}
