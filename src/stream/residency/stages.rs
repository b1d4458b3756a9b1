//! A node's way through its stages: asking for what is wanted, letting go of what nothing keeps, and what the caller
//! reports.

use super::table::Place;
use super::{Cause, Eviction, Outcome, Request, Requester, Residency, Stage};
use crate::space::{Bounds, Key};
use crate::stream::policy::{Claim, Class, Hold, TIME_TO_NEED_MIN_S};
use crate::stream::{Catalog, SourceId};
use glam::DVec3;

const STAY_MIN_S: f64 = 0.5;
const COOLDOWN_S: f64 = 1.5;
const BACK_OFF_FIRST_S: f64 = 0.1;
const BACK_OFF_MAX_S: f64 = 5.0;
/// A pin has no motion to work a deadline out from.
const PIN_DEADLINE_S: f64 = 1.0;

/// What became of a payload that the caller was told to load, cancel or unload. `Ready`, `Failed` and `Freed` are all
/// that a simple loader needs; `Read`, `Decoded` and `Deferred` let a late request name its cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// Its bytes are off the disk.
    Read,
    /// The same, and they were so many, whatever the catalog guessed.
    Fetched(u64),
    /// It is decoded, and is listed by [`Streamer::appearing`](crate::stream::Streamer::appearing) from now on.
    Decoded,
    /// The same, and it takes this many bytes, whatever the catalog guessed. If there is no room for them it is to be
    /// unloaded instead, and is asked for again at its true size.
    Measured(u64),
    /// It is decoded, but has to wait for a later frame.
    Deferred(Cause),
    /// It can be used.
    Ready,
    /// It could not be loaded, and holds no memory.
    Failed,
    /// Its load has been stopped, and holds no memory.
    Cancelled,
    /// It is torn down, and its memory is free.
    Freed,
}

impl Residency {
    /// Brings one node up to date. `at_s` is when it was due, which in a long frame is before now.
    pub(super) fn review(&mut self, catalog: &Catalog, place: Place, at_s: f64) {
        let record = &mut self.table[place];
        if let Some(entry) = self.plan.get(record.key) {
            record.depth = entry.depth;
        }
        let claim = self.claim(&self.table[place]);
        self.follow_claim(catalog, place, claim);
        if catalog.spec(self.table[place].key.layer).role.is_drawn() {
            self.update_fades(catalog, place, at_s);
        }

        let record = &mut self.table[place];
        let is_unused = record.held_dependants == 0 && record.drawn_in == 0;
        match record.stage {
            Stage::Leaving | Stage::Evicting if is_unused => {
                record.not_before_s = self.now_s + COOLDOWN_S;
                self.on_screen_drops += u64::from(record.was_on_screen);
                self.unloads.push_back(record.key);
                self.close_request(place, Outcome::Cancelled, self.now_s);
                self.set_stage(catalog, place, Stage::Freeing);
            }
            Stage::Unloaded | Stage::Queued if self.now_s < record.not_before_s => {
                let not_before_s = record.not_before_s;
                self.wake(place, not_before_s);
            }
            Stage::Unloaded if is_unused => self.table.remove(place),
            _ => {}
        }
    }

