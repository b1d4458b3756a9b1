//! Every entry, by its key and by its layer.

use super::Catalog;
use super::catalog::Payloads;
use super::entry::{Entry, Stage};
use super::priority::Demand;
use crate::space::{Grid, Key, LayerId, Tile};
use rustc_hash::FxHashMap;

/// Where each tile's entry is in its layer's list.
enum Places {
    /// One for each tile of a layer that is not computed, or [`ABSENT`]. It is faster than hashing.
    Dense(Grid, Vec<u32>),
    /// It is only ever looked up, so its order cannot leak into a result.
    Sparse(FxHashMap<Tile, u32>),
}

const ABSENT: u32 = u32::MAX;

impl Places {
    #[inline]
    fn get(&self, tile: Tile) -> Option<usize> {
        let place = match self {
            Self::Dense(grid, places) => places[grid.index(tile)?],
            Self::Sparse(places) => *places.get(&tile)?,
        };
        (place != ABSENT).then_some(place as usize)
    }

    fn set(&mut self, tile: Tile, place: Option<usize>) {
        match (self, place.map(|place| place as u32)) {
            (Self::Dense(grid, places), place) => {
                places[grid.index(tile).expect("only tiles of the grid are tracked")] = place.unwrap_or(ABSENT)
            }
            (Self::Sparse(places), Some(place)) => _ = places.insert(tile, place),
            (Self::Sparse(places), None) => _ = places.remove(&tile),
        }
    }
}

struct LayerTable {
    places: Places,
    entries: Vec<Entry>,
}

/// Entries are packed, so a frame costs the same in any size of world, and their order depends only on history.
pub(super) struct Table(Vec<LayerTable>);

impl Table {
    pub fn new(catalog: &Catalog) -> Self {
        let empty = |layer: LayerId| {
            let (grid, capacity) = (*catalog.grid(layer), catalog.capacity(layer));
            let places = match catalog.layers[layer.index()].payloads {
                Payloads::Computed(_) => {
                    Places::Sparse(FxHashMap::with_capacity_and_hasher(capacity, Default::default()))
                }
                _ => Places::Dense(grid, vec![ABSENT; grid.count()]),
            };
            LayerTable { places, entries: Vec::with_capacity(capacity) }
        };
        Self(catalog.layers().map(empty).collect())
    }

    /// `other` is of the same catalog.
    pub fn copy_from(&mut self, other: &Self) {
        for (LayerTable { places, entries }, theirs) in self.0.iter_mut().zip(&other.0) {
            entries.iter().for_each(|entry| places.set(entry.key.tile, None));
            entries.clone_from(&theirs.entries);
            entries.iter().enumerate().for_each(|(place, entry)| places.set(entry.key.tile, Some(place)));
        }
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<&Entry> {
        let layer = &self.0[key.layer.index()];
        Some(&layer.entries[layer.places.get(key.tile)?])
    }

    pub fn get_mut(&mut self, key: Key) -> Option<&mut Entry> {
        let layer = &mut self.0[key.layer.index()];
        Some(&mut layer.entries[layer.places.get(key.tile)?])
    }

    pub fn parent(&self, entry: &Entry) -> Option<&Entry> {
        self.get(entry.parent?)
    }

    /// Adds to the demand for `key`, and returns its entry, made if need be. `None` if there is no such payload.
    #[inline]
    pub fn add_demand(&mut self, key: Key, demand: Demand, catalog: &Catalog) -> Option<&mut Entry> {
        let LayerTable { places, entries } = &mut self.0[key.layer.index()];
        let entry = match places.get(key.tile) {
            Some(place) => &mut entries[place],
            None => {
                let entry = Entry::new(key, catalog)?;
                places.set(key.tile, Some(entries.len()));
                entries.push_mut(entry)
            }
        };
        entry.demand = entry.demand.merged(demand);
        Some(entry)
    }

    /// Forgets the entries that hold nothing worth remembering.
    pub fn prune(&mut self, now_s: f64) {
        for LayerTable { places, entries } in &mut self.0 {
            for place in (0..entries.len()).rev() {
                if entries[place].stage == Stage::Unloaded && now_s >= entries[place].not_before_s {
                    places.set(entries.swap_remove(place).key.tile, None);
                    if let Some(moved) = entries.get(place) {
                        places.set(moved.key.tile, Some(place));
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
