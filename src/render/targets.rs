//! The textures that are drawn into, besides the picture itself.

use super::CASCADES_MAX;
use super::Device;
use super::pipelines::DEPTH;
use super::staging::Staging;
use wgpu::TextureUsages;

/// The shaders apply the display's gamma themselves, so a picture is always drawn through a view that is not sRGB.
/// That is what makes colours the same on every surface.
pub fn plain_view(texture: &wgpu::Texture) -> wgpu::TextureView {
    texture.create_view(&wgpu::TextureViewDescriptor {
        format: Some(texture.format().remove_srgb_suffix()),
        ..Default::default()
    })
}

pub(super) struct Attachments {
    /// The size, format and samples that they were made for.
    pub made_for: ([u32; 3], wgpu::TextureFormat, u32),
    pub depth: wgpu::TextureView,
    pub multisampled: Option<wgpu::TextureView>,
}

impl Attachments {
    pub fn new(gpu: &Device, made_for: ([u32; 3], wgpu::TextureFormat, u32)) -> Self {
        let (size, format, samples) = made_for;
        let view = |format| plain_view(&gpu.texture(size, format, samples, TextureUsages::empty()));
        Self { made_for, depth: view(DEPTH), multisampled: (samples > 1).then(|| view(format)) }
    }
}

/// A picture that is drawn small and then stretched.
pub(super) struct SmallPicture {
    pub texture: wgpu::Texture,
    pub blitter: wgpu::util::TextureBlitter,
}

impl SmallPicture {
    pub fn new(gpu: &Device, format: wgpu::TextureFormat) -> Self {
        let format = format.remove_srgb_suffix();
        let blitter = wgpu::util::TextureBlitterBuilder::new(&gpu.device, format).sample_type(wgpu::FilterMode::Linear);
        Self { texture: gpu.texture([1, 1, 1], format, 1, TextureUsages::TEXTURE_BINDING), blitter: blitter.build() }
    }

    /// It keeps its pipeline.
    pub fn resize(&mut self, staging: &mut Staging, [width, height]: [u32; 2]) {
        if [self.texture.width(), self.texture.height()] != [width, height] {
            let texture =
                staging.gpu.texture([width, height, 1], self.texture.format(), 1, TextureUsages::TEXTURE_BINDING);
            staging.old_textures.push(std::mem::replace(&mut self.texture, texture));
        }
    }
}

pub(super) struct ShadowMaps {
    pub texels: u32,
    pub layers: [wgpu::TextureView; CASCADES_MAX],
    pub group: wgpu::BindGroup,
}

impl ShadowMaps {
    pub fn new(gpu: &Device, layout: &wgpu::BindGroupLayout, texels: u32) -> Self {
        let texture = gpu.texture([texels, texels, CASCADES_MAX as u32], DEPTH, 1, TextureUsages::TEXTURE_BINDING);
        let layer = |layer: usize| {
            texture.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(wgpu::TextureViewDimension::D2),
                base_array_layer: layer as u32,
                array_layer_count: Some(1),
                ..Default::default()
            })
        };
        let sampler = gpu.device.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: wgpu::FilterMode::Linear,
            min_filter: wgpu::FilterMode::Linear,
            compare: Some(wgpu::CompareFunction::LessEqual),
            ..Default::default()
        });
        let all = texture.create_view(&Default::default());
        let group =
            gpu.bind(layout, vec![wgpu::BindingResource::TextureView(&all), wgpu::BindingResource::Sampler(&sampler)]);
        Self { texels, layers: std::array::from_fn(layer), group }
    }
}
