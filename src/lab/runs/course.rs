//! A search for the highest speed that a shape sustains along a route's path.

use super::sweep::{AHEAD_READY_MIN, Limit};
use super::{Contender, SIZE, Start};
use crate::game::{Game, Route, Settings, Spot, Step};
use crate::host::Headless;
use crate::pack::Pack;
use crate::platform::{Clock, FRAME_S};
use crate::sim::Kind;
use crate::stream::By;
use crate::text::MIB;
use crate::trace::{Summary, rounded};
use anyhow::{Result, ensure};
use glam::DVec3;
use std::sync::Arc;

/// The path keeps a point every this far.
const POINT_EVERY_M: f64 = 8.0;
const PATH_MIN_M: f64 = 100.0;

pub struct Course {
    vehicle: Kind,
    points: Vec<DVec3>,
    start: Start,
}

fn length_m(points: &[DVec3]) -> f64 {
    points.array_windows().map(|[from, to]| from.distance(*to)).sum()
}

impl Course {
    /// Where `route` goes. Of one that jumps, it is the longest stretch between jumps.
    pub fn of(pack: &Arc<Pack>, settings: Settings, route: &Route, start: Start) -> Result<Self> {
        let mut run = Headless::start(pack.clone(), settings, route.clone(), Clock::modelled(), SIZE, None)?;
        let (mut longest, mut points) = (Vec::new(), vec![run.game.vehicle().pose.position]);
        while !run.is_done() {
            run.frame(false)?;
            let vehicle = run.game.vehicle();
            let step_m = points.last().map_or(0.0, |last| last.distance(vehicle.pose.position));
            if step_m > 3.0 * POINT_EVERY_M + 2.0 * vehicle.velocity.length() * FRAME_S {
                longest =
                    std::cmp::max_by(longest, std::mem::take(&mut points), |a, b| length_m(a).total_cmp(&length_m(b)));
            }
            points.extend((step_m >= POINT_EVERY_M).then_some(vehicle.pose.position));
        }
        let points = if length_m(&longest) > length_m(&points) { longest } else { points };
        ensure!(
            length_m(&points) >= PATH_MIN_M,
            "the route {} goes only {:.0} m without a jump, and a sweep needs at least {PATH_MIN_M}; try --route line",
            route.name,
            length_m(&points)
        );
        Ok(Self { vehicle: route.vehicle, points, start })
    }

    pub fn length_m(&self) -> f64 {
        length_m(&self.points)
    }

    pub fn at_speed(&self, speed_m_s: f64) -> Route {
        let steps = self.points[1..].iter().map(|&to| Step::Rails { to, speed_m_s }).collect();
        Route { name: "sweep".into(), vehicle: self.vehicle, start: Spot::At(self.points[0]), heading_deg: None, steps }
    }

    /// Follows it at one speed on one disk. With its summary comes the test that failed, as soon as one is sure to.
    fn attempt(
        &self,
        pack: &Arc<Pack>,
        mut settings: Settings,
        mib_s: f64,
        speed_m_s: f64,
    ) -> Result<(Summary, Option<&'static str>)> {
        // On rails, the living city asks nothing of the streamer.
        (settings.life.traffic, settings.life.people, settings.loader.disk.mib_s) = (false, false, mib_s);
        let game =
            Game::new(pack.clone(), settings, self.at_speed(speed_m_s), Clock::modelled(), Headless::aspect(SIZE))?;
        let mut run = Headless::new(game, SIZE, None)?;
        match self.start {
            Start::Warm => run.warm_up()?,
            Start::Cold => run.load(|_| ()),
        }
        run.start_recording(None)?;
        let is_by_sight = run.game.streamer().settings().by == By::Sight;
        let mut allowance = (1.0 - AHEAD_READY_MIN) * (length_m(&self.points) / speed_m_s / FRAME_S + 1.0);
        while !run.is_done() && allowance >= 0.0 {
            run.frame(false)?;
            if run.last.is_some_and(|frame| frame.groundless) {
                return Ok((run.stop_recording()?, Some("held")));
            }
            allowance -= run
                .last
                .and_then(|frame| if is_by_sight { frame.needed_ready } else { frame.ahead_ready })
                .map_or(0.0, |ready| 1.0 - ready);
        }
        let summary = run.stop_recording()?;
        let (test, share) =
            if is_by_sight { ("needed_ready", summary.needed_ready) } else { ("ahead_ready", summary.ahead_ready) };
        let ready = allowance >= 0.0 && share.is_none_or(|ready| ready >= AHEAD_READY_MIN);
        Ok((summary, (!ready).then_some(test)))
    }

    /// Halves the rising `speeds` until it has two neighbours of which only the lower is sustained.
    pub fn limit(&self, pack: &Arc<Pack>, shape: &Contender, mib_s: f64, speeds: &[f64]) -> Result<Limit> {
        let mut limit = Limit { shape: shape.name, simulated_disk_mib_s: mib_s, ..Limit::default() };
        let mut open = speeds;
        while let (slower, [speed_m_s, faster @ ..]) = open.split_at(open.len() / 2) {
            match self.attempt(pack, shape.settings, mib_s, *speed_m_s)? {
                (summary, None) => {
                    limit.streamed_mib = Some(rounded(summary.streamed(|layer| layer.resident_bytes_mean) / MIB));
                    [limit.ahead_ready, limit.view_ready, limit.needed_ready] =
                        [summary.ahead_ready, summary.view_ready, summary.needed_ready].map(|s| s.map(rounded));
                    (limit.speed_m_s, open) = (Some(*speed_m_s), faster);
                }
                (summary, test) => {
                    (limit.failed_m_s, limit.failed_by, limit.bound_by, open) =
                        (Some(*speed_m_s), test, summary.bound_by, slower)
                }
            }
        }
        Ok(limit)
    }
}
