//! A payload's line in the index, and how a list of them is stored.

use super::{Layer, PAYLOAD_BYTES_MAX};
use crate::space::{Bounds, Key, Tile};
use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use glam::Vec3;

/// No coordinate that is measured from a tile's anchor is as large.
pub(super) const REACH_MAX_M: f32 = 1e5;

/// What a tile changes in the picture, over the coarser levels under it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Refinement {
    /// The largest error of doing without it.
    pub error_m: f32,
    /// Nothing that it changes is higher than this. A cell's tower can be seen while its street cannot.
    pub top_m: f32,
}

impl Refinement {
    pub const NONE: Self = Self { error_m: 0.0, top_m: -1e4 };

    pub fn max(self, other: Self) -> Self {
        Self { error_m: self.error_m.max(other.error_m), top_m: self.top_m.max(other.top_m) }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Record {
    pub offset: u64,
    pub checksum: u64,
    /// The first eight bytes of the layer's name, so that adding a layer renumbers nothing.
    pub layer: [u8; 8],
    pub tile: [i32; 2],
    pub packed_bytes: u32,
    pub bytes: u32,
    /// The lowest and highest corner, measured from the tile's anchor.
    pub bounds: [[f32; 3]; 2],
    pub refinement: Refinement,
}

pub(super) fn layer_tag(layer: Layer) -> [u8; 8] {
    std::array::from_fn(|index| layer.name().as_bytes().get(index).copied().unwrap_or(0))
}

impl Record {
    pub fn key(&self) -> Option<Key> {
        let layer = Layer::ALL.into_iter().find(|&layer| layer_tag(layer) == self.layer)?;
        Some(layer.at(Tile { x: self.tile[0], z: self.tile[1] }))
    }

    pub fn bounds(&self) -> Bounds {
        let [min, max] = self.bounds.map(|corner| Vec3::from(corner).as_dvec3());
        Bounds { min, max }
    }

    /// Payloads end before `end` in the file.
    pub fn is_sane(&self, end: u64) -> bool {
        self.bytes.max(self.packed_bytes) <= PAYLOAD_BYTES_MAX
            && self.bytes.is_multiple_of(4)
            && self.offset.saturating_add(self.packed_bytes.into()) <= end
            && self.bounds.as_flattened().iter().all(|number| number.abs() < REACH_MAX_M)
            && self.refinement.error_m >= 0.0
            && self.refinement.top_m.is_finite()
    }

    /// In byte planes, with each offset as the gap from the end of the payload before. That is mostly zero.
    pub fn encode_all(records: &[Self]) -> Vec<u8> {
        let with_gaps = records.iter().scan(0, |end, record| {
            let before = std::mem::replace(end, record.offset + u64::from(record.packed_bytes));
            Some(Self { offset: record.offset.wrapping_sub(before), ..*record })
        });
        to_planes(&Vec::from_iter(with_gaps))
    }

    pub fn decode_all(planes: &[u8]) -> Result<Vec<Self>> {
        let (mut records, mut end) = (from_planes::<Self>(planes)?, 0);
        for record in &mut records {
            record.offset = record.offset.wrapping_add(end);
            end = record.offset.wrapping_add(record.packed_bytes.into());
        }
        Ok(records)
    }
}

/// The first byte of every item, then the second of every item, and so on. Like bytes compress better side by side.
pub(super) fn to_planes<T: Pod>(items: &[T]) -> Vec<u8> {
    let plane = |byte: usize| cast_slice::<T, u8>(items).chunks(size_of::<T>()).map(move |item| item[byte]);
    (0..size_of::<T>()).flat_map(plane).collect()
}

pub(super) fn from_planes<T: Pod>(planes: &[u8]) -> Result<Vec<T>> {
    ensure!(planes.len().is_multiple_of(size_of::<T>()), "an array ends within an item");
    let count = planes.len() / size_of::<T>();
    let mut items = vec![T::zeroed(); count];
    for (byte, plane) in planes.chunks(count.max(1)).enumerate() {
        let each = cast_slice_mut::<T, u8>(&mut items).chunks_mut(size_of::<T>());
        each.zip(plane).for_each(|(item, &value)| item[byte] = value);
    }
    Ok(items)
}
