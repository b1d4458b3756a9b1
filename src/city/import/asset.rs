//! One file's scene, flattened to a surface for each material, standing on y = 0 around the origin.

use super::levels::FINEST;
use super::simplify::reduce;
use crate::model::{BYTES_MAX, File, Scene, Surface, fit_images};
use crate::text::read_at_most;
use anyhow::{Context, Result, ensure};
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

fn read(path: &Path) -> Result<Vec<u8>> {
    read_at_most(path, BYTES_MAX).with_context(|| format!("cannot read {}", path.display()))
}

fn read_beside(model: &Path, uri: &str) -> Result<Vec<u8>> {
    ensure!(!uri.contains("://"), "it names {uri:.80}, but only files beside the model are read");
    let path = model.with_file_name(percent_encoding::percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/"));
    ensure!(path.is_file(), "it needs the file {}, which is not there", path.display());
    read(&path)
}

impl Asset {
    pub fn read(path: &Path) -> Result<Self> {
        let fetch = |uri: &str| read_beside(path, uri);
        let file = File::parse(&read(path)?, &fetch)?;
        let mut surfaces = Scene::of(&file)?.surfaces(&file)?;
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
            images.insert(index, file.image(index, &fetch)?);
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
