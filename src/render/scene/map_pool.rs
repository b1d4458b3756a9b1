//! GPU memory for ground maps. A page is a texture array, with a slot for each map of its format.

use super::Gpu;
use super::pool::vacancy;
use crate::pack::MapFormat;

/// A new page adds this share of the slots that its format has, and at least this many bytes.
const GROWTH: f64 = 0.5;
const PAGE_BYTES_MIN: usize = 700 << 10;
/// As many as every adapter allows.
const LAYERS_MAX: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub struct MapSlot {
    pub page: usize,
    pub slot: u32,
}

struct Page {
    format: MapFormat,
    slots: u32,
    bytes: u64,
    free: Vec<u32>,
}

#[derive(Default)]
pub(super) struct MapPool {
    pages: Vec<Option<Page>>,
}

/// How many maps the smallest page has room for.
pub fn map_slots_min(format: MapFormat) -> u32 {
    ((PAGE_BYTES_MIN / format.bytes()) as u32).clamp(1, LAYERS_MAX / format.planes())
}

impl MapPool {
    /// In the fullest page that has room, so that the others can empty.
    pub fn allocate(&mut self, gpu: &mut dyn Gpu, format: MapFormat) -> MapSlot {
        let alike = || {
            let pages = self.pages.iter().enumerate();
            pages.filter_map(|(number, page)| Some((number, page.as_ref().filter(|page| page.format == format)?)))
        };
        let fullest = alike().filter(|(_, page)| !page.free.is_empty()).min_by_key(|(_, page)| page.free.len());
        let (fullest, slots) = (fullest.map(|(number, _)| number), alike().map(|(_, page)| page.slots).sum::<u32>());
        let page = fullest.unwrap_or_else(|| {
            let slots = ((f64::from(slots) * GROWTH) as u32).max(map_slots_min(format));
            let (slots, number) = (slots.min(LAYERS_MAX / format.planes()), vacancy(&mut self.pages));
            let slot_bytes = if gpu.reads_compressed_maps() { format.bytes() } else { format.uncompressed_bytes() };
            let (bytes, free) = (u64::from(slots) * slot_bytes as u64, (0..slots).rev().collect());
            gpu.set_map_page(number, format, slots);
            self.pages[number] = Some(Page { format, slots, bytes, free });
            number
        });
        MapSlot { page, slot: self.pages[page].as_mut().and_then(|page| page.free.pop()).expect("the page has room") }
    }

    pub fn free(&mut self, gpu: &mut dyn Gpu, MapSlot { page, slot }: MapSlot) {
        self.pages[page].iter_mut().for_each(|page| page.free.push(slot));
        if let Some(empty) = self.pages[page].take_if(|page| page.free.len() == page.slots as usize) {
            gpu.set_map_page(page, empty.format, 0);
        }
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.pages.iter().flatten().map(|page| page.bytes).sum()
    }
}
