//! The ground of a town: its measured heights, cut by its shores, and eased under its roads.

use super::cover::Use;
use super::elevation::Elevation;
use super::features::{Features, Footing};
use super::grid::Grid;
use super::index::Index;
use super::piers::{Pier, Piers};
use super::roads::Network;
use super::shore::{self, FAR_M};
use crate::city::land::{SEA_BED_M, STEP_M};
use crate::city::polygon::{Polygon, Region, sides};
use crate::city::random::{Seed, ease};
use crate::pack::SEA_LEVEL_M;
use crate::space::Rect;
use anyhow::Result;
use glam::DVec2;

const SHORE_SLOPE: f64 = 0.25;
/// Water that is at least this wide, and lies no higher than this, is lowered to the sea's level and is real water.
const WIDE_M: f64 = 18.0;
const LOW_M: f32 = 6.0;
/// The steepest that the ground under a road may be, each way.
const ROAD_SLOPE_MAX: f32 = 0.2;
/// A town with a coast ends in a beach, at least this far from the city's edge. It wanders in from there, but keeps this
/// far from the map's area.
const BEACH_M: f64 = 90.0;
const OUTSKIRTS_M: f64 = 140.0;

pub struct Terrain {
    pub heights_m: Grid<f32>,
    /// Negative in the water.
    pub shore_m: Grid<f32>,
    pub datum_m: f64,
    pub has_coast: bool,
}

/// The height of the bank at a distance inland.
fn bank_m(shore_m: f64) -> f64 {
    (SEA_LEVEL_M + shore_m * SHORE_SLOPE).clamp(SEA_BED_M, 0.0)
}

/// Moves each of `samples` half-way to the mean of its neighbours.
fn smooth(heights_m: &mut Grid<f32>, samples: impl Iterator<Item = usize>) {
    let eased = samples.map(|number| {
        let (sum_m, count) =
            heights_m.neighbours(number).fold((0.0, 0.0), |sum, other| (sum.0 + heights_m.values[other], sum.1 + 1.0));
        (number, heights_m.values[number].midpoint(sum_m / count))
    });
    Vec::from_iter(eased).into_iter().for_each(|(number, height_m)| heights_m.values[number] = height_m);
}

/// The heights within `polygon`, lowest first, with their samples. It looks at no more than about `most` samples.
fn heights_in(heights_m: &Grid<f32>, polygon: &Polygon, reach_m: f64, most: usize) -> Vec<(f32, usize)> {
    let samples = || heights_m.within(&polygon.extent().grown(reach_m));
    let inside = samples()
        .step_by(samples().count() / most + 1)
        .filter(|&number| polygon.signed_distance(heights_m.spot(number)) < reach_m);
    let mut found = Vec::from_iter(inside.map(|number| (heights_m.values[number], number)));
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    found
}

