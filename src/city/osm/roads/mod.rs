//! Roads, railways, paths and streams: from ways to straight segments to build, and to the road graph.

mod class;
mod graph;
mod network;
mod profile;
mod restrictions;
mod side;
mod sinking;
mod streets;
mod tunnels;

pub use class::{Class, Surface};
pub use network::{Course, Network, simplify};
pub use restrictions::Restriction;
pub use side::SideVotes;
pub use streets::Streets;
pub use tunnels::ROOF_M;

use super::index::Index;
use crate::city::convex::{Convex, Frame, extent_of};
use crate::city::land::KERB_M;
use crate::pack::DrivingSide;
use crate::space::{Rect, flat, lifted, nearest_on_line};
use glam::{DVec2, DVec3};

/// A segment on the ground spans at most this many of its line's links.
const LINKS_MAX: usize = 12;
/// The width of a pedestrian crossing.
pub const CROSSING_M: f64 = 3.0;

/// A ramp leaves the ground tilted as that is, and is level across by this height.
const LEVEL_BY_M: f64 = 2.0;
/// Sunken roads that overlap share a floor if they are this near in height.
const SHARED_FLOOR_M: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Ground,
    /// On a bridge or a ramp.
    Raised,
    Cutting,
    Tunnel,
}

/// A straight piece of a line.
pub struct Segment {
    pub line: usize,
    pub setting: Setting,
    pub vertices: [usize; 2],
    /// For each end in a tunnel, whether it is open to the sky.
    pub mouths: [bool; 2],
    pub ends: [DVec3; 2],
    pub lifts_m: [f64; 2],
    /// At each end, the way to its right edge for each metre of width. It is mitred, so that neighbours meet.
    pub rights: [DVec2; 2],
    /// How far along its line it starts, and how much of that is left after it.
    pub before_m: f64,
    pub after_m: f64,
}

impl Segment {
    pub fn frame(&self) -> Frame {
        Frame { origin: flat(self.ends[0]), ahead: flat(self.ends[1] - self.ends[0]).normalize_or(DVec2::X) }
    }

    pub fn length_m(&self) -> f64 {
        flat(self.ends[1] - self.ends[0]).length()
    }

    pub fn is_raised(&self) -> bool {
        self.setting == Setting::Raised
    }

    pub fn is_sunken(&self) -> bool {
        matches!(self.setting, Setting::Cutting | Setting::Tunnel)
    }

    pub fn strip(&self, half_m: f64) -> Convex {
        Convex(
            [(0, -1.0), (1, -1.0), (1, 1.0), (0, 1.0)]
                .map(|(end, side)| flat(self.ends[end]) + self.rights[end] * side * half_m)
                .into(),
        )
    }

    /// The height at `spot` of a surface that is at `at_end` of each end and of each distance to the right.
    fn height_between(&self, spot: DVec2, at_end: impl Fn(usize, f64) -> DVec3) -> f64 {
        let offset = self.frame().measure(spot);
        at_end(0, offset.x).lerp(at_end(1, offset.x), (offset.y / self.length_m().max(1e-6)).clamp(0.0, 1.0)).y
    }

    /// The position on its centre line that is nearest to `spot`, as seen from above.
    pub fn nearest(&self, spot: DVec2) -> DVec3 {
        let on = nearest_on_line(flat(self.ends[0]), flat(self.ends[1]), spot);
        self.ends[0].lerp(self.ends[1], on.distance(flat(self.ends[0])) / self.length_m().max(1e-6))
    }
}

pub struct Roads {
    pub network: Network,
    pub streets: Streets,
    pub segments: Index<Segment>,
    pub driving_side: DrivingSide,
}

