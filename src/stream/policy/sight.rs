//! Streaming by sight: a drawn node is wanted if it will change the picture.
//!
//! That takes three things: its error must be large enough on screen, it must be in some view, and nothing may hide it.
//! The views are the camera's own and, for the keyhole, those that are predicted. The keyhole also takes a chance on
//! views that are unlikely, for the nodes whose `value` is high enough.

use super::predict::{spread_of, trailing};
use super::radius::{HYSTERESIS, share_of_reach};
use super::value::{
    LIKELY, LOOK_ODDS, WORTH_KEEPING, WORTH_LOADING, odds_of_returning, odds_of_turning, pixels_per_byte,
};
use super::{Demand, History, Plan, Policy, Pose, Region, Viewer, Wants};
use crate::space::{Bounds, Frustum, Key, LayerId, Rect, flat};
use crate::stream::{Node, Reach, Shape, Source, SourceId};
use glam::{DVec2, DVec3};
use std::f64::consts::PI;

/// A node stays while it is within this angle of the view.
const VIEW_HYSTERESIS: f64 = PI / 30.0;
/// It stays out to this many times the distance at which it is needed.
const REACH_HYSTERESIS: f64 = 1.08;
/// What is only around the camera has no sight to be due by.
const AROUND_DUE_S: f64 = 1.5;

/// Why a source does or does not want a drawn payload for its own sake. It may still be wanted for a finer one's.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Sighting {
    /// It changes the picture now.
    Seen,
    /// It will, from a predicted pose.
    Predicted {
        /// How soon.
        in_s: f64,
    },
    /// It would if the camera turned, and it is within the near disc or the sphere, or is worth the chance.
    Around,
    /// Something is in front of it.
    Hidden,
    /// It is in no view.
    OutOfView,
    /// The coarser level's error is too small to see from here.
    TooSmall,
    /// It is beyond its layer's far radius.
    TooFar,
}

impl Sighting {
    /// `None` if the source does not stream the node.
    pub(in crate::stream) fn of(plan: &Plan, source: SourceId, key: Key) -> Option<Self> {
        let viewer = plan.viewer(source)?;
        let (catalog, eye, far_m) = (&viewer.catalog, viewer.source.eye(), viewer.radii(key.layer)?.own.far_m);
        // A tile whose page is far away has no bounds but its square.
        let unlisted = || (!catalog.is_listed(key)).then(|| catalog.square(key).distance(flat(eye)));
        let distance_m =
            catalog.node(key).map(|node| node.error.within(&node.bounds).distance(eye)).or_else(unlisted)?;
        Some(match (plan.sighting(source, key), distance_m) {
            (Some(found), _) => found,
            (_, distance_m) if distance_m > far_m => Self::TooFar,
            (_, distance_m) if distance_m > viewer.reach_m(catalog.error(key).error_m) => Self::TooSmall,
            _ if plan.hidden(source).contains(&key) => Self::Hidden,
            _ => Self::OutOfView,
        })
    }
}

/// How one drawn layer stands for the source in hand.
#[derive(Clone, Copy)]
struct Limits {
    /// What is wanted is found by looking. The first only outlines that, and the second says what stays.
    outline: Region,
    kept: Region,
    /// How far to the left and to the right the camera sees.
    view_spread: [f64; 2],
    /// With the radii of the layers over it.
    widest: Reach,
    /// Of it and the layers over it: how far off those whose largest error is known can be needed, and the far radius
    /// of the others.
    needed_m: f64,
    unknown_far_m: f64,
}

impl Limits {
    /// How far off anything can be needed, in this layer or over it, at or under a node whose error shows to `reach_m`.
    fn needed_m(&self, reach_m: f64) -> f64 {
        self.needed_m.max(reach_m.min(self.unknown_far_m))
    }
}

#[derive(Default)]
pub(super) struct Sight {
    layers: Vec<Option<Limits>>,
    poses: Vec<Pose>,
}

impl Sight {
    /// The ground that `source` has in view or around it.
    pub fn outline(viewer: &Viewer, source: &Source, layer: LayerId) -> Option<Region> {
        let (camera, Reach { near_m, far_m }) = (source.camera?, viewer.radii(layer)?.own);
        let spread = if viewer.settings.shape == Shape::Sphere { [PI; 2] } else { spread_of(&camera) };
        let eye = flat(camera.position);
        Some(Region::new(eye, eye, near_m.min(viewer.disc_m()), far_m, camera.heading(), spread))
    }

    /// How far past each side of the view things stay: as far as the camera has lately looked, or may soon.
    fn margins(viewer: &Viewer) -> [f64; 2] {
        let [left, right] = viewer.tracked.motion.swing;
        // A camera may never swing after its velocity, and then what was predicted there would come and go.
        let is_predicted = viewer.settings.shape == Shape::Keyhole && viewer.is_on_arc;
        let swing_to_come = if is_predicted { 1.25 * trailing(&viewer.source).unwrap_or(0.0) } else { 0.0 };
        [left.max(-swing_to_come), right.max(swing_to_come)].map(|swing| swing + VIEW_HYSTERESIS)
    }

