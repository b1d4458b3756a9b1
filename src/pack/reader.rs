//! Reading a pack, from any number of threads at once.
//!
//! What reads is `async`, for a browser. Elsewhere a source blocks instead, and the plain methods serve.

use super::index::{Listing, Pages, Root};
use super::{AlignedBuffer, CityPicture, Collision, Detail, Drawable, Emitter, Entity, MapData, MapFormat, Mesh, Nav};
use super::{ByteSource, Header, HttpUse, Layer, LayerLimits, Layout, Recipe, Refinement, format_1};
use super::{FORMAT, Overview, WorldMetadata, occluders};
use crate::space::{Bounds, Key, Tile, lifted};
use crate::stream::Occluders;
use anyhow::{Context, Result, ensure};
use bytemuck::{Zeroable, bytes_of_mut};
use glam::DVec2;
use pollster::block_on;
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// A payload's line in the index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    pub offset: u64,
    pub packed_bytes: u64,
    pub bytes: u64,
    pub bounds: Bounds,
    /// Only a drawn payload has one, and only from format 2.
    pub refinement: Refinement,
    checksum: u64,
}

impl Entry {
    /// Where it lies in the file.
    pub fn place(&self) -> Range<u64> {
        self.offset..self.offset + self.packed_bytes
    }
}

/// What every user of one opened pack has in common.
pub(super) struct Shared {
    pub source: Box<dyn ByteSource>,
    root: Root,
    is_replaced: AtomicBool,
    /// Frames that are known to be sound, and need no read.
    pub kept: OnceLock<Vec<(Key, Vec<u8>)>>,
    pub overview: OnceLock<Arc<Overview>>,
}

pub struct Pack {
    pub(super) shared: Arc<Shared>,
    /// What messages call it, such as its path.
    pub name: String,
    pub format: u32,
    pub recipe: Recipe,
    pub layout: Layout,
    pub content_hash: u64,
    /// A block or a cell has no entry until its page is among these.
    pages: Pages,
    /// What opening it took, if it came from a server.
    pub opening_use: Option<HttpUse>,
}

impl Pack {
    pub(super) fn new(
        source: Box<dyn ByteSource>,
        name: String,
        content_hash: u64,
        recipe: Recipe,
        layout: Layout,
        root: Root,
    ) -> Self {
        let (pages, (is_replaced, kept, overview)) = (Pages::none(&root), Default::default());
        let shared = Arc::new(Shared { source, root, is_replaced, kept, overview });
        Self { shared, name, format: layout.format, recipe, layout, content_hash, pages, opening_use: None }
    }

    /// The same pack with no page of its index, for a game that streams its own.
    pub fn without_pages(&self) -> Self {
        let (shared, pages) = (self.shared.clone(), Pages::none(&self.shared.root));
        Self { shared, pages, name: self.name.clone(), recipe: self.recipe.clone(), ..*self }
    }

    /// The same city somewhere else, for tests of precision. `by` must be whole tiles of the skyline. The metadata does not move.
    pub fn moved(mut self, by: DVec2) -> Self {
        self.layout.centre += by;
        self
    }

    /// What the index calls a payload, which differs only in a city that has been [moved](Self::moved).
    #[inline]
    fn as_baked(&self, key: Key) -> Key {
        if self.layout.centre == DVec2::ZERO || self.layout.is_whole(Layer::of(key)) {
            return key;
        }
        let square = self.layout.square(key);
        Key { tile: Tile::at(square.centre() - self.layout.centre, square.size().x), ..key }
    }

    #[inline]
    pub fn entry(&self, key: Key) -> Option<Entry> {
        let record = self.shared.root.record(self.as_baked(key), &self.pages)?;
        Some(Entry {
            offset: record.offset,
            packed_bytes: record.packed_bytes.into(),
            bytes: record.bytes.into(),
            bounds: record.bounds().moved(lifted(self.layout.anchor(key), 0.0)),
            refinement: record.refinement,
            checksum: record.checksum,
        })
    }

    /// That of [`Self::entry`], but quicker.
    pub fn refinement(&self, key: Key) -> Option<Refinement> {
        Some(self.shared.root.record(self.as_baked(key), &self.pages)?.refinement)
    }

    /// Bounds that hold a cell's collision, whether or not its page is there.
    pub fn ground_bounds(&self, cell: Tile) -> Option<Bounds> {
        let key = Layer::Collision.at(cell);
        Some(self.shared.root.ground(self.as_baked(key).tile)?.moved(lifted(self.layout.anchor(key), 0.0)))
    }

