//! Lamp posts beyond the cells that are loaded. Props stand in for those, but a prop is always upright. So a cell that goes
//! with a lamp down leaves its lamps here.

use super::state::{Delta, State};
use crate::pack::EntityKind;
use crate::space::Tile;
use std::collections::BTreeMap;

/// Each has its cells' lamps as they were baked.
#[derive(Default)]
pub struct FarLamps {
    loaded: BTreeMap<Tile, Vec<Delta>>,
    gone: BTreeMap<Tile, Vec<Delta>>,
}

fn any_is_down(lamps: &[Delta], state: &State) -> bool {
    lamps.iter().any(|lamp| state.has(lamp.id))
}

impl FarLamps {
    pub(super) fn add_cell(&mut self, tile: Tile, baked: &[Delta]) {
        self.gone.remove(&tile);
        self.loaded.insert(tile, baked.iter().filter(|own| own.kind == EntityKind::Lamp).copied().collect());
    }

    pub(super) fn remove_cell(&mut self, tile: Tile, state: &State) {
        let lamps = self.loaded.remove(&tile).filter(|lamps| any_is_down(lamps, state));
        self.gone.extend(lamps.map(|lamps| (tile, lamps)));
    }

    pub(super) fn forget_mended(&mut self, state: &State) {
        self.gone.retain(|_, lamps| any_is_down(lamps, state));
    }

    /// Those that must have no stand-ins.
    pub fn cells(&self) -> impl Iterator<Item = Tile> {
        self.gone.keys().copied()
    }

    /// The lamps of those cells that still stand. The state has the rest.
    pub fn standing<'a>(&'a self, state: &'a State) -> impl Iterator<Item = &'a Delta> {
        self.gone.values().flatten().filter(|lamp| !state.has(lamp.id))
    }
}
