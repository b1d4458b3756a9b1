//! GPU memory for ground maps. A page is a texture array, with a slot for each map of its format. It grows and shrinks
//! at its end, so that a format has one page wherever the adapter allows.

use super::Gpu;
use super::pool::vacancy;
use crate::pack::MapFormat;

/// A page is made with this share of its slots to spare, and at least this many bytes.
const SPARE: f64 = 0.25;
const SPARE_BYTES_MIN: usize = 400 << 10;
/// As many as every adapter allows.
const LAYERS_ASSURED: u32 = 256;

#[derive(Clone, Copy, Debug)]
pub struct MapSlot {
    pub page: usize,
    pub slot: u32,
}

struct Page {
    format: MapFormat,
    slot_bytes: u64,
    is_taken: Vec<bool>,
}

#[derive(Default)]
pub(super) struct MapPool {
    pages: Vec<Option<Page>>,
}

/// How many maps the smallest page has room for. Some drivers would compile again for an array of one.
pub fn map_slots_min(format: MapFormat) -> u32 {
    ((SPARE_BYTES_MIN / format.bytes()) as u32).clamp(2, LAYERS_ASSURED / format.planes())
}

fn spare_slots(format: MapFormat, used: usize) -> usize {
    ((used as f64 * SPARE) as usize).max(map_slots_min(format) as usize)
}

impl MapPool {
    fn alike(&self, format: MapFormat) -> impl Iterator<Item = (usize, &Page)> {
        let pages = self.pages.iter().enumerate();
        pages.filter_map(move |(number, page)| Some((number, page.as_ref().filter(|page| page.format == format)?)))
    }

    /// The first that is free, so that the end of a page can empty.
    fn free_slot(&self, format: MapFormat) -> Option<MapSlot> {
        self.alike(format)
            .find_map(|(page, own)| Some(MapSlot { page, slot: own.is_taken.iter().position(|taken| !taken)? as u32 }))
    }

    pub fn allocate(&mut self, gpu: &mut dyn Gpu, format: MapFormat) -> MapSlot {
        let place = self.free_slot(format).unwrap_or_else(|| {
            self.add_slots(gpu, format);
            self.free_slot(format).expect("there are new slots")
        });
        self.pages[place.page].iter_mut().for_each(|page| page.is_taken[place.slot as usize] = true);
        place
    }

    fn add_slots(&mut self, gpu: &mut dyn Gpu, format: MapFormat) {
        let slots_max = (gpu.map_layers_max().unwrap_or(LAYERS_ASSURED) / format.planes()) as usize;
        let more = spare_slots(format, self.alike(format).map(|(_, page)| page.is_taken.len()).sum());
        let grown =
            self.alike(format).find(|(_, page)| gpu.map_layers_max().is_some() && page.is_taken.len() < slots_max);
        let number = grown.map(|(number, _)| number).unwrap_or_else(|| vacancy(&mut self.pages));
        let slot_bytes = if gpu.reads_compressed_maps() { format.bytes() } else { format.uncompressed_bytes() } as u64;
        let page = self.pages[number].get_or_insert(Page { format, slot_bytes, is_taken: Vec::new() });
        page.is_taken.resize((page.is_taken.len() + more).min(slots_max), false);
        gpu.set_map_page(number, format, page.is_taken.len() as u32);
    }

    pub fn free(&mut self, gpu: &mut dyn Gpu, MapSlot { page: number, slot }: MapSlot) {
        let page = self.pages[number].as_mut().expect("a page lasts as long as what is in it");
        page.is_taken[slot as usize] = false;
        let used = page.is_taken.iter().rposition(|&taken| taken).map_or(0, |last| last + 1);
        let spare = spare_slots(page.format, used);
        if used == 0 {
            gpu.set_map_page(number, page.format, 0);
            self.pages[number] = None;
        } else if gpu.map_layers_max().is_some() && page.is_taken.len() > used + 2 * spare {
            page.is_taken.truncate(used + spare);
            gpu.set_map_page(number, page.format, page.is_taken.len() as u32);
        }
    }

    /// One more than the highest number of a page.
    pub fn pages(&self) -> usize {
        self.pages.len()
    }

    pub fn reserved_bytes(&self) -> u64 {
        self.pages.iter().flatten().map(|page| page.slot_bytes * page.is_taken.len() as u64).sum()
    }
}
