//! The pool's pages on the GPU. Several share a buffer, so that one call can draw from all of them.

use super::staging::Staging;
use crate::draw::{BUFFER_PAGES, PAGE_BYTES};
use wgpu::BufferUsages;

/// It serves as vertices, indices, instances and ground maps at once.
pub struct Page {
    pub buffer: wgpu::Buffer,
    /// Its own part of the buffer.
    pub group: wgpu::BindGroup,
}

/// Adds a page. Its buffer is replaced by a longer one, and the GPU copies over what it held.
pub fn grow(pages: &mut Vec<Page>, staging: &mut Staging, layout: &wgpu::BindGroupLayout) {
    let (first, count) = (pages.len() / BUFFER_PAGES * BUFFER_PAGES, (pages.len() % BUFFER_PAGES + 1) as u64);
    let usage = BufferUsages::VERTEX | BufferUsages::INDEX | BufferUsages::STORAGE | BufferUsages::COPY_SRC;
    let buffer = staging.gpu.buffer("pages", count * PAGE_BYTES, usage);
    if let Some(Page { buffer: old, .. }) = pages.drain(first..).next() {
        staging.encoder.copy_buffer_to_buffer(&old, 0, &buffer, 0, old.size());
    }
    pages.extend((0..count).map(|number| {
        let part =
            wgpu::BufferBinding { buffer: &buffer, offset: number * PAGE_BYTES, size: PAGE_BYTES.try_into().ok() };
        Page { buffer: buffer.clone(), group: staging.gpu.bind(layout, vec![wgpu::BindingResource::Buffer(part)]) }
    }));
}
