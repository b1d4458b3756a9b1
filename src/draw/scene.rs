//! What is on the GPU, and how the ladder's pieces become a few batches of indirect draws.

use super::coverage::Coverage;
use super::{Allocation, Batch, Cascade, DebugView, Draw, DrawList, Kind, Pool, Record, Stuff, Weather};
use crate::pack::{Detail, Mesh};
use crate::space::{Frustum, Key, Layer, Layout, Rect, Tile, flat, lifted};
use crate::stream::{Piece, SourceId, Streamer};
use glam::DVec2;
use std::collections::HashMap;
use std::ops::Range;

/// How far from the camera rain and snow are drawn; `BOX_M` in shaders/showers.wgsl is twice this.
const SHOWER_REACH_M: f64 = 24.0;
/// Props cast shadows only into maps with texels finer than this.
const PROP_SHADOW_TEXEL_M: f32 = 0.5;

/// What a payload draws.
pub enum Content {
    Mesh(Mesh),
    Props(Detail),
}

struct Item {
    kind: Kind,
    page: usize,
    distance_m: f32,
    record: Record,
}

pub struct Scene {
    layout: Layout,
    /// Where each prop's indices end.
    prop_ends: Vec<u32>,
    pub pool: Pool,
    /// Only ever looked up, so its order cannot leak into a result.
    residents: HashMap<Key, (Content, Allocation)>,
    coverage: Coverage,
    pieces: Vec<Piece>,
    items: Vec<Item>,
}

impl Scene {
    pub fn new(layout: Layout, prop_ends: Vec<u32>) -> Self {
        let (pool, residents, pieces, items) = Default::default();
        Self { layout, prop_ends, pool, residents, coverage: Coverage::new(layout), pieces, items }
    }

    pub fn insert(&mut self, key: Key, content: Content, allocation: Allocation) {
        self.residents.insert(key, (content, allocation));
    }

    pub fn remove(&mut self, key: Key) {
        if let Some((_, allocation)) = self.residents.remove(&key) {
            self.pool.free(allocation);
        }
    }

    /// Fills in the city's part of `list`, whose camera, sky and preset are set, from `source`'s ladder.
    pub fn compose(&mut self, list: &mut DrawList, streamer: &Streamer, source: SourceId) {
        list.draws.clear();
        list.records.clear();
        list.showers.clear();
        let frustum = list.camera.frustum();
        self.collect(streamer, source, &frustum, |_| true);
        list.fading = self.pieces.iter().filter(|piece| piece.dither != (0.0..1.0)).count();
        for piece in self.pieces.iter().filter(|piece| self.residents.contains_key(&payload_of(piece))) {
            self.coverage.add(streamer.catalog(), piece.part, piece.dither.end - piece.dither.start);
        }
        list.has_hole = self.coverage.take_hole(streamer.catalog(), &frustum);
        let mut batches = std::mem::take(&mut list.batches);
        self.batch(list, streamer, &mut batches);
        list.batches = batches;

        let lit = list.debug == DebugView::Off && list.sky.light.max_element() > 0.0;
        let mut shadows = std::mem::take(&mut list.shadows);
        shadows.truncate(if lit { list.preset.cascades_m.len() } else { 0 });
        for (number, &half_m) in list.preset.cascades_m.iter().enumerate().filter(|_| lit) {
            let cascade = Cascade::new(&list.camera, list.sky.toward_light, half_m, list.preset.shadow_texels);
            if number == shadows.len() {
                shadows.push((cascade, Vec::new()));
            }
            // Whichever rung has most of a spot's pixels casts its shadow, so what is not loaded casts one too.
            let props = cascade.texel_m < PROP_SHADOW_TEXEL_M;
            let casts =
                |piece: &Piece| piece.dither.contains(&0.5) && (props || Layer::of(piece.part) != Layer::Detail);
            self.collect(streamer, source, &cascade.frustum, casts);
            self.pieces.iter_mut().for_each(|piece| piece.dither = 0.0..1.0);
            shadows[number].0 = cascade;
            self.batch(list, streamer, &mut shadows[number].1);
        }
        list.shadows = shadows;
        self.add_extras(list);
        if list.debug == DebugView::Off && list.sky.weather != Weather::Clear {
            self.add_showers(list);
        }
    }

    fn collect(&mut self, streamer: &Streamer, source: SourceId, frustum: &Frustum, keep: impl Fn(&Piece) -> bool) {
        self.pieces.clear();
        streamer.pieces(source, frustum, |piece| self.pieces.extend(keep(&piece).then_some(piece)));
    }

