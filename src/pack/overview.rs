//! The whole city at a glance, put together from its tiles. Streaming never uses this: it is for measuring the picture,
//! which must not depend on what is loaded, and for a trace's map.

use super::picture::SIDE_MAX;
use super::{AlignedBuffer, CityPicture, Layer, OCCLUDER_STEP_M, Pack, blank_occluders, occluders};
use crate::space::Key;
use crate::stream::Occluders;
use anyhow::{Context, Result, ensure};
use std::sync::Arc;

/// A larger city has larger squares.
const HEIGHTS_SIDE_MAX: f64 = 2048.0;

pub struct Overview {
    /// `None` for a pack of format 1.
    pub heights: Option<Arc<Occluders>>,
    /// The metadata says where it lies.
    pub picture: Arc<CityPicture>,
}

impl Pack {
    pub fn overview_if_read(&self) -> Option<Arc<Overview>> {
        self.shared.overview.get().cloned()
    }

    /// It is read once for all that share the pack.
    pub async fn overview(&self) -> Result<Arc<Overview>> {
        if let Some(overview) = self.overview_if_read() {
            return Ok(overview);
        }
        let (heights, picture) = match self.layout.is_whole(Layer::Sight) {
            true => (self.whole_occluders()?, self.whole_picture()?),
            false => (Some(self.joined_heights().await?), self.joined_picture().await?),
        };
        let overview = Overview { heights: heights.map(Arc::new), picture: Arc::new(picture) };
        Ok(self.shared.overview.get_or_init(|| Arc::new(overview)).clone())
    }

    async fn each_tile(&self, layer: Layer, mut take: impl FnMut(Key, AlignedBuffer) -> Result<()>) -> Result<()> {
        for (key, frame) in self.read_together(self.entries(layer).map(|(key, _)| key).collect()).await? {
            let bytes = self.entry(key).map_or(0, |entry| entry.bytes as usize);
            let taken = AlignedBuffer::decompress(&frame, bytes).and_then(|buffer| take(key, buffer));
            taken.with_context(|| format!("its {} is damaged", layer.name()))?;
        }
        Ok(())
    }

    async fn joined_heights(&self) -> Result<Occluders> {
        let step_m = OCCLUDER_STEP_M.max((self.layout.side_m / HEIGHTS_SIDE_MAX).log2().ceil().exp2());
        let (mut all, every) = (blank_occluders(self.layout.area(), step_m), (step_m / OCCLUDER_STEP_M) as usize);
        let add = |key: Key, buffer: AlignedBuffer| {
            let tile = occluders::decode(&buffer, &self.layout, key)?;
            let first = ((tile.area.min - all.area.min) / step_m).as_uvec2();
            for (z, row) in tile.levels.chunks(tile.side).skip(every / 2).step_by(every).enumerate() {
                let into = &mut all.levels[(first.y as usize + z) * all.side + first.x as usize..];
                into.iter_mut().zip(row.iter().skip(every / 2).step_by(every)).for_each(|(into, &own)| *into = own);
            }
            Ok(())
        };
        self.each_tile(Layer::Sight, add).await.map(|()| all)
    }

    /// Neighbours share the pixels on their edge.
    async fn joined_picture(&self) -> Result<CityPicture> {
        let (grid, mut all) = (self.layout.grid(Layer::Picture), CityPicture { pixels: Vec::new() });
        let add = |key: Key, buffer: AlignedBuffer| {
            let (tile, across) = (CityPicture::decode(&buffer)?, grid.count().isqrt());
            let (steps, number) = (tile.side() - 1, grid.index(key.tile).context("it is outside the city")?);
            let side = across * steps + 1;
            let fits = side <= SIDE_MAX && [0, side * side].contains(&all.pixels.len());
            ensure!(fits, "its tiles are of the wrong size");
            all.pixels.resize(side * side, [0; 3]);
            for (z, row) in tile.pixels.chunks(steps + 1).enumerate() {
                let first = (number / across * steps + z) * side + number % across * steps;
                all.pixels[first..][..row.len()].copy_from_slice(row);
            }
            Ok(())
        };
        self.each_tile(Layer::Picture, add).await.map(|()| all)
    }
}
