//! Where a car's camera may be in the next seconds: along its road, and round each corner that it could take. This
//! knows the roads and how the car is moving, and nothing of where its driver means to go.

use super::{POSES_MAX, Pose, Tracked};
use crate::space::{direction, flat, heading_of, lifted, nearest_on_line, shortest_turn};
use glam::{DVec2, DVec3};

/// A car that stands may pull away.
const SPEED_MIN_M_S: f64 = 10.0;
/// A car is on a road while it is within this of its edge, and is going about its way.
const VERGE_M: f64 = 4.0;
const ALONG_MIN: f64 = 0.6;
/// Off the road, it looks through all the roads within this distance, this often.
const SEARCH_M: f64 = 300.0;
const SEARCH_EVERY_S: f64 = 0.3;
/// How far into a side street its first view is from.
const CORNER_M: f64 = 4.0;
/// A sharper change of heading than this is a turn off the road.
const BEND_MAX: f64 = 0.5;
/// A car takes a corner at no more than this, and brakes for it no harder than that.
const CORNER_M_S: f64 = 14.0;
const BRAKING_M_S2: f64 = 9.0;
/// A car that slows or turns by this much in a second means to.
const SLOWING_M_S2: f64 = 2.0;
const STEERING: f64 = 0.15;
/// Once the car has begun to turn, all of the view that it is turning to is loaded, this far ahead.
const TURN_LEAD_S: f64 = 0.5;

/// A straight piece of road, in one direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Road {
    /// The junctions that it runs from and to.
    pub ends: [u32; 2],
    /// From its middle to its edge.
    pub half_width_m: f32,
    /// How far to the right of its middle a car drives.
    pub lane_m: f32,
}

/// A graph of roads.
pub struct Roads {
    junctions: Vec<DVec3>,
    /// In the order of the junctions that they leave.
    roads: Vec<Road>,
}

impl Roads {
    /// A road that can be driven both ways is listed twice. One with an end that is not among `junctions` is left out.
    pub fn new(junctions: Vec<DVec3>, mut roads: Vec<Road>) -> Self {
        roads.retain(|road| road.ends.iter().all(|&end| (end as usize) < junctions.len()));
        roads.sort_by_key(|road| road.ends[0]);
        Self { junctions, roads }
    }

    fn exits(&self, junction: u32) -> impl Iterator<Item = &Road> {
        let first = self.roads.partition_point(|road| road.ends[0] < junction);
        self.roads[first..].iter().take_while(move |road| road.ends[0] == junction)
    }

    fn ends(&self, road: &Road) -> [DVec3; 2] {
        road.ends.map(|end| self.junctions[end as usize])
    }

    fn way(&self, road: &Road) -> DVec2 {
        let [from, to] = self.ends(road);
        flat(to - from).normalize_or(DVec2::X)
    }

    /// How far `position` is from the middle of a road, if it is on it and going its way.
    fn offset_m(&self, road: &Road, position: DVec3, heading: f64) -> Option<f64> {
        let [from, to] = self.ends(road);
        let offset_m = nearest_on_line(flat(from), flat(to), flat(position)).distance(flat(position));
        let is_level = (from.y.min(to.y) - 4.0..from.y.max(to.y) + 4.0).contains(&position.y);
        let is_along = self.way(road).dot(direction(heading)) > ALONG_MIN;
        (offset_m < f64::from(road.half_width_m) + VERGE_M && is_level && is_along).then_some(offset_m)
    }

    /// The one of `roads` that a car is on.
    fn nearest<'a>(&self, roads: impl Iterator<Item = &'a Road>, position: DVec3, heading: f64) -> Option<Road> {
        let on = roads.filter_map(|road| Some((*road, self.offset_m(road, position, heading)?)));
        on.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(road, _)| road)
    }
}

/// Follows one car from plan to plan.
#[derive(Default)]
pub(super) struct RoadFollower {
    road: Option<Road>,
    searched_s: Option<f64>,
    /// The car's speed at the last plan, and when that was.
    last: Option<(f64, f64)>,
    /// Roads still to follow, each with how far off its start is and the odds that the car takes it.
    open: Vec<(Road, f64, f64)>,
}

/// The odds that a car turns by `turn` at a junction that is `at_m` ahead, where it could also go straight on.
fn odds_of_turning_off(car: &Tracked, is_slowing: bool, turn: f64, at_m: f64) -> f64 {
    let can_slow_down = car.source.speed_m_s().powi(2) - CORNER_M_S.powi(2) <= 2.0 * BRAKING_M_S2 * at_m.max(0.0);
    match car.motion.car.rate * turn.signum() {
        toward if toward > STEERING => 0.8,
        toward if toward < -STEERING || !can_slow_down => 0.02,
        _ if is_slowing => 0.4,
        _ => 0.15,
    }
}

