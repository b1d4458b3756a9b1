//! Telling the GPU which runs of props a pass may show. shaders/prop_culling.wgsl then culls them one by one, chooses
//! each one's level, and counts them into the commands that are made here.

use super::culling::Aabb;
use super::node::Node;
use super::pool::Block;
use super::prop_levels::LEVELS_MAX;
use super::runs::Pass;
use super::{Batch, DrawList, FINE_ERROR_M, PipelineKey, PipelineKind, PropLevels};
use crate::pack::Instance;
use bytemuck::{Pod, Zeroable};
use glam::{Mat4, Vec3};
use wgpu_types::DrawIndexedIndirectArgs;

/// What moves catches the eye, and so is drawn this many times as far.
const MOVER_REACH: f32 = 2.0;
/// As many as one dispatch may have.
const RUNS_MAX: usize = 65_535;

/// An instance as it is drawn. The GPU makes one of each prop that it chooses, and what moves is one already.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct ShownInstance {
    pub instance: Instance,
    /// How much of it has faded in, and whether it is in a tunnel, out of 255.
    pub opacity: u8,
    pub in_a_tunnel: u8,
    pub padding: [u8; 2],
}

/// Consecutive instances of one prop. This and the next two have the layouts of shaders/prop_culling.wgsl.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct InstanceRun {
    pub anchor: [f32; 3],
    /// How much of its tile has faded in. It is negative for what moves, which has each its own.
    pub opacity: f32,
    pub first_word: u32,
    pub count: u32,
    /// Its place among [`PropList::kinds`].
    pub kind: u32,
    pub flat_colour: [u8; 4],
    /// To the middle of its tile. Only [`PropList::triangles`] reads it.
    distance_m: f32,
}

/// One prop, in one pass.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PropKind {
    /// Those of the levels that may be chosen, and then the largest number there is.
    errors_m: [f32; LEVELS_MAX],
    /// The error at which it has dissolved, and the most that its level may have.
    gone_m: f32,
    allowed_max_m: f32,
    radius_m: f32,
    /// Each of those levels has a command, and this many places for its instances.
    first_command: u32,
    first_place: u32,
    places_each: u32,
    pub prop: u32,
    /// A bit for each level that any of its runs can need.
    levels: u32,
}

/// Runs of one pass that lie in one buffer.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Culling {
    sides: Mat4,
    error_per_m: f32,
    error_min_m: f32,
    first_run: u32,
    pub runs: u32,
}

/// All that the GPU is told of a frame's props.
#[derive(Clone, Debug, Default)]
pub struct PropList {
    /// Each with the page that its instances are in, or `None` for [`Self::movers`].
    pub cullings: Vec<(Option<usize>, Culling)>,
    pub runs: Vec<InstanceRun>,
    pub kinds: Vec<PropKind>,
    /// With no instances yet.
    pub commands: Vec<DrawIndexedIndirectArgs>,
    /// In eye space, and in the order of their props.
    pub movers: Vec<ShownInstance>,
    /// How many instances the commands have room for.
    pub places: u32,
}

impl PropList {
    /// One that runs every step with no instance, so that drivers compile them.
    pub fn of_nothing(command: DrawIndexedIndirectArgs) -> Self {
        let cullings = vec![(None, Culling { runs: 1, ..Zeroable::zeroed() })];
        Self { cullings, runs: vec![Zeroable::zeroed()], commands: vec![command], ..Self::default() }
    }

    pub(super) fn clear(&mut self) {
        self.cullings.clear();
        self.runs.clear();
        self.kinds.clear();
        self.commands.clear();
        self.movers.clear();
        self.places = 0;
    }

