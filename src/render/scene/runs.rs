//! The draws and commands of one node, for a view or for a shadow map.

use super::culling::{Aabb, Overlap, Sides};
use super::list::DrawnParts;
use super::node::{GroupDraw, Items, MapChoice, Node};
use super::pool::Block;
use super::{DebugView, Draw, DrawList, PipelineKey, PipelineKind};
use crate::pack::{Form, PackedVertex, SurfaceKind};
use crate::space::Bounds;
use crate::stream::Fade;
use glam::Vec3A;
use std::ops::Range;
use wgpu_types::DrawIndexedIndirectArgs;

/// A group dissolves over this last share of the distance that it is drawn to. It is as in shaders/city.wgsl.
const DISSOLVE_SHARE: f32 = 0.15;
/// A cell's own map is drawn until its texels are this many pixels wide. Its block's then shows the same.
const MAP_TEXEL_PX_MIN: f32 = 2.5;
/// Once a pixel is this wide, the detail of shop fronts has faded out.
const DISTANT_PIXEL_M: f32 = 0.5;
const WHOLE: [f32; 2] = [0.0, 1.0];

/// What is the same for every node of a pass.
pub(super) struct Pass {
    pub sides: Sides,
    /// That of the selection, which fades go by.
    pub now_s: f64,
    /// For a shadow map, the least error that it can show. `None` for a view.
    pub shadow_error_m: Option<f32>,
}

impl Pass {
    /// The error that it cannot show at a distance from the eye.
    #[inline]
    pub fn allowed_m(&self, distance_m: f32, list: &DrawList) -> f32 {
        (distance_m * list.error_per_m).max(self.shadow_error_m.unwrap_or(0.0))
    }

    /// Whichever level has most of a spot's pixels casts its shadow.
    #[inline]
    pub fn share(&self, fade: Fade) -> f32 {
        match (fade, self.shadow_error_m) {
            (Fade::Full, _) => 1.0,
            (_, Some(_)) => f32::from(fade.share(self.now_s) > 0.5),
            (_, None) => fade.share(self.now_s),
        }
    }
}

/// A command, with all that decides which call it is part of.
#[derive(Clone, Copy)]
pub(super) struct Command {
    pub arguments: DrawIndexedIndirectArgs,
    /// A [number](PipelineKey::number).
    pub pipeline: u16,
    pub page: u16,
    /// One more than its number, or 0 for none.
    pub map_page: u32,
}

/// Consecutive parts of one node that are drawn alike.
struct Run {
    parts: Range<usize>,
    dither: [f32; 2],
    bounds: Aabb,
}

/// Writes one node's draws into `list`, and its commands into `commands`.
pub(super) struct NodeWriter<'a> {
    pub pass: &'a Pass,
    pub node: &'a Node,
    pub block: &'a Block,
    /// In eye space.
    pub anchor: Vec3A,
    pub list: &'a mut DrawList,
    pub commands: &'a mut Vec<Command>,
    /// How far the eye can move before the node would be written differently.
    pub slack_m: f32,
}

