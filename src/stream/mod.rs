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
//! The source has four parts, which are best read in this order.
//!
//! | Part | Its job | Runs |
//! |---|---|---|
//! | `tree` | what there is to stream: a forest of nodes, as grids or as trees of any shape | |
//! | `policy` | from a snapshot of the sources, a plan of what is wanted | ten times a second, on any thread |
//! | `residency` | from changes of plan and load events, what to load, free and draw | when something has happened |
//! | `driver` | carrying that out through a [`Host`], within a frame's budgets | in every frame |

#![warn(missing_docs)]

mod driver;
mod inspect;
mod pins;
mod planning;
mod policy;
mod residency;
mod settings;
mod source;
mod tree;

#[doc(inline)]
pub use crate::space::{Bounds, Camera, Frustum, Grid, Key, LayerId, Rect, Tile};
pub use driver::{Budgets, Driver, Host, LoadEvent, Progress, Transferred, Work};
pub use inspect::{Status, Usage};
pub use pins::{Pin, PinId, PinProgress};
pub use policy::{
    Demand, History, Hold, Horizon, OccluderTiles, Occluders, POSES_MAX, PlanJob, Policy, Pose, Region, Road, Roads,
    Sighting, Tunnel, Tunnels, Viewer, Visibility, Wants,
};
pub use residency::{
    Cause, Event, Eviction, Fade, Outcome, Piece, Request, Requester, Selection, SelectionChange, State, View,
};
pub use settings::{By, Settings, Shape};
pub use source::{SOURCES_MAX, Source, SourceId};
pub use tree::{Catalog, LayerSpec, Node, Payload, PayloadLimits, Reach, Refine, Role, TileError, Tree};

use policy::{Motion, Tracked};
use std::sync::Arc;

/// Lists start with room for this many nodes, and never shrink, so that a steady frame allocates nothing.
const CAPACITY: usize = 1024;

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
    /// As many slots as have been in use at once, so that a frame spends nothing on the others.
    sources: Vec<Option<Tracked>>,
    /// The last epoch that a source was given.
    epoch: u32,
    pins: Vec<Pin>,
    pins_made: u64,
    planning: planning::Planning,
    residency: residency::Residency,
    /// The latest time that it has been told, and whether the last update had it too.
    now_s: f64,
    is_clock_stopped: bool,
}

impl Streamer {
    /// A streamer with no sources, and nothing loaded.
    pub fn new(catalog: Catalog, settings: Settings) -> Result<Self, Error> {
        settings.check(&catalog)?;
        let (planning, residency) = (planning::Planning::new(), residency::Residency::new(catalog, settings));
        let (sources, epoch, pins, pins_made, is_clock_stopped) = Default::default();
        Ok(Self { sources, epoch, pins, pins_made, planning, now_s: residency.now_s, residency, is_clock_stopped })
    }

    /// Changes the settings from the next update on. Refused settings change nothing.
    pub fn set_settings(&mut self, settings: Settings) -> Result<(), Error> {
        settings.check(self.catalog())?;
        let before = std::mem::replace(&mut self.residency.settings, settings);
        if !settings.same_outline(&before) {
            self.change_outline();
        }
        self.planning.has_cut |= settings.keep_drawn != before.keep_drawn;
        self.residency.queue.is_stale |= settings != before;
        Ok(())
    }

    /// Changes a layer's radii from the next update on.
    pub fn set_reach(&mut self, layer: LayerId, reach: Reach) -> Result<(), Error> {
        if !self.catalog().has_layer(layer) {
            return Err(Error::UnknownLayer(layer));
        }
        if self.catalog().spec(layer).reach != reach {
            Arc::make_mut(&mut self.residency.catalog).set_reach(layer, reach)?;
            match self.catalog().spec(layer).role {
                // Nothing else depends on how far that reaches.
                Role::Heard => self.replan(),
                _ => self.change_outline(),
            }
        }
        Ok(())
    }

    /// After a change of outline, having wanted a node from nearby is no reason to keep it.
    fn change_outline(&mut self) {
        (self.epoch, self.planning.has_cut) = (self.epoch + 1, true);
        self.sources.iter_mut().flatten().for_each(|tracked| tracked.epoch = self.epoch);
    }

    /// Starts streaming around a source. Several sources load the union of their regions, with shorter far radii.
    pub fn add_source(&mut self, source: Source) -> Result<SourceId, Error> {
        if self.sources.len() < SOURCES_MAX && self.sources.iter().all(Option::is_some) {
            self.sources.push(None);
        }
        let number = self.sources.iter().position(Option::is_none).ok_or(Error::Sources)?;
        self.sources[number] = Some(Tracked { source, motion: Motion::new(&source), epoch: 0, poses: Vec::new() });
        self.change_outline();
        Ok(SourceId(number))
    }

