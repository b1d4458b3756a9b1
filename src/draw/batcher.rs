//! How pieces become a few batches of indirect draws, each with its nearest first.

use super::list::props_command;
use super::residents::{Content, Resident, Residents};
use super::{Batch, Draw, DrawList, PipelineKey, PipelineKind};
use crate::pack::{Detail, Instance, Mesh, PackedVertex};
use crate::space::{Key, flat};
use crate::stream::{Catalog, Piece};
use std::ops::Range;
use wgpu_types::DrawIndexedIndirectArgs;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    View,
    /// It needs no ground map.
    Shadow,
}

/// One command, and what it is sorted by.
struct Item {
    pipeline: PipelineKey,
    page: usize,
    distance_m: f32,
    command: DrawIndexedIndirectArgs,
}

/// One piece, with what it is drawn from.
struct ResidentPiece<'a> {
    piece: &'a Piece,
    resident: &'a Resident,
    distance_m: f32,
}

impl ResidentPiece<'_> {
    /// A shader that reads nothing from its page can draw from all the pages of a buffer in one call.
    fn item(&self, kind: PipelineKind, reads_its_page: bool, command: DrawIndexedIndirectArgs) -> Item {
        let allocation = &self.resident.allocation;
        Item {
            pipeline: PipelineKey { discards: self.piece.dither != (0.0..1.0), kind },
            page: if reads_its_page { allocation.page } else { allocation.buffer_page() },
            distance_m: self.distance_m,
            command,
        }
    }

    fn draw(&self, list: &DrawList) -> Draw {
        Draw { dither: [self.piece.dither.start, self.piece.dither.end], ..self.resident.draw(list) }
    }

    /// For the next draw to be added to `list`. `indices` count from `first_word` of the payload.
    fn command(&self, list: &DrawList, first_word: u32, indices: Range<u32>) -> DrawIndexedIndirectArgs {
        DrawIndexedIndirectArgs {
            index_count: indices.len() as u32,
            instance_count: 1,
            first_index: self.resident.allocation.first::<u32>() + first_word + indices.start,
            base_vertex: 0,
            first_instance: list.draws.len() as u32,
        }
    }

    /// Which child's part of a merged tile it is, or `None` for all of the tile.
    fn child(&self) -> Option<usize> {
        let is_part = self.piece.from != Some(self.piece.part);
        self.resident.placement.children.filter(|_| is_part)?.index(self.piece.part.tile)
    }
}

/// The last mesh item of one layer. The next part of the same tile often follows it in memory, and only lengthens it.
struct OpenItem {
    place: usize,
    from: Option<Key>,
    dither: Range<f32>,
}

#[derive(Default)]
pub(super) struct Batcher {
    items: Vec<Item>,
    /// The backdrop's, and then each layer's.
    open: Vec<Option<OpenItem>>,
}

fn slot_of(piece: &Piece) -> usize {
    piece.from.map_or(0, |key| 1 + key.layer.index())
}

impl Batcher {
    /// Adds draws and commands for `pieces` to `list`, and returns the batches that they make.
    pub fn batch(
        &mut self,
        catalog: &Catalog,
        residents: &Residents,
        pieces: &[Piece],
        purpose: Purpose,
        list: &mut DrawList,
    ) -> impl Iterator<Item = Batch> + use<'_> {
        self.items.clear();
        self.open.clear();
        self.open.resize_with(1 + catalog.layers().count(), || None);
        for piece in pieces {
            let Some(resident) = residents.get(piece.from) else { continue };
            let distance_m = catalog.square(piece.part).distance(flat(list.camera.position)) as f32;
            let piece = ResidentPiece { piece, resident, distance_m };
            match &resident.content {
                Content::Mesh(mesh) => self.add_mesh(&piece, mesh, purpose, list),
                Content::Props(detail) => self.add_props(&piece, detail, residents, list),
            }
        }
        // The bits of a distance, which is never negative, sort as it does.
        self.items.sort_unstable_by_key(|item| (item.pipeline, item.page, item.distance_m.to_bits()));
        let mut end = list.commands.len();
        list.commands.extend(self.items.iter().map(|item| item.command));
        self.items.chunk_by(|a, b| (a.pipeline, a.page) == (b.pipeline, b.page)).map(move |items| {
            end += items.len();
            Batch { pipeline: items[0].pipeline, page: Some(items[0].page), commands: end - items.len()..end }
        })
    }

    fn add_mesh(&mut self, piece: &ResidentPiece, mesh: &Mesh, purpose: Purpose, list: &mut DrawList) {
        let [indices, imported_indices] = mesh.ranges(piece.child());
        self.add_imported(piece, mesh, imported_indices, list);
        let base_vertex = piece.resident.allocation.first::<PackedVertex>() as i32;
        let command = DrawIndexedIndirectArgs { base_vertex, ..piece.command(list, mesh.first_index_word, indices) };
        if let Some(item) = self.item_that_ends_at(piece.piece, command.first_index) {
            item.command.index_count += command.index_count;
            item.distance_m = item.distance_m.min(piece.distance_m);
        } else {
            let Piece { from, dither, .. } = piece.piece.clone();
            self.open[slot_of(piece.piece)] = Some(OpenItem { place: self.items.len(), from, dither });
            self.items.push(piece.item(PipelineKind::City, purpose == Purpose::View, command));
            list.draws.push(piece.draw(list));
        }
    }

    /// The open item of the same payload and dither as `piece`, if its indices end at `index`.
    fn item_that_ends_at(&mut self, piece: &Piece, index: u32) -> Option<&mut Item> {
        let open = self.open[slot_of(piece)].as_ref()?;
        let item = &mut self.items[open.place];
        let is_alike = open.from == piece.from && open.dither == piece.dither;
        (is_alike && item.command.first_index + item.command.index_count == index).then_some(item)
    }

    fn add_imported(&mut self, piece: &ResidentPiece, mesh: &Mesh, indices: Range<u32>, list: &mut DrawList) {
        let Some(imported) = mesh.imported.as_ref().filter(|_| !indices.is_empty()) else { return };
        let mut item =
            piece.item(PipelineKind::Imported, true, piece.command(list, imported.first_index_word, indices));
        item.pipeline.discards |= imported.has_gaps;
        self.items.push(item);
        let words = imported.first_words.map(|word| piece.resident.allocation.first_word() + word);
        list.draws.push(Draw { words, ..piece.draw(list) });
    }

    fn add_props(&mut self, piece: &ResidentPiece, detail: &Detail, residents: &Residents, list: &mut DrawList) {
        let Some(base_vertex) = list.next_draw_as_base_vertex() else { return };
        let mut first = piece.resident.allocation.first::<Instance>();
        for run in &detail.runs {
            if let Some(indices) = residents.indices_of(run.prop) {
                let command = props_command(indices, base_vertex, first..first + run.count);
                self.items.push(piece.item(PipelineKind::Props, false, command));
            }
            first += run.count;
        }
        list.draws.push(piece.draw(list));
    }
}
