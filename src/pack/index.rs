//! The index. Its root lists the coarse levels and the pages. Each page lists the blocks or the cells of one square, and
//! can be taken in and let go by itself.

use super::record::{REACH_MAX_M, Record, from_planes, to_planes};
use super::{AlignedBuffer, Layer, Layout, Refinement};
use crate::space::{Bounds, Grid, Key, Rect, Tile, lifted};
use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable, cast_slice};
use glam::{DVec2, IVec3};
use std::sync::{PoisonError, RwLock};

const ABSENT: u32 = u32::MAX;
/// The layers that need not have a payload for every tile.
const SPARSE: [Layer; 4] = [Layer::Detail, Layer::Nav, Layer::Audio, Layer::GroundMap];

/// The most that any payload of a layer comes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct LayerLimits {
    pub bytes: u32,
    /// How far its bounds reach past the sides of its tile.
    pub overhang_m: f32,
    pub error_m: f32,
}

impl LayerLimits {
    fn of(key: Key, record: &Record, layout: &Layout) -> Self {
        let overhang_m = rounded_out(record).overhang_m(&Tile::default().square(layout.tile_m(Layer::of(key)))) as f32;
        Self { bytes: record.bytes, overhang_m, error_m: record.refinement.error_m }
    }

    fn max(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.max(other.bytes),
            overhang_m: self.overhang_m.max(other.overhang_m),
            error_m: self.error_m.max(other.error_m),
        }
    }
}

/// Its bounds, in whole metres.
fn rounded_out(record: &Record) -> Bounds {
    Bounds { min: record.bounds().min.floor(), max: record.bounds().max.ceil() }
}

/// The room that a cell's collision takes, in whole metres. The simulation needs that for the whole city, to know what a
/// vehicle must wait for and how high it must fly.
#[derive(Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct CellGround {
    bottom_m: i16,
    top_m: i16,
    overhang_m: u16,
}

impl CellGround {
    /// `bounds` are whole metres from the cell's corner.
    fn of(bounds: Bounds, layout: &Layout) -> Self {
        let overhang_m = bounds.overhang_m(&Tile::default().square(layout.cell_m)) as u16;
        Self { bottom_m: bounds.min.y as i16, top_m: bounds.max.y as i16, overhang_m }
    }
}

/// A layer's tiles, and in their order the number of each one's record, or [`ABSENT`].
type Places = (Grid, Box<[u32]>);

/// Records, by their layer and tile.
pub struct Listing {
    records: Box<[Record]>,
    /// For each layer that it lists.
    places: [Option<Places>; Layer::ALL.len()],
}

impl Listing {
    /// `tiles_of` says which tiles it should have, and the payloads should lie before `end`.
    fn new(records: Vec<Record>, end: u64, tiles_of: impl Fn(Layer) -> Option<Grid>) -> Result<Self> {
        let mut places: [Option<Places>; _] =
            Layer::ALL.map(|layer| tiles_of(layer).map(|grid| (grid, vec![ABSENT; grid.count()].into())));
        let mut place = |(number, record): (u32, &Record)| {
            let key = record.key().filter(|_| record.is_sane(end))?;
            let (grid, numbers) = places[key.layer.index()].as_mut()?;
            numbers[grid.index(key.tile)?] = number;
            Some(())
        };
        (0..).zip(&records).try_for_each(&mut place).context("a record makes no sense")?;
        let dense = Layer::ALL.iter().zip(&places).filter(|(layer, _)| !SPARSE.contains(layer));
        ensure!(dense.flat_map(|(_, own)| own).all(|(_, numbers)| !numbers.contains(&ABSENT)), "a record is missing");
        Ok(Self { records: records.into(), places })
    }

    #[inline]
    fn get(&self, key: Key) -> Option<&Record> {
        let (grid, numbers) = self.places[key.layer.index()].as_ref()?;
        self.records.get(numbers[grid.index(key.tile)?] as usize)
    }

    /// The memory that one with so many bytes of records and so many tiles takes.
    fn bytes_of(record_bytes: usize, tiles: usize) -> u64 {
        (size_of::<Self>() + record_bytes + tiles * size_of::<u32>()) as u64
    }
}

fn keyed<'a>(records: impl IntoIterator<Item = &'a Record>) -> impl Iterator<Item = (Key, &'a Record)> {
    records.into_iter().filter_map(|record| Some((record.key()?, record)))
}

fn paged_layers(layout: &Layout) -> impl Iterator<Item = Layer> {
    Layer::ALL.into_iter().filter(|&layer| layout.pages_of(layer).is_some())
}

