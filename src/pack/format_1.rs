//! A level's payload as format 1 has it: one run of triangles for each child, and a map of raw texels.

use super::{
    AlignedBuffer, GroundMap, Group, ImportedData, Layer, MapContent, MapData, MapFormat, MeshData, SurfaceKind,
};
use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct MapHeader {
    corner: [f32; 2],
    side_m: f32,
    /// One less than its texels a side, or zero if there is no map.
    steps: u32,
}

/// The same mesh in the present format, as one group that is always drawn.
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
pub fn roads(roads: &[[u32; 4]]) -> Vec<super::Road> {
    let road = |&[from, to, kind, _]: &[u32; 4]| {
        super::Road::plain([from, to], super::Road { kind, ..bytemuck::Zeroable::zeroed() }.kind())
    };
    roads.iter().map(road).collect()
}
