//! How the pieces of the LOD tree become a few batches of indirect draws, each with its nearest first.

use super::pool::Allocation;
use super::residents::{Resident, Residents};
use super::{Batch, DebugView, Draw, DrawList, PipelineKey, PipelineKind};
use crate::pack::{Form, Group, Layer, MapContent, Mesh, PackedPart, PackedVertex, SurfaceKind};
use crate::space::{Bounds, Key, Tile};
use crate::stream::{Catalog, Piece};
use glam::DVec3;
use rustc_hash::FxHashMap;
use std::ops::Range;
use wgpu_types::DrawIndexedIndirectArgs;

/// A group dissolves over this last share of the distance that it is drawn to. It is as in shaders/city.wgsl.
const DISSOLVE_SHARE: f32 = 0.15;
/// A command costs about as much as this many indices, so a shorter run that has dissolved is drawn and not skipped.
const GAP_INDICES_MAX: u32 = 150;
/// A cell's own map is drawn until its texels are this many pixels wide. Its block's then shows the same.
const MAP_TEXEL_PX_MIN: f32 = 2.5;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    View,
    /// It draws nothing with an error below this.
    Shadow {
        error_min_m: f32,
    },
}

/// What must be the same for commands to share a call.
type BatchKey = (PipelineKey, usize, Option<usize>);

struct Item {
    key: BatchKey,
    distance_m: f32,
    command: DrawIndexedIndirectArgs,
}

/// Consecutive children of one tile that are drawn alike.
struct Run {
    from: Option<Key>,
    dither: Range<f32>,
    children: Range<usize>,
    bounds: Bounds,
}

#[derive(Default)]
pub(super) struct Batcher {
    items: Vec<Item>,
    /// The run that is growing, of the backdrop and then of each layer.
    open: Vec<Option<Run>>,
    /// How far each cell's own map has faded in. It is only ever looked up.
    map_fades: FxHashMap<Tile, f32>,
    /// From the eye to each child of the run in hand, once that is needed.
    child_distances_m: Vec<f32>,
}

/// What is the same for every run of a pass.
pub(super) struct Pass<'a> {
    pub catalog: &'a Catalog,
    pub residents: &'a Residents,
    pub purpose: Purpose,
}

/// A run, with what it is drawn from.
struct ResidentRun<'a> {
    run: &'a Run,
    resident: &'a Resident,
    mesh: &'a Mesh,
    allocation: &'a Allocation,
    /// From the eye to the nearest and the farthest of it.
    distances_m: [f32; 2],
    /// Of its light and of its picture: its own, or else those of the nearest ancestor that has one.
    maps: [Option<&'a Resident>; 2],
}

