//! The outcome of `sweep --vary`: `vary.csv`, `best.toml`, its table and its page.

use crate::lab::report::chart::{Axis, Chart};
use crate::lab::report::page::{self, colour, key};
use crate::text::{self, MIB};
use crate::trace::{Run, Summary, rounded};
use anyhow::{Context, Result, ensure};
use glam::DVec2;
use maud::{Markup, html};
use std::path::Path;

/// A combination is good enough with this much of what is needed ready, and no groundless frame.
pub const READY_MIN: f64 = 0.95;
const TABLE: &str = "vary.csv";
const BEST: &str = "best.toml";
const PAGE: &str = "report.html";
const BEST_BEGINNING: &str = "# From `keyhole sweep --vary`.";
/// The varied keys follow these.
const COLUMNS: [&str; 15] = [
    "combination",
    "frontier",
    "streamed_mib",
    "read_mib",
    "view_ready",
    "ahead_ready",
    "groundless_frames",
    "held_frames",
    "reloads",
    "reads",
    "disk_busy_share",
    "late_in_flight",
    "bound_by",
    "cell_m",
    "needed_ready",
];
/// The most rows that are printed.
const PRINTED: usize = 12;

/// One combination, and how it did.
pub struct Trial {
    /// For each varied key.
    pub values: Vec<String>,
    /// The text of a settings file for it.
    pub settings: String,
    pub world: Option<String>,
    pub summary: Summary,
}

impl Trial {
    fn memory_mib(&self) -> f64 {
        self.summary.streamed(|layer| layer.resident_bytes_mean) / MIB
    }

    fn read_mib(&self) -> f64 {
        self.summary.disk_bytes.unwrap_or(0) as f64 / MIB
    }

    /// A pack of format 1 cannot say what is needed, so there all that is in view counts. A draw distance so short that
    /// no cell ever is has nothing ready.
    fn ready(&self) -> f64 {
        self.summary.needed_ready.or(self.summary.view_ready).unwrap_or(0.0)
    }

    fn groundless(&self) -> u64 {
        self.summary.groundless_frames.unwrap_or(0)
    }

    fn is_good(&self) -> bool {
        self.ready() >= READY_MIN && self.groundless() == 0
    }

    /// Lower is better in each.
    fn costs(&self) -> [f64; 4] {
        [self.memory_mib(), self.read_mib(), -self.ready(), self.groundless() as f64]
    }

    fn beats(&self, other: &Self) -> bool {
        self.costs() != other.costs() && self.costs().iter().zip(other.costs()).all(|(own, other)| *own <= other)
    }
}

pub struct Variations {
    pub keys: Vec<String>,
    /// At least one, in the order that they were given.
    pub trials: Vec<Trial>,
}

impl Variations {
    /// Refuses a folder where its files would replace anything but an earlier sweep's.
    pub fn check_place(folder: &Path) -> Result<()> {
        for (path, beginning) in
            [(folder.join(TABLE), &COLUMNS[..4].join(",")[..]), (folder.join(BEST), BEST_BEGINNING)]
        {
            let is_free = !path.exists() || text::begins_with(&path, beginning);
            ensure!(is_free, "cannot write {}: a file that is not a sweep's is in the way", path.display());
        }
        page::check_folder(folder)
    }

    /// Those that are good enough, by memory; then the others, those with ground first, by readiness.
    fn ranked(&self) -> Vec<&Trial> {
        let rank = |trial: &Trial| match trial.is_good() {
            true => (false, 0, trial.memory_mib()),
            false => (true, trial.groundless(), -trial.ready()),
        };
        let mut trials = Vec::from_iter(&self.trials);
        trials.sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        trials
    }

    fn is_on_frontier(&self, trial: &Trial) -> bool {
        !self.trials.iter().any(|other| other.beats(trial))
    }

    fn label(&self, trial: &Trial) -> String {
        Vec::from_iter(self.keys.iter().zip(&trial.values).map(|(key, value)| format!("{key}={value}"))).join(", ")
    }

    fn heading(&self) -> String {
        let run = &self.trials[0].summary.run;
        let disk = match self.trials.iter().all(|trial| trial.summary.run.disk == run.disk) {
            true => run.conditions(),
            false => Run { disk: Some("simulated disks".into()), ..run.clone() }.conditions(),
        };
        format!("{} combinations on {}, on the {disk}", self.trials.len(), run.route.as_deref().unwrap_or_default())
    }

    /// What the best is, and what it must be read with.
    fn conclusions(&self) -> Vec<String> {
        let (best, bar) = (self.ranked()[0], format!("{READY_MIN} of the needed cells ready and no groundless frame"));
        let differ = |fact: fn(&Run) -> String| {
            self.trials.iter().any(|trial| fact(&trial.summary.run) != fact(&best.summary.run))
        };
        let found = match best.is_good() {
            true => format!("With {bar}, the least memory is taken by {}.", self.label(best)),
            false => format!("None has {bar}. The nearest is {}.", self.label(best)),
        };
        let distances = differ(|run| format!("{:?}", run.settings.get("layer.geometry.far_m")))
            .then(|| "Draw distances differ, and a shorter one has less of a view to be ready for.".into());
        let disks =
            differ(|run| format!("{:?}", run.disk)).then(|| "Disks differ, so the best may suit only its own.".into());
        [Some(found), best.summary.verdict(), distances, disks].into_iter().flatten().collect()
    }

