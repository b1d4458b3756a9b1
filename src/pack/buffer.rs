//! A decoded payload: arrays back to back, and then the length of each. They are used where they lie.

use anyhow::{Context, Result, anyhow, ensure};
use bytemuck::Pod;
use std::ops::Range;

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

    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    /// Where each array is, in bytes.
    pub(super) fn split<const N: usize>(&self) -> Result<[Range<usize>; N]> {
        let (body, lengths) = self.0.split_last_chunk::<N>().context("it is too short")?;
        let mut end = 0_usize;
        let ranges = lengths.map(|length| {
            let start = end.next_multiple_of(4);
            end = start + length as usize;
            start..end
        });
        ensure!(end.div_ceil(4) == body.len(), "its arrays do not add up to its size");
        Ok(ranges)
    }

    pub(super) fn array<T: Pod>(&self, range: &Range<usize>) -> Result<&[T]> {
        bytemuck::try_cast_slice(&self.bytes()[range.clone()]).map_err(|_| anyhow!("an array ends within an item"))
    }
}
