//! The plain ground under a set. It is flat under one that has ground of its own, and else follows the feet of its buildings.

use super::sample::Sample;
use crate::pack::{ImportedData, ImportedMaterial, ImportedVertex, SEA_LEVEL_M};
use crate::space::{Grid, Rect, Tile, lifted};
use glam::{DVec2, Vec3, Vec3Swizzles};

/// sRGB.
pub const COLOUR: [u8; 3] = [124, 138, 104];
/// Along a side.
const SQUARES: usize = 64;
/// Past the area, its edges are drawn out to here.
const HORIZON_M: f64 = 1e5;
/// It has a faint chequer with squares of this size, so that speed and height can be seen.
const CHEQUER_M: f64 = 16.0;
/// A flat one lies this share of a set's height under its sample, whose coarse tiles may not go as low as the rest.
const CLEARANCE: f64 = 0.02;

pub struct Plain {
    area: Rect,
    squares: usize,
    /// At the corners of its squares, row by row from the north-west.
    heights_m: Vec<f32>,
}

/// The squares of one that is not flat.
pub fn grid(area: Rect) -> Grid {
    Grid::covering(area, area.size().x / SQUARES as f64)
}

impl Plain {
    pub fn under(sample: &Sample, area: Rect) -> Self {
        let (feet, least_m) = (Vec::from_iter(sample.feet.iter().flatten()), SEA_LEVEL_M + 0.5);
        if feet.is_empty() || sample.has_own_ground() {
            let bounds = sample.bounds.filter(|_| sample.is_of_all);
            let height_m = bounds.map_or(0.0, |own| own.min.y - CLEARANCE * (own.max.y - own.min.y));
            return Self { area, squares: 1, heights_m: vec![height_m.max(0.0) as f32; 4] };
        }
        let mut plain = Self { area, squares: SQUARES, heights_m: Vec::new() };
        // Shepard's method, with weights that fall off quickly enough for a hill to keep its shape.
        let height_m = |spot: DVec2| {
            let weight =
                |foot: &Vec3| (foot.xz().as_dvec2().distance_squared(spot) + plain.step_m().powi(2) / 4.0).powi(-2);
            let sums: DVec2 = feet.iter().map(|foot| DVec2::new(foot.y.into(), 1.0) * weight(foot)).sum();
            (sums.x / sums.y).max(least_m) as f32
        };
        plain.heights_m =
            (0..=SQUARES).flat_map(|z| (0..=SQUARES).map(move |x| [x, z])).map(|at| height_m(plain.spot(at))).collect();
        plain
    }

    fn step_m(&self) -> f64 {
        self.area.size().x / self.squares as f64
    }

    fn spot(&self, corner: [usize; 2]) -> DVec2 {
        self.area.min + DVec2::from(corner.map(|index| index as f64)) * self.step_m()
    }

    fn at_corner(&self, [x, z]: [usize; 2]) -> f32 {
        self.heights_m[z.min(self.squares) * (self.squares + 1) + x.min(self.squares)]
    }

    pub fn height_m(&self, spot: DVec2) -> f64 {
        let at = (self.area.nearest(spot) - self.area.min) / self.step_m();
        let ([x, z], share) = (at.to_array().map(|index| index as usize), at.fract());
        let [own, east, south, far] =
            [[x, z], [x + 1, z], [x, z + 1], [x + 1, z + 1]].map(|at| f64::from(self.at_corner(at)));
        // Each square is two triangles, which meet from its north-east corner to its south-west one.
        match share.element_sum() <= 1.0 {
            true => own + (east - own) * share.x + (south - own) * share.y,
            false => far + (south - far) * (1.0 - share.x) + (east - far) * (1.0 - share.y),
        }
    }

    /// Its lowest and its highest, in a square that lies within one of its own.
    pub fn range_m(&self, square: Rect) -> [f32; 2] {
        let heights_m = square.corners().map(|corner| self.height_m(corner) as f32);
        [heights_m.into_iter().fold(f32::MAX, f32::min) - 0.1, heights_m.into_iter().fold(f32::MIN, f32::max) + 0.1]
    }

    /// Over one cell, from its corner.
    pub fn triangles(&self, cell: Tile, cell_m: f64) -> [[Vec3; 3]; 2] {
        let square = cell.square(cell_m);
        let [own, east, far, south] =
            square.corners().map(|spot| lifted(spot - square.min, self.height_m(spot)).as_vec3());
        [[own, south, east], [east, south, far]]
    }

    /// Of itself and of its mesh.
    pub fn bytes(&self) -> u64 {
        let (vertices, squares) = ((self.squares + 3).pow(2), (self.squares + 2).pow(2));
        (size_of_val(&self.heights_m[..]) + vertices * size_of::<ImportedVertex>() + squares * 24) as u64
    }

    pub fn mesh(&self) -> ImportedData {
        let along = (0..=self.squares).map(|index| self.spot([index; 2]).x);
        let lines_m = Vec::from_iter([-HORIZON_M].into_iter().chain(along).chain([HORIZON_M]));
        let vertex = |spot: DVec2| {
            let rise_m =
                |way: DVec2| self.height_m(spot + way * self.step_m()) - self.height_m(spot - way * self.step_m());
            let normal =
                glam::DVec3::new(-rise_m(DVec2::X), 2.0 * self.step_m(), -rise_m(DVec2::Y)).normalize() * 127.0;
            ImportedVertex {
                position: lifted(spot, self.height_m(spot)).as_vec3().into(),
                normal: [normal.x as i8, normal.y as i8, normal.z as i8, 0],
                uv: (spot / CHEQUER_M / 2.0).as_vec2().into(),
                colour: [COLOUR[0], COLOUR[1], COLOUR[2], 255],
                material: 0,
            }
        };
        let across = lines_m.len() as u32;
        let firsts = (0..across - 1).flat_map(|z| (0..across - 1).map(move |x| z * across + x));
        let [light, dark, mean] = [255, 245, 250].map(|grey| [grey, grey, grey, 255]);
        ImportedData {
            vertices: lines_m
                .iter()
                .flat_map(|&z| lines_m.iter().map(move |&x| DVec2::new(x, z)))
                .map(vertex)
                .collect(),
            indices: firsts.flat_map(|first| [0, across, 1, 1, across, across + 1].map(|by| first + by)).collect(),
            materials: vec![ImportedMaterial { size: [2, 2], flags: ImportedMaterial::NEAREST, ..Default::default() }],
            texels: vec![light, dark, dark, light, mean],
        }
    }
}
