//! `summary.json`, and the running totals that it is made from.

use super::percentiles::{Counts, HITCH_FACTOR, Percentiles};
use super::rows::{FrameRow, RequestRow};
use super::{Budgets, Lateness, WorstFrame};
use crate::pack::Layer;
use crate::stream::{Eviction, Outcome, Usage};
use crate::world::Names;
use crate::world::tileset::TILES;
use glam::DVec2;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Where the picture in `map.jpg` lies, and how its ground is cut into cells.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct MapFrame {
    pub corner: DVec2,
    pub side_m: f64,
    pub cell_m: f64,
    /// The sizes of the other tiles go by this. It is 0 in a trace from before format 3.
    #[serde(default)]
    pub pack_format: u32,
}

/// What was run, and on what.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub route: Option<String>,
    pub shape: String,
    pub clock: String,
    pub world_hash: String,
    pub adapter: Option<String>,
    pub present_mode: Option<String>,
    /// Set if a simulated disk was in use at any time.
    pub disk: Option<String>,
    /// As they were at the first frame.
    pub settings: serde_json::Map<String, serde_json::Value>,
    /// How many deltas came from the save.
    pub restored: usize,
    pub map: MapFrame,
    /// Whether all that was wanted was loaded before the first frame.
    pub warm_start: bool,
    /// The picture's width and height in pixels, at the first frame.
    pub size: Option<[u32; 2]>,
    /// The library's recorder writes no summary, and says here that it came to its end.
    #[serde(skip_serializing)]
    pub is_finished: bool,
    /// Whose map the city is from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credit: Option<String>,
}

