//! Copies to the GPU, through staging buffers that are used again: `Queue::write_buffer` would allocate each time.

use super::Device;
use wgpu::util::StagingBelt;

const CHUNK_BYTES: u64 = 4 << 20;

pub struct Staging {
    pub gpu: Device,
    belt: StagingBelt,
    /// Everything since the last submission.
    pub encoder: wgpu::CommandEncoder,
}

impl Staging {
    pub fn new(gpu: &Device) -> Self {
        let encoder = gpu.device.create_command_encoder(&Default::default());
        Self { gpu: gpu.clone(), belt: StagingBelt::new(gpu.device.clone(), CHUNK_BYTES), encoder }
    }

    pub fn write(&mut self, buffer: &wgpu::Buffer, offset: u64, bytes: &[u8]) {
        // The belt would panic on memory that a lost device cannot map.
        if let Some(size) = wgpu::BufferSize::new(bytes.len() as u64).filter(|_| !self.gpu.has_failed()) {
            self.belt.write_buffer(&mut self.encoder, buffer, offset, size).copy_from_slice(bytes);
        }
    }

    pub fn submit(&mut self) {
        self.belt.finish();
        let encoder = std::mem::replace(&mut self.encoder, self.gpu.device.create_command_encoder(&Default::default()));
        self.gpu.queue.submit([encoder.finish()]);
        self.belt.recall();
    }
}
