//! The simulator's own account of what is loaded, made only from the commands that the streamer gives.

use super::worlds::Forest;
use keyhole::glam::DVec3;
use keyhole::space::{facing, flat};
use keyhole::stream::*;
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Held {
    Loading,
    Decoded,
    Resident,
    Freeing,
}

#[derive(Default)]
pub struct Oracle {
    /// `None` in a world of grids.
    forest: Option<Forest>,
    held: HashMap<Key, (Held, u64)>,
    /// For each payload, how many that are held have it as their parent or need it.
    dependants: HashMap<Key, i32>,
    bytes: u64,
    evicted_s: HashMap<Key, f64>,
    now_s: f64,
    sweeps: Vec<Bounds>,
    /// The budget that is exceeded, and since when.
    over: Option<(u64, f64)>,
    /// Reads that were started, less those that were logged.
    unlogged: i64,
    pub last_change_s: f64,
    /// Each that was started, and when it was asked for.
    pub loads: Vec<(Key, f64)>,
}

fn ground(streamer: &Streamer) -> LayerId {
    streamer.catalog().layers().next_back().unwrap()
}

impl Oracle {
    pub fn new(always_resident_bytes: u64, forest: Option<Forest>) -> Self {
        Self { bytes: always_resident_bytes, forest, ..Self::default() }
    }

    fn supports(&self, streamer: &Streamer, key: Key) -> Vec<Key> {
        self.forest
            .as_ref()
            .map_or_else(|| Vec::from_iter(streamer.catalog().parent(key)), |forest| forest.supports(key))
    }

    fn is(&self, key: Key, held: Held) -> bool {
        self.held.get(&key).is_some_and(|entry| entry.0 == held)
    }

    fn is_under_vehicle(&self, streamer: &Streamer, key: Key) -> bool {
        let bounds = streamer.catalog().payload(key).unwrap().bounds;
        key.layer == ground(streamer) && self.sweeps.iter().any(|sweep| sweep.meets(&bounds))
    }

    fn under_vehicle(&self, streamer: &Streamer) -> Vec<Key> {
        if let Some(Forest { layers: [.., floors], .. }) = &self.forest {
            let tiles = floors.keys(ground(streamer)).filter(|&key| floors.get(key).node.payload().is_some());
            return tiles.filter(|&key| self.is_under_vehicle(streamer, key)).collect();
        }
        let near = self
            .sweeps
            .iter()
            .flat_map(|sweep| streamer.catalog().grid(ground(streamer)).within(sweep.footprint().grown(64.0)).tiles());
        near.map(|tile| Key { layer: ground(streamer), tile })
            .filter(|&key| self.is_under_vehicle(streamer, key))
            .collect()
    }

    pub fn set(&mut self, streamer: &Streamer, key: Key, held: Option<Held>) {
        self.last_change_s = self.now_s;
        if let Some(forest) = self.forest.as_ref().filter(|_| held == Some(Held::Resident)) {
            assert_eq!(self.held[&key].1, forest.true_bytes(key), "promise 3: {key:?} is registered at a guess");
        }
        for support in self.supports(streamer, key).into_iter().filter(|_| held.is_none()) {
            *self.dependants.get_mut(&support).unwrap() -= 1;
        }
        match held {
            Some(held) => self.held.get_mut(&key).unwrap().0 = held,
            None => self.bytes -= self.held.remove(&key).unwrap().1,
        }
    }

    pub fn begin(&mut self, streamer: &Streamer, now_s: f64, sweeps: Vec<Bounds>) {
        (self.now_s, self.sweeps) = (now_s, sweeps);
        for key in self.under_vehicle(streamer) {
            let status = streamer
                .status(key)
                .filter(|status| status.wanted)
                .expect("promise 2: ground under a vehicle is wanted");
            let waiting = status.request.and_then(|request| request.waiting_for());
            assert_ne!(waiting, Some(Cause::Cooldown), "promise 2: ground under a vehicle waits for a cooldown");
        }
    }

