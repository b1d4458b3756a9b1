//! Traffic. A car is a distance along a lane. A part of the city is given its cars as someone comes near, and loses them
//! once everyone is far away. Those that anyone could see move, and turn back before they reach the rest, which wait.
//!
//! Near a player the same cars do more: they stand on the real ground, brake for what is in their way, and can be
//! hit. Since that is added to the lane model and does not replace it, there is no hand-over to go wrong.

mod driving;
mod junctions;
mod lanes;
mod passing;
mod per_lane;
mod reckoning;
mod turns;
mod zones;

pub use junctions::{Turn, is_green};
pub use lanes::{Lane, Lanes};

use super::state::{Delta, State};
use super::{RoadGraph, STEP_S};
use crate::pack::{Entity, EntityKind, RoadKind};
use crate::space::{facing_along, flat, lifted};
use glam::{DVec2, DVec3};
use junctions::{Claim, Junctions};
use passing::Passing;
use per_lane::PerLane;
use reckoning::Reckonings;
use std::collections::VecDeque;
use zones::{FAR_STEPS, NEAR_STEPS, Zones};

/// How far from a player cars are near.
pub const NEAR_M: f64 = 170.0;
/// The length of open road for each car that goes one way.
const SPACING_M: f64 = 52.0;
/// On a map, a car that has stood at the head of its lane for this long is taken to be in a gridlock.
const GRIDLOCK_S: f64 = 45.0;
/// The most time that one update covers, however long the traffic was switched off.
const STALE_S: f64 = FAR_STEPS as f64 * STEP_S + 0.05;
const TINTS: [u32; 8] = [0xe4e4e0, 0x30343a, 0x9aa0a6, 0xa83c34, 0x34548c, 0xe0b434, 0x5c6a58, 0xc8ccd0];

#[derive(Clone, Copy, Debug)]
struct Driver {
    id: u32,
    /// Along its lane. It is negative while it is still in the junction before, on its way from `came_from`.
    along_m: f64,
    speed_m_s: f64,
    /// When those two were true.
    at_s: f64,
    came_from: usize,
    next: usize,
    /// Whether it has been let into the junction ahead.
    cleared: bool,
    passing: Passing,
    /// How long it has not moved for.
    standing_s: f64,
    rolled_m: f64,
}

/// A car as it is at one moment.
#[derive(Clone, Copy, Debug)]
pub struct Car {
    pub id: u64,
    pub position: DVec3,
    /// Of unit length.
    pub way: DVec3,
    pub speed_m_s: f64,
    pub lane: usize,
    /// How far it has gone in all, which turns its wheels.
    pub rolled_m: f64,
}

impl Car {
    pub fn tint_of(id: u64) -> u32 {
        TINTS[id as usize % TINTS.len()]
    }

    pub fn as_entity(&self) -> Delta {
        let (rotation, tint) = (facing_along(self.way), Self::tint_of(self.id));
        Delta { id: self.id, kind: EntityKind::Car, position: self.position, rotation, tint, expires_in_s: None }
    }

    /// How far it can go before it is at `spot`, if that is in its way.
    fn room_before(&self, spot: DVec3) -> Option<f64> {
        let offset = flat(spot - self.position);
        let (ahead_m, aside_m) = (offset.dot(flat(self.way)), offset.perp_dot(flat(self.way)).abs());
        ((0.5..45.0).contains(&ahead_m) && aside_m < 2.1 && (spot.y - self.position.y).abs() < 3.0).then_some(ahead_m)
    }
}

pub struct Traffic {
    lanes: Lanes,
    /// For each lane, front first.
    queues: PerLane<VecDeque<Driver>>,
    reckonings: Reckonings,
    junctions: Junctions,
    zones: Zones,
    /// The lanes of the step in hand.
    due: Vec<usize>,
    /// For each car that is passing something: its id, the place that oncoming cars must leave it, and until when.
    reserved: Vec<(u32, DVec3, f64)>,
    /// The people who are walking, whom cars give way to.
    pub walkers: Vec<DVec3>,
    rng: fastrand::Rng,
    next_id: u32,
    now_s: f64,
}

