//! The surface that streets lie on. It is a field of heights of its own, finer than the terrain and near to it, which is
//! level across each street. Walls make up the difference at their edges.
//!
//! What is asked of it cannot all hold where streets meet on a slope. So each rule in turn moves the heights part of the
//! way toward what it asks, which is Kaczmarz's method.

use super::network::{Line, Network};
use crate::city::land::{STREET_STEP_M, between_samples, surface_m};
use crate::city::osm::grid::Grid;
use crate::city::osm::terrain::Terrain;
use crate::space::{Rect, Tile};
use glam::DVec2;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// Rules are made this often along a street, and across it.
const SPACING_M: f64 = 5.0;
const ROUNDS: usize = 80;
/// How much of the way each kind of rule moves the heights in a round.
const LEVEL: f64 = 0.5;
const SMOOTH: f64 = 0.6;
const EVEN: f64 = 0.05;
const NEAR_THE_TERRAIN: f64 = 0.04;

pub struct Streets {
    heights_m: FxHashMap<Tile, f32>,
    /// The terrain as it was eased under the roads, which stands wherever there is no height.
    terrain_m: Grid<f32>,
}

/// That a weighted sum of heights is `target_m`.
struct Rule {
    terms: Range<u32>,
    target_m: f32,
    gain: f32,
}

#[derive(Default)]
struct Rules {
    numbers: FxHashMap<Tile, u32>,
    /// Each is a sample's number, and its weight.
    terms: Vec<(u32, f32)>,
    all: Vec<Rule>,
}

impl Rules {
    /// `weighted` are spots on the surface, each with its weight.
    fn add(&mut self, weighted: &[(DVec2, f64)], target_m: f64, strength: f64) {
        let first = self.terms.len();
        for &(spot, weight) in weighted {
            let square = Tile::at(spot, STREET_STEP_M);
            for corner in [(0, 0), (1, 0), (0, 1), (1, 1)] {
                let within = (spot - square.corner(STREET_STEP_M)) / STREET_STEP_M;
                let share = between_samples(within, |x, z| f64::from((x, z) == corner));
                let (sample, count) =
                    (Tile { x: square.x + corner.0 as i32, z: square.z + corner.1 as i32 }, self.numbers.len() as u32);
                let (number, weight) = (*self.numbers.entry(sample).or_insert(count), (weight * share) as f32);
                match self.terms[first..].iter_mut().find(|term| term.0 == number) {
                    Some(term) => term.1 += weight,
                    None => self.terms.extend((share > 0.0).then_some((number, weight))),
                }
            }
        }
        // A rule whose spots all lie on one plane of the surface may say next to nothing.
        let size = self.terms[first..].iter().map(|term| term.1 * term.1).sum::<f32>().max(0.2);
        let terms = first as u32..self.terms.len() as u32;
        self.all.push(Rule { terms, target_m: target_m as f32, gain: strength as f32 / size });
    }

    fn add_line(&mut self, Line { class, vertices, .. }: &Line, network: &Network, terrain: &Terrain) {
        let links = vertices.array_windows().map(|ends: &[usize; 2]| ends.map(|end| network.vertices[end].spot));
        let half_m = class.kerb_m() + class.pavement_m;
        let across = (half_m / SPACING_M).ceil();
        for [from, to] in links {
            let (way, steps) = ((to - from).normalize_or(DVec2::X), (from.distance(to) / SPACING_M).ceil());
            for middle in (0..steps as u32).map(|step| from.lerp(to, (f64::from(step) + 0.5) / steps)) {
                for step in (1..=across as i32).flat_map(|step| [-step, step]) {
                    let beside = middle + way.perp() * half_m * f64::from(step) / across;
                    self.add(&[(beside, 1.0), (middle, -1.0)], 0.0, LEVEL);
                }
                // Without this, a sample that only a corner of the pavement depends on would stay on the terrain.
                for side in [-1.0, 1.0] {
                    self.add(&[(middle + way.perp() * side * (half_m + SPACING_M), 1.0), (middle, -1.0)], 0.0, EVEN);
                }
                for on in [-1.0, 1.0].map(|side| middle + way.perp() * side * class.half_m / 2.0) {
                    self.add(&[(on - way * SPACING_M, 1.0), (on, -2.0), (on + way * SPACING_M, 1.0)], 0.0, SMOOTH);
                }
                self.add(&[(middle, 1.0)], terrain.height(middle).max(0.0), NEAR_THE_TERRAIN);
            }
        }
    }

    /// Each sample should lie between its neighbours.
    fn add_evenness(&mut self) {
        let mut samples = Vec::from_iter(self.numbers.keys().copied());
        samples.sort_unstable();
        for (Tile { x, z }, (dx, dz)) in samples.into_iter().flat_map(|sample| [(sample, (1, 0)), (sample, (0, 1))]) {
            let row = [-1, 0, 1].map(|step| self.numbers.get(&Tile { x: x + step * dx, z: z + step * dz }).copied());
            if let [Some(before), Some(own), Some(after)] = row {
                let first = self.terms.len() as u32;
                self.terms.extend([(before, 1.0), (own, -2.0), (after, 1.0)]);
                self.all.push(Rule { terms: first..first + 3, target_m: 0.0, gain: EVEN as f32 / 6.0 });
            }
        }
    }

    fn solve(&self, heights_m: &mut [f32]) {
        for Rule { terms, target_m, gain } in std::iter::repeat_n(&self.all, ROUNDS).flatten() {
            let terms = &self.terms[terms.start as usize..terms.end as usize];
            let sum_m: f32 = terms.iter().map(|&(number, weight)| heights_m[number as usize] * weight).sum();
            terms.iter().for_each(|&(number, weight)| heights_m[number as usize] += (target_m - sum_m) * gain * weight);
        }
    }
}

impl Streets {
    pub fn new(network: &Network, terrain: &Terrain) -> Self {
        let (mut streets, mut rules) =
            (Self { heights_m: Default::default(), terrain_m: terrain.heights_m.clone() }, Rules::default());
        let is_sloped = |line: &&Line| {
            let around =
                line.vertices.iter().map(|&vertex| Rect::around(network.vertices[vertex].spot, DVec2::splat(16.0)));
            terrain.range_m(around.flat_map(|square| square.corners()))[1] > 0.0
        };
        network.streets().filter(is_sloped).for_each(|line| rules.add_line(line, network, terrain));
        rules.add_evenness();
        let mut heights_m = vec![0.0; rules.numbers.len()];
        for (sample, &number) in &rules.numbers {
            heights_m[number as usize] = streets.sample(sample.corner(STREET_STEP_M)) as f32;
        }
        rules.solve(&mut heights_m);
        // Rounded so that level ground is exactly level, and can be one polygon.
        let rounded = |number: u32| (heights_m[number as usize].max(0.0) * 256.0).round() / 256.0;
        streets.heights_m = rules.numbers.into_iter().map(|(sample, number)| (sample, rounded(number))).collect();
        streets
    }

    pub fn sample(&self, spot: DVec2) -> f64 {
        let own = self.heights_m.get(&Tile::at(spot + STREET_STEP_M / 2.0, STREET_STEP_M));
        own.map_or_else(|| self.terrain_m.between(spot).max(0.0), |&height_m| height_m.into())
    }

    pub fn height(&self, spot: DVec2) -> f64 {
        surface_m(spot, STREET_STEP_M, |at| self.sample(at))
    }
}
