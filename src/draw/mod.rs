//! Everything about drawing that needs no GPU: a selection goes in, and a draw list comes out.

mod batcher;
mod coverage;
mod governor;
mod gpu;
mod list;
mod look;
mod map_pool;
mod pool;
mod prop_levels;
mod props;
mod residents;
mod scene;
mod shadows;
mod sky;
mod sprites;

pub use governor::{Economy, Governor};
pub use gpu::{Gpu, NoGpu};
pub use list::{
    Batch, Draw, DrawList, JOINTS_MAX, LineEnd, PATTERN_PERIOD_M, PIP_ASPECT, PipelineKey, PipelineKind,
    VehicleInstance, pip_rect,
};
pub use look::{DebugView, LEVEL_COLOURS, Look, Preset, Quality};
pub use map_pool::{MapSlot, map_slots_min};
pub use pool::Place;
pub use prop_levels::{FINE_ERROR_M, PropLevels};
pub use residents::{Placement, Residents, Upload};
pub use scene::Scene;
pub use shadows::{CASCADES_MAX, Cascade, Shadow};
pub use sky::{Sky, Weather};
pub use sprites::{Sprite, SpriteStyle};
