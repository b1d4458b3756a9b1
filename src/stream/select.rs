//! Step one of a frame: which payloads are wanted, and how much.

use super::catalog::CatalogLayer;
use super::entry::{Claim, Demand, Entry, Stage};
use super::score::score;
use super::{Asker, Region, Role, Source, Streamer, source::Course};
use crate::space::{Frustum, Key, LayerId, direction, flat};
use glam::DVec2;

/// What stays is larger than what is wanted by this factor, so that a tile at the edge does not come and go.
const HYSTERESIS: f64 = 1.2;
/// A rung that is drawn is dropped at this many times its draw distance.
pub(super) const DRAW_HYSTERESIS: f64 = 1.1;

/// A source, and what follows from it this frame.
pub(super) struct Tracked {
    pub source: Source,
    pub course: Course,
    /// Changes whenever its outline does for a reason other than motion.
    pub epoch: u32,
    /// Whether it has just jumped, so that its ladder needs no fades.
    pub jumped: bool,
    pub frustum: Option<Frustum>,
    /// The direction of its smoothed heading.
    pub way: DVec2,
    pub speed_m_s: f64,
    /// For each layer; `None` for those that it does not stream.
    pub zones: Vec<Option<Zone>>,
}

#[derive(Clone, Copy)]
pub(super) struct Zone {
    pub wanted: Region,
    pub kept: Region,
    /// Zero for a layer that is not drawn.
    pub draw_m: f64,
}

impl Entry {
    fn want(&mut self, asker: Asker, claim: Claim) {
        self.demand.asker.get_or_insert(asker);
        self.demand.claim = self.demand.claim.max(claim);
    }
}

impl Streamer {
    /// Moves each source's regions along with it.
    pub(super) fn follow_sources(&mut self, dt_s: f64) {
        let lead_s = self.lead_s();
        for tracked in self.sources.iter_mut().flatten() {
            tracked.course.follow(&tracked.source, dt_s, lead_s);
            (tracked.way, tracked.speed_m_s) = (direction(tracked.course.heading), tracked.source.speed_m_s());
            tracked.frustum = tracked.source.camera.map(|camera| camera.frustum());
            tracked.zones.fill(None);
        }
        for layer in self.catalog.layers().rev() {
            let spec = self.catalog.spec(layer);
            let sharers = self.sources.iter().flatten().filter(|tracked| tracked.source.streams(spec)).count();
            for tracked in self.sources.iter_mut().flatten().filter(|tracked| tracked.source.streams(spec)) {
                let wanted = tracked.course.region(&tracked.source, spec, &self.settings, sharers);
                // A rung is drawn at least as far as whatever is drawn over it.
                let over = self.catalog.layers().filter(|&over| self.catalog.spec(over).role.parent() == Some(layer));
                let own_m = if spec.role.is_drawn() { wanted.far_m } else { 0.0 };
                let draw_m = over.filter_map(|over| Some(tracked.zones[over.index()]?.draw_m)).fold(own_m, f64::max);
                tracked.zones[layer.index()] = Some(Zone { wanted, kept: wanted.grown(HYSTERESIS), draw_m });
            }
        }
    }

    /// Marks what the sources and the pins want of their own accord. Ancestors follow, in [`Self::appraise`].
    pub(super) fn select(&mut self) {
        self.table.iter_mut().for_each(|entry| entry.demand = Demand::default());
        for (number, tracked) in self.sources.iter().enumerate() {
            let Some(tracked) = tracked else { continue };
            for (layer, zone) in self.catalog.layers().zip(&tracked.zones) {
                let Some(Zone { wanted, .. }) = zone else { continue };
                let CatalogLayer { spec, bounds, .. } = &self.catalog.layers[layer.index()];
                let mut want = |tile, claim| {
                    if let Some(entry) = self.table.track(Key { layer, tile }, &self.catalog) {
                        entry.want(Asker::Source(number), claim);
                        entry.marks[number].wanted_at = (wanted.position, tracked.epoch);
                    }
                };
                let out_of_earshot = |tile| {
                    let top_m = bounds.get(tile).map_or(0.0, |bounds| bounds.max.y);
                    tracked.source.position.y - top_m > spec.reach.far_m
                };
                let is_ground = spec.role == Role::Ground;
                bounds.grid().touching(wanted.extent()).tiles().for_each(|tile| {
                    if !(spec.grounded && out_of_earshot(tile)) && wanted.overlaps(&tile.square(spec.tile_m)) {
                        want(tile, if is_ground { Claim::GroundAhead } else { Claim::Ordinary });
                    }
                });
                if let Some(sweep) = tracked.source.sweep.filter(|_| is_ground) {
                    bounds.meeting(sweep).for_each(|tile| want(tile, Claim::Underfoot));
                }
            }
        }
        for pin in &self.pins {
            for &key in &pin.keys {
                if let Some(entry) = self.table.track(key, &self.catalog) {
                    entry.want(Asker::Pin, Claim::Pinned);
                    let offset = self.catalog.square(key).nearest(pin.centre) - pin.centre;
                    let own = score(self.catalog.spec(key.layer).weight, entry.heft, offset, DVec2::X, 0.0, 0.0);
                    entry.demand.score = entry.demand.score.max(own);
                }
            }
        }
    }

