//! Which part of the Earth is baked: a `bbox`, the file's own bounds, or else where its buildings and roads are.

use crate::city::convex::extent_of;
use crate::pack::{LatLon, Projection};
use crate::space::{Rect, Tile};
use anyhow::{Result, ensure};
use glam::DVec2;
use std::collections::BTreeMap;

const SIDE_MAX_M: f64 = 32_000.0;
/// There is at least this much bare land between the area and the city's edge.
const MARGIN_M: f64 = 256.0;
/// Nodes in squares of this side that touch are one settlement.
const CLUSTER_M: f64 = 5000.0;
/// A settlement is stray if it has less than this share of the largest one's nodes, and fewer than so many.
const STRAY_SHARE: f64 = 0.3;
const STRAY_NODES: usize = 5000;

/// Around the origin.
#[derive(Clone, Copy)]
pub struct Area {
    pub rect: Rect,
    /// How far outside it a building is still baked. None is, outside a box that was asked for.
    pub slack_m: f64,
}

fn check(size: DVec2) -> Result<()> {
    ensure!(
        size.max_element() <= SIDE_MAX_M,
        "the area is {:.0} km by {:.0}, and the limit is 32 km a side; choose a part of it with --bbox W,S,E,N",
        size.x / 1e3,
        size.y / 1e3
    );
    Ok(())
}

/// Without `share` of the spots on each side.
fn trimmed_extent(spots: &[DVec2], share: f64) -> Option<Rect> {
    let [xs, zs] = [0, 1].map(|axis| {
        let mut numbers = Vec::from_iter(spots.iter().map(|spot| spot[axis]));
        numbers.sort_by(f64::total_cmp);
        numbers
    });
    let (cut, last) = ((spots.len() as f64 * share) as usize, spots.len().checked_sub(1)?);
    Some(Rect { min: DVec2::new(xs[cut], zs[cut]), max: DVec2::new(xs[last - cut], zs[last - cut]) })
}

/// About one of `places` that is among the rest.
fn projection_among(places: &[LatLon]) -> Option<Projection> {
    let mut places = places.to_vec();
    places.sort_by(|a, b| a.lat.total_cmp(&b.lat));
    places.get(places.len() / 2).copied().map(Projection::new)
}

/// Refuses a sample of a file's nodes if even the bulk of them is over the limit.
pub fn check_bulk(places: &[LatLon]) -> Result<()> {
    let spots =
        projection_among(places).map(|projection| Vec::from_iter(places.iter().map(|&place| projection.spot(place))));
    spots.and_then(|spots| trimmed_extent(&spots, 0.1)).map_or(Ok(()), |extent| check(extent.size()))
}

/// A test of whether one of `spots` is in a settlement, and not astray.
fn settled(spots: &[DVec2]) -> impl Fn(&DVec2) -> bool + use<> {
    let mut counts = BTreeMap::new();
    spots.iter().for_each(|&spot| *counts.entry(Tile::at(spot, CLUSTER_M)).or_insert(0_usize) += 1);
    let mut sizes = BTreeMap::new();
    while let Some(first) = counts.pop_first() {
        let (mut cluster, mut next) = (vec![first], 0);
        while let Some(&(Tile { x, z }, _)) = cluster.get(next) {
            let around = (x - 1..=x + 1).flat_map(|x| (z - 1..=z + 1).map(move |z| Tile { x, z }));
            cluster.extend(around.filter_map(|tile| counts.remove_entry(&tile)));
            next += 1;
        }
        let size: usize = cluster.iter().map(|square| square.1).sum();
        sizes.extend(cluster.into_iter().map(|square| (square.0, size)));
    }
    let least = STRAY_NODES.min((sizes.values().copied().max().unwrap_or(0) as f64 * STRAY_SHARE).ceil() as usize);
    move |&spot| sizes[&Tile::at(spot, CLUSTER_M)] >= least
}

