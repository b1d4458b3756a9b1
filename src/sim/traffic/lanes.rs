//! The city's roads as lanes, and the junctions between them. A lane is worked out from the road graph when it is first
//! asked for, so only those near a player take memory.

use super::Turn;
use super::turns::Turns;
use crate::pack::{Road, RoadKind};
use crate::sim::RoadGraph;
use crate::space::{flat, lifted};
use glam::{DVec2, DVec3};
use petgraph::graph::DiGraph;
use std::cell::{OnceCell, RefCell};
use std::ops::{Index, Range};

const TURN_MAX_M: f64 = 80.0;
/// While it goes through the whole city, it keeps about this many lanes.
const SURVEY_LANES_MAX: usize = 2048;

/// One lane of one road, without the junctions at its ends.
pub struct Lane {
    pub road: Road,
    pub start: DVec3,
    pub end: DVec3,
    pub length_m: f64,
    pub way: DVec2,
    pub limit_m_s: f64,
    /// The lane of its road that mirrors it.
    pub opposite: usize,
    /// The number of its road's lane by the kerb, and how many lanes run its way.
    pub kerb_lane: usize,
    pub abreast: u32,
    /// On a map, those that it leads into.
    onward: Box<[usize]>,
    /// How many roads meet at its end.
    pub roads_at_end: usize,
    pub access: Access,
    /// Whether other roads cross or lanes merge at its end, and whether there are signals there.
    pub crossed: bool,
    pub signalled: bool,
    /// From its end to the middle of that junction.
    pub junction_m: f64,
}

/// What depends on the whole network, and so is found once for every lane.
#[derive(Clone, Copy)]
pub struct Access {
    /// Whether traffic uses it. Alleys, ramps and whatever leads only to a dead end are left to the players.
    pub open: bool,
    /// On a map, traffic turns round at its end, since it cannot go on.
    turns_back: bool,
    /// Whether a car on it can go on for ever without turning round.
    pub through: bool,
    /// Traffic can get from any lane to any other that has the same number here.
    component: u32,
}

pub struct Lanes {
    road_graph: RoadGraph,
    access: Vec<Access>,
    made: Vec<OnceCell<Box<Lane>>>,
    /// The numbers of those that are made.
    numbers: RefCell<Vec<usize>>,
    pub is_mapped: bool,
    /// 1 where traffic keeps right, and -1 where it keeps left.
    pub side: f64,
}

/// How far from a node traffic stops: behind the widest road there and its pedestrian crossing.
fn junction_m(road_graph: &RoadGraph, node: u32) -> f64 {
    let exits = road_graph.exits(node);
    let widest_m = exits.clone().map(|road| road.kind().half_width_m()).fold(0.0, f64::max);
    let is_straight_on = || {
        let [a, b] = [0, 1].map(|exit| road_graph.road_of(road_graph.leaving(node).start + exit));
        road_graph.way(&a).dot(road_graph.way(&b)) < -0.9 && a.kind == b.kind
    };
    match exits.clone().count() {
        _ if exits.clone().any(|road| road.is(RoadKind::Highway)) => 3.0,
        2 if is_straight_on() => 3.0,
        5.. => widest_m * 2.0 + 8.0,
        _ => widest_m + 7.0,
    }
}

impl Index<usize> for Lanes {
    type Output = Lane;

    #[inline]
    fn index(&self, lane: usize) -> &Lane {
        self.made[lane].get_or_init(|| {
            self.numbers.borrow_mut().push(lane);
            Box::new(Lane::new(&self.road_graph, lane, self.access[lane]))
        })
    }
}

impl Lanes {
    pub fn new(road_graph: &RoadGraph) -> Self {
        let at_first = |lane: usize| {
            let road = road_graph.road_of(lane);
            let open = !road.is(RoadKind::Alley) && !road.is(RoadKind::Ramp) && road.is_lawful();
            Access { open, turns_back: false, through: false, component: 0 }
        };
        let mut lanes = Self {
            road_graph: road_graph.clone(),
            access: (0..road_graph.lane_count()).map(at_first).collect(),
            made: (0..road_graph.lane_count()).map(|_| OnceCell::new()).collect(),
            numbers: RefCell::default(),
            is_mapped: road_graph.is_mapped(),
            side: road_graph.side(),
        };
        lanes.close_dead_ends();
        if lanes.is_mapped {
            lanes.close_all_but_circuits();
        }
        lanes.mark_through();
        lanes.keep(|_| false);
        lanes
    }

