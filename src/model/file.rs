//! Opening a glTF or GLB file, with the buffers and images that it names.
//!
//! The gltf crate panics on several kinds of malformed file, so each of those is looked for first.

use super::unpack::{self, Unpacking};
use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use glam::DVec3;
use gltf::accessor::{DataType, Dimensions};
use gltf::{Accessor, Document};
use image::RgbaImage;
use serde::Deserialize;
use serde_json::{Map, Value};

/// For a file with its buffers, and for each image's file.
pub const BYTES_MAX: u64 = 1 << 30;
/// How the names begin of the extensions that are supported, or that leave a model's shape and base colour as they are.
const HARMLESS: [&str; 10] = [
    "KHR_techniques_webgl",
    "KHR_blend",
    "CESIUM_RTC",
    "KHR_texture_transform",
    "KHR_materials_",
    "KHR_lights_",
    "EXT_lights_",
    "KHR_animation_",
    "KHR_xmp",
    "EXT_materials_",
];

/// It reads a file that a model names.
pub type Fetch<'a> = &'a dyn Fn(&str) -> Result<Vec<u8>>;

pub struct File {
    pub document: Document,
    buffers: Vec<Vec<u8>>,
    /// Where the CESIUM_RTC extension puts its origin, with z up.
    pub centre: DVec3,
    /// Of each node.
    pub(super) translations: Vec<Option<DVec3>>,
}

/// The JSON of either kind of file, and a GLB file's buffer.
fn read_json(bytes: &[u8]) -> Result<(Value, Option<Vec<u8>>)> {
    let glb = bytes.starts_with(b"glTF").then(|| gltf::Glb::from_slice(bytes)).transpose()?;
    let mut root: Map<String, Value> = serde_json::from_slice(glb.as_ref().map_or(bytes, |glb| &glb.json))?;
    // What is not read cannot be wrong, and exporters are careless with it.
    root.retain(|key, _| !["animations", "cameras"].contains(&key.as_str()));
    objects(&mut root, "nodes").for_each(|node| _ = node.remove("camera"));
    // The specification lets a scene leave out its nodes, and the gltf crate does not.
    objects(&mut root, "scenes").for_each(|scene| _ = scene.entry("nodes").or_insert(Value::Array(Vec::new())));
    Ok((root.into(), glb.and_then(|glb| glb.bin).map(Into::into)))
}

fn objects<'a>(root: &'a mut Map<String, Value>, list: &str) -> impl Iterator<Item = &'a mut Map<String, Value>> {
    root.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

fn not_gltf(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("it is not a glTF 2.0 or GLB file: {error}")
}

fn check_kind(root: &Value) -> Result<()> {
    let is_known = |name: &str| unpack::EXTENSIONS.contains(&name) || HARMLESS.iter().any(|own| name.starts_with(own));
    let required = root["extensionsRequired"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let lacking = Vec::from_iter(required.filter(|name| !is_known(name))).join(" and ");
    ensure!(lacking.is_empty(), "it requires {lacking}, which Keyhole does not support; export it without");
    let version = root["asset"]["version"].as_str().ok_or_else(|| not_gltf("it has no version"))?;
    ensure!(version.starts_with("2."), "it is glTF {version}, and Keyhole reads 2.0");
    Ok(())
}

fn document(root: Value) -> Result<Document> {
    let mut json: gltf::json::Root = serde_json::from_value(root).map_err(not_gltf)?;
    json.extensions_required.clear();
    let mut attributes = json.meshes.iter().flat_map(|mesh| &mesh.primitives).flat_map(|part| part.attributes.values());
    ensure!(attributes.all(|index| index.value() < json.accessors.len()), "a mesh names an accessor that is not there");
    for part in json.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        part.attributes.retain(|semantic, _| *semantic != gltf::json::validation::Checked::Invalid);
    }
    // The gltf crate asks for data even of those that nothing reads, such as what Draco has replaced.
    let empty =
        json.accessors.iter_mut().filter(|accessor| accessor.buffer_view.is_none() && accessor.sparse.is_none());
    empty.for_each(|accessor| (accessor.buffer_view, accessor.count) = (Some(gltf::json::Index::new(0)), 0_u64.into()));
    Document::from_json(json).map_err(|error| anyhow!("{error}"))
}

/// The bytes of a `data:` address, or `None` for any other.
pub fn embedded(uri: &str) -> Option<Result<Vec<u8>>> {
    let (_, data) = uri.strip_prefix("data:")?.split_once(";base64,")?;
    Some(BASE64_STANDARD.decode(data).context("its embedded data is not base64"))
}

fn read(uri: &str, fetch: Fetch) -> Result<Vec<u8>> {
    embedded(uri).unwrap_or_else(|| fetch(uri))
}