impl Batcher {
    /// Adds draws and commands for `pieces` to `list`, and returns the batches that they make. Props are left out.
    pub fn batch(
        &mut self,
        pass: &Pass,
        pieces: &[Piece],
        list: &mut DrawList,
    ) -> impl Iterator<Item = Batch> + use<'_> {
        self.items.clear();
        self.open.resize_with(1 + Layer::STREAMED.len(), || None);
        self.map_fades.clear();
        let maps = pieces.iter().filter(|piece| Layer::of(piece.part) == Layer::GroundMap);
        self.map_fades.extend(maps.map(|piece| (piece.part.tile, piece.dither.end)));
        pieces.iter().for_each(|piece| self.add_piece(pass, piece, list));
        for slot in 0..self.open.len() {
            self.open[slot].take().into_iter().for_each(|run| self.add_run(pass, &run, list));
        }
        // The bits of a distance, which is never negative, sort as it does.
        self.items.sort_unstable_by_key(|item| (item.key, item.distance_m.to_bits()));
        let mut end = list.commands.len();
        list.commands.extend(self.items.iter().map(|item| item.command));
        self.items.chunk_by(|a, b| a.key == b.key).map(move |items| {
            let (pipeline, page, map_page) = items[0].key;
            end += items.len();
            Batch { pipeline, page: Some(page), map_page, commands: end - items.len()..end }
        })
    }

    fn add_piece(&mut self, pass: &Pass, piece: &Piece, list: &mut DrawList) {
        let Some((resident, bounds)) = pass.residents.get(piece.from).zip(pass.catalog.bounds(piece.part)) else {
            return;
        };
        let Some((mesh, _)) = &resident.mesh else { return };
        let child = resident
            .placement
            .children
            .filter(|_| piece.from != Some(piece.part))
            .and_then(|(_, all)| all.index(piece.part.tile));
        let children = child.map_or(0..mesh.children(), |child| child..child + 1);
        match &mut self.open[piece.from.map_or(0, |key| 1 + key.layer.index())] {
            Some(run) if (run.from, &run.dither, run.children.end) == (piece.from, &piece.dither, children.start) => {
                (run.children.end, run.bounds) = (children.end, run.bounds.union(&bounds))
            }
            open => {
                let ended = open.replace(Run { from: piece.from, dither: piece.dither.clone(), children, bounds });
                ended.into_iter().for_each(|run| self.add_run(pass, &run, list));
            }
        }
    }

    fn add_run(&mut self, pass: &Pass, run: &Run, list: &mut DrawList) {
        let Some(resident @ Resident { mesh: Some((mesh, allocation)), .. }) = pass.residents.get(run.from) else {
            return;
        };
        let (eye, mut maps) = (list.camera.position, [None; 2]);
        let ancestors = run.from.into_iter().flat_map(|key| pass.catalog.lineage(key).skip(1));
        let ancestors =
            ancestors.take_while(|_| pass.purpose == Purpose::View).filter_map(|key| pass.residents.get(Some(key)));
        for owner in std::iter::once(resident).chain(ancestors) {
            owner.map.iter().for_each(|(map, _)| _ = maps[map.format.content as usize].get_or_insert(owner));
        }
        let farthest_m = (run.bounds.min - eye).abs().max((run.bounds.max - eye).abs()).length();
        let distances_m = [run.bounds.distance(eye) as f32, farthest_m as f32];
        let run = ResidentRun { run, resident, mesh, allocation, distances_m, maps };
        self.child_distances_m.clear();
        for (number, group) in mesh.groups.iter().enumerate() {
            if !matches!(pass.purpose, Purpose::Shadow { error_min_m } if !group.casts_shadow() || group.error_m < error_min_m)
            {
                self.add_group(pass, &run, number, list);
            }
        }
        self.add_imported(&run, list);
    }

    /// Adds the children of a run that are near enough for a group to show.
    fn add_group(&mut self, pass: &Pass, run: &ResidentRun, number: usize, list: &mut DrawList) {
        let (mut group, children, [nearest_m, farthest_m]) =
            (run.mesh.groups[number], run.run.children.clone(), run.distances_m);
        let (reach_m, all) = (group.error_m / list.error_per_m, run.mesh.items(number, children.clone()));
        if nearest_m >= reach_m
            || all.is_empty()
            || (group.kind() == SurfaceKind::SeaBed && list.debug == DebugView::Off && !list.is_inland)
        {
            return;
        }
        let is_paved = |other: &Group| {
            other.kind() == SurfaceKind::Paving
                && !other.casts_shadow()
                && farthest_m * list.error_per_m < other.error_m * (1.0 - DISSOLVE_SHARE)
        };
        if group.kind() == SurfaceKind::Painted && run.run.dither == (0.0..1.0) && run.mesh.groups.iter().any(is_paved)
        {
            group = Group::new(SurfaceKind::Underlay, group.casts_shadow(), group.error_m);
        }
        let gap_max = GAP_INDICES_MAX / group.form().indices_each();
        let grid = run.resident.placement.children.filter(|_| farthest_m > reach_m && all.len() as u32 > gap_max);
        let Some((layer, grid)) = grid else { return self.add_indices(pass, run, group, all, list) };
        if self.child_distances_m.is_empty() {
            let distance_m =
                |tile| pass.catalog.bounds(layer.at(tile)).map_or(0.0, |bounds| bounds.distance(list.camera.position));
            self.child_distances_m
                .extend(grid.tiles().take(children.end).skip(children.start).map(|tile| distance_m(tile) as f32));
        }
        let mut open: Option<Range<u32>> = None;
        for (place, child) in children.enumerate() {
            let own = run.mesh.items(number, child..child + 1);
            match &mut open {
                _ if own.is_empty() || self.child_distances_m[place] >= reach_m => {}
                Some(open) if own.start - open.end <= gap_max => open.end = own.end,
                _ => open.replace(own).into_iter().for_each(|ended| self.add_indices(pass, run, group, ended, list)),
            }
        }
        open.into_iter().for_each(|ended| self.add_indices(pass, run, group, ended, list));
    }

    /// While a cell's own map fades in, it shares the pixels with its block's.
    fn add_indices(&mut self, pass: &Pass, run: &ResidentRun, group: Group, indices: Range<u32>, list: &mut DrawList) {
        let ([light, picture], dither) = (run.maps, run.run.dither.clone());
        let (map, is_light) = match group.kind() {
            _ if pass.purpose != Purpose::View => (None, false),
            SurfaceKind::Water | SurfaceKind::SeaBed | SurfaceKind::Underlay => (None, false),
            SurfaceKind::Building if !list.sky.has_effects() => (None, false),
            SurfaceKind::Painted | SurfaceKind::Shore => (picture, false),
            _ if run.run.from.is_none_or(|key| Layer::of(key) <= Layer::District) => (picture, false),
            _ => (light, true),
        };
        let cell = run.run.from.filter(|&key| is_light && Layer::of(key) == Layer::Geometry);
        let own_map = cell.and_then(|cell| {
            let (fade, key) = (*self.map_fades.get(&cell.tile)?, Layer::GroundMap.at(cell.tile));
            let owner = pass.residents.get(Some(key))?;
            (owner.map?.0.texel_m() > MAP_TEXEL_PX_MIN * run.distances_m[0] * list.pixel).then_some((key, owner, fade))
        });
        let middle = dither.start + (dither.end - dither.start) * own_map.map_or(0.0, |own| own.2);
        for (key, map, dither) in [
            (own_map.map(|own| own.0), own_map.map(|own| own.1), dither.start..middle),
            (None, map, middle..dither.end),
        ] {
            if !dither.is_empty() {
                let draw = Draw { dither: [dither.start, dither.end], ..run.draw(list, key) };
                self.add_draw(
                    pass.purpose,
                    run,
                    group,
                    indices.clone(),
                    draw.with_map(map, run.resident.placement.anchor),
                    list,
                );
            }
        }
    }

    fn add_draw(
        &mut self,
        purpose: Purpose,
        run: &ResidentRun,
        group: Group,
        indices: Range<u32>,
        (mut draw, map_page): (Draw, Option<usize>),
        list: &mut DrawList,
    ) {
        let reach_m = group.error_m / list.error_per_m;
        let dissolves = purpose == Purpose::View && run.distances_m[1] > reach_m * (1.0 - DISSOLVE_SHARE);
        draw.per_reach_m = if dissolves { 1.0 / reach_m } else { 0.0 };
        let discards = purpose == Purpose::View && (dissolves || draw.dither != [0.0, 1.0]);
        if group.form() != Form::Triangles {
            let key = (PipelineKey { kind: PipelineKind::Parts, discards }, run.allocation.page, map_page);
            return self.add_parts(run, group.form(), indices, (draw, key), list);
        }
        let pipeline = match purpose {
            Purpose::View => PipelineKey::of_surface(group.kind(), discards),
            Purpose::Shadow { .. } => PipelineKey::of_surface(SurfaceKind::Building, false),
        };
        let command = DrawIndexedIndirectArgs {
            base_vertex: run.allocation.first::<PackedVertex>() as i32,
            ..run.command(list, run.mesh.first_index_word, indices)
        };
        let key = (pipeline, run.allocation.page, map_page);
        // The next group often follows the last one in memory, and only lengthens its command.
        match self.items.last_mut() {
            Some(last)
                if last.key == key
                    && last.command.first_index + last.command.index_count == command.first_index
                    && list.draws.last() == Some(&draw) =>
            {
                last.command.index_count += command.index_count
            }
            _ => {
                self.items.push(Item { key, distance_m: run.distances_m[0], command });
                list.draws.push(draw);
            }
        }
    }

    fn add_parts(
        &mut self,
        run: &ResidentRun,
        form: Form,
        parts: Range<u32>,
        (draw, key): (Draw, BatchKey),
        list: &mut DrawList,
    ) {
        const PART_WORDS: u32 = (size_of::<PackedPart>() / 4) as u32;
        let (each, first_index) = (form.indices_each(), form.first_shared_index());
        for first in parts.clone().step_by(Form::PARTS_PER_COMMAND as usize) {
            let count = (parts.end - first).min(Form::PARTS_PER_COMMAND);
            let first_word = run.allocation.first::<u32>() + run.mesh.first_part_word + first * PART_WORDS;
            let goes_on_from = |last: &&mut Item| {
                let before = last.command.index_count / each;
                let words = [first_word.wrapping_sub(before * PART_WORDS), 0, 0];
                (last.key, last.command.first_index) == (key, first_index)
                    && before + count <= Form::PARTS_PER_COMMAND
                    && list.draws.last() == Some(&Draw { words, ..draw })
            };
            if let Some(last) = self.items.last_mut().filter(goes_on_from) {
                last.command.index_count += count * each;
                continue;
            }
            let command =
                DrawIndexedIndirectArgs { index_count: count * each, first_index, ..run.command(list, 0, 0..0) };
            self.items.push(Item { key, distance_m: run.distances_m[0], command });
            list.draws.push(Draw { words: [first_word, 0, 0], ..draw });
        }
    }

    fn add_imported(&mut self, run: &ResidentRun, list: &mut DrawList) {
        let indices = run.mesh.imported_indices(run.run.children.clone());
        let Some(imported) = run.mesh.imported.as_ref().filter(|_| !indices.is_empty()) else { return };
        let pipeline =
            PipelineKey { kind: PipelineKind::Imported, discards: imported.has_gaps || run.run.dither != (0.0..1.0) };
        let (command, draw) = (run.command(list, imported.first_index_word, indices), run.draw(list, None));
        self.items.push(Item { key: (pipeline, run.allocation.page, None), distance_m: run.distances_m[0], command });
        list.draws.push(Draw { words: imported.first_words.map(|word| run.allocation.first::<u32>() + word), ..draw });
    }
}

