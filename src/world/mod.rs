//! A pack as the streamer sees it: its catalog, what is always resident, and what a first frame needs.

mod always;
mod catalog;
mod first_view;
mod guides;

pub use always::AlwaysResident;
pub use catalog::{catalog, detail_meter};
pub use first_view::FirstView;
pub use guides::{MapTile, Occlusion, awaits_guides};
