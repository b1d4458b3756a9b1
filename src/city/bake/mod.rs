//! Dealing the built city to tiles, and writing the pack.

mod canvas;
mod cell;
mod district;
mod faces;
mod ground;
mod life;
mod light;
mod mesher;
mod occluders;
mod prism_faces;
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

/// `progress` is told how many districts are done, and of how many. If it fails, the bake stops.
pub fn bake(
    recipe: &Recipe,
    source: &dyn Source,
    models: &[Placed],
    out: impl Write + Seek,
    mut progress: impl FnMut(usize, usize) -> Result<()>,
) -> Result<()> {
    let (land, mut writer) = (source.land(), Writer::new(out, recipe)?);
    let mut skyline = Skyline::new(land);
    let districts: Vec<_> = land.layout().grid(Layer::District).tiles().collect();
    let batch = rayon::current_num_threads().clamp(2, 8) * 2;
    for (number, tiles) in districts.chunks(batch).enumerate() {
        progress(number * batch, districts.len())?;
        let (steps, step_m) = (skyline.steps_per_district, skyline.occluders.step_m());
        let bake = |&tile: &Tile| district::bake(source, models, Layer::District.at(tile), steps, step_m);
        for baked in tiles.par_iter().with_max_len(1).map(bake).collect::<Result<Vec<_>>>()? {
            baked.payloads.iter().try_for_each(|payload| writer.add(payload))?;
            skyline.add(baked);
        }
    }
    skyline.write(source, models, &mut writer)?;
    let _ = progress(districts.len(), districts.len());
    writer.finish()
}
