//! One read of the file, and which payloads may share it.

use super::FileUse;
use crate::measure::disk::{DiskSettings, FAST_MIB_S};
use crate::platform::FRAME_S;
use crate::space::Key;
use crate::stream::Progress;
use crate::text::MIB;
use std::ops::Range;

/// About what one more call to the system costs.
const CALL_S: f64 = 10e-6;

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

    pub fn of(disk: &DiskSettings) -> Self {
        let bytes = |time_s: f64| (time_s * if disk.mib_s > 0.0 { disk.mib_s } else { FAST_MIB_S } * MIB) as u64;
        let (gap_bytes, read_bytes) = match disk.seek_ms / 1e3 {
            0.0 => (bytes(CALL_S), bytes(FRAME_S).min(256 << 10)),
            seek_s => (bytes(seek_s), bytes(2.0 * seek_s).min(4 << 20)),
        };
        Self { gap_bytes, read_bytes, ground_read_bytes: read_bytes }
    }
}

#[derive(Clone)]
pub(super) struct Part {
    pub key: Key,
    /// Where it lies in the file.
    pub place: Range<u64>,
    pub decoded_bytes: u64,
    pub is_ground: bool,
    /// If so it is read alone, and its place and its size are filled in afterward.
    pub is_of_files: bool,
}

impl Part {
    /// Each of them is a seek, since none begins where another has ended.
    pub fn take_sizes(&mut self, files: &FileUse) {
        if self.is_of_files {
            let bytes = files.stored_bytes.get();
            (self.place, self.decoded_bytes) = (if bytes > 0 { 1..1 + bytes } else { 0..0 }, files.decoded_bytes.get());
        }
    }

    /// The news that it is off the disk.
    pub fn arrival<A>(&self) -> Progress<A> {
        if self.is_of_files { Progress::Fetched(self.place.end - self.place.start) } else { Progress::Read }
    }
}

/// It has at least one part, and they are in the order of the file.
#[derive(Clone)]
pub(super) struct Read {
    pub parts: Vec<Part>,
    pub place: Range<u64>,
}

impl Read {
    pub fn of(part: Part) -> Self {
        Self { place: part.place.clone(), parts: vec![part] }
    }

    /// Its one payload, if that is made of files.
    pub fn of_files(&self) -> Option<Key> {
        self.parts.first().filter(|part| part.is_of_files).map(|part| part.key)
    }

    fn with(&self, place: &Range<u64>) -> Range<u64> {
        self.place.start.min(place.start)..self.place.end.max(place.end)
    }

    /// A disk passes a payload on as soon as its own bytes have come, so nothing but ground is put in front of ground.
    pub fn can_take(&self, place: &Range<u64>, is_ground: bool, limits: MergeLimits) -> bool {
        let gap_bytes = place.start.saturating_sub(self.place.end).max(self.place.start.saturating_sub(place.end));
        let Range { start, end } = self.with(place);
        let has_ground = self.parts.iter().any(|part| part.is_ground);
        let delays_ground = start < self.place.start && !is_ground && has_ground;
        let read_bytes = if is_ground || has_ground { limits.ground_read_bytes } else { limits.read_bytes };
        gap_bytes <= limits.gap_bytes && end - start <= read_bytes && !delays_ground
    }

    /// Each payload, ground first, with where it lies among the read's bytes.
    pub fn into_frames(mut self) -> impl Iterator<Item = (Key, Range<usize>)> {
        self.parts.sort_by_key(|part| !part.is_ground);
        let within = move |offset: u64| (offset - self.place.start) as usize;
        self.parts.into_iter().map(move |part| (part.key, within(part.place.start)..within(part.place.end)))
    }

    pub fn add(&mut self, part: Part) {
        self.place = self.with(&part.place);
        self.parts.insert(self.parts.partition_point(|other| other.place.start < part.place.start), part);
    }
}
