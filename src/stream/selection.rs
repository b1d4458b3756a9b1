//! The result of a frame, as plain data: for each view, the tiles to draw and their fades.

use super::demand::DRAW_HYSTERESIS;
use super::source::SourceState;
use super::table::Table;
use super::{Catalog, SOURCES_MAX, SourceId, Streamer};
use crate::space::{Camera, Frustum, Key, Rect, flat};
use glam::DVec2;
use std::ops::Range;

/// What every camera draws. It holds no reference to the streamer, so a clone can go to another thread.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    /// By the source's number.
    views: [View; SOURCES_MAX],
}

/// What one source's camera draws, in every direction. [`View::cull`] narrows it to a frustum.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// Whose it is.
    pub source: SourceId,
    /// The camera that it was selected for. `None` if the source has none.
    pub camera: Option<Camera>,
    /// The ground that it covers, with the backdrop wherever no tile is drawn. That is the whole world, or in an
    /// unbounded one a square that holds the longest draw distance.
    pub area: Rect,
    /// Every tile that draws any pixel. The LOD trees come first, each tile just before its descendants, and then
    /// the additive layers.
    pub tiles: Vec<SelectedTile>,
}

/// A resident tile that is drawn.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SelectedTile {
    /// Which payload.
    pub key: Key,
    /// The share of its ground's pixels that it and its descendants draw. Its parent draws the rest.
    pub fade: f32,
    /// How many of the tiles that follow it replace parts of it.
    pub descendants: usize,
}

/// One thing to draw.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Piece {
    /// The payload to draw from, or `None` for the backdrop.
    pub from: Option<Key>,
    /// The ground to draw: `from` itself for all of it, or a tile of the next finer level for the part under that.
    pub part: Key,
    /// Draw the pixels whose dither value is in this range. It is `0.0..1.0` outside a fade.
    pub dither: Range<f32>,
}

impl Selection {
    pub(super) fn new(catalog: &Catalog) -> Self {
        Self { views: std::array::from_fn(|number| View::empty(SourceId(number), catalog)) }
    }

    /// The view of each source that has a camera.
    pub fn views(&self) -> impl Iterator<Item = &View> {
        self.views.iter().filter(|view| view.camera.is_some())
    }

    /// One source's view. Until the source has been through an update with a camera, it has only the backdrop.
    pub fn view(&self, source: SourceId) -> &View {
        &self.views[source.0]
    }

    /// Empties a view, and gives it room for `capacity` tiles.
    pub(super) fn reset(&mut self, source: SourceId, catalog: &Catalog, capacity: usize) {
        self.views[source.0] = View { tiles: Vec::with_capacity(capacity), ..View::empty(source, catalog) };
    }
}

impl View {
    fn empty(source: SourceId, catalog: &Catalog) -> Self {
        Self { source, camera: None, area: area_of(None, catalog), tiles: Vec::new() }
    }

    /// Lists what is drawn within `frustum`: the camera's own, or a shadow map's. Between them, the pieces of a LOD
    /// tree cover each pixel of ground exactly once.
    ///
    /// # Panics
    ///
    /// If `catalog` lacks one of the view's layers.
    pub fn cull(&self, catalog: &Catalog, frustum: &Frustum, draw: impl FnMut(Piece)) {
        let mut culler = Culler { catalog, frustum, draw };
        let additive = culler.share_ground(None, 1.0, catalog.roots(self.area), &self.tiles);
        for &SelectedTile { key, fade, .. } in additive {
            if catalog.payload(key).is_some_and(|payload| frustum.sees(&payload.bounds)) {
                (culler.draw)(Piece { from: Some(key), part: key, dither: 0.0..fade });
            }
        }
    }

