//! The heights of bridges and of the ramps up to them. A map gives only layers: which of two crossing ways is on top.

use super::class::Surface;
use super::network::Network;
use super::streets::Streets;
use crate::city::convex::extent_of;
use crate::city::osm::index::Index;
use glam::DVec2;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

/// From a road's surface to that of one that crosses over it.
pub(super) const CLEARANCE_M: f64 = 6.0;
const RAMP_GRADE: f64 = 0.07;
const RAILWAY_GRADE: f64 = 0.035;
const TUNNEL_GRADE: f64 = 0.1;
const BRIDGE_GRADE: f64 = 0.025;
/// A ramp may be this steep, if it must be down in time to pass under a bridge itself.
pub(super) const GRADE_MAX: f64 = 0.15;
/// A bridge that has nothing to clear rises from its ends at this grade.
const ARCH_GRADE: f64 = 0.06;
/// Beside a junction a ramp is this much less steep, so that the roads meet in one surface.
const JUNCTION_SHARE: f64 = 0.3;
/// Each round lets one more level of an interchange rise over those below it.
pub(super) const ROUNDS: usize = 4;

/// The most that two vertices that are tied may differ by.
const TIE_M: f64 = 0.12;

/// For a vertex, those of roads that overlap its own side by side, and so must rise and sink with it.
pub(super) type Ties = BTreeMap<usize, BTreeSet<usize>>;

/// The ends of two links that cross.
struct Crossing {
    upper: [usize; 2],
    lower: [usize; 2],
    is_over_ground: bool,
}

impl Network {
    /// Lowers each value to the least that any other is, plus the `grade` of each line for each metre between them.
    pub(super) fn spread(&self, values: &mut [f64], ties: &Ties, grade: impl Fn(usize, [usize; 2]) -> f64) {
        let order = |value: f64| Reverse((value * 1e6) as i64);
        let mut front = BinaryHeap::from_iter(
            values.iter().enumerate().filter(|own| own.1.is_finite()).map(|(vertex, &value)| (order(value), vertex)),
        );
        while let Some((known, vertex)) = front.pop() {
            if known != order(values[vertex]) {
                continue;
            }
            for (next, rise_m) in self.rises_m(vertex, ties, &grade) {
                if values[vertex] + rise_m < values[next] - 1e-5 {
                    values[next] = values[vertex] + rise_m;
                    front.push((order(values[next]), next));
                }
            }
        }
    }

    /// Each neighbour of a vertex, and how much it may differ in height.
    fn rises_m(
        &self,
        vertex: usize,
        ties: &Ties,
        grade: &impl Fn(usize, [usize; 2]) -> f64,
    ) -> impl Iterator<Item = (usize, f64)> {
        let own = &self.vertices[vertex];
        let linked = own.links.iter().map(move |&(next, line)| {
            (next, grade(line, [vertex, next]) * own.spot.distance(self.vertices[next].spot).max(0.1))
        });
        linked.chain(ties.get(&vertex).into_iter().flatten().map(|&other| (other, TIE_M)))
    }

    /// Whether two links cross, as seen from above.
    pub(super) fn cross(&self, one: [usize; 2], other: [usize; 2]) -> bool {
        let parts = |[from, to]: [DVec2; 2], [a, b]: [DVec2; 2]| {
            (to - from).perp_dot(a - from) * (to - from).perp_dot(b - from) <= 0.0 && (to - from).perp_dot(b - a) != 0.0
        };
        let [one, other] = [one, other].map(|ends| ends.map(|end| self.vertices[end].spot));
        parts(one, other) && parts(other, one)
    }

    /// Every vertex's height, if those that are `free` lay on even slopes between the rest. A link takes more of a slope
    /// the more `grade` it is allowed.
    pub(super) fn chords_m(&self, free: &[usize], ties: &Ties, grade: impl Fn(usize, [usize; 2]) -> f64) -> Vec<f64> {
        let mut chords_m = Vec::from_iter(self.vertices.iter().map(|vertex| vertex.position().y));
        for &vertex in std::iter::repeat_n(free, 500).flatten() {
            let weighted = self.rises_m(vertex, ties, &grade).map(|(next, rise_m)| (chords_m[next], 1.0 / rise_m));
            let (sum_m, weight) = weighted.fold((0.0, 0.0), |sum, own| (sum.0 + own.0 * own.1, sum.1 + own.1));
            // Overshooting the mean of its neighbours makes a long line settle many times sooner.
            chords_m[vertex] += 1.9 * (sum_m / weight - chords_m[vertex]);
        }
        chords_m
    }

