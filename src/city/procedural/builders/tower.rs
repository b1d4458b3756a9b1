//! Downtown: a podium, a shaft that steps back as it rises, and a crown.

use super::Site;
use super::furniture::clutter_roof;
use super::lots::storeys_m;
use crate::city::convex::Footprint;
use crate::city::furniture::spaced;
use crate::city::random::ease;
use crate::city::styles::Style;
use crate::city::things::{Form, Part};
use crate::pack::Layer;

/// Ways to share a tower's floors between its tiers.
const TIERS: [&[f64]; 3] = [&[1.0], &[0.85, 0.15], &[0.55, 0.3, 0.15]];

pub fn build(site: &mut Site, lot: Footprint, style: &Style) {
    let (wall, roof, trim) = (site.any_material(&style.walls), site.any_material(&style.roofs), site.material("trim"));
    let podium_wall = site.material("podium");
    let podium_floors = site.rng.between([1.5, 4.0]);
    let podium = site.standing(lot, storeys_m(site, podium_wall, podium_floors), podium_wall, roof);
    site.add(podium.up_to(Layer::District));
    site.add(podium.parapet(trim));
    site.glow(lot.frame.at(0.0, lot.half.y), 14.0, 0.4);
    site.separately(lot.frame.origin, |site| {
        for right_m in spaced(lot.half.x * 2.0, 4.5) {
            if site.rng.chance(0.4) {
                site.prop("awning", lot.frame.moved(right_m - lot.half.x, lot.half.y), podium.datum_m).scale = 1.32;
            }
        }
    });

    let reach = ease(0.55, 1.0, site.plan.density(lot.frame.origin)) * site.rng.between([0.15, 1.0]).powf(1.6);
    let slender = (lot.half.min_element() / 13.0).min(1.0);
    let floors = style.floors[0] * site.rng.between([0.7, 1.3]) + (style.floors[1] - style.floors[0]) * reach * slender;
    let round = site.rng.chance(0.12);
    let shares = if floors < 20.0 || round { TIERS[0] } else { *site.rng.pick(&TIERS) };
    let mut footprint = lot.grown(-site.rng.between([1.2, 3.0]));
    if round {
        footprint.half = glam::DVec2::splat(footprint.half.min_element());
    }
    let mut tier = Part { wall, datum_m: podium.top_m, ..podium };
    let finned = site.rng.chance(0.4);
    for (number, share) in shares.iter().enumerate() {
        tier = tier.topped(
            if round { Form::Drum(1.0) } else { Form::Box },
            footprint,
            storeys_m(site, wall, floors * share),
        );
        // The first tier reaches the ground, since the skyline has no podium under it.
        site.add(Part { bottom_m: if number == 0 { podium.bottom_m } else { tier.bottom_m }, ..tier });
        if !round {
            site.add(tier.parapet(trim));
        }
        if finned && !round {
            fins(site, &tier);
        }
        footprint = footprint.scaled(site.rng.between([0.72, 0.86]));
    }
    crown(site, &tier, floors);
}

/// Thin piers up the front and the back.
fn fins(site: &mut Site, tier: &Part) {
    let Footprint { half, .. } = tier.footprint;
    for right_m in spaced(half.x * 2.0, 6.0) {
        let footprint = tier.footprint.piece(right_m - half.x, 0.0, 0.25, half.y + 0.45);
        let fin = Part { footprint, top_m: tier.top_m - 0.6, solid: false, trim_m: 1.0, ..*tier };
        site.add(fin.of(site.material("trim")).up_to(Layer::District));
    }
}

fn crown(site: &mut Site, tier: &Part, floors: f64) {
    let (plant, square) = (tier.footprint.scaled(0.55), tier.form == Form::Box);
    let top = if square && site.rng.chance(0.14) {
        let cap = tier.topped(Form::Pyramid, tier.footprint.scaled(0.92), tier.footprint.half.min_element() * 1.3);
        site.add(cap.of(site.material("roof_copper")))
    } else if square && floors < 24.0 {
        return clutter_roof(site, tier, &["vent", "vent", "aerial"]);
    } else {
        let plant = site
            .add(Part { wall: site.material("steel"), ..tier.topped(tier.form, plant, 5.0) }.up_to(Layer::District));
        site.prop("vent", plant.footprint.frame, plant.top_m);
        plant
    };
    if floors > 32.0 {
        let mast = top.topped(Form::Box, plant.piece(0.0, 0.0, 0.35, 0.35), site.rng.between([10.0, 26.0]));
        site.add(Part { bottom_m: top.bottom_m, ..mast }.of(site.material("white")).up_to(Layer::District));
        site.add(
            mast.topped(Form::Box, mast.footprint.grown(0.45), 1.4).of(site.material("beacon")).up_to(Layer::District),
        );
    }
}
