//! Heights on a grid of longitude and latitude.

use crate::space::Rect;
use glam::{DVec2, UVec2};

/// A file may count longitude from −180 or from 0, and a map may lie across either seam.
pub const TURNS_DEG: [DVec2; 3] = [DVec2::ZERO, DVec2::new(360.0, 0.0), DVec2::new(-360.0, 0.0)];

/// Heights row by row from the north-west, which are NaN where they are not known.
pub struct Raster {
    /// The longitude and latitude of the first height, and from there to the next each way.
    pub first: DVec2,
    pub step: DVec2,
    pub size: UVec2,
    pub heights_m: Vec<f32>,
}

/// Voids are marked with numbers that no ground has.
pub fn known(height_m: f64) -> f32 {
    if (-500.0..9000.0).contains(&height_m) { height_m as f32 } else { f32::NAN }
}

impl Raster {
    /// Whether `degrees` is within one step of its edge.
    pub fn covers(&self, degrees: DVec2) -> bool {
        let all = Rect { min: DVec2::ZERO, max: (self.size - 1).as_dvec2() };
        all.distance((degrees - self.first) / self.step) < 1.0
    }

    /// `None` in a void. Beyond its edge, it is the height at the edge.
    pub fn height_m(&self, degrees: DVec2) -> Option<f32> {
        let inside = ((degrees - self.first) / self.step).clamp(DVec2::ZERO, (self.size - 1).as_dvec2());
        let weighted = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|corner| {
            let corner = (inside.as_uvec2() + UVec2::from(corner)).min(self.size - 1);
            let weight = (1.0 - (corner.as_dvec2() - inside).abs()).element_product() as f32 + 1e-6;
            (self.heights_m[(corner.y * self.size.x + corner.x) as usize], weight)
        });
        let (sum_m, weight) = weighted
            .iter()
            .filter(|own| !own.0.is_nan())
            .fold((0.0, 0.0), |sum, own| (sum.0 + own.0 * own.1, sum.1 + own.1));
        (weight > 0.0).then(|| sum_m / weight)
    }
}
