//! The snapshot of one source that a policy is shown.

use super::repeat::Repeat;
use super::{PLAN_EVERY_S, Pose, Tracked};
use crate::space::{Bounds, Frustum, LayerId, direction};
use crate::stream::{By, Catalog, Reach, Role, Settings, Shape, Source, SourceId, TileError};
use glam::{DQuat, DVec2};
use std::sync::Arc;

/// How far ahead to look, in seconds.
#[derive(Clone, Copy, Default)]
pub struct Leads {
    pub radius_s: f64,
    pub sight_s: f64,
}

impl Leads {
    /// The most that slow loads can make either.
    pub const MAX_S: f64 = 4.0;

    /// `load_s` is the mean time that a load takes.
    pub fn new(settings: &Settings, load_s: f64) -> Self {
        let radius_s = if settings.adaptive_lead { (0.5 + 2.0 * load_s).min(Self::MAX_S) } else { settings.lead_s };
        Self { radius_s, sight_s: (0.9 + 2.0 * load_s).min(Self::MAX_S) }
    }

    /// Time enough for a page of the index to come, and then its tiles.
    pub fn page_s(self) -> f64 {
        self.radius_s.max(1.5 * self.sight_s)
    }
}

/// The radii that a layer has for one source.
#[derive(Clone, Copy)]
pub struct Radii {
    /// The far one is longer through a scope, and shorter when several sources share it.
    pub own: Reach,
    /// The longest that its nodes are wanted at, for their own sake or for a layer that depends on them.
    pub widest: Reach,
    /// A level is drawn at least as far as whatever is drawn over it. Zero for a layer that is not drawn.
    pub draw_m: f64,
}

/// One source, as it stood when a plan was begun.
#[derive(Clone)]
pub struct Viewer {
    /// Whose it is.
    pub id: SourceId,
    /// The source, moved on to where it will be half-way through the plan's time in force.
    pub source: Source,
    /// The views that it is expected to have in the next seconds.
    pub poses: Vec<Pose>,
    /// What there is to stream.
    pub catalog: Arc<Catalog>,
    /// The settings in force.
    pub settings: Settings,
    /// As it was given.
    pub(in crate::stream) tracked: Tracked,
    pub(super) leads: Leads,
    /// Whether its poses follow only from its own motion, and neither from roads nor from the host.
    pub(in crate::stream) is_on_arc: bool,
    /// The direction of its smoothed heading.
    pub(super) way: DVec2,
    pub(super) frustum: Option<Frustum>,
    /// What its drawn layers are known to go by. A host's own policy is taken to use all of their radii.
    pub(super) goes_by: By,
    pub(super) repeat: Option<Repeat>,
    pub(super) px_per_radian: f64,
    /// How far off a metre of error shows.
    reach_per_error: f64,
    /// For each layer; `None` for those that it does not stream.
    radii: Vec<Option<Radii>>,
}

impl Viewer {
    /// It uses the lists of `old` again, so that a steady plan allocates nothing. The rest is left to [`Self::prepare`].
    pub(super) fn new(
        id: SourceId,
        tracked: &Tracked,
        (catalog, settings, leads): (&Arc<Catalog>, Settings, Leads),
        old: Option<Self>,
    ) -> Self {
        let (mut given, poses, radii) = old.map(|old| (old.tracked.poses, old.poses, old.radii)).unwrap_or_default();
        given.clone_from(&tracked.poses);
        Self {
            id,
            source: tracked.source,
            poses,
            catalog: catalog.clone(),
            settings,
            tracked: Tracked { poses: given, ..*tracked },
            leads,
            is_on_arc: false,
            way: DVec2::ZERO,
            frustum: None,
            goes_by: settings.by,
            repeat: None,
            px_per_radian: 0.0,
            reach_per_error: 0.0,
            radii,
        }
    }

