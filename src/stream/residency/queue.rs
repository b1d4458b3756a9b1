//! Which queued requests have room, and in what order the caller gets its work.

use super::memory::{MemoryPlan, Victim};
use super::table::Place;
use super::{Cause, Record, Request, Residency, Stage};
use crate::space::Key;
use crate::stream::policy::{Class, Hold};
use crate::stream::{CAPACITY, Catalog, Role};
use std::cmp::Ordering;

/// What requests are sorted by. Ties go to the shallower node, so a parent comes before its children.
#[derive(Clone, Copy, Debug)]
pub(super) struct Rank {
    pub key: Key,
    pub depth: u16,
    pub is_ground: bool,
    pub class: Class,
    pub score: f64,
}

impl Rank {
    /// Best first, for memory.
    pub fn by_class(a: &Self, b: &Self) -> Ordering {
        b.class.cmp(&a.class).then(b.score.total_cmp(&a.score)).then((a.depth, a.key).cmp(&(b.depth, b.key)))
    }

    /// Best first, for the disk and the main thread. By score alone, near scenery would beat the ground ahead.
    fn by_urgency(a: &Self, b: &Self) -> Ordering {
        b.is_ground.cmp(&a.is_ground).then_with(|| Self::by_class(a, b))
    }
}

pub struct Queue {
    /// Whether anything has happened that could change which requests may start.
    pub is_stale: bool,
    /// Every queued request. Until they are next admitted, it may also have some that no longer are, or have one twice.
    waiting: Vec<Key>,
    /// Those, in the order that they get memory.
    ranked: Vec<Rank>,
    /// Those that have room and may start, best last.
    startable: Vec<Rank>,
    /// What is decoded.
    appearing: Vec<Key>,
    pub(super) victims: Vec<Victim>,
    /// Whether some request waits for memory or for what it needs, so that any change of stage may concern it.
    is_held_up: bool,
    /// Whether one would not fit even if everything on its way out had gone.
    is_blocked: bool,
    /// What the requests that wait only for their turn are counted as waiting for, and whether this frame has said so.
    turn: Cause,
    is_deferred: bool,
}

impl Queue {
    pub(super) fn new() -> Self {
        let ([waiting, appearing], [ranked, startable]) =
            ([(); 2].map(|()| Vec::with_capacity(CAPACITY)), [(); 2].map(|()| Vec::with_capacity(CAPACITY)));
        let (is_stale, is_held_up, is_blocked, is_deferred, victims) = Default::default();
        let turn = Cause::Queue;
        Self { is_stale, waiting, ranked, startable, appearing, victims, is_held_up, is_blocked, turn, is_deferred }
    }

    pub(super) fn note_move(&mut self, key: Key, from: Stage, to: Stage) {
        match to {
            Stage::Queued => self.waiting.push(key),
            Stage::Appearing => self.appearing.push(key),
            _ => {}
        }
        if from == Stage::Appearing {
            self.appearing.retain(|&other| other != key);
        }
        self.is_stale |= to == Stage::Queued || self.is_held_up;
    }

    /// Nothing more starts until the next update has dealt the memory out again.
    pub(super) fn withdraw_admissions(&mut self) {
        self.startable.clear();
        self.is_stale = true;
    }
}

impl Residency {
    pub(super) fn rank(&self, record: &Record) -> Rank {
        let (claim, is_ground) = (self.claim(record), self.catalog.spec(record.key.layer).role == Role::Ground);
        Rank { key: record.key, depth: record.depth, is_ground, class: claim.class, score: claim.score }
    }

    /// Fills `ranked` with those of `keys` that are in `stage`.
    fn rank_all(&mut self, keys: &[Key], stage: Stage, order: fn(&Rank, &Rank) -> Ordering) {
        self.queue.ranked.clear();
        for &key in keys {
            if let Some(place) = self.table.find(key).filter(|&place| self.table[place].stage == stage) {
                let rank = self.rank(&self.table[place]);
                self.queue.ranked.push(rank);
            }
        }
        self.queue.ranked.sort_unstable_by(order);
        self.queue.ranked.dedup_by_key(|rank| rank.key);
    }

    pub(super) fn wake_unwanted_requests(&mut self, now_s: f64) {
        for number in 0..self.queue.waiting.len() {
            let key = self.queue.waiting[number];
            if self.plan.get(key).is_none_or(|entry| entry.claim.hold != Hold::Load) {
                self.wake_key(key, now_s);
            }
        }
    }

    /// Deals out the memory budget to the queued requests, best first, and lists those that may start.
    pub(super) fn admit(&mut self) {
        let (catalog, mut waiting) = (self.catalog.clone(), std::mem::take(&mut self.queue.waiting));
        self.rank_all(&waiting, Stage::Queued, Rank::by_class);
        waiting.clear();
        waiting.extend(self.queue.ranked.iter().map(|rank| rank.key));
        self.queue.waiting = waiting;
        self.queue.startable.clear();

        let mut memory = MemoryPlan::begin(self, &catalog);
        let mut is_held_up = memory.is_over_budget;
        for number in 0..self.queue.ranked.len() {
            let rank = self.queue.ranked[number];
            let place = self.table.find(rank.key).expect("it was just ranked");
            // Evicting for more requests than can start would only drop detail early.
            let starts_soon = number < self.settings.requests || rank.class == Class::UnderVehicle;
            let has_room = memory.reserve(self, &catalog, &rank, self.table[place].payload.bytes, starts_soon);
            let obstacle = if has_room { self.obstacle(place) } else { Some(Cause::Memory) };
            let has_needs = catalog.needs(rank.key).all(|needed| self.table.stage(needed) == Stage::Resident);
            is_held_up |= !has_room || !has_needs;
            if obstacle.is_none() && has_needs {
                self.queue.startable.push(rank);
            }
            let record = &mut self.table[place];
            record.obstacle = obstacle;
            record.request.iter_mut().for_each(|own| own.wait_for(obstacle.unwrap_or(self.queue.turn), self.now_s));
        }
        self.queue.startable.sort_unstable_by(|a, b| Rank::by_urgency(b, a));
        (self.queue.is_held_up, self.queue.is_blocked, self.queue.is_stale) = (is_held_up, memory.is_blocked, false);
    }

