//! The payloads that stand for the whole city.

use super::canvas::{self, Canvas};
use super::mesher::Mesher;
use super::{district, occluders};
use crate::city::import::Placed;
use crate::city::land::Land;
use crate::city::source::Source;
use crate::city::things::{Part, Things};
use crate::pack::{
    AlignedBuffer, CityPicture, Layer, MapContent, MapData, Packed, WorldMetadata, Writer, encode_occluders,
};
use crate::space::Bounds;
use crate::stream::Occluders;
use anyhow::Result;
use glam::{DVec2, Vec4};
use std::io::{Seek, Write};

/// The skyline is always resident, so it shows only this many of the tallest parts, in any size of city.
const SKYLINE_PARTS: usize = 5200;
/// The coarse one is fetched before the first frame.
const COARSE_SKYLINE_PARTS: usize = 600;
const SKYLINE_MAP_STEPS_MAX: usize = 768;

/// It is gathered from each district as that is baked.
pub struct Skyline {
    pub steps_per_district: usize,
    picture: Canvas,
    tall: Things,
    bounds: Bounds,
    pub occluders: Occluders,
}

impl Skyline {
    pub fn new(land: &dyn Land) -> Self {
        let grid = land.layout().grid(Layer::District);
        let districts = grid.count().isqrt();
        let steps_per_district = 1 << (SKYLINE_MAP_STEPS_MAX / districts).min(512).ilog2();
        let area = crate::space::Rect::around(DVec2::ZERO, DVec2::splat(districts as f64 * grid.tile_m() / 2.0));
        let picture = Canvas::new(area, districts * steps_per_district, Vec4::ZERO);
        Self {
            steps_per_district,
            picture,
            occluders: occluders::empty(land.layout()),
            tall: Things::default(),
            bounds: Bounds::over(land.layout().area(), 0.0, 0.0),
        }
    }

    pub fn add(&mut self, district: district::Baked) {
        let district::Baked { picture, tall, bounds, occluder_heights, .. } = district;
        occluders::add(&mut self.occluders, &occluder_heights);
        self.picture.paint(picture.area, |spot, texel| {
            let at = ((spot - picture.area.min) / picture.step_m()).round();
            *texel = picture.texels[at.y as usize * (picture.steps + 1) + at.x as usize];
        });
        self.bounds = self.bounds.union(&bounds);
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

    /// What a game starts with comes last, and lies together so that one read can take it.
    pub fn write(self, source: &dyn Source, models: &[Placed], writer: &mut Writer<impl Write + Seek>) -> Result<()> {
        let land = source.land();
        let [map, coarse_map] = [&self.picture, &self.picture.halved()]
            .map(|picture| picture.to_map(MapContent::Picture, picture.steps, DVec2::ZERO));
        let tallest = Things {
            parts: self.tall.parts.iter().take(COARSE_SKYLINE_PARTS).copied().collect(),
            prisms: self.tall.prisms.iter().take(COARSE_SKYLINE_PARTS / 2).cloned().collect(),
            ..Things::default()
        };
        let (props, prop_ends) = land.styles().prop_meshes();
        let pixel = |&texel: &Vec4| *canvas::picture_bytes(texel).first_chunk().expect("four is more than three");
        let metadata = WorldMetadata {
            materials: land.styles().materials.clone(),
            props,
            prop_ends,
            stand_in_prop: Some(land.styles().prop(crate::city::site::LOOSE_LAMP)),
            map_formats: [map.map.format, coarse_map.map.format].into_iter().chain(district::map_formats()).collect(),
            picture_corner: self.picture.area.min,
            picture_side_m: self.picture.area.size().x,
            ..source.metadata()
        };
        let payloads = [
            (Layer::Skyline, mesh(land, &self.tall, models, map)),
            (Layer::Picture, CityPicture { pixels: self.picture.texels.iter().map(pixel).collect() }.encode()),
            (Layer::CoarseSkyline, mesh(land, &tallest, &[], coarse_map)),
            (Layer::Sight, encode_occluders(&self.occluders)),
            (Layer::Metadata, metadata.encode()?),
        ];
        payloads.iter().try_for_each(|(layer, buffer)| writer.add(&Packed::new(layer.whole(), self.bounds, buffer)?))
    }
}

/// Both skylines have the same ground, which is what the districts' edges are made to meet.
fn mesh(land: &dyn Land, things: &Things, models: &[Placed], map: MapData) -> AlignedBuffer {
    let mut mesher = Mesher::new(land, models, Layer::Skyline.whole());
    for tile in land.layout().grid(Layer::District).tiles() {
        let area = land.layout().extent(Layer::District.at(tile));
        mesher.objects(things, &area);
        mesher.ground(things, area);
        mesher.end_child();
    }
    mesher.mesh.map = Some(map);
    mesher.finish()
}
