//! The streamer decides what to load, keep and draw, and the driver carries that out. Neither has a clock, a thread
//! or a file. The [crate's front page](crate) builds a working loop with them.
//!
//! An engine with a scheduler of its own can do without the [`Driver`]: call [`Streamer::update`], take work from
//! [`Streamer::poll_load`] and [`Streamer::poll_unload`], and report back with [`Streamer::handle`].
//!
//! ```
//! use keyhole::glam::{DVec2, DVec3};
//! use keyhole::stream::*;
//!
//! let mut catalog = Catalog::new(Rect::around(DVec2::ZERO, DVec2::splat(2000.0)), 0);
//! let spec = LayerSpec::new(Role::Ground, 100.0, Reach { near_m: 150.0, far_m: 800.0 });
//! let ground = catalog.add_layer(spec, |tile| {
//!     Some(Payload { packed_bytes: 1000, bytes: 4000, bounds: Bounds::over(tile.square(100.0), -1.0, 0.0) })
//! })?;
//! let mut streamer = Streamer::new(catalog, Settings::default())?;
//! streamer.add_source(Source::new(DVec3::ZERO, DVec3::X * 50.0))?;
//!
//! for frame in 0..10 {
//!     let now_s = f64::from(frame) / 60.0;
//!     streamer.update(now_s);
//!     while let Some(key) = streamer.poll_load() {
//!         streamer.handle(key, Event::Ready, now_s); // once your loader has it
//!     }
//!     while let Some(key) = streamer.poll_unload() {
//!         streamer.handle(key, Event::Freed, now_s);
//!     }
//! }
//! let state = |x| streamer.state(streamer.catalog().key_at(ground, DVec3::X * x));
//! assert_eq!((state(700.0), state(-700.0)), (State::Resident, State::Unloaded));
//! # Ok::<(), Error>(())
//! ```
//!
//! To read the source, follow [`Streamer::update`] through `sight`, `demand`, `lifecycle`, `queue` with `memory`, `fade` and
//! `selection`, and then [`Driver::run_frame`].

#![warn(missing_docs)]

mod catalog;
mod demand;
mod driver;
mod entry;
mod fade;
mod forecast;
mod host;
mod inspect;
mod keeping;
mod layer;
mod lifecycle;
mod memory;
mod pages;
mod pins;
mod prediction;
mod priority;
mod queue;
mod region;
mod request;
mod score;
mod selection;
mod settings;
mod sight;
mod sighting;
mod source;
mod table;
mod ticks;
mod tile_error;
mod upload;

#[doc(inline)]
pub use crate::space::{Bounds, Camera, Frustum, Grid, Key, LayerId, Rect, Tile};
pub use catalog::{Catalog, Payload, PayloadLimits};
pub use driver::{Budgets, Driver, Transferred};
pub use entry::State;
pub use host::{Host, LoadEvent, Progress, Work};
pub use inspect::{Status, Usage};
pub use layer::{LayerSpec, Reach, Role};
pub use lifecycle::Event;
pub use pins::{Pin, PinId, PinProgress};
pub use prediction::Pose;
pub use region::Region;
pub use request::{Asker, Cause, Eviction, Outcome, Request};
pub use selection::{Piece, SelectedTile, Selection, View};
pub use settings::{By, Settings, Shape};
pub use sight::{POSES_MAX, Visibility};
pub use sighting::Sighting;
pub use source::{SOURCES_MAX, Source, SourceId};
pub use tile_error::TileError;

use source::{Motion, SourceState};
use std::collections::VecDeque;

