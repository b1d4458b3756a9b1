//! Writing a pack.

use super::index::{Root, summarise_page};
use super::record::{Record, layer_tag};
use super::{AlignedBuffer, FORMAT, Header, Layer, Layout, MAGIC, PAYLOAD_BYTES_MAX, Recipe, Refinement, content_hash};
use crate::space::{Bounds, Key};
use anyhow::{Result, ensure};
use bytemuck::{Zeroable, bytes_of};
use std::collections::BTreeMap;
use std::io::{Seek, Write};

const ZSTD_LEVEL: i32 = 6;

/// A compressed payload. Compressing is the slow part, so it is apart from the writer and can run on any thread.
pub struct Packed {
    key: Key,
    record: Record,
    frame: Vec<u8>,
}

impl Packed {
    /// `bounds` are measured from the tile's anchor.
    pub fn new(key: Key, bounds: Bounds, buffer: &AlignedBuffer) -> Result<Self> {
        let bytes = buffer.bytes();
        ensure!(bytes.len() <= PAYLOAD_BYTES_MAX as usize, "a {} payload is too large", Layer::of(key).name());
        let frame = zstd::bulk::compress(bytes, ZSTD_LEVEL)?;
        let record = Record {
            offset: 0,
            checksum: xxhash_rust::xxh3::xxh3_64(&frame),
            layer: layer_tag(Layer::of(key)),
            tile: [key.tile.x, key.tile.z],
            packed_bytes: frame.len() as u32,
            bytes: bytes.len() as u32,
            bounds: [bounds.min.as_vec3().to_array(), bounds.max.as_vec3().to_array()],
            refinement: Refinement::NONE,
        };
        Ok(Self { key, record, frame })
    }

    /// For a payload that is drawn.
    pub fn with_refinement(self, refinement: Refinement) -> Self {
        Self { record: Record { refinement, ..self.record }, ..self }
    }

    /// Sorting payloads by this puts what is wanted together side by side, so that one read can take it.
    ///
    /// A cell's ground and the life on it are wanted at about one distance, and each drawn layer at its own. Within
    /// each of those groups, tiles follow a Z-order curve.
    pub fn order(&self) -> impl Ord + use<> {
        order_of(self.key)
    }
}

fn order_of(key: Key) -> impl Ord + use<> {
    let [x, z] = [key.tile.x, key.tile.z].map(|index| index + (1 << 11));
    let interleaved = |bit: u32| (x >> bit & 1 | (z >> bit & 1) << 1) << (2 * bit);
    let is_of_life = (Layer::Collision..=Layer::Audio).contains(&Layer::of(key));
    (if is_of_life { Layer::Collision } else { Layer::of(key) }, (0..12).map(interleaved).sum::<i32>(), key.layer)
}

/// The header is written last, so what an interrupted bake leaves is never taken for a pack.
pub struct Writer<W> {
    out: W,
    recipe: String,
    layout: Layout,
    root: Vec<Record>,
    pages: BTreeMap<Key, Vec<Record>>,
    offset: u64,
}

impl<W: Write + Seek> Writer<W> {
    pub fn new(mut out: W, recipe: &Recipe) -> Result<Self> {
        let (layout, recipe) = (recipe.layout(), toml::to_string(&recipe.clone().without_folders())?);
        ensure!(recipe.len() <= super::RECIPE_BYTES_MAX, "its recipe is longer than the limit of 1 MiB");
        out.write_all(bytes_of(&Header::zeroed()))?;
        out.write_all(recipe.as_bytes())?;
        let offset = (size_of::<Header>() + recipe.len()) as u64;
        Ok(Self { out, recipe, layout, root: Vec::new(), pages: BTreeMap::new(), offset })
    }

    pub fn add(&mut self, payload: &Packed) -> Result<()> {
        self.out.write_all(&payload.frame)?;
        let records = match self.layout.page_of(payload.key) {
            Some(page) => self.pages.entry(page).or_default(),
            None => &mut self.root,
        };
        records.push(Record { offset: self.offset, ..payload.record });
        self.offset += payload.frame.len() as u64;
        Ok(())
    }

    /// Writes the pages of the index side by side, so that one read can take them all. Then come the payloads that a game
    /// `starts_with`, and the index's root.
    pub fn finish(mut self, starts_with: &[Packed]) -> Result<()> {
        let mut pages = Vec::from_iter(std::mem::take(&mut self.pages));
        pages.sort_by_key(|(page, _)| order_of(*page));
        for (page, records) in &pages {
            let (bounds, refinement) = summarise_page(*page, records, &self.layout);
            self.add(&Packed::new(*page, bounds, &Root::encode_page(records))?.with_refinement(refinement))?;
        }
        starts_with.iter().try_for_each(|payload| self.add(payload))?;
        let root = Root::encode(&self.root, pages.iter().flat_map(|(_, records)| records), &self.layout);
        let index = zstd::bulk::compress(root.bytes(), ZSTD_LEVEL)?;
        self.out.write_all(&index)?;
        self.out.rewind()?;
        self.out.write_all(bytes_of(&Header {
            magic: MAGIC,
            format: FORMAT,
            recipe_bytes: self.recipe.len() as u32,
            index_offset: self.offset,
            index_size: root.bytes().len() as u32,
            index_packed_bytes: index.len() as u32,
            content_hash: content_hash(self.recipe.as_bytes(), &index),
        }))?;
        Ok(self.out.flush()?)
    }
}
