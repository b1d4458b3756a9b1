//! What is recorded about one frame.

use crate::pack::Layer;
use crate::platform::DiskUse;
use crate::sim::Kind;
use crate::stream::{By, Shape, Usage};
use glam::{DQuat, DVec2, DVec3, EulerRot};

/// Where the main thread's streaming time went.
#[derive(Clone, Copy, Debug, Default)]
pub struct StreamParts {
    pub select_ms: f64,
    /// Starting loads and taking in their results; under `budget.all_at_once`, the loads themselves.
    pub load_ms: f64,
    pub upload_ms: f64,
    pub register_ms: f64,
    pub teardown_ms: f64,
}

impl StreamParts {
    pub fn total_ms(&self) -> f64 {
        self.select_ms + self.load_ms + self.upload_ms + self.register_ms + self.teardown_ms
    }
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Budgets {
    pub memory_bytes: u64,
    pub upload_bytes: u64,
    pub main_ms: f64,
    pub requests: usize,
}

/// The camera, as a replay needs it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewpoint {
    /// From the vehicle to the eye.
    pub offset: DVec3,
    pub rotation: DQuat,
    pub fov_y: f64,
    pub scope: bool,
}

impl Viewpoint {
    pub fn rotation_of([heading_deg, pitch_deg, roll_deg]: [f64; 3]) -> DQuat {
        let [yaw, pitch, roll] = [-heading_deg, pitch_deg, -roll_deg].map(f64::to_radians);
        DQuat::from_euler(EulerRot::YXZ, yaw, pitch, roll)
    }
}

/// What a row of `frames.csv` is made from. See docs/traces.md.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// On the game's clock: when its work began, and when it was over.
    pub time_s: f64,
    pub ended_s: f64,
    pub frame_ms: f64,
    /// How long the main thread was on a CPU while it simulated, streamed and made the draw list.
    pub cpu_ms: Option<f64>,
    /// All that the main thread did for it, but for the checks and for waiting.
    pub busy_ms: f64,
    /// Looking for holes and missing detail, which only a trace asks for.
    pub checks_ms: f64,
    pub sim_ms: f64,
    /// For each [`StepPart`](crate::sim::StepPart).
    pub sim_parts_ms: [f64; 4],
    pub disk: DiskUse,
    /// `None` under `budget.all_at_once`.
    pub budgets: Option<Budgets>,
    pub stream: StreamParts,
    /// The time of the plans that took effect, on whichever thread.
    pub plan_ms: f64,
    pub nodes_touched: u64,
    pub list_ms: f64,
    /// The part of `list_ms` that culled the selection to the main view.
    pub cull_ms: f64,
    /// Recording and submitting its commands, if it was drawn.
    pub submit_ms: Option<f64>,
    /// The part of that which was the overlay's, if it had one.
    pub overlay_ms: Option<f64>,
    /// The number of its picture, if the GPU is timing that.
    pub picture: Option<u64>,
    pub vehicle: Kind,
    pub position: DVec3,
    pub speed_m_s: f64,
    pub heading_deg: f64,
    /// Of the main source, which is the camera while that is free.
    pub velocity: DVec3,
    pub viewpoint: Viewpoint,
    pub free_camera: bool,
    pub focus: DVec2,
    pub shape: Shape,
    pub by: By,
    pub upload_bytes: u64,
    pub read_bytes: u64,
    pub resident_bytes: u64,
    pub draw_calls: usize,
    pub draws: usize,
    pub backend_draws: usize,
    pub gpu_bytes: u64,
    pub triangles: u64,
    pub fading: usize,
    pub held: bool,
    pub groundless: bool,
    pub cars: usize,
    pub people: usize,
    pub deltas: usize,
    pub hole: bool,
    pub on_screen_drops: u64,
    pub wrecks: u32,
    pub view_ready: Option<f64>,
    pub ahead_ready: Option<f64>,
    pub needed_ready: Option<f64>,
    pub detail_missing: Option<f64>,
    /// Whether the pack's server was not answering.
    pub outage: bool,
    /// With what is always resident.
    pub layers: [Usage; Layer::ALL.len()],
}

impl Frame {
    pub fn stream_ms(&self) -> f64 {
        self.stream.total_ms()
    }

    /// `resident_bytes`, without what is still on its way in or out.
    pub fn arrived_bytes(&self) -> u64 {
        self.layers.iter().map(|usage| usage.resident_bytes).sum()
    }

    pub fn queued(&self) -> usize {
        self.layers.iter().map(|usage| usage.queued).sum()
    }
}
