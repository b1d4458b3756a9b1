//! Pictures that are drawn off screen and read back.

use super::Device;
use anyhow::{Context, Result, ensure};
use std::path::Path;
use wgpu::TextureFormat;

pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// sRGB, row by row from the top left.
    pub pixels: Vec<[u8; 3]>,
}

impl Picture {
    pub fn save(&self, path: &Path) -> Result<()> {
        let (bytes, color) = (self.pixels.as_flattened(), image::ColorType::Rgb8);
        image::save_buffer_with_format(path, bytes, self.width, self.height, color, image::ImageFormat::Png)
            .with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Device {
    /// A texture to draw a [`Picture`] into. `format` is one of the four with 8 bits of red, green, blue and alpha.
    pub fn offscreen(&self, [width, height]: [u32; 2], format: TextureFormat) -> Result<wgpu::Texture> {
        ensure!(width.max(height) <= self.side_max(), "this adapter draws at most {} pixels a side", self.side_max());
        Ok(self.texture(
            [width, height, 1],
            format,
            1,
            wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::TEXTURE_BINDING,
        ))
    }

    /// Waits for everything that has been submitted.
    pub fn wait(&self) -> Result<()> {
        let waited = self.device.poll(wgpu::PollType::wait_indefinitely());
        self.check().and(waited.map(drop).map_err(Into::into))
    }

    pub fn read(&self, texture: &wgpu::Texture) -> Result<Picture> {
        let (width, height) = (texture.width(), texture.height());
        let row_bytes = (width * 4).next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let buffer = self.buffer("picture", u64::from(row_bytes) * u64::from(height), wgpu::BufferUsages::MAP_READ);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(row_bytes), ..Default::default() };
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(
            texture.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &buffer, layout },
            texture.size(),
        );
        self.queue.submit([encoder.finish()]);
        buffer.map_async(wgpu::MapMode::Read, .., drop);
        self.wait()?;
        let (bytes, swapped) =
            (buffer.get_mapped_range(..)?, texture.format().remove_srgb_suffix() == TextureFormat::Bgra8Unorm);
        let texels = bytes.chunks(row_bytes as usize).flat_map(|row| &row.as_chunks().0[..width as usize]);
        Ok(Picture {
            width,
            height,
            pixels: texels.map(|&[a, g, b, _]| if swapped { [b, g, a] } else { [a, g, b] }).collect(),
        })
    }
}
