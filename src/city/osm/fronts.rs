//! Where a building meets its streets. Its ground floor is as low as the lowest of them, and on a slope its doors and shop
//! fronts step up with the pavement.

use super::Town;
use super::buildings::Building;
use super::roads::{Roads, Setting};
use super::terrain::Terrain;
use crate::city::convex::{Footprint, Frame};
use crate::city::furniture::spaced;
use crate::city::polygon::Polygon;
use crate::city::site::Site;
use crate::city::things::{Form, Part, Prism};
use crate::space::flat;
use glam::DVec2;

/// A wall that is this near to a kerb is a street front.
const FRONTAGE_M: f64 = 12.0;
const WALL_MIN_M: f64 = 2.5;
/// The ground is measured this far before a wall.
const DOORSTEP_M: f64 = 0.5;
/// A front that would be less than this above the ground floor is the wall's own.
const STEP_MIN_M: f64 = 0.25;
const PROUD_M: f64 = 0.1;
/// Within a floor, the shares of its height that its windows lie between.
const WINDOWS: std::ops::Range<f64> = 0.3..0.85;

/// The walls that face a street, each with how far it is from the middle of that.
fn street_fronts<'a>(polygon: &'a Polygon, roads: &'a Roads) -> impl Iterator<Item = (Frame, f64, f64)> {
    polygon.sides().filter(|(from, to)| from.distance(*to) > WALL_MIN_M).filter_map(|(from, to)| {
        let (wall, middle) = (Frame::between(from, to), from.midpoint(to));
        let streets = roads.over(middle, FRONTAGE_M).filter(|(_, segment)| segment.setting == Setting::Ground);
        let offsets = streets.map(|(_, segment)| flat(segment.nearest(middle)) - middle);
        let before = offsets.filter(|offset| offset.dot(wall.right()) < -0.3 * offset.length());
        Some((wall, from.distance(to), before.map(DVec2::length).reduce(f64::min)?))
    })
}

fn doorstep_m(wall: &Frame, along_m: f64, terrain: &Terrain, roads: &Roads) -> f64 {
    let spot = wall.at(-DOORSTEP_M, along_m);
    roads.paving_m(spot).unwrap_or_else(|| terrain.height(spot).max(0.0))
}

/// A house has one door, in the middle of the wall that is nearest to a street.
pub fn ground_floor_m(polygon: &Polygon, is_house: bool, terrain: &Terrain, roads: &Roads) -> Option<f64> {
    let fronts = street_fronts(polygon, roads);
    if is_house {
        let (wall, length_m, _) = fronts.min_by(|a, b| a.2.total_cmp(&b.2))?;
        return Some(doorstep_m(&wall, length_m / 2.0, terrain, roads));
    }
    let along = |(wall, length_m, _): (Frame, f64, f64)| {
        spaced(length_m, 6.0_f64.min(length_m)).map(move |along_m| doorstep_m(&wall, along_m, terrain, roads))
    };
    fronts.flat_map(along).reduce(f64::min)
}

/// A ground floor of its own on `footprint`, in front of the wall of `building`.
fn add_step(site: &mut Site<Town>, building: &Prism, footprint: Footprint, datum_m: f64, floor_m: f64) {
    let (trim, top_m) = (site.material("trim"), datum_m + floor_m);
    let seed = site.rng.seed();
    let front =
        Part { form: Form::Box, footprint, bottom_m: datum_m - 1.0, top_m, datum_m, roof: trim, seed, ..building.part };
    site.add(front.ornament());
    // A fascia covers what is left of any window behind it.
    let share = ((top_m - building.part.datum_m) / floor_m).fract();
    let height_m = if WINDOWS.contains(&share) { (WINDOWS.end - share) * floor_m } else { 0.0 } + 0.15;
    let fascia = front.topped(Form::Box, footprint.grown(0.05), height_m.min(building.eaves_m - top_m));
    site.add(Part { seed: building.part.seed, ..fascia }.of(trim).ornament());
}

/// Before some shops stands a table or a planter, if there is room beside the pavement's traffic.
fn furnish(site: &mut Site<Town>, front: Frame) {
    let (name, radius_m) = *site.rng.pick(&[("parasol", 1.4), ("planter", 0.4), ("planter", 0.4)]);
    let spot = front.moved(-radius_m - 0.2, 0.0).turned_left();
    if site.rng.chance(0.5)
        && site.plan.is_unbuilt(spot.origin, radius_m)
        && site.plan.roads.over(spot.origin, radius_m + 1.4).next().is_none()
    {
        site.prop(name, spot, site.ground(spot.origin).y);
    }
}

/// Adds the fronts that step up, and for shops their awnings, their light and what stands before them.
pub fn add(site: &mut Site<Town>, building: &Building) {
    let (town, mut tint) = (site.plan, None);
    let has_awnings = building.has_shops && site.rng.chance(0.4);
    for prism in building.prisms.iter().filter(|prism| prism.part.bottom_m < prism.part.datum_m && !building.is_house) {
        let Some((bay_m, floor_m)) = town.styles.bay_and_floor_m(prism.part.wall) else { continue };
        for (wall, length_m, _) in street_fronts(&prism.outline.polygon, &town.roads) {
            let outside = wall.at(-2.0, length_m / 2.0);
            if !town.is_unbuilt(outside, 1.0) {
                continue;
            }
            let is_lively =
                building.has_shops && town.roads.over(outside, 5.0).any(|(_, own)| town.roads.class(own).is_busy());
            if is_lively {
                site.glow(outside, 8.0, if has_awnings { 0.45 } else { 0.2 });
            }
            let bays = (length_m / bay_m).round().max(1.0) as u32;
            for first in (0..bays).step_by(2) {
                let [from_m, to_m] =
                    [first, bays.min(first + 2)].map(|bay| f64::from(bay) * length_m / f64::from(bays));
                let middle = wall.moved(0.0, from_m.midpoint(to_m));
                let ground_m = doorstep_m(&middle, 0.0, &town.terrain, &town.roads);
                let footprint = Footprint::new(middle.turned_left(), (to_m - from_m) / 2.0, PROUD_M);
                let is_clear = town.roads.over(middle.origin, 1.0).all(|(_, own)| !town.is_exposed(own));
                let steps =
                    ground_m > prism.part.datum_m + STEP_MIN_M && ground_m + floor_m + 0.3 < prism.eaves_m && is_clear;
                let datum_m = if steps { ground_m } else { prism.part.datum_m };
                if steps {
                    add_step(site, prism, footprint, datum_m, floor_m);
                }
                if is_lively {
                    furnish(site, middle);
                }
                let is_shaded = has_awnings && is_lively && (ground_m - datum_m).abs() < 0.6;
                for along_m in spaced(to_m - from_m, bay_m).filter(|_| is_shaded) {
                    let awning = site.prop(
                        "awning",
                        wall.moved(if steps { -PROUD_M } else { 0.0 }, from_m + along_m).turned_left(),
                        datum_m,
                    );
                    awning.tint = *tint.get_or_insert(awning.tint);
                }
            }
        }
    }
}
