//! Which way the car's autopilot goes at each junction.

use crate::pack::RoadKind;
use crate::sim::traffic::{Lane, Lanes, Traffic};
use std::collections::BTreeSet;

/// A getaway looks for a corner once it has gone this far without one.
const STRAIGHT_MAX_M: f64 = 330.0;
/// How many junctions a getaway looks ahead, so as not to shut itself in among streets that it has used.
const LOOK_AHEAD: u32 = 3;
/// On a map, for each car that stands in a lane.
const QUEUE_COST: f64 = 1.0;
const DEAD_END_COST: f64 = 1e3;
const AVOIDED_COST: f64 = 2e3;

#[derive(Default)]
pub struct TurnChooser {
    junctions: u64,
    /// The streets that a getaway has used, each by the lower of its two lanes.
    used: BTreeSet<usize>,
    since_corner_m: f64,
}

fn street_of(lanes: &Lanes, lane: usize) -> usize {
    lane.min(lanes[lane].opposite)
}

fn is_corner(from: &Lane, to: &Lane) -> bool {
    from.way.dot(to.way) < 0.8
}

impl TurnChooser {
    /// It keeps to the turns that traffic makes, where there are any.
    pub fn choose(&mut self, traffic: &Traffic, lane: usize, getaway: bool, avoided: &BTreeSet<usize>) -> usize {
        let lanes = traffic.lanes();
        self.junctions += 1;
        self.used.extend(getaway.then(|| street_of(lanes, lane)));
        let from = &lanes[lane];
        let mut rng = fastrand::Rng::with_seed(self.junctions << 32 | u64::from(from.road.ends[1]));
        let mut cost = |next: usize| match getaway {
            true => 0.2 * rng.f64() + self.getaway_cost(lanes, [lane, next], self.since_corner_m, LOOK_AHEAD),
            false => rng.f64() + tour_cost(from, &lanes[next]),
        };
        let penalty = |next: usize| {
            let queue = if lanes.is_mapped { traffic.standing_in(next) as f64 } else { 0.0 };
            QUEUE_COST * queue
                + DEAD_END_COST * f64::from(!lanes[next].access.through)
                + AVOIDED_COST * f64::from(avoided.contains(&next))
        };
        let cheapest =
            lanes.after(lane).map(|next| (cost(next) + penalty(next), next)).min_by(|a, b| a.0.total_cmp(&b.0));
        let straightness =
            |&next: &usize| lanes[next].way.dot(from.way) + 4.0 * f64::from(lanes[next].road.is_lawful());
        let straightest =
            || lanes.leaving(from.road.ends[1]).max_by(|a, b| straightness(a).total_cmp(&straightness(b)));
        let next = cheapest.map(|cheapest| cheapest.1).or_else(straightest).expect("the road back is always an exit");
        self.since_corner_m = gone_straight_m(from, &lanes[next], self.since_corner_m);
        next
    }

    /// Of a turn, and of the best `depth` after it. Wide roads leave room to pass.
    fn getaway_cost(&self, lanes: &Lanes, [lane, next]: [usize; 2], since_corner_m: f64, depth: u32) -> f64 {
        let (from, to) = (&lanes[lane], &lanes[next]);
        let is_due = since_corner_m > STRAIGHT_MAX_M;
        let own = 100.0 * f64::from(self.used.contains(&street_of(lanes, next)))
            + 1.2 * f64::from(is_corner(from, to) != is_due)
            + 0.9 * f64::from(to.road.is(RoadKind::Street))
            + 2.0 * f64::from(from.way.dot(to.way) < -0.2);
        let onward = lanes.after(next).filter(|_| depth > 0);
        let costs = onward
            .map(|after| self.getaway_cost(lanes, [next, after], gone_straight_m(from, to, since_corner_m), depth - 1));
        own + 0.8 * costs.reduce(f64::min).unwrap_or(0.0)
    }
}

fn gone_straight_m(from: &Lane, to: &Lane, before_m: f64) -> f64 {
    to.length_m + 2.0 * to.junction_m + if is_corner(from, to) { 0.0 } else { before_m }
}

/// Mostly straight on. Signals and left turns mean waiting, which makes a dull tour.
fn tour_cost(from: &Lane, to: &Lane) -> f64 {
    let (bend, is_left) = (from.way.angle_to(to.way).abs(), from.way.perp_dot(to.way) < -0.3);
    0.4 * f64::from(is_left) + 0.7 * f64::from(to.road.kind().has_signals()) + 0.12 * bend + 3.0 * f64::from(bend > 1.9)
}
