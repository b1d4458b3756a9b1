//! Opening a glTF or GLB file, with the buffers and images that it names.
//!
//! The gltf crate panics on several kinds of malformed file, so each of those is looked for first.

use crate::text::read_at_most;
use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use gltf::accessor::{DataType, Dimensions};
use gltf::{Accessor, Document};
use image::RgbaImage;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

/// For a file with its buffers, and for each image's file.
const BYTES_MAX: u64 = 1 << 30;
const IMAGE_SIDE_MAX: u32 = 16384;
/// How the names begin of the extensions that are supported, or that leave a model's shape and base colour as they are.
const HARMLESS: [&str; 7] = [
    "KHR_texture_transform",
    "KHR_materials_",
    "KHR_lights_",
    "EXT_lights_",
    "KHR_animation_",
    "KHR_xmp",
    "EXT_materials_",
];

pub struct File {
    pub document: Document,
    buffers: Vec<Vec<u8>>,
    folder: PathBuf,
}

/// The JSON of either kind of file, and a GLB file's buffer.
fn read_json(bytes: &[u8]) -> Result<(gltf::json::Root, Option<Vec<u8>>)> {
    let glb = bytes.starts_with(b"glTF").then(|| gltf::Glb::from_slice(bytes)).transpose()?;
    let mut root: Map<String, Value> = serde_json::from_slice(glb.as_ref().map_or(bytes, |glb| &glb.json))?;
    // What is not read cannot be wrong, and exporters are careless with it.
    root.retain(|key, _| !["animations", "cameras"].contains(&key.as_str()));
    objects(&mut root, "nodes").for_each(|node| _ = node.remove("camera"));
    // The specification lets a scene leave out its nodes, and the gltf crate does not.
    objects(&mut root, "scenes").for_each(|scene| _ = scene.entry("nodes").or_insert(Value::Array(Vec::new())));
    Ok((serde_json::from_value(root.into())?, glb.and_then(|glb| glb.bin).map(Into::into)))
}

fn objects<'a>(root: &'a mut Map<String, Value>, list: &str) -> impl Iterator<Item = &'a mut Map<String, Value>> {
    root.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

fn parse(bytes: &[u8]) -> Result<(Document, Option<Vec<u8>>)> {
    let stated_bytes = bytes.get(8..12).map_or(0, bytemuck::pod_read_unaligned::<u32>);
    let whole = !bytes.starts_with(b"glTF") || (20..=bytes.len()).contains(&(stated_bytes as usize));
    ensure!(whole, "it is cut short, or its header is damaged");
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let (mut json, blob) = read_json(bytes).map_err(|error| anyhow!("it is not a glTF 2.0 or GLB file: {error}"))?;
    let is_harmless = |name: &str| HARMLESS.iter().any(|start| name.starts_with(start));
    let lacking = Vec::from_iter(json.extensions_required.drain(..).filter(|name| !is_harmless(name)));
    ensure!(
        lacking.is_empty(),
        "it requires {}, which Keyhole does not support; export it without",
        lacking.join(" and ")
    );
    ensure!(json.asset.version.starts_with("2."), "it is glTF {}, and Keyhole reads 2.0", json.asset.version);
    let mut attributes = json.meshes.iter().flat_map(|mesh| &mesh.primitives).flat_map(|part| part.attributes.values());
    ensure!(attributes.all(|index| index.value() < json.accessors.len()), "a mesh names an accessor that is not there");
    for part in json.meshes.iter_mut().flat_map(|mesh| &mut mesh.primitives) {
        part.attributes.retain(|semantic, _| *semantic != gltf::json::validation::Checked::Invalid);
    }
    Ok((Document::from_json(json).map_err(|error| anyhow!("{error}"))?, blob))
}

/// The bytes of a `data:` address, or of a file beside the model.
fn fetch(folder: &Path, uri: &str, bytes_max: u64) -> Result<Vec<u8>> {
    if let Some((_, data)) = uri.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) {
        return BASE64_STANDARD.decode(data).context("its embedded data is not base64");
    }
    ensure!(!uri.contains("://"), "it names {uri:.80}, but only files beside the model are read");
    let path = folder.join(percent_encoding::percent_decode_str(uri).decode_utf8_lossy().replace('\\', "/"));
    ensure!(path.is_file(), "it needs the file {}, which is not there", path.display());
    read_at_most(&path, bytes_max).with_context(|| format!("cannot read {}", path.display()))
}

impl File {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = read_at_most(path, BYTES_MAX).with_context(|| format!("cannot read {}", path.display()))?;
        let ((document, mut blob), folder) = (parse(&bytes)?, path.parent().unwrap_or(path));
        let (mut buffers, mut left_bytes) = (Vec::new(), BYTES_MAX);
        for buffer in document.buffers() {
            let data = match buffer.source() {
                gltf::buffer::Source::Bin => blob.take().context("a buffer has no data")?,
                gltf::buffer::Source::Uri(uri) => fetch(folder, uri, BYTES_MAX)?,
            };
            left_bytes = left_bytes.checked_sub(data.len() as u64).context("its buffers pass the limit of 1024 MiB")?;
            buffers.push(data);
        }
        let file = Self { document, buffers, folder: folder.into() };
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

    pub fn image(&self, index: usize) -> Result<RgbaImage> {
        let decode = || -> Result<RgbaImage> {
            let image = &self.document.as_json().images[index];
            let bytes = match (image.buffer_view.and_then(|view| self.document.views().nth(view.value())), &image.uri) {
                (Some(view), _) => self.view(&view)?.to_vec(),
                (_, Some(uri)) => fetch(&self.folder, uri, BYTES_MAX)?,
                _ => bail!("it has no data"),
            };
            let format = image::guess_format(&bytes).ok().filter(image::ImageFormat::reading_enabled);
            let reader = || format.map(|format| image::ImageReader::with_format(std::io::Cursor::new(&bytes), format));
            let (width, height) = reader().context("it is neither PNG nor JPEG")?.into_dimensions()?;
            ensure!(
                width.max(height) <= IMAGE_SIDE_MAX,
                "it is {width}×{height}, past the limit of {IMAGE_SIDE_MAX} a side"
            );
            let mut reader = reader().context("it is neither PNG nor JPEG")?;
            reader.no_limits();
            Ok(reader.decode()?.into_rgba8())
        };
        decode().with_context(|| format!("image {index}"))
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
