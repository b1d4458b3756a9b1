//! Who the world is streamed around.

use super::Role;
use crate::space::{Bounds, Camera, flat};
use glam::DVec3;

/// The most sources at one time.
pub const SOURCES_MAX: usize = 8;

/// A handle to a source, from [`Streamer::add_source`](super::Streamer::add_source).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceId(pub(super) usize);

/// Some sources, as a bit for each.
pub(super) type SourceSet = u8;

impl SourceId {
    pub(super) fn bit(self) -> SourceSet {
        1 << self.0
    }

    pub(super) fn each_of(set: SourceSet) -> impl Iterator<Item = Self> {
        (0..SOURCES_MAX).map(Self).filter(move |id| set & id.bit() != 0)
    }
}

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
    /// If it is a car, where its nose points. Its views are then predicted along the [roads](super::Streamer::set_roads).
    pub car_heading: Option<f64>,
}

impl Source {
    /// A player with no camera and no vehicle.
    pub fn new(position: DVec3, velocity: DVec3) -> Self {
        let (camera, sweep, car_heading) = (None, None, None);
        Self { position, velocity, simulates: true, camera, scope: false, sweep, height_px: 720.0, car_heading }
    }

    pub(super) fn streams(&self, role: Role) -> bool {
        match role {
            Role::Ground | Role::Simulation => self.simulates,
            Role::Heard | Role::Level { .. } | Role::Additive { .. } => self.camera.is_some(),
            Role::Shared => false,
        }
    }

    pub(super) fn speed_m_s(&self) -> f64 {
        flat(self.velocity).length()
    }

    /// Its camera's position, or else its own.
    pub fn eye(&self) -> DVec3 {
        self.camera.map_or(self.position, |camera| camera.position)
    }
}
