//! The heights of tunnels, and of the cuttings that lead down to them. A map gives none. So a tunnel runs straight between
//! its mouths, and dips wherever the ground or another road would be too near above it.

use super::class::Class;
use super::network::Network;
use super::profile::{CLEARANCE_M, GRADE_MAX, ROUNDS, Ties};
use crate::city::convex::{Convex, extent_of};
use crate::city::osm::index::Index;
use crate::city::osm::piers::strip;
use crate::city::osm::terrain::Terrain;
use glam::DVec2;
use rustc_hash::{FxHashMap, FxHashSet};

/// Roads that are nearer than this by road belong to one junction, and cannot pass over each other.
const JUNCTION_M: f64 = 70.0;
const CUTTING_GRADE: f64 = 0.11;
/// No cutting is longer than this.
pub(super) const CUTTING_MAX_M: f64 = 300.0;
/// From the middle of a lane to what it must keep clear of.
pub(super) const LANE_CLEAR_M: f64 = 1.1;

/// The ends of a link, and of a tunnel's that must pass under it.
struct Overlap {
    upper: [usize; 2],
    lower: [usize; 2],
}

impl Network {
    fn is_within_a_tunnel(&self, vertex: usize) -> bool {
        self.vertices[vertex].links.len() > 1 && self.classes_at(vertex).all(|class| class.is_tunnel)
    }

    /// The distance by road to each vertex that is within `reach_m` of `from`.
    pub(super) fn distances_m(&self, from: [usize; 2], reach_m: f64) -> FxHashMap<usize, f64> {
        let (mut distances_m, mut open) = (FxHashMap::from_iter(from.map(|vertex| (vertex, 0.0))), from.to_vec());
        while let Some(vertex) = open.pop() {
            for &(next, _) in &self.vertices[vertex].links {
                let distance_m = distances_m[&vertex] + self.vertices[vertex].spot.distance(self.vertices[next].spot);
                if distance_m < distances_m.get(&next).copied().unwrap_or(reach_m) {
                    distances_m.insert(next, distance_m);
                    open.push(next);
                }
            }
        }
        distances_m
    }

    /// The distance by road from each vertex to the nearest that `is_sought`. It is infinite where no road leads to one.
    fn distances_to_nearest_m(&self, is_sought: impl Fn(usize) -> bool) -> Vec<f64> {
        let mut distances_m =
            Vec::from_iter((0..self.vertices.len()).map(|vertex| if is_sought(vertex) { 0.0 } else { f64::INFINITY }));
        self.spread(&mut distances_m, &Ties::new(), |_, _| 1.0);
        distances_m
    }

    /// The tunnels that end under the ground: at the map's edge, in a car park, or in one that has been left out. One
    /// that `is_alone` meets no road at all, and has a mouth at each end.
    pub(super) fn blind_tunnels(&self, is_alone: impl Fn(usize) -> bool) -> FxHashSet<usize> {
        let from_mouths_m = self.distances_to_nearest_m(|vertex| !self.is_within_a_tunnel(vertex));
        let is_blind = |end: usize| self.vertices[end].links.len() == 1 || from_mouths_m[end].is_infinite();
        let tunnels = (0..self.lines.len()).filter(|&line| self.lines[line].class.is_tunnel && !is_alone(line));
        tunnels.filter(|&line| self.ends_of(line).into_iter().any(is_blind)).collect()
    }

