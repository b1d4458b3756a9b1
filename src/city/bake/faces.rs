//! The flat faces of each kind of thing.

use crate::city::convex::Frame;
use crate::city::face::{Face, Lighting};
use crate::city::styles::Styles;
use crate::city::things::{Form, Part, Slab};
use crate::space::{flat, lifted};
use glam::{DVec2, DVec3};
use std::f64::consts::TAU;

const DRUM_SIDES: u32 = 12;
pub const EAVES_M: f64 = 0.35;
const RIM_M: f64 = 0.4;

/// The wall whose foot runs between the last two corners, clockwise around the part. Its bays fit its length, and
/// each `side` counts them from a different number, so that its lit windows are its own.
fn wall(part: &Part, styles: &Styles, side: usize, corners: &[DVec3]) -> Face {
    let (from, to) = (flat(corners[corners.len() - 1]), flat(corners[corners.len() - 2]));
    let (line, length_m) = (Frame::between(from, to), from.distance(to));
    let (bay_m, floor_m) = styles.bay_and_floor_m(part.wall).unwrap_or((1.0, 1.0));
    let bays = (length_m / bay_m).round().max(1.0);
    let uv = |at: DVec3| {
        DVec2::new(side as f64 * 24.0 + line.measure(flat(at)).y / length_m * bays, (at.y - part.datum_m) / floor_m)
    };
    Face::new(corners, part.wall, uv)
}

/// Walls between two rings of corners, both clockwise as seen from above.
fn walls(part: &Part, styles: &Styles, low: &[DVec3], high: &[DVec3]) -> impl Iterator<Item = Face> {
    (0..low.len()).map(move |side| {
        let next = (side + 1) % low.len();
        let mut corners = vec![high[side], high[next], low[next], low[side]];
        corners.dedup();
        wall(part, styles, side, &corners)
    })
}

/// A roof whose corners are clockwise as seen from above.
fn roof(part: &Part, corners: &[DVec3]) -> Face {
    let upward: Vec<_> = corners.iter().rev().copied().collect();
    Face::new(&upward, part.roof, |at| part.footprint.frame.measure(flat(at)))
}

pub fn of_part(part: &Part, styles: &Styles) -> Vec<Face> {
    let ring = |corners: [DVec2; 4], y: f64| corners.map(|corner| lifted(corner, y)).to_vec();
    let (footprint, corners) = (&part.footprint, part.footprint.corners());
    let round = |scale: f64, y: f64| {
        let spoke =
            |side: u32| DVec2::from_angle(-TAU * f64::from(side) / f64::from(DRUM_SIDES)) * footprint.half * scale;
        (0..DRUM_SIDES).map(spoke).map(|spoke| lifted(footprint.frame.at(spoke.x, spoke.y), y)).collect::<Vec<_>>()
    };
    let (low, high) = match part.form {
        Form::Drum(taper) => (round(1.0, part.bottom_m), round(taper, part.top_m)),
        Form::Pyramid | Form::Crown => {
            (ring(corners, part.bottom_m), vec![lifted(footprint.frame.origin, part.top_m); 4])
        }
        Form::Gable(pitch_m) => (ring(corners, part.bottom_m), ring(corners, part.top_m - pitch_m)),
        Form::Box | Form::Rim => (ring(corners, part.bottom_m), ring(corners, part.top_m)),
    };
    let mut faces: Vec<_> = walls(part, styles, &low, &high).collect();
    match part.form {
        Form::Box | Form::Drum(_) => faces.push(roof(part, &high)),
        Form::Gable(pitch_m) => gable(part, pitch_m, &mut faces),
        Form::Rim => {
            let inner = ring(footprint.grown(-RIM_M).corners(), part.top_m);
            faces.extend((0..4).map(|a| roof(part, &[high[a], high[(a + 1) % 4], inner[(a + 1) % 4], inner[a]])));
            // The rings change places, so these walls face inward.
            faces.extend(walls(part, styles, &inner, &ring(footprint.grown(-RIM_M).corners(), part.bottom_m)));
        }
        Form::Pyramid | Form::Crown => {}
    }
    // What hangs in the air, such as a ledge or a crane's house, is seen from below.
    if part.bottom_m > part.datum_m + 1.0 && matches!(part.form, Form::Box | Form::Drum(_)) && part.wall == part.roof {
        faces.push(Face::new(&low, part.wall, |_| DVec2::ZERO));
    }
    faces
}

/// Raises the two end walls to the ridge, and lays a roof that overhangs them.
fn gable(part: &Part, pitch_m: f64, faces: &mut Vec<Face>) {
    let (frame, half) = (part.footprint.frame, part.footprint.half);
    for (side, right_m) in [(1, half.x), (3, -half.x)] {
        let [(a, uv_a), (b, uv_b)] = [faces[side].corners[0], faces[side].corners[1]];
        // The gable keeps the eaves' floor number, and so gets no windows.
        let peak = (lifted(frame.at(right_m, 0.0), part.top_m), uv_a.midpoint(uv_b));
        faces.push(Face { corners: vec![(b, uv_b), (a, uv_a), peak], material: part.wall, lighting: Lighting::Wall });
    }
    let (eaves, low_m) = (half + EAVES_M, part.top_m - pitch_m * (1.0 + EAVES_M / half.y));
    for side in [1.0, -1.0] {
        let corner =
            |right: f64, ahead: f64, y: f64| lifted(frame.at(side * right * eaves.x, side * ahead * eaves.y), y);
        let ridge_m = part.top_m + 0.05;
        faces.push(roof(
            part,
            &[corner(-1.0, 1.0, low_m), corner(1.0, 1.0, low_m), corner(1.0, 0.0, ridge_m), corner(-1.0, 0.0, ridge_m)],
        ));
    }
}

pub fn of_slab(slab: &Slab) -> Vec<Face> {
    let (top, bottom) = (slab.top, slab.top.map(|corner| corner + slab.depth));
    let (half_m, length_m) = (top[0].distance(top[1]) / 2.0, top[0].midpoint(top[1]).distance(top[2].midpoint(top[3])));
    // A whole number of dashes fits each piece, so that the markings run on to the next.
    let dashes_m = (length_m / 9.0).round().max(1.0) * 9.0;
    let uvs = [(-half_m, 0.0), (half_m, 0.0), (half_m, dashes_m), (-half_m, dashes_m)].map(DVec2::from);
    let mut faces =
        vec![Face { corners: top.into_iter().zip(uvs).collect(), material: slab.surface, lighting: Lighting::Deck }];
    let plain = |corners: &[DVec3]| Face::new(corners, slab.sides, |_| DVec2::Y * 8.0);
    faces.push(plain(&[bottom[3], bottom[2], bottom[1], bottom[0]]));
    faces.extend((0..4).map(|a| plain(&[top[a], bottom[a], bottom[(a + 1) % 4], top[(a + 1) % 4]])));
    faces
}
