//! The pack: one file that holds a baked city. The layout is described in docs/pack.md.

mod atlas;
mod collision;
mod detail;
mod imported;
mod life;
mod mesh;
pub mod model;
mod reader;
mod recipe;
mod sections;
mod vertex;
mod writer;

pub use atlas::{Atlas, Material, Pattern, Place, Road, RoadKind, Trigger};
pub use collision::{Collision, Solid, SolidShape};
pub use detail::{Detail, Instance, PropRun};
pub use imported::{ImportedData, ImportedVertex, Skin};
pub use life::{Ambience, Emitter, Entity, EntityKind, Nav};
pub use mesh::{GroundMap, Mesh, MeshData};
pub use reader::{Entry, Pack};
pub use recipe::{Placement, Recipe};
pub use sections::Words;
pub use vertex::{PackedVertex, Shading, Vertex};
pub use writer::{Packed, Writer};

use bytemuck::{Pod, Zeroable};

pub const FORMAT: u32 = 1;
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
    index_count: u64,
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

fn layer_tag(layer: crate::space::Layer) -> [u8; 8] {
    std::array::from_fn(|index| layer.name().as_bytes().get(index).copied().unwrap_or(0))
}

fn content_hash(recipe: &[u8], index: &[Record]) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::cast_slice(index), xxhash_rust::xxh3::xxh3_64(recipe))
}