impl Traffic {
    pub fn new(road_graph: &RoadGraph) -> Self {
        let lanes = Lanes::new(road_graph);
        let mut traffic = Self {
            zones: Zones::new(road_graph.area, &lanes),
            lanes,
            queues: PerLane::default(),
            reckonings: Reckonings::default(),
            junctions: Junctions::default(),
            due: Vec::new(),
            reserved: Vec::new(),
            walkers: Vec::new(),
            rng: fastrand::Rng::with_seed(1),
            next_id: 0,
            now_s: 0.0,
        };
        traffic.fill(&traffic.zones.highway.clone());
        traffic
    }

    /// Puts a car at the back of a lane.
    fn enter(&mut self, lane: usize, driver: Driver) {
        self.queues[lane].push_back(driver);
        self.reckon(lane, &driver, self.period_of(lane));
    }

    /// Puts a car that has been taken from the head of one lane at the back of another.
    fn transfer(&mut self, [from, to]: Turn, driver: Driver) {
        self.zones.count_move(&self.lanes[from], &self.lanes[to]);
        self.reckonings.remove(self.lanes[from].zone(), driver.id);
        self.enter(to, driver);
    }

    /// Spreads new cars over some lanes. One that has a car already is left as it is.
    fn fill(&mut self, lanes: &[usize]) {
        let mut owed_m = self.rng.f64() * SPACING_M;
        for &lane in lanes {
            if !self.queues[lane].is_empty() {
                continue;
            }
            let length_m = self.lanes[lane].length_m;
            owed_m += length_m * self.busyness(lane) / f64::from(self.lanes[lane].abreast);
            let count = (owed_m / SPACING_M).floor();
            owed_m -= count * SPACING_M;
            for place in (0..count as u32).rev() {
                let driver = Driver {
                    id: self.next_id,
                    along_m: (f64::from(place) + 0.5) * length_m / count,
                    speed_m_s: 0.0,
                    at_s: self.now_s,
                    came_from: lane,
                    next: self.choose(lane),
                    cleared: false,
                    passing: Passing::default(),
                    standing_s: 0.0,
                    rolled_m: 0.0,
                };
                self.enter(lane, driver);
                self.next_id = self.next_id.wrapping_add(1);
            }
        }
    }

    /// Gives cars to the zones that the watchers have come near, and frees all that is in those they have left.
    fn follow_watchers(&mut self) {
        let is_stale = self.zones.is_stale();
        if is_stale {
            self.zones.review();
        }
        let mut is_first = true;
        while let Some(zone) = self.zones.next_to_fill(std::mem::take(&mut is_first)) {
            let streets = self.zones.lanes_of(zone).filter(|&lane| !self.lanes[lane].road.is(RoadKind::Highway));
            self.fill(&Vec::from_iter(streets));
        }
        if is_stale && self.zones.empty_far_ones() {
            let Self { lanes, zones, queues, reckonings, junctions, .. } = self;
            reckonings.retain(|_, lane| zones.has_cars(&lanes[lane]));
            queues.changed.retain(|&lane, _| zones.has_cars(&lanes[lane]));
            junctions.0.changed.retain(|&lane, _| zones.has_cars(&lanes[lane]));
            lanes.keep(|lane| zones.has_cars(lane));
        }
    }

    /// A lane's share of the usual traffic. Most of a real town's streets are quiet.
    fn busyness(&self, lane: usize) -> f64 {
        match &self.lanes[lane] {
            _ if !self.lanes.is_mapped => 1.0,
            lane if !lane.road.is(RoadKind::Street) => 0.8,
            lane if lane.access.through => 0.4,
            _ => 0.15,
        }
    }

