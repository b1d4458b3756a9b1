//! One file's scene, flattened to a surface for each material, standing on y = 0 around the origin.

use super::file::File;
use super::images::fit_images;
use super::levels::FINEST;
use super::pose::Pose;
use super::scene::Scene;
use super::simplify::reduce;
use super::surface::Surface;
use anyhow::{Result, ensure};
use glam::{DVec3, Vec3};
use image::RgbaImage;
use std::collections::BTreeMap;
use std::path::Path;

const TEXTURES_MAX: usize = 1000;

pub struct Asset {
    pub surfaces: Vec<Surface>,
    /// By their numbers in the file.
    pub images: BTreeMap<usize, RgbaImage>,
    pub size: DVec3,
}

impl Asset {
    pub fn read(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let (scene, mut by_material) = (Scene::of(&file.document)?, BTreeMap::new());
        for parts in scene.parts.chunk_by(|a, b| a.0.index() == b.0.index()) {
            let pose = Pose::of(&file, &scene, &parts[0].0)?;
            for (_, primitive) in parts {
                let material = primitive.material();
                by_material
                    .entry(material.index())
                    .or_insert_with(|| Surface::of(&material))
                    .add(&file, primitive, &pose)?;
            }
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
