//! A pack that has been cut into small files, for a host that has no range requests, or a limit on a file's size. A few
//! lines of text take its place, and say where those files are. web/build writes them.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use std::io::ErrorKind;
use std::ops::Range;

/// The pieces are `00000.bin`, `00001.bin` and so on, and joined end to end they are the pack.
#[derive(Clone, Debug, Deserialize)]
pub struct Split {
    /// Of the whole pack.
    pub bytes: u64,
    /// Of each piece but the last.
    pub piece_bytes: u64,
    /// It lies beside the text.
    pub folder: String,
}

impl Split {
    const BEGINNING: &[u8] = b"# A Keyhole pack, in pieces";
    /// The longest that the text can be.
    pub const BYTES_MAX: u64 = 1024;

    /// `None` if `text` is something else.
    pub fn parse(text: &[u8]) -> Result<Option<Self>> {
        let parse = || {
            let split: Self = crate::text::parse(std::str::from_utf8(text)?)?;
            let is_plain = |letter: char| letter.is_ascii_alphanumeric() || letter == '-' || letter == '_';
            let is_beside = !split.folder.is_empty() && split.folder.chars().all(is_plain);
            ensure!(is_beside, "its folder's name may have only letters, digits, - and _");
            ensure!((1 << 12..=1 << 24).contains(&split.piece_bytes), "its pieces must be from 4 KiB to 16 MiB");
            Ok(split)
        };
        text.strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(text)
            .starts_with(Self::BEGINNING)
            .then(parse)
            .transpose()
            .context("its list of pieces is damaged")
    }

    /// The pieces that have some of so many `bytes` from `offset` on: where each is from the text's folder, and where it
    /// lies in the pack.
    pub fn pieces(&self, offset: u64, bytes: usize) -> std::io::Result<Vec<(String, Range<u64>)>> {
        let end = offset.checked_add(bytes as u64).filter(|&end| end <= self.bytes).ok_or(ErrorKind::UnexpectedEof)?;
        let piece = |number: u64| {
            let start = number * self.piece_bytes;
            (format!("{}/{number:05}.bin", self.folder), start..self.bytes.min(start.saturating_add(self.piece_bytes)))
        };
        Ok((offset / self.piece_bytes..end.div_ceil(self.piece_bytes)).map(piece).collect())
    }

    /// Copies what the `bytes` of a piece that begins at `start` have of the pack from `offset` on.
    pub fn copy(start: u64, bytes: &[u8], offset: u64, into: &mut [u8]) {
        let from = &bytes[offset.saturating_sub(start) as usize..];
        let into = &mut into[start.saturating_sub(offset) as usize..];
        let count = from.len().min(into.len());
        into[..count].copy_from_slice(&from[..count]);
    }
}
