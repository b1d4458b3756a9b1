//! Reading a pack, from any number of threads at once.
//!
//! What reads is `async`, for a browser. Elsewhere a source blocks instead, and the plain methods serve.

use super::index::Index;
use super::{AlignedBuffer, CityPicture, Collision, Detail, Drawable, Emitter, Entity, MapData, MapFormat, Mesh, Nav};
use super::{ByteSource, Header, HttpUse, Layer, LayerLimits, Layout, Recipe, Refinement, format_1};
use super::{WorldMetadata, occluders};
use crate::space::{Bounds, Key, Tile, lifted};
use crate::stream::Occluders;
use anyhow::{Context, Result, ensure};
use bytemuck::{Zeroable, bytes_of_mut};
use glam::DVec2;
use pollster::block_on;
use std::io::ErrorKind;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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

pub struct Pack {
    source: Box<dyn ByteSource>,
    /// What messages call it, such as its path.
    pub name: String,
    pub format: u32,
    pub recipe: Recipe,
    pub layout: Layout,
    pub content_hash: u64,
    index: Index,
    /// Whether it was opened without the pages of its index. A cell then has no entry until its page is added.
    pub is_paged: bool,
    /// What opening it took, if it came from a server.
    pub opening_use: Option<HttpUse>,
    is_replaced: AtomicBool,
    /// Frames that are known to be sound, and need no read.
    pub(super) kept: Vec<(Key, Vec<u8>)>,
}

impl Pack {
    pub(super) fn new(
        source: Box<dyn ByteSource>,
        name: String,
        &Header { format, content_hash, .. }: &Header,
        recipe: Recipe,
        index: Index,
        is_paged: bool,
    ) -> Self {
        let (layout, (opening_use, is_replaced, kept)) = (recipe.layout(), Default::default());
        Self { source, name, format, recipe, layout, content_hash, index, is_paged, opening_use, is_replaced, kept }
    }

    /// The same city somewhere else, for tests of precision. `by` must be whole districts. The metadata does not move.
    pub fn moved(mut self, by: DVec2) -> Self {
        self.layout.centre += by;
        self
    }

    /// What the index calls a payload, which differs only in a city that has been [moved](Self::moved).
    fn as_baked(&self, key: Key) -> Key {
        if self.layout.centre == DVec2::ZERO || Layer::of(key).is_whole() {
            return key;
        }
        let square = self.layout.square(key);
        Key { tile: Tile::at(square.centre() - self.layout.centre, square.size().x), ..key }
    }

    pub fn entry(&self, key: Key) -> Option<Entry> {
        let record = self.index.get(self.as_baked(key))?;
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
        Some(self.index.get(self.as_baked(key))?.refinement)
    }

    /// The bounds of a cell's collision, whether or not its page is there. In a paged pack they are rounded out.
    pub fn ground_bounds(&self, cell: Tile) -> Option<Bounds> {
        let key = Layer::Collision.at(cell);
        match self.is_paged {
            true => {
                Some(self.index.rounded_ground(self.as_baked(key).tile)?.moved(lifted(self.layout.anchor(key), 0.0)))
            }
            false => Some(self.entry(key)?.bounds),
        }
    }

    /// `None` for a layer whose every entry is known.
    pub fn limits(&self, layer: Layer) -> Option<LayerLimits> {
        let place = Layer::PAGED.iter().position(|&paged| paged == layer).filter(|_| self.is_paged)?;
        Some(self.index.limits[place])
    }

    /// Takes in a payload of `index`, so that the cells of its district have entries.
    pub fn add_page(&self, page: Key, buffer: &AlignedBuffer) -> Result<()> {
        self.index.add_page(self.as_baked(page), buffer)
    }

    pub fn entries(&self, layer: Layer) -> impl Iterator<Item = (Key, Entry)> {
        self.layout.grid(layer).tiles().filter_map(move |tile| Some((layer.at(tile), self.entry(layer.at(tile))?)))
    }

    /// Reads a payload's compressed bytes, and first its page of the index if need be.
    pub fn read(&self, key: Key) -> Result<Vec<u8>> {
        if self.index.lacks_page_of(self.as_baked(key)) {
            let page = Layer::page_of(key.tile);
            self.add_page(page, &self.load(page)?)?;
        }
        let entry = self.entry(key).context("the pack has no such payload")?;
        let kept = self.kept.iter().find(|kept| kept.0 == key);
        kept.map_or_else(|| self.read_range(entry.place()), |kept| Ok(kept.1.clone()))
    }

    /// Reads the bytes of one payload, or of several and whatever lies between them.
    pub fn read_range(&self, place: Range<u64>) -> Result<Vec<u8>> {
        block_on(self.read_range_async(place))
    }

    pub async fn read_range_async(&self, place: Range<u64>) -> Result<Vec<u8>> {
        let mut frame = vec![0; (place.end - place.start) as usize];
        match self.source.read(place.start, &mut frame).await {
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
        self.source.forget(0..size_of::<Header>() as u64);
        if self.source.read(0, bytes_of_mut(&mut header)).await.is_ok() {
            self.is_replaced.store(header.content_hash != self.content_hash, Relaxed);
        }
        self.check_still_the_same()
    }

    /// Fails if it has been found to be replaced.
    pub(super) fn check_still_the_same(&self) -> Result<()> {
        ensure!(!self.is_replaced.load(Relaxed), self.replacement());
        Ok(())
    }

    fn replacement(&self) -> String {
        format!("the pack {} has been replaced by another since it was opened; start again", self.name)
    }

    /// All that it has asked of its server. `None` if it does not come from a server.
    pub fn http_use(&self) -> Option<HttpUse> {
        self.source.http_use()
    }

    /// That, without what opening it took.
    pub fn use_since_opening(&self) -> Option<HttpUse> {
        Some(self.http_use()? - self.opening_use?)
    }

    /// Why nothing can be read just now, if that is so.
    pub fn outage(&self) -> Option<String> {
        self.source.outage().or_else(|| self.is_replaced.load(Relaxed).then(|| self.replacement()))
    }

    /// Checks what [`Self::read`] gave against the index.
    pub async fn check_frame(&self, key: Key, frame: &[u8]) -> Result<Entry> {
        let entry = self.entry(key).context("the pack has no such payload")?;
        if xxhash_rust::xxh3::xxh3_64(frame) != entry.checksum {
            self.source.forget(entry.place());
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

    /// `None` for a pack of format 1, which cannot be streamed by sight.
    pub fn occluders(&self) -> Result<Option<Occluders>> {
        let load = |_| self.load_whole(Layer::Sight, |buffer| occluders::decode(&buffer, self.layout));
        self.entry(Layer::Sight.whole()).map(load).transpose()
    }

    pub fn picture(&self) -> Result<CityPicture> {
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
            layer if self.format == 1 => Mesh::decode(format_1::upgrade(&buffer, layer)?, children),
            _ => Mesh::decode(buffer, children),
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
            Layer::Sight => occluders::decode(&buffer, self.layout).map(drop),
            Layer::Picture => CityPicture::decode(&buffer).map(drop),
            Layer::Index => self.index.verify_page(self.as_baked(key), &buffer),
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
