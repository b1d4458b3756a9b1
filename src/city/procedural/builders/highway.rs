//! The elevated ring road and its ramps, and the decks that bridges share with it.

use super::Site;
use super::network::Network;
use crate::city::convex::{Footprint, Frame};
use crate::city::furniture::lamp;
use crate::city::procedural::plan::Crossing;
use crate::city::random::ease;
use crate::city::things::{Part, Slab};
use crate::pack::{Layer, RoadKind};
use crate::space::{flat, lifted};
use glam::{DVec2, DVec3};
use std::f64::consts::FRAC_PI_2;

const HEIGHT_M: f64 = 7.5;
const DECK_DEPTH_M: f64 = 1.1;
/// Each side of a parcel is spanned in this many pieces.
const PIECES: usize = 6;
/// From the highway's centre line to a ramp's.
const RAMP_OFFSET_M: f64 = 10.75;

/// A point on a deck's centre line, with the direction to its right.
#[derive(Clone, Copy)]
pub struct Station {
    pub position: DVec3,
    pub right: DVec2,
}

impl Station {
    pub fn at(&self, right_m: f64, up_m: f64) -> DVec3 {
        self.position + lifted(self.right * right_m, up_m)
    }

    pub fn frame(&self) -> Frame {
        Frame { origin: flat(self.position), ahead: -self.right.perp() }
    }
}

/// A piece of deck between two stations, with a barrier on the left and the right where `barriers` says.
pub fn span(site: &mut Site, [from, to]: [Station; 2], kind: RoadKind, barriers: [bool; 2]) {
    let (half_m, concrete) = (kind.half_width_m(), site.material("concrete"));
    let top = |left_m, right_m, up_m| {
        [from.at(left_m, up_m), from.at(right_m, up_m), to.at(right_m, up_m), to.at(left_m, up_m)]
    };
    let surface = site.material(if kind == RoadKind::Ramp { "asphalt" } else { "highway" });
    let depth = DVec3::NEG_Y * DECK_DEPTH_M;
    let deck =
        Slab { top: top(-half_m, half_m, 0.0), depth, surface, sides: concrete, coarsest: Layer::Skyline, solid: true };
    site.things.slabs.push(deck);
    for (left_m, _) in [-half_m, half_m - 0.35].into_iter().zip(barriers).filter(|(_, built)| *built) {
        let (top, depth) = (top(left_m, left_m + 0.35, 0.9), DVec3::NEG_Y * 0.9);
        site.things.slabs.push(Slab { top, depth, surface: concrete, coarsest: Layer::Block, ..deck });
    }
}

pub fn pier(site: &mut Site, under: Station, half_width_m: f64) {
    let pier = site.plain(Footprint::new(under.frame(), half_width_m, 0.9), 0.0, "concrete");
    let top_m = under.position.y - DECK_DEPTH_M / 2.0;
    if top_m > pier.datum_m {
        site.add(Part { top_m, ..pier }.up_to(Layer::District));
    }
}

/// A lamp on the left barrier, leaning over the deck.
pub fn deck_lamp(site: &mut Site, station: Station, kind: RoadKind) {
    let foot = station.at(0.17 - kind.half_width_m(), 0.9);
    lamp(site, Frame { origin: flat(foot), ahead: station.right }, foot.y);
}

/// The ring's centre line: [`PIECES`] stations for each of `crossings`, with the four corners rounded off.
fn stations(site: &Site, crossings: &[Crossing]) -> Vec<Station> {
    let (count, lattice) = (crossings.len(), &site.plan.lattice);
    let spot = |index: usize| lattice.spot(crossings[index % count]);
    let is_corner = |index: usize| (0..2).all(|axis| lattice.ring[axis].contains(&crossings[index % count][axis]));
    let point = |station: usize| {
        let (index, share) = (count + station / PIECES, (station % PIECES) as f64 / PIECES as f64);
        let bend = |corner: usize, turned: f64| {
            let (sin, cos) = (turned * FRAC_PI_2).sin_cos();
            spot(corner)
                + (spot(corner - 1) - spot(corner)) * (1.0 - sin)
                + (spot(corner + 1) - spot(corner)) * (1.0 - cos)
        };
        match (is_corner(index), is_corner(index + 1)) {
            (true, _) => bend(index, 0.5 + share / 2.0),
            (_, true) => bend(index + 1, share / 2.0),
            _ => spot(index).lerp(spot(index + 1), share),
        }
    };
    let total = count * PIECES;
    let station = |index: usize| Station {
        position: lifted(point(index), site.plan.terrain.height(point(index)).max(0.0) + HEIGHT_M),
        right: (point(index + 1) - point(index + total - 1)).normalize().perp(),
    };
    (0..total).map(station).collect()
}

