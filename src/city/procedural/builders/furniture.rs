//! What stands on pavements and roofs.

use super::Site;
use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::furniture::{shine, spaced, tree};
use crate::city::land::Land;
use crate::city::procedural::plan::{Parcel, Zone};
use crate::city::styles::Style;
use crate::city::things::{Form, Part};
use crate::pack::{EntityKind, Layer, RoadKind};

const LAMP_SPACING_M: f64 = 30.0;

pub fn line_streets(site: &mut Site, parcel: &Parcel, kerb: &Convex, style: &Style) {
    let busy = !matches!(parcel.zone, Zone::Houses | Zone::Warehouses);
    for (ends, (from, to)) in parcel.sides().zip(kerb.sides()) {
        let (walk, length_m) = (Frame::between(from, to), from.distance(to));
        let kind = site.plan.street(ends).map_or(RoadKind::Alley, |street| street.kind);
        // A sharp corner leaves less pavement than its sides are long.
        let spot = |inward_m, along_m| {
            Some(walk.moved(inward_m, along_m).turned_left()).filter(|spot| kerb.inset(|_| 0.6).contains(spot.origin))
        };
        let lamps: Vec<_> = spaced(length_m, LAMP_SPACING_M * if busy { 1.0 } else { 1.5 }).collect();
        for &along_m in &lamps {
            if let Some(frame) = spot(0.8, along_m) {
                site.entity(EntityKind::Lamp, frame, 0.0);
                shine(site, frame);
            }
            let gutter = walk.moved(-0.26, along_m - 4.0).turned_left();
            site.prop("drain", gutter, site.plan.height(gutter.origin));
            if let Some(frame) = spot(1.2, along_m + 3.0).filter(|_| busy && site.rng.chance(0.5)) {
                let name = *site.rng.pick(&["bench", "bench", "hydrant"]);
                site.prop(name, frame, site.ground(frame.origin).y);
            }
        }
        let trees =
            style.tree_spacing_m.filter(|_| kind != RoadKind::Alley).map(|spacing_m| spaced(length_m, spacing_m));
        for along_m in
            trees.into_iter().flatten().filter(|along_m| lamps.iter().all(|lamp_m| (lamp_m - along_m).abs() > 4.5))
        {
            if let Some(frame) = spot(1.2, along_m) {
                tree(site, frame.origin, "tree", [0.7, 0.95]);
            }
        }
        if let Some(frame) = spot(0.8, length_m - 2.0).filter(|_| site.plan.has_signals(ends[1])) {
            // It faces the traffic that comes up this side of the road.
            let (frame, ground_m) = (frame.turned_left(), site.ground(frame.origin).y);
            site.prop("signal", frame, ground_m);
            site.obstacle(Footprint::new(frame, 0.1, 0.1), ground_m, 6.0);
        }
    }
}

/// Puts a stair head and machinery on a flat roof, each in a place of its own.
pub fn clutter_roof(site: &mut Site, under: &Part, props: &[&str]) {
    let roof = under.footprint.grown(-1.2);
    let mut stairs_built = false;
    for right_m in spaced(roof.half.x * 2.0, 4.6) {
        for ahead_m in spaced(roof.half.y * 2.0, 4.6) {
            let place = roof.piece(right_m - roof.half.x, ahead_m - roof.half.y, 1.7, 1.5);
            if !stairs_built && site.rng.chance(0.3) {
                stairs_built = true;
                let stairs = under.topped(Form::Box, place, 2.7).of(site.material("concrete")).up_to(Layer::Block);
                site.add(stairs);
            } else if site.rng.chance(0.3) {
                let name = *site.rng.pick(props);
                site.prop(name, place.frame, under.top_m);
            }
        }
    }
}
