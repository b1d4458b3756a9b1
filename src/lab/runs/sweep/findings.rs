//! What a sweep's rows come to: the best, the frontier, and what more memory would buy.

use super::axes::{SPEED, label};
use crate::game::Settings;
use crate::text::{MIB, mib};
use crate::trace::{Summary, finely_rounded, rounded};

/// A budget holds a run back if its peak comes within this share of it.
const HELD_BACK_WITHIN: f64 = 0.05;
/// A warm start flatters a run that is shorter than this.
const BRIEF_S: f64 = 8.0;

/// One combination, and how it did. Its figures are rounded as `vary.csv` has them, so that the file ranks as they do.
pub(super) struct Row {
    /// For each of the sweep's keys.
    pub values: Vec<String>,
    pub settings: Settings,
    pub world: Option<String>,
    /// For each route.
    pub summaries: Vec<Summary>,
}

impl Row {
    pub fn sum(&self, figure: impl Fn(&Summary) -> Option<f64>) -> Option<f64> {
        self.summaries.iter().map(figure).sum()
    }

    /// Each route counts alike, however long it is.
    pub fn mean(&self, figure: impl Fn(&Summary) -> Option<f64>) -> Option<f64> {
        Some(self.sum(figure)? / self.summaries.len() as f64)
    }

    pub fn most(&self, figure: impl Fn(&Summary) -> Option<f64>) -> Option<f64> {
        self.summaries.iter().filter_map(figure).reduce(f64::max)
    }

    pub fn detail_missing(&self) -> f64 {
        finely_rounded(self.mean(|summary| summary.detail_missing).unwrap_or(0.0))
    }

    pub fn peak_mib(&self) -> f64 {
        rounded(self.most(|summary| Some(summary.resident_bytes_max as f64 / MIB)).unwrap_or(0.0))
    }

    /// Rows that one budget holds back differ in their peaks only by chance, and this makes them equal.
    pub fn rough_peak_mib(&self) -> f64 {
        (self.peak_mib() * 10.0).round() / 10.0
    }

    pub fn groundless(&self) -> u64 {
        self.summaries.iter().filter_map(|summary| summary.groundless_frames).sum()
    }

    pub fn budget_mib(&self) -> f64 {
        mib(self.settings.stream.memory_bytes)
    }

    /// Only `budget.all_at_once` and the ground under a vehicle can go over the budget.
    fn is_over_budget(&self) -> bool {
        self.peak_mib() > rounded(self.budget_mib())
    }

    pub fn is_sound(&self) -> bool {
        self.groundless() == 0 && !self.is_over_budget()
    }

    /// The least is the best.
    fn rank(&self) -> impl PartialOrd {
        (self.groundless(), self.is_over_budget(), self.detail_missing(), self.peak_mib())
    }

    /// In points of per cent, for each MiB that it takes over `leaner`.
    fn gain_over(&self, leaner: &Self) -> f64 {
        (leaner.detail_missing() - self.detail_missing()) * 100.0 / (self.rough_peak_mib() - leaner.rough_peak_mib())
    }
}

pub struct Sweep {
    pub(super) keys: Vec<String>,
    /// At least one, in the order that they were given.
    pub(super) rows: Vec<Row>,
    /// The place of a row that its budget held back, and the same with a larger one.
    pub(super) roomier: Option<(usize, Row)>,
}

/// A user chooses a policy, but must take the disk and the speed as they are.
fn is_condition(key: &str) -> bool {
    key.starts_with("disk.") || key == SPEED
}

/// Of some rows, those that no other beats in both `memory` and what is `missing`, from the leanest up.
pub(super) fn frontier<'a>(
    rows: impl Iterator<Item = &'a Row>,
    memory: impl Fn(&Row) -> f64,
    missing: impl Fn(&Row) -> f64,
) -> Vec<&'a Row> {
    let mut rows = Vec::from_iter(rows.filter(|row| row.is_sound()));
    rows.sort_by(|a, b| memory(a).total_cmp(&memory(b)).then(missing(a).total_cmp(&missing(b))));
    rows.dedup_by(|next, kept| missing(next) >= missing(kept));
    rows
}

impl Sweep {
    pub(super) fn label(&self, row: &Row) -> String {
        label(self.keys.iter().zip(&row.values))
    }

    /// Its disk and its speed, where those are varied.
    pub(super) fn condition(&self, row: &Row) -> Option<String> {
        let mut pairs = self.keys.iter().zip(&row.values).filter(|(key, _)| is_condition(key)).peekable();
        pairs.peek().is_some().then(|| label(pairs))
    }

