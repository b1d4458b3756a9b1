//! What moves or is heard along a parcel's streets: parked cars, bins, cones, people and ambience.

use super::Site;
use crate::city::convex::{Convex, Frame};
use crate::city::furniture::spaced;
use crate::city::procedural::plan::{Parcel, Zone};
use crate::city::things::Sound;
use crate::pack::{Ambience, EntityKind, RoadKind};
use crate::space::lifted;

/// From the kerb to the middle of a parked car.
const PARKING_M: f64 = 1.05;
/// Nothing is parked this near a corner.
const CORNER_M: f64 = 14.0;

pub fn people_streets(site: &mut Site, parcel: &Parcel, kerb: &Convex) {
    let spacing_m = match parcel.zone {
        Zone::Downtown | Zone::Landmark(_) => 13.0,
        Zone::Midrise | Zone::Park => 30.0,
        _ => 90.0,
    };
    for (ends, (from, to)) in parcel.sides().zip(kerb.sides()) {
        let (walk, length_m) = (Frame::between(from, to).moved(0.0, CORNER_M), from.distance(to) - 2.0 * CORNER_M);
        if length_m < 8.0 {
            continue;
        }
        for along_m in spaced(length_m, spacing_m) {
            let inward_m = site.rng.between([2.0, 3.2]);
            site.entity(EntityKind::Person, walk.moved(inward_m, along_m), 0.0);
        }
        if parcel.zone != Zone::Houses {
            let along_m = site.rng.between([0.0, length_m]);
            site.entity(EntityKind::Bin, walk.moved(3.3, along_m).turned_left(), 0.0);
        }
        if site.plan.street(ends).is_some_and(|street| street.kind == RoadKind::Street) {
            let roadworks = site.rng.chance(0.1);
            for along_m in spaced(length_m, 6.5) {
                if site.rng.chance(if roadworks { 0.7 } else { 0.22 }) {
                    let kind = if roadworks { EntityKind::Cone } else { EntityKind::Car };
                    site.entity(kind, walk.moved(-PARKING_M, along_m), -site.lift_m);
                }
            }
        }
    }
}

/// Each corner and the middle of a parcel sound of what is there.
pub fn add_ambience(site: &mut Site, parcel: &Parcel, land: &Convex) {
    for spot in land.0.iter().map(|corner| corner.lerp(land.centre(), 0.3)).chain([land.centre()]) {
        let ambience = match parcel.zone {
            Zone::Wild if site.plan.terrain.ashore_m(spot) < 10.0 => Ambience::Surf,
            Zone::Wild | Zone::Park | Zone::Houses => Ambience::Birds,
            Zone::Warehouses => Ambience::Works,
            Zone::Midrise | Zone::Downtown | Zone::Landmark(_) => Ambience::Town,
        };
        site.things.sounds.push(Sound {
            ambience,
            position: lifted(spot, site.ground(spot).y.max(0.0)),
            radii_m: [35.0, 95.0],
        });
    }
}
