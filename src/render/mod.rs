//! Drawing. `scene` keeps what is registered and makes a draw list from a selection, with no GPU. The rest is the wgpu
//! back end, which runs those lists.

mod gpu;
mod interface;
mod pages;
mod passes;
mod picture;
mod pipelines;
mod prop_culling;
mod scene;
mod staging;
mod targets;
mod timer;
mod view;
mod warm_up;

pub use gpu::Device;
pub use interface::Interface;
pub use picture::Picture;
pub use scene::*;
use targets::plain_view;

use crate::pack::{Form, GroundMap, MapContent, MapData, MapFormat, Material, WorldMetadata, model::Model};
use bytemuck::cast_slice;
use pages::{MapPage, Page};
use passes::PassRecorder;
use pipelines::{Pipelines, Variant};
use staging::Staging;
use std::ops::Range;
use std::sync::Arc;
use targets::{Attachments, ShadowMaps, SmallPicture};
pub use timer::GpuTimes;
use timer::Timer;
use view::{FRAME_STRIDE, View};
use wgpu::{BufferUsages, LoadOp, Operations, StoreOp};

/// What never changes during a game.
struct Fixed {
    materials: wgpu::Buffer,
    /// The props', and then the vehicles'.
    model_vertices: wgpu::Buffer,
    model_indices: wgpu::Buffer,
    vehicles: Vec<Range<u32>>,
    part_indices: wgpu::Buffer,
    /// For what has no ground map: open sky, and nothing else.
    no_map: MapPage,
    /// Whether an indirect draw can name its first instance. If not, each record is a call of its own.
    indirect: bool,
}

pub struct Renderer {
    staging: Staging,
    pipelines: Pipelines,
    fixed: Arc<Fixed>,
    pages: Vec<Option<Page>>,
    map_pages: Vec<Option<MapPage>>,
    /// What [`Self::prepare`] has been called for.
    prepared: Vec<Variant>,
    views: Vec<View>,
    attachments: Option<Attachments>,
    small: Option<SmallPicture>,
    shadow_maps: ShadowMaps,
    timer: Timer,
}

/// What drawing one picture took.
#[derive(Clone, Copy, Debug)]
pub struct Submitted {
    pub draw_calls: usize,
    /// The number that its [`GpuTimes`] will come with, if it was timed.
    pub picture: Option<u64>,
}

/// Returns the page that was there.
fn set<T>(pages: &mut Vec<Option<T>>, number: usize, page: Option<T>) -> Option<T> {
    pages.resize_with(pages.len().max(number + 1), || None);
    std::mem::replace(&mut pages[number], page)
}

impl scene::Gpu for Renderer {
    fn set_page(&mut self, page: usize, bytes: u64, kept: &[Range<u64>]) {
        let made = (bytes > 0).then(|| Page::new(&self.staging.gpu, &self.pipelines.groups[3], bytes));
        let Some(old) = set(&mut self.pages, page, made) else { return };
        if let Some(new) = &self.pages[page] {
            let mut end = 0;
            for Range { start, end: old_end } in kept.iter().cloned() {
                self.staging.encoder.copy_buffer_to_buffer(&old.buffer, start, &new.buffer, end, old_end - start);
                end += old_end - start;
            }
        }
        self.staging.old_buffers.push(old.buffer);
    }

    fn write(&mut self, to: Place, bytes: &[u8]) {
        self.pages[to.page].iter().for_each(|page| self.staging.write(&page.buffer, to.offset, bytes));
    }

    fn set_map_page(&mut self, page: usize, format: MapFormat, slots: u32) {
        let made = (slots > 0).then(|| MapPage::new(&self.staging.gpu, &self.pipelines.groups[2], format, slots));
        let Some(old) = set(&mut self.map_pages, page, made) else { return };
        self.map_pages[page].iter().for_each(|new| new.copy_from(&old, &mut self.staging.encoder));
        self.staging.old_textures.push(old.texture);
    }

    fn write_map(&mut self, to: MapSlot, map: &[u8], bytes: Range<usize>) {
        self.map_pages[to.page].iter().for_each(|page| page.write(&mut self.staging, to.slot, map, bytes.clone()));
    }

    fn reads_compressed_maps(&self) -> bool {
        self.staging.gpu.reads_compressed_textures()
    }

    /// GL cannot copy a compressed texture.
    fn map_layers_max(&self) -> Option<u32> {
        let gpu = &self.staging.gpu;
        (!gpu.is_gl()).then(|| gpu.device.limits().max_texture_array_layers)
    }
}