impl Terrain {
    /// With no `elevation` it is flat. Water that is lowered becomes [`Use::Bed`] in `features`.
    pub fn new(
        city: Rect,
        elevation: Option<Elevation>,
        features: &mut Features,
        buildings: &Index<Footing>,
        network: &Network,
        piers: &Piers,
    ) -> Result<Self> {
        let (area, coast) = (features.area.rect, &features.coast);
        let lines = Vec::from_iter(coast.lines.iter().map(|line| shore::run_on(line, &area)));
        let edges = lines.iter().flat_map(|line| line.array_windows().map(|&[from, to]| (from, to)));
        let on_the_ground = || network.on_the_ground().filter(|own| !piers.hold(own.0));
        let dry = Vec::from_iter(
            buildings
                .all
                .iter()
                .map(|building| building.polygon.0[0][0])
                .filter(|&spot| !piers.hold(spot))
                .chain(on_the_ground().map(|own| own.0)),
        );
        let shore_m = shore::distances(city, edges.chain(coast.rings.iter().flat_map(|ring| sides(ring))), &dry);
        let has_coast = shore_m.values.iter().any(|&distance_m| distance_m < 0.0);
        let mut terrain = Self { heights_m: Grid::new(city, 0.0), shore_m, datum_m: -SEA_LEVEL_M, has_coast };
        let is_flat = elevation.is_none();
        if let Some(elevation) = elevation {
            let ponds = features.covers.iter().filter(|cover| cover.kind == Use::Pond).map(|cover| &cover.polygon);
            let ponds = Index::new(ponds.collect(), |pond| pond.extent());
            let is_in_pond = |spot| ponds.near(&Rect::around(spot, DVec2::ZERO)).any(|(_, pond)| pond.contains(spot));
            elevation.check_cover(&area, |spot| terrain.shore_m.at(spot) < STEP_M as f32 || is_in_pond(spot))?;
            terrain.take_heights(elevation.heights_m, &area);
        }
        terrain.add_waters(features);
        terrain.cut_shores(&area);
        terrain.grade(on_the_ground(), is_flat);
        // Rounded so that level ground is exactly level, and can be one polygon.
        terrain.heights_m.values.iter_mut().for_each(|height_m| *height_m = (*height_m * 256.0).round() / 256.0);
        Ok(terrain)
    }

    /// How far inside the land's outer edge `spot` is.
    fn edge_m(&self, spot: DVec2, area: &Rect) -> f64 {
        let inside_m = (self.heights_m.area.size() / 2.0 - spot.abs()).min_element() - BEACH_M;
        let spare_m =
            (inside_m + area.distance(spot) - OUTSKIRTS_M).max(0.0) * ease(0.0, OUTSKIRTS_M, area.distance(spot));
        let share = 0.45 + 0.4 * Seed(0).noise(spot / 420.0) + 0.12 * Seed(1).noise(spot / 130.0);
        inside_m - f64::from(self.has_coast) * spare_m * share
    }

    /// Outside `area` the land sinks toward the city's edge, to meet what is drawn round it.
    fn take_heights(&mut self, measured: Grid<f32>, area: &Rect) {
        let count = measured.values.len();
        self.heights_m = measured;
        self.heights_m.fill(f32::is_nan);
        (0..4).for_each(|_| smooth(&mut self.heights_m, 0..count));
        if !self.has_coast {
            self.datum_m =
                self.heights_m.within(area).map(|number| self.heights_m.values[number]).fold(f32::MAX, f32::min).into();
        }
        for number in 0..count {
            let spot = self.heights_m.spot(number);
            let edge_m = self.edge_m(spot, area).max(0.0);
            let share = ease(0.0, 1.0, edge_m / (edge_m + area.distance(spot)).max(1.0));
            self.heights_m.values[number] =
                ((f64::from(self.heights_m.values[number]) - self.datum_m).max(0.0) * share) as f32;
        }
    }

    fn add_waters(&mut self, features: &mut Features) {
        for water in features.covers.iter_mut().filter(|cover| cover.kind == Use::Pond) {
            let inside = heights_in(&self.heights_m, &water.polygon, STEP_M / 2.0, 400);
            let Some(&(middle_m, _)) = inside.get(inside.len() / 2) else { continue };
            if middle_m < LOW_M && water.polygon.thickness_m() > WIDE_M {
                water.kind = Use::Bed;
            } else if middle_m > 0.0 && inside[inside.len() * 3 / 4].0 - inside[inside.len() / 4].0 < LOW_M {
                // It is a lake, and not a river that runs downhill.
                let lake = heights_in(&self.heights_m, &water.polygon, STEP_M, usize::MAX);
                lake.into_iter().for_each(|(_, number)| self.heights_m.values[number] = middle_m);
            }
        }
        let beds = features.covers.iter().filter(|cover| cover.kind == Use::Bed).map(|cover| cover.polygon.clone());
        let waters = beds.collect::<Region>().merged();
        let inland = shore::distances(self.shore_m.area, waters.iter().flat_map(Polygon::sides), &[]);
        self.shore_m.values.iter_mut().zip(inland.values).for_each(|(sea_m, inland_m)| *sea_m = sea_m.min(inland_m));
    }

