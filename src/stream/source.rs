//! Who the world is streamed around, and how their motion becomes a region.

use super::prediction::{Panning, spread_of, trailing};
use super::tile_error::px_per_radian;
use super::{By, Catalog, LayerSpec, POSES_MAX, Pose, Reach, Region, Settings, Shape};
use crate::space::{Bounds, Camera, Frustum, Key, direction, flat, heading_of, shortest_turn};
use glam::{DVec2, DVec3};
use std::f64::consts::PI;

/// The most sources at one time.
pub const SOURCES_MAX: usize = 8;

pub(super) const LEAD_MAX_M: f64 = 400.0;
/// What stays is larger than what is wanted by this factor, so that a tile at the edge does not come and go.
const HYSTERESIS: f64 = 1.2;
/// By sight, it is wider than the view by this angle to each side.
const SIGHT_HYSTERESIS: f64 = PI / 30.0;
/// Below this the velocity's heading is noise, and the camera's is used.
const STILL_M_S: f64 = 1.0;
const EDGE_EXTENSION_MAX: f64 = PI / 4.0;
const SCOPE_WEDGE: f64 = PI / 18.0;

/// A handle to a source, from [`Streamer::add_source`](super::Streamer::add_source).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceId(pub(super) usize);

/// A player, a camera, or both.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Source {
    /// Where it is.
    pub position: DVec3,
    /// In metres a second.
    pub velocity: DVec3,
    /// Whether the layers that are not drawn are streamed around it.
    pub simulates: bool,
    /// With a camera, the drawn layers are streamed around it.
    pub camera: Option<Camera>,
    /// Whether the camera looks through a scope, which has a narrow, long wedge of its own.
    pub scope: bool,
    /// The room that its vehicle's next steps can touch. Ground that meets it goes first, and is never evicted.
    pub sweep: Option<Bounds>,
    /// The height of its camera's picture, in which errors are measured.
    pub height_px: f64,
}

impl Source {
    /// A player with no camera and no vehicle.
    pub fn new(position: DVec3, velocity: DVec3) -> Self {
        Self { position, velocity, simulates: true, camera: None, scope: false, sweep: None, height_px: 720.0 }
    }

    pub(super) fn streams(&self, layer: &LayerSpec) -> bool {
        if layer.role.follows_cameras() { self.camera.is_some() } else { self.simulates }
    }

    pub(super) fn speed_m_s(&self) -> f64 {
        flat(self.velocity).length()
    }
}

/// A source, and what follows from it in this frame.
#[derive(Clone)]
pub(super) struct SourceState {
    pub source: Source,
    pub motion: Motion,
    /// Changes whenever its outline does for a reason other than motion.
    pub epoch: u32,
    /// Whether it has jumped since the last update, so that its view changes with no fades.
    pub has_jumped: bool,
    pub frustum: Option<Frustum>,
    /// The direction of its smoothed heading.
    pub way: DVec2,
    pub speed_m_s: f64,
    /// For each layer; `None` for those that it does not stream.
    pub regions: Vec<Option<LayerRegions>>,
    // The rest is for streaming by sight.
    pub panning: Panning,
    pub poses: Vec<Pose>,
    pub has_given_poses: bool,
    /// The error that is allowed, for each metre of distance.
    pub error_per_m: f64,
    pub looked_in_epoch: u32,
    pub hidden: Vec<Key>,
}

#[derive(Clone, Copy)]
pub(super) struct LayerRegions {
    pub wanted: Region,
    pub kept: Region,
    /// Zero for a layer that is not drawn.
    pub draw_m: f64,
    /// The longest radii that its tiles are wanted at, for their own sake or for a layer that depends on them.
    pub widest: Reach,
    /// By sight, how far off any of its tiles can be needed, or any that are drawn over them.
    pub needed_m: f64,
}