/// The bounds and the refinement that a page's own record has: those of all that it lists, and of its levels.
pub(super) fn summarise_page(page: Key, records: &[Record], layout: &Layout) -> (Bounds, Refinement) {
    let from_page = |key: Key| lifted(layout.anchor(key) - layout.anchor(page), 0.0);
    let bounds = keyed(records).map(|(key, record)| record.bounds().moved(from_page(key))).reduce(|a, b| a.union(&b));
    let levels = keyed(records).filter(|(key, _)| matches!(Layer::of(*key), Layer::Block | Layer::Geometry));
    let refinement = levels.fold(Refinement::NONE, |most, (_, record)| most.max(record.refinement));
    (bounds.unwrap_or(Bounds::around(Default::default(), 0.0)), refinement)
}

/// What is read on opening, and never changes.
pub(super) struct Root {
    layout: Layout,
    /// Where the payloads end in the file.
    end: u64,
    listing: Listing,
    pub limits: [LayerLimits; Layer::ALL.len()],
    /// In the order of the grid.
    ground: Box<[CellGround]>,
}

impl Root {
    /// Its limits are so far only those of its own records.
    fn new(records: Vec<Record>, layout: Layout, end: u64) -> Result<Self> {
        let is_own = |layer: Layer| layer.is_in(layout.format) && layout.pages_of(layer).is_none();
        let listing = Listing::new(records, end, |layer| is_own(layer).then(|| layout.grid(layer)))?;
        let (limits, ground) = Self::survey(&listing.records, &layout);
        Ok(Self { layout, end, listing, limits, ground })
    }

