//! The pages of an index are wanted around each source, as far as a tile that they list could be, whatever the policy
//! and the shape. So a turn never waits for a page.

use super::{Demand, History, Leads, Policy, Viewer, Wants};
use crate::space::{Key, LayerId, Rect, flat};
use crate::stream::{By, Node, Role};
use glam::DVec2;

/// A page is wanted from this much farther than its tiles, and stays until it is that much farther still.
const MARGIN_M: f64 = 32.0;
const HYSTERESIS_M: f64 = 128.0;

pub(super) struct Pages;

/// How far off a tile of `layer`, or one that is drawn over it, can be wanted. A level has at most `error_m`.
fn reach_m(viewer: &Viewer, layer: LayerId, error_m: f64) -> f64 {
    let (Some(radii), own) = (viewer.radii(layer), &viewer.catalog.layers[layer.index()]) else { return 0.0 };
    if viewer.goes_by == By::Radius || !own.spec.role.is_drawn() {
        return radii.widest.far_m.max(radii.widest.near_m);
    }
    let error_max_m = own.error_max_m.unwrap_or(f64::INFINITY);
    let own_m = viewer.reach_m(if own.spec.role.is_level() { error_m.min(error_max_m) } else { error_max_m });
    // What another page lists has errors of its own.
    let over = own.over.iter().filter(|&&over| viewer.catalog.pages_of(over) != viewer.catalog.pages_of(layer));
    over.map(|&over| reach_m(viewer, over, f64::INFINITY)).fold(own_m.min(radii.own.far_m), f64::max)
}

/// Where the source is, and where it will be once a page and then its tiles have had time to come.
fn run_of(viewer: &Viewer, leads: Leads) -> [DVec2; 2] {
    let (source, lead_s) = (&viewer.source, leads.page_s());
    [flat(source.position), flat(source.position + source.velocity * lead_s)]
}

/// Says to load a page, if some tile of it may soon be wanted, or would be were it `slack_m` nearer to the `run`.
fn demand(viewer: &Viewer, page: Key, node: &Node, [from, to]: [DVec2; 2], slack_m: f64) -> Option<Demand> {
    let catalog = &viewer.catalog;
    let ground = catalog.square(page).union(&node.bounds.footprint());
    let spots = [from, from.midpoint(to), to, flat(viewer.source.eye())];
    let distance_m = spots.map(|spot| ground.distance(spot)).into_iter().fold(f64::INFINITY, f64::min);
    let is_needed = |&layer: &LayerId| {
        let usual_m = catalog.spec(layer).reach.far_m.max(catalog.spec(layer).reach.near_m);
        let is_only_for_scope = viewer.source.scope && distance_m > usual_m + MARGIN_M + slack_m;
        viewer.radii(layer).is_some()
            && distance_m <= reach_m(viewer, layer, node.error.error_m) + MARGIN_M + slack_m
            && (!is_only_for_scope || viewer.may_see(&node.bounds))
    };
    let is_ground = |layer: LayerId| catalog.spec(layer).role == Role::Ground;
    let leads_to_ground = catalog.listed_by(page.layer).filter(is_needed).map(is_ground).reduce(|a, b| a | b)?;
    let score = catalog.spec(page.layer).weight * 64.0 / (64.0 + distance_m);
    Some(Demand { leads_to_ground, due_in_s: Some(viewer.leads.sight_s / 2.0), ..Demand::load(score) })
}

impl Policy for Pages {
    fn want(&mut self, viewer: &Viewer, wants: &mut Wants) {
        let (catalog, [from, to]) = (&viewer.catalog, run_of(viewer, viewer.leads));
        for layer in catalog.layers().filter(|&layer| catalog.spec(layer).role == Role::Shared) {
            let farthest_m =
                |own: LayerId| reach_m(viewer, own, f64::INFINITY) + catalog.layers[own.index()].limits.overhang_m;
            let Some(farthest_m) = catalog.listed_by(layer).map(farthest_m).reduce(f64::max) else { continue };
            let run = Rect { min: from.min(to), max: from.max(to) }
                .union(&Rect::around(flat(viewer.source.eye()), DVec2::ZERO));
            catalog.search(layer, run.grown(farthest_m + MARGIN_M), |page, node| {
                demand(viewer, page, node, [from, to], 0.0).inspect(|&demand| wants.add(page, demand)).is_some()
            });
        }
    }

    fn review(&self, viewer: &Viewer, page: Key, node: &Node, history: History) -> Demand {
        // The lead shrinks when loads get quicker, and what a longer one asked for is still ahead.
        let run = run_of(viewer, Leads { sight_s: Leads::MAX_S, ..viewer.leads });
        let is_near =
            history.moved_m <= super::radius::RECENT_M || demand(viewer, page, node, run, HYSTERESIS_M).is_some();
        Demand::keep_if(is_near || history.recurs, 0.0)
    }
}
