//! The report's frame times: over time, as histograms, and as percentiles.

use super::Column;
use super::chart::{Axis, Chart};
use super::page::key;
use crate::trace::percentiles::rank;
use crate::trace::{FrameRow, HITCH_FACTOR};
use glam::DVec2;
use maud::{Markup, html};

const BINS: usize = 60;
const STREAMING: &str = "#30353c";

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The frame rate over the slowest `per_mille` thousandths of the frames, and at least one.
fn low_fps(sorted_ms: &[f64], per_mille: usize) -> f64 {
    1e3 / mean(&sorted_ms[sorted_ms.len() - 1 - rank(sorted_ms.len(), per_mille)..]).max(0.001)
}

fn sorted(column: &Column, figure: fn(&FrameRow) -> Option<f64>) -> Vec<f64> {
    let mut values: Vec<_> = column.trace.frames.iter().filter_map(figure).collect();
    values.sort_unstable_by(f64::total_cmp);
    values
}

pub fn section(columns: &[Column]) -> Markup {
    let rows = || columns.iter().flat_map(|column| &column.trace.frames);
    let most = |figure: fn(&FrameRow) -> f64| rows().map(figure).fold(0.0, f64::max);
    let least = |figure: fn(&FrameRow) -> f64| rows().map(figure).fold(f64::MAX, f64::min).max(0.01);
    let over_time = Chart {
        size: DVec2::new(720.0, 190.0),
        x: Axis::linear("seconds", most(|row| row.time_s)),
        y: Axis::logarithmic("ms, log scale", least(|row| row.stream_ms), most(|row| row.frame_ms)),
    };
    let frames_max = columns.iter().map(|column| column.trace.frames.len()).max().unwrap_or(1);
    let histogram = Chart {
        size: DVec2::new(360.0, 190.0),
        x: Axis::logarithmic("frame ms, log scale", least(|row| row.frame_ms), most(|row| row.frame_ms)),
        y: Axis::counting("frames, log scale", frames_max),
    };
    let counts = |column: &Column| {
        let mut counts = [0; BINS];
        let bin = |row: &FrameRow| ((histogram.x.share(row.frame_ms) * BINS as f64) as usize).min(BINS - 1);
        column.trace.frames.iter().for_each(|row| counts[bin(row)] += 1);
        counts
    };
    html! {
        h2 { "Frame times" }
        p.note { "Every trace is on the same scales. Each pixel shows its slowest and its fastest frame." }
        @for column in columns {
            @let line = |colour, figure: fn(&FrameRow) -> f64| {
                over_time.line(colour, 1.0, column.trace.frames.iter().map(|row| DVec2::new(row.time_s, figure(row))))
            };
            h3 { (column.key()) (key(STREAMING, "of which streaming")) }
            div.pair {
                (over_time.draw("Frame time over time", html! {
                    (line(STREAMING, |row| row.stream_ms)) (line(column.colour, |row| row.frame_ms))
                }))
                (histogram.draw("Histogram of frame times", histogram.bars(column.colour, &counts(column))))
            }
        }
        (percentiles(columns))
    }
}

fn percentiles(columns: &[Column]) -> Markup {
    type Measure = (&'static str, fn(&FrameRow) -> Option<f64>);
    let measures: [Measure; 5] = [
        ("Frame", |row| Some(row.frame_ms)),
        ("Main thread", |row| row.busy_ms),
        ("Streaming", |row| Some(row.stream_ms)),
        ("Overlay", |row| row.overlay_ms),
        ("GPU", |row| row.gpu_ms),
    ];
    let ranks = [("p50", 500), ("p90", 900), ("p99", 990), ("p99.9", 999), ("max", 1000)];
    html! {
        h2 { "Percentiles" }
        div.wide { table { @for (number, (name, figure)) in measures.into_iter().enumerate() {
            @let measured = columns.iter().map(|column| (column, sorted(column, figure)));
            @let measured = Vec::from_iter(measured.filter(|(_, times)| !times.is_empty()));
            @if !measured.is_empty() {
                thead { tr {
                    th { (name) ", ms" } th { "mean" } @for (name, _) in ranks { th { (name) } }
                    @if number == 0 { th { "1% low, fps" } th { "0.1% low, fps" } th { "hitches" } }
                } }
                tbody { @for (column, times) in measured { tr {
                    th { (column.key()) }
                    td { (format!("{:.3}", mean(&times))) }
                    @for (_, per_mille) in ranks { td { (format!("{:.3}", times[rank(times.len(), per_mille)])) } }
                    @if number == 0 {
                        @for per_mille in [10, 1] { td { (format!("{:.1}", low_fps(&times, per_mille))) } }
                        td { (column.trace.summary.hitches) }
                    }
                } } }
            }
        } } }
        dl.note {
            dt { "p50, p90, p99, p99.9" }
            dd { "The least time that this many per cent of the frames did not exceed (nearest rank). p50 is the median." }
            dt { "1% low, 0.1% low" }
            dd { "1,000 over the mean time in ms of the slowest 1% or 0.1% of the frames, rounded up to a whole frame. "
                 "Some tools mean 1,000 over p99 instead, which is never lower." }
            dt { "Hitch" } dd { "A frame of more than " (HITCH_FACTOR) " times the median." }
            dt { "Main thread" } dd { "All that it did for a frame, with the overlay and the recording of passes. Waiting is left out, and so are the checks that only a trace needs." }
            dt { "Streaming" } dd { "The main thread's time on selection, loads, uploads, registration and teardown." }
            dt { "GPU" } dd { "The sum of the city's passes, where the adapter has timestamps. The overlay is left out." }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_low_is_the_frame_rate_over_the_slowest_frames() {
        let times: Vec<_> = std::iter::repeat_n(10.0, 148).chain([30.0, 50.0]).collect();
        assert_eq!([10, 1].map(|per_mille| low_fps(&times, per_mille)), [25.0, 20.0]);
        assert_eq!(low_fps(&[8.0], 10), 125.0);
    }
}
