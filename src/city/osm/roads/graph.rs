//! The road graph that traffic, the autopilot and prediction follow.

use super::Roads;
use super::network::{Line, simplify};
use super::restrictions::{Restriction, banned_turns};
use crate::city::osm::index::Index;
use crate::pack::{Road, WorldMetadata};
use crate::space::{Rect, flat};
use glam::{DVec2, DVec3};
use petgraph::unionfind::UnionFind;
use std::collections::{BTreeMap, BTreeSet};

/// A car that waited on a link this short would block the junction behind it, so the two junctions are made one.
const LINK_MIN_M: f64 = 16.0;
/// But no such cluster spreads wider than this.
const CLUSTER_MAX_M: f64 = 40.0;
/// Where a divided road leaves the map or meets a tunnel that is not built, traffic crosses to a carriageway this near, and comes back.
const TURNAROUND_M: f64 = 45.0;
const TOLERANCE_M: f64 = 0.4;
const ROAD_MAX_M: f64 = 150.0;
/// How far before a bend a car starts to turn, and how far before a junction it waits.
const BEND_M: f64 = 4.0;
const STOP_M: f64 = 3.0;

/// Joins the clusters of two vertices, unless they would then be wider than `most_m`.
fn merge_within(clusters: &mut UnionFind<usize>, extents: &mut [Rect], ends: [usize; 2], most_m: f64) {
    let [a, b] = ends.map(|end| clusters.find_mut(end));
    let extent = extents[a].union(&extents[b]);
    if extent.size().length() <= most_m && clusters.union(a, b) {
        extents[clusters.find_mut(a)] = extent;
    }
}

impl Roads {
    fn positions(&self, line: &Line) -> Vec<DVec3> {
        line.vertices.iter().map(|&vertex| self.network.vertices[vertex].position()).collect()
    }

    fn length_m(&self, line: usize) -> f64 {
        self.positions(&self.network.lines[line]).array_windows().map(|[a, b]| a.distance(*b)).sum()
    }

    /// The ends of the lines that lead from a junction, by `line`, to the next one. `None` unless that is near.
    fn short_run(&self, junction: usize, mut line: usize) -> Option<Vec<usize>> {
        let (mut run, mut gone_m) = (vec![junction], 0.0);
        loop {
            let ends = self.network.ends_of(line);
            let end = *run.push_mut(ends[usize::from(ends[0] == run[run.len() - 1])]);
            gone_m += self.length_m(line);
            if gone_m > CLUSTER_MAX_M || self.is_junction(end) {
                return (gone_m <= CLUSTER_MAX_M).then_some(run);
            }
            let onward = self.network.vertices[end].links.iter().map(|link| link.1);
            line = onward.filter(|&next| self.network.lines[next].class.is_busy()).find(|&next| next != line)?;
        }
    }

    /// Whether a deck passes through its lanes, too high to drive onto and too low to drive under.
    fn is_blocked(&self, number: usize) -> bool {
        let line = &self.network.lines[number];
        self.positions(line).array_windows().map(|[from, to]| from.midpoint(*to)).any(|position| {
            let mut near = self
                .over(flat(position), line.class.lane_m() + 1.2)
                .filter(|(_, other)| other.line != number && other.is_raised());
            near.any(|(_, other)| (0.6..3.0).contains(&(other.nearest(flat(position)).y - position.y)))
        })
    }

    /// For each vertex, the one that stands for its junction.
    fn clusters(&self, lines: &[usize]) -> UnionFind<usize> {
        let (vertices, mut clusters) = (&self.network.vertices, UnionFind::new(self.network.vertices.len()));
        let mut extents = Vec::from_iter(vertices.iter().map(|vertex| Rect::around(vertex.spot, DVec2::ZERO)));
        let mut links = Vec::from_iter(lines.iter().map(|&line| (self.length_m(line), self.network.ends_of(line))));
        links.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (length_m, ends) in links.into_iter().take_while(|link| link.0 < LINK_MIN_M) {
            // A way is also split wherever its tags change, which leaves stubs beside junctions and along streets.
            let junctions = ends.iter().filter(|&&end| self.is_junction(end)).count();
            if length_m < [2.5, 8.0, LINK_MIN_M][junctions] {
                merge_within(&mut clusters, &mut extents, ends, CLUSTER_MAX_M);
            }
        }
        // Nor may a car wait on a short way round from a junction to itself, as on a small roundabout.
        let starts = lines.iter().flat_map(|&line| [0, 1].map(|end| (self.network.ends_of(line)[end], line)));
        let runs =
            starts.filter(|start| self.is_junction(start.0)).filter_map(|(vertex, line)| self.short_run(vertex, line));
        for run in Vec::from_iter(runs.filter(|run| clusters.equiv(run[0], run[run.len() - 1]))) {
            run.iter().for_each(|&vertex| _ = clusters.union(run[0], vertex));
        }
        let mut merge = |ends: [usize; 2], most_m: f64| merge_within(&mut clusters, &mut extents, ends, most_m);
        let one_ways = || {
            lines
                .iter()
                .filter(|&&line| self.network.lines[line].class.is_one_way && self.network.lines[line].class.is_busy())
        };
        let loose = |end: usize| {
            one_ways()
                .map(move |&line| self.network.ends_of(line)[end])
                .filter(|&vertex| vertices[vertex].links.len() == 1)
        };
        let starts = Index::new(loose(0).collect(), |&start| Rect::around(vertices[start].spot, DVec2::ZERO));
        for end in loose(1) {
            let apart_m = |start: usize| vertices[start].position().distance(vertices[end].position());
            let near = starts.near(&Rect::around(vertices[end].spot, DVec2::splat(TURNAROUND_M))).map(|start| *start.1);
            let is_other = |&start: &usize| vertices[start].links[0].1 != vertices[end].links[0].1;
            near.filter(is_other)
                .min_by(|&a, &b| apart_m(a).total_cmp(&apart_m(b)))
                .into_iter()
                .for_each(|start| merge([start, end], TURNAROUND_M));
        }
        clusters
    }

