//! `report.html`: traces side by side, in one file that has no script and fetches nothing.

pub(super) mod chart;
mod late;
mod map;
pub(super) mod page;
mod pixels;
mod times;
mod usage;
mod worst;

pub use page::{check_folder, check_place, save};

use super::figures::figures_of;
use crate::trace::{Summary, Trace};
use maud::{Markup, html};
use page::{colour, key};

/// A trace, with what it is called and drawn in.
struct Column<'a> {
    name: &'a str,
    /// Its name, with the settings that set it apart.
    label: String,
    colour: &'static str,
    trace: &'a Trace,
}

impl Column<'_> {
    fn key(&self) -> Markup {
        key(self.colour, &self.label)
    }
}

fn columns(traces: &[(String, Trace)], has_labels: bool) -> Vec<Column<'_>> {
    let differences = page::differences(&Vec::from_iter(traces.iter().map(|(_, trace)| &trace.summary.run)));
    let columns = traces.iter().zip(differences).enumerate().map(|(number, ((name, trace), own))| {
        let label = if own.is_empty() || !has_labels { name.clone() } else { format!("{name} ({own})") };
        Column { name, label, colour: colour(number), trace }
    });
    columns.collect()
}

/// For `bench`. Its runs are of different routes, so they are shown and not judged.
pub fn of_machine(traces: &[(String, Trace)], table: &str) -> String {
    let columns = columns(traces, false);
    let body = html! {
        div.wide { pre { (table) } }
        (cautions(&columns))
        (times::section(&columns))
        (worst::section(&columns))
        (usage::section(&columns))
        (conditions(&columns))
        (page::settings(&Vec::from_iter(columns.iter().map(|column| (column.name, &column.trace.summary.run)))))
    };
    page::page("Keyhole on one machine", body)
}

/// The first trace is the one that the others are compared with. `remarks` are those of `compare`, whose traces' names
/// need no labels.
pub fn of(traces: &[(String, Trace)], remarks: &[String]) -> String {
    let columns = columns(traces, remarks.is_empty());
    let runs: Vec<_> = columns.iter().map(|column| (column.name, &column.trace.summary.run)).collect();
    let route = runs.first().and_then(|(_, run)| run.route.as_deref()).unwrap_or("free play");
    let named = Vec::from_iter(columns.iter().map(|column| (column.name, &column.trace.summary)));
    let body = html! {
        div.answer { @for sentence in super::answer(&named) { p { (sentence) } } }
        (cautions(&columns))
        (figures(&columns, remarks))
        @if named.len() > 2 {
            h2 { (named[0].0) " against each of the others" }
            @for verdict in super::verdicts(&named) { p { (verdict) } }
        }
        (conditions(&columns))
        (pixels::section(&columns))
        (times::section(&columns))
        (usage::section(&columns))
        (map::section(&columns))
        (late::section(&columns))
        (worst::section(&columns))
        (page::settings(&runs))
    };
    page::page(&format!("Keyhole report: {route}"), body)
}

fn conditions(columns: &[Column]) -> Markup {
    html! {
        h2 { "What bound each run" }
        @for column in columns {
            p { (column.key()) ": " (column.trace.summary.verdict().unwrap_or("The trace is too old to tell.".into())) }
        }
        h2 { "What each was measured on" }
        div.wide { table.words {
            thead { tr { @for name in ["Trace", "Route", "Shape", "Length", "Size", "Clock", "Adapter", "Disk", "City"] { th { (name) } } } }
            tbody { @for column in columns {
                @let Summary { run, frames, seconds, .. } = &column.trace.summary;
                @let changed = column.trace.frames.iter().any(|row| row.shape != column.trace.frames[0].shape);
                tr {
                    th { (column.key()) }
                    td { (run.route.as_deref().unwrap_or("free play")) }
                    td { (run.shape) @if changed { ", then changed" } }
                    td { (format!("{seconds:.1} s, {frames} frames")) }
                    td { @if let Some([width, height]) = run.size { (width) "×" (height) } }
                    td { (run.clock) }
                    td { (run.adapter.as_deref().unwrap_or("nothing drawn")) @if let Some(mode) = &run.present_mode { ", " (mode) } }
                    td { (run.disk.as_deref().unwrap_or(if run.clock == "virtual" { "modelled" } else { "real" })) }
                    td { (run.world_hash) }
                }
            } }
        } }
    }
}

/// What the answer must be read with.
fn cautions(columns: &[Column]) -> Markup {
    let runs = || columns.iter().map(|column| &column.trace.summary.run);
    html! {
        @if runs().any(|run| run.clock == "virtual") {
            p.caution { "On the virtual clock a cost model decides when each load ends, and a frame's time is only its measured work." }
        }
        @if runs().any(|run| run.disk.is_some()) { p.caution { "A simulated disk was in use." } }
        @for column in columns.iter().filter(|column| column.trace.cut_short) {
            p.caution { (column.name) " was cut short. The requests that were open at the time are missing from its figures." }
        }
    }
}

fn figures(columns: &[Column], remarks: &[String]) -> Markup {
    let summaries = Vec::from_iter(columns.iter().map(|column| &column.trace.summary));
    html! {
        h2 { "Figures" }
        div.wide { table {
            thead { tr { th {} @for column in columns { th { (column.key()) } } } }
            tbody { @for figure in figures_of(&summaries) { tr {
                th { (figure.name) }
                @for column in columns { td { (figure.show(&column.trace.summary)) } }
            } } }
        } }
        @for remark in remarks { p { (remark) } }
        (page::terms())
    }
}
