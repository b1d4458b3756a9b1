//! The payload of a rung: triangles, and a map of the ground under them.

use super::Words;
use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// From the tile's anchor.
    pub position: [f32; 3],
    /// The normal, and then how much of the ground map's light it takes: 127 all, 64 only lamps, 0 as a wall does.
    pub normal: [i8; 4],
    /// In 1/[`Vertex::UV_STEPS`] of the material's units: bays and floors on a facade, and otherwise metres.
    pub uv: [i16; 2],
    /// A row of the atlas's material table.
    pub material: u16,
    /// Varies the colour and the lit windows. A building has the same one at every rung.
    pub seed: u16,
}

impl Vertex {
    pub const UV_STEPS: f64 = 64.0;
}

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
    /// Where the indices of each child end. A tile with no children has one range.
    pub range_ends: Vec<u32>,
    pub map: GroundMap,
    pub texels: Vec<[u8; 4]>,
}

impl MeshData {
    pub fn encode(&self) -> Words {
        let Self { vertices, indices, range_ends, map, texels } = self;
        Words::join([
            cast_slice(vertices),
            cast_slice(indices),
            cast_slice(texels),
            cast_slice(range_ends),
            bytes_of(map),
        ])
    }
}

/// Where the parts of a decoded mesh lie. The payload is uploaded whole, with its vertices first.
#[derive(Clone, Debug)]
pub struct Mesh {
    pub vertex_count: u32,
    pub first_index_word: u32,
    pub first_texel_word: u32,
    pub range_ends: Vec<u32>,
    pub map: GroundMap,
}

impl Mesh {
    pub fn decode(words: &Words, ranges: usize) -> Result<Self> {
        let [vertices, indices, texels, range_ends, map] = words.split()?;
        let vertex_count = words.array::<Vertex>(&vertices)?.len() as u32;
        let (all, range_ends) = (words.array::<u32>(&indices)?, words.array::<u32>(&range_ends)?.to_vec());
        ensure!(all.iter().max().is_none_or(|&index| index < vertex_count), "an index is past its vertices");
        let ordered = range_ends.is_sorted() && range_ends.last() == Some(&(all.len() as u32));
        ensure!(ordered && range_ends.len() == ranges, "its index ranges do not match its children");
        let map = *words.array::<GroundMap>(&map)?.first().context("it has no ground map")?;
        let texel_count = || map.levels().map(|steps| (steps as usize + 1).pow(2)).sum::<usize>();
        ensure!(map.steps <= 4096 && texel_count() * 4 == texels.len(), "its ground map is the wrong size");
        let word = |byte: usize| byte as u32 / 4;
        Ok(Self {
            vertex_count,
            first_index_word: word(indices.start),
            first_texel_word: word(texels.start),
            range_ends,
            map,
        })
    }

    /// The indices of one child.
    pub fn range(&self, child: usize) -> std::ops::Range<u32> {
        child.checked_sub(1).map_or(0, |before| self.range_ends[before])..self.range_ends[child]
    }
}
