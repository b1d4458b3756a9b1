//! Step two of a frame: asking for what is wanted, and letting go of what no rule keeps. Also what the caller reports.

use super::entry::{Entry, Stage};
use super::keeping::Rules;
use super::priority::PriorityClass;
use super::score::{TIME_TO_NEED_MIN_S, time_to_need_s};
use super::source::SourceState;
use super::{Asker, Cause, Eviction, Outcome, Request, Streamer};
use crate::space::{Bounds, Key, LayerId, Rect};

const COOLDOWN_S: f64 = 1.5;
const BACK_OFF_FIRST_S: f64 = 0.1;
const BACK_OFF_MAX_S: f64 = 5.0;

/// What became of a payload that the caller was told to load or unload. Only the last three are required; the
/// others let a late request name its cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// Its bytes are off the disk.
    Read,
    /// It is decoded, and is listed by [`Streamer::appearing`] from now on.
    Decoded,
    /// It is decoded, but has to wait for a later frame.
    Deferred(Cause),
    /// It can be used.
    Ready,
    /// It could not be loaded, and holds no memory.
    Failed,
    /// It is torn down, and its memory is free.
    Freed,
}

/// The stage that a payload's demand calls for.
fn next_stage(entry: &Entry, is_kept: impl FnOnce() -> bool) -> Stage {
    let stage = match entry.stage {
        Stage::Unloaded | Stage::Queued if entry.demand.asker.is_some() => Stage::Queued,
        Stage::Queued => Stage::Unloaded,
        Stage::Resident | Stage::Leaving => match is_kept() {
            true => Stage::Resident,
            false => Stage::Leaving,
        },
        // Ground that a vehicle has come to is saved. Its eviction may have begun before it was ever registered.
        Stage::Evicting if entry.demand.class == PriorityClass::UnderVehicle => {
            let was_ready = entry.request.is_some_and(|request| request.outcome == Outcome::Ready);
            if was_ready { Stage::Resident } else { Stage::Appearing }
        }
        unchanged => unchanged,
    };
    let is_unused = || !entry.children.has_child_in_memory && entry.views.iter().all(|view| view.fade == 0.0);
    if matches!(stage, Stage::Leaving | Stage::Evicting) && is_unused() { Stage::Freeing } else { stage }
}

impl Streamer {
    /// Moves each tracked tile of `layer` on to its next stage, and opens or closes its request to match.
    pub(super) fn update_stages(&mut self, layer: LayerId) {
        let (now_s, is_by_sight) = (self.now_s, self.settings.is_by_sight(&self.catalog, layer));
        let rules = Rules {
            sources: &self.sources,
            is_by_sight,
            keep_drawn: self.settings.keep_drawn,
            tick: self.ticks.now,
            now_s,
        };
        for entry in self.table.layer_mut(layer) {
            let extent = entry.extent;
            let stage = next_stage(entry, || rules.keep(entry));
            if std::mem::replace(&mut entry.stage, stage) == stage {
                continue;
            }
            match (stage, entry.demand.asker) {
                (Stage::Queued, Some(asker)) => {
                    let by_sight_s = entry.demand.due_s.map(|due_s| due_s.max(now_s + TIME_TO_NEED_MIN_S));
                    let deadline_s =
                        by_sight_s.unwrap_or_else(|| now_s + time_until_needed_s(entry, &extent, asker, &self.sources));
                    entry.ask(asker, now_s, deadline_s);
                }
                (Stage::Unloaded, _) => self.finished.extend(entry.close(Outcome::Cancelled, now_s)),
                (Stage::Resident | Stage::Appearing, _) => {
                    entry.request.iter_mut().for_each(|request| request.evicted_by = None)
                }
                (Stage::Freeing, _) => {
                    entry.not_before_s = now_s + COOLDOWN_S;
                    self.on_screen_drops += u64::from(entry.on_screen);
                    self.finished.extend(entry.close(Outcome::Cancelled, now_s));
                    self.unloads.push_back(entry.key);
                }
                _ => {}
            }
        }
    }

