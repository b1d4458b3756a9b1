//! A trace as a route: its path and its camera, followed on rails at the pace that they were recorded at.

use crate::game::play::teleport::FADE_S;
use crate::sim::{Kind, Sim, Start};
use crate::space::{facing, flat, shortest_turn};
use crate::trace::{FrameRow, Viewpoint};
use anyhow::{Context, Result};
use glam::DVec3;

/// Between two frames, a move this much longer than twice what the speed explains is a jump.
const JUMP_M: f64 = 20.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    time_s: f64,
    pub kind: Kind,
    pub position: DVec3,
    velocity: DVec3,
    heading: f64,
    viewpoint: Viewpoint,
    /// Whether it was reached across a cut, such as a teleport.
    jumped: bool,
}

/// At least one sample, in the order of time from 0.
#[derive(Debug, PartialEq)]
pub struct Replay(Vec<Sample>);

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
        Ok(Self(samples))
    }

    pub fn duration_s(&self) -> f64 {
        self.0.last().map_or(0.0, |sample| sample.time_s)
    }

    /// How many samples there are up to `time_s`. Recorded times are rounded, and one that close counts.
    fn count_until(&self, time_s: f64) -> usize {
        self.0.partition_point(|sample| sample.time_s <= time_s + 1e-4).max(1)
    }

    pub fn is_over(&self, time_s: f64) -> bool {
        self.count_until(time_s) == self.0.len()
    }

    pub fn at(&self, time_s: f64) -> Sample {
        let count = self.count_until(time_s);
        let from = self.0[count - 1];
        let between = |to: &&Sample| !to.jumped && time_s > from.time_s + 1e-4;
        let Some(to) = self.0.get(count).filter(between) else { return from };
        let (share, [eye, next_eye]) =
            ((time_s - from.time_s) / (to.time_s - from.time_s), [from.viewpoint, to.viewpoint]);
        Sample {
            position: from.position.lerp(to.position, share),
            velocity: from.velocity.lerp(to.velocity, share),
            heading: from.heading + shortest_turn(from.heading, to.heading) * share,
            viewpoint: Viewpoint {
                offset: eye.offset.lerp(next_eye.offset, share),
                rotation: eye.rotation.slerp(next_eye.rotation, share).normalize(),
                ..eye
            },
            ..from
        }
    }

    /// Where the last jump after `from_s` and up to `to_s` lands.
    fn jump_between(&self, from_s: f64, to_s: f64) -> Option<DVec3> {
        let passed = &self.0[self.count_until(from_s)..self.count_until(to_s)];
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
