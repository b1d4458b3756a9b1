//! 3D Tiles, versions 1.0 and 1.1: a set's tree, the content of its tiles, and what its owner should change.

mod advice;
mod branch;
mod content;
mod credit;
mod feature_table;
mod files;
mod implicit;
mod measures;
mod mesh;
mod set;
mod source;
mod survey;
mod tileset;
mod volume;

pub use advice::Advice;
pub use branch::{Branch, Opened, Refusal};
pub use content::Content;
pub use credit::Credits;
pub use files::{Missing, Name, may_be_tileset};
pub use mesh::TileMesh;
pub use set::Set;
pub use source::{Fetching, Source, Traffic, Unavailable, is_set, read_with};
pub use survey::Survey;
