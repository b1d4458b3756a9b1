//! Step two of a frame: asking for what is wanted, and letting go of what no rule keeps. Also what the caller reports.

use super::entry::{Claim, Entry, Stage};
use super::region::capsule_overlaps;
use super::score::{NOTICE_MIN_S, notice_s};
use super::select::Tracked;
use super::{Asker, Cause, Outcome, Request, Streamer};
use crate::space::{Bounds, Key, LayerId, Rect};

const STAY_FRAMES_MIN: u64 = 30;
/// A swinging wedge sweeps the same tiles again and again, which neither hysteresis nor a cooldown stops. So a
/// tile stays while the source is within this distance of where it last wanted it.
const LOITER_M: f64 = 16.0;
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

impl Streamer {
    /// Moves each tracked tile of `layer` on to the stage that its demand calls for.
    pub(super) fn advance(&mut self, layer: LayerId) {
        let (now_s, tile_m) = (self.now_s, self.catalog.spec(layer).tile_m);
        for entry in self.table.layer_mut(layer) {
            let square = entry.key.tile.square(tile_m);
            let stays = |entry: &Entry| {
                let demand = &entry.demand;
                demand.asker.is_some()
                    || demand.carries
                    || (demand.on_screen && self.settings.keep_drawn)
                    || self.frame < entry.resident_since_frame + STAY_FRAMES_MIN
                    || kept_by_a_source(entry, &square, &self.sources)
            };
            match (entry.stage, entry.demand.asker) {
                (Stage::Unloaded, Some(asker)) => {
                    let deadline_s = now_s + notice(entry, &square, asker, &self.sources);
                    entry.ask(asker, now_s, deadline_s);
                }
                (Stage::Queued, None) => {
                    entry.stage = Stage::Unloaded;
                    self.finished.extend(entry.close(Outcome::Cancelled, now_s));
                }
                (Stage::Resident, _) if !stays(entry) => entry.stage = Stage::Leaving,
                (Stage::Leaving, _) if stays(entry) => entry.stage = Stage::Resident,
                // It may have been ousted before it was ever registered.
                (Stage::Ousted, _) if entry.demand.claim == Claim::Underfoot => {
                    let ready = entry.request.is_some_and(|request| request.outcome == Outcome::Ready);
                    entry.stage = if ready { Stage::Resident } else { Stage::Appearing };
                }
                _ => {}
            }
            let faded = || !entry.demand.covered && entry.marks.iter().all(|mark| mark.fade == 0.0);
            if matches!(entry.stage, Stage::Leaving | Stage::Ousted) && faded() {
                entry.stage = Stage::Freeing;
                entry.not_before_s = now_s + COOLDOWN_S;
                self.on_screen_drops += u64::from(entry.demand.on_screen);
                self.finished.extend(entry.close(Outcome::Cancelled, now_s));
                self.unloads.push_back(entry.key);
            }
        }
    }

    /// Reports what became of a payload at `at_s`. An event that does not fit the payload's state is ignored.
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
                (entry.stage, entry.failures, entry.resident_since_frame) = (Stage::Resident, 0, self.frame);
            }
            Event::Failed => {
                let deadline_s = request.deadline_s;
                self.used_bytes -= entry.payload.bytes;
                self.finished.extend(entry.close(Outcome::Failed, at_s));
                let back_off_s = BACK_OFF_FIRST_S * 2_f64.powi(entry.failures.min(16) as i32);
                (entry.not_before_s, entry.failures) = (at_s + back_off_s.min(BACK_OFF_MAX_S), entry.failures + 1);
                match entry.demand.asker {
                    Some(asker) => entry.ask(asker, at_s, deadline_s.max(at_s + NOTICE_MIN_S)),
                    None => entry.stage = Stage::Unloaded,
                }
            }
            Event::Read | Event::Freed => {}
        }
        self.queue.moved(before, entry.stage);
    }

    /// Evicts a payload and whatever is drawn over it, unless it is pinned, under a vehicle or still loading. If it
    /// is still wanted, it comes back after the cooldown.
    pub fn unload(&mut self, key: Key) {
        let free = |entry: &&mut Entry| entry.stage == Stage::Resident && entry.demand.claim < Claim::Pinned;
        if let Some(entry) = self.table.get_mut(key).filter(free) {
            entry.stage = Stage::Ousted;
        }
    }

    /// Ousts whatever is drawn over a tile that has been ousted. Only leaves are freed, so one that stayed, came
    /// back or arrived late would keep its parent's memory for ever.
    pub(super) fn oust_descendants(&mut self) {
        for layer in self.catalog.layers() {
            let above = self.catalog.spec(layer).role.parent().map_or(&[][..], |parent| self.table.layer(parent));
            if !above.iter().any(|entry| entry.stage == Stage::Ousted) {
                continue;
            }
            for place in 0..self.table.layer(layer).len() {
                let Entry { parent, stage, .. } = self.table.layer(layer)[place];
                let parent = parent.and_then(|parent| self.table.get(parent));
                if matches!(stage, Stage::Resident | Stage::Leaving)
                    && parent.is_some_and(|parent| parent.stage == Stage::Ousted)
                {
                    self.table.layer_mut(layer)[place].stage = Stage::Ousted;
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
            Outcome::Ready => request.evicted_s = Some(now_s),
            _ => request.end(outcome, now_s),
        }
        Some(request)
    }
}

fn kept_by_a_source(entry: &Entry, square: &Rect, sources: &[Option<Tracked>]) -> bool {
    sources.iter().zip(&entry.marks).any(|(tracked, mark)| {
        let Some(tracked) = tracked else { return false };
        let Some(zone) = &tracked.zones[entry.key.layer.index()] else { return false };
        let (region, (wanted_at, epoch)) = (&zone.wanted, mark.wanted_at);
        // The wedge is at its narrowest by the focus, so a tile ahead can leave it before the capsule arrives.
        let ahead = || {
            let horizon = region.position + tracked.way * region.far_m;
            (square.centre() - region.position).dot(tracked.way) > 0.0
                && square.distance(region.position) <= region.far_m
                && capsule_overlaps(region.position, horizon, region.near_m, square)
        };
        (epoch == tracked.epoch && wanted_at.distance(region.position) <= LOITER_M)
            || zone.kept.overlaps(square)
            || ahead()
    })
}

/// How long until `asker` needs the payload: until it is within draw distance or, if it is not drawn, overhead.
fn notice(entry: &Entry, square: &Rect, asker: Asker, sources: &[Option<Tracked>]) -> f64 {
    /// A pin has no motion to work a deadline out from.
    const PIN_NOTICE_S: f64 = 1.0;
    let Asker::Source(number) = asker else { return PIN_NOTICE_S };
    let Some(Tracked { source, zones, .. }) = &sources[number] else { return PIN_NOTICE_S };
    match (source.camera, zones[entry.key.layer.index()]) {
        (Some(camera), Some(zone)) if zone.draw_m > 0.0 => {
            notice_s(camera.position, source.velocity, &entry.payload.bounds, zone.draw_m)
        }
        _ => notice_s(source.position, source.velocity, &Bounds::over(*square, f64::MIN, f64::MAX), 0.0),
    }
}
