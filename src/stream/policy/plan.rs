//! A plan: every node that is wanted or kept, and which of them differ from the plan before.

use super::{Hold, Leads, Sighting, Viewer};
use crate::space::Key;
use crate::stream::source::SourceSet;
use crate::stream::{CAPACITY, Catalog, Node, Requester, SourceId};
use glam::{DVec2, DVec3};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Weakest first. A stronger class gets memory before a weaker one, whatever their scores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    #[default]
    Ordinary,
    GroundAhead,
    Pinned,
    UnderVehicle,
}

/// What all sources, pins and other nodes together ask of a node.
#[derive(Clone, Copy, Debug, Default)]
pub struct Claim {
    pub hold: Hold,
    pub class: Class,
    pub score: f64,
    /// The first to want it loaded.
    pub requester: Option<Requester>,
    pub due_s: Option<f64>,
}

impl Claim {
    pub fn add(&mut self, other: Self) {
        self.hold = self.hold.max(other.hold);
        self.class = self.class.max(other.class);
        self.score = self.score.max(other.score);
        self.requester = self.requester.or(other.requester);
        self.due_s = self.due_s.into_iter().chain(other.due_s).reduce(f64::min);
    }
}

#[derive(Clone)]
pub struct Entry {
    pub key: Key,
    pub node: Node,
    pub claim: Claim,
    pub on_screen: bool,
    /// Whether it was let go not long before it came to be wanted again.
    pub(super) has_come_back: bool,
    /// It is more than that of its parent and of its needs.
    pub depth: u16,
    /// The sources that have it within their draw distance, from `range_s` on.
    pub in_range: SourceSet,
    pub range_s: f64,
    /// The sources that have wanted all of its children that they may see.
    pub(super) refined_by: SourceSet,
    /// Its place in the plan before.
    pub(super) before: Option<usize>,
}

/// When one source last wanted a node.
#[derive(Clone, Copy, Default)]
pub(super) struct LastWant {
    /// Whether it does in this plan, and why.
    pub is_current: bool,
    pub sighting: Option<Sighting>,
    /// When, where the source was, and in which of its epochs.
    pub at_s: f64,
    pub position: DVec3,
    pub epoch: u32,
    /// The latest time at which the node was due.
    pub due_s: Option<f64>,
}

/// What a plan is made from.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub now_s: f64,
    pub(super) catalog: Option<Arc<Catalog>>,
    /// By the source's number.
    pub viewers: Vec<Option<Viewer>>,
    /// Each pinned key, with the middle of its pin.
    pub pinned: Vec<(Key, DVec2)>,
    pub leads: Leads,
    pub catalog_changes: u64,
    /// The sources that have jumped since the plan before, and whose views change with no fades.
    pub jumped: SourceSet,
}

/// The nodes of a plan. Each comes after its parent and its needs.
#[derive(Clone, Default)]
pub struct Entries {
    pub(super) all: Vec<Entry>,
    /// It is only ever looked up, so its order cannot leak into a result.
    pub(super) places: FxHashMap<Key, usize>,
    /// For each entry, and then for each of so many sources.
    pub(super) last_wants: Vec<LastWant>,
    pub(super) sources: usize,
    /// The place of a node and that of its parent or of one of its needs, in the order of the first.
    pub(super) supports: Vec<(usize, usize)>,
    /// For each source, the nodes that it would want but for what hides them.
    pub(super) hidden: Vec<Vec<Key>>,
}

impl Entries {
    pub(super) fn clear(&mut self, sources: usize) {
        self.all.clear();
        self.places.clear();
        self.last_wants.clear();
        self.supports.clear();
        self.hidden.resize_with(sources, || Vec::with_capacity(CAPACITY));
        self.hidden.iter_mut().for_each(Vec::clear);
        self.sources = sources;
        self.all.reserve(CAPACITY);
        self.places.reserve(CAPACITY);
        self.last_wants.reserve(CAPACITY * sources);
    }

    pub(super) fn last_want(&self, place: usize, source: SourceId) -> LastWant {
        if source.0 < self.sources { self.last_wants[place * self.sources + source.0] } else { LastWant::default() }
    }
}

#[derive(Clone, Default)]
pub struct Plan {
    pub snapshot: Snapshot,
    pub(super) entries: Entries,
    /// The nodes that the main thread must look at again. A change of score alone is no reason to.
    pub changed: Vec<Key>,
    /// So many of the first of those cannot wait. The rest may be spread over the time until the next plan.
    pub urgent: usize,
    /// Whether some node is kept only until a time that is still to come.
    pub is_waiting: bool,
}

impl Plan {
    /// A node that is dropped is in one more plan, and then in none.
    #[inline]
    pub fn get(&self, key: Key) -> Option<&Entry> {
        Some(&self.entries.all[*self.entries.places.get(&key)?])
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries.all
    }

    pub fn viewer(&self, source: SourceId) -> Option<&Viewer> {
        self.snapshot.viewers.get(source.0)?.as_ref()
    }

    pub fn hidden(&self, source: SourceId) -> &[Key] {
        self.entries.hidden.get(source.0).map_or(&[], Vec::as_slice)
    }

    /// Why a source wants a node for its own sake, if it does so by sight.
    pub(super) fn sighting(&self, source: SourceId, key: Key) -> Option<Sighting> {
        self.entries.last_want(*self.entries.places.get(&key)?, source).sighting
    }
}