    /// The rows that have one disk and one speed, each best first. Only those can be set against each other.
    pub(super) fn groups(&self) -> Vec<Vec<&Row>> {
        let mut groups: Vec<Vec<&Row>> = Vec::new();
        for row in &self.rows {
            match groups.iter_mut().find(|group| self.condition(group[0]) == self.condition(row)) {
                Some(group) => group.push(row),
                None => groups.push(vec![row]),
            }
        }
        for group in &mut groups {
            group.sort_by(|a, b| a.rank().partial_cmp(&b.rank()).unwrap_or(std::cmp::Ordering::Equal));
        }
        groups
    }

    fn best_of(&self, places: impl Iterator<Item = usize>) -> Option<usize> {
        places.reduce(|best, place| if self.rows[place].rank() < self.rows[best].rank() { place } else { best })
    }

    pub(super) fn best(&self) -> &Row {
        &self.rows[self.best_of(0..self.rows.len()).expect("there is a row")]
    }

    /// The place of the best row that would have taken more memory if it could.
    pub(super) fn best_held_back(&self) -> Option<usize> {
        let best = self.best();
        let is_held_back = |row: &Row| {
            let is_full = row.peak_mib() > row.budget_mib() * (1.0 - HELD_BACK_WITHIN);
            let is_like_best = row.budget_mib() == best.budget_mib() && self.condition(row) == self.condition(best);
            is_full && is_like_best && !row.settings.stream.unlimited
        };
        self.best_of((0..self.rows.len()).filter(|&place| is_held_back(&self.rows[place])))
    }

    /// For a row on the frontier of its `group`: what each MiB over the next leaner one buys, unless it is the leanest.
    pub(super) fn place_on_frontier(group: &[&Row], row: &Row) -> Option<Option<f64>> {
        let (frontier, point) =
            (frontier(group.iter().copied(), Row::rough_peak_mib, Row::detail_missing), |own: &Row| {
                (own.rough_peak_mib(), own.detail_missing())
            });
        let place = frontier.iter().position(|own| row.is_sound() && point(own) == point(row))?;
        Some(place.checked_sub(1).map(|leaner| row.gain_over(frontier[leaner])))
    }

    fn describe(&self, row: &Row) -> String {
        let (missing, peak_mib) = (row.detail_missing() * 100.0, row.peak_mib());
        format!("{}: {missing:.4}% of the detail is missing, with a peak of {peak_mib:.1} MiB", self.label(row))
    }

    fn best_in(&self, group: &[&Row]) -> String {
        match group[0] {
            best if best.is_sound() => {
                format!(
                    "The best picture within {} MiB is that of {}.",
                    rounded(best.budget_mib()),
                    self.describe(best)
                )
            }
            best => format!("None keeps both its ground and its budget. The nearest is {}.", self.describe(best)),
        }
    }

    fn further_memory(&self, group: &[&Row]) -> Option<String> {
        let best = self.best();
        let Some((_, roomier)) = &self.roomier else {
            let last = Self::place_on_frontier(group, best)?;
            let last = last.map(|gain| format!(" Each of its last MiB bought {gain:.4} points of detail."));
            return Some(format!(
                "That budget held no row back, so more memory would buy nothing with these settings.{}",
                last.unwrap_or_default()
            ));
        };
        let more_mib = roomier.budget_mib() - best.budget_mib();
        let gain = (best.detail_missing() - roomier.detail_missing()) * 100.0 / more_mib;
        let buys =
            if gain >= 0.0001 { format!("buys {gain:.4} points of detail") } else { "buys next to nothing".into() };
        Some(format!("Each further MiB {buys}. With {:.1} MiB, for {}.", roomier.budget_mib(), self.describe(roomier)))
    }

    /// The answer, and what it must be read with.
    pub(super) fn conclusions(&self) -> Vec<String> {
        let (best, groups) = (self.best(), self.groups());
        let group =
            groups.iter().find(|group| self.condition(group[0]) == self.condition(best)).expect("each row has one");
        let mut said = Vec::from_iter([self.best_in(group)].into_iter().chain(self.further_memory(group)));
        said.extend(best.summaries.iter().find(|summary| summary.bound_by.is_some()).and_then(Summary::verdict));
        let warm = self.rows.iter().flat_map(|row| &row.summaries).filter(|summary| summary.run.warm_start);
        if let Some(seconds) = warm.map(|summary| summary.seconds).reduce(f64::min).filter(|&seconds| seconds < BRIEF_S)
        {
            said.push(format!(
                "One run lasts only {seconds:.1} s, so much of what it needs was loaded before its start."
            ));
        }
        if groups.len() > 1 {
            said.push("Disks or speeds differ, and that is the best on the easiest of them. Each has its own best, in the first row of its table.".into());
        }
        said
    }
}
