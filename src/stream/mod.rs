//! The streamer: it decides what to load, keep and draw, and does none of it.
//!
//! It has no clock, thread or file. Each frame the caller says where the sources are and what time it is, carries
//! out the loads and unloads that it is given, and reports back with [`Streamer::handle`].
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
//! To read the source, follow [`Streamer::update`]: `select`, `lifecycle`, `queue` with `memory`, and `ladder`.

#![warn(missing_docs)]

mod catalog;
mod entry;
mod inspect;
mod ladder;
mod lifecycle;
mod memory;
mod pins;
mod queue;
mod region;
mod request;
mod score;
mod select;
mod settings;
mod source;
mod table;

#[doc(inline)]
pub use crate::space::{Bounds, Camera, Frustum, Grid, Key, LayerId, Rect, Tile};
pub use catalog::{Catalog, LayerSpec, Payload, Reach, Role};
pub use entry::State;
pub use inspect::{Status, Usage};
pub use ladder::Piece;
pub use lifecycle::Event;
pub use pins::{Pin, PinId, PinProgress};
pub use region::Region;
pub use request::{Asker, Cause, Outcome, Request};
pub use settings::{Settings, Shape};
pub use source::{SOURCES_MAX, Source, SourceId};

use select::Tracked;
use source::Course;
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
}

/// The scheduler for one world.
pub struct Streamer {
    catalog: Catalog,
    settings: Settings,
    /// The smallest tile size of any layer.
    cell_m: f64,
    /// As many slots as have been in use at once, so that a frame spends nothing on the others.
    sources: Vec<Option<Tracked>>,
    pins: Vec<Pin>,
    pins_made: u64,
    table: table::Table,
    queue: queue::Queue,
    unloads: VecDeque<Key>,
    finished: Vec<Request>,
    used_bytes: u64,
    on_screen_drops: u64,
    load_s: f64,
    now_s: f64,
    frame: u64,
}

impl Streamer {
    /// A streamer with no sources, and nothing loaded.
    pub fn new(catalog: Catalog, settings: Settings) -> Result<Self, Error> {
        settings.check(&catalog)?;
        let room = catalog.layers().map(|layer| catalog.room(layer)).sum();
        Ok(Self {
            settings,
            cell_m: catalog.layers().map(|layer| catalog.spec(layer).tile_m).fold(f64::INFINITY, f64::min),
            sources: Default::default(),
            pins: Vec::new(),
            pins_made: 0,
            table: table::Table::new(&catalog),
            queue: queue::Queue::with_room(room),
            unloads: VecDeque::with_capacity(room),
            finished: Vec::with_capacity(room),
            used_bytes: catalog.always_resident_bytes,
            on_screen_drops: 0,
            load_s: 0.0,
            now_s: 0.0,
            frame: 0,
            catalog,
        })
    }

    /// Changes the settings from the next update on. Refused settings change nothing.
    pub fn set_settings(&mut self, settings: Settings) -> Result<(), Error> {
        settings.check(&self.catalog)?;
        if !settings.same_outline(&self.settings) {
            self.forget_loitering();
        }
        self.settings = settings;
        Ok(())
    }

    /// Changes a layer's radii from the next update on.
    pub fn set_reach(&mut self, layer: LayerId, reach: Reach) -> Result<(), Error> {
        reach.check()?;
        if std::mem::replace(&mut self.catalog.layers[layer.index()].spec.reach, reach) != reach {
            self.forget_loitering();
        }
        Ok(())
    }

    /// After a change of outline, having wanted a tile from nearby is no reason to keep it.
    fn forget_loitering(&mut self) {
        self.sources.iter_mut().flatten().for_each(|tracked| tracked.epoch += 1);
    }

    /// Starts streaming around a source. Several sources load the union of their regions, with shorter far radii.
    pub fn add_source(&mut self, source: Source) -> Result<SourceId, Error> {
        if self.sources.len() < SOURCES_MAX && self.sources.iter().all(Option::is_some) {
            self.sources.push(None);
        }
        let number = self.sources.iter().position(Option::is_none).ok_or(Error::Sources)?;
        self.forget_loitering();
        self.sources[number] = Some(Tracked {
            source,
            course: Course::new(&source),
            epoch: 1,
            jumped: false,
            frustum: None,
            way: glam::DVec2::ZERO,
            speed_m_s: 0.0,
            zones: vec![None; self.catalog.layers.len()],
        });
        Ok(SourceId(number))
    }

    /// Says where a source is now.
    pub fn move_source(&mut self, id: SourceId, source: Source) {
        let Some(Some(tracked)) = self.sources.get_mut(id.0) else { return };
        let kind = |source: Source| (source.simulates, source.camera.is_some(), source.scope);
        if kind(std::mem::replace(&mut tracked.source, source)) != kind(source) {
            self.forget_loitering();
        }
    }

    /// Like [`Self::move_source`] across a cut: the heading is not smoothed, and the picture changes with no fade.
    pub fn jump_source(&mut self, id: SourceId, source: Source) {
        self.move_source(id, source);
        if let Some(Some(tracked)) = self.sources.get_mut(id.0) {
            (tracked.course, tracked.jumped) = (Course::new(&source), true);
        }
    }

    /// Stops streaming around a source. Its handle may be given out again.
    pub fn remove_source(&mut self, id: SourceId) {
        self.sources.get_mut(id.0).map(Option::take);
        self.table.iter_mut().for_each(|entry| entry.marks[id.0] = Default::default());
    }

    /// Runs one frame. `now_s` is on any clock that does not go back.
    pub fn update(&mut self, now_s: f64) {
        let dt_s = if self.frame == 0 { 0.0 } else { (now_s - self.now_s).max(0.0) };
        (self.now_s, self.frame) = (now_s, self.frame + 1);
        self.finished.clear();
        self.follow_sources(dt_s);
        self.select();
        for layer in self.catalog.layers().rev() {
            self.appraise(layer);
            self.advance(layer);
            self.inform_parents(layer);
            self.inform_needs(layer);
        }
        self.table.prune(now_s);
        self.admit();
        self.oust_descendants();
        self.fade(dt_s);
    }

    /// The requests that were cancelled, failed or evicted since the last update began. Read it at the end of each
    /// frame to log every request once; those still open are in [`Self::statuses`].
    pub fn finished(&self) -> &[Request] {
        &self.finished
    }
}
