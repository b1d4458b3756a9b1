//! Recording a draw list into a render pass.

use super::pipelines::{Pass, Pipelines, Variant};
use super::view::View;
use super::{Fixed, Page};
use crate::draw::{Batch, DrawList, PipelineKind};
use wgpu::IndexFormat::Uint32;
use wgpu::util::DrawIndexedIndirectArgs;

/// How many drops of rain or flakes of snow are around the camera.
const DROPS: u32 = 9000;

pub struct PassRecorder<'a> {
    pub pass: wgpu::RenderPass<'a>,
    pub pipelines: &'a mut Pipelines,
    pub variant: Variant,
    pub fixed: &'a Fixed,
    pub pages: &'a [Page],
    pub view: &'a View,
    pub list: &'a DrawList,
    pub calls: &'a mut usize,
}

impl PassRecorder<'_> {
    fn begin(&mut self, pass: Pass, discards: bool) {
        self.pass.set_pipeline(self.pipelines.get(pass, self.variant.discarding(discards)));
    }

    pub fn city(&mut self, batches: &[Batch]) {
        for Batch { pipeline, page, commands } in batches {
            let buffer = page.map_or(&self.view.instances, |page| &self.pages[page].buffer);
            let (pass, indices) = match pipeline.kind {
                PipelineKind::City => (Pass::City, buffer),
                PipelineKind::Imported => (Pass::Imported, buffer),
                PipelineKind::Props => (Pass::Props, &self.fixed.model_indices),
            };
            self.begin(pass, pipeline.discards);
            self.pass.set_bind_group(2, &self.pages[page.unwrap_or(0)].group, &[]);
            self.pass.set_vertex_buffer(0, buffer.slice(..));
            self.pass.set_vertex_buffer(1, self.view.draws.slice(..));
            self.pass.set_index_buffer(indices.slice(..), Uint32);
            if self.fixed.indirect {
                let offset = (commands.start * size_of::<DrawIndexedIndirectArgs>()) as u64;
                self.pass.multi_draw_indexed_indirect(&self.view.commands, offset, commands.len() as u32);
                *self.calls += 1;
                continue;
            }
            for &DrawIndexedIndirectArgs { index_count, instance_count, first_index, base_vertex, first_instance } in
                &self.list.commands[commands.clone()]
            {
                self.pass.draw_indexed(
                    first_index..first_index + index_count,
                    base_vertex,
                    first_instance..first_instance + instance_count,
                );
                *self.calls += 1;
            }
        }
    }

    pub fn vehicles(&mut self) {
        for (number, vehicle) in (0..).zip(&self.list.vehicles) {
            self.begin(Pass::Vehicles, false);
            self.pass.set_index_buffer(self.fixed.model_indices.slice(..), Uint32);
            self.pass.draw_indexed(self.fixed.vehicles[vehicle.model as usize].clone(), 0, number..number + 1);
            *self.calls += 1;
        }
    }

    pub fn sky(&mut self) {
        self.begin(Pass::Sky, false);
        self.pass.draw(0..3, 0..1);
        *self.calls += 1;
    }

    pub fn precipitation(&mut self) {
        for &(page, draw) in &self.list.precipitation {
            self.begin(Pass::Precipitation, false);
            self.pass.set_bind_group(2, &self.pages[page].group, &[]);
            self.pass.draw(0..DROPS * 3, draw..draw + 1);
            *self.calls += 1;
        }
    }

    pub fn lines(&mut self) {
        if !self.list.lines.is_empty() {
            self.begin(Pass::Lines, false);
            self.pass.set_vertex_buffer(0, self.view.lines.slice(..));
            self.pass.draw(0..self.list.lines.len() as u32, 0..1);
            *self.calls += 1;
        }
    }
}