    /// Metadata with only what concerns its roads.
    pub fn graph(&self, restrictions: &[Restriction]) -> WorldMetadata {
        let undermined = BTreeSet::from_iter(self.undermined().map(|(segment, _)| segment.line));
        let drivable = (0..self.network.lines.len()).filter(|&line| self.network.lines[line].class.kind.is_some());
        let lines =
            Vec::from_iter(drivable.clone().filter(|&line| !self.is_blocked(line) && !undermined.contains(&line)));
        let graph = self.graph_of(&lines, &self.clusters(&lines), restrictions);
        // A map whose few roads are all too short or blocked still needs one.
        if graph.roads.is_empty() {
            self.graph_of(&Vec::from_iter(drivable), &UnionFind::new(self.network.vertices.len()), restrictions)
        } else {
            graph
        }
    }

    fn graph_of(&self, lines: &[usize], clusters: &UnionFind<usize>, restrictions: &[Restriction]) -> WorldMetadata {
        let (mut metadata, mut nodes, vertices) = (WorldMetadata::default(), BTreeMap::new(), &self.network.vertices);
        let signalled = Vec::from_iter(
            (0..vertices.len()).filter(|&vertex| self.has_signals(vertex)).map(|vertex| clusters.find(vertex)),
        );
        let signalled = BTreeSet::from_iter(signalled);
        let mut in_graph = BTreeMap::new();
        for &number in lines {
            let (line, ends) = (&self.network.lines[number], self.network.ends_of(number));
            let (positions, class) = (self.positions(line), &line.class);
            let is_within_cluster = clusters.equiv(ends[0], ends[1])
                && positions.iter().all(|at| at.distance(positions[0]) < CLUSTER_MAX_M / 2.0);
            let Some(kind) = class.kind.filter(|_| !is_within_cluster) else { continue };
            let (last, reaches_m) = (
                positions.len() - 1,
                ends.map(|end| if self.is_junction(end) { self.junction_m(end) + STOP_M } else { BEND_M }),
            );
            let mut kept = simplify(&positions, TOLERANCE_M, ROAD_MAX_M);
            // A bend within a junction would leave no lane to wait in.
            let is_clear = |place: usize, end: usize| {
                !self.is_junction(ends[end]) || positions[place].distance(positions[end * last]) > reaches_m[end] + 2.0
            };
            kept.retain(|&place| place == 0 || place == last || (is_clear(place, 0) && is_clear(place, 1)));
            for &places in kept.array_windows::<2>() {
                let roots = places.map(|place| clusters.find(line.vertices[place]));
                if roots[0] == roots[1] {
                    continue;
                }
                let wanted_m = [0, 1].map(|end| if places[end] == end * last { reaches_m[end] } else { BEND_M });
                let room =
                    (0.9 * positions[places[0]].distance(positions[places[1]]) / (wanted_m[0] + wanted_m[1])).min(1.0);
                let road = Road {
                    ends: roots.map(|root| {
                        *nodes.entry(root).or_insert_with(|| {
                            metadata.nodes.push(vertices[root].position().as_vec3());
                            metadata.nodes.len() as u32 - 1
                        })
                    }),
                    kind: kind as u32,
                    lane_m: (class.lane_m() * self.driving_side.sign()) as f32,
                    half_width_m: class.half_m as f32,
                    no_entry: [0, class.is_one_way.into()],
                    signals: roots.map(|root| signalled.contains(&root).into()),
                    offsets: [0, 1].map(|end| {
                        (positions[places[end]] - vertices[roots[end]].position()).clamp_length_max(99.0).as_vec3()
                    }),
                    junction_m: wanted_m.map(|wanted_m| (wanted_m * room).max(1e-3) as f32),
                };
                let own = metadata.roads.iter().len() as u32;
                in_graph.entry(number).or_insert([own; 2])[1] = own;
                metadata.roads.push(road);
            }
        }
        metadata.banned_turns = banned_turns(&self.network, restrictions, &in_graph);
        metadata.sunken_roads = self.sunken_roads();
        metadata
    }
}
