//! Every pipeline, and the shader that it is made of. Each is compiled once, when it is first asked for.

use super::Device;
use super::ShownInstance;
use super::{DebugView, Draw, DrawList, LineEnd, PipelineKey, PipelineKind, Sprite};
use crate::pack::{PackedVertex, SurfaceKind, model::ModelVertex};
use std::collections::HashMap;
use wgpu::{CompareFunction, ShaderStages, vertex_attr_array};

pub const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

/// Each has a shader of the same name, but for the sea, which shares the sky's. Parts share most of the city's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pass {
    City(SurfaceKind),
    Parts,
    Imported,
    Props,
    Vehicles,
    Sky,
    Sea,
    Sprites,
    Precipitation,
    Lines,
}

macro_rules! wgsl {
    ($($name:literal),+) => { concat!($(include_str!(concat!("../../shaders/", $name, ".wgsl"))),+) };
}

impl From<PipelineKind> for Pass {
    fn from(kind: PipelineKind) -> Self {
        match kind {
            PipelineKind::City(kind) => Self::City(kind),
            PipelineKind::Parts => Self::Parts,
            PipelineKind::Imported => Self::Imported,
            PipelineKind::Props => Self::Props,
        }
    }
}

impl Pass {
    /// Those of [`OWN_SWITCHES`] that are true.
    fn switches(self) -> &'static [&'static str] {
        match self {
            Self::City(SurfaceKind::Building) | Self::Parts => &["HAS_BUILDINGS"],
            Self::City(SurfaceKind::Paving) => &["HAS_PAVING"],
            Self::City(SurfaceKind::Painted) => &["HAS_PICTURE"],
            Self::City(SurfaceKind::Water | SurfaceKind::SeaBed) => &["HAS_WATER"],
            Self::City(SurfaceKind::Mixed | SurfaceKind::Shore) => {
                &["HAS_BUILDINGS", "HAS_PAVING", "HAS_PICTURE", "HAS_WATER"]
            }
            Self::Sea => &["IS_SEA"],
            _ => &[],
        }
    }

    /// With its switches as constants. Overrides would be the usual way, but Safari refuses one that an entry point does
    /// not use, and one that is derived from another.
    fn source(self, variant: Variant) -> String {
        let own = OWN_SWITCHES.map(|name| (name, self.switches().contains(&name)));
        let switches = SWITCHES.into_iter().zip(variant.constants).chain(own);
        switches.map(|(name, is_on)| format!("const {name} = {is_on}; ")).chain([self.files().into()]).collect()
    }

    fn files(self) -> &'static str {
        match self {
            Self::City(_) => {
                wgsl!("frame", "light", "ground_map", "materials", "facades", "shops", "city", "triangles")
            }
            Self::Parts => wgsl!("frame", "light", "ground_map", "materials", "facades", "shops", "city", "parts"),
            Self::Imported => wgsl!("frame", "light", "imported"),
            Self::Props => wgsl!("frame", "light", "finishes", "props"),
            Self::Vehicles => wgsl!("frame", "light", "finishes", "vehicles"),
            Self::Sky | Self::Sea => wgsl!("frame", "light", "sky"),
            Self::Precipitation => wgsl!("frame", "light", "ground_map", "precipitation"),
            Self::Sprites => wgsl!("frame", "light", "sprites"),
            Self::Lines => wgsl!("frame", "lines"),
        }
    }

    fn buffers(self) -> Vec<Option<wgpu::VertexBufferLayout<'static>>> {
        use wgpu::VertexStepMode::Vertex;
        type Attributes = &'static [wgpu::VertexAttribute];
        const CITY: Attributes = &vertex_attr_array![5 => Sint32x2, 6 => Snorm8x4, 7 => Sint16x2, 8 => Uint16x2];
        // Only parts use the last. No pipeline may skip a location, or Mesa compiles it anew for each that went before.
        const TILE: Attributes = &{
            let mut attributes = vertex_attr_array![0 => Float32x4, 1 => Float32x4, 2 => Float32x3, 3 => Uint32, 4 => Uint32, 5 => Uint32];
            attributes[4].offset = std::mem::offset_of!(Draw, flat_colour) as u64;
            attributes[5].offset = std::mem::offset_of!(Draw, words) as u64;
            attributes
        };
        const MODEL: Attributes = &vertex_attr_array![0 => Float32x3, 1 => Snorm8x4, 2 => Unorm8x4];
        const PROPS: Attributes = &vertex_attr_array![3 => Float32x3, 4 => Snorm16x4, 5 => Unorm8x4, 6 => Unorm8x4];
        const SPRITES: Attributes =
            &vertex_attr_array![0 => Float32x3, 1 => Float32x3, 2 => Float32x3, 3 => Unorm8x4, 4 => Uint32];
        const LINES: Attributes = &vertex_attr_array![0 => Float32x3, 1 => Unorm8x4];
        let buffer = |attributes, stride: usize, step_mode| {
            Some(wgpu::VertexBufferLayout { array_stride: stride as u64, step_mode, attributes })
        };
        match self {
            Self::City(_) => {
                vec![
                    buffer(CITY, size_of::<PackedVertex>(), Vertex),
                    buffer(&TILE[..5], size_of::<Draw>(), wgpu::VertexStepMode::Instance),
                ]
            }
            Self::Parts => vec![buffer(TILE, size_of::<Draw>(), wgpu::VertexStepMode::Instance)],
            Self::Props => vec![
                buffer(MODEL, size_of::<ModelVertex>(), Vertex),
                buffer(PROPS, size_of::<ShownInstance>(), wgpu::VertexStepMode::Instance),
            ],
            Self::Vehicles => vec![buffer(MODEL, size_of::<ModelVertex>(), Vertex)],
            Self::Sprites => vec![buffer(SPRITES, size_of::<Sprite>(), wgpu::VertexStepMode::Instance)],
            Self::Lines => vec![buffer(LINES, size_of::<LineEnd>(), Vertex)],
            Self::Imported | Self::Sky | Self::Sea | Self::Precipitation => Vec::new(),
        }
    }
}