impl SourceState {
    pub fn new(source: Source, layers: usize) -> Self {
        Self {
            source,
            motion: Motion::new(&source),
            epoch: 1,
            has_jumped: false,
            frustum: None,
            way: DVec2::ZERO,
            speed_m_s: 0.0,
            regions: vec![None; layers],
            panning: Panning::default(),
            poses: Vec::with_capacity(POSES_MAX),
            has_given_poses: false,
            error_per_m: 0.0,
            looked_in_epoch: 0,
            hidden: Vec::with_capacity(1024),
        }
    }
}

/// Moves each source's regions along with it.
pub(super) fn follow(
    sources: &mut [Option<SourceState>],
    catalog: &Catalog,
    settings: &Settings,
    [lead_s, sight_lead_s]: [f64; 2],
    dt_s: f64,
) {
    for state in sources.iter_mut().flatten() {
        state.motion.follow(&state.source, dt_s, lead_s);
        (state.way, state.speed_m_s) = (direction(state.motion.heading), state.source.speed_m_s());
        state.frustum = state.source.camera.map(|camera| camera.frustum());
        state.regions.fill(None);
        if let Some(camera) = &state.source.camera.filter(|_| settings.by == By::Sight) {
            state.panning.follow(camera, dt_s);
            state.error_per_m = settings.error_px / px_per_radian(camera, state.source.height_px);
            if !state.has_given_poses {
                state.poses.clear();
                state.poses.extend(state.panning.predict(&state.source, camera, sight_lead_s));
            }
        }
    }
    // By sight there is one near disc, which is that of the finest level.
    let levels = catalog.layers().map(|layer| catalog.spec(layer)).filter(|spec| spec.role.is_level());
    let disc_m = levels.map(|spec| spec.reach.near_m).fold(f64::INFINITY, f64::min);
    // Finest first, since a level is drawn at least as far as whatever is drawn over it.
    for layer in catalog.layers().rev() {
        let spec = catalog.spec(layer);
        let sharers = sources.iter().flatten().filter(|state| state.source.streams(spec)).count();
        for state in sources.iter_mut().flatten().filter(|state| state.source.streams(spec)) {
            let mut wanted = state.motion.region(&state.source, spec, settings, sharers);
            let mut kept = wanted.grown(HYSTERESIS);
            if let Some(camera) = state.source.camera.filter(|_| settings.is_by_sight(catalog, layer)) {
                // What is wanted is found by looking. This only outlines it, and says what stays.
                let (eye, spread) =
                    (flat(camera.position), if settings.shape == Shape::Sphere { [PI; 2] } else { spread_of(&camera) });
                let around = |spread, by: f64| {
                    Region::new(eye, eye, wanted.near_m.min(disc_m) * by, wanted.far_m * by, camera.heading(), spread)
                };
                // A camera may never swing after its velocity, and then what was predicted there would come and go.
                let is_predicted = settings.shape == Shape::Keyhole && !state.has_given_poses;
                let trailing = trailing(&state.source, &camera).filter(|_| is_predicted).unwrap_or(0.0);
                let swing = [0, 1].map(|side| state.panning.swing[side].max([-trailing, trailing][side] * 1.25));
                let swung = [0, 1].map(|side| (spread[side] + SIGHT_HYSTERESIS + swing[side]).min(PI));
                (wanted, kept) = (around(spread, 1.0), around(swung, HYSTERESIS));
            }
            let children = catalog.layers().filter(|&child| catalog.spec(child).role.parent() == Some(layer));
            let own_m = if spec.role.is_drawn() { wanted.far_m } else { 0.0 };
            let draw_m = children.filter_map(|child| Some(state.regions[child.index()]?.draw_m)).fold(own_m, f64::max);
            let dependants = catalog.layers().filter(|&other| catalog.spec(other).depends_on(layer));
            let widest = dependants.filter_map(|other| Some(state.regions[other.index()]?.widest)).fold(
                Reach { near_m: wanted.near_m, far_m: wanted.far_m },
                |own, other| Reach { near_m: own.near_m.max(other.near_m), far_m: own.far_m.max(other.far_m) },
            );
            let own = &catalog.layers[layer.index()];
            let over_m = own.over.iter().filter_map(|(over, _)| Some(state.regions[over.index()]?.needed_m));
            let needed_m = over_m.fold(own.error_max.reach_at(state.error_per_m).min(own_m), f64::max);
            state.regions[layer.index()] = Some(LayerRegions { wanted, kept, draw_m, widest, needed_m });
        }
    }
}

