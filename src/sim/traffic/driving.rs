//! How fast one car goes: for the car ahead, a bend, an obstacle and the junction that it comes to.

use super::junctions::Claim;
use super::passing::{OBSTACLE_GAP_M, PASSING_M_S, Passing};
use super::{Driver, NEAR_M, STALE_S, Traffic, is_green};
use crate::space::{flat, lifted};
use glam::{DVec2, DVec3};

/// From one car's middle to the next one's, in a queue.
const QUEUE_M: f64 = 7.0;
const LOOK_AHEAD_M: f64 = 40.0;
/// From its path to the middle of a car that is in its way.
const OBSTACLE_ASIDE_M: f64 = 2.1;
const PULL_M_S2: f64 = 2.8;
const BRAKE_M_S2: f64 = 4.0;
const TURN_M_S: f64 = 7.0;
/// A car stops with its middle this far short of someone who is within so much of its path.
const WALKER_GAP_M: f64 = 3.5;
const WALKER_ASIDE_M: f64 = 1.7;
/// A wide turn is taken fast enough to be over in this time, or it would use up the other road's green.
const TURN_S: f64 = 4.5;

/// The speed from which there is just room to stop in `gap_m`, allowing for the time between updates.
fn stopping_m_s(gap_m: f64) -> f64 {
    (2.0 * BRAKE_M_S2 * gap_m.max(0.0)).sqrt().min(gap_m.max(0.0) * 1.2)
}

impl Traffic {
    /// The cars that left the same lane before `driver` and are still in the junction, each with the gap to it. Their
    /// ways part only slowly, so one that goes straight on must follow one that slows to turn.
    fn crossing_ahead(&self, lane: usize, driver: Driver) -> impl Iterator<Item = (f64, Driver)> {
        let from = if driver.along_m < 0.0 { driver.came_from } else { lane };
        let theirs = self.lanes.after(from).filter(move |&to| to != lane).flat_map(move |to| {
            let crossing = self.queues[to].iter().rev().take_while(|other| other.along_m < 0.0);
            // One that has turned into a lane that waits would block the junction for as long as that does.
            let moving = move |other: &&Driver| self.now_s - other.at_s < STALE_S;
            crossing.filter(move |other| other.came_from == from).filter(moving).map(move |other| (to, *other))
        });
        theirs.filter_map(move |(to, other)| {
            let [own, theirs] =
                [(lane, driver), (to, other)].map(|(lane, car)| self.car(lane, &car, self.now_s).position);
            let gone_m = |position: DVec3| position.distance(self.lanes[from].end);
            (from == lane || gone_m(own) < gone_m(theirs)).then_some((own.distance(theirs), other))
        })
    }

    /// The next car past an empty lane that starts `gap_m` off, with the gap to it. A map's bends are many short lanes.
    fn beyond(&self, mut lane: usize, mut gap_m: f64) -> Option<(f64, Driver)> {
        while self.lanes.is_mapped && gap_m + self.lanes[lane].length_m < LOOK_AHEAD_M {
            let mut onward = self.lanes.after(lane);
            let next = onward.next().filter(|_| onward.next().is_none())?;
            (gap_m, lane) = (gap_m + self.lanes[lane].length_m + self.lanes.turn_m(lane, next), next);
            if let Some(tail) = self.queues[lane].back() {
                return Some((gap_m + tail.along_m, *tail));
            }
        }
        None
    }

