//! One route under the keyhole and each of its rivals.

use super::Scenario;
use super::equal::{Choice, Outcome, best_at_equal_memory};
use crate::game::{Route, Settings};
use crate::pack::Layer;
use crate::stream::{By, Reach, Shape};
use crate::text::{MIB, mib};
use anyhow::{Result, bail};
use rayon::prelude::*;

/// In the order that they are shown: the keyhole, its rivals at equal memory, and the rest.
const ENTRANTS: [(&str, Shape, Variant); 8] = [
    ("keyhole", Shape::Keyhole, Variant::AsGiven),
    ("equal-frustum", Shape::Frustum, Variant::AtEqualMemory),
    ("equal-sphere", Shape::Sphere, Variant::AtEqualMemory),
    ("frustum", Shape::Frustum, Variant::AsGiven),
    ("plain-frustum", Shape::Frustum, Variant::WithoutOcclusion),
    ("sphere", Shape::Sphere, Variant::AsGiven),
    ("classic-keyhole", Shape::Keyhole, Variant::ByRadius),
    ("classic-sphere", Shape::Sphere, Variant::ByRadius),
];
/// The settings that set the rivals apart.
const CHOSEN_KEYS: [&str; 4] = ["stream.shape", "stream.by", "stream.error_px", "stream.visibility"];
/// An error of zero cannot be scaled.
const ERROR_MIN_PX: f64 = 0.1;

/// How an entrant's settings differ from the keyhole's, besides in their shape.
#[derive(Clone, Copy, PartialEq)]
enum Variant {
    AsGiven,
    AtEqualMemory,
    WithoutOcclusion,
    ByRadius,
}

pub struct Contender {
    pub name: &'static str,
    pub settings: Settings,
    /// What a rival at equal memory came to.
    pub remark: Option<String>,
}

/// All that a contest can have.
pub fn contender_names() -> impl Iterator<Item = &'static str> {
    ENTRANTS.into_iter().map(|entrant| entrant.0)
}

fn sets(route: &Route, is_wanted: impl Fn(&str) -> bool) -> Option<&String> {
    route.changes().flat_map(|changes| changes.keys()).find(|key| is_wanted(key))
}

pub fn check_route(settings: Settings, route: &Route) -> Result<()> {
    let is_scaled = |key: &str| Layer::DRAWN.iter().any(|layer| key.starts_with(&format!("layer.{}.", layer.name())));
    match sets(route, |key| CHOSEN_KEYS.contains(&key) || (settings.stream.by == By::Radius && is_scaled(key))) {
        Some(key) => bail!("the route {} sets {key}, which compare must choose itself; remove that step", route.name),
        None => Ok(()),
    }
}

/// `settings` are the keyhole's. It follows the route as often as it must to give two rivals the keyhole's memory.
pub fn contest(scenario: &Scenario, mut settings: Settings) -> Result<Vec<Contender>> {
    let is_by_sight = settings.stream.by == By::Sight && scenario.world.has_errors();
    (settings.stream.shape, settings.stream.by) = (Shape::Keyhole, if is_by_sight { By::Sight } else { By::Radius });
    check_route(settings, &scenario.route)?;
    let target_bytes = scenario.job(Some("keyhole"), lifeless(settings, &scenario.route)).run()?.resident_bytes_mean;
    let bar = super::bar("finding equal memory", 2);
    let contender = |&(name, shape, variant): &(&'static str, Shape, Variant)| {
        let mut own = settings;
        own.stream.shape = shape;
        match variant {
            Variant::AsGiven => {}
            Variant::AtEqualMemory => {
                return at_equal_memory(scenario, name, own, target_bytes).inspect(|_| bar.inc(1));
            }
            Variant::WithoutOcclusion => own.stream.visibility = false,
            Variant::ByRadius => own.stream.by = By::Radius,
        }
        Ok(Contender { name, settings: own, remark: None })
    };
    let entrants = Vec::from_iter(ENTRANTS.into_iter().filter(|entrant| is_by_sight || entrant.2 != Variant::ByRadius));
    bar.tick();
    entrants.par_iter().with_max_len(1).map(contender).collect()
}

/// On rails, traffic and people ask nothing of the streamer, so a run whose frames are not timed is quicker without them.
/// A second player does drive among them.
fn lifeless(mut settings: Settings, route: &Route) -> Settings {
    if !settings.second_player && !settings.pip && route.changes().next().is_none() {
        (settings.life.traffic, settings.life.people) = (false, false);
    }
    settings
}

/// To three figures, so that a reader can type it in and get the same run.
fn typable(number: f64) -> f64 {
    format!("{number:.2e}").parse().unwrap_or(number)
}

/// The rival with these `base` settings, at the error and the budget that suit it best for a mean of `target_bytes`.
pub fn at_equal_memory(
    scenario: &Scenario,
    name: &'static str,
    base: Settings,
    target_bytes: f64,
) -> Result<Contender> {
    let least_bytes = scenario.world.catalog(|layer| base.reach_of(layer))?.least_memory_bytes();
    let settings_of = |choice: Choice| {
        let mut settings = base;
        if let Some(budget) = choice.budget {
            let budget_mib = (budget * target_bytes / MIB * 100.0).ceil() / 100.0;
            settings.stream.memory_bytes = ((budget_mib * MIB) as u64).clamp(least_bytes, base.stream.memory_bytes);
        }
        if base.stream.by == By::Sight {
            settings.stream.error_px = typable(base.stream.error_px.max(ERROR_MIN_PX) / choice.detail).min(1000.0);
            return settings;
        }
        // The ground is left alone: a rival that saved memory by risking the vehicle would be no fair one.
        for Reach { near_m, far_m } in &mut settings.reach[Layer::District as usize..Layer::Collision as usize] {
            *far_m = typable(*far_m * choice.detail.min(4.0)).min(50_000.0);
            *near_m = near_m.min(*far_m);
        }
        settings
    };
    let run = |choice: Choice| {
        let summary = scenario.job(None, lifeless(settings_of(choice), &scenario.route)).run()?;
        let (memory, detail_missing) =
            (summary.resident_bytes_mean / target_bytes, summary.detail_missing.unwrap_or(0.0));
        Ok(Outcome { memory, detail_missing, keeps_ground: summary.keeps_ground() })
    };
    let has_own_budget =
        sets(&scenario.route, |key| ["budget.memory_mib", "budget.all_at_once"].contains(&key)).is_some();
    let budgets = (least_bytes as f64 / target_bytes).max(1.0)..=base.stream.memory_bytes as f64 / target_bytes;
    let may_budget = !base.stream.unlimited && !has_own_budget && !budgets.is_empty();
    let (choice, outcome) = best_at_equal_memory(may_budget.then_some(budgets), run)?;
    let settings = settings_of(choice);
    Ok(Contender { name, settings, remark: Some(describe(name, &settings, choice, outcome)) })
}

fn describe(name: &str, settings: &Settings, choice: Choice, outcome: Outcome) -> String {
    let detail = match settings.stream.by {
        By::Sight => format!("stream.error_px={}", settings.stream.error_px),
        _ => format!("far radii of {:.0}% of the keyhole's", choice.detail.min(4.0) * 100.0),
    };
    let budget = choice.budget.map(|_| format!(" and budget.memory_mib={:.2}", mib(settings.stream.memory_bytes)));
    let has =
        format!("{detail}{}, and {:.1}% of the keyhole's memory", budget.unwrap_or_default(), outcome.memory * 100.0);
    match outcome.is_equal() {
        true => format!("{name} has {has}."),
        false => format!("{name} is not equal: nothing that was tried came within 3%. It has {has}."),
    }
}
