//! GPU memory for meshes and props. Each page costs a call for every pipeline, so there is one until that is very large.
//! A page that is too full or too empty is packed into a new one of the right size, by the GPU.

use super::Gpu;
use crate::pack::PackedVertex;
use range_alloc::RangeAllocator;
use std::ops::Range;

/// Space is dealt in whole vertices, so that a draw can name its first one by number.
const UNIT_BYTES: u64 = size_of::<PackedVertex>() as u64;
/// A page is made with this share to spare, and at least so many bytes.
const SPARE: f64 = 0.2;
const SPARE_BYTES_MIN: u64 = 1 << 20;
/// It is packed again once it has this many times that to spare.
const SPARE_FACTOR_MAX: u64 = 2;
const PAGE_BYTES_MAX: u64 = 64 << 20;

/// A byte of a page.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub page: usize,
    pub offset: u64,
}

/// Where it lies changes when its page is packed, so only the pool can tell.
#[derive(Clone, Copy, Debug)]
pub(super) struct Allocation(usize);

#[derive(Clone)]
pub(super) struct Block {
    pub page: usize,
    units: Range<u32>,
}

impl Block {
    /// How many items of `T` lie before it in its page.
    pub fn first<T>(&self) -> u32 {
        self.units.start * (UNIT_BYTES / size_of::<T>() as u64) as u32
    }

    fn bytes(&self) -> u64 {
        self.units.len() as u64 * UNIT_BYTES
    }

    pub fn place(&self, offset: u64) -> Place {
        Place { page: self.page, offset: u64::from(self.first::<u8>()) + offset }
    }
}

struct Page {
    free: RangeAllocator<u32>,
    bytes: u64,
    used_bytes: u64,
}

fn spare_bytes(used_bytes: u64) -> u64 {
    ((used_bytes as f64 * SPARE) as u64).max(SPARE_BYTES_MIN)
}

#[derive(Default)]
pub(super) struct Pool {
    pages: Vec<Option<Page>>,
    /// By allocation. One that has been freed has no units, and is among `vacant`.
    blocks: Vec<Block>,
    vacant: Vec<usize>,
    packings: u64,
}

impl Pool {
    #[inline]
    pub fn block(&self, allocation: Allocation) -> &Block {
        &self.blocks[allocation.0]
    }

    fn fit(&mut self, units: u32) -> Option<Block> {
        self.pages.iter_mut().enumerate().find_map(|(number, page)| {
            let page = page.as_mut()?;
            let block = Block { page: number, units: page.free.allocate_range(units).ok()? };
            page.used_bytes += block.bytes();
            Some(block)
        })
    }

    pub fn allocate(&mut self, gpu: &mut dyn Gpu, bytes: u64) -> Allocation {
        let units = bytes.div_ceil(UNIT_BYTES) as u32;
        let block = self.fit(units).unwrap_or_else(|| {
            let can_grow = |page: &Page| page.used_bytes + bytes + spare_bytes(page.used_bytes) <= PAGE_BYTES_MAX;
            let grown = self.pages.iter().position(|page| page.as_ref().is_some_and(can_grow));
            let page = grown.unwrap_or_else(|| vacancy(&mut self.pages));
            self.pack(gpu, page, bytes);
            self.fit(units).expect("it fits the new page")
        });
        let Some(number) = self.vacant.pop() else {
            self.blocks.push(block);
            return Allocation(self.blocks.len() - 1);
        };
        self.blocks[number] = block;
        Allocation(number)
    }

