//! Compiling every pipeline before the first frame, so that none is compiled in mid-flight.

use super::Renderer;
use super::pipelines::Variant;
use super::{Batch, Draw, DrawList, LineEnd, PipelineKey, PipelineKind, PropList, Sky, Weather, map_slots_min};
use crate::pack::{MapFormat, SurfaceKind};
use bytemuck::Zeroable;
use wgpu::util::DrawIndexedIndirectArgs;

const SIZE: [u32; 2] = [8, 8];
/// Of the page that the draws here are from. It is all zeros, so no triangle has any area.
const PAGE_BYTES: u64 = 256;

impl Renderer {
    /// Compiles all that a list of this quality can need, by day and night and in any weather, unless that has been
    /// done. `list` must be drawn next with none of its shadow maps reused. Returns whether there was work to do.
    ///
    /// Some drivers compile only when a pipeline is first drawn with, and again for each format of texture, and for
    /// one layer and for several. So it draws with each, with no map, and with a page of each of `map_formats` as the pool makes it.
    pub fn prepare(
        &mut self,
        list: &DrawList,
        format: wgpu::TextureFormat,
        map_formats: &[MapFormat],
        has_models: bool,
    ) -> bool {
        let variant = Variant::of(list, format).by_day();
        let is_new = !self.prepared.contains(&variant);
        let Some(target) = is_new.then(|| self.staging.gpu.offscreen(SIZE, format).ok()).flatten() else {
            return false;
        };
        self.prepared.push(variant);
        let mut list = DrawList { sky: Sky::at(12.0, Weather::Clear), ..list.clone() };
        let (page, first_map_page, was_timing) =
            (self.pages.len(), self.map_pages.len(), std::mem::take(&mut self.timer.wanted));
        super::Gpu::set_page(self, page, PAGE_BYTES, &[]);
        (first_map_page..)
            .zip(map_formats)
            .for_each(|(page, &format)| super::Gpu::set_map_page(self, page, format, map_slots_min(format)));

        let batch = |pipeline, map_page| Batch { pipeline, page: Some(page), map_page, commands: 0..1 };
        let [props, models @ ..] =
            [(PipelineKind::Props, true), (PipelineKind::Imported, false), (PipelineKind::Imported, true)]
                .map(|(kind, discards)| batch(PipelineKey::of(kind, discards), None));
        list.batches = Vec::from_iter(models.into_iter().filter(|_| has_models).chain([props]));
        let parts = |discards| PipelineKey::of(PipelineKind::Parts, discards);
        let casters = [PipelineKey::of_surface(SurfaceKind::Building, false), parts(false)].map(|key| batch(key, None));
        // A world with no maps is no city, and has only models.
        let is_city = !map_formats.is_empty();
        list.cast_shadows_of(&[&list.batches[..], if is_city { &casters } else { &[] }].concat());
        for discards in [false, true].into_iter().filter(|_| is_city) {
            let surfaces = SurfaceKind::ALL.map(|kind| PipelineKey::of_surface(kind, discards));
            for pipeline in surfaces.into_iter().chain([parts(discards)]).flat_map(|key| [key, key.distant()]) {
                let pages = first_map_page..first_map_page + map_formats.len();
                list.batches.extend(pages.map(Some).chain([None]).map(|map_page| batch(pipeline, map_page)));
            }
        }
        list.commands = vec![DrawIndexedIndirectArgs { index_count: 3, instance_count: 1, ..Default::default() }];
        (list.draws, list.vehicles) = (vec![Draw::default()], vec![Zeroable::zeroed()]);
        list.props = PropList::of_nothing(list.commands[0]);
        (list.lines, list.sprites, list.precipitation) =
            (vec![LineEnd::zeroed(); 2], vec![Zeroable::zeroed()], Vec::new());
        self.draw_scaled(std::slice::from_ref(&list), &target, 0.6);
        (list.sky, list.precipitation) = (Sky::at(12.0, Weather::Rain), vec![(None, 0..1)]);
        // Only a clear day draws with those.
        list.batches.retain(|batch| !batch.pipeline.is_distant);
        self.draw(&[list], &target);

        self.pages.truncate(page);
        self.map_pages.truncate(first_map_page);
        self.timer.wanted = was_timing;
        _ = self.staging.gpu.wait();
        true
    }

    /// How many pipelines have been compiled.
    pub fn pipelines(&self) -> usize {
        self.pipelines.count()
    }
}
