//! What carries a road or a railway above the ground: decks, embankments, parapets and piers.

use super::Town;
use super::roads::{Roads, Segment, Setting};
use crate::city::convex::{Footprint, Frame};
use crate::city::site::Site;
use crate::city::things::{Part, Slab};
use crate::pack::Layer;
use crate::space::flat;
use glam::DVec3;

pub const DECK_M: f64 = 0.8;
pub const PARAPET_M: [f64; 2] = [0.3, 0.9];
const PIER_SPACING_M: f64 = 30.0;

/// The top of a deck between two distances to the right of its centre line.
pub fn band(roads: &Roads, segment: &Segment, [left_m, right_m]: [f64; 2]) -> [DVec3; 4] {
    // Decks that overlap at a junction differ by a little, so that one of them shows.
    let proud = DVec3::Y * (0.015 + 0.004 * (segment.line % 8) as f64);
    [(0, left_m), (0, right_m), (1, right_m), (1, left_m)]
        .map(|(end, right_m)| roads.corner(segment, end, right_m) + proud)
}

pub fn add(site: &mut Site<Town>, number: usize, segment: &Segment) {
    if !segment.is_raised() {
        return;
    }
    let (town, class) = (site.plan, site.plan.roads.class(segment));
    let band = |left_m: f64, right_m: f64| band(&town.roads, segment, [left_m, right_m]);
    // How far below `position` each other road is that passes within `reach_m` of it.
    let drops_m = |position: DVec3, reach_m: f64| {
        let others = town.roads.over(flat(position), reach_m).filter(move |other| {
            other.0 != number && other.1.setting != Setting::Tunnel && other.1.line != segment.line
        });
        others.map(move |(_, other)| position.y - other.nearest(flat(position)).y)
    };
    let (half_m, middle, concrete) =
        (class.edge_m(), segment.ends[0].midpoint(segment.ends[1]), site.material("concrete"));
    let top = band(-half_m, half_m);
    let is_open = class.is_bridge || drops_m(middle, half_m + segment.length_m() / 2.0).any(|drop_m| drop_m > 2.5);
    let tallest_m = top
        .iter()
        .map(|corner| corner.y - town.terrain.height(flat(*corner)).min(town.roads.streets.height(flat(*corner))))
        .fold(0.0, f64::max);
    let depth = DVec3::NEG_Y * if is_open { DECK_M } else { tallest_m + 1.0 };
    let surface = site.material(class.markings().unwrap_or("asphalt"));
    site.things.slabs.push(Slab { top, depth, surface, sides: concrete, coarsest: Layer::Skyline, solid: true });

    for (left_m, right_m) in [(-half_m, PARAPET_M[0] - half_m), (half_m - PARAPET_M[0], half_m)] {
        let foot = band(left_m, right_m);
        let is_shared = [foot[0], foot[0].midpoint(foot[2]), foot[2]]
            .into_iter()
            .any(|at| drops_m(at, 0.15).any(|drop_m| drop_m.abs() < 2.0));
        if segment.lifts_m[0].min(segment.lifts_m[1]) > 0.8 && !is_shared {
            let (top, depth) = (foot.map(|corner| corner + DVec3::Y * PARAPET_M[1]), DVec3::NEG_Y * PARAPET_M[1]);
            site.things.slabs.push(Slab {
                top,
                depth,
                surface: concrete,
                sides: concrete,
                coarsest: Layer::Block,
                solid: true,
            });
        }
    }
    let is_due = (segment.before_m / PIER_SPACING_M).floor()
        < ((segment.before_m + segment.length_m()) / PIER_SPACING_M).floor();
    if is_open && is_due && tallest_m > 2.5 && drops_m(middle, half_m * 0.5 + 1.0).all(|drop_m| drop_m < 2.0) {
        let footprint = Footprint::new(Frame { origin: flat(middle), ..segment.frame() }, half_m * 0.5, 0.6);
        let pier = site.plain(footprint, 0.0, "concrete");
        site.add(Part { top_m: (middle.y - DECK_M / 2.0).max(pier.datum_m), ..pier }.up_to(Layer::District));
    }
}
