//! Traces: what is recorded, and the files that it goes into.

mod causes;
pub(crate) mod folder;
mod frame;
mod mangohud;
pub(crate) mod percentiles;
mod pixels;
mod reader;
pub(crate) mod rows;
mod store;
mod summary;
mod timeline;
mod worst;
mod writer;

pub use causes::Lateness;
pub use frame::{Budgets, Frame, StreamParts, Viewpoint};
pub use percentiles::{HITCH_FACTOR, Percentiles};
pub use pixels::{Pixels, RouteLimit, WRONG_BY, add_pixels};
pub use reader::{Trace, read_frames};
pub use rows::{FrameRow, finely_rounded, rounded};
pub use store::{Store, is_zip};
pub use summary::{LayerTotals, MapFrame, Run, StateTotals, Summary};
pub use worst::WorstFrame;
pub use writer::{Entry, Files, Writer};
