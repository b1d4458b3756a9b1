//! The payload of `sight`: the heights of what can hide a tile.

use super::{AlignedBuffer, Layer, Layout};
use crate::space::{Key, Rect};
use crate::stream::Occluders;
use anyhow::{Context, Result, ensure};
use bytemuck::bytes_of;

/// The heights of the lowest level, which hides nothing, and of the highest.
pub const OCCLUDER_HEIGHTS_M: [f32; 2] = [-2.0, 400.0];
/// The side of a square, in a tile.
pub const OCCLUDER_STEP_M: f64 = 4.0;

/// Over `area`, with nothing in them.
pub fn blank_occluders(area: Rect, step_m: f64) -> Occluders {
    let (side, [bottom_m, top_m]) = ((area.size().x / step_m) as usize, OCCLUDER_HEIGHTS_M);
    Occluders { area, side, bottom_m, top_m, levels: vec![0; side * side] }
}

pub fn encode_occluders(occluders: &Occluders) -> AlignedBuffer {
    AlignedBuffer::join([&occluders.levels, bytes_of(&occluders.top_m)])
}

pub(super) fn decode(buffer: &AlignedBuffer, layout: &Layout, key: Key) -> Result<Occluders> {
    let [levels, top_m] = buffer.split()?;
    let top_m = buffer.array::<f32>(&top_m)?.first().filter(|top_m| (0.0..1e5).contains(*top_m));
    let (levels, top_m) = (buffer.array::<u8>(&levels)?.to_vec(), *top_m.context("it has no heights")?);
    let (side, area) = (levels.len().isqrt(), layout.extent(key));
    ensure!(side > 0 && side * side == levels.len(), "its heights are not a square");
    let is_like_the_rest = side as f64 * OCCLUDER_STEP_M == area.size().x && top_m == OCCLUDER_HEIGHTS_M[1];
    ensure!(is_like_the_rest || layout.is_whole(Layer::Sight), "its heights are unlike those of other tiles");
    Ok(Occluders { area, side, bottom_m: OCCLUDER_HEIGHTS_M[0], top_m, levels })
}
