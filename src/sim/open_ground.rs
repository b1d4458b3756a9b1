//! Finding somewhere to put a car down, in a world that has no streets.

use super::ground::Ground;
use crate::space::{Origin, Tile, direction, flat, lifted};
use glam::{DVec2, DVec3};
use rapier3d::prelude::{QueryFilter, Ray};
use std::f64::consts::TAU;

/// So many spots are tried along each side of a cell, and so many headings from each.
const SPOTS: u32 = 8;
const HEADINGS: u32 = 12;
/// No spot is nearer than this to the edge of its cell, whose neighbours may not have come.
const MARGIN_M: f64 = 3.0;
/// Of the upward part of a normal.
const LEVEL_MIN: f32 = 0.93;
/// A metre of height counts for so many of distance, so that a street is preferred to a roof.
const HEIGHT_COST: f64 = 6.0;
/// The room that a car needs all round it.
const ROOM_M: f64 = 3.0;

/// The lowest level spot under the open sky in the cell of a car that is over everything, and the heading that has the most
/// room. `None` if the car is not so high.
pub(super) fn under(ground: &Ground, origin: Origin, position: DVec3, heading: f64) -> Option<(DVec3, f64)> {
    let bounds = ground.bounds.get(Tile::at(flat(position), ground.bounds.grid().tile_m()))?;
    let square = Some(bounds.footprint()).filter(|_| position.y >= bounds.max.y)?;
    let cast = |from: DVec3, way: DVec3, within_m: f64| {
        let ray = Ray::new(origin.local(from), way.as_vec3());
        ground.scenery.cast_ray_and_get_normal(&ray, within_m as f32, true, QueryFilter::only_fixed()).map(|hit| hit.1)
    };
    let headings = (0..HEADINGS).map(|number| heading + TAU * f64::from(number) / f64::from(HEADINGS));
    let room_m = |at: DVec3, heading: f64| {
        let hit = cast(at + DVec3::Y, lifted(direction(heading), 0.0), square.size().x);
        // What is hit past the cell's edge depends on what has come.
        let own = hit.map(|hit| f64::from(hit.time_of_impact));
        own.filter(|&own_m| square.contains(flat(at) + direction(heading) * own_m)).unwrap_or(square.size().x)
    };
    let costed = |spot: DVec2| {
        let from = lifted(spot, bounds.max.y + 1.0);
        let hit = cast(from, DVec3::NEG_Y, from.y - bounds.min.y)?;
        let at = from - DVec3::Y * f64::from(hit.time_of_impact);
        let is_fit = hit.normal.y.abs() > LEVEL_MIN && headings.clone().all(|heading| room_m(at, heading) >= ROOM_M);
        Some((HEIGHT_COST * at.y + spot.distance(flat(position)) + if is_fit { 0.0 } else { 1e4 }, at))
    };
    let (inner, share) = (square.grown(-MARGIN_M), |index: u32| f64::from(index) / f64::from(SPOTS - 1));
    let spots =
        (0..SPOTS * SPOTS).map(|own| inner.min + inner.size() * DVec2::new(share(own % SPOTS), share(own / SPOTS)));
    let (_, at) = spots.chain([inner.nearest(flat(position))]).filter_map(costed).min_by(|a, b| a.0.total_cmp(&b.0))?;
    Some((at, headings.clone().min_by(|a, b| room_m(at, *b).total_cmp(&room_m(at, *a)))?))
}