    fn follow_claim(&mut self, catalog: &Catalog, place: Place, claim: Claim) {
        let record = &self.table[place];
        let is_kept = claim.hold != Hold::Drop || record.live_dependants > 0;
        match (record.stage, claim.requester) {
            (Stage::Unloaded, Some(requester)) => {
                let deadline_s = claim.due_s.unwrap_or_else(|| self.now_s + self.time_until_needed_s(place, requester));
                self.ask(catalog, place, claim, self.now_s, deadline_s);
            }
            (Stage::Queued, Some(_)) => self.queue.is_stale = true,
            (Stage::Queued, None) => {
                self.close_request(place, Outcome::Cancelled, self.now_s);
                self.set_stage(catalog, place, Stage::Unloaded);
            }
            (Stage::Reading | Stage::Decoding, _) if !is_kept => self.cancels.push(record.key),
            (Stage::Resident | Stage::Leaving, _) => {
                let stays_until_s = record.resident_since_s + STAY_MIN_S;
                if let Some(why) = self.eviction_of_support(catalog, place) {
                    self.evict(catalog, place, why);
                } else if is_kept {
                    self.set_stage(catalog, place, Stage::Resident);
                } else if self.now_s < stays_until_s {
                    self.wake(place, stays_until_s);
                } else {
                    self.set_stage(catalog, place, Stage::Leaving);
                }
            }
            // Ground that a vehicle has come to is saved. Its eviction may have begun before it was ever registered.
            (Stage::Evicting, _) if claim.class == Class::UnderVehicle => {
                let was_ready = record.request.is_some_and(|request| request.outcome == Outcome::Ready);
                self.table[place].request.iter_mut().for_each(|request| request.evicted_by = None);
                self.take_measured_size(place);
                self.set_stage(catalog, place, if was_ready { Stage::Resident } else { Stage::Appearing });
            }
            _ => {}
        }
    }

    /// Only what nothing depends on is freed. So a node that stayed, came back or arrived late over one that is being
    /// evicted would keep that one's memory for ever.
    fn eviction_of_support(&mut self, catalog: &Catalog, place: Place) -> Option<Eviction> {
        if self.totals.count(Stage::Evicting, Stage::Evicting) == 0 || self.table[place].under_vehicle.is_some() {
            return None;
        }
        catalog.supports(self.table[place].key).find_map(|support| {
            let support = self.table.find(support).map(|place| &self.table[place])?;
            support.request.filter(|_| support.stage == Stage::Evicting)?.evicted_by
        })
    }

    pub(super) fn evict(&mut self, catalog: &Catalog, place: Place, why: Eviction) {
        self.set_stage(catalog, place, Stage::Evicting);
        self.table[place].request.iter_mut().for_each(|request| request.evicted_by = Some(why));
        self.wake(place, self.now_s);
        // Under pressure its dependants have gone before it, so this search is rare.
        if self.table[place].live_dependants > 0 {
            self.wake_all(self.now_s);
        }
    }

    /// The one place where a stage changes, so that every total and count stays true.
    pub(super) fn set_stage(&mut self, catalog: &Catalog, place: Place, stage: Stage) {
        let (key, before) = (self.table[place].key, self.table[place].stage);
        if before == stage {
            return;
        }
        self.recount(place, |record| record.stage = stage);
        self.queue.note_move(key, before, stage);
        if before == Stage::Resident {
            self.table[place].was_on_screen = self.plan.get(key).is_some_and(|entry| entry.on_screen);
        }
        let live = i32::from(stage.is_live()) - i32::from(before.is_live());
        let held = i32::from(stage.holds_memory()) - i32::from(before.holds_memory());
        if (live, held) == (0, 0) {
            return;
        }
        for support in catalog.supports(key) {
            let place = self.table.find(support).expect("a node's supports have records while it holds memory");
            let support = &mut self.table[place];
            support.live_dependants = support.live_dependants.strict_add_signed(live);
            support.held_dependants = support.held_dependants.strict_add_signed(held);
            if support.live_dependants == 0 || support.stage == Stage::Leaving {
                self.wake(place, self.now_s);
            }
        }
    }

    fn recount(&mut self, place: Place, change: impl FnOnce(&mut super::Record)) {
        let record = &mut self.table[place];
        let mut totals = [&mut self.totals, &mut self.layer_totals[record.key.layer.index()]];
        totals.iter_mut().for_each(|totals| totals.remove(record));
        change(record);
        totals.iter_mut().for_each(|totals| totals.add(record));
    }

