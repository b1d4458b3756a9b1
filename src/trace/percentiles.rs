//! Percentiles of times. All are by nearest rank, so each is a time that some frame really took.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A frame is a hitch if it takes more than this many times the median.
pub const HITCH_FACTOR: f64 = 2.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Percentiles {
    pub mean: f64,
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

/// The place among `count` sorted values of the least that `per_mille` thousandths of them do not exceed.
pub(crate) fn rank(count: usize, per_mille: usize) -> usize {
    (count * per_mille).div_ceil(1000).saturating_sub(1)
}

impl Percentiles {
    /// It sorts `values`.
    pub fn of(values: &mut [f64]) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        Self::ranked(values.len(), values.iter().sum(), |place| values.get(place).copied())
    }

    fn ranked(count: usize, sum: f64, at: impl Fn(usize) -> Option<f64>) -> Self {
        let [p50, p99, max] = [500, 990, 1000].map(|per_mille| at(rank(count, per_mille)).unwrap_or(0.0));
        Self { mean: sum / count.max(1) as f64, p50, p99, max }
    }
}

/// How many times each whole number of microseconds has been seen. Its percentiles are exact, and its memory depends
/// on how far the times range and not on how many there are.
#[derive(Default)]
pub(crate) struct Counts(BTreeMap<u32, u32>);

impl Counts {
    pub fn add(&mut self, ms: f64) {
        *self.0.entry((ms * 1e3).round() as u32).or_default() += 1;
    }

    fn iter(&self) -> impl Iterator<Item = (f64, usize)> {
        self.0.iter().map(|(&micros, &count)| (f64::from(micros) / 1e3, count as usize))
    }

    pub fn over(&self, limit_ms: f64) -> usize {
        self.iter().filter(|&(ms, _)| ms > limit_ms).map(|(_, count)| count).sum()
    }

    pub fn percentiles(&self) -> Percentiles {
        let sum = self.iter().map(|(ms, count)| ms * count as f64).sum();
        let sorted = || self.iter().flat_map(|(ms, count)| std::iter::repeat_n(ms, count));
        Percentiles::ranked(self.over(-1.0), sum, |place| sorted().nth(place))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let mut values: Vec<_> = (1..=150).rev().map(f64::from).collect();
        assert_eq!(Percentiles::of(&mut values), Percentiles { mean: 75.5, p50: 75.0, p99: 149.0, max: 150.0 });
        assert_eq!(Percentiles::of(&mut []), Percentiles::default());
    }

    #[test]
    fn counting_gives_the_same_percentiles_as_sorting_in_far_less_room() {
        let (mut rng, mut counts) = (fastrand::Rng::with_seed(1), Counts::default());
        let mut values = Vec::from_iter((0..500_000).map(|_| f64::from(rng.u32(15_000..18_000)) / 1e3));
        values.iter().for_each(|&ms| counts.add(ms));
        let (counted, sorted) = (counts.percentiles(), Percentiles::of(&mut values));
        assert_eq!(Percentiles { mean: sorted.mean, ..counted }, sorted);
        assert!((counted.mean - sorted.mean).abs() < 1e-6 && counts.0.len() <= 3000);
    }
}
