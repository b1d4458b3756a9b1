//! From a recipe to a pack. A [`Source`], which is `procedural` or `osm`, says how high the ground is and what
//! stands on it. `import` adds people's models, and `bake` deals it all to tiles and writes every level of them.
//! Nothing here runs during play.

mod bake;
mod clearing;
mod convex;
mod face;
mod furniture;
mod import;
mod land;
mod osm;
mod polygon;
mod procedural;
mod random;
mod site;
mod source;
mod styles;
mod things;

use crate::pack::Recipe;
use anyhow::{Result, ensure};
use source::Source;
use std::io::{Seek, Write};
use std::ops::ControlFlow;

/// Changes whenever the same recipe would bake differently, so that a cached city can be told from a fresh one.
pub const GENERATOR: u32 = 8;

/// Bakes `recipe` into a pack in `out`. The bytes are the same with any number of threads.
///
/// `progress` is told how many regions are done, and of how many. If it breaks, the bake stops.
pub fn bake(
    recipe: &Recipe,
    out: impl Write + Seek,
    mut progress: impl FnMut(usize, usize) -> ControlFlow<()>,
) -> Result<()> {
    let mut recipe = recipe.clone().checked()?;
    let mut report = |done, all| {
        ensure!(progress(done, all).is_continue(), "it was stopped");
        Ok(())
    };
    let source: Box<dyn Source> = match recipe.osm {
        Some(_) => {
            report(0, 1)?;
            Box::new(osm::Town::new(&mut recipe)?)
        }
        None => Box::new(procedural::Island::new(&recipe)?),
    };
    bake::bake(&recipe, &*source, &import::place_all(&recipe, source.land())?, out, report)
}
