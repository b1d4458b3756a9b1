//! Why a frame took as long as it did.

use super::FrameRow;
use serde::{Deserialize, Serialize};

/// A run's longest frame.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WorstFrame {
    pub frame: usize,
    pub time_s: f64,
    pub ms: f64,
    /// The part of `ms` that went on streaming, unless the main thread was only pre-empted there.
    pub streaming_ms: f64,
    pub cause: String,
}

impl WorstFrame {
    pub(super) fn of(row: &FrameRow) -> Self {
        let streaming_ms = if row.was_pre_empted() { 0.0 } else { row.stream_ms };
        Self { frame: row.frame, time_s: row.time_s, ms: row.frame_ms, streaming_ms, cause: row.cause() }
    }
}

fn longest(parts: impl IntoIterator<Item = (&'static str, f64)>) -> (&'static str, f64) {
    parts.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
}

impl FrameRow {
    /// Its phases, and then the time that was in none of them.
    pub(crate) fn parts(&self) -> Vec<(&'static str, f64)> {
        let wait_ms = (self.frame_ms - self.phases().iter().map(|phase| phase.1).sum::<f64>()).max(0.0);
        self.phases().into_iter().chain([("wait", wait_ms)]).collect()
    }

    /// With no budgets the main thread does its own reads, and waiting for those is no other program's doing.
    fn loads_inline(&self) -> bool {
        self.reads.is_some() && self.budgets().is_none() && longest(self.parts()).0 == "load"
    }

    fn was_pre_empted(&self) -> bool {
        !self.loads_inline() && self.off_cpu_ms().is_some_and(|off_ms| off_ms > self.frame_ms / 2.0)
    }

    pub(crate) fn cause(&self) -> String {
        let ((phase, phase_ms), (part, part_ms)) = (longest(self.parts()), longest(self.sim_parts()));
        match phase {
            _ if self.loads_inline() => "work: load, on the main thread, with no budget".into(),
            _ if self.was_pre_empted() => {
                format!("off the CPU for {:.2} ms, in {phase}", self.off_cpu_ms().unwrap_or(0.0))
            }
            "wait" if self.gpu_ms.is_some_and(|gpu_ms| gpu_ms > phase_ms / 2.0) => "waiting for the GPU".into(),
            "wait" => "waiting between frames".into(),
            "simulate" if part_ms > phase_ms / 2.0 => format!("work: {part}"),
            _ => format!("work: {phase}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_that_was_pre_empted_is_told_from_one_that_worked() {
        let row = FrameRow { frame_ms: 30.0, sim_ms: 29.0, physics_ms: Some(28.0), ..FrameRow::default() };
        let causes = [28.5, 2.0, 0.0].map(|cpu_ms| FrameRow { cpu_ms: Some(cpu_ms), ..row.clone() }.cause());
        assert_eq!(causes, ["work: physics", "off the CPU for 27.00 ms, in simulate", "work: physics"]);
    }
}
