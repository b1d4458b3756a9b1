//! Reading a pack, from any number of threads at once.
//!
//! What reads is `async`, for a browser. Elsewhere a source blocks instead, and the plain methods serve.

use super::{
    AlignedBuffer, Collision, Detail, Drawable, Emitter, Entity, MapData, MapFormat, Mesh, Nav, Recipe, Sight,
    WorldMetadata,
};
use super::{ByteSource, FORMAT, Header, HttpUse, MAGIC, PAYLOAD_BYTES_MAX, Record, content_hash, layer_tag};
use super::{Layer, Layout};
use crate::space::{Bounds, Key, Tile, lifted};
use anyhow::{Context, Result, ensure};
use bytemuck::{Zeroable, bytes_of_mut, cast_slice_mut};
use glam::{DVec2, Vec3};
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
    records: Vec<Record>,
    /// For each layer, in the order of its grid: the number of each tile's record, or [`ABSENT`].
    places: Vec<Vec<u32>>,
    /// What reading the index took, if it came from a server.
    pub opening_use: Option<HttpUse>,
    is_replaced: AtomicBool,
    /// Frames that are known to be sound, and need no read.
    kept: Vec<(Key, Vec<u8>)>,
}

const ABSENT: u32 = u32::MAX;

/// Whether `source` has something in it other than a pack, or the start of one.
pub fn holds_other_data(source: &dyn ByteSource) -> std::io::Result<bool> {
    block_on(begins_otherwise(source))
}

async fn begins_otherwise(source: &dyn ByteSource) -> std::io::Result<bool> {
    let mut start = vec![0; source.size()?.min(MAGIC.len() as u64) as usize];
    source.read_async(0, &mut start).await.map(|()| !MAGIC.starts_with(&start))
}

impl Pack {
    /// Reads the index.
    pub fn open(source: Box<dyn ByteSource>, name: String) -> Result<Self> {
        block_on(Self::open_async(source, name))
    }

    pub async fn open_async(source: Box<dyn ByteSource>, name: String) -> Result<Self> {
        const AGAIN: &str = "make it again with `keyhole bake`";
        ensure!(!begins_otherwise(&*source).await?, "it is not a Keyhole pack; make one with `keyhole bake`");
        let file_bytes = source.size()?;
        ensure!(file_bytes >= size_of::<Header>() as u64, "it is cut short, at {file_bytes} bytes; {AGAIN}");
        let mut header = Header::zeroed();
        source.read_async(0, bytes_of_mut(&mut header)).await?;
        let format = header.format;
        ensure!((1..=FORMAT).contains(&format), "it has format {format}, and this Keyhole reads formats 1 to {FORMAT}");
        ensure!(
            header.recipe_bytes as usize <= super::RECIPE_BYTES_MAX && header.index_count <= 1 << 23,
            "its header is damaged; {AGAIN}"
        );
        let (index_bytes, packed_bytes) =
            (u64::from(header.index_count) * size_of::<Record>() as u64, header.index_packed_bytes);
        let whole_bytes =
            header.index_offset.saturating_add(if packed_bytes > 0 { packed_bytes.into() } else { index_bytes });
        ensure!(file_bytes >= whole_bytes, "it is cut short, at {file_bytes} of {whole_bytes} bytes; {AGAIN}");

        // Most payloads are far larger than their records, so this limits only what a damaged header can make it allocate.
        let is_sane = index_bytes <= file_bytes + (64 << 20)
            && size_of::<Header>() as u64 + u64::from(header.recipe_bytes) <= file_bytes;
        ensure!(is_sane, "its index is damaged; {AGAIN}");
        let (mut recipe, mut frame) = (vec![0; header.recipe_bytes as usize], vec![0; packed_bytes as usize]);
        let mut records = vec![Record::zeroed(); header.index_count as usize];
        source.read_async(size_of::<Header>() as u64, &mut recipe).await?;
        let index: &mut [u8] = cast_slice_mut(&mut records);
        source.read_async(header.index_offset, if frame.is_empty() { &mut *index } else { &mut frame }).await?;
        let is_whole = frame.is_empty() || zstd::bulk::decompress_to_buffer(&frame, index).is_ok();
        ensure!(is_whole && content_hash(&recipe, &records) == header.content_hash, "its index is damaged; {AGAIN}");
        let recipe = crate::text::parse::<Recipe>(std::str::from_utf8(&recipe)?)?.checked()?;
        let layout = recipe.layout();
        let places = Self::sort(&records, &layout, &header).with_context(|| format!("its index is wrong; {AGAIN}"))?;
        let (content_hash, opening_use, is_replaced) = (header.content_hash, source.http_use(), false.into());
        Ok(Self {
            source,
            name,
            format,
            recipe,
            layout,
            content_hash,
            records,
            places,
            opening_use,
            is_replaced,
            kept: Vec::new(),
        })
    }