    /// Says where a source is now.
    pub fn move_source(&mut self, id: SourceId, source: Source) {
        let Some(Some(tracked)) = self.sources.get_mut(id.0) else { return };
        let (before, kind) = (std::mem::replace(&mut tracked.source, source), |source: Source| {
            (source.simulates, source.camera.is_some())
        });
        self.planning.has_cut |= before.scope != source.scope;
        if kind(before) != kind(source) {
            self.change_outline();
        }
    }

    /// Like [`Self::move_source`] across a cut: the heading is not smoothed, and the picture changes with no fade.
    pub fn jump_source(&mut self, id: SourceId, source: Source) {
        self.move_source(id, source);
        if let Some(Some(tracked)) = self.sources.get_mut(id.0) {
            tracked.motion = Motion::new(&source);
            (self.planning.jumped, self.planning.has_cut) = (self.planning.jumped | id.bit(), true);
        }
    }

    /// Stops streaming around a source. Its handle may be given out again.
    pub fn remove_source(&mut self, id: SourceId) {
        if self.sources.get_mut(id.0).and_then(Option::take).is_some() {
            (self.planning.jumped, self.planning.has_cut) = (self.planning.jumped | id.bit(), true);
        }
    }

    /// Says which views a source will have in the next seconds, until it is told again. With none, which is the default,
    /// they follow from its motion and the roads. Of the built-in policies, only the keyhole by sight uses them.
    pub fn set_poses(&mut self, source: SourceId, poses: &[Pose]) -> Result<(), Error> {
        if poses.len() > POSES_MAX || !poses.iter().all(|pose| pose.in_s >= 0.0 && pose.in_s.is_finite()) {
            return Err(Error::Setting("a source has at most 12 poses, at finite times that are not past"));
        }
        if let Some(Some(tracked)) = self.sources.get_mut(source.0) {
            poses.clone_into(&mut tracked.poses);
        }
        Ok(())
    }

    /// It can be called more than once in a frame.
    fn follow_sources(&mut self, now_s: f64) {
        let dt_s = if self.now_s.is_finite() { (now_s - self.now_s).max(0.0) } else { 0.0 };
        (self.now_s, self.is_clock_stopped) = (self.now_s.max(now_s), now_s <= self.residency.now_s);
        self.sources.iter_mut().flatten().for_each(|tracked| tracked.motion.follow(&tracked.source, dt_s));
    }

    /// Runs one frame. `now_s` is on any clock that does not go back. If a plan is due and nobody has
    /// [taken](Self::poll_plan) it, it is made here.
    pub fn update(&mut self, now_s: f64) {
        self.residency.table.frame += 1;
        if let Some(mut job) = self.poll_plan(now_s) {
            job.run();
            self.residency.table.touched += job.nodes() as u64;
            self.handle_plan(job);
        }
        self.residency.update(&self.sources, self.now_s);
    }

    /// Starts the best request that may start now, and returns the payload to read.
    ///
    /// Call it only while the disk can start a read soon: until then a request can be outranked or cancelled.
    pub fn poll_load(&mut self) -> Option<Key> {
        self.residency.poll_load(usize::MAX, |_, _| true)
    }

    /// The next load in flight that is no longer of use. If you can stop it, report [`Event::Cancelled`]. If you cannot,
    /// let it end as usual.
    pub fn poll_cancel(&mut self) -> Option<Key> {
        self.residency.poll_cancel()
    }

    /// The next payload to tear down. Report [`Event::Freed`] when that is done.
    pub fn poll_unload(&mut self) -> Option<Key> {
        self.residency.unloads.pop_front()
    }

    /// Reports what became of a payload at `at_s`. An event that does not fit the payload's state is ignored.
    pub fn handle(&mut self, key: Key, event: Event, at_s: f64) {
        self.residency.handle(key, event, at_s);
    }

    /// Says why no more loads are started in this frame: [`Cause::Disk`], if that is full. The requests that wait only
    /// for their turn are then waiting for `cause`, until the next update.
    pub fn defer_queued(&mut self, cause: Cause) {
        self.residency.defer_queued(cause);
    }

    /// The decoded payloads, in the order to upload and register them.
    pub fn appearing(&mut self) -> impl Iterator<Item = Key> {
        self.residency.appearing()
    }

    /// Evicts a payload and whatever depends on it, unless it is pinned, under a vehicle or still loading. If it is
    /// still wanted, it comes back after the cooldown.
    pub fn unload(&mut self, key: Key) {
        self.residency.unload(key);
    }
}
