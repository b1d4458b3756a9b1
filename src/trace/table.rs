//! Summaries side by side, as text.

use super::Summary;
use crate::space::Layer;
use std::fmt::Write;

const MIB: f64 = (1 << 20) as f64;

type Figure = (&'static str, usize, fn(&Summary) -> Option<f64>);

/// Each one's name, its decimals, and how to get it.
const FIGURES: [Figure; 13] = [
    ("streamed MiB, mean", 1, |s| Some(s.streamed(|layer| layer.resident_bytes_mean) / MIB)),
    ("all resident MiB, peak", 1, |s| Some(s.resident_bytes_max as f64 / MIB)),
    ("geometry tiles, mean", 1, |s| Some(s.layer(Layer::Geometry).resident_tiles_mean)),
    ("loads", 0, |s| Some(s.streamed(|layer| layer.loads as f64))),
    ("read MiB", 1, |s| Some(s.streamed(|layer| layer.read_bytes as f64) / MIB)),
    ("late requests", 0, |s| Some(s.streamed(|layer| layer.late as f64))),
    ("ready ahead", 3, |s| s.ahead_ready),
    ("ready in view", 3, |s| s.view_ready),
    ("held frames", 0, |s| Some(s.held_frames as f64)),
    ("hole frames", 0, |s| Some(s.hole_frames as f64)),
    ("on-screen drops", 0, |s| Some(s.on_screen_drops as f64)),
    ("stream ms, p99", 3, |s| Some(s.stream_ms.p99)),
    ("frame ms, p99", 3, |s| Some(s.frame_ms.p99)),
];

/// One column for each named run, under a line that says what the first was measured on.
pub fn table(runs: &[(&str, &Summary)]) -> String {
    let Some((_, Summary { run, seconds, .. })) = runs.first() else { return String::new() };
    let drawn = run.adapter.as_ref().map_or("nothing drawn".into(), |adapter| format!("drawn by {adapter}"));
    let disk = run.disk.as_ref().map(|disk| format!(", {disk}")).unwrap_or_default();
    let route = run.route.as_deref().unwrap_or("free play");
    let mut text = format!("{route}: {seconds:.1} s on the {} clock, {drawn}{disk}\n\n{:24}", run.clock, "");
    runs.iter().for_each(|(name, _)| _ = write!(text, "{name:>14}"));
    for (name, decimals, figure) in FIGURES {
        _ = write!(text, "\n{name:24}");
        for (_, summary) in runs {
            _ = write!(text, "{:>14}", figure(summary).map_or("-".into(), |value| format!("{value:.decimals$}")));
        }
    }
    text
}