    /// On a map, moves the first car of a lane to an empty one elsewhere, if it is in a gridlock, or if a one-way road
    /// is about to take it out of the part of the city that moves.
    fn unblock(&mut self, lane: usize, step: u64) {
        let Some(&driver) = self.queues[lane].front().filter(|_| self.lanes.is_mapped) else { return };
        let is_leaving =
            driver.along_m > self.lanes[lane].length_m - 3.0 && !self.zones.is_awake(&self.lanes[driver.next]);
        if driver.standing_s < GRIDLOCK_S && !is_leaving {
            return;
        }
        let is_free = |&other: &usize| {
            let Lane { start, length_m, .. } = self.lanes[other];
            let is_far = self.zones.watchers.iter().all(|spot| spot.distance(flat(start)) > NEAR_M + length_m);
            self.queues[other].is_empty() && length_m > 20.0 && is_far
        };
        let free = Vec::from_iter(self.zones.due(step).filter(is_free));
        let Some(to) = self.rng.choice(free) else { return };
        let (along_m, next) = (self.lanes[to].length_m / 2.0, self.choose(to));
        self.queues[lane].pop_front();
        let passing = Passing::default();
        self.transfer(
            [lane, to],
            Driver { along_m, next, came_from: to, cleared: false, passing, standing_s: 0.0, ..driver },
        );
    }

    pub fn count(&self) -> usize {
        self.queues.changed.values().map(VecDeque::len).sum()
    }

    pub fn standing_in(&self, lane: usize) -> usize {
        self.queues[lane].iter().filter(|driver| driver.speed_m_s < 1.0).count()
    }

    pub fn lane(&self, lane: usize) -> &Lane {
        &self.lanes[lane]
    }

    /// Takes off the road the cars that the state knows as wrecks, and gives no new car one of their ids.
    pub fn forget_wrecks(&mut self, state: &State) {
        for queue in self.queues.changed.values_mut() {
            queue.retain(|driver| !state.has(Entity::IDS + u64::from(driver.id)));
        }
        self.reckonings.retain(|id, _| !state.has(Entity::IDS + u64::from(id)));
        let ids = state.deltas().filter_map(|delta| u32::try_from(delta.id.checked_sub(Entity::IDS)?).ok());
        self.next_id = ids.map(|id| id.wrapping_add(1)).fold(self.next_id, u32::max);
    }

    pub fn remove(&mut self, car: &Car) {
        self.queues[car.lane].retain(|driver| Entity::IDS + u64::from(driver.id) != car.id);
        self.reckonings.remove(self.lanes[car.lane].zone(), (car.id - Entity::IDS) as u32);
    }

    /// A lane to go on to: by chance, but rather a straight one, an empty one, and one in a part of the city that has lost
    /// cars. That keeps the traffic as spread out as it began.
    fn choose(&mut self, lane: usize) -> usize {
        // No car comes out of a lane that waits, so if cars went into one the streets in view would drain.
        let awake = |next: &usize| self.zones.is_awake(&self.lanes[*next]);
        let any = !self.lanes.after(lane).any(|next| awake(&next));
        let back = self.lanes[lane].opposite;
        if any && self.lanes[back].access.open && awake(&back) {
            return back;
        }
        let mut rng = self.rng.clone();
        let choices = self.lanes.after(lane).filter(|next| any || awake(next));
        let cost = |next: usize| {
            let to = &self.lanes[next];
            self.queues[next].len() as f64 / to.length_m * SPACING_M - to.way.dot(self.lanes[lane].way)
                + 0.4 * self.standing_in(next) as f64
                + 2.0 * (1.0 - self.busyness(next))
                + 0.25 * f64::from(self.zones.surplus(to))
                // A junction of five roads lets far fewer cars through than one of four.
                + 2.5 * f64::from(to.roads_at_end > 4)
        };
        let costs = choices.map(|next| (cost(next) + 2.5 * rng.f64(), next));
        let cheapest = costs.min_by(|a, b| a.0.total_cmp(&b.0));
        self.rng = rng;
        cheapest.map_or(lane, |cheapest| cheapest.1)
    }

