//! Where a route starts. Free play has starts of its own, which show the city off.

use super::{Route, Spot};
use crate::sim::{Kind, RoadGraph, Start};
use crate::space::{direction, lifted};
use anyhow::Result;

/// The jet starts this far back from `approach`, so that it is still heading into town when the narration ends.
const RUN_UP_M: f64 = 1100.0;

impl Route {
    pub(in crate::game) fn start_in(&self, roads: &RoadGraph) -> Result<Start> {
        let usual = self.start.start(roads, self.vehicle, self.heading_deg.map(f64::to_radians))?;
        let is_free = self.name.is_empty() && self.steps.is_empty() && !roads.metadata.lacks_streets;
        Ok(match self.vehicle {
            Kind::Jet if is_free => {
                let run_up_m = RUN_UP_M.min(roads.area.size().min_element() / 5.0);
                roads.start_near(
                    Kind::Jet,
                    usual.position - lifted(direction(usual.heading) * run_up_m, 0.0),
                    usual.heading,
                )
            }
            // The sun gets in along the river.
            Kind::Car if is_free => Spot::Named("promenade".into()).start(roads, Kind::Car, None).unwrap_or(usual),
            _ => usual,
        })
    }
}
