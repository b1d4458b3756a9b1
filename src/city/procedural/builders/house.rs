//! The suburbs: houses with pitched roofs, behind hedges.

use super::Site;
use super::lots::{self, storeys_m};
use crate::city::convex::{Convex, Footprint};
use crate::city::styles::Style;
use crate::city::things::{Form, Part};
use crate::pack::Layer;

/// The gardens come after all the houses, and make do with the room that is left.
pub fn build_all(site: &mut Site, land: &Convex, style: &Style) {
    for lot in lots::line(site, land, style, build) {
        garden(site, land, lot, style);
    }
}

fn garden(site: &mut Site, land: &Convex, lot: Footprint, style: &Style) {
    let behind_m = -lot.half.y - 2.3;
    let fence = lot.piece(lot.half.x + 1.5, behind_m - 9.0, 0.06, 9.0);
    if site.claim(&fence, land) {
        let material = *site.rng.pick(&["fence", "hedge"]);
        let fence = site.plain(fence.grown(if material == "hedge" { 0.35 } else { 0.0 }), 1.4, material);
        site.add(fence.ornament());
    }
    let terrace = lot.piece(0.0, behind_m - 3.5, lot.half.x * 0.6, 2.4);
    if site.rng.chance(0.6) && site.claim(&terrace, land) {
        let pool = site.rng.chance(0.3);
        let paving =
            site.standing(terrace, 0.1, site.material("trim"), site.material(if pool { "pool" } else { "plaza" }));
        let paving = site.add(Part { solid: false, ..paving }.up_to(Layer::Block));
        if pool {
            site.add(
                Part { form: Form::Rim, footprint: terrace.grown(0.2), top_m: paving.top_m + 0.1, ..paving }
                    .of(paving.wall)
                    .ornament(),
            );
        }
    }
    let shed =
        lot.piece(site.rng.between([-0.5, 0.5]) * lot.half.x, behind_m - site.rng.between([10.0, 18.0]), 2.6, 1.9);
    if site.rng.chance(0.6) && site.claim(&shed.grown(0.5), land) {
        let (wall, roof) = (site.material("fence"), site.any_material(&style.pitched));
        let shed = site.standing(shed, 3.2, wall, roof);
        site.add(Part { form: Form::Gable(1.0), ..shed }.up_to(Layer::Block));
    }
}

fn build(site: &mut Site, lot: Footprint, style: &Style) {
    let (wall, roof) = (site.any_material(&style.walls), site.any_material(&style.pitched));
    let floors = site.rng.between([style.floors[0], style.floors[1] + 0.49]);
    let (eaves_m, pitch_m) = (storeys_m(site, wall, floors), lot.half.y * site.rng.between([0.55, 0.8]));
    let house =
        Part { form: Form::Gable(pitch_m), ..site.standing(lot, eaves_m + pitch_m, wall, roof) }.up_to(Layer::District);
    site.add(house);

    let side = *site.rng.pick(&[-1.0, 1.0]);
    let chimney = lot.piece(side * lot.half.x * 0.55, -1.0, 0.35, 0.35);
    let chimney = Part { bottom_m: house.top_m - pitch_m, ..house.topped(Form::Box, chimney, 0.7) };
    site.add(chimney.of(site.material("roof_brown")).ornament());
    if site.rng.chance(0.6) {
        // A wing toward the street, with its ridge across the main one.
        let wing = lot.piece(side * (lot.half.x - 2.6), lot.half.y - 0.2, 2.6, 2.2);
        let (footprint, top_m) = (Footprint { frame: wing.frame.turned_left(), ..wing }, house.datum_m + eaves_m + 1.5);
        site.add(Part { form: Form::Gable(1.55), footprint, top_m, ..house }.up_to(Layer::Block));
    }
    let door = lot.piece(-side * lot.half.x * 0.5, lot.half.y + 0.6, 1.1, 0.6);
    let porch =
        Part { form: Form::Box, footprint: door, bottom_m: house.datum_m + 2.3, top_m: house.datum_m + 2.5, ..house };
    site.add(porch.of(site.material("trim")).ornament());
    let leaf =
        Part { footprint: door.piece(0.0, -0.6, 0.85, 0.08), bottom_m: house.bottom_m, top_m: porch.bottom_m, ..porch };
    let paint = *site.rng.pick(&["red", "hull", "fence", "hedge"]);
    site.add(leaf.of(site.material(paint)).ornament());
    let path = site.plain(door.piece(0.0, style.setback_m / 2.0 - 0.6, 0.7, style.setback_m / 2.0), 0.04, "path");
    site.add(Part { middle: house.middle, ..path }.ornament());
    site.glow(door.frame.origin, 5.0, 0.35);

    let boundary_m = lot.half.y + style.setback_m - 0.6;
    if site.rng.chance(0.7) {
        let material = *site.rng.pick(&["hedge", "hedge", "white"]);
        let hedge = lot.piece(
            side * lot.half.x * 0.4,
            boundary_m,
            lot.half.x * 0.7,
            if material == "hedge" { 0.4 } else { 0.06 },
        );
        let hedge = site.plain(hedge, 0.9, material);
        site.add(Part { middle: house.middle, ..hedge }.ornament());
    }
    for side in [-1.0, 1.0] {
        let spot = lot.frame.moved(side * site.rng.between([0.3, 1.0]) * lot.half.x, -lot.half.y - 1.3);
        site.prop("bush", spot, site.ground(spot.origin).y);
    }
}
