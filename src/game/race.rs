//! The checkpoint run: a few targets across town against the clock. The next one is always pinned.

use super::Game;
use super::sources::PINNED_LAYERS;
use crate::draw::DrawList;
use crate::sim::{Chart, Kind};
use crate::space::{Layer, direction, flat, heading_of, lifted};
use crate::stream::PinId;
use glam::DVec3;
use std::f64::consts::TAU;

const PIN_RADIUS_M: f64 = 90.0;
const COLOUR: [u8; 4] = [255, 214, 60, 255];

pub struct Race {
    kind: Kind,
    /// Those that are left, the next one last.
    targets: Vec<DVec3>,
    count: usize,
    pin: Option<PinId>,
    elapsed_s: f64,
}

/// How a run is going.
#[derive(Clone, Copy, Debug)]
pub struct RaceStatus {
    pub target: DVec3,
    pub passed: usize,
    pub count: usize,
    pub elapsed_s: f64,
    pub best_s: Option<f64>,
}

fn radius_m(kind: Kind) -> f64 {
    [60.0, 14.0, 25.0][kind as usize]
}

/// The start, and then the targets: a loop around downtown, sized for the vehicle.
fn course(chart: &Chart, kind: Kind) -> Vec<DVec3> {
    let centre = chart.atlas.place("downtown").map_or(chart.area.centre(), |place| flat(place.position));
    let loop_m = [1100.0_f64, 330.0, 480.0][kind as usize].min(chart.area.size().x * 0.4);
    let target = |number: u32| {
        let spot = centre + direction(TAU * (0.6 + f64::from(number) / 6.0)) * loop_m;
        match kind {
            Kind::Car => chart.start_near(kind, lifted(spot, 0.0), 0.0).position,
            _ => lifted(spot, chart.top_m(spot, spot, radius_m(kind) * 3.0) + radius_m(kind) * 1.2),
        }
    };
    (0..=6).map(target).collect()
}

impl Game {
    /// Gives up a run, or else jumps to the start of one.
    pub(super) fn toggle_race(&mut self) {
        if self.end_race().is_some() {
            return;
        }
        let (kind, chart) = (self.vehicle().kind, &self.sim.chart);
        let mut targets = course(chart, kind);
        let start = chart.start_near(kind, targets[0], heading_of(flat(targets[1] - targets[0])));
        targets.remove(0);
        targets.reverse();
        self.director = None;
        self.sim.players[0].set_autopilot(false);
        self.teleport(kind, start);
        self.race = Some(Race { kind, count: targets.len(), targets, pin: None, elapsed_s: 0.0 });
    }

    pub(super) fn end_race(&mut self) -> Option<Race> {
        self.race.take().inspect(|race| race.pin.into_iter().for_each(|pin| self.streaming.streamer.release(pin)))
    }

    pub(super) fn run_race(&mut self, dt_s: f64) {
        let (Some(race), vehicle, streamer) =
            (&mut self.race, &self.sim.players[0].vehicle, &mut self.streaming.streamer)
        else {
            return;
        };
        if !vehicle.frozen {
            race.elapsed_s += dt_s;
            if race.targets.pop_if(|target| target.distance(vehicle.pose.position) <= radius_m(race.kind)).is_some() {
                race.pin.take().into_iter().for_each(|pin| streamer.release(pin));
            }
        }
        if let Some(&target) = race.targets.last() {
            race.pin
                .get_or_insert_with(|| streamer.pin("checkpoint", target, PIN_RADIUS_M, &PINNED_LAYERS.map(Layer::id)));
        } else if let Some(Race { kind, elapsed_s, .. }) = self.end_race() {
            let best_s = self.best_times_s.entry(kind.name().into()).or_insert(elapsed_s);
            *best_s = best_s.min(elapsed_s);
            self.notices.push(format!("Finished in {elapsed_s:.2} s. The best is {best_s:.2} s"));
        }
    }

    pub fn race(&self) -> Option<RaceStatus> {
        let Race { kind, targets, count, elapsed_s, .. } = self.race.as_ref()?;
        let best_s = self.best_times_s.get(kind.name()).copied();
        Some(RaceStatus {
            target: *targets.last()?,
            passed: count - targets.len(),
            count: *count,
            elapsed_s: *elapsed_s,
            best_s,
        })
    }

    /// A ring that faces the camera, and a beam above it that shows over the roofs.
    pub(super) fn outline_target(&self, list: &mut DrawList) {
        let (Some(race), Some(RaceStatus { target, .. })) = (&self.race, self.race()) else { return };
        let rotation = list.camera.rotation;
        for (share, step) in
            [1.0, 0.97, 0.94].into_iter().flat_map(|share| (0..48).map(move |step| (share, f64::from(step))))
        {
            let rim = |step: f64| {
                target + rotation * glam::DVec2::from_angle(TAU * step / 48.0).extend(0.0) * radius_m(race.kind) * share
            };
            list.line(rim(step), rim(step + 1.0), COLOUR);
        }
        list.line(target + DVec3::Y * radius_m(race.kind), target + DVec3::Y * 600.0, COLOUR);
    }
}
