//! Measuring each frame, for the overlay and for traces.

use super::Game;
use super::streaming::Effort;
use crate::loader::FRAME_S;
use crate::space::{Layer, Rect, flat};
use crate::stream::{Outcome, Request, Shape};
use crate::trace::{Entry, Frame, GpuTimes, Recorder, Viewpoint};
use glam::DVec2;
use std::collections::VecDeque;
use std::time::Instant;

pub const HISTORY_FRAMES: usize = 600;
const HISTORY_LATE: usize = 100;

/// What the host did with a frame's draw lists.
#[derive(Clone, Copy, Debug)]
pub struct Drawn {
    pub submit_ms: f64,
    pub draw_calls: usize,
    /// The number that the GPU's times for it will come with, if any will.
    pub picture: Option<u64>,
}

impl Drawn {
    pub fn since(started: Instant, draw_calls: usize, picture: Option<u64>) -> Self {
        Self { submit_ms: ms_since(started), draw_calls, picture }
    }
}

/// The recent past, newest last.
#[derive(Default)]
pub struct History {
    pub frames: VecDeque<Frame>,
    pub late: VecDeque<Request>,
    /// For each shape, the times of the last frames that ran under it.
    by_shape_ms: [VecDeque<f64>; Shape::ALL.len()],
}

impl History {
    pub fn frame_times_ms(&self, shape: Shape) -> &VecDeque<f64> {
        &self.by_shape_ms[shape as usize]
    }
}

/// What a frame has measured by the time that it is handed to the host.
#[derive(Clone, Copy)]
pub(super) struct Measured {
    pub started: Instant,
    pub sim_ms: f64,
    pub effort: Effort,
    pub list_ms: f64,
}

pub(super) struct Log {
    pub history: History,
    pub measured: Option<Measured>,
    pub last_ended: Instant,
    /// The running counts as of the last frame.
    counted: (u64, u32),
    /// Requests that ended during the first load, which has no frames of its own.
    pub early: Vec<Request>,
    pub recorder: Option<Recorder>,
}

impl Log {
    pub fn new() -> Self {
        let (history, measured, counted, early, recorder) = Default::default();
        Self { history, measured, last_ended: Instant::now(), counted, early, recorder }
    }
}

pub(super) fn ms_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

fn remember<T>(list: &mut VecDeque<T>, item: T, most: usize) {
    if list.len() == most {
        list.pop_front();
    }
    list.push_back(item);
}

impl Game {
    /// Closes the frame that [`Self::frame`] began, once the host has drawn and shown it. `gpu` has the times that
    /// have come back since the last frame.
    pub fn end_frame(&mut self, drawn: Option<Drawn>, gpu: Vec<GpuTimes>) {
        let Some(measured) = self.log.measured.take() else { return };
        let ended = Instant::now();
        let frame = self.measure(measured, drawn, ended);
        let (log, streamer) = (&mut self.log, &self.streaming.streamer);
        (log.last_ended, log.counted) = (ended, (streamer.on_screen_drops(), self.sim.players[0].wrecks));
        remember(&mut log.history.frames, frame, HISTORY_FRAMES);
        remember(&mut log.history.by_shape_ms[frame.shape as usize], frame.frame_ms, HISTORY_FRAMES);
        for request in self
            .streaming
            .late
            .drain(..)
            .chain(streamer.finished().iter().copied().filter(|r| r.outcome != Outcome::Ready))
        {
            if request.late_cause.is_some() {
                remember(&mut log.history.late, request, HISTORY_LATE);
            }
        }
        let mut ended = std::mem::take(&mut log.early);
        if let Some(recorder) = &log.recorder {
            ended.extend(streamer.finished());
            let (work, disk) = (self.streaming.spans().to_vec(), self.settings.loader.disk);
            recorder.add(Entry { frame, ended, work, gpu, disk });
        }
    }

