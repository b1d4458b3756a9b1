//! The payloads that wait for the whole city to be baked: the skyline, which has its tallest buildings, the map's picture,
//! and the metadata.

use super::canvas::{self, Canvas};
use super::mesher::Mesher;
use super::region;
use crate::city::import::Placed;
use crate::city::land::Land;
use crate::city::source::Source;
use crate::city::things::{Part, Things};
use crate::pack::{CityPicture, Layer, MapContent, MapFormat, Packed, WorldMetadata};
use crate::space::{Bounds, Key, lifted};
use anyhow::Result;
use glam::{DVec2, Vec4};
use rayon::prelude::*;

/// The skyline is drawn at any distance, so it shows only this many of the tallest parts, in any size of city.
const SKYLINE_PARTS: usize = 5200;
/// The coarse one is always resident.
const COARSE_SKYLINE_PARTS: usize = 600;
/// The most steps along the whole city's picture, and along one tile's.
const PICTURE_STEPS_MAX: usize = 768;
const TILE_STEPS_MAX: usize = 128;
/// The coarse skyline's picture has this many times fewer.
const COARSER_BY: usize = 4;

/// The error of drawing the ground from a picture with texels of this size. Most neighbouring texels are much alike.
pub fn picture_error_m(texel_m: f64) -> f32 {
    (texel_m / 4.0) as f32
}

/// It is gathered from each region as that is baked.
pub struct Skyline {
    pub steps_per_tile: usize,
    picture: Canvas,
    tall: Things,
    /// Of each region, in the order of the grid.
    bounds: Vec<Bounds>,
    /// The payloads of the districts. They are wanted from far off, and so are written side by side.
    coarse: Vec<Packed>,
}

impl Skyline {
    pub fn new(land: &dyn Land) -> Self {
        let grid = land.layout().grid(Layer::Skyline);
        let across = grid.count().isqrt();
        let steps_per_tile = 1 << (PICTURE_STEPS_MAX / across).min(TILE_STEPS_MAX).ilog2();
        let area = crate::space::Rect::around(DVec2::ZERO, DVec2::splat(across as f64 * grid.tile_m() / 2.0));
        let picture = Canvas::new(area, across * steps_per_tile, Vec4::ZERO);
        Self { steps_per_tile, picture, tall: Things::default(), bounds: Vec::new(), coarse: Vec::new() }
    }

    pub fn add(&mut self, region::Baked { picture, tall, bounds, coarse, .. }: region::Baked) {
        self.coarse.extend(coarse);
        self.picture.paint(picture.area, |spot, texel| {
            let at = ((spot - picture.area.min) / picture.step_m()).round();
            *texel = picture.texels[at.y as usize * (picture.steps + 1) + at.x as usize];
        });
        self.bounds.push(bounds);
        self.tall.slabs.extend(tall.slabs);
        self.tall.parts.extend(tall.parts);
        // A tall part's footing may be a short one, so parts are ranked by their object's height.
        let mut objects: Vec<_> = self.tall.parts.chunk_by(|a, b| a.middle == b.middle).collect();
        let height_m = |object: &[Part]| object.iter().map(|p| p.top_m - object[0].datum_m).fold(0.0, f64::max);
        objects.sort_by(|a, b| height_m(b).total_cmp(&height_m(a)));
        self.tall.parts = objects.into_iter().flatten().take(SKYLINE_PARTS).copied().collect();
        self.tall.prisms.extend(tall.prisms);
        self.tall.prisms.sort_by(|a, b| (b.part.top_m - b.part.datum_m).total_cmp(&(a.part.top_m - a.part.datum_m)));
        self.tall.prisms.truncate(SKYLINE_PARTS / 2);
    }

