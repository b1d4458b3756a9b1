//! A sweep: some routes under every combination of some settings, cities and speeds.

mod axes;
mod findings;
mod output;
mod plots;

pub use axes::{Axes, Combination};
pub use findings::Sweep;

use super::{Judge, Scenario, Start};
use crate::game::{Route, Settings};
use crate::render::Device;
use crate::stream::By;
use crate::trace::Summary;
use crate::world::World;
use anyhow::{Context, Result, ensure};
use findings::Row;
use rayon::prelude::*;

/// To see what more memory would buy, a combination that its budget holds back is run again with this many times as much.
const MORE_BUDGET: f64 = 1.25;

pub struct Plan<'a> {
    pub axes: Axes,
    /// Each with its name, unless it is the default city.
    pub worlds: Vec<(Option<String>, World)>,
    pub routes: Vec<Route>,
    pub start: Start,
    pub size: [u32; 2],
    /// To count wrong pixels with.
    pub device: Option<&'a Device>,
}

impl Plan<'_> {
    /// Refuses what could only give rows that are not what they say.
    pub fn check(&self) -> Result<()> {
        self.routes.iter().try_for_each(|route| self.axes.check_route(route))?;
        let is_drawn_alike = |key: &&String| !super::pixels::is_of_picture(key) && !key.starts_with("life.");
        if let Some(key) = self.axes.keys.iter().find(|key| !is_drawn_alike(key)).filter(|_| self.device.is_some()) {
            anyhow::bail!("with --pixels, {key} cannot be varied, since every run must draw what the reference does");
        }
        let needs_sight = |key: &&String| ["stream.by", "stream.error_px", "stream.visibility"].contains(&key.as_str());
        let has_sight = self.worlds.iter().all(|(_, world)| world.has_errors())
            && self.axes.combinations.iter().any(|combination| combination.settings.stream.by == By::Sight);
        let idle = self.axes.keys.iter().find(needs_sight).filter(|_| !has_sight);
        ensure!(
            idle.is_none(),
            "{} cannot be varied here, since these runs stream by radius, as any pack of format 1 does",
            idle.map_or("", String::as_str)
        );
        let has_radius = self.worlds.iter().any(|(_, world)| !world.has_errors())
            || self.axes.combinations.iter().any(|combination| combination.settings.stream.by == By::Radius);
        let is_idle = !has_radius && self.axes.keys.iter().any(|key| key == "stream.keep_drawn");
        ensure!(!is_idle, "stream.keep_drawn does nothing by sight; add --set stream.by=radius");
        Ok(())
    }

    /// The scenarios of each world. Bakes of one city share their recordings, since each would give a drive of its own.
    fn all_scenarios(&self) -> Result<Vec<Vec<Vec<Scenario>>>> {
        let (mut all, mut roads) = (Vec::<Vec<Vec<Scenario>>>::new(), Vec::new());
        for (_, world) in &self.worlds {
            let own = world.metadata()?.nodes;
            let mut scenarios = match roads.iter().position(|other| *other == own) {
                Some(same_city) => all[same_city].clone(),
                None => self.scenarios(world)?,
            };
            scenarios.iter_mut().flatten().for_each(|scenario| scenario.world = world.clone());
            all.push(scenarios);
            roads.push(own);
        }
        Ok(all)
    }

    /// For each speed, or for none, one scenario for each route.
    fn scenarios(&self, world: &World) -> Result<Vec<Vec<Scenario>>> {
        let (settings, is_timed) = (self.axes.base, self.axes.speeds_m_s.is_empty());
        let fixed = |route: &Route| {
            let scenario = Scenario { world: world.clone(), route: route.clone(), start: self.start, size: self.size };
            if is_timed { scenario.on_one_path(settings) } else { scenario.recorded(settings) }
        };
        let all = self.routes.par_iter().map(fixed).collect::<Result<Vec<_>>>()?;
        if is_timed {
            return Ok(vec![all]);
        }
        self.axes.speeds_m_s.iter().map(|&speed_m_s| all.iter().map(|own| own.at_speed(speed_m_s)).collect()).collect()
    }

    /// The summary of each combination on one scenario.
    fn run_all(&self, scenario: &Scenario, bar: &indicatif::ProgressBar) -> Result<Vec<Summary>> {
        let judge = self.device.map(|device| Judge::new(scenario.clone(), device, self.axes.farthest())).transpose()?;
        let run = |Combination { values, settings }: &Combination| {
            let summary = match &judge {
                Some(judge) => judge.run(None, *settings, None),
                None => scenario.job(None, *settings).run(),
            };
            bar.inc(1);
            summary.with_context(|| format!("on {}, with {}", scenario.route.name, self.axes.label(values)))
        };
        self.axes.combinations.par_iter().with_max_len(1).map(run).collect()
    }

    pub fn run(&self) -> Result<Sweep> {
        let scenarios = self.all_scenarios()?;
        let runs = scenarios.iter().flatten().flatten().count() * self.axes.combinations.len();
        let (bar, mut rows, mut followed) = (super::bar("sweeping", runs as u64), Vec::new(), Vec::new());
        bar.tick();
        for ((world, _), of_world) in self.worlds.iter().zip(&scenarios) {
            for (number, routes) in of_world.iter().enumerate() {
                let summaries = routes.iter().map(|own| self.run_all(own, &bar)).collect::<Result<Vec<_>>>()?;
                let speed = self.axes.speeds_m_s.get(number).map(f64::to_string);
                for (place, Combination { values, settings }) in self.axes.combinations.iter().enumerate() {
                    let named = world.iter().filter(|_| self.worlds.len() > 1);
                    let values = named.chain(values).chain(&speed).cloned().collect();
                    let summaries = summaries.iter().map(|of_route| of_route[place].clone()).collect();
                    rows.push(Row { values, settings: *settings, world: world.clone(), summaries });
                    followed.push(routes);
                }
            }
        }
        let world_key = (self.worlds.len() > 1).then(|| "world".to_owned());
        let speed_key = (!self.axes.speeds_m_s.is_empty()).then(|| axes::SPEED.to_owned());
        let keys = world_key.into_iter().chain(self.axes.keys.iter().cloned()).chain(speed_key).collect();
        let mut sweep = Sweep { keys, rows, roomier: None };
        if let Some(place) = sweep.best_held_back() {
            sweep.roomier = Some((place, with_more_budget(&sweep.rows[place], followed[place])?));
        }
        Ok(sweep)
    }
}

fn with_more_budget(row: &Row, routes: &[Scenario]) -> Result<Row> {
    let mut settings: Settings = row.settings;
    settings.stream.memory_bytes = (settings.stream.memory_bytes as f64 * MORE_BUDGET) as u64;
    let summaries = routes.par_iter().map(|own| own.job(None, settings).run()).collect::<Result<_>>()?;
    Ok(Row { values: row.values.clone(), settings, world: row.world.clone(), summaries })
}
