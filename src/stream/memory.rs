//! The memory budget: who gives way when there is not enough.

use super::Streamer;
use super::entry::{Claim, Rank, Stage};

/// A payload gives way only to one that scores this many times higher. Without a margin, two of about the same
/// score would take turns.
const MARGIN: f64 = 1.5;

/// A payload that could be evicted.
pub(super) struct Victim {
    rank: Rank,
    distance_m: f64,
    bytes: i64,
}

fn gives_way(victim: &Rank, to: &Rank) -> bool {
    victim.claim < to.claim
        || (victim.claim == to.claim && to.claim != Claim::Pinned && victim.score * MARGIN < to.score)
}

impl Streamer {
    /// Lists what could be evicted: the weakest claim first, and within a claim the farthest.
    ///
    /// A tile is no nearer than its parent, and has no higher score or claim. So whichever victims are taken from
    /// the front of the list, a parent's children go with it or before it.
    pub(super) fn list_victims(&mut self, over_budget: bool) {
        let victims = &mut self.queue.victims;
        victims.clear();
        // A payload that waits for its upload normally finishes, but a lowered budget cannot wait for that.
        let holds = |stage| stage == Stage::Resident || (over_budget && stage == Stage::Appearing);
        let free = self.table.iter().filter(|entry| entry.demand.claim != Claim::Underfoot && !entry.demand.awaited);
        victims.extend(free.filter(|entry| holds(entry.stage)).map(|entry| Victim {
            rank: entry.rank(),
            distance_m: entry.demand.distance_m,
            bytes: entry.payload.bytes as i64,
        }));
        victims.sort_unstable_by(|a, b| {
            (a.rank.claim.cmp(&b.rank.claim))
                .then(b.distance_m.total_cmp(&a.distance_m))
                .then(b.rank.key.cmp(&a.rank.key))
        });
    }

    /// Evicts listed victims until `short_bytes` are on their way out, and returns how many are.
    ///
    /// For a request, it evicts only what gives way to it, and nothing unless that is enough.
    pub(super) fn evict(&mut self, short_bytes: i64, request: Option<&Rank>) -> i64 {
        let yields = |victim: &Victim| request.is_none_or(|request| gives_way(&victim.rank, request));
        let available: i64 = self.queue.victims.iter().filter(|victim| yields(victim)).map(|victim| victim.bytes).sum();
        if request.is_some() && available < short_bytes {
            return 0;
        }
        let mut evicted_bytes = 0;
        self.queue.victims.retain(|victim| {
            let goes = evicted_bytes < short_bytes && yields(victim);
            if let (true, Some(entry)) = (goes, self.table.get_mut(victim.rank.key)) {
                entry.stage = Stage::Ousted;
                evicted_bytes += victim.bytes;
            }
            !goes
        });
        evicted_bytes
    }
}
