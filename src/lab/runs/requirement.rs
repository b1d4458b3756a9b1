//! `run --require`: a limit on a number of a run's summary.

use crate::pack::{HttpUse, Layer};
use crate::stream::Cause;
use crate::text;
use crate::trace::{Budgets, Lateness, Run, Summary};
use crate::world::Names;
use anyhow::{Context, Result};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Clone, Debug)]
pub struct Requirement {
    key: String,
    is_ceiling: bool,
    limit: f64,
}

/// Each number under `value`, by its key with dots for depth. One that is null was not measured.
fn numbers(key: &str, value: &Value, found: &mut BTreeMap<String, Option<f64>>) {
    match value {
        Value::Object(inner) => inner
            .iter()
            .for_each(|(name, value)| numbers(format!("{key}.{name}").trim_start_matches('.'), value, found)),
        Value::Number(_) | Value::Null => _ = found.insert(key.into(), value.as_f64()),
        _ => {}
    }
}

/// A cause that nothing waited for is left out of the file, and counts as zero.
fn numbers_of(summary: &Summary) -> BTreeMap<String, Option<f64>> {
    let waits = Cause::ALL.map(|cause| (format!("late.waited_s.{}", cause.name()), Some(0.0)));
    let mut found = BTreeMap::from(waits);
    numbers("", &serde_json::to_value(summary).unwrap_or_default(), &mut found);
    found
}

/// Every number that a summary of `run` can have.
fn known_keys() -> impl Iterator<Item = String> {
    let text = || Some(String::new());
    let settings = crate::game::Settings::default().list().into_iter();
    let settings = settings.filter_map(|(key, value)| Some((key, serde_json::to_value(value).ok()?))).collect();
    let (route, adapter, present_mode, disk) = (text(), text(), text(), text());
    let times = Some(Default::default());
    let summary = Summary {
        run: Run { route, adapter, present_mode, disk, settings, size: Some([0; 2]), ..Run::default() },
        layers: Layer::ALL
            .map(Layer::name)
            .into_iter()
            .chain([Names::TILES])
            .map(|name| (name.into(), Default::default()))
            .collect(),
        budgets: Some(Budgets { memory_bytes: 0, upload_bytes: 0, main_ms: 0.0, requests: 0 }),
        late: Some(Lateness::default()),
        http: Some(HttpUse::default()),
        worst_frame: Some(Default::default()),
        cpu_ms: times,
        busy_ms: times,
        overlay_ms: times,
        gpu_ms: times,
        bound_by: text(),
        ..Summary::default()
    };
    numbers_of(&summary).into_keys().filter(|key| key != "pixels")
}

impl Requirement {
    /// From `KEY<=N` or `KEY>=N`.
    pub fn parse(argument: &str) -> Result<Self> {
        let split = |(sign, is_ceiling)| Some((argument.split_once(sign)?, is_ceiling));
        let ((key, limit), is_ceiling) = [("<=", true), (">=", false)]
            .into_iter()
            .find_map(split)
            .with_context(|| format!("write --require as 'KEY<=N' or 'KEY>=N', with the quotes, not {argument:?}"))?;
        let key = text::choose("number in summary.json", key.trim(), known_keys().map(|key| (key.clone(), key)))?;
        let number = limit.trim().parse().ok().filter(|number: &f64| number.is_finite());
        Ok(Self {
            limit: number.with_context(|| format!("the limit on {key} must be a number, not {limit:?}"))?,
            key,
            is_ceiling,
        })
    }

    /// Whether it holds, and a line that says so. One whose number was not measured does not.
    pub fn check(&self, summary: &Summary) -> (bool, String) {
        let value = numbers_of(summary).get(&self.key).copied().flatten();
        let holds = value.is_some_and(|value| if self.is_ceiling { value <= self.limit } else { value >= self.limit });
        let (verdict, sign) = (if holds { "pass" } else { "FAIL" }, if self.is_ceiling { "<=" } else { ">=" });
        let found = value.map_or("this run did not measure it".into(), |value| format!("it is {value}"));
        (holds, format!("{verdict}  {}{sign}{}: {found}", self.key, self.limit))
    }
}