/// A source's motion, smoothed so that its region does not flicker.
#[derive(Clone)]
pub(super) struct Motion {
    pub heading: f64,
    turn_rate: f64,
    pub lead_s: f64,
}

impl Motion {
    /// The motion of a source that has always moved as it does now.
    pub fn new(source: &Source) -> Self {
        Self { heading: Self::raw_heading(source).unwrap_or(0.0), turn_rate: 0.0, lead_s: 0.0 }
    }

    fn raw_heading(source: &Source) -> Option<f64> {
        let moving = source.speed_m_s() >= STILL_M_S;
        moving.then(|| heading_of(flat(source.velocity))).or(source.camera.map(|camera| camera.heading()))
    }

    /// Closes nine tenths of the gap to the source's own heading in a second, at any frame rate.
    pub fn follow(&mut self, source: &Source, dt_s: f64, lead_s: f64) {
        self.lead_s = lead_s;
        if dt_s > 0.0 {
            let gap = shortest_turn(self.heading, Self::raw_heading(source).unwrap_or(self.heading));
            let turn = gap * (1.0 - 0.1_f64.powf(dt_s));
            (self.heading, self.turn_rate) = (shortest_turn(0.0, self.heading + turn), turn / dt_s);
        }
    }

    pub fn lead_m(&self, source: &Source, shape: Shape) -> f64 {
        if shape == Shape::Frustum { 0.0 } else { (source.speed_m_s() * self.lead_s).min(LEAD_MAX_M) }
    }

    pub fn focus(&self, source: &Source, shape: Shape) -> DVec2 {
        flat(source.position) + direction(self.heading) * self.lead_m(source, shape)
    }

    /// The region of `layer`, which `sharers` sources stream between them.
    pub fn region(&self, source: &Source, layer: &LayerSpec, settings: &Settings, sharers: usize) -> Region {
        let viewer = source.camera.filter(|_| layer.role.is_drawn());
        let scope = viewer.filter(|_| source.scope);
        let near_m = layer.reach.near_m;
        let far_m = if scope.is_some() { layer.reach.far_m.max(layer.scope_far_m) } else { layer.reach.far_m };
        let far_m = (far_m / (sharers as f64).sqrt()).max(near_m.min(far_m));
        let position = flat(source.position);
        let focus = if scope.is_some() { position } else { self.focus(source, settings.shape) };
        let (heading, spread) = match (settings.shape, scope, source.camera) {
            (Shape::Sphere, ..) => (self.heading, [PI; 2]),
            (_, Some(camera), _) => (camera.heading(), [SCOPE_WEDGE / 2.0; 2]),
            (Shape::Frustum, _, Some(camera)) => (camera.heading(), [camera.fov_x() / 2.0; 2]),
            _ => (self.heading, self.wedge(source, viewer, settings)),
        };
        Region::new(position, focus, near_m, far_m, heading, spread)
    }

    /// The keyhole opens by 10° between 120 and 250 m/s, and one edge each reaches into a turn and toward the camera.
    fn wedge(&self, source: &Source, viewer: Option<Camera>, settings: &Settings) -> [f64; 2] {
        let share_of_boost = ((source.speed_m_s() - 120.0) / 130.0).clamp(0.0, 1.0);
        let mut spread = [(settings.wedge_deg + 10.0 * share_of_boost).to_radians() / 2.0; 2];
        let toward_camera = viewer.map_or(0.0, |camera| shortest_turn(self.heading, camera.heading()));
        for toward in [self.turn_rate * self.lead_s, toward_camera] {
            spread[usize::from(toward > 0.0)] += toward.abs().min(EDGE_EXTENSION_MAX);
        }
        spread
    }
}
