//! Streaming by radius: a node is wanted if it overlaps a disc around the source, or a wedge along its velocity.

use super::{Demand, History, Hold, Motion, Policy, Region, Viewer, Wants};
use crate::space::{Key, LayerId, flat, shortest_turn};
use crate::stream::{By, Catalog, Node, Reach, Role, Shape, Source};
use glam::DVec2;
use std::f64::consts::PI;

/// What stays is larger than what is wanted by this factor, so that a tile at the edge does not come and go.
pub(super) const HYSTERESIS: f64 = 1.2;
/// A level that is drawn is dropped at this many times its draw distance.
pub const DRAW_HYSTERESIS: f64 = 1.1;
/// A swinging wedge sweeps the same tiles again and again, which neither hysteresis nor a cooldown stops. So a
/// tile stays while the source is within this distance of where it last wanted it.
pub(super) const RECENT_M: f64 = 16.0;
/// Nothing is expected sooner than this.
pub const TIME_TO_NEED_MIN_S: f64 = 0.25;
/// A source that stands still may start to walk.
const SPEED_MIN_M_S: f64 = 5.0;
const EDGE_EXTENSION_MAX: f64 = PI / 4.0;
const SCOPE_WEDGE: f64 = PI / 18.0;

/// The region of `layer` that `source` wants. `None` if it does not stream that layer.
pub(super) fn region(viewer: &Viewer, source: &Source, motion: &Motion, layer: LayerId) -> Option<Region> {
    let (Reach { near_m, far_m }, shape) = (viewer.radii(layer)?.own, viewer.settings.shape);
    let camera = source.camera.filter(|_| viewer.catalog.spec(layer).role.is_drawn());
    let (position, scope) = (flat(source.position), camera.filter(|_| source.scope));
    let focus = if scope.is_some() { position } else { motion.focus(source, shape, viewer.leads.radius_s) };
    let (heading, spread) = match (shape, scope, source.camera) {
        (Shape::Sphere, ..) => (motion.heading, [PI; 2]),
        (_, Some(camera), _) => (camera.heading(), [SCOPE_WEDGE / 2.0; 2]),
        (Shape::Frustum, _, Some(camera)) => (camera.heading(), [camera.fov_x() / 2.0; 2]),
        _ => {
            // It opens by 10° between 120 and 250 m/s, and one edge each reaches into a turn and toward the camera.
            let share_of_boost = ((source.speed_m_s() - 120.0) / 130.0).clamp(0.0, 1.0);
            let mut spread = [(viewer.settings.wedge_deg + 10.0 * share_of_boost).to_radians() / 2.0; 2];
            let toward_camera = camera.map_or(0.0, |camera| shortest_turn(motion.heading, camera.heading()));
            for toward in [motion.turn_rate * viewer.leads.radius_s, toward_camera] {
                spread[usize::from(toward > 0.0)] += toward.abs().min(EDGE_EXTENSION_MAX);
            }
            (motion.heading, spread)
        }
    };
    Some(Region::new(position, focus, near_m, far_m, heading, spread))
}

/// Value for cost: higher for what is reached sooner, lies ahead and is small.
///
/// `offset` runs from the source to the node's nearest point, and `way` is the source's direction of travel. Within
/// `beside_m` the node counts as ahead wherever it lies.
fn score(weight: f64, bytes: u64, offset: DVec2, way: DVec2, speed_m_s: f64, beside_m: f64) -> f64 {
    let distance_m = offset.length();
    let eta_s = (distance_m / speed_m_s.max(SPEED_MIN_M_S)).max(TIME_TO_NEED_MIN_S);
    let any_way = distance_m <= beside_m || speed_m_s < SPEED_MIN_M_S;
    let facing = if any_way { 1.0 } else { (offset.dot(way) / distance_m).max(0.1) };
    weight * facing / (eta_s * (bytes as f64 / f64::from(1 << 20)).max(0.25).sqrt())
}

/// The score of a node for something that stands at `spot`.
pub(super) fn score_from_rest(catalog: &Catalog, key: Key, node: &Node, spot: DVec2) -> f64 {
    let offset = catalog.extent(key, &node.bounds).nearest(spot) - spot;
    score(catalog.spec(key.layer).weight, node.bytes(), offset, DVec2::X, 0.0, 0.0)
}

/// The share of its layer's radii that a node has. It is 1 for a grid's tile.
pub(super) fn share_of_reach(catalog: &Catalog, key: Key, node: &Node) -> f64 {
    (catalog.size_m(key, &node.bounds) / catalog.spec(key.layer).tile_m).min(1.0)
}

/// Whether a node is no farther above or below the source than `far_m`, in a layer where that matters.
fn is_level_with(viewer: &Viewer, key: Key, node: &Node, far_m: f64) -> bool {
    let y = viewer.source.position.y;
    let (below_m, above_m) = (y - node.bounds.max.y, node.bounds.min.y - y);
    if viewer.catalog.is_tree(key.layer) {
        below_m.max(above_m) <= far_m
    } else {
        !viewer.catalog.spec(key.layer).grounded || below_m <= far_m
    }
}

