//! Streaming by sight: a drawn payload is wanted if it will change the picture.
//!
//! That takes three things: its error must be large enough on screen, it must be in some view, and nothing may hide it.
//! The views are the camera's own and, for the keyhole, those that are predicted. A tick looks from only one of them,
//! and what it finds stays wanted until that view's next turn.

use super::priority::Demand;
use super::sighting::{Sighting, Sightings};
use super::source::SourceState;
use super::table::Table;
use super::tile_error::TileError;
use super::{Asker, By, Catalog, Error, Pose, Settings, Shape, SourceId, Streamer};
use crate::space::{Bounds, Frustum, Key, LayerId, Rect, flat};
use glam::{DVec2, DVec3};

/// The most predicted poses that one source can have.
pub const POSES_MAX: usize = 12;

/// The host's answer to what is hidden. A wrong answer costs memory or detail, and never makes a hole.
pub trait Visibility: Send + Sync {
    /// The questions that follow are about this eye.
    fn look_from(&mut self, eye: DVec3);

    /// Whether any of `bounds` may be seen, in whichever direction it lies.
    fn sees(&mut self, bounds: &Bounds) -> bool;
}

/// One view of one source, looked through.
struct Look<'a> {
    catalog: &'a Catalog,
    table: &'a mut Table,
    visibility: Option<&'a mut (dyn Visibility + 'static)>,
    state: &'a SourceState,
    number: usize,
    /// `None` for the camera's own view, which also looks around.
    in_s: Option<f64>,
    eye: DVec3,
    far_m: f64,
    frustum: Frustum,
    is_sphere: bool,
    hidden: &'a mut Vec<Key>,
    tick: u64,
    lasts_ticks: u64,
    now_s: f64,
}

impl Look<'_> {
    /// Looks at a tile and then, if there is any hope for them, at all that is drawn over it.
    fn visit(&mut self, key: Key) {
        let Some((payload, regions)) = self.catalog.payload(key).zip(self.state.regions[key.layer.index()].as_ref())
        else {
            return;
        };
        let (bounds, distance_m) = (&payload.bounds, payload.bounds.distance(self.eye));
        let is_within = |radius_m: f64| {
            self.in_s.is_none() && (self.is_sphere || bounds.footprint().distance(flat(self.eye)) <= radius_m)
        };
        let (is_around, may_be_around) = (is_within(regions.wanted.near_m), is_within(regions.widest.near_m));
        if distance_m > regions.needed_m.min(self.far_m) || !(may_be_around || self.frustum.sees(bounds)) {
            return;
        }
        let error = self.catalog.error(key);
        let changed = error.within(bounds);
        if changed.distance(self.eye) <= error.reach_at(self.state.error_per_m).min(regions.wanted.far_m) {
            let in_view = self.frustum.sees(&changed);
            match (in_view || is_around) && self.sees(&changed) && (is_around || self.sees_a_part(key, &error)) {
                true => self.want(key, in_view),
                false => self.hidden.extend((in_view && self.in_s.is_none()).then_some(key)),
            }
        }
        for &(layer, per_side) in &self.catalog.layers[key.layer.index()].over {
            if self.state.regions[layer.index()].is_some_and(|regions| distance_m <= regions.needed_m) {
                self.catalog
                    .grid(layer)
                    .under(key.tile, per_side)
                    .tiles()
                    .for_each(|tile| self.visit(Key { layer, tile }));
            }
        }
    }

    /// A merged tile's box is mostly air, and its children's fit it more closely.
    fn sees_a_part(&mut self, key: Key, error: &TileError) -> bool {
        let (catalog, reach_m) = (self.catalog, error.reach_at(self.state.error_per_m));
        let Some(children) = catalog.children(key) else { return true };
        // Where there is no child, the tile may still have something.
        children.map(|child| Some(error.within(&catalog.bounds(child)?))).any(|part| {
            part.is_none_or(|part| part.distance(self.eye) <= reach_m && self.frustum.sees(&part) && self.sees(&part))
        })
    }

    fn sees(&mut self, bounds: &Bounds) -> bool {
        self.visibility.as_mut().is_none_or(|visibility| visibility.sees(bounds))
    }

    fn want(&mut self, key: Key, in_view: bool) {
        let Some(entry) = self.table.add_demand(key, Demand::default(), self.catalog) else { return };
        let (own, until) = (&mut entry.views[self.number].sightings, self.tick + self.lasts_ticks);
        match self.in_s.map(|in_s| self.now_s + in_s) {
            Some(at_s) => {
                own.first_s = if self.tick <= own.predicted_until { own.first_s.min(at_s) } else { at_s };
                (own.predicted_until, own.last_s) = (until, own.last_s.max(at_s));
            }
            None if in_view => (own.seen_until, own.last_s) = (until, own.last_s.max(self.now_s)),
            None => own.around_until = until,
        }
    }
}

impl Settings {
    pub(super) fn is_by_sight(&self, catalog: &Catalog, layer: LayerId) -> bool {
        self.by == By::Sight && catalog.spec(layer).role.is_drawn()
    }
}

impl Streamer {
    /// Gives the test of what is hidden. Without one, nothing is.
    pub fn set_visibility(&mut self, visibility: impl Visibility + 'static) {
        self.visibility = Some(Box::new(visibility));
    }