    fn take_measured_size(&mut self, place: Place) {
        let Some(bytes) = self.table[place].measured_bytes.take() else { return };
        // The room that was set aside for the loads that may start is no longer there.
        if bytes > self.table[place].payload.bytes {
            self.queue.withdraw_admissions();
        }
        self.recount(place, |record| record.payload.bytes = bytes);
        self.table[place].request.iter_mut().for_each(|request| request.bytes = bytes);
    }

    fn ask(&mut self, catalog: &Catalog, place: Place, claim: Claim, at_s: f64, deadline_s: f64) {
        let (record, requester) = (&mut self.table[place], claim.requester.unwrap_or(Requester::Pin));
        let (sizes, deadline_s) =
            ((record.payload.packed_bytes, record.payload.bytes), deadline_s.max(at_s + TIME_TO_NEED_MIN_S));
        record.request = Some(Request::new(record.key, requester, sizes, claim.score, at_s, deadline_s));
        self.set_stage(catalog, place, Stage::Queued);
    }

    /// Ends a request: as evicted if it had become ready, and otherwise as `outcome`.
    fn close_request(&mut self, place: Place, outcome: Outcome, at_s: f64) {
        let Some(mut request) = self.table[place].request.take() else { return };
        if request.outcome == Outcome::Ready {
            (request.evicted_s, request.evicted_by) = (Some(at_s), request.evicted_by.or(Some(Eviction::Unwanted)));
        } else {
            request.end(outcome, at_s);
        }
        self.finished.push(request);
    }

    /// How long until `requester` needs a payload: until it is within draw distance or, if it is not drawn, overhead.
    fn time_until_needed_s(&self, place: Place, requester: Requester) -> f64 {
        let Requester::Source(number) = requester else { return PIN_DEADLINE_S };
        let (Some(source), record) = (&self.sources[number], &self.table[place]) else { return PIN_DEADLINE_S };
        let radii = self.plan.viewer(SourceId(number)).and_then(|viewer| viewer.radii(record.key.layer));
        match radii.filter(|radii| radii.draw_m > 0.0) {
            Some(radii) => time_to_need_s(source.eye(), source.velocity, &record.payload.bounds, radii.draw_m),
            None => {
                let column = Bounds::over(self.catalog.extent(record.key, &record.payload.bounds), f64::MIN, f64::MAX);
                time_to_need_s(source.position, source.velocity, &column, 0.0)
            }
        }
    }

    /// Whatever follows from an event waits for the next update, so the selection changes only there.
    pub fn handle(&mut self, key: Key, event: Event, at_s: f64) {
        let (Some(place), catalog) = (self.table.find(key), &*self.catalog.clone()) else { return };
        if (self.table[place].stage, event) == (Stage::Freeing, Event::Freed) {
            self.set_stage(catalog, place, Stage::Unloaded);
            self.take_measured_size(place);
            self.wake(place, self.now_s);
        }
        let record = &mut self.table[place];
        let (true, Some(request)) = (record.stage.in_flight(), &mut record.request) else { return };
        match event {
            Event::Read | Event::Fetched(_) if record.stage == Stage::Reading => {
                if let Event::Fetched(packed_bytes) = event {
                    request.packed_bytes = packed_bytes;
                }
                request.wait_for(Cause::Decode, at_s);
                self.set_stage(catalog, place, Stage::Decoding);
            }
            Event::Decoded | Event::Measured(_) => {
                request.decoded_s = Some(at_s);
                request.wait_for(Cause::Register, at_s);
                self.set_stage(catalog, place, Stage::Appearing);
                if let Event::Measured(bytes) = event {
                    self.resize(catalog, place, bytes);
                }
            }
            Event::Deferred(cause) => request.wait_for(cause, at_s),
            Event::Ready => {
                request.ready_s = Some(at_s);
                request.end(Outcome::Ready, at_s);
                self.load_s += (at_s - request.requested_s - self.load_s) * 0.02;
                (record.failures, record.resident_since_s) = (0, self.now_s);
                self.set_stage(catalog, place, Stage::Resident);
                self.wake(place, self.now_s);
            }
            Event::Failed => self.fail(catalog, place, at_s),
            Event::Cancelled => {
                self.close_request(place, Outcome::Cancelled, at_s);
                self.set_stage(catalog, place, Stage::Unloaded);
                self.wake(place, self.now_s);
            }
            Event::Read | Event::Fetched(_) | Event::Freed => {}
        }
    }