impl Network {
    /// The way to the right at `vertex`, of the link that runs along `way` and has `other` at its far end.
    fn right_at(&self, vertex: usize, other: usize, way: DVec2) -> DVec2 {
        let own = &self.vertices[vertex];
        let outward = (own.spot - self.vertices[other].spot).normalize_or(way);
        let onward = own.links.iter().map(|link| (self.vertices[link.0].spot - own.spot).normalize_or_zero());
        let onward =
            onward.max_by(|a, b| a.dot(outward).total_cmp(&b.dot(outward))).filter(|onward| onward.dot(outward) > 0.5);
        let mean = onward.map_or(way, |onward| (onward + outward).normalize() * outward.dot(way).signum());
        mean.perp() / mean.dot(way).max(0.5)
    }

    fn segments_of(&self, line: usize) -> Vec<Segment> {
        let (vertices, is_tunnel) = (&self.lines[line].vertices, self.lines[line].class.is_tunnel);
        let is_end = |&place: &usize| {
            let mut around = vertices[place.saturating_sub(1)..vertices.len().min(place + 2)]
                .iter()
                .map(|&vertex| &self.vertices[vertex]);
            self.vertices[vertices[place]].is_corner
                || place % LINKS_MAX == 0
                || is_tunnel
                || around.any(|vertex| vertex.lift_m != 0.0)
        };
        let (mut segments, mut gone_m) = (Vec::new(), 0.0);
        for &[first, last] in Vec::from_iter((0..vertices.len()).filter(is_end)).array_windows() {
            let [from, to] = [first, last].map(|place| &self.vertices[vertices[place]]);
            let way = (to.spot - from.spot).normalize_or(DVec2::X);
            let rights = [(first, first + 1), (last, last - 1)]
                .map(|(end, other)| self.right_at(vertices[end], vertices[other], way));
            let (ends, lifts_m) = ([from.position(), to.position()], [from.lift_m, to.lift_m]);
            let setting = match () {
                () if is_tunnel => Setting::Tunnel,
                () if from.lift_m.min(to.lift_m) < 0.0 => Setting::Cutting,
                () if from.lift_m.max(to.lift_m) > 0.0 => Setting::Raised,
                () => Setting::Ground,
            };
            let (vertices, mouths) = ([vertices[first], vertices[last]], [false; 2]);
            let segment =
                Segment { line, setting, vertices, mouths, ends, lifts_m, rights, before_m: gone_m, after_m: 0.0 };
            gone_m += segments.push_mut(segment).length_m();
        }
        segments.iter_mut().for_each(|segment| segment.after_m = gone_m - segment.before_m - segment.length_m());
        segments
    }
}

impl Roads {
    fn in_segments(network: Network, streets: Streets, driving_side: DrivingSide) -> Self {
        let segments = Vec::from_iter((0..network.lines.len()).flat_map(|line| network.segments_of(line)));
        let extent = |segment: &Segment| {
            let class = &network.lines[segment.line].class;
            extent_of(segment.ends.map(flat)).grown((class.kerb_m() + class.pavement_m) * 1.2 + 1.0)
        };
        Self { segments: Index::new(segments, extent), network, streets, driving_side }
    }

    pub fn class(&self, segment: &Segment) -> &Class {
        &self.network.lines[segment.line].class
    }

    /// The position at one end of a segment that is not on the ground, so far to its right, were it by itself.
    fn own_corner(&self, segment: &Segment, end: usize, right_m: f64) -> DVec3 {
        let (middle, lift_m) = (segment.ends[end], segment.lifts_m[end]);
        let spot = flat(middle) + segment.rights[end] * right_m;
        let is_level = self.network.vertices[segment.vertices[end]].is_underground;
        let tilt = if is_level { 0.0 } else { (1.0 - lift_m / LEVEL_BY_M).clamp(0.0, 1.0) };
        lifted(spot, middle.y + (self.streets.height(spot) + lift_m - middle.y) * tilt)
    }

