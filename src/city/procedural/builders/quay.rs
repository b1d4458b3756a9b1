//! Where the river runs through town: a quay on each bank, with a promenade behind it and boats alongside.

use super::Site;
use super::network::Network;
use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::furniture::{boat, lamp, spaced, tree};
use crate::city::things::{Part, Slab};
use crate::pack::{Layer, RoadKind, SEA_LEVEL_M};
use crate::space::lifted;
use glam::{DVec2, DVec3};

/// From the middle of the river: to the quay's face, which stands in the water, and to where the bank is level again.
const FACE_M: f64 = 38.0;
const BACK_M: f64 = 72.0;
/// It is just over the ground, which would otherwise show through it.
const TOP_M: f64 = 0.06;
/// It is built in so many pieces between two streets, so that none overhangs its cell by much.
const PIECES: u32 = 4;
/// Nothing stands this near the line of a street, which may be a bridge.
const CLEAR_M: f64 = 16.0;

pub fn build(site: &mut Site, network: &mut Network) {
    let (plan, river) = (site.plan, site.plan.lattice.river());
    for (column, &[west, east]) in river.array_windows().enumerate() {
        for (row, side) in [(plan.lattice.river_row, -1.0), (plan.lattice.river_row + 1, 1.0)] {
            let ends = [[column, row], [column + 1, row]];
            let is_in_town =
                [west, east].iter().all(|&end| plan.density(end) > 0.3 && plan.terrain.inland_m(end) > 160.0);
            if is_in_town && plan.street(ends).is_some() {
                let street = ends.map(|end| plan.lattice.spot(end));
                stretch(site, [west, east], street, DVec2::Y * side);
            }
        }
    }
    // It heads for downtown, with the river on its right and the evening sun behind it.
    let column = plan.lattice.crossing_near(plan.lattice.downtown)[0].saturating_sub(2);
    let ends = [column, column + 1].map(|x| [x, plan.lattice.river_row]);
    if plan.street(ends).is_some() {
        let avenue = Frame::between(plan.lattice.spot(ends[0]), plan.lattice.spot(ends[1]));
        network.name("promenade", site.ground(avenue.at(RoadKind::Avenue.lane_m(), 24.0)), avenue.ahead);
    }
}

/// `river` and `street` are its two ends on each, and `inland` leads from the first to the second.
fn stretch(site: &mut Site, river: [DVec2; 2], street: [DVec2; 2], inland: DVec2) {
    let at = |share: f64, out_m: f64| river[0].lerp(river[1], share) + inland * out_m;
    let (left_m, right_m) = if inland.y < 0.0 { (BACK_M, FACE_M) } else { (FACE_M, BACK_M) };
    let (surface, sides) = (site.material("plaza"), site.material("quay"));
    for [from, to] in (0..PIECES).map(|piece| [piece, piece + 1].map(|end| f64::from(end) / f64::from(PIECES))) {
        let top =
            [at(from, left_m), at(from, right_m), at(to, right_m), at(to, left_m)].map(|spot| lifted(spot, TOP_M));
        site.things.slabs.push(Slab {
            top,
            depth: DVec3::Y * (SEA_LEVEL_M - 0.1),
            surface,
            sides,
            coarsest: Layer::Skyline,
            solid: true,
        });
    }
    let behind = [at(0.0, BACK_M - 2.0), at(1.0, BACK_M - 2.0)];
    let [north, south] = if inland.y < 0.0 { [street, behind] } else { [behind, street] };
    site.pave(Convex(vec![north[0], north[1], south[1], south[0]]), "pavement");

    let (length_m, along) = (river[0].distance(river[1]), (river[1] - river[0]).normalize());
    let every = |spacing_m: f64| spaced(length_m - 2.0 * CLEAR_M, spacing_m).map(move |own| (own + CLEAR_M) / length_m);
    let facing_water = |share: f64, out_m: f64| Frame { origin: at(share, out_m), ahead: along.perp() * -inland.y };
    for share in every(26.0) {
        lamp(site, facing_water(share, FACE_M + 6.0), TOP_M);
        site.prop("bench", facing_water(share + 0.05, FACE_M + 5.0), TOP_M);
    }
    every(7.0).for_each(|share| _ = site.prop("bollard", facing_water(share, FACE_M + 0.6), TOP_M));
    for (share, out_m) in every(13.0).flat_map(|share| [(share, BACK_M - 3.0), (share, BACK_M + 9.0)]) {
        if Frame::between(street[0], street[1]).measure(at(share, out_m)).x.abs() > 10.0 {
            tree(site, at(share, out_m), "tree", [0.8, 1.1]);
        }
    }
    // Two beds of grass, and then the tables of a café.
    for (number, share) in every(24.0).enumerate() {
        let middle = facing_water(share, FACE_M.midpoint(BACK_M) + 2.0);
        if number % 3 == 1 {
            for (right_m, ahead_m) in [(-6.0, -2.5), (-2.0, 2.0), (2.0, -2.5), (6.0, 2.0), (-7.0, 5.5), (3.0, 6.0)] {
                site.prop("parasol", middle.moved(right_m, ahead_m), TOP_M);
            }
            continue;
        }
        let bed = site.standing(Footprint::new(middle, 9.5, 6.5), 0.0, site.material("trim"), site.material("lawn"));
        site.add(Part { bottom_m: 0.0, datum_m: 0.0, top_m: TOP_M + 0.1, solid: false, ..bed }.up_to(Layer::District));
        for right_m in [-7.5, -2.5, 2.5, 7.5] {
            site.prop("bush", middle.moved(right_m, 5.0), TOP_M);
        }
        site.prop("bench", middle.moved(0.0, 7.4), TOP_M);
    }
    for share in every(19.0) {
        if site.rng.chance(0.55) {
            boat(site, Frame { origin: at(share, FACE_M - 3.0), ahead: along * inland.y });
        }
    }
}
