//! The city's roads as lanes, and the junctions between them.

use super::Turn;
use crate::pack::{Road, RoadKind};
use crate::sim::RoadGraph;
use crate::space::{flat, lifted};
use glam::{DVec2, DVec3};
use petgraph::graph::DiGraph;

const TURN_MAX_M: f64 = 80.0;

/// One direction of one road, without the junctions at its ends.
pub struct Lane {
    pub road: Road,
    pub start: DVec3,
    pub end: DVec3,
    pub length_m: f64,
    pub way: DVec2,
    pub limit_m_s: f64,
    /// Whether traffic uses it. Alleys, ramps and whatever leads only to a dead end are left to the players.
    pub open: bool,
    /// On a map, traffic turns round at its end, since it cannot go on.
    turns_back: bool,
    /// Whether a car on it can go on for ever without turning round.
    pub through: bool,
    /// Traffic can get from any lane to any other that has the same number here.
    component: usize,
    /// Whether other roads cross at its end, and whether there are signals there.
    pub crossed: bool,
    pub signalled: bool,
    /// From its end to the middle of that junction.
    pub junction_m: f64,
}

pub struct Lanes {
    pub all: Vec<Lane>,
    /// For each node, the first of the lanes that leave it. They are in the order of the road graph's exits.
    first: Vec<usize>,
    /// For each lane, the other one of its road.
    pub opposite: Vec<usize>,
    pub is_mapped: bool,
    /// 1 where traffic keeps right, and -1 where it keeps left.
    pub side: f64,
}

/// How far from a node traffic stops: behind the widest road there and its pedestrian crossing.
fn junction_m(road_graph: &RoadGraph, node: u32) -> f64 {
    let exits = road_graph.exits(node);
    let widest_m = exits.iter().map(|road| road.kind().half_width_m()).fold(0.0, f64::max);
    match exits {
        _ if exits.iter().any(|road| road.is(RoadKind::Highway)) => 3.0,
        [a, b] if road_graph.way(a).dot(road_graph.way(b)) < -0.9 && a.kind == b.kind => 3.0,
        [_, _, _, _, _, ..] => widest_m * 2.0 + 8.0,
        _ => widest_m + 7.0,
    }
}

impl Lanes {
    pub fn new(road_graph: &RoadGraph) -> Self {
        let (nodes, mut all, mut first) = (road_graph.metadata.nodes.len() as u32, Vec::new(), Vec::new());
        for node in 0..nodes {
            first.push(all.len());
            all.extend(road_graph.exits(node).iter().map(|road| Lane::new(road_graph, road)));
        }
        first.push(all.len());
        let side = road_graph.metadata.survey.as_ref().map_or(1.0, |survey| survey.driving_side.sign());
        let mut lanes = Self { all, first, opposite: Vec::new(), is_mapped: road_graph.is_mapped(), side };
        let back = |Lane { road, .. }: &Lane| lanes.of(&road.reversed());
        lanes.opposite = lanes.all.iter().map(|lane| back(lane).expect("every road leaves both its ends")).collect();
        lanes.close_dead_ends();
        if lanes.is_mapped {
            lanes.close_all_but_circuits();
        }
        lanes.mark_through();
        lanes
    }

    fn close_dead_ends(&mut self) {
        let mut doubtful = Vec::from_iter(0..self.all.len());
        while let Some(lane) = doubtful.pop() {
            if !self.all[lane].open || self.after(lane).next().is_some() {
                continue;
            }
            if self.is_mapped && !self.all[lane].turns_back {
                self.all[lane].turns_back = true;
                doubtful.push(lane);
            } else {
                self.all[lane].open = false;
                doubtful.extend(self.entering(self.all[lane].road.ends[0]));
            }
        }
    }