impl NodeWriter<'_> {
    /// Writes the parts that the node's children have not taken. Unless it `is_inside`, each is culled.
    pub fn write(&mut self, bounds: Aabb, is_inside: bool) {
        let (node, pass, anchor, share) = (self.node, self.pass, self.anchor, self.pass.share(self.node.fade));
        if !is_inside || node.is_fading() {
            self.slack_m = 0.0;
        }
        if let Some(awaited) = &node.awaited {
            return self.write_stand_in(awaited, bounds, share);
        }
        if node.replaced[0] == 0 && is_inside {
            return self.write_run(&Run { parts: 0..node.parts.len(), dither: [0.0, share], bounds });
        }
        let mut open: Option<Run> = None;
        for (number, part) in node.parts.iter().enumerate() {
            let (from, bounds) = (part.replaced.map_or(0.0, |fade| pass.share(fade)), part.bounds.moved(anchor));
            if from >= share || (!is_inside && pass.sides.overlap(bounds) == Overlap::Outside) {
                continue;
            }
            match &mut open {
                Some(open) if open.parts.end == number && open.dither[0] == from => {
                    (open.parts.end, open.bounds) = (number + 1, open.bounds.union(bounds));
                }
                _ => {
                    let ended = open.replace(Run { parts: number..number + 1, dither: [from, share], bounds });
                    ended.iter().for_each(|ended| self.write_run(ended));
                }
            }
        }
        open.iter().for_each(|ended| self.write_run(ended));
    }

    /// A tree's node cannot draw only the part under one child. So while any child in view is not all there, all of it is
    /// drawn behind those that are. It casts no shadow, which would fall on them.
    fn write_stand_in(&mut self, awaited: &[(Bounds, Option<Fade>)], bounds: Aabb, share: f32) {
        self.slack_m = 0.0;
        if self.pass.shadow_error_m.is_none() {
            let frustum = self.list.camera.frustum();
            let seen = awaited.iter().filter(|(bounds, _)| frustum.sees(bounds));
            let from = seen.map(|(_, fade)| fade.map_or(0.0, |fade| self.pass.share(fade))).fold(1.0, f32::min);
            self.write_run(&Run { parts: 0..1, dither: [from, share], bounds });
        }
    }

    fn write_run(&mut self, run: &Run) {
        match self.pass.shadow_error_m {
            _ if run.dither[0] >= run.dither[1] => {}
            Some(_) => self.write_casters(run),
            None => self.write_view(run),
        }
    }

    fn write_casters(&mut self, run: &Run) {
        let allowed_m = self.pass.allowed_m(run.bounds.nearest_m(), self.list);
        let (node, draw) = (self.node, self.list.add_draw(self.draw(Items::Triangles)));
        for (number, group) in node.groups.iter().enumerate() {
            if group.casts_shadow && group.error_m > allowed_m {
                let (kind, draw) = match group.items {
                    Items::Triangles => (PipelineKind::City(SurfaceKind::Building), draw),
                    Items::Parts { .. } => (PipelineKind::Parts, draw),
                    Items::Imported => (PipelineKind::Imported, self.list.add_draw(self.draw(Items::Imported))),
                };
                self.add_commands(
                    group,
                    node.items(number, &run.parts),
                    draw,
                    PipelineKey::of(kind, false).number(),
                    0,
                );
            }
        }
    }

    /// Whether `distance_m` is less than `limit_m`, which stays so until the eye has moved by the difference.
    #[inline]
    fn is_within(&mut self, distance_m: f32, limit_m: f32) -> bool {
        self.slack_m = self.slack_m.min((distance_m - limit_m).abs());
        distance_m < limit_m
    }

    fn write_view(&mut self, run: &Run) {
        let (node, nearest_m, farthest_m) = (self.node, run.bounds.nearest_m(), run.bounds.farthest_m());
        let (m_per_error, m_per_pixel) = (1.0 / self.list.error_per_m, 1.0 / self.list.pixel);
        // With effects, buildings are already split by their maps, and another split would cost too many calls.
        let is_distant = !self.list.sky.has_effects() && !self.is_within(nearest_m, DISTANT_PIXEL_M * m_per_pixel);
        let own_map_share = match node.own_map.zip(node.maps[MapChoice::Own as usize]) {
            Some(((_, fade), map)) if self.is_within(nearest_m, map.texel_m / MAP_TEXEL_PX_MIN * m_per_pixel) => {
                self.pass.share(fade)
            }
            _ => 0.0,
        };
        let (is_whole, share) = (run.dither == WHOLE, run.dither[1] - run.dither[0]);
        self.list.drawn.push(DrawnParts { from: node.key, parts: run.parts.clone(), share });
        self.list.fading += usize::from(!is_whole || (own_map_share > 0.0 && own_map_share < 1.0));
        // For each choice of map, the draw that the groups which are whole share.
        let (has_effects, mut shared) = (self.list.sky.has_effects(), [None; 4]);
        for (number, group) in node.groups.iter().enumerate() {
            let (items, reach_m) = (node.items(number, &run.parts), group.error_m * m_per_error);
            if items.is_empty() || !self.is_within(nearest_m, reach_m) {
                continue;
            }
            let (mut pipelines, mut map) =
                (group.pipelines[usize::from(is_distant)], group.maps[usize::from(has_effects)]);
            if group.kind == SurfaceKind::SeaBed && self.list.debug == DebugView::Off && !self.list.is_inland {
                (self.list.open_sea_m, self.slack_m) = (self.list.open_sea_m.min(nearest_m), 0.0);
                continue;
            }
            let paved_m = node.paving_error_m * m_per_error * (1.0 - DISSOLVE_SHARE);
            if group.kind == SurfaceKind::Painted && is_whole && self.is_within(farthest_m, paved_m) {
                (pipelines[0], map) = (PipelineKey::of_surface(SurfaceKind::Underlay, false).number(), MapChoice::None);
            }
            let dissolves = !self.is_within(farthest_m, reach_m * (1.0 - DISSOLVE_SHARE));
            // While a cell's own map fades in, it shares the pixels with its block's.
            let middle = run.dither[0] + share * if map == MapChoice::Light { own_map_share } else { 0.0 };
            for (map, dither) in [(MapChoice::Own, [run.dither[0], middle]), (map, [middle, run.dither[1]])] {
                if dither[0] >= dither[1] {
                    continue;
                }
                let discards = dissolves || dither != WHOLE;
                let draw = match discards || group.items == Items::Imported {
                    true => self.add_view_draw(group, map, dither),
                    false => *shared[map as usize].get_or_insert_with(|| self.add_view_draw(group, map, dither)),
                };
                let map_page = node.maps[map as usize].map_or(0, |map| map.page as u32 + 1);
                self.add_commands(group, items.clone(), draw, pipelines[usize::from(discards)], map_page);
            }
        }
    }

    /// Whole, and with no map.
    #[inline]
    fn draw(&self, items: Items) -> Draw {
        let own_words =
            if items == Items::Imported { self.node.imported_words.1 } else { [self.node.first_words[1]; 3] };
        let (anchor, words) = (self.anchor.to_array(), own_words.map(|word| self.block.first::<u32>() + word));
        Draw { anchor, step_m: self.node.step_m, dither: WHOLE, words, ..Draw::default() }
    }

    #[inline]
    fn add_view_draw(&mut self, group: &GroupDraw, map: MapChoice, dither: [f32; 2]) -> u32 {
        let node = self.node;
        let map_key = node.own_map.filter(|_| map == MapChoice::Own).map(|(key, _)| key);
        let flat_colour = self.list.flat_colour(&node.placement, [node.key, map_key]).unwrap_or_default();
        let mut draw = Draw { dither, per_error_m: 1.0 / group.error_m, flat_colour, ..self.draw(group.items) };
        if node.awaited.is_some() || node.key.is_none() {
            draw.map[..2].copy_from_slice(&node.placement.pushed_back);
        }
        self.list.add_draw(draw.with_map(node.maps[map as usize].as_ref()))
    }

    /// A group often follows the last one in memory, and then only lengthens its command.
    #[inline(always)]
    fn add_commands(&mut self, group: &GroupDraw, mut items: Range<u32>, draw: u32, pipeline: u16, map_page: u32) {
        let (first_word, page) = (self.block.first::<u32>(), self.block.page as u16);
        let command = |index_count, first_index, base_vertex: u32| {
            let (instance_count, base_vertex) = (1, base_vertex as i32);
            let arguments =
                DrawIndexedIndirectArgs { index_count, instance_count, first_index, base_vertex, first_instance: draw };
            Command { arguments, pipeline, page, map_page }
        };
        let is_alike = |last: &&mut Command| (last.arguments.first_instance, last.pipeline) == (draw, pipeline);
        let last = self.commands.last_mut().filter(is_alike).map(|last| &mut last.arguments);
        match group.items {
            _ if items.is_empty() => {}
            Items::Imported => {
                self.commands.push(command(
                    items.len() as u32,
                    first_word + self.node.imported_words.0 + items.start,
                    0,
                ));
            }
            Items::Triangles => {
                let (first_index, base_vertex) =
                    (first_word + self.node.first_words[0] + items.start, self.block.first::<PackedVertex>());
                match last.filter(|last| last.first_index + last.index_count == first_index) {
                    Some(last) => last.index_count += items.len() as u32,
                    None => self.commands.push(command(items.len() as u32, first_index, base_vertex)),
                }
            }
            Items::Parts { indices_each, first_index } => {
                if let Some(last) = last.filter(|last| last.first_index == first_index) {
                    let first_part = last.base_vertex as u32 / Form::CORNER_NUMBERS;
                    if first_part * indices_each + last.index_count == items.start * indices_each {
                        items.start = first_part;
                        self.commands.pop();
                    }
                }
                while !items.is_empty() {
                    let count = (items.len() as u32).min(Form::PARTS_PER_COMMAND);
                    self.commands.push(command(count * indices_each, first_index, items.start * Form::CORNER_NUMBERS));
                    items.start += count;
                }
            }
        }
    }
}
