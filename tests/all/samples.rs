//! glTF files for the tests to import, written from nothing.

use base64::prelude::{BASE64_STANDARD, Engine};
use keyhole::pack::Pack;
use serde_json::{Value, json};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

pub const RED: [u8; 3] = [255, 0, 0];
pub const GREEN: [u8; 3] = [0, 255, 0];
pub const BLUE: [u8; 3] = [0, 0, 255];
pub const YELLOW: [u8; 3] = [255, 255, 0];

/// A scene of one node, with one mesh of one primitive and one material.
#[derive(Clone)]
pub struct Sample {
    pub json: Value,
    pub binary: Vec<u8>,
}

/// Red and green over blue and yellow. The yellow is transparent.
pub fn quarters(format: image::ImageFormat) -> Vec<u8> {
    let pixel = |x: u32, y: u32| {
        let [red, green, blue] = [RED, GREEN, BLUE, YELLOW][(x / 32 + y / 32 * 2) as usize];
        image::Rgba([red, green, blue, if x.min(y) >= 32 { 0 } else { 255 }])
    };
    let (picture, mut file) =
        (image::DynamicImage::from(image::RgbaImage::from_fn(64, 64, pixel)), std::io::Cursor::new(Vec::new()));
    let picture = if format == image::ImageFormat::Jpeg { picture.into_rgb8().into() } else { picture };
    picture.write_to(&mut file, format).unwrap();
    file.into_inner()
}

impl Sample {
    pub fn of(positions: &[[f32; 3]], indices: Option<&[u32]>) -> Self {
        let json = json!({
            "asset": { "version": "2.0" }, "scenes": [{ "nodes": [0] }], "nodes": [{ "mesh": 0 }], "materials": [{}],
            "meshes": [{ "primitives": [{ "attributes": {}, "material": 0 }] }], "accessors": [], "bufferViews": [],
        });
        let mut sample = Self { json, binary: Vec::new() }.with("POSITION", "VEC3", positions.as_flattened());
        let ends = |pick: fn(f32, f32) -> f32| [0, 1, 2].map(|axis| positions.iter().map(|at| at[axis]).reduce(pick));
        (sample.json["accessors"][0]["min"], sample.json["accessors"][0]["max"]) =
            (json!(ends(f32::min)), json!(ends(f32::max)));
        if let Some(indices) = indices {
            sample.json["meshes"][0]["primitives"][0]["indices"] =
                sample.accessor(bytemuck::cast_slice(indices), 5125, "SCALAR", indices.len()).into();
        }
        sample
    }

    /// Two units a side, lying flat and facing up, with the top of its picture to the north.
    pub fn mat() -> Self {
        let corners = [[-1.0, 0.0, -1.0], [1.0, 0.0, -1.0], [-1.0, 0.0, 1.0], [1.0, 0.0, 1.0]];
        let mut mat = Self::of(&corners, Some(&[0, 2, 1, 1, 2, 3]))
            .with("NORMAL", "VEC3", [[0.0, 1.0, 0.0]; 4].as_flattened())
            .with("TEXCOORD_0", "VEC2", &[0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0, 1.0]);
        mat.json["images"] =
            json!([{ "bufferView": mat.view(&quarters(image::ImageFormat::Png)), "mimeType": "image/png" }]);
        mat.json["textures"] = json!([{ "source": 0 }]);
        mat.set("/materials/0", "pbrMetallicRoughness", json!({ "baseColorTexture": { "index": 0 } }))
    }

    /// Half of a ball of radius 1, of `2 × steps²` triangles.
    pub fn dome(steps: u32) -> Self {
        let grid = |end: u32| (0..end).flat_map(move |row| (0..end).map(move |column| (row, column)));
        let point = |(row, column): (u32, u32)| {
            let [up, round] = [row as f32 / 4.0, column as f32].map(|step| std::f32::consts::TAU * step / steps as f32);
            [up.cos() * round.cos(), up.sin(), -up.cos() * round.sin()]
        };
        let square = |(row, column): (u32, u32)| {
            [0, 1, steps + 2, 0, steps + 2, steps + 1].map(|by| row * (steps + 1) + column + by)
        };
        Self::of(&Vec::from_iter(grid(steps + 1).map(point)), Some(&Vec::from_iter(grid(steps).flat_map(square))))
    }

    fn view(&mut self, bytes: &[u8]) -> usize {
        let views = self.json["bufferViews"].as_array_mut().unwrap();
        views.push(json!({ "buffer": 0, "byteOffset": self.binary.len(), "byteLength": bytes.len() }));
        self.binary.extend(bytes);
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        views.len() - 1
    }

    pub fn accessor(&mut self, bytes: &[u8], component: u32, shape: &str, count: usize) -> usize {
        let view = self.view(bytes);
        let accessors = self.json["accessors"].as_array_mut().unwrap();
        accessors.push(json!({ "bufferView": view, "componentType": component, "type": shape, "count": count }));
        accessors.len() - 1
    }

    pub fn with(mut self, attribute: &str, shape: &str, numbers: &[f32]) -> Self {
        let count = numbers.len() / shape[3..].parse::<usize>().unwrap();
        let accessor = self.accessor(bytemuck::cast_slice(numbers), 5126, shape, count);
        self.set("/meshes/0/primitives/0/attributes", attribute, accessor.into())
    }

    /// Sets `key` of the object at `pointer`.
    pub fn set(mut self, pointer: &str, key: &str, value: Value) -> Self {
        self.json.pointer_mut(pointer).unwrap()[key] = value;
        self
    }

    /// A `.glb` holds its buffer; `embedded.gltf` has it as text; any other has it in a file beside it.
    pub fn write(mut self, folder: &Path, name: &str) {
        self.json["buffers"] = json!([{ "byteLength": self.binary.len() }]);
        let bytes = if name.ends_with(".glb") {
            let header = gltf::binary::Header { magic: *b"glTF", version: 2, length: 0 };
            gltf::Glb { header, json: self.json.to_string().into_bytes().into(), bin: Some(self.binary.into()) }
                .to_vec()
                .unwrap()
        } else if name == "embedded.gltf" {
            self.json["buffers"][0]["uri"] =
                format!("data:application/octet-stream;base64,{}", BASE64_STANDARD.encode(&self.binary)).into();
            format!("\u{feff}{:#}", self.json).into_bytes()
        } else {
            std::fs::write(folder.join(format!("{name}.bin")), &self.binary).unwrap();
            self.json["buffers"][0]["uri"] = format!("{name}.bin").into();
            self.json.to_string().into_bytes()
        };
        std::fs::write(folder.join(name), bytes).unwrap();
    }
}

/// Bakes a 2 km city into `folder`, with `models` as the rest of its recipe.
pub fn bake_with(folder: &Path, models: &str) -> anyhow::Result<Arc<Pack>> {
    let (recipe, pack) = (folder.join("recipe.toml"), folder.join("models.pack"));
    std::fs::write(&recipe, format!("size_km = 2\n{models}"))?;
    keyhole::cli::bake_file(&keyhole::cli::load_recipe(&recipe, |recipe| recipe)?, &pack, |_, _| {
        ControlFlow::Continue(())
    })?;
    keyhole::platform::open_pack(&pack).map(Arc::new)
}
