//! Choosing the props that a pass draws, one by one, each at the level that its size on screen calls for.

use super::{Batch, DrawList, PipelineKey, PipelineKind, PropLevels, Residents};
use crate::pack::Instance;
use crate::space::{Bounds, Frustum};
use crate::stream::{Catalog, Piece};
use glam::Vec3;
use wgpu_types::DrawIndexedIndirectArgs;

/// A prop shrinks away over this last share of the distance that it is drawn to.
const SHRINK_SHARE: f32 = 0.15;
/// What moves catches the eye, and so is drawn this many times as far.
const MOVER_REACH: f32 = 2.0;

/// What one pass can see.
pub(super) struct PropView<'a> {
    pub frustum: &'a Frustum,
    /// An error below this is never seen, however near: a shadow map's texel hides it.
    pub error_min_m: f32,
}

pub(super) struct PropBatcher {
    pub levels: PropLevels,
    /// The instances so far, for each level.
    chosen: Vec<Vec<Instance>>,
}

impl PropBatcher {
    pub fn new(levels: PropLevels) -> Self {
        Self { chosen: vec![Vec::new(); levels.levels.len()], levels }
    }

    /// Takes an instance that is in eye space, if it shows. It is drawn `reach` times as far as its size says.
    fn choose(&mut self, list: &DrawList, view: &PropView, prop: usize, mut instance: Instance, reach: f32) {
        let (prop, position, scale) = (&self.levels.props[prop], Vec3::from(instance.position), instance.scale());
        let allowed_m = (position.length() * list.error_per_m).max(view.error_min_m) / scale;
        let shines = prop.has_lamp && list.sky.night > 0.0 && view.error_min_m == 0.0;
        let size = if shines { 1.0 } else { (1.0 - allowed_m / (prop.error_m * reach)) / SHRINK_SHARE };
        let bounds = || Bounds::around(list.camera.position + position.as_dvec3(), (prop.radius_m * scale).into());
        if size > 0.0 && view.frustum.sees(&bounds()) {
            let coarsest = prop.levels.clone().rfind(|&level| {
                self.levels.levels[level].error_m <= if shines { allowed_m.min(super::FINE_ERROR_M) } else { allowed_m }
            });
            instance.resize(size.min(1.0));
            self.chosen[coarsest.unwrap_or(prop.levels.start)].push(instance);
        }
    }

    /// A tile that is fading in has its props grow, so that they need no pipeline that discards pixels.
    pub fn add_tile(
        &mut self,
        list: &mut DrawList,
        view: &PropView,
        catalog: &Catalog,
        residents: &Residents,
        piece: &Piece,
    ) {
        let Some((resident, payload)) = residents.get(piece.from).zip(catalog.payload(piece.part)) else { return };
        let Some(detail) = &resident.props else { return };
        let (anchor, flat_colour) =
            (list.eye_from_world(resident.placement.anchor), list.flat_colour([piece.from, None]));
        let allowed_m = (payload.bounds.distance(list.camera.position) as f32 * list.error_per_m).max(view.error_min_m);
        let mut left = &detail.instances[..];
        for (run, scale) in detail.runs.iter().zip(&detail.scales) {
            let instances;
            (instances, left) = left.split_at(run.count as usize);
            let prop = self.levels.props.get(run.prop as usize);
            let is_replaced = list.stand_in == Some(run.prop) && list.cells_with_movers.contains(&piece.part.tile);
            if is_replaced
                || prop.is_none_or(|prop| prop.error_m * scale < allowed_m && !(prop.has_lamp && list.sky.night > 0.0))
            {
                continue;
            }
            for instance in instances {
                let (position, tint) =
                    ((anchor + Vec3::from(instance.position)).into(), flat_colour.unwrap_or(instance.tint));
                let mut instance = Instance { position, tint, ..*instance };
                instance.resize(piece.dither.end);
                self.choose(list, view, run.prop as usize, instance, 1.0);
            }
        }
    }

    pub fn add_movers(&mut self, list: &DrawList, view: &PropView) {
        list.movers.iter().for_each(|&(prop, instance)| self.choose(list, view, prop as usize, instance, MOVER_REACH));
    }

    /// Adds all that has been chosen to `list`, with one command for each level.
    pub fn finish(&mut self, list: &mut DrawList) -> Option<Batch> {
        let first = list.commands.len();
        for (level, chosen) in self.levels.levels.iter().zip(&mut self.chosen).filter(|(_, chosen)| !chosen.is_empty())
        {
            list.commands.push(DrawIndexedIndirectArgs {
                index_count: level.indices.len() as u32,
                instance_count: chosen.len() as u32,
                first_index: level.indices.start,
                base_vertex: 0,
                first_instance: list.instances.len() as u32,
            });
            list.instances.append(chosen);
        }
        let (pipeline, commands) =
            (PipelineKey { kind: PipelineKind::Props, discards: false }, first..list.commands.len());
        (!commands.is_empty()).then_some(Batch { pipeline, page: None, map_page: None, commands })
    }
}
