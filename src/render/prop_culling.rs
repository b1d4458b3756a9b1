//! The compute pass that culls a view's props, and the buffers that it reads and fills.

use super::pages::Page;
use super::pipelines::Pipelines;
use super::staging::Staging;
use super::{Culling, Device, PropList, ShownInstance};
use bytemuck::{bytes_of, cast_slice};
use wgpu::BufferUsages;
use wgpu::util::DrawIndexedIndirectArgs;

/// Each dispatch has its own uniform, this far apart.
const CULLING_STRIDE: usize = 256;

pub struct PropBuffers {
    cullings: wgpu::Buffer,
    runs: wgpu::Buffer,
    kinds: wgpu::Buffer,
    pub commands: wgpu::Buffer,
    /// The instances that the commands draw.
    pub chosen: wgpu::Buffer,
    movers: wgpu::Buffer,
    /// Of all but the movers, and of those.
    groups: Option<[wgpu::BindGroup; 2]>,
    /// Kept so that a frame allocates nothing.
    uniforms: Vec<u8>,
}

impl PropBuffers {
    pub fn new(gpu: &Device) -> Self {
        let buffer = |usage| gpu.buffer("props", 1 << 14, usage);
        Self {
            cullings: buffer(BufferUsages::UNIFORM),
            runs: buffer(BufferUsages::STORAGE),
            kinds: buffer(BufferUsages::STORAGE),
            commands: buffer(BufferUsages::STORAGE | BufferUsages::INDIRECT),
            chosen: buffer(BufferUsages::STORAGE | BufferUsages::VERTEX),
            movers: buffer(BufferUsages::STORAGE),
            groups: None,
            uniforms: Vec::new(),
        }
    }

    /// Unless a command `names_instances`, each is drawn with its own slice of them.
    pub fn write(&mut self, staging: &mut Staging, pipelines: &Pipelines, props: &PropList, names_instances: bool) {
        self.uniforms.resize(props.cullings.len() * CULLING_STRIDE, 0);
        for (uniform, (_, culling)) in self.uniforms.chunks_mut(CULLING_STRIDE).zip(&props.cullings) {
            uniform[..size_of::<Culling>()].copy_from_slice(bytes_of(culling));
        }
        let from_zero = props.commands.iter().map(|&own| DrawIndexedIndirectArgs { first_instance: 0, ..own });
        let from_zero = (!names_instances).then(|| Vec::from_iter(from_zero));
        let have_grown = [
            staging.fill(&mut self.cullings, &self.uniforms),
            staging.fill(&mut self.runs, cast_slice(&props.runs)),
            staging.fill(&mut self.kinds, cast_slice(&props.kinds)),
            staging.fill(&mut self.commands, cast_slice(from_zero.as_ref().unwrap_or(&props.commands))),
            staging.fill(&mut self.movers, cast_slice(&props.movers)),
            staging.reserve(&mut self.chosen, props.places as usize * size_of::<ShownInstance>()),
        ];
        if self.groups.is_none() || have_grown.contains(&true) {
            let size = wgpu::BufferSize::new(size_of::<Culling>() as u64);
            let culling =
                wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.cullings, offset: 0, size });
            let tables = [&self.runs, &self.kinds, &self.commands, &self.chosen].map(wgpu::Buffer::as_entire_binding);
            self.groups = Some([
                staging.gpu.bind(&pipelines.culling_group, std::iter::once(culling).chain(tables).collect()),
                staging.gpu.bind(&pipelines.groups[3], vec![self.movers.as_entire_binding()]),
            ]);
        }
    }

    pub fn cull(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        pipelines: &Pipelines,
        pages: &[Option<Page>],
        props: &PropList,
    ) {
        let Some([own, movers]) = self.groups.as_ref().filter(|_| !props.cullings.is_empty()) else { return };
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipelines.culling);
        for (number, (page, culling)) in props.cullings.iter().enumerate() {
            if let Some(instances) = page.map_or(Some(movers), |page| Some(&pages.get(page)?.as_ref()?.group)) {
                pass.set_bind_group(0, own, &[(number * CULLING_STRIDE) as u32]);
                pass.set_bind_group(1, instances, &[]);
                pass.dispatch_workgroups(culling.runs, 1, 1);
            }
        }
    }
}
