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

use super::import::Placed;
use super::land::Land;
use super::source::Source;
use super::things::Things;
use crate::pack::{Layer, MapContent, Packed, Recipe, Sight, WorldMetadata, Writer};
use crate::space::{Bounds, Tile};
use anyhow::Result;
use canvas::Canvas;
use glam::{DVec2, Vec4};
use mesher::Mesher;
use rayon::prelude::*;
use std::io::{Seek, Write};

/// The skyline is always resident, so it shows only this many of the tallest parts, in any size of city.
const SKYLINE_PARTS: usize = 5200;
const SKYLINE_MAP_STEPS_MAX: usize = 768;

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
        let (steps, step_m) = (skyline.steps_per_district, skyline.sight.occluders.step_m());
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

/// What is always resident, gathered from each district as it is baked.
struct Skyline {
    steps_per_district: usize,
    picture: Canvas,
    tall: Things,
    bounds: Bounds,
    sight: Sight,
}

impl Skyline {
    fn new(land: &dyn Land) -> Self {
        let grid = land.layout().grid(Layer::District);
        let districts = grid.count().isqrt();
        let steps_per_district = 1 << (SKYLINE_MAP_STEPS_MAX / districts).min(512).ilog2();
        let area = crate::space::Rect::around(DVec2::ZERO, DVec2::splat(districts as f64 * grid.tile_m() / 2.0));
        let picture = Canvas::new(area, districts * steps_per_district, Vec4::ZERO);
        Self {
            steps_per_district,
            picture,
            sight: Sight::new(*land.layout(), occluders::empty(land.layout())),
            tall: Things::default(),
            bounds: Bounds::over(land.layout().area(), 0.0, 0.0),
        }
    }

    fn add(&mut self, district: district::Baked) {
        let district::Baked { picture, tall, bounds, refinements, occluder_heights, .. } = district;
        refinements.into_iter().for_each(|(key, refinement)| self.sight.set_refinement(key, refinement));
        occluders::add(&mut self.sight.occluders, &occluder_heights);
        self.picture.paint(picture.area, |spot, texel| {
            let at = ((spot - picture.area.min) / picture.step_m()).round();
            *texel = picture.texels[at.y as usize * (picture.steps + 1) + at.x as usize];
        });
        self.bounds = self.bounds.union(&bounds);
        self.tall.slabs.extend(tall.slabs);
        self.tall.parts.extend(tall.parts);
        // A tall part's footing may be a short one, so parts are ranked by their object's height.
        let mut objects: Vec<_> = self.tall.parts.chunk_by(|a, b| a.middle == b.middle).collect();
        let height_m =
            |object: &[super::things::Part]| object.iter().map(|p| p.top_m - object[0].datum_m).fold(0.0, f64::max);
        objects.sort_by(|a, b| height_m(b).total_cmp(&height_m(a)));
        self.tall.parts = objects.into_iter().flatten().take(SKYLINE_PARTS).copied().collect();
        self.tall.prisms.extend(tall.prisms);
        self.tall.prisms.sort_by(|a, b| (b.part.top_m - b.part.datum_m).total_cmp(&(a.part.top_m - a.part.datum_m)));
        self.tall.prisms.truncate(SKYLINE_PARTS / 2);
    }

    fn write(self, source: &dyn Source, models: &[Placed], writer: &mut Writer<impl Write + Seek>) -> Result<()> {
        let (land, layout) = (source.land(), source.land().layout());

        let mut mesher = Mesher::new(land, models, Layer::Skyline.whole());
        for tile in layout.grid(Layer::District).tiles() {
            let area = layout.extent(Layer::District.at(tile));
            mesher.objects(&self.tall, &area);
            mesher.ground(&self.tall, area);
            mesher.end_child();
        }
        let (props, prop_ends) = land.styles().prop_meshes();
        let pixel = |&texel: &Vec4| *canvas::picture_bytes(texel).first_chunk().expect("four is more than three");
        let metadata = WorldMetadata {
            materials: land.styles().materials.clone(),
            props,
            prop_ends,
            stand_in_prop: Some(land.styles().prop(super::site::LOOSE_LAMP)),
            picture: self.picture.texels.iter().map(pixel).collect(),
            picture_corner: self.picture.area.min,
            picture_side_m: self.picture.area.size().x,
            ..source.metadata()
        };
        mesher.mesh.map = Some(self.picture.to_map(MapContent::Picture, self.picture.steps, DVec2::ZERO));
        writer.add(&Packed::new(Layer::Sight.whole(), self.bounds, &self.sight.encode())?)?;
        writer.add(&Packed::new(Layer::Skyline.whole(), self.bounds, &mesher.finish())?)?;
        writer.add(&Packed::new(Layer::Metadata.whole(), self.bounds, &metadata.encode()?)?)
    }
}
