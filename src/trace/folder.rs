//! The files of a trace folder, and how they are written without harm to anything else.

use super::rows::{FrameRow, RequestRow, is_table_of};
use anyhow::Result;
use std::fs::File;
use std::io::{Seek, Write};
use std::path::Path;

pub const FORMAT: u32 = 1;
pub const FRAMES: &str = "frames.csv";
pub const REQUESTS: &str = "requests.csv";
pub const SUMMARY: &str = "summary.json";
/// What is being run. It stands in for the summary until that is written, and so after a kill.
pub const RUN: &str = "run.json";
pub const TIMELINE: &str = "trace.json";
pub const MANGOHUD: &str = "mangohud.csv";
pub const MAP: &str = "map.jpg";
/// From `compare --pixels`: the reference, the worst frame, and that with its wrong pixels marked, side by side.
pub const WORST: &str = "worst.jpg";

/// Whether the file at `path`, which is in a folder that is to be reused, was written for an earlier trace.
fn is_part_of_a_trace(path: &Path) -> bool {
    let shot_time = |name: &str| name.strip_prefix("shot-")?.strip_suffix(".png")?.parse::<f64>().ok();
    match path.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        REQUESTS => is_table_of::<RequestRow>(path),
        name if [FRAMES, SUMMARY, RUN, TIMELINE, MANGOHUD, MAP, WORST].contains(&name) || shot_time(name).is_some() => {
            path.is_file() && is_table_of::<FrameRow>(&path.with_file_name(FRAMES))
        }
        _ => false,
    }
}

/// Locks `folder`, and makes it, or empties it if it holds an earlier trace and nothing else.
pub fn claim(folder: &Path) -> Result<crate::text::Lock> {
    crate::text::claim_folder(folder, "a trace", is_part_of_a_trace)
}

/// A file that gets only whole lines, so that it can be read after a kill or a full disk.
pub struct Lines {
    file: File,
    written_bytes: u64,
    pub pending: Vec<u8>,
}

impl Lines {
    pub fn create(path: &Path, beginning: &str) -> std::io::Result<Self> {
        let mut lines = Self { file: File::create(path)?, written_bytes: 0, pending: beginning.into() };
        lines.flush().map(|()| lines)
    }

    /// Writes what is pending, and then `beginning` over the file's first bytes.
    pub fn finish_with_beginning(mut self, beginning: &str) -> std::io::Result<()> {
        self.flush()?;
        self.file.rewind()?;
        self.file.write_all(beginning.as_bytes())
    }

    pub fn flush(&mut self) -> std::io::Result<()> {
        // If cutting off half a line fails too, the first error is the one to tell.
        self.file.write_all(&self.pending).inspect_err(|_| _ = self.file.set_len(self.written_bytes))?;
        self.written_bytes += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }
}
