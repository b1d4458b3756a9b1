//! Streamed GPU memory: a few large pages that payloads are placed in, and the meter on what is copied there.

use crate::pack::{Instance, PAYLOAD_BYTES_MAX, PackedVertex, Words};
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

/// One frame's upload budget.
pub struct Meter {
    budget_bytes: u64,
    /// What a payload with time to spare may bring the frame's total to.
    easy_bytes: u64,
    pub spent_bytes: u64,
}

impl Meter {
    /// Tiles come a row at a time. Taking a quarter of what waits spreads a row over a few frames, and still keeps
    /// up with any steady rate that the budget could.
    pub fn new(budget_bytes: u64, waiting_bytes: u64) -> Self {
        Self { budget_bytes, easy_bytes: (waiting_bytes / 4).max(budget_bytes / 8).min(budget_bytes), spent_bytes: 0 }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Haste {
    Hurried,
    Easy,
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

    pub fn left_bytes(&self) -> u64 {
        (self.words.bytes().len() - self.sent_bytes) as u64
    }

    /// Sends as much as the meter allows, and returns how much that was.
    pub fn send(&mut self, meter: &mut Meter, haste: Haste, gpu: &mut dyn Gpu) -> u64 {
        let limit_bytes = if haste == Haste::Easy { meter.easy_bytes } else { meter.budget_bytes };
        let left = &self.words.bytes()[self.sent_bytes..];
        let bytes = self.left_bytes().min(limit_bytes.saturating_sub(meter.spent_bytes) / 4 * 4);
        if bytes > 0 {
            let offset = u64::from(self.allocation.first::<u8>()) + self.sent_bytes as u64;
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
        while upload.left_bytes() > 0 {
            sent.push(upload.send(&mut Meter::new(402, 0), Haste::Hurried, &mut page));
        }
        assert_eq!(sent, [400, 400, 260]);
        assert_eq!(&page[UNIT_BYTES as usize..][..1060], words.bytes());
    }

    #[test]
    fn a_payload_with_time_to_spare_takes_a_share_of_the_budget_and_leaves_the_rest_to_one_with_none() {
        let words = crate::pack::MeshData { indices: (0..1000).collect(), ..Default::default() }.encode();
        let sent = |waiting_bytes| {
            let (mut pool, mut meter) = (Pool::default(), Meter::new(3200, waiting_bytes));
            [Haste::Easy, Haste::Easy, Haste::Hurried]
                .map(|haste| Upload::new(words.clone(), &mut pool).send(&mut meter, haste, &mut NoGpu))
        };
        assert_eq!([0, 4000, 1 << 20].map(sent), [[400, 0, 2800], [1000, 0, 2200], [3200, 0, 0]]);
    }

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