const OWN_SWITCHES: [&str; 5] = ["HAS_BUILDINGS", "HAS_PAVING", "HAS_PICTURE", "HAS_WATER", "IS_SEA"];
/// Those that shaders/frame.wgsl lists, in the order of [`Variant::constants`].
const SWITCHES: [&str; 7] = ["DISCARDS", "DISTANT", "FLAT", "MULTISAMPLED", "SHADOWS", "FINE", "EFFECTS"];

/// What a pass is drawn into, and with which features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// `None` for a shadow map.
    format: Option<wgpu::TextureFormat>,
    samples: u32,
    constants: [bool; SWITCHES.len()],
}

impl Variant {
    pub const SHADOW: Self = Self { format: None, samples: 1, constants: [false; SWITCHES.len()] };

    pub fn of(list: &DrawList, format: wgpu::TextureFormat) -> Self {
        let (preset, is_flat) = (&list.preset, list.debug != DebugView::Off);
        let shading = [!preset.cascades_m.is_empty(), preset.fine_shading, list.sky.has_effects()];
        let [shadows, fine, effects] = shading.map(|wanted| wanted && !is_flat);
        Self {
            format: Some(format),
            samples: preset.samples,
            constants: [false, false, is_flat, preset.samples > 1, shadows, fine, effects],
        }
    }

    /// With no lamps, rain or snow.
    pub fn by_day(mut self) -> Self {
        self.constants[SWITCHES.len() - 1] = false;
        self
    }

    /// A shadow map draws everything alike.
    pub fn with(mut self, PipelineKey { discards, is_distant, .. }: PipelineKey) -> Self {
        self.constants[..2].copy_from_slice(&[discards, is_distant].map(|own| own && self.format.is_some()));
        self
    }
}

#[derive(Clone)]
pub struct Pipelines {
    gpu: Device,
    /// Of the frame's data, the shadow maps, a page of ground maps, and a page of meshes.
    pub groups: [wgpu::BindGroupLayout; 4],
    /// Of all that the culling of props has but its page.
    pub culling_group: wgpu::BindGroupLayout,
    pub culling: wgpu::ComputePipeline,
    made: HashMap<(Pass, Variant), wgpu::RenderPipeline>,
}

impl Pipelines {
    pub fn new(gpu: &Device) -> Self {
        let buffer =
            |ty, has_dynamic_offset| wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None };
        let storage = buffer(wgpu::BufferBindingType::Storage { read_only: true }, false);
        let (vertex, fragment, both) = (ShaderStages::VERTEX, ShaderStages::FRAGMENT, ShaderStages::VERTEX_FRAGMENT);
        let (compute, sampler) = (ShaderStages::COMPUTE, wgpu::BindingType::Sampler);
        let texture = |sample_type| wgpu::BindingType::Texture {
            sample_type,
            view_dimension: wgpu::TextureViewDimension::D2Array,
            multisampled: false,
        };
        let group = |bindings: &[(ShaderStages, wgpu::BindingType)]| {
            let entry =
                |(binding, &(visibility, ty))| wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None };
            let entries: Vec<_> = (0..).zip(bindings).map(entry).collect();
            gpu.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        };
        let frame = (both, buffer(wgpu::BufferBindingType::Uniform, true));
        let groups = [
            group(&[
                frame,
                (vertex, storage),
                (vertex, buffer(wgpu::BufferBindingType::Uniform, false)),
                (vertex, storage),
            ]),
            group(&[
                (fragment, texture(wgpu::TextureSampleType::Depth)),
                (fragment, sampler(wgpu::SamplerBindingType::Comparison)),
            ]),
            group(&[
                (both, texture(wgpu::TextureSampleType::Float { filterable: true })),
                (both, sampler(wgpu::SamplerBindingType::Filtering)),
            ]),
            group(&[(both | compute, storage)]),
        ];
        let (read, written) =
            ((compute, storage), (compute, buffer(wgpu::BufferBindingType::Storage { read_only: false }, false)));
        let culling_group = group(&[(compute, frame.1), read, read, written, written]);
        let culling = make_culling(&gpu.device, [&culling_group, &groups[3]]);
        Self { gpu: gpu.clone(), groups, culling_group, culling, made: HashMap::new() }
    }

    pub fn count(&self) -> usize {
        self.made.len()
    }

    pub fn get(&mut self, pass: Pass, variant: Variant) -> &wgpu::RenderPipeline {
        let device = &self.gpu.device;
        self.made.entry((pass, variant)).or_insert_with(|| {
            let source = wgpu::ShaderSource::Wgsl(pass.source(variant).into());
            let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
            make(device, &module, &self.groups, pass, variant)
        })
    }
}

