//! The line that the car's autopilot follows: lanes, and the curves through the junctions between them.

use crate::pack::RoadKind;
use crate::sim::traffic::{Lane, Lanes, Turn};
use crate::space::flat;
use glam::{DVec2, DVec3};
use std::collections::VecDeque;
use std::ops::Range;

const POINT_EVERY_M: f64 = 1.5;
/// A search first looks at one point in so many.
const SEARCH_STRIDE: usize = 6;
/// From the car's middle to a kerb that it keeps clear of.
const KERB_M: f64 = 1.35;
/// The room to each side widens and narrows by this much for each metre along.
const TAPER: f64 = 0.22;
/// How near a turn's curve keeps to the corner of its two lanes. Traffic's is too tight for real tyres.
const CORNER_PULL: f64 = 0.74;

#[derive(Clone, Copy)]
pub struct Point {
    pub position: DVec3,
    pub way: DVec2,
    /// From the start of the path.
    pub at_m: f64,
    /// How far the car's middle can go to the left and to the right, and stay on the road.
    pub room_m: [f64; 2],
}

impl Point {
    /// The nearest to `aside_m` to its right that there is room for.
    pub fn within_room(&self, aside_m: f64) -> f64 {
        aside_m.clamp(-self.room_m[0], self.room_m[1])
    }
}

/// A junction where other roads cross.
pub struct Crossing {
    pub turn: Turn,
    pub at_m: Range<f64>,
    pub is_granted: bool,
}

pub struct Path {
    points: VecDeque<Point>,
    pub crossings: VecDeque<Crossing>,
    pub last_lane: usize,
}

fn room_m(lane: &Lane) -> [f64; 2] {
    let (half_m, lane_m) = (f64::from(lane.road.half_width_m) - KERB_M, f64::from(lane.road.lane_m));
    // A map's roads are measured without their parked cars.
    if lane.road.junction_m[0] > 0.0 {
        return [half_m + lane_m, half_m - lane_m].map(|room_m| room_m.max(0.0));
    }
    // A boulevard has the highway's piers and ramps down its middle.
    let left_m = if lane.road.is(RoadKind::Boulevard) { 1.8 } else { half_m + lane_m };
    // Along a street's kerbs, a gap between parked cars is a trap.
    if lane.road.is(RoadKind::Street) { [2.0 * lane_m + 0.1, 1.0] } else { [left_m, half_m - lane_m] }
}

impl Path {
    /// It starts at `from`, which is on the line of `lane`, at or before its start.
    pub fn new(lanes: &Lanes, lane: usize, from: DVec3) -> Self {
        let first = Point { position: from, way: lanes[lane].way, at_m: 0.0, room_m: room_m(&lanes[lane]) };
        let mut path = Self { points: [first].into(), crossings: VecDeque::new(), last_lane: lane };
        path.add_line(&lanes[lane]);
        path
    }

    pub fn end_m(&self) -> f64 {
        self.points[self.points.len() - 1].at_m
    }

    /// Goes on through the junction at its end, and along `next`.
    pub fn extend(&mut self, lanes: &Lanes, next: usize) {
        let (turn, start_m) = ([std::mem::replace(&mut self.last_lane, next), next], self.end_m());
        let [from, to] = turn.map(|lane| &lanes[lane]);
        let [left_m, right_m] = [room_m(from)[0], room_m(from)[1].min(room_m(to)[1])];
        // The inside of a bend is cut already. It may cross a junction on the wrong side of the road, but not turn there.
        let room_m = match from.way.perp_dot(to.way) {
            0.3.. => [left_m.min(1.0), right_m.min(0.5)],
            // Beyond a junction the kerb has parked cars, which would trap it.
            -0.3..0.3 if from.crossed => [left_m, right_m.min(1.0)],
            0.1..0.3 => [left_m, right_m.min(2.7)],
            ..-0.3 => [left_m.min(1.0), right_m],
            _ => [left_m, right_m],
        };
        let steps = (lanes.turn_m(turn[0], next) / POINT_EVERY_M).ceil();
        for step in 1..=steps as u32 {
            self.add(lanes.curve(turn, CORNER_PULL, f64::from(step) / steps).0, room_m);
        }
        self.crossings.extend(from.crossed.then(|| Crossing { turn, at_m: start_m..self.end_m(), is_granted: false }));
        self.add_line(to);
        for place in (1..self.points.len()).rev() {
            let after = self.points[place];
            self.points[place - 1].narrow_toward(&after);
        }
    }

    fn add_line(&mut self, lane: &Lane) {
        let from = self.points[self.points.len() - 1].position;
        let steps = (from.distance(lane.end) / POINT_EVERY_M).ceil().max(1.0);
        (1..=steps as u32).for_each(|step| self.add(from.lerp(lane.end, f64::from(step) / steps), room_m(lane)));
    }

    fn add(&mut self, position: DVec3, room_m: [f64; 2]) {
        let last = self.points[self.points.len() - 1];
        let step = flat(position - last.position);
        let mut point = Point { position, way: step.normalize_or(last.way), at_m: last.at_m + step.length(), room_m };
        point.narrow_toward(&last);
        self.points.push_back(point);
    }

    /// Forgets what lies before `at_m`.
    pub fn trim(&mut self, at_m: f64) {
        while self.points.len() > 2 && self.points[1].at_m < at_m {
            self.points.pop_front();
        }
    }

    pub fn at(&self, at_m: f64) -> Point {
        let point = self.points[self.points.partition_point(|point| point.at_m < at_m).min(self.points.len() - 1)];
        Point { position: point.position + crate::space::lifted(point.way * (at_m - point.at_m), 0.0), at_m, ..point }
    }

    /// The place within `range_m` that is nearest to `position`, and how far to its right that is.
    pub fn locate(&self, position: DVec3, range_m: Range<f64>) -> (Point, f64) {
        let [first, end] =
            [range_m.start, range_m.end].map(|at_m| self.points.partition_point(|point| point.at_m < at_m));
        let nearest_of = |places: Range<usize>, stride: usize| {
            let distances =
                places.step_by(stride).map(|place| (self.points[place].position.distance_squared(position), place));
            distances.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place)| place)
        };
        let about = nearest_of(first..end, SEARCH_STRIDE);
        let around =
            about.map_or(0..0, |at| at.saturating_sub(SEARCH_STRIDE).max(first)..(at + SEARCH_STRIDE).min(end));
        let nearest = &self.points[nearest_of(around, 1).unwrap_or(0)];
        let offset = flat(position - nearest.position);
        (Point { at_m: nearest.at_m + offset.dot(nearest.way), ..*nearest }, nearest.way.perp_dot(offset))
    }
}

impl Point {
    fn narrow_toward(&mut self, neighbour: &Self) {
        let slack_m = (self.at_m - neighbour.at_m).abs() * TAPER;
        self.room_m = [0, 1].map(|side| self.room_m[side].min(neighbour.room_m[side] + slack_m));
    }
}
