//! Filling a draw list from a selection: the view, its shadow maps, what moves, and the rain.

use super::batcher::{Batcher, Pass, Purpose};
use super::coverage::Coverage;
use super::props::{PropBatcher, PropView};
use super::residents::Residents;
use super::{Batch, DebugView, Draw, DrawList, PipelineKind, PropLevels, Weather, shadows};
use crate::pack::{Layer, MapContent, SurfaceKind};
use crate::space::{Grid, Rect, flat, lifted};
use crate::stream::{Catalog, Piece, View};
use glam::DVec2;

/// How far from the camera rain and snow are drawn; `BOX_M` in shaders/precipitation.wgsl is twice this.
const PRECIPITATION_REACH_M: f64 = 24.0;
/// Props cast shadows only into maps with texels finer than this.
const PROP_SHADOW_TEXEL_M: f32 = 0.5;
/// The error that a shadow map cannot show, in its texels.
const SHADOW_ERROR_TEXELS: f32 = 0.75;

pub struct Scene {
    pub residents: Residents,
    catalog: Catalog,
    coverage: Coverage,
    shadow_casters: Vec<Piece>,
    batcher: Batcher,
    props: PropBatcher,
}

impl Scene {
    pub fn new(catalog: Catalog, props: PropLevels) -> Self {
        let (coverage, props) = (Coverage::new(&catalog), PropBatcher::new(props));
        Self {
            residents: Residents::default(),
            catalog,
            coverage,
            shadow_casters: Vec::new(),
            batcher: Batcher::default(),
            props,
        }
    }

    pub fn props(&self) -> &PropLevels {
        &self.props.levels
    }

    /// Fills in the city's part of `list`, whose camera, sky and preset are set. `visible` is `view`, culled to that
    /// camera. If the list was drawn as it stood, its far shadow maps `may_be_reused`.
    pub fn compose(&mut self, list: &mut DrawList, view: &View, visible: &[Piece], may_be_reused: bool) {
        list.draws.clear();
        list.commands.clear();
        list.instances.clear();
        list.payloads.clear();
        list.precipitation.clear();
        list.fading = visible.iter().filter(|piece| piece.dither != (0.0..1.0)).count();
        for piece in visible.iter().filter(|piece| self.residents.get(piece.from).is_some()) {
            self.coverage.add(&self.catalog, piece.part, piece.dither.end - piece.dither.start);
        }
        let frustum = list.frustum;
        list.has_hole = self.coverage.take_hole(&self.catalog, view.area, &frustum);
        let mut batches = std::mem::take(&mut list.batches);
        self.batch(
            list,
            visible,
            Purpose::View,
            Some((&PropView { frustum: &frustum, error_min_m: 0.0 }, true)),
            &mut batches,
        );
        list.batches = batches;
        self.add_shadows(list, view, may_be_reused);
        if list.debug == DebugView::Off && list.sky.weather != Weather::Clear {
            self.add_precipitation(list);
        }
    }

    /// `props` is what the pass can see of them, if it has any, and whether that includes those that move.
    fn batch(
        &mut self,
        list: &mut DrawList,
        pieces: &[Piece],
        purpose: Purpose,
        props: Option<(&PropView, bool)>,
        batches: &mut Vec<Batch>,
    ) {
        let Self { catalog, residents, .. } = self;
        batches.splice(.., self.batcher.batch(&Pass { catalog, residents, purpose }, pieces, list));
        let Some((view, with_movers)) = props else { return };
        for piece in pieces.iter().filter(|piece| Layer::of(piece.part) == Layer::Detail) {
            self.props.add_tile(list, view, catalog, residents, piece);
        }
        if with_movers {
            self.props.add_movers(list, view);
        }
        // They hide the ground, and so go before it.
        let place = batches.partition_point(|batch| batch.pipeline.kind <= PipelineKind::City(SurfaceKind::Building));
        batches.splice(place..place, self.props.finish(list));
    }

    fn add_shadows(&mut self, list: &mut DrawList, view: &View, may_be_reused: bool) {
        shadows::place(list, may_be_reused);
        let (mut shadows, mut casters) = (std::mem::take(&mut list.shadows), std::mem::take(&mut self.shadow_casters));
        for (number, shadow) in shadows.iter_mut().enumerate().filter(|(_, shadow)| shadow.is_redrawn()) {
            let cascade = &shadow.cascade;
            casters.clear();
            // Whichever level has most of a spot's pixels casts its shadow, so what is not loaded casts one too.
            view.cull(&self.catalog, &cascade.frustum, |piece| {
                casters.extend(piece.dither.contains(&0.5).then_some(Piece { dither: 0.0..1.0, ..piece }))
            });
            let error_min_m = cascade.texel_m * SHADOW_ERROR_TEXELS;
            let props = PropView { frustum: &cascade.frustum, error_min_m };
            let props = (cascade.texel_m < PROP_SHADOW_TEXEL_M).then_some((&props, number == 0));
            self.batch(list, &casters, Purpose::Shadow { error_min_m }, props, &mut shadow.batches);
        }
        (list.shadows, self.shadow_casters) = (shadows, casters);
    }

    /// Each cell near the camera draws the drops that are over it, since only its map knows what shelters them.
    fn add_precipitation(&self, list: &mut DrawList) {
        let (around, cell_m) = (
            Rect::around(flat(list.camera.position), DVec2::splat(PRECIPITATION_REACH_M)),
            self.catalog.spec(Layer::Geometry.id()).tile_m,
        );
        for tile in Grid::covering(around, cell_m).tiles() {
            let lineage = self.catalog.lineage(Layer::GroundMap.at(tile));
            let owner = lineage
                .filter_map(|key| self.residents.get(Some(key)))
                .find(|own| own.map.is_some_and(|map| map.0.format.content == MapContent::Light));
            let corner = lifted(tile.corner(cell_m), 0.0);
            let draw =
                Draw { anchor: list.eye_from_world(corner).to_array(), step_m: cell_m as f32, ..Draw::default() };
            let (draw, map_page) = draw.with_map(owner, corner);
            list.precipitation.push((map_page, list.draws.len() as u32));
            list.draws.push(draw);
        }
    }
}
