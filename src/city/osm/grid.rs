//! A value at every sample of the terrain.

use crate::city::land::{STEP_M, surface_m};
use crate::space::Rect;
use glam::{DVec2, UVec2};
use std::collections::VecDeque;

/// Row by row from the north-west, edges included.
#[derive(Clone)]
pub struct Grid<T> {
    pub area: Rect,
    side: usize,
    pub values: Vec<T>,
}

impl<T: Copy> Grid<T> {
    pub fn new(area: Rect, fill: T) -> Self {
        let side = (area.size().x / STEP_M) as usize + 1;
        Self { area, side, values: vec![fill; side * side] }
    }

    fn place(&self, spot: DVec2) -> UVec2 {
        ((spot - self.area.min) / STEP_M).round().as_uvec2().min(UVec2::splat(self.side as u32 - 1))
    }

    /// The number of the nearest sample.
    pub fn number(&self, spot: DVec2) -> usize {
        let place = self.place(spot);
        place.y as usize * self.side + place.x as usize
    }

    pub fn at(&self, spot: DVec2) -> T {
        self.values[self.number(spot)]
    }

    pub fn spot(&self, number: usize) -> DVec2 {
        self.area.min + DVec2::new((number % self.side) as f64, (number / self.side) as f64) * STEP_M
    }

    /// The numbers of the samples that are nearest to some spot of `rect`.
    pub fn within(&self, rect: &Rect) -> impl Iterator<Item = usize> + use<T> {
        let (from, to, side) = (self.place(rect.min), self.place(rect.max), self.side);
        (from.y..=to.y).flat_map(move |z| (from.x..=to.x).map(move |x| z as usize * side + x as usize))
    }

    pub fn neighbours(&self, number: usize) -> impl Iterator<Item = usize> + use<T> {
        let (x, z, side) = (number % self.side, number / self.side, self.side);
        let steps = [(x > 0, -1), (x + 1 < side, 1), (z > 0, -(side as isize)), (z + 1 < side, side as isize)];
        steps.into_iter().filter(|step| step.0).map(move |step| number.wrapping_add_signed(step.1))
    }

    /// Gives each sample that `is_unknown` the value of the nearest that is not.
    pub fn fill(&mut self, is_unknown: impl Fn(T) -> bool) {
        let mut front = VecDeque::from_iter((0..self.values.len()).filter(|&number| !is_unknown(self.values[number])));
        while let Some(number) = front.pop_front() {
            for next in self.neighbours(number) {
                if is_unknown(self.values[next]) {
                    self.values[next] = self.values[number];
                    front.push_back(next);
                }
            }
        }
    }
}

impl Grid<f32> {
    /// The value at any spot, on the surface through its samples.
    pub fn between(&self, spot: DVec2) -> f64 {
        surface_m(spot, STEP_M, |at| self.at(at).into())
    }
}