impl ResidentRun<'_> {
    /// With no map. `map_key` is the payload that it will have one from, if that is not an ancestor.
    fn draw(&self, list: &mut DrawList, map_key: Option<Key>) -> Draw {
        Draw {
            anchor: list.eye_from_world(self.resident.placement.anchor).to_array(),
            step_m: self.mesh.step_m,
            flat_colour: list.flat_colour([self.run.from, map_key]).unwrap_or_default(),
            dither: [self.run.dither.start, self.run.dither.end],
            ..Draw::default()
        }
    }

    /// For the next draw to be added to `list`. `indices` count from `first_word` of the payload.
    fn command(&self, list: &DrawList, first_word: u32, indices: Range<u32>) -> DrawIndexedIndirectArgs {
        DrawIndexedIndirectArgs {
            index_count: indices.len() as u32,
            instance_count: 1,
            first_index: self.allocation.first::<u32>() + first_word + indices.start,
            base_vertex: 0,
            first_instance: list.draws.len() as u32,
        }
    }
}

impl Draw {
    /// With the map of `owner`, for vertices that are measured from `anchor`; and the page that the map is in.
    pub(super) fn with_map(self, owner: Option<&Resident>, anchor: DVec3) -> (Self, Option<usize>) {
        let Some((owner, (map, place))) = owner.and_then(|owner| Some((owner, owner.map?))) else {
            return (self, None);
        };
        let offset = (anchor - owner.placement.anchor).as_vec3();
        let on_map = |metres: f32| (metres / map.texel_m() + 0.5) / map.format.texels as f32;
        let per_m = 1.0 / map.texel_m() / map.format.texels as f32;
        let layer = (place.slot * map.format.planes()) as f32;
        let is_pictured = (map.format.content == MapContent::Picture).into();
        (
            Self {
                map: [on_map(offset.x - map.corner[0]), on_map(offset.z - map.corner[1]), per_m, layer],
                is_pictured,
                ..self
            },
            Some(place.page),
        )
    }
}
