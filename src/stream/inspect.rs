//! Questions that can be asked of the streamer without changing it.

use super::policy::{Hold, Leads, Motion, Tracked};
use super::residency::{Record, Stage};
use super::{
    By, Catalog, Pose, Region, Request, Role, Selection, Settings, Sighting, Source, SourceId, State, Streamer,
};
use crate::space::{Key, LayerId};
use glam::DVec2;

/// How one payload stands.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Status {
    /// Which payload.
    pub key: Key,
    /// Where it is in its life.
    pub state: State,
    /// Whether a source or a pin wants it, as against only keeping it.
    pub wanted: bool,
    /// Its score in the plan that is in force.
    pub score: f64,
    /// Whether its last three loads have all failed. It is still retried, but is not worth waiting for.
    pub is_broken: bool,
    /// Its request, while it is queued, in flight or resident.
    pub request: Option<Request>,
}

/// How much of one layer is where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Requests whose read has not started.
    pub queued: usize,
    /// Payloads that can be used, those fading out included.
    pub resident: usize,
    /// Their size.
    pub resident_bytes: u64,
}

impl Streamer {
    /// A count that rises by one with each update.
    pub(crate) fn updates(&self) -> u64 {
        self.residency.table.frame
    }

    /// What there is to stream.
    pub fn catalog(&self) -> &Catalog {
        &self.residency.catalog
    }

    /// The settings in force.
    pub fn settings(&self) -> &Settings {
        &self.residency.settings
    }

    /// What to draw, as of the last update.
    pub fn selection(&self) -> &Selection {
        &self.residency.selection
    }

    /// The share of pixels that `key`, or a finer level over it, draws for a source's camera.
    pub fn fade_of(&self, source: SourceId, key: Key) -> f32 {
        self.selection().view(source).share(key)
    }

    /// The requests that were cancelled, failed or evicted since the last update began. Read it at the end of each
    /// frame to log every request once; those still open are in [`Self::statuses`].
    pub fn finished(&self) -> &[Request] {
        &self.residency.finished
    }

    /// Whether something that is needed now is decoded and past its deadline, which is worth a longer slice.
    pub fn is_overdue(&self) -> bool {
        self.residency.is_overdue()
    }

    /// Where a payload is in its life.
    pub fn state(&self, key: Key) -> State {
        self.residency.table.inspect(key).map_or(State::Unloaded, Record::state)
    }

    /// How a payload stands, if it is wanted, holds memory or is cooling down.
    pub fn status(&self, key: Key) -> Option<Status> {
        self.residency.table.inspect(key).map(|record| self.status_of(record))
    }

    /// Every payload of `layer` that has a [status](Self::status).
    pub fn statuses(&self, layer: LayerId) -> impl Iterator<Item = Status> {
        let records = self.residency.table.inspect_all().iter().filter(move |record| record.key.layer == layer);
        records.map(|record| self.status_of(record))
    }

    /// Those of every layer that are queued or in flight.
    pub fn pending(&self) -> impl Iterator<Item = Status> {
        let is_pending = |record: &&Record| record.stage == Stage::Queued || record.stage.in_flight();
        let count = self.residency.totals.count(Stage::Queued, Stage::Appearing);
        self.residency.table.inspect_all().iter().filter(is_pending).take(count).map(|record| self.status_of(record))
    }

    fn status_of(&self, record: &Record) -> Status {
        let (claim, mut request) = (self.residency.claim(record), record.request);
        // A wait is booked only when it ends, or its cause changes.
        if let Some((cause, request)) = request.and_then(|request| request.waiting_for()).zip(request.as_mut()) {
            request.wait_for(cause, self.residency.now_s);
        }
        let (wanted, is_broken) = (claim.hold == Hold::Load, record.failures >= 3);
        Status { key: record.key, state: record.state(), wanted, score: claim.score, is_broken, request }
    }

    /// How much of `layer` is queued and resident.
    pub fn usage(&self, layer: LayerId) -> Usage {
        let totals = &self.residency.layer_totals[layer.index()];
        Usage {
            queued: totals.count(Stage::Queued, Stage::Queued),
            resident: totals.count(Stage::Resident, Stage::Evicting),
            resident_bytes: totals.bytes(Stage::Resident, Stage::Evicting),
        }
    }

