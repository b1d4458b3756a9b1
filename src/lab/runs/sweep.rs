//! The outcome of a sweep: `sweep.csv`, its table and its page.

use crate::lab::report::chart::{Axis, Chart, short};
use crate::lab::report::page::{self, colour, key};
use crate::trace::Run;
use crate::trace::rows::{header, is_table_of, write_line};
use anyhow::{Context, Result, ensure};
use glam::DVec2;
use maud::html;
use serde::Serialize;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

/// A speed is sustained if `ahead_ready`, or by sight `needed_ready`, is at least this, and no frame lacks its ground.
pub const AHEAD_READY_MIN: f64 = 0.95;
const TABLE: &str = "sweep.csv";
const PAGE: &str = "report.html";

/// A row of `sweep.csv`: the highest speed that one shape sustains on one simulated disk.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Limit {
    pub shape: &'static str,
    pub simulated_disk_mib_s: f64,
    /// These four are empty if even the lowest speed fails.
    pub speed_m_s: Option<f64>,
    pub ahead_ready: Option<f64>,
    pub view_ready: Option<f64>,
    pub streamed_mib: Option<f64>,
    /// The next speed up, and why it fails: `ahead_ready`, `needed_ready`, or `held` for a groundless frame.
    /// Empty if the highest speed is sustained.
    pub failed_m_s: Option<f64>,
    pub failed_by: Option<&'static str>,
    /// What bound the run that failed: a summary's `bound_by`.
    pub bound_by: Option<String>,
    pub needed_ready: Option<f64>,
}

impl Limit {
    /// What bound it, if that was not the disk.
    fn other_bound(&self) -> Option<&str> {
        self.bound_by.as_deref().filter(|cause| *cause != "disk")
    }

    fn speed(&self) -> String {
        let speed = match (self.speed_m_s, self.failed_m_s) {
            (Some(speed_m_s), Some(_)) => short(speed_m_s),
            (Some(speed_m_s), None) => format!("≥ {}", short(speed_m_s)),
            (None, failed_m_s) => format!("< {}", short(failed_m_s.unwrap_or(0.0))),
        };
        speed + if self.other_bound().is_some() { "*" } else { "" }
    }
}

pub struct Sweep {
    pub route: String,
    pub path_m: f64,
    /// For each shape, the keyhole first: what was run, and its limit at each rate from the lowest.
    pub shapes: Vec<(Run, Vec<Limit>)>,
    /// What its figures must be read with.
    pub remarks: Vec<String>,
}

impl Sweep {
    /// Refuses a folder where its two files would replace anything but an earlier sweep's.
    pub fn check_place(folder: &Path) -> Result<()> {
        let table = folder.join(TABLE);
        let free = !table.exists() || is_table_of::<Limit>(&table);
        ensure!(free, "cannot write {}: a file that is not a sweep is in the way", table.display());
        page::check_folder(folder)
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let mut table = header::<Limit>().into_bytes();
        self.shapes.iter().flat_map(|shape| &shape.1).try_for_each(|limit| write_line(&mut table, limit))?;
        page::save(&folder.join(PAGE), &self.page())?;
        crate::text::replace_file(&folder.join(TABLE), &table)
            .with_context(|| format!("cannot write to {}", folder.display()))
    }

    fn rows(&self) -> impl Iterator<Item = &[Limit]> {
        self.shapes.iter().map(|shape| shape.1.as_slice()).filter(|limits| !limits.is_empty())
    }

    fn heading(&self) -> String {
        format!(
            "The highest speed in m/s that each shape sustains along {:.0} m of {}, on the virtual clock with a simulated disk",
            self.path_m, self.route
        )
    }

    /// For each rival: the rates at which the keyhole is the faster, those at which it is the slower, and those at
    /// which it is as fast with less of the view ready. At unequal speeds, readiness cannot be compared.
    fn verdicts(&self) -> impl Iterator<Item = (&str, [Option<String>; 3])> {
        let tests: [fn(&Limit, &Limit) -> bool; 3] = [
            |own, rival| own.speed_m_s > rival.speed_m_s,
            |own, rival| own.speed_m_s < rival.speed_m_s,
            |own, rival| {
                own.speed_m_s == rival.speed_m_s
                    && own
                        .needed_ready
                        .zip(rival.needed_ready)
                        .or(own.view_ready.zip(rival.view_ready))
                        .is_some_and(|(own, rival)| own + 0.005 < rival)
            },
        ];
        let keyhole = self.rows().next().unwrap_or_default();
        let rates = move |rival: &[Limit], test: fn(&Limit, &Limit) -> bool| {
            let passed = keyhole.iter().zip(rival).filter(|(own, rival)| test(own, rival));
            let rates = Vec::from_iter(passed.map(|(own, _)| short(own.simulated_disk_mib_s)));
            (!rates.is_empty()).then(|| format!("at {} MiB/s", rates.join(", ")))
        };
        self.rows().skip(1).map(move |rival| (rival[0].shape, tests.map(|test| rates(rival, test))))
    }