    fn resize(&mut self, catalog: &Catalog, place: Place, bytes: u64) {
        let more_bytes = bytes.saturating_sub(self.table[place].payload.bytes);
        let fits = more_bytes == 0 || self.used_bytes().saturating_add(more_bytes) <= self.settings.budget_bytes();
        self.table[place].measured_bytes = Some(bytes);
        if fits || self.table[place].under_vehicle.is_some() {
            self.take_measured_size(place);
        } else {
            self.evict(catalog, place, Eviction::Memory);
        }
    }

    fn fail(&mut self, catalog: &Catalog, place: Place, at_s: f64) {
        let record = &mut self.table[place];
        let back_off_s = BACK_OFF_FIRST_S * 2_f64.powi(record.failures.min(16) as i32);
        (record.not_before_s, record.failures) = (at_s + back_off_s.min(BACK_OFF_MAX_S), record.failures + 1);
        let (deadline_s, claim) =
            (record.request.map_or(at_s, |request| request.deadline_s), self.claim(&self.table[place]));
        self.close_request(place, Outcome::Failed, at_s);
        match claim.hold {
            Hold::Load => self.ask(catalog, place, claim, at_s, deadline_s),
            _ => self.set_stage(catalog, place, Stage::Unloaded),
        }
        self.wake(place, self.now_s);
    }

    pub fn unload(&mut self, key: Key) {
        let Some(place) = self.table.find(key) else { return };
        if self.table[place].stage == Stage::Resident && self.claim(&self.table[place]).class < Class::Pinned {
            self.evict(&self.catalog.clone(), place, Eviction::Manual);
        }
    }

    pub fn poll_cancel(&mut self) -> Option<Key> {
        std::iter::from_fn(|| self.cancels.pop()).find(|&key| self.table.stage(key).is_loading())
    }
}

/// The time until something at `position` that keeps its `velocity` comes within `within_m` of `bounds`.
///
/// If it never does, it is the time until it is nearest, or that a straight run at the tile would take if longer.
fn time_to_need_s(position: DVec3, velocity: DVec3, bounds: &Bounds, within_m: f64) -> f64 {
    /// A source that stands still may start to walk.
    const SPEED_MIN_M_S: f64 = 5.0;
    let gap_m = |time_s: f64| bounds.distance(position + velocity * time_s) - within_m;
    let speed_m_s = velocity.length().max(SPEED_MIN_M_S);
    // No path closes a gap faster than a straight run, so steps of that length never overshoot.
    let (mut time_s, mut last_m) = (0.0, f64::INFINITY);
    for _ in 0..32 {
        let left_m = gap_m(time_s);
        if left_m < 0.01 || left_m >= last_m {
            break;
        }
        (time_s, last_m) = (time_s + left_m / speed_m_s, left_m);
    }
    time_s.max(TIME_TO_NEED_MIN_S)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deadline_is_when_the_source_comes_within_range() {
        let tile = Bounds::around(DVec3::new(1000.0, 0.0, 0.0), 32.0);
        let time_s = |z, velocity, within_m| time_to_need_s(DVec3::new(0.0, 0.0, z), velocity, &tile, within_m);
        assert!((time_s(0.0, DVec3::X * 100.0, 0.0) - 9.68).abs() < 1e-6);
        assert!((time_s(332.0, DVec3::X * 100.0, 500.0) - 5.68).abs() < 1e-3, "a 3-4-5 triangle");
        assert_eq!(time_s(0.0, DVec3::X * 100.0, 2000.0), 0.25);
        assert_eq!(time_s(0.0, DVec3::ZERO, 0.0), 968.0 / 5.0);
    }
}
