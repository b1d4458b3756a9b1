//! The autopilots of the jet and the helicopter. Both keep above the tallest thing on their way.

use super::axis;
use crate::sim::{Controls, RoadGraph, Vehicle, controls::bank, jet::Jet};
use crate::space::{direction, flat, heading_of, shortest_turn};
use glam::DVec2;
use std::f64::consts::FRAC_PI_2;

const JET_BANK_MAX: f64 = 1.15;
/// The jet turns back once the city's edge is this close ahead, which is more than the radius of its turn.
const JET_EDGE_M: f64 = 800.0;
const SIGHTS: [&str; 5] = ["bridge", "downtown", "highway", "harbour", "helipad"];
/// The helicopter has reached a sight once it is this near.
const REACHED_M: f64 = 120.0;

#[derive(Default)]
pub struct Flight {
    goal: Option<DVec2>,
    goals_reached: usize,
}

fn place(road_graph: &RoadGraph, name: &str) -> DVec2 {
    road_graph.metadata.place(name).map_or(road_graph.area.centre(), |place| flat(place.position))
}

/// In a hamlet it could be at all the sights at once, and would hover there. So it flies round them instead.
fn sight(road_graph: &RoadGraph, number: usize) -> DVec2 {
    let (sights, downtown) = (SIGHTS.map(|name| place(road_graph, name)), place(road_graph, "downtown"));
    match sights.iter().all(|sight| sight.distance(downtown) < 2.0 * REACHED_M) {
        true => downtown + direction(number as f64 * FRAC_PI_2) * 3.0 * REACHED_M,
        false => sights[number % SIGHTS.len()],
    }
}

impl Flight {
    /// Flies straight on to the edge of the city, and from there back past one side of downtown or the other.
    pub fn fly_jet(&mut self, jet: &Jet, vehicle: &Vehicle, road_graph: &RoadGraph) -> Controls {
        let (spot, speed_m_s, heading) = (flat(vehicle.pose.position), vehicle.velocity.length(), vehicle.heading());
        if vehicle.is_grounded() {
            return Controls {
                throttle: 1.0,
                pitch: f32::from(speed_m_s > f64::from(jet.stall_m_s) * 1.25),
                ..Controls::default()
            };
        }
        if self.goal.is_none() && !road_graph.area.contains(spot + direction(heading) * JET_EDGE_M) {
            let side = if self.goals_reached.is_multiple_of(2) { 1.0 } else { -1.0 };
            let downtown = place(road_graph, "downtown");
            self.goal =
                Some(downtown + (downtown - spot).normalize_or_zero().perp() * side * road_graph.area.size().x * 0.07);
        }
        let turn = self.goal.map_or(0.0, |goal| shortest_turn(heading, heading_of(goal - spot)));
        if self.goal.is_some_and(|goal| turn.abs() < 0.03 || goal.distance(spot) < 400.0) {
            (self.goal, self.goals_reached) = (None, self.goals_reached + 1);
        }
        let looks = [0.0, 0.3, 0.6].map(|share| direction(heading + turn.clamp(-1.5, 1.5) * share));
        let top_m = looks.map(|way| road_graph.top_m(spot, spot + way * 1300.0, 60.0)).into_iter().fold(0.0, f64::max);
        let below_m = (top_m + 55.0).max(150.0) - vehicle.pose.position.y;
        // It gives up height for speed before it stalls, and does not bank hard near the ground.
        let climb = (below_m / 280.0).clamp(-0.1, ((speed_m_s - 55.0) / 70.0).clamp(0.02, 0.45));
        let bank_max = JET_BANK_MAX * ((speed_m_s - 60.0) / 40.0).min(vehicle.pose.position.y / 80.0).clamp(0.0, 1.0);
        Controls {
            throttle: 1.0,
            pitch: axis((climb - vehicle.velocity.y / speed_m_s.max(1.0)) * 2.5),
            roll: axis(
                ((turn * 2.5).clamp(-bank_max, bank_max) - f64::from(bank(vehicle.pose.rotation.as_quat()))) * 1.2,
            ),
            ..Controls::default()
        }
    }

    /// Visits the named places in turn, slowing down whenever it has to climb first.
    pub fn fly_heli(&mut self, vehicle: &Vehicle, road_graph: &RoadGraph) -> Controls {
        let (spot, goal) = (flat(vehicle.pose.position), sight(road_graph, self.goals_reached));
        self.goals_reached += usize::from(goal.distance(spot) < REACHED_M);
        let (turn, drift) = (shortest_turn(vehicle.heading(), heading_of(goal - spot)), flat(vehicle.velocity));
        let below_m = |end: DVec2| road_graph.top_m(spot, end, 15.0) - vehicle.pose.position.y;
        let soon_m = below_m(spot + drift * 3.5).max(below_m(spot + direction(vehicle.heading()) * 40.0));
        let later_m =
            soon_m.max(below_m(spot + (goal - spot).clamp_length_max(500.0))).max(below_m(spot + drift * 8.0));
        let wanted_m_s = if soon_m > -8.0 { 0.0 } else { 48.0 * (1.0 - turn.abs()).max(0.0) };
        Controls {
            lift: axis((later_m + 35.0) / 15.0).max(-0.4),
            steer: axis(turn * 1.5),
            pitch: axis((drift.dot(direction(vehicle.heading())) - wanted_m_s) / 10.0),
            ..Controls::default()
        }
    }
}
