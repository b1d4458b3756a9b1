//! Whatever grows: parks, gardens, woods and the shore.

use super::Site;
use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::furniture::tree;
use crate::city::things::{Form, Part, Patch, Sound};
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

/// Ground with no streets of its own, but for what `pavings` cover.
pub fn leave_wild(site: &mut Site, land: &Convex, pavings: &[Patch]) {
    let mut bare = vec![land.clone()];
    for paving in pavings.iter().filter(|paving| paving.outline.overlaps(land)) {
        for piece in std::mem::take(&mut bare) {
            let (outline, rest) = piece.split_by(&paving.outline);
            site.things.patches.extend((!outline.is_empty()).then(|| Patch { outline, ..paving.clone() }));
            bare.extend(rest.into_iter().filter(|rest| !rest.is_empty()));
        }
    }
    bare.into_iter().for_each(|piece| site.pave(piece, "wild"));
    let steep = land.0.iter().any(|&corner| site.plan.terrain.is_steep(corner));
    let wooded = steep || site.plan.terrain.ashore_m(land.centre()) > 90.0;
    plant(site, land, if wooded { 55.0 } else { 260.0 }, if steep { 0.8 } else { 0.25 });
}

/// Tries to plant one tree for each `area_m2` of `land`.
pub fn plant(site: &mut Site, land: &Convex, area_m2: f64, conifers: f64) {
    let extent = land.extent();
    for _ in 0..(extent.size().element_product() / area_m2) as u32 {
        let spot =
            DVec2::new(site.rng.between([extent.min.x, extent.max.x]), site.rng.between([extent.min.y, extent.max.y]));
        let room = Footprint::new(Frame { origin: spot, ahead: DVec2::X }, 2.4, 2.4);
        if site.plan.terrain.ashore_m(spot) > 18.0 && site.claim(&room, land) {
            let name = if site.rng.chance(conifers) { "conifer" } else { "tree" };
            tree(site, spot, name, [0.9, 1.6]);
        }
    }
}
