//! Ground maps. Cells and blocks get light and weather; districts and the skyline get a picture of the ground.
//!
//! Every value depends only on where the texel is, so there is no step at a tile's edge.

use super::canvas::Canvas;
use super::relief::Relief;
use crate::city::convex::{Convex, Footprint};
use crate::city::land::Land;
use crate::city::polygon::Outline;
use crate::city::random::ease;
use crate::city::styles::MaterialId;
use crate::city::things::{Form, Part, Things, Upright};
use crate::pack::{Layer, Pattern, SEA_LEVEL_M, SunkenRoad};
use crate::space::Rect;
use glam::{DVec2, Vec3, Vec4};

/// Nothing darkens the ground farther from itself than this.
pub const REACH_M: f64 = 9.0;
/// The height of cover that the largest texel value stands for. Heights are stored by their square root.
const COVER_MAX_M: f64 = 400.0;
const DRIP_M: f64 = 0.9;

/// Red is the share of the sky that the ground sees, green is lamp light, blue is the height of whatever keeps the
/// rain off, and alpha is how readily water pools. `None` where the map would say nothing.
pub fn light_and_weather(land: &dyn Land, things: &Things, area: Rect, steps: usize) -> Option<Canvas> {
    if things.uprights().next().is_none()
        && things.slabs.is_empty()
        && things.hollows.is_empty()
        && things.glows.is_empty()
        && things.patches.iter().all(|p| p.gutter_m.is_none())
    {
        return None;
    }
    let mut canvas = Canvas::new(area, steps, Vec4::X);
    shade(&mut canvas, things, |texel, open| texel.x *= open);
    light(&mut canvas, things, |texel, light| texel.y += light);
    let is_roof = |part: &Part| part.coarsest != Layer::Collision && !matches!(part.form, Form::Crown | Form::Rim);
    let roofs =
        things.uprights().filter(|upright| is_roof(upright.part)).map(|Upright { part, outline }| match part.form {
            Form::Gable(pitch_m) => (part.footprint, outline, part.top_m - pitch_m - 1.0),
            Form::Pyramid | Form::Drum(_) => (part.footprint.scaled(0.8), outline, part.bottom_m),
            _ => (part.footprint, outline, part.top_m),
        });
    let decks = things.slabs.iter().filter(|slab| slab.solid && slab.footprint().half.min_element() > 1.0);
    let decks = decks.map(|slab| (slab.footprint(), None, slab.top[0].y.min(slab.top[2].y)));
    for (footprint, outline, top_m) in roofs.chain(decks) {
        let cover = (top_m.max(0.0) / COVER_MAX_M).sqrt() as f32;
        // It tapers off outside, or the edge of the dry ground would show the texels.
        canvas.paint(footprint.extent().grown(DRIP_M), |spot, texel| {
            texel.z = texel.z.max(cover * (1.0 - distance(&footprint, outline, spot, DRIP_M) / DRIP_M) as f32);
        });
    }
    for tunnel in things.hollows.iter().filter(|hollow| hollow.is_covered) {
        canvas.fill(&tunnel.outline, |spot, texel| {
            texel.z =
                texel.z.max(((tunnel.floor_m(spot) + SunkenRoad::HEADROOM_M).max(0.0) / COVER_MAX_M).sqrt() as f32);
        });
    }
    let puddles = land.seed().of("puddles");
    for (patch, gutter_m) in things.patches.iter().filter_map(|patch| Some((patch, patch.gutter_m?))) {
        canvas.fill(&patch.outline, |spot, texel| {
            let low = 0.75 * ease(2.2, 0.0, gutter_m - patch.frame.measure(spot).x) + 0.55 * puddles.noise(spot / 3.5);
            texel.w = texel.w.max(ease(0.3, 0.8, low) as f32);
        });
    }
    Some(canvas)
}

/// From `spot` to a footprint, or to the outline within it if there is one. Past `reach_m` it may be too little.
fn distance(footprint: &Footprint, outline: Option<&Outline>, spot: DVec2, reach_m: f64) -> f64 {
    let to_box_m = footprint.distance(spot);
    outline.filter(|_| to_box_m < reach_m).map_or(to_box_m, |outline| outline.polygon.signed_distance(spot).max(0.0))
}

