//! The ground under each vehicle. It is found on the main thread, so that it never waits for a plan.

use super::{Requester, Residency};
use crate::space::{Bounds, Key};
use crate::stream::{Catalog, Role, SOURCES_MAX};

/// Ground is looked for this far beyond a sweep, to tell how far that can move before anything changes.
const LOOK_AROUND_M: f64 = 32.0;

#[derive(Default)]
pub(super) struct Footing {
    /// What is under a vehicle, with whatever that depends on.
    keys: Vec<(Key, Requester)>,
    /// Kept so that a steady frame allocates nothing.
    spare: Vec<(Key, Requester)>,
    /// Each source's sweep when they were found, and how far any side of one can move before they may differ.
    sweeps: [Option<Bounds>; SOURCES_MAX],
    slack_m: f64,
    catalog_changes: u64,
}

impl Footing {
    fn still_holds(&self, sweeps: &[Option<Bounds>; SOURCES_MAX], catalog: &Catalog) -> bool {
        let is_near = |(now, was): (&Option<Bounds>, &Option<Bounds>)| match now.zip(*was) {
            Some((now, was)) => (now.min - was.min).abs().max((now.max - was.max).abs()).max_element() < self.slack_m,
            None => false,
        };
        self.catalog_changes == catalog.changes()
            && sweeps.iter().zip(&self.sweeps).all(|(now, was)| now == was || is_near((now, was)))
    }

    fn add_with_supports(&mut self, catalog: &Catalog, key: Key, requester: Requester) {
        self.keys.push((key, requester));
        catalog.supports(key).for_each(|support| self.add_with_supports(catalog, support, requester));
    }

    /// Returns how many nodes it looked at.
    fn find(&mut self, catalog: &Catalog, sweep: Bounds, requester: Requester) -> u64 {
        let mut looked_at = 0;
        for layer in catalog.layers().filter(|&layer| catalog.spec(layer).role == Role::Ground) {
            let area = sweep.footprint().grown(LOOK_AROUND_M + catalog.layers[layer.index()].limits.overhang_m);
            // Without its page, there is no telling which ground is under the vehicle.
            if let Some(pages) = catalog.pages_of(layer) {
                let under = sweep.footprint().grown(catalog.layers[layer.index()].limits.overhang_m);
                for tile in catalog.grid(pages).touching(area).tiles() {
                    let (page, square) = (Key { layer: pages, tile }, tile.square(catalog.spec(pages).tile_m));
                    let overlap_m = (under.max - square.min).min(square.max - under.min).min_element();
                    self.slack_m = self.slack_m.min(overlap_m.abs());
                    self.keys.extend((overlap_m >= 0.0).then_some((page, requester)));
                }
            }
            catalog.search(layer, area, |key, node| {
                // It is negative if they are apart.
                let overlap_m = (sweep.max - node.bounds.min).min(node.bounds.max - sweep.min).min_element();
                (self.slack_m, looked_at) = (self.slack_m.min(overlap_m.abs()), looked_at + 1);
                if overlap_m >= 0.0 && node.payload().is_some() {
                    self.add_with_supports(catalog, key, requester);
                }
                overlap_m >= 0.0
            });
        }
        looked_at
    }
}

impl Residency {
    pub(super) fn update_footing(&mut self) {
        let sweeps = self.sources.each_ref().map(|source| source.filter(|source| source.simulates)?.sweep);
        let footing = &mut self.footing;
        if footing.still_holds(&sweeps, &self.catalog) {
            return;
        }
        let mut before = std::mem::replace(&mut footing.keys, std::mem::take(&mut footing.spare));
        (footing.sweeps, footing.slack_m, footing.catalog_changes) = (sweeps, LOOK_AROUND_M, self.catalog.changes());
        for (number, sweep) in sweeps.into_iter().enumerate().filter_map(|(number, sweep)| Some((number, sweep?))) {
            self.table.touched += footing.find(&self.catalog, sweep, Requester::Source(number));
        }
        let now = std::mem::take(&mut footing.keys);
        if now != before {
            before.iter().for_each(|&(key, _)| self.set_under_vehicle(key, None));
            now.iter().rev().for_each(|&(key, requester)| self.set_under_vehicle(key, Some(requester)));
            self.queue.is_stale = true;
        }
        before.clear();
        (self.footing.keys, self.footing.spare) = (now, before);
    }

    fn set_under_vehicle(&mut self, key: Key, requester: Option<Requester>) {
        if let Some(place) = self.table.find_or_add(key, self.catalog.payload(key), &self.catalog) {
            self.table[place].under_vehicle = requester;
            self.wake(place, self.now_s);
        }
    }
}
