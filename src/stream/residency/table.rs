//! A record for each node that is queued, holds memory or is cooling down, and the running totals over them.

use super::Request;
use crate::space::Key;
use crate::stream::source::SourceSet;
use crate::stream::{CAPACITY, Catalog, Cause, Payload, Refine, Requester};
use rustc_hash::FxHashMap;
use std::ops::{Index, IndexMut};

/// Where a payload is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Not in memory, and not asked for.
    Unloaded,
    /// Asked for, and not started.
    Queued,
    /// Being read.
    Reading,
    /// Read, and being decoded.
    Decoding,
    /// Decoded, and being uploaded and registered.
    Appearing,
    /// In use.
    Resident,
    /// Fading out, or being torn down.
    Unloading,
    /// Its last load failed. It is retried with back-off for as long as it is wanted.
    Failed,
}

/// The one record of how far a request has got. [`State`] is the coarser view of it that callers are given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Unloaded,
    Queued,
    Reading,
    Decoding,
    Appearing,
    Resident,
    /// Fading out because nothing keeps it. It comes back if something does again.
    Leaving,
    /// Fading out because its memory is needed. It does not come back.
    Evicting,
    /// Handed to the caller to tear down.
    Freeing,
}

impl Stage {
    pub fn holds_memory(self) -> bool {
        !matches!(self, Self::Unloaded | Self::Queued)
    }

    pub fn is_loading(self) -> bool {
        matches!(self, Self::Reading | Self::Decoding)
    }

    pub fn in_flight(self) -> bool {
        self.is_loading() || self == Self::Appearing
    }

    /// Whether it is resident or on its way in.
    pub fn is_live(self) -> bool {
        self.in_flight() || self == Self::Resident
    }
}

pub struct Record {
    pub key: Key,
    pub stage: Stage,
    /// Its bytes are those that count against the budget.
    pub payload: Payload,
    /// Its size once decoded, if that is more than there was room for.
    pub measured_bytes: Option<u64>,
    pub parent: Option<Key>,
    /// What it does to its parent in the picture.
    pub refinement: Refine,
    /// See [`Entry::depth`](crate::stream::policy::Entry::depth).
    pub depth: u16,
    /// Who has a vehicle on it, whatever the plan says.
    pub under_vehicle: Option<Requester>,
    /// Of its children and the nodes that need it: those that are live, and those that hold memory.
    pub live_dependants: u32,
    pub held_dependants: u32,
    /// The sources that have it within their draw distance, those that should draw it, and those that do.
    pub in_range: SourceSet,
    pub due_in: SourceSet,
    pub drawn_in: SourceSet,
    /// Whether it was in the picture when it began to leave.
    pub was_on_screen: bool,
    /// What it waits for in the queue, if that is more than its turn.
    pub obstacle: Option<Cause>,
    /// Present in every stage but `Unloaded` and `Freeing`.
    pub request: Option<Request>,
    pub resident_since_s: f64,
    /// The end of its cooldown or back-off.
    pub not_before_s: f64,
    /// Failed loads in a row.
    pub failures: u32,
    /// When it is next to be reviewed.
    pub wake_s: f64,
    touched_in_frame: u64,
}

impl Record {
    fn new(key: Key, payload: Payload, catalog: &Catalog) -> Self {
        Self {
            key,
            stage: Stage::Unloaded,
            payload,
            measured_bytes: None,
            parent: catalog.parent(key),
            refinement: catalog.refinement(key),
            depth: 0,
            under_vehicle: None,
            live_dependants: 0,
            held_dependants: 0,
            in_range: 0,
            due_in: 0,
            drawn_in: 0,
            was_on_screen: false,
            obstacle: None,
            request: None,
            resident_since_s: 0.0,
            not_before_s: f64::NEG_INFINITY,
            failures: 0,
            wake_s: f64::INFINITY,
            touched_in_frame: 0,
        }
    }

