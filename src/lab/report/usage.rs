//! The report's detail, memory and bandwidth over time, with every trace on each chart.

use super::Column;
use super::chart::{Axis, Chart};
use crate::text::mib;
use crate::trace::FrameRow;
use glam::DVec2;
use maud::{Markup, html};

type Series = fn(&[FrameRow]) -> Vec<DVec2>;

fn each_frame(frames: &[FrameRow], figure: fn(&FrameRow) -> Option<f64>) -> Vec<DVec2> {
    frames.iter().filter_map(|row| Some(DVec2::new(row.time_s, figure(row)?))).collect()
}

/// At each frame, the MiB of the second up to it.
fn each_second(frames: &[FrameRow], bytes: fn(&FrameRow) -> u64) -> Vec<DVec2> {
    let (mut first, mut sum) = (0, 0.0);
    let rate = |row: &FrameRow| {
        sum += mib(bytes(row));
        while frames[first].time_s < row.time_s - 0.9999 {
            (sum, first) = (sum - mib(bytes(&frames[first])), first + 1);
        }
        DVec2::new(row.time_s, sum)
    };
    frames.iter().map(rate).collect()
}

pub fn section(columns: &[Column]) -> Markup {
    let charts: [(&str, &str, Series); 5] = [
        ("Detail missing", "% of the screen", |frames| each_frame(frames, |row| Some(row.detail_missing? * 100.0))),
        ("Memory", "MiB resident or in flight", |frames| each_frame(frames, |row| Some(mib(row.resident_bytes)))),
        ("Queue", "requests waiting", |frames| each_frame(frames, |row| Some(row.queued as f64))),
        ("Disk bandwidth", "MiB read in the last second", |frames| {
            each_second(frames, |row| row.disk_bytes.unwrap_or(row.read_bytes))
        }),
        ("Upload bandwidth", "MiB uploaded in the last second", |frames| each_second(frames, |row| row.upload_bytes)),
    ];
    html! {
        h2 { "Detail, memory and bandwidth" }
        p { @for column in columns { (column.key()) } }
        div.halves { @for (name, unit, series) in charts {
            @let lines = Vec::from_iter(columns.iter().map(|column| (column.colour, series(&column.trace.frames))));
            @let most = lines.iter().flat_map(|line| &line.1).fold(DVec2::ZERO, |most, value| most.max(*value));
            @let chart = Chart { size: DVec2::new(530.0, 200.0), x: Axis::linear("seconds", most.x), y: Axis::linear(unit, most.y) };
            div {
                h3 { (name) }
                @if lines.iter().all(|line| line.1.is_empty()) { p.note { "The traces are too old to have this." } }
                // The first trace is drawn last, and so on top.
                @else { (chart.draw(name, html! {
                    @for (colour, values) in lines.into_iter().rev() { (chart.line(colour, 1.5, values.into_iter())) }
                })) }
            }
        } }
    }
}
