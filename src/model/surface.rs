//! One glTF primitive as triangles, and its material.

use super::file::{self, File};
use super::pose::{Pose, Posed};
use super::scene::triangles_of;
use crate::pack::{ImportedData, ImportedMaterial, ImportedVertex};
use anyhow::{Context, Result, ensure};
use glam::{Affine2, DMat3, DMat4, DVec3, Vec2, Vec3, Vec4};
use gltf::accessor::DataType::{F32, U8, U16, U32};
use gltf::accessor::Dimensions;
use gltf::material::AlphaMode;
use gltf::mesh::{Mode, Semantic};
use gltf::texture::{MagFilter, WrappingMode};

/// Triangles that share a material.
#[derive(Clone, Default)]
pub struct Surface {
    pub vertices: Vec<ImportedVertex>,
    pub indices: Vec<u32>,
    /// All but where its texels are.
    pub material: ImportedMaterial,
    /// The file's image that is its base colour.
    pub image: Option<usize>,
}

fn base_colour<'a>(material: &gltf::Material<'a>) -> (Vec4, Option<gltf::texture::Info<'a>>) {
    let modern = material.pbr_metallic_roughness();
    match material.pbr_specular_glossiness() {
        Some(older) => (older.diffuse_factor().into(), older.diffuse_texture()),
        None => (modern.base_color_factor().into(), modern.base_color_texture()),
    }
}

fn pack_normal(normal: Vec3) -> [i8; 4] {
    (normal.normalize_or_zero() * 127.0).round().extend(0.0).to_array().map(|value| value as i8)
}