    fn refill(&mut self, state: &SourceState, catalog: &Catalog, table: &Table) {
        (self.camera, self.area) = (state.source.camera, area_of(Some(state), catalog));
        self.tiles.clear();
        catalog.roots(self.area).for_each(|root| self.add_subtree(root, catalog, table));
        for layer in catalog.layers().filter(|&layer| catalog.spec(layer).role.is_additive()) {
            let tiles = table.layer(layer).iter().map(|entry| (entry.key, entry.views[self.source.0].fade));
            let shown = tiles.filter(|&(_, fade)| fade > 0.0);
            self.tiles.extend(shown.map(|(key, fade)| SelectedTile { key, fade, descendants: 0 }));
        }
    }

    fn add_subtree(&mut self, key: Key, catalog: &Catalog, table: &Table) {
        let Some(entry) = table.get(key).filter(|entry| entry.views[self.source.0].fade > 0.0) else { return };
        let place = self.tiles.len();
        self.tiles.push(SelectedTile { key, fade: entry.views[self.source.0].fade, descendants: 0 });
        if entry.children.has_child_in_memory {
            catalog.children(key).into_iter().flatten().for_each(|child| self.add_subtree(child, catalog, table));
            self.tiles[place].descendants = self.tiles.len() - place - 1;
        }
    }
}

/// See [`View::area`].
fn area_of(state: Option<&SourceState>, catalog: &Catalog) -> Rect {
    let roots = || catalog.layers().zip(&catalog.layers).filter(|(_, layer)| layer.spec.role.is_root());
    if roots().all(|(_, layer)| layer.grid.count() <= Catalog::TILES_MAX) {
        return catalog.area;
    }
    let around = |state: &SourceState| {
        let reach_m = roots().filter_map(|(id, layer)| {
            Some(state.regions[id.index()]?.draw_m * DRAW_HYSTERESIS + layer.limits.overhang_m + layer.spec.tile_m)
        });
        Some(Rect::around(flat(state.source.camera?.position), DVec2::splat(reach_m.fold(0.0, f64::max))))
    };
    state.and_then(around).unwrap_or(Rect::around(DVec2::ZERO, DVec2::ZERO))
}

struct Culler<'a, F> {
    catalog: &'a Catalog,
    frustum: &'a Frustum,
    draw: F,
}

impl<F: FnMut(Piece)> Culler<'_, F> {
    /// Shares the ground of each of `parts` between `parent`, which has the dither values below `parent_fade`, and
    /// the part's own tile. `selected` starts with the subtrees of those that are drawn; the rest of it is returned.
    fn share_ground<'s>(
        &mut self,
        parent: Option<Key>,
        parent_fade: f32,
        parts: impl Iterator<Item = Key>,
        mut selected: &'s [SelectedTile],
    ) -> &'s [SelectedTile] {
        for part in parts {
            let own = selected.first().filter(|tile| tile.key == part);
            let subtree;
            (subtree, selected) = selected.split_at(own.map_or(0, |tile| 1 + tile.descendants).min(selected.len()));
            let bounds = self.catalog.bounds(part);
            if bounds.is_some_and(|bounds| !self.frustum.sees(&bounds)) {
                continue;
            }
            let fade = own.map_or(0.0, |tile| tile.fade);
            if fade < parent_fade {
                (self.draw)(Piece { from: parent, part, dither: fade..parent_fade });
            }
            let Some((_, descendants)) = subtree.split_first() else { continue };
            // A tile is drawn in parts only if some are another level's, or may be out of view.
            let is_whole = || descendants.is_empty() && bounds.is_some_and(|bounds| self.frustum.holds(&bounds));
            match self.catalog.children(part).filter(|_| !is_whole()) {
                Some(children) => _ = self.share_ground(Some(part), fade, children, descendants),
                None => (self.draw)(Piece { from: Some(part), part, dither: 0.0..fade }),
            }
        }
        selected
    }
}

impl Streamer {
    pub(super) fn update_selection(&mut self) {
        for (view, state) in self.selection.views.iter_mut().zip(&self.sources) {
            state.iter().for_each(|state| view.refill(state, &self.catalog, &self.table));
        }
    }

    /// What to draw, as of the last update.
    pub fn selection(&self) -> &Selection {
        &self.selection
    }
}
