//! Mid-rise blocks that stand wall to wall, with shops below.

use super::Site;
use super::furniture::clutter_roof;
use super::lots::storeys_m;
use crate::city::convex::Footprint;
use crate::city::furniture::spaced;
use crate::city::random::ease;
use crate::city::styles::Style;
use crate::city::things::{Form, Part};

pub fn build(site: &mut Site, lot: Footprint, style: &Style) {
    let (wall, trim) = (site.any_material(&style.walls), site.material("trim"));
    let reach = ease(0.1, 0.7, site.plan.density(lot.frame.origin)) * site.rng.between([0.3, 1.0]);
    let floors =
        (style.floors[0] + site.rng.between([-0.4, 1.4]) + (style.floors[1] - style.floors[0]) * reach).round();
    let (floor_m, roof) = (storeys_m(site, wall, 1.0), site.any_material(&style.roofs));
    let block = site.standing(lot, floor_m * floors + 0.4, wall, roof);
    if floors <= 6.0 && site.rng.chance(0.45) {
        let (pitch_m, roof) = (lot.half.y * 0.55, site.any_material(&style.pitched));
        site.add(Part { form: Form::Gable(pitch_m), top_m: block.top_m + pitch_m, roof, ..block });
        for right_m in spaced(lot.half.x * 2.0, 5.5) {
            let dormer = Footprint::new(
                lot.frame.moved(right_m - lot.half.x, lot.half.y * 0.6).turned_left(),
                lot.half.y * 0.28,
                0.9,
            );
            // Its window is one of an upper floor, and no shop's.
            let datum_m = block.top_m + 0.1 - floor_m;
            site.add(Part { roof, datum_m, ..block.topped(Form::Gable(0.6), dormer, floor_m) }.ornament());
        }
        for side in [-1.0, 1.0] {
            let chimney = lot.piece(side * (lot.half.x - 0.8), 1.5, 0.45, 0.9);
            site.add(block.topped(Form::Box, chimney, pitch_m + 0.8).of(site.material("roof_brown")).ornament());
        }
    } else {
        site.add(block);
        site.add(block.parapet(trim));
        clutter_roof(site, &block, &["vent", "vent", "tank", "aerial"]);
    }
    let banded = site.rng.chance(0.5);
    for floor in (1..floors as u32).filter(|&floor| floor == 1 || banded) {
        site.add(block.ledge(floor_m * f64::from(floor), trim));
    }
    dress_front(site, &block, floors as u32, floor_m);
}

/// Awnings and balconies, in line with the windows.
fn dress_front(site: &mut Site, block: &Part, floors: u32, floor_m: f64) {
    let Footprint { frame, half } = block.footprint;
    let bay_m = site.plan.styles.bay_and_floor_m(block.wall).map_or(3.0, |(bay_m, _)| bay_m);
    let (awnings, balconies) = (site.rng.chance(0.4), site.rng.chance(0.3));
    let paint = *site.rng.pick(&["hull", "red", "hedge", "roof_dark", "ochre"]);
    let (bottom_m, top_m) = (block.datum_m - 0.2, block.datum_m + floor_m * 0.08);
    let plinth = Part { footprint: block.footprint.piece(0.0, half.y, half.x - 0.2, 0.06), bottom_m, top_m, ..*block };
    site.add(plinth.of(site.material(paint)).ornament());
    let mut tint = None;
    for (bay, right_m) in spaced(half.x * 2.0, bay_m).enumerate() {
        let window = frame.moved(right_m - half.x, half.y);
        for floor in (1..floors).filter(|_| !balconies || bay % 2 == 0) {
            site.prop("sill", window, block.datum_m + floor_m * (f64::from(floor) + 0.24));
        }
        if awnings {
            let awning = site.prop("awning", window, block.datum_m);
            awning.tint = *tint.get_or_insert(awning.tint);
        }
        for floor in (1..floors).filter(|_| balconies && bay % 2 == 1) {
            site.prop("balcony", window, block.datum_m + floor_m * f64::from(floor) + 0.13);
        }
    }
    site.glow(frame.at(0.0, half.y), 8.0, if awnings { 0.45 } else { 0.2 });
}
