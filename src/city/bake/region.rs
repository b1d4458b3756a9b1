//! Every payload within one region, which is what a tile of the skyline covers. A region is the unit of baking,
//! so memory does not grow with the city.

use super::canvas::Canvas;
use super::mesher::{Mesher, owns};
use super::relief::Relief;
use super::sizes::SizeClass;
use super::{cell, life, light, occluders, skyline};
use crate::city::import::Placed;
use crate::city::land::{KERB_M, Land, STEP_M};
use crate::city::source::Source;
use crate::city::things::{Part, Things};
use crate::pack::{AlignedBuffer, Layer, MapContent, MapFormat, Packed, Refinement, encode_occluders};
use crate::space::{Bounds, Key, Rect, lifted};
use anyhow::Result;

const CELL_MAP_TEXELS: usize = 64;
const BLOCK_MAP_TEXELS: usize = 64;
const DISTRICT_MAP_TEXELS: usize = 128;
/// The error of a cell that has only its block's map, as a share of that map's texel. Light varies smoothly, so it
/// is much less than a whole one.
const MAP_ERROR_SHARE: f64 = 1.0 / 6.0;

/// Those of the maps that [`bake`] writes.
pub fn map_formats() -> [MapFormat; 3] {
    [
        (MapContent::Picture, DISTRICT_MAP_TEXELS),
        (MapContent::Light, BLOCK_MAP_TEXELS),
        (MapContent::Light, CELL_MAP_TEXELS),
    ]
    .map(|(content, texels)| MapFormat::compressed(content, texels))
}

pub struct Baked {
    /// Those of its blocks and cells, and those of its districts.
    pub fine: Vec<Packed>,
    pub coarse: Vec<Packed>,
    pub bounds: Bounds,
    /// Its ground with the roofs on, for the skyline and the map.
    pub picture: Canvas,
    /// What the skyline may show of it.
    pub tall: Things,
}

struct Baker<'a> {
    land: &'a dyn Land,
    models: &'a [Placed],
    payloads: Vec<Packed>,
    coarse: Vec<Packed>,
}

fn near(things: &Things, area: Rect) -> Things {
    let mut near = Things::default();
    near.add_near(things, &area.grown(light::REACH_M));
    near
}

/// Bakes the region of a tile of the skyline. Its picture comes back with `picture_steps` steps a side.
pub fn bake(source: &dyn Source, models: &[Placed], key: Key, picture_steps: usize) -> Result<Baked> {
    let land = source.land();
    let (layout, mut baker) = (land.layout(), Baker { land, models, payloads: Vec::new(), coarse: Vec::new() });
    let (area, square) = (layout.extent(key), layout.square(key));
    let things = source.things_in(&square.grown(light::REACH_M), models);
    // Painted larger and filtered down, so that thin roads do not break up.
    let (relief, texels) = (
        Relief::new(land, square, STEP_M),
        DISTRICT_MAP_TEXELS * (square.size().x / layout.tile_m(Layer::District)) as usize,
    );
    let mut picture = light::picture(land, &things, &relief, square, texels * 4);
    light::add_roofs(&mut picture, land, &things);
    picture = picture.halved();
    let mut bounds = Vec::new();
    for district in layout.grid(Layer::District).within(area).tiles().map(|tile| Layer::District.at(tile)) {
        let picture_error_m = skyline::picture_error_m(square.size().x / picture_steps as f64);
        bounds.push(baker.district(district, &near(&things, layout.extent(district)), &picture, picture_error_m)?);
    }
    light::add_water(&mut picture, &relief);
    while picture.steps > picture_steps {
        picture = picture.halved();
    }
    baker.payloads.sort_by_key(Packed::order);

    let Things { mut parts, mut prisms, mut slabs, .. } = things;
    let is_tall =
        |part: &Part| owns(&area, part.middle) && SizeClass::of_part(part, land.styles()).coarsest == Layer::Skyline;
    parts.retain(is_tall);
    prisms.retain(|prism| is_tall(&prism.part));
    slabs.retain(|slab| owns(&area, slab.middle()) && SizeClass::of_slab(slab).coarsest == Layer::Skyline);
    Ok(Baked {
        fine: baker.payloads,
        coarse: baker.coarse,
        bounds: bounds.into_iter().reduce(|a, b| a.union(&b)).expect("a region has a district"),
        picture,
        tall: Things { parts, prisms, slabs, ..Things::default() },
    })
}