/// The gltf crate has it in single precision, which on the globe is good to half a metre.
fn exact_translation(node: &Value) -> Option<DVec3> {
    let matrix = <[f64; 16]>::deserialize(&node["matrix"]).ok();
    matrix.map(|matrix| DVec3::from_slice(&matrix[12..])).or_else(|| DVec3::deserialize(&node["translation"]).ok())
}

impl File {
    pub fn parse(bytes: &[u8], fetch: Fetch) -> Result<Self> {
        let word = |at: usize| bytes.get(at..at + 4).map_or(0, bytemuck::pod_read_unaligned::<u32>) as usize;
        let is_glb = bytes.starts_with(b"glTF");
        ensure!(!is_glb || (20..=bytes.len()).contains(&word(8)), "it is cut short, or its header is damaged");
        ensure!(!is_glb || word(4) != 1, "it is glTF 1.0, and Keyhole reads 2.0");
        let bytes = if is_glb { &bytes[..word(8)] } else { bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes) };
        let (root, mut blob) = read_json(bytes).map_err(not_gltf)?;
        check_kind(&root)?;
        let (mut buffers, mut left_bytes) = (Vec::new(), BYTES_MAX);
        for buffer in root["buffers"].as_array().into_iter().flatten() {
            let data = match buffer["uri"].as_str() {
                _ if unpack::is_placeholder(buffer) => Vec::new(),
                Some(uri) => read(uri, fetch)?,
                // Only the first can be a GLB file's own.
                None if buffers.is_empty() => blob.take().context("a buffer has no data")?,
                None => blob.take().unwrap_or_default(),
            };
            left_bytes = left_bytes.checked_sub(data.len() as u64).context("its buffers pass the limit of 1024 MiB")?;
            buffers.push(data);
        }
        let centre = DVec3::deserialize(&root["extensions"]["CESIUM_RTC"]["center"]).unwrap_or_default();
        let mut plain = Unpacking { root, buffers, left_bytes };
        plain.run()?;
        let translations = plain.root["nodes"].as_array().into_iter().flatten().map(exact_translation).collect();
        let file = Self { document: document(plain.root)?, buffers: plain.buffers, centre, translations };
        file.document.views().try_for_each(|view| file.view(&view).map(drop))?;
        Ok(file)
    }

    pub fn buffer(&self, buffer: gltf::Buffer) -> Option<&[u8]> {
        self.buffers.get(buffer.index()).map(Vec::as_slice)
    }

    fn view(&self, view: &gltf::buffer::View) -> Result<&[u8]> {
        let bytes = self.buffer(view.buffer()).and_then(|buffer| buffer.get(view.offset()..)?.get(..view.length()));
        bytes.with_context(|| {
            format!("buffer view {} is past the end of its buffer, which may be cut short", view.index())
        })
    }

    fn image_bytes(&self, index: usize, fetch: Fetch) -> Result<Vec<u8>> {
        let image = &self.document.as_json().images[index];
        match (image.buffer_view.and_then(|view| self.document.views().nth(view.value())), &image.uri) {
            (Some(view), _) => Ok(self.view(&view)?.to_vec()),
            (_, Some(uri)) => read(uri, fetch),
            _ => bail!("it has no data"),
        }
    }

    pub fn image(&self, index: usize, fetch: Fetch) -> Result<RgbaImage> {
        let decoded = self.image_bytes(index, fetch).and_then(|bytes| super::images::decode(&bytes));
        decoded.with_context(|| format!("image {index}"))
    }
}

/// Refuses an accessor that is not of the kinds given, or that does not lie within its views.
pub fn check(accessor: &Accessor, name: &str, shapes: &[Dimensions], types: &[DataType]) -> Result<()> {
    let which = || format!("its {name} (accessor {})", accessor.index());
    let known = shapes.contains(&accessor.dimensions()) && types.contains(&accessor.data_type());
    ensure!(
        known,
        "{} are {:?} of {:?}, which glTF 2.0 does not allow",
        which(),
        accessor.dimensions(),
        accessor.data_type()
    );
    let fits = |view: gltf::buffer::View, offset: usize, count: usize, size: usize| {
        let stride = view.stride().unwrap_or(size);
        let end =
            count.checked_sub(1).and_then(|last| last.checked_mul(stride)?.checked_add(offset)?.checked_add(size));
        stride >= size && end.is_some_and(|end| end <= view.length())
    };
    let sparse = accessor.sparse().map(|sparse| {
        let (indices, values) = (sparse.indices(), sparse.values());
        fits(indices.view(), indices.offset(), sparse.count(), indices.index_type().size())
            && fits(values.view(), values.offset(), sparse.count(), accessor.size())
    });
    let dense = accessor.view().map(|view| fits(view, accessor.offset(), accessor.count(), accessor.size()));
    let sound = dense.or(sparse).is_some() && dense != Some(false) && sparse != Some(false) && accessor.count() > 0;
    ensure!(sound, "{} have no data, or lie outside their buffer view", which());
    Ok(())
}
