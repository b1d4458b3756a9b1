//! Streamed GPU memory: a few large pages that payloads are placed in, and the meter on what is copied there.

use crate::pack::{PAYLOAD_BYTES_MAX, Vertex, Words};
use range_alloc::RangeAllocator;
use std::ops::Range;

/// Space is dealt in vertices, so that a draw can name its first vertex or instance within the page.
pub const UNIT_BYTES: u64 = size_of::<Vertex>() as u64;
const PAGE_UNITS: u32 = (64 << 20) / UNIT_BYTES as u32;
pub const PAGE_BYTES: u64 = PAGE_UNITS as u64 * UNIT_BYTES;
const _: () =
    assert!(PAYLOAD_BYTES_MAX as u64 <= PAGE_BYTES && size_of::<crate::pack::Instance>() == size_of::<Vertex>());

/// Where uploads go.
pub trait Gpu {
    /// Both `offset` and the length are multiples of four.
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
    pub units: Range<u32>,
}

impl Allocation {
    pub fn first_word(&self) -> u32 {
        self.units.start * (UNIT_BYTES / 4) as u32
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

/// One frame's upload budget.
pub struct Meter {
    pub budget_bytes: u64,
    pub spent_bytes: u64,
}

/// A payload on its way to the GPU, over as many frames as the meter needs.
pub struct Upload {
    words: Words,
    pub allocation: Allocation,
    sent_bytes: usize,
}

impl Upload {
    pub fn new(words: Words, pool: &mut Pool) -> Self {
        Self { allocation: pool.allocate(words.bytes().len() as u64), words, sent_bytes: 0 }
    }

    pub fn is_done(&self) -> bool {
        self.sent_bytes == self.words.bytes().len()
    }

    /// Sends as much as the meter allows, and returns how much that was.
    pub fn send(&mut self, meter: &mut Meter, gpu: &mut dyn Gpu) -> u64 {
        let left = &self.words.bytes()[self.sent_bytes..];
        let bytes = (left.len() as u64).min((meter.budget_bytes - meter.spent_bytes) / 4 * 4);
        if bytes > 0 {
            let offset = u64::from(self.allocation.units.start) * UNIT_BYTES + self.sent_bytes as u64;
            gpu.write(self.allocation.page, offset, &left[..bytes as usize]);
        }
        self.sent_bytes += bytes as usize;
        meter.spent_bytes += bytes;
        bytes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Gpu for Vec<u8> {
        fn write(&mut self, _: usize, offset: u64, bytes: &[u8]) {
            self[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        }
    }

    #[test]
    fn a_payload_larger_than_the_budget_arrives_whole_over_several_frames() {
        let words = crate::pack::MeshData { indices: (0..250).collect(), ..Default::default() }.encode();
        let (mut pool, mut page) = (Pool::default(), vec![0_u8; 2048]);
        pool.allocate(1);
        let (mut upload, mut sent) = (Upload::new(words.clone(), &mut pool), Vec::new());
        while !upload.is_done() {
            sent.push(upload.send(&mut Meter { budget_bytes: 402, spent_bytes: 0 }, &mut page));
        }
        assert_eq!(sent, [400, 400, 252]);
        assert_eq!(&page[UNIT_BYTES as usize..][..1052], words.bytes());
    }

    #[test]
    fn freed_space_is_used_again_before_a_new_page_is_made() {
        let mut pool = Pool::default();
        let [first, _] = [0; 2].map(|_| pool.allocate(30 << 20));
        pool.free(first);
        assert_eq!(pool.allocate(30 << 20).page, 0);
        assert_eq!(pool.allocate(30 << 20).page, 1);
        assert_eq!(pool.reserved_bytes(), 2 * PAGE_BYTES);
    }
}
