//! The works by the harbour and the airfield: long sheds, tanks and containers.

use super::Site;
use super::lots::storeys_m;
use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::furniture::spaced;
use crate::city::styles::Style;
use crate::city::things::{Form, Part};
use crate::pack::Layer;

pub fn build(site: &mut Site, lot: Footprint, style: &Style) {
    if site.rng.chance(0.14) {
        let radius_m = lot.half.y * 0.8;
        for right_m in spaced(lot.half.x * 2.0, lot.half.y * 2.2) {
            let tank = site.plain(lot.piece(right_m - lot.half.x, 0.0, radius_m, radius_m), 12.0, "white");
            let tank = site.add(Part { form: Form::Drum(1.0), ..tank }.up_to(Layer::District));
            site.add(tank.topped(Form::Drum(0.1), tank.footprint, 1.6));
        }
        return;
    }
    let (wall, roof) = (site.any_material(&style.walls), site.any_material(&style.pitched));
    let floors = site.rng.between([style.floors[0], style.floors[1] + 0.49]);
    let shed = site.standing(lot, storeys_m(site, wall, floors) + 4.0, wall, roof);
    let shed = Part { form: Form::Gable(2.6), ..shed }.up_to(Layer::District);
    for side in [-0.5, 0.5] {
        site.add(Part { footprint: lot.piece(0.0, side * lot.half.y, lot.half.x, lot.half.y / 2.0), ..shed });
    }
    for right_m in spaced(lot.half.x * 2.0, 14.0) {
        let footprint = lot.piece(right_m - lot.half.x, lot.half.y, 2.2, 0.15);
        site.add(
            Part { form: Form::Box, footprint, top_m: shed.datum_m + 4.2, ..shed }
                .of(site.material("steel"))
                .ornament(),
        );
        site.glow(footprint.frame.origin, 10.0, 0.4);
    }
}

/// A stack of containers on something at `height_m`.
pub fn stack(site: &mut Site, frame: Frame, height_m: f64) {
    let count = *site.rng.pick(&[1, 1, 2, 2, 3]);
    for level in 0..count {
        site.prop("container", frame, height_m + 2.6 * f64::from(level));
    }
    // Just inside the props, so that a stack is solid and is still there beyond `detail`.
    let colour = *site.rng.pick(&["red", "hull", "ochre"]);
    let core = site.plain(Footprint::new(frame, 5.9, 1.1), 0.0, colour);
    site.add(Part { bottom_m: height_m, top_m: height_m + 2.6 * f64::from(count) - 0.1, ..core }.up_to(Layer::Block));
}

pub fn stack_containers(site: &mut Site, land: &Convex) {
    let yard = Frame::between(land.0[0], land.0[1]);
    for _ in 0..24 {
        let frame = yard.moved(site.rng.between([0.0, 100.0]), site.rng.between([0.0, 120.0])).turned_left();
        if site.claim(&Footprint::new(frame, 6.4, 1.6), land) {
            stack(site, frame, site.ground(frame.origin).y - 0.1);
        }
    }
}
