//! How the ladder's pieces become a few batches of indirect draws, each with its nearest first.

use super::residents::{Content, Resident, Residents, payload_of};
use super::{Batch, Draw, DrawList, Kind, Record, Stuff};
use crate::pack::{Detail, Instance, Mesh, PackedVertex};
use crate::space::{Key, Layer, flat};
use crate::stream::Piece;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    View,
    /// It needs no ground map.
    Shadow,
}

struct Item {
    kind: Kind,
    page: usize,
    distance_m: f32,
    record: Record,
}

/// One piece, with what it is drawn from.
struct Placed<'a> {
    piece: &'a Piece,
    resident: &'a Resident,
    distance_m: f32,
}

impl Placed<'_> {
    fn item(&self, stuff: Stuff, reads_its_page: bool, record: Record) -> Item {
        let page = if reads_its_page { self.resident.allocation.page } else { self.resident.allocation.buffer_page() };
        Item {
            kind: Kind { discards: self.piece.dither != (0.0..1.0), stuff },
            page,
            distance_m: self.distance_m,
            record,
        }
    }

    fn draw(&self, list: &DrawList) -> Draw {
        Draw { dither: [self.piece.dither.start, self.piece.dither.end], ..self.resident.draw(list) }
    }

    /// For the next draw to be added to `list`.
    fn record(&self, list: &DrawList, first_word: u32, indices: Range<u32>) -> Record {
        Record {
            index_count: indices.len() as u32,
            instance_count: 1,
            first_index: self.resident.allocation.first::<u32>() + first_word + indices.start,
            base_vertex: 0,
            first_instance: list.draws.len() as u32,
        }
    }
}

#[derive(Default)]
pub(super) struct Batcher {
    items: Vec<Item>,
    /// For each layer, the item that the next piece may lengthen, with its payload and dither.
    open: [Option<(usize, Key, Range<f32>)>; Layer::ALL.len()],
}

impl Batcher {
    /// Adds draws and records to `list`, and replaces `batches`.
    pub fn batch(
        &mut self,
        residents: &Residents,
        pieces: &[Piece],
        purpose: Purpose,
        list: &mut DrawList,
        batches: &mut Vec<Batch>,
    ) {
        self.items.clear();
        self.open.fill(None);
        for piece in pieces {
            let Some(resident) = residents.get(payload_of(piece)) else { continue };
            let distance_m = residents.layout.square(piece.part).distance(flat(list.camera.position)) as f32;
            let placed = Placed { piece, resident, distance_m };
            match &resident.content {
                Content::Mesh(mesh) => self.add_mesh(&placed, mesh, purpose, list),
                Content::Props(detail) => self.add_props(&placed, detail, residents, list),
            }
        }
        // The bits of a distance, which is never negative, sort as it does.
        self.items.sort_unstable_by_key(|item| (item.kind, item.page, item.distance_m.to_bits()));
        batches.clear();
        for items in self.items.chunk_by(|a, b| (a.kind, a.page) == (b.kind, b.page)) {
            let first = list.records.len();
            list.records.extend(items.iter().map(|item| item.record));
            batches.push(Batch { kind: items[0].kind, page: Some(items[0].page), records: first..list.records.len() });
        }
    }

    fn add_mesh(&mut self, placed: &Placed, mesh: &Mesh, purpose: Purpose, list: &mut DrawList) {
        let &Placed { piece, resident: Resident { allocation, children, .. }, distance_m } = placed;
        let key = payload_of(piece);
        let child = children.filter(|_| piece.part != key).and_then(|grid| grid.index(piece.part.tile));
        let [indices, imported_indices] = mesh.ranges(child);
        if let Some(imported) = mesh.imported.as_ref().filter(|_| !imported_indices.is_empty()) {
            let record = placed.record(list, imported.first_index_word, imported_indices);
            self.items.push_mut(placed.item(Stuff::Imported, true, record)).kind.discards |= imported.has_gaps;
            let words = imported.first_words.map(|word| allocation.first_word() + word);
            list.draws.push(Draw { words, ..placed.draw(list) });
        }
        let (record, open) = (placed.record(list, mesh.first_index_word, indices), &mut self.open[key.layer.index()]);
        let last =
            open.as_ref().filter(|open| open.1 == key && open.2 == piece.dither).map(|open| &mut self.items[open.0]);
        if let Some(last) = last.filter(|last| last.record.first_index + last.record.index_count == record.first_index)
        {
            last.record.index_count += record.index_count;
            last.distance_m = last.distance_m.min(distance_m);
            return;
        }
        *open = Some((self.items.len(), key, piece.dither.clone()));
        let record = Record { base_vertex: allocation.first::<PackedVertex>() as i32, ..record };
        self.items.push(placed.item(Stuff::City, purpose == Purpose::View, record));
        list.draws.push(placed.draw(list));
    }

    fn add_props(&mut self, placed: &Placed, detail: &Detail, residents: &Residents, list: &mut DrawList) {
        let Some(base_vertex) = list.next_draw_as_base_vertex() else { return };
        let mut first_instance = placed.resident.allocation.first::<Instance>();
        for run in &detail.runs {
            let record = |indices| Record::of_props(indices, base_vertex, first_instance, run.count);
            let record = residents.indices_of(run.prop).map(record);
            self.items.extend(record.map(|record| placed.item(Stuff::Props, false, record)));
            first_instance += run.count;
        }
        list.draws.push(placed.draw(list));
    }
}
