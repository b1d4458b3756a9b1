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
    let mut parts = Vec::from_iter(row.phases().into_iter().enumerate().map(|(n, (name, ms))| (name, colour(n), ms)));
    parts.push(("wait", WAITING, (row.frame_ms - parts.iter().map(|part| part.2).sum::<f64>()).max(0.0)));
    parts
}

/// Why a frame took as long as it did.
fn reason(row: &FrameRow) -> String {
    let longest = |parts: &mut dyn Iterator<Item = (&'static str, f64)>| {
        parts.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    };
    let (phase, phase_ms) = longest(&mut parts(row).into_iter().map(|(name, _, ms)| (name, ms)));
    let (part, part_ms) = longest(&mut row.sim_parts().into_iter());
    match row.off_cpu_ms() {
        Some(off_ms) if off_ms > row.frame_ms / 2.0 => format!("off the CPU for {off_ms:.2} ms, in {phase}"),
        _ if phase == "wait" && row.gpu_ms.is_some_and(|gpu_ms| gpu_ms > phase_ms / 2.0) => {
            "waiting for the GPU".into()
        }
        _ if phase == "wait" => "waiting between frames".into(),
        _ if phase == "simulate" && part_ms > phase_ms / 2.0 => format!("work: {part}"),
        _ => format!("work: {phase}"),
    }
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
                td.words { (reason(row)) }
                td.words { (longest.map(|(name, _, ms)| format!("{name} {ms:.2}")).collect::<Vec<_>>().join(", ")) }
                td { (row.upload_bytes >> 10) }
                td.words { (payloads(column, place, |request| request.ready_s)) }
                td.words { (payloads(column, place, |request| request.evicted_s)) }
            }
        } }
    } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_that_was_pre_empted_is_told_from_one_that_worked() {
        let row = FrameRow { frame_ms: 30.0, sim_ms: 29.0, physics_ms: Some(28.0), ..FrameRow::default() };
        let reasons = [28.5, 2.0, 0.0].map(|cpu_ms| reason(&FrameRow { cpu_ms: Some(cpu_ms), ..row.clone() }));
        assert_eq!(reasons, ["work: physics", "off the CPU for 27.00 ms, in simulate", "work: physics"]);
    }
}
