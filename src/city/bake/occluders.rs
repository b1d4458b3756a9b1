//! The heights of what hides the city behind it: the terrain, and buildings that are solid from the ground up. Decks,
//! cranes, trees and placed models can be seen under or through, and so are left out.
//!
//! Footprints are joined before they are shrunk, so that no light passes between houses that touch.

use super::canvas::Canvas;
use super::relief::Relief;
use crate::city::things::{Form, Things, Upright};
use crate::pack::{Layer, OCCLUDER_STEP_M, blank_occluders};
use crate::stream::Occluders;
use glam::Vec4;

/// The buildings are first drawn at this spacing. A square is then as high as the lowest point within one step of its
/// middle.
const FINE_STEP_M: f64 = 1.0;
/// Walls that are less than twice this apart count as touching.
const JOIN_M: f64 = 0.15;
/// A coarse level's terrain may be this much lower than the finest one's.
const TERRAIN_MARGIN_M: f64 = 1.0;

/// The heights over `relief`, in red.
fn heights(things: &Things, relief: &Relief) -> Canvas {
    let mut canvas = Canvas::new(relief.area, (relief.area.size().x / FINE_STEP_M) as usize, Vec4::ZERO);
    canvas.paint(relief.area, |spot, texel| texel.x = (relief.height(spot) - TERRAIN_MARGIN_M) as f32);
    let is_opaque = |Upright { part, .. }: &Upright| part.solid && part.coarsest <= Layer::Block;
    let mut parts = Vec::from_iter(things.uprights().filter(is_opaque));
    parts.sort_by(|a, b| a.part.bottom_m.total_cmp(&b.part.bottom_m));
    for Upright { part, outline } in parts {
        let (footprint, top_m) = match part.form {
            Form::Box => (part.footprint, part.top_m),
            Form::Gable(pitch_m) => (part.footprint, part.top_m - pitch_m),
            Form::Drum(taper) => (part.footprint.scaled(0.7 * taper.min(1.0)), part.top_m),
            Form::Pyramid | Form::Rim | Form::Crown => continue,
        };
        canvas.fill(&footprint.grown(JOIN_M).outline(), |spot, texel| {
            let is_stacked = part.bottom_m <= f64::from(texel.x) + 2.0 * TERRAIN_MARGIN_M;
            if is_stacked && outline.is_none_or(|outline| outline.polygon.signed_distance(spot) < JOIN_M) {
                texel.x = texel.x.max(top_m as f32);
            }
        });
    }
    canvas
}

pub fn of(things: &Things, relief: &Relief) -> Occluders {
    let (fine, mut occluders) = (heights(things, relief), blank_occluders(relief.area, OCCLUDER_STEP_M));
    let (side, per_square) = (occluders.side, (OCCLUDER_STEP_M / FINE_STEP_M) as usize);
    let around = |square: usize| square * per_square + per_square / 2 - 1..=square * per_square + per_square / 2 + 1;
    for at in 0..side * side {
        let texels = around(at / side).flat_map(|z| &fine.texels[z * (fine.steps + 1)..][around(at % side)]);
        occluders.levels[at] = occluders.level_of(texels.map(|texel| texel.x).fold(f32::MAX, f32::min));
    }
    occluders
}