    fn survey<'a>(
        records: impl IntoIterator<Item = &'a Record>,
        layout: &Layout,
    ) -> ([LayerLimits; Layer::ALL.len()], Box<[CellGround]>) {
        let cells = layout.grid(Layer::Collision);
        let (mut limits, mut ground) = ([LayerLimits::default(); _], vec![CellGround::default(); cells.count()]);
        for (key, record) in keyed(records) {
            limits[key.layer.index()] = LayerLimits::of(key, record, layout).max(limits[key.layer.index()]);
            if let Some(cell) = cells.index(key.tile).filter(|_| Layer::of(key) == Layer::Collision) {
                ground[cell] = CellGround::of(rounded_out(record), layout);
            }
        }
        (limits, ground.into())
    }

    /// It has every record.
    pub fn of_format_1(records: Vec<Record>, layout: Layout, end: u64) -> Result<Self> {
        Self::new(records, layout, end)
    }

    /// `own` has the records that are in no page, and `paged` all the rest.
    pub fn encode<'a>(own: &[Record], paged: impl Iterator<Item = &'a Record>, layout: &Layout) -> AlignedBuffer {
        let (limits, ground) = Self::survey(paged, layout);
        let limits = Vec::from_iter(paged_layers(layout).map(|layer| limits[layer as usize]));
        AlignedBuffer::join([&Record::encode_all(own), cast_slice(&limits), &to_planes(&ground)])
    }

    pub fn decode(buffer: &AlignedBuffer, layout: Layout, end: u64) -> Result<Self> {
        let [records, limits, ground] = buffer.split()?;
        let mut root = Self::new(Record::decode_all(buffer.array(&records)?)?, layout, end)?;
        let limits = buffer.array::<LayerLimits>(&limits)?;
        ensure!(limits.len() == paged_layers(&layout).count(), "it lacks a layer's limits");
        for (layer, &own) in paged_layers(&layout).zip(limits) {
            let is_sane = (0.0..=REACH_MAX_M).contains(&own.overhang_m) && own.error_m >= 0.0;
            ensure!(is_sane, "a layer's limits make no sense");
            root.limits[layer as usize] = own;
        }
        let of_corners = |[min, max]: [IVec3; 2]| CellGround::of(Bounds { min: min.into(), max: max.into() }, &layout);
        root.ground = match layout.format {
            2 => from_planes(buffer.array(&ground)?)?.into_iter().map(of_corners).collect(),
            _ => from_planes(buffer.array(&ground)?)?.into(),
        };
        ensure!(root.ground.len() == layout.grid(Layer::Collision).count(), "its cells are not the city's");
        let is_within =
            |cell: &CellGround| f32::from(cell.overhang_m) <= root.limits[Layer::Collision as usize].overhang_m;
        ensure!(root.ground.iter().all(is_within), "a cell reaches farther than its layer's limit");
        Ok(root)
    }

    pub fn encode_page(records: &[Record]) -> AlignedBuffer {
        AlignedBuffer::join([&Record::encode_all(records)])
    }

    /// The tiles of `layer` that `page` lists, if it lists that layer.
    fn listed(&self, page: Key, layer: Layer) -> Option<Grid> {
        let is_own = self.layout.pages_of(layer) == Some(Layer::of(page));
        is_own.then(|| self.layout.grid(layer).within(self.layout.extent(page)))
    }

    pub fn decode_page(&self, page: Key, buffer: &AlignedBuffer) -> Result<Listing> {
        let [records] = buffer.split()?;
        Listing::new(Record::decode_all(buffer.array(&records)?)?, self.end, |layer| self.listed(page, layer))
    }

    /// Checks a page, and what the root says of its tiles.
    pub fn verify_page(&self, page: Key, buffer: &AlignedBuffer) -> Result<()> {
        let (layout, Listing { records, .. }) = (&self.layout, self.decode_page(page, buffer)?);
        let agrees = |(key, record): (Key, &Record)| {
            let limits = self.limits[key.layer.index()];
            let ground = layout.grid(Layer::Collision).index(key.tile).filter(|_| Layer::of(key) == Layer::Collision);
            limits.max(LayerLimits::of(key, record, layout)) == limits
                && ground.is_none_or(|cell| self.ground[cell] == CellGround::of(rounded_out(record), layout))
        };
        let has_its_error = layout.format < 3
            || self.listing.get(page).is_some_and(|own| own.refinement == summarise_page(page, &records, layout).1);
        ensure!(keyed(&records).all(agrees) && has_its_error, "it does not agree with the index's root");
        Ok(())
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> u64 {
        let tiles = self.listing.places.iter().flatten().map(|(grid, _)| grid.count()).sum();
        let slots = Pages::grids(&self.layout).map(|grid| grid.count() * size_of::<Slot>());
        Listing::bytes_of(size_of_val(&*self.listing.records), tiles)
            + (size_of_val(&*self.ground) + slots.iter().sum::<usize>()) as u64
    }

    /// The memory that one of `pages` takes, whose payload decodes to so many `bytes`.
    pub fn page_bytes(&self, pages: Layer, bytes: u64) -> u64 {
        let side = |layer: Layer| layer.cells_a_side(self.layout.format) as usize;
        let listed = Layer::CONTENT.into_iter().filter(|&layer| self.layout.pages_of(layer) == Some(pages));
        Listing::bytes_of(bytes as usize, listed.map(|layer| (side(pages) / side(layer)).pow(2)).sum())
    }

    /// Measured from the cell's corner.
    pub fn ground(&self, cell: Tile) -> Option<Bounds> {
        let CellGround { bottom_m, top_m, overhang_m } = self.ground[self.layout.grid(Layer::Collision).index(cell)?];
        let square = Rect { min: DVec2::ZERO, max: DVec2::splat(self.layout.cell_m) };
        Some(Bounds::over(square.grown(overhang_m.into()), bottom_m.into(), top_m.into()))
    }

    /// `None` if there is no such payload, or its page is not among `pages`.
    #[inline]
    pub fn record(&self, key: Key, pages: &Pages) -> Option<Record> {
        match self.layout.page_of(key) {
            Some(page) => pages.slot(page)?.read().unwrap_or_else(PoisonError::into_inner).as_ref()?.get(key).copied(),
            None => self.listing.get(key).copied(),
        }
    }
}

type Slot = RwLock<Option<Box<Listing>>>;

/// The pages that one user of a pack has taken in: for each layer of them, its grid and a slot for each tile.
pub(super) struct Pages([(Grid, Box<[Slot]>); 2]);

impl Pages {
    fn grids(layout: &Layout) -> [Grid; 2] {
        [Layer::BlockIndex, Layer::Index].map(|layer| layout.grid(layer))
    }

    pub fn none(root: &Root) -> Self {
        Self(Self::grids(&root.layout).map(|grid| (grid, grid.tiles().map(|_| Slot::default()).collect())))
    }

    #[inline]
    fn slot(&self, page: Key) -> Option<&Slot> {
        let (grid, slots) = self.0.get(page.layer.index())?;
        Some(&slots[grid.index(page.tile)?])
    }

    pub fn has(&self, page: Key) -> bool {
        self.slot(page).is_some_and(|slot| slot.read().unwrap_or_else(PoisonError::into_inner).is_some())
    }

    pub fn set(&self, page: Key, listing: Option<Listing>) {
        if let Some(slot) = self.slot(page) {
            *slot.write().unwrap_or_else(PoisonError::into_inner) = listing.map(Box::new);
        }
    }
}
