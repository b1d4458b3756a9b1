//! The terrain under one tile, sampled at one level's spacing, and ground laid over it.

use crate::city::convex::Convex;
use crate::city::land::{Land, STREET_STEP_M, between_samples};
use crate::city::things::{Patch, Things};
use crate::space::{Grid, Rect, lifted};
use glam::{DVec2, DVec3};

pub struct Relief {
    pub area: Rect,
    step_m: f64,
    steps: [usize; 2],
    /// Row by row, with a border of one sample for the slopes.
    heights: Vec<f64>,
    level: bool,
    /// A square that is twisted by no more than this counts as flat.
    twist_max_m: f64,
}

impl Relief {
    pub fn new(land: &dyn Land, area: Rect, step_m: f64) -> Self {
        Self::sampled(area, step_m, |spot| land.sample(spot))
    }

    /// The streets' own surface, if they have one.
    pub fn of_streets(land: &dyn Land, area: Rect) -> Option<Self> {
        land.street_sample(area.min)?;
        let height_m = |spot| land.street_sample(spot).unwrap_or_default();
        Some(Self { twist_max_m: 0.04, ..Self::sampled(area, STREET_STEP_M, height_m) })
    }

    fn sampled(area: Rect, step_m: f64, height_m: impl Fn(DVec2) -> f64) -> Self {
        let steps = (area.size() / step_m).to_array().map(|steps| steps as usize);
        let sample = |x: usize, z: usize| height_m(area.min + (DVec2::new(x as f64, z as f64) - 1.0) * step_m);
        let heights: Vec<_> = (0..steps[1] + 3).flat_map(|z| (0..steps[0] + 3).map(move |x| sample(x, z))).collect();
        Self {
            area,
            step_m,
            steps,
            level: heights.iter().all(|&height| height == heights[0]),
            heights,
            twist_max_m: 0.0,
        }
    }

    /// The sample at a grid point, counted from the border.
    fn sample(&self, x: usize, z: usize) -> f64 {
        self.heights[z * (self.steps[0] + 3) + x]
    }

    fn between(&self, spot: DVec2, value: impl Fn(usize, usize) -> f64) -> f64 {
        let at = (self.area.nearest(spot) - self.area.min) / self.step_m;
        let [x, z] = [0, 1].map(|axis| (at[axis] as usize).min(self.steps[axis] - 1));
        between_samples(at - DVec2::new(x as f64, z as f64), |dx, dz| value(x + dx + 1, z + dz + 1))
    }

    pub fn height(&self, spot: DVec2) -> f64 {
        self.between(spot, |x, z| self.sample(x, z))
    }

    pub fn normal(&self, spot: DVec2) -> DVec3 {
        let west = self.between(spot, |x, z| self.sample(x - 1, z) - self.sample(x + 1, z));
        let north = self.between(spot, |x, z| self.sample(x, z - 1) - self.sample(x, z + 1));
        DVec3::new(west, 2.0 * self.step_m, north).normalize()
    }

    pub fn is_level(&self) -> bool {
        self.level
    }

    /// Where its samples are.
    pub fn spots(&self) -> impl Iterator<Item = DVec2> {
        let row = move |z: usize| {
            (0..=self.steps[0]).map(move |x| self.area.min + DVec2::new(x as f64, z as f64) * self.step_m)
        };
        (0..=self.steps[1]).flat_map(row)
    }

    /// The number of squares along each side that its shape needs.
    pub fn squares(&self) -> [usize; 2] {
        if self.level { [1, 1] } else { self.steps }
    }

    /// Cuts the part of `outline` that is over the tile into pieces that are each over one plane of the terrain.
    fn drape(&self, outline: &Convex) -> Vec<Convex> {
        let inside = outline.within(&self.area);
        if self.level || inside.is_empty() {
            return Vec::from_iter((!inside.is_empty()).then_some(inside));
        }
        let mut pieces = Vec::new();
        for tile in Grid::covering(self.area, self.step_m).within(inside.extent()).tiles() {
            let square = tile.square(self.step_m);
            let (piece, [a, b, c, d]) = (inside.within(&square), square.corners().map(|corner| self.height(corner)));
            if (a + c - b - d).abs() <= self.twist_max_m {
                pieces.push(piece);
            } else {
                pieces.extend([1.0, -1.0].map(|side| piece.cut(square.min, DVec2::new(side, -side))));
            }
        }
        pieces.retain(|piece| !piece.is_empty());
        pieces
    }

    /// The faces of a patch that is laid on it, less the hollows of `things`. Each is anticlockwise as seen from above.
    pub fn lay(&self, patch: &Patch, things: &Things) -> Vec<Vec<DVec3>> {
        let corner = |&spot: &DVec2| {
            (lifted(spot, self.height(spot) + patch.lift.0 + patch.lift.1 * patch.frame.measure(spot).x), DVec2::ZERO)
        };
        let pieces = self.drape(&patch.outline).into_iter();
        let faces = pieces.flat_map(|piece| things.carve(piece.0.iter().rev().map(corner).collect(), true));
        faces.map(|corners| corners.into_iter().map(|corner| corner.0).collect()).collect()
    }
}
