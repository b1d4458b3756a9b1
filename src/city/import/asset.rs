//! One file's scene, flattened to a surface for each material, standing on y = 0 around the origin.

use super::file::File;
use super::images::fit_images;
use super::levels::FINEST;
use super::simplify::reduce;
use super::surface::{Surface, triangles_of};
use anyhow::{Context, Result, ensure};
use glam::{DMat4, DVec3, Mat4, Vec3};
use image::RgbaImage;
use std::collections::BTreeMap;
use std::path::Path;

/// A mesh counts once for each node that shows it.
const TRIANGLES_MAX: usize = 10_000_000;
const VERTICES_MAX: usize = 30_000_000;
const NODES_MAX: usize = 1_000_000;
const TEXTURES_MAX: usize = 1000;

pub struct Asset {
    pub surfaces: Vec<Surface>,
    /// By their numbers in the file.
    pub images: BTreeMap<usize, RgbaImage>,
    pub size: DVec3,
}

/// Each primitive of the scene that has triangles, with its node's transform. The limits are checked here, before
/// any vertex is read.
fn shown(document: &gltf::Document) -> Result<Vec<(gltf::Primitive<'_>, DMat4)>> {
    let scene = document.default_scene().or(document.scenes().next()).context("it has no scene")?;
    let mut open = Vec::from_iter(scene.nodes().map(|node| (node, DMat4::IDENTITY)));
    let (mut found, mut nodes, mut triangles, mut vertices) = (Vec::new(), 0, 0_usize, 0_usize);
    while let Some((node, parent)) = open.pop() {
        nodes += 1 + node.children().len();
        ensure!(nodes <= 2 * NODES_MAX, "its nodes form a loop, or there are more than the limit of {NODES_MAX}");
        let transform = parent * Mat4::from_cols_array_2d(&node.transform().matrix()).as_dmat4();
        open.extend(node.children().map(|child| (child, transform)));
        for primitive in node.mesh().iter().flat_map(gltf::Mesh::primitives).filter(|part| triangles_of(part) > 0) {
            triangles = triangles.saturating_add(triangles_of(&primitive));
            vertices = vertices.saturating_add(primitive.get(&gltf::Semantic::Positions).map_or(0, |all| all.count()));
            ensure!(triangles <= TRIANGLES_MAX, "it has more triangles than the limit of {TRIANGLES_MAX}");
            ensure!(vertices <= VERTICES_MAX, "it has more vertices than the limit of {VERTICES_MAX}");
            found.push((primitive, transform));
        }
    }
    ensure!(!found.is_empty(), "its scene has no triangles");
    Ok(found)
}

impl Asset {
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let (shown, mut by_material) = (shown(&file.document)?, BTreeMap::new());
        // A surveyed model can be millions of metres from its origin, where single precision would crush it.
        let near = DMat4::from_translation(-shown[0].1.w_axis.truncate());
        for (primitive, transform) in &shown {
            let surface =
                by_material.entry(primitive.material().index()).or_insert_with(|| Surface::of(&primitive.material()));
            surface.add(&file, primitive, (near * *transform).as_mat4())?;
        }
        let mut surfaces: Vec<Surface> = by_material.into_values().collect();
        let corners =
            surfaces.iter().flat_map(|all| all.indices.iter().map(|&index| all.vertices[index as usize].position));
        let (min, max) =
            corners.fold((Vec3::MAX, Vec3::MIN), |(min, max), at| (min.min(at.into()), max.max(at.into())));
        for surface in &mut surfaces {
            let foot = min.midpoint(max).with_y(min.y);
            surface
                .vertices
                .iter_mut()
                .for_each(|vertex| vertex.position = (Vec3::from(vertex.position) - foot).into());
            surface.weld();
        }
        reduce(&mut surfaces, 0.0, FINEST.mesh_bytes);

        let (mut images, used) =
            (BTreeMap::new(), std::collections::BTreeSet::from_iter(surfaces.iter().filter_map(|s| s.image)));
        ensure!(used.len() <= TEXTURES_MAX, "it has more base-colour textures than the limit of {TEXTURES_MAX}");
        for index in used {
            images.insert(index, file.image(index)?);
            // Only loosely for now, so that the first images are not made smaller than the last.
            fit_images(&mut images, 8 * FINEST.texture_bytes);
        }
        fit_images(&mut images, FINEST.texture_bytes);
        Ok(Self { surfaces, images, size: (max - min).as_dvec3() })
    }

    pub fn triangles(&self) -> usize {
        self.surfaces.iter().map(|surface| surface.indices.len() / 3).sum()
    }
}
