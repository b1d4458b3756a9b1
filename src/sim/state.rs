//! What is true, whether or not it is loaded: the differences between the city as it was baked and as it is.

use super::ModelId;
use crate::pack::EntityKind;
use glam::{DQuat, DVec3};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// It says all that there is to know of its entity, so it outlives a change to how cities are made.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delta {
    pub id: u64,
    pub kind: EntityKind,
    pub position: DVec3,
    pub rotation: DQuat,
    pub tint: u32,
    /// The simulated time until it is forgotten; `None` for never.
    pub expires_in_s: Option<f64>,
}

#[derive(Default)]
pub struct State {
    deltas: BTreeMap<u64, Delta>,
    /// How many came from a save.
    pub restored: usize,
}

impl State {
    pub fn deltas(&self) -> impl ExactSizeIterator<Item = &Delta> {
        self.deltas.values()
    }

    pub fn has(&self, id: u64) -> bool {
        self.deltas.contains_key(&id)
    }

    pub fn restore(&mut self, deltas: &[Delta]) {
        self.restored += deltas.len();
        self.deltas.extend(deltas.iter().map(|delta| (delta.id, *delta)));
    }

    /// Notes where something is now, and starts its lifetime again.
    pub(super) fn record(&mut self, delta: Delta) {
        self.deltas.insert(delta.id, Delta { expires_in_s: ModelId::of(delta.kind).spec().lifetime_s, ..delta });
    }

    /// Lets time pass. What has run out is forgotten once it is not `present`, so that nothing vanishes in view.
    pub(super) fn age(&mut self, dt_s: f64, present: impl Fn(u64) -> bool) {
        self.deltas.retain(|&id, delta| {
            delta.expires_in_s = delta.expires_in_s.map(|left_s| (left_s - dt_s).max(0.0));
            delta.expires_in_s != Some(0.0) || present(id)
        });
    }
}