/// Why the streamer refused something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A layer breaks the rule given.
    #[error("{0}")]
    Layer(&'static str),
    /// A setting breaks the rule given.
    #[error("{0}")]
    Setting(&'static str),
    /// The memory budget cannot hold what is always resident and the ground.
    #[error("the memory budget must be at least {least_bytes} bytes")]
    Memory {
        /// The least that works.
        least_bytes: u64,
    },
    /// There are [`SOURCES_MAX`] sources already.
    #[error("at most {SOURCES_MAX} sources can be streamed around")]
    Sources,
    /// The layer is from another catalog.
    #[error("the catalog has no layer {}", .0.index())]
    UnknownLayer(LayerId),
}

/// The scheduler for one world.
pub struct Streamer {
    catalog: Catalog,
    settings: Settings,
    /// The smallest tile size of any layer.
    cell_m: f64,
    /// As many slots as have been in use at once, so that a frame spends nothing on the others.
    sources: Vec<Option<SourceState>>,
    visibility: Option<Box<dyn Visibility>>,
    pins: Vec<Pin>,
    pins_made: u64,
    table: table::Table,
    queue: queue::Queue,
    selection: Selection,
    unloads: VecDeque<Key>,
    finished: Vec<Request>,
    used_bytes: u64,
    on_screen_drops: u64,
    load_s: f64,
    now_s: f64,
    ticks: ticks::Ticks,
}

impl Streamer {
    /// A streamer with no sources, and nothing loaded.
    pub fn new(catalog: Catalog, settings: Settings) -> Result<Self, Error> {
        settings.check(&catalog)?;
        let capacity = catalog.layers().map(|layer| catalog.capacity(layer)).sum();
        Ok(Self {
            settings,
            cell_m: catalog.layers().map(|layer| catalog.spec(layer).tile_m).fold(f64::INFINITY, f64::min),
            sources: Default::default(),
            visibility: None,
            pins: Vec::new(),
            pins_made: 0,
            table: table::Table::new(&catalog),
            queue: queue::Queue::new(capacity, catalog.layers.len()),
            selection: Selection::new(&catalog),
            unloads: VecDeque::with_capacity(capacity),
            finished: Vec::with_capacity(capacity),
            used_bytes: catalog.always_resident_bytes,
            on_screen_drops: 0,
            load_s: 0.0,
            now_s: 0.0,
            ticks: Default::default(),
            catalog,
        })
    }

    /// Changes the settings from the next update on. Refused settings change nothing.
    pub fn set_settings(&mut self, settings: Settings) -> Result<(), Error> {
        settings.check(&self.catalog)?;
        if !settings.same_outline(&self.settings) {
            self.forget_recent_wants();
        }
        self.settings = settings;
        Ok(())
    }

    /// Changes a layer's radii from the next update on.
    pub fn set_reach(&mut self, layer: LayerId, reach: Reach) -> Result<(), Error> {
        if self.catalog.set_reach(layer, reach)? != reach {
            self.forget_recent_wants();
        }
        Ok(())
    }

    /// After a change of outline, having wanted a tile from nearby is no reason to keep it.
    fn forget_recent_wants(&mut self) {
        self.sources.iter_mut().flatten().for_each(|state| state.epoch += 1);
    }

    /// Starts streaming around a source. Several sources load the union of their regions, with shorter far radii.
    pub fn add_source(&mut self, source: Source) -> Result<SourceId, Error> {
        if self.sources.len() < SOURCES_MAX && self.sources.iter().all(Option::is_some) {
            self.sources.push(None);
        }
        let number = self.sources.iter().position(Option::is_none).ok_or(Error::Sources)?;
        self.forget_recent_wants();
        self.sources[number] = Some(SourceState::new(source, self.catalog.layers.len()));
        let drawn = self.catalog.layers().filter(|&layer| self.catalog.spec(layer).role.is_drawn());
        self.selection.reset(SourceId(number), &self.catalog, drawn.map(|layer| self.catalog.capacity(layer)).sum());
        Ok(SourceId(number))
    }

    /// Says where a source is now.
    pub fn move_source(&mut self, id: SourceId, source: Source) {
        let Some(Some(state)) = self.sources.get_mut(id.0) else { return };
        let kind = |source: Source| (source.simulates, source.camera.is_some(), source.scope);
        if kind(std::mem::replace(&mut state.source, source)) != kind(source) {
            self.forget_recent_wants();
        }
    }

    /// Like [`Self::move_source`] across a cut: the heading is not smoothed, and the picture changes with no fade.
    pub fn jump_source(&mut self, id: SourceId, source: Source) {
        self.move_source(id, source);
        if let Some(Some(state)) = self.sources.get_mut(id.0) {
            (state.motion, state.panning, state.has_jumped) = (Motion::new(&source), Default::default(), true);
        }
    }

    /// Stops streaming around a source. Its handle may be given out again.
    pub fn remove_source(&mut self, id: SourceId) {
        self.sources.get_mut(id.0).map(Option::take);
        self.table.iter_mut().for_each(|entry| entry.views[id.0] = Default::default());
        self.selection.reset(id, &self.catalog, 0);
    }

    /// Runs one frame. `now_s` is on any clock that does not go back.
    pub fn update(&mut self, now_s: f64) {
        let dt_s = if self.ticks.now == 0 { 0.0 } else { (now_s - self.now_s).max(0.0) };
        self.now_s = now_s;
        self.ticks.advance(dt_s);
        self.decide(dt_s);
        self.table.prune(now_s);
        self.plan_loads();
        self.evict_descendants();
        self.update_fades(dt_s);
        self.update_selection();
    }

    /// Finds what is wanted and what stays.
    fn decide(&mut self, dt_s: f64) {
        self.finished.clear();
        let leads_s = [self.lead_s(), self.sight_lead_s()];
        source::follow(&mut self.sources, &self.catalog, &self.settings, leads_s, dt_s);
        if self.settings.by == By::Sight {
            self.look();
        }
        self.want_around_sources();
        self.want_pinned();
        // Finest first, so that each layer has heard from all that depend on it.
        for layer in self.catalog.layers().rev() {
            self.update_priorities(layer);
            self.update_stages(layer);
            self.propagate_demand(layer);
        }
    }

    /// The requests that were cancelled, failed or evicted since the last update began. Read it at the end of each
    /// frame to log every request once; those still open are in [`Self::statuses`].
    pub fn finished(&self) -> &[Request] {
        &self.finished
    }
}
