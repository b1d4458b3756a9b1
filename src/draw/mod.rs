//! Everything about drawing that needs no GPU: the page allocator, the upload meter and the draw list.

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
    Batch, Draw, DrawList, Figure, JOINTS_MAX, Kind, LineEnd, PATTERN_PERIOD_M, PIP_ASPECT, Record, Stuff, pip_rect,
};
pub use look::{DebugView, Look, Preset, Quality};
pub use pool::{Allocation, BUFFER_PAGES, Gpu, Haste, Meter, NoGpu, PAGE_BYTES, Pool, Upload};
pub use residents::Content;
pub use scene::Scene;
pub use shadows::{CASCADES_MAX, Cascade};
pub use sky::{Sky, Weather};
