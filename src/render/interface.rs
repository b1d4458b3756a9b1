//! Drawing egui's output over the picture.
//!
//! egui-wgpu keeps the textures. The pipeline is this file's own, since a software adapter runs every branch of
//! egui-wgpu's shader for each pixel, and then takes nearly as long for the overlay as for the city.

use super::{Device, plain_view};
use egui::epaint::{Primitive, Vertex};
use std::ops::Range;
use wgpu::BufferUsages;

const SHADER: &str = include_str!("../../shaders/interface.wgsl");

pub struct Interface {
    textures: egui_wgpu::Renderer,
    pipeline: wgpu::RenderPipeline,
    gpu: Device,
    /// What it was last given, and the size that was for.
    vertices: wgpu::Buffer,
    indices: wgpu::Buffer,
    patches: Vec<Patch>,
    size: [u32; 2],
    /// The textures that only those still use.
    last_used: Vec<egui::TextureId>,
}

/// Triangles with one texture and one scissor rectangle.
struct Patch {
    indices: Range<u32>,
    texture: egui::TextureId,
    scissor: egui::Rect,
}

/// The same as that of egui-wgpu's bind groups, whose third binding goes unused here.
fn texture_layout(device: &wgpu::Device) -> wgpu::BindGroupLayout {
    let types = [
        wgpu::BindingType::Texture {
            sample_type: wgpu::TextureSampleType::Float { filterable: true },
            view_dimension: wgpu::TextureViewDimension::D2,
            multisampled: false,
        },
        wgpu::BindingType::Sampler(wgpu::SamplerBindingType::Filtering),
        wgpu::BindingType::Buffer {
            ty: wgpu::BufferBindingType::Uniform,
            has_dynamic_offset: false,
            min_binding_size: wgpu::BufferSize::new(16),
        },
    ];
    let visibility = wgpu::ShaderStages::FRAGMENT;
    let entries =
        (0..).zip(types).map(|(binding, ty)| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None });
    device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &Vec::from_iter(entries) })
}

