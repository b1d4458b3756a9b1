//! Pins: payloads kept loaded by name, wherever the sources are.

use super::{Catalog, Cause, State, Streamer};
use crate::space::{Key, LayerId, Rect, flat};
use glam::{DVec2, DVec3};

/// A handle to a pin. The pin lasts until it is [released](Streamer::release).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PinId(u64);

/// A set of payloads that stay loaded, memory allowing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pin {
    /// Its handle.
    pub id: PinId,
    /// Who wants it, so that a forgotten pin can be traced.
    pub owner: String,
    /// Its middle, on the ground plane.
    pub centre: DVec2,
    /// The largest radius that it covers in any layer.
    pub radius_m: f64,
    /// What it holds. Their coarser levels are held too. It may have tiles that were not [listed](Catalog::is_listed),
    /// and turn out to have no payload.
    pub keys: Vec<Key>,
}

/// How many of a pin's payloads are in each condition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PinProgress {
    /// Loaded.
    pub resident: usize,
    /// On their way, or not [listed](Catalog::is_listed) yet.
    pub loading: usize,
    /// Refused, because the budget is full of payloads that outrank them.
    pub refused: usize,
    /// [Broken](super::Status::is_broken), or depending on a payload that is.
    pub failed: usize,
}

/// Adds the payloads of `layer` within `radius_m` of `position`. In a grid, height does not count.
fn add_keys(keys: &mut Vec<Key>, catalog: &Catalog, layer: LayerId, position: DVec3, radius_m: f64) {
    let area = Rect::around(flat(position), DVec2::splat(radius_m));
    if catalog.is_tree(layer) {
        return catalog.search(layer, area, |key, node| {
            let is_within = node.bounds.distance(position) <= radius_m;
            keys.extend(node.payload().filter(|_| is_within).map(|_| key));
            is_within
        });
    }
    let grid = catalog.grid(layer).touching(area);
    assert!(grid.count() <= Catalog::TILES_MAX, "a pin covers at most 16,777,216 tiles of a layer");
    let is_within = |&key: &Key| catalog.square(key).distance(flat(position)) <= radius_m && catalog.may_exist(key);
    keys.extend(grid.tiles().map(|tile| Key { layer, tile }).filter(is_within));
}

impl Streamer {
    /// Keeps the payloads of `layers` within `radius_m` of `position` loaded.
    ///
    /// # Panics
    ///
    /// If a grid has more than [`Catalog::TILES_MAX`] tiles within the radius.
    pub fn pin(&mut self, owner: &str, position: DVec3, radius_m: f64, layers: &[LayerId]) -> PinId {
        self.pin_discs(owner, position, layers.iter().map(|&layer| (layer, radius_m)).collect())
    }

    /// Pins the near disc of each of `layers` around a place that a source is about to jump to.
    ///
    /// # Panics
    ///
    /// If a grid has more than [`Catalog::TILES_MAX`] tiles within the radius.
    pub fn prefetch(&mut self, owner: &str, position: DVec3, layers: &[LayerId]) -> PinId {
        let discs = layers.iter().map(|&layer| (layer, self.catalog().spec(layer).reach.near_m)).collect();
        self.pin_discs(owner, position, discs)
    }

    /// Keeps one payload loaded, such as the root of a tree. The pin has no radius.
    pub fn pin_node(&mut self, owner: &str, key: Key) -> PinId {
        let centre = self.catalog().bounds(key).map_or(DVec2::ZERO, |bounds| bounds.footprint().centre());
        self.add_pin(owner, centre, 0.0, vec![key])
    }

    fn pin_discs(&mut self, owner: &str, position: DVec3, discs: Vec<(LayerId, f64)>) -> PinId {
        let mut keys = Vec::new();
        discs.iter().for_each(|&(layer, radius_m)| add_keys(&mut keys, self.catalog(), layer, position, radius_m));
        self.add_pin(owner, flat(position), discs.iter().map(|disc| disc.1).fold(0.0, f64::max), keys)
    }

    fn add_pin(&mut self, owner: &str, centre: DVec2, radius_m: f64, keys: Vec<Key>) -> PinId {
        let id = PinId(self.pins_made + 1);
        self.pins.push(Pin { id, owner: owner.into(), centre, radius_m, keys });
        (self.pins_made, self.planning.has_new_pins) = (id.0, true);
        id
    }

    /// Ends a pin. Its payloads then stay or go by the usual rules.
    pub fn release(&mut self, id: PinId) {
        self.planning.has_new_pins |= self.pins.extract_if(.., |pin| pin.id == id).count() > 0;
    }

    /// Every pin, oldest first.
    pub fn pins(&self) -> &[Pin] {
        &self.pins
    }

    /// How far a pin has got. A released pin has nothing in any condition.
    pub fn pin_progress(&self, id: PinId) -> PinProgress {
        let mut progress = PinProgress::default();
        let keys = self.pins.iter().filter(|pin| pin.id == id).flat_map(|pin| &pin.keys);
        for &key in keys.filter(|&&key| self.catalog().may_exist(key)) {
            let awaited = self.catalog().missing_page(key).unwrap_or(key);
            let waiting_for = self.status(awaited).and_then(|status| status.request?.waiting_for());
            if self.is_broken(key) {
                progress.failed += 1;
            } else if self.state(key) == State::Resident {
                progress.resident += 1;
            } else if waiting_for == Some(Cause::Memory) && self.residency.is_refusing() {
                progress.refused += 1;
            } else {
                progress.loading += 1;
            }
        }
        progress
    }

    fn is_broken(&self, key: Key) -> bool {
        self.status(key).is_some_and(|status| status.is_broken)
            || self.catalog().supports(key).any(|own| self.is_broken(own))
    }
}
