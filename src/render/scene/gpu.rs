//! What the pools ask of a GPU.

use super::{MapSlot, Place};
use crate::pack::MapFormat;
use std::ops::Range;

/// Every method does nothing unless it is given a body.
pub trait Gpu {
    /// Makes a page of meshes, or with no bytes frees it. What is `kept` of the page that was there is copied to its
    /// start, end to end.
    fn set_page(&mut self, _page: usize, _bytes: u64, _kept: &[Range<u64>]) {}

    /// The offset and the length are multiples of four.
    fn write(&mut self, _to: Place, _bytes: &[u8]) {}

    /// Makes a page with slots for so many maps of one format, or with none frees it. The maps of the page that was
    /// there keep their slots.
    fn set_map_page(&mut self, _page: usize, _format: MapFormat, _slots: u32) {}

    /// Copies the blocks of a `map` that end within `bytes`.
    fn write_map(&mut self, _to: MapSlot, _map: &[u8], _bytes: Range<usize>) {}

    /// If not, compressed maps are expanded as they are uploaded.
    fn reads_compressed_maps(&self) -> bool {
        true
    }

    /// The most layers that a page of maps can grow to. `None` if a page cannot change its size.
    fn map_layers_max(&self) -> Option<u32> {
        Some(2048)
    }
}

/// For runs with no GPU. Uploads are metered all the same, but nothing is copied.
pub struct NoGpu;

impl Gpu for NoGpu {}
