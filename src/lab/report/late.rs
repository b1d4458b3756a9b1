//! The report's latest requests, and what each waited for.

use super::Column;
use crate::trace::rows::RequestRow;
use maud::{Markup, html};

const LISTED: usize = 10;

/// Its waits, longest first, such as "disk 1.20 s, upload 0.05 s".
fn reason(row: &RequestRow) -> String {
    let mut waits = Vec::from_iter(row.waits_s().filter(|wait| wait.1 >= 0.005));
    waits.sort_by(|a, b| b.1.total_cmp(&a.1));
    let named = Vec::from_iter(waits.iter().take(3).map(|(cause, wait_s)| format!("{} {wait_s:.2} s", cause.name())));
    if named.is_empty() { row.late_cause.clone().unwrap_or_default() } else { named.join(", ") }
}

pub fn section(columns: &[Column]) -> Markup {
    html! {
        h2 { "The ten worst requests" }
        p.note { "Those that were latest in flight. The cold start is left out, and so is whatever was cancelled or failed." }
        @for column in columns { h3 { (column.key()) } div.wide { (table(column)) } }
    }
}

fn table(column: &Column) -> Markup {
    let late_s = |row: &RequestRow| row.ready_s.unwrap_or(column.trace.summary.seconds) - row.deadline_s;
    let requests = column.trace.requests.iter();
    let mut rows =
        Vec::from_iter(requests.filter(|row| row.is_late_in_flight() && !row.ended(crate::stream::Outcome::Failed)));
    rows.sort_by(|a, b| late_s(b).total_cmp(&late_s(a)));
    html! { @if rows.is_empty() { p { "None was late." } } @else { table {
        thead { tr { th { "Payload" } th { "Asked at s" } th { "Due at s" } th { "Late by s" } th { "KiB" } th.words { "It waited for" } } }
        tbody { @for row in rows.into_iter().take(LISTED) { tr {
            th { (row.label()) }
            td { (format!("{:.2}", row.requested_s)) } td { (format!("{:.2}", row.deadline_s)) }
            td { @if row.ready_s.is_none() { "over " } (format!("{:.2}", late_s(row))) }
            td { (row.packed_bytes.div_ceil(1024)) } td.words { (reason(row)) }
        } } }
    } } }
}
