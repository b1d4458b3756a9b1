//! How long the GPU takes over each pass, where the adapter has timestamps.

use super::Device;
use std::collections::VecDeque;
use wgpu_profiler::{GpuProfiler, GpuProfilerQuery, GpuProfilerSettings};

/// With this many pictures' times still to come back, the next is not timed.
const PENDING_MAX: usize = 8;

/// How long the GPU took over each pass of one picture. It is known some frames after the picture was drawn.
#[derive(Clone, Debug)]
pub struct GpuTimes {
    /// The [picture](super::Submitted::picture) that they are of.
    pub picture: u64,
    pub passes_ms: Vec<(String, f64)>,
}

impl GpuTimes {
    /// `None` if nothing was measured. Some drivers offer timestamps, and then write the same one everywhere.
    pub fn total_ms(&self) -> Option<f64> {
        Some(self.passes_ms.iter().map(|pass| pass.1).sum()).filter(|&total_ms| total_ms > 0.0)
    }
}

pub struct Timer {
    profiler: Option<GpuProfiler>,
    /// The pictures that have been timed and not heard of, oldest first.
    pending: VecDeque<u64>,
    pictures: u64,
    /// Timestamps are not free, so they are taken only for a trace.
    pub wanted: bool,
}

impl Timer {
    pub fn new(gpu: &Device) -> Self {
        let settings = GpuProfilerSettings {
            enable_timer_queries: true,
            enable_debug_groups: false,
            max_num_pending_frames: PENDING_MAX,
        };
        let able = gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        let profiler = GpuProfiler::new(&gpu.device, settings).ok().filter(|_| able);
        Self { profiler, pending: VecDeque::new(), pictures: 0, wanted: false }
    }

    fn running(&mut self) -> Option<&mut GpuProfiler> {
        self.profiler.as_mut().filter(|_| self.wanted && self.pending.len() < PENDING_MAX)
    }

    /// Records one pass with `record`, which is given the timestamps to write.
    pub fn pass(
        &mut self,
        name: &str,
        encoder: &mut wgpu::CommandEncoder,
        record: impl FnOnce(&mut wgpu::CommandEncoder, Option<wgpu::RenderPassTimestampWrites>),
    ) {
        let profiler = self.running();
        let query = profiler.as_ref().map(|profiler| profiler.begin_pass_query(name, encoder));
        record(encoder, query.as_ref().and_then(GpuProfilerQuery::render_pass_timestamp_writes));
        if let Some((profiler, query)) = profiler.zip(query) {
            profiler.end_query(encoder, query);
        }
    }

    /// After a picture's last pass.
    pub fn resolve(&mut self, encoder: &mut wgpu::CommandEncoder) {
        self.running().into_iter().for_each(|profiler| profiler.resolve_queries(encoder));
    }

    /// Once a picture's passes are submitted. Returns its number, if they were timed.
    pub fn end_picture(&mut self) -> Option<u64> {
        self.running()?.end_frame().ok()?;
        self.pictures += 1;
        self.pending.push_back(self.pictures);
        Some(self.pictures)
    }

    /// The times that have come back since the last call.
    pub fn collect(&mut self, gpu: &Device) -> Vec<GpuTimes> {
        let next = || {
            let passes = self.profiler.as_mut()?.process_finished_frame(gpu.queue.get_timestamp_period())?;
            let timed = |pass: wgpu_profiler::GpuTimerQueryResult| {
                pass.time.map(|time_s| (pass.label, (time_s.end - time_s.start).max(0.0) * 1e3))
            };
            Some(GpuTimes {
                picture: self.pending.pop_front()?,
                passes_ms: passes.into_iter().filter_map(timed).filter(|pass| pass.1 > 0.0).collect(),
            })
        };
        std::iter::from_fn(next).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_zero_is_no_measurement() {
        let total_ms = |times: &[f64]| {
            GpuTimes { picture: 1, passes_ms: times.iter().map(|&ms| (String::new(), ms)).collect() }.total_ms()
        };
        assert_eq!([&[][..], &[0.0, 0.0], &[0.0, 0.5, 1.0]].map(total_ms), [None, None, Some(1.5)]);
    }
}
