//! Rewriting a file that is compressed, quantised or instanced as plain glTF, which is all that the gltf crate reads.

use super::BYTES_MAX;
use anyhow::{Context, Result, anyhow, bail, ensure};
use bytemuck::{cast_slice, cast_slice_mut, pod_read_unaligned};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const DRACO: &str = "KHR_draco_mesh_compression";
const MESHOPT: [&str; 2] = ["EXT_meshopt_compression", "KHR_meshopt_compression"];
const QUANTISED: &str = "KHR_mesh_quantization";
const INSTANCED: &str = "EXT_mesh_gpu_instancing";
const PICTURES: [&str; 2] = ["KHR_texture_basisu", "EXT_texture_webp"];
pub const EXTENSIONS: [&str; 7] = [DRACO, MESHOPT[0], MESHOPT[1], QUANTISED, INSTANCED, PICTURES[0], PICTURES[1]];

const U16: u32 = 5123;
const U32: u32 = 5125;
const F32: u32 = 5126;
const INSTANCES_MAX: usize = 1_000_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct View {
    buffer: usize,
    #[serde(default)]
    byte_offset: usize,
    byte_length: usize,
    byte_stride: Option<usize>,
}

#[derive(Deserialize)]
struct MeshoptView {
    #[serde(flatten)]
    view: View,
    count: u32,
    mode: String,
    filter: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Accessor {
    buffer_view: Option<usize>,
    #[serde(default)]
    byte_offset: usize,
    component_type: u32,
    #[serde(default)]
    normalized: bool,
    count: usize,
    #[serde(rename = "type")]
    shape: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DracoPrimitive {
    buffer_view: usize,
    attributes: BTreeMap<String, u32>,
}

/// The bytes of one component, the value that stands for 1 if it is normalised, and how it is read.
type Component = (usize, f32, fn(&[u8]) -> f32);

impl Accessor {
    fn width(&self) -> usize {
        ["SCALAR", "VEC2", "VEC3"].iter().position(|&shape| shape == self.shape).map_or(4, |place| place + 1)
    }

    fn component(&self) -> Result<Component> {
        Ok(match self.component_type {
            5120 => (1, 127.0, |bytes| (bytes[0] as i8).into()),
            5121 => (1, 255.0, |bytes| bytes[0].into()),
            5122 => (2, 32767.0, |bytes| pod_read_unaligned::<i16>(bytes).into()),
            U16 => (2, 65535.0, |bytes| pod_read_unaligned::<u16>(bytes).into()),
            F32 => (4, 1.0, pod_read_unaligned),
            other => bail!("an attribute has components of type {other}"),
        })
    }

    fn normalise(&self, mut numbers: Vec<f32>) -> Result<Vec<f32>> {
        let (_, one, _) = self.component()?;
        numbers.iter_mut().filter(|_| self.normalized).for_each(|number| *number = (*number / one).max(-1.0));
        Ok(numbers)
    }
}

/// Whether a buffer only holds a place for what meshopt has compressed, and so need not be read.
pub fn is_placeholder(buffer: &Value) -> bool {
    MESHOPT.iter().any(|name| buffer["extensions"][name]["fallback"] == true)
}

pub struct Unpacking {
    pub root: Value,
    pub buffers: Vec<Vec<u8>>,
    /// How many more bytes it may come to.
    pub left_bytes: u64,
}

impl Unpacking {
    pub fn run(&mut self) -> Result<()> {
        for number in 0..self.count("/bufferViews") {
            self.decode_meshopt(number).with_context(|| format!("buffer view {number}"))?;
        }
        let is_quantised = self.root["extensionsUsed"].as_array().is_some_and(|used| used.contains(&QUANTISED.into()));
        for mesh in 0..self.count("/meshes") {
            for number in 0..self.count(&format!("/meshes/{mesh}/primitives")) {
                let mut primitive = self.root["meshes"][mesh]["primitives"][number].take();
                self.decode_draco(&mut primitive).with_context(|| format!("mesh {mesh}"))?;
                if is_quantised {
                    self.dequantise(&mut primitive).with_context(|| format!("mesh {mesh}"))?;
                }
                self.root["meshes"][mesh]["primitives"][number] = primitive;
            }
        }
        for number in 0..self.count("/nodes") {
            self.give_instances_nodes(number).with_context(|| format!("the instances of node {number}"))?;
        }
        for number in 0..self.count("/textures") {
            let texture = &mut self.root["textures"][number];
            let other = PICTURES.iter().find_map(|name| texture.get("extensions")?.get(name)?.get("source").cloned());
            other.filter(|_| texture["source"].is_null()).into_iter().for_each(|other| texture["source"] = other);
        }
        Ok(())
    }

    fn count(&self, list: &str) -> usize {
        self.root.pointer(list).and_then(Value::as_array).map_or(0, Vec::len)
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let mut all = self.root[list].as_array_mut().map(std::mem::take).unwrap_or_default();
        all.push(item);
        self.root[list] = all.into();
        self.count(&format!("/{list}")) - 1
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        let left = self.left_bytes.checked_sub(bytes as u64);
        self.left_bytes =
            left.with_context(|| format!("it unpacks to more than the limit of {} MiB", BYTES_MAX >> 20))?;
        Ok(())
    }

    fn add_buffer(&mut self, bytes: Vec<u8>) -> Value {
        let length = bytes.len();
        self.buffers.push(bytes);
        json!({ "buffer": self.push("buffers", json!({ "byteLength": length })), "byteLength": length })
    }

    /// One with the shape and the limits of `like`.
    fn add_accessor(&mut self, like: &Value, component: u32, count: usize, bytes: &[u8]) -> Result<usize> {
        self.spend(bytes.len())?;
        let view = self.add_buffer(bytes.to_vec());
        let view = self.push("bufferViews", view);
        let (shape, min, max) = (&like["type"], &like["min"], &like["max"]);
        let accessor = json!({ "bufferView": view, "componentType": component, "count": count, "type": shape, "min": min, "max": max });
        Ok(self.push("accessors", accessor))
    }

    fn bytes(&self, view: &View) -> Result<&[u8]> {
        let bytes = self.buffers.get(view.buffer).and_then(|all| all.get(view.byte_offset..)?.get(..view.byte_length));
        bytes.context("its data is past the end of its buffer, which may be cut short")
    }

    fn view(&self, number: usize) -> Result<View> {
        View::deserialize(&self.root["bufferViews"][number]).with_context(|| format!("buffer view {number}"))
    }

    fn accessor(&self, number: &Value) -> Result<(Accessor, Value)> {
        let json = number.as_u64().map_or(&Value::Null, |number| &self.root["accessors"][number as usize]);
        Ok((Accessor::deserialize(json).with_context(|| format!("accessor {number}"))?, json.clone()))
    }

    fn floats(&self, accessor: &Accessor) -> Result<Vec<f32>> {
        let ((size, _, read), width) = (accessor.component()?, accessor.width());
        let view = self.view(accessor.buffer_view.context("an accessor has no data")?)?;
        let (bytes, stride) = (self.bytes(&view)?, view.byte_stride.unwrap_or(0).max(size * width));
        let items = bytes.get(accessor.byte_offset..).unwrap_or_default().chunks(stride).take(accessor.count);
        let numbers = items.filter_map(|item| item.get(..size * width)).flat_map(|item| item.chunks(size).map(read));
        let numbers = Vec::from_iter(numbers);
        ensure!(numbers.len() / width == accessor.count, "an accessor lies outside its buffer view");
        accessor.normalise(numbers)
    }

    fn decode_meshopt(&mut self, number: usize) -> Result<()> {
        let extensions = &self.root["bufferViews"][number]["extensions"];
        let Some(json) = MESHOPT.iter().find_map(|name| extensions.get(name)) else { return Ok(()) };
        let MeshoptView { view, count, mode, filter } = MeshoptView::deserialize(json)?;
        let (count, stride) = (count as usize, view.byte_stride.unwrap_or(0));
        self.spend(count.saturating_mul(stride))?;
        let packed = self.bytes(&view)?;
        let damaged = |_| anyhow!("its meshopt data is damaged");
        let narrowed =
            |indices: Vec<u32>| indices.iter().flat_map(|own| own.to_le_bytes().into_iter().take(stride)).collect();
        let bytes: Vec<u8> = match (&*mode, stride) {
            ("TRIANGLES", 2 | 4) if count % 3 == 0 => {
                narrowed(meshopt::decode_index_buffer(packed, count).map_err(damaged)?)
            }
            ("INDICES", 2 | 4) => narrowed(meshopt::decode_index_sequence(packed, count).map_err(damaged)?),
            ("ATTRIBUTES", 4..=256) if stride % 4 == 0 => {
                let mut words = vec![0_u32; count * stride / 4];
                let (to, from) = (words.as_mut_ptr().cast(), packed.as_ptr());
                // SAFETY: there is room for `count` vertices, of a size that it allows. The crate's own call takes only a
                // size that is known when it is compiled.
                let code = unsafe { meshopt::ffi::meshopt_decodeVertexBuffer(to, count, stride, from, packed.len()) };
                ensure!(code == 0, "its meshopt data is damaged");
                match (filter.as_deref().unwrap_or("NONE"), stride) {
                    ("NONE", _) => {}
                    ("OCTAHEDRAL", 4) => meshopt::decode_filter_oct::<i8>(cast_slice_mut(&mut words)),
                    ("OCTAHEDRAL", 8) => meshopt::decode_filter_oct::<i16>(cast_slice_mut(&mut words)),
                    ("QUATERNION", 8) => meshopt::decode_filter_quat(cast_slice_mut(&mut words)),
                    ("EXPONENTIAL", _) => meshopt::decode_filter_exp::<1>(cast_slice_mut(&mut words)),
                    ("COLOR", 4) => meshopt::decode_filter_color::<i8>(cast_slice_mut(&mut words)),
                    ("COLOR", 8) => meshopt::decode_filter_color::<i16>(cast_slice_mut(&mut words)),
                    (filter, _) => bail!("meshopt has no filter {filter:.40} for {stride} bytes"),
                }
                cast_slice(&words).to_vec()
            }
            _ => bail!("meshopt has no mode {mode:.40} for {count} items of {stride} bytes"),
        };
        let mut plain = self.add_buffer(bytes);
        plain["byteStride"] = self.root["bufferViews"][number]["byteStride"].take();
        self.root["bufferViews"][number] = plain;
        Ok(())
    }

    fn decode_draco(&mut self, primitive: &mut Value) -> Result<()> {
        let Some(json) = primitive.get("extensions").and_then(|all| all.get(DRACO)) else { return Ok(()) };
        let DracoPrimitive { buffer_view, attributes } = DracoPrimitive::deserialize(json)?;
        ensure!(primitive["attributes"].is_object(), "it has no attributes");
        let mut mesh = draco_core::Mesh::new();
        let mut packed = draco_core::DecoderBuffer::new(self.bytes(&self.view(buffer_view)?)?);
        let decoded = draco_core::MeshDecoder::new().decode(&mut packed, &mut mesh);
        decoded.map_err(|error| anyhow!("its Draco data is damaged: {error}"))?;
        for (name, id) in attributes {
            let Ok((accessor, like)) = self.accessor(&primitive["attributes"][&name]) else { continue };
            // An application's own, such as the ids of features, may be of any type.
            if name.starts_with('_') {
                continue;
            }
            let stored = mesh.attribute_by_unique_id(id).with_context(|| format!("its Draco data lacks {name:.40}"))?;
            let (count, numbers) = (mesh.num_points(), stored.read_f32s(mesh.num_points(), accessor.width()));
            primitive["attributes"][&name] = match stored.data_type() {
                _ if name.starts_with("JOINTS") => {
                    let joints = Vec::from_iter(numbers.iter().map(|&joint| joint as u16));
                    self.add_accessor(&like, U16, count, cast_slice(&joints))
                }
                draco_core::DataType::Float32 => self.add_accessor(&like, F32, count, cast_slice(&numbers)),
                _ => self.add_accessor(&like, F32, count, cast_slice(&accessor.normalise(numbers)?)),
            }?
            .into();
        }
        let indices = Vec::from_iter(mesh.faces().iter().flatten().map(|point| point.0));
        let indices = self.add_accessor(&json!({ "type": "SCALAR" }), U32, indices.len(), cast_slice(&indices))?;
        (primitive["indices"], primitive["mode"]) = (indices.into(), 4.into());
        Ok(())
    }

    fn dequantise(&mut self, primitive: &mut Value) -> Result<()> {
        let mut sets = Vec::new();
        for (key, value) in primitive.as_object_mut().into_iter().flatten() {
            match &**key {
                "attributes" => sets.extend(value.as_object_mut()),
                "targets" => sets.extend(value.as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut)),
                _ => {}
            }
        }
        let is_read = |name: &str| ["POSITION", "NORMAL", "TEXCOORD"].iter().any(|start| name.starts_with(start));
        for (_, number) in sets.into_iter().flatten().filter(|(name, _)| is_read(name)) {
            let (accessor, like) = self.accessor(number)?;
            if accessor.component_type != F32 {
                ensure!(like["sparse"].is_null(), "accessor {number} is both sparse and quantised");
                let numbers = self.floats(&accessor)?;
                *number = self.add_accessor(&like, F32, accessor.count, cast_slice(&numbers))?.into();
            }
        }
        Ok(())
    }

    fn give_instances_nodes(&mut self, number: usize) -> Result<()> {
        let node = self.root["nodes"][number].clone();
        let Some(attributes) = node["extensions"][INSTANCED]["attributes"].as_object() else { return Ok(()) };
        let mut instances = Vec::new();
        for name in ["TRANSLATION", "ROTATION", "SCALE"].into_iter().filter(|&name| attributes.contains_key(name)) {
            let (accessor, _) = self.accessor(&attributes[name])?;
            let fits = self.count("/nodes").saturating_add(accessor.count) <= INSTANCES_MAX;
            ensure!(fits, "there are more than the limit of {INSTANCES_MAX}");
            instances.resize(accessor.count, json!({ "mesh": node["mesh"] }));
            for (instance, numbers) in instances.iter_mut().zip(self.floats(&accessor)?.chunks(accessor.width())) {
                instance[name.to_lowercase()] = numbers.into();
            }
        }
        if !instances.is_empty() {
            let mut children = node["children"].as_array().cloned().unwrap_or_default();
            children.extend(instances.into_iter().map(|instance| Value::from(self.push("nodes", instance))));
            let node = &mut self.root["nodes"][number];
            (node["mesh"], node["children"]) = (Value::Null, children.into());
        }
        Ok(())
    }
}