    fn cut_shores(&mut self, area: &Rect) {
        for number in 0..self.heights_m.values.len() {
            let beach_m = if self.has_coast { self.edge_m(self.heights_m.spot(number), area) } else { f64::MAX };
            let shore_m = f64::from(self.shore_m.values[number]).min(beach_m);
            let height_m = &mut self.heights_m.values[number];
            *height_m = (bank_m(shore_m)
                + f64::from(*height_m) * ease(-SEA_LEVEL_M / SHORE_SLOPE, FAR_M.into(), shore_m))
                as f32;
        }
    }

    /// Keeps roads dry, and takes the bumps and the steepest slopes out from under them. `roads` are spots along them,
    /// each with its half width.
    fn grade(&mut self, roads: impl Iterator<Item = (DVec2, f64)>, is_flat: bool) {
        let (heights_m, mut is_road) = (&mut self.heights_m, Grid::new(self.shore_m.area, false));
        for (spot, half_m) in roads {
            is_road
                .within(&Rect::around(spot, DVec2::splat(half_m + STEP_M / 2.0)))
                .for_each(|number| is_road.values[number] = true);
        }
        let samples = Vec::from_iter((0..is_road.values.len()).filter(|&number| is_road.values[number]));
        for round in 0..if is_flat { 0 } else { 120 } {
            for (number, other) in
                samples.iter().flat_map(|&number| is_road.neighbours(number).map(move |other| (number, other)))
            {
                let excess_m = heights_m.values[number] - heights_m.values[other] - ROAD_SLOPE_MAX * STEP_M as f32;
                if is_road.values[other] && excess_m > 0.0 {
                    heights_m.values[number] -= excess_m / 2.0;
                    heights_m.values[other] += excess_m / 2.0;
                }
            }
            if round % 12 == 0 {
                smooth(heights_m, samples.iter().copied());
            }
        }
        samples.into_iter().for_each(|number| heights_m.values[number] = heights_m.values[number].max(0.0));
    }

    /// Puts the shores back where grading has buried them. The streets keep their heights, and stand on walls there.
    pub fn restore_shores(&mut self) {
        for (height_m, &shore_m) in self.heights_m.values.iter_mut().zip(&self.shore_m.values) {
            if bank_m(shore_m.into()) < 0.0 {
                *height_m = height_m.min((bank_m(shore_m.into()) as f32 * 256.0).round() / 256.0);
            }
        }
    }

    /// Takes away the bank under and before quays, so that the water's edge is theirs and not the samples'.
    pub fn dredge(&mut self, quays: &[Pier]) {
        for Pier { polygon, .. } in quays {
            for number in Vec::from_iter(self.heights_m.within(&polygon.extent().grown(STEP_M))) {
                let is_bank = self.heights_m.values[number] < -0.3;
                if is_bank && polygon.signed_distance(self.heights_m.spot(number)) < STEP_M {
                    self.heights_m.values[number] = SEA_BED_M as f32;
                }
            }
        }
    }

    pub fn sample(&self, spot: DVec2) -> f64 {
        self.heights_m.at(spot).into()
    }

    pub fn height(&self, spot: DVec2) -> f64 {
        self.heights_m.between(spot)
    }

    /// From `spot` to the water's edge. It is negative in the water, and exact only near the edge.
    pub fn inland_m(&self, spot: DVec2) -> f64 {
        self.shore_m.between(spot)
    }

    /// The lowest and the highest ground at `spots`.
    pub fn range_m(&self, spots: impl IntoIterator<Item = DVec2>) -> [f64; 2] {
        spots
            .into_iter()
            .map(|spot| self.height(spot))
            .fold([f64::MAX, f64::MIN], |[low, high], own| [low.min(own), high.max(own)])
    }
}