    /// Reports what became of a payload at `at_s`. An event that does not fit the payload's state is ignored.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn handle(&mut self, key: Key, event: Event, at_s: f64) {
        let Some(entry) = self.table.get_mut(key) else { return };
        if (entry.stage, event) == (Stage::Freeing, Event::Freed) {
            entry.stage = Stage::Unloaded;
            self.used_bytes -= entry.payload.bytes;
        }
        let before = entry.stage;
        let (true, Some(request)) = (before.in_flight(), &mut entry.request) else { return };
        match event {
            Event::Read if entry.stage == Stage::Reading => {
                entry.stage = Stage::Decoding;
                request.wait_for(Cause::Decode, at_s);
            }
            Event::Decoded => {
                entry.stage = Stage::Appearing;
                request.decoded_s = Some(at_s);
                request.wait_for(Cause::Register, at_s);
            }
            Event::Deferred(cause) => request.wait_for(cause, at_s),
            Event::Ready => {
                request.ready_s = Some(at_s);
                request.end(Outcome::Ready, at_s);
                self.load_s += (at_s - request.requested_s - self.load_s) * 0.02;
                (entry.stage, entry.failures, entry.resident_since_tick) = (Stage::Resident, 0, self.ticks.now);
            }
            Event::Failed => {
                let deadline_s = request.deadline_s;
                self.used_bytes -= entry.payload.bytes;
                self.finished.extend(entry.close(Outcome::Failed, at_s));
                let back_off_s = BACK_OFF_FIRST_S * 2_f64.powi(entry.failures.min(16) as i32);
                (entry.not_before_s, entry.failures) = (at_s + back_off_s.min(BACK_OFF_MAX_S), entry.failures + 1);
                match entry.demand.asker {
                    Some(asker) => entry.ask(asker, at_s, deadline_s.max(at_s + TIME_TO_NEED_MIN_S)),
                    None => entry.stage = Stage::Unloaded,
                }
            }
            Event::Read | Event::Freed => {}
        }
        self.queue.in_flight.count_move(key.layer, before, entry.stage);
    }

    /// Evicts a payload and whatever is drawn over it, unless it is pinned, under a vehicle or still loading. If it
    /// is still wanted, it comes back after the cooldown.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn unload(&mut self, key: Key) {
        let free = |entry: &&mut Entry| entry.stage == Stage::Resident && entry.demand.class < PriorityClass::Pinned;
        if let Some(entry) = self.table.get_mut(key).filter(free) {
            entry.evict(Eviction::Manual);
        }
    }

    /// Evicts whatever is drawn over a tile that is being evicted. Only leaves are freed, so one that stayed, came
    /// back or arrived late would keep its parent's memory for ever.
    pub(super) fn evict_descendants(&mut self) {
        let is_evicting = |entry: &Entry| entry.stage == Stage::Evicting;
        for layer in self.catalog.layers() {
            let parents = self.catalog.spec(layer).role.parent().map_or(&[][..], |parent| self.table.layer(parent));
            if !parents.iter().any(is_evicting) {
                continue;
            }
            for place in 0..self.table.layer(layer).len() {
                let entry = &self.table.layer(layer)[place];
                if matches!(entry.stage, Stage::Resident | Stage::Leaving)
                    && let Some(parent) = self.table.parent(entry).filter(|parent| is_evicting(parent))
                {
                    let why = parent.request.and_then(|request| request.evicted_by);
                    self.table.layer_mut(layer)[place].evict(why.unwrap_or(Eviction::Memory));
                }
            }
        }
    }
}

impl Entry {
    fn ask(&mut self, asker: Asker, now_s: f64, deadline_s: f64) {
        let sizes = (self.payload.packed_bytes, self.payload.bytes);
        self.request = Some(Request::new(self.key, asker, sizes, self.demand.score, now_s, deadline_s));
        self.stage = Stage::Queued;
    }

    /// Ends its request: as evicted if it had become ready, and otherwise as `outcome`.
    fn close(&mut self, outcome: Outcome, now_s: f64) -> Option<Request> {
        let mut request = self.request.take()?;
        match request.outcome {
            Outcome::Ready => {
                (request.evicted_s, request.evicted_by) = (Some(now_s), request.evicted_by.or(Some(Eviction::Unwanted)))
            }
            _ => request.end(outcome, now_s),
        }
        Some(request)
    }
}

/// How long until `asker` needs the payload: until it is within draw distance or, if it is not drawn, overhead.
fn time_until_needed_s(entry: &Entry, extent: &Rect, asker: Asker, sources: &[Option<SourceState>]) -> f64 {
    /// A pin has no motion to work a deadline out from.
    const PIN_DEADLINE_S: f64 = 1.0;
    let Asker::Source(number) = asker else { return PIN_DEADLINE_S };
    let Some(SourceState { source, regions, .. }) = &sources[number] else { return PIN_DEADLINE_S };
    match (source.camera, regions[entry.key.layer.index()]) {
        (Some(camera), Some(regions)) if regions.draw_m > 0.0 => {
            time_to_need_s(camera.position, source.velocity, &entry.payload.bounds, regions.draw_m)
        }
        _ => time_to_need_s(source.position, source.velocity, &Bounds::over(*extent, f64::MIN, f64::MAX), 0.0),
    }
}