    /// The layers over `layer` must have theirs already.
    fn limits(&self, viewer: &Viewer, layer: LayerId, margins: [f64; 2]) -> Option<Limits> {
        let own = &viewer.catalog.layers[layer.index()];
        let outline = Self::outline(viewer, &viewer.source, layer).filter(|_| own.spec.role.is_drawn())?;
        let Region { position, near_m, far_m, heading, spread, .. } = outline;
        let wider = [0, 1].map(|side| (spread[side] + margins[side]).min(PI));
        let kept = Region::new(position, position, near_m, far_m, heading, wider).scaled(HYSTERESIS);
        let (mut needed_m, mut unknown_far_m) = match own.error_max_m {
            Some(error_m) => (viewer.reach_m(error_m).min(far_m), 0.0),
            None => (0.0, far_m),
        };
        for over in own.over.iter().filter_map(|over| self.layers[over.index()]) {
            (needed_m, unknown_far_m) = (needed_m.max(over.needed_m), unknown_far_m.max(over.unknown_far_m));
        }
        let widest = viewer.radii(layer)?.widest;
        let widest = Reach { near_m: widest.near_m.min(viewer.disc_m()), ..widest };
        Some(Limits { outline, kept, view_spread: spread_of(&viewer.source.camera?), widest, needed_m, unknown_far_m })
    }
}

impl Policy for Sight {
    fn want(&mut self, viewer: &Viewer, wants: &mut Wants) {
        let (Some(camera), catalog, margins) = (viewer.source.camera, &viewer.catalog, Self::margins(viewer)) else {
            return;
        };
        self.layers.clear();
        self.layers.resize(catalog.layers.len(), None);
        for layer in catalog.layers().rev() {
            self.layers[layer.index()] = self.limits(viewer, layer, margins);
        }
        // Soonest first, since a node that one view has found is not tested from the later ones.
        self.poses.clear();
        self.poses.push(Pose::new(camera, 0.0));
        self.poses.extend(viewer.poses_in_use());
        self.poses[1..].sort_unstable_by(|a, b| a.in_s.total_cmp(&b.in_s));
        for (number, pose) in self.poses.iter().enumerate() {
            let (eye, frustum, in_s) = (pose.camera.position, pose.camera.frustum(), (number > 0).then_some(pose.in_s));
            wants.visibility.look_from(eye);
            let (far_m, odds) = (pose.far_m, pose.odds);
            let mut pass = VisibilityPass { viewer, wants, layers: &self.layers, in_s, odds, eye, far_m, frustum };
            for layer in catalog.layers().filter(|&layer| catalog.spec(layer).role.is_root()) {
                let draw_m = viewer.radii(layer).map_or(0.0, |radii| radii.draw_m);
                let reach_m = draw_m + catalog.layers[layer.index()].limits.overhang_m;
                catalog.roots(layer, Rect::around(flat(eye), DVec2::splat(reach_m))).for_each(|root| pass.visit(root));
            }
        }
    }

    /// A node stays if it is likely to be wanted again, or is worth the chance. Being hidden does not lower its odds:
    /// each gap between two buildings would load it again.
    fn review(&self, viewer: &Viewer, key: Key, node: &Node, history: History) -> Demand {
        let Some(limits) = &self.layers[key.layer.index()] else { return Demand::keep_if(false, 0.0) };
        let (eye, ground) = (viewer.source.eye(), node.bounds.footprint());
        let reach_m = viewer.reach_m(node.error.error_m).min(limits.outline.far_m) * REACH_HYSTERESIS;
        let is_near = node.bounds.distance(eye) <= reach_m;
        let is_ahead = (ground.centre() - flat(eye)).dot(viewer.way) > 0.0;
        let (share, mut kept, mut widest) = (share_of_reach(&viewer.catalog, key, node), limits.kept, limits.widest);
        (kept.near_m, widest.near_m) = (kept.near_m * share, widest.near_m * share);
        let is_on_the_way = (is_near || is_ahead) && limits.outline.will_sweep(&ground, viewer.way, widest);
        let odds = match is_near {
            _ if history.is_expected || history.recurs || is_on_the_way => 1.0,
            true if kept.overlaps(&ground) => 1.0,
            // What another shape or another source loaded is not kept on the chance.
            true if history.moved_m.is_finite() => odds_of_turning(viewer, &ground, kept.spread),
            _ => 0.0,
        };
        let odds = odds.max(odds_of_returning(viewer, history.moved_m));
        // A motion that repeats will bring it as near again as it has been.
        let nearest = viewer
            .repeat
            .map_or(eye, |repeat| node.bounds.min.midpoint(node.bounds.max).clamp(repeat.path.min, repeat.path.max));
        let gain = pixels_per_byte(viewer, key, node, nearest);
        Demand::keep_if(odds >= LIKELY || odds * gain >= WORTH_KEEPING, odds.min(LOOK_ODDS) * gain)
    }
}