impl Surface {
    /// With no triangles yet.
    pub(super) fn of(material: &gltf::Material) -> Self {
        let (texture, pbr) = (base_colour(material).1.map(|info| info.texture()), material.pbr_metallic_roughness());
        let sampler = texture.as_ref().map(gltf::Texture::sampler);
        let wrap = |mode| match mode {
            WrappingMode::Repeat => 0,
            WrappingMode::ClampToEdge => 1,
            WrappingMode::MirroredRepeat => 2,
        };
        let flags = [
            (
                ImportedMaterial::NEAREST,
                sampler.as_ref().is_some_and(|sampler| sampler.mag_filter() == Some(MagFilter::Nearest)),
            ),
            (ImportedMaterial::UNLIT, material.unlit()),
            (ImportedMaterial::BLENDED, material.alpha_mode() == AlphaMode::Blend),
            (ImportedMaterial::TWO_SIDED, material.double_sided()),
        ];
        let material = ImportedMaterial {
            wrap: sampler.map_or([0; 2], |sampler| [sampler.wrap_s(), sampler.wrap_t()].map(wrap)),
            flags: flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0).sum(),
            cutoff: if material.alpha_mode() == AlphaMode::Mask { material.alpha_cutoff().unwrap_or(0.5) } else { 0.0 },
            gloss: (1.0 - pbr.roughness_factor()).clamp(0.0, 1.0) * 0.7,
            ..ImportedMaterial::default()
        };
        Self { material, image: texture.map(|texture| texture.source().index()), ..Self::default() }
    }

    /// Adds its triangles to `data`, where `transform` puts them, measured from `anchor`.
    pub fn place(&self, transform: &DMat4, anchor: DVec3, material: u32, data: &mut ImportedData) {
        let (first, turn) = (data.vertices.len() as u32, DMat3::from_mat4(*transform));
        let sides = 1 + usize::from(self.material.has(ImportedMaterial::TWO_SIDED));
        let (is_mirrored, turn) = (turn.determinant() < 0.0, turn.inverse().transpose());
        for &[a, b, c] in self.indices.as_chunks().0 {
            let [b, c] = if is_mirrored { [c, b] } else { [b, c] };
            data.indices.extend([a, b, c, a, c, b][..3 * sides].iter().map(|index| first + index));
        }
        data.vertices.extend(self.vertices.iter().map(|vertex| ImportedVertex {
            position: (transform.transform_point3(Vec3::from(vertex.position).as_dvec3()) - anchor).as_vec3().into(),
            normal: pack_normal((turn * DVec3::from_slice(&vertex.normal.map(f64::from))).as_vec3()),
            material,
            ..*vertex
        }));
    }

    /// Adds a primitive in its pose. One of points has only its vertices.
    pub(super) fn add(&mut self, file: &File, primitive: &gltf::Primitive, pose: &Pose) -> Result<()> {
        let (factor, texture) = base_colour(&primitive.material());
        let moved = texture.as_ref().and_then(gltf::texture::Info::texture_transform);
        let set =
            texture.as_ref().map(|info| moved.as_ref().and_then(|moved| moved.tex_coord()).unwrap_or(info.tex_coord()));
        // Its rotation is anticlockwise in a space whose v runs down.
        let moved = moved.map_or(Affine2::IDENTITY, |by| {
            Affine2::from_scale_angle_translation(by.scale().into(), -by.rotation(), by.offset().into())
        });
        let count = check(primitive, set)?;
        let reader = primitive.reader(|buffer| file.buffer(buffer));

        let mut uvs = set.and_then(|set| reader.read_tex_coords(set)).into_iter().flat_map(|uvs| uvs.into_f32());
        let mut colours = reader.read_colors(0).into_iter().flat_map(|colours| colours.into_rgba_f32());
        let (first, Posed { positions, normals, is_mirrored }) =
            (self.vertices.len() as u32, pose.apply(file, primitive, count)?);
        for (position, normal) in positions.into_iter().zip(normals) {
            let uv = moved.transform_point2(uvs.next().unwrap_or_default().into());
            let colour = (factor * colours.next().map_or(Vec4::ONE, Vec4::from)).clamp(Vec4::ZERO, Vec4::ONE);
            ensure!(position.abs().cmplt(Vec3::splat(1e15)).all(), "a vertex is not a number, or is absurdly far away");
            self.vertices.push(ImportedVertex {
                position: position.to_array(),
                normal: pack_normal(normal),
                uv: if uv.abs().cmplt(Vec2::splat(1e6)).all() { uv.to_array() } else { [0.0; 2] },
                colour: colour
                    .truncate()
                    .powf(1.0 / 2.2)
                    .extend(colour.w)
                    .to_array()
                    .map(|share| (share * 255.0).round() as u8),
                material: 0,
            });
        }
        let count = self.vertices.len() as u32 - first;
        let corners: Vec<u32> = match (reader.read_indices(), primitive.indices()) {
            (Some(indices), Some(accessor)) => indices.into_u32().take(accessor.count()).collect(),
            _ => (0..count).collect(),
        };
        ensure!(corners.iter().all(|&corner| corner < count), "an index is past its vertices");

        for number in 0..triangles_of(primitive) {
            let [a, b, c] = match primitive.mode() {
                Mode::TriangleStrip => [number, number + 1 + number % 2, number + 2 - number % 2],
                Mode::TriangleFan => [0, number + 1, number + 2],
                _ => [0, 1, 2].map(|corner| 3 * number + corner),
            };
            for place in if is_mirrored { [a, c, b] } else { [a, b, c] } {
                self.indices.push(first + corners.get(place).context("it has fewer indices than it says")?);
            }
        }
        Ok(())
    }
}

/// Checks each accessor that will be read, and returns how many vertices there are.
fn check(primitive: &gltf::Primitive, uv_set: Option<u32>) -> Result<usize> {
    use Dimensions::{Scalar, Vec2, Vec3, Vec4};
    let positions = primitive.get(&Semantic::Positions);
    let accessors: [(_, _, &[_], &[_]); 5] = [
        (positions.clone(), "positions", &[Vec3], &[F32]),
        (primitive.get(&Semantic::Normals), "normals", &[Vec3], &[F32]),
        (
            uv_set.and_then(|set| primitive.get(&Semantic::TexCoords(set))),
            "texture coordinates",
            &[Vec2],
            &[F32, U8, U16],
        ),
        (primitive.get(&Semantic::Colors(0)), "colours", &[Vec3, Vec4], &[F32, U8, U16]),
        (primitive.indices(), "indices", &[Scalar], &[U8, U16, U32]),
    ];
    for (accessor, name, shapes, types) in accessors {
        accessor.iter().try_for_each(|accessor| file::check(accessor, name, shapes, types))?;
    }
    Ok(positions.map_or(0, |positions| positions.count()))
}
