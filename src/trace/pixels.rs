//! What `compare --pixels` adds to a trace: how far its pictures were from the reference's.

use super::{Summary, folder};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// A pixel is wrong when a channel differs from the reference's by more than this.
pub const WRONG_BY: u8 = 16;

/// What a streamer that knew the future would hold and read: only the payloads that put a pixel in the reference, only
/// while they do, with their ancestors and the ground that the vehicle touches.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct RouteLimit {
    pub held_bytes_mean: f64,
    /// Packed, with each payload read once.
    pub read_bytes: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Pixels {
    /// How many frames were compared.
    pub samples: usize,
    /// Shares of the picture.
    pub wrong_mean: f64,
    pub wrong_worst: f64,
    pub worst_at_s: f64,
    pub limit: RouteLimit,
}

/// Adds to a finished trace its `summary` with the pixels in it, and a JPEG of its worst frame.
pub fn add_pixels(trace: &Path, summary: &Summary, worst: &[u8]) -> Result<()> {
    let write = || -> Result<()> {
        crate::text::replace_file(&trace.join(folder::WORST), worst)?;
        Ok(crate::text::replace_file(&trace.join(folder::SUMMARY), &serde_json::to_vec_pretty(summary)?)?)
    };
    write().with_context(|| format!("cannot write to {}", trace.display()))
}
