//! The heights of what hides the city behind it: the terrain, and buildings that are solid from the ground up. Decks,
//! cranes, trees and placed models can be seen under or through, and so are left out.

use super::canvas::Canvas;
use super::relief::Relief;
use crate::city::things::{Form, Things, Upright};
use crate::pack::{Layer, Layout, OCCLUDER_BOTTOM_M};
use crate::space::Rect;
use crate::stream::Occluders;
use glam::{DVec2, Vec4};

const STEP_MIN_M: f64 = 4.0;
/// A larger city has larger squares.
const SIDE_MAX: f64 = 2048.0;
const TOP_M: f32 = 400.0;
/// A square counts as solid if its middle is this share of its side within a wall.
const INSET: f64 = 0.25;
/// A coarse level's terrain may be this much lower than the finest one's.
const TERRAIN_MARGIN_M: f64 = 1.0;

/// With nothing in it.
pub fn empty(layout: &Layout) -> Occluders {
    let step_m = STEP_MIN_M.max((layout.side_m / SIDE_MAX).log2().ceil().exp2());
    let side = (layout.side_m / step_m) as usize;
    Occluders { area: layout.area(), side, bottom_m: OCCLUDER_BOTTOM_M, top_m: TOP_M, levels: vec![0; side * side] }
}

/// The heights over `relief`, in red, at the middles of squares of `step_m`.
pub fn heights(things: &Things, relief: &Relief, step_m: f64) -> Canvas {
    let middles: Rect = relief.area.grown(-step_m / 2.0);
    let mut canvas = Canvas::new(middles, (middles.size().x / step_m).round() as usize, Vec4::ZERO);
    canvas.paint(relief.area, |spot, texel| texel.x = (relief.height(spot) - TERRAIN_MARGIN_M) as f32);
    let is_wide = |Upright { part, .. }: &Upright| {
        part.solid && part.coarsest != Layer::Collision && part.footprint.half.min_element() > step_m / 2.0
    };
    let mut parts = Vec::from_iter(things.uprights().filter(is_wide));
    parts.sort_by(|a, b| a.part.bottom_m.total_cmp(&b.part.bottom_m));
    for Upright { part, outline } in parts {
        let (footprint, top_m) = match part.form {
            Form::Box => (part.footprint, part.top_m),
            Form::Gable(pitch_m) => (part.footprint, part.top_m - pitch_m),
            Form::Drum(taper) => (part.footprint.scaled(0.7 * taper.min(1.0)), part.top_m),
            Form::Pyramid | Form::Rim | Form::Crown => continue,
        };
        canvas.fill(&footprint.grown(-step_m * INSET).outline(), |spot, texel| {
            let is_within = outline.is_none_or(|outline| outline.polygon.signed_distance(spot) < -step_m * INSET);
            let is_stacked = part.bottom_m <= f64::from(texel.x) + 2.0 * TERRAIN_MARGIN_M;
            texel.x = if is_stacked && is_within { texel.x.max(top_m as f32) } else { texel.x };
        });
    }
    canvas
}

/// Copies in what [`heights`] gave.
pub fn add(occluders: &mut Occluders, heights: &Canvas) {
    let first: DVec2 = (heights.area.min - occluders.area.min) / occluders.step_m();
    for (at, texel) in heights.texels.iter().enumerate() {
        let (x, z) = (first.x as usize + at % (heights.steps + 1), first.y as usize + at / (heights.steps + 1));
        occluders.levels[z * occluders.side + x] = occluders.level_of(texel.x);
    }
}
