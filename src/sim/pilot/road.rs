//! The car's autopilot: it picks a way through the road graph a few junctions ahead, and chases a point on it.

use super::axis;
use crate::pack::{Road, RoadKind};
use crate::sim::traffic::{Lane, Turn};
use crate::sim::{Controls, Life, Phase, RoadGraph, STEP_S, Vehicle, car::Car};
use crate::space::{direction, flat, nearest_on_line};
use glam::DVec2;
use std::collections::VecDeque;

const CRUISE_M_S: f64 = 26.0;
const CORNER_M_S: f64 = 5.5;
const BRAKE_M_S2: f64 = 5.0;
const POINTS_AHEAD: usize = 12;
/// From its middle to that of a car that it waits behind.
const QUEUE_M: f64 = 8.0;
const STUCK_S: f64 = 4.0;

#[derive(Default)]
pub struct Drive {
    /// Along the lane, from the point last passed.
    points: VecDeque<DVec2>,
    /// The road that starts at the last point.
    road: Option<Road>,
    /// The junctions on the way: each one's turn, and whether it has been granted.
    stops: VecDeque<(Turn, bool)>,
    junctions: u64,
    stuck_s: f64,
}

impl Drive {
    pub fn steer(&mut self, car: &Car, vehicle: &Vehicle, road_graph: &RoadGraph, life: &mut Life) -> Option<Controls> {
        let (spot, speed_m_s) = (flat(vehicle.pose.position), flat(vehicle.velocity).length());
        self.plan(vehicle, road_graph, life);
        // A corner is cut, so it counts as passed once the car is nearer to the road after it.
        let gap_m = |from: DVec2, to: DVec2| nearest_on_line(from, to, spot).distance(spot);
        while self.points.len() > 3 && gap_m(self.points[1], self.points[2]) <= gap_m(self.points[0], self.points[1]) {
            self.points.pop_front();
        }
        let (mut at, mut gone_m) = (nearest_on_line(self.points[0], self.points[1], spot), 0.0);
        let (aim_m, mut aim, mut limit_m_s) = (4.0 + 0.35 * speed_m_s, None, CRUISE_M_S);
        for index in 1..self.points.len() - 1 {
            let [before, point, after] = [index - 1, index, index + 1].map(|index| self.points[index]);
            if gone_m + at.distance(point) >= aim_m {
                aim.get_or_insert(at.move_towards(point, aim_m - gone_m));
            }
            (at, gone_m) = (point, gone_m + at.distance(point));
            let bend = (point - before).angle_to(after - point).abs();
            let corner_m_s = CORNER_M_S + CRUISE_M_S * (1.0 - bend / 0.8).max(0.0).powi(2);
            limit_m_s = limit_m_s.min((corner_m_s.powi(2) + 2.0 * BRAKE_M_S2 * (gone_m - 8.0).max(0.0)).sqrt());
        }
        let (toward, chassis) = (aim.unwrap_or(at) - spot, &vehicle.kind.design().chassis);
        let off = direction(vehicle.heading()).angle_to(toward);
        let wheels =
            (2.0 * f64::from(chassis.wheelbase_m()) * off.clamp(-1.5, 1.5).sin() / toward.length().min(aim_m)).atan();
        let limit_m_s = limit_m_s.min(CORNER_M_S + CRUISE_M_S * (1.0 - off.abs() / 0.4).max(0.0));

        let room_m = self.room_m(vehicle, life);
        let limit_m_s = limit_m_s.min((2.0 * BRAKE_M_S2 * room_m.max(0.0)).sqrt().min(room_m.max(0.0) * 1.1));

        let stuck = speed_m_s < 0.5 && limit_m_s > 2.0 && vehicle.phase == Phase::Free && !vehicle.frozen;
        self.stuck_s = if stuck { self.stuck_s + STEP_S } else { 0.0 };
        (self.stuck_s < STUCK_S).then(|| Controls {
            throttle: if limit_m_s.max(speed_m_s) < 0.6 { 0.0 } else { axis((limit_m_s - speed_m_s) * 0.6) },
            steer: axis(wheels / f64::from(car.lock(chassis, speed_m_s as f32))),
            ..Controls::default()
        })
    }

