//! Fitting the built-in routes, which are made for the default city, to a tileset.

use super::{Route, Spot, Step};
use crate::sim::Kind;
use crate::world::World;
use crate::world::tileset::Tileset;
use glam::DVec3;

/// The width of a set for which the rails are as they are written, which takes them a little past both its sides.
const USUAL_M: f64 = 3000.0;
/// The vehicle would fill the picture of a set that is smaller than this.
const SMALLEST_M: f64 = 120.0;
/// Of their height, which is then counted from the top of the set. Its scale is at most 1.
const HEIGHT_SHARE: f64 = 0.5;
/// The jet would be past a narrower set in a few seconds.
const JET_MIN_M: f64 = 1500.0;

impl Route {
    /// Free play, in the vehicle that shows a world best.
    pub fn suited_to(world: &World) -> Self {
        let is_small = world.tileset().is_some_and(|set| set.extent.size().x < JET_MIN_M);
        Self::free(if is_small { Kind::Heli } else { Kind::Jet })
    }

    pub(super) fn fit_to(&mut self, set: &Tileset) {
        if !Self::built_in(&self.name).is_ok_and(|own| (&own.start, &own.steps) == (&self.start, &self.steps)) {
            return;
        }
        let scale = set.extent.size().x.max(SMALLEST_M) / USUAL_M;
        let fitted = |at: DVec3| (at * scale).with_y(set.top_m + at.y * scale.min(1.0) * HEIGHT_SHARE);
        match &mut self.start {
            Spot::At(start) => *start = fitted(*start),
            // The autopilot needs a road, and there is only the one round the set.
            Spot::Named(place) if self.vehicle == Kind::Car && matches!(self.steps[0], Step::Autopilot { .. }) => {
                *place = "highway".into()
            }
            _ => {}
        }
        for step in &mut self.steps {
            if let Step::Rails { to, speed_m_s } = step {
                (*to, *speed_m_s) = (fitted(*to), *speed_m_s * scale.min(2.0));
            }
        }
    }
}
