//! What can be drawn, and where on the GPU it lies.

use super::map_pool::MapPool;
use super::pool::{Allocation, Pool};
use super::{Gpu, MapSlot};
use crate::pack::{Detail, Drawable, GroundMap, Mesh, PropRun};
use crate::space::{Bounds, Key};
use glam::DVec3;
use rustc_hash::FxHashMap;
use std::ops::Range;

pub enum Content {
    Level(Drawable),
    Props(Detail),
}

impl Content {
    /// Those that go into a page of meshes, and those that go into a page of maps.
    fn bytes(&self) -> [&[u8]; 2] {
        match self {
            Self::Level(drawable) => [drawable.mesh_bytes(), drawable.map_bytes()],
            Self::Props(detail) => [bytemuck::cast_slice(&detail.instances), &[]],
        }
    }

    fn map(&self) -> Option<GroundMap> {
        if let Self::Level(drawable) = self { drawable.map } else { None }
    }
}

/// A payload on its way to the GPU. It has its places there from its first bytes on.
pub struct Upload {
    content: Content,
    allocation: Option<Allocation>,
    slot: Option<MapSlot>,
}

impl Upload {
    pub fn new(content: Content) -> Self {
        Self { content, allocation: None, slot: None }
    }

    pub fn bytes(&self) -> u64 {
        self.content.bytes().iter().map(|bytes| bytes.len() as u64).sum()
    }
}

/// What the world says of a payload.
#[derive(Clone, Copy)]
pub struct Placement {
    /// What its coordinates are measured from.
    pub anchor: DVec3,
    /// Whether it is so coarse that all of it is lit by its picture of the ground, and not by a map of light.
    pub is_far: bool,
    /// That of its level, for a tint or a debug view.
    pub colour: Option<[u8; 3]>,
    /// How far it is greyed where the picture shows what is loaded, out of 255.
    pub veil: u8,
    /// Of what it holds, where the catalog knows only what it could.
    pub bounds: Option<Bounds>,
    /// While it stands in for something, it is drawn this much farther off, and so behind what is finer: by so many
    /// metres, but no more than this share of its distance. The backdrop always does.
    pub pushed_back: [f32; 2],
}

pub(super) struct Resident {
    pub placement: Placement,
    pub allocation: Option<Allocation>,
    pub mesh: Option<Mesh>,
    pub map: Option<(GroundMap, MapSlot)>,
    /// Each with the largest scale in it.
    pub props: Vec<(PropRun, f32)>,
}

/// Payloads go by their keys, and the backdrop by `None`, as in a [`Piece`](crate::stream::Piece).
#[derive(Default)]
pub struct Residents {
    pub(super) meshes: Pool,
    pub(super) maps: MapPool,
    /// Its order must not leak into a result.
    all: FxHashMap<Option<Key>, Resident>,
}

impl Residents {
    /// Sends some of a payload's bytes, which come in order.
    pub fn upload(&mut self, gpu: &mut dyn Gpu, upload: &mut Upload, bytes: Range<u64>) {
        let ([mesh, map], start, end) = (upload.content.bytes(), bytes.start as usize, bytes.end as usize);
        if start < mesh.len() {
            let allocation = *upload.allocation.get_or_insert_with(|| self.meshes.allocate(gpu, mesh.len() as u64));
            gpu.write(self.meshes.block(allocation).place(bytes.start), &mesh[start..end.min(mesh.len())]);
        }
        if let Some(GroundMap { format, .. }) = upload.content.map().filter(|_| end > mesh.len()) {
            let slot = *upload.slot.get_or_insert_with(|| self.maps.allocate(gpu, format));
            gpu.write_map(slot, map, start.saturating_sub(mesh.len())..end - mesh.len());
        }
    }

    pub fn insert(&mut self, key: Option<Key>, Upload { content, allocation, slot }: Upload, placement: Placement) {
        let map = content.map().zip(slot);
        let (mesh, props) = match content {
            Content::Level(drawable) => (drawable.mesh, Vec::new()),
            Content::Props(detail) => (None, detail.runs.into_iter().zip(detail.scales).collect()),
        };
        self.all.insert(key, Resident { placement, allocation, mesh, map, props });
    }

    pub fn discard(&mut self, gpu: &mut dyn Gpu, upload: &mut Upload) {
        self.free(gpu, upload.allocation.take(), upload.slot.take());
    }

    pub fn remove(&mut self, gpu: &mut dyn Gpu, key: Option<Key>) {
        if let Some(Resident { allocation, map, .. }) = self.all.remove(&key) {
            self.free(gpu, allocation, map.map(|map| map.1));
        }
    }

    fn free(&mut self, gpu: &mut dyn Gpu, allocation: Option<Allocation>, slot: Option<MapSlot>) {
        allocation.into_iter().for_each(|allocation| self.meshes.free(gpu, allocation));
        slot.into_iter().for_each(|slot| self.maps.free(gpu, slot));
    }

    /// Gives back memory that is no longer needed. Call it once a frame.
    pub fn shrink(&mut self, gpu: &mut dyn Gpu) {
        self.meshes.shrink(gpu);
    }

    /// All that is allocated on the device for payloads, used or not.
    pub fn gpu_bytes(&self) -> u64 {
        self.meshes.reserved_bytes() + self.maps.reserved_bytes()
    }

    pub(super) fn get(&self, key: Option<Key>) -> Option<&Resident> {
        self.all.get(&key)
    }
}
