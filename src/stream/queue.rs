//! Step three of a frame: which queued requests have room, and in what order the caller gets its work.

use super::entry::{Claim, Entry, Rank, Stage};
use super::memory::Victim;
use super::{Cause, State, Streamer};
use crate::space::Key;

/// Lists that are refilled each frame, and kept so that a steady frame allocates nothing.
#[derive(Default)]
pub(super) struct Queue {
    waiting: Vec<Rank>,
    /// Those that have room and may start, best last.
    startable: Vec<Rank>,
    appearing: Vec<Rank>,
    pub victims: Vec<Victim>,
    /// How many requests are being read or decoded.
    loading: usize,
    /// How many are decoded, and wait for the main thread.
    decoded: usize,
    refused: bool,
}

impl Queue {
    pub fn with_room(room: usize) -> Self {
        let [waiting, startable, appearing] = [(); 3].map(|()| Vec::with_capacity(room));
        Self { waiting, startable, appearing, victims: Vec::with_capacity(room), ..Self::default() }
    }

    /// Keeps the counts true as a request moves between stages.
    pub fn moved(&mut self, from: Stage, to: Stage) {
        let loading = |stage| usize::from(matches!(stage, Stage::Reading | Stage::Decoding));
        self.loading = self.loading + loading(to) - loading(from);
        self.decoded = self.decoded + usize::from(to == Stage::Appearing) - usize::from(from == Stage::Appearing);
    }

    /// Whether what waits for memory would still wait if everything on its way in or out had got there.
    pub fn is_refused(&self) -> bool {
        self.refused
    }
}

impl Streamer {
    /// Deals out the memory budget in the order of claims. A request that cannot get room stops all those behind
    /// it: if small ones could pass, they would take each byte as it was freed, and loading could loop for ever.
    pub(super) fn admit(&mut self) {
        let going_bytes = self.survey();
        let budget = if self.settings.unlimited { u64::MAX } else { self.settings.memory_bytes };
        let mut free_bytes = budget.min(1 << 62) as i64 - self.used_bytes as i64;
        let over_budget = free_bytes < 0;
        // What will be free once everything on its way out has gone.
        let mut coming_bytes = free_bytes + going_bytes;
        let mut victims_listed = coming_bytes < 0;
        if victims_listed {
            self.list_victims(true);
            coming_bytes += self.evict(-coming_bytes, None);
        }
        let mut blocked = false;
        for place in 0..self.queue.waiting.len() {
            let rank = self.queue.waiting[place];
            let bytes = self.entry(rank.key).payload.bytes as i64;
            // Evicting for more requests than can start would only drop detail early.
            let is_next = place < self.settings.requests || rank.claim == Claim::Underfoot;
            if !blocked && !over_budget && coming_bytes < bytes && is_next {
                if !std::mem::replace(&mut victims_listed, true) {
                    self.list_victims(false);
                }
                coming_bytes += self.evict(bytes - coming_bytes, Some(&rank));
            }
            // The ground under a vehicle outranks the budget itself, but only when waiting would not help.
            let outranks = rank.claim == Claim::Underfoot
                && (over_budget || (coming_bytes < bytes && self.queue.loading + self.queue.decoded == 0));
            blocked |= coming_bytes < bytes && !outranks;
            let has_room = outranks || (!blocked && free_bytes >= bytes);
            // One that waits out a cooldown keeps its room, or worse ones would take it and be evicted in turn.
            (free_bytes, coming_bytes) = (free_bytes - bytes, coming_bytes - bytes);
            self.sort_out(rank, has_room);
        }
        let settled =
            going_bytes == 0 && self.queue.loading + self.queue.decoded == 0 && self.queue.startable.is_empty();
        self.queue.refused = blocked && settled && !self.table.iter().any(|entry| entry.stage.is_going());
        self.queue.startable.sort_unstable_by(|a, b| Rank::by_urgency(b, a));
    }