    pub fn state(&self) -> State {
        match self.stage {
            Stage::Unloaded => State::Unloaded,
            Stage::Queued if self.failures > 0 => State::Failed,
            Stage::Queued => State::Queued,
            Stage::Reading => State::Reading,
            Stage::Decoding => State::Decoding,
            Stage::Appearing => State::Appearing,
            Stage::Resident => State::Resident,
            Stage::Leaving | Stage::Evicting | Stage::Freeing => State::Unloading,
        }
    }
}

/// Where a record is in the table, until one is removed.
#[derive(Clone, Copy)]
pub struct Place(usize);

/// A record can be changed only through its [`Place`], and asking for that counts it as touched.
pub struct Table {
    records: Vec<Record>,
    /// It is only ever looked up, so its order cannot leak into a result.
    places: FxHashMap<Key, usize>,
    /// A record counts once in each.
    pub frame: u64,
    pub touched: u64,
}

impl Table {
    pub fn new() -> Self {
        let places = FxHashMap::with_capacity_and_hasher(CAPACITY, Default::default());
        Self { records: Vec::with_capacity(CAPACITY), places, frame: 1, touched: 0 }
    }

    fn touch(&mut self, place: usize) -> Place {
        let last = std::mem::replace(&mut self.records[place].touched_in_frame, self.frame);
        self.touched += u64::from(last != self.frame);
        Place(place)
    }

    pub fn find(&mut self, key: Key) -> Option<Place> {
        Some(self.touch(*self.places.get(&key)?))
    }

    /// The stage of a node, whether or not it has a record.
    pub fn stage(&mut self, key: Key) -> Stage {
        self.find(key).map_or(Stage::Unloaded, |place| self[place].stage)
    }

    /// Makes a record if there is none, and there is a `payload`.
    pub fn find_or_add(&mut self, key: Key, payload: Option<Payload>, catalog: &Catalog) -> Option<Place> {
        if !self.places.contains_key(&key) {
            self.records.push(Record::new(key, payload?, catalog));
            self.places.insert(key, self.records.len() - 1);
        }
        self.find(key)
    }

    pub fn remove(&mut self, Place(place): Place) {
        self.places.remove(&self.records.swap_remove(place).key);
        if let Some(moved) = self.records.get(place) {
            self.places.insert(moved.key, place);
        }
    }

    /// The place of every record, for the rare work that must go through them all.
    pub fn touch_all(&mut self) -> impl Iterator<Item = Place> + use<> {
        (0..self.records.len()).for_each(|place| _ = self.touch(place));
        (0..self.records.len()).map(Place)
    }

    /// For a caller's questions, which are no part of the streamer's work.
    pub fn inspect(&self, key: Key) -> Option<&Record> {
        Some(&self.records[*self.places.get(&key)?])
    }

    pub fn inspect_all(&self) -> &[Record] {
        &self.records
    }
}

impl Index<Place> for Table {
    type Output = Record;

    fn index(&self, place: Place) -> &Record {
        &self.records[place.0]
    }
}

impl IndexMut<Place> for Table {
    fn index_mut(&mut self, place: Place) -> &mut Record {
        &mut self.records[place.0]
    }
}

/// How many records are in each stage, and their bytes.
#[derive(Clone, Copy, Default)]
pub struct Totals([(usize, u64); Stage::Freeing as usize + 1]);

impl Totals {
    pub fn add(&mut self, record: &Record) {
        let (count, bytes) = &mut self.0[record.stage as usize];
        if record.stage != Stage::Unloaded {
            (*count, *bytes) = (*count + 1, *bytes + record.payload.bytes);
        }
    }

    pub fn remove(&mut self, record: &Record) {
        let (count, bytes) = &mut self.0[record.stage as usize];
        if record.stage != Stage::Unloaded {
            (*count, *bytes) = (*count - 1, *bytes - record.payload.bytes);
        }
    }

    /// Of the stages from `first` to `last`.
    pub fn count(&self, first: Stage, last: Stage) -> usize {
        self.0[first as usize..=last as usize].iter().map(|total| total.0).sum()
    }

    pub fn bytes(&self, first: Stage, last: Stage) -> u64 {
        self.0[first as usize..=last as usize].iter().map(|total| total.1).sum()
    }
}
