//! The figures that runs are compared by. Each has one name and one meaning, in every table and on every page.

use crate::pack::Layer;
use crate::text::MIB;
use crate::trace::Summary;
use std::fmt::Write;

/// Two runs have equal memory if their means are within this share of each other.
pub(super) const MEMORY_WITHIN: f64 = 0.03;

/// In each of them, less is better.
pub(super) struct Figure {
    pub name: &'static str,
    decimals: usize,
    /// By what share, and by how much, two must differ for it to count. A timing from one run is too noisy to be judged,
    /// and some counts only explain the others.
    margins: Option<[f64; 2]>,
    pub value: fn(&Summary) -> Option<f64>,
}

const fn shown(name: &'static str, decimals: usize, value: fn(&Summary) -> Option<f64>) -> Figure {
    Figure { name, decimals, margins: None, value }
}

const fn judged(name: &'static str, decimals: usize, margins: [f64; 2], value: fn(&Summary) -> Option<f64>) -> Figure {
    Figure { name, decimals, margins: Some(margins), value }
}

/// A trace that was cut short does not know its layers' means.
fn known(mean: f64) -> Option<f64> {
    (mean > 0.0).then_some(mean)
}

pub(super) const DETAIL: Figure = judged("detail missing %", 3, [0.1, 0.01], |s| Some(s.detail_missing? * 100.0));
pub(super) const WRONG: Figure =
    judged("wrong pixels %", 3, [0.1, 0.01], |s| Some(s.pixels.as_ref()?.wrong_mean * 100.0));
pub(super) const MEMORY: Figure = judged("mean MiB", 1, [MEMORY_WITHIN, 0.0], |s| Some(s.resident_bytes_mean / MIB));
pub(super) const PEAK: Figure = judged("peak MiB", 1, [0.05, 0.0], |s| Some(s.resident_bytes_max as f64 / MIB));
pub(super) const READ: Figure = judged("read MiB", 1, [0.05, 0.1], |s| Some(s.disk_bytes? as f64 / MIB));
pub(super) const GROUNDLESS: Figure =
    judged("groundless frames", 0, [0.05, 0.0], |s| Some(s.groundless_frames? as f64));

const FIGURES: [Figure; 26] = [
    DETAIL,
    WRONG,
    shown("wrong pixels %, worst frame", 2, |s| Some(s.pixels.as_ref()?.wrong_worst * 100.0)),
    MEMORY,
    PEAK,
    shown("streamed MiB", 1, |s| known(s.streamed(|layer| layer.resident_bytes_mean) / MIB)),
    shown("geometry tiles", 1, |s| known(s.layer(Layer::Geometry).resident_tiles_mean)),
    READ,
    shown("reads", 0, |s| Some(s.reads? as f64)),
    judged("disk busy %", 1, [0.1, 1.0], |s| Some(s.disk_busy_share? * 100.0)),
    shown("failed reads", 0, |s| Some(s.failed_reads() as f64)),
    shown("loaded MiB", 1, |s| Some(s.streamed(|layer| layer.read_bytes as f64) / MIB)),
    shown("loads", 0, |s| Some(s.streamed(|layer| layer.loads as f64))),
    judged("reloads", 0, [0.1, 5.0], |s| Some(s.reloads? as f64)),
    shown("late in flight", 0, |s| Some(s.late.as_ref()?.in_flight as f64)),
    GROUNDLESS,
    judged("held frames", 0, [0.05, 0.0], |s| Some(s.held_frames as f64)),
    judged("hole frames", 0, [0.05, 0.0], |s| Some(s.hole_frames as f64)),
    shown("stream ms, p99", 3, |s| Some(s.stream_ms.p99)),
    shown("frame ms, p99", 3, |s| Some(s.frame_ms.p99)),
    shown("frame ms, worst", 3, |s| Some(s.frame_ms.max)),
    shown("memory budget, MiB", 1, |s| Some(s.budgets?.memory_bytes as f64 / MIB)),
    shown("route's limit, streamed MiB", 1, |s| known(s.pixels.as_ref()?.limit.held_bytes_mean / MIB)),
    shown("route's limit, loaded MiB", 1, |s| known(s.pixels.as_ref()?.limit.read_bytes as f64 / MIB)),
    shown("HTTP requests", 0, |s| Some(s.http?.requests as f64)),
    shown("fetched MiB, index too", 1, |s| Some(s.http?.bytes as f64 / MIB)),
];

/// What a reader must know of the names.
pub(super) const TERMS: [(&str, &str); 9] = [
    (
        "Detail missing",
        "An estimate of the share of the screen that is drawn more coarsely than it would be with everything loaded. A spot \
         counts for more the larger its error is on screen. No setting moves the standard that it goes by.",
    ),
    ("Wrong pixels", "The share of the pixels that differ from a picture with everything loaded, in sampled frames."),
    (
        "Mean MiB, peak MiB",
        "Memory: all that counts against the budget. Two runs whose means are within 3% have equal memory.",
    ),
    ("Streamed MiB", "The mean of what is resident, without what always is."),
    (
        "Read MiB, reads",
        "What the disk transferred from the first frame on, with the gaps that merged reads go through.",
    ),
    ("Loaded MiB, loads", "The payloads themselves, as they are packed, with those of the start."),
    ("Late in flight", "Requests that were made after the first frame, and were not ready by their deadline."),
    ("Groundless frames", "Those in which the ground that the vehicle could touch had not arrived."),
    ("Held frames", "Those in which a vehicle waited. One that follows rails or a recording never does."),
];

/// Those that any of the runs has.
pub(super) fn figures_of<'a>(runs: &'a [&Summary]) -> impl Iterator<Item = &'static Figure> + 'a {
    let all: &'static [Figure] = &FIGURES;
    all.iter().filter(|figure| runs.iter().any(|summary| (figure.value)(summary).is_some()))
}

impl Figure {
    pub fn show(&self, summary: &Summary) -> String {
        (self.value)(summary).map_or("-".into(), |value| format!("{value:.*}", self.decimals))
    }

    /// Whether `one` clearly did better than `other`.
    pub fn favours(&self, one: &Summary, other: &Summary) -> bool {
        let both = (self.value)(one).zip((self.value)(other));
        both.zip(self.margins).is_some_and(|((one, other), [share, amount])| other - one > amount.max(share * other))
    }
}

/// One column for each named run, under a line that says what the first was measured on.
pub fn table(runs: &[(&str, &Summary)]) -> String {
    let Some((_, Summary { run, seconds, .. })) = runs.first() else { return String::new() };
    let route = run.route.as_deref().unwrap_or("free play");
    let width = |name: &str| name.len().max(8) + 2;
    let mut text = format!("{route}: {seconds:.1} s on the {}\n\n{:27}", run.conditions(), "");
    runs.iter().for_each(|(name, _)| _ = write!(text, "{name:>0$}", width(name)));
    for figure in figures_of(&Vec::from_iter(runs.iter().map(|run| run.1))) {
        _ = write!(text, "\n{:27}", figure.name);
        runs.iter().for_each(|(name, summary)| _ = write!(text, "{:>1$}", figure.show(summary), width(name)));
    }
    let verdicts = runs.iter().filter_map(|(name, summary)| Some(format!("\n{name}: {}", summary.verdict()?)));
    format!("{text}\n{}", String::from_iter(verdicts))
}
