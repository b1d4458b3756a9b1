//! Running a host of your own on a simulated disk, and recording a trace of it.

use super::disk::Disk;
use super::host::{MeteredHost, Read, Usage};
use super::tables::{Row, Table, camera_angles_deg};
use super::{DetailMeter, DiskSettings};
use crate::space::{Key, LayerId, Tile, flat, heading_of};
use crate::stream::{Budgets, Driver, Host, Request, Requester, Role, Source, SourceId, State, Streamer, Transferred};
use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Instant;

const FILES: [&str; 3] = ["run.json", "frames.csv", "requests.csv"];
/// How `run.json` begins, and so how a folder is known to hold an earlier trace.
const RUN_BEGINNING: &str = r#"{"clock":"host's","#;

/// What a recording came to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Totals {
    /// How many were recorded.
    pub frames: u64,
    /// The mean of [`DetailMeter::detail_missing`].
    pub detail_missing: f64,
    /// The mean of [`Streamer::used_bytes`].
    pub resident_bytes_mean: f64,
    /// Its peak.
    pub resident_bytes_max: u64,
    /// What the simulated disk was asked for.
    pub disk_bytes: u64,
    /// The mean time that a frame's streaming took, on the wall's clock.
    pub stream_ms_mean: f64,
}

/// Takes the place of [`Driver::run_frame`], puts a simulated disk in front of your host, and writes a trace.
///
/// Your host is asked for each payload once that disk has read it. Every read is on its own, and pays for a seek.
pub struct Recorder {
    folder: PathBuf,
    /// Whose picture and path are recorded.
    source: SourceId,
    meter: DetailMeter,
    disk: Disk,
    reads: VecDeque<Read>,
    frames: Table,
    requests: Table,
    /// The keys of `run.json`, from the first frame on.
    run: String,
    /// Of the first frame and of the last.
    times_s: Option<[f64; 2]>,
    on_screen_drops: u64,
    /// Until the end, its means hold sums.
    totals: Totals,
}

