//! The bare ground of a city.

use super::random::Seed;
use super::styles::Styles;
use crate::pack::Layout;
use glam::DVec2;

/// The spacing of the height samples that the finest level and collision are made of.
pub const STEP_M: f64 = 16.0;
/// The same for a map's streets, which have a surface of their own so as to be level across.
pub const STREET_STEP_M: f64 = 8.0;
pub const SEA_BED_M: f64 = -9.0;
/// The height of a pavement above its road. The generator raises the land behind it too.
pub const KERB_M: f64 = 0.14;

/// The bare ground, and what is built with.
pub trait Land: Sync {
    fn seed(&self) -> Seed;
    fn layout(&self) -> &Layout;
    fn styles(&self) -> &Styles;

    /// The height at a whole number of [`STEP_M`] from the origin, each way.
    fn sample(&self, spot: DVec2) -> f64;

    /// The height of the finest level's surface.
    fn height(&self, spot: DVec2) -> f64 {
        surface_m(spot, STEP_M, |at| self.sample(at))
    }

    /// The height of the streets' surface at a whole number of [`STREET_STEP_M`] from the origin. `None` if they lie
    /// on the terrain.
    fn street_sample(&self, _spot: DVec2) -> Option<f64> {
        None
    }

    /// The height that something stands at, on a street or off it.
    fn floor_m(&self, spot: DVec2) -> f64 {
        self.height(spot)
    }
}

/// The height at `spot` of the surface through a terrain's samples.
pub fn surface_m(spot: DVec2, step_m: f64, sample: impl Fn(DVec2) -> f64) -> f64 {
    let cell = (spot / step_m).floor();
    between_samples(spot / step_m - cell, |x, z| sample((cell + DVec2::new(x as f64, z as f64)) * step_m))
}

/// The height at `share` of the way across a square of samples, whose diagonal runs from (0, 0) to (1, 1).
pub fn between_samples(share: DVec2, sample: impl Fn(usize, usize) -> f64) -> f64 {
    let third = if share.x > share.y { sample(1, 0) } else { sample(0, 1) };
    let (most, least) = (share.max_element(), share.min_element());
    sample(0, 0) * (1.0 - most) + third * (most - least) + sample(1, 1) * least
}
