//! The index. Its root lists the coarse levels and the pages, and each page lists the cells of one district.
//!
//! So what must be read before anything else is about a fiftieth of it, in a city of any size.

use super::record::{REACH_MAX_M, Record, from_planes, to_planes};
use super::{AlignedBuffer, Layer, Layout};
use crate::space::{Bounds, Grid, Key, Tile};
use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable, cast_slice};
use glam::IVec3;
use std::sync::OnceLock;

const ABSENT: u32 = u32::MAX;
/// The layers that need not have a payload for every tile.
const SPARSE: [Layer; 4] = [Layer::Detail, Layer::Nav, Layer::Audio, Layer::GroundMap];

/// The most that any payload of a paged layer comes to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct LayerLimits {
    pub bytes: u32,
    /// How far its bounds reach past the sides of its cell.
    pub overhang_m: f32,
    pub error_m: f32,
}

impl LayerLimits {
    fn of(record: &Record, layout: &Layout) -> Self {
        let [min, max] = rounded_out(record).map(|corner| corner.as_dvec3());
        let overhang_m = Bounds { min, max }.overhang_m(&Tile::default().square(layout.cell_m)) as f32;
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
fn rounded_out(record: &Record) -> [IVec3; 2] {
    let Bounds { min, max } = record.bounds();
    [min.floor().as_ivec3(), max.ceil().as_ivec3()]
}

fn place_among_paged(key: Key) -> usize {
    key.layer.index() - Layer::PAGED[0] as usize
}

/// Records, by their layer and tile.
struct Listing {
    records: Vec<Record>,
    /// For each layer that it lists: its tiles, and in their order the number of each one's record, or [`ABSENT`].
    places: [Option<(Grid, Vec<u32>)>; Layer::ALL.len()],
}

impl Listing {
    /// `tiles_of` says which tiles it should have, and the payloads should lie before `end`.
    fn new(records: Vec<Record>, end: u64, tiles_of: impl Fn(Layer) -> Option<Grid>) -> Result<Self> {
        let mut places = Layer::ALL.map(|layer| tiles_of(layer).map(|grid| (grid, vec![ABSENT; grid.count()])));
        let mut place = |(number, record): (u32, &Record)| {
            let key = record.key().filter(|_| record.is_sane(end))?;
            let (grid, numbers) = places[key.layer.index()].as_mut()?;
            numbers[grid.index(key.tile)?] = number;
            Some(())
        };
        (0..).zip(&records).try_for_each(&mut place).context("a record makes no sense")?;
        let dense = Layer::ALL.iter().zip(&places).filter(|(layer, _)| !SPARSE.contains(layer));
        ensure!(dense.flat_map(|(_, own)| own).all(|(_, numbers)| !numbers.contains(&ABSENT)), "a record is missing");
        Ok(Self { records, places })
    }

    fn get(&self, key: Key) -> Option<&Record> {
        let (grid, numbers) = self.places[key.layer.index()].as_ref()?;
        self.records.get(numbers[grid.index(key.tile)?] as usize)
    }
}

pub(super) struct Index {
    layout: Layout,
    /// Where the payloads end in the file.
    end: u64,
    root: Listing,
    /// In the order of their grid. There are none in format 1, whose root has everything.
    pages: Vec<OnceLock<Listing>>,
    page_grid: Grid,
    /// In the order of [`Layer::PAGED`].
    pub limits: [LayerLimits; Layer::PAGED.len()],
    /// The bounds of each cell's collision, rounded out to whole metres, in the order of the grid. The simulation
    /// needs them for the whole city, to know what a vehicle must wait for and how high it must fly.
    ground: Vec<[IVec3; 2]>,
}

impl Index {
    fn with_root(root: Listing, layout: Layout, end: u64) -> Self {
        let (pages, limits, ground) = Default::default();
        Self { layout, end, root, pages, page_grid: layout.grid(Layer::Index), limits, ground }
    }

    pub fn of_format_1(records: Vec<Record>, layout: Layout, end: u64) -> Result<Self> {
        let root = Listing::new(records, end, |layer| (layer <= Layer::Metadata).then(|| layout.grid(layer)))?;
        Ok(Self::with_root(root, layout, end))
    }

    /// `root` has the records that are in no page, and `paged` all the rest.
    pub fn encode_root<'a>(root: &[Record], paged: impl Iterator<Item = &'a Record>, layout: &Layout) -> AlignedBuffer {
        let cells = layout.grid(Layer::Collision);
        let (mut limits, mut ground) =
            ([LayerLimits::default(); Layer::PAGED.len()], vec![[IVec3::ZERO; 2]; cells.count()]);
        for (key, record) in paged.filter_map(|record| Some((record.key()?, record))) {
            let own = &mut limits[place_among_paged(key)];
            *own = own.max(LayerLimits::of(record, layout));
            if let Some(cell) = cells.index(key.tile).filter(|_| Layer::of(key) == Layer::Collision) {
                ground[cell] = rounded_out(record);
            }
        }
        AlignedBuffer::join([&Record::encode_all(root), cast_slice(&limits), &to_planes(&ground)])
    }

    pub fn decode_root(buffer: &AlignedBuffer, layout: Layout, end: u64) -> Result<Self> {
        let [records, limits, ground] = buffer.split()?;
        let records = Record::decode_all(buffer.array(&records)?)?;
        let root = Listing::new(records, end, |layer| (!layer.is_paged()).then(|| layout.grid(layer)))?;
        let index = Self {
            pages: layout.grid(Layer::Index).tiles().map(|_| OnceLock::new()).collect(),
            limits: buffer.array::<LayerLimits>(&limits)?.try_into().context("it lacks a layer's limits")?,
            ground: from_planes(buffer.array(&ground)?)?,
            ..Self::with_root(root, layout, end)
        };
        let is_near = |corner: &IVec3| corner.as_vec3().abs().max_element() <= REACH_MAX_M;
        let is_sane = |own: &LayerLimits| (0.0..=REACH_MAX_M).contains(&own.overhang_m) && own.error_m >= 0.0;
        ensure!(index.limits.iter().all(is_sane), "a layer's limits make no sense");
        ensure!(
            index.ground.len() == layout.grid(Layer::Collision).count() && index.ground.iter().flatten().all(is_near),
            "its cells are not the city's"
        );
        Ok(index)
    }

    pub fn encode_page(records: &[Record]) -> AlignedBuffer {
        AlignedBuffer::join([&Record::encode_all(records)])
    }

    fn decode_page(&self, page: Key, buffer: &AlignedBuffer) -> Result<Listing> {
        let [records] = buffer.split()?;
        let cells = self.layout.grid(Layer::Geometry).within(self.layout.extent(page));
        Listing::new(Record::decode_all(buffer.array(&records)?)?, self.end, |layer| layer.is_paged().then_some(cells))
    }

    /// Checks a page, and what the root says of its cells, which only a game over a network would otherwise use.
    pub fn verify_page(&self, page: Key, buffer: &AlignedBuffer) -> Result<()> {
        let (cells, Listing { records, .. }) = (self.layout.grid(Layer::Collision), self.decode_page(page, buffer)?);
        let agrees = |(key, record): (Key, &Record)| {
            let limits = self.limits[place_among_paged(key)];
            let ground = cells.index(key.tile).filter(|_| Layer::of(key) == Layer::Collision);
            limits.max(LayerLimits::of(record, &self.layout)) == limits
                && ground.is_none_or(|cell| self.ground[cell] == rounded_out(record))
        };
        let mut keyed = records.iter().filter_map(|record| Some((record.key()?, record)));
        ensure!(keyed.all(agrees), "it does not agree with the index's root");
        Ok(())
    }

    /// Keeps a page's records from now on.
    pub fn add_page(&self, page: Key, buffer: &AlignedBuffer) -> Result<()> {
        _ = self.page(page).context("the pack has no such page")?.set(self.decode_page(page, buffer)?);
        Ok(())
    }

    fn page(&self, page: Key) -> Option<&OnceLock<Listing>> {
        self.pages.get(self.page_grid.index(page.tile)?)
    }

    /// Whether `key` would be in a page that has not been added.
    pub fn lacks_page_of(&self, key: Key) -> bool {
        Layer::of(key).is_paged() && self.page(Layer::page_of(key.tile)).is_some_and(|page| page.get().is_none())
    }

    pub fn get(&self, key: Key) -> Option<&Record> {
        match Layer::of(key).is_paged() && !self.pages.is_empty() {
            true => self.page(Layer::page_of(key.tile))?.get()?.get(key),
            false => self.root.get(key),
        }
    }

    /// Measured from the cell's corner.
    pub fn rounded_ground(&self, cell: Tile) -> Option<Bounds> {
        let [min, max] = self.ground.get(self.layout.grid(Layer::Collision).index(cell)?)?;
        Some(Bounds { min: min.as_dvec3(), max: max.as_dvec3() })
    }
}
