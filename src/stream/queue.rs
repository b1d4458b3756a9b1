//! Step three of a frame: which queued requests have room, and in what order the caller gets its work.

use super::entry::{Entry, Stage};
use super::memory::{MemoryPlan, Victims};
use super::priority::{PriorityClass, Rank};
use super::table::Table;
use super::{Cause, Request, Role, State, Streamer};
use crate::space::{Key, LayerId};

const TRACKED: &str = "queued keys stay tracked until the next update";

/// How many requests have started and not ended.
pub(super) struct InFlight {
    /// Being read or decoded.
    loading: usize,
    /// Decoded, and waiting for the main thread.
    decoded: usize,
    /// Both together, for each layer.
    by_layer: Vec<usize>,
}

impl InFlight {
    fn total(&self) -> usize {
        self.loading + self.decoded
    }

    /// Whether a request may start, with `limit` in flight allowed.
    ///
    /// Scenery that waits for its upload must not hold up the ground. Once it has half the places, it does not hold up
    /// what needs no upload either, and each drawn layer may have a quarter of the limit whatever the others have.
    fn has_place(&self, layer: LayerId, role: Role, limit: usize) -> bool {
        let is_owed_one = !role.is_drawn() || self.by_layer[layer.index()] < limit.div_ceil(4);
        self.total() < limit || role == Role::Ground || (self.waits_for_uploads(limit) && is_owed_one)
    }

    pub fn waits_for_uploads(&self, limit: usize) -> bool {
        2 * self.decoded >= limit
    }

    /// Keeps the counts true as a request moves between stages.
    pub fn count_move(&mut self, layer: LayerId, from: Stage, to: Stage) {
        let loading = |stage| usize::from(matches!(stage, Stage::Reading | Stage::Decoding));
        let decoded = |stage| usize::from(stage == Stage::Appearing);
        self.loading = self.loading + loading(to) - loading(from);
        self.decoded = self.decoded + decoded(to) - decoded(from);
        let own = &mut self.by_layer[layer.index()];
        *own = *own + usize::from(to.in_flight()) - usize::from(from.in_flight());
    }
}

/// Its lists are refilled each frame, and kept so that a steady frame allocates nothing.
pub(super) struct Queue {
    /// Every queued request, in the order that they get memory.
    waiting: Vec<Rank>,
    /// Those that have room and may start, best last.
    startable: Vec<Rank>,
    appearing: Vec<Rank>,
    victims: Victims,
    pub in_flight: InFlight,
    /// Whether what waits for memory would still wait if everything on its way in or out had got there.
    pub is_refused: bool,
}

impl Queue {
    pub fn new(capacity: usize, layers: usize) -> Self {
        let in_flight = InFlight { loading: 0, decoded: 0, by_layer: vec![0; layers] };
        let [waiting, startable, appearing] = [(); 3].map(|()| Vec::with_capacity(capacity));
        let victims = Victims::with_capacity(capacity);
        Self { waiting, startable, appearing, victims, in_flight, is_refused: false }
    }

    /// Starts a frame from what is in `table`. Returns the bytes that are on their way out.
    fn refill(&mut self, table: &Table) -> u64 {
        self.waiting.clear();
        self.startable.clear();
        self.victims.begin_frame();
        (self.in_flight.loading, self.in_flight.decoded) = (0, 0);
        self.in_flight.by_layer.fill(0);
        let mut unloading_bytes = 0;
        for entry in table.iter() {
            match entry.stage {
                Stage::Queued => self.waiting.push(entry.rank()),
                Stage::Reading | Stage::Decoding | Stage::Appearing => {
                    self.in_flight.count_move(entry.key.layer, Stage::Queued, entry.stage)
                }
                Stage::Leaving | Stage::Evicting | Stage::Freeing => unloading_bytes += entry.payload.bytes,
                Stage::Unloaded | Stage::Resident => {}
            }
        }
        self.waiting.sort_unstable_by(Rank::by_class);
        unloading_bytes
    }
}

/// What a queued request waits for. [`Cause::Queue`] means only its turn.
fn cause_of_wait(entry: &Entry, parent: Option<&Entry>, has_room: bool, now_s: f64) -> Cause {
    let is_too_soon = now_s < entry.not_before_s;
    if !has_room {
        Cause::Memory
    } else if is_too_soon && entry.failures > 0 {
        Cause::Disk
    } else if is_too_soon && entry.demand.class != PriorityClass::UnderVehicle {
        Cause::Cooldown
    } else {
        // A child is not read before its parent, so it waits for whatever that does.
        let queued_parent = parent.filter(|parent| parent.stage == Stage::Queued);
        queued_parent.and_then(|parent| parent.request?.waiting_for()).unwrap_or(Cause::Queue)
    }
}

