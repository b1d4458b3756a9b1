//! Roads, railways, paths and streams: from ways to straight segments to build, and to the road graph.

mod class;
mod graph;
mod network;
mod profile;
mod side;

pub use class::{Class, Surface};
pub use network::{Course, Network};
pub use side::SideVotes;

use super::index::Index;
use crate::city::convex::{Convex, Frame, extent_of};
use crate::pack::DrivingSide;
use crate::space::{Rect, flat, nearest_on_line};
use glam::{DVec2, DVec3};

/// A segment on the ground spans at most this many of its line's links.
const LINKS_MAX: usize = 12;
/// The width of a pedestrian crossing.
pub const CROSSING_M: f64 = 3.0;

/// A straight piece of a line.
pub struct Segment {
    pub line: usize,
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
        self.lifts_m != [0.0; 2]
    }

    pub fn strip(&self, half_m: f64) -> Convex {
        Convex(
            [(0, -1.0), (1, -1.0), (1, 1.0), (0, 1.0)]
                .map(|(end, side)| flat(self.ends[end]) + self.rights[end] * side * half_m)
                .into(),
        )
    }

    /// The position on its centre line that is nearest to `spot`, as seen from above.
    pub fn nearest(&self, spot: DVec2) -> DVec3 {
        let on = nearest_on_line(flat(self.ends[0]), flat(self.ends[1]), spot);
        self.ends[0].lerp(self.ends[1], on.distance(flat(self.ends[0])) / self.length_m().max(1e-6))
    }
}

pub struct Roads {
    pub network: Network,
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
        let vertices = &self.lines[line].vertices;
        let is_end = |&place: &usize| {
            let mut around = vertices[place.saturating_sub(1)..vertices.len().min(place + 2)]
                .iter()
                .map(|&vertex| &self.vertices[vertex]);
            self.vertices[vertices[place]].is_corner
                || place % LINKS_MAX == 0
                || around.any(|vertex| vertex.lift_m > 0.0)
        };
        let (mut segments, mut gone_m) = (Vec::new(), 0.0);
        for &[first, last] in Vec::from_iter((0..vertices.len()).filter(is_end)).array_windows() {
            let [from, to] = [first, last].map(|place| &self.vertices[vertices[place]]);
            let way = (to.spot - from.spot).normalize_or(DVec2::X);
            let rights = [(first, first + 1), (last, last - 1)]
                .map(|(end, other)| self.right_at(vertices[end], vertices[other], way));
            let (ends, lifts_m) = ([from.position(), to.position()], [from.lift_m, to.lift_m]);
            gone_m +=
                segments.push_mut(Segment { line, ends, lifts_m, rights, before_m: gone_m, after_m: 0.0 }).length_m();
        }
        segments.iter_mut().for_each(|segment| segment.after_m = gone_m - segment.before_m - segment.length_m());
        segments
    }
}

impl Roads {
    pub fn new(network: Network, driving_side: DrivingSide) -> Self {
        let segments = Vec::from_iter((0..network.lines.len()).flat_map(|line| network.segments_of(line)));
        let extent = |segment: &Segment| {
            let class = &network.lines[segment.line].class;
            extent_of(segment.ends.map(flat)).grown((class.kerb_m() + class.pavement_m) * 1.2 + 1.0)
        };
        Self { segments: Index::new(segments, extent), network, driving_side }
    }

    pub fn class(&self, segment: &Segment) -> &Class {
        &self.network.lines[segment.line].class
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

    /// The vertices at the two ends of a line.
    pub fn ends_of(&self, line: usize) -> [usize; 2] {
        let vertices = &self.network.lines[line].vertices;
        [vertices[0], vertices[vertices.len() - 1]]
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
