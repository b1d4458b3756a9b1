//! The few buildings to steer by, and the places that routes can name.

use super::Site;
use super::network::Network;
use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::land::KERB_M;
use crate::city::procedural::plan::{Landmark, Plan, Zone};
use crate::city::things::{Form, Part};
use crate::pack::{Layer, RoadKind};
use crate::space::lifted;
use glam::DVec2;

const HELIPORT_M: f64 = 44.0;

fn square(land: &Convex, half_m: f64) -> Footprint {
    Footprint::new(Frame { origin: land.centre(), ahead: (land.0[0] - land.0[1]).normalize().perp() }, half_m, half_m)
}

pub fn build(site: &mut Site, land: &Convex, landmark: Landmark) {
    let lot = square(land, 25.0);
    site.taken.push(lot.grown(3.0).outline());
    site.glow(lot.frame.origin, 55.0, 0.6);
    match landmark {
        Landmark::Spire => spire(site, lot),
        Landmark::Heliport => heliport(site, lot.scaled(0.8)),
        Landmark::Needle => needle(site, lot),
        Landmark::Dome => dome(site, lot),
    }
}

fn beacon(site: &mut Site, under: &Part) {
    site.add(under.topped(Form::Box, under.footprint.piece(0.0, 0.0, 1.0, 1.0), 2.0).of(site.material("beacon")));
}

fn spire(site: &mut Site, lot: Footprint) {
    let base = site.standing(lot, 120.0, site.material("glass_blue"), site.material("roof_pale"));
    let mut tier = site.add(base);
    for (scale, height_m) in [(0.84, 80.0), (0.66, 56.0), (0.48, 32.0), (0.3, 16.0)] {
        site.add(tier.topped(Form::Box, tier.footprint.grown(0.3), 1.2).of(site.material("lantern")));
        tier = site.add(tier.topped(Form::Box, lot.scaled(scale), height_m));
    }
    let mast = site.add(tier.topped(Form::Drum(0.08), lot.scaled(0.16), 56.0).of(site.material("white")));
    beacon(site, &mast);
}

fn heliport(site: &mut Site, lot: Footprint) {
    let block = site.standing(lot, 0.0, site.material("office_white"), site.material("helipad"));
    let block = site.add(Part { top_m: site.ground(lot.frame.origin).y + HELIPORT_M, ..block });
    for corner in lot.grown(-0.6).corners() {
        site.prop("edge_light", Frame { origin: corner, ..lot.frame }, block.top_m);
    }
}

fn needle(site: &mut Site, lot: Footprint) {
    let foot = site.plain(lot.scaled(0.5), 24.0, "white");
    let foot = site.add(Part { form: Form::Drum(0.5), ..foot });
    let shaft = site.add(foot.topped(Form::Drum(0.6), lot.scaled(0.25), 150.0));
    let bowl = site.add(shaft.topped(Form::Drum(5.0), lot.scaled(0.15), 12.0));
    let deck = Part {
        wall: site.material("glass_dark"),
        datum_m: bowl.top_m,
        ..bowl.topped(Form::Drum(1.0), lot.scaled(0.75), 8.0)
    };
    site.add(deck);
    let roof = site.add(deck.topped(Form::Drum(0.15), lot.scaled(0.8), 7.0).of(site.material("red")));
    let mast = site.add(roof.topped(Form::Drum(0.2), lot.scaled(0.08), 52.0).of(site.material("white")));
    beacon(site, &mast);
}

fn dome(site: &mut Site, lot: Footprint) {
    let hall = site.standing(lot, 24.0, site.material("office_stone"), site.material("roof_pale"));
    site.add(hall);
    site.add(hall.parapet(site.material("trim")));
    let mut ring = site.add(hall.topped(Form::Drum(1.0), lot.scaled(0.7), 16.0));
    let curve = [(0.74, 0.0), (0.68, 7.0), (0.52, 7.0), (0.3, 5.0), (0.1, 2.0)];
    for [(from, _), (to, height_m)] in curve.array_windows() {
        ring =
            site.add(ring.topped(Form::Drum(to / from), lot.scaled(*from), *height_m).of(site.material("roof_copper")));
    }
    let lantern = site.add(ring.topped(Form::Drum(1.0), lot.scaled(0.09), 6.0).of(site.material("lantern")));
    site.add(lantern.topped(Form::Drum(0.02), lot.scaled(0.11), 9.0).of(site.material("ochre")));
    for corner in lot.grown(-3.0).corners() {
        let turret = hall.topped(Form::Pyramid, Footprint::new(Frame { origin: corner, ..lot.frame }, 2.6, 2.6), 8.0);
        site.add(turret.of(site.material("roof_copper")).up_to(Layer::District));
    }
}

pub fn name_places(plan: &Plan, network: &mut Network) {
    let on_ground = |spot: DVec2| lifted(spot, plan.terrain.height(spot));
    for parcel in &plan.parcels {
        let land = || plan.kerb_line(parcel).inset(|_| 0.25 + super::street::PAVEMENT_M);
        if parcel.zone == Zone::Landmark(Landmark::Heliport) {
            let pad = on_ground(land().centre()) + glam::DVec3::Y * (KERB_M + HELIPORT_M);
            network.name("helipad", pad, plan.lattice.downtown - land().centre());
            network.trigger("helipad", pad, 120.0, pad, 100.0);
        }
    }
    let [x, z] = plan.lattice.crossing_near(plan.lattice.downtown);
    let avenue = Frame::between(plan.lattice.spot([x, z + 1]), plan.lattice.spot([x, z]));
    network.name("downtown", on_ground(avenue.at(RoadKind::Avenue.lane_m(), 22.0)), avenue.ahead);
    // In the air, on a line that passes west of the tallest towers.
    let from = plan.lattice.downtown + DVec2::new(-0.26, 0.42) * (plan.layout.side_m / 2.0).clamp(2000.0, 3072.0);
    network.name("approach", lifted(from, 200.0), plan.lattice.downtown - DVec2::X * 470.0 - from);
}
