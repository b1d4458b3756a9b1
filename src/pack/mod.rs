//! The pack: a baked city as one run of bytes. The layout is described in docs/pack.md.

mod buffer;
mod collision;
mod detail;
mod format_1;
mod ground_map;
mod imported;
mod index;
mod layer;
mod life;
mod mesh;
mod metadata;
pub mod model;
mod occluders;
mod opening;
mod overview;
mod part;
mod picture;
mod reader;
mod recipe;
mod record;
mod road;
mod source;
mod split;
mod sunken;
mod survey;
mod vertex;
mod writer;

pub use buffer::AlignedBuffer;
pub use collision::{Collision, Solid, SolidShape};
pub use detail::{Detail, Instance, PropRun};
pub use ground_map::{GroundMap, MapContent, MapData, MapFormat, MapImage};
pub use imported::{ImportedData, ImportedMaterial, ImportedVertex};
pub use index::{LayerLimits, Listing};
pub use layer::{EVERYWHERE_M, Layer, Layout, SEA_LEVEL_M};
pub use life::{Ambience, Emitter, Entity, EntityKind, Nav};
pub use mesh::{Drawable, Group, Mesh, MeshData, SurfaceKind};
pub use metadata::{Cladding, Material, Pattern, Place, Trigger, WorldMetadata};
pub use occluders::{OCCLUDER_HEIGHTS_M, OCCLUDER_STEP_M, blank_occluders, encode_occluders};
pub use opening::{Paging, holds_other_data};
pub use overview::Overview;
pub use part::{Form, PackedPart};
pub use picture::CityPicture;
pub use reader::{Entry, Pack};
pub use recipe::{DrivingSide, Placement, Recipe};
pub use record::Refinement;
pub use road::{Road, RoadKind, RoadList};
pub use source::{ByteSource, HttpUse, Reading};
pub use split::Split;
pub use sunken::SunkenRoad;
pub use survey::{Label, LatLon, Projection, Survey, Tally};
pub use vertex::{PackedVertex, Shading, Vertex};
pub use writer::{Packed, Writer};

use bytemuck::{Pod, Zeroable};

/// The format that is written. Every earlier one is read too.
pub const FORMAT: u32 = 3;
pub const MAGIC: [u8; 8] = *b"KEYHOLE\x1a";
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
    /// In format 1, how many records it has. From format 2, the decoded bytes of its root.
    index_size: u32,
    /// Of its root. It is zero in format 1, which has one list of records, and does not compress it.
    index_packed_bytes: u32,
    /// Of the recipe and the index, which leads to every payload's checksum.
    content_hash: u64,
}

/// `index` is as the file has it.
fn content_hash(recipe: &[u8], index: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(index, xxhash_rust::xxh3::xxh3_64(recipe))
}