impl Streamer {
    /// Deals out the memory budget to the queued requests, best first, and lists those that may start.
    pub(super) fn plan_loads(&mut self) {
        let unloading_bytes = self.queue.refill(&self.table);
        let mut memory = MemoryPlan::new(&self.settings, self.used_bytes, unloading_bytes);
        if memory.soon_free_bytes < 0 {
            memory.soon_free_bytes += self.queue.victims.evict_for_budget(&mut self.table, -memory.soon_free_bytes);
        }
        for place in 0..self.queue.waiting.len() {
            let rank = self.queue.waiting[place];
            let has_room = self.find_room(&mut memory, &rank, place);
            let entry = self.table.get(rank.key).expect(TRACKED);
            let cause = cause_of_wait(entry, self.table.parent(entry), has_room, self.now_s);
            if cause == Cause::Queue && self.catalog.needs(rank.key).all(|key| self.state(key) == State::Resident) {
                self.queue.startable.push(rank);
            }
            if let Some(request) = &mut self.table.get_mut(rank.key).expect(TRACKED).request {
                request.wait_for(cause, self.now_s);
            }
        }
        self.queue.startable.sort_unstable_by(|a, b| Rank::by_urgency(b, a));
        self.queue.is_refused = memory.is_blocked
            && self.queue.in_flight.total() == 0
            && self.queue.startable.is_empty()
            && !self.table.iter().any(|entry| entry.stage.is_unloading());
    }

    /// Evicts for the request at `place` in the queue if need be, and returns whether it has room now.
    fn find_room(&mut self, memory: &mut MemoryPlan, rank: &Rank, place: usize) -> bool {
        let bytes = self.table.get(rank.key).expect(TRACKED).payload.bytes as i64;
        let short_bytes = bytes - memory.soon_free_bytes;
        // Evicting for more requests than can start would only drop detail early.
        let starts_soon = place < self.settings.requests || rank.class == PriorityClass::UnderVehicle;
        if short_bytes > 0 && starts_soon && !memory.is_blocked && !memory.is_over_budget {
            memory.soon_free_bytes += self.queue.victims.evict_for_request(&mut self.table, short_bytes, rank);
        }
        memory.reserve(bytes, rank.class, self.queue.in_flight.total() > 0)
    }

    /// Starts the best request that may start now, and returns the payload to read.
    ///
    /// Call it only while the disk can start a read soon: until then a request can be outranked or cancelled.
    pub fn poll_load(&mut self) -> Option<Key> {
        self.poll_load_among(usize::MAX, |_, _| true)
    }

    /// The same, for the best that it `accepts` of the best `count`. That is told whether the request is for ground
    /// or for a pin.
    pub(super) fn poll_load_among(&mut self, count: usize, accepts: impl Fn(&Request, bool) -> bool) -> Option<Key> {
        let limit = if self.settings.unlimited { usize::MAX } else { self.settings.requests };
        let Queue { startable, in_flight, .. } = &self.queue;
        let may_start = |rank: &Rank| {
            let entry = self.table.get(rank.key).expect(TRACKED);
            let is_urgent = rank.is_ground || rank.class >= PriorityClass::Pinned;
            entry.request.as_ref().is_some_and(|request| accepts(request, is_urgent))
                && self
                    .table
                    .parent(entry)
                    .is_none_or(|parent| parent.stage.holds_memory() && !parent.stage.is_unloading())
        };
        let has_place =
            |rank: &Rank| in_flight.has_place(rank.key.layer, self.catalog.spec(rank.key.layer).role, limit);
        let best = startable.iter().enumerate().rev().take(if in_flight.loading < limit { count } else { 0 });
        let (place, _) = best.into_iter().find(|(_, rank)| has_place(rank) && may_start(rank))?;
        let key = self.queue.startable.remove(place).key;
        self.start(key);
        Some(key)
    }

    /// Says why no more loads are started in this frame: [`Cause::Disk`], if that is full. The requests that wait only
    /// for their turn are then waiting for `cause`, until the next update.
    pub fn defer_queued(&mut self, cause: Cause) {
        for rank in &self.queue.waiting {
            let request = self.table.get_mut(rank.key).and_then(|entry| entry.request.as_mut());
            if let Some(request) = request.filter(|request| request.waiting_for() == Some(Cause::Queue)) {
                request.wait_for(cause, self.now_s);
            }
        }
    }

    fn start(&mut self, key: Key) {
        let entry = self.table.get_mut(key).expect(TRACKED);
        entry.stage = Stage::Reading;
        if let Some(request) = &mut entry.request {
            request.read_s = Some(self.now_s);
            request.wait_for(Cause::Disk, self.now_s);
        }
        self.used_bytes += entry.payload.bytes;
        self.queue.in_flight.count_move(key.layer, Stage::Queued, Stage::Reading);
    }

    /// The next payload to tear down. Report [`Event::Freed`](super::Event::Freed) when that is done.
    pub fn poll_unload(&mut self) -> Option<Key> {
        self.unloads.pop_front()
    }

    /// The decoded payloads, in the order to upload and register them.
    pub fn appearing(&mut self) -> impl Iterator<Item = Key> {
        let appearing = &mut self.queue.appearing;
        appearing.clear();
        appearing.extend(self.table.appearing(self.queue.in_flight.decoded).map(Entry::rank));
        appearing.sort_unstable_by(Rank::by_urgency);
        appearing.iter().map(|rank| rank.key)
    }

    /// Whether something that is needed now is decoded and past its deadline, which is worth a longer slice.
    pub fn is_overdue(&self) -> bool {
        self.table.appearing(self.queue.in_flight.decoded).any(|entry| {
            (entry.on_screen || entry.demand.class == PriorityClass::UnderVehicle)
                && entry.request.is_some_and(|request| request.deadline_s < self.now_s)
        })
    }
}