impl Interface {
    pub fn new(gpu: &Device, format: wgpu::TextureFormat) -> Self {
        let (device, format, source) =
            (&gpu.device, format.remove_srgb_suffix(), wgpu::ShaderSource::Wgsl(SHADER.into()));
        let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let bind_group_layouts = &[Some(&texture_layout(device))];
        let layout =
            device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() });
        let vertices = wgpu::VertexBufferLayout {
            array_stride: size_of::<Vertex>() as u64,
            step_mode: wgpu::VertexStepMode::Vertex,
            attributes: &wgpu::vertex_attr_array![0 => Float32x2, 1 => Float32x2, 2 => Unorm8x4],
        };
        let target =
            wgpu::ColorTargetState { blend: Some(wgpu::BlendState::PREMULTIPLIED_ALPHA_BLENDING), ..format.into() };
        let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: Some("interface"),
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &[Some(vertices)],
            },
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &[Some(target)],
            }),
            primitive: Default::default(),
            depth_stencil: None,
            multisample: Default::default(),
            multiview_mask: None,
            cache: None,
        });
        let [vertices, indices] =
            [BufferUsages::VERTEX, BufferUsages::INDEX].map(|usage| gpu.buffer("interface", 1 << 16, usage));
        let (textures, (patches, size, last_used)) =
            (egui_wgpu::Renderer::new(device, format, Default::default()), Default::default());
        Self { textures, pipeline, gpu: gpu.clone(), vertices, indices, patches, size, last_used }
    }

    /// Lets egui show a picture, until it is [forgotten](Self::forget).
    pub fn show(&mut self, picture: &wgpu::Texture) -> egui::TextureId {
        self.textures.register_native_texture(&self.gpu.device, &plain_view(picture), wgpu::FilterMode::Linear)
    }

    pub fn forget(&mut self, picture: egui::TextureId) {
        self.textures.free_texture(&picture);
    }

    /// Takes in egui's output for a picture of `size`. That is drawn until the next call.
    pub fn set(
        &mut self,
        shapes: &[egui::ClippedPrimitive],
        mut textures: egui::TexturesDelta,
        pixels_per_point: f32,
        size: [u32; 2],
    ) {
        let Device { device, queue, .. } = &self.gpu;
        // egui-wgpu panics on memory that a lost device cannot map.
        if self.gpu.check().is_ok() {
            self.last_used.drain(..).for_each(|id| self.textures.free_texture(&id));
            for (id, changes) in textures.set.iter() {
                changes.iter().for_each(|change| self.textures.update_texture(device, queue, *id, change));
            }
            self.last_used.extend(textures.free.iter());
            self.set_shapes(shapes, pixels_per_point, size);
        }
        textures.clear();
    }

    fn set_shapes(&mut self, shapes: &[egui::ClippedPrimitive], pixels_per_point: f32, size: [u32; 2]) {
        let screen = egui::Rect::from_min_size(egui::Pos2::ZERO, size.map(|side| side as f32).into());
        let clip_per_point = egui::vec2(2.0, -2.0) * pixels_per_point / screen.size();
        let (mut vertices, mut indices, mut patches) = (Vec::new(), Vec::new(), Vec::new());
        for shape in shapes {
            let [min, max] =
                [shape.clip_rect.min, shape.clip_rect.max].map(|corner| (corner * pixels_per_point).round());
            let scissor = egui::Rect { min, max }.intersect(screen);
            if let (Primitive::Mesh(mesh), true) = (&shape.primitive, scissor.is_positive()) {
                let (first, base) = (indices.len() as u32, vertices.len() as u32);
                indices.extend(mesh.indices.iter().map(|index| base + index));
                let in_clip_space =
                    |own: &Vertex| Vertex { pos: egui::pos2(-1.0, 1.0) + own.pos.to_vec2() * clip_per_point, ..*own };
                vertices.extend(mesh.vertices.iter().map(in_clip_space));
                patches.push(Patch { indices: first..indices.len() as u32, texture: mesh.texture_id, scissor });
            }
        }
        for (buffer, bytes) in
            [(&mut self.vertices, bytemuck::cast_slice(&vertices)), (&mut self.indices, bytemuck::cast_slice(&indices))]
        {
            if bytes.len() as u64 > buffer.size() {
                *buffer = self.gpu.buffer("interface", bytes.len().next_power_of_two() as u64, buffer.usage());
            }
            self.gpu.queue.write_buffer(buffer, 0, bytes);
        }
        (self.patches, self.size) = (patches, size);
    }

    /// The caller submits it, where it does not count as the overlay's time: a driver may wait there for the picture under
    /// it. Even with `None` there must be a submission, or what has been given piles up.
    pub fn record(&self, target: Option<&wgpu::Texture>) -> Option<wgpu::CommandBuffer> {
        let target =
            target.filter(|target| [target.width(), target.height()] == self.size && !self.patches.is_empty())?;
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let colour = wgpu::RenderPassColorAttachment {
            view: &plain_view(target),
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store },
        };
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(colour)],
            ..Default::default()
        });
        pass.set_pipeline(&self.pipeline);
        pass.set_vertex_buffer(0, self.vertices.slice(..));
        pass.set_index_buffer(self.indices.slice(..), wgpu::IndexFormat::Uint32);
        for Patch { indices, texture, scissor } in &self.patches {
            let Some(texture) = self.textures.texture(texture) else { continue };
            pass.set_scissor_rect(
                scissor.min.x as u32,
                scissor.min.y as u32,
                scissor.width() as u32,
                scissor.height() as u32,
            );
            pass.set_bind_group(0, &texture.bind_group, &[]);
            pass.draw_indexed(indices.clone(), 0, 0..1);
        }
        drop(pass);
        Some(encoder.finish())
    }
}
