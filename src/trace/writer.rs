//! A recording: it turns frames into the lines of each file, and keeps the running totals.

use super::rows::{FrameRow, RequestRow, header, write_line};
use super::store::Lines;
use super::summary::Totals;
use super::timeline::Timeline;
use super::{Frame, Run, Store, Summary, folder, mangohud};
use crate::pack::{CityPicture, HttpUse};
use crate::platform::Span;
use crate::render::GpuTimes;
use crate::stream::Request;
use crate::world::Names;
use anyhow::Result;
use std::collections::VecDeque;
use std::sync::Arc;

/// A kill loses at most this much of the recording, and the frames that wait for the GPU's times.
const FLUSH_EVERY_S: f64 = 0.5;
/// A frame waits for this many more before it is written without the GPU's times.
const GPU_LAG_FRAMES_MAX: usize = 16;

/// A frame, and what came to be known in it.
pub struct Entry {
    pub frame: Frame,
    pub ended: Vec<Request>,
    pub work: Vec<Span>,
    /// Of this frame's picture or of earlier ones.
    pub gpu: Vec<GpuTimes>,
    /// What the disk is called, if it is simulated.
    pub disk: Option<String>,
    /// So far, if the pack is on a server.
    pub http: Option<HttpUse>,
    /// Once it has come.
    pub map: Option<Arc<CityPicture>>,
}

pub struct Files {
    store: Store,
    frames: Lines,
    requests: Lines,
    mangohud: Lines,
    timeline: Timeline,
    has_map: bool,
}

impl Files {
    /// `frames.csv` comes first, since it is what marks the folder as a trace.
    pub fn create(store: Store, run: &Run) -> Result<Self> {
        let files = Self {
            frames: store.lines(folder::FRAMES, &header::<FrameRow>())?,
            requests: store.lines(folder::REQUESTS, &header::<RequestRow>())?,
            mangohud: store.lines(folder::MANGOHUD, &mangohud::beginning(run))?,
            timeline: Timeline::create(&store, run)?,
            store,
            has_map: false,
        };
        files.write_json(folder::RUN, run)?;
        Ok(files)
    }

    fn write_map(&mut self, picture: &CityPicture) -> Result<()> {
        let (side, pixels, mut map) = (picture.side() as u32, picture.pixels.as_flattened(), Vec::new());
        image::codecs::jpeg::JpegEncoder::new(&mut map).encode(pixels, side, side, image::ExtendedColorType::Rgb8)?;
        self.has_map = true;
        Ok(self.store.write(folder::MAP, map)?)
    }

    fn write_json(&self, name: &str, value: &impl serde::Serialize) -> Result<()> {
        Ok(self.store.write(name, (serde_json::to_string_pretty(value)? + "\n").into())?)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        [&mut self.frames, &mut self.requests, &mut self.mangohud, &mut self.timeline.file]
            .into_iter()
            .try_for_each(Lines::flush)
    }
}

pub struct Writer {
    /// `None` if only the summary is wanted.
    files: Option<Files>,
    run: Run,
    names: Names,
    totals: Totals,
    http: Option<HttpUse>,
    waiting: VecDeque<(Entry, Option<GpuTimes>)>,
    /// When the first frame began, on the game's clock.
    start_s: Option<f64>,
    /// The times of the last frame that was written, and of the last that was flushed.
    written_s: f64,
    flushed_s: f64,
}

impl Writer {
    pub fn new(files: Option<Files>, run: Run, names: Names) -> Self {
        let (totals, http, waiting, start_s, written_s, flushed_s) = Default::default();
        Self { files, run, names, totals, http, waiting, start_s, written_s, flushed_s }
    }

    pub fn add(&mut self, mut entry: Entry) -> Result<()> {
        if let Some(disk) = entry.disk.take().filter(|disk| Some(disk) != self.run.disk.as_ref()) {
            self.run.disk = Some(disk);
            self.files.iter().try_for_each(|files| files.write_json(folder::RUN, &self.run))?;
        }
        if let Some((files, picture)) = self.files.as_mut().filter(|files| !files.has_map).zip(entry.map.take()) {
            files.write_map(&picture)?;
        }
        self.http = entry.http;
        let timed = std::mem::take(&mut entry.gpu);
        self.waiting.push_back((entry, None));
        for times in timed {
            if let Some(waiting) = self.waiting.iter_mut().find(|(entry, _)| entry.frame.picture == Some(times.picture))
            {
                waiting.1 = Some(times);
            }
        }
        self.write_frames(GPU_LAG_FRAMES_MAX)?;
        if self.written_s - self.flushed_s >= FLUSH_EVERY_S {
            self.flushed_s = self.written_s;
            self.files.iter_mut().try_for_each(Files::flush)?;
        }
        Ok(())
    }

    /// Writes the frames that have all their figures, and any that more than `patience` are waiting behind.
    fn write_frames(&mut self, patience: usize) -> Result<()> {
        loop {
            let overdue = self.waiting.len() > patience;
            let complete =
                |(entry, gpu): &mut (Entry, Option<GpuTimes>)| entry.frame.picture.is_none() || gpu.is_some();
            let Some((entry, gpu)) = self.waiting.pop_front_if(|front| overdue || complete(front)) else {
                return Ok(());
            };
            let start_s = *self.start_s.get_or_insert(entry.frame.time_s);
            let gpu_ms = gpu.as_ref().and_then(GpuTimes::total_ms);
            let row = FrameRow::of(self.totals.frames(), &entry.frame, gpu_ms, start_s);
            self.totals.add_frame(&row, &entry.frame.layers);
            self.written_s = row.time_s;
            if let Some(Files { frames, mangohud, timeline, .. }) = &mut self.files {
                write_line(&mut frames.pending, &row)?;
                mangohud.pending.extend(mangohud::line(&row).bytes());
                timeline.frame(&entry.frame, &row, &gpu.map_or(Vec::new(), |gpu| gpu.passes_ms), start_s);
                entry.work.iter().for_each(|span| timeline.work(span, &self.names, start_s));
            }
            self.write_requests(&entry.ended)?;
        }
    }

    fn write_requests(&mut self, ended: &[Request]) -> Result<()> {
        for row in
            ended.iter().map(|request| RequestRow::of(request, &self.names, self.start_s.unwrap_or(f64::INFINITY)))
        {
            self.totals.add_request(&row);
            if let Some(Files { requests, timeline, .. }) = &mut self.files {
                write_line(&mut requests.pending, &row)?;
                timeline.request(&row, self.written_s);
            }
        }
        Ok(())
    }

    /// `open` has the requests that have not ended.
    pub fn finish(mut self, open: &[Request]) -> Result<Summary> {
        self.write_frames(0)?;
        self.write_requests(open)?;
        let summary = Summary { http: self.http, ..self.totals.finish(self.run, &self.names) };
        if let Some(mut files) = self.files {
            files.flush()?;
            files.write_json(folder::SUMMARY, &summary)?;
            files.timeline.end()?;
            files.store.remove(folder::RUN)?;
        }
        Ok(summary)
    }
}