    pub fn table(&self) -> String {
        let mut text = format!("{}\n\n{:14}", self.heading(), "MiB/s");
        self.rows().take(1).flatten().for_each(|limit| _ = write!(text, "{:>9}", short(limit.simulated_disk_mib_s)));
        for limits in self.rows() {
            _ = write!(text, "\n{:14}", limits[0].shape);
            limits.iter().for_each(|limit| _ = write!(text, "{:>9}", limit.speed()));
        }
        text.push('\n');
        for (rival, rates) in self.verdicts() {
            let clauses = ["is faster", "is slower", "is as fast with less of the view ready"].iter().zip(rates);
            let clauses = Vec::from_iter(clauses.filter_map(|(clause, rates)| Some(format!("{clause} {}", rates?))));
            let said = if clauses.is_empty() { "does the same at every rate".into() } else { clauses.join("; and ") };
            _ = write!(text, "\nAgainst {rival}, keyhole {said}.");
        }
        format!("{text}\n\n{}", Vec::from_iter(self.all_remarks()).join("\n"))
    }

    fn all_remarks(&self) -> impl Iterator<Item = String> {
        let others =
            BTreeSet::from_iter(self.rows().flatten().filter_map(|limit| Some((limit.shape, limit.other_bound()?))));
        let others = others
            .into_iter()
            .map(|(shape, cause)| format!("* {shape} is bound there by {cause}, and a faster disk would not help."));
        others.chain(self.remarks.iter().cloned())
    }

    fn page(&self) -> String {
        let limits = || self.rows().flatten();
        let span = |values: Vec<f64>| {
            (values.iter().copied().fold(f64::MAX, f64::min), values.into_iter().fold(0.0, f64::max))
        };
        let rates = span(limits().map(|limit| limit.simulated_disk_mib_s).collect());
        let speeds = span(limits().flat_map(|limit| [limit.speed_m_s, limit.failed_m_s]).flatten().collect());
        let chart = Chart {
            size: DVec2::new(900.0, 380.0),
            x: Axis::logarithmic("simulated disk, MiB/s, log scale", rates.0, rates.1),
            y: Axis::logarithmic("highest speed sustained, m/s, log scale", speeds.0, speeds.1),
        };
        let point = |limit: &Limit| Some(DVec2::new(limit.simulated_disk_mib_s, limit.speed_m_s?));
        // Each later shape is drawn thinner, so that two which agree can both be seen.
        let marks = html! { @for (number, limits) in self.rows().enumerate() {
            @let width = 4.5 - number as f64;
            (chart.line(colour(number), width, limits.iter().filter_map(point)))
            @for (limit, point) in limits.iter().filter_map(|limit| Some((limit, point(limit)?))) {
                (chart.dot(colour(number), width * 1.8, point, &format!("{}: {} m/s", limit.shape, limit.speed())))
            }
        } };
        let body = html! {
            p { (self.heading()) ". Nothing is drawn." }
            p.note {
                "A speed is sustained if, on average, at least " (AHEAD_READY_MIN) " of the cells that count are drawn at the finest "
                "level, and no frame lacks the ground around the vehicle. By radius those ahead count, and by sight "
                "all that the picture needs."
            }
            @for remark in self.all_remarks() { p.caution { (remark) } }
            p { @for (number, limits) in self.rows().enumerate() { (key(colour(number), limits[0].shape)) } }
            (chart.draw("Speed against disk rate", marks))
            h2 { "Where keyhole wins and loses" }
            table.words {
                thead { tr { th { "Against" } th { "It is faster" } th { "It is slower" } th { "It is as fast, with less of the view ready" } } }
                tbody { @for (rival, verdict) in self.verdicts() { tr {
                    th { (rival) }
                    @for (class, rates) in ["wins", "loses", "loses"].iter().zip(verdict) {
                        td class=[rates.is_some().then_some(class)] { (rates.as_deref().unwrap_or("nowhere")) }
                    }
                } } }
            }
            h2 { "At each limit" }
            p.note { "By radius, the speed asks only for what lies ahead. The share that is ready in view shows what a shape gives up for it." }
            (self.details())
            (page::settings(&Vec::from_iter(self.shapes.iter().zip(self.rows()).map(|((run, _), limits)| (limits[0].shape, run)))))
        };
        page::page(&format!("Keyhole sweep: {}", self.route), body)
    }

    fn details(&self) -> maud::Markup {
        let mut limits = Vec::from_iter(self.rows().flatten());
        limits.sort_by(|a, b| a.simulated_disk_mib_s.total_cmp(&b.simulated_disk_mib_s));
        let shown =
            |value: Option<f64>, decimals: usize| value.map_or("-".into(), |value| format!("{value:.decimals$}"));
        html! { div.wide { table {
            thead { tr { @for name in ["Shape", "Disk MiB/s", "m/s", "Ready, of those needed", "Ready ahead", "Ready in view", "Streamed MiB", "Fails at"] { th { (name) } } } }
            tbody { @for limit in limits { tr {
                th { (limit.shape) } td { (short(limit.simulated_disk_mib_s)) } td { (limit.speed()) }
                td { (shown(limit.needed_ready, 3)) }
                td { (shown(limit.ahead_ready, 3)) } td { (shown(limit.view_ready, 3)) } td { (shown(limit.streamed_mib, 1)) }
                td { (shown(limit.failed_m_s, 0)) @if let Some(cause) = limit.failed_by { " (" (cause) @if let Some(bound) = &limit.bound_by { ", bound by " (bound) } ")" } }
            } } }
        } } }
    }
}
