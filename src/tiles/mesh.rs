//! A tile's content as the renderer takes it.

use super::content::Content;
use super::measures::positions;
use crate::model::add_materials;
use crate::pack::{ImportedData, ImportedMaterial, ImportedVertex};
use crate::space::Bounds;
use anyhow::{Result, ensure};
use glam::{DMat4, DVec3, Vec3};

/// A payload lies in one buffer, and WebGPU promises to bind only 128 MiB of one.
const BYTES_MAX: usize = 120 << 20;

pub struct TileMesh {
    /// It is measured from the middle of the bounds.
    pub data: ImportedData,
    /// Of what it holds, in the game's space.
    pub bounds: Bounds,
}

/// At most, with each instance as a copy.
fn bytes_of(content: &Content) -> usize {
    let of_models = content.models.iter().map(|model| {
        let own = model.surfaces.iter().map(|(own, _)| size_of_val(&own.vertices[..]) + 8 * own.indices.len());
        let texel_bytes = model.images.values().map(|image| image.len() / 3 * 4).sum();
        own.sum::<usize>().saturating_mul(model.placements.len()).saturating_add(texel_bytes)
    });
    of_models.fold(content.points.len() * (size_of::<ImportedVertex>() + 24), usize::saturating_add)
}

impl TileMesh {
    /// `None` if there is nothing to draw.
    pub fn of(contents: &[Content], world_from_set: &DMat4) -> Result<Option<Self>> {
        let fits = contents.iter().map(bytes_of).fold(0, usize::saturating_add) <= BYTES_MAX;
        ensure!(fits, "with its instances it takes more memory than the limit of {} MiB", BYTES_MAX >> 20);
        let each = positions(contents).map(|at| Bounds::around(world_from_set.transform_point3(at), 0.0));
        let Some(bounds) = each.reduce(|a, b| a.union(&b)) else { return Ok(None) };
        ensure!(bounds.min.abs().max(bounds.max.abs()).cmplt(DVec3::splat(1e8)).all(), "it lies nowhere near its set");
        let mut mesh = Self { data: ImportedData::default(), bounds };
        for content in contents {
            mesh.add_models(content, world_from_set);
            mesh.add_points(content, world_from_set);
        }
        Ok(Some(mesh))
    }

    pub fn anchor(&self) -> DVec3 {
        self.bounds.min.midpoint(self.bounds.max)
    }

    fn add_models(&mut self, content: &Content, world_from_set: &DMat4) {
        let (anchor, data) = (self.anchor(), &mut self.data);
        for model in &content.models {
            let first = data.materials.len();
            add_materials(model.surfaces.iter().map(|own| &own.0), &model.images, data);
            for (material, (surface, _)) in (first..).zip(&model.surfaces) {
                // A picture with no normals is a scan's, which has its own light and shade in it.
                if surface.image.is_some() && surface.vertices.iter().all(|vertex| vertex.normal == [0; 4]) {
                    data.materials[material].flags |= ImportedMaterial::UNLIT;
                }
                for placement in &model.placements {
                    surface.place(&(*world_from_set * *placement), anchor, material as u32, data);
                }
            }
        }
    }

    fn add_points(&mut self, content: &Content, world_from_set: &DMat4) {
        if content.points.is_empty() {
            return;
        }
        // As far apart as they would be if they covered two sides of its bounds.
        let (anchor, size, data) = (self.anchor(), self.bounds.max - self.bounds.min, &mut self.data);
        let area_m2 = 2.0 * size.max_element() * (size.element_sum() - size.max_element() - size.min_element());
        let spacing_m = (area_m2 / content.points.len() as f64).sqrt() as f32;
        let (material, first_texel) = (data.materials.len() as u32, data.texels.len() as u32);
        let flags = ImportedMaterial::UNLIT;
        data.materials.push(ImportedMaterial { first_texel, size: [1, 1], flags, ..ImportedMaterial::default() });
        data.texels.push([255; 4]);
        for (&point, &colour) in content.points.iter().zip(&content.colours) {
            let position = (world_from_set.transform_point3(point) - anchor).as_vec3().into();
            data.add_point(ImportedVertex { position, uv: [spacing_m, 0.0], colour, material, normal: [0; 4] });
        }
    }

    /// Without its points, and with a two-sided triangle once.
    pub fn triangles(&self) -> impl Iterator<Item = [&ImportedVertex; 3]> {
        let mut last = None;
        let is_new = move |&&[a, b, c]: &&[u32; 3]| last.replace([a, b, c]) != Some([a, c, b]);
        let triangles =
            self.data.indices.as_chunks().0.iter().filter(|own| own[0] < ImportedData::POINT).filter(is_new);
        triangles.map(|corners| corners.map(|corner| &self.data.vertices[corner as usize]))
    }

    /// In the game's space.
    pub fn position(&self, vertex: &ImportedVertex) -> Vec3 {
        (self.anchor() + Vec3::from(vertex.position).as_dvec3()).as_vec3()
    }
}
