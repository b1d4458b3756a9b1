//! Everything about drawing that needs no GPU: a selection goes in, and a draw list comes out.

mod batcher;
mod compose;
mod coverage;
mod governor;
mod gpu;
mod list;
mod map_pool;
mod pool;
mod prop_levels;
mod props;
mod residents;
mod settings;
mod shadows;
mod sky;
mod sprites;

pub use compose::Scene;
pub use governor::{Economy, Governor};
pub use gpu::{Gpu, NoGpu};
pub use list::{
    Batch, Draw, DrawList, JOINTS_MAX, LineEnd, PATTERN_PERIOD_M, PIP_ASPECT, PipelineKey, PipelineKind,
    VehicleInstance, pip_rect,
};
pub use map_pool::{MapSlot, map_slots_min};
pub use pool::Place;
pub use prop_levels::{FINE_ERROR_M, PropLevels};
pub use residents::{Placement, Residents, Upload};
pub use settings::{DebugView, LEVEL_COLOURS, Preset, Quality, ViewSettings};
pub use shadows::{CASCADES_MAX, Cascade, Shadow};
pub use sky::{Sky, Weather};
pub use sprites::{Sprite, SpriteStyle};