/// It has either the layers that are drawn, or the others.
#[derive(Default)]
pub(super) struct Radius<const DRAWN: bool> {
    /// For each layer, what the source in hand wants, and what it keeps.
    regions: Vec<Option<[Region; 2]>>,
    /// The smallest tile size of any layer.
    cell_m: f64,
}

impl<const DRAWN: bool> Radius<DRAWN> {
    /// It has the node's score, and says to keep it.
    fn demand(&self, viewer: &Viewer, key: Key, node: &Node, is_in_range: bool) -> Demand {
        let (catalog, spot) = (&viewer.catalog, flat(viewer.source.position));
        let offset = catalog.extent(key, &node.bounds).nearest(spot) - spot;
        let weight = catalog.spec(key.layer).weight;
        let score = score(weight, node.bytes(), offset, viewer.way, viewer.source.speed_m_s(), self.cell_m);
        let draw_m = viewer.radii(key.layer).map_or(0.0, |radii| radii.draw_m) * share_of_reach(catalog, key, node);
        let on_screen = DRAWN
            && node.bounds.distance(viewer.source.eye()) <= draw_m * if is_in_range { DRAW_HYSTERESIS } else { 1.0 }
            && viewer.frustum.is_some_and(|frustum| frustum.sees(&node.bounds));
        Demand { on_screen, ..Demand::keep_if(true, score) }
    }
}

impl<const DRAWN: bool> Policy for Radius<DRAWN> {
    fn want(&mut self, viewer: &Viewer, wants: &mut Wants) {
        let catalog = &viewer.catalog;
        self.cell_m = catalog.layers().map(|layer| catalog.spec(layer).tile_m).fold(f64::INFINITY, f64::min);
        self.regions.clear();
        self.regions.resize(catalog.layers.len(), None);
        let is_own = |role: Role| role.is_drawn() == DRAWN && role != Role::Shared;
        for layer in catalog.layers().filter(|&layer| is_own(catalog.spec(layer).role)) {
            let Some(wanted) = region(viewer, &viewer.source, &viewer.tracked.motion, layer) else { continue };
            // By sight these are only the small layers, which cost less to keep all round than to load again.
            let spread = if viewer.settings.by == By::Sight { [PI; 2] } else { wanted.spread };
            let Region { position, focus, near_m, far_m, heading, .. } = wanted;
            let kept = Region::new(position, focus, near_m, far_m, heading, spread).grown(HYSTERESIS);
            self.regions[layer.index()] = Some([wanted, kept]);
            catalog.search(layer, wanted.extent(), |key, node| {
                let own = wanted.scaled(share_of_reach(catalog, key, node));
                let is_wanted =
                    own.overlaps(&catalog.extent(key, &node.bounds)) && is_level_with(viewer, key, node, own.far_m);
                if is_wanted {
                    wants.add(key, Demand { hold: Hold::Load, ..self.demand(viewer, key, node, false) });
                }
                is_wanted
            });
        }
    }

    fn review(&self, viewer: &Viewer, key: Key, node: &Node, history: History) -> Demand {
        let (Some([wanted, kept]), Some(radii)) = (&self.regions[key.layer.index()], viewer.radii(key.layer)) else {
            return Demand::keep_if(false, 0.0);
        };
        let (share, ground) = (share_of_reach(&viewer.catalog, key, node), viewer.catalog.extent(key, &node.bounds));
        let widest = Reach { near_m: radii.widest.near_m * share, far_m: radii.widest.far_m * share };
        let demand = self.demand(viewer, key, node, history.is_in_range);
        let is_near = kept.scaled(share).overlaps(&ground) || wanted.will_sweep(&ground, viewer.way, widest);
        let is_on_its_floor =
            !viewer.catalog.is_tree(key.layer) || is_level_with(viewer, key, node, kept.far_m * share);
        let stays = history.recurs
            || history.moved_m <= RECENT_M
            || (is_near && is_on_its_floor)
            || (demand.on_screen && viewer.settings.keep_drawn);
        if stays { demand } else { Demand { hold: Hold::Drop, ..demand } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_follows_the_formula() {
        let at = |x, z, bytes| score(2.0, bytes, DVec2::new(x, z), DVec2::X, 100.0, 64.0);
        assert_eq!(at(400.0, 0.0, 1 << 20), 0.5);
        assert_eq!(at(400.0, 0.0, 4 << 20), 0.25);
        assert_eq!(at(400.0, 0.0, 1), 1.0, "a size counts as at least a quarter MiB");
        assert_eq!(at(-400.0, 0.0, 1 << 20), 0.05, "what lies behind keeps a tenth");
        assert_eq!(at(-10.0, 0.0, 1 << 20), 8.0, "what is beside the source has no direction");
    }
}
