//! How far out each thing is drawn, and at which levels. Both follow from its size.

use crate::city::styles::Styles;
use crate::city::things::{Form, Part, Slab};
use crate::pack::model::error_of_omitting;
use crate::pack::{Layer, Pattern};
use crate::space::lifted;
use glam::DVec3;

/// Errors are rounded to these few, so that a tile has few groups to draw. Each comes with the coarsest level that
/// holds things of that size.
const CLASSES: [(f32, Layer); 4] =
    [(0.4, Layer::Geometry), (0.8, Layer::Geometry), (PAVING_ERROR_M, Layer::Block), (5.5, Layer::District)];
/// What has a larger error than this is drawn at any distance.
const LARGE_ERROR_M: f32 = 7.0;
/// The error of drawing the ground from its district's picture, and not as polygons.
pub const PAVING_ERROR_M: f32 = 1.6;

#[derive(Clone, Copy)]
pub struct SizeClass {
    /// Of leaving it out. It is infinite for what is large enough to be drawn at any distance.
    error_m: f32,
    pub coarsest: Layer,
}

/// Whether `level` is `coarsest` or finer.
pub fn shows(level: Layer, coarsest: Layer) -> bool {
    std::iter::successors(Some(coarsest), |layer| layer.finer()).any(|layer| layer == level)
}

impl SizeClass {
    /// `coarsest` is the most that its builder allows. Only an ornament is left out of its block.
    fn nearest(error_m: f32, coarsest: Layer) -> Self {
        let allowed = CLASSES
            .into_iter()
            .filter(|class| shows(class.1, coarsest) && (class.1 == Layer::Geometry) == (coarsest == Layer::Geometry));
        let nearest = allowed.min_by(|a, b| (a.0 / error_m).ln().abs().total_cmp(&(b.0 / error_m).ln().abs()));
        match nearest {
            Some((_, Layer::District)) if error_m > LARGE_ERROR_M => Self { error_m: f32::INFINITY, coarsest },
            Some((error_m, coarsest)) => Self { error_m, coarsest },
            None => Self { error_m: 0.0, coarsest },
        }
    }

    pub fn of_part(part: &Part, styles: &Styles) -> Self {
        // A beacon is seen from much farther than its size says.
        if styles.row(part.wall).has(Pattern::Lamp) {
            return Self { error_m: f32::INFINITY, coarsest: part.coarsest };
        }
        let size =
            lifted(part.footprint.half * 2.0, part.top_m - part.bottom_m.max(part.datum_m.min(part.top_m - 0.1)));
        let filled = if matches!(part.form, Form::Crown | Form::Pyramid) { 0.8 } else { 1.0 };
        let error_m = error_of_omitting(size.as_vec3()) * filled;
        Self::nearest(
            error_m.min(error_of_omitting(DVec3::new(1e4, part.trim_m.min(1e4), 0.0).as_vec3())),
            part.coarsest,
        )
    }

    /// Slabs join end to end, so each counts as endless.
    pub fn of_slab(slab: &Slab) -> Self {
        let size = DVec3::new(slab.top[0].distance(slab.top[1]), slab.depth.length(), 1e3);
        Self::nearest(error_of_omitting(size.as_vec3()), slab.coarsest)
    }

    /// The error of a level that lacks it.
    pub fn error_m(&self) -> f32 {
        self.error_m
    }

    /// That of its group at `level`. Within a block's reach, all that a district holds is drawn as one.
    pub fn group_error_m(&self, level: Layer) -> f32 {
        if shows(level, Layer::Block) && shows(Layer::District, self.coarsest) { f32::INFINITY } else { self.error_m }
    }
}