    /// How far along its path it would come to `spot`. In a turn or a bend, what lies straight ahead may be waiting in
    /// the other lane, and the two would then wait for each other.
    fn room_on_path_m(&self, lane: usize, driver: &Driver, spot: DVec3) -> Option<f64> {
        let (of, next) = (&self.lanes[lane], &self.lanes[driver.next]);
        let turn_end_m = of.length_m + self.lanes.turn_m(lane, driver.next);
        let at = |ahead_m: f64| match driver.along_m + ahead_m {
            along_m if along_m > turn_end_m => next.start + lifted(next.way * (along_m - turn_end_m), 0.0),
            along_m => self.car(lane, &Driver { along_m, passing: Passing::default(), ..*driver }, self.now_s).position,
        };
        let is_met = |at: DVec3| flat(at - spot).length() < OBSTACLE_ASIDE_M && (at.y - spot.y).abs() < 3.0;
        let apart_m = at(0.0).distance(spot);
        // It is no nearer along the path than in a straight line. What is beside it already is best left behind.
        let first = (apart_m - OBSTACLE_ASIDE_M).max(2.0) as u32;
        let met_m = (first..LOOK_AHEAD_M as u32).map(f64::from).find(|&ahead_m| is_met(at(ahead_m)))?;
        Some(met_m + flat(at(met_m) - spot).length())
    }

    /// How far along its path, through the next junction, it would come to someone.
    fn walker_ahead_m(&self, lane: usize, driver: &Driver) -> Option<f64> {
        let of = &self.lanes[lane];
        let is_near = |spot: &DVec2| spot.distance(flat(of.start)) < of.length_m + NEAR_M;
        self.zones.watchers.iter().find(|spot| !self.walkers.is_empty() && is_near(spot))?;
        let at = |ahead_m: f64| {
            self.car(lane, &Driver { along_m: driver.along_m + ahead_m, ..*driver }, self.now_s).position
        };
        let reach_m = WALKER_GAP_M + 3.0 + driver.speed_m_s.powi(2) / (2.0 * BRAKE_M_S2);
        let (reach_m, own) =
            (reach_m.min(of.length_m + self.lanes.turn_m(lane, driver.next) - driver.along_m), at(0.0));
        let near =
            self.walkers.iter().filter(|walker| walker.distance_squared(own) < (reach_m + WALKER_ASIDE_M).powi(2));
        // Someone who is beside it already is best left behind.
        let steps_m = || (2..).map(|step| 1.5 * f64::from(step)).take_while(|&ahead_m| ahead_m < reach_m);
        near.filter_map(|walker| steps_m().find(|&ahead_m| at(ahead_m).distance(*walker) < WALKER_ASIDE_M))
            .reduce(f64::min)
    }

