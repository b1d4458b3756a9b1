//! Getting round a wreck or a player who will not move, so that nothing stands for ever. Left and right change places
//! here where traffic keeps left.

use super::{Car, Traffic, is_green};
use crate::space::{flat, lifted};
use glam::DVec3;

/// A car waits this long, while its signal is green, before it passes.
const PATIENCE_S: f64 = 10.0;
/// From its own middle to that of what it passes.
const CLEARANCE_M: f64 = 3.3;
/// How far it moves aside for each metre along.
const SLOPE: f64 = 0.9;
/// It stops this far short of a player or a wreck, middle to middle, which leaves either of them room to steer round.
pub(super) const OBSTACLE_GAP_M: f64 = 11.0;
pub(super) const PASSING_M_S: f64 = 3.5;
/// Oncoming cars leave it the road up to here, and it sets out only if there is none within twice that.
const RESERVED_M: f64 = 18.0;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Passing {
    waited_s: f64,
    /// To the right of its lane: where it was at its last update, and where it is going.
    from_m: f64,
    to_m: f64,
}

impl Passing {
    pub fn is_under_way(&self) -> bool {
        self.from_m != 0.0 || self.to_m != 0.0
    }

    /// How far right of its lane it is, `gone_m` after its last update.
    pub fn aside_m(&self, gone_m: f64) -> f64 {
        let most_m = gone_m.abs() * SLOPE;
        if (self.to_m - self.from_m).abs() <= most_m {
            self.to_m
        } else {
            self.from_m + most_m.copysign(self.to_m - self.from_m)
        }
    }
}

/// How far ahead of `car` a position is and how far to its right, if it is on the same level.
fn seen_from(car: &Car, position: DVec3, side: f64) -> Option<[f64; 2]> {
    let (offset, way) = (flat(position - car.position), flat(car.way));
    ((position.y - car.position.y).abs() < 3.0).then(|| [offset.dot(way), side * way.perp_dot(offset)])
}

impl Traffic {
    /// Moves a car's passing on by an update in which it went `gone_m`. `in_lane` is where it would be if it were not
    /// passing, and `is_blocked` says whether one of `obstacles` keeps it standing.
    pub(super) fn pass(
        &mut self,
        id: u32,
        passing: Passing,
        in_lane: &Car,
        obstacles: &[DVec3],
        is_blocked: bool,
        [gone_m, dt_s]: [f64; 2],
    ) -> Passing {
        let is_waiting = is_blocked && is_green(&self.lanes[in_lane.lane], self.now_s);
        let waited_s = if is_blocked { passing.waited_s + dt_s * f64::from(is_waiting) } else { 0.0 };
        let level = obstacles.iter().filter_map(|&obstacle| seen_from(in_lane, obstacle, self.lanes.side));
        let in_the_way = level
            .filter(|[ahead_m, aside_m]| (-5.5..OBSTACLE_GAP_M + 2.0).contains(ahead_m) && aside_m.abs() < CLEARANCE_M);
        let to_m = in_the_way.map(|[_, aside_m]| aside_m - CLEARANCE_M).fold(0.0, f64::min);
        let is_oncoming = |other: Car| {
            seen_from(in_lane, other.position, self.lanes.side).is_some_and(|[ahead_m, aside_m]| {
                other.id != in_lane.id
                    && (-4.0..2.0 * RESERVED_M).contains(&ahead_m)
                    && (to_m - 2.0..-2.0).contains(&aside_m)
            })
        };
        let sets_out =
            || waited_s > PATIENCE_S && !self.cars_near(flat(in_lane.position), 2.0 * RESERVED_M, 0.0).any(is_oncoming);
        if !passing.is_under_way() && !sets_out() {
            return Passing { waited_s, ..passing };
        }
        let way = flat(in_lane.way);
        self.reserved.retain(|reserved| reserved.0 != id);
        self.reserved.push((
            id,
            in_lane.position + lifted(way * RESERVED_M + way.perp() * self.lanes.side * to_m.min(-2.0), 0.0),
            self.now_s + 0.3,
        ));
        Passing { waited_s: 0.0, from_m: passing.aside_m(gone_m), to_m }
    }
}
