//! The harbour by the river's mouth: piers with cranes and containers, and ships alongside.

use super::Site;
use super::network::Network;
use super::warehouse::stack;
use crate::city::convex::{Footprint, Frame};
use crate::city::things::{Form, Part};
use crate::pack::{EntityKind, Layer};
use crate::space::lifted;
use glam::DVec2;

const QUAY_M: f64 = 0.25;
const PIER_HALF_M: f64 = 20.0;
/// Piers are built in pieces of this length, so that none overhangs its cell by much.
const PIECE_M: f64 = 40.0;

pub fn build(site: &mut Site, network: &mut Network) {
    let (mouth, edge_m) = (site.plan.river_mouth(), site.plan.layout.side_m / 2.0);
    for (number, south_m) in [-170.0, 170.0, 290.0].into_iter().enumerate() {
        let mut root = DVec2::new(edge_m, mouth.y + south_m);
        let dry = |spot: DVec2| {
            [-PIER_HALF_M, PIER_HALF_M].iter().any(|z| site.plan.terrain.inland_m(spot + DVec2::Y * *z) > 14.0)
        };
        while !dry(root) && root.x > 0.0 {
            root.x -= 2.0;
        }
        let pieces = (((edge_m - root.x - 10.0) / PIECE_M) as u32).min(5);
        let pier = Frame { origin: root, ahead: DVec2::X };
        for piece in 0..pieces {
            let middle = pier.moved(0.0, (f64::from(piece) + 0.5) * PIECE_M);
            let quay = site.standing(
                Footprint::new(middle, PIER_HALF_M, PIECE_M / 2.0),
                0.0,
                site.material("concrete"),
                site.material("apron"),
            );
            site.add(Part { top_m: QUAY_M, datum_m: -20.0, ..quay });
            site.glow(middle.origin, 30.0, 0.6);
            for (right_m, ahead_m) in
                [-14.0, -11.0, -8.0, -5.0].into_iter().flat_map(|right_m| [(right_m, -9.0), (right_m, 6.0)])
            {
                stack(site, middle.moved(right_m, ahead_m).turned_left(), QUAY_M);
            }
            if piece % 2 == 1 {
                crane(site, middle.moved(11.0, 0.0));
            }
        }
        site.entity(EntityKind::Gate, pier.moved(-4.0, 2.0), QUAY_M - site.ground(pier.at(-4.0, 2.0)).y);
        if pieces >= 3 {
            ship(site, pier.moved(PIER_HALF_M + 13.0, f64::from(pieces) * PIECE_M - 42.0));
        }
        if number == 1 {
            let quay = lifted(pier.at(1.0, 10.0), QUAY_M);
            network.name("harbour", quay, pier.ahead);
            network.trigger("harbour", quay, 260.0, lifted(pier.at(0.0, 100.0), 0.0), 180.0);
        }
    }
}

fn crane(site: &mut Site, frame: Frame) {
    let gantry = Footprint::new(frame, 6.0, 7.0);
    for origin in gantry.corners() {
        let leg = site.plain(Footprint::new(Frame { origin, ..frame }, 0.6, 0.6), 0.0, "ochre");
        site.add(Part { bottom_m: QUAY_M, top_m: 30.0, middle: frame.origin, ..leg }.up_to(Layer::District));
    }
    let house = site.plain(gantry.grown(0.8), 0.0, "ochre");
    let house = site.add(Part { bottom_m: 30.0, top_m: 33.0, ..house });
    let mast = site.add(house.topped(Form::Pyramid, gantry.scaled(0.35), 14.0).up_to(Layer::District));
    let [tail, tip] = [-18.0, 36.0].map(|right_m| lifted(frame.at(right_m, 0.0), 35.0));
    site.beam(tail, tip, 3.0, 1.9, "red");
    for end in [tail, tip] {
        site.beam(lifted(frame.origin, mast.top_m), end, 0.3, 0.3, "white").coarsest = Layer::Block;
    }
}

fn ship(site: &mut Site, frame: Frame) {
    let hull = site.standing(Footprint::new(frame, 10.0, 36.0), 0.0, site.material("hull"), site.material("red"));
    let hull = site.add(Part { bottom_m: -6.0, top_m: 5.0, ..hull });
    let bow = Footprint::new(frame.moved(0.0, 36.0), 9.9, 9.9);
    site.add(Part { form: Form::Drum(1.0), footprint: bow, top_m: 6.0, ..hull });
    let castle = hull.topped(Form::Box, hull.footprint.piece(0.0, -27.0, 8.5, 5.0), 16.0);
    site.add(Part { wall: site.material("office_white"), roof: site.material("white"), datum_m: hull.top_m, ..castle });
    site.add(castle.topped(Form::Box, castle.footprint.scaled(0.3), 5.0).up_to(Layer::District));
    for ahead_m in [-13.0, 0.0, 13.0] {
        for row in -2..=2 {
            stack(site, frame.moved(f64::from(row) * 2.9, ahead_m).turned_left(), hull.top_m);
        }
    }
}