    /// One-way streets and the map's edge make parts that traffic could enter and never leave, or only leave.
    fn close_all_but_circuits(&mut self) {
        let open = (0..self.all.len()).filter(|&lane| self.all[lane].open);
        let turns = open.flat_map(|lane| self.after(lane).map(move |next| (lane as u32, next as u32)));
        for (number, component) in
            petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(turns)).iter().enumerate()
        {
            for lane in component {
                let lane = &mut self.all[lane.index()];
                (lane.component, lane.open) = (number, component.len() > 1);
            }
        }
    }

    fn mark_through(&mut self) {
        self.all.iter_mut().for_each(|lane| lane.through = lane.open && !lane.turns_back);
        let mut doubtful = Vec::from_iter(0..self.all.len());
        while let Some(lane) = doubtful.pop() {
            if self.all[lane].through && !self.after(lane).any(|next| self.all[next].through) {
                self.all[lane].through = false;
                doubtful.extend(self.entering(self.all[lane].road.ends[0]));
            }
        }
    }

    /// The lane of a road that starts at its first end.
    pub fn of(&self, road: &Road) -> Option<usize> {
        self.leaving(road.ends[0]).find(|&lane| self.all[lane].road == *road)
    }

    pub fn leaving(&self, node: u32) -> std::ops::Range<usize> {
        self.first[node as usize]..self.first[node as usize + 1]
    }

    pub fn entering(&self, node: u32) -> impl Iterator<Item = usize> {
        self.opposite[self.leaving(node)].iter().copied()
    }

    /// The open lanes that traffic can turn into from `lane`.
    pub fn after(&self, lane: usize) -> impl Iterator<Item = usize> + Clone {
        let from = &self.all[lane];
        self.leaving(from.road.ends[1]).filter(move |&next| {
            let (to, straightness) = (&self.all[next], self.all[next].way.dot(from.way));
            if self.is_mapped {
                return to.open
                    && (from.turns_back || straightness > -0.6)
                    && (!from.open || to.component == from.component);
            }
            // Straight on between a street and a boulevard would be a swerve across the corner.
            let lined_up = straightness < 0.85 || (to.road.lane_m - from.road.lane_m).abs() < 3.0;
            // The widest turns at a junction of five roads would leave its paving, and hold it for most of a green.
            let is_too_wide = || {
                straightness < 0.8
                    && self.leaving(from.road.ends[1]).len() > 4
                    && self.legs_m(lane, next).iter().sum::<f64>() > TURN_MAX_M
            };
            to.open && straightness > -0.45 && lined_up && !is_too_wide()
        })
    }

    /// How far a turn runs along the lane before it and the lane after: up to where their lines meet, if they do.
    fn legs_m(&self, from: usize, to: usize) -> [f64; 2] {
        let (from, to) = (&self.all[from], &self.all[to]);
        let (gap, bend) = (flat(to.start - from.end), from.way.perp_dot(to.way));
        let legs_m = [gap.perp_dot(to.way) / bend, from.way.perp_dot(gap) / bend];
        // The outer lanes of two boulevards meet beyond the paving, so that turn cuts across the junction's middle.
        let is_outer_corner = bend < -0.5 && [from, to].iter().all(|lane| lane.road.is(RoadKind::Boulevard));
        match bend.abs() > 0.4 && legs_m.iter().all(|&leg_m| leg_m > 0.0) {
            true if is_outer_corner => legs_m.map(|leg_m| leg_m * 0.42),
            true => legs_m,
            false => [gap.length() * 0.45; 2],
        }
    }

    /// The point `share` of the way through the junction from one lane to the next, and the direction there. It
    /// keeps close to both lanes' lines, since those are what is kept clear.
    pub fn turn(&self, from: usize, to: usize, share: f64) -> (DVec3, DVec3) {
        self.curve([from, to], 1.0, share)
    }

    /// Like [`Self::turn`]. With less `pull` than 1 it is rounder.
    pub fn curve(&self, [from, to]: Turn, pull: f64, share: f64) -> (DVec3, DVec3) {
        let ([before_m, after_m], from, to) = (self.legs_m(from, to), &self.all[from], &self.all[to]);
        let handle = |way: DVec2, leg_m: f64| lifted(way * (leg_m - 1.0).max(leg_m * 0.7).min(leg_m * pull), 0.0);
        let (a, d) = (from.end, to.start);
        let (b, c) = (a + handle(from.way, before_m), d - handle(to.way, after_m));
        let (ab, bc, cd) = (a.lerp(b, share), b.lerp(c, share), c.lerp(d, share));
        let (before, after) = (ab.lerp(bc, share), bc.lerp(cd, share));
        (before.lerp(after, share), after - before)
    }

    /// About how long that turn is.
    pub fn turn_m(&self, from: usize, to: usize) -> f64 {
        (self.legs_m(from, to).iter().sum::<f64>() * 0.88).max(self.all[from].end.distance(self.all[to].start)).max(0.1)
    }
}

impl Lane {
    fn new(road_graph: &RoadGraph, road: &Road) -> Self {
        let (from, to, crossing) =
            (road_graph.lane(road, 0.0), road_graph.lane(road, 1.0), road_graph.exits(road.ends[1]));
        let is_mapped = road_graph.is_mapped();
        let [start_m, end_m] = match is_mapped {
            true => road.junction_m.map(f64::from),
            false => road.ends.map(|node| junction_m(road_graph, node).min(from.distance(to) * 0.45)),
        };
        let (start, end) = (from.move_towards(to, start_m), to.move_towards(from, end_m));
        let busy = || crossing.iter().filter(|road| !road.is(RoadKind::Alley));
        let crossed = match is_mapped {
            true => busy().count() > 2 && busy().filter(|road| road.reversed().is_lawful()).count() > 1,
            false => crossing.len() > 2 && !road.is(RoadKind::Highway),
        };
        let has_signals =
            if is_mapped { road.signals[1] != 0 } else { crossing.iter().any(|road| road.kind().has_signals()) };
        Self {
            road: *road,
            start,
            end,
            length_m: start.distance(end).max(0.1),
            way: flat(to - from).normalize_or(DVec2::X),
            limit_m_s: match road.kind() {
                RoadKind::Highway | RoadKind::Motorway => 24.0,
                RoadKind::Avenue | RoadKind::Boulevard => 14.0,
                _ => 11.0,
            },
            open: !road.is(RoadKind::Alley) && !road.is(RoadKind::Ramp) && road.is_lawful(),
            turns_back: false,
            through: false,
            component: 0,
            crossed,
            junction_m: end_m,
            signalled: crossed && has_signals,
        }
    }
}
