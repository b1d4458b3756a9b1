//! The payload of `picture`: the city from above. A tile's outer pixels lie on its edges.

use super::AlignedBuffer;
use anyhow::{Result, ensure};
use bytemuck::cast_slice;

pub(super) const SIDE_MAX: usize = 2048;

/// A square of sRGB pixels, row by row from the north-west.
#[derive(Clone, Debug)]
pub struct CityPicture {
    pub pixels: Vec<[u8; 3]>,
}

impl CityPicture {
    pub fn side(&self) -> usize {
        self.pixels.len().isqrt()
    }

    pub fn encode(&self) -> AlignedBuffer {
        AlignedBuffer::join([cast_slice(&self.pixels)])
    }

    pub fn decode(buffer: &AlignedBuffer) -> Result<Self> {
        let [pixels] = buffer.split()?;
        Self::of(buffer.array(&pixels)?)
    }

    pub(super) fn of(pixels: &[[u8; 3]]) -> Result<Self> {
        let side = pixels.len().isqrt();
        ensure!((1..=SIDE_MAX).contains(&side) && side * side == pixels.len(), "its picture is not square");
        Ok(Self { pixels: pixels.to_vec() })
    }
}
