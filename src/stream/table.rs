//! Every entry, by its key and by its layer.

use super::Catalog;
use super::entry::{Entry, Stage};
use crate::space::{Grid, Key, LayerId};

struct LayerTable {
    grid: Grid,
    /// For each tile of the grid, its place in `entries`, or [`ABSENT`].
    places: Vec<u32>,
    entries: Vec<Entry>,
}

const ABSENT: u32 = u32::MAX;

/// Entries are packed, so a frame costs the same in any size of world, and their order depends only on history.
pub(super) struct Table(Vec<LayerTable>);

impl Table {
    pub fn new(catalog: &Catalog) -> Self {
        let empty = |layer| {
            let grid = *catalog.grid(layer);
            LayerTable { grid, places: vec![ABSENT; grid.count()], entries: Vec::with_capacity(catalog.room(layer)) }
        };
        Self(catalog.layers().map(empty).collect())
    }

    pub fn get(&self, key: Key) -> Option<&Entry> {
        let layer = &self.0[key.layer.index()];
        layer.entries.get(layer.places[layer.grid.index(key.tile)?] as usize)
    }

    pub fn get_mut(&mut self, key: Key) -> Option<&mut Entry> {
        let layer = &mut self.0[key.layer.index()];
        layer.entries.get_mut(layer.places[layer.grid.index(key.tile)?] as usize)
    }

    /// The entry for `key`, made if need be; `None` if there is no such payload.
    #[inline]
    pub fn track(&mut self, key: Key, catalog: &Catalog) -> Option<&mut Entry> {
        let layer = &mut self.0[key.layer.index()];
        let place = &mut layer.places[layer.grid.index(key.tile)?];
        if *place == ABSENT {
            layer.entries.push(Entry::new(key, catalog)?);
            *place = layer.entries.len() as u32 - 1;
        }
        Some(&mut layer.entries[*place as usize])
    }

    /// Forgets the entries that hold nothing worth remembering.
    pub fn prune(&mut self, now_s: f64) {
        for LayerTable { grid, places, entries } in &mut self.0 {
            let index = |entry: &Entry| grid.index(entry.key.tile).expect("only tiles of the grid are tracked");
            for place in (0..entries.len()).rev() {
                if entries[place].stage == Stage::Unloaded && now_s >= entries[place].not_before_s {
                    places[index(&entries.swap_remove(place))] = ABSENT;
                    if let Some(moved) = entries.get(place) {
                        places[index(moved)] = place as u32;
                    }
                }
            }
        }
    }

    pub fn layer(&self, layer: LayerId) -> &[Entry] {
        &self.0[layer.index()].entries
    }

    pub fn layer_mut(&mut self, layer: LayerId) -> &mut [Entry] {
        &mut self.0[layer.index()].entries
    }

    /// Parents before their children.
    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.0.iter().flat_map(|layer| &layer.entries)
    }

    /// It stops looking once it has found `count_max`, and in most frames that is none.
    pub fn appearing(&self, count_max: usize) -> impl Iterator<Item = &Entry> {
        self.iter().filter(|entry| entry.stage == Stage::Appearing).take(count_max)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.0.iter_mut().flat_map(|layer| &mut layer.entries)
    }
}
