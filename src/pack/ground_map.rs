//! A square of texels that lies on the ground, with its smaller copies. It is stored as a GPU's texture wants it.

use super::AlignedBuffer;
use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable, bytes_of};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use texpresso::{Algorithm, Format, Params};

const TEXELS_MAX: u32 = 4096;
const BLOCK_TEXELS: u32 = 4;
const BLOCK_BYTES: u32 = 16;
/// No copy has fewer texels a side than this. Light varies so smoothly that smaller ones would gain nothing.
const LEVEL_TEXELS_MIN: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MapContent {
    /// Two planes of two channels: open sky and lamp light, and then cover and puddles. Compressed, each is BC5, which
    /// keeps its channels apart.
    Light,
    /// One plane: the ground's colour, and lamp light. Compressed, it is BC3.
    Picture,
}

/// Maps of one format can share a texture array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MapFormat {
    pub content: MapContent,
    pub is_compressed: bool,
    /// Along a side of the largest copy.
    pub texels: u32,
}

/// One plane of one level: rows of blocks, which in a map that is not compressed are single texels.
#[derive(Clone, Debug)]
pub struct MapImage {
    pub level: u32,
    pub plane: u32,
    /// Along a side.
    pub blocks: u32,
    /// Among the map's bytes.
    pub bytes: Range<usize>,
}

impl MapFormat {
    /// As a bake writes it.
    pub fn compressed(content: MapContent, texels: usize) -> Self {
        Self { content, is_compressed: true, texels: texels as u32 }
    }

    pub(super) fn is_sane(&self) -> bool {
        (2..=TEXELS_MAX).contains(&self.texels) && self.texels.is_multiple_of(self.block_texels())
    }

    pub fn planes(&self) -> u32 {
        if self.content == MapContent::Light { 2 } else { 1 }
    }

    pub fn levels(&self) -> u32 {
        let halves = |level: &u32| {
            self.texels >> level >= LEVEL_TEXELS_MIN && (self.texels >> level).is_multiple_of(self.block_texels())
        };
        1 + (1..).take_while(halves).count() as u32
    }

    pub fn block_texels(&self) -> u32 {
        if self.is_compressed { BLOCK_TEXELS } else { 1 }
    }

    pub fn block_bytes(&self) -> u32 {
        if self.is_compressed { BLOCK_BYTES } else { 4 / self.planes() }
    }

    /// In the order that they are stored.
    pub fn images(self) -> impl Iterator<Item = MapImage> {
        let each = (0..self.levels()).flat_map(move |level| (0..self.planes()).map(move |plane| (level, plane)));
        each.scan(0, move |end, (level, plane)| {
            let (start, blocks) = (*end, (self.texels >> level) / self.block_texels());
            *end += (blocks * blocks * self.block_bytes()) as usize;
            Some(MapImage { level, plane, blocks, bytes: start..*end })
        })
    }

    pub fn bytes(&self) -> usize {
        self.images().last().map_or(0, |image| image.bytes.end)
    }

    /// The same map on an adapter that cannot read compressed blocks.
    pub fn uncompressed_bytes(&self) -> usize {
        self.images().map(|image| (self.texels >> image.level).pow(2) as usize * 4 / self.planes() as usize).sum()
    }

    fn codec(&self) -> Format {
        if self.content == MapContent::Light { Format::Bc5 } else { Format::Bc3 }
    }

    /// The texels of a compressed block, row by row. A plane of light uses the first two channels.
    pub fn decompress(&self, block: &[u8]) -> [[u8; 4]; 16] {
        self.codec().decompress_block(block)
    }
}

/// Where a map lies. The outer texels of its largest copy are centred on its edges, so that neighbours agree there.
#[derive(Clone, Copy, Debug)]
pub struct GroundMap {
    /// Its north-west corner, from the tile's anchor.
    pub corner: [f32; 2],
    pub side_m: f32,
    pub format: MapFormat,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    corner: [f32; 2],
    side_m: f32,
    texels: u16,
    is_picture: u8,
    is_compressed: u8,
}

impl GroundMap {
    pub fn texel_m(&self) -> f32 {
        self.side_m / (self.format.texels - 1) as f32
    }

    /// From the two arrays of a payload. `None` if they are empty.
    pub(super) fn decode(buffer: &AlignedBuffer, texels: &Range<usize>, header: &Range<usize>) -> Result<Option<Self>> {
        let Some(&Header { corner, side_m, texels: side, is_picture, is_compressed }) = buffer.array(header)?.first()
        else {
            ensure!(texels.is_empty(), "its ground map has no header");
            return Ok(None);
        };
        let content = if is_picture == 0 { MapContent::Light } else { MapContent::Picture };
        let format = MapFormat { content, is_compressed: is_compressed != 0, texels: side.into() };
        ensure!(format.is_sane() && format.bytes() == texels.len(), "its ground map is the wrong size");
        Ok(Some(Self { corner, side_m, format }))
    }
}

/// Gives each of the `values` of a BC4 block its nearest level. In a block of eight levels that holds a 0 or a 255,
/// texpresso 2 gives the next most extreme value that one's level, which shows as a speck.
fn refit(block: &mut [u8], values: [u8; 16]) {
    let (first, last) = (u64::from(block[0]), u64::from(block[1]));
    if first > last {
        let levels = [0, 7, 1, 2, 3, 4, 5, 6].map(|step| ((7 - step) * first + step * last) / 7);
        let nearest = |value: u8| (0..8).min_by_key(|&index| levels[index].abs_diff(value.into())).unwrap_or(0) as u64;
        let indices = values.into_iter().rev().fold(0, |indices, value| indices << 3 | nearest(value));
        block[2..].copy_from_slice(&indices.to_le_bytes()[..6]);
    }
}