impl Recorder {
    /// It makes `folder`, or replaces an earlier recorder's trace in it. One with any other file of those names is refused.
    pub fn create(
        folder: impl AsRef<Path>,
        disk: DiskSettings,
        source: SourceId,
        meter: DetailMeter,
    ) -> io::Result<Self> {
        let folder = folder.as_ref().to_owned();
        let [run, frames, requests] = FILES.map(|name| folder.join(name));
        let is_own = std::fs::read_to_string(&run).is_ok_and(|text| text.starts_with(RUN_BEGINNING));
        if !is_own && [&run, &frames, &requests].iter().any(|path| path.exists()) {
            let message = format!("{} holds files that no recorder wrote; give another folder", folder.display());
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
        }
        std::fs::create_dir_all(&folder)?;
        std::fs::write(run, format!(r#"{RUN_BEGINNING}"is_finished":false}}"#))?;
        let (frames, mut requests) = (Table::create(&frames)?, Table::create(&requests)?);
        let key = Key { layer: LayerId(0), tile: Tile::default() };
        requests.write_header(&Row::of_request(&Request::new(key, Requester::Pin, (0, 0), 0.0, 0.0, 0.0), 0.0))?;
        let (disk, (reads, run, times_s, on_screen_drops, totals)) = (Disk::new(disk), Default::default());
        Ok(Self { folder, source, meter, disk, reads, frames, requests, run, times_s, on_screen_drops, totals })
    }

    /// As [`Driver::run_frame`]. It fails if the trace cannot be written, or if the source has been removed.
    pub fn run_frame<H: Host>(
        &mut self,
        driver: &mut Driver<H::Asset>,
        streamer: &mut Streamer,
        host: &mut H,
        now_s: f64,
    ) -> io::Result<Transferred> {
        let source = *streamer.source(self.source).ok_or_else(|| io::Error::other("the recorded source is gone"))?;
        let [start_s, last_s] = self.times_s.unwrap_or([now_s; 2]);
        if self.times_s.replace([start_s, now_s]).is_none() {
            (self.run, self.on_screen_drops) = (self.describe(streamer, &source), streamer.on_screen_drops());
            self.write_run(false)?;
        }
        let (disk, reads, touched) = (&mut self.disk, &mut self.reads, streamer.nodes_touched());
        let (horizon_s, usage) = ((now_s - last_s).clamp(1.0 / 60.0, 0.25), Usage::default());
        let mut metered = MeteredHost { host, disk, reads, horizon_s, usage, lap: Instant::now() };
        let (moved, usage) = (driver.run_frame(streamer, &mut metered, now_s), metered.usage);

        let mut row = Row::default();
        row.set("frame", self.totals.frames).set_number("time_s", now_s - start_s);
        row.set("nodes_touched", streamer.nodes_touched() - touched);
        row.set("upload_bytes", moved.upload_bytes).set("read_bytes", moved.read_bytes);
        row.set_number("disk_busy_ms", self.disk.take_busy_s(now_s) * 1e3);
        self.add_results(&mut row, streamer, &usage);
        add_source(&mut row, streamer, &source);
        add_budgets(&mut row, streamer, driver.budgets);
        self.frames.write(&row)?;
        for request in streamer.finished() {
            self.requests.write(&Row::of_request(request, start_s))?;
        }
        Ok(moved)
    }

    fn add_results(&mut self, row: &mut Row, streamer: &Streamer, usage: &Usage) {
        let (missing, bytes) = (self.meter.detail_missing(streamer, self.source), streamer.used_bytes());
        let (stream_ms, drops) = (usage.parts_ms.iter().sum(), streamer.on_screen_drops());
        row.set_number("detail_missing", missing).set("resident_bytes", bytes);
        row.set_number("frame_ms", stream_ms).set_number("stream_ms", stream_ms);
        for (column, ms) in
            ["select_ms", "load_ms", "upload_ms", "register_ms", "teardown_ms"].iter().zip(usage.parts_ms)
        {
            row.set_number(column, ms);
        }
        row.set("reads", usage.reads).set("disk_bytes", usage.disk_bytes);
        row.set("queued", streamer.catalog().layers().map(|layer| streamer.usage(layer).queued).sum::<usize>());
        row.set("on_screen_drops", drops - std::mem::replace(&mut self.on_screen_drops, drops));

        let totals = &mut self.totals;
        totals.frames += 1;
        totals.detail_missing += missing;
        totals.resident_bytes_mean += bytes as f64;
        totals.resident_bytes_max = totals.resident_bytes_max.max(bytes);
        totals.disk_bytes += usage.disk_bytes;
        totals.stream_ms_mean += stream_ms;
    }

    fn describe(&self, streamer: &Streamer, source: &Source) -> String {
        let (settings, height_px) = (streamer.settings(), source.height_px);
        let (shape, by, error_px) = (settings.shape.name(), settings.by.name(), settings.error_px.min(f64::MAX));
        let size =
            [source.camera.map_or(0.0, |camera| camera.aspect) * height_px, height_px].map(|px| px.round() as u32);
        let disk = self.disk.settings.label().unwrap_or("simulated disk".into());
        let listed = format!(r#""stream.shape":"{shape}","stream.by":"{by}","stream.error_px":{error_px:?}"#);
        format!(
            r#""route":"your own world","shape":"{shape}","disk":"{disk}","size":{size:?},"settings":{{{listed}}},"#
        )
    }

    fn write_run(&self, is_finished: bool) -> io::Result<()> {
        let text = format!("{RUN_BEGINNING}{}\"is_finished\":{is_finished}}}\n", self.run);
        std::fs::write(self.folder.join(FILES[0]), text)
    }

    /// Writes the requests that are still open. Without this, a report says that the trace was cut short.
    pub fn finish(mut self, streamer: &Streamer) -> io::Result<Totals> {
        let start_s = self.times_s.map_or(0.0, |[start_s, _]| start_s);
        let open = streamer.catalog().layers().flat_map(|layer| streamer.statuses(layer));
        for request in open.filter_map(|status| status.request) {
            self.requests.write(&Row::of_request(&request, start_s))?;
        }
        self.frames.flush()?;
        self.requests.flush()?;
        self.write_run(true)?;
        let (totals, frames) = (self.totals, self.totals.frames.max(1) as f64);
        Ok(Totals {
            detail_missing: totals.detail_missing / frames,
            resident_bytes_mean: totals.resident_bytes_mean / frames,
            stream_ms_mean: totals.stream_ms_mean / frames,
            ..totals
        })
    }
}

fn add_source(row: &mut Row, streamer: &Streamer, source: &Source) {
    row.set_vector("", source.position).set_vector("velocity_", source.velocity);
    row.set_number("speed_m_s", source.velocity.length());
    row.set_number("heading_deg", heading_of(flat(source.velocity)).to_degrees().rem_euclid(360.0));
    let (rotation, fov_y) = source.camera.map_or((Default::default(), 1.0), |camera| (camera.rotation, camera.fov_y));
    let angles = camera_angles_deg(rotation);
    row.set_vector("eye_", source.eye() - source.position).set_number("eye_heading_deg", angles.x.rem_euclid(360.0));
    row.set_number("eye_pitch_deg", angles.y).set_number("eye_roll_deg", angles.z);
    row.set_number("fov_deg", fov_y.to_degrees()).set("scope", u8::from(source.scope));
    row.set("groundless", u8::from(is_groundless(streamer, source)));
}

fn add_budgets(row: &mut Row, streamer: &Streamer, budgets: Budgets) {
    let settings = streamer.settings();
    row.set("shape", settings.shape.name()).set("by", settings.by.name());
    for (column, limit) in [
        ("memory_budget_bytes", settings.memory_bytes.to_string()),
        ("upload_budget_bytes", budgets.upload_bytes.to_string()),
        ("main_budget_ms", budgets.main_ms.to_string()),
        ("requests_budget", settings.requests.to_string()),
    ] {
        row.set(column, if settings.unlimited { "" } else { &limit });
    }
}

/// Whether any ground that its vehicle's sweep meets is not resident.
fn is_groundless(streamer: &Streamer, source: &Source) -> bool {
    let (Some(sweep), catalog, mut is_missing) = (source.sweep, streamer.catalog(), false) else { return false };
    for layer in catalog.layers().filter(|&layer| catalog.spec(layer).role == Role::Ground) {
        catalog.search(layer, sweep.footprint(), |key, node| {
            let is_met = node.bounds.meets(&sweep);
            is_missing |= is_met && node.payload().is_some() && streamer.state(key) != State::Resident;
            is_met
        });
    }
    is_missing
}
