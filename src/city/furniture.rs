//! Lamps, trees and boats, which every source has.

use super::convex::{Footprint, Frame};
use super::land::Land;
use super::site::Site;
use super::things::{Form, Part};
use crate::pack::{Layer, SEA_LEVEL_M};
use crate::space::direction;
use glam::DVec2;
use std::f64::consts::TAU;

/// Places about `spacing_m` apart along a length, clear of its ends.
pub fn spaced(length_m: f64, spacing_m: f64) -> impl Iterator<Item = f64> {
    let count = (length_m / spacing_m).round().max(1.0);
    (0..count as u32).map(move |index| (f64::from(index) + 0.5) * length_m / count)
}

/// A lamp that cannot be knocked over, whose arm reaches along `frame`.
pub fn lamp(site: &mut Site<impl Land>, frame: Frame, height_m: f64) {
    site.prop("lamp", frame, height_m);
    site.obstacle(Footprint::new(frame, 0.1, 0.1), height_m, 6.6);
    shine(site, frame);
}

pub fn shine(site: &mut Site<impl Land>, lamp: Frame) {
    site.glow(lamp.at(0.0, 2.0), 11.0, 1.0);
}

/// It lies along `frame`.
pub fn boat(site: &mut Site<impl Land>, frame: Frame) {
    let (name, size) = (*site.rng.pick(&["boat", "boat", "yacht"]), site.rng.between([0.8, 1.15]));
    site.prop(name, frame, SEA_LEVEL_M).scale = size;
    // Beyond `detail`, a box that hides inside its hull stands in for it.
    let (half, top_m) = if name == "yacht" { (DVec2::new(1.4, 4.4), 1.2) } else { (DVec2::new(0.8, 2.2), 0.5) };
    site.separately(frame.origin, |site| {
        let hull = site.plain(Footprint { frame, half: half * size }, 0.0, "white");
        let (bottom_m, top_m) = (SEA_LEVEL_M + 0.1, SEA_LEVEL_M + top_m * size);
        site.add(Part { bottom_m, top_m, datum_m: bottom_m, solid: false, ..hull }.up_to(Layer::Block));
    });
}

pub fn tree(site: &mut Site<impl Land>, spot: DVec2, name: &str, sizes: [f64; 2]) {
    let (size, frame) =
        (site.rng.between(sizes), Frame { origin: spot, ahead: direction(site.rng.between([0.0, TAU])) });
    let ground_m = site.ground(spot).y;
    site.prop(name, frame, ground_m).scale = size;
    site.separately(spot, |site| {
        let kind = *site.rng.pick(&["tree", "tree", "birch", "maple"]);
        if name == "tree" {
            site.things.props.pop();
            site.prop(kind, frame, ground_m).scale = size;
        }
    });
    site.obstacle(Footprint::new(frame, 0.15 * size, 0.15 * size), ground_m, 4.0 * size);
    let (material, radius_m, span_m) =
        if name == "conifer" { ("needles", 1.35, [1.7, 8.6]) } else { ("leaves", 2.15, [2.4, 7.3]) };
    let crown = site.plain(Footprint::new(frame, radius_m * size, radius_m * size), 0.0, material);
    let [bottom_m, top_m] = span_m.map(|height_m| ground_m + height_m * size);
    site.add(Part { form: Form::Crown, bottom_m, top_m, datum_m: ground_m, solid: false, ..crown }.up_to(Layer::Block));
}