/// A map with its texels.
pub struct MapData {
    pub map: GroundMap,
    pub bytes: Vec<u8>,
}

impl MapData {
    /// `texels` are those of the largest copy, row by row.
    pub fn new(map: GroundMap, mut texels: Vec<[u8; 4]>) -> Self {
        let (format, mut bytes) = (map.format, vec![0; map.format.bytes()]);
        for image in format.images() {
            let side = (format.texels >> image.level) as usize;
            if image.level > 0 && image.plane == 0 {
                texels = halved(&texels, side);
            }
            let (channels, out) = (4 / format.planes() as usize, &mut bytes[image.bytes]);
            let mut plane = texels.clone();
            plane.iter_mut().for_each(|texel| texel.rotate_left(image.plane as usize * channels));
            if format.is_compressed {
                let params = Params { algorithm: Algorithm::ClusterFit, ..Params::default() };
                format.codec().compress(plane.as_flattened(), side, side, params, out);
                let smooth_channels = if format.codec() == Format::Bc5 { &[0, 1][..] } else { &[3] };
                for (number, block) in out.chunks_mut(BLOCK_BYTES as usize).enumerate() {
                    let first = number / (side / 4) * 4 * side + number % (side / 4) * 4;
                    for (half, &channel) in block.chunks_mut(8).zip(smooth_channels) {
                        refit(half, std::array::from_fn(|at| plane[first + at / 4 * side + at % 4][channel]));
                    }
                }
            } else {
                out.chunks_mut(channels).zip(&plane).for_each(|(out, texel)| out.copy_from_slice(&texel[..channels]));
            }
        }
        Self { map, bytes }
    }

    /// The texels of its largest copy, row by row.
    pub fn texels(&self) -> Vec<[u8; 4]> {
        let format = self.map.format;
        let (side, channels) = (format.texels as usize, 4 / format.planes() as usize);
        let mut texels = vec![[0; 4]; side * side];
        for image in format.images().take_while(|image| image.level == 0) {
            let (mut plane, mut stride) = (self.bytes[image.bytes].to_vec(), channels);
            if format.is_compressed {
                let blocks = std::mem::replace(&mut plane, vec![0; side * side * 4]);
                format.codec().decompress(&blocks, side, side, &mut plane);
                stride = 4;
            }
            for (texel, own) in texels.iter_mut().zip(plane.chunks(stride)) {
                texel[image.plane as usize * channels..][..channels].copy_from_slice(&own[..channels]);
            }
        }
        texels
    }

    pub(super) fn header(&self) -> Vec<u8> {
        let GroundMap { corner, side_m, format: MapFormat { content, is_compressed, texels } } = self.map;
        let (is_picture, is_compressed) = ((content == MapContent::Picture).into(), is_compressed.into());
        bytes_of(&Header { corner, side_m, texels: texels as u16, is_picture, is_compressed }).to_vec()
    }

    /// The payload of `ground_map`.
    pub fn encode(&self) -> AlignedBuffer {
        AlignedBuffer::join([&self.bytes, &self.header()])
    }

    pub(super) fn decode(buffer: AlignedBuffer) -> Result<super::Drawable> {
        let [texels, header] = buffer.split()?;
        let map = GroundMap::decode(&buffer, &texels, &header)?.context("it has no ground map")?;
        Ok(super::Drawable { mesh: None, map: Some(map), buffer, mesh_bytes: 0 })
    }
}

/// With `side` texels a side.
fn halved(texels: &[[u8; 4]], side: usize) -> Vec<[u8; 4]> {
    let from = texels.len().isqrt();
    let mean = |at: usize| {
        let first = at / side * 2 * from + at % side * 2;
        let four = [first, first + 1, first + from, first + from + 1].map(|at| texels[at]);
        std::array::from_fn(|channel| ((four.iter().map(|texel| u16::from(texel[channel])).sum::<u16>() + 2) / 4) as u8)
    };
    (0..side * side).map(mean).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_comes_back_nearly_whole_from_its_blocks_and_whole_without_them() {
        let ramps = Vec::from_iter(
            (0..64 * 64).map(|at| [at % 64 * 4, at / 64 * 4, 255 - at % 64, 90].map(|value| value as u8)),
        );
        for (content, is_compressed, error_max, bytes) in [
            (MapContent::Light, true, 1, 2 * 5120),
            (MapContent::Picture, true, 12, 5120),
            (MapContent::Light, false, 0, 4 * 5120),
            (MapContent::Picture, false, 0, 4 * 5120),
        ] {
            let format = MapFormat { content, is_compressed, texels: 64 };
            let data = MapData::new(GroundMap { corner: [0.0; 2], side_m: 64.0, format }, ramps.clone());
            let back = data.texels();
            let errors = back.as_flattened().iter().zip(ramps.as_flattened()).map(|(a, b)| a.abs_diff(*b));
            assert!(errors.max().unwrap() <= error_max, "{format:?}");
            assert_eq!((data.bytes.len(), format.uncompressed_bytes()), (bytes, 4 * 5120));
        }
    }
}
