//! Starting and stopping a trace.

use super::Game;
use crate::space::Layer;
use crate::stream::{Asker, Outcome, Request};
use crate::trace::{Closing, MapFrame, Recorder, Run, Summary};
use anyhow::Result;
use std::path::Path;

impl Game {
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
            disk: self.settings.loader.disk.label(),
            restored: self.restored,
            map: MapFrame {
                corner: self.atlas.picture_corner,
                side_m: self.atlas.picture_side_m,
                cell_m: self.pack.layout.cell_m,
            },
            settings: settings.collect::<Result<_>>()?,
        };
        self.log.recorder = Some(Recorder::start(folder, run, self.atlas.clone())?);
        Ok(())
    }

    pub fn is_recording(&self) -> bool {
        self.log.recorder.is_some()
    }

    /// Where the trace is going, while one is being recorded.
    pub fn recording(&self) -> Option<&Path> {
        self.log.recorder.as_ref()?.folder()
    }

    /// Finishes the trace, if there is one. It is an error if it could not be written, now or earlier.
    pub fn stop_recording(&mut self) -> Option<Result<Summary>> {
        self.close_recording().map(Closing::wait)
    }

    /// Like [`Self::stop_recording`], without waiting for the disk.
    pub fn close_recording(&mut self) -> Option<Closing> {
        let recorder = self.log.recorder.take()?;
        let always = Layer::ALWAYS_RESIDENT.into_iter().filter_map(|layer| {
            let entry = self.pack.entry(layer.whole())?;
            let mut request = Request::new(layer.whole(), Asker::Pin, (entry.packed_bytes, entry.bytes), 0.0, 0.0, 0.0);
            (request.read_s, request.decoded_s, request.ready_s, request.outcome) =
                (Some(0.0), Some(0.0), Some(0.0), Outcome::Ready);
            Some(request)
        });
        let open = Layer::STREAMED.into_iter().flat_map(|layer| self.streamer().statuses(layer.id()));
        Some(recorder.close(open.filter_map(|status| status.request).chain(always).collect()))
    }

    /// Whether a recording has stopped by itself; [`Self::stop_recording`] then says why.
    pub fn recording_failed(&self) -> bool {
        self.log.recorder.as_ref().is_some_and(Recorder::has_failed)
    }
}
