//! A model at each rung, and as collision: simplified by meshopt to an error, and then to what the tile can hold.

use super::Placed;
use super::surface::{Surface, pack_normal};
use crate::pack::{ImportedData, ImportedVertex, Skin};
use crate::space::Layer;
use glam::{DVec3, Vec3};
use image::RgbaImage;
use meshopt::{SimplifyOptions, SimplifyVertex, VertexDataAdapter};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What one tile gives to models. They share the bytes equally.
pub struct Allowance {
    /// About half a pixel, from the nearest that the rung is usually seen.
    error_m: f64,
    pub mesh_bytes: usize,
    pub texture_bytes: usize,
}

pub const FINEST: Allowance = Allowance { error_m: 0.0, mesh_bytes: 28 << 20, texture_bytes: 22 << 20 };
const COLLISION: Allowance = Allowance { error_m: 0.05, mesh_bytes: 1 << 20, texture_bytes: 0 };
/// Cutting one model's collision stops at this many triangles.
const PIECES_MAX: usize = 100_000;

fn allowance(rung: Layer) -> Allowance {
    match rung {
        Layer::Geometry => FINEST,
        Layer::Block => Allowance { error_m: 0.15, mesh_bytes: 3 << 20, texture_bytes: 1536 << 10 },
        Layer::District => Allowance { error_m: 1.0, mesh_bytes: 1 << 20, texture_bytes: 400 << 10 },
        _ => Allowance { error_m: 3.0, mesh_bytes: 1 << 20, texture_bytes: 400 << 10 },
    }
}

impl Surface {
    /// Merges vertices that are the same, and drops those that no triangle uses.
    pub fn weld(&mut self) {
        let (count, remap) = meshopt::generate_vertex_remap(&self.vertices, Some(&self.indices));
        self.indices.iter_mut().for_each(|index| *index = remap[*index as usize]);
        self.vertices = meshopt::remap_vertex_buffer(&self.vertices, count, &remap);
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.vertices[..])
            + size_of_val(&self.indices[..]) * (1 + usize::from(self.skin.has(Skin::TWO_SIDED)))
    }

    /// Marks where the texture or the colour jumps. A hard edge may be smoothed over, but these would smear.
    fn seams(&self) -> Vec<SimplifyVertex> {
        let (count, spots) =
            meshopt::generate_vertex_remap(&Vec::from_iter(self.vertices.iter().map(|v| v.position)), None);
        let mut firsts = vec![None; count];
        let mark = |(vertex, spot): (&ImportedVertex, u32)| {
            let look = (vertex.uv, vertex.colour);
            if *firsts[spot as usize].get_or_insert(look) == look {
                SimplifyVertex::None
            } else {
                SimplifyVertex::Protect
            }
        };
        self.vertices.iter().zip(spots).map(mark).collect()
    }

    /// Stops at `share` of its triangles or at `error`, whichever comes first. `roughly` heeds only the shape.
    fn simplify(&mut self, share: f64, error: f32, roughly: bool) {
        /// How much a change of normal, texture coordinate and colour counts for, as a share of the model's size.
        const WEIGHTS: [f32; 8] = [0.01, 0.01, 0.01, 0.3, 0.3, 0.1, 0.1, 0.1];
        let attributes = |ImportedVertex { normal, uv, colour, .. }: &ImportedVertex| {
            let ([x, y, z, _], [r, g, b, _]) =
                (normal.map(|n| f32::from(n) / 127.0), colour.map(|c| f32::from(c) / 255.0));
            [x, y, z, uv[0], uv[1], r, g, b]
        };
        let positions = VertexDataAdapter::new(bytemuck::cast_slice(&self.vertices), size_of::<ImportedVertex>(), 0);
        let (Ok(positions), false) = (positions, self.indices.is_empty()) else { return };
        let target = (self.indices.len() as f64 * share) as usize / 3 * 3;
        self.indices = if roughly {
            meshopt::simplify_sloppy(&self.indices, &positions, target, 1.0, None)
        } else {
            let values = Vec::from_iter(self.vertices.iter().flat_map(attributes));
            // Parts smaller than the error may go altogether, but only if that error is one that cannot be seen.
            let prune = if error < f32::MAX { SimplifyOptions::Prune } else { SimplifyOptions::None };
            let options = SimplifyOptions::ErrorAbsolute | SimplifyOptions::Permissive | prune;
            meshopt::simplify_with_attributes_and_locks(
                &self.indices,
                &positions,
                &values,
                &WEIGHTS,
                size_of_val(&WEIGHTS),
                &self.seams(),
                target,
                error,
                options,
                None,
            )
        };
        self.vertices = meshopt::optimize_vertex_fetch(&mut self.indices, &self.vertices);
    }
}

