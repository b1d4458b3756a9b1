//! The models of one tile, at its level and within what it can hold.

use super::Placed;
use super::images::{fit_images, halved};
use super::simplify::reduce;
use super::surface::pack_normal;
use crate::pack::{ImportedData, ImportedMaterial, ImportedVertex, Layer};
use glam::DVec3;
use image::RgbaImage;
use std::collections::BTreeMap;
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
            let (mut images, mut first_texels) = (asset.images.clone(), BTreeMap::new());
            fit_images(&mut images, allowance.texture_bytes);
            *first = data.materials.len() as u32;
            for surface in &asset.surfaces {
                let white = RgbaImage::from_pixel(1, 1, [255; 4].into());
                let image = surface.image.map_or(&white, |index| &images[&index]);
                let first_texel = *first_texels.entry(surface.image).or_insert_with(|| {
                    let first = data.texels.len() as u32;
                    let levels =
                        std::iter::successors(Some(image.clone()), |level| (level.len() > 4).then(|| halved(level)));
                    levels.for_each(|level| data.texels.extend(level.as_chunks().0));
                    first
                });
                data.materials.push(ImportedMaterial {
                    first_texel,
                    size: image.dimensions().into(),
                    ..surface.material
                });
            }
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
            let (first, sides) =
                (data.vertices.len() as u32, 1 + usize::from(surface.material.has(ImportedMaterial::TWO_SIDED)));
            let triangles = surface
                .indices
                .as_chunks()
                .0
                .iter()
                .flat_map(|&[a, b, c]| [[a, b, c], [a, c, b]].into_iter().take(sides));
            data.indices.extend(triangles.flatten().map(|index| first + index));
            data.vertices.extend(surface.vertices.iter().map(|vertex| {
                let normal = DVec3::from_slice(&vertex.normal.map(f64::from));
                ImportedVertex {
                    position: (model.place(vertex) - anchor).as_vec3().to_array(),
                    normal: pack_normal(model.world_from_model.transform_vector3(normal).as_vec3()),
                    material,
                    ..*vertex
                }
            }));
        }
    }
}
