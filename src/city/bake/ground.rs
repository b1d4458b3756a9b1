//! The ground of one level: a sheet that takes its colours from a picture and, at the two fine levels, paving on it.

use super::mesher::{Mesher, fan};
use super::relief::Relief;
use super::sizes::PAVING_ERROR_M;
use crate::city::face::Lighting;
use crate::city::land::{STEP_M, STREET_STEP_M};
use crate::city::things::Things;
use crate::pack::{Group, Layer, Layout, SEA_LEVEL_M, SurfaceKind};
use crate::space::{Grid, Rect, flat, lifted};
use glam::DVec2;

/// The sheet lies this far under the paving, where it closes the hairline cracks between the polygons.
const SUNK_M: f64 = 0.3;
/// A skirt hangs this far, and half a step of its terrain more: a coarser one is less exact, and has coarser neighbours.
const SKIRT_M: f64 = 24.0;
/// The sheet reaches this share of its step under its neighbours, which closes the hairline crack between them.
const FLARE: f64 = 1.0 / 24.0;
const INLAND_STEP_M: f64 = 64.0;
/// Less than the error that every block has for its paving.
const INLAND_ERROR_M: f64 = 1.0;
/// Water that is deeper than this looks like the open sea.
const OPEN_SEA_M: f64 = SEA_LEVEL_M - 6.5;
/// On a beach, an error in height moves the water's edge several times as far.
const SHORE_ERROR_FACTOR: f64 = 4.0;

/// The spacing of a level's terrain.
pub fn step_m(layout: &Layout, level: Layer) -> f64 {
    match level {
        Layer::Geometry => STEP_M,
        Layer::Block | Layer::District => 32.0,
        Layer::Skyline => {
            f64::from((layout.side_m as u32 / 96).next_power_of_two().max(64)).min(layout.tile_m(Layer::District))
        }
        _ => (2.0 * step_m(layout, Layer::Skyline)).min(1024.0),
    }
}

