//! What is recorded about one frame.

use crate::space::Layer;
use crate::stream::{Shape, Usage};
use glam::{DVec2, DVec3};

/// A row of `frames.csv`, and the few more figures that the summary needs. See docs/traces.md.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// On the game's clock.
    pub time_s: f64,
    pub frame_ms: f64,
    pub stream_ms: f64,
    pub sim_ms: f64,
    pub render_ms: Option<f64>,
    pub gpu_ms: Option<f64>,
    pub position: DVec3,
    pub speed_m_s: f64,
    pub heading_deg: f64,
    pub focus: DVec2,
    pub shape: Shape,
    pub upload_bytes: u64,
    pub read_bytes: u64,
    pub resident_bytes: u64,
    pub draw_calls: usize,
    pub draws: usize,
    pub triangles: u64,
    pub fading: usize,
    pub held: bool,
    pub cars: usize,
    pub people: usize,
    pub state: super::StateTotals,
    pub hole: bool,
    pub on_screen_drops: u64,
    pub wrecks: u32,
    pub view_ready: Option<f64>,
    pub ahead_ready: Option<f64>,
    pub layers: [Usage; Layer::STREAMED.len()],
}

impl Frame {
    pub fn queued(&self) -> usize {
        self.layers.iter().map(|usage| usage.queued).sum()
    }
}
