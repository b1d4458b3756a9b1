//! Building a GLB file of one mesh, a primitive at a time.

use anyhow::Result;
use bytemuck::{Pod, Zeroable, cast_slice};
use glam::{DVec3, Vec2, Vec3, Vec4};
use image::ImageEncoder;
use serde_json::{Value, json};

const FLOAT: u32 = 5126;
const VERTICES: u32 = 34962;
const INDICES: u32 = 34963;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Corner {
    pub position: Vec3,
    /// Zero if it has none.
    pub normal: Vec3,
    pub uv: Vec2,
    /// Linear, with its opacity.
    pub colour: [f32; 4],
}

#[derive(Default)]
pub struct Glb {
    binary: Vec<u8>,
    /// Each top-level array, by its name.
    lists: serde_json::Map<String, Value>,
    primitives: Vec<Value>,
}

impl Glb {
    /// Returns its number in the list.
    fn push(&mut self, list: &str, item: Value) -> usize {
        let items = self.lists.entry(list).or_insert(json!([])).as_array_mut().expect("every list is an array");
        items.push(item);
        items.len() - 1
    }

    fn view(&mut self, bytes: &[u8], target: Option<u32>) -> usize {
        let mut view = json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() });
        target.into_iter().for_each(|target| view["target"] = target.into());
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", view)
    }

    fn accessor<T: Pod>(&mut self, items: impl Iterator<Item = T>, target: u32, mut accessor: Value) -> usize {
        let items: Vec<_> = items.collect();
        accessor["bufferView"] = self.view(cast_slice(&items), Some(target)).into();
        accessor["count"] = items.len().into();
        self.push("accessors", accessor)
    }

    /// Adds a picture as a PNG, and returns the number of a texture that shows it.
    pub fn texture(&mut self, pixels: &[u8], [width, height]: [u32; 2], sampler: Value) -> Result<usize> {
        let (mut png, opaque) = (Vec::new(), pixels.len() == (width * height * 3) as usize);
        let layout = if opaque { image::ExtendedColorType::Rgb8 } else { image::ExtendedColorType::Rgba8 };
        image::codecs::png::PngEncoder::new(&mut png).write_image(pixels, width, height, layout)?;
        let view = self.view(&png, None);
        let source = self.push("images", json!({ "bufferView": view, "mimeType": "image/png" }));
        let sampler = self.push("samplers", sampler);
        Ok(self.push("textures", json!({ "source": source, "sampler": sampler })))
    }

    /// Adds the triangles of `indices`, if there are any, with only the corners that they use.
    pub fn primitive(&mut self, corners: &[Corner], mut indices: Vec<u32>, material: Value) {
        if indices.is_empty() {
            return;
        }
        let corners = meshopt::optimize_vertex_fetch(&mut indices, corners);
        let positions = || corners.iter().map(|corner| corner.position);
        let (min, max) = (positions().fold(Vec3::MAX, Vec3::min), positions().fold(Vec3::MIN, Vec3::max));
        let floats = |shape: &str| json!({ "componentType": FLOAT, "type": shape });
        let colours = corners.iter().map(|corner| (Vec4::from(corner.colour) * 65535.0).round().as_u16vec4());
        let mut attributes = json!({
            "POSITION": self.accessor(positions(), VERTICES, json!({ "componentType": FLOAT, "type": "VEC3", "min": min, "max": max })),
            "COLOR_0": self.accessor(colours, VERTICES, json!({ "componentType": 5123, "type": "VEC4", "normalized": true })),
        });
        if corners.iter().all(|corner| corner.normal != Vec3::ZERO) {
            let normals = corners.iter().map(|corner| corner.normal.normalize());
            attributes["NORMAL"] = self.accessor(normals, VERTICES, floats("VEC3")).into();
        }
        if material["pbrMetallicRoughness"].get("baseColorTexture").is_some() {
            attributes["TEXCOORD_0"] =
                self.accessor(corners.iter().map(|corner| corner.uv), VERTICES, floats("VEC2")).into();
        }
        let indices = self.accessor(indices.into_iter(), INDICES, json!({ "componentType": 5125, "type": "SCALAR" }));
        let material = self.push("materials", material);
        self.primitives.push(json!({ "attributes": attributes, "indices": indices, "material": material }));
    }

    pub fn finish(self, translation: DVec3, copyright: Option<&str>) -> Result<Vec<u8>> {
        let mut root = json!({
            "asset": { "version": "2.0", "generator": "Keyhole" },
            "scene": 0,
            "scenes": [{ "nodes": [0] }],
            "nodes": [{ "mesh": 0, "translation": translation }],
            "meshes": [{ "primitives": self.primitives }],
            "buffers": [{ "byteLength": self.binary.len() }],
        });
        copyright.into_iter().for_each(|text| root["asset"]["copyright"] = text.into());
        self.lists.into_iter().for_each(|(name, list)| root[name] = list);
        // The length is worked out as it is written.
        let header = gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 };
        Ok(gltf::Glb { header, json: root.to_string().into_bytes().into(), bin: Some(self.binary.into()) }.to_vec()?)
    }
}
