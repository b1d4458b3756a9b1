//! The lines that roads may follow: a grid that is square downtown, bends more the farther out it goes, and
//! curls in the suburbs.

use crate::city::random::{Seed, ease};
use crate::pack::RoadKind;
use crate::space::{Rect, Tile};
use glam::DVec2;

/// How far the lattice runs past the city's bounds, so that it covers them however it bends.
const MARGIN_M: f64 = 320.0;
const RIVER_ROW_M: f64 = 200.0;
/// Outside the highway, each square of this side is twisted about its middle, by up to this angle.
const CURL_M: f64 = 960.0;
const CURL: f64 = 0.62;

/// A crossing of two lines, by their numbers from the west and from the north.
pub type Crossing = [usize; 2];

pub struct Lattice {
    seed: Seed,
    half_m: f64,
    /// Where the lines are before they are bent, on x and on z.
    lines: [Vec<f64>; 2],
    pub downtown: DVec2,
    /// The river runs between this line of z and the next.
    pub river_row: usize,
    /// The lines that the highway follows: on each axis, the lower and the higher.
    pub ring: [[usize; 2]; 2],
}

impl Lattice {
    pub fn new(seed: Seed, half_m: f64) -> Self {
        let mut rng = seed.of("lattice").rng(0);
        let downtown = DVec2::new(rng.between([-0.06, 0.06]), rng.between([-0.16, -0.12])) * half_m;
        let river_z = downtown.y + 90.0 + 0.13 * half_m;
        let mut lay = |spacing_m: [f64; 2], wide_at: f64| {
            let mut lines = vec![-half_m - MARGIN_M];
            while let Some(&last) = lines.last().filter(|&&last| last < half_m + MARGIN_M) {
                let step_m = rng.between(spacing_m);
                lines.push(last + if (last..last + step_m).contains(&wide_at) { RIVER_ROW_M } else { step_m });
            }
            lines
        };
        let lines = [lay([104.0, 136.0], f64::MAX), lay([88.0, 116.0], river_z)];
        let after = |axis: usize, at: f64| lines[axis].partition_point(|&line| line <= at);
        let river_row = after(1, river_z) - 1;
        let reach_m = 200.0 + 0.3 * half_m;
        let south = after(1, downtown.y + reach_m * 1.1).max(river_row + 3);
        let ring = [[after(0, -reach_m) - 1, after(0, reach_m)], [after(1, downtown.y - reach_m * 0.8), south]];
        Self { seed: seed.of("bend"), half_m, lines, downtown, river_row, ring }
    }

    pub fn count(&self) -> [usize; 2] {
        [self.lines[0].len(), self.lines[1].len()]
    }

    /// A twist keeps every area as it is, so no parcel is squeezed.
    fn curled(&self, spot: DVec2) -> DVec2 {
        let square = Tile::at(spot - self.downtown, CURL_M);
        let middle = square.square(CURL_M).centre() + self.downtown;
        let corner = |end: usize| DVec2::new(self.lines[0][self.ring[0][end]], self.lines[1][self.ring[1][end]]);
        let from_river_m = (middle.y - self.lines[1][self.river_row] - RIVER_ROW_M / 2.0).abs() - RIVER_ROW_M / 2.0;
        let radius_m =
            Rect { min: corner(0), max: corner(1) }.distance(middle).min(from_river_m).clamp(1.0, CURL_M / 2.0);
        let way = if (square.x + square.z) % 2 == 0 { 1.0 } else { -1.0 };
        let angle = way * CURL * ease(0.2, 0.5, radius_m / CURL_M) * ease(radius_m, 0.0, spot.distance(middle));
        if angle == 0.0 { spot } else { middle + DVec2::from_angle(angle).rotate(spot - middle) }
    }

    /// Whether the parcel south-east of `crossing` lies well outside the highway.
    pub fn is_outlying(&self, crossing: Crossing) -> bool {
        (0..2).any(|axis| crossing[axis] + 2 < self.ring[axis][0] || crossing[axis] > self.ring[axis][1] + 1)
    }

    pub fn spot(&self, [x, z]: Crossing) -> DVec2 {
        let straight = self.curled(DVec2::new(self.lines[0][x], self.lines[1][z]));
        let out_m = straight.distance(self.downtown) - 0.12 * self.half_m;
        let bend = |size_m: f64| {
            let way = DVec2::new(self.seed.noise(straight / size_m), self.seed.noise(straight / size_m + 50.0));
            way * ease(0.0, size_m, out_m)
        };
        straight + bend(760.0) * 62.0 + bend(1700.0) * 230.0
    }

    /// The crossing north-west of where `spot` would be if nothing bent.
    pub fn crossing_near(&self, spot: DVec2) -> Crossing {
        [0, 1].map(|axis| self.lines[axis].partition_point(|&line| line <= spot[axis]).max(1) - 1)
    }

    /// The middle of the river, from west to east.
    pub fn river(&self) -> Vec<DVec2> {
        let middle = |x| self.spot([x, self.river_row]).midpoint(self.spot([x, self.river_row + 1]));
        (0..self.count()[0]).map(middle).collect()
    }

    /// The crossings under the highway, clockwise from the north-west corner.
    pub fn ring_crossings(&self) -> Vec<Crossing> {
        let [[west, east], [north, south]] = self.ring;
        let (top, right) = ((west..east).map(|x| [x, north]), (north..south).map(|z| [east, z]));
        let (bottom, left) =
            ((west + 1..=east).rev().map(|x| [x, south]), (north + 1..=south).rev().map(|z| [west, z]));
        top.chain(right).chain(bottom).chain(left).collect()
    }

    /// Whether the diagonal avenue cuts the square south-east of `crossing`. It runs north-west from downtown.
    pub fn is_cut(&self, [x, z]: Crossing) -> bool {
        let [centre_x, centre_z] = self.crossing_near(self.downtown);
        x < centre_x && centre_x - x == centre_z.wrapping_sub(z) && x > self.ring[0][0] && z > self.ring[1][0]
    }

    /// The kind of road between two neighbouring crossings, if it is built.
    pub fn kind(&self, from: Crossing, to: Crossing) -> RoadKind {
        let Some(axis) = (0..2).find(|&axis| from[axis] == to[axis]) else { return RoadKind::Avenue };
        let (line, [low, high]) = (from[axis], self.ring[1 - axis]);
        let in_ring = [from, to].iter().all(|end| (low..=high).contains(&end[1 - axis]));
        let on_bank = axis == 1 && (self.river_row..=self.river_row + 1).contains(&line);
        let from_centre = line.abs_diff(self.crossing_near(self.downtown)[axis]);
        if self.ring[axis].contains(&line) && in_ring {
            RoadKind::Boulevard
        } else if from_centre % 4 == 0 || on_bank {
            RoadKind::Avenue
        } else if from_centre % 2 == 1 && self.seed.rng(from[0].min(to[0]) * 4096 + from[1].min(to[1])).chance(0.2) {
            RoadKind::Alley
        } else {
            RoadKind::Street
        }
    }
}
