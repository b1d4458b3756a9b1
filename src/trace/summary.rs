//! `summary.json`, and the running totals that it is made from.

use super::Frame;
use super::rows::rounded;
use crate::space::Layer;
use crate::stream::{Outcome, Request};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A frame is a hitch if it takes this many times the median.
pub const HITCH_FACTOR: f64 = 2.5;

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
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub mean: f64,
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

impl Spread {
    /// Percentiles are by nearest rank. It sorts `values`.
    pub fn of(values: &mut [f64]) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let rank = |percent: usize| {
            values.get((values.len() * percent).div_ceil(100).saturating_sub(1)).copied().unwrap_or(0.0)
        };
        Self {
            mean: values.iter().sum::<f64>() / values.len().max(1) as f64,
            p50: rank(50),
            p99: rank(99),
            max: rank(100),
        }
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
    pub frame_ms: Spread,
    pub stream_ms: Spread,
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

/// Until [`Self::finish`], the summary's means hold sums.
#[derive(Default)]
pub(super) struct Tally {
    summary: Summary,
    layers: [LayerTotals; Layer::ALL.len()],
    /// Exact percentiles need every frame's times. An hour of them is under 2 MiB.
    times: Vec<[f32; 2]>,
    view_ready: Mean,
    ahead_ready: Mean,
}

impl Tally {
    pub fn frames(&self) -> usize {
        self.times.len()
    }

    pub fn add_frame(&mut self, frame: &Frame, start_s: f64) {
        self.times.push([frame.frame_ms, frame.stream_ms].map(|ms| rounded(ms) as f32));
        self.view_ready.add(frame.view_ready);
        self.ahead_ready.add(frame.ahead_ready);
        let summary = &mut self.summary;
        summary.seconds = rounded(frame.time_s - start_s);
        summary.held_frames += usize::from(frame.held);
        summary.hole_frames += usize::from(frame.hole);
        summary.on_screen_drops += frame.on_screen_drops;
        summary.state = frame.state;
        summary.crashes += frame.wrecks;
        summary.upload_bytes_max = summary.upload_bytes_max.max(frame.upload_bytes);
        summary.resident_bytes_max = summary.resident_bytes_max.max(frame.resident_bytes);
        summary.resident_bytes_mean += frame.resident_bytes as f64;
        for (totals, usage) in self.layers.iter_mut().zip(&frame.layers) {
            totals.resident_tiles_mean += usage.resident as f64;
            totals.resident_bytes_mean += usage.resident_bytes as f64;
        }
    }

    /// What is always resident must come after the last frame.
    pub fn add_request(&mut self, request: &Request) {
        let (frames, totals) = (self.frames() as f64, &mut self.layers[request.key.layer.index()]);
        totals.loads += u64::from(request.outcome == Outcome::Ready);
        totals.cancelled += u64::from(request.outcome == Outcome::Cancelled);
        totals.failed += u64::from(request.outcome == Outcome::Failed);
        totals.late += u64::from(request.late_cause.is_some());
        totals.read_bytes += request.read_s.map_or(0, |_| request.packed_bytes);
        if Layer::ALWAYS_RESIDENT.contains(&Layer::of(request.key)) {
            (totals.resident_tiles_mean, totals.resident_bytes_mean) = (frames, frames * request.bytes as f64);
        }
    }

    pub fn finish(self, run: Run) -> Summary {
        let column = |column: usize| self.times.iter().map(move |times| rounded(times[column].into()));
        let [frame_ms, stream_ms] = [0, 1].map(|number| Spread::of(&mut column(number).collect::<Vec<_>>()));
        let (frames, hitches) =
            (self.frames().max(1) as f64, column(0).filter(|&ms| ms > frame_ms.p50 * HITCH_FACTOR).count());
        let layers = Layer::ALL.into_iter().zip(self.layers).map(|(layer, totals)| {
            let (resident_tiles_mean, resident_bytes_mean) =
                (totals.resident_tiles_mean / frames, totals.resident_bytes_mean / frames);
            (layer.name().to_owned(), LayerTotals { resident_tiles_mean, resident_bytes_mean, ..totals })
        });
        Summary {
            format: 1,
            run,
            frames: self.frames(),
            frame_ms,
            stream_ms,
            hitches,
            view_ready: self.view_ready.get(),
            ahead_ready: self.ahead_ready.get(),
            resident_bytes_mean: self.summary.resident_bytes_mean / frames,
            layers: layers.collect(),
            ..self.summary
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let mut values: Vec<_> = (1..=150).rev().map(f64::from).collect();
        assert_eq!(Spread::of(&mut values), Spread { mean: 75.5, p50: 75.0, p99: 149.0, max: 150.0 });
        assert_eq!(Spread::of(&mut []), Spread::default());
    }
}
