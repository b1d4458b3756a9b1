//! The shortest lawful way by road, for the checkpoint run.

use crate::pack::Road;
use crate::sim::RoadGraph;
use glam::DVec3;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

pub struct Directions(DiGraph<(), Road>);

impl Directions {
    pub fn new(roads: &RoadGraph) -> Self {
        let both_ways = roads.metadata.roads.both_ways();
        Self(DiGraph::from_edges(both_ways.map(|road| (road.ends[0], road.ends[1], road))))
    }

    /// The corners on the way from `from`, going along `heading`, to `to`. Both are among them.
    pub fn way(&self, roads: &RoadGraph, from: DVec3, heading: f64, to: DVec3) -> Vec<DVec3> {
        // Where there is no other way, it goes against the traffic.
        const UNLAWFUL: f64 = 20.0;
        let ([(first, _), (last, _)], metadata) =
            ([from, to].map(|end| roads.nearest_lane(end, heading)), &roads.metadata);
        let at = |node: NodeIndex| metadata.node(node.index() as u32);
        let is_there = |node: NodeIndex| last.ends.contains(&(node.index() as u32));
        let found = petgraph::algo::astar(
            &self.0,
            first.ends[1].into(),
            is_there,
            |road| {
                at(road.source()).distance(at(road.target())) * if road.weight().is_lawful() { 1.0 } else { UNLAWFUL }
            },
            |node| last.ends.map(|end| at(node).distance(metadata.node(end))).into_iter().fold(f64::MAX, f64::min),
        );
        let corners =
            found.filter(|_| first != last && first != last.reversed()).into_iter().flat_map(|way| way.1).map(at);
        [from].into_iter().chain(corners).chain([to]).collect()
    }
}