    /// How far it may go before it must stop, for a car on its path or for a junction that it has not been granted.
    fn room_m(&mut self, vehicle: &Vehicle, life: &mut Life) -> f64 {
        let (position, speed_m_s) = (vehicle.pose.position, vehicle.velocity.length());
        let (spot, nose) = (flat(position), direction(vehicle.heading()));
        let on_path = |at: DVec2| {
            self.points
                .iter()
                .zip(self.points.iter().skip(1))
                .take(4)
                .any(|(a, b)| nearest_on_line(*a, *b, at).distance(at) < 2.2)
        };
        let level = life
            .near
            .iter()
            .filter(|car| (car.position.y - position.y).abs() < 4.0 + car.position.distance(position) * 0.05);
        let ahead = level.map(|car| flat(car.position) - spot).filter(|&offset| {
            let in_front = offset.dot(nose) < 9.0 && offset.perp_dot(nose).abs() < 2.0;
            offset.dot(nose) > 0.0 && offset.length() < 100.0 && (in_front || on_path(spot + offset))
        });
        let car_m = ahead.map(|offset| offset.length() - QUEUE_M).fold(f64::INFINITY, f64::min);
        if !life.settings.traffic {
            self.stops.clear();
        }
        let Some((turn, cleared)) = self.stops.front_mut() else { return car_m };
        let &Lane { end, way, junction_m, .. } = life.traffic.lane(turn[0]);
        let (ahead_m, away_m) = ((flat(end) - spot).dot(way), flat(end).distance(spot));
        let stop_m = if ahead_m > 0.0 { away_m } else { -away_m };
        if *cleared
            || (stop_m < speed_m_s.powi(2) / (2.0 * BRAKE_M_S2) + speed_m_s * 0.3 + 4.0 && car_m + QUEUE_M > stop_m)
        {
            // Past the line, it is committed whatever the signal says.
            *cleared = life.traffic.cross(*turn, *cleared || stop_m < -2.0);
        }
        let room_m = if *cleared { car_m } else { car_m.min(stop_m - 0.5) };
        if stop_m < -junction_m * 1.5 {
            self.stops.pop_front();
        }
        room_m
    }

    fn plan(&mut self, vehicle: &Vehicle, road_graph: &RoadGraph, life: &Life) {
        let mut road = *self.road.get_or_insert_with(|| {
            let (road, _) = road_graph.nearest_lane(vehicle.pose.position, vehicle.heading());
            self.points.push_back(flat(road_graph.lane(&road, 0.0)));
            road
        });
        while self.points.len() < POINTS_AHEAD {
            let next = self.choose(road_graph, &road);
            self.stops.extend(life.traffic.turn(&road, &next).map(|turn| (turn, false)));
            let (end, start) = (flat(road_graph.lane(&road, 1.0)), flat(road_graph.lane(&next, 0.0)));
            let (way, next_way) = (road_graph.way(&road), road_graph.way(&next));
            if way.perp_dot(next_way).abs() > 0.4 {
                self.points.push_back(end + way * (start - end).perp_dot(next_way) / way.perp_dot(next_way));
            } else if end.distance(start) < 3.0 && way.dot(next_way) > 0.0 {
                self.points.push_back(end.midpoint(start));
            } else {
                self.points.extend([end - way * 3.0, start + next_way * 3.0]);
            }
            road = next;
        }
        self.road = Some(road);
    }

    /// Mostly straight on, and away from sharp turns, dead ends, and roads whose lanes do not line up with these.
    fn choose(&mut self, road_graph: &RoadGraph, road: &Road) -> Road {
        self.junctions += 1;
        let mut rng = fastrand::Rng::with_seed(self.junctions << 32 | u64::from(road.ends[1]));
        let mut cost = |next: &Road| {
            let bend = road_graph.way(road).angle_to(road_graph.way(next)).abs();
            let awkward = [RoadKind::Alley, RoadKind::Boulevard, RoadKind::Ramp].iter().any(|&kind| next.is(kind));
            // Signals and left turns mean waiting, which makes a dull tour.
            let left = road_graph.way(road).perp_dot(road_graph.way(next)) < -0.3;
            let slow = f64::from(left) * 0.4 + f64::from(next.is(RoadKind::Avenue)) * 0.7;
            let dead_end = road_graph.exits(next.ends[1]).len() < 2;
            rng.f64()
                + slow
                + 0.12 * bend
                + 2.0 * f64::from(awkward)
                + 3.0 * bend * f64::from(bend > 1.9)
                + 6.0 * f64::from(dead_end)
        };
        let costs = road_graph.exits(road.ends[1]).iter().map(|next| (cost(next), *next));
        costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("the road back is always an exit").1
    }
}
