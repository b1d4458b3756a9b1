//! Traces: what is recorded, the files that it goes into, and the figures and reports that are made from it.

mod figures;
mod folder;
mod frame;
mod mangohud;
mod reader;
mod recorder;
pub mod report;
mod rows;
mod spread;
mod summary;
pub mod sweep;
mod timeline;
mod writer;

pub use figures::{table, verdicts};
pub use frame::{Frame, GpuTimes, StreamParts, Viewpoint};
pub use reader::{Trace, read_frames};
pub use recorder::{Closing, Entry, Recorder};
pub use rows::FrameRow;
pub use spread::{HITCH_FACTOR, Spread};
pub use summary::{LayerTotals, MapFrame, Run, StateTotals, Summary};
