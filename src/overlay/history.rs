//! The recent past, which the graphs and the list of late requests show.

use crate::stream::{Request, Shape};
use crate::trace::Frame;
use std::collections::VecDeque;

pub const HISTORY_FRAMES: usize = 600;
const HISTORY_LATE: usize = 100;
/// Memory is sampled this often, and remembered for this long.
const SAMPLE_S: f64 = 0.2;
pub const MEMORY_S: f64 = 30.0;

/// Newest last.
#[derive(Default)]
pub struct History {
    pub frames: VecDeque<Frame>,
    pub samples: VecDeque<Frame>,
    pub late: VecDeque<Request>,
    /// For each shape, the times of the last frames that ran under it.
    by_shape_ms: [VecDeque<f64>; Shape::ALL.len()],
}

fn push<T>(list: &mut VecDeque<T>, item: T, most: usize) {
    if list.len() == most {
        list.pop_front();
    }
    list.push_back(item);
}

impl History {
    pub fn add<'a>(&mut self, frame: Frame, late: impl Iterator<Item = &'a Request>) {
        push(&mut self.frames, frame, HISTORY_FRAMES);
        if self.samples.back().is_none_or(|last| frame.time_s >= last.time_s + SAMPLE_S) {
            push(&mut self.samples, frame, (MEMORY_S / SAMPLE_S) as usize);
        }
        push(&mut self.by_shape_ms[frame.shape as usize], frame.frame_ms, HISTORY_FRAMES);
        late.for_each(|request| push(&mut self.late, *request, HISTORY_LATE));
    }

    pub fn frame_times_ms(&self, shape: Shape) -> &VecDeque<f64> {
        &self.by_shape_ms[shape as usize]
    }
}
