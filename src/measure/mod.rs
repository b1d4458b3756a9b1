//! Measuring a streamer of your own: a simulated disk, how much of the picture's detail is missing, and traces that
//! `keyhole report` opens. `examples/terrain.rs` uses all three.

#![warn(missing_docs)]

mod detail;
pub(crate) mod disk;
mod host;
mod recorder;
mod tables;

pub use detail::DetailMeter;
pub use disk::{DiskPreset, DiskSettings};
pub use recorder::{Recorder, Totals};

#[cfg(feature = "game")]
pub(crate) use tables::{camera_angles_deg, late_cause};
