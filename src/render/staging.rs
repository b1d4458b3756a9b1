//! Copies to the GPU, through staging buffers that are used again: `Queue::write_buffer` would allocate each time.

use super::Device;
use wgpu::util::StagingBelt;

const CHUNK_BYTES: u64 = 1 << 20;

pub struct Staging {
    pub gpu: Device,
    belt: StagingBelt,
    /// Everything since the last submission.
    pub encoder: wgpu::CommandEncoder,
    /// To be freed once that is submitted. Dropping them is not enough in a browser, which would wait for its collector.
    pub old_buffers: Vec<wgpu::Buffer>,
    pub old_textures: Vec<wgpu::Texture>,
}

impl Staging {
    pub fn new(gpu: &Device) -> Self {
        let encoder = gpu.device.create_command_encoder(&Default::default());
        Self {
            gpu: gpu.clone(),
            belt: StagingBelt::new(gpu.device.clone(), CHUNK_BYTES),
            encoder,
            old_buffers: Vec::new(),
            old_textures: Vec::new(),
        }
    }

    pub fn write(&mut self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) {
        // The belt would panic on memory that a lost device cannot map.
        if let Some(size) = wgpu::BufferSize::new(bytes.len() as u64).filter(|_| !self.gpu.has_failed()) {
            self.belt.write_buffer(&mut self.encoder, buffer, offset, size).copy_from_slice(bytes);
        }
    }

    /// Replaces a buffer that has less room than `bytes`, and returns whether it did.
    pub fn reserve(&mut self, buffer: &mut wgpu::Buffer, bytes: usize) -> bool {
        let is_small = bytes as u64 > buffer.size();
        if is_small {
            let larger = self.gpu.buffer("view", bytes.next_power_of_two() as u64, buffer.usage());
            self.old_buffers.push(std::mem::replace(buffer, larger));
        }
        is_small
    }

    /// Writes at the start of a buffer. Returns whether that had to be replaced by a larger one.
    pub fn fill(&mut self, buffer: &mut wgpu::Buffer, bytes: &[u8]) -> bool {
        let has_grown = self.reserve(buffer, bytes.len());
        self.write(buffer, 0, bytes);
        has_grown
    }

    /// Fills `size` texels from `bytes`, which are `rows` of texels or of blocks.
    pub fn write_texture(
        &mut self,
        to: wgpu::TexelCopyTextureInfo,
        [width, height]: [u32; 2],
        bytes: &[u8],
        rows: u32,
    ) {
        const ALIGNMENT: wgpu::BufferSize = wgpu::BufferSize::new(512).unwrap();
        let row_bytes = bytes.len() / rows as usize;
        let stride = row_bytes.next_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT as usize);
        let Some(size) = wgpu::BufferSize::new(stride as u64 * u64::from(rows)).filter(|_| !self.gpu.has_failed())
        else {
            return;
        };
        let slice = self.belt.allocate(size, ALIGNMENT);
        let Ok(mut staged) = slice.get_mapped_range_mut() else { return };
        for (number, row) in bytes.chunks(row_bytes).enumerate() {
            staged.slice(number * stride..number * stride + row_bytes).copy_from_slice(row);
        }
        let layout = wgpu::TexelCopyBufferLayout {
            offset: slice.offset(),
            bytes_per_row: Some(stride as u32),
            rows_per_image: None,
        };
        let size = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        self.encoder.copy_buffer_to_texture(wgpu::TexelCopyBufferInfo { buffer: slice.buffer(), layout }, to, size);
    }

    pub fn submit(&mut self) {
        self.belt.finish();
        let encoder = std::mem::replace(&mut self.encoder, self.gpu.device.create_command_encoder(&Default::default()));
        self.gpu.queue.submit([encoder.finish()]);
        self.belt.recall();
        self.old_buffers.drain(..).for_each(|buffer| buffer.destroy());
        self.old_textures.drain(..).for_each(|texture| texture.destroy());
    }
}