    pub fn load(&mut self, streamer: &Streamer, key: Key) {
        let (bytes, settings) = (streamer.status(key).unwrap().request.unwrap().bytes, streamer.settings());
        let true_bytes = self.forest.as_ref().map(|forest| forest.true_bytes(key));
        assert!(bytes == streamer.catalog().payload(key).unwrap().bytes || Some(bytes) == true_bytes);
        let under_vehicle = self.is_under_vehicle(streamer, key);
        // Only the ground under a vehicle outranks the budget, and only one that was lowered or holds nothing else.
        let excused = under_vehicle
            && (self.bytes > settings.memory_bytes
                || self.held.keys().all(|&key| self.is_under_vehicle(streamer, key)));
        assert!(
            self.bytes + bytes <= settings.memory_bytes || excused || (under_vehicle && self.over.is_some()),
            "promise 3: {key:?} overdraws"
        );
        assert!(
            self.held.values().filter(|entry| entry.0 == Held::Loading).count() < settings.requests,
            "too many requests in flight"
        );
        assert!(
            under_vehicle || self.evicted_s.get(&key).is_none_or(|evicted_s| self.now_s >= evicted_s + 1.5),
            "{key:?} skips its cooldown"
        );
        for support in self.supports(streamer, key) {
            let has_begun = self.held.contains_key(&support) && !self.is(support, Held::Freeing);
            let is_parent = self.forest.is_none() || support.layer == key.layer;
            assert!(
                if is_parent { has_begun } else { self.is(support, Held::Resident) },
                "{key:?} is read before {support:?}"
            );
            *self.dependants.entry(support).or_default() += 1;
        }
        assert!(self.held.insert(key, (Held::Loading, bytes)).is_none(), "{key:?} is loaded twice");
        (self.bytes, self.unlogged) = (self.bytes + bytes, self.unlogged + 1);
        self.evicted_s.remove(&key);
        self.loads.push((key, streamer.status(key).unwrap().request.unwrap().requested_s));
    }

    pub fn unload(&mut self, streamer: &Streamer, key: Key) {
        assert!(!self.is_under_vehicle(streamer, key), "promise 2: {key:?} is evicted from under a vehicle");
        assert!(self.is(key, Held::Resident) || self.is(key, Held::Decoded), "{key:?} is unloaded but not loaded");
        assert_eq!(self.dependants.get(&key).unwrap_or(&0), &0, "{key:?} is evicted from under what depends on it");
        self.set(streamer, key, Some(Held::Freeing));
        self.evicted_s.insert(key, self.now_s);
    }

    pub fn cancel(&mut self, streamer: &Streamer, key: Key) {
        assert!(self.is(key, Held::Loading) && !streamer.status(key).unwrap().wanted, "{key:?} is cancelled");
        self.set(streamer, key, None);
    }

    /// A payload that is larger than was guessed is taken in only if there is room for it.
    pub fn measure(&mut self, streamer: &Streamer, key: Key) {
        let true_bytes = self.forest.as_ref().unwrap().true_bytes(key);
        let reserved_bytes = &mut self.held.get_mut(&key).unwrap().1;
        let all_bytes = self.bytes - *reserved_bytes + true_bytes;
        let fits = all_bytes <= streamer.settings().memory_bytes.max(self.bytes);
        assert_eq!(streamer.state(key), if fits { State::Appearing } else { State::Unloading }, "promise 3: {key:?}");
        if fits {
            (*reserved_bytes, self.bytes) = (true_bytes, all_bytes);
        }
    }

    /// Promise 1 in a tree. A root, and each node that adds to its parent, has its share of a spot's pixels drawn once.
    fn check_tree(
        &self,
        streamer: &Streamer,
        source: SourceId,
        spot: DVec3,
        Forest { layers: [_, tree, _], .. }: &Forest,
    ) {
        let (view, point) = (streamer.selection().view(source), Bounds::around(spot, 0.0));
        let column = Frustum::column(spot, facing(0.0, -std::f64::consts::FRAC_PI_2), 1.0);
        let frustum = view.camera.map(|camera| camera.frustum()).filter(|own| own.sees(&point)).unwrap_or(column);
        let replaced = |&key: &Key| tree.parent(key).filter(|&parent| tree.get(parent).node.refine != Refine::Add);
        let mut ranges: HashMap<Key, Vec<_>> = HashMap::new();
        view.cull(streamer.catalog(), &frustum, |piece| {
            let from = piece.from.expect("a tree has no backdrop");
            let mut needed = self.supports(streamer, from).into_iter().chain([from]);
            assert!(needed.all(|key| self.is(key, Held::Resident)), "promise 1: {piece:?} lacks a payload");
            if tree.get(piece.part).node.bounds.meets(&point) {
                ranges
                    .entry(std::iter::successors(Some(from), replaced).last().unwrap())
                    .or_default()
                    .push(piece.dither);
            }
        });
        let held = self.held.keys().filter(|key| key.layer.index() == 1 && tree.get(**key).node.bounds.meets(&point));
        for &top in held.filter(|key| replaced(key).is_none()) {
            let mut ranges = ranges.remove(&top).unwrap_or_default();
            ranges.sort_by(|a, b| a.start.total_cmp(&b.start));
            let end = ranges.iter().try_fold(0.0, |end, range| (range.start == end).then_some(range.end));
            assert!(end == Some(view.share(top)) && ranges.len() <= 2, "promise 1: {spot} is drawn as {ranges:?}");
        }
    }

