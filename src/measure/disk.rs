//! A simulated disk: slow, late or faulty.

use crate::space::Key;
use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::ops::Range;

/// The reason given for a read that `fail_share` has failed.
pub const FAILURE: &str = "the simulated disk failed the read";
const MIB: f64 = (1 << 20) as f64;
/// What the virtual clock assumes when no rate is set.
pub const FAST_MIB_S: f64 = 1500.0;

/// A simulated disk. Zero turns each of them off.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct DiskSettings {
    /// Its rate. It transfers one read at a time.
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
    /// Nothing is simulated.
    #[default]
    None,
    /// A PCIe 3.0 drive.
    Nvme,
    /// A SATA drive.
    Ssd,
    /// A hard disk, at 7,200 rpm.
    Hdd,
    /// An 8× drive.
    Dvd,
    /// 10 Mbit/s.
    Broadband,
    /// 1.6 Mbit/s.
    Mobile,
}

impl DiskPreset {
    /// Every preset.
    pub const ALL: [Self; 7] = [Self::None, Self::Nvme, Self::Ssd, Self::Hdd, Self::Dvd, Self::Broadband, Self::Mobile];

    /// Its figures.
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
}

/// When the disk does one read.
pub struct Timing {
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
pub struct Disk {
    pub settings: DiskSettings,
    /// When it is at work, from the last count on.
    busy_s: VecDeque<Range<f64>>,
    /// Where the last read ended.
    head: u64,
    payloads: u64,
}

impl Disk {
    pub fn new(settings: DiskSettings) -> Self {
        Self { settings, ..Self::default() }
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
        let name = rustc_hash::FxBuildHasher.hash_one((key, self.payloads));
        // A hash for tables leaves patterns in its bits, which one more multiplication breaks up.
        let chance = (name ^ name >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 11;
        (chance as f64) < self.settings.fail_share * (1_u64 << 53) as f64
    }
}
