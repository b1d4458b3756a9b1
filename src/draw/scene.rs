//! Filling a draw list from the ladder: the view, its shadow maps, what moves, and the rain.

use super::batcher::{Batcher, Purpose};
use super::coverage::Coverage;
use super::residents::{Residents, payload_of};
use super::{Batch, Cascade, DebugView, Draw, DrawList, Kind, Record, Stuff, Weather};
use crate::space::{Frustum, Grid, Layer, Layout, Rect, flat, lifted};
use crate::stream::{Piece, SourceId, Streamer};
use glam::DVec2;

/// How far from the camera rain and snow are drawn; `BOX_M` in shaders/showers.wgsl is twice this.
const SHOWER_REACH_M: f64 = 24.0;
/// Props cast shadows only into maps with texels finer than this.
const PROP_SHADOW_TEXEL_M: f32 = 0.5;

pub struct Scene {
    pub residents: Residents,
    coverage: Coverage,
    pieces: Vec<Piece>,
    batcher: Batcher,
}

impl Scene {
    pub fn new(layout: Layout, prop_ends: Vec<u32>) -> Self {
        let (residents, coverage) = (Residents::new(layout, prop_ends), Coverage::new(layout));
        Self { residents, coverage, pieces: Vec::new(), batcher: Batcher::default() }
    }

    /// Fills in the city's part of `list`, whose camera, sky and preset are set, from `source`'s ladder.
    pub fn compose(&mut self, list: &mut DrawList, streamer: &Streamer, source: SourceId) {
        list.draws.clear();
        list.records.clear();
        list.showers.clear();
        let frustum = list.camera.frustum();
        self.collect(streamer, source, &frustum, |_| true);
        list.fading = self.pieces.iter().filter(|piece| piece.dither != (0.0..1.0)).count();
        for piece in self.pieces.iter().filter(|piece| self.residents.get(payload_of(piece)).is_some()) {
            self.coverage.add(streamer.catalog(), piece.part, piece.dither.end - piece.dither.start);
        }
        list.has_hole = self.coverage.take_hole(streamer.catalog(), &frustum);
        let mut batches = std::mem::take(&mut list.batches);
        self.batcher.batch(&self.residents, &self.pieces, Purpose::View, list, &mut batches);
        list.batches = batches;

        let lit = list.debug == DebugView::Off && list.sky.light.max_element() > 0.0;
        let mut shadows = std::mem::take(&mut list.shadows);
        shadows.truncate(if lit { list.preset.cascades_m.len() } else { 0 });
        for (number, &half_m) in list.preset.cascades_m.iter().enumerate().filter(|_| lit) {
            let cascade = Cascade::new(&list.camera, list.sky.toward_light, half_m, list.preset.shadow_texels);
            if number == shadows.len() {
                shadows.push((cascade, Vec::new()));
            }
            // Whichever rung has most of a spot's pixels casts its shadow, so what is not loaded casts one too.
            let props = cascade.texel_m < PROP_SHADOW_TEXEL_M;
            let casts =
                |piece: &Piece| piece.dither.contains(&0.5) && (props || Layer::of(piece.part) != Layer::Detail);
            self.collect(streamer, source, &cascade.frustum, casts);
            self.pieces.iter_mut().for_each(|piece| piece.dither = 0.0..1.0);
            shadows[number].0 = cascade;
            self.batcher.batch(&self.residents, &self.pieces, Purpose::Shadow, list, &mut shadows[number].1);
        }
        list.shadows = shadows;
        self.add_extras(list);
        if list.debug == DebugView::Off && list.sky.weather != Weather::Clear {
            self.add_showers(list);
        }
    }

    fn collect(&mut self, streamer: &Streamer, source: SourceId, frustum: &Frustum, keep: impl Fn(&Piece) -> bool) {
        self.pieces.clear();
        streamer.pieces(source, frustum, |piece| self.pieces.extend(keep(&piece).then_some(piece)));
    }

    /// One batch for all that moves, which the finest shadow map shares.
    fn add_extras(&self, list: &mut DrawList) {
        list.extras.sort_by_key(|extra| extra.0);
        list.instances.clear();
        let (first, Some(base_vertex)) = (list.records.len(), list.next_draw_as_base_vertex()) else { return };
        for run in list.extras.chunk_by(|a, b| a.0 == b.0) {
            let record =
                |indices| Record::of_props(indices, base_vertex, list.instances.len() as u32, run.len() as u32);
            list.records.extend(self.residents.indices_of(run[0].0).map(record));
            list.instances.extend(run.iter().map(|extra| extra.1));
        }
        if list.records.len() > first {
            let batch = Batch {
                kind: Kind { discards: false, stuff: Stuff::Props },
                page: None,
                records: first..list.records.len(),
            };
            list.draws.push(Draw { dither: [0.0, 1.0], ..Draw::default() });
            list.shadows.iter_mut().take(1).for_each(|shadow| shadow.1.push(batch.clone()));
            list.batches.push(batch);
        }
    }

    /// Each cell near the camera draws the drops that are over it, since only its map knows what shelters them.
    fn add_showers(&self, list: &mut DrawList) {
        let (around, layout) =
            (Rect::around(flat(list.camera.position), DVec2::splat(SHOWER_REACH_M)), self.residents.layout);
        for key in Grid::covering(around, layout.cell_m).tiles().map(|tile| Layer::Geometry.at(tile)) {
            let anchor = list.eye_from_world(lifted(layout.anchor(key), 0.0)).to_array();
            let unsheltered = (0, Draw { anchor, map: [0.0, 0.0, layout.cell_m as f32], ..Draw::default() });
            let (page, draw) =
                self.residents.get(key).map_or(unsheltered, |cell| (cell.allocation.page, cell.draw(list)));
            list.showers.push((page, list.draws.len() as u32));
            list.draws.push(draw);
        }
    }
}