    /// Finds each record's place in its layer's grid. `None` if one makes no sense, or one that is needed is missing.
    fn sort(records: &[Record], layout: &Layout, header: &Header) -> Option<Vec<Vec<u32>>> {
        let mut places = Layer::ALL.map(|layer| vec![ABSENT; layout.grid(layer).count()]);
        for (number, record) in (0..).zip(records) {
            let layer = Layer::ALL.into_iter().find(|&layer| layer_tag(layer) == record.layer)?;
            let place = layout.grid(layer).index(Tile { x: record.tile[0], z: record.tile[1] })?;
            let sane = record.bytes.max(record.packed_bytes) <= PAYLOAD_BYTES_MAX
                && record.bytes % 4 == 0
                && record.offset.checked_add(record.packed_bytes.into())? <= header.index_offset
                && record.bounds.as_flattened().iter().all(|number| number.abs() < 1e5);
            places[layer as usize][place] = sane.then_some(number)?;
        }
        let whole = |layer: &Layer| {
            [Layer::Detail, Layer::Nav, Layer::Audio, Layer::GroundMap].contains(layer)
                || (*layer == Layer::Sight && header.format == 1)
                || !places[*layer as usize].contains(&ABSENT)
        };
        Layer::ALL.iter().all(whole).then(|| places.into())
    }

    /// The same city somewhere else, for tests of precision. `by` must be whole districts. The metadata does not move.
    pub fn moved(mut self, by: DVec2) -> Self {
        self.layout.centre += by;
        self
    }

    pub fn entry(&self, key: Key) -> Option<Entry> {
        let number = self.places[key.layer.index()][self.layout.grid(Layer::of(key)).index(key.tile)?];
        let record = self.records.get(number as usize)?;
        let [min, max] = record.bounds.map(|corner| Vec3::from(corner).as_dvec3());
        Some(Entry {
            offset: record.offset,
            packed_bytes: record.packed_bytes.into(),
            bytes: record.bytes.into(),
            bounds: Bounds { min, max }.moved(lifted(self.layout.anchor(key), 0.0)),
            checksum: record.checksum,
        })
    }

    pub fn entries(&self, layer: Layer) -> impl Iterator<Item = (Key, Entry)> {
        self.layout.grid(layer).tiles().filter_map(move |tile| Some((layer.at(tile), self.entry(layer.at(tile))?)))
    }

    /// Reads a payload's compressed bytes.
    pub fn read(&self, key: Key) -> Result<Vec<u8>> {
        let entry = self.entry(key).context("the pack has no such payload")?;
        let kept = self.kept.iter().find(|kept| kept.0 == key);
        kept.map_or_else(|| self.read_range(entry.place()), |kept| Ok(kept.1.clone()))
    }

    /// The payloads that are read, and waited for, as a game starts.
    pub fn needed_to_start(&self) -> Vec<Key> {
        let whole = Layer::ALWAYS_RESIDENT.into_iter().flat_map(|layer| self.entries(layer)).map(|(key, _)| key);
        whole.chain(self.map_samples().filter(|&key| key != Layer::Skyline.whole())).collect()
    }

    /// Holds a frame that has passed [`Self::check_frame`], so that [`Self::read`] has no need to wait for it.
    pub fn keep(&mut self, key: Key, frame: Vec<u8>) {
        self.kept.push((key, frame));
    }

