//! Dealing the built city to tiles, and writing the pack.

mod canvas;
mod cell;
mod faces;
mod ground;
mod life;
mod light;
mod mesher;
mod occluders;
mod parts;
mod prism_faces;
mod region;
mod relief;
mod sizes;
mod skyline;

use super::import::Placed;
use super::source::Source;
use crate::pack::{Layer, Recipe, Writer};
use crate::space::Tile;
use anyhow::Result;
use rayon::prelude::*;
use skyline::Skyline;
use std::io::{Seek, Write};

/// `progress` is told how many regions are done, and of how many. If it fails, the bake stops.
pub fn bake(
    recipe: &Recipe,
    source: &dyn Source,
    models: &[Placed],
    out: impl Write + Seek,
    mut progress: impl FnMut(usize, usize) -> Result<()>,
) -> Result<()> {
    let (land, mut writer) = (source.land(), Writer::new(out, recipe)?);
    let mut skyline = Skyline::new(land);
    let regions: Vec<_> = land.layout().grid(Layer::Skyline).tiles().collect();
    let batch = rayon::current_num_threads().clamp(2, 8) * 2;
    for (number, tiles) in regions.chunks(batch).enumerate() {
        progress(number * batch, regions.len())?;
        let steps = skyline.steps_per_tile;
        let bake = |&tile: &Tile| region::bake(source, models, Layer::Skyline.at(tile), steps);
        for baked in tiles.par_iter().with_max_len(1).map(bake).collect::<Result<Vec<_>>>()? {
            baked.fine.iter().try_for_each(|payload| writer.add(payload))?;
            skyline.add(baked);
        }
    }
    let (coarse, starts_with) = skyline.finish(source, models)?;
    coarse.iter().try_for_each(|payload| writer.add(payload))?;
    let _ = progress(regions.len(), regions.len());
    writer.finish(&starts_with)
}
