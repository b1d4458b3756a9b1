//! What is drawn, as plain data: for each view, the nodes that it has and when each began to fade.

use super::Record;
use crate::space::{Bounds, Camera, Frustum, Key, Rect, flat};
use crate::stream::policy::{DRAW_HYSTERESIS, Plan};
use crate::stream::{CAPACITY, Catalog, Refine, SOURCES_MAX, Source, SourceId};
use glam::DVec2;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// How a node stands in a view. It holds a time rather than a share, so nothing need be written while a fade runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fade {
    /// It is taking pixels from its parent.
    In {
        /// When it had none.
        start_s: f64,
    },
    /// It is all there.
    Full,
    /// It is giving them back.
    Out {
        /// When it had them all.
        start_s: f64,
    },
}

impl Fade {
    /// How long a whole fade takes.
    pub const SECONDS: f64 = 0.25;

    /// The share of pixels that the node, or a finer level over it, draws at a time.
    pub fn share(self, now_s: f64) -> f32 {
        let done = |start_s: f64| ((now_s - start_s) / Self::SECONDS).clamp(0.0, 1.0) as f32;
        match self {
            Self::In { start_s } => done(start_s),
            Self::Full => 1.0,
            Self::Out { start_s } => 1.0 - done(start_s),
        }
    }

    pub(super) fn rising_from(share: f32, now_s: f64) -> Self {
        Self::In { start_s: now_s - f64::from(share) * Self::SECONDS }
    }

    pub(super) fn falling_from(share: f32, now_s: f64) -> Self {
        Self::Out { start_s: now_s - f64::from(1.0 - share) * Self::SECONDS }
    }

    pub(super) fn end_s(self) -> Option<f64> {
        match self {
            Self::In { start_s } | Self::Out { start_s } => Some(start_s + Self::SECONDS),
            Self::Full => None,
        }
    }

    pub(super) fn has_ended(self, now_s: f64) -> bool {
        self.end_s().is_some_and(|end_s| now_s >= end_s)
    }
}

/// What every camera draws. It holds no reference to the streamer, so a clone can go to another thread.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// By the source's number.
    views: [View; SOURCES_MAX],
    changes: Vec<SelectionChange>,
}

/// A node has joined a view or left it, or has begun or ended a fade.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SelectionChange {
    /// Whose view.
    pub source: SourceId,
    /// Which node.
    pub key: Key,
    /// `None` if it has left.
    pub fade: Option<Fade>,
}

/// What one source's camera draws, in every direction. [`View::cull`] narrows it to a frustum.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// Whose it is.
    pub source: SourceId,
    /// Its camera at the last update. `None` if the source has none.
    pub camera: Option<Camera>,
    /// The ground that its grids cover, with the backdrop wherever no tile is drawn. That is the whole world, or in an
    /// unbounded one a square that holds the longest draw distance.
    pub area: Rect,
    now_s: f64,
    nodes: FxHashMap<Key, Selected>,
    /// The nodes that replace nothing, in the order of their keys.
    added: Vec<(Key, Bounds)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Selected {
    fade: Fade,
    /// How many of the view's nodes replace parts of it.
    replaced_by: u32,
}

/// One thing to draw.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Piece {
    /// The payload to draw from, or `None` for the backdrop.
    pub from: Option<Key>,
    /// What to draw: `from` itself for all of it, or one of its children for the part under that.
    pub part: Key,
    /// Draw the pixels whose dither value is in this range. It is `0.0..1.0` outside a fade.
    pub dither: Range<f32>,
}

impl Selection {
    pub(super) fn new(catalog: &Catalog) -> Self {
        let empty = |number| {
            let (nodes, added) = Default::default();
            let area = bounded_area(catalog).unwrap_or(Rect::around(DVec2::ZERO, DVec2::ZERO));
            View { source: SourceId(number), camera: None, area, now_s: 0.0, nodes, added }
        };
        Self { views: std::array::from_fn(empty), changes: Vec::with_capacity(CAPACITY) }
    }

    /// The view of each source that has a camera.
    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.views.iter().filter(|view| view.camera.is_some())
    }

    /// One source's view. Until the source has been through an update with a camera, it has only the backdrop.
    pub fn view(&self, source: SourceId) -> &View {
        &self.views[source.0]
    }

    /// What the last update changed, in order. A renderer that keeps its draws can patch them from this.
    pub fn changes(&self) -> &[SelectionChange] {
        &self.changes
    }

    pub(super) fn begin_update(&mut self, sources: &[Option<Source>], plan: &Plan, catalog: &Catalog, now_s: f64) {
        self.changes.clear();
        for (view, source) in self.views.iter_mut().zip(sources) {
            let had_camera = std::mem::replace(&mut view.camera, source.and_then(|source| source.camera)).is_some();
            view.now_s = now_s;
            let Some(camera) = view.camera else { continue };
            if !had_camera {
                view.nodes.reserve(CAPACITY);
            }
            if let (None, Some(viewer)) = (bounded_area(catalog), plan.viewer(view.source)) {
                let roots = catalog.layers().zip(&catalog.layers).filter(|&(id, _)| catalog.has_backdrop(id));
                let reaches_m = roots.filter_map(|(id, layer)| {
                    Some(viewer.radii(id)?.draw_m * DRAW_HYSTERESIS + layer.limits.overhang_m + layer.spec.tile_m)
                });
                view.area = Rect::around(flat(camera.position), DVec2::splat(reaches_m.fold(0.0, f64::max)));
            }
        }
    }

    pub(super) fn set(&mut self, source: SourceId, record: &Record, fade: Option<Fade>) {
        let (View { nodes, added, .. }, key) = (&mut self.views[source.0], record.key);
        self.changes.push(SelectionChange { source, key, fade });
        match (fade, nodes.get_mut(&key)) {
            (Some(fade), Some(selected)) => return selected.fade = fade,
            (Some(fade), None) => nodes.insert(key, Selected { fade, replaced_by: 0 }),
            (None, _) => nodes.remove(&key),
        };
        if record.refinement == Refine::Add {
            match added.binary_search_by_key(&key, |own| own.0) {
                Ok(place) => _ = added.remove(place),
                Err(place) => added.insert(place, (key, record.payload.bounds)),
            }
        } else if let Some(parent) = record.parent.and_then(|parent| nodes.get_mut(&parent)) {
            parent.replaced_by = if fade.is_some() { parent.replaced_by + 1 } else { parent.replaced_by - 1 };
        }
    }
}

