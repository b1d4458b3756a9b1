//! A trace as a route: its path and its camera, followed on rails at the pace that they were recorded at.

use crate::game::play::teleport::FADE_S;
use crate::sim::{Kind, Sim, Start};
use crate::space::{facing, flat, shortest_turn};
use crate::trace::{FrameRow, Viewpoint};
use anyhow::{Context, Result, ensure};
use glam::DVec3;
use toml::Table;

/// Between two frames, a move this much longer than twice what the speed explains is a jump.
const JUMP_M: f64 = 20.0;
/// A path that is shorter than this has no speed to speak of.
const PATH_MIN_M: f64 = 100.0;
/// Recorded times are rounded, and one this close counts as reached.
const ROUNDING_S: f64 = 1e-4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub(super) time_s: f64,
    pub kind: Kind,
    pub position: DVec3,
    pub(super) velocity: DVec3,
    pub(super) heading: f64,
    pub(super) viewpoint: Viewpoint,
    /// Whether it was reached across a cut, such as a teleport.
    pub(super) jumped: bool,
}

impl Sample {
    /// As it is at `time_s`, on its way to the next.
    pub(super) fn toward(&self, to: &Self, time_s: f64) -> Self {
        let (share, eye, next_eye) = ((time_s - self.time_s) / (to.time_s - self.time_s), self.viewpoint, to.viewpoint);
        Self {
            time_s,
            kind: self.kind,
            position: self.position.lerp(to.position, share),
            velocity: self.velocity.lerp(to.velocity, share),
            heading: self.heading + shortest_turn(self.heading, to.heading) * share,
            viewpoint: Viewpoint {
                offset: eye.offset.lerp(next_eye.offset, share),
                rotation: eye.rotation.slerp(next_eye.rotation, share).normalize(),
                fov_y: eye.fov_y + (next_eye.fov_y - eye.fov_y) * if eye.scope == next_eye.scope { share } else { 0.0 },
                scope: eye.scope,
            },
            jumped: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Replay {
    /// At least one, in the order of time from 0.
    pub(super) samples: Vec<Sample>,
    /// Settings that change on the way, each with its time.
    pub(super) changes: Vec<(f64, Table)>,
}

impl Replay {
    /// `frames` must not be empty.
    pub fn of(frames: &[FrameRow]) -> Result<Self> {
        let mut samples: Vec<Sample> = Vec::with_capacity(frames.len());
        for row in frames {
            let (mut position, mut viewpoint) = (row.position(), row.viewpoint());
            // What was streamed around a free camera is the camera, so the vehicle takes its path.
            if row.free_camera == 1 {
                position += std::mem::take(&mut viewpoint.offset);
            }
            let (time_s, velocity) = (row.time_s - frames[0].time_s, row.velocity());
            let jumped = samples.last().is_some_and(|last| {
                let explained_m = last.velocity.length().max(velocity.length()) * (time_s - last.time_s);
                last.position.distance(position) > 2.0 * explained_m + JUMP_M
            });
            let kind = Kind::named(&row.vehicle).with_context(|| format!("frames.csv, frame {}", row.frame))?;
            let heading = row.heading_deg.to_radians();
            samples.push(Sample { time_s, kind, position, velocity, heading, viewpoint, jumped });
        }
        Ok(Self { samples, changes: Vec::new() })
    }

    pub(super) fn at_speed(&self, speed_m_s: f64) -> Result<Self> {
        let moves = self.samples.array_windows().filter(|[_, to]| !to.jumped);
        let length_m: f64 = moves.map(|[from, to]| from.position.distance(to.position)).sum();
        ensure!(length_m >= PATH_MIN_M, "it goes only {length_m:.0} m, and --speeds needs at least {PATH_MIN_M}");
        let (mut scaled, factor) = (self.clone(), speed_m_s * self.duration_s() / length_m);
        for sample in &mut scaled.samples {
            (sample.time_s, sample.velocity) = (sample.time_s / factor, sample.velocity * factor);
        }
        scaled.changes.iter_mut().for_each(|(time_s, _)| *time_s /= factor);
        Ok(scaled)
    }

    /// The change of settings that has this `number`, if its time has come.
    pub(super) fn change(&self, number: usize, time_s: f64) -> Option<&Table> {
        self.changes.get(number).filter(|change| change.0 <= time_s + ROUNDING_S).map(|change| &change.1)
    }

    pub fn duration_s(&self) -> f64 {
        self.samples.last().map_or(0.0, |sample| sample.time_s)
    }

    /// How many samples there are up to `time_s`.
    fn count_until(&self, time_s: f64) -> usize {
        self.samples.partition_point(|sample| sample.time_s <= time_s + ROUNDING_S).max(1)
    }

    pub fn is_over(&self, time_s: f64) -> bool {
        self.count_until(time_s) == self.samples.len()
    }

    pub fn at(&self, time_s: f64) -> Sample {
        let count = self.count_until(time_s);
        let from = self.samples[count - 1];
        let between = |to: &&Sample| !to.jumped && time_s > from.time_s + ROUNDING_S;
        self.samples.get(count).filter(between).map_or(from, |to| from.toward(to, time_s))
    }

    /// Where the last jump after `from_s` and up to `to_s` lands.
    fn jump_between(&self, from_s: f64, to_s: f64) -> Option<DVec3> {
        let passed = &self.samples[self.count_until(from_s)..self.count_until(to_s)];
        passed.iter().rfind(|sample| sample.jumped).map(|sample| sample.position)
    }

    /// Moves the player's vehicle along it from one time to the next.
    pub fn advance(&self, sim: &mut Sim, from_s: f64, to_s: f64) -> Replayed {
        let Sample { kind, position, velocity, heading, viewpoint, .. } = self.at(to_s);
        let changed_vehicle = sim.players[0].vehicle.kind != kind;
        if changed_vehicle {
            sim.place(0, kind, Start { position, heading, speed_m_s: 0.0 });
        }
        let pitch = if kind == Kind::Jet { velocity.y.atan2(flat(velocity).length().max(1.0)) } else { 0.0 };
        sim.players[0].vehicle.ride_facing(position, facing(heading, pitch), velocity);
        let (jumped, coming_cut) = (self.jump_between(from_s, to_s).is_some(), self.jump_between(to_s, to_s + FADE_S));
        Replayed { viewpoint, changed_vehicle, jumped, coming_cut }
    }
}

/// What happened in one frame of a replay.
pub struct Replayed {
    pub viewpoint: Viewpoint,
    pub changed_vehicle: bool,
    pub jumped: bool,
    /// A jump's destination is named a fade's length ahead, as a teleport's is. But the jump does not wait for it, so
    /// that every replay of a trace is at the same place at the same time.
    pub coming_cut: Option<DVec3>,
}
