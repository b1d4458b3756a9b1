//! Step four of a frame: the cross-fades between levels.
//!
//! Each pixel has a dither value in [0, 1). A tile with fade `f` takes the pixels below `f` from its parent, which
//! draws the rest. So every pixel is drawn by exactly one level, at any moment of any fade.

use super::entry::{Entry, Stage};
use super::{By, SourceId, Streamer};
use crate::space::Key;

const FADE_S: f64 = 0.25;

impl Streamer {
    /// Coarser layers go first, so each tile sees its parent's new fade and its children's old ones.
    pub(super) fn update_fades(&mut self, dt_s: f64) {
        for view in 0..self.sources.len() {
            let Some(state) = &mut self.sources[view] else { continue };
            let unseen_outside = state.frustum.filter(|_| self.settings.by == By::Sight);
            let step = (!std::mem::take(&mut state.has_jumped)).then_some((dt_s / FADE_S) as f32);
            for layer in self.catalog.layers().filter(|&layer| self.catalog.spec(layer).role.is_drawn()) {
                for place in 0..self.table.layer(layer).len() {
                    let entry = &self.table.layer(layer)[place];
                    let mut fade = self.next_fade(entry, view, step);
                    // By sight, what arrives out of view is all there by the time that it comes into view.
                    if 0.0 < fade
                        && fade < 1.0
                        && fade > entry.views[view].fade
                        && unseen_outside.is_some_and(|frustum| !frustum.sees(&entry.payload.bounds))
                    {
                        fade = self.next_fade(entry, view, None);
                    }
                    self.table.layer_mut(layer)[place].views[view].fade = fade;
                }
            }
        }
    }

    /// A tile's fade after one more `step`. With no step, which is across a cut, it goes all the way.
    ///
    /// A level fades in only over a parent that is all there, and out only from under children that are all gone,
    /// so no spot is ever shared by three.
    fn next_fade(&self, entry: &Entry, view: usize, step: Option<f32>) -> f32 {
        let (fade, should_show) = (entry.views[view].fade, self.should_show(entry, view));
        let parent_fade = entry.parent.map_or(1.0, |parent| self.fade_of(SourceId(view), parent));
        let may_fade_in = || parent_fade == 1.0 || self.catalog.spec(entry.key.layer).role.is_additive();
        let next = match step {
            None => f32::from(should_show),
            Some(step) if should_show && may_fade_in() => (fade + step).min(1.0),
            Some(step) if !should_show && fade > 0.0 && !self.has_shown_child(entry.key, view) => {
                (fade - step).max(0.0)
            }
            Some(_) => fade,
        };
        next.min(parent_fade)
    }

    /// Whether a tile and all its ancestors are resident and within their draw distance.
    fn should_show(&self, entry: &Entry, view: usize) -> bool {
        let parent_shows = |parent| self.table.get(parent).is_some_and(|parent| self.should_show(parent, view));
        entry.stage == Stage::Resident && entry.views[view].in_range && entry.parent.is_none_or(parent_shows)
    }

    fn has_shown_child(&self, key: Key, view: usize) -> bool {
        self.catalog.children(key).into_iter().flatten().any(|child| self.fade_of(SourceId(view), child) > 0.0)
    }

    /// The share of pixels that `key`, or a finer level over it, draws for a source's camera.
    ///
    /// # Panics
    ///
    /// If the layer is not in the catalog.
    pub fn fade_of(&self, source: SourceId, key: Key) -> f32 {
        self.table.get(key).map_or(0.0, |entry| entry.views[source.0].fade)
    }
}