    /// Only the GPU knows the true count. This takes each prop of a tile in view to be at the tile's middle.
    pub(super) fn triangles(&self) -> u64 {
        let mut triangles = 0;
        for (page, culling) in &self.cullings {
            for run in &self.runs[culling.first_run as usize..][..culling.runs as usize] {
                let kind = &self.kinds[run.kind as usize];
                let each = |distance_m: f32| {
                    let allowed_m = (distance_m * culling.error_per_m).max(culling.error_min_m);
                    let level = kind.errors_m[1..].partition_point(|&own_m| own_m <= allowed_m.min(kind.allowed_max_m));
                    let indices = self.commands[kind.first_command as usize + level].index_count;
                    if allowed_m < kind.gone_m { u64::from(indices / 3) } else { 0 }
                };
                triangles += match page {
                    Some(_) => each(run.distance_m) * u64::from(run.count),
                    None => {
                        let own = &self.movers[run.first_word as usize * 4 / size_of::<ShownInstance>()..]
                            [..run.count as usize];
                        own.iter().map(|mover| each(Vec3::from(mover.instance.position).length())).sum()
                    }
                };
            }
        }
        triangles
    }
}

pub(super) struct PropBatcher {
    pub levels: PropLevels,
    /// For each prop, its place among the kinds, if the pass in hand has given it one.
    kinds: Vec<Option<u32>>,
    /// The pass's first kind, and its first culling.
    firsts: [usize; 2],
}

impl PropBatcher {
    pub fn new(levels: PropLevels) -> Self {
        Self { kinds: vec![None; levels.props.len()], levels, firsts: [0; 2] }
    }

    pub fn begin(&mut self, list: &DrawList) {
        self.kinds.fill(None);
        self.firsts = [list.props.kinds.len(), list.props.cullings.len()];
    }

    /// Lamps stay at night, however small they are.
    fn shines(&self, pass: &Pass, prop: u32, list: &DrawList) -> bool {
        self.levels.props[prop as usize].has_lamp && list.sky.night > 0.0 && pass.shadow_error_m.is_none()
    }

    /// With no instances yet.
    fn kind(&self, pass: &Pass, prop: u32, reach: f32, list: &DrawList) -> PropKind {
        let (own, shines) = (&self.levels.props[prop as usize], self.shines(pass, prop, list));
        let (gone_m, allowed_max_m) = if shines { (f32::MAX, FINE_ERROR_M) } else { (own.error_m * reach, f32::MAX) };
        PropKind { gone_m, allowed_max_m, radius_m: own.radius_m, prop, ..Zeroable::zeroed() }
    }

    /// The bit of the level that is chosen where an error of `allowed_m` cannot be seen.
    #[inline]
    fn level_bit(&self, kind: &PropKind, allowed_m: f32) -> u32 {
        let allowed_m = allowed_m.min(kind.allowed_max_m).min(kind.gone_m);
        let coarser = &self.levels.props[kind.prop as usize].levels[1..];
        1 << coarser.iter().take_while(|level| level.error_m <= allowed_m).count()
    }

    /// Gives the pass room for `count` more of a kind, at any of `levels`. Returns the kind's place.
    fn add_kind(&mut self, kind: PropKind, count: u32, levels: u32, list: &mut DrawList) -> u32 {
        let number = *self.kinds[kind.prop as usize].get_or_insert_with(|| {
            list.props.kinds.push(kind);
            list.props.kinds.len() as u32 - 1
        });
        let kind = &mut list.props.kinds[number as usize];
        (kind.levels, kind.places_each) = (kind.levels | levels, kind.places_each + count);
        number
    }

    fn add_run(&self, pass: &Pass, page: Option<usize>, run: InstanceRun, list: &mut DrawList) {
        let PropList { cullings, runs, .. } = &mut list.props;
        match cullings[self.firsts[1]..].last_mut() {
            Some((own, culling)) if *own == page && (culling.runs as usize) < RUNS_MAX => culling.runs += 1,
            _ => {
                let (error_per_m, error_min_m) = (list.error_per_m, pass.shadow_error_m.unwrap_or(0.0));
                let first_run = runs.len() as u32;
                cullings.push((page, Culling { sides: pass.sides.0, error_per_m, error_min_m, first_run, runs: 1 }));
            }
        }
        runs.push(run);
    }

