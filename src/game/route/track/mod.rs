//! A camera's path from another program, as a route.

mod csv;
#[cfg(not(target_family = "wasm"))]
mod gpx;

pub use csv::parse_csv;
#[cfg(not(target_family = "wasm"))]
pub use gpx::parse_gpx;

use super::locate::Locator;
use super::replay::{Replay, Sample};
use super::{Route, Spot, Step};
use crate::game::camera::rig::FOV_Y_DEG;
use crate::pack::SEA_LEVEL_M;
use crate::sim::Kind;
use crate::space::{flat, heading_of};
use crate::trace::Viewpoint;
use anyhow::{Context, Result, ensure};
use glam::DVec3;

/// The largest file of a path.
pub const BYTES_MAX: u64 = 256 << 20;
const EYE_M: f64 = 1.7;
/// A GPS track is a flight if it is mostly this far above the ground. Its heights are too rough to tell less.
const FLIGHT_M: f64 = 30.0;
/// One that is faster than this need never have been on the ground.
const FLIGHT_M_S: f64 = 45.0;
/// A camera that looks where it goes turns once it has gone this far, so that jitter does not spin it.
const TURN_AFTER_M: f64 = 0.25;
/// Where rows are far apart, it takes this long to swing onto each new leg.
const SWING_S: f64 = 0.5;
/// A move is a cut if it is faster than this, and this many times faster than the moves on both sides of it.
const CUT_M_S: f64 = 1500.0;
const CUT_FACTOR: f64 = 4.0;

/// One row of a file.
#[derive(Debug, PartialEq)]
struct Moment {
    line: usize,
    time_s: f64,
    spot: Spot,
    heading_deg: Option<f64>,
    pitch_deg: Option<f64>,
    roll_deg: Option<f64>,
    fov_deg: Option<f64>,
}

#[derive(Debug, PartialEq)]
pub struct Track {
    /// At least two, at rising times.
    moments: Vec<Moment>,
    /// Whether its heights are a GPS's, above the sea, and not the city's own.
    is_from_gps: bool,
}

impl Track {
    fn into_route(self, name: &str) -> Result<Route> {
        ensure!(self.moments.len() >= 2, "a path needs at least two moments, and it has {}", self.moments.len());
        let (start, steps) = (self.moments[0].spot.clone(), vec![Step::Track(self.into())]);
        Route { name: name.into(), vehicle: Kind::Heli, start, heading_deg: None, steps }.checked()
    }

    pub(super) fn duration_s(&self) -> f64 {
        self.moments[self.moments.len() - 1].time_s - self.moments[0].time_s
    }

    /// Where each moment is in this city, and the vehicle that it is most like.
    fn positions(&self, locator: &Locator) -> Result<(Vec<DVec3>, Kind)> {
        let position = |moment: &Moment| {
            let mut spot = moment.spot.clone();
            locator.locate(&mut spot).with_context(|| format!("line {}", moment.line))?;
            Ok(match spot {
                Spot::At(position) => position,
                Spot::Ground(position) => position + DVec3::Y * EYE_M,
                _ => unreachable!("a track names no place"),
            })
        };
        let mut positions = self.moments.iter().map(position).collect::<Result<Vec<_>>>()?;
        if !self.is_from_gps {
            return Ok((positions, Kind::Heli));
        }
        let has_heights = self.moments.iter().all(|moment| matches!(moment.spot, Spot::OnEarth(_, Some(_))));
        let datum_m = locator.metadata.survey.as_ref().map_or(0.0, |survey| survey.datum_m);
        let is_flight = stand_on_ground(locator, &mut positions, has_heights.then_some(datum_m), self.duration_s())?;
        Ok((positions, if is_flight { Kind::Heli } else { Kind::Car }))
    }

