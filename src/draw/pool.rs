//! Streamed GPU memory: a few large pages that payloads are placed in.

use crate::pack::{Instance, PAYLOAD_BYTES_MAX, PackedVertex};
use range_alloc::RangeAllocator;
use std::ops::Range;

/// Space is dealt in whole vertices and whole instances, so that a draw can name its first one by number.
const UNIT_BYTES: u64 = 120;
/// A page is as much as any adapter lets a shader read at once, and starts where any adapter can bind it.
const PAGE_UNITS: u32 = (128 << 20) / UNIT_BYTES as u32 / 256 * 256;
pub const PAGE_BYTES: u64 = PAGE_UNITS as u64 * UNIT_BYTES;
/// This many pages lie end to end in one buffer. That is 1 GiB, the most that every adapter allows.
pub const BUFFER_PAGES: usize = 8;

const _: () = assert!(
    PAYLOAD_BYTES_MAX as u64 <= PAGE_BYTES
        && UNIT_BYTES.is_multiple_of(size_of::<PackedVertex>() as u64)
        && UNIT_BYTES.is_multiple_of(size_of::<Instance>() as u64)
);

/// Where uploads go.
pub trait Gpu {
    /// `offset` is from the start of the page's buffer. It and the length are multiples of four.
    fn write(&mut self, page: usize, offset: u64, bytes: &[u8]);
}

/// For runs with no GPU. Uploads are metered all the same, but nothing is copied.
pub struct NoGpu;

impl Gpu for NoGpu {
    fn write(&mut self, _: usize, _: u64, _: &[u8]) {}
}

#[derive(Debug)]
pub struct Allocation {
    pub page: usize,
    units: Range<u32>,
}

impl Allocation {
    /// From the start of its page.
    pub fn first_word(&self) -> u32 {
        self.units.start * (UNIT_BYTES / 4) as u32
    }

    /// How many items of `T` lie before it in its buffer.
    pub fn first<T>(&self) -> u32 {
        ((self.page % BUFFER_PAGES) as u32 * PAGE_UNITS + self.units.start)
            * (UNIT_BYTES / size_of::<T>() as u64) as u32
    }

    /// Copies `bytes` to the GPU, `offset` bytes into it.
    pub fn write(&self, gpu: &mut dyn Gpu, offset: u64, bytes: &[u8]) {
        gpu.write(self.page, u64::from(self.first::<u8>()) + offset, bytes);
    }

    /// The page that its buffer starts with.
    pub fn buffer_page(&self) -> usize {
        self.page / BUFFER_PAGES * BUFFER_PAGES
    }
}

/// Pages are made as they are needed, and kept.
#[derive(Default)]
pub struct Pool {
    pages: Vec<RangeAllocator<u32>>,
}

impl Pool {
    pub fn allocate(&mut self, bytes: u64) -> Allocation {
        let length = bytes.div_ceil(UNIT_BYTES) as u32;
        let fit = |(page, free): (usize, &mut RangeAllocator<u32>)| {
            Some(Allocation { page, units: free.allocate_range(length).ok()? })
        };
        self.pages.iter_mut().enumerate().find_map(fit).unwrap_or_else(|| {
            let page = self.pages.len();
            fit((page, self.pages.push_mut(RangeAllocator::new(0..PAGE_UNITS))))
                .expect("any payload fits an empty page")
        })
    }

    pub fn free(&mut self, allocation: Allocation) {
        self.pages[allocation.page].free_range(allocation.units);
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.pages.len() as u64 * PAGE_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_space_is_used_again_before_a_new_page_is_made() {
        let mut pool = Pool::default();
        let [first, _] = [0; 2].map(|_| pool.allocate(60 << 20));
        pool.free(first);
        assert_eq!(pool.allocate(60 << 20).page, 0);
        assert_eq!(pool.allocate(60 << 20).page, 1);
        assert_eq!(pool.reserved_bytes(), 2 * PAGE_BYTES);
    }
}