/// `None` if the backdrop has too many parts to go through.
fn bounded_area(catalog: &Catalog) -> Option<Rect> {
    let mut roots = catalog.layers().filter(|&layer| catalog.has_backdrop(layer));
    roots.all(|layer| catalog.grid(layer).count() <= Catalog::TILES_MAX).then_some(catalog.area)
}

impl View {
    /// The time of the last update, which its fades are read at.
    pub fn now_s(&self) -> f64 {
        self.now_s
    }

    /// `None` for a node that it does not have.
    pub fn fade(&self, key: Key) -> Option<Fade> {
        Some(self.nodes.get(&key)?.fade)
    }

    /// The share of pixels that `key`, or a finer level over it, draws at the last update.
    pub fn share(&self, key: Key) -> f32 {
        self.fade(key).map_or(0.0, |fade| fade.share(self.now_s))
    }

    pub(super) fn is_partly_replaced(&self, key: Key) -> bool {
        self.nodes.get(&key).is_some_and(|selected| selected.replaced_by > 0)
    }

    /// Lists what is drawn within `frustum`: the camera's own, or a shadow map's. Between them, the pieces of a LOD
    /// tree cover each pixel exactly once. Those of the grids' trees come first.
    pub fn cull(&self, catalog: &Catalog, frustum: &Frustum, draw: impl FnMut(Piece)) {
        let mut culler = Culler { view: self, catalog, frustum, draw };
        catalog.backdrop_parts(self.area).for_each(|part| _ = culler.share_part(None, 1.0, true, part));
        for (key, bounds) in self.added.iter().filter(|(_, bounds)| frustum.sees(bounds)) {
            culler.draw_node(*key, self.nodes[key], bounds);
        }
    }
}

struct Culler<'a, F> {
    view: &'a View,
    catalog: &'a Catalog,
    frustum: &'a Frustum,
    draw: F,
}

impl<F: FnMut(Piece)> Culler<'_, F> {
    fn piece(&mut self, from: Option<Key>, part: Key, dither: Range<f32>) {
        if !dither.is_empty() {
            (self.draw)(Piece { from, part, dither });
        }
    }

    /// Shares the pixels of `part` between `parent`, which has the dither values below `parent_share`, and the part's own
    /// node, if that `may_be_there`. Returns true for a group that is in view, and leaves it to its children.
    fn share_part(&mut self, parent: Option<Key>, parent_share: f32, may_be_there: bool, part: Key) -> bool {
        let bounds = self.catalog.bounds(part);
        if bounds.is_some_and(|bounds| !self.frustum.sees(&bounds)) {
            return false;
        }
        if self.catalog.is_open_group(part) {
            return true;
        }
        let own = if may_be_there { self.view.nodes.get(&part) } else { None };
        self.piece(parent, part, own.map_or(0.0, |own| own.fade.share(self.view.now_s))..parent_share);
        if let Some((&own, bounds)) = own.zip(bounds) {
            self.draw_node(part, own, &bounds);
        }
        false
    }

    fn draw_node(&mut self, key: Key, selected: Selected, bounds: &Bounds) {
        let (catalog, share, is_replaced) =
            (self.catalog, selected.fade.share(self.view.now_s), selected.replaced_by > 0);
        match catalog.finer_tiles(key) {
            // A merged tile is drawn in parts also if some may be out of view.
            Some(parts) if is_replaced || !self.frustum.holds(bounds) => {
                parts.for_each(|part| _ = self.share_part(Some(key), share, is_replaced, part))
            }
            _ if !is_replaced => self.piece(Some(key), key, 0.0..share),
            _ if catalog.node(key).is_some_and(|node| node.refine == Refine::Whole) => self.replace_whole(key, share),
            _ => catalog.visit_children(key, &mut |part| self.share_part(Some(key), share, true, part)),
        }
    }

    /// The children that are in view fade in together, as far as the last of them has. If a turn brings one into view
    /// that has not come, their parent is drawn again.
    fn replace_whole(&mut self, key: Key, share: f32) {
        let (catalog, view, frustum, mut together) = (self.catalog, self.view, self.frustum, share);
        let seen = |child| catalog.bounds(child).filter(|bounds| frustum.sees(bounds));
        catalog.visit_children(key, &mut |child| {
            let is_seen = seen(child).is_some();
            if is_seen && !catalog.is_open_group(child) {
                together = together.min(view.share(child));
            }
            is_seen
        });
        self.piece(Some(key), key, together..share);
        catalog.visit_children(key, &mut |child| {
            let Some(bounds) = seen(child) else { return false };
            match view.nodes.get(&child) {
                Some(&own) if together == 1.0 => self.draw_node(child, own, &bounds),
                Some(_) => self.piece(Some(child), child, 0.0..together),
                None => {}
            }
            true
        });
    }
}
