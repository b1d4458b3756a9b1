//! What can be drawn, and where on the GPU it lies.

use super::map_pool::MapPool;
use super::pool::{Allocation, Pool};
use super::{Gpu, MapSlot};
use crate::pack::{Detail, Drawable, GroundMap, Layer, Mesh};
use crate::space::{Grid, Key};
use glam::DVec3;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A payload on its way to the GPU. It has its places there from its first bytes on.
pub struct Upload {
    drawable: Drawable,
    allocation: Option<Allocation>,
    slot: Option<MapSlot>,
}

impl Upload {
    pub fn new(drawable: Drawable) -> Self {
        Self { drawable, allocation: None, slot: None }
    }

    pub fn bytes(&self) -> u64 {
        (self.drawable.mesh_bytes().len() + self.drawable.map_bytes().len()) as u64
    }
}

/// Where a payload lies in the world.
pub struct Placement {
    /// What its coordinates are measured from.
    pub anchor: DVec3,
    /// For a merged tile, those that its index ranges stand for.
    pub children: Option<(Layer, Grid)>,
}

pub(super) struct Resident {
    pub placement: Placement,
    pub mesh: Option<(Mesh, Allocation)>,
    pub map: Option<(GroundMap, MapSlot)>,
    pub props: Option<Detail>,
}

/// Payloads go by their keys, and the backdrop by `None`, as in a [`Piece`](crate::stream::Piece).
#[derive(Default)]
pub struct Residents {
    meshes: Pool,
    maps: MapPool,
    /// Its order must not leak into a result.
    all: FxHashMap<Option<Key>, Resident>,
    /// Kept so that a steady frame allocates nothing.
    to_move: Vec<Option<Key>>,
}

impl Residents {
    /// Sends some of a payload's bytes, which come in order.
    pub fn upload(&mut self, gpu: &mut dyn Gpu, upload: &mut Upload, bytes: Range<u64>) {
        let (mesh, map) = (upload.drawable.mesh_bytes(), upload.drawable.map_bytes());
        let (start, end) = (bytes.start as usize, bytes.end as usize);
        if start < mesh.len() {
            let allocation = upload.allocation.get_or_insert_with(|| self.meshes.allocate(gpu, mesh.len() as u64));
            gpu.write(allocation.place(bytes.start), &mesh[start..end.min(mesh.len())]);
        }
        if let Some(GroundMap { format, .. }) = upload.drawable.map.filter(|_| end > mesh.len()) {
            let slot = *upload.slot.get_or_insert_with(|| self.maps.allocate(gpu, format));
            gpu.write_map(slot, map, start.saturating_sub(mesh.len())..end - mesh.len());
        }
    }

    pub fn insert(&mut self, key: Option<Key>, Upload { drawable, allocation, slot }: Upload, placement: Placement) {
        self.all.insert(
            key,
            Resident { placement, mesh: drawable.mesh.zip(allocation), map: drawable.map.zip(slot), props: None },
        );
    }

    pub fn insert_props(&mut self, key: Key, props: Detail, placement: Placement) {
        self.all.insert(Some(key), Resident { placement, mesh: None, map: None, props: Some(props) });
    }

    pub fn discard(&mut self, gpu: &mut dyn Gpu, upload: Upload) {
        self.free(gpu, upload.allocation, upload.slot);
    }

    pub fn remove(&mut self, gpu: &mut dyn Gpu, key: Option<Key>) {
        if let Some(Resident { mesh, map, .. }) = self.all.remove(&key) {
            self.free(gpu, mesh.map(|mesh| mesh.1), map.map(|map| map.1));
        }
    }

    fn free(&mut self, gpu: &mut dyn Gpu, allocation: Option<Allocation>, slot: Option<MapSlot>) {
        allocation.into_iter().for_each(|allocation| self.meshes.free(gpu, allocation));
        slot.into_iter().for_each(|slot| self.maps.free(gpu, slot));
    }

    /// Moves up to `bytes_max` out of a page that the others have room for, so that it can be given back.
    pub fn compact(&mut self, gpu: &mut dyn Gpu, mut bytes_max: u64) {
        let Some(page) = self.meshes.page_to_empty() else { return };
        let in_page = self.all.iter().filter(|(_, own)| own.mesh.as_ref().is_some_and(|mesh| mesh.1.page == page));
        self.to_move.extend(in_page.map(|(key, _)| *key));
        self.to_move.sort_unstable();
        for key in self.to_move.drain(..) {
            if let Some((_, allocation)) = self.all.get_mut(&key).and_then(|own| own.mesh.as_mut())
                && let Some(left_bytes) = bytes_max.checked_sub(allocation.bytes())
            {
                self.meshes.relocate(gpu, allocation);
                bytes_max = left_bytes;
            }
        }
    }

    /// All that is allocated on the device for payloads, used or not.
    pub fn gpu_bytes(&self) -> u64 {
        self.meshes.reserved_bytes() + self.maps.reserved_bytes()
    }

    pub(super) fn get(&self, key: Option<Key>) -> Option<&Resident> {
        self.all.get(&key)
    }
}
