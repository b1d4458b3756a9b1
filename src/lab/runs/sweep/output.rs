//! What a sweep writes: `vary.csv`, `best.toml`, `plot.svg`, its table and its page.

use super::Sweep;
use super::axes::SPEED;
use super::findings::Row;
use super::plots::{PLOT_BEGINNING, curve_of};
use crate::game::Settings;
use crate::lab::figures::{DETAIL, GROUNDLESS, MEMORY, PEAK, READ, WRONG};
use crate::lab::report::page::{self, colour, key};
use crate::text::{self, MIB};
use crate::trace::{Run, finely_rounded, rounded};
use anyhow::{Context, Result, ensure};
use maud::html;
use std::collections::BTreeMap;
use std::path::Path;

const TABLE: &str = "vary.csv";
const BEST: &str = "best.toml";
const PLOT: &str = "plot.svg";
const PAGE: &str = "report.html";
/// How the table and the settings begin, and so how they are known to be safe to replace.
const TABLE_BEGINNING: &str = "combination,frontier,";
const BEST_BEGINNING: &str = "# From `keyhole sweep";
/// The most rows that are printed for each disk and speed, and the most of those that are plotted.
const PRINTED: usize = 20;
const PLOTTED: usize = 12;

type Column = (&'static str, fn(&Row) -> Option<f64>);

/// Over several routes, a count is their sum, a mean is that of their means, and a peak is the highest.
const COLUMNS: [Column; 15] = [
    ("detail_missing", |row| Some(row.detail_missing())),
    ("peak_mib", |row| Some(row.peak_mib())),
    ("mean_mib", |row| row.mean(MEMORY.value).map(rounded)),
    ("streamed_mib", |row| row.mean(|s| Some(s.streamed(|layer| layer.resident_bytes_mean) / MIB)).map(rounded)),
    ("read_mib", |row| row.sum(READ.value).map(rounded)),
    ("groundless_frames", |row| row.sum(GROUNDLESS.value)),
    ("held_frames", |row| row.sum(|s| Some(s.held_frames as f64))),
    ("reloads", |row| row.sum(|s| Some(s.reloads? as f64))),
    ("reads", |row| row.sum(|s| Some(s.reads? as f64))),
    ("disk_busy_share", |row| row.mean(|s| s.disk_busy_share).map(rounded)),
    ("late_in_flight", |row| row.sum(|s| Some(s.late.as_ref()?.in_flight as f64))),
    ("needed_ready", |row| row.mean(|s| s.needed_ready).map(rounded)),
    ("view_ready", |row| row.mean(|s| s.view_ready).map(rounded)),
    ("ahead_ready", |row| row.mean(|s| s.ahead_ready).map(rounded)),
    ("cell_m", |row| row.most(|s| Some(s.run.map.cell_m))),
];
const PIXEL_COLUMNS: [Column; 2] = [
    ("wrong_mean", |row| row.mean(|s| Some(s.pixels.as_ref()?.wrong_mean)).map(finely_rounded)),
    ("wrong_worst", |row| row.most(|s| Some(s.pixels.as_ref()?.wrong_worst)).map(finely_rounded)),
];

fn bound_by(row: &Row) -> Option<&str> {
    row.summaries.iter().find_map(|summary| summary.bound_by.as_deref())
}

impl Sweep {
    /// Refuses a folder where its files would replace anything but an earlier sweep's.
    pub fn check_place(folder: &Path) -> Result<()> {
        for (name, beginning) in [(TABLE, TABLE_BEGINNING), (BEST, BEST_BEGINNING), (PLOT, PLOT_BEGINNING)] {
            let path = folder.join(name);
            let is_free = !path.exists() || text::begins_with(&path, beginning);
            ensure!(is_free, "cannot write {}: a file that is not a sweep's is in the way", path.display());
        }
        page::check_folder(folder)
    }

    pub(super) fn has_pixels(&self) -> bool {
        self.rows[0].summaries[0].pixels.is_some()
    }

    pub(super) fn routes(&self) -> String {
        Vec::from_iter(self.rows[0].summaries.iter().filter_map(|summary| summary.run.route.as_deref())).join(" and ")
    }

    fn heading(&self) -> String {
        let run = &self.rows[0].summaries[0].run;
        let conditions = match self.rows.iter().flat_map(|row| &row.summaries).all(|own| own.run.disk == run.disk) {
            true => run.conditions(),
            false => Run { disk: Some("simulated disks".into()), ..run.clone() }.conditions(),
        };
        format!("{} combinations on {}, on the {conditions}", self.rows.len(), self.routes())
    }

    fn csv(&self) -> Result<Vec<u8>> {
        let (mut table, groups) = (csv::Writer::from_writer(Vec::new()), self.groups());
        let columns = Vec::from_iter(COLUMNS.iter().chain(PIXEL_COLUMNS.iter().filter(|_| self.has_pixels())));
        let names = ["combination", "frontier"].into_iter().chain(columns.iter().map(|column| column.0));
        table.write_record(names.chain(["bound_by"]).chain(self.keys.iter().map(String::as_str)))?;
        for (number, row) in (1..).zip(&self.rows) {
            let group = groups.iter().find(|group| self.condition(group[0]) == self.condition(row));
            let is_on_frontier = group.is_some_and(|group| Self::place_on_frontier(group, row).is_some());
            let figures = columns.iter().map(|column| column.1(row).map(|value| value.to_string()).unwrap_or_default());
            table.serialize((number, u8::from(is_on_frontier), Vec::from_iter(figures), bound_by(row), &row.values))?;
        }
        Ok(table.into_inner()?)
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        let best = self.best();
        let world = best.world.iter().map(|world| format!("Use it with --world {world:?}."));
        let comments = self.conclusions().into_iter().chain(world);
        let comments = String::from_iter(comments.map(|line| format!("# {}\n", line.replace(char::is_control, " "))));
        let settings = Settings::file_of(&best.settings.changes_from(&Settings::default()));
        page::save(&folder.join(PAGE), &self.page())?;
        let write = |(name, bytes): (&str, Vec<u8>)| text::replace_file(&folder.join(name), &bytes);
        let files = [
            (TABLE, self.csv()?),
            (BEST, format!("{BEST_BEGINNING}`.\n{comments}{settings}").into()),
            (PLOT, self.picture().into()),
        ];
        files.into_iter().try_for_each(write).with_context(|| format!("cannot write to {}", folder.display()))
    }

    /// The heading of a table that people read, and then the rows of one group.
    fn cells(&self, group: &[&Row]) -> Vec<Vec<String>> {
        let keys = self.keys.iter().map(|key| key.trim_start_matches("stream."));
        let names = [DETAIL.name].into_iter().chain(self.has_pixels().then_some(WRONG.name));
        let names = names.chain([PEAK.name, "each MiB buys", MEMORY.name, READ.name, "groundless", "bound by"]);
        let cells = |&row: &&Row| {
            let shown = |value: Option<f64>, decimals: usize| value.map(|value| format!("{value:.decimals$}"));
            let buys = match Self::place_on_frontier(group, row) {
                Some(gain) => shown(gain, 4).unwrap_or("leanest".into()),
                None => "-".into(),
            };
            let figures = [
                shown(Some(row.detail_missing() * 100.0), 4),
                shown(row.mean(WRONG.value), 3),
                shown(Some(row.peak_mib()), 1),
                Some(buys),
                shown(row.mean(MEMORY.value), 1),
                shown(row.sum(READ.value), 1),
                Some(row.groundless().to_string()),
                Some(bound_by(row).unwrap_or("-").into()),
            ];
            row.values.iter().cloned().chain(figures.into_iter().flatten()).collect()
        };
        std::iter::once(keys.chain(names).map(String::from).collect()).chain(group.iter().map(cells)).collect()
    }

    pub fn table(&self) -> String {
        let table_of = |group: Vec<&Row>| {
            let cells = &self.cells(&group)[..=group.len().min(PRINTED)];
            let width = |column: usize| cells.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
            let line = |row: &Vec<String>| {
                Vec::from_iter(row.iter().enumerate().map(|(n, cell)| format!("{cell:>0$}", width(n)))).join("  ")
            };
            let more = (group.len() > PRINTED).then(|| format!("and {} more", group.len() - PRINTED));
            Vec::from_iter(cells.iter().map(line).chain(more)).join("\n")
        };
        let tables = Vec::from_iter(self.groups().into_iter().map(table_of)).join("\n\n");
        format!("{}\n\n{tables}\n\n{}", self.heading(), self.conclusions().join("\n"))
    }

    fn page(&self) -> String {
        let conditions = [self.against("disk.mib_s", "simulated disk, MiB/s"), self.against(SPEED, "speed, m/s")];
        let body = html! {
            div.answer { @for conclusion in self.conclusions() { p { (conclusion) } } }
            p { (self.heading()) "." }
            p {
                @for (number, name) in BTreeMap::from_iter(self.rows.iter().map(curve_of)) { (key(colour(number), &name)) }
                (key("#bbb", "without its ground, or over its budget")) (key("#1d232b", "best"))
            }
            p.note {
                "One shape beats another where its curve lies below. Point at a dot for its settings. A row is on the "
                "frontier if no other has a better picture with no more memory at its peak. “Each MiB buys” gives, for "
                "those rows, the points of detail missing that each MiB over the next leaner one takes off."
            }
            div.halves { @for plot in conditions.into_iter().flatten() { (plot) } }
            @for (number, group) in self.groups().iter().enumerate() {
                @let cells = self.cells(group);
                h2 { (self.condition(group[0]).unwrap_or("Each shape's curve".into())) }
                @let has_curves = BTreeMap::from_iter(group.iter().map(|row| curve_of(row))).len() < group.len();
                @if number < PLOTTED && (has_curves || self.condition(group[0]).is_none()) { (self.curves(group)) }
                div.wide { table {
                    thead { tr { @for name in &cells[0] { th { (name) } } } }
                    tbody { @for row in &cells[1..] { tr { @for cell in row { td { (cell) } } } } }
                } }
            }
            (page::terms())
            (page::settings(&[("best", &self.best().summaries[0].run)]))
        };
        page::page(&format!("Keyhole sweep: {}", self.routes()), body)
    }
}
