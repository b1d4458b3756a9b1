//! Closing each frame's record once it has been drawn and shown, and recording it if there is a trace.

use super::recorder::{Closing, Recorder};
use crate::game::Report;
use crate::pack::Layer;
use crate::platform::Stopwatch;
use crate::render::{GpuTimes, Submitted};
use crate::trace::{Entry, Frame, MapFrame, Run, Store};
use anyhow::Result;
use std::path::Path;

/// What the host did with a frame.
pub struct Presented {
    /// Started just before the game's frame.
    pub began: Stopwatch,
    /// From then until all its drawing had been submitted.
    pub busy_ms: f64,
    /// If it was drawn: what that took, and how long it took the main thread in ms.
    pub drawn: Option<(Submitted, f64)>,
    /// The part of that which was the overlay's, if it has one.
    pub overlay_ms: Option<f64>,
    /// The times that have come back since the last frame.
    pub gpu: Vec<GpuTimes>,
}

#[derive(Default)]
pub struct Monitor {
    /// Whether all that was wanted was loaded before the first frame.
    pub warm_start: bool,
    recorder: Option<Recorder>,
    since_last_frame: Option<Stopwatch>,
}

impl Monitor {
    pub fn end_frame(&mut self, report: &Report, presented: Presented) -> Frame {
        let Presented { began, busy_ms, drawn, overlay_ms, gpu } = presented;
        let (mut frame, since_last) = (*report.frame, self.since_last_frame.replace(Stopwatch::start()));
        frame.busy_ms = frame.frame_ms + busy_ms - frame.checks_ms;
        // A real frame lasts from the end of the one before. A virtual one is only its work.
        frame.frame_ms += since_last.filter(|_| !report.clock.is_virtual()).unwrap_or(began).ms();
        frame.ended_s = report.clock.now_s() + if report.clock.is_virtual() { report.clock.frame_s() } else { 0.0 };
        if let Some((Submitted { draw_calls, picture }, submit_ms)) = drawn {
            (frame.draw_calls, frame.picture, frame.submit_ms) = (draw_calls, picture, Some(submit_ms));
            frame.overlay_ms = overlay_ms;
        }
        if let Some(recorder) = &self.recorder {
            let (ended, work, disk) =
                (report.ended.to_vec(), report.work.to_vec(), report.settings.loader.disk.label());
            recorder.add(Entry {
                frame,
                ended,
                work,
                gpu,
                disk,
                http: report.http,
                map: report.overview.map(|overview| overview.picture.clone()),
            });
        }
        frame
    }

    /// Records from the next frame on, into `store` or else only for the summary.
    pub fn start_recording(
        &mut self,
        report: &Report,
        store: Option<Store>,
        adapter: Option<String>,
        present_mode: Option<String>,
        size: [u32; 2],
    ) -> Result<()> {
        let Report { status, settings, world, metadata, .. } = *report;
        let mut in_force = *settings;
        in_force.stream.by = report.streamer.settings().by;
        let listed = in_force.list().into_iter().map(|(key, value)| Ok((key, serde_json::to_value(value)?)));
        let run = Run {
            route: status.route.or(status.ended_route).map(crate::text::shared_name),
            shape: settings.stream.shape.name().into(),
            clock: report.clock.name().into(),
            world_hash: format!("{:016x}", world.hash()),
            adapter,
            present_mode,
            disk: settings.loader.disk.label(),
            restored: status.restored,
            warm_start: self.warm_start,
            size: Some(size),
            is_finished: false,
            credit: metadata.credit.clone(),
            map: MapFrame {
                corner: metadata.picture_corner,
                side_m: metadata.picture_side_m,
                cell_m: world.layout().cell_m,
                pack_format: world.layout().format,
            },
            settings: listed.collect::<Result<_>>()?,
        };
        self.recorder = Some(Recorder::start(store, run, world.names())?);
        Ok(())
    }

    pub fn is_recording(&self) -> bool {
        self.recorder.is_some()
    }

    /// Where the trace is going, while one is being recorded.
    pub fn folder(&self) -> Option<&Path> {
        self.recorder.as_ref()?.folder()
    }

    /// Whether a recording has stopped by itself; closing it then says why.
    pub fn has_failed(&self) -> bool {
        self.recorder.as_ref().is_some_and(Recorder::has_failed)
    }

    /// Ends the trace, if there is one, without waiting for the disk.
    pub fn close_recording(&mut self, report: &Report) -> Option<Closing> {
        let recorder = self.recorder.take()?;
        let always = report.always_resident.requests();
        let open = Layer::STREAMED.into_iter().flat_map(|layer| report.streamer.statuses(layer.id()));
        Some(recorder.close(open.filter_map(|status| status.request).chain(always).collect()))
    }
}