    /// Turns the collected pieces into records, nearest first within each batch.
    fn batch(&mut self, list: &mut DrawList, streamer: &Streamer, batches: &mut Vec<Batch>) {
        self.items.clear();
        // For each layer, the item that the next piece may lengthen, with its payload and dither.
        let mut open: [Option<(usize, Key, Range<f32>)>; Layer::ALL.len()] = Default::default();
        for piece in &self.pieces {
            let key = payload_of(piece);
            let Some((content, allocation)) = self.residents.get(&key) else { continue };
            let distance_m = streamer.catalog().square(piece.part).distance(flat(list.camera.position)) as f32;
            let (fading, dither) = (piece.dither != (0.0..1.0), [piece.dither.start, piece.dither.end]);
            let item = |stuff, record| Item {
                kind: Kind { discards: fading, stuff },
                page: allocation.page,
                distance_m,
                record,
            };
            let span = |first_word: u32, range: &Range<u32>| {
                (allocation.first_word() + first_word + range.start, range.len() as u32)
            };
            let mut draw = list.draws.len() as u32;
            match content {
                Content::Mesh(mesh) => {
                    let child = self.layout.children(key).and_then(|grid| grid.index(piece.part.tile));
                    let [range, imported_range] = mesh.ranges(child.unwrap_or(0));
                    if let Some(imported) = mesh.imported.as_ref().filter(|_| !imported_range.is_empty()) {
                        let (first_index, index_count) = span(imported.first_index_word, &imported_range);
                        let record = Record {
                            index_count,
                            instance_count: 1,
                            first_index,
                            base_vertex: 0,
                            first_instance: draw,
                        };
                        self.items.push_mut(item(Stuff::Imported, record)).kind.discards |= imported.has_gaps;
                        let words = imported.first_words.map(|word| allocation.first_word() + word);
                        list.draws.push(Draw { dither, words, ..self.draw_of(list, key) });
                        draw += 1;
                    }
                    let (first_index, index_count) = span(mesh.first_index_word, &range);
                    let open = &mut open[key.layer.index()];
                    let same = open
                        .as_ref()
                        .filter(|open| open.1 == key && open.2 == piece.dither)
                        .map(|open| &mut self.items[open.0]);
                    if let Some(last) =
                        same.filter(|last| last.record.first_index + last.record.index_count == first_index)
                    {
                        (last.record.index_count, last.distance_m) =
                            (last.record.index_count + index_count, last.distance_m.min(distance_m));
                        continue;
                    }
                    *open = Some((self.items.len(), key, piece.dither.clone()));
                    let base_vertex = allocation.units.start as i32;
                    self.items.push(item(
                        Stuff::City,
                        Record { index_count, instance_count: 1, first_index, base_vertex, first_instance: draw },
                    ));
                }
                // Half of `base_vertex` has to hold the number of the draw.
                Content::Props(_) if draw > i16::MAX as u32 => continue,
                Content::Props(detail) => {
                    let mut first_instance = allocation.units.start;
                    for run in &detail.runs {
                        let Some(indices) = self.indices_of(run.prop) else { continue };
                        let (first_index, index_count, base_vertex) =
                            (indices.start, indices.len() as u32, (draw << 16) as i32);
                        self.items.push(item(
                            Stuff::Props,
                            Record { index_count, instance_count: run.count, first_index, base_vertex, first_instance },
                        ));
                        first_instance += run.count;
                    }
                }
            }
            list.draws.push(Draw { dither, ..self.draw_of(list, key) });
        }
        self.items.sort_unstable_by(|a, b| {
            (a.kind, a.page).cmp(&(b.kind, b.page)).then(a.distance_m.total_cmp(&b.distance_m))
        });
        batches.clear();
        for items in self.items.chunk_by(|a, b| (a.kind, a.page) == (b.kind, b.page)) {
            let first = list.records.len();
            list.records.extend(items.iter().map(|item| item.record));
            batches.push(Batch { kind: items[0].kind, page: Some(items[0].page), records: first..list.records.len() });
        }
    }

    fn indices_of(&self, prop: u32) -> Option<Range<u32>> {
        let start = (prop as usize).checked_sub(1).map_or(Some(&0), |before| self.prop_ends.get(before))?;
        Some(*start..*self.prop_ends.get(prop as usize)?)
    }

    /// One batch for all that moves, which the finest shadow map shares.
    fn add_extras(&self, list: &mut DrawList) {
        list.extras.sort_by_key(|extra| extra.0);
        list.instances.clear();
        let (first, base_vertex) = (list.records.len(), (list.draws.len() << 16) as i32);
        for run in list.extras.chunk_by(|a, b| a.0 == b.0).filter(|_| list.draws.len() <= i16::MAX as usize) {
            let (first_instance, instance_count) = (list.instances.len() as u32, run.len() as u32);
            let record = |indices: Range<u32>| Record {
                index_count: indices.len() as u32,
                instance_count,
                first_index: indices.start,
                base_vertex,
                first_instance,
            };
            list.records.extend(self.indices_of(run[0].0).map(record));
            list.instances.extend(run.iter().map(|extra| extra.1));
        }
        if list.records.len() > first {
            let batch = Batch {
                kind: Kind { discards: false, stuff: Stuff::Props },
                page: None,
                records: first..list.records.len(),
            };
            list.draws.push(Draw { dither: [0.0, 1.0], ..Draw::default() });
            list.shadows.iter_mut().take(1).for_each(|shadow| shadow.1.push(batch.clone()));
            list.batches.push(batch);
        }
    }

    fn draw_of(&self, list: &DrawList, key: Key) -> Draw {
        let anchor = list.eye_from_world(lifted(self.layout.anchor(key), 0.0)).to_array();
        let draw = Draw {
            anchor,
            layer: key.layer.index() as u32,
            map: [0.0, 0.0, self.layout.cell_m as f32],
            ..Draw::default()
        };
        match self.residents.get(&key) {
            Some((Content::Mesh(Mesh { map, first_texel_word, .. }), allocation)) if map.steps > 0 => Draw {
                map: [map.corner[0], map.corner[1], map.side_m],
                words: [allocation.first_word() + first_texel_word, map.steps, map.levels().count() as u32],
                ..draw
            },
            _ => draw,
        }
    }

    /// Each cell near the camera draws the drops that are over it, since only its map knows what shelters them.
    fn add_showers(&self, list: &mut DrawList) {
        let around = Rect::around(flat(list.camera.position), DVec2::splat(SHOWER_REACH_M));
        for key in crate::space::Grid::covering(around, self.layout.cell_m).tiles().map(|tile| Layer::Geometry.at(tile))
        {
            list.showers
                .push((self.residents.get(&key).map_or(0, |resident| resident.1.page), list.draws.len() as u32));
            list.draws.push(self.draw_of(list, key));
        }
    }
}

fn payload_of(piece: &Piece) -> Key {
    piece.from.unwrap_or(Layer::Skyline.at(Tile::default()))
}
