//! Step one of a frame: which payloads are wanted, and how much.
//!
//! The free functions look and return what they found. The methods only write that into the table.

use super::catalog::CatalogLayer;
use super::entry::{Children, Entry, Stage};
use super::priority::{Demand, PriorityClass};
use super::score::{score, score_by_sight};
use super::sight::demand_of;
use super::source::SourceState;
use super::{Asker, LayerSpec, Region, Role, Sighting, Source, Streamer};
use crate::space::{Key, LayerId, Tile, flat};
use glam::DVec2;

/// A level that is drawn is dropped at this many times its draw distance.
pub(super) const DRAW_HYSTERESIS: f64 = 1.1;

/// The tiles of one layer that a source wants, each with its class. One may be listed twice.
fn wanted_tiles(layer: &CatalogLayer, source: &Source, region: &Region) -> impl Iterator<Item = (Tile, PriorityClass)> {
    let (spec, is_ground) = (&layer.spec, layer.spec.role == Role::Ground);
    let is_far_below = move |tile| {
        let top_m = layer.payload(tile).map_or(0.0, |payload| payload.bounds.max.y);
        source.position.y - top_m > spec.reach.far_m
    };
    let class = if is_ground { PriorityClass::GroundAhead } else { PriorityClass::Ordinary };
    let area = region.extent();
    let in_region = (layer.grid.touching(area).tiles())
        .filter(move |&tile| region.overlaps(&tile.square(spec.tile_m)) && !(spec.grounded && is_far_below(tile)));
    let reaching_in = layer.wide_tiles(area).filter(|(_, extent)| region.overlaps(extent));
    let in_region = in_region.chain(reaching_in.map(|(tile, _)| tile));
    let under_vehicle = source.sweep.filter(|_| is_ground).into_iter().flat_map(|sweep| layer.tiles_meeting(sweep));
    in_region.map(move |tile| (tile, class)).chain(under_vehicle.map(|tile| (tile, PriorityClass::UnderVehicle)))
}

/// What a payload is to one source.
struct Relevance {
    score: f64,
    distance_m: f64,
    in_range: bool,
    on_screen: bool,
}

/// `None` if the source does not stream the payload's layer. `cell_m` is the smallest tile size of any layer.
fn relevance(
    entry: &Entry,
    spec: &LayerSpec,
    state: &SourceState,
    was_in_range: bool,
    cell_m: f64,
) -> Option<Relevance> {
    let regions = state.regions[entry.key.layer.index()].as_ref()?;
    let (spot, bounds) = (flat(state.source.position), &entry.payload.bounds);
    let offset = entry.extent.nearest(spot) - spot;
    let limit_m = regions.draw_m * if was_in_range { DRAW_HYSTERESIS } else { 1.0 };
    let camera = state.source.camera.as_ref().filter(|_| spec.role.is_drawn());
    let in_range = camera.is_some_and(|camera| bounds.distance(camera.position) <= limit_m);
    // Most tiles are resident and wanted, and nothing depends on whether those are on screen.
    let is_settled = entry.stage == Stage::Resident && entry.demand.asker.is_some();
    Some(Relevance {
        score: score(spec.weight, entry.size_cost, offset, state.way, state.speed_m_s, cell_m),
        // By its bounds, a drawn tile is never nearer than its parent, however far it overhangs.
        distance_m: camera.map_or(entry.extent, |_| entry.extent.union(&bounds.footprint())).distance(spot),
        in_range,
        on_screen: in_range && !is_settled && state.frustum.as_ref().is_some_and(|frustum| frustum.sees(bounds)),
    })
}

/// The same for a drawn payload that is streamed by sight.
fn relevance_by_sight(
    entry: &Entry,
    spec: &LayerSpec,
    state: &SourceState,
    was_in_range: bool,
    sighting: Option<Sighting>,
) -> Option<Relevance> {
    let (regions, eye, bounds) =
        (state.regions[entry.key.layer.index()].as_ref()?, state.source.camera?.position, &entry.payload.bounds);
    let changed = entry.error.within(bounds);
    let (distance_m, reach_m) = (changed.distance(eye), entry.error.reach_at(state.error_per_m));
    Some(Relevance {
        score: score_by_sight(spec, entry.payload.bytes, distance_m, reach_m / distance_m.max(1.0), sighting),
        distance_m: bounds.distance(eye),
        in_range: bounds.distance(eye) <= regions.draw_m * if was_in_range { DRAW_HYSTERESIS } else { 1.0 },
        on_screen: sighting == Some(Sighting::Seen),
    })
}