/// Calls `darken` with the share of the sky that each thing leaves to each texel near it.
fn shade(canvas: &mut Canvas, things: &Things, darken: impl Fn(&mut Vec4, f32)) {
    let mut cast = |footprint: Footprint, outline, reach_m: f64, strength: f64| {
        canvas.paint(footprint.extent().grown(reach_m), |spot, texel| {
            darken(
                texel,
                (1.0 - strength * (1.0 - distance(&footprint, outline, spot, reach_m) / reach_m).max(0.0).powi(2))
                    as f32,
            );
        });
    };
    for Upright { part, outline } in things.uprights().filter(|upright| upright.part.coarsest != Layer::Collision) {
        match part.form {
            Form::Crown => cast(part.footprint.scaled(0.3), None, part.footprint.half.x * 1.7, 0.4),
            // What stands on something else, or is no higher than a quay, leaves the ground alone.
            _ if part.bottom_m > part.datum_m || part.top_m < 0.5 => {}
            Form::Drum(_) => cast(part.footprint.scaled(0.75), None, REACH_M, 0.45),
            _ => cast(part.footprint, outline, ((part.top_m - part.datum_m) * 0.6).clamp(0.8, REACH_M), 0.45),
        }
    }
    for slab in things.slabs.iter().filter(|slab| slab.coarsest == Layer::Skyline) {
        cast(slab.footprint().grown(-2.0), None, 6.0, 0.3);
    }
}

fn light(canvas: &mut Canvas, things: &Things, add: impl Fn(&mut Vec4, f32)) {
    for glow in &things.glows {
        canvas.paint(Rect::around(glow.centre, DVec2::splat(glow.radius_m)), |spot, texel| {
            add(texel, glow.at(spot) as f32)
        });
    }
}

/// The ground's linear colour, and in alpha its lamp light.
pub fn picture(land: &dyn Land, things: &Things, relief: &Relief, area: Rect, steps: usize) -> Canvas {
    let mut canvas = Canvas::new(area, steps, Vec4::ZERO);
    for patch in &things.patches {
        let material = land.styles().row(patch.material);
        let (colour, sand) = (Vec3::from(material.colour), Vec3::from(material.accent));
        canvas.fill(&patch.outline, |spot, texel| {
            let wild = material.has(Pattern::Wild);
            *texel =
                if wild { colour.lerp(sand, ease(-0.1, -0.9, relief.height(spot)) as f32) } else { colour }.extend(0.0);
        });
    }
    shade(&mut canvas, things, |texel, open| *texel *= 0.35 + 0.65 * open);
    light(&mut canvas, things, |texel, light| texel.w += light);
    let colour = |material: MaterialId| Vec3::from(land.styles().row(material).colour);
    for part in things.parts.iter().filter(|part| part.form == Form::Crown) {
        canvas.fill(&part.footprint.scaled(1.2).outline(), |_, texel| {
            *texel = (colour(part.roof) * 0.7).extend(texel.w * 0.5)
        });
    }
    canvas
}

/// Adds roofs and decks to a [`picture`], so that they show from where the buildings themselves are too small to draw.
pub fn add_roofs(canvas: &mut Canvas, land: &dyn Land, things: &Things) {
    let mut paint = |piece: &Convex, material| {
        let colour = Vec3::from(land.styles().row(material).colour);
        canvas.fill(piece, |_, texel| *texel = colour.extend(texel.w * 0.5));
    };
    for Upright { part, outline } in
        things.uprights().filter(|upright| super::sizes::shows(Layer::District, upright.part.coarsest))
    {
        match outline {
            Some(outline) => outline.pieces.iter().for_each(|piece| paint(piece, part.roof)),
            None => paint(&part.footprint.outline(), part.roof),
        }
    }
    for slab in things.slabs.iter().filter(|slab| slab.coarsest == Layer::Skyline) {
        paint(&slab.footprint().outline(), slab.surface);
    }
}

/// Paints the water on a [`picture`], for the map's sake: the shaders cover it with their own.
pub fn add_water(canvas: &mut Canvas, relief: &Relief) {
    let (shallow, deep) = (Vec3::new(0.1, 0.32, 0.36), Vec3::new(0.02, 0.1, 0.19));
    canvas.paint(canvas.area, |spot, texel| {
        if relief.height(spot) < SEA_LEVEL_M {
            *texel = shallow.lerp(deep, ease(SEA_LEVEL_M, -8.0, relief.height(spot)) as f32).extend(texel.w);
        }
    });
}
