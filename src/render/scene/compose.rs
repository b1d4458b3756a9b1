//! Filling a draw list from a selection: the view, its shadow maps, what moves, and the rain.

use super::batcher::Batcher;
use super::culling::Sides;
use super::node::MapUse;
use super::props::PropBatcher;
use super::residents::Residents;
use super::retained::Retained;
use super::runs::{Command, NodeWriter, Pass};
use super::shown::{Seen, Shown, sort_nearest_first};
use super::{DebugView, Draw, DrawList, PipelineKind, PropLevels, Shadow, Weather, shadows};
use crate::pack::{MapContent, SurfaceKind};
use crate::space::{Grid, Key, LayerId, Rect, flat, lifted};
use crate::stream::{Catalog, Selection, SourceId, View};
use glam::DVec2;

/// How far from the camera rain and snow are drawn; `BOX_M` in shaders/precipitation.wgsl is twice this.
const PRECIPITATION_REACH_M: f64 = 24.0;
/// Props cast shadows only into maps with texels finer than this.
const PROP_SHADOW_TEXEL_M: f32 = 0.5;
/// The error that a shadow map cannot show, in its texels.
const SHADOW_ERROR_TEXELS: f32 = 0.75;

/// What is kept for one source.
struct Viewer {
    source: SourceId,
    shown: Shown,
    retained: Retained,
    /// Of its view, unsorted.
    commands: Vec<Command>,
}

pub struct Scene {
    pub residents: Residents,
    catalog: Catalog,
    /// The layer of the finest maps, which say what shelters the ground from rain.
    finest_maps: LayerId,
    viewers: Vec<Viewer>,
    seen: Vec<Seen>,
    shadow_commands: Vec<Command>,
    batcher: Batcher,
    props: PropBatcher,
}

impl Scene {
    pub fn new(catalog: Catalog, finest_maps: LayerId, props: PropLevels) -> Self {
        let (residents, viewers, seen, shadow_commands, batcher) = Default::default();
        Self {
            residents,
            catalog,
            finest_maps,
            viewers,
            seen,
            shadow_commands,
            batcher,
            props: PropBatcher::new(props),
        }
    }

    pub fn props(&self) -> &PropLevels {
        &self.props.levels
    }

    /// The place of a source's viewer, which is made if need be.
    fn place_of(&mut self, source: SourceId) -> usize {
        self.viewers.iter().position(|own| own.source == source).unwrap_or_else(|| {
            let (shown, retained, commands) = Default::default();
            self.viewers.push(Viewer { source, shown, retained, commands });
            self.viewers.len() - 1
        })
    }

    /// Brings every view up to date. Call it after each update of the streamer.
    pub fn patch(&mut self, selection: &Selection) {
        selection.views().for_each(|view| _ = self.place_of(view.source));
        for Viewer { source, shown, .. } in &mut self.viewers {
            shown.patch(&self.catalog, &self.residents, selection, *source);
        }
    }

    /// Finds the nodes in the view of `list`, whose camera is set. [`Self::compose`] must come next.
    pub fn cull(&mut self, list: &DrawList, view: &View) {
        let place = self.place_of(view.source);
        self.viewers[place].shown.cull(list.camera.position, &list.sides, &mut self.seen);
        sort_nearest_first(&mut self.seen);
    }

    /// Fills in the city's part of `list`, whose sky, preset and movers are set. It must be the list that was last filled
    /// for this view, as it was left. If that was drawn, its far shadow maps `may_be_reused`.
    pub fn compose(&mut self, list: &mut DrawList, view: &View, may_be_reused: bool) {
        let (place, eye) = (self.place_of(view.source), flat(list.camera.position));
        list.open_sea_m = (eye - view.area.min).min(view.area.max - eye).min_element() as f32;
        self.add_view(place, &Pass { sides: list.sides, now_s: view.now_s(), shadow_error_m: None }, list);
        shadows::place(list, may_be_reused);
        let mut shadows = std::mem::take(&mut list.shadows);
        for (number, shadow) in shadows.iter_mut().enumerate().filter(|(_, shadow)| shadow.is_redrawn()) {
            self.add_shadow(place, shadow, number == 0, view.now_s(), list);
        }
        list.shadows = shadows;
        if list.debug == DebugView::Off && list.sky.weather != Weather::Clear {
            self.add_precipitation(list);
        }
    }

    /// Whether some of the world that is in view is not wholly drawn by `list`, which was last filled for `view`.
    pub fn has_hole(&self, list: &DrawList, view: &View) -> bool {
        if !self.catalog.layers().any(|layer| self.catalog.is_tree(layer)) {
            return list.has_hole(&self.catalog, view.area);
        }
        self.viewers.iter().any(|own| own.source == view.source && own.shown.has_hole(&self.catalog, view, list))
    }

