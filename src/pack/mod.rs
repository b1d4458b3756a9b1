//! The pack: a baked city as one run of bytes. The layout is described in docs/pack.md.

mod buffer;
mod collision;
mod detail;
mod format_1;
mod ground_map;
mod imported;
mod layer;
mod life;
mod mesh;
mod metadata;
pub mod model;
mod reader;
mod recipe;
mod road;
mod sight;
mod source;
mod survey;
mod vertex;
mod writer;

pub use buffer::AlignedBuffer;
pub use collision::{Collision, Solid, SolidShape};
pub use detail::{Detail, Instance, PropRun};
pub use ground_map::{GroundMap, MapContent, MapData, MapFormat, MapImage};
pub use imported::{ImportedData, ImportedMaterial, ImportedVertex};
pub use layer::{Layer, Layout, SEA_LEVEL_M};
pub use life::{Ambience, Emitter, Entity, EntityKind, Nav};
pub use mesh::{Drawable, Group, Mesh, MeshData, SurfaceKind};
pub use metadata::{Material, Pattern, Place, Trigger, WorldMetadata};
pub use reader::{Entry, Pack, holds_other_data};
pub use recipe::{DrivingSide, Placement, Recipe};
pub use road::{Road, RoadKind};
pub use sight::{Occluders, Refinement, Sight};
pub use source::{ByteSource, HttpUse, Reading};
pub use survey::{Label, LatLon, Projection, Survey, Tally};
pub use vertex::{PackedVertex, Shading, Vertex};
pub use writer::{Packed, Writer};

use bytemuck::{Pod, Zeroable};

/// The format that is written. Every earlier one is read too.
pub const FORMAT: u32 = 2;
const MAGIC: [u8; 8] = *b"KEYHOLE\x1a";
/// The most that one payload decodes to, and so the most that reading one allocates.
pub const PAYLOAD_BYTES_MAX: u32 = 60 << 20;

const RECIPE_BYTES_MAX: usize = 1 << 20;

const _: () = assert!(cfg!(target_endian = "little"), "payloads are little-endian and used in place");

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    format: u32,
    recipe_bytes: u32,
    index_offset: u64,
    index_count: u32,
    /// Of the index as one zstd frame. Zero if it is not compressed, as in format 1.
    index_packed_bytes: u32,
    /// Of the recipe and the index, which holds every payload's checksum.
    content_hash: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Record {
    offset: u64,
    checksum: u64,
    /// The first eight bytes of the layer's name, so that adding a layer renumbers nothing.
    layer: [u8; 8],
    tile: [i32; 2],
    packed_bytes: u32,
    bytes: u32,
    /// The lowest and highest corner, measured from the tile's anchor.
    bounds: [[f32; 3]; 2],
}

fn layer_tag(layer: Layer) -> [u8; 8] {
    std::array::from_fn(|index| layer.name().as_bytes().get(index).copied().unwrap_or(0))
}

fn content_hash(recipe: &[u8], index: &[Record]) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::cast_slice(index), xxhash_rust::xxh3::xxh3_64(recipe))
}
