//! The figures that runs are compared by, and which way each comparison went.

use crate::pack::Layer;
use crate::text::MIB;
use crate::trace::Summary;
use std::fmt::Write;

/// What counts as doing better at a figure.
#[derive(Clone, Copy)]
enum Better {
    /// By more than a twentieth.
    Lower,
    /// A share, by more than half a point.
    Higher,
    /// The same, for a share of all the cells in range. By sight, most of those are not meant to be loaded.
    HigherByRadius,
    LowerShare,
    /// A timing from one run is too noisy to be judged, and some counts only explain the others.
    Unjudged,
}

pub(super) struct Figure {
    pub name: &'static str,
    decimals: usize,
    better: Better,
    value: fn(&Summary) -> Option<f64>,
}

const fn figure(name: &'static str, decimals: usize, better: Better, value: fn(&Summary) -> Option<f64>) -> Figure {
    Figure { name, decimals, better, value }
}

/// A trace that was cut short does not know its layers' means.
fn known(mean: f64) -> Option<f64> {
    (mean > 0.0).then_some(mean)
}

const FIGURES: [Figure; 28] = [
    figure("streamed MiB, mean", 1, Better::Lower, |s| known(s.streamed(|layer| layer.resident_bytes_mean) / MIB)),
    figure("all resident MiB, peak", 1, Better::Lower, |s| Some(s.resident_bytes_max as f64 / MIB)),
    figure("geometry tiles, mean", 1, Better::Unjudged, |s| known(s.layer(Layer::Geometry).resident_tiles_mean)),
    figure("loads", 0, Better::Unjudged, |s| Some(s.streamed(|layer| layer.loads as f64))),
    figure("reloads", 0, Better::Lower, |s| Some(s.reloads? as f64)),
    figure("reads, after merging", 0, Better::Unjudged, |s| Some(s.reads? as f64)),
    figure("share of time disk is busy", 3, Better::Unjudged, |s| s.disk_busy_share),
    figure("read MiB", 1, Better::Lower, |s| Some(s.streamed(|layer| layer.read_bytes as f64) / MIB)),
    figure("read since start, gaps too", 1, Better::Unjudged, |s| Some(s.disk_bytes? as f64 / MIB)),
    figure("failed reads", 0, Better::Unjudged, |s| Some(s.streamed(|layer| layer.failed as f64))),
    figure("late in flight", 0, Better::Lower, |s| Some(s.late.as_ref()?.in_flight as f64)),
    figure("late from the cold start", 0, Better::Unjudged, |s| Some(s.late.as_ref()?.cold_start as f64)),
    figure("late requests, in all", 0, Better::Unjudged, |s| Some(s.streamed(|layer| layer.late as f64))),
    figure("draw distance, m", 0, Better::Higher, |s| s.run.settings.get("layer.geometry.far_m")?.as_f64()),
    figure("ready of those needed", 3, Better::Higher, |s| s.needed_ready),
    figure("ready ahead", 3, Better::HigherByRadius, |s| s.ahead_ready),
    figure("ready in view", 3, Better::HigherByRadius, |s| s.view_ready),
    figure("held frames", 0, Better::Lower, |s| Some(s.held_frames as f64)),
    figure("groundless frames", 0, Better::Lower, |s| Some(s.groundless_frames? as f64)),
    figure("hole frames", 0, Better::Lower, |s| Some(s.hole_frames as f64)),
    figure("share of view too coarse", 3, Better::LowerShare, |s| s.coarse_share),
    figure("on-screen drops", 0, Better::Lower, |s| Some(s.on_screen_drops as f64)),
    figure("stream ms, p99", 3, Better::Unjudged, |s| Some(s.stream_ms.p99)),
    figure("frame ms, p99", 3, Better::Unjudged, |s| Some(s.frame_ms.p99)),
    figure("memory budget, MiB", 1, Better::Unjudged, |s| Some(s.budgets?.memory_bytes as f64 / MIB)),
    figure("upload budget, KiB", 0, Better::Unjudged, |s| Some(s.budgets?.upload_bytes as f64 / 1024.0)),
    figure("main thread's slice, ms", 2, Better::Unjudged, |s| Some(s.budgets?.main_ms)),
    figure("requests in flight, most", 0, Better::Unjudged, |s| Some(s.budgets?.requests as f64)),
];

