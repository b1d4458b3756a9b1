//! `summary.json`, and the running totals that it is made from.

use super::percentiles::{Counts, HITCH_FACTOR, Percentiles};
use super::rows::{FrameRow, RequestRow};
use super::{Budgets, Lateness};
use crate::pack::Layer;
use crate::stream::{Eviction, Outcome, Usage};
use glam::DVec2;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// Where the picture in `map.jpg` lies, and how its ground is cut into cells.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct MapFrame {
    pub corner: DVec2,
    pub side_m: f64,
    pub cell_m: f64,
}

/// What was run, and on what.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    #[serde(default)]
    pub warm_start: bool,
    /// Whose map the city is from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub credit: Option<String>,
}

impl Run {
    pub fn is_by_sight(&self) -> bool {
        self.settings.get("stream.by").is_some_and(|by| by == "sight")
    }

    /// What any figure of this run must be read with.
    pub fn conditions(&self) -> String {
        let drawn = self.adapter.as_ref().map_or("nothing drawn".into(), |adapter| format!("drawn by {adapter}"));
        let disk = self.disk.as_ref().map(|disk| format!(", {disk}")).unwrap_or_default();
        let credit = self.credit.as_ref().map(|credit| format!("; map {credit}")).unwrap_or_default();
        format!(
            "{} clock, {drawn}{disk}{}{credit}",
            self.clock,
            if self.warm_start { ", from a warm start" } else { "" }
        )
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
    pub coarse_share: Option<f64>,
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
    pub fn layer(&self, layer: Layer) -> LayerTotals {
        self.layers.get(layer.name()).copied().unwrap_or_default()
    }

    /// A figure added up over the streamed layers.
    pub fn streamed(&self, figure: impl Fn(LayerTotals) -> f64) -> f64 {
        Layer::STREAMED.map(|layer| figure(self.layer(layer))).iter().sum()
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
    layers: [LayerTotals; Layer::ALL.len()],
    frame_ms: Counts,
    stream_ms: Counts,
    view_ready: Mean,
    ahead_ready: Mean,
    coarse_share: Mean,
    needed_ready: Mean,
    disk_busy_ms: Mean,
    loaded: BTreeSet<(Layer, i32, i32)>,
}

impl Totals {
    pub fn frames(&self) -> usize {
        self.summary.frames
    }

    /// `layers` has the streamed layers' usage, where that is known.
    pub fn add_frame(&mut self, row: &FrameRow, layers: &[Usage]) {
        self.frame_ms.add(row.frame_ms);
        self.stream_ms.add(row.stream_ms);
        self.view_ready.add(row.view_ready);
        self.ahead_ready.add(row.ahead_ready);
        self.coarse_share.add(row.coarse_share);
        self.needed_ready.add(row.needed_ready);
        // The first frame's is of the time before the trace.
        self.disk_busy_ms.add(row.disk_busy_ms.filter(|_| self.summary.frames > 0));
        let summary = &mut self.summary;
        count(&mut summary.groundless_frames, row.groundless.map(u64::from));
        count(&mut summary.reads, row.reads);
        count(&mut summary.disk_bytes, row.disk_bytes);
        summary.budgets = summary.budgets.into_iter().chain(row.budgets()).reduce(|a, b| Budgets {
            memory_bytes: a.memory_bytes.min(b.memory_bytes),
            upload_bytes: a.upload_bytes.min(b.upload_bytes),
            main_ms: a.main_ms.min(b.main_ms),
            requests: a.requests.min(b.requests),
        });
        summary.gpu_bytes_max = summary.gpu_bytes_max.max(row.gpu_bytes);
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
        for (totals, usage) in self.layers.iter_mut().zip(layers) {
            totals.resident_tiles_mean += usage.resident as f64;
            totals.resident_bytes_mean += usage.resident_bytes as f64;
        }
    }

    /// What is always resident must come after the last frame.
    pub fn add_request(&mut self, row: &RequestRow) {
        let Some(layer) = Layer::named(&row.layer) else { return };
        let is_reload = row.ended(Outcome::Ready) && !self.loaded.insert((layer, row.x, row.z));
        count(&mut self.summary.reloads, Some(is_reload.into()));
        if row.waits_s().next().is_some() {
            let for_memory =
                [Eviction::Memory, Eviction::Budget].iter().any(|why| row.evicted_by.as_deref() == Some(why.name()));
            count(&mut self.summary.evicted_for_memory, Some(for_memory.into()));
            self.summary.late.get_or_insert_default().add(row);
        }
        let (frames, totals) = (self.frames() as f64, &mut self.layers[layer as usize]);
        let ended = |outcome: Outcome| u64::from(row.ended(outcome));
        totals.loads += ended(Outcome::Ready);
        totals.cancelled += ended(Outcome::Cancelled);
        totals.failed += ended(Outcome::Failed);
        totals.late += u64::from(row.late_cause.is_some());
        totals.read_bytes = totals.read_bytes.saturating_add(row.read_s.map_or(0, |_| row.packed_bytes));
        if Layer::ALWAYS_RESIDENT.contains(&layer) {
            (totals.resident_tiles_mean, totals.resident_bytes_mean) = (frames, frames * row.bytes as f64);
        }
    }

    pub fn finish(self, run: Run) -> Summary {
        let (frames, frame_ms) = (self.frames().max(1) as f64, self.frame_ms.percentiles());
        let layers = Layer::BUDGETED.into_iter().zip(self.layers).map(|(layer, totals)| {
            let (resident_tiles_mean, resident_bytes_mean) =
                (totals.resident_tiles_mean / frames, totals.resident_bytes_mean / frames);
            (layer.name().to_owned(), LayerTotals { resident_tiles_mean, resident_bytes_mean, ..totals })
        });
        let seconds = self.summary.seconds;
        let summary = Summary {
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
            coarse_share: self.coarse_share.get(),
            needed_ready: self.needed_ready.get(),
            resident_bytes_mean: self.summary.resident_bytes_mean / frames,
            layers: layers.collect(),
            ..self.summary
        };
        Summary { bound_by: summary.find_bound().map(|cause| cause.name().into()), ..summary }
    }
}
