//! One tile's mesh as glTF. What the shaders paint, such as windows, becomes its mean colour.

use super::glb::{Corner, Glb};
use crate::pack::{
    ImportedData, ImportedMaterial, ImportedVertex, MapContent, Material, MeshData, Pattern, SEA_LEVEL_M, Vertex,
    WorldMetadata,
};
use crate::space::{Rect, lifted};
use anyhow::Result;
use glam::{DVec2, Vec2, Vec3, Vec3Swizzles};
use serde_json::{Value, json};

const WATER: [f32; 4] = [0.02, 0.1, 0.19, 1.0];
/// glTF's numbers for the ways that an [`ImportedMaterial`] wraps.
const WRAPS: [u32; 3] = [10497, 33071, 33648];

fn material(texture: Option<usize>, gloss: f32) -> Value {
    let mut material =
        json!({ "pbrMetallicRoughness": { "metallicFactor": 0, "roughnessFactor": 1.0 - gloss.clamp(0.0, 1.0) } });
    texture
        .into_iter()
        .for_each(|index| material["pbrMetallicRoughness"]["baseColorTexture"] = json!({ "index": index }));
    material
}

fn mean_colour(material: &Material, height_m: f32) -> Vec3 {
    let accent_share = match () {
        () if material.has_windows() => material.sizes[2] * material.sizes[3],
        () if material.has(Pattern::Wild) => ((-0.1 - height_m) / 0.8).clamp(0.0, 1.0),
        () => 0.0,
    };
    Vec3::from(material.colour).lerp(material.accent.into(), accent_share)
}

pub fn of_tile(mesh: &MeshData, metadata: &WorldMetadata, anchor: DVec2, extent: Rect) -> Result<Vec<u8>> {
    let (mut glb, row) =
        (Glb::default(), |vertex: &Vertex| metadata.materials.get(usize::from(vertex.shading.material)));
    // A map's outer texels lie on its edges, and a texture's half a texel inside them.
    let picture = mesh.map.as_ref().filter(|data| data.map.format.content == MapContent::Picture);
    let on_map = |spot: Vec2| {
        picture.map_or(Vec2::ZERO, |data| {
            ((spot - Vec2::from(data.map.corner)) / data.map.texel_m() + 0.5) / data.map.format.texels as f32
        })
    };
    let takes_picture = |vertex: &Vertex| picture.is_some() && row(vertex).is_some_and(|row| row.has(Pattern::Painted));
    let corner = |vertex: &Vertex| {
        let position = Vec3::from(vertex.position);
        let colour = row(vertex)
            .filter(|_| !takes_picture(vertex))
            .map_or(Vec3::ONE, |material| mean_colour(material, position.y));
        Corner {
            position,
            normal: Vec3::from_slice(&vertex.shading.normal.map(f32::from)),
            uv: on_map(position.xz()),
            colour: colour.extend(1.0).into(),
        }
    };
    let corners: Vec<_> = mesh.vertices.iter().map(corner).collect();
    let is_painted = |triangle: &[u32; 3]| takes_picture(&mesh.vertices[triangle[0] as usize]);
    let (painted, plain): (Vec<_>, Vec<_>) = mesh.indices.as_chunks().0.iter().copied().partition(is_painted);
    // The only faces that look straight up from under the sea are its bed's.
    let level =
        |corners: [Vec3; 3]| (corners[1] - corners[0]).cross(corners[2] - corners[0]).normalize_or_zero().y > 0.5;
    let is_wet = mesh
        .indices
        .as_chunks::<3>()
        .0
        .iter()
        .map(|triangle| triangle.map(|index| corners[index as usize].position))
        .any(|corners| level(corners) && corners.iter().any(|corner| f64::from(corner.y) < SEA_LEVEL_M));
    glb.primitive(&corners, plain.into_flattened(), material(None, 0.0));
    if let Some(picture) = picture.filter(|_| !painted.is_empty()) {
        let pixels = Vec::from_iter(picture.texels().into_iter().flat_map(|[r, g, b, _]| [r, g, b]));
        let texture =
            glb.texture(&pixels, [picture.map.format.texels; 2], json!({ "wrapS": WRAPS[1], "wrapT": WRAPS[1] }))?;
        glb.primitive(&corners, painted.into_flattened(), material(Some(texture), 0.0));
    }
    // The game draws no water, but shades what lies under it.
    if is_wet {
        let at = |spot: DVec2| lifted(spot - anchor, SEA_LEVEL_M).as_vec3();
        let sea =
            extent.corners().map(|spot| Corner { position: at(spot), normal: Vec3::Y, uv: Vec2::ZERO, colour: WATER });
        glb.primitive(&sea, vec![0, 2, 1, 0, 3, 2], material(None, 0.75));
    }
    add_models(&mut glb, &mesh.imported)?;
    glb.finish(lifted(anchor, 0.0), metadata.credit.as_deref())
}

fn add_models(glb: &mut Glb, ImportedData { vertices, indices, materials, texels }: &ImportedData) -> Result<()> {
    let corner = |vertex: &ImportedVertex| {
        let [red, green, blue, opacity] = vertex.colour.map(|byte| f32::from(byte) / 255.0);
        Corner {
            position: vertex.position.into(),
            normal: Vec3::from_slice(&vertex.normal.map(f32::from)),
            uv: vertex.uv.into(),
            colour: Vec3::new(red, green, blue).powf(2.2).extend(opacity).into(),
        }
    };
    let (corners, mut by_material) =
        (Vec::from_iter(vertices.iter().map(corner)), vec![Vec::<[u32; 3]>::new(); materials.len()]);
    indices
        .as_chunks()
        .0
        .iter()
        .for_each(|triangle: &[u32; 3]| by_material[vertices[triangle[0] as usize].material as usize].push(*triangle));
    let mut textures = std::collections::BTreeMap::new();
    for (source, triangles) in materials.iter().zip(by_material).filter(|(_, triangles)| !triangles.is_empty()) {
        let [wrap_s, wrap_t] = source.wrap.map(|wrap| WRAPS[usize::from(wrap).min(2)]);
        let sampler = json!({ "wrapS": wrap_s, "wrapT": wrap_t, "magFilter": if source.has(ImportedMaterial::NEAREST) { 9728 } else { 9729 } });
        let (name, pixels) = ((source.first_texel, sampler.to_string()), &texels[source.first_texel as usize..]);
        if !textures.contains_key(&name) {
            let pixels = pixels[..(source.size[0] * source.size[1]) as usize].as_flattened();
            textures.insert(name.clone(), glb.texture(pixels, source.size, sampler)?);
        }
        let mut material = material(textures.get(&name).copied(), source.gloss);
        material["doubleSided"] = source.has(ImportedMaterial::TWO_SIDED).into();
        if source.has(ImportedMaterial::BLENDED) {
            material["alphaMode"] = "BLEND".into();
        } else if source.cutoff > 0.0 {
            (material["alphaMode"], material["alphaCutoff"]) = ("MASK".into(), source.cutoff.into());
        }
        let fronts = triangles.into_iter().step_by(1 + usize::from(source.has(ImportedMaterial::TWO_SIDED)));
        glb.primitive(&corners, fronts.flatten().collect(), material);
    }
    Ok(())
}
