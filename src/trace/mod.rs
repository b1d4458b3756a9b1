//! Traces: what is recorded, the files that it goes into, and the figures and reports that are made from it.

mod causes;
mod figures;
pub(crate) mod folder;
mod frame;
mod mangohud;
mod percentiles;
mod pixels;
mod reader;
pub mod report;
mod rows;
mod span;
mod store;
mod summary;
pub mod sweep;
mod timeline;
pub mod vary;
mod writer;

pub use causes::Lateness;
pub use figures::{table, verdicts};
pub use frame::{Budgets, DiskUse, Frame, StreamParts, Viewpoint};
pub use percentiles::{HITCH_FACTOR, Percentiles};
pub use pixels::{Pixels, RouteLimit, WRONG_BY, add_pixels};
pub use reader::{Trace, read_frames};
pub use rows::{FrameRow, rounded};
pub use span::{Span, Worker};
pub use store::{Store, is_zip};
pub use summary::{LayerTotals, MapFrame, Run, StateTotals, Summary};
pub use writer::{Entry, Files, Writer};
