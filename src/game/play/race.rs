//! The checkpoint run: a few targets across town against the clock. The next one is always pinned.

use super::directions::Directions;
use crate::game::streaming::sources::pin_place;
use crate::render::{DrawList, SpriteStyle};
use crate::sim::{Kind, RoadGraph, Sim, Start};
use crate::space::{direction, flat, heading_of, lifted};
use crate::stream::{PinId, Streamer};
use glam::DVec3;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

const PIN_RADIUS_M: f64 = 90.0;
const COUNTDOWN_S: f64 = 3.0;
/// Traffic this near the start is taken off the road.
const CLEAR_M: f64 = 70.0;
/// The way by road is found again this often, and has an arrow every so far, for so far.
const WAY_S: f64 = 0.5;
const ARROW_SPACING_M: f64 = 9.0;
const ARROWS_M: f64 = 260.0;
const COLOUR: [u8; 4] = [255, 214, 60, 255];

struct Race {
    kind: Kind,
    /// Those that are left, the next one last.
    targets: Vec<DVec3>,
    count: usize,
    pin: Option<PinId>,
    /// It is negative during the countdown.
    elapsed_s: f64,
    start: Start,
    /// Only a car has them.
    directions: Option<Directions>,
    /// The corners on the way to the next target, and when they were found.
    way: Vec<DVec3>,
    way_s: f64,
}

/// How a run is going.
#[derive(Clone, Copy, Debug)]
pub struct RaceStatus<'a> {
    pub target: DVec3,
    /// From the vehicle to the target: by road for a car, and otherwise straight.
    pub way: &'a [DVec3],
    pub start: Start,
    /// Until the start, and then 0.
    pub countdown_s: f64,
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
            Kind::Car => road_graph.start_on_road(lifted(spot, 0.0), 0.0).position,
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
        let heading = heading_of(flat(targets[1] - targets[0]));
        let start = match kind {
            Kind::Car => road_graph.start_on_road(targets[0], heading),
            _ => road_graph.start_near(kind, targets[0], heading),
        };
        targets.remove(0);
        targets.reverse();
        let (directions, count) = ((kind == Kind::Car).then(|| Directions::new(road_graph)), targets.len());
        let (pin, way, way_s) = (None, Vec::new(), f64::MIN);
        self.current = Some(Race { kind, count, targets, pin, elapsed_s: -COUNTDOWN_S, start, directions, way, way_s });
        start
    }

    /// Returns whether there was a run to end.
    pub fn end(&mut self, streamer: &mut Streamer) -> bool {
        self.current.take().inspect(|race| race.pin.into_iter().for_each(|pin| streamer.release(pin))).is_some()
    }

    /// Whether the vehicle must wait for the start.
    pub fn is_counting_down(&self) -> bool {
        self.current.as_ref().is_some_and(|race| race.elapsed_s < 0.0)
    }

    /// Returns what to tell the player, if the run has finished.
    pub fn advance(&mut self, streamer: &mut Streamer, sim: &mut Sim, dt_s: f64) -> Option<String> {
        let (race, vehicle) = (self.current.as_mut()?, &sim.players[0].vehicle);
        if race.elapsed_s == -COUNTDOWN_S && race.kind == Kind::Car {
            let in_the_way = Vec::from_iter(sim.life.traffic.cars_near(flat(race.start.position), CLEAR_M, 0.0));
            in_the_way.iter().for_each(|car| sim.life.traffic.remove(car));
        }
        race.elapsed_s += dt_s;
        let is_reached =
            |target: &mut DVec3| dt_s > 0.0 && target.distance(vehicle.pose.position) <= radius_m(race.kind);
        if race.targets.pop_if(is_reached).is_some() {
            race.pin.take().into_iter().for_each(|pin| streamer.release(pin));
            race.way_s = f64::MIN;
        }
        if let Some(&target) = race.targets.last() {
            let (at, heading) = if race.elapsed_s < 0.0 {
                (race.start.position, race.start.heading)
            } else {
                (vehicle.pose.position, vehicle.heading())
            };
            if race.elapsed_s > race.way_s + WAY_S {
                let by_road =
                    race.directions.as_ref().map(|directions| directions.way(&sim.road_graph, at, heading, target));
                (race.way, race.way_s) = (by_road.unwrap_or(vec![at, target]), race.elapsed_s);
            }
            race.way[0] = at;
            race.pin.get_or_insert_with(|| pin_place(streamer, "checkpoint", target, PIN_RADIUS_M));
            return None;
        }
        let Race { kind, elapsed_s, .. } = self.current.take()?;
        let best_s = self.best_times_s.entry(kind.name().into()).or_insert(elapsed_s);
        *best_s = best_s.min(elapsed_s);
        Some(format!("Finished in {elapsed_s:.2} s. The best is {best_s:.2} s"))
    }

    pub fn status(&self) -> Option<RaceStatus<'_>> {
        let Race { kind, targets, count, elapsed_s, start, way, .. } = self.current.as_ref()?;
        Some(RaceStatus {
            target: *targets.last()?,
            radius_m: radius_m(*kind),
            passed: count - targets.len(),
            count: *count,
            elapsed_s: elapsed_s.max(0.0),
            countdown_s: (-elapsed_s).max(0.0),
            start: *start,
            way,
            best_s: self.best_times_s.get(kind.name()).copied(),
        })
    }
}

impl RaceStatus<'_> {
    /// The corner to make for, or the target.
    pub fn next(&self) -> DVec3 {
        let mut ahead = self.way.iter().skip(1);
        ahead.find(|corner| corner.distance(self.way[0]) > 2.0 * ARROW_SPACING_M).copied().unwrap_or(self.target)
    }

    /// For a car, a chequered line at the start and arrows along the way. They are counted from each corner ahead, and
    /// so stay where they are.
    pub(in crate::game) fn mark_road(&self, list: &mut DrawList, sim: &Sim) {
        let on_road = |at: DVec3| at.with_y(sim.surface_m(at).unwrap_or(at.y));
        let ahead = lifted(direction(self.start.heading), 0.0);
        for square in (0..24).filter(|_| self.passed == 0) {
            let (row, column, right) = (f64::from(square / 8), f64::from(square % 8), ahead.cross(DVec3::Y));
            let at = self.start.position + ahead * (3.5 + row * 0.5) + right * (column - 3.5) * 0.5;
            let grey = if (square / 8 + square) % 2 == 0 { 255 } else { 0 };
            list.sprite(SpriteStyle::Patch, on_road(at), [right * 0.33, ahead * 0.33], [grey, grey, grey, 255]);
        }
        for &[from, to] in self.way.array_windows() {
            let along = (to - from).normalize_or(DVec3::X);
            let spots = (0..(from.distance(to) / ARROW_SPACING_M) as u32)
                .map(|step| to - along * ARROW_SPACING_M * (0.5 + f64::from(step)));
            for at in spots.filter(|at| at.distance(self.way[0]) < ARROWS_M) {
                list.sprite(SpriteStyle::Chevron, on_road(at), [along.cross(DVec3::Y) * 1.1, along * 1.4], COLOUR);
            }
        }
    }

    /// A ring that faces the camera, and a beam above it that shows over the roofs.
    pub(in crate::game) fn outline(&self, list: &mut DrawList) {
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