    pub fn limits(&self, layer: Layer) -> LayerLimits {
        self.shared.root.limits[layer as usize]
    }

    /// The memory that the root of its index takes.
    pub fn root_bytes(&self) -> u64 {
        self.shared.root.bytes()
    }

    /// The memory that a page takes, if its payload decodes to so many `bytes`.
    pub fn page_bytes(&self, page: Key, bytes: u64) -> u64 {
        self.shared.root.page_bytes(Layer::of(page), bytes)
    }

    /// Checks the payload of a page of the index, and finds its records.
    pub fn listing(&self, page: Key, buffer: &AlignedBuffer) -> Result<Listing> {
        self.shared.root.decode_page(self.as_baked(page), buffer)
    }

    /// Takes a page in, so that what it lists has entries, or lets it go.
    pub fn set_page(&self, page: Key, listing: Option<Listing>) {
        self.pages.set(self.as_baked(page), listing);
    }

    pub(super) fn take_in_page(&self, page: Key, buffer: &AlignedBuffer) -> Result<()> {
        self.listing(page, buffer).map(|listing| self.set_page(page, Some(listing)))
    }

    pub fn has_page(&self, page: Key) -> bool {
        self.pages.has(self.as_baked(page))
    }

    pub fn entries(&self, layer: Layer) -> impl Iterator<Item = (Key, Entry)> {
        self.layout.grid(layer).tiles().filter_map(move |tile| Some((layer.at(tile), self.entry(layer.at(tile))?)))
    }

    /// Reads a payload's compressed bytes, and first its page of the index if need be.
    pub fn read(&self, key: Key) -> Result<Vec<u8>> {
        if let Some(page) = self.layout.page_of(key).filter(|&page| !self.has_page(page)) {
            self.take_in_page(page, &self.load(page)?)?;
        }
        let entry = self.entry(key).context("the pack has no such payload")?;
        let kept = self.shared.kept.get().into_iter().flatten().find(|kept| kept.0 == key);
        kept.map_or_else(|| self.read_range(entry.place()), |kept| Ok(kept.1.clone()))
    }

    /// Reads the bytes of one payload, or of several and whatever lies between them.
    pub fn read_range(&self, place: Range<u64>) -> Result<Vec<u8>> {
        block_on(self.read_range_async(place))
    }

