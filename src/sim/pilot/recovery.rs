//! Noticing that the car's autopilot is getting nowhere, and starting it again past the place.

use crate::pack::EntityKind;
use crate::sim::traffic::{Lane, Lanes};
use crate::sim::{Life, STEP_S, Start};
use crate::space::{flat, heading_of};
use glam::{DVec2, DVec3};
use std::collections::{BTreeSet, VecDeque};

/// On a map, a car that has stayed within this distance for this long is stuck, whatever it waits for. A red light and
/// a short queue take less.
const STUCK_M: f64 = 20.0;
const STUCK_S: usize = 17;
const STEPS_A_SECOND: u32 = (1.0 / STEP_S + 0.5) as u32;
/// It starts again at least this far from each place where it was stuck, and this far from any wreck.
const AWAY_M: f64 = 50.0;
const WRECK_M: f64 = 20.0;
const TROUBLES_KEPT: usize = 4;

/// Where the car has been in each of the last seconds.
#[derive(Default)]
pub struct Progress {
    spots: VecDeque<DVec2>,
    steps: u32,
}

impl Progress {
    /// Call it in each step.
    pub fn is_stuck_at(&mut self, spot: DVec2) -> bool {
        self.steps += 1;
        if self.steps % STEPS_A_SECOND == 1 {
            self.spots.push_front(spot);
            self.spots.truncate(STUCK_S + 1);
        }
        self.spots.get(STUCK_S).is_some_and(|first| self.spots.iter().all(|spot| spot.distance(*first) < STUCK_M))
    }
}

/// The last places where it was stuck. They outlast a reset, or it would drive straight back to one.
#[derive(Default)]
pub struct Troubles {
    places: VecDeque<(DVec3, usize)>,
    /// Their lanes, and all that lead only to those.
    pub lanes: BTreeSet<usize>,
}

impl Troubles {
    pub fn add(&mut self, position: DVec3, lane: usize, lanes: &Lanes) {
        self.places.push_front((position, lane));
        self.places.truncate(TROUBLES_KEPT);
        self.lanes = self.places.iter().map(|place| place.1).collect();
        let mut added = Vec::from_iter(self.lanes.iter().copied());
        while let Some(lane) = added.pop() {
            for before in lanes.entering(lanes[lane].road.ends[0]).filter(|&before| lanes[before].access.open) {
                if lanes.after(before).all(|next| self.lanes.contains(&next)) && self.lanes.insert(before) {
                    added.push(before);
                }
            }
        }
    }

    /// In the clear lane that is nearest to `onward`.
    pub fn restart(&self, onward: DVec3, life: &Life) -> Start {
        let wrecks = life.state.deltas().filter(|delta| delta.kind == EntityKind::Car);
        let wrecks = Vec::from_iter(wrecks.map(|wreck| wreck.position));
        let place = |lane: &Lane| lane.start.lerp(lane.end, 0.3);
        let cost_m = |number: usize, lane: &Lane| {
            let is_near = |other: DVec3, within_m: f64| flat(other - place(lane)).length() < within_m;
            let drawbacks = [
                (1e6, !lane.road.is_lawful()),
                (1e5, is_near(self.places[0].0, AWAY_M)),
                (3e4, !lane.access.open),
                (1e4, wrecks.iter().any(|&wreck| is_near(wreck, WRECK_M))),
                (1e3, self.places.iter().any(|&(trouble, _)| is_near(trouble, AWAY_M))),
                (1e3, self.lanes.contains(&number)),
                (500.0, !lane.access.through),
                (200.0, lane.length_m < 15.0),
            ];
            place(lane).distance(onward)
                + drawbacks.iter().map(|&(cost_m, is_so)| cost_m * f64::from(is_so)).sum::<f64>()
        };
        let costs = life.traffic.lanes().each().enumerate().map(|(number, lane)| (cost_m(number, &lane), lane));
        let (_, lane) = costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is always a road");
        Start { position: place(&lane), heading: heading_of(lane.way), speed_m_s: 0.0 }
    }
}
