//! Drawing egui's output over the picture.

use super::{Device, plain_view};

pub struct Interface {
    renderer: egui_wgpu::Renderer,
    gpu: Device,
}

impl Interface {
    pub fn new(gpu: &Device, format: wgpu::TextureFormat) -> Self {
        Self {
            renderer: egui_wgpu::Renderer::new(&gpu.device, format.remove_srgb_suffix(), Default::default()),
            gpu: gpu.clone(),
        }
    }

    /// Takes in egui's textures, which must happen even in a frame with no `target` to draw into.
    pub fn draw(
        &mut self,
        target: Option<&wgpu::Texture>,
        shapes: &[egui::ClippedPrimitive],
        mut textures: egui::TexturesDelta,
        pixels_per_point: f32,
    ) {
        let Device { device, queue, .. } = &self.gpu;
        // egui-wgpu panics on memory that a lost device cannot map.
        if self.gpu.check().is_err() {
            return textures.clear();
        }
        for (id, change) in
            textures.set.iter().flat_map(|(id, changes)| changes.iter().map(move |change| (*id, change)))
        {
            self.renderer.update_texture(device, queue, id, change);
        }
        let (mut encoder, mut before) = (device.create_command_encoder(&Default::default()), Vec::new());
        if let Some(target) = target {
            let screen =
                egui_wgpu::ScreenDescriptor { size_in_pixels: [target.width(), target.height()], pixels_per_point };
            before = self.renderer.update_buffers(device, queue, &mut encoder, shapes, &screen);
            let colour = wgpu::RenderPassColorAttachment {
                view: &plain_view(target),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store },
            };
            let pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                color_attachments: &[Some(colour)],
                ..Default::default()
            });
            self.renderer.render(&mut pass.forget_lifetime(), shapes, &screen);
        }
        queue.submit(before.into_iter().chain([encoder.finish()]));
        textures.free.iter().for_each(|id| self.renderer.free_texture(id));
        textures.clear();
    }
}
