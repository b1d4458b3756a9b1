//! Filling a draw list from a selection: the view, its shadow maps, what moves, and the rain.

use super::batcher::{Batcher, Purpose};
use super::coverage::Coverage;
use super::list::props_command;
use super::residents::Residents;
use super::{Batch, Cascade, DebugView, Draw, DrawList, PipelineKey, PipelineKind, Weather};
use crate::space::{Grid, Key, LayerId, Rect, flat, lifted};
use crate::stream::{Catalog, Piece, View};
use glam::DVec2;

/// How far from the camera rain and snow are drawn; `BOX_M` in shaders/precipitation.wgsl is twice this.
const PRECIPITATION_REACH_M: f64 = 24.0;
/// Additive layers cast shadows only into maps with texels finer than this.
const PROP_SHADOW_TEXEL_M: f32 = 0.5;

pub struct Scene {
    pub residents: Residents,
    catalog: Catalog,
    /// The finest level of the LOD tree.
    cells: LayerId,
    coverage: Coverage,
    shadow_casters: Vec<Piece>,
    batcher: Batcher,
}

impl Scene {
    /// `catalog` must have a LOD tree.
    pub fn new(catalog: Catalog, prop_ends: Vec<u32>) -> Self {
        let cells = catalog.layers().rfind(|&layer| catalog.spec(layer).role.is_level()).expect("there is a level");
        let (residents, coverage) = (Residents::new(catalog.spec(cells).tile_m, prop_ends), Coverage::new(&catalog));
        Self { residents, catalog, cells, coverage, shadow_casters: Vec::new(), batcher: Batcher::default() }
    }

    /// Fills in the city's part of `list`, whose camera, sky and preset are set. `visible` is `view`, culled to that
    /// camera.
    pub fn compose(&mut self, list: &mut DrawList, view: &View, visible: &[Piece]) {
        list.draws.clear();
        list.commands.clear();
        list.precipitation.clear();
        list.batches.clear();
        list.fading = visible.iter().filter(|piece| piece.dither != (0.0..1.0)).count();
        for piece in visible.iter().filter(|piece| self.residents.get(piece.from).is_some()) {
            self.coverage.add(&self.catalog, piece.part, piece.dither.end - piece.dither.start);
        }
        list.has_hole = self.coverage.take_hole(&self.catalog, view.area, &list.camera.frustum());
        let batches = self.batcher.batch(&self.catalog, &self.residents, visible, Purpose::View, list);
        list.batches.extend(batches);
        self.add_shadows(list, view);
        self.add_movers(list);
        if list.debug == DebugView::Off && list.sky.weather != Weather::Clear {
            self.add_precipitation(list);
        }
    }

    fn add_shadows(&mut self, list: &mut DrawList, view: &View) {
        let lit = list.debug == DebugView::Off && list.sky.light.max_element() > 0.0;
        let cascades_m = if lit { list.preset.cascades_m } else { &[] };
        list.shadows.truncate(cascades_m.len());
        for (number, &half_m) in cascades_m.iter().enumerate() {
            let cascade = Cascade::new(&list.camera, list.sky.toward_light, half_m, list.preset.shadow_texels);
            self.shadow_casters.clear();
            view.cull(&self.catalog, &cascade.frustum, |piece| {
                let is_too_small =
                    cascade.texel_m >= PROP_SHADOW_TEXEL_M && self.catalog.spec(piece.part.layer).role.is_additive();
                // Whichever level has most of a spot's pixels casts its shadow, so what is not loaded casts one too.
                if piece.dither.contains(&0.5) && !is_too_small {
                    self.shadow_casters.push(Piece { dither: 0.0..1.0, ..piece });
                }
            });
            let batches =
                self.batcher.batch(&self.catalog, &self.residents, &self.shadow_casters, Purpose::Shadow, list);
            if number == list.shadows.len() {
                list.shadows.push((cascade, Vec::new()));
            }
            list.shadows[number].0 = cascade;
            list.shadows[number].1.splice(.., batches);
        }
    }

    /// One batch for all that moves, which the finest shadow map shares.
    fn add_movers(&self, list: &mut DrawList) {
        list.movers.sort_by_key(|mover| mover.0);
        list.instances.clear();
        let (first, Some(base_vertex)) = (list.commands.len(), list.next_draw_as_base_vertex()) else { return };
        for run in list.movers.chunk_by(|a, b| a.0 == b.0) {
            let instances = list.instances.len() as u32..(list.instances.len() + run.len()) as u32;
            let indices = self.residents.indices_of(run[0].0);
            list.commands.extend(indices.map(|indices| props_command(indices, base_vertex, instances)));
            list.instances.extend(run.iter().map(|mover| mover.1));
        }
        if list.commands.len() > first {
            let pipeline = PipelineKey { discards: false, kind: PipelineKind::Props };
            let batch = Batch { pipeline, page: None, commands: first..list.commands.len() };
            list.draws.push(Draw { dither: [0.0, 1.0], ..Draw::default() });
            list.shadows.iter_mut().take(1).for_each(|shadow| shadow.1.push(batch.clone()));
            list.batches.push(batch);
        }
    }

    /// Each cell near the camera draws the drops that are over it, since only its map knows what shelters them.
    fn add_precipitation(&self, list: &mut DrawList) {
        let around = Rect::around(flat(list.camera.position), DVec2::splat(PRECIPITATION_REACH_M));
        for tile in Grid::covering(around, self.catalog.spec(self.cells).tile_m).tiles() {
            let key = Key { layer: self.cells, tile };
            let anchor = list.eye_from_world(lifted(self.catalog.square(key).min, 0.0)).to_array();
            let unsheltered = (0, Draw { anchor, ..self.residents.unmapped });
            let (page, draw) =
                self.residents.get(Some(key)).map_or(unsheltered, |cell| (cell.allocation.page, cell.draw(list)));
            list.precipitation.push((page, list.draws.len() as u32));
            list.draws.push(draw);
        }
    }
}