    /// Of the links near a tunnel, those that overlap: one over the other, and side by side.
    fn overlaps(&self) -> (Vec<Overlap>, Ties) {
        let is_in_a_tunnel = |vertex: usize| self.classes_at(vertex).any(|class| class.is_tunnel);
        let from_tunnels_m = self.distances_to_nearest_m(is_in_a_tunnel);
        let lines = self.lines.iter().filter(|line| line.class.kind.is_some());
        let links = lines.flat_map(|line| line.vertices.array_windows().map(move |&ends| (ends, &line.class)));
        let spots = |ends: [usize; 2]| ends.map(|end| self.vertices[end].spot);
        let outline = |ends: [usize; 2], half_m: f64| -> Convex { strip(spots(ends)[0], spots(ends)[1], half_m) };
        let links = links.filter(|link| spots(link.0)[0] != spots(link.0)[1]).collect();
        let links = Index::new(links, |(ends, class)| extent_of(spots(*ends)).grown(class.edge_m()));
        let (mut overlaps, mut ties) = (Vec::new(), Ties::new());
        for &(own, class) in links.all.iter().filter(|link| from_tunnels_m[link.0[0]] < CUTTING_MAX_M) {
            let (bore, joined) = (outline(own, class.edge_m()), self.distances_m(own, JUNCTION_M));
            for (_, &(other, other_class)) in links.near(&bore.extent()) {
                let shared = other.into_iter().find(|end| own.contains(end));
                let is_one_road = shared.is_some_and(|end| self.runs_on_at(end));
                if own == other || is_one_road || !outline(other, other_class.lane_m() + LANE_CLEAR_M).overlaps(&bore) {
                    continue;
                }
                let rank = |class: &Class, ends: [usize; 2]| (!class.is_tunnel, class.layer, ends);
                let is_apart = !other.iter().any(|end| joined.contains_key(end));
                let is_on_another_level = (class.is_tunnel, class.layer) != (other_class.is_tunnel, other_class.layer);
                if shared.is_none() && (self.cross(own, other) || (is_apart && is_on_another_level)) {
                    let is_under = class.is_tunnel && rank(other_class, other) > rank(class, own);
                    overlaps.extend(is_under.then_some(Overlap { upper: other, lower: own }));
                } else if other_class.is_busy() && class.is_busy() {
                    let middle = spots(own)[0].midpoint(spots(own)[1]);
                    let distance_m = |vertex: usize, from: DVec2| self.vertices[vertex].spot.distance(from);
                    for from in own {
                        let spot = self.vertices[from].spot.lerp(middle, 0.2);
                        let to =
                            if distance_m(other[0], spot) < distance_m(other[1], spot) { other[0] } else { other[1] };
                        if from != to && distance_m(to, spot) < class.edge_m() + other_class.edge_m() + 3.0 {
                            ties.entry(from).or_default().insert(to);
                            ties.entry(to).or_default().insert(from);
                        }
                    }
                }
            }
        }
        (overlaps, ties)
    }

    /// Bridges must have been raised. It may be called again once lines have been removed.
    pub(super) fn sink_tunnels(&mut self, terrain: &Terrain) {
        let (overlaps, ties) = self.overlaps();
        for vertex in 0..self.vertices.len() {
            let is_by_a_street = |&other: &usize| self.classes_at(other).all(|class| !class.is_tunnel);
            let is_underground =
                self.is_within_a_tunnel(vertex) && !ties.get(&vertex).into_iter().flatten().any(is_by_a_street);
            let own = &mut self.vertices[vertex];
            (own.lift_m, own.is_underground) = (own.lift_m.max(0.0), is_underground);
        }
        let within = Vec::from_iter((0..self.vertices.len()).filter(|&vertex| self.vertices[vertex].is_underground));
        let grade = |line, ends| self.grade(line, ends);
        let chords_m = self.chords_m(&within, &ties, grade);

        // From here on, heights are measured from the chords. For its own cover, a tunnel dips only between its mouths.
        let (mut dips_m, mut most_m) = (vec![0.0; self.vertices.len()], vec![0.0; self.vertices.len()]);
        within.iter().for_each(|&vertex| most_m[vertex] = f64::INFINITY);
        self.spread(&mut most_m, &ties, grade);
        for &vertex in &within {
            let own = &self.vertices[vertex];
            let around = [DVec2::X, DVec2::Y, DVec2::NEG_X, DVec2::NEG_Y].map(|way| own.spot + way * 4.0);
            let ground_m = terrain.range_m(around)[0].min(own.base_m);
            dips_m[vertex] = (ground_m - CLEARANCE_M - chords_m[vertex]).clamp(-most_m[vertex], 0.0);
        }
        self.spread(&mut dips_m, &ties, grade);

        // To pass under a road it takes its approaches down with it, as far as what stays up allows.
        let steepest = |_, _| GRADE_MAX;
        most_m = self.vertices.iter().map(|vertex| if vertex.lift_m > 0.0 { 0.0 } else { f64::INFINITY }).collect();
        overlaps.iter().flat_map(|overlap| overlap.upper).for_each(|vertex| most_m[vertex] = 0.0);
        within.iter().for_each(|&vertex| most_m[vertex] = f64::INFINITY);
        self.spread(&mut most_m, &ties, steepest);
        for _ in 0..ROUNDS {
            for Overlap { upper, lower } in &overlaps {
                let above_m =
                    upper.map(|vertex| chords_m[vertex] + dips_m[vertex]).into_iter().fold(f64::MAX, f64::min);
                for &vertex in lower {
                    dips_m[vertex] = dips_m[vertex].min(above_m - CLEARANCE_M - chords_m[vertex]);
                }
            }
            self.spread(&mut dips_m, &ties, |_, _| CUTTING_GRADE);
            dips_m.iter_mut().zip(&most_m).for_each(|(dip_m, most_m)| *dip_m = dip_m.max(-most_m));
        }
        for (number, vertex) in self.vertices.iter_mut().enumerate() {
            if dips_m[number] < -0.03 || vertex.is_underground {
                vertex.lift_m = chords_m[number] + dips_m[number] - vertex.base_m;
            }
        }
        self.round_off(-1.0, &ties);
    }
}