    fn crossings(&self) -> Vec<Crossing> {
        let lines = self.lines.iter().filter(|line| line.class.carries_vehicles() && !line.class.is_tunnel);
        let links =
            Vec::from_iter(lines.flat_map(|line| line.vertices.array_windows().map(move |&ends| (ends, &line.class))));
        let spots = |ends: [usize; 2]| ends.map(|end| self.vertices[end].spot);
        let links = Index::new(links, |link| extent_of(spots(link.0)));
        let mut crossings = Vec::new();
        for &(upper, above) in &links.all {
            for (_, &(lower, below)) in links.near(&extent_of(spots(upper))) {
                let is_over = (above.layer, above.is_bridge) > (below.layer, below.is_bridge);
                if is_over && !upper.iter().any(|end| lower.contains(end)) && self.cross(upper, lower) {
                    crossings.push((
                        above.layer,
                        Crossing { upper, lower, is_over_ground: !below.is_bridge && below.layer <= 0 },
                    ));
                }
            }
        }
        crossings.sort_by_key(|crossing| crossing.0);
        crossings.into_iter().map(|crossing| crossing.1).collect()
    }

    /// A bridge runs straight between its ends, whatever the ground does, and arches above that toward its layer.
    fn span(&mut self) {
        let is_aloft = |&vertex: &usize| {
            self.vertices[vertex].links.len() > 1 && self.classes_at(vertex).all(|class| class.is_bridge)
        };
        let aloft = Vec::from_iter((0..self.vertices.len()).filter(is_aloft));
        let chords_m = self.chords_m(&aloft, &Ties::new(), |_, _| 1.0);
        let mut arches_m = vec![0.0; self.vertices.len()];
        aloft.iter().for_each(|&vertex| arches_m[vertex] = f64::INFINITY);
        self.spread(&mut arches_m, &Ties::new(), |_, _| ARCH_GRADE);
        for vertex in aloft {
            let layer = self.classes_at(vertex).map(|class| class.layer).min().unwrap_or(1);
            let own = &mut self.vertices[vertex];
            own.lift_m = (chords_m[vertex] - own.base_m).max(arches_m[vertex].min(CLEARANCE_M * f64::from(layer)));
        }
    }

    pub fn raise_bridges(&mut self, streets: &Streets) {
        self.vertices.iter_mut().for_each(|vertex| vertex.base_m = streets.height(vertex.spot));
        self.span();
        let (crossings, mut caps_m) = (self.crossings(), vec![f64::INFINITY; self.vertices.len()]);
        crossings
            .iter()
            .filter(|crossing| crossing.is_over_ground)
            .flat_map(|crossing| crossing.lower)
            .for_each(|vertex| caps_m[vertex] = 0.0);
        self.spread(&mut caps_m, &Ties::new(), |_, _| GRADE_MAX);
        // What crossings call for is spread by itself: a bridge that is high only because it spans a valley needs no ramp.
        let mut depths_m = vec![0.0_f64; self.vertices.len()];
        let spans_m = Vec::from_iter(self.vertices.iter().map(|vertex| vertex.position().y));
        for _ in 0..ROUNDS {
            for Crossing { upper, lower, .. } in &crossings {
                let below_m =
                    lower.map(|vertex| spans_m[vertex] - depths_m[vertex]).into_iter().fold(f64::MIN, f64::max);
                upper.iter().for_each(|&vertex| {
                    depths_m[vertex] = depths_m[vertex].min(spans_m[vertex] - below_m - CLEARANCE_M)
                });
            }
            self.spread(&mut depths_m, &Ties::new(), |line, ends| self.grade(line, ends));
            depths_m.iter_mut().zip(&caps_m).for_each(|(depth_m, cap_m)| *depth_m = depth_m.max(-cap_m));
        }
        self.vertices.iter_mut().zip(depths_m).for_each(|(vertex, depth_m)| vertex.lift_m -= depth_m);
        (0..2).for_each(|_| self.round_off(1.0, &Ties::new()));
    }

    pub(super) fn grade(&self, line: usize, ends: [usize; 2]) -> f64 {
        let class = &self.lines[line].class;
        let grade = match class.surface {
            _ if class.is_bridge => BRIDGE_GRADE,
            _ if class.is_tunnel => TUNNEL_GRADE,
            Surface::Railway => RAILWAY_GRADE,
            _ => RAMP_GRADE,
        };
        grade * if ends.iter().any(|&end| self.vertices[end].links.len() > 2) { JUNCTION_SHARE } else { 1.0 }
    }

    /// Takes the edge off each crest and each dip, of what is raised if `sign` is 1 and of what is sunken if it is -1.
    pub(super) fn round_off(&mut self, sign: f64, ties: &Ties) {
        for vertex in (0..self.vertices.len()).filter(|vertex| !ties.contains_key(vertex)) {
            let own = &self.vertices[vertex];
            if let (true, &[(a, _), (b, _)]) = (own.lift_m * sign > 0.0, &own.links[..]) {
                let [a, b] = [a, b].map(|next| &self.vertices[next]);
                let share =
                    own.spot.distance(a.spot) / (own.spot.distance(a.spot) + own.spot.distance(b.spot)).max(0.01);
                let lift_m = own.lift_m.midpoint(a.position().lerp(b.position(), share).y - own.base_m);
                self.vertices[vertex].lift_m = if lift_m * sign > 0.03 { lift_m } else { 0.0 };
            }
        }
    }
}
