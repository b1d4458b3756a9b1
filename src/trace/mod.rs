//! Traces: what is recorded, the files that it goes into, and the figures that are worked out from it.

mod frame;
mod recorder;
mod rows;
mod summary;
mod table;

pub use frame::Frame;
pub use recorder::Recorder;
pub use summary::{HITCH_FACTOR, LayerTotals, Run, Spread, StateTotals, Summary};
pub use table::table;
