//! The pools' pages on the GPU: buffers of meshes, and texture arrays of ground maps.

use super::Device;
use super::staging::Staging;
use crate::pack::{MapContent, MapFormat, MapImage};
use std::ops::Range;
use wgpu::{BindingResource, BufferUsages, TextureFormat, TextureUsages};

/// It serves as vertices and indices at once.
pub struct Page {
    pub buffer: wgpu::Buffer,
    /// For parts, props and imported triangles, whose shaders read the page itself.
    pub group: wgpu::BindGroup,
}

impl Page {
    pub fn new(gpu: &Device, layout: &wgpu::BindGroupLayout, bytes: u64) -> Self {
        let usage = BufferUsages::VERTEX | BufferUsages::INDEX | BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let buffer = gpu.buffer("page", bytes, usage);
        Self { group: gpu.bind(layout, vec![buffer.as_entire_binding()]), buffer }
    }
}

pub struct MapPage {
    pub texture: wgpu::Texture,
    format: MapFormat,
    pub group: wgpu::BindGroup,
}

impl MapPage {
    pub fn new(gpu: &Device, layout: &wgpu::BindGroupLayout, format: MapFormat, slots: u32) -> Self {
        // GL takes a texture with one layer for no array, and a square one with a multiple of six for a cube.
        let layers = slots * format.planes();
        let layers = layers + u32::from(gpu.is_gl() && (layers == 1 || layers.is_multiple_of(6)));
        let texture = gpu.device.create_texture(&wgpu::TextureDescriptor {
            label: Some("ground maps"),
            size: wgpu::Extent3d { width: format.texels, height: format.texels, depth_or_array_layers: layers },
            mip_level_count: format.levels(),
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: match (format.content, format.is_compressed && gpu.reads_compressed_textures()) {
                (MapContent::Light, true) => TextureFormat::Bc5RgUnorm,
                (MapContent::Light, false) => TextureFormat::Rg8Unorm,
                (MapContent::Picture, true) => TextureFormat::Bc3RgbaUnorm,
                (MapContent::Picture, false) => TextureFormat::Rgba8Unorm,
            },
            usage: TextureUsages::TEXTURE_BINDING | TextureUsages::COPY_DST | TextureUsages::COPY_SRC,
            view_formats: &[],
        });
        let dimension = Some(wgpu::TextureViewDimension::D2Array);
        let view = texture.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() });
        // Blending two levels would double a software adapter's work.
        let mipmap_filter =
            if gpu.is_software() { wgpu::MipmapFilterMode::Nearest } else { wgpu::MipmapFilterMode::Linear };
        let (mag_filter, min_filter) = (wgpu::FilterMode::Linear, wgpu::FilterMode::Linear);
        let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter,
            min_filter,
            mipmap_filter,
            ..Default::default()
        });
        Self {
            group: gpu.bind(layout, vec![BindingResource::TextureView(&view), BindingResource::Sampler(&sampler)]),
            texture,
            format,
        }
    }

    /// Takes as many of the maps of `old` as it has room for.
    pub fn copy_from(&self, old: &Self, encoder: &mut wgpu::CommandEncoder) {
        // wgpu panics on a copy from layers that were last used in different ways, unless they are made alike first.
        let states = [(&old.texture, wgpu::TextureUses::COPY_SRC), (&self.texture, wgpu::TextureUses::COPY_DST)];
        let transitions =
            || states.into_iter().map(|(texture, state)| wgpu::TextureTransition { texture, selector: None, state });
        let depth_or_array_layers = self.texture.depth_or_array_layers().min(old.texture.depth_or_array_layers());
        for mip_level in 0..self.format.levels() {
            let [from, to] =
                [old, self].map(|page| wgpu::TexelCopyTextureInfo { mip_level, ..page.texture.as_image_copy() });
            let side = self.format.texels >> mip_level;
            encoder.transition_resources(std::iter::empty(), transitions());
            encoder.copy_texture_to_texture(
                from,
                to,
                wgpu::Extent3d { width: side, height: side, depth_or_array_layers },
            );
        }
    }

    /// Copies the blocks of a `map` that end within `bytes`.
    pub fn write(&self, staging: &mut Staging, slot: u32, map: &[u8], bytes: Range<usize>) {
        for image in self.format.images() {
            let block_at = |byte: usize| {
                ((byte.clamp(image.bytes.start, image.bytes.end) - image.bytes.start) as u32)
                    / self.format.block_bytes()
            };
            let (mut next, end, across) = (block_at(bytes.start), block_at(bytes.end), image.blocks);
            // Part of a row, then whole rows, then part of a row.
            while next < end {
                let (x, left) = (next % across, end - next);
                let size = if x == 0 && left >= across { [across, left / across] } else { [left.min(across - x), 1] };
                let blocks = &map[image.bytes.start + (next * self.format.block_bytes()) as usize..];
                self.write_blocks(staging, slot, &image, [x, next / across], size, blocks);
                next += size[0] * size[1];
            }
        }
    }

    /// `first` and `size` are in blocks.
    fn write_blocks(
        &self,
        staging: &mut Staging,
        slot: u32,
        image: &MapImage,
        first: [u32; 2],
        size: [u32; 2],
        blocks: &[u8],
    ) {
        let format = self.format;
        let [[x, y], [width, height]] = [first, size].map(|blocks| blocks.map(|count| count * format.block_texels()));
        let origin = wgpu::Origin3d { x, y, z: slot * format.planes() + image.plane };
        let to = wgpu::TexelCopyTextureInfo { mip_level: image.level, origin, ..self.texture.as_image_copy() };
        let blocks = &blocks[..(size[0] * size[1] * format.block_bytes()) as usize];
        if self.texture.format().is_compressed() == format.is_compressed {
            return staging.write_texture(to, [width, height], blocks, size[1]);
        }
        let (channels, width_texels) = (4 / format.planes() as usize, width as usize);
        let mut texels = vec![0; width_texels * height as usize * channels];
        for (number, block) in blocks.chunks(format.block_bytes() as usize).enumerate() {
            let corner = number / size[0] as usize * 4 * width_texels + number % size[0] as usize * 4;
            for (at, texel) in format.decompress(block).iter().enumerate() {
                texels[(corner + at / 4 * width_texels + at % 4) * channels..][..channels]
                    .copy_from_slice(&texel[..channels]);
            }
        }
        staging.write_texture(to, [width, height], &texels, height);
    }
}