    /// With everything loaded, each node that is in plain view is drawn, or a finer one over it.
    pub fn check_what_is_seen_is_drawn(&self, streamer: &Streamer, source: SourceId) {
        let (view, catalog, mut drawn) = (streamer.selection().view(source), streamer.catalog(), HashSet::new());
        let Some(frustum) = view.camera.map(|camera| camera.frustum()) else { return };
        view.cull(catalog, &frustum, |piece| drawn.extend(piece.from.into_iter().flat_map(|key| catalog.lineage(key))));
        for &key in self.held.keys().filter(|&&key| streamer.sighting(source, key) == Some(Sighting::Seen)) {
            let bounds = catalog.bounds(key).unwrap();
            let is_in_view = frustum.sees(&Bounds::around(bounds.min.midpoint(bounds.max), 0.0));
            assert!(!is_in_view || drawn.contains(&key), "{key:?} is seen and loaded, but is not drawn");
        }
    }

    /// Promise 1: the levels that draw a spot are resident, and their dither ranges make up the whole with no overlap.
    pub fn check_picture(&self, streamer: &Streamer, source: SourceId, spot: DVec3) {
        if let Some(forest) = &self.forest {
            return self.check_tree(streamer, source, spot, forest);
        }
        let catalog = streamer.catalog();
        if catalog.payload(catalog.key_at(catalog.layers().next().unwrap(), spot)).is_none() {
            return;
        }
        let mut ranges = Vec::new();
        streamer.selection().view(source).cull(
            catalog,
            &Frustum::column(spot.with_y(0.0), facing(0.0, -std::f64::consts::FRAC_PI_2), 1.0),
            |piece| {
                let mut lineage = std::iter::successors(piece.from, |&key| catalog.parent(key));
                assert!(
                    lineage.all(|key| self.is(key, Held::Resident)),
                    "promise 1: {piece:?} is drawn from what is not resident"
                );
                if matches!(catalog.spec(piece.part.layer).role, Role::Level { .. })
                    && catalog.square(piece.part).contains(flat(spot))
                {
                    ranges.push(piece.dither);
                }
            },
        );
        ranges.sort_by(|a, b| a.start.total_cmp(&b.start));
        let end = ranges.iter().try_fold(0.0, |end, range| (range.start == end).then_some(range.end));
        assert!(end == Some(1.0) && ranges.len() <= 2, "promise 1: {spot} is drawn as {ranges:?}");
    }

    pub fn end(&mut self, streamer: &Streamer) {
        assert_eq!(streamer.used_bytes(), self.bytes, "the streamer has miscounted its memory");
        // A lowered budget is met within a second, once the reads that cannot be called back have ended.
        let (budget, reading) =
            (streamer.settings().memory_bytes, self.held.values().any(|entry| entry.0 == Held::Loading));
        self.over = (self.bytes > budget)
            .then(|| self.over.filter(|over| over.0 == budget && !reading).unwrap_or((budget, self.now_s)));
        assert!(
            self.over.is_none_or(|(_, since_s)| self.now_s - since_s <= 1.6),
            "promise 3: a lowered budget is not met"
        );
        for request in streamer.finished() {
            self.unlogged -= i64::from(request.read_s.is_some());
            assert!(request.score > 0.0 && request.deadline_s >= request.requested_s + 0.249, "promise 6: {request:?}");
            let late = request.ready_s.map(|ready_s| ready_s > request.deadline_s);
            assert!(late.is_none_or(|late| late == request.late_cause.is_some()), "promise 6: {request:?}");
        }
    }

    pub fn check_ground_is_there(&self, streamer: &Streamer) {
        for key in self.under_vehicle(streamer) {
            assert!(self.is(key, Held::Resident), "promise 2: the ground never came: {:?}", streamer.status(key));
        }
    }

    pub fn check_every_read_was_logged(&self) {
        assert_eq!(self.unlogged, 0, "promise 6: reads and log rows differ");
    }
}
