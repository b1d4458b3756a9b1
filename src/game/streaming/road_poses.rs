//! Where a car's camera may be in the next seconds: along its road, and round each corner that it could take. This
//! knows the roads and how the car is moving, and nothing of any route or autopilot.

use crate::pack::Road;
use crate::sim::{RoadGraph, Vehicle};
use crate::space::{Camera, direction, flat, heading_of, nearest_on_line, shortest_turn};
use crate::stream::{POSES_MAX, Pose};
use glam::DVec3;

/// A car that stands may pull away.
const SPEED_MIN_M_S: f64 = 10.0;
/// A car is on a road while it is within this of its edge, and is going about its way.
const VERGE_M: f64 = 4.0;
const ALONG_MIN: f64 = 0.6;
/// Off the road, it looks for one again every so many frames.
const SEARCH_FRAMES: u32 = 20;
/// How far into a side street its first view is from.
const CORNER_M: f64 = 4.0;

/// Most side streets are never taken, so only this much of the view down one is loaded on the chance.
const SIDE_STREET_M: f64 = 200.0;
const BEND_MAX: f64 = 0.5;
/// Once the car has begun to turn, all of the view that it is turning to is loaded, this far ahead.
const TURN_LEAD_S: f64 = 0.5;

#[derive(Default)]
pub(in crate::game) struct RoadPoses {
    road: Option<Road>,
    /// The car's, in the last frame.
    heading: Option<f64>,
    frames_to_search: u32,
    /// Roads still to follow, each with how far off its start is.
    open: Vec<(Road, f64)>,
    poses: Vec<Pose>,
}

/// How far `position` is from the middle of a road, if it is on it and going its way.
fn offset_m(graph: &RoadGraph, road: &Road, position: DVec3, heading: f64) -> Option<f64> {
    let [from, to] = graph.metadata.ends(road);
    let offset_m = nearest_on_line(flat(from), flat(to), flat(position)).distance(flat(position));
    let is_level = (from.y.min(to.y) - 4.0..from.y.max(to.y) + 4.0).contains(&position.y);
    (offset_m < f64::from(road.half_width_m) + VERGE_M
        && is_level
        && graph.way(road).dot(direction(heading)) > ALONG_MIN)
        .then_some(offset_m)
}

impl RoadPoses {
    /// Empty off the road.
    pub fn predict(&mut self, graph: &RoadGraph, car: &Vehicle, camera: &Camera, lead_s: f64, dt_s: f64) -> &[Pose] {
        let (position, speed_m_s) = (car.pose.position, flat(car.velocity).length());
        let heading = if speed_m_s > 2.0 { heading_of(flat(car.velocity)) } else { car.heading() };
        self.find_road(graph, position, heading);
        self.poses.clear();
        let turn = self.heading.replace(car.heading()).map_or(0.0, |before| shortest_turn(before, car.heading()));
        let Some(road) = self.road else { return &self.poses };
        let (speed_m_s, along_m) =
            (speed_m_s.max(SPEED_MIN_M_S), flat(position - graph.metadata.ends(&road)[0]).dot(graph.way(&road)));
        let (reach_m, above_m) = (speed_m_s * lead_s, camera.position.y - position.y);
        let turn = shortest_turn(camera.heading(), car.heading()).clamp(-BEND_MAX, BEND_MAX)
            + (turn / dt_s.max(1e-3) * TURN_LEAD_S).clamp(-1.0, 1.0);
        self.poses.push(Pose::after(camera, camera.position + car.velocity * TURN_LEAD_S, turn, TURN_LEAD_S));
        self.open.clear();
        self.open.push((road, -along_m));
        let mut next = 0;
        while let Some(&(road, start_m)) = self.open.get(next).filter(|_| self.poses.len() + 2 <= POSES_MAX) {
            let length_m = graph.lane(&road, 0.0).distance(graph.lane(&road, 1.0)).max(1.0);
            let turn = shortest_turn(heading, heading_of(graph.way(&road)));
            let corner_m = (next > 0).then_some(start_m + CORNER_M);
            for at_m in corner_m.into_iter().chain(
                [reach_m.min(start_m + length_m)]
                    .into_iter()
                    .filter(|&at_m| corner_m.is_none_or(|corner_m| at_m > corner_m)),
            ) {
                let eye = graph.lane(&road, (at_m - start_m) / length_m) + DVec3::Y * (above_m + 1.0);
                let mut pose = Pose::after(camera, eye, turn, at_m.max(0.0) / speed_m_s);
                pose.far_m = if turn.abs() > BEND_MAX { SIDE_STREET_M } else { pose.far_m };
                self.poses.push(pose);
            }
            let onward = graph
                .exits(road.ends[1])
                .iter()
                .filter(|exit| exit.ends[1] != road.ends[0] && start_m + length_m < reach_m);
            self.open.extend(onward.map(|&exit| (exit, start_m + length_m)));
            next += 1;
        }
        &self.poses
    }

    /// It tries the roads that meet the last one, and only now and then the whole city's.
    fn find_road(&mut self, graph: &RoadGraph, position: DVec3, heading: f64) {
        let nearest = |nodes: &mut dyn Iterator<Item = u32>| {
            let on = nodes
                .flat_map(|node| graph.exits(node))
                .filter_map(|road| Some((*road, offset_m(graph, road, position, heading)?)));
            on.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(road, _)| road)
        };
        self.road = self.road.and_then(|road| nearest(&mut road.ends.into_iter()));
        self.frames_to_search = self.frames_to_search.saturating_sub(1);
        if self.road.is_none() && self.frames_to_search == 0 {
            let is_near = |&node: &u32| graph.metadata.node(node).distance_squared(position) < 300.0 * 300.0;
            (self.road, self.frames_to_search) =
                (nearest(&mut (0..graph.metadata.nodes.len() as u32).filter(is_near)), SEARCH_FRAMES);
        }
    }
}