    /// Makes a page anew, with room for all that it has and for `more_bytes`.
    fn pack(&mut self, gpu: &mut dyn Gpu, page: usize, more_bytes: u64) {
        let mut blocks = Vec::from_iter(self.blocks.iter_mut().filter(|own| own.page == page && !own.units.is_empty()));
        blocks.sort_unstable_by_key(|block| block.units.start);
        let (mut kept, mut end): (Vec<Range<u64>>, _) = (Vec::new(), 0);
        for block in blocks {
            let start = block.place(0).offset;
            match kept.last_mut() {
                Some(last) if last.end == start => last.end += block.bytes(),
                _ => kept.push(start..start + block.bytes()),
            }
            block.units = end..end + block.units.len() as u32;
            end = block.units.end;
        }
        let used_bytes = u64::from(end) * UNIT_BYTES;
        let units = (used_bytes + more_bytes + spare_bytes(used_bytes)).div_ceil(UNIT_BYTES);
        let mut free = RangeAllocator::new(0..units as u32);
        if end > 0 {
            free.allocate_range(end).expect("the page is empty");
        }
        gpu.set_page(page, units * UNIT_BYTES, &kept);
        self.packings += 1;
        self.pages[page] = Some(Page { free, bytes: units * UNIT_BYTES, used_bytes });
    }

    pub fn free(&mut self, gpu: &mut dyn Gpu, allocation: Allocation) {
        let block = &mut self.blocks[allocation.0];
        let slot = &mut self.pages[block.page];
        let page = slot.as_mut().expect("a page lasts as long as what is in it");
        page.used_bytes -= block.bytes();
        page.free.free_range(std::mem::take(&mut block.units));
        self.vacant.push(allocation.0);
        if slot.take_if(|page| page.used_bytes == 0).is_some() {
            gpu.set_page(block.page, 0, &[]);
        }
    }

    /// Gives back the memory of one page that has far more than it needs.
    pub fn shrink(&mut self, gpu: &mut dyn Gpu) {
        let is_loose = |page: &Page| page.bytes - page.used_bytes > SPARE_FACTOR_MAX * spare_bytes(page.used_bytes);
        if let Some(page) = self.pages.iter().position(|page| page.as_ref().is_some_and(is_loose)) {
            self.pack(gpu, page, 0);
        }
    }

    /// How often what it holds has moved.
    pub fn packings(&self) -> u64 {
        self.packings
    }

    /// One more than the highest number of a page.
    pub fn pages(&self) -> usize {
        self.pages.len()
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.pages.iter().flatten().map(|page| page.bytes).sum()
    }
}

/// The number of an empty place in `pages`, which is added if there is none.
pub(super) fn vacancy<T>(pages: &mut Vec<Option<T>>) -> usize {
    pages.iter().position(Option::is_none).unwrap_or_else(|| {
        pages.push(None);
        pages.len() - 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Memory([Vec<u8>; 4]);

    impl Gpu for Memory {
        fn set_page(&mut self, page: usize, bytes: u64, kept: &[Range<u64>]) {
            self.0[page] =
                Vec::from_iter(kept.iter().map(|own| &self.0[page][own.start as usize..own.end as usize])).concat();
            self.0[page].resize(bytes as usize, 0);
        }
    }

    #[test]
    fn the_pool_follows_what_is_in_it_up_and_down_and_packing_loses_nothing() {
        let (mut pool, mut gpu, mut all, bytes) = (Pool::default(), Memory::default(), Vec::new(), 100_000);
        for count in 1..=800 {
            let allocation = pool.allocate(&mut gpu, bytes);
            let Place { page, offset } = pool.block(allocation).place(bytes - 1);
            gpu.0[page][offset as usize] = count as u8;
            all.push((count, allocation));
            assert!(pool.reserved_bytes() <= count * bytes * 5 / 4 + 2 * SPARE_BYTES_MIN);
            assert_eq!(pool.pages() == 1, count * bytes <= pool.pages[0].as_ref().unwrap().bytes);
        }
        all.extract_if(.., |(count, _)| *count % 5 != 0).for_each(|(_, allocation)| pool.free(&mut gpu, allocation));
        (0..pool.pages()).for_each(|_| pool.shrink(&mut gpu));
        assert!(pool.pages() == 2 && pool.reserved_bytes() <= 160 * bytes * 5 / 4, "{}", pool.reserved_bytes());
        for (count, allocation) in all {
            let Place { page, offset } = pool.block(allocation).place(bytes - 1);
            assert_eq!(gpu.0[page][offset as usize], count as u8);
            pool.free(&mut gpu, allocation);
        }
        assert_eq!(pool.reserved_bytes(), 0);
    }
}
