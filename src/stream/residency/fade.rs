//! When each cross-fade starts.
//!
//! Each pixel has a dither value in [0, 1). A node that has faded in to `f` takes the pixels below `f` from its parent,
//! which draws the rest. So every pixel is drawn by exactly one level, at any moment of any fade. A level fades in only
//! over a parent that is all there, and out only from under children that are all gone, so no spot is shared by three.

use super::table::Place;
use super::{Fade, Residency, Stage};
use crate::stream::source::SourceSet;
use crate::stream::{Catalog, Refine, SourceId};

impl Residency {
    pub(super) fn update_fades(&mut self, catalog: &Catalog, place: Place, at_s: f64) {
        let due_in = self.due_in(place, at_s);
        let record = &mut self.table[place];
        let (key, mut affects_children) = (record.key, std::mem::replace(&mut record.due_in, due_in) != due_in);
        for source in SourceId::each_of(due_in | record.drawn_in) {
            let before = self.selection.view(source).fade(key);
            let fade = match due_in & source.bit() != 0 {
                true => self.fade_in(place, source, before, at_s),
                false => before.and_then(|before| self.fade_out(place, source, before, at_s)),
            };
            if let Some(end_s) = fade.and_then(Fade::end_s) {
                self.wake(place, end_s);
            }
            if fade == before {
                continue;
            }
            affects_children = true;
            let record = &mut self.table[place];
            record.drawn_in =
                if fade.is_some() { record.drawn_in | source.bit() } else { record.drawn_in & !source.bit() };
            self.selection.set(source, record, fade);
            if let (None, Some(parent)) = (fade, record.parent) {
                self.wake_key(parent, at_s);
            }
        }
        if affects_children && self.table[place].held_dependants > 0 {
            catalog.visit_children(key, &mut |child| {
                self.wake_key(child, at_s);
                true
            });
        }
    }

    /// The sources for which a node and all its ancestors are resident and within their draw distance.
    fn due_in(&mut self, place: Place, at_s: f64) -> SourceSet {
        let record = &mut self.table[place];
        if record.stage != Stage::Resident {
            return 0;
        }
        match self.plan.get(record.key).map(|entry| (entry.in_range, entry.range_s)) {
            // Until a source crosses the draw distance, it is on the side that it was on.
            Some((in_range, from_s)) if at_s < from_s && in_range != record.in_range => self.wake(place, from_s),
            Some((in_range, _)) => record.in_range = in_range,
            None => {}
        }
        let of_parent = match self.table[place].parent {
            Some(parent) => self.table.find(parent).map_or(0, |parent| self.table[parent].due_in),
            None => self.cameras,
        };
        self.table[place].in_range & of_parent
    }

    fn fade_in(&self, place: Place, source: SourceId, before: Option<Fade>, at_s: f64) -> Option<Fade> {
        let (record, view) = (&self.table[place], self.selection.view(source));
        let parent = record.parent.map_or(Some(Fade::Full), |parent| view.fade(parent));
        // What arrives out of view is all there by the time that it comes into view.
        let is_unseen = || view.camera.is_some_and(|camera| !camera.frustum().sees(&record.payload.bounds));
        let from_here = Fade::rising_from(before.map_or(0.0, |fade| fade.share(at_s)), at_s);
        match (before, parent) {
            (Some(Fade::Full), _) => before,
            (_, Some(Fade::Full)) if self.jumped & source.bit() != 0 => Some(Fade::Full),
            (Some(fade @ Fade::In { .. }), _) => Some(if fade.has_ended(at_s) { Fade::Full } else { fade }),
            (_, Some(Fade::Full)) => Some(if is_unseen() { Fade::Full } else { from_here }),
            // What only adds to its parent need not wait for it. It starts no sooner, and so is never ahead.
            (_, Some(Fade::In { .. })) if record.refinement == Refine::Add => Some(from_here),
            _ => before.filter(|fade| !fade.has_ended(at_s)),
        }
    }

    fn fade_out(&mut self, place: Place, source: SourceId, before: Fade, at_s: f64) -> Option<Fade> {
        if self.selection.view(source).is_partly_replaced(self.table[place].key) {
            return Some(before);
        }
        // A whole branch that must give up its memory takes one fade, and not one for each level.
        let parent = self.table[place].parent.filter(|_| self.table[place].stage == Stage::Evicting);
        if self.jumped & source.bit() != 0 || parent.is_some_and(|parent| self.table.stage(parent) == Stage::Evicting) {
            return None;
        }
        let fade = match before {
            Fade::Out { .. } => before,
            _ => Fade::falling_from(before.share(at_s), at_s),
        };
        (!fade.has_ended(at_s)).then_some(fade)
    }
}