    fn car(&self, lane: usize, driver: &Driver, time_s: f64) -> Car {
        let (along_m, of) =
            (driver.along_m + driver.speed_m_s * (time_s - driver.at_s).min(STALE_S), &self.lanes[lane]);
        let (position, way) = match along_m {
            ..0.0 => self.lanes.turn(driver.came_from, lane, 1.0 + along_m / self.lanes.turn_m(driver.came_from, lane)),
            _ if along_m > of.length_m => self.lanes.past_end([lane, driver.next], along_m - of.length_m),
            _ => (of.start.lerp(of.end, along_m / of.length_m), of.end - of.start),
        };
        let aside_m = driver.passing.aside_m(along_m - driver.along_m);
        Car {
            id: Entity::IDS + u64::from(driver.id),
            position: position + lifted(flat(way).normalize_or_zero().perp() * self.lanes.side * aside_m, 0.0),
            way: way.normalize_or(DVec3::X),
            speed_m_s: driver.speed_m_s,
            rolled_m: driver.rolled_m + along_m - driver.along_m,
            lane,
        }
    }

    pub fn lanes(&self) -> &Lanes {
        &self.lanes
    }

    /// For an autopilot: asks for a junction, or holds it if `cleared` already. Returns whether it may go.
    pub fn cross(&mut self, turn: Turn, cleared: bool) -> bool {
        if cleared {
            self.junctions.hold(&self.lanes, turn, Claim::new(self.now_s, NEAR_STEPS));
        }
        cleared || self.junctions.ask(&self.lanes, turn, Claim::new(self.now_s, NEAR_STEPS))
    }

    /// For an autopilot that will not stop: takes a junction, and lets the cars ahead of it through whatever the signal.
    pub fn barge(&mut self, turn: Turn) {
        self.junctions.force(&self.lanes, turn, Claim::new(self.now_s, NEAR_STEPS));
    }

    /// For an autopilot that is kept waiting on a map: while its lane has the green, that lane goes first.
    pub fn give_way_to(&mut self, turn: Turn) {
        if self.lanes.is_mapped && is_green(&self.lanes[turn[0]], self.now_s) {
            self.barge(turn);
        }
    }

    fn period_of(&self, lane: usize) -> usize {
        self.zones.period(&self.lanes[lane]).unwrap_or(FAR_STEPS)
    }

    /// Traffic moves around `watchers`, and `obstacles` are what near cars must brake for.
    pub fn step(&mut self, step: u64, watchers: impl Iterator<Item = DVec2>, obstacles: &[DVec3]) {
        self.now_s = step as f64 * STEP_S;
        self.reserved.retain(|reserved| reserved.2 > self.now_s);
        self.zones.watchers.clear();
        self.zones.watchers.extend(watchers);
        self.follow_watchers();
        let streets = self.zones.due(step).filter(|&lane| !self.lanes[lane].road.is(RoadKind::Highway));
        // The far period is a multiple of the near one.
        let highway = self.zones.highway.iter().enumerate().skip(step as usize % NEAR_STEPS).step_by(NEAR_STEPS);
        let highway = highway.filter(|&(place, &lane)| {
            place % FAR_STEPS == step as usize % FAR_STEPS || self.zones.period(&self.lanes[lane]) == Some(NEAR_STEPS)
        });
        self.due.extend(streets.chain(highway.map(|(_, &lane)| lane)));
        while let Some(lane) = self.due.pop() {
            if self.queues[lane].is_empty() {
                continue;
            }
            let Lane { start, length_m, .. } = self.lanes[lane];
            let period = self.period_of(lane);
            let watchful = obstacles.iter().any(|spot| spot.distance_squared(start) < (length_m + 90.0).powi(2));
            for place in 0..self.queues[lane].len() {
                self.drive(lane, place, if watchful { obstacles } else { &[] }, period);
            }
            while let Some(driver) =
                self.queues[lane].pop_front_if(|driver| driver.cleared && driver.along_m > length_m)
            {
                let (along_m, next) =
                    (driver.along_m - length_m - self.lanes.turn_m(lane, driver.next), self.choose(driver.next));
                // Its next update is that of its new lane.
                self.junctions.hold(
                    &self.lanes,
                    [lane, driver.next],
                    Claim::new(self.now_s, self.period_of(driver.next)),
                );
                self.transfer([lane, driver.next], Driver { along_m, came_from: lane, next, cleared: false, ..driver });
            }
            self.unblock(lane, step);
        }
    }
}
