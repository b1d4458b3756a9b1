//! A plan while it is being made: what policies add to it, and what follows from that whatever the policy.

use super::dropped::Dropped;
use super::plan::{Entries, Entry, LastWant};
use super::repeat::PERIOD_MAX_S;
use super::{Claim, Class, DRAW_HYSTERESIS, Demand, History, Hold, PLAN_EVERY_S, Policy, Sighting, Viewer, Visibility};
use crate::space::Key;
use crate::stream::{CAPACITY, Catalog, Refine, Requester, Role, SourceId};

/// A plan says when a node will cross its draw distance, if that is within this time. It must outlast the plan.
const CROSSING_WITHIN_S: f64 = 0.25;
/// A load is urgent if it is due within this time.
const URGENT_WITHIN_S: f64 = 0.5;
/// For this long after a motion is found to repeat, what it will want of what was let go is loaded again.
const RECALL_S: f64 = 2.0;
/// That waits for everything else.
const RECALL_SCORE: f64 = 1e-9;

pub(super) struct Draft<'a> {
    pub catalog: &'a Catalog,
    pub before: &'a Entries,
    pub entries: &'a mut Entries,
    pub dropped: &'a mut Dropped,
    pub now_s: f64,
}

impl Draft<'_> {
    /// The place of a node's entry, which is made if need be. `None` if it has no payload.
    pub fn place(&mut self, key: Key) -> Option<usize> {
        if let Some(&place) = self.entries.places.get(&key) {
            return Some(place);
        }
        let (catalog, before, mut depth) = (self.catalog, self.before.places.get(&key).copied(), 0);
        let node = match before {
            // A tree's guess at a size may have got better.
            Some(was) if !catalog.is_tree(key.layer) => self.before.all[was].node,
            _ => catalog.node(key).filter(|node| node.payload().is_some())?,
        };
        for support in catalog.supports(key) {
            depth = depth.max(self.place_or_page(support).map_or(0, |support| self.entries.all[support].depth + 1));
        }
        let entries = &mut *self.entries;
        let place = entries.all.len();
        let (in_range, range_s) =
            before.map_or((0, 0.0), |was| (self.before.all[was].in_range, self.before.all[was].range_s));
        let held = before.map(|was| &self.before.all[was]).filter(|was| was.claim.hold != Hold::Drop);
        let has_come_back = held.map_or_else(|| self.dropped.has_lately(key, self.now_s), |was| was.has_come_back);
        entries.all.push(Entry {
            key,
            node,
            claim: Claim::default(),
            on_screen: false,
            has_come_back,
            depth,
            in_range,
            range_s,
            refined_by: 0,
            before,
        });
        entries.places.insert(key, place);
        for source in (0..entries.sources).map(SourceId) {
            let last = before.map(|was| self.before.last_want(was, source)).unwrap_or_default();
            entries.last_wants.push(LastWant { is_current: false, sighting: None, ..last });
        }
        if depth > 0 {
            let place_of =
                |support: Key| entries.places.get(&support).or_else(|| entries.places.get(&catalog.page_of(support)?));
            let supports = catalog.supports(key).filter_map(place_of);
            entries.supports.extend(supports.map(|&support| (place, support)));
        }
        Some(place)
    }

    /// For a tile that is not listed, it is the place of the page that will say what the tile is.
    pub fn place_or_page(&mut self, key: Key) -> Option<usize> {
        self.place(key).or_else(|| self.place(self.catalog.missing_page(key)?))
    }

    fn add(&mut self, place: usize, viewer: &Viewer, demand: Demand) {
        let entry = &mut self.entries.all[place];
        entry.on_screen |= demand.on_screen;
        let mut claim = Claim { hold: demand.hold, score: demand.score, ..Claim::default() };
        if demand.hold == Hold::Load {
            let is_ground = demand.leads_to_ground || self.catalog.spec(entry.key.layer).role == Role::Ground;
            claim.class = if is_ground { Class::GroundAhead } else { Class::Ordinary };
            claim.requester = Some(Requester::Source(viewer.id.0));
            claim.due_s = demand.due_in_s.map(|in_s| self.now_s + in_s);
            let last = &mut self.entries.last_wants[place * self.entries.sources + viewer.id.0];
            (last.is_current, last.sighting) = (true, demand.sighting.or(last.sighting));
            (last.at_s, last.position, last.epoch) = (self.now_s, viewer.source.position, viewer.tracked.epoch);
            if demand.sighting != Some(Sighting::Around) {
                last.due_s = last.due_s.into_iter().chain(claim.due_s).reduce(f64::max);
            }
        }
        entry.claim.add(claim);
    }

    /// Gives each node that the plan before held an entry, so that one which is dropped is seen to be.
    pub fn carry_over(&mut self) {
        for entry in self.before.all.iter().filter(|entry| entry.claim.hold != Hold::Drop) {
            self.place(entry.key);
        }
    }

    /// Asks about each node of the plan before that `viewer` streams and does not want. `policy_for` is told the
    /// node's role. Returns whether any is kept until a later time.
    pub fn review<'p>(&mut self, viewer: &Viewer, policy_for: impl Fn(Role) -> &'p dyn Policy) -> bool {
        let mut is_waiting = viewer.repeat.is_some();
        for place in 0..self.entries.all.len() {
            let (entry, last) = (&self.entries.all[place], self.entries.last_want(place, viewer.id));
            if last.is_current || entry.before.is_none() || viewer.radii(entry.key.layer).is_none() {
                continue;
            }
            let last = Some(last).filter(|last| last.epoch == viewer.tracked.epoch);
            let history = History {
                moved_m: last.map_or(f64::INFINITY, |last| last.position.distance(viewer.source.position)),
                is_expected: last.and_then(|last| last.due_s).is_some_and(|due_s| self.now_s < due_s),
                recurs: last.is_some_and(|last| {
                    (entry.has_come_back && self.now_s - last.at_s < PERIOD_MAX_S)
                        || viewer.repeat.is_some_and(|repeat| repeat.may_want(viewer, entry.key, &entry.node))
                }),
                is_in_range: entry.in_range & viewer.id.bit() != 0,
            };
            is_waiting |= history.is_expected;
            let policy = policy_for(self.catalog.spec(entry.key.layer).role);
            self.add(place, viewer, policy.review(viewer, entry.key, &entry.node, history));
        }
        is_waiting
    }

    /// Once a motion is found to repeat, asks again for whatever was let go that it may come to. So it has all been
    /// loaded for the last time by the end of the second period.
    pub fn recall(&mut self, viewer: &Viewer) {
        let Some(repeat) = viewer.repeat.filter(|repeat| self.now_s - repeat.since_s < RECALL_S) else { return };
        let mut dropped = std::mem::take(self.dropped);
        for &key in dropped.all() {
            let is_due = self.catalog.node(key).is_some_and(|node| repeat.may_want(viewer, key, &node));
            if is_due && let Some(place) = self.place(key) {
                self.add(place, viewer, Demand { due_in_s: Some(RECALL_S), ..Demand::load(RECALL_SCORE) });
            }
        }
        *self.dropped = dropped;
    }

    /// Remembers what this plan lets go, unless that is for a change of settings.
    pub fn note_drops(&mut self, viewer: &Viewer) {
        for (place, entry) in self.entries.all.iter().enumerate().filter(|(_, entry)| entry.claim.hold == Hold::Drop) {
            if self.entries.last_want(place, viewer.id).epoch == viewer.tracked.epoch {
                self.dropped.add(entry.key, self.now_s);
            }
        }
    }

    /// Finds whether and from when each node is within a source's draw distance.
    pub fn measure(&mut self, viewer: &Viewer) {
        let (source, bit) = (&viewer.tracked.source, viewer.id.bit());
        let (eye, run) = (source.eye(), viewer.tracked.motion.drift(source) * CROSSING_WITHIN_S);
        for entry in &mut self.entries.all {
            let (Some(radii), bounds) = (viewer.radii(entry.key.layer), &entry.node.bounds) else {
                entry.in_range &= !bit;
                continue;
            };
            if !self.catalog.spec(entry.key.layer).role.is_drawn() {
                continue;
            }
            let (now_m, soon_m, was_in) = (bounds.distance(eye), bounds.distance(eye + run), entry.in_range & bit != 0);
            let limit_m = radii.draw_m * if was_in { DRAW_HYSTERESIS } else { 1.0 };
            if self.catalog.refinement(entry.key) == Refine::Whole {
                // It is drawn whenever its siblings are, so only its parent's distance counts.
                entry.in_range |= bit;
            } else if (now_m <= limit_m) != was_in {
                (entry.in_range, entry.range_s) = (entry.in_range ^ bit, f64::NEG_INFINITY);
            } else if (soon_m <= limit_m) != was_in {
                let in_s = CROSSING_WITHIN_S * (now_m - limit_m) / (now_m - soon_m);
                (entry.in_range, entry.range_s) = (entry.in_range ^ bit, self.now_s + in_s);
            }
        }
    }

    /// Hands each node's claim on to its parent and its needs, which then rank no lower than it in any order.
    pub fn propagate(&mut self) {
        let Entries { all, supports, .. } = self.entries;
        for &(dependant, support) in supports.iter().rev() {
            let claim = all[dependant].claim;
            all[support].claim.add(claim);
        }
    }

    /// Lists the nodes that differ from the plan before, with the urgent ones first, and returns how many those are.
    pub fn list_changes(&self, changed: &mut Vec<Key>) -> usize {
        let differs = |entry: &&Entry| {
            let Some(was) = entry.before.map(|was| &self.before.all[was]) else { return true };
            // That a node is now only kept matters only while it is queued, and the main thread asks after those itself.
            let has_new_hold =
                entry.claim.hold != was.claim.hold && (was.claim.hold, entry.claim.hold) != (Hold::Load, Hold::Keep);
            has_new_hold || entry.claim.class > was.claim.class || entry.in_range != was.in_range
        };
        let changes = || self.entries.all.iter().filter(differs);
        changed.clear();
        changed.reserve(CAPACITY);
        changed.extend(changes().filter(|entry| self.is_urgent(entry)).map(|entry| entry.key));
        let urgent = changed.len();
        changed.extend(changes().filter(|entry| !self.is_urgent(entry)).map(|entry| entry.key));
        urgent
    }

    fn is_urgent(&self, entry: &Entry) -> bool {
        let is_soon = |at_s: f64| at_s < self.now_s + URGENT_WITHIN_S;
        let crosses_range = entry.before.is_some_and(|was| self.before.all[was].in_range != entry.in_range);
        let is_needed_soon = entry.claim.hold == Hold::Load && entry.claim.due_s.is_none_or(is_soon);
        is_needed_soon
            || entry.claim.class > Class::Ordinary
            || (crosses_range && entry.range_s < self.now_s + PLAN_EVERY_S)
    }
}

