//! The ground that one source wants of one layer: a capsule and a sector.

use crate::space::{Rect, direction, nearest_on_line};
use crate::stream::Reach;
use glam::DVec2;
use std::f64::consts::{PI, TAU};

/// A capsule from the source to its focus, joined with a sector whose apex is the focus.
///
/// The near part is a capsule because a disc around the focus leaves out the source's own tile at speed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Region {
    /// Where the source is.
    pub position: DVec2,
    /// Where it will be after the lead time.
    pub focus: DVec2,
    /// The capsule's radius.
    pub near_m: f64,
    /// The sector's radius.
    pub far_m: f64,
    /// The heading that the sector opens around, in radians.
    pub heading: f64,
    /// How far the sector opens to the left and to the right of the heading, in radians.
    pub spread: [f64; 2],
    /// The directions of the sector's two edges.
    edges: [DVec2; 2],
}

impl Region {
    pub(super) fn new(position: DVec2, focus: DVec2, near_m: f64, far_m: f64, heading: f64, spread: [f64; 2]) -> Self {
        let edges = [direction(heading - spread[0]), direction(heading + spread[1])];
        Self { position, focus, near_m, far_m, heading, spread, edges }
    }

    /// Larger in both radii and in angle. Growing only the radii would give the wedge's sides no hysteresis.
    pub(super) fn grown(&self, factor: f64) -> Self {
        let spread = self.spread.map(|angle| angle * factor);
        Self::new(self.position, self.focus, self.near_m * factor, self.far_m * factor, self.heading, spread)
    }

    /// With both radii `factor` times as long.
    pub(crate) fn scaled(&self, factor: f64) -> Self {
        Self { near_m: self.near_m * factor, far_m: self.far_m * factor, ..*self }
    }

    /// The sector's whole angle, in radians.
    pub fn angle(&self) -> f64 {
        (self.spread[0] + self.spread[1]).min(TAU)
    }

    /// Whether any of `square` is in the region.
    pub fn overlaps(&self, square: &Rect) -> bool {
        self.sector_overlaps(square) || capsule_overlaps(self.position, self.focus, self.near_m, square)
    }

    /// Whether a capsule of `reach.near_m` will come to `ground` within `reach.far_m`, if it goes along `way`.
    ///
    /// The sector is at its narrowest by the focus, so a tile ahead can leave it before the capsule arrives. If the
    /// sector points backward, one behind can leave the capsule before the sector arrives, and so that counts too.
    pub(super) fn will_sweep(&self, ground: &Rect, way: DVec2, reach: Reach) -> bool {
        let sweeps = |way: DVec2| capsule_overlaps(self.position, self.focus + way * reach.far_m, reach.near_m, ground);
        let points_backward = !self.opens_toward(way) && self.edges.iter().any(|edge| edge.dot(way) < 0.0);
        sweeps(way) || (points_backward && sweeps(-way))
    }

    fn opens_toward(&self, offset: DVec2) -> bool {
        let (after_left, before_right) = (self.edges[0].perp_dot(offset) >= 0.0, offset.perp_dot(self.edges[1]) >= 0.0);
        match self.angle() {
            angle if angle >= TAU => true,
            angle if angle > PI => after_left || before_right,
            _ => after_left && before_right,
        }
    }

    /// If the square's nearest point is outside the angle, the nearest point within it is on one of the edges.
    fn sector_overlaps(&self, square: &Rect) -> bool {
        let offset = square.nearest(self.focus) - self.focus;
        let crosses = |edge: &DVec2| square.meets_segment(self.focus, self.focus + *edge * self.far_m);
        offset.length_squared() <= self.far_m * self.far_m
            && (self.opens_toward(offset) || self.edges.iter().any(crosses))
    }

    /// A rectangle that holds the whole region.
    pub fn extent(&self) -> Rect {
        let disc = |centre| Rect::around(centre, DVec2::splat(self.near_m));
        let compass =
            [DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y].into_iter().filter(|&way| self.opens_toward(way));
        compass.chain(self.edges).fold(disc(self.position).union(&disc(self.focus)), |extent, way| {
            extent.union(&Rect::around(self.focus + way * self.far_m, DVec2::ZERO))
        })
    }

    /// The region's edge as a closed loop, for drawing. Every point of the region can be seen from the focus, so
    /// the edge is how far the region reaches in each direction from there.
    pub fn outline(&self) -> Vec<DVec2> {
        const STEPS: usize = 96;
        let (left, angle) = (self.heading - self.spread[0], self.angle());
        let arc = |from: f64, sweep: f64, least_m: f64| {
            (0..=STEPS).map(move |step| {
                let way = direction(from + sweep * step as f64 / STEPS as f64);
                self.focus + way * self.capsule_reach(way).max(least_m)
            })
        };
        let mut points: Vec<_> = arc(left, angle, self.far_m).collect();
        if angle < TAU {
            points.extend(arc(left + angle, TAU - angle, 0.0));
        }
        points
    }

    /// From the focus to the capsule's edge along `way`.
    fn capsule_reach(&self, way: DVec2) -> f64 {
        let back = self.position - self.focus;
        let (along, across) = (back.dot(way), back.perp_dot(way).abs());
        if along <= 0.0 {
            self.near_m
        } else if self.near_m * along < across * back.length() {
            self.near_m * back.length() / across
        } else {
            along + (self.near_m * self.near_m - across * across).max(0.0).sqrt()
        }
    }
}

/// Whether `square` comes within `radius_m` of the line from `from` to `to`.
fn capsule_overlaps(from: DVec2, to: DVec2, radius_m: f64, square: &Rect) -> bool {
    if !square.grown(radius_m).meets_segment(from, to) {
        return false;
    }
    let near_line = |&corner: &DVec2| nearest_on_line(from, to, corner).distance_squared(corner) <= radius_m * radius_m;
    square.distance(from) <= radius_m
        || square.distance(to) <= radius_m
        || square.corners().iter().any(near_line)
        || square.meets_segment(from, to)
}
