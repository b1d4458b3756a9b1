//! Step four of a frame: which rung draws each spot, and the fades between rungs.
//!
//! Each pixel has a dither value in [0, 1). A tile with fade `f` takes the pixels below `f` from its parent, which
//! draws the rest. So every pixel is drawn by exactly one rung, at any moment of any fade.

use super::entry::{Entry, Mark, Stage};
use super::{Role, SourceId, Streamer};
use crate::space::{Frustum, Key, LayerId};
use std::ops::Range;

const FADE_S: f64 = 0.25;

/// One thing to draw.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Piece {
    /// The payload to draw from, or `None` for the backdrop.
    pub from: Option<Key>,
    /// The ground to draw: `from` itself for all of it, or a tile of the next finer rung for the part under that.
    pub part: Key,
    /// Draw the pixels whose dither value is in this range. It is `0.0..1.0` outside a fade.
    pub dither: Range<f32>,
}

impl Streamer {
    pub(super) fn fade(&mut self, dt_s: f64) {
        for number in 0..self.sources.len() {
            let Some(tracked) = &mut self.sources[number] else { continue };
            let jumped = std::mem::take(&mut tracked.jumped);
            for layer in self.catalog.layers() {
                self.fade_layer(layer, number, if jumped { None } else { Some((dt_s / FADE_S) as f32) });
            }
        }
    }

    /// Moves each tile's fade one `step` toward where it is due, or all the way. Coarser layers must go first.
    ///
    /// A rung fades in only over a parent that is all there, and out only from under children that are all gone,
    /// so no spot is ever shared by three.
    fn fade_layer(&mut self, layer: LayerId, number: usize, step: Option<f32>) {
        let role = self.catalog.spec(layer).role;
        if !role.is_drawn() {
            return;
        }
        let replaces = matches!(role, Role::Rung { .. });
        for place in 0..self.table.layer(layer).len() {
            let Entry { parent, stage, marks, .. } = &self.table.layer(layer)[place];
            let (parent, mut mark) = (*parent, marks[number]);
            let below =
                parent.map(|parent| self.table.get(parent).map(|entry| entry.marks[number]).unwrap_or_default());
            let (below_due, below_fade) = below.map_or((true, 1.0), |below| (below.due, below.fade));
            mark.due = *stage == Stage::Resident && mark.in_range && below_due;
            mark.fade = match (step, mark.due) {
                (None, due) => f32::from(due),
                (Some(step), true) if below_fade == 1.0 || !replaces => (mark.fade + step).min(1.0),
                (Some(step), false) if !mark.refined => (mark.fade - step).max(0.0),
                _ => mark.fade,
            }
            .min(below_fade);
            mark.refined = false;
            self.table.layer_mut(layer)[place].marks[number] = mark;
            if let Some(parent) = parent.filter(|_| replaces && mark.fade > 0.0).and_then(|key| self.table.get_mut(key))
            {
                parent.marks[number].refined = true;
            }
        }
    }

    /// The share of pixels that `key`, or a finer rung over it, draws for a source's camera.
    pub fn fade_of(&self, source: SourceId, key: Key) -> f32 {
        self.table.get(key).map_or(0.0, |entry| entry.marks[source.0].fade)
    }

    /// Lists what a source's camera draws within `frustum`, which is usually that camera's own.
    pub fn pieces(&self, source: SourceId, frustum: &Frustum, mut draw: impl FnMut(Piece)) {
        for layer in self.catalog.layers() {
            match self.catalog.spec(layer).role {
                Role::Rung { coarser: None } => {
                    for tile in self.catalog.grid(layer).tiles() {
                        self.descend(None, 1.0, Key { layer, tile }, source, frustum, &mut draw);
                    }
                }
                Role::OnTop { .. } => {
                    for Entry { key, marks, payload, .. } in self.table.layer(layer) {
                        if marks[source.0].fade > 0.0 && frustum.sees(&payload.bounds) {
                            draw(Piece { from: Some(*key), part: *key, dither: 0.0..marks[source.0].fade });
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Shares the ground of `key` between `parent`, which has the dither values below `share`, and `key` itself.
    fn descend(
        &self,
        parent: Option<Key>,
        share: f32,
        key: Key,
        source: SourceId,
        frustum: &Frustum,
        draw: &mut impl FnMut(Piece),
    ) {
        let bounds = self.catalog.bounds(key);
        if bounds.is_some_and(|bounds| !frustum.sees(bounds)) {
            return;
        }
        let Mark { fade, refined, .. } = self.table.get(key).map(|entry| entry.marks[source.0]).unwrap_or_default();
        if fade < share {
            draw(Piece { from: parent, part: key, dither: fade..share });
        }
        if fade == 0.0 {
            return;
        }
        // A tile goes in parts only if some are another rung's, or may be out of view.
        let is_split = || refined || !bounds.is_some_and(|bounds| frustum.holds(bounds));
        match self.catalog.layers[key.layer.index()].finer.filter(|_| is_split()) {
            None => draw(Piece { from: Some(key), part: key, dither: 0.0..fade }),
            Some((layer, per_side)) => {
                for tile in self.catalog.grid(layer).under(key.tile, per_side).tiles() {
                    self.descend(Some(key), fade, Key { layer, tile }, source, frustum, draw);
                }
            }
        }
    }
}
