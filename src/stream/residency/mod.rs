//! What is loaded. This is the main thread's half of the streamer, and it works only when something happens.
//!
//! A change of plan, a load's event or a neighbour's change of stage *wakes* a node: it sets a timer. Each update reviews
//! the nodes whose timers are due, in `stages` and `fade`, and a review may wake others. If that has changed the queue or
//! the memory, `queue` and `memory` then decide which loads may start. With no timer due, no node is touched.

mod fade;
mod footing;
mod memory;
mod queue;
mod request;
mod selection;
mod stages;
mod table;

pub use request::{Cause, Eviction, Outcome, Request, Requester};
pub use selection::{Fade, Piece, Selection, SelectionChange, View};
pub use stages::Event;
pub use table::State;

pub(super) use table::{Record, Stage};

use super::policy::{Claim, Class, Hold, PLAN_EVERY_S, Plan, Tracked};
use super::source::SourceSet;
use super::{CAPACITY, Catalog, SOURCES_MAX, Settings, Source, SourceId};
use crate::space::Key;
use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};
use std::sync::Arc;
use table::{Place, Table, Totals};

/// The changes of a plan that are not urgent are taken in over this time, which ends a frame before the next plan.
const SPREAD_S: f64 = 0.8 * PLAN_EVERY_S;

/// The earliest is the greatest, so that it comes off a heap first.
struct Timer {
    at_s: f64,
    key: Key,
}

impl Ord for Timer {
    fn cmp(&self, other: &Self) -> Ordering {
        other.at_s.total_cmp(&self.at_s).then(other.key.cmp(&self.key))
    }
}

impl PartialOrd for Timer {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Timer {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Timer {}

pub(super) struct Residency {
    pub catalog: Arc<Catalog>,
    pub settings: Settings,
    pub plan: Arc<Plan>,
    /// When it took effect, and how many of its changes have been taken in.
    plan_since_s: f64,
    changes_taken: usize,
    /// The time of the last update.
    pub now_s: f64,
    sources: [Option<Source>; SOURCES_MAX],
    /// The sources that have a camera, and those whose views change with no fades in this update.
    cameras: SourceSet,
    jumped: SourceSet,

    pub table: Table,
    pub totals: Totals,
    pub layer_totals: Vec<Totals>,
    timers: BinaryHeap<Timer>,
    footing: footing::Footing,
    pub queue: queue::Queue,

    pub selection: Selection,
    pub unloads: VecDeque<Key>,
    cancels: Vec<Key>,
    pub finished: Vec<Request>,
    pub on_screen_drops: u64,
    /// A running mean of the time that a load takes.
    pub load_s: f64,
}

impl Residency {
    pub fn new(catalog: Catalog, settings: Settings) -> Self {
        Self {
            settings,
            plan: Arc::default(),
            plan_since_s: 0.0,
            changes_taken: 0,
            now_s: f64::NEG_INFINITY,
            sources: Default::default(),
            cameras: 0,
            jumped: 0,
            table: Table::new(),
            totals: Totals::default(),
            layer_totals: vec![Totals::default(); catalog.layers.len()],
            timers: BinaryHeap::with_capacity(4 * CAPACITY),
            footing: Default::default(),
            queue: queue::Queue::new(),
            selection: Selection::new(&catalog),
            unloads: VecDeque::with_capacity(CAPACITY),
            cancels: Vec::with_capacity(CAPACITY),
            finished: Vec::with_capacity(CAPACITY),
            on_screen_drops: 0,
            load_s: 0.0,
            catalog: Arc::new(catalog),
        }
    }

    /// Puts `plan` in force from `now_s`, and leaves in its place the one that was.
    pub fn swap_plan(&mut self, plan: &mut Arc<Plan>, now_s: f64) {
        self.take_changes(1.0, now_s);
        std::mem::swap(&mut self.plan, plan);
        (self.plan_since_s, self.changes_taken) = (now_s, 0);
        self.take_changes(0.0, now_s);
        self.wake_unwanted_requests(now_s);
        if self.plan.snapshot.jumped != 0 {
            self.jumped |= self.plan.snapshot.jumped;
            self.wake_all(now_s);
        }
        // The scores are new.
        self.queue.is_stale = true;
    }