    pub(super) fn replay(&self, locator: &Locator) -> Result<Replay> {
        let (positions, kind) = self.positions(locator)?;
        let leg_velocity =
            |to: usize| (positions[to] - positions[to - 1]) / (self.moments[to].time_s - self.moments[to - 1].time_s);
        let speed_m_s = |to: usize| if (1..positions.len()).contains(&to) { leg_velocity(to).length() } else { 0.0 };
        let is_cut = |to: usize| {
            positions.len() > 2 && speed_m_s(to) > CUT_M_S.max(CUT_FACTOR * speed_m_s(to - 1).max(speed_m_s(to + 1)))
        };
        let first_away = positions.iter().find(|position| position.distance(positions[0]) > TURN_AFTER_M);
        let (mut way, mut turned_at) = (first_away.map_or(DVec3::NEG_Z, |away| *away - positions[0]), positions[0]);
        let (mut heading_deg, mut samples) = (0.0, Vec::<Sample>::new());
        for (number, (moment, &position)) in self.moments.iter().zip(&positions).enumerate() {
            let jumped = number > 0 && is_cut(number);
            if position.distance(turned_at) > TURN_AFTER_M {
                let onward = positions.get(number + 1).map_or(way, |next| *next - position);
                (way, turned_at) = (if jumped { onward } else { position - turned_at }, position);
            }
            if flat(way).length() > 1e-6 {
                heading_deg = heading_of(flat(way)).to_degrees();
            }
            let leg = if number == 0 || jumped { number + 1 } else { number };
            let velocity = if leg < positions.len() && !is_cut(leg) { leg_velocity(leg) } else { DVec3::ZERO };
            let (viewpoint, heading) = moment.viewpoint(heading_deg, way.y.atan2(flat(way).length()).to_degrees());
            let time_s = moment.time_s - self.moments[0].time_s;
            let sample = Sample { time_s, kind, position, velocity, heading, viewpoint, jumped };
            if let Some(last) = samples.last().filter(|last| !jumped && time_s - last.time_s > 2.0 * SWING_S) {
                samples.push(swung(last, &sample, moment.heading_deg.is_none()));
            }
            samples.push(sample);
        }
        Ok(Replay { samples, changes: Vec::new() })
    }
}

impl Moment {
    /// With its heading in radians. The angles are those of the way that it goes.
    fn viewpoint(&self, heading_deg: f64, pitch_deg: f64) -> (Viewpoint, f64) {
        let pitch_deg = self.pitch_deg.unwrap_or(if self.heading_deg.is_some() { 0.0 } else { pitch_deg });
        let heading_deg = self.heading_deg.unwrap_or(heading_deg);
        let rotation = Viewpoint::rotation_of([heading_deg, pitch_deg, self.roll_deg.unwrap_or(0.0)]);
        let fov_y = self.fov_deg.unwrap_or(FOV_Y_DEG).to_radians();
        (Viewpoint { offset: DVec3::ZERO, rotation, fov_y, scope: false }, heading_deg.to_radians())
    }
}

/// The sample shortly after `from` by which it has the velocity of the leg to `to`, and if it `looks_ahead` its view too.
fn swung(from: &Sample, to: &Sample, looks_ahead: bool) -> Sample {
    let mut sample = from.toward(to, from.time_s + SWING_S);
    sample.velocity = to.velocity;
    if looks_ahead {
        (sample.heading, sample.viewpoint.rotation) = (to.heading, to.viewpoint.rotation);
    }
    sample
}

/// Puts a GPS track on the ground, or if it is a flight keeps it above the ground, and returns whether it is one.
/// `datum_m` is the height above the sea of y = 0, if the track has heights.
fn stand_on_ground(locator: &Locator, positions: &mut [DVec3], datum_m: Option<f64>, duration_s: f64) -> Result<bool> {
    let inside = locator.world.layout().area().grown(-0.01);
    let grounds_m = positions.iter().map(|position| locator.ground_m(inside.nearest(flat(*position))));
    let grounds_m = grounds_m.collect::<Result<Vec<_>>>()?;
    // A city that was baked with no terrain is at no known height, so the track's lowest point stands for its ground.
    let is_flat = datum_m == Some(-SEA_LEVEL_M) && grounds_m.iter().all(|ground_m| ground_m.abs() < 3.0);
    let lowest_m = positions.iter().map(|position| position.y).fold(f64::INFINITY, f64::min);
    let length_m: f64 = positions.array_windows().map(|[from, to]| from.distance(*to)).sum();
    let base_m =
        if is_flat && length_m / duration_s < FLIGHT_M_S { lowest_m } else { datum_m.unwrap_or(f64::INFINITY) };
    let aloft =
        positions.iter().zip(&grounds_m).filter(|(position, ground_m)| position.y - base_m - **ground_m > FLIGHT_M);
    let is_flight = 2 * aloft.count() > positions.len();
    for (position, ground_m) in positions.iter_mut().zip(grounds_m) {
        position.y = if is_flight { (position.y - base_m).max(ground_m + EYE_M) } else { ground_m + EYE_M };
    }
    Ok(is_flight)
}
