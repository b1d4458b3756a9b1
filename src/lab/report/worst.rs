//! The report's slowest frames, and what ran in each.

use super::Column;
use super::page::{colour, key};
use crate::trace::FrameRow;
use crate::trace::rows::RequestRow;
use maud::{Markup, html};
use std::collections::BTreeMap;

const LISTED: usize = 10;
const WAITING: &str = "#c9ced6";

/// A frame's parts, with their colours. What was not measured comes last.
fn parts(row: &FrameRow) -> Vec<(&'static str, &'static str, f64)> {
    let coloured = |(number, (name, ms))| (name, if name == "wait" { WAITING } else { colour(number) }, ms);
    row.parts().into_iter().enumerate().map(coloured).collect()
}

/// How many payloads of each layer had `stage` in the frame at `place`, such as "3 geometry, 1 block".
fn payloads(column: &Column, place: usize, stage: fn(&RequestRow) -> Option<f64>) -> String {
    let frames = &column.trace.frames;
    let time_s = frames[place].time_s..frames.get(place + 1).map_or(f64::INFINITY, |next| next.time_s);
    let mut counts = BTreeMap::new();
    // Time 0 also stands for everything before the first frame.
    for row in column.trace.requests.iter().filter(|row| stage(row).is_some_and(|s| s > 0.0 && time_s.contains(&s))) {
        *counts.entry(&row.layer).or_insert(0) += 1;
    }
    counts.iter().map(|(layer, count)| format!("{count} {layer}")).collect::<Vec<_>>().join(", ")
}

pub fn section(columns: &[Column]) -> Markup {
    html! {
        h2 { "The ten worst frames" }
        p.note {
            "“Wait” is all that the main thread spent on none of the others: on the display, the GPU, the pacing of a "
            "real-clock run, or another program. “Off the CPU” is time within its work when it was pre-empted or blocked. "
            "To go on from here, open the trace's trace.json in Perfetto at that time."
        }
        p { @for (name, colour, _) in parts(&FrameRow::default()) { (key(colour, name)) } }
        @for column in columns { h3 { (column.key()) } div.wide { (table(column)) } }
    }
}

fn table(column: &Column) -> Markup {
    let frames = &column.trace.frames;
    let mut places = Vec::from_iter(0..frames.len());
    places.sort_by(|&a, &b| frames[b].frame_ms.total_cmp(&frames[a].frame_ms));
    let longest_ms = frames[places[0]].frame_ms.max(0.001);
    html! { table.worst {
        thead { tr {
            th { "Frame" } th { "at s" } th { "ms" } th {} th.words { "Why" } th.words { "Longest parts, ms" } th { "Upload KiB" }
            th.words { "Became ready" } th.words { "Evicted" }
        } }
        tbody { @for &place in places.iter().take(LISTED) {
            @let row = &frames[place];
            @let mut longest = parts(row);
            @let () = longest.sort_by(|a, b| b.2.total_cmp(&a.2));
            @let longest = longest.iter().take(3).filter(|part| part.2 > row.frame_ms / 20.0);
            tr {
                th { (row.frame) } td { (format!("{:.2}", row.time_s)) } td { (format!("{:.2}", row.frame_ms)) }
                td { div.bar { @for (name, colour, ms) in parts(row) {
                    span title=(format!("{name} {ms:.3} ms")) style=(format!("background:{colour};width:{:.1}%", ms / longest_ms * 100.0)) {}
                } } }
                td.words { (row.cause()) }
                td.words { (longest.map(|(name, _, ms)| format!("{name} {ms:.2}")).collect::<Vec<_>>().join(", ")) }
                td { (row.upload_bytes >> 10) }
                td.words { (payloads(column, place, |request| request.ready_s)) }
                td.words { (payloads(column, place, |request| request.evicted_s)) }
            }
        } }
    } }
}
