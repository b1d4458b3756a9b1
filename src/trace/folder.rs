//! The files of a trace folder, and how they are written without harm to anything else.

use super::rows::{FrameRow, RequestRow, is_table_of};
use anyhow::Result;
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

/// Moves an earlier trace out of the way, for as long as it is not known that the new one is worth having.
#[cfg(not(target_family = "wasm"))]
pub fn set_aside(folder: &Path) -> Result<Option<crate::text::SetAside>> {
    crate::text::SetAside::from(folder, "a trace", is_part_of_a_trace)
}

/// The largest that a file of a trace may be, to be read back. `None` for one that never is.
pub fn bytes_max(name: &str) -> Option<u64> {
    match name {
        // More than twelve hours of frames.
        FRAMES | REQUESTS => Some(1 << 30),
        SUMMARY | RUN => Some(crate::text::FILE_BYTES_MAX),
        MAP | WORST => Some(16 << 20),
        _ => None,
    }
}