impl Mesher<'_> {
    /// Adds the ground of `area`, which is one child's.
    pub fn ground(&mut self, things: &Things, area: Rect) {
        let mut relief = Relief::new(self.land, area, step_m(self.land.layout(), self.level));
        // Only a shore or a hill needs a district's terrain to be as fine as a block's.
        if self.level == Layer::District {
            let coarse = Relief::new(self.land, area, INLAND_STEP_M);
            let will_do =
                |spot| relief.height(spot) >= 0.0 && (relief.height(spot) - coarse.height(spot)).abs() < INLAND_ERROR_M;
            if relief.spots().all(will_do) {
                relief = coarse;
            }
        }
        if matches!(self.level, Layer::Block | Layer::Geometry) {
            self.paving(things, &relief);
        }
        let coarser = Layer::ALL.into_iter().find(|layer| layer.finer() == Some(self.level));
        if let Some(coarser) = coarser.map(|coarser| self.relief_around(area, coarser)) {
            for spot in relief.spots() {
                let (height_m, coarser_m) = (relief.height(spot), coarser.height(spot));
                let factor = if height_m.min(coarser_m) < 0.0 { SHORE_ERROR_FACTOR } else { 1.0 };
                let error_m = (height_m.max(OPEN_SEA_M) - coarser_m.max(OPEN_SEA_M)).abs();
                self.refines((error_m * factor) as f32, height_m.max(SEA_LEVEL_M));
            }
        }
        let heights = relief.spots().map(|spot| relief.height(spot)).filter(|&height_m| height_m > SEA_LEVEL_M);
        self.land_top_m = heights.chain(self.land_top_m).reduce(f64::max);
        // Where every level has the same flat ground, there is no step to hide.
        let is_flat = [Layer::Geometry, Layer::Skyline, Layer::CoarseSkyline]
            .iter()
            .all(|&level| self.relief_around(area, level).is_level());
        self.sheet(things, &relief, is_flat);
    }

    /// The terrain of a `level`, over the whole squares of it that cover `area`.
    fn relief_around(&self, area: Rect, level: Layer) -> Relief {
        let step_m = step_m(self.land.layout(), level);
        let squares = Grid::covering(area, step_m).tiles().map(|tile| tile.square(step_m));
        Relief::new(self.land, squares.fold(area, |all, square| all.union(&square)), step_m)
    }

    fn paving(&mut self, things: &Things, relief: &Relief) {
        // A block has no retaining walls, so its streets lie on the terrain.
        let streets = (self.level == Layer::Geometry).then(|| Relief::of_streets(self.land, relief.area)).flatten();
        for patch in &things.patches {
            let relief = streets.as_ref().filter(|_| patch.is_street).unwrap_or(relief);
            for corners in relief.lay(patch, things) {
                let heights = || corners.iter().map(|corner| corner.y);
                let (lowest_m, highest_m) = (heights().fold(f64::MAX, f64::min), heights().fold(f64::MIN, f64::max));
                // The sheet is shaded as the same water.
                if highest_m < SEA_LEVEL_M {
                    continue;
                }
                if self.level == Layer::Block {
                    self.refines(PAVING_ERROR_M, highest_m);
                }
                let group = Group::new(self.kind_of(patch.material, Lighting::Ground, lowest_m), false, PAVING_ERROR_M);
                self.triangles(group, fan(self.mesh.vertices.len(), corners.len()).flatten());
                for &corner in &corners {
                    let (spot, look) = (flat(corner), (patch.material, Lighting::Ground, 0));
                    self.vertex((corner, patch.frame.measure(spot)), relief.normal(spot), look);
                }
            }
        }
    }

    /// The most that a street is cut into the terrain around one of its samples.
    fn cut_m(&self, spot: DVec2) -> f64 {
        let ways = [DVec2::ZERO, DVec2::X, DVec2::Y, DVec2::ONE, DVec2::NEG_X, DVec2::NEG_Y, DVec2::NEG_ONE];
        let around = ways.map(|way| spot + way * STREET_STEP_M).into_iter().filter(|_| self.level == Layer::Geometry);
        let cuts_m =
            around.filter_map(|at| self.land.street_sample(at).map(|street_m| self.land.height(at) - street_m));
        cuts_m.fold(0.0, f64::max)
    }

    /// The terrain. Unless it `is_flat`, it has a skirt that hides any step to a neighbour at another level.
    fn sheet(&mut self, things: &Things, relief: &Relief, is_flat: bool) {
        let ([columns, rows], area, material) = (relief.squares(), relief.area, self.land.styles().material("painted"));
        let spot =
            |x: usize, z: usize| area.min + area.size() * DVec2::new(x as f64 / columns as f64, z as f64 / rows as f64);
        let skirt_m = SKIRT_M + step_m(self.land.layout(), self.level) / 2.0;
        let flare_m = FLARE * step_m(self.land.layout(), self.level).min(96.0);
        let flared = |on: DVec2| area.centre() + (on - area.centre()) * area.grown(flare_m).size() / area.size();
        // Each corner is where it is on the terrain, where it is drawn, and how far down.
        let mut quad = |corners: [(DVec2, DVec2, f64); 4]| {
            let heights = corners.map(|(on, ..)| relief.height(on) - SUNK_M);
            let kind = match heights.iter().filter(|&&height_m| height_m < SEA_LEVEL_M).count() {
                0 => SurfaceKind::Painted,
                4 if heights.iter().all(|&height_m| height_m < OPEN_SEA_M) => SurfaceKind::SeaBed,
                4 => SurfaceKind::Water,
                _ => SurfaceKind::Shore,
            };
            let [a, b, c, d] =
                corners.map(|(on, at, down_m)| (lifted(at, relief.height(on) - down_m - self.cut_m(on)), on));
            let faces = [vec![a, c, b], vec![a, d, c]].into_iter().flat_map(|face| match self.level {
                Layer::Geometry | Layer::Block => things.carve(face, true),
                _ => vec![face],
            });
            for face in Vec::from_iter(faces) {
                let group = Group::new(kind, kind == SurfaceKind::Painted, f32::INFINITY);
                self.triangles(group, fan(self.mesh.vertices.len(), face.len()).flatten());
                for (position, on) in face {
                    self.vertex((position, DVec2::ZERO), relief.normal(on), (material, Lighting::Ground, 0));
                }
            }
        };
        for (x, z) in (0..rows).flat_map(|z| (0..columns).map(move |x| (x, z))) {
            let corners = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(dx, dz)| spot(x + dx, z + dz));
            quad(corners.map(|on| (on, if is_flat { flared(on) } else { on }, SUNK_M)));
        }
        let (north, east) = ((0..columns).map(|x| spot(x, 0)), (0..rows).map(|z| spot(columns, z)));
        let (south, west) = ((1..=columns).rev().map(|x| spot(x, rows)), (0..=rows).rev().map(|z| spot(0, z)));
        let edge = Vec::from_iter(north.chain(east).chain(south).chain(west).filter(|_| !is_flat));
        // The bed of the open sea is not drawn, so a skirt that hung below it would show through the water.
        let hem = |on: DVec2| {
            let height_m = relief.height(on);
            (on, flared(on), if height_m > SEA_LEVEL_M { skirt_m.min(height_m - OPEN_SEA_M) } else { SKIRT_M })
        };
        for &[here, next] in edge.array_windows() {
            quad([(here, here, SUNK_M), hem(here), hem(next), (next, next, SUNK_M)]);
        }
    }
}
