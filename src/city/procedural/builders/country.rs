//! Ground with no streets of its own: the shore, woods, hillsides and fields.

use super::Site;
use super::park::plant_where;
use crate::city::convex::Convex;
use crate::city::furniture::{spaced, tree};
use crate::city::land::{Land, STEP_M};
use crate::city::procedural::plan::Parcel;
use crate::city::things::Patch;
use crate::space::Grid;
use glam::DVec2;

const CROPS: [&str; 6] = ["wild", "meadow", "field", "stubble", "meadow", "ploughed"];
/// Half of a hedge, which is the border of each field.
const HEDGE_M: f64 = 2.5;
/// No field comes nearer to the water.
const SHORE_M: f64 = 26.0;
/// No tree grows higher up a ridge.
const TREE_LINE_M: f64 = 48.0;
const ROCK_SLOPE: f64 = 0.62;

fn field(site: &mut Site, land: &Convex) {
    let (crop, inner) = (*site.rng.pick(&CROPS), land.inset(|_| HEDGE_M));
    for (side, (from, to)) in inner.sides().enumerate() {
        site.pave(land.strip_to(&inner, side), "undergrowth");
        let odds = *site.rng.pick(&[0.05, 0.15, 0.8]);
        for along_m in spaced(from.distance(to), 11.0) {
            if site.rng.chance(odds) {
                tree(site, from.move_towards(to, along_m), "tree", [0.9, 1.5]);
            }
        }
    }
    site.pave(inner, crop);
}

fn is_over_the_trees(site: &Site, spot: DVec2) -> bool {
    site.plan.terrain.ridges_m(spot) > TREE_LINE_M * (1.0 + 0.5 * site.plan.seed.of("tree line").noise(spot / 90.0))
}

/// Each of the terrain's triangles is rock, grass or wood.
fn hillside(site: &mut Site, land: &Convex) {
    for square in Grid::covering(land.extent(), STEP_M).tiles().map(|tile| tile.square(STEP_M)) {
        let [first, second, third, fourth] = square.corners();
        for (corners, side) in [([first, second, third], 1.0), ([third, fourth, first], -1.0)] {
            let piece = land.within(&square).cut(square.min, DVec2::new(side, -side));
            let [a, b, c] = corners.map(|corner| site.plan.sample(corner));
            let material = match () {
                () if piece.is_empty() || a.min(b).min(c) < 1.0 => "wild",
                () if (b - a).hypot(c - b) > ROCK_SLOPE * STEP_M => "rock",
                () if is_over_the_trees(site, piece.centre()) => "meadow",
                () => "wild",
            };
            site.pave(piece, material);
        }
    }
}

/// All of `land` but for what `pavings` cover.
pub fn lay_out(site: &mut Site, parcel: &Parcel, land: &Convex, pavings: &[Patch]) {
    let terrain = &site.plan.terrain;
    let is_steep = land.0.iter().any(|&corner| terrain.is_steep(corner));
    let is_dry =
        land.0.iter().all(|&corner| terrain.ashore_m(corner) > SHORE_M) && terrain.ashore_m(land.centre()) > SHORE_M;
    let is_free = site.taken.is_empty() && !is_steep && parcel.corners[0][1] != site.plan.lattice.river_row;
    if is_dry && is_free && site.plan.is_farmed(parcel.corners[0], parcel.outline.centre()) {
        return field(site, land);
    }
    let mut bare = vec![land.clone()];
    for paving in pavings.iter().filter(|paving| paving.outline.overlaps(land)) {
        for piece in std::mem::take(&mut bare) {
            let (outline, rest) = piece.split_by(&paving.outline);
            site.things.patches.extend((!outline.is_empty()).then(|| Patch { outline, ..paving.clone() }));
            bare.extend(rest.into_iter().filter(|rest| !rest.is_empty()));
        }
    }
    bare.into_iter().for_each(|piece| if is_steep { hillside(site, &piece) } else { site.pave(piece, "wild") });
    let is_wooded = is_steep || terrain.ashore_m(land.centre()) > 90.0;
    let (area_m2, conifers) = (if is_wooded { 55.0 } else { 260.0 }, if is_steep { 0.8 } else { 0.25 });
    plant_where(site, land, area_m2, conifers, |site, spot| !is_over_the_trees(site, spot));
}
