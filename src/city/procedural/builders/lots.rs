//! Dividing a parcel's street fronts into lots.

use super::Site;
use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::styles::Style;

/// Builds along each side of `land`. A lot faces its street; one that does not fit is tried smaller, then further on.
pub fn line(site: &mut Site, land: &Convex, style: &Style, build: fn(&mut Site, Footprint, &Style)) -> Vec<Footprint> {
    let mut lots = Vec::new();
    for (from, to) in land.sides() {
        let (front, length_m) = (Frame::between(from, to), from.distance(to));
        let mut along_m = style.setback_m;
        while along_m + style.frontage_m[0] * 0.7 < length_m {
            let (width_m, depth_m) = (site.rng.between(style.frontage_m), site.rng.between(style.depth_m));
            let gap_m = site.rng.between(style.gap_m);
            let lot = |scale: f64| {
                let (half_width_m, half_depth_m) = (width_m * scale / 2.0, depth_m * scale.max(0.8) / 2.0);
                let middle = front.moved(style.setback_m + half_depth_m, along_m + half_width_m);
                Footprint::new(middle.turned_left(), half_width_m, half_depth_m)
            };
            let room_m = (gap_m / 2.0 - 0.01).min(style.setback_m - 0.01);
            match [1.0, 0.85, 0.7, 0.55].map(lot).into_iter().find(|lot| site.claim(&lot.grown(room_m), land)) {
                Some(lot) => {
                    build(site, lot, style);
                    lots.push(lot);
                    along_m += lot.half.x * 2.0 + gap_m;
                }
                None => along_m += 1.0,
            }
        }
    }
    lots
}

/// The height of `floors` floors of a facade.
pub fn storeys_m(site: &Site, wall: crate::city::styles::MaterialId, floors: f64) -> f64 {
    site.plan.styles.bay_and_floor_m(wall).map_or(3.0, |(_, floor_m)| floor_m) * floors.round().max(1.0)
}
