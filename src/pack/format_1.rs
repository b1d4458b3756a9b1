//! What format 1 has in another form, and how that is brought up to date.

use super::record::Record;
use super::{
    AlignedBuffer, GroundMap, Group, ImportedData, Layer, MapContent, MapData, MapFormat, MeshData, SurfaceKind,
};
use super::{CityPicture, Pack, Refinement};
use crate::space::Key;
use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable, bytes_of_mut};

/// Its records end before their refinement.
pub(super) const RECORD_BYTES: usize = size_of::<Record>() - size_of::<Refinement>();
pub(super) const RECORDS_MAX: u32 = 1 << 23;

/// Its index is one list of records, as they lie in memory.
pub(super) fn records(index: &[u8]) -> Vec<Record> {
    let record = |stored: &[u8]| {
        let mut record = Record { refinement: Refinement::NONE, ..Record::zeroed() };
        bytes_of_mut(&mut record)[..RECORD_BYTES].copy_from_slice(stored);
        record
    };
    index.chunks_exact(RECORD_BYTES).map(record).collect()
}

/// It is the last array of the metadata.
pub(super) fn picture(metadata: &AlignedBuffer) -> Result<CityPicture> {
    let [.., pixels] = metadata.split::<8>()?;
    CityPicture::of(metadata.array(&pixels)?)
}

/// For each level, a payload that has a ground map: the smallest if they all do, and otherwise the largest.
pub(super) fn map_samples(pack: &Pack) -> impl Iterator<Item = Key> {
    [Layer::Skyline, Layer::District, Layer::Block, Layer::Geometry].into_iter().filter_map(|layer| {
        let sign = if layer == Layer::District { -1 } else { 1 };
        Some(pack.entries(layer).max_by_key(|(_, entry)| sign * entry.bytes as i64)?.0)
    })
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MapHeader {
    corner: [f32; 2],
    side_m: f32,
    /// One less than its texels a side, or zero if there is no map.
    steps: u32,
}

/// A level's payload has one run of triangles for each child, and a map of raw texels. This is the same mesh in the
/// present format, as one group that is always drawn.
pub(super) fn upgrade(buffer: &AlignedBuffer, layer: Layer) -> Result<AlignedBuffer> {
    let [vertices, indices, texels, ends, map, step_m, own_vertices, own_indices, materials, own_texels] =
        buffer.split()?;
    let (content, kind) = match layer {
        Layer::Skyline | Layer::District => (MapContent::Picture, SurfaceKind::Shore),
        _ => (MapContent::Light, SurfaceKind::Mixed),
    };
    let &MapHeader { corner, side_m, steps } = buffer.array(&map)?.first().context("it has no ground map")?;
    let (texels, ends) = (buffer.array::<[u8; 4]>(&texels)?, buffer.array::<[u32; 2]>(&ends)?);
    ensure!(
        steps == 0 || (steps <= 2048 && (steps as usize + 1).pow(2) <= texels.len()),
        "its ground map is the wrong size"
    );
    let map = (steps > 0).then(|| {
        let format = MapFormat { content, is_compressed: false, texels: steps + 1 };
        MapData::new(GroundMap { corner, side_m, format }, texels[..(steps as usize + 1).pow(2)].to_vec())
    });
    let mesh = MeshData {
        vertices: Vec::new(),
        parts: Vec::new(),
        indices: buffer.array(&indices)?.to_vec(),
        groups: vec![Group::new(kind, true, f32::INFINITY)],
        ends: ends.iter().map(|ends| ends[0]).collect(),
        imported: ImportedData::copy_of(buffer, [own_vertices, own_indices, materials, own_texels])?,
        imported_ends: ends.iter().map(|ends| ends[1]).collect(),
        map,
    };
    Ok(mesh
        .encode_with(buffer.array(&vertices)?, *buffer.array(&step_m)?.first().context("its vertices have no unit")?))
}

/// Its roads had only their ends, their kind and their lane, which followed from the kind.
pub fn roads(roads: &[[u32; 4]]) -> super::RoadList {
    let road = |&[from, to, kind, _]: &[u32; 4]| {
        super::Road::plain([from, to], super::Road { kind, ..bytemuck::Zeroable::zeroed() }.kind())
    };
    roads.iter().map(road).collect()
}