    pub fn count(&self) -> usize {
        self.access.len()
    }

    /// Every lane of the city in turn. None of them is kept.
    pub fn each(&self) -> impl Iterator<Item = Lane> {
        self.access.iter().enumerate().map(|(lane, &access)| Lane::new(&self.road_graph, lane, access))
    }

    /// How many take memory.
    pub fn kept(&self) -> usize {
        self.numbers.borrow().len()
    }

    /// Frees the others, until they are asked for again.
    pub(super) fn keep(&mut self, is_kept: impl Fn(&Lane) -> bool) {
        self.numbers.get_mut().retain(|&lane| {
            if self.made[lane].get().is_some_and(|own| !is_kept(own)) {
                self.made[lane].take();
            }
            self.made[lane].get().is_some()
        });
    }

    fn set_access(&mut self, lane: usize, access: Access) {
        self.access[lane] = access;
        self.made[lane].get_mut().into_iter().for_each(|own| own.access = access);
    }

    /// Has `visit` look at every lane, and then at each that it has put in doubt.
    fn survey(&mut self, mut visit: impl FnMut(&mut Self, usize, &mut Vec<usize>)) {
        let mut doubtful = Vec::new();
        for first in (0..self.count()).rev() {
            doubtful.push(first);
            while let Some(lane) = doubtful.pop() {
                visit(self, lane, &mut doubtful);
            }
            if self.kept() > SURVEY_LANES_MAX {
                self.keep(|_| false);
            }
        }
    }

    fn close_dead_ends(&mut self) {
        self.survey(|lanes, lane, doubtful| {
            let access = lanes.access[lane];
            if !access.open || lanes.after(lane).next().is_some() {
                return;
            }
            if lanes.is_mapped && !access.turns_back {
                lanes.set_access(lane, Access { turns_back: true, ..access });
                doubtful.push(lane);
            } else {
                lanes.set_access(lane, Access { open: false, ..access });
                doubtful.extend(lanes.entering(lanes[lane].road.ends[0]));
            }
        });
    }