    /// The same as it is built. Below the ground, a corner that lies within another road's floor is on that floor.
    pub fn corner(&self, segment: &Segment, end: usize, right_m: f64) -> DVec3 {
        let own = self.own_corner(segment, end, right_m);
        let near = self.segments.near(&Rect::around(flat(own), DVec2::ZERO)).map(|(_, other)| other);
        let floors = near.filter(|other| segment.is_sunken() && other.is_sunken()).filter_map(|other| {
            let inside_m = self.class(other).edge_m() + 0.3 - flat(other.nearest(flat(own))).distance(flat(own));
            let floor_m = other.height_between(flat(own), |end, right_m| self.own_corner(other, end, right_m));
            (inside_m > 0.0 && (floor_m - own.y).abs() < SHARED_FLOOR_M).then_some((floor_m, inside_m * inside_m))
        });
        let (sum_m, weight) = floors.fold((own.y * 1e-6, 1e-6), |sum, own| (sum.0 + own.0 * own.1, sum.1 + own.1));
        own.with_y(sum_m / weight)
    }

    /// The height of a segment's surface.
    pub fn surface_m(&self, segment: &Segment, spot: DVec2) -> f64 {
        let edge_m = self.class(segment).edge_m();
        let across = |end: usize, right_m: f64| {
            self.corner(segment, end, -edge_m)
                .lerp(self.corner(segment, end, edge_m), (0.5 + right_m / edge_m / 2.0).clamp(0.0, 1.0))
        };
        if segment.setting == Setting::Ground {
            self.streets.height(spot)
        } else {
            segment.height_between(spot, across)
        }
    }

    /// Whether the ground under a segment is paved as its street.
    pub fn is_paved(&self, segment: &Segment) -> bool {
        let class = self.class(segment);
        !(class.is_tunnel || (segment.is_raised() && class.is_bridge))
    }

    /// The height of the street or the pavement at `spot`, if there is one.
    pub fn paving_m(&self, spot: DVec2) -> Option<f64> {
        let near = self.segments.near(&Rect::around(spot, DVec2::ZERO)).filter(|(_, segment)| self.is_paved(segment));
        let lifts_m = near.filter_map(|(_, segment)| {
            let class = self.class(segment);
            let past_kerb_m = flat(segment.nearest(spot)).distance(spot) - class.kerb_m();
            (class.carries_vehicles() && past_kerb_m < class.pavement_m)
                .then_some(KERB_M * f64::from(past_kerb_m > 0.0))
        });
        lifts_m.reduce(f64::min).map(|lift_m| self.streets.height(spot) + lift_m)
    }

    /// The segments that carry vehicles within `radius_m` of `spot`, at any height, with their numbers.
    pub fn over(&self, spot: DVec2, radius_m: f64) -> impl Iterator<Item = (usize, &Segment)> {
        self.segments.near(&Rect::around(spot, DVec2::splat(radius_m))).filter(move |(_, segment)| {
            let class = self.class(segment);
            class.carries_vehicles() && flat(segment.nearest(spot)).distance(spot) < class.kerb_m() + radius_m
        })
    }

    /// Whether a path or a track passes within `radius_m` of `spot`.
    pub fn has_path_near(&self, spot: DVec2, radius_m: f64) -> bool {
        self.segments.near(&Rect::around(spot, DVec2::splat(radius_m))).any(|(_, segment)| {
            let class = self.class(segment);
            class.surface == Surface::Path && flat(segment.nearest(spot)).distance(spot) < class.half_m + radius_m
        })
    }

    /// Whether three or more roads with traffic meet at a vertex.
    pub fn is_junction(&self, vertex: usize) -> bool {
        self.network.classes_at(vertex).filter(|class| class.is_busy()).count() > 2
    }

    pub fn has_signals(&self, vertex: usize) -> bool {
        self.is_junction(vertex) && self.network.vertices[vertex].has_signals
    }

    /// How far from a vertex its junction reaches, with any pedestrian crossing. It is 0 where there is none.
    pub fn junction_m(&self, vertex: usize) -> f64 {
        let widest_m = self.network.classes_at(vertex).map(Class::kerb_m).fold(0.0, f64::max);
        f64::from(self.is_junction(vertex)) * (widest_m + 1.0) + f64::from(self.has_signals(vertex)) * CROSSING_M
    }
}
