//! How far each sample of the terrain is from the water's edge.
//!
//! A coast is open where the extract ends, and has gaps, so it is never closed into a polygon. Samples beside it take
//! their side from it, and each stretch of ground between shores takes the side that its borders agree on.

use super::grid::Grid;
use crate::city::convex::extent_of;
use crate::space::{Rect, nearest_on_line};
use glam::DVec2;

/// Distances are exact up to this, and it stands for any that is larger.
pub const FAR_M: f32 = 48.0;
/// The share of a stretch's border that must agree.
const MAJORITY: f64 = 0.85;

/// A line that ends near the edge of `area` or beyond it, run on from there to outside the city.
pub fn run_on(line: &[DVec2], area: &Rect) -> Vec<DVec2> {
    let beyond = |end: DVec2| {
        let outside_m = (end - area.centre()).abs() - area.size() / 2.0;
        let axis = if outside_m.x > outside_m.y { DVec2::X } else { DVec2::Y };
        (outside_m.max_element() > -60.0).then(|| end + axis * (end - area.centre()).signum() * 40_000.0)
    };
    beyond(line[0]).into_iter().chain(line.iter().copied()).chain(beyond(line[line.len() - 1])).collect()
}

/// Negative in the water, which is on the right of each of `edges`. Where they leave it in doubt, it is dry near `dry`.
pub fn distances(city: Rect, edges: impl Iterator<Item = (DVec2, DVec2)>, dry: &[DVec2]) -> Grid<f32> {
    // Of two edges that meet at the nearest spot, the one that the sample is more squarely beside is right about its side.
    let mut nearest = Grid::new(city, (FAR_M, 0.0_f32));
    for (from, to) in edges.filter(|&(from, to)| from != to && city.grown(FAR_M.into()).meets_segment(from, to)) {
        let (steps, way) = ((from.distance(to) / 128.0).ceil(), (to - from).normalize());
        let pieces = (0..steps as u32)
            .map(|step| extent_of([0.0, 1.0].map(|end| from.lerp(to, (f64::from(step) + end) / steps))));
        for piece in pieces.filter_map(|piece| piece.grown(FAR_M.into()).overlap(&city)) {
            for number in nearest.within(&piece) {
                let spot = nearest.spot(number);
                let own = (nearest_on_line(from, to, spot).distance(spot) as f32, way.perp_dot(spot - from) as f32);
                let best = &mut nearest.values[number];
                if own.0 < best.0 - 1e-3 || (own.0 < best.0 + 1e-3 && own.1.abs() > best.1.abs()) {
                    *best = own;
                }
            }
        }
    }
    let mut distances = Grid::new(city, f32::NAN);
    for (distance_m, &(length_m, aside_m)) in
        distances.values.iter_mut().zip(&nearest.values).filter(|own| own.1.0 < FAR_M)
    {
        *distance_m = if aside_m > 0.0 { -length_m } else { length_m };
    }
    settle_stretches(&mut distances, dry);
    distances
}

fn settle_stretches(distances: &mut Grid<f32>, dry: &[DVec2]) {
    let (mut is_seen, mut dry_spots) = (Grid::new(distances.area, false), Grid::new(distances.area, 0_u32));
    for &spot in dry {
        let number = dry_spots.number(spot);
        dry_spots.values[number] += 1;
    }
    for first in 0..distances.values.len() {
        if !distances.values[first].is_nan() || std::mem::replace(&mut is_seen.values[first], true) {
            continue;
        }
        let (mut stretch, mut next, mut votes) = (vec![first], 0, [0.0; 2]);
        while let Some(&number) = stretch.get(next) {
            for other in distances.neighbours(number) {
                match distances.values[other] {
                    distance_m if !distance_m.is_nan() => votes[usize::from(distance_m < 0.0)] += 1.0,
                    _ => stretch.extend((!std::mem::replace(&mut is_seen.values[other], true)).then_some(other)),
                }
            }
            next += 1;
        }
        let [dry_votes, wet_votes] = votes.map(|own| own >= MAJORITY * (votes[0] + votes[1]));
        let is_built_on =
            stretch.iter().map(|&number| dry_spots.values[number] as usize).sum::<usize>() * 4 > dry.len();
        for number in stretch {
            distances.values[number] = match () {
                () if dry_votes => FAR_M,
                () if wet_votes && !is_built_on => -FAR_M,
                () if dry_spots.values[number] > 0 => FAR_M,
                () => f32::NAN,
            };
        }
    }
    let is_doubtful = Vec::from_iter(distances.values.iter().map(|distance_m| distance_m.is_nan()));
    distances.fill(f32::is_nan);
    for (distance_m, _) in distances.values.iter_mut().zip(is_doubtful).filter(|own| own.1) {
        *distance_m = FAR_M.copysign(*distance_m);
    }
}
