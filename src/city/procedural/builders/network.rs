//! The road graph, the named places and the triggers, as they go into the metadata.

use crate::city::procedural::plan::{Crossing, Plan};
use crate::pack::{Place, Road, RoadKind, Trigger, WorldMetadata};
use crate::space::{heading_of, lifted};
use glam::{DVec2, DVec3};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Network {
    pub metadata: WorldMetadata,
    junctions: BTreeMap<Crossing, u32>,
}

impl Network {
    pub fn of_streets(plan: &Plan) -> Self {
        let mut network = Self::default();
        for (ends, street) in &plan.streets {
            let [from, to] = ends.map(|end| network.junction(plan, end));
            network.join(from, to, street.kind);
        }
        network
    }

    /// The node where streets meet at `crossing`.
    pub fn junction(&mut self, plan: &Plan, crossing: Crossing) -> u32 {
        let spot = plan.lattice.spot(crossing);
        let node = self
            .junctions
            .get(&crossing)
            .copied()
            .unwrap_or_else(|| self.node(lifted(spot, plan.terrain.height(spot))));
        *self.junctions.entry(crossing).or_insert(node)
    }

    pub fn node(&mut self, position: DVec3) -> u32 {
        self.metadata.nodes.push(position.as_vec3());
        self.metadata.nodes.len() as u32 - 1
    }

    pub fn join(&mut self, from: u32, to: u32, kind: RoadKind) {
        self.metadata.roads.push(Road::plain([from, to], kind));
    }

    /// Runs a road from a node through new nodes at `positions`, and returns the last.
    pub fn extend(&mut self, from: u32, positions: impl IntoIterator<Item = DVec3>, kind: RoadKind) -> u32 {
        positions.into_iter().fold(from, |last, position| {
            let next = self.node(position);
            self.join(last, next, kind);
            next
        })
    }

    pub fn name(&mut self, name: &str, position: DVec3, facing: DVec2) {
        let heading_deg = heading_of(facing).to_degrees().rem_euclid(360.0);
        self.metadata.places.push(Place { name: name.into(), position, heading_deg, is_stand_in: false });
    }

    pub fn trigger(&mut self, name: &str, centre: DVec3, radius_m: f64, pin_centre: DVec3, pin_radius_m: f64) {
        self.metadata.triggers.push(Trigger { name: name.into(), centre, radius_m, pin_centre, pin_radius_m });
    }
}
