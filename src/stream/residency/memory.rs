//! The memory budget: how much is free, and who gives way when that is not enough.

use super::queue::Rank;
use super::{Eviction, Residency, Stage};
use crate::space::Key;
use crate::stream::Catalog;
use crate::stream::policy::Class;

/// A payload gives way only to one that scores this many times higher. Without a margin, two of about the same
/// score would take turns.
const MARGIN: f64 = 1.5;

/// A payload that could be evicted.
pub(super) struct Victim {
    rank: Rank,
    bytes: i64,
}

impl Victim {
    fn gives_way(&self, to: &Rank) -> bool {
        let Rank { class, score, .. } = self.rank;
        class < to.class || (class == to.class && class != Class::Pinned && score * MARGIN < to.score)
    }
}

/// The budget, as it is dealt out to the queue. Amounts go below zero when more is asked than there is.
pub(super) struct MemoryPlan {
    /// Whether more is held than the budget allows, which happens when that is lowered.
    pub is_over_budget: bool,
    /// Whether a request has been found that will not fit. Nothing behind it may start: small requests would take
    /// each byte as it was freed, and loading could loop for ever.
    pub is_blocked: bool,
    free_bytes: i64,
    /// What will be free once everything that is unloading has gone.
    soon_free_bytes: i64,
    /// Listing them goes through every record, so it waits until memory is short.
    has_listed_victims: bool,
}

impl MemoryPlan {
    /// It first evicts whatever a lowered budget calls for.
    pub fn begin(residency: &mut Residency, catalog: &Catalog) -> Self {
        let free_bytes = residency.settings.budget_bytes() as i64 - residency.used_bytes() as i64;
        let mut soon_free_bytes = free_bytes + residency.totals.bytes(Stage::Leaving, Stage::Freeing) as i64;
        let has_listed_victims = soon_free_bytes < 0;
        if has_listed_victims {
            // A payload that waits for its upload normally finishes, but this cannot wait for that.
            residency.list_victims(catalog, &[Stage::Resident, Stage::Appearing]);
            soon_free_bytes += residency.evict_victims(catalog, -soon_free_bytes, Eviction::Budget, |_| true);
        }
        Self { is_over_budget: free_bytes < 0, is_blocked: false, free_bytes, soon_free_bytes, has_listed_victims }
    }

    /// Sets `bytes` aside for the next request in the queue, and returns whether it has room now. If it `may_evict`, it
    /// evicts what gives way to it, but nothing unless that is enough.
    ///
    /// One that waits out a cooldown has its room set aside too, or worse ones would take it and be evicted in turn.
    pub fn reserve(
        &mut self,
        residency: &mut Residency,
        catalog: &Catalog,
        rank: &Rank,
        bytes: u64,
        may_evict: bool,
    ) -> bool {
        let (bytes, yields) = (bytes as i64, |victim: &Victim| victim.gives_way(rank));
        let short_bytes = bytes - self.soon_free_bytes;
        if short_bytes > 0 && may_evict && !self.is_blocked && !self.is_over_budget {
            if !std::mem::replace(&mut self.has_listed_victims, true) {
                residency.list_victims(catalog, &[Stage::Resident]);
            }
            let yielding = residency.queue.victims.iter().filter(|victim| yields(victim));
            if yielding.map(|victim| victim.bytes).sum::<i64>() >= short_bytes {
                self.soon_free_bytes += residency.evict_victims(catalog, short_bytes, Eviction::Memory, yields);
            }
        }
        let (will_fit, in_flight) =
            (self.soon_free_bytes >= bytes, residency.totals.count(Stage::Reading, Stage::Appearing));
        // The ground under a vehicle outranks the budget itself, but only when waiting would not help.
        let outranks_budget =
            rank.class == Class::UnderVehicle && (self.is_over_budget || (!will_fit && in_flight == 0));
        self.is_blocked |= !will_fit && !outranks_budget;
        let has_room = outranks_budget || (!self.is_blocked && self.free_bytes >= bytes);
        self.free_bytes -= bytes;
        self.soon_free_bytes -= bytes;
        has_room
    }
}

impl Residency {
    /// Lists the weakest class first, and within a class the lowest score: the reverse of the order of loading.
    ///
    /// A node has no higher score or class than its parent or its needs. So whichever victims are taken
    /// from the front of the list, a node's dependants go with it or before it.
    fn list_victims(&mut self, catalog: &Catalog, stages: &[Stage]) {
        self.queue.victims.clear();
        for place in self.table.touch_all() {
            let record = &self.table[place];
            if stages.contains(&record.stage) && record.under_vehicle.is_none() {
                let victim = Victim { rank: self.rank(record), bytes: record.payload.bytes as i64 };
                self.queue.victims.push(victim);
            }
        }
        for place in self.table.touch_all() {
            let record = &self.table[place];
            if record.stage.in_flight() && !stages.contains(&record.stage) {
                self.spare_supports(catalog, record.key);
            }
        }
        self.queue.victims.sort_unstable_by(|a, b| Rank::by_class(&b.rank, &a.rank));
    }

    /// What a load in flight depends on cannot be freed until that has ended.
    fn spare_supports(&mut self, catalog: &Catalog, key: Key) {
        for support in catalog.supports(key) {
            if let Some(number) = self.queue.victims.iter().position(|victim| victim.rank.key == support) {
                self.queue.victims.swap_remove(number);
            }
            self.spare_supports(catalog, support);
        }
    }

    /// Returns how many bytes are on their way out.
    fn evict_victims(
        &mut self,
        catalog: &Catalog,
        short_bytes: i64,
        why: Eviction,
        yields: impl Fn(&Victim) -> bool,
    ) -> i64 {
        let (mut victims, mut evicted_bytes) = (std::mem::take(&mut self.queue.victims), 0);
        victims.retain(|victim| {
            let goes = evicted_bytes < short_bytes && yields(victim);
            if goes && let Some(place) = self.table.find(victim.rank.key) {
                self.evict(catalog, place, why);
                evicted_bytes += victim.bytes;
            }
            !goes
        });
        self.queue.victims = victims;
        evicted_bytes
    }
}
