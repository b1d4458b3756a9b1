//! Giving a rival the keyhole's memory, at the error that suits it best.
//!
//! There are two ways to reach that memory. The rival can ask for just so much detail; or it can ask for more, which hides
//! its lateness, and be held to the memory by its budget. This tries the first, and then the second for as long as that
//! gives a better picture.

use anyhow::Result;
use std::ops::RangeInclusive;

/// Memory is equal if the means of `resident_bytes` are within this share.
pub const EQUAL_WITHIN: f64 = crate::lab::figures::MEMORY_WITHIN;
/// The search ends once the rival has this share of the keyhole's memory, so that any doubt is in the rival's favour.
const AIMED: RangeInclusive<f64> = 1.0..=1.02;
const TRIES_MAX: usize = 10;
const DETAIL_RANGE: RangeInclusive<f64> = 0.002..=16.0;
/// Each try under a budget asks for this many times the detail of the last.
const MORE_DETAIL: f64 = 1.3;
const BUDGET_STEPS_MAX: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    /// How much detail it asks for, over what the keyhole does.
    pub detail: f64,
    /// Over the keyhole's mean memory. With `None`, it has the keyhole's own budget.
    pub budget: Option<f64>,
}

#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// Over the keyhole's.
    pub memory: f64,
    pub detail_missing: f64,
    pub keeps_ground: bool,
}

impl Outcome {
    pub fn is_equal(&self) -> bool {
        (self.memory - 1.0).abs() <= EQUAL_WITHIN
    }

    fn beats(&self, other: &Self) -> bool {
        let rank = |own: &Self| (!own.is_equal(), !own.keeps_ground, own.detail_missing);
        self.is_equal() && rank(self) < rank(other)
    }
}

/// `budgets` are those that it may be given, if any. `run` follows the route once.
pub fn best_at_equal_memory(
    budgets: Option<RangeInclusive<f64>>,
    run: impl Fn(Choice) -> Result<Outcome>,
) -> Result<(Choice, Outcome)> {
    let mut best = match_memory(1.0, DETAIL_RANGE, 2.0, |detail| Choice { detail, budget: None }, &run)?;
    let mut budget = 1.05;
    for _ in 0..BUDGET_STEPS_MAX {
        let detail = best.0.detail * MORE_DETAIL;
        let tried = match &budgets {
            Some(budgets) => {
                match_memory(budget, budgets.clone(), 1.0, |own| Choice { detail, budget: Some(own) }, &run)?
            }
            None => (Choice { detail, budget: None }, run(Choice { detail, budget: None })?),
        };
        if !tried.1.beats(&best.1) {
            break;
        }
        (best, budget) = (tried, tried.0.budget.unwrap_or(budget));
    }
    Ok(best)
}

/// Searches `range` for the number at which memory is equal, and returns the nearest that it tried.
///
/// Memory rises with about the `power`th root of that number, but in steps, and not at all where something caps it. So each
/// guess is by that power until one is too small and one too large, and between those two from then on.
fn match_memory(
    first: f64,
    range: RangeInclusive<f64>,
    power: f64,
    choose: impl Fn(f64) -> Choice,
    run: impl Fn(Choice) -> Result<Outcome>,
) -> Result<(Choice, Outcome)> {
    let (aim, within) =
        (AIMED.start().midpoint(*AIMED.end()), |number: f64| number.clamp(*range.start(), *range.end()));
    let (mut tried, mut number, mut below, mut above) = (Vec::new(), within(first), None, None);
    for count in 0..TRIES_MAX {
        let outcome = run(choose(number))?;
        tried.push((choose(number), outcome));
        *(if outcome.memory < aim { &mut below } else { &mut above }) = Some((number, outcome.memory));
        let next = match below.zip(above) {
            Some(((low, low_memory), (high, high_memory))) => {
                let share = f64::ln(aim / low_memory) / f64::ln(high_memory / low_memory);
                low * f64::powf(high / low, share.clamp(0.15, 0.85))
            }
            None => within(number * (aim / outcome.memory).powf(power * 1.5_f64.powi(count as i32))),
        };
        if AIMED.contains(&outcome.memory) || (next / number - 1.0).abs() < 1e-3 {
            break;
        }
        number = next;
    }
    let miss = |tried: &(Choice, Outcome)| (tried.1.memory - aim).abs();
    Ok(tried.into_iter().min_by(|a, b| miss(a).total_cmp(&miss(b))).expect("it has tried one"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn search(memory: fn(f64) -> f64, missing: fn(Choice) -> f64) -> (Choice, Outcome) {
        let run = |choice: Choice| {
            let memory = memory(choice.detail).min(choice.budget.map_or(f64::MAX, |budget| budget * 0.93));
            Ok(Outcome { memory, detail_missing: missing(choice), keeps_ground: true })
        };
        best_at_equal_memory(Some(1.0..=10.0), run).unwrap()
    }

    #[test]
    fn equal_memory_is_found_through_steps_floors_and_caps_or_said_not_to_be() {
        let curves: [fn(f64) -> f64; 5] = [
            |detail| 2.7 * detail * detail,
            |detail| 0.8 + 1.9 * detail.powf(0.7),
            |detail| (15.0 * detail * detail).min(1.07),
            |detail| (detail * 70.0).ceil().powi(2) / 1800.0,
            |detail| 0.4 + 0.5 * detail,
        ];
        for curve in curves {
            let (choice, outcome) = search(curve, |_| 0.0);
            assert!(outcome.is_equal(), "{choice:?}: {outcome:?}");
        }
        assert!(!search(|_| 0.9, |_| 0.0).1.is_equal());
    }

    #[test]
    fn a_rival_gets_more_detail_under_a_budget_for_as_long_as_that_helps_it() {
        let (choice, outcome) = search(|detail| 0.4 + 0.5 * detail, |choice| (choice.detail - 2.0).abs());
        assert!((1.9..2.2).contains(&choice.detail) && choice.budget.is_some() && AIMED.contains(&outcome.memory));
    }
}
