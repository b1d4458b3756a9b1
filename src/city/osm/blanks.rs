//! What covers the ground that a map says nothing of: paving in a town, rock where it is steep, and fields outside.

use super::Town;
use crate::city::convex::{Convex, Frame};
use crate::city::land::STEP_M;
use crate::city::polygon::Region;
use crate::space::{Grid, Rect, direction};
use glam::DVec2;

/// How far round a building the ground is paved in a town, and is a garden elsewhere.
const PAVED_M: f64 = 24.0;
const GARDEN_M: f64 = 16.0;
const ROCK_SLOPE: f64 = 0.45;
/// What is steeper than this is scrub, and nothing is farmed that is nearer to the water.
const FIELD_SLOPE: f64 = 0.2;
const SHORE_M: f64 = 30.0;
const FIELD_M: DVec2 = DVec2::new(128.0, 170.0);
/// The share of fields that are left to trees.
const WOODS: f64 = 0.15;
/// As in shaders/sky.wgsl, which carries them on past the city's edge.
const CROPS: [&str; 4] = ["wild", "meadow", "field", "stubble"];

/// The terrain's triangles in `square` that are `wanted`, by their slope and their distance from the water.
fn triangles(town: &Town, square: Rect, wanted: impl Fn(f64, f64) -> bool) -> Region {
    let halves = Grid::covering(square.grown(-1.0), STEP_M).tiles().flat_map(|tile| {
        let [first, second, third, fourth] = tile.square(STEP_M).corners();
        [[first, second, third], [third, fourth, first]]
    });
    let is_wanted = |corners: &[DVec2; 3]| {
        let [a, b, c] = corners.map(|corner| town.terrain.sample(corner));
        let inland_m = corners.map(|corner| town.terrain.inland_m(corner)).into_iter().fold(f64::MAX, f64::min);
        wanted((b - a).hypot(c - b) / STEP_M, if a.min(b).min(c) < -0.1 { 0.0 } else { inland_m })
    };
    halves.filter(is_wanted).map(|corners| Convex(corners.into())).collect()
}

/// Rows of them, which are staggered as bricks are.
fn fields(town: &Town, square: Rect) -> Vec<(Convex, &'static str)> {
    let (seed, mut all) = (town.seed.of("fields"), Vec::new());
    let frame = Frame { origin: DVec2::ZERO, ahead: direction(0.4) };
    let middle = frame.measure(square.centre()) / FIELD_M;
    for row in [-1.0, 0.0, 1.0].map(|by| middle.y.floor() + by) {
        let shift = seed.rng_at(DVec2::Y * row).between([0.0, 1.0]);
        for column in [-1.0, 0.0, 1.0].map(|by| (middle.x - shift).floor() + by) {
            let corner = |[x, y]: [f64; 2]| frame.at((column + shift + x) * FIELD_M.x, (row + y) * FIELD_M.y);
            let outline = Convex([[0.0, 1.0], [1.0, 1.0], [1.0, 0.0], [0.0, 0.0]].map(corner).into());
            let mut rng = seed.rng_at(DVec2::new(column, row));
            let crop = *rng.pick(&CROPS);
            all.push((outline, if rng.chance(WOODS) { "undergrowth" } else { crop }));
        }
    }
    all
}

/// Each with its material. Where two overlap, the earlier shows.
pub fn covers(town: &Town, square: Rect) -> Vec<(Region, &'static str)> {
    let buildings = || town.buildings.near(&square.grown(PAVED_M * 1.5)).map(|(_, building)| building);
    let round = |is_in_town: bool, by_m: f64| {
        let own = buildings().filter(|building| building.is_in_town == is_in_town);
        Region::from_iter(own.map(|building| building.footprint.grown(by_m).outline()))
    };
    let mut all = vec![
        (triangles(town, square, |slope, _| slope > ROCK_SLOPE), "rock"),
        (round(true, PAVED_M), "hardstanding"),
        (round(false, GARDEN_M), "wild"),
    ];
    let is_country = town.buildings.near(&square.grown(60.0)).count() < 12;
    if is_country {
        all.push((triangles(town, square, |_, inland_m| inland_m < SHORE_M), "wild"));
        all.push((triangles(town, square, |slope, _| slope > FIELD_SLOPE), "undergrowth"));
        all.extend(fields(town, square).into_iter().map(|(outline, crop)| (Region::from_iter([outline]), crop)));
    }
    all
}