impl Renderer {
    pub fn new(gpu: &Device, materials: &[Material], props: &Model, vehicles: impl IntoIterator<Item = Model>) -> Self {
        let (mut staging, pipelines, mut models) = (Staging::new(gpu), Pipelines::new(gpu), props.clone());
        let format = MapFormat { content: MapContent::Light, is_compressed: true, texels: 64 };
        let open_sky =
            MapData::new(GroundMap { corner: [0.0; 2], side_m: 1.0, format }, vec![[255, 0, 0, 0]; 64 * 64]).bytes;
        let no_map = MapPage::new(gpu, &pipelines.groups[2], format, 1);
        no_map.write(&mut staging, 0, &open_sky, 0..open_sky.len());
        let vehicles = vehicles.into_iter().map(|vehicle| models.append(vehicle)).collect();
        let mut table = |usage, bytes: &[u8]| {
            let buffer = gpu.buffer("table", bytes.len() as u64, usage);
            staging.write(&buffer, 0, bytes);
            buffer
        };
        let mut materials = materials.to_vec();
        materials.resize(WorldMetadata::MATERIALS_MAX, bytemuck::Zeroable::zeroed());
        let fixed = Fixed {
            materials: table(BufferUsages::UNIFORM, cast_slice(&materials)),
            model_vertices: table(BufferUsages::VERTEX, cast_slice(&models.vertices)),
            model_indices: table(BufferUsages::INDEX, cast_slice(&models.indices)),
            vehicles,
            part_indices: table(BufferUsages::INDEX, cast_slice(&Form::shared_indices())),
            no_map,
            indirect: gpu.device.features().contains(wgpu::Features::INDIRECT_FIRST_INSTANCE),
        };
        Self::with(staging, pipelines, Arc::new(fixed))
    }

    /// One for another game in the same city. It has no payloads yet, and need compile nothing that this has.
    pub fn twin(&mut self) -> Self {
        self.flush();
        Self::with(Staging::new(&self.staging.gpu), self.pipelines.clone(), self.fixed.clone())
    }

    fn with(staging: Staging, pipelines: Pipelines, fixed: Arc<Fixed>) -> Self {
        let (shadow_maps, timer) = (ShadowMaps::new(&staging.gpu, &pipelines.groups[1], 1), Timer::new(&staging.gpu));
        Self {
            staging,
            pipelines,
            fixed,
            pages: Vec::new(),
            map_pages: Vec::new(),
            prepared: Vec::new(),
            views: Vec::new(),
            attachments: None,
            small: None,
            shadow_maps,
            timer,
        }
    }

    /// Submits the uploads of a frame that is not drawn, so that they do not pile up.
    pub fn flush(&mut self) {
        self.staging.submit();
    }

    /// Sets whether the passes of the pictures to come are timed.
    pub fn time_passes(&mut self, wanted: bool) {
        self.timer.wanted = wanted;
    }

    /// The times of earlier pictures that have come back since the last call.
    pub fn gpu_times(&mut self) -> Vec<GpuTimes> {
        self.timer.collect(&self.staging.gpu)
    }

    /// Draws the main view over all of `target`, and a second one in its corner.
    pub fn draw(&mut self, lists: &[DrawList], target: &wgpu::Texture) -> Submitted {
        let draw_calls = self.record(lists, target);
        self.submit(draw_calls)
    }

    fn submit(&mut self, draw_calls: usize) -> Submitted {
        self.timer.resolve(&mut self.staging.encoder);
        self.flush();
        Submitted { draw_calls, picture: self.timer.end_picture() }
    }

    /// Returns how many calls it has made.
    fn record(&mut self, lists: &[DrawList], target: &wgpu::Texture) -> usize {
        let (gpu, preset) = (&self.staging.gpu, lists[0].preset);
        let wanted = ([target.width(), target.height(), 1], target.format().remove_srgb_suffix(), preset.samples);
        if let Some(Attachments { depth, multisampled, .. }) = self.attachments.take_if(|own| own.made_for != wanted) {
            self.staging
                .old_textures
                .extend(multisampled.into_iter().chain([depth]).map(|view| view.texture().clone()));
        }
        let attachments = self.attachments.take().unwrap_or_else(|| Attachments::new(gpu, wanted));
        if self.shadow_maps.texels != preset.shadow_texels {
            self.staging.old_textures.push(self.shadow_maps.layers[0].texture().clone());
            self.shadow_maps = ShadowMaps::new(gpu, &self.pipelines.groups[1], preset.shadow_texels);
        }
        self.views.resize_with(lists.len(), || View::new(gpu));
        let mut calls = 0;
        for (number, list) in lists.iter().enumerate() {
            let size = [target.width(), target.height()];
            let rect = if number == 0 { [0, 0, size[0], size[1]] } else { pip_rect(size) };
            self.views[number].write(&mut self.staging, &self.fixed, &self.pipelines, list);
            self.views[number].props.cull(&mut self.staging.encoder, &self.pipelines, &self.pages, &list.props);
            self.draw_shadows(number, list, &mut calls);
            self.draw_view(
                number,
                list,
                (&plain_view(target), &attachments, rect),
                number + 1 == lists.len(),
                &mut calls,
            );
        }
        self.attachments = Some(attachments);
        calls
    }

