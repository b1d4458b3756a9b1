//! Opening a pack: its header, its recipe, and as much of its index as is wanted at once.

use super::index::Root;
use super::{AlignedBuffer, ByteSource, FORMAT, Header, Layer, Layout, MAGIC, PAYLOAD_BYTES_MAX, Pack, Recipe};
use super::{RECIPE_BYTES_MAX, content_hash, format_1};
use crate::space::Key;
use anyhow::{Context, Result, ensure};
use bytemuck::{Zeroable, bytes_of_mut};

const AGAIN: &str = "make it again with `keyhole bake`";
/// Most payloads are far larger than their records, so no real index is larger than its file by this much. It limits
/// what a damaged one can make the reader allocate.
const INDEX_EXCESS_BYTES_MAX: u64 = 64 << 20;

/// How much is read on opening.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Paging {
    /// The whole index, for a tool that goes through every payload.
    Off,
    /// The index's root, and the payloads that a game starts with. A game streams the pages, however it was opened.
    On,
}

/// Whether `source` has something in it other than a pack, or the start of one.
pub async fn holds_other_data(source: &dyn ByteSource) -> std::io::Result<bool> {
    let mut start = vec![0; source.size()?.min(MAGIC.len() as u64) as usize];
    source.read(0, &mut start).await.map(|()| !MAGIC.starts_with(&start))
}

impl Header {
    async fn read(source: &dyn ByteSource) -> Result<Self> {
        ensure!(!holds_other_data(source).await?, "it is not a Keyhole pack; make one with `keyhole bake`");
        let (file_bytes, mut header) = (source.size()?, Self::zeroed());
        ensure!(file_bytes >= size_of::<Self>() as u64, "it is cut short, at {file_bytes} bytes; {AGAIN}");
        source.read(0, bytes_of_mut(&mut header)).await?;
        let Self { format, recipe_bytes, index_size, .. } = header;
        ensure!((1..=FORMAT).contains(&format), "it has format {format}, and this Keyhole reads formats 1 to {FORMAT}");
        let is_index_sane = match format {
            1 => index_size <= format_1::RECORDS_MAX && header.index_packed_bytes == 0,
            _ => index_size.max(header.index_packed_bytes) <= PAYLOAD_BYTES_MAX,
        };
        let is_recipe_sane = recipe_bytes as usize <= RECIPE_BYTES_MAX
            && size_of::<Self>() as u64 + u64::from(recipe_bytes) <= header.index_offset;
        ensure!(is_index_sane && is_recipe_sane, "its header is damaged; {AGAIN}");
        let whole_bytes = header.index_offset.saturating_add(header.stored_index_bytes() as u64);
        ensure!(file_bytes >= whole_bytes, "it is cut short, at {file_bytes} of {whole_bytes} bytes; {AGAIN}");
        Ok(header)
    }

    fn stored_index_bytes(&self) -> usize {
        match self.format {
            1 => self.index_size as usize * format_1::RECORD_BYTES,
            _ => self.index_packed_bytes as usize,
        }
    }
}

impl Pack {
    /// `name` is what messages will call it.
    pub async fn open(source: Box<dyn ByteSource>, name: String, paging: Paging) -> Result<Self> {
        let header = Header::read(&*source).await?;
        let (mut recipe, mut stored) = (vec![0; header.recipe_bytes as usize], vec![0; header.stored_index_bytes()]);
        source.read(size_of::<Header>() as u64, &mut recipe).await?;
        source.read(header.index_offset, &mut stored).await?;
        ensure!(content_hash(&recipe, &stored) == header.content_hash, "its index is damaged; {AGAIN}");
        let recipe = crate::text::parse::<Recipe>(std::str::from_utf8(&recipe)?)?.checked()?;
        let layout = Layout { format: header.format, ..recipe.layout() };
        let (end, wrong) = (header.index_offset, || format!("its index is wrong; {AGAIN}"));
        let index = match header.format {
            1 => Root::of_format_1(format_1::records(&stored), layout, end),
            _ => AlignedBuffer::decompress(&stored, header.index_size as usize)
                .and_then(|root| Root::decode(&root, layout, end)),
        };
        drop(stored);
        let file_bytes = source.size()?;
        let mut pack = Self::new(source, name, header.content_hash, recipe, layout, index.with_context(wrong)?);

        let pages = || pack.entries(Layer::BlockIndex).chain(pack.entries(Layer::Index));
        ensure!(pages().map(|(_, own)| own.bytes).sum::<u64>() <= file_bytes + INDEX_EXCESS_BYTES_MAX, wrong());
        if paging == Paging::On {
            _ = pack.shared.kept.set(pack.read_together(pack.needed_to_start()).await?);
        } else {
            for (page, frame) in pack.read_together(pages().map(|(key, _)| key).collect()).await? {
                let bytes = pack.entry(page).map_or(0, |entry| entry.bytes as usize);
                let buffer = AlignedBuffer::decompress(&frame, bytes);
                buffer.and_then(|buffer| pack.take_in_page(page, &buffer)).with_context(wrong)?;
            }
        }
        pack.opening_use = pack.http_use();
        Ok(pack)
    }

    /// What a game reads as it starts. In a browser it cannot wait for a read.
    fn needed_to_start(&self) -> Vec<Key> {
        match self.format {
            1 => format_1::map_samples(self).chain([Layer::Metadata.whole()]).collect(),
            _ => self.layout.always_resident().map(Layer::whole).collect(),
        }
    }

    /// Reads and checks frames, with one read for those that lie side by side.
    pub(super) async fn read_together(&self, keys: Vec<Key>) -> Result<Vec<(Key, Vec<u8>)>> {
        let mut places = Vec::from_iter(keys.into_iter().filter_map(|key| Some((key, self.entry(key)?.place()))));
        places.sort_by_key(|(_, place)| place.start);
        let (mut frames, all_bytes) = (Vec::new(), places.iter().map(|(_, own)| own.end - own.start).sum::<u64>());
        ensure!(all_bytes <= self.shared.source.size()?, "its index is wrong; {AGAIN}");
        for run in places.chunk_by(|a, b| a.1.end == b.1.start) {
            let start = run[0].1.start;
            let bytes = self.read_range_async(start..run[run.len() - 1].1.end).await?;
            for (key, place) in run {
                let frame = &bytes[(place.start - start) as usize..(place.end - start) as usize];
                let checked = self.check_frame(*key, frame).await;
                self.check_still_the_same()?;
                ensure!(checked.is_ok(), "its {} is damaged; {AGAIN}", Layer::of(*key).name());
                frames.push((*key, frame.to_vec()));
            }
        }
        Ok(frames)
    }
}