    pub async fn read_range_async(&self, place: Range<u64>) -> Result<Vec<u8>> {
        let mut frame = vec![0; (place.end - place.start) as usize];
        match self.shared.source.read(place.start, &mut frame).await {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                self.check_not_replaced().await?;
                anyhow::bail!("the pack {} has been cut short since it was opened", self.name)
            }
            read => read.map(|()| frame).with_context(|| format!("cannot read the pack {}", self.name)),
        }
    }

    /// Looks at the header again, when a read has not given what the index promised. It is each payload's checksum that
    /// keeps another pack's bytes out; this only tells that from damage.
    async fn check_not_replaced(&self) -> Result<()> {
        let mut header = Header::zeroed();
        self.shared.source.forget(0..size_of::<Header>() as u64);
        if self.shared.source.read(0, bytes_of_mut(&mut header)).await.is_ok() {
            self.shared.is_replaced.store(header.content_hash != self.content_hash, Relaxed);
        }
        self.check_still_the_same()
    }

    /// Fails if it has been found to be replaced.
    pub(super) fn check_still_the_same(&self) -> Result<()> {
        ensure!(!self.shared.is_replaced.load(Relaxed), self.replacement());
        Ok(())
    }

    fn replacement(&self) -> String {
        format!("the pack {} has been replaced by another since it was opened; start again", self.name)
    }

    /// All that it has asked of its server. `None` if it does not come from a server.
    pub fn http_use(&self) -> Option<HttpUse> {
        self.shared.source.http_use()
    }

    /// That, without what opening it took.
    pub fn use_since_opening(&self) -> Option<HttpUse> {
        Some(self.http_use()? - self.opening_use?)
    }

    /// Why nothing can be read just now, if that is so.
    pub fn outage(&self) -> Option<String> {
        self.shared.source.outage().or_else(|| self.shared.is_replaced.load(Relaxed).then(|| self.replacement()))
    }

    /// Checks what [`Self::read`] gave against the index.
    pub async fn check_frame(&self, key: Key, frame: &[u8]) -> Result<Entry> {
        let entry = self.entry(key).context("the pack has no such payload")?;
        if xxhash_rust::xxh3::xxh3_64(frame) != entry.checksum {
            self.shared.source.forget(entry.place());
            self.check_not_replaced().await?;
            anyhow::bail!("its checksum is wrong");
        }
        Ok(entry)
    }

    /// Checks and decompresses what [`Self::read`] gave.
    pub fn decompress(&self, key: Key, frame: &[u8]) -> Result<AlignedBuffer> {
        AlignedBuffer::decompress(frame, block_on(self.check_frame(key, frame))?.bytes as usize)
    }

    pub fn load(&self, key: Key) -> Result<AlignedBuffer> {
        self.decompress(key, &self.read(key)?)
    }

    pub fn metadata(&self) -> Result<WorldMetadata> {
        self.load_whole(Layer::Metadata, |buffer| WorldMetadata::decode(&buffer, self.format))
    }

    /// Checks a payload of `sight`, and finds its heights.
    pub fn occluders(&self, key: Key, buffer: &AlignedBuffer) -> Result<Occluders> {
        occluders::decode(buffer, &self.layout, key)
    }

    /// For a pack from before format 3. One of format 1 has none, and so cannot be streamed by sight.
    pub fn whole_occluders(&self) -> Result<Option<Occluders>> {
        let load = || self.load_whole(Layer::Sight, |buffer| self.occluders(Layer::Sight.whole(), &buffer));
        Layer::Sight.is_in(self.format).then(load).transpose()
    }

    /// For a pack from before format 3.
    pub fn whole_picture(&self) -> Result<CityPicture> {
        match self.format {
            1 => self.load_whole(Layer::Metadata, |buffer| format_1::picture(&buffer)),
            _ => self.load_whole(Layer::Picture, |buffer| CityPicture::decode(&buffer)),
        }
    }

    /// Loads a layer that is one payload, and cannot be done without.
    pub fn load_whole<T>(&self, layer: Layer, decode: impl FnOnce(AlignedBuffer) -> Result<T>) -> Result<T> {
        let decoded = self.decompress(layer.whole(), &self.read(layer.whole())?).and_then(decode);
        self.check_still_the_same()?;
        decoded.with_context(|| {
            format!("the {} of {} is damaged; delete the pack or bake it again", layer.name(), self.name)
        })
    }

    /// Checks the payload of a level or of `ground_map`, and finds its parts.
    pub fn drawable(&self, key: Key, buffer: AlignedBuffer) -> Result<Drawable> {
        let children = self.layout.children(key).map_or(1, |children| children.count());
        match Layer::of(key) {
            Layer::GroundMap => MapData::decode(buffer),
            layer if self.format == 1 => Mesh::decode(format_1::upgrade(&buffer, layer)?, children, FORMAT),
            _ => Mesh::decode(buffer, children, self.format),
        }
    }

    /// The format of each layer's ground maps. Format 1 does not list them, so there some are read.
    pub fn map_formats(&self, metadata: &WorldMetadata) -> Vec<MapFormat> {
        let format_of = |key| Some(self.drawable(key, self.load(key).ok()?).ok()?.map?.format);
        match self.format {
            1 => format_1::map_samples(self).filter_map(format_of).collect(),
            _ => metadata.map_formats.clone(),
        }
    }

    /// Checks all of what [`Self::read`] gave, as playing would.
    pub fn verify(&self, key: Key, frame: &[u8]) -> Result<()> {
        let buffer = self.decompress(key, frame)?;
        match Layer::of(key) {
            Layer::Skyline
            | Layer::CoarseSkyline
            | Layer::District
            | Layer::Block
            | Layer::Geometry
            | Layer::GroundMap => self.drawable(key, buffer).map(drop),
            Layer::Sight => self.occluders(key, &buffer).map(drop),
            Layer::Picture => CityPicture::decode(&buffer).map(drop),
            Layer::BlockIndex | Layer::Index => self.shared.root.verify_page(self.as_baked(key), &buffer),
            Layer::Detail => Detail::decode(&buffer).map(drop),
            Layer::Collision => Collision::decode(&buffer).map(drop),
            Layer::Nav => Nav::decode(&buffer, self.format).map(drop),
            Layer::Entities => Entity::decode(&buffer).map(drop),
            Layer::Audio => Emitter::decode(&buffer).map(drop),
            Layer::Metadata if self.format == 1 => {
                WorldMetadata::decode(&buffer, 1).and(format_1::picture(&buffer)).map(drop)
            }
            Layer::Metadata => WorldMetadata::decode(&buffer, self.format).map(drop),
        }
    }
}