/// What one source wants, for a [`Policy`] to add to.
pub struct Wants<'a, 'b> {
    pub(super) draft: &'a mut Draft<'b>,
    pub(super) viewer: &'a Viewer,
    /// The host's test of what is hidden. If it has given none, or the settings turn it off, this sees everything.
    pub visibility: &'a mut dyn Visibility,
}

impl Wants<'_, '_> {
    /// Asks for a node, and so for its ancestors and its needs. Asking for one with no payload does nothing.
    pub fn add(&mut self, key: Key, demand: Demand) {
        let Some(place) = self.draft.place(key) else { return };
        self.draft.add(place, self.viewer, demand);
        if demand.hold == Hold::Load && self.draft.catalog.is_tree(key.layer) {
            self.add_siblings(key, Demand { on_screen: false, sighting: None, ..demand });
        }
    }

    /// A parent that is replaced whole needs all its children that may be seen, before any of them can be drawn.
    fn add_siblings(&mut self, key: Key, demand: Demand) {
        let (catalog, viewer) = (self.draft.catalog, self.viewer);
        for parent in catalog.lineage(key).skip(1) {
            let place = self.draft.entries.places[&parent];
            let entry = &mut self.draft.entries.all[place];
            if entry.refined_by & viewer.id.bit() != 0 {
                return;
            }
            entry.refined_by |= viewer.id.bit();
            if entry.node.refine == Refine::Whole {
                catalog.visit_children(parent, &mut |child| {
                    let is_seen = catalog.bounds(child).is_some_and(|bounds| viewer.may_see(&bounds));
                    if is_seen && let Some(place) = self.draft.place(child) {
                        self.draft.add(place, viewer, demand);
                    }
                    is_seen
                });
            }
        }
    }

    /// Why this source already wants a node, if it does so by sight.
    #[inline]
    pub(super) fn sighting(&self, key: Key) -> Option<Sighting> {
        let entries = &self.draft.entries;
        entries.last_want(*entries.places.get(&key)?, self.viewer.id).sighting
    }

    pub(super) fn note_hidden(&mut self, key: Key) {
        self.draft.entries.hidden[self.viewer.id.0].push(key);
    }
}