    /// Like [`Self::draw`], but draws the picture at `scale` times the size of `target`, and stretches it.
    pub fn draw_scaled(&mut self, lists: &[DrawList], target: &wgpu::Texture, scale: f64) -> Submitted {
        if scale >= 1.0 {
            return self.draw(lists, target);
        }
        let mut small = self.small.take().unwrap_or_else(|| SmallPicture::new(&self.staging.gpu, target.format()));
        small.resize(
            &mut self.staging,
            [target.width(), target.height()].map(|side| (f64::from(side) * scale).ceil() as u32),
        );
        let (calls, Staging { gpu, encoder, .. }) = (self.record(lists, &small.texture), &mut self.staging);
        small.blitter.copy(&gpu.device, encoder, &plain_view(&small.texture), &plain_view(target));
        self.small = Some(small);
        self.submit(calls + 1)
    }

    fn draw_shadows(&mut self, number: usize, list: &DrawList, calls: &mut usize) {
        let Self { staging, pipelines, fixed, pages, map_pages, views, shadow_maps, timer, .. } = self;
        for ((slot, shadow), layer) in
            (1..).zip(&list.shadows).zip(&shadow_maps.layers).filter(|((_, own), _)| own.is_redrawn())
        {
            timer.pass("shadow map", &mut staging.encoder, |encoder, timestamp_writes| {
                let depth_stencil_attachment = Some(depth(layer, 1.0, StoreOp::Store));
                let descriptor =
                    wgpu::RenderPassDescriptor { depth_stencil_attachment, timestamp_writes, ..Default::default() };
                let (mut pass, view) = (encoder.begin_render_pass(&descriptor), &views[number]);
                pass.set_bind_group(0, &view.group, &[slot * FRAME_STRIDE]);
                let mut recorder = PassRecorder {
                    pass,
                    pipelines,
                    variant: Variant::SHADOW,
                    fixed,
                    pages,
                    map_pages,
                    view,
                    list,
                    calls,
                };
                recorder.city(&shadow.batches);
                if slot == 1 {
                    recorder.vehicles();
                }
            });
        }
    }

    fn draw_view(
        &mut self,
        number: usize,
        list: &DrawList,
        target: (&wgpu::TextureView, &Attachments, [u32; 4]),
        is_last: bool,
        calls: &mut usize,
    ) {
        let (
            Self { staging, pipelines, fixed, pages, map_pages, views, shadow_maps, timer, .. },
            (picture, attachments, rect),
        ) = (self, target);
        let colour = wgpu::RenderPassColorAttachment {
            view: attachments.multisampled.as_ref().unwrap_or(picture),
            depth_slice: None,
            resolve_target: attachments.multisampled.as_ref().map(|_| picture),
            ops: Operations {
                load: if number == 0 { LoadOp::Clear(wgpu::Color::BLACK) } else { LoadOp::Load },
                // Once the samples are resolved, only a further view would read them.
                store: if is_last && attachments.multisampled.is_some() { StoreOp::Discard } else { StoreOp::Store },
            },
        };
        let name = if number == 0 { "main view" } else { "picture in picture" };
        timer.pass(name, &mut staging.encoder, |encoder, timestamp_writes| {
            let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
                timestamp_writes,
                color_attachments: &[Some(colour)],
                depth_stencil_attachment: Some(depth(&attachments.depth, 0.0, StoreOp::Discard)),
                ..Default::default()
            });
            let [x, y, width, height] = rect.map(|pixels| pixels as f32);
            pass.set_viewport(x, y, width, height, 0.0, 1.0);
            pass.set_bind_group(0, &views[number].group, &[0]);
            pass.set_bind_group(1, &shadow_maps.group, &[]);
            let variant = Variant::of(list, attachments.made_for.1);
            let mut recorder =
                PassRecorder { pass, pipelines, variant, fixed, pages, map_pages, view: &views[number], list, calls };
            recorder.vehicles();
            recorder.city(&list.batches);
            recorder.sky_and_sea();
            recorder.sprites();
            recorder.precipitation();
            recorder.lines();
        });
    }
}

fn depth(view: &wgpu::TextureView, far: f32, store: StoreOp) -> wgpu::RenderPassDepthStencilAttachment<'_> {
    wgpu::RenderPassDepthStencilAttachment {
        view,
        depth_ops: Some(Operations { load: LoadOp::Clear(far), store }),
        stencil_ops: None,
    }
}