impl Run {
    /// What any figure of this run must be read with.
    pub fn conditions(&self) -> String {
        let drawn = self.adapter.as_ref().map_or("nothing drawn".into(), |adapter| format!("drawn by {adapter}"));
        let disk = self.disk.as_ref().map(|disk| format!(", {disk}")).unwrap_or_default();
        let credit = self.credit.as_ref().map(|credit| format!("; map {credit}")).unwrap_or_default();
        let size = self.size.map(|[width, height]| format!(" at {width}×{height}")).unwrap_or_default();
        let start = if self.warm_start { ", from a warm start" } else { "" };
        format!("{} clock{size}, {drawn}{disk}{start}{credit}", self.clock)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LayerTotals {
    pub loads: u64,
    pub cancelled: u64,
    pub late: u64,
    pub failed: u64,
    pub read_bytes: u64,
    pub resident_tiles_mean: f64,
    pub resident_bytes_mean: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct StateTotals {
    pub deltas: usize,
    pub restored: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub format: u32,
    pub run: Run,
    pub frames: usize,
    pub seconds: f64,
    pub frame_ms: Percentiles,
    pub stream_ms: Percentiles,
    pub hitches: usize,
    pub held_frames: usize,
    pub hole_frames: usize,
    pub on_screen_drops: u64,
    pub crashes: u32,
    pub view_ready: Option<f64>,
    pub ahead_ready: Option<f64>,
    pub upload_bytes_max: u64,
    pub resident_bytes_max: u64,
    pub resident_bytes_mean: f64,
    pub layers: BTreeMap<String, LayerTotals>,
    pub state: StateTotals,
    // An older trace may lack any of the rest.
    pub cpu_ms: Option<Percentiles>,
    pub busy_ms: Option<Percentiles>,
    pub overlay_ms: Option<Percentiles>,
    pub gpu_ms: Option<Percentiles>,
    pub draw_calls_max: Option<usize>,
    pub detail_missing: Option<f64>,
    pub worst_frame: Option<WorstFrame>,
    pub outage_frames: Option<u64>,
    pub groundless_frames: Option<u64>,
    pub reloads: Option<u64>,
    pub reads: Option<u64>,
    pub disk_bytes: Option<u64>,
    pub disk_busy_share: Option<f64>,
    /// The lowest of each that was in force.
    pub budgets: Option<Budgets>,
    pub late: Option<Lateness>,
    pub evicted_for_memory: Option<u64>,
    pub bound_by: Option<String>,
    pub needed_ready: Option<f64>,
    pub gpu_bytes_max: Option<u64>,
    /// From `compare --pixels`.
    pub pixels: Option<super::Pixels>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http: Option<crate::pack::HttpUse>,
}

impl Summary {
    pub fn keeps_ground(&self) -> bool {
        self.groundless_frames.unwrap_or(0) == 0
    }

    /// Those that failed for good, and those that a server did not answer.
    pub fn failed_reads(&self) -> u64 {
        self.streamed(|layer| layer.failed as f64) as u64 + self.http.map_or(0, |http| http.failed)
    }

    pub fn layer(&self, layer: Layer) -> LayerTotals {
        let of_tileset = self.layers.get(Names::TILES).filter(|_| layer == TILES);
        of_tileset.or(self.layers.get(layer.name())).copied().unwrap_or_default()
    }

    /// A figure added up over the streamed layers.
    pub fn streamed(&self, figure: impl Fn(LayerTotals) -> f64) -> f64 {
        let is_streamed =
            |name: &str| Layer::named(name).is_none_or(|layer| !layer.is_whole_in(self.run.map.pack_format));
        self.layers.iter().filter(|(name, _)| is_streamed(name)).map(|(_, totals)| figure(*totals)).sum()
    }
}

#[derive(Default)]
struct Mean(f64, usize);

impl Mean {
    fn add(&mut self, value: Option<f64>) {
        *self = Self(self.0 + value.unwrap_or(0.0), self.1 + usize::from(value.is_some()));
    }

    fn get(&self) -> Option<f64> {
        (self.1 > 0).then(|| self.0 / self.1 as f64)
    }
}

/// Adds to a total that stays unknown until something is added.
fn count(total: &mut Option<u64>, more: Option<u64>) {
    *total = more.map(|more| more.saturating_add(total.unwrap_or(0))).or(*total);
}

/// Until [`Self::finish`], the summary's means hold sums.
#[derive(Default)]
pub(super) struct Totals {
    summary: Summary,
    /// For each of the city's layers, the sums of its resident tiles and of their bytes.
    resident: [(f64, f64); Layer::ALL.len()],
    frame_ms: Counts,
    stream_ms: Counts,
    /// Of `cpu_ms`, `busy_ms`, `overlay_ms` and `gpu_ms`, once a frame has had one.
    other_ms: [Option<Counts>; 4],
    view_ready: Mean,
    ahead_ready: Mean,
    detail_missing: Mean,
    needed_ready: Mean,
    disk_busy_ms: Mean,
    loaded: BTreeSet<String>,
}

impl Totals {
    pub fn frames(&self) -> usize {
        self.summary.frames
    }

    /// `layers` has each layer's usage, where that is known.
    pub fn add_frame(&mut self, row: &FrameRow, layers: &[Usage]) {
        self.frame_ms.add(row.frame_ms);
        self.stream_ms.add(row.stream_ms);
        for (counts, ms) in self.other_ms.iter_mut().zip([row.cpu_ms, row.busy_ms, row.overlay_ms, row.gpu_ms]) {
            ms.into_iter().for_each(|ms| counts.get_or_insert_default().add(ms));
        }
        self.view_ready.add(row.view_ready);
        self.ahead_ready.add(row.ahead_ready);
        self.detail_missing.add(row.detail_missing);
        self.needed_ready.add(row.needed_ready);
        // The first frame's is of the time before the trace.
        self.disk_busy_ms.add(row.disk_busy_ms.filter(|_| self.summary.frames > 0));
        let summary = &mut self.summary;
        count(&mut summary.groundless_frames, row.groundless.map(u64::from));
        if summary.worst_frame.as_ref().is_none_or(|worst| row.frame_ms > worst.ms) {
            summary.worst_frame = Some(WorstFrame::of(row));
        }
        count(&mut summary.outage_frames, row.outage.map(u64::from));
        count(&mut summary.reads, row.reads);
        count(&mut summary.disk_bytes, row.disk_bytes);
        summary.budgets = summary.budgets.into_iter().chain(row.budgets()).reduce(|a, b| Budgets {
            memory_bytes: a.memory_bytes.min(b.memory_bytes),
            upload_bytes: a.upload_bytes.min(b.upload_bytes),
            main_ms: a.main_ms.min(b.main_ms),
            requests: a.requests.min(b.requests),
        });
        summary.gpu_bytes_max = summary.gpu_bytes_max.max(row.gpu_bytes);
        summary.draw_calls_max = summary.draw_calls_max.max(Some(row.draw_calls).filter(|&calls| calls > 0));
        summary.frames += 1;
        summary.seconds = row.time_s;
        summary.held_frames += usize::from(row.held);
        summary.hole_frames += usize::from(row.hole);
        summary.on_screen_drops = summary.on_screen_drops.saturating_add(row.on_screen_drops);
        summary.state.deltas = row.deltas;
        summary.crashes = summary.crashes.saturating_add(row.crashes);
        summary.upload_bytes_max = summary.upload_bytes_max.max(row.upload_bytes);
        summary.resident_bytes_max = summary.resident_bytes_max.max(row.resident_bytes);
        summary.resident_bytes_mean += row.resident_bytes as f64;
        for ((tiles, bytes), usage) in self.resident.iter_mut().zip(layers) {
            *tiles += usage.resident as f64;
            *bytes += usage.resident_bytes as f64;
        }
    }

    pub fn add_request(&mut self, row: &RequestRow) {
        let is_reload = row.ended(Outcome::Ready) && !self.loaded.insert(row.label());
        count(&mut self.summary.reloads, Some(is_reload.into()));
        if row.waits_s().next().is_some() {
            let for_memory =
                [Eviction::Memory, Eviction::Budget].iter().any(|why| row.evicted_by.as_deref() == Some(why.name()));
            count(&mut self.summary.evicted_for_memory, Some(for_memory.into()));
            self.summary.late.get_or_insert_default().add(row);
        }
        let totals = self.summary.layers.entry(row.layer.clone()).or_default();
        let ended = |outcome: Outcome| u64::from(row.ended(outcome));
        totals.loads += ended(Outcome::Ready);
        totals.cancelled += ended(Outcome::Cancelled);
        totals.failed += ended(Outcome::Failed);
        totals.late += u64::from(row.late_cause.is_some());
        totals.read_bytes = totals.read_bytes.saturating_add(row.read_s.map_or(0, |_| row.packed_bytes));
    }

    pub fn finish(mut self, run: Run, names: &Names) -> Summary {
        let (frames, frame_ms) = (self.frames().max(1) as f64, self.frame_ms.percentiles());
        for (layer, (tiles, bytes)) in Layer::ALL.into_iter().zip(self.resident) {
            let Some(name) = names.layer(layer) else { continue };
            let totals = self.summary.layers.entry(name.into()).or_default();
            (totals.resident_tiles_mean, totals.resident_bytes_mean) = (tiles / frames, bytes / frames);
        }
        let seconds = self.summary.seconds;
        let [cpu_ms, busy_ms, overlay_ms, gpu_ms] = self.other_ms.map(|counts| Some(counts?.percentiles()));
        let summary = Summary {
            cpu_ms,
            busy_ms,
            overlay_ms,
            gpu_ms,
            disk_busy_share: self
                .disk_busy_ms
                .get()
                .filter(|_| seconds > 0.0)
                .map(|_| self.disk_busy_ms.0 / 1e3 / seconds),
            format: super::folder::FORMAT,
            state: StateTotals { restored: run.restored, ..self.summary.state },
            run,
            frame_ms,
            stream_ms: self.stream_ms.percentiles(),
            hitches: self.frame_ms.over(frame_ms.p50 * HITCH_FACTOR),
            view_ready: self.view_ready.get(),
            ahead_ready: self.ahead_ready.get(),
            detail_missing: self.detail_missing.get(),
            needed_ready: self.needed_ready.get(),
            resident_bytes_mean: self.summary.resident_bytes_mean / frames,
            ..self.summary
        };
        Summary { bound_by: summary.find_bound().map(|cause| cause.name().into()), ..summary }
    }
}
