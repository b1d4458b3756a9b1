//! Building piers: level decks over the water, joined to the land.

use super::Town;
use super::piers::{Pier, Piers, strip};
use super::terrain::Terrain;
use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::furniture::spaced;
use crate::city::land::{SEA_BED_M, STEP_M};
use crate::city::polygon::Region;
use crate::city::site::Site;
use crate::city::things::{Part, Prism, Roof};
use crate::space::Rect;
use glam::DVec2;
use std::sync::Arc;

/// A deck lies just under level ground, so that the paving shows where the two overlap.
const TOP_M: f64 = -0.04;
pub const DEPTH_M: f64 = 0.8;
const PILE_SPACING_M: f64 = 12.0;
/// An edge this near the shore meets it.
const SHORE_M: f64 = 4.0;
/// A bank rises to the deck within this distance.
const APRON_MAX_M: u32 = 40;
/// Half the width of an apron: for a pier, and for a quay, whose edge is long.
const APRON_HALF_M: [f64; 2] = [1.5, 4.0];

/// The shore is a bank that slopes into the water. This carries a deck on from `spot` until the bank has risen to it.
fn apron(terrain: &Terrain, spot: DVec2, half_m: f64) -> Option<Convex> {
    if terrain.inland_m(spot) < -SHORE_M || terrain.height(spot) >= TOP_M {
        return None;
    }
    let rise = |way: DVec2| terrain.inland_m(spot + way * STEP_M / 2.0) - terrain.inland_m(spot - way * STEP_M / 2.0);
    let inland = DVec2::new(rise(DVec2::X), rise(DVec2::Y)).try_normalize()?;
    let mut ahead = (1..=APRON_MAX_M).map(|gone_m| spot + inland * f64::from(gone_m));
    Some(strip(spot - inland * 0.5, ahead.find(|&at| terrain.height(at) >= TOP_M)? + inland, half_m))
}

impl Piers {
    pub fn join_to_land(&mut self, terrain: &Terrain) {
        let joined = self.0.all.iter().flat_map(|&Pier { ref polygon, is_on_piles }| {
            let half_m = APRON_HALF_M[usize::from(!is_on_piles && polygon.thickness_m() > 2.0 * APRON_HALF_M[1])];
            let edge = polygon.sides().flat_map(|(from, to)| {
                spaced(from.distance(to), 1.5 * half_m).map(move |along_m| from.move_towards(to, along_m))
            });
            let mut all = Region::from_iter(edge.filter_map(|spot| apron(terrain, spot, half_m)));
            all.0.extend(polygon.region().0);
            all.merged().into_iter().map(move |polygon| Pier { polygon, is_on_piles })
        });
        *self = Self::new(joined.collect());
    }
}

/// Adds the decks over one cell's water, and the piles under them.
pub fn add(site: &mut Site<Town>, square: Rect) {
    let town = site.plan;
    // Those that overlap become one, or their tops would flicker.
    let of_kind = |is_on_piles: bool| {
        let piers = town.piers.0.near(&square).filter(|(_, pier)| pier.is_on_piles == is_on_piles);
        Region::from_iter(piers.map(|(_, pier)| pier.polygon.clone()))
    };
    let (solid, open) = (of_kind(false), of_kind(true));
    if solid.0.is_empty() && open.0.is_empty() {
        return;
    }
    let open_decks = Region::from_iter(open.without(&solid));
    for (decks, bottom_m, surface) in [(open_decks, TOP_M - DEPTH_M, "concrete"), (solid, SEA_BED_M, "hardstanding")] {
        for polygon in decks.shared_with(&square.into()) {
            let inside = polygon.convex_pieces().into_iter().map(|piece| piece.centre());
            if town.terrain.range_m(polygon.0[0].iter().copied().chain(inside))[0] >= TOP_M {
                continue;
            }
            let deck = site.standing(polygon.fitted_box(), 0.0, site.material("concrete"), site.material(surface));
            let middle = square.grown(-0.01).nearest(deck.middle);
            let part = Part { bottom_m, top_m: TOP_M, datum_m: SEA_BED_M, middle, ..deck };
            site.things.prisms.push(Prism {
                part,
                eaves_m: TOP_M,
                roof: Roof::Flat,
                outline: Arc::new(polygon.into()),
            });
        }
    }
    for (from, to) in open.0.iter().flat_map(|ring| crate::city::polygon::sides(ring)) {
        let spots =
            spaced(from.distance(to), PILE_SPACING_M).map(|along_m| Frame::between(from, to).moved(0.5, along_m));
        for frame in spots.filter(|frame| from.distance(to) > 3.0 && square.contains(frame.origin)) {
            let pile = site.plain(Footprint::new(frame, 0.25, 0.25), 0.0, "concrete");
            if pile.datum_m < TOP_M - DEPTH_M {
                site.add(Part { top_m: TOP_M - DEPTH_M, ..pile }.ornament());
            }
        }
    }
}
