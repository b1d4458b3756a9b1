//! The checkpoint run: a few targets across town against the clock. The next one is always pinned.

use super::sources::PINNED_LAYERS;
use crate::draw::DrawList;
use crate::pack::Layer;
use crate::sim::{Kind, RoadGraph, Start, Vehicle};
use crate::space::{direction, flat, heading_of, lifted};
use crate::stream::{PinId, Streamer};
use glam::DVec3;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

const PIN_RADIUS_M: f64 = 90.0;
const COLOUR: [u8; 4] = [255, 214, 60, 255];

struct Race {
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
    /// How near the target counts as reaching it.
    pub radius_m: f64,
    pub passed: usize,
    pub count: usize,
    pub elapsed_s: f64,
    pub best_s: Option<f64>,
}

fn radius_m(kind: Kind) -> f64 {
    [60.0, 14.0, 25.0][kind as usize]
}

/// The start, and then the targets: a loop around downtown, sized for the vehicle.
fn course(road_graph: &RoadGraph, kind: Kind) -> Vec<DVec3> {
    let centre = road_graph.metadata.place("downtown").map_or(road_graph.area.centre(), |place| flat(place.position));
    let loop_m = [1100.0_f64, 330.0, 480.0][kind as usize].min(road_graph.area.size().x * 0.4);
    let target = |number: u32| {
        let spot = centre + direction(TAU * (0.6 + f64::from(number) / 6.0)) * loop_m;
        match kind {
            Kind::Car => road_graph.start_near(kind, lifted(spot, 0.0), 0.0).position,
            _ => lifted(spot, road_graph.top_m(spot, spot, radius_m(kind) * 3.0) + radius_m(kind) * 1.2),
        }
    };
    (0..=6).map(target).collect()
}

#[derive(Default)]
pub struct Races {
    current: Option<Race>,
    /// By vehicle.
    pub best_times_s: BTreeMap<String, f64>,
}

impl Races {
    /// Starts a run, and returns where the vehicle must be put for it.
    pub fn start(&mut self, road_graph: &RoadGraph, kind: Kind) -> Start {
        let mut targets = course(road_graph, kind);
        let start = road_graph.start_near(kind, targets[0], heading_of(flat(targets[1] - targets[0])));
        targets.remove(0);
        targets.reverse();
        self.current = Some(Race { kind, count: targets.len(), targets, pin: None, elapsed_s: 0.0 });
        start
    }

    /// Returns whether there was a run to end.
    pub fn end(&mut self, streamer: &mut Streamer) -> bool {
        self.current.take().inspect(|race| race.pin.into_iter().for_each(|pin| streamer.release(pin))).is_some()
    }

    /// Returns what to tell the player, if the run has finished.
    pub fn advance(&mut self, streamer: &mut Streamer, vehicle: &Vehicle, dt_s: f64) -> Option<String> {
        let race = self.current.as_mut()?;
        if !vehicle.frozen {
            race.elapsed_s += dt_s;
            if race.targets.pop_if(|target| target.distance(vehicle.pose.position) <= radius_m(race.kind)).is_some() {
                race.pin.take().into_iter().for_each(|pin| streamer.release(pin));
            }
        }
        if let Some(&target) = race.targets.last() {
            race.pin
                .get_or_insert_with(|| streamer.pin("checkpoint", target, PIN_RADIUS_M, &PINNED_LAYERS.map(Layer::id)));
            return None;
        }
        let Race { kind, elapsed_s, .. } = self.current.take()?;
        let best_s = self.best_times_s.entry(kind.name().into()).or_insert(elapsed_s);
        *best_s = best_s.min(elapsed_s);
        Some(format!("Finished in {elapsed_s:.2} s. The best is {best_s:.2} s"))
    }

    pub fn status(&self) -> Option<RaceStatus> {
        let Race { kind, targets, count, elapsed_s, .. } = self.current.as_ref()?;
        Some(RaceStatus {
            target: *targets.last()?,
            radius_m: radius_m(*kind),
            passed: count - targets.len(),
            count: *count,
            elapsed_s: *elapsed_s,
            best_s: self.best_times_s.get(kind.name()).copied(),
        })
    }
}

impl RaceStatus {
    /// A ring that faces the camera, and a beam above it that shows over the roofs.
    pub(super) fn outline(&self, list: &mut DrawList) {
        let (Self { target, radius_m, .. }, rotation) = (*self, list.camera.rotation);
        for (share, step) in
            [1.0, 0.97, 0.94].into_iter().flat_map(|share| (0..48).map(move |step| (share, f64::from(step))))
        {
            let rim = |step: f64| {
                target + rotation * glam::DVec2::from_angle(TAU * step / 48.0).extend(0.0) * radius_m * share
            };
            list.line(rim(step), rim(step + 1.0), COLOUR);
        }
        list.line(target + DVec3::Y * radius_m, target + DVec3::Y * 600.0, COLOUR);
    }
}