/// What a payload asks of its parent: wanting a tile wants its ancestors, at no lower score.
fn demand_on_parent(entry: &Entry) -> Option<(Key, Demand, Children)> {
    let stage = entry.stage;
    let parent = entry.parent.filter(|_| entry.demand.asker.is_some() || stage.holds_memory())?;
    let children = Children {
        has_live_child: stage.holds_memory() && !stage.is_unloading(),
        has_child_in_memory: stage.holds_memory(),
        has_load_below: stage.in_flight() || entry.children.has_load_below,
    };
    Some((parent, entry.demand, children))
}

impl Streamer {
    /// Starts the frame's demand with what the sources want of their own accord.
    pub(super) fn want_around_sources(&mut self) {
        for entry in self.table.iter_mut() {
            (entry.demand, entry.children) = Default::default();
        }
        for (number, state) in self.sources.iter().enumerate().filter_map(|(n, state)| Some((n, state.as_ref()?))) {
            for (layer, regions) in self.catalog.layers().zip(&state.regions) {
                let Some(regions) = regions.filter(|_| !self.settings.is_by_sight(&self.catalog, layer)) else {
                    continue;
                };
                let wanted = wanted_tiles(&self.catalog.layers[layer.index()], &state.source, &regions.wanted);
                wanted.for_each(|(tile, class)| {
                    let demand = Demand { asker: Some(Asker::Source(number)), class, ..Demand::default() };
                    if let Some(entry) = self.table.add_demand(Key { layer, tile }, demand, &self.catalog) {
                        let view = &mut entry.views[number];
                        (view.wanted_at, view.wanted_in_epoch) = (regions.wanted.position, state.epoch);
                    }
                });
            }
        }
    }

    pub(super) fn want_pinned(&mut self) {
        for (pin, &key) in self.pins.iter().flat_map(|pin| pin.keys.iter().map(move |key| (pin, key))) {
            let demand = Demand { asker: Some(Asker::Pin), class: PriorityClass::Pinned, ..Demand::default() };
            if let Some(entry) = self.table.add_demand(key, demand, &self.catalog) {
                let offset = self.catalog.square(key).nearest(pin.centre) - pin.centre;
                let own = score(self.catalog.spec(key.layer).weight, entry.size_cost, offset, DVec2::X, 0.0, 0.0);
                entry.demand.score = entry.demand.score.max(own);
            }
        }
    }

    /// Scores every tracked tile of `layer` from where the sources are now. By sight, it also wants what their looks
    /// have found.
    pub(super) fn update_priorities(&mut self, layer: LayerId) {
        let (spec, is_by_sight) = (self.catalog.spec(layer), self.settings.is_by_sight(&self.catalog, layer));
        for entry in self.table.layer_mut(layer) {
            (entry.distance_m, entry.on_screen) = (f64::INFINITY, false);
            for (number, state) in self.sources.iter().enumerate().filter_map(|(n, state)| Some((n, state.as_ref()?))) {
                let view = &mut entry.views[number];
                let sighting = view
                    .sightings
                    .current(self.ticks.now, self.now_s)
                    .filter(|_| is_by_sight && state.source.camera.is_some());
                if let Some(sighting) = sighting {
                    (view.wanted_at, view.wanted_in_epoch) = (flat(state.source.position), state.epoch);
                    entry.demand = entry.demand.merged(demand_of(sighting, number, self.now_s));
                }
                let was_in_range = view.in_range;
                let found = match is_by_sight {
                    true => relevance_by_sight(entry, spec, state, was_in_range, sighting),
                    false => relevance(entry, spec, state, was_in_range, self.cell_m),
                };
                entry.views[number].in_range = found.as_ref().is_some_and(|found| found.in_range);
                if let Some(Relevance { score, distance_m, on_screen, .. }) = found {
                    entry.demand.score = entry.demand.score.max(score);
                    entry.distance_m = entry.distance_m.min(distance_m);
                    entry.on_screen |= on_screen;
                }
            }
        }
    }

    /// Hands the demand for each tile of `layer` on to its parent, and to the tiles that it needs.
    pub(super) fn propagate_demand(&mut self, layer: LayerId) {
        let spec = self.catalog.spec(layer);
        if spec.role.parent().is_none() && spec.needs == [None; 2] {
            return;
        }
        for place in 0..self.table.layer(layer).len() {
            let entry = &self.table.layer(layer)[place];
            let (key, demand) = (entry.key, entry.demand);
            if let Some((parent, demand, children)) = demand_on_parent(entry)
                && let Some(parent) = self.table.add_demand(parent, demand, &self.catalog)
            {
                parent.children = parent.children.merged(children);
            }
            for needed in self.catalog.needs(key).filter(|_| demand.asker.is_some()) {
                self.table.add_demand(needed, demand, &self.catalog);
            }
        }
    }
}