    /// A tile of the skyline and the same of the picture, with their bounds in the world.
    fn tile(&self, land: &dyn Land, models: &[Placed], key: Key, under: Bounds) -> Result<([Packed; 2], Bounds)> {
        let (square, steps) = (land.layout().square(key), self.steps_per_tile);
        let mut mesher = mesh(land, &self.tall, models, key);
        let picture_error_m = picture_error_m(self.picture.step_m() * COARSER_BY as f64);
        mesher.set_picture(self.picture.to_map(MapContent::Picture, square, steps, square.min), picture_error_m);
        let (skyline, bounds) = mesher.pack(&[under])?;
        let pixel = |at: usize| {
            let spot =
                square.min + DVec2::new((at % (steps + 1)) as f64, (at / (steps + 1)) as f64) * self.picture.step_m();
            *canvas::picture_bytes(self.picture.sample(spot)).first_chunk().expect("four is more than three")
        };
        let picture = CityPicture { pixels: (0..(steps + 1).pow(2)).map(pixel).collect() }.encode();
        let picture = Packed::new(Layer::Picture.at(key.tile), bounds.moved(-lifted(square.min, 0.0)), &picture)?;
        Ok(([skyline, picture], bounds))
    }

    /// Returns the payloads that are streamed, in the order to write them, and those that a game starts with.
    pub fn finish(self, source: &dyn Source, models: &[Placed]) -> Result<(Vec<Packed>, [Packed; 2])> {
        let land = source.land();
        let tiles = Vec::from_iter(land.layout().grid(Layer::Skyline).tiles().zip(&self.bounds));
        let tiles = tiles.par_iter().map(|&(tile, &under)| self.tile(land, models, Layer::Skyline.at(tile), under));
        let (tiles, bounds): (Vec<_>, Vec<_>) = tiles.collect::<Result<Vec<_>>>()?.into_iter().unzip();

        let tallest = Things {
            parts: self.tall.parts.iter().take(COARSE_SKYLINE_PARTS).copied().collect(),
            prisms: self.tall.prisms.iter().take(COARSE_SKYLINE_PARTS / 2).cloned().collect(),
            ..Things::default()
        };
        let (mut backdrop, picture) =
            (mesh(land, &tallest, &[], Layer::CoarseSkyline.whole()), self.picture.halved().halved());
        backdrop.mesh.map = Some(picture.to_map(MapContent::Picture, picture.area, picture.steps, DVec2::ZERO));
        let (backdrop, bounds) = backdrop.pack(&bounds)?;

        let mut map_formats = Vec::new();
        let own_formats =
            [picture.steps, self.steps_per_tile].map(|texels| MapFormat::compressed(MapContent::Picture, texels));
        for format in own_formats.into_iter().chain(region::map_formats()) {
            map_formats.extend((!map_formats.contains(&format)).then_some(format));
        }
        let (props, prop_ends) = land.styles().prop_meshes();
        let metadata = WorldMetadata {
            materials: land.styles().materials.clone(),
            props,
            prop_ends,
            stand_in_prop: Some(land.styles().prop(crate::city::site::LOOSE_LAMP)),
            map_formats,
            picture_corner: self.picture.area.min,
            picture_side_m: self.picture.area.size().x,
            ..source.metadata()
        };
        let mut streamed = Vec::from_iter(self.coarse.into_iter().chain(tiles.into_iter().flatten()));
        streamed.sort_by_key(Packed::order);
        Ok((streamed, [backdrop, Packed::new(Layer::Metadata.whole(), bounds, &metadata.encode()?)?]))
    }
}

fn mesh<'a>(land: &'a dyn Land, things: &Things, models: &'a [Placed], key: Key) -> Mesher<'a> {
    let (layout, mut mesher) = (land.layout(), Mesher::new(land, models, key));
    let (finer, children) = Layer::of(key).finer().zip(layout.children(key)).expect("a skyline has children");
    for area in children.tiles().map(|tile| layout.extent(finer.at(tile))) {
        mesher.objects(things, &area);
        mesher.ground(things, area);
        mesher.end_child();
    }
    mesher
}
