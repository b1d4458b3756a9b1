//! Bridges over the river. The one nearest downtown hangs from pylons.

use super::Site;
use super::highway::{Station, deck_lamp, pier, span};
use super::network::Network;
use crate::city::convex::{Footprint, Frame};
use crate::city::procedural::plan::Crossing;
use crate::city::things::Part;
use crate::pack::{Layer, RoadKind};
use crate::space::lifted;
use std::f64::consts::PI;

const PIECES: usize = 20;
const RISE_M: f64 = 3.2;
const PYLON_M: f64 = 52.0;

pub fn build_all(site: &mut Site, network: &mut Network) {
    let plan = site.plan;
    let centre = plan.lattice.crossing_near(plan.lattice.downtown)[0];
    let grand = plan.bridges.iter().min_by_key(|north| north[0].abs_diff(centre));
    for north in &plan.bridges {
        let stations = build(site, network, *north);
        if Some(north) == grand {
            hang(site, &stations);
            let middle = stations[PIECES / 2];
            network.name("bridge", middle.at(RoadKind::Avenue.lane_m(), 0.0), middle.frame().ahead);
        } else {
            [6, 10, 14].into_iter().for_each(|index| pier(site, stations[index], 5.5));
        }
    }
}

/// A deck from the south bank to the north, which starts and ends just under the roads along them.
fn build(site: &mut Site, network: &mut Network, north: Crossing) -> Vec<Station> {
    let ends = [[north[0], north[1] + 1], north];
    let [from, to] = ends.map(|end| site.plan.lattice.spot(end));
    let (line, bank_m) = (Frame::between(from, to), RoadKind::Avenue.half_width_m() - 1.5);
    let station = |index: usize| {
        let share = index as f64 / PIECES as f64;
        let spot = line.at(0.0, bank_m + (from.distance(to) - 2.0 * bank_m) * share);
        let rise_m = if index.is_multiple_of(PIECES) { -0.02 } else { 0.1 + RISE_M * (PI * share).sin().powi(2) };
        Station { position: lifted(spot, site.plan.terrain.height(spot).max(0.0) + rise_m), right: line.right() }
    };
    let stations: Vec<_> = (0..=PIECES).map(station).collect();
    for (index, pair) in stations.array_windows().enumerate() {
        span(site, *pair, RoadKind::Avenue, [(1..PIECES - 1).contains(&index); 2]);
        if index % 3 == 1 {
            deck_lamp(site, pair[0], RoadKind::Avenue);
        }
    }
    let [start, end] = ends.map(|end| network.junction(site.plan, end));
    let last = network.extend(start, stations[2..PIECES - 1].iter().step_by(2).map(|s| s.position), RoadKind::Avenue);
    network.join(last, end, RoadKind::Avenue);
    stations
}

fn hang(site: &mut Site, stations: &[Station]) {
    let side_m = RoadKind::Avenue.half_width_m() + 1.0;
    for index in [5, PIECES - 5] {
        let station = stations[index];
        for right_m in [-side_m, side_m] {
            let pylon = site.plain(Footprint::new(station.frame().moved(right_m, 0.0), 1.0, 1.4), 0.0, "red");
            let pylon = site.add(Part { top_m: PYLON_M, ..pylon });
            site.add(
                pylon
                    .topped(pylon.form, pylon.footprint.scaled(0.6), 1.2)
                    .of(site.material("beacon"))
                    .up_to(Layer::District),
            );
            for reach in 1..=4 {
                let head = station.at(right_m, PYLON_M - station.position.y - 16.0 + 3.5 * reach as f64);
                for foot in [stations[index - reach], stations[index + reach]] {
                    let cable = site.beam(head, foot.at(right_m * 0.88, 0.0), 0.3, 0.3, "white");
                    (cable.coarsest, cable.solid) = (Layer::Block, false);
                }
            }
        }
        for up_m in [24.0, PYLON_M - 6.0] {
            site.beam(station.at(1.0 - side_m, up_m), station.at(side_m - 1.0, up_m), 1.6, 2.2, "red");
        }
    }
}