    fn add_view(&mut self, place: usize, pass: &Pass, list: &mut DrawList) {
        let (Viewer { shown, retained, commands, .. }, eye) = (&mut self.viewers[place], list.camera.position);
        retained.begin(&self.residents, list, commands);
        list.movers.iter().for_each(|own| list.props.movers.extend_from_slice(own));
        self.props.begin(list);
        for &Seen { number, is_inside, is_one_piece, .. } in &self.seen {
            let ((anchor, written), is_inside) = (&mut shown.written[number as usize], is_inside || is_one_piece);
            let anchor = (*anchor - eye).as_vec3a();
            if is_inside && retained.can_copy(written) {
                retained.copy(written, anchor.to_array(), list, commands);
                continue;
            }
            let (node, bounds) = (&shown.nodes[number as usize], shown.bounds(number, eye));
            let block = self.residents.meshes.block(node.allocation);
            if node.groups.is_empty() {
                self.props.add_tile(pass, node, block, bounds, list);
                continue;
            }
            let start = retained.start(list, commands);
            let mut writer = NodeWriter { pass, node, block, anchor, list, commands, slack_m: f32::INFINITY };
            writer.write(bounds, is_inside);
            shown.written[number as usize].1 = retained.end(start, writer.slack_m, list, commands);
            list.nodes_written += 1;
        }
        self.props.add_movers(pass, list);
        let mut batches = std::mem::take(&mut list.batches);
        self.batcher.sort(commands, &self.residents, list, &mut batches);
        // They hide the ground, and so go before it.
        let before = batches.partition_point(|batch| batch.pipeline.kind <= PipelineKind::City(SurfaceKind::Building));
        batches.splice(before..before, self.props.finish(list));
        list.batches = batches;
    }

    fn add_shadow(&mut self, place: usize, shadow: &mut Shadow, has_movers: bool, now_s: f64, list: &mut DrawList) {
        let (sides, texel_m) = (Sides::of(shadow.cascade.clip_from_eye(&list.camera)), shadow.cascade.texel_m);
        let pass = &Pass { sides, now_s, shadow_error_m: Some(texel_m * SHADOW_ERROR_TEXELS) };
        let (shown, commands, eye) = (&self.viewers[place].shown, &mut self.shadow_commands, list.camera.position);
        shown.cull(eye, &sides, &mut self.seen);
        commands.clear();
        self.props.begin(list);
        for &Seen { number, is_inside, .. } in &self.seen {
            let (node, bounds) = (&shown.nodes[number as usize], shown.bounds(number, eye));
            let (block, anchor) =
                (self.residents.meshes.block(node.allocation), (node.placement.anchor - eye).as_vec3a());
            if !node.groups.is_empty() {
                NodeWriter { pass, node, block, anchor, list, commands, slack_m: 0.0 }.write(bounds, is_inside);
            } else if texel_m < PROP_SHADOW_TEXEL_M {
                self.props.add_tile(pass, node, block, bounds, list);
            }
        }
        if has_movers && texel_m < PROP_SHADOW_TEXEL_M {
            self.props.add_movers(pass, list);
        }
        self.batcher.sort(commands, &self.residents, list, &mut shadow.batches);
        shadow.batches.extend(self.props.finish(list));
    }

    /// Each cell near the camera draws the drops that are over it, since only its map knows what shelters them.
    fn add_precipitation(&self, list: &mut DrawList) {
        let around = Rect::around(flat(list.camera.position), DVec2::splat(PRECIPITATION_REACH_M));
        let cell_m = self.catalog.spec(self.finest_maps).tile_m;
        let mut cells = Vec::from_iter(Grid::covering(around, cell_m).tiles().map(|tile| {
            let (key, corner) = (Key { layer: self.finest_maps, tile }, lifted(tile.corner(cell_m), 0.0));
            let map = MapUse::nearest(&self.catalog, &self.residents, key, MapContent::Light, corner);
            let anchor = list.eye_from_world(corner).to_array();
            (map.map(|map| map.page), Draw { anchor, step_m: cell_m as f32, ..Draw::default() }.with_map(map.as_ref()))
        }));
        cells.sort_by_key(|cell| cell.0);
        for alike in cells.chunk_by(|a, b| a.0 == b.0) {
            let first = list.draws.len() as u32;
            list.draws.extend(alike.iter().map(|cell| cell.1));
            list.precipitation.push((alike[0].0, first..list.draws.len() as u32));
        }
    }
}
