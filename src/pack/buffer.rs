//! A decoded payload: arrays back to back, and then the length of each. They are used where they lie.

use anyhow::{Context, Result, anyhow, ensure};
use bytemuck::Pod;
use std::cell::RefCell;
use std::ops::Range;

thread_local! {
    /// Making a context takes as long as decompressing a small payload.
    static ZSTD: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

/// A decoded payload. It is held in words so that its arrays are aligned.
#[derive(Clone, Debug, PartialEq)]
pub struct AlignedBuffer(pub(super) Vec<u32>);

impl AlignedBuffer {
    pub(super) fn join<const N: usize>(sections: [&[u8]; N]) -> Self {
        let mut buffer = Vec::with_capacity(sections.iter().map(|section| section.len().div_ceil(4) + 1).sum());
        for section in sections {
            let start = buffer.len();
            buffer.resize(start + section.len().div_ceil(4), 0);
            bytemuck::cast_slice_mut(&mut buffer[start..])[..section.len()].copy_from_slice(section);
        }
        buffer.extend(sections.map(|section| section.len() as u32));
        Self(buffer)
    }

    /// `bytes` is a multiple of 4.
    pub fn filled_by(bytes: usize, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Self> {
        let mut buffer = vec![0_u32; bytes / 4];
        fill(bytemuck::cast_slice_mut(&mut buffer)).map(|()| Self(buffer))
    }

    /// `frame` is zstd's, and must give just so many `bytes`.
    pub fn decompress(frame: &[u8], bytes: usize) -> Result<Self> {
        Self::filled_by(bytes, |buffer| {
            let written = ZSTD.with_borrow_mut(|zstd| zstd.decompress_to_buffer(frame, buffer))?;
            ensure!(written == bytes, "it is shorter than the index says");
            Ok(())
        })
    }

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    /// Where each array is, in bytes.
    pub(super) fn split<const N: usize>(&self) -> Result<[Range<usize>; N]> {
        let (body, lengths) = self.0.split_last_chunk::<N>().context("it is too short")?;
        let mut end = 0_usize;
        let ranges = lengths.map(|length| {
            let start = end.next_multiple_of(4);
            // In a browser a `usize` has only 32 bits.
            end = start.saturating_add(length as usize).min(isize::MAX as usize);
            start..end
        });
        ensure!(end.div_ceil(4) == body.len(), "its arrays do not add up to its size");
        Ok(ranges)
    }

    pub(super) fn array<T: Pod>(&self, range: &Range<usize>) -> Result<&[T]> {
        bytemuck::try_cast_slice(&self.bytes()[range.clone()]).map_err(|_| anyhow!("an array ends within an item"))
    }
}
