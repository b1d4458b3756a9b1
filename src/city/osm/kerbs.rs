//! The steps at the edges of streets: kerbs, and the walls that hold a level street into a hillside.

use super::Town;
use super::roads::simplify;
use crate::city::face::Face;
use crate::city::land::{KERB_M, STREET_STEP_M};
use crate::city::polygon::Polygon;
use crate::city::site::Site;
use crate::city::things::Panel;
use crate::pack::Layer;
use crate::space::{Rect, flat, lifted};
use glam::DVec2;

/// A wall's top keeps this near to the ground that it holds, and no lower step has one.
const TOLERANCE_M: f64 = 0.025;
/// A step that is higher than this is a wall of stone, and stops a car.
const KERB_MAX_M: f64 = 0.3;
/// That of the smallest ornaments, so that kerbs are drawn together with them.
const KERB_ERROR_M: f32 = 0.4;

#[derive(Clone, Copy)]
enum Level {
    Terrain,
    Street,
    Pavement,
}

fn height_m(town: &Town, level: Level, spot: DVec2) -> f64 {
    match level {
        Level::Terrain if town.piers.hold(spot) => town.terrain.height(spot).max(-0.1),
        Level::Terrain => town.terrain.height(spot),
        Level::Street => town.roads.streets.height(spot),
        Level::Pavement => town.roads.streets.height(spot) + KERB_M,
    }
}

/// The ends of a line, and the spots between where any level may have a crease.
fn creases(from: DVec2, to: DVec2) -> Vec<DVec2> {
    let mut shares = vec![0.0, 1.0];
    for across in [DVec2::X, DVec2::Y, DVec2::new(1.0, -1.0)] {
        let [first, last] = [from, to].map(|end| end.dot(across) / STREET_STEP_M);
        let lines = first.min(last).floor() as i32 + 1..first.max(last).ceil() as i32;
        shares.extend(lines.map(|line| (f64::from(line) - first) / (last - first)));
    }
    shares.sort_by(f64::total_cmp);
    shares.into_iter().map(|share| from.lerp(to, share)).collect()
}

/// Adds a wall along a line wherever the level on its right is higher than that on its left.
fn face_left(site: &mut Site<Town>, (from, to): (DVec2, DVec2), [left, right]: [Level; 2]) {
    let town = site.plan;
    let tops = Vec::from_iter(creases(from, to).into_iter().map(|spot| lifted(spot, height_m(town, right, spot))));
    for &[first, last] in simplify(&tops, TOLERANCE_M, f64::MAX).array_windows() {
        let steps_m = tops[first..=last].iter().map(|top| top.y - height_m(town, left, flat(*top)));
        let step_m = steps_m.fold(0.0, f64::max);
        if step_m > TOLERANCE_M {
            let material = site.material(if step_m > KERB_MAX_M { "retaining_wall" } else { "kerb_face" });
            let face = Face::wall([tops[first], tops[last]], step_m + 4.0 * TOLERANCE_M, material);
            let (error_m, solid) = ((step_m as f32 / 2.0).clamp(KERB_ERROR_M, 1.0), step_m > KERB_MAX_M);
            let pieces = site.things.carve_face(face, true);
            site.things.panels.extend(pieces.map(|face| Panel {
                face,
                coarsest: Layer::Geometry,
                error_m,
                dissolves: !solid,
                solid,
            }));
        }
    }
}

/// For the carriageways and the pavements of one cell.
pub fn add(site: &mut Site<Town>, square: Rect, carriageways: &[Polygon], pavements: &[Polygon]) {
    let is_on_the_border = |&(from, to): &(DVec2, DVec2)| !square.grown(-1e-3).contains(from.midpoint(to));
    let borders = |(from, to): (DVec2, DVec2), polygons: &[Polygon]| {
        let beside = from.midpoint(to) - (to - from).normalize_or_zero().perp() * 0.01;
        polygons.iter().any(|polygon| polygon.contains(beside))
    };
    for (own, polygons) in [(Level::Street, carriageways), (Level::Pavement, pavements)] {
        for side in polygons.iter().flat_map(Polygon::sides).filter(|side| !is_on_the_border(side)) {
            let other = match own {
                Level::Street if borders(side, pavements) => continue,
                Level::Pavement if borders(side, carriageways) => Level::Street,
                _ => Level::Terrain,
            };
            let along = [0.02, 0.25, 0.5, 0.75, 0.98].map(|share| side.0.lerp(side.1, share));
            if matches!((own, other), (Level::Pavement, Level::Terrain))
                && along.iter().all(|&spot| !site.plan.is_unbuilt(spot, -0.3))
            {
                continue;
            }
            face_left(site, side, [other, own]);
            face_left(site, (side.1, side.0), [own, other]);
        }
    }
}
