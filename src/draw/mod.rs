//! Everything about drawing that needs no GPU: a selection goes in, and a draw list comes out.

mod batcher;
mod coverage;
mod list;
mod look;
mod pool;
mod residents;
mod scene;
mod shadows;
mod sky;

pub use list::{
    Batch, Draw, DrawList, JOINTS_MAX, LineEnd, PATTERN_PERIOD_M, PIP_ASPECT, PipelineKey, PipelineKind,
    VehicleInstance, pip_rect,
};
pub use look::{DebugView, Look, Preset, Quality};
pub use pool::{Allocation, BUFFER_PAGES, Gpu, NoGpu, PAGE_BYTES, Pool};
pub use residents::{Content, Placement, Residents};
pub use scene::Scene;
pub use shadows::{CASCADES_MAX, Cascade};
pub use sky::{Sky, Weather};
