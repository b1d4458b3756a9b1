//! What stands along a street: lamps, signals, trees, parked cars, bins and people.

use super::Town;
use super::roads::{Segment, Setting};
use crate::city::convex::{Footprint, Frame};
use crate::city::furniture::{shine, tree};
use crate::city::site::Site;
use crate::pack::{EntityKind, RoadKind};
use crate::space::Rect;
use glam::DVec2;

const LAMP_SPACING_M: f64 = 36.0;
const PARKING_SPACING_M: f64 = 6.5;
/// Cars cut corners, so nothing stands this near the end of a street, and no car is parked at a bend.
const CORNER_M: f64 = 12.0;
/// A street with no building this near is a country road, and is bare.
const TOWN_M: f64 = 45.0;

pub fn add(site: &mut Site<Town>, segment: &Segment) {
    let (town, class, frame) = (site.plan, site.plan.roads.class(segment), segment.frame());
    if segment.setting != Setting::Ground || !class.is_busy() {
        return;
    }
    add_signals(site, segment);
    // Every so far along its line, counted from there so that bends make no difference.
    let every = |spacing_m: f64, first_m: f64| {
        let steps = ((segment.before_m - first_m) / spacing_m).ceil().max(0.0) as u32..;
        let along = steps.map(move |step| (step, first_m + f64::from(step) * spacing_m - segment.before_m));
        along.take_while(|&(_, along_m)| {
            along_m < segment.length_m().min(segment.length_m() + segment.after_m - CORNER_M)
        })
    };
    // It faces the road.
    let beside = |side: f64, out_m: f64, along_m: f64| Frame {
        origin: frame.at(side * out_m, along_m),
        ahead: frame.right() * -side,
    };
    let near =
        |spot: DVec2| town.buildings.near(&Rect::around(spot, DVec2::splat(TOWN_M))).map(|(_, building)| building);
    for (step, along_m) in every(LAMP_SPACING_M, CORNER_M) {
        let side = if step % 2 == 0 { 1.0 } else { -1.0 };
        let (lamp, across) =
            (beside(side, class.kerb_m() + 0.9, along_m), beside(-side, class.kerb_m() + 1.3, along_m));
        if near(lamp.origin).next().is_none() {
            continue;
        }
        if town.has_room(lamp.origin, 0.5) {
            site.entity(EntityKind::Lamp, lamp, 0.0);
            shine(site, lamp);
        }
        let gutter = beside(side, class.kerb_m() - 0.26, along_m);
        if class.pavement_m > 0.0 {
            site.prop("drain", gutter, site.ground(gutter.origin).y);
        }
        let is_lively = near(lamp.origin).any(|building| building.has_shops);
        if class.pavement_m > 0.0
            && site.rng.chance(0.35)
            && town.has_room(across.origin, 1.1)
            && town.is_unbuilt(across.origin, 2.6)
        {
            tree(site, across.origin, "tree", [0.7, 0.95]);
        }
        for (kind, chance, ahead_m) in
            [(EntityKind::Person, 0.9, 3.0), (EntityKind::Person, 0.9, -7.0), (EntityKind::Bin, 0.3, 1.5)]
        {
            let spot = beside(if ahead_m > 0.0 { side } else { -side }, class.kerb_m() + 1.3, along_m + ahead_m);
            if class.pavement_m > 0.0
                && site.rng.chance(chance * if is_lively { 1.0 } else { 0.2 })
                && town.has_room(spot.origin, 0.5)
            {
                site.entity(kind, spot, 0.0);
            }
        }
    }
    for (_, along_m) in every(PARKING_SPACING_M, CORNER_M + 2.0).filter(|_| class.parking_m > 0.0) {
        for side in [-1.0, 1.0] {
            let bay = Footprint::new(frame.moved(side * (class.kerb_m() - 1.0), along_m), 0.9, 2.3);
            let heights_m = bay.corners().map(|corner| town.roads.streets.height(corner));
            let [low_m, high_m] = [f64::min, f64::max].map(|pick| heights_m.into_iter().fold(heights_m[0], pick));
            let is_own = |spot: &DVec2| {
                town.roads.over(*spot, 1.0).all(|(_, other)| other.line == segment.line || town.is_buried(other))
            };
            let is_sharp = |other: &Segment| other.line == segment.line && other.frame().ahead.dot(frame.ahead) < 0.95;
            let is_straight = (2.5..segment.length_m() - 2.5).contains(&along_m);
            if site.rng.chance(0.2)
                && is_straight
                && high_m - low_m < 0.25
                && !town.roads.over(bay.frame.origin, CORNER_M / 2.0).any(|(_, other)| is_sharp(other))
                && bay.corners().iter().all(is_own)
                && town.is_unbuilt(bay.frame.origin, 1.5)
            {
                let is_along = class.is_one_way || side == town.roads.driving_side.sign();
                site.entity(
                    EntityKind::Car,
                    Frame { ahead: if is_along { frame.ahead } else { -frame.ahead }, ..bay.frame },
                    0.0,
                );
            }
        }
    }
}

fn add_signals(site: &mut Site<Town>, segment: &Segment) {
    let (town, class, frame) = (site.plan, site.plan.roads.class(segment), segment.frame());
    for (vertex, is_ahead) in town.roads.network.ends_of(segment.line).into_iter().zip([false, true]) {
        let back_m = town.roads.junction_m(vertex) + 0.5;
        let (along_m, way) = if is_ahead {
            (segment.length_m() + segment.after_m - back_m, 1.0)
        } else {
            (back_m - segment.before_m, -1.0)
        };
        let origin = frame.at(way * town.roads.driving_side.sign() * (class.kerb_m() + 1.0), along_m);
        let is_approach = (is_ahead || !class.is_one_way) && class.kind != Some(RoadKind::Motorway);
        if town.roads.has_signals(vertex)
            && is_approach
            && (0.0..segment.length_m()).contains(&along_m)
            && town.has_room(origin, 0.5)
        {
            // It faces the traffic that comes up this side of the road.
            site.prop("signal", Frame { origin, ahead: frame.ahead * -way }, site.ground(origin).y);
        }
    }
}