    /// Works out what follows from the snapshot. `sharers` counts the sources that stream a layer.
    pub(super) fn prepare(&mut self, sharers: impl Fn(LayerId) -> usize) {
        let (motion, ahead_s) = (self.tracked.motion, PLAN_EVERY_S / 2.0);
        let step = motion.drift(&self.source) * ahead_s;
        self.source.position += step;
        if let Some(camera) = &mut self.source.camera {
            // A camera that has been flicked round will not go on at that rate.
            let turn = (motion.camera.rate * ahead_s).clamp(-0.1, 0.1);
            (camera.position, camera.rotation) =
                (camera.position + step, DQuat::from_rotation_y(-turn) * camera.rotation);
            [self.px_per_radian, self.reach_per_error] = [1.0, self.settings.error_px]
                .map(|error_px| TileError::new(1.0, 0.0).reach_m(camera, self.source.height_px, error_px));
        }
        (self.way, self.frustum) = (direction(motion.heading), self.source.camera.map(|camera| camera.frustum()));
        self.radii.clear();
        self.radii.resize(self.catalog.layers.len(), None);
        // Finest first, so that each layer has heard from all that depend on it.
        for layer in self.catalog.layers().rev() {
            let is_streamed = match self.catalog.spec(layer) {
                spec if spec.role == Role::Shared => self.catalog.listed_by(layer).any(|own| self.radii(own).is_some()),
                spec if spec.role == Role::Heard && spec.reach.near_m.max(spec.reach.far_m) == 0.0 => false,
                spec => self.source.streams(spec.role),
            };
            self.radii[layer.index()] = is_streamed.then(|| self.radii_of(layer, sharers(layer).max(1)));
        }
    }

    fn radii_of(&self, layer: LayerId, sharers: usize) -> Radii {
        let spec = self.catalog.spec(layer);
        let Reach { near_m, far_m } = spec.reach;
        let far_m = if self.source.scope && spec.role.is_drawn() { far_m.max(spec.scope_far_m) } else { far_m };
        let own = Reach { near_m, far_m: (far_m / (sharers as f64).sqrt()).max(near_m.min(far_m)) };
        let mut radii = Radii { own, widest: own, draw_m: if spec.role.is_drawn() { own.far_m } else { 0.0 } };
        let depends = |&other: &LayerId| {
            self.catalog.spec(other).depends_on(layer) || self.catalog.pages_of(other) == Some(layer)
        };
        for dependant in self.catalog.layers().filter(depends) {
            let Some(Radii { widest, draw_m, .. }) = self.radii[dependant.index()] else { continue };
            radii.widest.near_m = radii.widest.near_m.max(widest.near_m);
            radii.widest.far_m = radii.widest.far_m.max(widest.far_m);
            if self.catalog.spec(dependant).role.parent() == Some(layer) {
                radii.draw_m = radii.draw_m.max(draw_m);
            }
        }
        radii
    }

    #[inline]
    pub(in crate::stream) fn radii(&self, layer: LayerId) -> Option<&Radii> {
        self.radii[layer.index()].as_ref()
    }

    /// How near its camera must be for an error of `error_m` to show, at [`Settings::error_px`].
    #[inline]
    pub fn reach_m(&self, error_m: f64) -> f64 {
        if self.reach_per_error.is_finite() { error_m * self.reach_per_error } else { f64::INFINITY }
    }

    /// By sight there is one near disc, which is that of the finest level.
    pub(super) fn disc_m(&self) -> f64 {
        let levels = self.catalog.layers.iter().filter(|layer| layer.spec.role.is_level());
        levels.map(|layer| layer.spec.reach.near_m).fold(f64::INFINITY, f64::min)
    }

    /// The poses that its shape looks from.
    pub(super) fn poses_in_use(&self) -> &[Pose] {
        if self.settings.shape == Shape::Keyhole { &self.poses } else { &[] }
    }

    /// Whether any of `bounds` is in its view, or in one that its shape prepares for.
    pub(super) fn may_see(&self, bounds: &Bounds) -> bool {
        let cameras = [self.source.camera, self.tracked.source.camera].into_iter().flatten();
        let mut cameras = cameras.chain(self.poses_in_use().iter().map(|pose| pose.camera));
        self.settings.shape == Shape::Sphere || cameras.any(|camera| camera.frustum().sees(bounds))
    }
}