    pub(super) fn drive(&mut self, lane: usize, place: usize, obstacles: &[DVec3], period: usize) {
        let claim = Claim::new(self.now_s, period);
        let (mut driver, now_s, of) = (self.queues[lane][place], self.now_s, &self.lanes[lane]);
        let dt_s = (now_s - std::mem::replace(&mut driver.at_s, now_s)).min(STALE_S);
        driver.along_m += driver.speed_m_s * dt_s;
        driver.rolled_m += driver.speed_m_s * dt_s;
        let (left_m, turn_m, tail) =
            (of.length_m - driver.along_m, self.lanes.turn_m(lane, driver.next), self.queues[driver.next].back());
        let leader = place.checked_sub(1).map(|ahead| self.queues[lane][ahead]);
        let ahead = leader
            .map(|leader| (leader.along_m - driver.along_m, leader))
            .or(tail.map(|tail| (left_m + turn_m + tail.along_m, *tail)))
            .or_else(|| self.beyond(driver.next, left_m + turn_m));
        let follow = |(gap_m, other): (f64, Driver)| {
            stopping_m_s(gap_m - QUEUE_M + other.speed_m_s.powi(2) / (4.0 * BRAKE_M_S2))
        };
        let is_crossing = driver.along_m < 0.0 || (leader.is_none() && (driver.cleared || left_m < 2.0 * QUEUE_M));
        let in_junction = is_crossing.then(|| self.crossing_ahead(lane, driver)).into_iter().flatten();
        let mut limit_m_s = in_junction.chain(ahead).map(follow).fold(of.limit_m_s, f64::min);

        let sharp = |a: usize, b: usize| self.lanes[a].way.dot(self.lanes[b].way) < 0.8;
        if driver.along_m < 0.0 && sharp(driver.came_from, lane) {
            limit_m_s = limit_m_s.min(TURN_M_S.max(self.lanes.turn_m(driver.came_from, lane) / TURN_S));
        } else if sharp(lane, driver.next) {
            limit_m_s = limit_m_s.min(TURN_M_S.max(turn_m / TURN_S).hypot(stopping_m_s(left_m)));
        }
        let heeds_obstacles = !obstacles.is_empty() || driver.passing.is_under_way();
        let car = heeds_obstacles.then(|| self.car(lane, &Driver { passing: Passing::default(), ..driver }, now_s));
        let room_m = |spot: &DVec3| car?.room_before(*spot);
        let in_the_way = obstacles.iter().filter_map(|spot| self.room_on_path_m(lane, &driver, *spot));
        let obstacle_m = in_the_way.fold(f64::INFINITY, f64::min);
        if let Some(car) = &car {
            // What stands in a queue is not passed: there would be nowhere to pull in.
            let has_room = ahead.is_none_or(|(gap_m, _)| gap_m > obstacle_m + 2.5 * QUEUE_M);
            let is_blocked = driver.speed_m_s < 0.5 && obstacle_m < OBSTACLE_GAP_M + 1.0 && has_room;
            driver.passing =
                self.pass(driver.id, driver.passing, car, obstacles, is_blocked, [driver.speed_m_s * dt_s, dt_s]);
        }
        let (of, reserved) = (&self.lanes[lane], self.reserved.iter().filter_map(|reserved| room_m(&reserved.1)));
        let blocked_m = if driver.passing.is_under_way() { f64::INFINITY } else { reserved.fold(obstacle_m, f64::min) };
        let passing_m_s = if driver.passing.is_under_way() { PASSING_M_S } else { f64::INFINITY };
        limit_m_s = limit_m_s.min(stopping_m_s(blocked_m - OBSTACLE_GAP_M)).min(passing_m_s);

        // A car goes into a junction only if there is room for it beyond, so that no queue ever blocks a crossing.
        if driver.along_m < -3.0 {
            self.junctions.hold(&self.lanes, [driver.came_from, lane], claim);
        }
        let is_next = leader.is_none_or(|leader| leader.cleared) && blocked_m > left_m;
        if driver.cleared && driver.speed_m_s > 0.1 {
            self.junctions.hold(&self.lanes, [lane, driver.next], claim);
        } else if is_next && left_m < driver.speed_m_s.powi(2) / (2.0 * BRAKE_M_S2) + driver.speed_m_s * 0.5 + 3.0 {
            let bound_there = self.queues[lane].iter().take(place).filter(|other| other.next == driver.next).count();
            let has_room =
                (self.queues[driver.next].len() + bound_there) as f64 * QUEUE_M < self.lanes[driver.next].length_m;
            driver.cleared = (has_room || !of.crossed) && self.junctions.ask(&self.lanes, [lane, driver.next], claim);
            // Sooner than hold up its queue, it goes another way.
            if !driver.cleared && is_green(of, now_s) && driver.speed_m_s < 1.0 && left_m >= 0.0 {
                driver.next = self.choose(lane);
            }
        } else {
            driver.cleared = false;
        }
        if !driver.cleared {
            limit_m_s = limit_m_s.min(stopping_m_s(left_m - 0.2));
        }
        limit_m_s = self
            .walker_ahead_m(lane, &driver)
            .map_or(limit_m_s, |ahead_m| limit_m_s.min(stopping_m_s(ahead_m - WALKER_GAP_M)));
        driver.speed_m_s = limit_m_s.min(driver.speed_m_s + PULL_M_S2 * dt_s);
        driver.standing_s = if driver.speed_m_s < 0.3 { driver.standing_s + dt_s } else { 0.0 };
        let was = std::mem::replace(&mut self.queues[lane][place], driver);
        if was.speed_m_s > 0.0 || driver.speed_m_s > 0.0 {
            self.reckon(lane, &driver, period);
        }
    }
}