    /// Scores every tracked tile of `layer` from where the sources are now.
    pub(super) fn appraise(&mut self, layer: LayerId) {
        let spec = self.catalog.spec(layer);
        for entry in self.table.layer_mut(layer) {
            let square = entry.key.tile.square(spec.tile_m);
            // Most tiles are resident and wanted, and nothing depends on whether those are on screen.
            let in_doubt = entry.stage != Stage::Resident || entry.demand.asker.is_none();
            entry.demand.distance_m = f64::INFINITY;
            for (tracked, mark) in self.sources.iter().zip(&mut entry.marks) {
                mark.in_range &= tracked.as_ref().is_some_and(|tracked| tracked.frustum.is_some());
                let Some(tracked) = tracked else { continue };
                let Some(zone) = &tracked.zones[layer.index()] else { continue };
                let offset = square.nearest(flat(tracked.source.position)) - flat(tracked.source.position);
                let own = score(spec.weight, entry.heft, offset, tracked.way, tracked.speed_m_s, self.cell_m);
                entry.demand.score = entry.demand.score.max(own);
                entry.demand.distance_m = entry.demand.distance_m.min(offset.length());
                if let (true, Some(camera), Some(frustum)) =
                    (spec.role.is_drawn(), &tracked.source.camera, &tracked.frustum)
                {
                    let limit_m = zone.draw_m * if mark.in_range { DRAW_HYSTERESIS } else { 1.0 };
                    mark.in_range = entry.payload.bounds.distance(camera.position) <= limit_m;
                    entry.demand.on_screen |= in_doubt && mark.in_range && frustum.sees(&entry.payload.bounds);
                }
            }
        }
    }

    /// Wants whatever the wanted tiles of `layer` need, at no lower score.
    pub(super) fn inform_needs(&mut self, layer: LayerId) {
        for place in (0..self.table.layer(layer).len()).take_while(|_| self.catalog.spec(layer).needs != [None; 2]) {
            let &Entry { key, demand: demand @ Demand { asker: Some(asker), .. }, .. } =
                &self.table.layer(layer)[place]
            else {
                continue;
            };
            for needed in self.catalog.needs(key) {
                if let Some(needed) = self.table.track(needed, &self.catalog) {
                    needed.want(asker, demand.claim);
                    needed.demand.score = needed.demand.score.max(demand.score);
                }
            }
        }
    }

    /// Hands the demand for each tile of `layer` to its parent: wanting a tile wants its ancestors, at no lower score.
    pub(super) fn inform_parents(&mut self, layer: LayerId) {
        for place in 0..self.table.layer(layer).len() {
            let &Entry { parent: Some(parent), demand, stage, .. } = &self.table.layer(layer)[place] else { return };
            if demand.asker.is_none() && !stage.holds_memory() {
                continue;
            }
            let Some(parent) = self.table.track(parent, &self.catalog) else { continue };
            if let Some(asker) = demand.asker {
                parent.want(asker, demand.claim);
            }
            parent.demand.score = parent.demand.score.max(demand.score);
            parent.demand.carries |= stage.holds_memory() && !stage.is_going();
            parent.demand.covered |= stage.holds_memory();
            parent.demand.awaited |= demand.awaited || stage.in_flight();
        }
    }
}