impl Area {
    /// A projection about the middle of the box that holds `corners`, and that box.
    fn between(corners: &[LatLon]) -> (Projection, Rect) {
        // Longitudes are counted from the first, in case the box crosses the 180th meridian.
        let degrees = extent_of(
            corners.iter().map(|at| DVec2::new((at.lon - corners[0].lon + 180.0).rem_euclid(360.0) - 180.0, at.lat)),
        );
        let place = |at: DVec2| LatLon { lat: at.y, lon: (corners[0].lon + at.x + 180.0).rem_euclid(360.0) - 180.0 };
        let projection = Projection::new(place(degrees.centre()));
        (projection, extent_of(degrees.corners().map(|corner| projection.spot(place(corner)))))
    }

    pub fn of_bbox(bbox: &[f64]) -> Result<(Projection, Self)> {
        let (projection, rect) =
            Self::between(&[0, 2].map(|corner| LatLon { lat: bbox[corner + 1], lon: bbox[corner] }));
        check(rect.size()).map(|()| (projection, Self { rect, slack_m: 0.0 }))
    }

    /// From the corners that a file gives, and the nodes of its buildings and its roads. `None` if it has neither.
    pub fn of_map(bounds: &[LatLon], buildings: &[LatLon], roads: &[LatLon]) -> Result<Option<(Projection, Self)>> {
        let Some(rough) = projection_among(&[buildings, roads].concat()) else { return Ok(None) };
        let [mut buildings, mut roads] =
            [buildings, roads].map(|places| Vec::from_iter(places.iter().map(|&place| rough.spot(place))));
        let is_settled = settled(&[&buildings[..], &roads].concat());
        buildings.retain(&is_settled);
        roads.retain(&is_settled);
        // An extract has the whole of each road that it cuts, and some run on for miles.
        let near_roads = trimmed_extent(&roads, 0.01).map(|extent| extent.grown(100.0));
        roads.retain(|&spot| near_roads.is_some_and(|extent| extent.contains(spot)));
        let (spots, slack_m) = ([buildings, roads].concat(), MARGIN_M - 56.0);
        let found = extent_of(spots.iter().copied());
        if !bounds.is_empty() {
            let stated = extent_of(bounds.iter().map(|&corner| rough.spot(corner)));
            let holds_them =
                spots.iter().filter(|&&spot| stated.grown(slack_m).contains(spot)).count() * 10 >= spots.len() * 7;
            // A country's bounds may be mostly sea, and a cut-out may keep those of the whole.
            let is_tight = stated.size().max_element() < 4000.0_f64.max(1.5 * found.size().max_element());
            let (projection, rect) = Self::between(bounds);
            if holds_them && is_tight && check(rect.size()).is_ok() {
                return Ok(Some((projection, Self { rect, slack_m })));
            }
        }
        check(found.size())?;
        let rect = Rect::around(DVec2::ZERO, found.size() / 2.0 + 30.0);
        Ok(Some((Projection::new(rough.place(found.centre())), Self { rect, slack_m })))
    }

    /// The size of the city that holds it, as a recipe has it.
    pub fn size_km(&self) -> f64 {
        ((self.rect.size().max_element() + 2.0 * MARGIN_M) / 2048.0).ceil().min(16.0) * 2.0
    }

    /// All of that city, and a little more.
    pub fn surroundings(&self) -> Rect {
        Rect::around(DVec2::ZERO, DVec2::splat(self.size_km() * 512.0 + MARGIN_M))
    }

    /// As a `bbox`.
    pub fn in_degrees(&self, projection: &Projection) -> Vec<f64> {
        let Rect { min, max } = self.rect;
        let [west, south, east, north] =
            [(min.x, 0.0), (0.0, max.y), (max.x, 0.0), (0.0, min.y)].map(|spot| projection.place(spot.into()));
        [west.lon, south.lat, east.lon, north.lat].map(|degrees| (degrees * 1e6).round() / 1e6).into()
    }
}
