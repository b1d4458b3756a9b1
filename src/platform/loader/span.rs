//! The record of what the disk and the workers did, and when.

use crate::space::Key;
use std::ops::Range;

/// Each does one thing at a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Worker {
    Thread(usize),
    /// One of the virtual clock's.
    Modelled(usize),
    /// The disk that is simulated, or that the virtual clock assumes.
    Disk,
}

impl std::fmt::Display for Worker {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Thread(number) => write!(out, "worker {number}"),
            Self::Modelled(number) => write!(out, "modelled worker {number}"),
            Self::Disk => write!(out, "simulated disk"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Span {
    pub worker: Worker,
    /// `seek`, `read` or `decode`.
    pub step: &'static str,
    pub key: Key,
    /// On the game's clock.
    pub time_s: Range<f64>,
}

/// What the disk did in one frame.
#[derive(Clone, Copy, Debug, Default)]
pub struct DiskUse {
    /// Those issued, after merging, and their length with any gaps.
    pub reads: u64,
    pub bytes: u64,
    /// Seeking and transferring. `None` for a real disk, which does not tell.
    pub busy_ms: Option<f64>,
}

impl DiskUse {
    pub fn count(&mut self, read: &Range<u64>) {
        (self.reads, self.bytes) = (self.reads + 1, self.bytes + read.end - read.start);
    }
}