impl RoadFollower {
    /// Adds nothing to `poses` unless the source is a car on a road.
    pub fn predict(&mut self, roads: &Roads, car: &Tracked, lead_s: f64, now_s: f64, poses: &mut Vec<Pose>) {
        let (position, velocity) = (car.source.position, car.source.velocity);
        let Some((camera, nose)) = car.source.camera.zip(car.source.car_heading) else { return self.forget() };
        let heading = if car.source.speed_m_s() > 2.0 { heading_of(flat(velocity)) } else { nose };
        let Some(road) = self.find_road(roads, position, heading, now_s) else { return };

        let lag = shortest_turn(camera.heading(), nose).clamp(-BEND_MAX, BEND_MAX);
        let turn = lag + (car.motion.car.rate * TURN_LEAD_S).clamp(-1.0, 1.0);
        poses.push(Pose::after(&camera, camera.position + velocity * TURN_LEAD_S, turn, TURN_LEAD_S));

        let speed_m_s = car.source.speed_m_s().max(SPEED_MIN_M_S);
        let (reach_m, eye_m) = (speed_m_s * lead_s, camera.position.y - position.y + 1.0);
        let last = self.last.replace((car.source.speed_m_s(), now_s));
        let is_slowing = last.is_some_and(|(was, at_s)| was - car.source.speed_m_s() > SLOWING_M_S2 * (now_s - at_s));
        self.open.clear();
        self.open.push((road, -flat(position - roads.ends(&road)[0]).dot(roads.way(&road)), 1.0));
        let mut next = 0;
        while let Some(&(road, start_m, odds)) = self.open.get(next).filter(|_| poses.len() + 2 <= POSES_MAX) {
            let ([from, to], way) = (roads.ends(&road), roads.way(&road));
            let (length_m, turn) = (from.distance(to).max(1.0), shortest_turn(heading, heading_of(way)));
            let corner_m = (next > 0).then_some(start_m + CORNER_M);
            let farthest_m = Some(reach_m.min(start_m + length_m)).filter(|&at_m| Some(at_m) > corner_m);
            for at_m in corner_m.into_iter().chain(farthest_m) {
                let eye =
                    from.lerp(to, (at_m - start_m) / length_m) + lifted(way.perp() * f64::from(road.lane_m), eye_m);
                poses.push(Pose { odds, ..Pose::after(&camera, eye, turn, at_m.max(0.0) / speed_m_s) });
            }
            if start_m + length_m < reach_m {
                let (end_m, onward) =
                    (start_m + length_m, || roads.exits(road.ends[1]).filter(|exit| exit.ends[1] != road.ends[0]));
                let turn_to = |exit: &Road| shortest_turn(heading_of(way), heading_of(roads.way(exit)));
                let goes_on = onward().any(|exit| turn_to(exit).abs() <= BEND_MAX);
                let odds_of = |exit: &Road| match turn_to(exit) {
                    turn if turn.abs() <= BEND_MAX || onward().count() == 1 => 1.0,
                    turn if goes_on => odds_of_turning_off(car, is_slowing, turn, end_m),
                    turn => odds_of_turning_off(car, true, turn, f64::INFINITY),
                };
                self.open.extend(onward().map(|&exit| (exit, end_m, odds * odds_of(&exit))));
            }
            next += 1;
        }
    }

    fn forget(&mut self) {
        (self.road, self.searched_s) = (None, None);
    }

    /// It tries the roads that meet the last one, and only now and then the whole world's.
    fn find_road(&mut self, roads: &Roads, position: DVec3, heading: f64, now_s: f64) -> Option<Road> {
        let meeting = self.road.into_iter().flat_map(|road| road.ends).flat_map(|end| roads.exits(end));
        let had_one = self.road.is_some();
        self.road = roads.nearest(meeting, position, heading);
        if self.road.is_none() && (had_one || self.searched_s.is_none_or(|at_s| now_s >= at_s + SEARCH_EVERY_S)) {
            let near = roads.roads.iter().filter(|road| roads.ends(road)[0].distance(position) < SEARCH_M);
            (self.road, self.searched_s) = (roads.nearest(near, position, heading), Some(now_s));
        }
        self.road
    }
}
