//! The memory budget: how much is free, and who gives way when that is not enough.

use super::entry::Stage;
use super::priority::{PriorityClass, Rank};
use super::table::Table;
use super::{Eviction, Settings};

/// A payload gives way only to one that scores this many times higher. Without a margin, two of about the same
/// score would take turns.
const MARGIN: f64 = 1.5;

/// The budget, as it is dealt out to the queue in one frame. Amounts go below zero when more is asked than there is.
pub(super) struct MemoryPlan {
    /// Whether more is held than the budget allows, which happens when that is lowered.
    pub is_over_budget: bool,
    pub free_bytes: i64,
    /// What will be free once everything that is unloading has gone.
    pub soon_free_bytes: i64,
    /// Whether a request has been found that will not fit. Nothing behind it may start: small requests would take
    /// each byte as it was freed, and loading could loop for ever.
    pub is_blocked: bool,
}

impl MemoryPlan {
    pub fn new(settings: &Settings, used_bytes: u64, unloading_bytes: u64) -> Self {
        let budget_bytes = if settings.unlimited { u64::MAX } else { settings.memory_bytes };
        let free_bytes = budget_bytes.min(1 << 62) as i64 - used_bytes as i64;
        let soon_free_bytes = free_bytes + unloading_bytes as i64;
        Self { is_over_budget: free_bytes < 0, free_bytes, soon_free_bytes, is_blocked: false }
    }

    /// Sets `bytes` aside for the next request in the queue, and returns whether it has room now.
    ///
    /// One that waits out a cooldown has its room set aside too, or worse ones would take it and be evicted in turn.
    pub fn reserve(&mut self, bytes: i64, class: PriorityClass, any_in_flight: bool) -> bool {
        let will_fit = self.soon_free_bytes >= bytes;
        // The ground under a vehicle outranks the budget itself, but only when waiting would not help.
        let outranks_budget =
            class == PriorityClass::UnderVehicle && (self.is_over_budget || (!will_fit && !any_in_flight));
        self.is_blocked |= !will_fit && !outranks_budget;
        let has_room = outranks_budget || (!self.is_blocked && self.free_bytes >= bytes);
        self.free_bytes -= bytes;
        self.soon_free_bytes -= bytes;
        has_room
    }
}

struct Victim {
    rank: Rank,
    distance_m: f64,
    bytes: i64,
}

/// The payloads that could be evicted in this frame. Most frames evict none, so they are listed only when needed.
pub(super) struct Victims {
    list: Vec<Victim>,
    is_listed: bool,
}

fn gives_way(victim: &Rank, to: &Rank) -> bool {
    victim.class < to.class
        || (victim.class == to.class && to.class != PriorityClass::Pinned && victim.score * MARGIN < to.score)
}

impl Victims {
    pub fn with_capacity(capacity: usize) -> Self {
        Self { list: Vec::with_capacity(capacity), is_listed: false }
    }

    pub fn begin_frame(&mut self) {
        self.list.clear();
        self.is_listed = false;
    }

    /// Lists the weakest class first, and within a class the farthest.
    ///
    /// A tile is no nearer than its parent, and has no higher score or class. So whichever victims are taken from
    /// the front of the list, a parent's children go with it or before it.
    fn list(&mut self, table: &Table, stages: &[Stage]) {
        if std::mem::replace(&mut self.is_listed, true) {
            return;
        }
        let evictable = table.iter().filter(|entry| {
            stages.contains(&entry.stage)
                && entry.demand.class != PriorityClass::UnderVehicle
                && !entry.children.has_load_below
        });
        self.list.extend(evictable.map(|entry| Victim {
            rank: entry.rank(),
            distance_m: entry.distance_m,
            bytes: entry.payload.bytes as i64,
        }));
        self.list.sort_unstable_by(|a, b| {
            (a.rank.class.cmp(&b.rank.class))
                .then(b.distance_m.total_cmp(&a.distance_m))
                .then(b.rank.key.cmp(&a.rank.key))
        });
    }

    /// Evicts `short_bytes` to meet a lowered budget, and returns how many are on their way out. A payload that waits
    /// for its upload normally finishes, but this cannot wait for that.
    pub fn evict_for_budget(&mut self, table: &mut Table, short_bytes: i64) -> i64 {
        self.list(table, &[Stage::Resident, Stage::Appearing]);
        self.evict(table, short_bytes, Eviction::Budget, |_| true)
    }

    /// Evicts only what gives way to `request`, and nothing unless that comes to `short_bytes`.
    pub fn evict_for_request(&mut self, table: &mut Table, short_bytes: i64, request: &Rank) -> i64 {
        self.list(table, &[Stage::Resident]);
        let yields = |victim: &Victim| gives_way(&victim.rank, request);
        let available: i64 = self.list.iter().filter(|victim| yields(victim)).map(|victim| victim.bytes).sum();
        if available < short_bytes { 0 } else { self.evict(table, short_bytes, Eviction::Memory, yields) }
    }

    fn evict(&mut self, table: &mut Table, short_bytes: i64, why: Eviction, yields: impl Fn(&Victim) -> bool) -> i64 {
        let mut evicted_bytes = 0;
        self.list.retain(|victim| {
            let goes = evicted_bytes < short_bytes && yields(victim);
            if goes && let Some(entry) = table.get_mut(victim.rank.key) {
                entry.evict(why);
                evicted_bytes += victim.bytes;
            }
            !goes
        });
        evicted_bytes
    }
}
