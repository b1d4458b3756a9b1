//! From a recipe to a pack: `plan` lays out land and roads, `builders` and `import` put things on them, and `bake`
//! deals those to tiles and writes every level of them. Nothing here runs during play.

mod bake;
mod builders;
mod import;
mod plan;
mod polygon;
mod random;
mod styles;

pub use bake::bake;

/// Changes whenever the same recipe would bake differently, so that a cached city can be told from a fresh one.
pub const GENERATOR: u32 = 4;
