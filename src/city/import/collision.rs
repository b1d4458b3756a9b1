//! A model as something to hit.

use super::Placed;
use super::simplify::reduce;
use crate::model::Surface;
use crate::pack::ImportedVertex;
use glam::DVec3;

const ERROR_M: f64 = 0.05;
const BYTES_MAX: usize = 1 << 20;
/// Cutting one model's collision stops at this many triangles.
const PIECES_MAX: usize = 100_000;

impl Placed {
    /// Its triangles are cut small so that each can go to the cell under it. A large model's ground then arrives as
    /// any other does, and not only once its middle is near.
    pub(super) fn collision(&self, longest_m: f64) -> Vec<[DVec3; 3]> {
        let mut whole = [Surface::default()];
        for surface in &self.asset.surfaces {
            let first = whole[0].vertices.len() as u32;
            whole[0].indices.extend(surface.indices.iter().map(|index| first + index));
            whole[0]
                .vertices
                .extend(surface.vertices.iter().map(|v| ImportedVertex { position: v.position, ..Default::default() }));
        }
        whole[0].weld();
        reduce(&mut whole, (ERROR_M / self.scale) as f32, BYTES_MAX);
        let corners = |triangle: &[u32; 3]| triangle.map(|index| self.place(&whole[0].vertices[index as usize]));
        let (mut open, mut small) =
            (std::collections::VecDeque::from_iter(whole[0].indices.as_chunks().0.iter().map(corners)), Vec::new());
        while let Some(mut corners) = open.pop_front() {
            let side_m = |first: usize| corners[first].distance(corners[(first + 1) % 3]);
            let longest = (0..3).max_by(|&a, &b| side_m(a).total_cmp(&side_m(b))).unwrap_or(0);
            let cut = side_m(longest) > longest_m && open.len() + small.len() < PIECES_MAX;
            corners.rotate_left(longest);
            let [a, b, c] = corners;
            if cut {
                open.extend([[a, a.midpoint(b), c], [a.midpoint(b), b, c]]);
            } else if (b - a).cross(c - a).length() > 1e-6 {
                small.push(corners);
            }
        }
        small
    }
}
