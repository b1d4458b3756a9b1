//! Recording a draw list into a render pass.

use super::ShownInstance;
use super::pipelines::{Pass, Pipelines, Variant};
use super::view::View;
use super::{Batch, DrawList, PipelineKind};
use super::{Fixed, MapPage, Page};
use std::ops::Range;
use wgpu::IndexFormat::Uint32;
use wgpu::util::DrawIndexedIndirectArgs;

/// How many drops of rain or flakes of snow are around the camera.
const DROPS: u32 = 9000;

/// Six for each square of the grid in shaders/sky.wgsl.
const SKY_VERTICES: u32 = 6 * 24 * 16;

pub struct PassRecorder<'a> {
    pub pass: wgpu::RenderPass<'a>,
    pub pipelines: &'a mut Pipelines,
    pub variant: Variant,
    pub fixed: &'a Fixed,
    pub pages: &'a [Option<Page>],
    pub map_pages: &'a [Option<MapPage>],
    pub view: &'a View,
    pub list: &'a DrawList,
    pub calls: &'a mut usize,
}

impl PassRecorder<'_> {
    fn begin(&mut self, pass: Pass) {
        self.pass.set_pipeline(self.pipelines.get(pass, self.variant));
    }

    fn bind_maps(&mut self, page: Option<usize>) {
        let page = page.and_then(|page| self.map_pages.get(page)?.as_ref());
        self.pass.set_bind_group(2, &page.unwrap_or(&self.fixed.no_map).group, &[]);
    }

    pub fn city(&mut self, batches: &[Batch]) {
        for Batch { pipeline, page, map_page, commands } in batches {
            let page = page.and_then(|page| self.pages.get(page)?.as_ref());
            let [vertices, instances, indices] = match (pipeline.kind, page) {
                (PipelineKind::Props, _) => {
                    self.props(*pipeline, commands.clone());
                    continue;
                }
                (PipelineKind::Parts, Some(_)) => [&self.view.draws, &self.view.draws, &self.fixed.part_indices],
                (_, Some(page)) => [&page.buffer, &self.view.draws, &page.buffer],
                (_, None) => continue,
            };
            self.pass.set_pipeline(self.pipelines.get(pipeline.kind.into(), self.variant.with(*pipeline)));
            self.bind_maps(*map_page);
            if matches!(pipeline.kind, PipelineKind::Imported | PipelineKind::Parts) {
                self.pass.set_bind_group(3, page.map(|page| &page.group), &[]);
            }
            self.pass.set_vertex_buffer(0, vertices.slice(..));
            self.pass.set_vertex_buffer(1, instances.slice(..));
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

    fn props(&mut self, pipeline: super::PipelineKey, commands: Range<usize>) {
        let (buffers, offset) = (&self.view.props, |command| (command * size_of::<DrawIndexedIndirectArgs>()) as u64);
        self.pass.set_pipeline(self.pipelines.get(Pass::Props, self.variant.with(pipeline)));
        self.pass.set_vertex_buffer(0, self.fixed.model_vertices.slice(..));
        self.pass.set_index_buffer(self.fixed.model_indices.slice(..), Uint32);
        if self.fixed.indirect {
            self.pass.set_vertex_buffer(1, buffers.chosen.slice(..));
            self.pass.multi_draw_indexed_indirect(&buffers.commands, offset(commands.start), commands.len() as u32);
            *self.calls += 1;
            return;
        }
        for command in commands {
            let first_byte =
                u64::from(self.list.props.commands[command].first_instance) * size_of::<ShownInstance>() as u64;
            self.pass.set_vertex_buffer(1, buffers.chosen.slice(first_byte..));
            self.pass.draw_indexed_indirect(&buffers.commands, offset(command));
            *self.calls += 1;
        }
    }

    pub fn vehicles(&mut self) {
        for (number, vehicle) in (0..).zip(&self.list.vehicles) {
            self.begin(Pass::Vehicles);
            self.pass.set_vertex_buffer(0, self.fixed.model_vertices.slice(..));
            self.pass.set_index_buffer(self.fixed.model_indices.slice(..), Uint32);
            self.pass.draw_indexed(self.fixed.vehicles[vehicle.model as usize].clone(), 0, number..number + 1);
            *self.calls += 1;
        }
    }

    pub fn sky_and_sea(&mut self) {
        for pass in [Pass::Sky, Pass::Sea] {
            self.begin(pass);
            self.pass.draw(0..SKY_VERTICES, 0..1);
            *self.calls += 1;
        }
    }

    pub fn sprites(&mut self) {
        if !self.list.sprites.is_empty() {
            self.begin(Pass::Sprites);
            self.pass.set_vertex_buffer(0, self.view.sprites.slice(..));
            self.pass.draw(0..6, 0..self.list.sprites.len() as u32);
            *self.calls += 1;
        }
    }

    pub fn precipitation(&mut self) {
        for (page, draws) in &self.list.precipitation {
            self.begin(Pass::Precipitation);
            self.bind_maps(*page);
            self.pass.draw(0..DROPS * 3, draws.clone());
            *self.calls += 1;
        }
    }

    pub fn lines(&mut self) {
        if !self.list.lines.is_empty() {
            self.begin(Pass::Lines);
            self.pass.set_vertex_buffer(0, self.view.lines.slice(..));
            self.pass.draw(0..self.list.lines.len() as u32, 0..1);
            *self.calls += 1;
        }
    }
}
