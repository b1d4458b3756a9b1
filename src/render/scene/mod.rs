//! Everything about drawing that needs no GPU: a selection goes in, and a draw list comes out.

mod batcher;
mod compose;
mod coverage;
mod culling;
mod governor;
mod gpu;
mod list;
mod map_pool;
mod node;
mod pool;
mod prop_levels;
mod props;
mod residents;
mod retained;
mod runs;
mod settings;
mod shadows;
mod shown;
mod sky;
mod sprites;

pub use compose::Scene;
pub use culling::Sides;
pub use governor::{Economy, Governor};
pub use gpu::{Gpu, NoGpu};
pub use list::{
    Batch, Draw, DrawList, JOINTS_MAX, LineEnd, PATTERN_PERIOD_M, PIP_ASPECT, PipelineKey, PipelineKind, Tint,
    UNLOADED, VehicleInstance, clip_from_eye, pip_rect,
};
pub use map_pool::{MapSlot, map_slots_min};
pub use pool::Place;
pub use prop_levels::{FINE_ERROR_M, PropLevels};
pub use props::{Culling, InstanceRun, PropKind, PropList, ShownInstance};
pub use residents::{Content, Placement, Residents, Upload};
pub use settings::{DebugView, Preset, Quality, ViewSettings};
pub use shadows::{CASCADES_MAX, Cascade, Shadow};
pub use sky::{Sky, Weather};
pub use sprites::{Sprite, SpriteStyle};