const PIXEL_FIGURES: [Figure; 6] = [
    figure("wrong pixels %, mean", 2, Better::Lower, |s| Some(s.pixels.as_ref()?.wrong_mean * 100.0)),
    figure("wrong pixels %, worst", 2, Better::Lower, |s| Some(s.pixels.as_ref()?.wrong_worst * 100.0)),
    figure("route's limit, held MiB", 1, Better::Unjudged, |s| Some(s.pixels.as_ref()?.limit.held_bytes_mean / MIB)),
    figure("held, over the limit", 2, Better::Unjudged, |s| {
        Some(s.streamed(|layer| layer.resident_bytes_mean) / known(s.pixels.as_ref()?.limit.held_bytes_mean)?)
    }),
    figure("route's limit, read MiB", 1, Better::Unjudged, |s| Some(s.pixels.as_ref()?.limit.read_bytes as f64 / MIB)),
    figure("read, over the limit", 2, Better::Unjudged, |s| {
        Some(s.streamed(|layer| layer.read_bytes as f64) / known(s.pixels.as_ref()?.limit.read_bytes as f64)?)
    }),
];

const HTTP_FIGURES: [Figure; 2] = [
    figure("HTTP requests", 0, Better::Unjudged, |s| Some(s.http?.requests as f64)),
    figure("fetched MiB, index too", 1, Better::Unjudged, |s| Some(s.http?.bytes as f64 / MIB)),
];

/// Those of pixels come first, and those of HTTP last, if `first` has any.
pub(super) fn figures_of(first: &Summary) -> impl Iterator<Item = &'static Figure> + use<> {
    let (pixels, http) = (first.pixels.as_ref().map(|_| &PIXEL_FIGURES), first.http.map(|_| &HTTP_FIGURES));
    pixels.into_iter().flatten().chain(&FIGURES).chain(http.into_iter().flatten())
}

impl Figure {
    pub fn show(&self, summary: &Summary) -> String {
        (self.value)(summary).map_or("-".into(), |value| format!("{value:.*}", self.decimals))
    }

    /// Whether `one` clearly did better than `other`.
    pub fn favours(&self, one: &Summary, other: &Summary) -> bool {
        let is_by_sight = one.run.is_by_sight() || other.run.is_by_sight();
        (self.value)(one).zip((self.value)(other)).is_some_and(|(one, other)| match self.better {
            Better::Lower => one < other * 0.95,
            Better::HigherByRadius if is_by_sight => false,
            Better::Higher | Better::HigherByRadius => one > other + 0.005,
            Better::LowerShare => one < other - 0.005,
            Better::Unjudged => false,
        })
    }
}

/// The figures that `first` wins against `rival`, and those that it loses, each with both values.
pub(super) fn verdict(first: &Summary, rival: &Summary) -> [Vec<String>; 2] {
    [(first, rival), (rival, first)].map(|(winner, loser)| {
        let won = figures_of(first).filter(|figure| figure.favours(winner, loser));
        won.map(|figure| format!("{}: {} against {}", figure.name, figure.show(first), figure.show(rival))).collect()
    })
}

/// Where the first run wins and loses against each of the others.
pub fn verdicts(runs: &[(&str, &Summary)]) -> String {
    let Some(((name, first), rivals)) = runs.split_first() else { return String::new() };
    let against = |(rival_name, rival): &(&str, &Summary)| {
        let list =
            |figures: Vec<String>| if figures.is_empty() { "nowhere".into() } else { figures.join("\n          ") };
        let [wins, losses] = verdict(first, rival).map(list);
        format!("{name} against {rival_name}\n  wins    {wins}\n  loses   {losses}")
    };
    rivals.iter().map(against).collect::<Vec<_>>().join("\n")
}

/// One column for each named run, under a line that says what the first was measured on.
pub fn table(runs: &[(&str, &Summary)]) -> String {
    let Some((_, first @ Summary { run, seconds, .. })) = runs.first() else { return String::new() };
    let route = run.route.as_deref().unwrap_or("free play");
    let mut text = format!("{route}: {seconds:.1} s on the {}\n\n{:26}", run.conditions(), "");
    runs.iter().for_each(|(name, _)| _ = write!(text, "{name:>16}"));
    for figure in figures_of(first) {
        _ = write!(text, "\n{:26}", figure.name);
        runs.iter().for_each(|(_, summary)| _ = write!(text, "{:>16}", figure.show(summary)));
    }
    let verdicts = runs.iter().filter_map(|(name, summary)| Some(format!("\n{name}: {}", summary.verdict()?)));
    format!("{text}\n{}", String::from_iter(verdicts))
}