    /// `bounds` are the tile's, in eye space.
    pub fn add_tile(&mut self, pass: &Pass, node: &Node, block: &Block, bounds: Aabb, list: &mut DrawList) {
        let (opacity, anchor) = (pass.share(node.fade), list.eye_from_world(node.placement.anchor).to_array());
        list.fading += usize::from(opacity < 1.0 && pass.shadow_error_m.is_none());
        let allowed_m = [bounds.nearest_m(), bounds.farthest_m()].map(|distance_m| pass.allowed_m(distance_m, list));
        let flat_colour = list.flat_colour(&node.placement, [node.key, None]).unwrap_or_default();
        let distance_m = bounds.middle.length();
        for run in &node.props {
            let Some(prop) = self.levels.props.get(run.prop as usize) else { continue };
            let is_too_small = prop.error_m * run.scale_max <= allowed_m[0] && !self.shines(pass, run.prop, list);
            let is_replaced = || {
                list.stand_in == Some(run.prop)
                    && node.key.is_some_and(|key| list.cells_with_movers.contains(&key.tile))
            };
            if is_too_small || is_replaced() {
                continue;
            }
            let kind = self.kind(pass, run.prop, 1.0, list);
            let [finest, coarsest] = allowed_m.map(|own_m| self.level_bit(&kind, own_m / run.scale_max));
            let kind = self.add_kind(kind, run.count, 2 * coarsest - finest, list);
            let (first_word, count) = (block.first::<u32>() + run.first_word, run.count);
            let run = InstanceRun { anchor, opacity, first_word, count, kind, flat_colour, distance_m };
            self.add_run(pass, Some(block.page), run, list);
        }
    }

    /// [`PropList::movers`] must have them already.
    pub fn add_movers(&mut self, pass: &Pass, list: &mut DrawList) {
        let mut first_word = 0;
        for prop in 0..list.movers.len() as u32 {
            let count = list.movers[prop as usize].len() as u32;
            let (kind, all) = (self.kind(pass, prop, MOVER_REACH, list), list.movers[prop as usize].iter());
            let seen = all
                .map(|own| &own.instance)
                .filter(|own| pass.sides.sees_ball(own.position.into(), kind.radius_m * own.scale()));
            let each_m = seen.map(|own| pass.allowed_m(Vec3::from(own.position).length(), list) / own.scale());
            let levels =
                each_m.filter(|&own_m| own_m < kind.gone_m).fold(0, |bits, own_m| bits | self.level_bit(&kind, own_m));
            if levels != 0 {
                let kind = self.add_kind(kind, count, levels, list);
                let run = InstanceRun { opacity: -1.0, first_word, count, kind, ..Zeroable::zeroed() };
                self.add_run(pass, None, run, list);
            }
            first_word += count * (size_of::<ShownInstance>() / 4) as u32;
        }
    }

    /// Gives each level that the pass may choose its command.
    pub fn finish(&mut self, list: &mut DrawList) -> Option<Batch> {
        let PropList { kinds, commands, places, .. } = &mut list.props;
        let first = commands.len();
        for kind in &mut kinds[self.firsts[0]..] {
            (kind.first_command, kind.first_place, kind.errors_m) = (commands.len() as u32, *places, [f32::MAX; _]);
            let levels = self.levels.props[kind.prop as usize].levels.iter().enumerate();
            let levels = levels.filter(|(number, _)| kind.levels >> number & 1 == 1);
            for (error_m, (_, level)) in kind.errors_m.iter_mut().zip(levels) {
                *error_m = level.error_m;
                commands.push(DrawIndexedIndirectArgs {
                    index_count: level.indices.len() as u32,
                    instance_count: 0,
                    first_index: level.indices.start,
                    base_vertex: 0,
                    first_instance: *places,
                });
                *places += kind.places_each;
            }
        }
        let (pipeline, commands) = (PipelineKey::of(PipelineKind::Props, true), first..commands.len());
        (!commands.is_empty()).then_some(Batch { pipeline, page: None, map_page: None, commands })
    }
}
