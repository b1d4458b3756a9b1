//! The rules by which a payload that is loaded stays, though nothing wants it now.

use super::Reach;
use super::entry::{Entry, PerViewState};
use super::region::capsule_overlaps;
use super::source::{LayerRegions, SourceState};
use crate::space::{Rect, flat};

/// Half a second.
pub(super) const STAY_TICKS_MIN: u64 = 30;
/// A swinging wedge sweeps the same tiles again and again, which neither hysteresis nor a cooldown stops. So a
/// tile stays while the source is within this distance of where it last wanted it.
const RECENT_WANT_M: f64 = 16.0;
/// By sight it is longer, since a street shows the same tiles through one gap after another.
const RECENT_SIGHT_M: f64 = 30.0;
/// By sight, a tile stays out to this many times the distance at which it is needed.
const REACH_HYSTERESIS: f64 = 1.08;

/// What the rules go by, for one layer in one frame.
pub(super) struct Rules<'a> {
    pub sources: &'a [Option<SourceState>],
    pub is_by_sight: bool,
    pub keep_drawn: bool,
    pub tick: u64,
    pub now_s: f64,
}

impl Rules<'_> {
    pub fn keep(&self, entry: &Entry) -> bool {
        let for_a_source = |(state, view): (&Option<SourceState>, &PerViewState)| {
            let Some(state) = state else { return false };
            let Some(regions) = &state.regions[entry.key.layer.index()] else { return false };
            let is_recent = view.wanted_in_epoch == state.epoch
                && view.wanted_at.distance(flat(state.source.position))
                    <= if self.is_by_sight { RECENT_SIGHT_M } else { RECENT_WANT_M };
            is_recent
                || match self.is_by_sight {
                    true => self.now_s < view.sightings.last_s || may_be_seen_again(entry, state, regions),
                    false => regions.kept.overlaps(&entry.extent) || lies_on_the_path(&entry.extent, state, regions),
                }
        };
        entry.demand.asker.is_some()
            || entry.children.has_live_child
            || (entry.on_screen && self.keep_drawn)
            || self.tick < entry.resident_since_tick + STAY_TICKS_MIN
            || self.sources.iter().zip(&entry.views).any(for_a_source)
    }
}

/// The wedge is at its narrowest by the focus, so a tile ahead can leave it before the capsule arrives. If it points
/// backward, one can leave the capsule before the wedge arrives.
fn lies_on_the_path(ground: &Rect, state: &SourceState, regions: &LayerRegions) -> bool {
    let (Reach { near_m, far_m }, region) = (regions.widest, &regions.wanted);
    let sweeps = |from, to| capsule_overlaps(from, to, near_m, ground);
    sweeps(region.position, region.focus + state.way * far_m)
        || (region.trails(state.way) && sweeps(region.position, region.focus - state.way * far_m))
}

/// Whether it is near enough to be needed, and near some view. Being hidden is no reason to go: each gap between two
/// buildings would load it again.
fn may_be_seen_again(entry: &Entry, state: &SourceState, regions: &LayerRegions) -> bool {
    let (Some(camera), bounds) = (state.source.camera, &entry.payload.bounds) else { return false };
    let reach_m = entry.error.reach_at(state.error_per_m).min(regions.wanted.far_m) * REACH_HYSTERESIS;
    let is_ahead = (bounds.footprint().centre() - flat(camera.position)).dot(state.way) > 0.0;
    let is_near = bounds.distance(camera.position) <= reach_m;
    (is_near && regions.kept.overlaps(&bounds.footprint()))
        || ((is_near || is_ahead) && lies_on_the_path(&bounds.footprint(), state, regions))
}
