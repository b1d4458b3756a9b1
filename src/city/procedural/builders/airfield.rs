//! The airfield on the south coast: the runway, an apron with hangars, and the road to it.

use super::Site;
use super::network::Network;
use crate::city::convex::{Footprint, Frame};
use crate::city::things::{Form, Part};
use crate::pack::{EntityKind, Layer, RoadKind};
use crate::space::lifted;
use glam::DVec2;

/// The runway material is painted to fit these two.
const RUNWAY_HALF_WIDTH_M: f64 = 24.0;
const RUNWAY_HALF_LENGTH_M: f64 = 600.0;

pub fn build(site: &mut Site, network: &mut Network) {
    let field = Frame { origin: site.plan.terrain.airfield.centre(), ahead: DVec2::X };
    let runway = Footprint::new(field.moved(60.0, 0.0), RUNWAY_HALF_WIDTH_M, RUNWAY_HALF_LENGTH_M);
    let apron = Footprint::new(field.moved(-60.0, 0.0), 50.0, 260.0);
    // A pattern's coordinates reach only 512 m, so each half of the runway is measured from its own middle.
    for ahead in [DVec2::X, DVec2::NEG_X] {
        let half = Frame { ahead, ..runway.frame }.moved(0.0, RUNWAY_HALF_LENGTH_M / 2.0);
        site.pave_along(
            half,
            Footprint::new(half, RUNWAY_HALF_WIDTH_M, RUNWAY_HALF_LENGTH_M / 2.0).outline(),
            "runway",
        );
    }
    site.pave_along(apron.frame, apron.outline(), "apron");
    for ahead_m in [-230.0, 230.0] {
        site.pave(Footprint::new(field.moved(13.0, ahead_m), 23.0, 12.0).outline(), "asphalt");
    }
    for (right_m, light) in [-26.0, 26.0].into_iter().flat_map(|right_m| (-15..=15).map(move |light| (right_m, light)))
    {
        let spot = runway.frame.moved(right_m, f64::from(light) * 40.0);
        site.prop("edge_light", spot, 0.0);
        site.glow(spot.origin, 9.0, 0.9);
    }

    let gate = apron.frame.at(-50.0, 0.0);
    let junction = site.plan.junction_near(gate);
    let from = site.plan.lattice.spot(junction);
    let (road, length_m) = (Frame::between(from, gate), from.distance(gate));
    let outline =
        Footprint::new(road.moved(0.0, length_m / 2.0), RoadKind::Street.half_width_m(), length_m / 2.0 + 6.0)
            .outline();
    site.pave_along(road, outline, "street");
    let start = network.junction(site.plan, junction);
    network.extend(start, [lifted(gate, 0.0)], RoadKind::Street);

    site.entity(EntityKind::Gate, road.moved(-RoadKind::Street.half_width_m(), length_m - 4.0), 0.0);
    network.name("gate", lifted(road.at(RoadKind::Street.lane_m(), length_m + 30.0), 0.0), -road.ahead);
    buildings(site, &apron);
    for (ahead_m, rise_m) in [(-120.0, 1.5), (120.0, 2.6)] {
        let [foot, lip] = [0.0, 16.0].map(|run_m| apron.frame.at(30.0, ahead_m + run_m));
        site.beam(lifted(foot, -0.02), lifted(lip, rise_m), 7.0, 2.6, "ochre").coarsest = Layer::Block;
    }
    let threshold = lifted(runway.frame.at(0.0, 40.0 - RUNWAY_HALF_LENGTH_M), 0.0);
    network.name("runway", threshold, field.ahead);
    network.trigger("airfield", threshold, 300.0, lifted(apron.frame.origin, 0.0), 200.0);
}

fn buildings(site: &mut Site, apron: &Footprint) {
    for ahead_m in [-220.0, -160.0, -100.0, 160.0, 220.0] {
        let lot = apron.piece(-26.0, ahead_m, 18.0, 22.0);
        let hangar = site.standing(lot, 16.0, site.material("shed_grey"), site.material("roof_metal"));
        site.add(Part { form: Form::Gable(6.0), ..hangar });
        site.glow(lot.frame.at(22.0, 0.0), 30.0, 0.7);
    }
    let shaft = site.plain(apron.piece(-30.0, 90.0, 4.0, 4.0), 28.0, "white");
    let shaft = site.add(Part { form: Form::Drum(0.8), ..shaft });
    let cabin = shaft.topped(Form::Drum(1.25), shaft.footprint.scaled(1.3), 4.0);
    let cabin = site.add(Part { wall: site.material("glass_teal"), datum_m: shaft.top_m, ..cabin });
    site.add(cabin.topped(Form::Drum(0.1), shaft.footprint.scaled(1.75), 2.0).of(site.material("red")));
}
