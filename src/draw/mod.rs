//! Everything about drawing that needs no GPU: the page allocator, the upload meter and the draw list.

mod coverage;
mod list;
mod look;
mod pool;
mod scene;
mod shadows;
mod sky;

pub use list::{
    Batch, Draw, DrawList, Figure, JOINTS_MAX, Kind, LineEnd, PATTERN_PERIOD_M, PIP_ASPECT, Record, Stuff, pip_rect,
};
pub use look::{DebugView, Look, Preset, Quality};
pub use pool::{Allocation, Gpu, Meter, NoGpu, PAGE_BYTES, Pool, UNIT_BYTES, Upload};
pub use scene::{Content, Scene};
pub use shadows::{CASCADES_MAX, Cascade};
pub use sky::{Sky, Weather};
