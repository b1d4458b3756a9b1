//! The part of a level's payload that comes from people's own models: textured triangles.

use super::AlignedBuffer;
use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable};
use std::ops::Range;

/// The layout is that of shaders/imported.wgsl.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ImportedVertex {
    /// From the tile's anchor.
    pub position: [f32; 3],
    /// All zero where the model has none, and is shaded flat.
    pub normal: [i8; 4],
    pub uv: [f32; 2],
    /// sRGB and opacity, which multiply its material's.
    pub colour: [u8; 4],
    pub material: u32,
}

/// A material, and the texture that it has. One with none has a single white texel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct ImportedMaterial {
    /// Where its texels begin, row by row. Each half of it follows, down to one texel.
    pub first_texel: u32,
    pub size: [u32; 2],
    /// Along each axis: 0 repeats, 1 clamps and 2 mirrors.
    pub wrap: [u8; 2],
    pub flags: u16,
    /// What is less opaque than this is cut out.
    pub cutoff: f32,
    pub gloss: f32,
}

impl ImportedMaterial {
    pub const NEAREST: u16 = 1;
    pub const UNLIT: u16 = 2;
    /// It lets what is behind it show through a dither.
    pub const BLENDED: u16 = 4;
    /// Each of its triangles is followed by the same one, wound the other way.
    pub const TWO_SIDED: u16 = 8;
    pub const SIDE_MAX: u32 = 2048;

    pub fn has(&self, flag: u16) -> bool {
        self.flags & flag != 0
    }

    /// The size of each copy of its texture, largest first.
    pub fn levels(&self) -> impl Iterator<Item = [u32; 2]> + use<> {
        std::iter::successors(Some(self.size), |size| (*size != [1, 1]).then(|| size.map(|side| (side / 2).max(1))))
    }
}

#[derive(Default)]
pub struct ImportedData {
    pub vertices: Vec<ImportedVertex>,
    pub indices: Vec<u32>,
    pub materials: Vec<ImportedMaterial>,
    /// sRGB and opacity.
    pub texels: Vec<[u8; 4]>,
}

impl ImportedData {
    /// An index from this up is a corner of a point's square. Some GPUs take no index of more than 24 bits.
    pub const POINT: u32 = 1 << 22;

    /// It is drawn as a square that faces the camera, and is as wide as the vertex's first texture coordinate. No pack
    /// has any.
    pub fn add_point(&mut self, vertex: ImportedVertex) {
        let first = Self::POINT + 4 * self.vertices.len() as u32;
        self.indices.extend([0, 1, 2, 2, 1, 3].map(|corner| first + corner));
        self.vertices.push(vertex);
    }

    pub(super) fn has_gaps(materials: &[ImportedMaterial]) -> bool {
        materials.iter().any(|material| material.cutoff > 0.0 || material.has(ImportedMaterial::BLENDED))
    }

    pub(super) fn copy_of(
        buffer: &AlignedBuffer,
        [vertices, indices, materials, texels]: [Range<usize>; 4],
    ) -> Result<Self> {
        Ok(Self {
            vertices: buffer.array(&vertices)?.to_vec(),
            indices: buffer.array(&indices)?.to_vec(),
            materials: buffer.array(&materials)?.to_vec(),
            texels: buffer.array(&texels)?.to_vec(),
        })
    }
}

/// Where the imported parts of a decoded mesh lie.
#[derive(Clone, Debug)]
pub struct Imported {
    pub first_index_word: u32,
    /// Of its vertices, its materials and its texels.
    pub first_words: [u32; 3],
    /// Whether any of its pixels may be left out.
    pub has_gaps: bool,
}

pub(super) fn check(
    vertices: &[ImportedVertex],
    indices: &[u32],
    materials: &[ImportedMaterial],
    texels: usize,
) -> Result<()> {
    ensure!(indices.iter().all(|&index| (index as usize) < vertices.len()), "a model's index is past its vertices");
    let sound = |vertex: &ImportedVertex| {
        (vertex.material as usize) < materials.len()
            && vertex.position.iter().chain(&vertex.uv).all(|number| number.is_finite())
    };
    let fits = |material: &ImportedMaterial| {
        material.size.iter().all(|side| (1..=ImportedMaterial::SIDE_MAX).contains(side))
            && material.first_texel as usize + material.levels().map(|[x, y]| (x * y) as usize).sum::<usize>() <= texels
    };
    ensure!(vertices.iter().all(sound) && materials.iter().all(fits), "a model's vertex or texture is out of range");
    Ok(())
}
