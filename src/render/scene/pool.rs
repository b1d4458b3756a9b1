//! GPU memory for meshes: pages that are made as they are needed, and freed once they are empty.

use super::Gpu;
use crate::pack::PackedVertex;
use range_alloc::RangeAllocator;
use std::ops::Range;

/// Space is dealt in whole vertices, so that a draw can name its first one by number.
const UNIT_BYTES: u64 = size_of::<PackedVertex>() as u64;
/// A new page adds this share of what there is, within these limits. Each page costs a few calls in every frame.
const GROWTH: f64 = 0.2;
const PAGE_BYTES_MIN: u64 = 2 << 20;
const PAGE_BYTES_MAX: u64 = 64 << 20;

/// A byte of a page.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub page: usize,
    pub offset: u64,
}

#[derive(Debug)]
pub(super) struct Allocation {
    pub page: usize,
    units: Range<u32>,
}

impl Allocation {
    /// How many items of `T` lie before it in its page.
    pub fn first<T>(&self) -> u32 {
        self.units.start * (UNIT_BYTES / size_of::<T>() as u64) as u32
    }

    pub fn bytes(&self) -> u64 {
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

#[derive(Default)]
pub(super) struct Pool {
    pages: Vec<Option<Page>>,
}

impl Pool {
    /// In the first page that has room, other than `avoided`.
    fn fit(&mut self, bytes: u64, avoided: Option<usize>) -> Option<Allocation> {
        let mut pages = self.pages.iter_mut().enumerate().filter(|(number, _)| Some(*number) != avoided);
        pages.find_map(|(number, page)| {
            let page = page.as_mut()?;
            let allocation =
                Allocation { page: number, units: page.free.allocate_range(bytes.div_ceil(UNIT_BYTES) as u32).ok()? };
            page.used_bytes += allocation.bytes();
            Some(allocation)
        })
    }

    pub fn allocate(&mut self, gpu: &mut dyn Gpu, bytes: u64) -> Allocation {
        self.fit(bytes, self.page_to_empty()).or_else(|| self.fit(bytes, None)).unwrap_or_else(|| {
            let step_bytes = ((self.reserved_bytes() as f64 * GROWTH) as u64).clamp(PAGE_BYTES_MIN, PAGE_BYTES_MAX);
            let units = bytes.max(step_bytes).div_ceil(UNIT_BYTES);
            let page = Page { free: RangeAllocator::new(0..units as u32), bytes: units * UNIT_BYTES, used_bytes: 0 };
            let number = vacancy(&mut self.pages);
            gpu.set_page(number, page.bytes);
            self.pages[number] = Some(page);
            self.fit(bytes, None).expect("it fits the new page")
        })
    }

    pub fn free(&mut self, gpu: &mut dyn Gpu, allocation: Allocation) {
        let slot = &mut self.pages[allocation.page];
        let page = slot.as_mut().expect("a page lasts as long as what is in it");
        page.used_bytes -= allocation.bytes();
        page.free.free_range(allocation.units);
        if slot.take_if(|page| page.used_bytes == 0).is_some() {
            gpu.set_page(allocation.page, 0);
        }
    }

    /// The page with the least in it, if the others have room for that and some to spare.
    pub fn page_to_empty(&self) -> Option<usize> {
        let pages = || self.pages.iter().enumerate().filter_map(|(number, page)| Some((number, page.as_ref()?)));
        let (number, emptiest) = pages().min_by_key(|(_, page)| page.used_bytes)?;
        let free_bytes: u64 = pages().map(|(_, page)| page.bytes - page.used_bytes).sum();
        (free_bytes > emptiest.bytes + self.reserved_bytes() / 8).then_some(number)
    }

    /// Moves an allocation to another page, if one has room.
    pub fn relocate(&mut self, gpu: &mut dyn Gpu, allocation: &mut Allocation) {
        if let Some(new) = self.fit(allocation.bytes(), Some(allocation.page)) {
            gpu.copy(allocation.place(0), new.place(0), allocation.bytes());
            self.free(gpu, std::mem::replace(allocation, new));
        }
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
    use crate::render::NoGpu;

    #[test]
    fn the_pool_grows_in_small_steps_and_gives_back_what_scattered_survivors_do_not_need() {
        let (mut pool, mut all, bytes) = (Pool::default(), Vec::new(), 100_000);
        for count in 1..=1000 {
            all.push(pool.allocate(&mut NoGpu, bytes));
            assert!(pool.reserved_bytes() <= count * bytes * 5 / 4 + PAGE_BYTES_MIN);
        }
        let (mut kept, gone): (Vec<_>, Vec<_>) = all.into_iter().enumerate().partition(|(number, _)| number % 5 == 0);
        gone.into_iter().for_each(|(_, allocation)| pool.free(&mut NoGpu, allocation));
        assert!(pool.reserved_bytes() >= 1000 * bytes);
        while let Some(page) = pool.page_to_empty() {
            kept.iter_mut().filter(|own| own.1.page == page).for_each(|own| pool.relocate(&mut NoGpu, &mut own.1));
        }
        assert!(pool.reserved_bytes() <= 2 * 200 * bytes, "{}", pool.reserved_bytes());
        kept.into_iter().for_each(|(_, allocation)| pool.free(&mut NoGpu, allocation));
        assert_eq!(pool.reserved_bytes(), 0);
    }
}
