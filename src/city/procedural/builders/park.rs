//! Whatever grows: parks, and the trees of gardens and woods.

use super::Site;
use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::furniture::tree;
use crate::city::things::{Form, Part, Sound};
use crate::pack::{Ambience, Layer};
use crate::space::direction;
use glam::DVec2;
use std::f64::consts::TAU;

/// Lawns parted by paths that meet in the middle, sometimes at a pond.
pub fn lay_out(site: &mut Site, land: &Convex) {
    let middle = land.centre();
    let level = land.0.iter().all(|&corner| site.ground(corner).y == site.ground(middle).y);
    let ring = |radius_m: f64| {
        Convex((0..10).map(|side| middle + direction(TAU * f64::from(side) / 10.0) * radius_m).collect())
    };
    let pond = (level && land.0.len() == 4 && site.taken.is_empty() && site.rng.chance(0.4)).then(|| ring(15.0));
    for (from, to) in land.sides() {
        let quarter = Convex(vec![from, to, middle]);
        let lawn = quarter.inset(|side| if side == 0 { 0.0 } else { 1.3 });
        let pieces = [(quarter.strip_to(&lawn, 1), "path"), (quarter.strip_to(&lawn, 2), "path"), (lawn, "lawn")];
        for (piece, material) in pieces {
            site.taken.extend((material == "path").then(|| piece.clone()));
            let (water, dry) =
                pond.as_ref().map_or((Convex(Vec::new()), vec![piece.clone()]), |pond| piece.split_by(pond));
            site.pave(water, "pond");
            dry.into_iter().for_each(|dry| site.pave(dry, material));
        }
    }
    let fountain = Sound { ambience: Ambience::Fountain, position: site.ground(middle), radii_m: [8.0, 55.0] };
    if pond.is_some() {
        let jet = site.plain(Footprint::new(Frame { origin: middle, ahead: DVec2::X }, 1.6, 1.6), 4.5, "white");
        site.add(Part { form: Form::Drum(0.08), ..jet }.up_to(Layer::Block));
        site.things.sounds.push(fountain);
    }
    site.taken.extend(pond);
    plant(site, land, 95.0, 0.15);
}

/// Tries to plant one tree for each `area_m2` of `land`.
pub fn plant(site: &mut Site, land: &Convex, area_m2: f64, conifers: f64) {
    plant_where(site, land, area_m2, conifers, |_, _| true);
}

/// The same, only where a tree `can_grow`.
pub fn plant_where(site: &mut Site, land: &Convex, area_m2: f64, conifers: f64, can_grow: fn(&Site, DVec2) -> bool) {
    let extent = land.extent();
    for _ in 0..(extent.size().element_product() / area_m2) as u32 {
        let spot =
            DVec2::new(site.rng.between([extent.min.x, extent.max.x]), site.rng.between([extent.min.y, extent.max.y]));
        let room = Footprint::new(Frame { origin: spot, ahead: DVec2::X }, 2.4, 2.4);
        if site.plan.terrain.ashore_m(spot) > 18.0 && can_grow(site, spot) && site.claim(&room, land) {
            let name = if site.rng.chance(conifers) { "conifer" } else { "tree" };
            tree(site, spot, name, [0.9, 1.6]);
        }
    }
}