    /// What a request that has room waits for, other than its turn.
    fn obstacle(&mut self, place: Place) -> Option<Cause> {
        let record = &self.table[place];
        let is_too_soon = self.now_s < record.not_before_s;
        if is_too_soon && record.failures > 0 {
            Some(Cause::Disk)
        } else if is_too_soon && record.under_vehicle.is_none() {
            Some(Cause::Cooldown)
        } else {
            // A child is not read before its parent, so it waits for whatever that does.
            let parent = self.table.find(record.parent?).map(|parent| &self.table[parent])?;
            parent.obstacle.filter(|_| parent.stage == Stage::Queued)
        }
    }

    /// Whether what waits for memory would still wait if everything on its way in or out had got there.
    pub fn is_refusing(&self) -> bool {
        let moving =
            self.totals.count(Stage::Reading, Stage::Appearing) + self.totals.count(Stage::Leaving, Stage::Freeing);
        self.queue.is_blocked && !self.queue.is_stale && self.queue.startable.is_empty() && moving == 0
    }

    pub fn waits_for_uploads(&self) -> bool {
        2 * self.queue.appearing.len() >= self.settings.requests_max()
    }

    /// Whether a request has a place among those in flight.
    ///
    /// Scenery that waits for its upload must not hold up the ground. Once it has half the places, it does not hold up
    /// what needs no upload either, and each drawn layer may have a quarter of the limit whatever the others have.
    fn has_place(&self, rank: &Rank) -> bool {
        let (limit, layer) = (self.settings.requests_max(), rank.key.layer);
        let [all, own] =
            [&self.totals, &self.layer_totals[layer.index()]].map(|of| of.count(Stage::Reading, Stage::Appearing));
        let is_owed_one = !self.catalog.spec(layer).role.is_drawn() || own < limit.div_ceil(4);
        all < limit || rank.is_ground || (self.waits_for_uploads() && is_owed_one)
    }

    /// Starts the best request that it `accepts` of the best `count`. That is told whether the request is for ground or
    /// for a pin.
    pub fn poll_load(&mut self, count: usize, accepts: impl Fn(&Request, bool) -> bool) -> Option<Key> {
        if self.queue.startable.is_empty()
            || self.totals.count(Stage::Reading, Stage::Decoding) >= self.settings.requests_max()
        {
            return None;
        }
        let catalog = self.catalog.clone();
        let (number, place) = (0..self.queue.startable.len()).rev().take(count).find_map(|number| {
            let rank = self.queue.startable[number];
            let place = self.has_place(&rank).then(|| self.table.find(rank.key))??;
            let (record, is_urgent) = (&self.table[place], rank.is_ground || rank.class >= Class::Pinned);
            let is_accepted = record.request.as_ref().is_some_and(|request| accepts(request, is_urgent));
            (is_accepted && self.may_start(&catalog, rank.key)).then_some((number, place))
        })?;
        if let Some(request) = &mut self.table[place].request {
            request.read_s = Some(self.now_s);
            request.wait_for(Cause::Disk, self.now_s);
        }
        self.set_stage(&catalog, place, Stage::Reading);
        Some(self.queue.startable.remove(number).key)
    }

    fn may_start(&mut self, catalog: &Catalog, key: Key) -> bool {
        self.table.stage(key) == Stage::Queued && catalog.supports(key).all(|own| self.table.stage(own).is_live())
    }

    /// Only the first cause that a frame gives counts.
    pub fn defer_queued(&mut self, cause: Cause) {
        if !std::mem::replace(&mut self.queue.is_deferred, true) {
            self.set_turn(cause);
        }
    }

    /// Before an update: unless the last frame gave a cause, requests have since waited only for better ones.
    pub(super) fn end_deferral(&mut self) {
        if !std::mem::take(&mut self.queue.is_deferred) {
            self.set_turn(Cause::Queue);
        }
    }

    fn set_turn(&mut self, cause: Cause) {
        if std::mem::replace(&mut self.queue.turn, cause) == cause {
            return;
        }
        for &key in &self.queue.waiting {
            let Some(record) = self.table.find(key).map(|place| &mut self.table[place]) else { continue };
            if let (Stage::Queued, None, Some(request)) = (record.stage, record.obstacle, &mut record.request) {
                request.wait_for(cause, self.now_s);
            }
        }
    }

    pub fn appearing(&mut self) -> impl Iterator<Item = Key> {
        let appearing = std::mem::take(&mut self.queue.appearing);
        self.rank_all(&appearing, Stage::Appearing, Rank::by_urgency);
        self.queue.appearing = appearing;
        self.queue.ranked.iter().map(|rank| rank.key)
    }

    pub fn is_overdue(&self) -> bool {
        self.queue.appearing.iter().filter_map(|&key| self.table.inspect(key)).any(|record| {
            record.request.is_some_and(|request| request.deadline_s < self.now_s)
                && (record.under_vehicle.is_some() || self.plan.get(record.key).is_some_and(|entry| entry.on_screen))
        })
    }
}