fn make_culling(device: &wgpu::Device, groups: [&wgpu::BindGroupLayout; 2]) -> wgpu::ComputePipeline {
    let (source, bind_group_layouts) = (wgpu::ShaderSource::Wgsl(wgsl!("prop_culling").into()), &groups.map(Some));
    let layout =
        device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor { bind_group_layouts, ..Default::default() });
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some("prop culling"),
        layout: Some(&layout),
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

fn make(
    device: &wgpu::Device,
    module: &wgpu::ShaderModule,
    groups: &[wgpu::BindGroupLayout],
    pass: Pass,
    variant: Variant,
) -> wgpu::RenderPipeline {
    let (shadow, overlaid) =
        (variant.format.is_none(), matches!(pass, Pass::Sprites | Pass::Precipitation | Pass::Lines));
    // A shadow map cannot be read while it is drawn.
    let reads_maps = !shadow && matches!(pass, Pass::City(_) | Pass::Parts | Pass::Precipitation);
    let groups = Vec::from_iter(
        groups
            .iter()
            .zip([true, !shadow, reads_maps, matches!(pass, Pass::Imported | Pass::Parts)])
            .map(|(group, used)| used.then_some(group)),
    );
    let layout = device
        .create_pipeline_layout(&wgpu::PipelineLayoutDescriptor { bind_group_layouts: &groups, ..Default::default() });
    let alpha_to_coverage_enabled = variant.samples > 1 && variant.constants[0] && pass != Pass::Imported;
    let blend = overlaid.then_some(wgpu::BlendState::ALPHA_BLENDING);
    // Alpha is coverage, and the picture stays opaque.
    let targets = [variant.format.map(|format| wgpu::ColorTargetState {
        format,
        blend,
        write_mask: if alpha_to_coverage_enabled { wgpu::ColorWrites::COLOR } else { wgpu::ColorWrites::ALL },
    })];
    let buffers = pass.buffers();
    // Depth is reversed, but not in the shadow maps, whose depth is linear and gains nothing by it.
    let depth_compare = match pass {
        _ if shadow => CompareFunction::Less,
        Pass::Lines => CompareFunction::Always,
        Pass::Sky | Pass::Sea => CompareFunction::GreaterEqual,
        _ => CompareFunction::Greater,
    };
    device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some(&format!("{pass:?}")),
        layout: Some(&layout),
        vertex: wgpu::VertexState {
            module,
            entry_point: Some(if shadow { "depth" } else { "vertex" }),
            compilation_options: Default::default(),
            buffers: &buffers,
        },
        fragment: (!shadow).then_some(wgpu::FragmentState {
            module,
            entry_point: Some("fragment"),
            compilation_options: Default::default(),
            targets: &targets,
        }),
        primitive: wgpu::PrimitiveState {
            topology: if pass == Pass::Lines {
                wgpu::PrimitiveTopology::LineList
            } else {
                wgpu::PrimitiveTopology::TriangleList
            },
            cull_mode: (!overlaid).then_some(wgpu::Face::Back),
            ..Default::default()
        },
        depth_stencil: Some(wgpu::DepthStencilState {
            format: DEPTH,
            depth_write_enabled: Some(!overlaid && !matches!(pass, Pass::Sky | Pass::Sea)),
            depth_compare: Some(depth_compare),
            stencil: Default::default(),
            bias: wgpu::DepthBiasState { constant: 0, slope_scale: if shadow { 1.5 } else { 0.0 }, clamp: 0.0 },
        }),
        multisample: wgpu::MultisampleState { count: variant.samples, alpha_to_coverage_enabled, ..Default::default() },
        multiview_mask: None,
        cache: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use wgpu::naga::{front::wgsl, valid};

    #[test]
    fn every_shader_is_valid_with_no_optional_capability_and_has_no_override() {
        for pass in [
            Pass::City(SurfaceKind::Mixed),
            Pass::Parts,
            Pass::Imported,
            Pass::Props,
            Pass::Vehicles,
            Pass::Sky,
            Pass::Sprites,
            Pass::Precipitation,
            Pass::Lines,
        ] {
            for is_on in [false, true] {
                let source = pass.source(Variant { constants: [is_on; SWITCHES.len()], ..Variant::SHADOW });
                let module =
                    wgsl::parse_str(&source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
                let mut validator = valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::empty());
                validator.validate(&module).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
                assert!(module.overrides.is_empty(), "{pass:?}");
            }
        }
    }
}
