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

const MAIN_P99: Figure = shown("main thread ms, p99", 3, |s| Some(s.busy_ms?.p99));
const STREAM_P99: Figure = shown("stream ms, p99", 3, |s| Some(s.stream_ms.p99));
const FRAME_P99: Figure = shown("frame ms, p99", 3, |s| Some(s.frame_ms.p99));

const FIGURES: [Figure; 27] = [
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
    STREAM_P99,
    MAIN_P99,
    FRAME_P99,
    shown("frame ms, worst", 3, |s| Some(s.frame_ms.max)),
    shown("memory budget, MiB", 1, |s| Some(s.budgets?.memory_bytes as f64 / MIB)),
    shown("route's limit, streamed MiB", 1, |s| known(s.pixels.as_ref()?.limit.held_bytes_mean / MIB)),
    shown("route's limit, loaded MiB", 1, |s| known(s.pixels.as_ref()?.limit.read_bytes as f64 / MIB)),
    shown("HTTP requests", 0, |s| Some(s.http?.requests as f64)),
    shown("fetched MiB, index too", 1, |s| Some(s.http?.bytes as f64 / MIB)),
];

/// What tells most about a machine.
const OF_MACHINE: [Figure; 13] = [
    shown("frames a second", 1, |s| known(1e3 / s.frame_ms.mean.max(1e-3))),
    FRAME_P99,
    shown("hitches", 0, |s| Some(s.hitches as f64)),
    shown("GPU ms, median", 3, |s| Some(s.gpu_ms?.p50)),
    shown("GPU ms, p99", 3, |s| Some(s.gpu_ms?.p99)),
    shown("main thread ms, median", 3, |s| Some(s.busy_ms?.p50)),
    MAIN_P99,
    shown("overlay ms, median", 3, |s| Some(s.overlay_ms?.p50)),
    STREAM_P99,
    shown("draw calls, most", 0, |s| Some(s.draw_calls_max? as f64)),
    MEMORY,
    READ,
    DETAIL,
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
    let summaries = Vec::from_iter(runs.iter().map(|run| run.1));
    let text = format!("{route}: {seconds:.1} s on the {}\n\n{}", run.conditions(), rows(runs, figures_of(&summaries)));
    let verdicts = runs.iter().filter_map(|(name, summary)| Some(format!("\n{name}: {}", summary.verdict()?)));
    format!("{text}\n{}", String::from_iter(verdicts))
}

/// The same, with only what the machine has made of each run.
pub fn machine_table(runs: &[(&str, &Summary)]) -> String {
    let Some((_, Summary { run, .. })) = runs.first() else { return String::new() };
    let pace = match run.present_mode {
        Some(_) => "in a window, paced by the display",
        None => "off screen, at up to 60 frames a second",
    };
    let quality = run.settings.get("view.quality").and_then(|quality| quality.as_str()).unwrap_or_default();
    let all: &'static [Figure] = &OF_MACHINE;
    format!("On the {},\n{pace}, with view.quality={quality}\n\n{}", run.conditions(), rows(runs, all.iter()))
}

fn rows(runs: &[(&str, &Summary)], figures: impl Iterator<Item = &'static Figure>) -> String {
    let (width, mut text) = (|name: &str| name.len().max(8) + 2, format!("{:27}", ""));
    runs.iter().for_each(|(name, _)| _ = write!(text, "{name:>0$}", width(name)));
    for figure in figures {
        _ = write!(text, "\n{:27}", figure.name);
        runs.iter().for_each(|(name, summary)| _ = write!(text, "{:>1$}", figure.show(summary), width(name)));
    }
    text
}
