//! The payload of a level: triangles, and a map of the ground under them.

use super::AlignedBuffer;
use super::imported::{self, Imported, ImportedData, ImportedMaterial};
use super::vertex::{self, PackedVertex, Vertex};
use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use std::ops::Range;

/// Where a square of RGBA texels lies on the ground. Texels sit on grid points, edges included, so that two
/// neighbours hold the same values along the edge that they share. Smaller copies follow, down to 3 texels a side.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct GroundMap {
    /// Its north-west corner, from the tile's anchor.
    pub corner: [f32; 2],
    pub side_m: f32,
    /// One less than its texels a side, or zero if there is no map.
    pub steps: u32,
}

impl GroundMap {
    /// The steps of each copy, largest first.
    pub fn levels(&self) -> impl Iterator<Item = u32> + use<> {
        std::iter::successors((self.steps > 0).then_some(self.steps), |&steps| {
            (steps % 2 == 0 && steps > 2).then_some(steps / 2)
        })
    }
}

/// A mesh as it is baked.
#[derive(Default)]
pub struct MeshData {
    pub vertices: Vec<Vertex>,
    pub indices: Vec<u32>,
    /// Where each child's indices end, and its imported ones. A tile with no children has one range.
    pub range_ends: Vec<[u32; 2]>,
    pub map: GroundMap,
    pub texels: Vec<[u8; 4]>,
    pub imported: ImportedData,
}

impl MeshData {
    pub fn encode(&self) -> AlignedBuffer {
        let Self { vertices, indices, range_ends, map, texels, imported } = self;
        let step_m = vertex::step_m(vertices);
        AlignedBuffer::join([
            cast_slice(&Vec::from_iter(vertices.iter().map(|vertex| vertex.packed(step_m)))),
            cast_slice(indices),
            cast_slice(texels),
            cast_slice(range_ends),
            bytes_of(map),
            bytes_of(&step_m),
            cast_slice(&imported.vertices),
            cast_slice(&imported.indices),
            cast_slice(&imported.materials),
            cast_slice(&imported.texels),
        ])
    }

    /// A copy of all that is in a payload, from which `mesh` was decoded.
    pub fn copy_of(buffer: &AlignedBuffer, mesh: Mesh) -> Result<Self> {
        let [vertices, indices, texels, _, _, _, own_vertices, own_indices, materials, own_texels] = buffer.split()?;
        Ok(Self {
            vertices: buffer.array(&vertices)?.iter().map(|own: &PackedVertex| own.unpacked(mesh.step_m)).collect(),
            indices: buffer.array(&indices)?.to_vec(),
            range_ends: mesh.range_ends,
            map: mesh.map,
            texels: buffer.array(&texels)?.to_vec(),
            imported: ImportedData {
                vertices: buffer.array(&own_vertices)?.to_vec(),
                indices: buffer.array(&own_indices)?.to_vec(),
                materials: buffer.array(&materials)?.to_vec(),
                texels: buffer.array(&own_texels)?.to_vec(),
            },
        })
    }
}

/// Where the parts of a decoded mesh lie. The payload is uploaded whole, with its vertices first.
#[derive(Clone, Debug)]
pub struct Mesh {
    /// The unit of its vertices' positions.
    pub step_m: f32,
    pub first_index_word: u32,
    pub first_texel_word: u32,
    range_ends: Vec<[u32; 2]>,
    pub map: GroundMap,
    pub imported: Option<Imported>,
}

impl Mesh {
    pub fn decode(buffer: &AlignedBuffer, ranges: usize) -> Result<Self> {
        let [vertices, indices, texels, range_ends, map, step_m, own_vertices, own_indices, materials, own_texels] =
            buffer.split()?;
        let (all, own, own_materials) =
            (buffer.array::<u32>(&indices)?, buffer.array(&own_indices)?, buffer.array(&materials)?);
        let vertex_count = buffer.array::<PackedVertex>(&vertices)?.len() as u32;
        ensure!(all.iter().copied().max().is_none_or(|index| index < vertex_count), "an index is past its vertices");
        imported::check(buffer.array(&own_vertices)?, own, own_materials, buffer.array::<u32>(&own_texels)?.len())?;
        let range_ends = buffer.array::<[u32; 2]>(&range_ends)?;
        let ordered = [0, 1].iter().all(|&kind| range_ends.is_sorted_by_key(|ends| ends[kind]))
            && range_ends.iter().flatten().all(|end| end % 3 == 0)
            && range_ends.last() == Some(&[all.len() as u32, own.len() as u32]);
        ensure!(ordered && range_ends.len() == ranges, "its index ranges do not match its children");
        let map = *buffer.array::<GroundMap>(&map)?.first().context("it has no ground map")?;
        let texel_count = || map.levels().map(|steps| (steps as usize + 1).pow(2)).sum::<usize>();
        ensure!(map.steps <= 4096 && texel_count() * 4 == texels.len(), "its ground map is the wrong size");
        let step_m = buffer.array::<f32>(&step_m)?.first().filter(|step_m| (1e-6..=1.0).contains(*step_m));
        let word = |array: Range<usize>| array.start as u32 / 4;
        let imported = (!own.is_empty()).then(|| Imported {
            first_index_word: word(own_indices),
            first_words: [own_vertices, materials, own_texels].map(word),
            has_gaps: own_materials
                .iter()
                .any(|material| material.cutoff > 0.0 || material.has(ImportedMaterial::BLENDED)),
        });
        Ok(Self {
            step_m: *step_m.context("its vertices have no unit")?,
            first_index_word: word(indices),
            first_texel_word: word(texels),
            range_ends: range_ends.to_vec(),
            map,
            imported,
        })
    }

    /// The indices of one child or of them all, and then the imported ones.
    pub fn ranges(&self, child: Option<usize>) -> [Range<u32>; 2] {
        let starts = child.and_then(|child| child.checked_sub(1)).map_or([0; 2], |before| self.range_ends[before]);
        let ends = self.range_ends[child.unwrap_or(self.range_ends.len() - 1)];
        [0, 1].map(|kind| starts[kind]..ends[kind])
    }
}
