//! How large a tile's error is on screen.

use crate::space::{Bounds, Camera};

/// What a tile changes in the picture, over the coarser levels under it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TileError {
    /// How far the picture is from the truth without it: the size of what is missing, or how far that is out of place.
    pub error_m: f64,
    /// Nothing that it changes is higher than this. A cell's tower can be seen while its street cannot.
    pub top_m: f64,
}

impl TileError {
    /// For a tile that is needed out to its layer's far radius, and changes all that is in its bounds.
    pub const UNKNOWN: Self = Self::new(f64::INFINITY, f64::INFINITY);

    /// From its two fields.
    pub const fn new(error_m: f64, top_m: f64) -> Self {
        Self { error_m, top_m }
    }

    /// How near a camera must be for the error to cover more than `error_px`, in a picture that is `height_px` high.
    pub fn reach_m(&self, camera: &Camera, height_px: f64, error_px: f64) -> f64 {
        self.reach_at(error_px / px_per_radian(camera, height_px))
    }

    /// Where an error of `per_m` is allowed for each metre of distance.
    pub(super) fn reach_at(&self, per_m: f64) -> f64 {
        if per_m > 0.0 { self.error_m / per_m } else { f64::INFINITY }
    }

    /// The part of a tile's bounds that it changes.
    pub fn within(&self, bounds: &Bounds) -> Bounds {
        Bounds { max: bounds.max.with_y(self.top_m.min(bounds.max.y).max(bounds.min.y)), ..*bounds }
    }
}

pub(super) fn px_per_radian(camera: &Camera, height_px: f64) -> f64 {
    height_px / 2.0 / (camera.fov_y / 2.0).tan()
}