/// One walk through the forest, from one view.
struct VisibilityPass<'a, 'b, 'c> {
    viewer: &'a Viewer,
    wants: &'a mut Wants<'b, 'c>,
    layers: &'a [Option<Limits>],
    /// `None` for the camera's own view, which also looks around.
    in_s: Option<f64>,
    odds: f64,
    eye: DVec3,
    far_m: f64,
    frustum: Frustum,
}

impl VisibilityPass<'_, '_, '_> {
    /// Looks at a node and then, if there is any hope for them, at its children.
    fn visit(&mut self, key: Key) {
        let (catalog, layers) = (&*self.viewer.catalog, self.layers);
        let (Some(node), Some(limits)) = (catalog.node(key), &layers[key.layer.index()]) else { return };
        let (distance_m, reach_m) = (node.bounds.distance(self.eye), self.viewer.reach_m(node.error.error_m));
        if distance_m > limits.needed_m(reach_m).min(self.far_m)
            || !(self.is_around(key, &node, limits.widest.near_m)
                || self.frustum.sees(&node.bounds)
                || self.is_worth_a_turn(key, &node, limits))
        {
            return;
        }
        let changed = node.error.within(&node.bounds);
        if changed.distance(self.eye) <= reach_m.min(limits.outline.far_m) {
            self.test(key, &node, &changed, limits);
        }
        for &layer in &catalog.layers[key.layer.index()].over {
            if layers[layer.index()].as_ref().is_some_and(|over| distance_m <= over.needed_m(reach_m)) {
                catalog.children(key, layer).for_each(|child| self.visit(child));
            }
        }
    }

    fn is_around(&self, key: Key, node: &Node, near_m: f64) -> bool {
        let near_m = || near_m * share_of_reach(&self.viewer.catalog, key, node);
        let is_sphere = self.viewer.settings.shape == Shape::Sphere;
        self.in_s.is_none() && (is_sphere || node.bounds.footprint().distance(flat(self.eye)) <= near_m())
    }

    /// The value of a node that is out of the camera's view.
    fn value_after_turn(&self, key: Key, node: &Node, limits: &Limits) -> f64 {
        let odds = odds_of_turning(self.viewer, &node.bounds.footprint(), limits.view_spread);
        odds * pixels_per_byte(self.viewer, key, node, self.eye)
    }

    fn is_worth_a_turn(&self, key: Key, node: &Node, limits: &Limits) -> bool {
        self.in_s.is_none()
            && self.viewer.settings.shape == Shape::Keyhole
            && !self.viewer.source.scope
            && self.value_after_turn(key, node, limits) >= WORTH_LOADING
    }

    /// Wants a node whose error shows, if what it has `changed` can be seen.
    fn test(&mut self, key: Key, node: &Node, changed: &Bounds, limits: &Limits) {
        if node.payload().is_none()
            || (self.in_s.is_some() && self.wants.sighting(key).is_some_and(|found| found != Sighting::Around))
        {
            return;
        }
        let (in_view, is_around) = (self.frustum.sees(changed), self.is_around(key, node, limits.outline.near_m));
        let gain = || pixels_per_byte(self.viewer, key, node, self.eye);
        let (sighting, due_in_s, score) = match self.in_s {
            None if in_view => (Sighting::Seen, 0.0, gain()),
            None if is_around || self.is_worth_a_turn(key, node, limits) => {
                (Sighting::Around, AROUND_DUE_S, self.value_after_turn(key, node, limits))
            }
            // What is needed later can wait for what is needed sooner.
            Some(in_s) if in_view && (self.odds >= LIKELY || self.odds * gain() >= WORTH_LOADING) => {
                (Sighting::Predicted { in_s }, in_s, self.odds * gain() / (1.0 + in_s))
            }
            _ => return,
        };
        let in_any_direction = is_around || sighting == Sighting::Around;
        if !(self.wants.visibility.sees(changed) && self.sees_a_part(key, node, in_any_direction)) {
            if sighting == Sighting::Seen {
                self.wants.note_hidden(key);
            }
            return;
        }
        let mut demand = Demand::load(score);
        (demand.sighting, demand.due_in_s, demand.on_screen) =
            (Some(sighting), Some(due_in_s), sighting == Sighting::Seen);
        self.wants.add(key, demand);
    }

    /// A merged tile's box is mostly air, and its children's fit it more closely.
    fn sees_a_part(&mut self, key: Key, node: &Node, in_any_direction: bool) -> bool {
        let (catalog, reach_m) = (&self.viewer.catalog, self.viewer.reach_m(node.error.error_m));
        let Some(children) = catalog.finer_tiles(key) else { return true };
        // Where there is no child, the tile may still have something.
        children.map(|child| Some(node.error.within(&catalog.bounds(child)?))).any(|part| {
            part.is_none_or(|part| {
                part.distance(self.eye) <= reach_m
                    && (in_any_direction || self.frustum.sees(&part))
                    && self.wants.visibility.sees(&part)
            })
        })
    }
}