    /// One-way streets and the map's edge make parts that traffic could enter and never leave, or only leave.
    fn close_all_but_circuits(&mut self) {
        let mut turns = Vec::new();
        self.survey(|lanes, lane, _| {
            if lanes.access[lane].open {
                turns.extend(lanes.after(lane).map(|next| (lane as u32, next as u32)));
            }
        });
        for (component, lanes) in (0..).zip(petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(turns))) {
            for lane in lanes.iter().map(|lane| lane.index()) {
                self.set_access(lane, Access { component, open: lanes.len() > 1, ..self.access[lane] });
            }
        }
    }

    fn mark_through(&mut self) {
        self.keep(|_| false);
        self.access.iter_mut().for_each(|access| access.through = access.open && !access.turns_back);
        self.survey(|lanes, lane, doubtful| {
            if lanes.access[lane].through && !lanes.after(lane).any(|next| lanes.access[next].through) {
                lanes.set_access(lane, Access { through: false, ..lanes.access[lane] });
                doubtful.extend(lanes.entering(lanes[lane].road.ends[0]));
            }
        });
    }

    /// The lane of a road that starts at its first end.
    pub fn of(&self, road: &Road) -> Option<usize> {
        self.leaving(road.ends[0]).find(|&lane| self[lane].road == *road)
    }

    pub fn leaving(&self, node: u32) -> Range<usize> {
        self.road_graph.leaving(node)
    }

    pub fn entering(&self, node: u32) -> impl Iterator<Item = usize> {
        self.leaving(node).map(|lane| self[lane].opposite)
    }

    /// The open lanes that traffic can turn into from `lane`.
    pub fn after(&self, lane: usize) -> impl Iterator<Item = usize> + Clone {
        let from = &self[lane];
        self.leaving(from.road.ends[1]).filter(move |&next| {
            let (to, straightness) = (&self[next], self[next].way.dot(from.way));
            if self.is_mapped {
                return to.access.open
                    && (from.onward.contains(&next)
                        || (from.access.turns_back && !self.road_graph.is_banned(lane, next)))
                    && (!from.access.open || to.access.component == from.access.component);
            }
            // Straight on between a street and a boulevard would be a swerve across the corner.
            let lined_up = straightness < 0.85 || (to.road.lane_m - from.road.lane_m).abs() < 3.0;
            // The widest turns at a junction of five roads would leave its paving, and hold it for most of a green.
            let is_too_wide = || {
                straightness < 0.8 && from.roads_at_end > 4 && self.legs_m(lane, next).iter().sum::<f64>() > TURN_MAX_M
            };
            to.access.open && straightness > -0.45 && lined_up && !is_too_wide()
        })
    }

    /// How far a turn runs along the lane before it and the lane after: up to where their lines meet, if they do.
    fn legs_m(&self, from: usize, to: usize) -> [f64; 2] {
        let (from, to) = (&self[from], &self[to]);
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

    /// The same for a car that is `past_m` beyond the end of its lane, which may be more than the turn is long.
    pub fn past_end(&self, [from, to]: Turn, past_m: f64) -> (DVec3, DVec3) {
        let (turn_m, next) = (self.turn_m(from, to), &self[to]);
        if past_m <= turn_m {
            return self.turn(from, to, past_m / turn_m);
        }
        (next.start.lerp(next.end, (past_m - turn_m) / next.length_m), next.end - next.start)
    }

    /// Like [`Self::turn`]. With less `pull` than 1 it is rounder.
    pub fn curve(&self, [from, to]: Turn, pull: f64, share: f64) -> (DVec3, DVec3) {
        let ([before_m, after_m], from, to) = (self.legs_m(from, to), &self[from], &self[to]);
        let handle = |way: DVec2, leg_m: f64| lifted(way * (leg_m - 1.0).max(leg_m * 0.7).min(leg_m * pull), 0.0);
        let (a, d) = (from.end, to.start);
        let (b, c) = (a + handle(from.way, before_m), d - handle(to.way, after_m));
        let (ab, bc, cd) = (a.lerp(b, share), b.lerp(c, share), c.lerp(d, share));
        let (before, after) = (ab.lerp(bc, share), bc.lerp(cd, share));
        (before.lerp(after, share), after - before)
    }

    /// About how long that turn is.
    pub fn turn_m(&self, from: usize, to: usize) -> f64 {
        (self.legs_m(from, to).iter().sum::<f64>() * 0.88).max(self[from].end.distance(self[to].start)).max(0.1)
    }
}

impl Lane {
    fn new(road_graph: &RoadGraph, lane: usize, access: Access) -> Self {
        let road = &road_graph.road_of(lane);
        let (from, to, crossing) =
            (road_graph.lane(road, 0.0), road_graph.lane(road, 1.0), road_graph.exits(road.ends[1]));
        let is_mapped = road_graph.is_mapped();
        let [start_m, end_m] = match is_mapped {
            true => road.junction_m.map(f64::from),
            false => road.ends.map(|node| junction_m(road_graph, node).min(from.distance(to) * 0.45)),
        };
        let (start, end) = (from.move_towards(to, start_m), to.move_towards(from, end_m));
        let busy = || crossing.clone().filter(|road| !road.is(RoadKind::Alley));
        let Turns { onward, merges } = if is_mapped { Turns::of(road_graph, lane) } else { Turns::default() };
        let (kerb_lane, roads_at_end) = (lane - road_graph.place_from_kerb(lane) as usize, crossing.clone().count());
        let crossed = match is_mapped {
            true => merges || busy().count() > 2 && busy().filter(|road| road.reversed().is_lawful()).count() > 1,
            false => roads_at_end > 2 && !road.is(RoadKind::Highway),
        };
        let has_signals =
            if is_mapped { road.signals[1] != 0 } else { crossing.clone().any(|road| road.kind().has_signals()) };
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
            opposite: road_graph.opposite(lane),
            kerb_lane,
            abreast: if is_mapped { road_graph.road_of(kerb_lane).lane_count() } else { 1 },
            onward,
            roads_at_end,
            access,
            crossed,
            junction_m: end_m,
            signalled: crossed && has_signals,
        }
    }
}