impl Baker<'_> {
    /// Each of these returns its level's bounds in the world.
    fn district(&mut self, key: Key, things: &Things, picture: &Canvas, picture_error_m: f32) -> Result<Bounds> {
        let (land, area) = (self.land, self.land.layout().extent(key));
        let (mut mesher, mut children) = (Mesher::new(land, self.models, key), Vec::new());
        for block in land.layout().grid(Layer::Block).within(area).tiles().map(|tile| Layer::Block.at(tile)) {
            let things = near(things, land.layout().extent(block));
            children.push(self.block(block, &things)?);
            mesher.objects(&things, &land.layout().extent(block));
            mesher.ground(&things, land.layout().extent(block));
            mesher.end_child();
        }
        mesher.set_picture(picture.to_map(MapContent::Picture, area, DISTRICT_MAP_TEXELS, area.min), picture_error_m);
        let (packed, bounds) = mesher.pack(&children)?;
        let heights = encode_occluders(&occluders::of(things, &Relief::new(land, area, STEP_M)));
        self.coarse
            .extend([packed, Packed::new(Layer::Sight.at(key.tile), bounds.moved(-lifted(area.min, 0.0)), &heights)?]);
        Ok(bounds)
    }

    fn add_mesh(&mut self, mesher: Mesher, children: &[Bounds]) -> Result<Bounds> {
        let (packed, bounds) = mesher.pack(children)?;
        self.payloads.push(packed);
        Ok(bounds)
    }

    /// Adds a payload that is drawn over a cell, and returns its bounds in the world.
    /// `bounds` are measured from the cell's corner.
    fn add_over_cell(&mut self, key: Key, bounds: Bounds, error_m: f32, buffer: &AlignedBuffer) -> Result<Bounds> {
        let refinement = Refinement { error_m, top_m: bounds.max.y as f32 };
        self.payloads.push(Packed::new(key, bounds, buffer)?.with_refinement(refinement));
        Ok(bounds.moved(lifted(self.land.layout().anchor(key), 0.0)))
    }

    fn block(&mut self, key: Key, things: &Things) -> Result<Bounds> {
        let (land, area) = (self.land, self.land.layout().extent(key));
        let (mut mesher, mut children) = (Mesher::new(land, self.models, key), Vec::new());
        for tile in land.layout().grid(Layer::Geometry).within(area).tiles() {
            let square = tile.square(land.layout().cell_m);
            let things = near(things, square);
            children.push(self.cell(tile, &things)?);
            mesher.objects(&things, &square);
            mesher.ground(&things, square);
            mesher.end_child();
        }
        let light = light::light_and_weather(land, things, area, BLOCK_MAP_TEXELS - 1);
        mesher.mesh.map = light.map(|light| light.to_map(MapContent::Light, area, BLOCK_MAP_TEXELS, area.min));
        self.add_mesh(mesher, &children)
    }

    fn cell(&mut self, tile: crate::space::Tile, things: &Things) -> Result<Bounds> {
        let (land, square) = (self.land, tile.square(self.land.layout().cell_m));
        let relief = Relief::new(land, square, STEP_M);
        let (bounds, buffer) = cell::collision(things, land, self.models, &relief);
        self.payloads.push(Packed::new(Layer::Collision.at(tile), bounds, &buffer)?);
        let living = [
            life::nav(things, land.styles(), &square),
            Some(life::entities(things, &square)),
            life::audio(things, &square),
        ];
        for (layer, buffer) in [Layer::Nav, Layer::Entities, Layer::Audio].into_iter().zip(living) {
            self.payloads
                .extend(buffer.map(|buffer| Packed::new(layer.at(tile), life::bounds(&relief), &buffer)).transpose()?);
        }
        let mut children = Vec::new();
        if let Some((bounds, error_m, buffer)) = cell::detail(things, land.styles(), &square) {
            children.push(self.add_over_cell(Layer::Detail.at(tile), bounds, error_m, &buffer)?);
        }
        if let Some(light) = light::light_and_weather(land, things, square, CELL_MAP_TEXELS - 1) {
            let coarse_texel_m = land.layout().grid(Layer::Block).tile_m() / BLOCK_MAP_TEXELS as f64;
            let heights = || relief.spots().map(|spot| relief.height(spot));
            let (bottom_m, top_m) = (heights().fold(f64::MAX, f64::min), heights().fold(f64::MIN, f64::max) + KERB_M);
            let bounds = Bounds::over(square, bottom_m, top_m).moved(-lifted(square.min, 0.0));
            let (error_m, map) = (
                (coarse_texel_m * MAP_ERROR_SHARE) as f32,
                light.to_map(MapContent::Light, square, CELL_MAP_TEXELS, square.min),
            );
            children.push(self.add_over_cell(Layer::GroundMap.at(tile), bounds, error_m, &map.encode())?);
        }
        let mut mesher = Mesher::new(land, self.models, Layer::Geometry.at(tile));
        mesher.objects(things, &square);
        mesher.ground(things, square);
        mesher.end_child();
        self.add_mesh(mesher, &children)
    }
}
