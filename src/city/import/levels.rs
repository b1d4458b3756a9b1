//! The models of one tile, at its level and within what it can hold.

use super::Placed;
use super::simplify::reduce;
use crate::model::{add_materials, fit_images};
use crate::pack::{ImportedData, Layer};
use glam::DVec3;
use std::sync::Arc;

/// What one tile gives to models. They share the bytes equally.
pub struct Allowance {
    /// About half a pixel, from the nearest that the level is usually seen.
    error_m: f64,
    pub mesh_bytes: usize,
    pub texture_bytes: usize,
}

pub const FINEST: Allowance = Allowance { error_m: 0.0, mesh_bytes: 28 << 20, texture_bytes: 22 << 20 };

fn allowance(level: Layer) -> Allowance {
    match level {
        Layer::Geometry => FINEST,
        Layer::Block => Allowance { error_m: 0.15, mesh_bytes: 3 << 20, texture_bytes: 1536 << 10 },
        Layer::District => Allowance { error_m: 1.0, mesh_bytes: 1 << 20, texture_bytes: 400 << 10 },
        _ => Allowance { error_m: 3.0, mesh_bytes: 1 << 20, texture_bytes: 400 << 10 },
    }
}

/// The models of one tile. A file that stands in it many times has its materials there once.
pub struct TileMaterials {
    allowance: Allowance,
    /// For each file: which it is, and the material of its first surface.
    firsts: Vec<(Arc<super::Asset>, u32)>,
}

impl TileMaterials {
    /// Adds the materials of `models`, which are all that the tile will hold, to `data`.
    pub fn add<'a>(level: Layer, models: impl Iterator<Item = &'a Placed>, data: &mut ImportedData) -> Self {
        let (mut firsts, mut allowance, mut count) = (Vec::<(Arc<_>, u32)>::new(), allowance(level), 0);
        for Placed { asset, .. } in models.inspect(|_| count += 1) {
            if !firsts.iter().any(|known| Arc::ptr_eq(&known.0, asset)) {
                firsts.push((asset.clone(), 0));
            }
        }
        allowance.mesh_bytes /= count.max(1);
        allowance.texture_bytes /= firsts.len().max(1);
        for (asset, first) in &mut firsts {
            let mut images = asset.images.clone();
            fit_images(&mut images, allowance.texture_bytes);
            *first = data.materials.len() as u32;
            add_materials(asset.surfaces.iter(), &images, data);
        }
        Self { allowance, firsts }
    }

    /// Adds the triangles of one of the models to `data`, measured from `anchor`.
    pub fn add_model(&self, model: &Placed, anchor: DVec3, data: &mut ImportedData) {
        let first_material =
            self.firsts.iter().find(|known| Arc::ptr_eq(&known.0, &model.asset)).map_or(0, |known| known.1);
        let mut surfaces = model.asset.surfaces.clone();
        reduce(&mut surfaces, (self.allowance.error_m / model.scale) as f32, self.allowance.mesh_bytes);
        for (material, mut surface) in (first_material..).zip(surfaces) {
            meshopt::optimize_vertex_cache_in_place(&mut surface.indices, surface.vertices.len());
            surface.place(&model.world_from_model.into(), anchor, material, data);
        }
    }
}