    fn measure(&self, measured: Measured, drawn: Option<Drawn>, ended: Instant) -> Frame {
        let (streamer, player, lists) = (self.streamer(), &self.sim.players[0], &self.lists);
        let [view_ready, ahead_ready] = self.readiness();
        // A second player who has only just been put down is not being held up.
        let held =
            player.waited || self.sim.players[1..].iter().any(|other| other.vehicle.phase == crate::sim::Phase::Held);
        let (began, ended_s) = match self.clock.is_virtual() {
            true => (measured.started, self.clock.now_s() + FRAME_S),
            false => (self.log.last_ended, self.clock.now_s()),
        };
        let drawn_at = player.vehicle.pose_between(self.sim.blend()).position;
        let offset = self.camera.position - if self.rig.is_free() { player.vehicle.pose.position } else { drawn_at };
        Frame {
            time_s: self.now_s,
            ended_s,
            frame_ms: (ended - began).as_secs_f64() * 1e3 + measured.effort.adjust_ms,
            sim_ms: measured.sim_ms,
            stream: measured.effort.parts,
            list_ms: measured.list_ms,
            submit_ms: drawn.map(|drawn| drawn.submit_ms),
            picture: drawn.and_then(|drawn| drawn.picture),
            vehicle: player.vehicle.kind,
            velocity: streamer.source(self.sources.main).map_or(player.vehicle.velocity, |source| source.velocity),
            viewpoint: Viewpoint {
                offset,
                rotation: self.camera.rotation,
                fov_y: self.camera.fov_y,
                scope: self.rig.is_scoped(),
            },
            free_camera: self.rig.is_free() && !self.source_frozen,
            position: player.vehicle.pose.position,
            speed_m_s: player.vehicle.velocity.length(),
            heading_deg: player.vehicle.heading().to_degrees(),
            focus: streamer.focus(self.sources.main).unwrap_or_default(),
            shape: self.settings.stream.shape,
            upload_bytes: measured.effort.upload_bytes,
            read_bytes: measured.effort.read_bytes,
            resident_bytes: streamer.used_bytes(),
            draw_calls: drawn.map_or_else(|| lists.iter().map(|list| list.calls()).sum(), |drawn| drawn.draw_calls),
            draws: lists.iter().map(|list| list.records.len()).sum(),
            triangles: lists.iter().map(|list| list.triangles()).sum(),
            fading: lists[0].fading,
            held,
            cars: self.sim.life.near.len(),
            people: self.sim.life.people.all.len(),
            deltas: self.sim.life.state.deltas().len(),
            hole: lists.iter().any(|list| list.has_hole),
            on_screen_drops: streamer.on_screen_drops() - self.log.counted.0,
            wrecks: player.wrecks - self.log.counted.1,
            view_ready,
            ahead_ready,
            layers: Layer::STREAMED.map(|layer| streamer.usage(layer.id())),
        }
    }

    /// Of the cells within `geometry`'s draw distance, the share that is drawn at that rung: of those in view, and
    /// of those on the line along the velocity.
    fn readiness(&self) -> [Option<f64>; 2] {
        let (streamer, layer, vehicle) = (self.streamer(), Layer::Geometry, self.vehicle());
        let Some(draw_m) = streamer.draw_distance_m(self.sources.main, layer.id()) else { return [None; 2] };
        let (frustum, eye, from) = (self.camera.frustum(), self.camera.position, flat(vehicle.pose.position));
        let line_end =
            (flat(vehicle.velocity).length() >= 1.0).then(|| from + flat(vehicle.velocity).normalize() * 2.0 * draw_m);
        let mut counts = [(0_u32, 0_u32); 2];
        for key in streamer
            .catalog()
            .grid(layer.id())
            .touching(Rect::around(flat(eye), DVec2::splat(draw_m)))
            .tiles()
            .map(|t| layer.at(t))
        {
            let Some(payload) =
                streamer.catalog().payload(key).filter(|payload| payload.bounds.distance(eye) <= draw_m)
            else {
                continue;
            };
            let ahead = line_end.is_some_and(|end| streamer.catalog().square(key).meets_segment(from, end));
            for ((ready, all), _) in
                counts.iter_mut().zip([frustum.sees(&payload.bounds), ahead]).filter(|(_, counted)| *counted)
            {
                (*ready, *all) = (*ready + u32::from(streamer.fade_of(self.sources.main, key) > 0.0), *all + 1);
            }
        }
        counts.map(|(ready, all)| (all > 0).then(|| f64::from(ready) / f64::from(all)))
    }
}
