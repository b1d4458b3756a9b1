//! Who may cross a junction. One approach has it at a time, or two opposite ones while neither turns left, so paths
//! through it never need comparing.

use super::lanes::{Lane, Lanes};

/// The signals give each axis this long, and stop letting cars in for the last part. shaders/props.wgsl shows the same.
const PHASE_S: f64 = 8.0;
const AMBER_S: f64 = 1.0;
/// A claim lasts this long unless it is renewed.
const CLAIM_S: f64 = 0.25;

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
    lanes.side * lanes.all[from].way.perp_dot(lanes.all[to].way) < -0.3
}

/// How one lane stands with the junction at its end.
#[derive(Clone, Copy)]
struct Approach {
    /// Until when it has the junction: for going straight or right, and for turning left.
    claimed_s: [f64; 2],
    /// When it was first and last refused, in an unbroken run of refusals.
    refused_s: [f64; 2],
    /// Until when its cars go first, whatever the signal.
    forced_s: f64,
}

pub struct Junctions(Vec<Approach>);

impl Junctions {
    pub fn new(lanes: &Lanes) -> Self {
        Self(vec![Approach { claimed_s: [f64::MIN; 2], refused_s: [f64::MIN; 2], forced_s: f64::MIN }; lanes.all.len()])
    }

    fn waited_s(&self, lane: usize, now_s: f64) -> f64 {
        let [first_s, last_s] = self.0[lane].refused_s;
        if last_s + CLAIM_S >= now_s { now_s - first_s } else { 0.0 }
    }

    /// Claims a junction, if its signal is green and nothing that could be in the way has it or is owed it.
    pub fn ask(&mut self, lanes: &Lanes, turn: Turn, now_s: f64) -> bool {
        let (lane, waited_s) = (&lanes.all[turn[0]], self.waited_s(turn[0], now_s));
        let is_forced = self.0[turn[0]].forced_s >= now_s;
        let clashes = |other: usize| {
            let ([straight_s, left_s], opposite) = (self.0[other].claimed_s, lanes.all[other].way.dot(lane.way) < -0.9);
            let owed = self.waited_s(other, now_s) > waited_s.max(PATIENCE_S) && is_green(&lanes.all[other], now_s);
            other != turn[0]
                && ((owed && !is_forced)
                    || left_s >= now_s
                    || (straight_s >= now_s && (!opposite || turns_across(lanes, turn))))
        };
        let granted =
            !lane.crossed || ((is_forced || is_green(lane, now_s)) && !lanes.entering(lane.road.ends[1]).any(clashes));
        if granted {
            self.hold(lanes, turn, now_s);
        }
        self.0[turn[0]].refused_s = if granted { [f64::MIN; 2] } else { [now_s - waited_s, now_s] };
        granted
    }

    pub fn force(&mut self, lanes: &Lanes, turn: Turn, now_s: f64) {
        self.hold(lanes, turn, now_s);
        self.0[turn[0]].forced_s = now_s + CLAIM_S;
    }

    /// Renews a claim, for as long as a car is on its way through.
    pub fn hold(&mut self, lanes: &Lanes, turn: Turn, now_s: f64) {
        self.0[turn[0]].claimed_s[usize::from(turns_across(lanes, turn))] = now_s + CLAIM_S;
    }
}
