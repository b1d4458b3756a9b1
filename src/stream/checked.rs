//! A twin that returns an error, for each call that panics on a wrong argument.

use super::{Catalog, Error, Event, LayerSpec, Payload, Region, SourceId, State, Status, Streamer, Usage};
use crate::space::{Grid, Key, LayerId, Rect};
use glam::DVec3;

impl Catalog {
    pub(super) fn check(&self, layer: LayerId) -> Result<(), Error> {
        (layer.index() < self.layers.len()).then_some(()).ok_or(Error::UnknownLayer(layer))
    }

    /// [`Self::spec`], or an error for a layer that is not in the catalog.
    pub fn try_spec(&self, layer: LayerId) -> Result<&LayerSpec, Error> {
        self.check(layer).map(|()| self.spec(layer))
    }

    /// [`Self::grid`], or an error for a layer that is not in the catalog.
    pub fn try_grid(&self, layer: LayerId) -> Result<&Grid, Error> {
        self.check(layer).map(|()| self.grid(layer))
    }

    /// [`Self::key_at`], or an error for a layer that is not in the catalog.
    pub fn try_key_at(&self, layer: LayerId, position: DVec3) -> Result<Key, Error> {
        self.check(layer).map(|()| self.key_at(layer, position))
    }

    /// [`Self::square`], or an error for a layer that is not in the catalog.
    pub fn try_square(&self, key: Key) -> Result<Rect, Error> {
        self.check(key.layer).map(|()| self.square(key))
    }

    /// [`Self::payload`], or an error for a layer that is not in the catalog.
    pub fn try_payload(&self, key: Key) -> Result<Option<Payload>, Error> {
        self.check(key.layer).map(|()| self.payload(key))
    }

    /// [`Self::parent`], or an error for a layer that is not in the catalog.
    pub fn try_parent(&self, key: Key) -> Result<Option<Key>, Error> {
        self.check(key.layer).map(|()| self.parent(key))
    }

    /// [`Self::lineage`], or an error for a layer that is not in the catalog.
    pub fn try_lineage(&self, key: Key) -> Result<impl Iterator<Item = Key>, Error> {
        self.check(key.layer).map(|()| self.lineage(key))
    }
}

impl Streamer {
    /// [`Self::state`], or an error for a layer that is not in the catalog.
    pub fn try_state(&self, key: Key) -> Result<State, Error> {
        self.catalog.check(key.layer).map(|()| self.state(key))
    }

    /// [`Self::status`], or an error for a layer that is not in the catalog.
    pub fn try_status(&self, key: Key) -> Result<Option<Status>, Error> {
        self.catalog.check(key.layer).map(|()| self.status(key))
    }

    /// [`Self::statuses`], or an error for a layer that is not in the catalog.
    pub fn try_statuses(&self, layer: LayerId) -> Result<impl Iterator<Item = Status>, Error> {
        self.catalog.check(layer).map(|()| self.statuses(layer))
    }

    /// [`Self::usage`], or an error for a layer that is not in the catalog.
    pub fn try_usage(&self, layer: LayerId) -> Result<Usage, Error> {
        self.catalog.check(layer).map(|()| self.usage(layer))
    }

    /// [`Self::region`], or an error for a layer that is not in the catalog.
    pub fn try_region(&self, source: SourceId, layer: LayerId) -> Result<Option<&Region>, Error> {
        self.catalog.check(layer).map(|()| self.region(source, layer))
    }

    /// [`Self::draw_distance_m`], or an error for a layer that is not in the catalog.
    pub fn try_draw_distance_m(&self, source: SourceId, layer: LayerId) -> Result<Option<f64>, Error> {
        self.catalog.check(layer).map(|()| self.draw_distance_m(source, layer))
    }

    /// [`Self::fade_of`], or an error for a layer that is not in the catalog.
    pub fn try_fade_of(&self, source: SourceId, key: Key) -> Result<f32, Error> {
        self.catalog.check(key.layer).map(|()| self.fade_of(source, key))
    }

    /// [`Self::handle`], or an error for a layer that is not in the catalog.
    pub fn try_handle(&mut self, key: Key, event: Event, at_s: f64) -> Result<(), Error> {
        self.catalog.check(key.layer).map(|()| self.handle(key, event, at_s))
    }

    /// [`Self::unload`], or an error for a layer that is not in the catalog.
    pub fn try_unload(&mut self, key: Key) -> Result<(), Error> {
        self.catalog.check(key.layer).map(|()| self.unload(key))
    }
}