    /// Reads the bytes of one payload, or of several and whatever lies between them.
    pub fn read_range(&self, place: Range<u64>) -> Result<Vec<u8>> {
        block_on(self.read_range_async(place))
    }

    pub async fn read_range_async(&self, place: Range<u64>) -> Result<Vec<u8>> {
        let mut frame = vec![0; (place.end - place.start) as usize];
        match self.source.read_async(place.start, &mut frame).await {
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
        if self.source.read_async(0, bytes_of_mut(&mut header)).await.is_ok() {
            self.is_replaced.store(header.content_hash != self.content_hash, Relaxed);
        }
        ensure!(!self.is_replaced.load(Relaxed), self.replacement());
        Ok(())
    }

    fn replacement(&self) -> String {
        format!("the pack {} has been replaced by another since it was opened; start again", self.name)
    }

    /// Since it was opened. `None` if it does not come from a server.
    pub fn http_use(&self) -> Option<HttpUse> {
        self.source.http_use()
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
    pub fn sight(&self) -> Result<Option<Sight>> {
        let load = |_| self.load_whole(Layer::Sight, |buffer| Sight::decode(&buffer, self.layout));
        self.entry(Layer::Sight.whole()).map(load).transpose()
    }

    /// Loads a layer that is one payload, and cannot be done without.
    pub fn load_whole<T>(&self, layer: Layer, decode: impl FnOnce(AlignedBuffer) -> Result<T>) -> Result<T> {
        let decoded = self.decompress(layer.whole(), &self.read(layer.whole())?).and_then(decode);
        ensure!(!self.is_replaced.load(Relaxed), self.replacement());
        decoded.with_context(|| {
            format!("the {} of {} is damaged; delete the pack or bake it again", layer.name(), self.name)
        })
    }

    /// Checks the payload of a level or of `ground_map`, and finds its parts.
    pub fn drawable(&self, key: Key, buffer: AlignedBuffer) -> Result<Drawable> {
        let children = self.layout.children(key).map_or(1, |children| children.count());
        match Layer::of(key) {
            Layer::GroundMap => MapData::decode(buffer),
            layer if self.format == 1 => Mesh::decode(super::format_1::upgrade(&buffer, layer)?, children),
            _ => Mesh::decode(buffer, children),
        }
    }

    /// For each layer with ground maps, a payload that has one: the smallest if they all do, and otherwise the largest.
    fn map_samples(&self) -> impl Iterator<Item = Key> {
        let cells = if self.format == 1 { Layer::Geometry } else { Layer::GroundMap };
        [Layer::Skyline, Layer::District, Layer::Block, cells].into_iter().filter_map(|layer| {
            let sign = if [Layer::District, Layer::GroundMap].contains(&layer) { -1 } else { 1 };
            Some(self.entries(layer).max_by_key(|(_, entry)| sign * entry.bytes as i64)?.0)
        })
    }

    /// The format of each layer's ground maps.
    pub fn map_formats(&self) -> Vec<MapFormat> {
        self.map_samples().filter_map(|key| Some(self.drawable(key, self.load(key).ok()?).ok()?.map?.format)).collect()
    }

    /// Checks all of what [`Self::read`] gave, as playing would.
    pub fn verify(&self, key: Key, frame: &[u8]) -> Result<()> {
        let buffer = self.decompress(key, frame)?;
        match Layer::of(key) {
            Layer::Skyline | Layer::District | Layer::Block | Layer::Geometry | Layer::GroundMap => {
                self.drawable(key, buffer).map(drop)
            }
            Layer::Sight => Sight::decode(&buffer, self.layout).map(drop),
            Layer::Detail => Detail::decode(&buffer).map(drop),
            Layer::Collision => Collision::decode(&buffer).map(drop),
            Layer::Nav => Nav::decode(&buffer, self.format).map(drop),
            Layer::Entities => Entity::decode(&buffer).map(drop),
            Layer::Audio => Emitter::decode(&buffer).map(drop),
            Layer::Metadata => WorldMetadata::decode(&buffer, self.format).map(drop),
        }
    }
}
