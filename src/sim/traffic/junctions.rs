//! Who may cross a junction. One road has it at a time, or two opposite ones while neither turns left, so paths through
//! it never need comparing. Lanes of one road take turns only where they merge.

use super::lanes::{Lane, Lanes};
use super::per_lane::PerLane;
use crate::sim::STEP_S;

/// The signals give each axis this long, and stop letting cars in for the last part. shaders/props.wgsl shows the same.
const PHASE_S: f64 = 8.0;
const AMBER_S: f64 = 1.0;
/// Unless it is renewed, a claim lasts this long past the next update of whoever has made it.
const CLAIM_S: f64 = 0.15;

/// Others give way to a lane that has waited this long and has the green, or a stream of oncoming cars could keep it
/// from turning left for ever.
const PATIENCE_S: f64 = 4.0;

/// A way through a junction: the lane into it, and the lane out.
pub type Turn = [usize; 2];

pub fn is_green(lane: &Lane, now_s: f64) -> bool {
    let (phase, east_west) = ((now_s / PHASE_S) as u64, lane.way.x.abs() > lane.way.y.abs());
    !lane.signalled || (east_west == (phase % 2 == 1) && now_s % PHASE_S < PHASE_S - AMBER_S)
}

/// Whether it crosses the oncoming lane, as a left turn does where traffic keeps right.
fn turns_across(lanes: &Lanes, [from, to]: Turn) -> bool {
    lanes.side * lanes[from].way.perp_dot(lanes[to].way) < -0.3
}

/// When a claim is made, and when it runs out.
#[derive(Clone, Copy)]
pub struct Claim {
    now_s: f64,
    until_s: f64,
}

impl Claim {
    /// By a car that is updated every `period` steps.
    pub fn new(now_s: f64, period: usize) -> Self {
        Self { now_s, until_s: now_s + period as f64 * STEP_S + CLAIM_S }
    }
}

/// How one lane stands with the junction at its end.
#[derive(Clone, Copy)]
pub struct Approach {
    /// Until when it has the junction: for going straight or right, and for turning left.
    claimed_s: [f64; 2],
    /// When it was first refused in an unbroken run of refusals, and when the last claim of those runs out.
    refused_s: [f64; 2],
    /// Until when its cars go first, whatever the signal.
    forced_s: f64,
}

impl Default for Approach {
    fn default() -> Self {
        Self { claimed_s: [f64::MIN; 2], refused_s: [f64::MIN; 2], forced_s: f64::MIN }
    }
}

#[derive(Default)]
pub struct Junctions(pub PerLane<Approach>);

impl Junctions {
    fn waited_s(&self, lane: usize, now_s: f64) -> f64 {
        let [first_s, until_s] = self.0[lane].refused_s;
        if until_s >= now_s { now_s - first_s } else { 0.0 }
    }

    /// Claims a junction, if its signal is green and nothing that could be in the way has it or is owed it.
    pub fn ask(&mut self, lanes: &Lanes, turn: Turn, claim: Claim) -> bool {
        let now_s = claim.now_s;
        let (lane, waited_s) = (&lanes[turn[0]], self.waited_s(turn[0], now_s));
        let is_forced = self.0[turn[0]].forced_s >= now_s;
        let clashes = |other: usize| {
            let ([straight_s, left_s], opposite) = (self.0[other].claimed_s, lanes[other].way.dot(lane.way) < -0.9);
            let owed = self.waited_s(other, now_s) > waited_s.max(PATIENCE_S) && is_green(&lanes[other], now_s);
            let is_beside = lanes[other].kerb_lane == lane.kerb_lane;
            other != turn[0]
                && (!is_beside || lanes.after(other).any(|next| next == turn[1]))
                && ((owed && !is_forced)
                    || left_s >= now_s
                    || (straight_s >= now_s && (!opposite || turns_across(lanes, turn))))
        };
        let granted =
            !lane.crossed || ((is_forced || is_green(lane, now_s)) && !lanes.entering(lane.road.ends[1]).any(clashes));
        if granted {
            self.hold(lanes, turn, claim);
        }
        self.0[turn[0]].refused_s = if granted { [f64::MIN; 2] } else { [now_s - waited_s, claim.until_s] };
        granted
    }

    pub fn force(&mut self, lanes: &Lanes, turn: Turn, claim: Claim) {
        self.hold(lanes, turn, claim);
        self.0[turn[0]].forced_s = claim.until_s;
    }

    /// Renews a claim, for as long as a car is on its way through.
    pub fn hold(&mut self, lanes: &Lanes, turn: Turn, claim: Claim) {
        self.0[turn[0]].claimed_s[usize::from(turns_across(lanes, turn))] = claim.until_s;
    }
}
