//! Measuring each frame, for the overlay and for traces.

use super::{Game, Traffic};
use crate::space::{Layer, Rect, Tile, flat};
use crate::stream::{Asker, Outcome, Request};
use crate::trace::{Frame, Recorder, Run, StateTotals, Summary};
use anyhow::Result;
use glam::DVec2;
use std::collections::VecDeque;
use std::path::Path;
use std::time::Instant;

const HISTORY_FRAMES: usize = 600;
const HISTORY_LATE: usize = 100;

/// What the host did with a frame's draw lists.
#[derive(Clone, Copy, Debug)]
pub struct Drawn {
    pub render_ms: f64,
    pub draw_calls: usize,
}

/// The recent past, newest last.
#[derive(Default)]
pub struct History {
    pub frames: VecDeque<Frame>,
    pub late: VecDeque<Request>,
}

/// What a frame has measured by the time that it is handed to the host.
#[derive(Clone, Copy)]
pub(super) struct Measured {
    pub started: Instant,
    /// What the virtual clock adds to the time since then.
    pub adjust_ms: f64,
    pub sim_ms: f64,
    pub stream_ms: f64,
    pub compose_ms: f64,
    pub traffic: Traffic,
}

pub(super) struct Recording {
    recorder: Recorder,
    run: Run,
}

pub(super) struct Log {
    pub history: History,
    pub measured: Option<Measured>,
    pub last_ended: Instant,
    /// The running counts as of the last frame.
    counted: (u64, u32),
    /// Requests that ended during the first load, which has no frames of its own.
    pub early: Vec<Request>,
    recording: Option<Recording>,
    stopped_by: Option<anyhow::Error>,
}

impl Log {
    pub fn new() -> Self {
        let (history, measured, counted, early, recording, stopped_by) = Default::default();
        Self { history, measured, last_ended: Instant::now(), counted, early, recording, stopped_by }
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
    /// Closes the frame that [`Self::frame`] began, once the host has drawn and shown it.
    pub fn end_frame(&mut self, drawn: Option<Drawn>) {
        let Some(measured) = self.log.measured.take() else { return };
        let frame = self.measure(measured, drawn);
        let (log, streamer) = (&mut self.log, &self.streaming.streamer);
        (log.last_ended, log.counted) = (Instant::now(), (streamer.on_screen_drops(), self.sim.players[0].wrecks));
        remember(&mut log.history.frames, frame, HISTORY_FRAMES);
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
        let Some(recording) = &mut log.recording else { return };
        ended.extend(streamer.finished());
        recording.run.disk = self.settings.loader.disk.label().or(recording.run.disk.take());
        if !recording.recorder.add(frame, ended) {
            self.log.stopped_by = self.stop_recording().and_then(Result::err);
        }
    }

    fn measure(&self, measured: Measured, drawn: Option<Drawn>) -> Frame {
        let (streamer, player, lists) = (self.streamer(), &self.sim.players[0], &self.lists);
        let [view_ready, ahead_ready] = self.readiness();
        // A second player who has only just been put down is not being held up.
        let held =
            player.waited || self.sim.players[1..].iter().any(|other| other.vehicle.phase == crate::sim::Phase::Held);
        Frame {
            time_s: self.now_s,
            frame_ms: ms_since(if self.clock.is_virtual() { measured.started } else { self.log.last_ended })
                + measured.adjust_ms,
            stream_ms: measured.stream_ms,
            sim_ms: measured.sim_ms,
            render_ms: drawn.map(|drawn| measured.compose_ms + drawn.render_ms),
            gpu_ms: None,
            position: player.vehicle.pose.position,
            speed_m_s: player.vehicle.velocity.length(),
            heading_deg: player.vehicle.heading().to_degrees(),
            focus: streamer.focus(self.sources.main).unwrap_or_default(),
            shape: self.settings.stream.shape,
            upload_bytes: measured.traffic.upload_bytes,
            read_bytes: measured.traffic.read_bytes,
            resident_bytes: streamer.used_bytes(),
            draw_calls: drawn.map_or_else(|| lists.iter().map(|list| list.calls()).sum(), |drawn| drawn.draw_calls),
            draws: lists.iter().map(|list| list.records.len()).sum(),
            triangles: lists.iter().map(|list| list.triangles()).sum(),
            fading: lists[0].fading,
            held,
            cars: self.sim.life.near.len(),
            people: self.sim.life.people.all.len(),
            state: StateTotals { deltas: self.sim.life.state.deltas().len(), restored: self.restored },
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

    /// Records from the next frame on, into `folder` or else only for the summary.
    pub fn start_recording(
        &mut self,
        folder: Option<&Path>,
        adapter: Option<String>,
        present_mode: Option<String>,
    ) -> Result<()> {
        let settings = self.settings.list().into_iter().map(|(key, value)| Ok((key, serde_json::to_value(value)?)));
        let run = Run {
            route: self.director.as_ref().map(|director| director.route.name.clone()),
            shape: self.settings.stream.shape.name().into(),
            clock: self.clock.name().into(),
            world_hash: format!("{:016x}", self.pack.content_hash),
            adapter,
            present_mode,
            disk: None,
            settings: settings.collect::<Result<_>>()?,
        };
        self.log.recording = Some(Recording { recorder: Recorder::start(folder)?, run });
        Ok(())
    }

    /// Where the trace is going, while one is being recorded.
    pub fn recording(&self) -> Option<&Path> {
        self.log.recording.as_ref()?.recorder.folder()
    }

    /// Finishes the trace, if there is one. It is an error if it could not be written, now or earlier.
    pub fn stop_recording(&mut self) -> Option<Result<Summary>> {
        let Some(Recording { recorder, run }) = self.log.recording.take() else {
            return self.log.stopped_by.take().map(Err);
        };
        let always = Layer::ALWAYS_RESIDENT.into_iter().filter_map(|layer| {
            let entry = self.pack.entry(layer.at(Tile::default()))?;
            let mut request =
                Request::new(layer.at(Tile::default()), Asker::Pin, (entry.packed_bytes, entry.bytes), 0.0, 0.0, 0.0);
            (request.read_s, request.decoded_s, request.ready_s, request.outcome) =
                (Some(0.0), Some(0.0), Some(0.0), Outcome::Ready);
            Some(request)
        });
        let open = Layer::STREAMED.into_iter().flat_map(|layer| self.streamer().statuses(layer.id()));
        Some(recorder.finish(open.filter_map(|status| status.request).chain(always).collect(), run))
    }

    /// Whether a recording has stopped by itself; [`Self::stop_recording`] then says why.
    pub fn recording_failed(&self) -> bool {
        self.log.stopped_by.is_some()
    }
}