    /// Wakes the nodes that the plan has changed: the urgent ones, and up to `share` of the rest.
    fn take_changes(&mut self, share: f64, now_s: f64) {
        let (count, urgent) = (self.plan.changed.len(), self.plan.urgent);
        let end = urgent + ((count - urgent) as f64 * share.min(1.0)) as usize;
        while self.changes_taken < end {
            let key = self.plan.changed[self.changes_taken];
            self.changes_taken += 1;
            let entry = self.plan.get(key).expect("a plan has each node that it changed");
            let place = match entry.claim.hold {
                // The catalog may have lost its page since the plan was made, and will have it again before it is read.
                Hold::Load => self.table.find_or_add(key, entry.node.payload(), &self.catalog),
                _ => self.table.find(key),
            };
            let Some(place) = place else {
                self.table.touched += 1;
                continue;
            };
            let record = &self.table[place];
            if record.stage != Stage::Resident || entry.claim.hold == Hold::Drop || entry.in_range != record.in_range {
                self.wake(place, now_s);
            }
        }
    }

    pub fn update(&mut self, sources: &[Option<Tracked>], now_s: f64) {
        self.end_deferral();
        // Taking them all in one frame would make one frame in several a long one.
        let can_wait = now_s > self.now_s && !self.settings.unlimited;
        self.take_changes(if can_wait { (now_s - self.plan_since_s) / SPREAD_S } else { 1.0 }, now_s);
        self.now_s = now_s;
        self.finished.clear();
        self.cancels.clear();
        let mut cameras = 0;
        for (number, tracked) in sources.iter().enumerate() {
            self.sources[number] = tracked.as_ref().map(|tracked| tracked.source);
            if self.sources[number].is_some_and(|source| source.camera.is_some()) {
                cameras |= SourceId(number).bit();
            }
        }
        self.selection.begin_update(&self.sources, &self.plan, &self.catalog, now_s);
        if std::mem::replace(&mut self.cameras, cameras) != cameras {
            self.wake_all(now_s);
        }
        self.update_footing();
        self.run_timers();
        if self.queue.is_stale {
            self.admit();
            // What that has evicted starts to fade now.
            self.run_timers();
        }
        self.jumped = 0;
    }

    fn run_timers(&mut self) {
        let catalog = self.catalog.clone();
        while self.timers.peek().is_some_and(|timer| timer.at_s <= self.now_s)
            && let Some(Timer { at_s, key }) = self.timers.pop()
        {
            // A timer that an earlier one has overtaken is still in the heap.
            if let Some(place) = self.table.find(key).filter(|&place| self.table[place].wake_s == at_s) {
                self.table[place].wake_s = f64::INFINITY;
                self.review(&catalog, place, at_s);
            }
        }
    }

    /// Has a node reviewed at `at_s`, or in the first update after that.
    fn wake(&mut self, place: Place, at_s: f64) {
        let record = &mut self.table[place];
        if at_s < record.wake_s {
            record.wake_s = at_s;
            self.timers.push(Timer { at_s, key: record.key });
        }
    }

    fn wake_key(&mut self, key: Key, at_s: f64) {
        if let Some(place) = self.table.find(key) {
            self.wake(place, at_s);
        }
    }

    fn wake_all(&mut self, at_s: f64) {
        self.table.touch_all().for_each(|place| self.wake(place, at_s));
    }

    /// What the plan asks of a node, and any vehicle that is on it.
    pub fn claim(&self, record: &Record) -> Claim {
        let mut claim = self.plan.get(record.key).map(|entry| entry.claim).unwrap_or_default();
        if let requester @ Some(_) = record.under_vehicle {
            let score = self.catalog.spec(record.key.layer).weight;
            claim.add(Claim { hold: Hold::Load, class: Class::UnderVehicle, score, requester, due_s: None });
        }
        claim
    }

    pub fn used_bytes(&self) -> u64 {
        self.catalog.always_resident_bytes() + self.totals.bytes(Stage::Reading, Stage::Freeing)
    }
}