    /// Says which views a source will have in the next seconds, until it is told again. With none, which is the default,
    /// they follow from its velocity and its turn rate. Only the keyhole uses them, and only by sight.
    pub fn set_poses(&mut self, source: SourceId, poses: &[Pose]) -> Result<(), Error> {
        let is_valid = poses.len() <= POSES_MAX && poses.iter().all(|pose| pose.in_s >= 0.0 && pose.in_s.is_finite());
        is_valid
            .then_some(())
            .ok_or(Error::Setting("a source has at most 12 poses, at finite times that are not past"))?;
        if let Some(Some(state)) = self.sources.get_mut(source.0) {
            state.poses.clear();
            state.poses.extend_from_slice(poses);
            state.has_given_poses = !poses.is_empty();
        }
        Ok(())
    }

    /// Gives each source a look for each tick: every other one is from its camera, and the rest go round its poses.
    /// After a cut or a change of outline, it looks from all of them at once.
    pub(super) fn look(&mut self) {
        for number in 0..self.sources.len() {
            let Some(state) = self.sources[number].as_mut().filter(|state| state.source.camera.is_some()) else {
                continue;
            };
            let poses = if self.settings.shape == Shape::Keyhole { state.poses.len() } else { 0 };
            if std::mem::replace(&mut state.looked_in_epoch, state.epoch) != state.epoch || state.has_jumped {
                self.table.iter_mut().for_each(|entry| entry.views[number].sightings = Sightings::default());
                (0..poses).map(Some).chain([None]).for_each(|pose| self.look_from(number, pose));
                continue;
            }
            // However many ticks a frame has, it looks from each view once at most.
            if self.ticks.passed().any(|tick| tick.is_multiple_of(2)) {
                self.look_from(number, None);
            }
            for tick in self.ticks.passed().filter(|tick| !tick.is_multiple_of(2)).take(poses) {
                self.look_from(number, Some((tick / 2) as usize % poses));
            }
        }
    }

    fn look_from(&mut self, number: usize, pose: Option<usize>) {
        let Some(state) = &mut self.sources[number] else { return };
        let mut hidden = std::mem::take(&mut state.hidden);
        hidden.retain(|_| pose.is_some());
        let (state, pose) = (&*state, pose.map(|pose| state.poses[pose]));
        let Some(camera) = pose.map(|pose| pose.camera).or(state.source.camera) else { return };
        let mut visibility = self.visibility.as_deref_mut().filter(|_| self.settings.visibility);
        visibility.iter_mut().for_each(|visibility| visibility.look_from(camera.position));
        let reach_m = |(layer, regions): (&super::catalog::CatalogLayer, &Option<super::source::LayerRegions>)| {
            Some(regions.filter(|_| layer.spec.role.is_root())?.draw_m + layer.limits.overhang_m)
        };
        let reach_m = self.catalog.layers.iter().zip(&state.regions).filter_map(reach_m).fold(0.0, f64::max);
        let mut look = Look {
            catalog: &self.catalog,
            table: &mut self.table,
            visibility,
            state,
            number,
            in_s: pose.map(|pose| pose.in_s),
            eye: camera.position,
            far_m: pose.map_or(f64::INFINITY, |pose| pose.far_m),
            frustum: camera.frustum(),
            is_sphere: self.settings.shape == Shape::Sphere,
            hidden: &mut hidden,
            tick: self.ticks.now,
            lasts_ticks: 1 + 2 * pose.map_or(1, |_| state.poses.len() as u64),
            now_s: self.now_s,
        };
        self.catalog
            .roots(Rect::around(flat(camera.position), DVec2::splat(reach_m)))
            .for_each(|root| look.visit(root));
        self.sources[number].iter_mut().for_each(|state| state.hidden = std::mem::take(&mut hidden));
    }

    /// The poses that a source was last given, or that followed from its motion at the last update.
    pub fn poses(&self, source: SourceId) -> &[Pose] {
        self.sources.get(source.0).and_then(Option::as_ref).map_or(&[], |state| &state.poses)
    }

    /// The payloads that a source's camera would need, but for what hides them.
    pub fn hidden(&self, source: SourceId) -> &[Key] {
        self.sources
            .get(source.0)
            .and_then(Option::as_ref)
            .filter(|_| self.settings.by == By::Sight)
            .map_or(&[], |state| &state.hidden)
    }

    /// Why a source does or does not want a payload, as of the last update. `None` unless that is decided by sight.
    pub fn sighting(&self, source: SourceId, key: Key) -> Option<Sighting> {
        let (state, payload) =
            (self.sources.get(source.0)?.as_ref()?, self.catalog.layers.get(key.layer.index())?.payload(key.tile)?);
        let (eye, regions) = (state.source.camera?.position, state.regions[key.layer.index()]?);
        let found =
            self.table.get(key).and_then(|entry| entry.views[source.0].sightings.current(self.ticks.now, self.now_s));
        let error = self.catalog.error(key);
        self.settings.is_by_sight(&self.catalog, key.layer).then(|| {
            match (found, error.within(&payload.bounds).distance(eye)) {
                (Some(found), _) => found,
                (_, distance_m) if distance_m > regions.wanted.far_m => Sighting::TooFar,
                (_, distance_m) if distance_m > error.reach_at(state.error_per_m) => Sighting::TooSmall,
                _ if state.hidden.contains(&key) => Sighting::Hidden,
                _ => Sighting::OutOfView,
            }
        })
    }
}

/// What a sighting asks for. `due_s` is when the payload will first be seen.
pub(super) fn demand_of(sighting: Sighting, number: usize, now_s: f64) -> Demand {
    /// What is only around the camera has no sight to be due by.
    const AROUND_S: f64 = 1.5;
    let in_s = match sighting {
        Sighting::Seen => 0.0,
        Sighting::Predicted { in_s } => in_s,
        _ => AROUND_S,
    };
    Demand { asker: Some(Asker::Source(number)), due_s: Some(now_s + in_s), ..Demand::default() }
}
