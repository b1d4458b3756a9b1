//! Every payload within one district. A district is the unit of baking, so memory does not grow with the city.

use super::canvas::Canvas;
use super::mesher::{Mesher, owns, shows};
use super::relief::Relief;
use super::{cell, life, light};
use crate::city::builders::{Things, Works};
use crate::city::import::Placed;
use crate::city::plan::{Plan, terrain::STEP_M};
use crate::pack::{Layer, Packed};
use crate::space::{Bounds, Key, Rect, lifted};
use anyhow::Result;

/// The terrain's spacing in blocks and districts.
const COARSE_STEP_M: f64 = 32.0;
/// Texels of a cell's ground map for each metre.
const CELL_TEXELS_PER_M: f64 = 2.5;
const BLOCK_MAP_STEPS: usize = 128;
const DISTRICT_MAP_STEPS: usize = 256;

pub struct Baked {
    pub payloads: Vec<Packed>,
    pub bounds: Bounds,
    /// Its ground with the roofs on, for the skyline and the map.
    pub picture: Canvas,
    /// What the skyline may show of it.
    pub tall: Things,
}

struct Baker<'a> {
    plan: &'a Plan,
    models: &'a [Placed],
    payloads: Vec<Packed>,
}

fn near(things: &Things, area: Rect) -> Things {
    let mut near = Things::default();
    near.add_near(things, &area.grown(light::REACH_M));
    near
}

/// Bakes a district. Its picture comes back with `picture_steps` steps a side.
pub fn bake(plan: &Plan, works: &Works, key: Key, picture_steps: usize) -> Result<Baked> {
    let (layout, mut baker) = (&plan.layout, Baker { plan, models: &works.models, payloads: Vec::new() });
    let (area, square) = (layout.extent(key), key.tile.square(layout.grid(Layer::District).tile_m()));
    let things = works.things_in(plan, &square.grown(light::REACH_M));
    let (mut mesher, mut children) = (Mesher::new(plan, &works.models, key), Vec::new());
    for tile in layout.grid(Layer::Block).within(area).tiles() {
        let block = Layer::Block.at(tile);
        let things = near(&things, layout.extent(block));
        children.push(baker.block(block, &things)?);
        mesher.objects(&things, &layout.extent(block));
        mesher.painted_ground(&Relief::new(&plan.terrain, layout.extent(block), COARSE_STEP_M));
        mesher.end_range();
    }
    // Painted at twice the size and halved, so that thin roads do not break up.
    let relief = Relief::new(&plan.terrain, square, STEP_M);
    let mut picture = light::picture(plan, &things, &relief, square, DISTRICT_MAP_STEPS * 2);
    picture.halved().attach(&mut mesher.mesh, square.min, light::encode_picture);
    light::add_water(&mut picture, &relief);
    light::add_roofs(&mut picture, plan, &things);
    while picture.steps > picture_steps {
        picture = picture.halved();
    }
    let bounds = baker.add_mesh(key, mesher, children)?;

    baker.payloads.sort_by_key(Packed::order);

    let Things { mut parts, mut slabs, .. } = things;
    parts.retain(|part| owns(&area, part.middle) && shows(Layer::Skyline, part.coarsest));
    slabs.retain(|slab| owns(&area, slab.middle()) && shows(Layer::Skyline, slab.coarsest));
    Ok(Baked { payloads: baker.payloads, bounds, picture, tall: Things { parts, slabs, ..Things::default() } })
}

impl Baker<'_> {
    /// Returns the mesh's bounds in the world, which are made to hold those of its `children`.
    fn add_mesh(&mut self, key: Key, mesher: Mesher, children: Vec<Bounds>) -> Result<Bounds> {
        let anchor = lifted(self.plan.layout.anchor(key), 0.0);
        let bounds = children.iter().fold(mesher.bounds().moved(anchor), |a, b| a.union(b));
        self.payloads.push(Packed::new(key, bounds.moved(-anchor), &mesher.finish())?);
        Ok(bounds)
    }

    fn block(&mut self, key: Key, things: &Things) -> Result<Bounds> {
        let (plan, area) = (self.plan, self.plan.layout.extent(key));
        let (mut mesher, mut children) = (Mesher::new(plan, self.models, key), Vec::new());
        for tile in plan.layout.grid(Layer::Geometry).within(area).tiles() {
            let square = tile.square(plan.layout.cell_m);
            let things = near(things, square);
            children.push(self.cell(tile, &things)?);
            mesher.objects(&things, &square);
            mesher.paved_ground(&things, &Relief::new(&plan.terrain, square, COARSE_STEP_M));
            mesher.end_range();
        }
        if let Some(map) = light::light_and_weather(plan, things, area, BLOCK_MAP_STEPS) {
            map.attach(&mut mesher.mesh, area.min, |texel| texel);
        }
        self.add_mesh(key, mesher, children)
    }

    fn cell(&mut self, tile: crate::space::Tile, things: &Things) -> Result<Bounds> {
        let (plan, square) = (self.plan, tile.square(self.plan.layout.cell_m));
        let relief = Relief::new(&plan.terrain, square, STEP_M);
        let (bounds, buffer) = cell::collision(things, self.models, &relief);
        self.payloads.push(Packed::new(Layer::Collision.at(tile), bounds, &buffer)?);
        let living = [life::nav(things, &square), Some(life::entities(things, &square)), life::audio(things, &square)];
        for (layer, buffer) in [Layer::Nav, Layer::Entities, Layer::Audio].into_iter().zip(living) {
            self.payloads
                .extend(buffer.map(|buffer| Packed::new(layer.at(tile), life::bounds(&relief), &buffer)).transpose()?);
        }
        let mut children = Vec::new();
        if let Some((bounds, buffer)) = cell::detail(things, &square) {
            self.payloads.push(Packed::new(Layer::Detail.at(tile), bounds, &buffer)?);
            children.push(bounds.moved(lifted(square.min, 0.0)));
        }
        let mut mesher = Mesher::new(plan, self.models, Layer::Geometry.at(tile));
        mesher.objects(things, &square);
        mesher.paved_ground(things, &relief);
        mesher.end_range();
        if let Some(map) =
            light::light_and_weather(plan, things, square, (plan.layout.cell_m * CELL_TEXELS_PER_M) as usize)
        {
            map.attach(&mut mesher.mesh, square.min, |texel| texel);
        }
        self.add_mesh(Layer::Geometry.at(tile), mesher, children)
    }
}
