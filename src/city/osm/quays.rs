//! In a town the shore is a quay, which follows the map's own line. Boats lie along quays and piers.

use super::Town;
use super::cover::Use;
use super::features::{Features, Footing};
use super::index::Index;
use super::piers::{Pier, strip};
use super::terrain::Terrain;
use crate::city::convex::Frame;
use crate::city::furniture::{boat, spaced};
use crate::city::polygon::{Region, sides};
use crate::city::site::Site;
use crate::space::Rect;
use glam::DVec2;

/// A shore is in town if so much of the ground within this distance is built on.
const TOWN_M: f64 = 130.0;
const TOWN_M2: f64 = 3500.0;
/// Land that is narrower than this is a pier, even some way out from a town.
const SPIT_M: f64 = 70.0;
const PIECE_M: f64 = 30.0;
const WIDTH_M: f64 = 14.0;
const BERTH_M: f64 = 6.0;
/// From an edge to the middle of a boat that has its stern to it.
const MOORED_M: f64 = 7.0;

pub fn find(features: &Features, buildings: &Index<Footing>, terrain: &Terrain) -> Vec<Pier> {
    let of_use = |kind: Use| features.covers.iter().filter(move |cover| cover.kind == kind).map(|cover| &cover.polygon);
    let (coast, beaches) = (&features.coast, Index::new(of_use(Use::Sand).collect(), |own| own.extent()));
    let lines = coast.lines.iter().flat_map(|line| line.array_windows().map(|&[from, to]| (from, to)));
    let waters = Region::from_iter(of_use(Use::Bed).cloned()).merged();
    let shores =
        lines.chain(coast.rings.iter().flat_map(|ring| sides(ring))).chain(waters.iter().flat_map(|own| own.sides()));
    let pieces = shores.filter(|(from, to)| from != to && features.area.rect.meets_segment(*from, *to)).flat_map(
        |(from, to)| {
            let count = (from.distance(to) / PIECE_M).ceil();
            (0..count as u32).map(move |piece| [piece, piece + 1].map(|end| from.lerp(to, f64::from(end) / count)))
        },
    );
    let is_quay = |&[from, to]: &[DVec2; 2]| {
        let around = |by_m: f64| Rect::around(from.midpoint(to), DVec2::splat(by_m));
        let built_m2 =
            |by_m| buildings.near(&around(by_m)).map(|(_, own)| own.polygon.area().min(TOWN_M2 / 2.0)).sum::<f64>();
        let is_a_spit = || {
            (1..6)
                .any(|step| terrain.inland_m(Frame::between(from, to).at(-SPIT_M * f64::from(step) / 5.0, 0.0)) < -2.0)
        };
        let is_in_town = built_m2(TOWN_M) >= TOWN_M2 || (is_a_spit() && built_m2(3.0 * TOWN_M) >= 3.0 * TOWN_M2);
        let is_beach = beaches.near(&around(WIDTH_M)).any(|(_, own)| own.signed_distance(from.midpoint(to)) < WIDTH_M);
        is_in_town && !is_beach && features.area.rect.contains(from)
    };
    // The water is on the right. Each overlaps the next a little, so that a bend leaves no slit.
    let deck = |[from, to]: [DVec2; 2]| {
        let (frame, inset_m) = (Frame::between(from, to), 0.5 - WIDTH_M / 2.0);
        strip(frame.at(inset_m, -0.7), frame.at(inset_m, from.distance(to) + 0.7), WIDTH_M / 2.0)
    };
    let all = Region::from_iter(pieces.filter(is_quay).map(deck));
    all.merged().into_iter().map(|polygon| Pier { polygon, is_on_piles: false }).collect()
}

/// Boats lie stern first along what is on piles, and here and there along a quay, where there is open water.
pub fn moor_boats(site: &mut Site<Town>, square: Rect) {
    let town = site.plan;
    for (_, pier) in town.piers.0.near(&square.grown(MOORED_M)) {
        for (from, to) in pier.polygon.sides().filter(|(from, to)| from.distance(*to) > 3.0 * BERTH_M) {
            for along_m in spaced(from.distance(to), BERTH_M) {
                let berth = Frame::between(from, to).moved(-MOORED_M, along_m).turned_left();
                let is_open = |out_m: f64| {
                    let spot = berth.at(0.0, out_m);
                    town.terrain.inland_m(spot) < -2.0 && !town.piers.hold(spot) && town.is_unbuilt(spot, 2.0)
                };
                let odds = if pier.is_on_piles { 0.7 } else { 0.12 };
                if square.contains(berth.origin) && [0.0, 8.0, 16.0].into_iter().all(is_open) && site.rng.chance(odds) {
                    boat(site, berth);
                }
            }
        }
    }
}