    /// What counts against the memory budget: always resident, resident, in flight and not yet freed.
    pub fn used_bytes(&self) -> u64 {
        self.residency.used_bytes()
    }

    /// The bytes that it wants or keeps, whether or not they have come, without what is always resident.
    pub fn needed_bytes(&self) -> u64 {
        self.residency.totals.bytes(Stage::Queued, Stage::Resident)
    }

    /// How many nodes have been evicted while in view and within their draw distance.
    pub fn on_screen_drops(&self) -> u64 {
        self.residency.on_screen_drops
    }

    /// How many nodes it has read or written on the calling thread, in all. A node counts once in a frame, and once more
    /// for a plan that [`Self::update`] made itself.
    pub fn nodes_touched(&self) -> u64 {
        self.residency.table.touched
    }

    fn tracked(&self, source: SourceId) -> Option<&Tracked> {
        self.sources.get(source.0)?.as_ref()
    }

    /// Every source, as it was last given.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().flatten().map(|tracked| &tracked.source)
    }

    /// One source, as it was last given.
    pub fn source(&self, source: SourceId) -> Option<&Source> {
        Some(&self.tracked(source)?.source)
    }

    /// The outline of what the built-in policies want of `layer` for a source. `None` until a plan has had that source.
    pub fn region(&self, source: SourceId, layer: LayerId) -> Option<Region> {
        self.residency.plan.viewer(source)?.outline(self.tracked(source)?, layer)
    }

    /// How far a source's camera draws `layer`, in the plan that is in force.
    pub fn draw_distance_m(&self, source: SourceId, layer: LayerId) -> Option<f64> {
        Some(self.residency.plan.viewer(source)?.radii(layer)?.draw_m)
    }

    /// The views that the plan in force expects a source to have.
    pub fn poses(&self, source: SourceId) -> &[Pose] {
        self.residency.plan.viewer(source).map_or(&[], |viewer| &viewer.poses)
    }

    /// The payloads that a source's camera would need by sight, but for what hides them.
    pub fn hidden(&self, source: SourceId) -> &[Key] {
        self.residency.plan.hidden(source)
    }

    /// Why a source does or does not want a payload, in the plan that is in force. `None` unless that goes by sight.
    pub fn sighting(&self, source: SourceId, key: Key) -> Option<Sighting> {
        let is_by_sight = self.settings().by == By::Sight && self.catalog().spec(key.layer).role.is_drawn();
        is_by_sight.then(|| Sighting::of(&self.residency.plan, source, key))?
    }

    /// Where a source will be after the lead time.
    pub fn focus(&self, source: SourceId) -> Option<DVec2> {
        let Tracked { source, motion, .. } = self.tracked(source)?;
        Some(motion.focus(source, self.settings().shape, self.lead_s()))
    }

    /// A running mean of the time from asking for a payload to having it, over about the last 50.
    pub fn load_time_s(&self) -> f64 {
        self.residency.load_s
    }

    /// The lead in force. An adaptive one is half a second more than twice the load time, and at most 4 s.
    pub fn lead_s(&self) -> f64 {
        Leads::new(self.settings(), self.load_time_s()).radius_s
    }

    /// How far ahead the keyhole looks by sight: 0.9 s more than twice the load time, and at most 4 s.
    pub fn sight_lead_s(&self) -> f64 {
        Leads::new(self.settings(), self.load_time_s()).sight_s
    }

    /// The speed at which a source would cover its lead distance and the ground's near radius within the load time.
    /// Any faster, and it arrives before an average payload does. `None` until something has been loaded.
    pub fn safe_speed_m_s(&self, source: SourceId) -> Option<f64> {
        let source = self.source(source).filter(|_| self.load_time_s() > 0.0)?;
        let grounds = self.catalog().layers.iter().filter(|layer| layer.spec.role == Role::Ground);
        let near_m = grounds.map(|layer| layer.spec.reach.near_m).reduce(f64::min).unwrap_or(0.0);
        Some((Motion::lead_m(source, self.settings().shape, self.lead_s()) + near_m) / self.load_time_s())
    }
}