/// Takes away what is within `error`, in the model's own units, and then whatever it must to fit `bytes_max`.
pub fn reduce(surfaces: &mut [Surface], error: f32, bytes_max: usize) {
    surfaces.iter_mut().filter(|_| error > 0.0).for_each(|surface| surface.simplify(0.0, error, false));
    for round in 0.. {
        let bytes: usize = surfaces.iter().map(Surface::bytes).sum();
        if bytes <= bytes_max {
            return;
        }
        // The careful way can get stuck, on a heap of loose leaves for one. The rough way cannot.
        surfaces
            .iter_mut()
            .for_each(|surface| surface.simplify(0.9 * bytes_max as f64 / bytes as f64, f32::MAX, round >= 2));
    }
}

fn halved(image: &RgbaImage) -> RgbaImage {
    image::imageops::thumbnail(image, (image.width() / 2).max(1), (image.height() / 2).max(1))
}

/// Halves the largest image until none is too wide and all fit `bytes_max`, with their smaller copies.
pub fn fit_images(images: &mut BTreeMap<usize, RgbaImage>, bytes_max: usize) {
    for image in images.values_mut() {
        while image.width().max(image.height()) > Skin::SIDE_MAX {
            *image = halved(image);
        }
    }
    let bytes = |image: &RgbaImage| {
        Skin { size: image.dimensions().into(), ..Skin::default() }
            .levels()
            .map(|[x, y]| 4 * (x * y) as usize)
            .sum::<usize>()
    };
    while images.values().map(bytes).sum::<usize>() > bytes_max
        && let Some(largest) = images.values_mut().max_by_key(|image| image.len()).filter(|image| image.len() > 4)
    {
        *largest = halved(largest);
    }
}

/// The models of one tile. A file that stands in it many times has its skins there once.
pub struct Skins {
    allowance: Allowance,
    /// For each file: which it is, and the skin of its first surface.
    firsts: Vec<(Arc<super::Asset>, u32)>,
}

impl Skins {
    /// Adds the skins of `models`, which are all that the tile will hold, to `data`.
    pub fn add<'a>(rung: Layer, models: impl Iterator<Item = &'a Placed>, data: &mut ImportedData) -> Self {
        let (mut firsts, mut allowance, mut count) = (Vec::<(Arc<_>, u32)>::new(), allowance(rung), 0);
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
            *first = data.skins.len() as u32;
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
                data.skins.push(Skin { first_texel, size: image.dimensions().into(), ..surface.skin });
            }
        }
        Self { allowance, firsts }
    }

    /// Adds the triangles of one of the models to `data`, measured from `anchor`.
    pub fn add_model(&self, model: &Placed, anchor: DVec3, data: &mut ImportedData) {
        let first_skin =
            self.firsts.iter().find(|known| Arc::ptr_eq(&known.0, &model.asset)).map_or(0, |known| known.1);
        let mut surfaces = model.asset.surfaces.clone();
        reduce(&mut surfaces, (self.allowance.error_m / model.scale) as f32, self.allowance.mesh_bytes);
        for (skin, mut surface) in (first_skin..).zip(surfaces) {
            meshopt::optimize_vertex_cache_in_place(&mut surface.indices, surface.vertices.len());
            let (first, sides) = (data.vertices.len() as u32, 1 + usize::from(surface.skin.has(Skin::TWO_SIDED)));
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
                    skin,
                    ..*vertex
                }
            }));
        }
    }
}

impl Placed {
    fn place(&self, vertex: &ImportedVertex) -> DVec3 {
        self.world_from_model.transform_point3(Vec3::from(vertex.position).as_dvec3())
    }

    /// Its triangles are cut small so that each can go to the cell under it. A large model's ground then arrives as
    /// any other does, and not only once its middle is near.
    pub(super) fn collision(&self, longest_m: f64) -> Vec<[DVec3; 3]> {
        let mut whole = [Surface::default()];
        for surface in &self.asset.surfaces {
            let first = whole[0].vertices.len() as u32;
            whole[0].indices.extend(surface.indices.iter().map(|index| first + index));
            whole[0]
                .vertices
                .extend(surface.vertices.iter().map(|v| ImportedVertex { position: v.position, ..Default::default() }));
        }
        whole[0].weld();
        reduce(&mut whole, (COLLISION.error_m / self.scale) as f32, COLLISION.mesh_bytes);
        let corners = |triangle: &[u32; 3]| triangle.map(|index| self.place(&whole[0].vertices[index as usize]));
        let (mut open, mut small) =
            (std::collections::VecDeque::from_iter(whole[0].indices.as_chunks().0.iter().map(corners)), Vec::new());
        while let Some(mut corners) = open.pop_front() {
            let side_m = |first: usize| corners[first].distance(corners[(first + 1) % 3]);
            let longest = (0..3).max_by(|&a, &b| side_m(a).total_cmp(&side_m(b))).unwrap_or(0);
            let cut = side_m(longest) > longest_m && open.len() + small.len() < PIECES_MAX;
            corners.rotate_left(longest);
            let [a, b, c] = corners;
            if cut {
                open.extend([[a, a.midpoint(b), c], [a.midpoint(b), b, c]]);
            } else if (b - a).cross(c - a).length() > 1e-6 {
                small.push(corners);
            }
        }
        small
    }
}
