//! Writing a pack, so that an interrupted bake leaves nothing that looks like one.

use super::{FORMAT, Header, MAGIC, PAYLOAD_BYTES_MAX, Recipe, Record, Words, content_hash, layer_tag};
use crate::space::{Bounds, Key, Layer};
use anyhow::{Result, ensure};
use bytemuck::{Zeroable, bytes_of, cast_slice};
use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const ZSTD_LEVEL: i32 = 3;

/// A compressed payload. Compressing is the slow part, so it is apart from the writer and can run on any thread.
pub struct Packed {
    record: Record,
    frame: Vec<u8>,
}

impl Packed {
    /// `bounds` are measured from the tile's anchor.
    pub fn new(key: Key, bounds: Bounds, words: &Words) -> Result<Self> {
        let bytes = words.bytes();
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
        };
        Ok(Self { record, frame })
    }
}

/// The header is written last and the file renamed after that, so even the temporary file is never taken for a pack.
pub struct Writer {
    file: BufWriter<NamedTempFile>,
    path: PathBuf,
    recipe: String,
    index: Vec<Record>,
    offset: u64,
}

impl Writer {
    pub fn create(path: &Path, recipe: &Recipe) -> Result<Self> {
        ensure!(!path.is_dir(), "it is a folder; give the name of a file");
        ensure!(!super::reader::holds_other_data(path), "a file that is not a pack is in the way; choose another name");
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        let file =
            builder.prefix(".keyhole-").suffix(".partial").make_in(folder, |path| std::fs::File::create_new(path))?;
        let (mut file, recipe) = (BufWriter::new(file), toml::to_string(recipe)?);
        ensure!(recipe.len() <= super::RECIPE_BYTES_MAX, "its recipe is longer than the limit of 1 MiB");
        file.write_all(bytes_of(&Header::zeroed()))?;
        file.write_all(recipe.as_bytes())?;
        let offset = (size_of::<Header>() + recipe.len()) as u64;
        Ok(Self { file, path: path.into(), recipe, index: Vec::new(), offset })
    }

    pub fn add(&mut self, payload: &Packed) -> Result<()> {
        self.file.write_all(&payload.frame)?;
        self.index.push(Record { offset: self.offset, ..payload.record });
        self.offset += payload.frame.len() as u64;
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.file.write_all(cast_slice(&self.index))?;
        let mut file = self.file.into_inner().map_err(|error| error.into_error())?;
        file.as_file().sync_all()?;
        file.rewind()?;
        file.write_all(bytes_of(&Header {
            magic: MAGIC,
            format: FORMAT,
            recipe_bytes: self.recipe.len() as u32,
            index_offset: self.offset,
            index_count: self.index.len() as u64,
            content_hash: content_hash(self.recipe.as_bytes(), &self.index),
        }))?;
        file.persist(&self.path).map_err(|error| error.error)?;
        Ok(())
    }
}
