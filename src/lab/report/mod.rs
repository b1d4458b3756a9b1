//! `report.html`: traces side by side, in one file that has no script and fetches nothing.

pub(super) mod chart;
mod late;
mod map;
pub(super) mod page;
mod pixels;
mod times;
mod usage;
mod worst;

pub use page::{check_folder, check_place, differences, save};

use super::figures::{figures_of, verdict};
use crate::trace::{Run, Summary, Trace};
use maud::{Markup, html};
use page::{colour, key};

/// A trace, with what it is called and drawn in.
struct Column<'a> {
    name: &'a str,
    colour: &'static str,
    trace: &'a Trace,
}

impl Column<'_> {
    fn key(&self) -> Markup {
        key(self.colour, self.name)
    }
}

/// The first trace is the one that the others are compared with. `remark` goes under the figures.
pub fn of(traces: &[(String, Trace)], remark: &str) -> String {
    let columns =
        traces.iter().enumerate().map(|(number, (name, trace))| Column { name, colour: colour(number), trace });
    let columns: Vec<_> = columns.collect();
    let runs: Vec<_> = columns.iter().map(|column| (column.name, &column.trace.summary.run)).collect();
    let route = runs.first().and_then(|(_, run)| run.route.as_deref()).unwrap_or("free play");
    let body = html! {
        (conditions(&columns))
        (figures(&columns, remark))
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
    let runs = || columns.iter().map(|column| &column.trace.summary.run);
    let differ = |fact: fn(&Run) -> String| runs().any(|run| fact(run) != fact(&columns[0].trace.summary.run));
    html! {
        div.wide { table.words {
            thead { tr { @for name in ["Trace", "Route", "Shape", "Length", "Clock", "Adapter", "Disk", "City"] { th { (name) } } } }
            tbody { @for column in columns {
                @let Summary { run, frames, seconds, .. } = &column.trace.summary;
                @let changed = column.trace.frames.iter().any(|row| row.shape != column.trace.frames[0].shape);
                tr {
                    th { (column.key()) }
                    td { (run.route.as_deref().unwrap_or("free play")) }
                    td { (run.shape) @if changed { ", then changed" } }
                    td { (format!("{seconds:.1} s, {frames} frames")) }
                    td { (run.clock) }
                    td { (run.adapter.as_deref().unwrap_or("nothing drawn")) @if let Some(mode) = &run.present_mode { ", " (mode) } }
                    td { (run.disk.as_deref().unwrap_or(if run.clock == "virtual" { "modelled" } else { "real" })) }
                    td { (run.world_hash) }
                }
            } }
        } }
        @if runs().any(|run| run.clock == "virtual") {
            p.caution { "On the virtual clock a cost model decides when each load ends, and a frame's time is only its measured work." }
        }
        @if runs().any(|run| run.disk.is_some()) { p.caution { "A simulated disk was in use." } }
        @if differ(|run| format!("{:?}", (&run.route, &run.world_hash, &run.clock, &run.adapter, run.warm_start))) {
            p.caution { "These traces differ in route, city, clock, adapter or start, so not every difference is due to their settings." }
        }
        @for column in columns.iter().filter(|column| column.trace.cut_short) {
            p.caution { (column.name) " was cut short. The requests that were open at the time are missing from its figures." }
        }
    }
}

fn figures(columns: &[Column], remark: &str) -> Markup {
    let Some((first, rivals)) = columns.split_first() else { return html! {} };
    html! {
        @if !rivals.is_empty() {
            h2 { "Where " (first.name) " wins and loses" }
            div.wide { table.words {
                thead { tr { th { "Against" } th { "It wins" } th { "It loses" } } }
                tbody { @for rival in rivals { tr {
                    th { (rival.key()) }
                    @for (class, figures) in ["wins", "loses"].iter().zip(verdict(&first.trace.summary, &rival.trace.summary)) {
                        @if figures.is_empty() { td { "nowhere" } }
                        @else { td.(class) { ul { @for figure in figures { li { (figure) } } } } }
                    }
                } } }
            } }
            p.note { "An amount must differ by 5% to count, and a share by 0.005. Times from single runs are too noisy to be judged." }
        }
        h2 { "What bound each run" }
        @for column in columns {
            p { (column.key()) ": " (column.trace.summary.verdict().unwrap_or("The trace is too old to tell.".into())) }
        }
        h2 { "Figures" }
        div.wide { table {
            thead { tr { th {} @for column in columns { th { (column.key()) } } } }
            tbody { @for figure in figures_of(&first.trace.summary) { tr {
                th { (figure.name) }
                @for column in columns { td { (figure.show(&column.trace.summary)) } }
            } } }
        } }
        p.note {
            "“Ready” is the mean share of the cells within the draw distance that were drawn at the finest level: of "
            "those that the picture needs so, of those on the line along the velocity, and of those in view. By sight, only "
            "the first is meant to be high. " (remark)
        }
    }
}