    /// Lists the queued requests in the order of claims, counts those in flight, and sums the bytes on their way out.
    fn survey(&mut self) -> i64 {
        let Queue { waiting, startable, loading, decoded, .. } = &mut self.queue;
        waiting.clear();
        startable.clear();
        (*loading, *decoded) = (0, 0);
        let mut going_bytes = 0;
        for entry in self.table.iter() {
            match entry.stage {
                Stage::Queued => waiting.push(entry.rank()),
                Stage::Reading | Stage::Decoding => *loading += 1,
                Stage::Appearing => *decoded += 1,
                Stage::Leaving | Stage::Ousted | Stage::Freeing => going_bytes += entry.payload.bytes as i64,
                Stage::Unloaded | Stage::Resident => {}
            }
        }
        waiting.sort_unstable_by(Rank::by_claim);
        going_bytes
    }

    /// Notes what a queued request waits for, and lists it as startable if that is only its turn.
    fn sort_out(&mut self, rank: Rank, has_room: bool) {
        let now_s = self.now_s;
        let entry = self.entry(rank.key);
        let parent = entry.parent.and_then(|parent| self.table.get(parent));
        let parent_cause = parent.filter(|parent| parent.stage == Stage::Queued).and_then(|p| p.request?.waiting_for());
        let cause = match entry {
            _ if !has_room => Cause::Memory,
            Entry { failures: 1.., not_before_s, .. } if now_s < *not_before_s => Cause::Disk,
            Entry { not_before_s, .. } if now_s < *not_before_s && rank.claim != Claim::Underfoot => Cause::Cooldown,
            _ => parent_cause.unwrap_or(Cause::Queue),
        };
        if cause == Cause::Queue && self.catalog.needs(rank.key).all(|needed| self.state(needed) == State::Resident) {
            self.queue.startable.push(rank);
        }
        if let Some(request) = self.table.get_mut(rank.key).and_then(|entry| entry.request.as_mut()) {
            request.wait_for(cause, now_s);
        }
    }

    fn entry(&self, key: Key) -> &Entry {
        self.table.get(key).expect("queued keys stay tracked until the next update")
    }

    /// Starts the best request that may start now, and returns the payload to read.
    ///
    /// Call it only while the disk can start a read soon: until then a request can be outranked or cancelled.
    pub fn poll_load(&mut self) -> Option<Key> {
        while let Some(rank) = self.queue.startable.pop() {
            let Queue { loading, decoded, .. } = self.queue;
            // Scenery that waits for its upload must not hold up the ground.
            let ahead = if rank.is_ground { loading } else { loading + decoded };
            if ahead >= self.settings.requests && !self.settings.unlimited {
                return None;
            }
            let parent = self.entry(rank.key).parent.and_then(|parent| self.table.get(parent));
            if parent.is_some_and(|parent| !parent.stage.holds_memory() || parent.stage.is_going()) {
                continue;
            }
            let entry = self.table.get_mut(rank.key)?;
            entry.stage = Stage::Reading;
            if let Some(request) = &mut entry.request {
                request.read_s = Some(self.now_s);
                request.wait_for(Cause::Disk, self.now_s);
            }
            self.used_bytes += entry.payload.bytes;
            self.queue.moved(Stage::Queued, Stage::Reading);
            return Some(rank.key);
        }
        None
    }

    /// The next payload to tear down. Report [`Event::Freed`](super::Event::Freed) when that is done.
    pub fn poll_unload(&mut self) -> Option<Key> {
        self.unloads.pop_front()
    }

    /// The decoded payloads, in the order to upload and register them.
    pub fn appearing(&mut self) -> impl Iterator<Item = Key> {
        let appearing = &mut self.queue.appearing;
        appearing.clear();
        appearing.extend(self.table.appearing(self.queue.decoded).map(Entry::rank));
        appearing.sort_unstable_by(Rank::by_urgency);
        appearing.iter().map(|rank| rank.key)
    }

    /// Whether something that is needed now is decoded and past its deadline, which is worth a longer slice.
    pub fn is_overdue(&self) -> bool {
        self.table.appearing(self.queue.decoded).any(|entry| {
            (entry.demand.on_screen || entry.demand.claim == Claim::Underfoot)
                && entry.request.is_some_and(|request| request.deadline_s < self.now_s)
        })
    }
}
