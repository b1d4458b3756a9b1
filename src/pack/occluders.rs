//! The payload of `sight`: the heights of what can hide a tile.

use super::{AlignedBuffer, Layout};
use crate::stream::Occluders;
use anyhow::{Context, Result, ensure};
use bytemuck::bytes_of;

/// The height of level zero, which hides nothing.
pub const OCCLUDER_BOTTOM_M: f32 = -2.0;

pub fn encode_occluders(occluders: &Occluders) -> AlignedBuffer {
    AlignedBuffer::join([&occluders.levels, bytes_of(&occluders.top_m)])
}

pub(super) fn decode(buffer: &AlignedBuffer, layout: Layout) -> Result<Occluders> {
    let [levels, top_m] = buffer.split()?;
    let top_m = buffer.array::<f32>(&top_m)?.first().filter(|top_m| (0.0..1e5).contains(*top_m));
    let (levels, top_m) = (buffer.array::<u8>(&levels)?.to_vec(), *top_m.context("it has no heights")?);
    let side = levels.len().isqrt();
    ensure!(side > 0 && side * side == levels.len(), "its heights are not a square");
    Ok(Occluders { area: layout.area(), side, bottom_m: OCCLUDER_BOTTOM_M, top_m, levels })
}