pub fn build(site: &mut Site, network: &mut Network) {
    let crossings = site.plan.lattice.ring_crossings();
    let stations = stations(site, &crossings);
    let total = stations.len();
    let nodes: Vec<_> = stations.iter().map(|station| network.node(station.position)).collect();
    let mut open = vec![false; total];
    let mut last_ramp = 0;
    for index in 1..crossings.len() - 2 {
        // A ramp and its merge take two sides that are streets, in line, and clear of the bends.
        let around = [index - 1, index, index + 1, index + 2].map(|index| crossings[index]);
        let in_line = (0..2).any(|axis| around.iter().all(|crossing| crossing[axis] == around[0][axis]));
        let ends = [crossings[index], crossings[index + 1]];
        if in_line && site.plan.street(ends).is_some() && (last_ramp == 0 || index >= last_ramp + 5) {
            last_ramp = index;
            let merge = (index + 1) * PIECES;
            let start = network.junction(site.plan, ends[0]);
            let end = network.extend(start, ramp(site, &stations[index * PIECES..=merge + 2]), RoadKind::Ramp);
            network.join(end, nodes[merge + 2], RoadKind::Ramp);
            open[merge..merge + 2].fill(true);
        }
    }
    for index in 0..total {
        let (from, next) = (stations[index], (index + 1) % total);
        span(site, [from, stations[next]], RoadKind::Highway, [true, !open[index]]);
        network.join(nodes[index], nodes[next], RoadKind::Highway);
        if index % 2 == 0 {
            deck_lamp(site, from, RoadKind::Highway);
        }
        // Piers stand in the boulevard's median, or in a park, but never in a lane or a junction.
        let lane_gap_m = |ends: &[Crossing; 2]| {
            let [a, b] = ends.map(|end| site.plan.lattice.spot(end));
            let (kind, off) = (site.plan.streets[ends].kind, Frame::between(a, b).measure(flat(from.position)));
            let across_m =
                if kind == RoadKind::Boulevard { 11.0 - off.x.abs() } else { off.x.abs() - kind.half_width_m() };
            across_m.max(off.x.abs() - kind.half_width_m()).max(-off.y).max(off.y - a.distance(b))
        };
        if [2, 4].contains(&(index % PIECES)) && site.plan.streets.keys().all(|ends| lane_gap_m(ends) > 3.0) {
            pier(site, from, 2.0);
        }
    }
    network.name(
        "highway",
        stations[2 * PIECES].at(RoadKind::Highway.lane_m(), 0.0),
        stations[2 * PIECES].frame().ahead,
    );
}

/// A ramp that climbs on the right of `beside` over one side of a parcel, and then runs level to merge. Returns its
/// centre line up to where the merge begins.
fn ramp(site: &mut Site, beside: &[Station]) -> Vec<DVec3> {
    /// Pieces for each of the highway's: short ones make the climb smooth.
    const FINE: usize = 3;
    let (first, level) = (FINE - 1, PIECES * FINE);
    let station = |index: usize| {
        let (from, to) = (beside[index / FINE], beside[index.div_ceil(FINE)]);
        let top = from.at(RAMP_OFFSET_M, 0.0).lerp(to.at(RAMP_OFFSET_M, 0.0), (index % FINE) as f64 / FINE as f64);
        let ground_m = site.plan.terrain.height(flat(top)) - 0.03;
        // It must clear the cross street by the time that it is over it.
        let climbed = ease(first as f64 - 0.5, level as f64, index as f64);
        Station {
            position: lifted(flat(top), ground_m + (top.y - ground_m) * if index == first { 0.0 } else { climbed }),
            right: from.right,
        }
    };
    let stations: Vec<_> = (first..=(beside.len() - 1) * FINE).map(station).collect();
    for (index, pair) in stations.array_windows().enumerate() {
        span(site, *pair, RoadKind::Ramp, [index > 1 && index + first < level, index > 1]);
    }
    let end = stations[stations.len() - 1];
    site.beam(end.at(-3.0, 0.9), end.at(3.0, 0.9), 0.35, 0.9, "ochre").coarsest = Layer::Block;
    stations[..=level - first + 1].iter().map(|station| station.position).collect()
}