    fn csv(&self) -> Result<Vec<u8>> {
        let mut table = csv::Writer::from_writer(Vec::new());
        table.write_record(COLUMNS.into_iter().chain(self.keys.iter().map(String::as_str)))?;
        for (number, trial @ Trial { summary, values, .. }) in (1..).zip(&self.trials) {
            let means = [Some(trial.memory_mib()), Some(trial.read_mib()), summary.view_ready, summary.ahead_ready]
                .map(|mean| mean.map(rounded));
            let counts = (trial.groundless(), summary.held_frames, summary.reloads, summary.reads);
            let causes = (
                summary.disk_busy_share.map(rounded),
                summary.late.as_ref().map(|late| late.in_flight),
                &summary.bound_by,
            );
            table.serialize((
                number,
                u8::from(self.is_on_frontier(trial)),
                means,
                counts,
                causes,
                summary.run.map.cell_m,
                summary.needed_ready.map(rounded),
                values,
            ))?;
        }
        Ok(table.into_inner()?)
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let best = self.ranked()[0];
        let world = best.world.iter().map(|world| format!("Use it with --world {world:?}."));
        let comments = self
            .conclusions()
            .into_iter()
            .chain(world)
            .map(|line| format!("# {}\n", line.replace(char::is_control, " ")));
        let settings = format!("{BEST_BEGINNING}\n{}{}", String::from_iter(comments), best.settings);
        page::save(&folder.join(PAGE), &self.page())?;
        let write = |(name, bytes): (&str, Vec<u8>)| text::replace_file(&folder.join(name), &bytes);
        let written = [(TABLE, self.csv()?), (BEST, settings.into())].into_iter().try_for_each(write);
        written.with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// The heading of the table that people read, and then its rows, best first.
    fn cells(&self) -> Vec<Vec<String>> {
        let names = ["MiB", "read MiB", "ready", "groundless", "reloads", "bound by", "frontier"];
        let heading =
            self.keys.iter().map(|key| key.trim_start_matches("stream.")).chain(names).map(String::from).collect();
        let row = |trial: &Trial| {
            let figures = [
                format!("{:.1}", trial.memory_mib()),
                format!("{:.1}", trial.read_mib()),
                format!("{:.3}", trial.ready()),
                trial.groundless().to_string(),
                trial.summary.reloads.unwrap_or(0).to_string(),
                trial.summary.bound_by.clone().unwrap_or("-".into()),
                if self.is_on_frontier(trial) { "yes" } else { "-" }.into(),
            ];
            trial.values.iter().cloned().chain(figures).collect()
        };
        std::iter::once(heading).chain(self.ranked().into_iter().map(row)).collect()
    }

    pub fn table(&self) -> String {
        let cells = &self.cells()[..=self.trials.len().min(PRINTED)];
        let width = |column: usize| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let line = |row: &Vec<String>| {
            Vec::from_iter(row.iter().enumerate().map(|(n, cell)| format!("{cell:>0$}", width(n)))).join("  ")
        };
        let more = self.trials.len().checked_sub(PRINTED + 1).map(|more| format!("and {} more", more + 1));
        let lines = Vec::from_iter(cells.iter().map(line).chain(more));
        format!("{}\n\n{}\n\n{}", self.heading(), lines.join("\n"), self.conclusions().join("\n"))
    }

    /// Readiness against one cost. The line joins those with ground that nothing beats in both.
    fn plot(&self, name: &'static str, cost: fn(&Trial) -> f64) -> Markup {
        let point = |trial: &Trial| DVec2::new(cost(trial), trial.ready());
        let (most, least_ready) =
            self.trials.iter().map(point).fold((0.0, READY_MIN), |(most, least), at| (at.x.max(most), at.y.min(least)));
        let chart = Chart {
            size: DVec2::new(530.0, 330.0),
            x: Axis::linear(name, most),
            y: Axis::share_from("share of the view ready", least_ready),
        };
        let mut frontier = Vec::from_iter(self.trials.iter().filter(|trial| trial.groundless() == 0).map(point));
        frontier.sort_by(|a, b| a.x.total_cmp(&b.x).then(b.y.total_cmp(&a.y)));
        frontier.dedup_by(|next, kept| next.y <= kept.y);
        let marks = html! {
            (chart.line("#999", 1.0, [0.0, f64::MAX].into_iter().map(|x| DVec2::new(x, READY_MIN))))
            (chart.line(colour(0), 1.5, frontier.into_iter()))
            @for (rank, trial) in self.ranked().into_iter().enumerate().rev() {
                @let (colour, radius) = match rank {
                    0 => (colour(2), 7.0),
                    _ if trial.groundless() > 0 => (colour(1), 3.5),
                    _ if self.is_on_frontier(trial) => (colour(0), 4.5),
                    _ => ("#999", 3.0),
                };
                (chart.dot(colour, radius, point(trial), &self.label(trial)))
            }
        };
        html! { div { (chart.draw(name, marks)) } }
    }

    fn page(&self) -> String {
        let (cells, best) = (self.cells(), self.ranked()[0]);
        let body = html! {
            p { (self.heading()) "." }
            @for conclusion in self.conclusions() { p.caution { (conclusion) } }
            p { (key(colour(2), "best")) (key(colour(0), "on the frontier")) (key("#999", "beaten")) (key(colour(1), "has groundless frames")) }
            div.halves { (self.plot("streamed MiB, mean", Trial::memory_mib)) (self.plot("MiB read after the start", Trial::read_mib)) }
            p.note {
                "A combination is on the frontier if no other is as good in memory, bytes read, readiness and groundless "
                "frames, and better in one. Point at a dot for its settings. The grey line is the readiness that is asked for."
            }
            h2 { "Every combination, best first" }
            div.wide { table {
                thead { tr { @for name in &cells[0] { th { (name) } } } }
                tbody { @for row in &cells[1..] { tr { @for cell in row { td { (cell) } } } } }
            } }
            (page::settings(&[("best", &best.summary.run)]))
        };
        page::page(&format!("Keyhole sweep: {}", best.summary.run.route.as_deref().unwrap_or_default()), body)
    }
}
