//! The payload of `sight`: the heights of what can hide a tile.

use super::{AlignedBuffer, Layout};
use crate::space::{Rect, flat};
use anyhow::{Context, Result, ensure};
use bytemuck::bytes_of;
use glam::{DVec2, DVec3};

/// For each square of a grid over the city, a height up to which all of it is solid.
#[derive(Clone, Debug)]
pub struct Occluders {
    pub area: Rect,
    /// How many squares lie along a side.
    pub side: usize,
    /// The height that the largest level stands for.
    pub top_m: f32,
    /// Row by row from the north-west. Heights go by the square of these, so that low ones are the most exact.
    pub levels: Vec<u8>,
}

impl Occluders {
    /// The height of level zero, which hides nothing.
    const BOTTOM_M: f32 = -2.0;

    pub fn step_m(&self) -> f64 {
        self.area.size().x / self.side as f64
    }

    /// Rounded down.
    pub fn level_of(&self, height_m: f32) -> u8 {
        (((height_m - Self::BOTTOM_M) / (self.top_m - Self::BOTTOM_M)).max(0.0).sqrt() * 255.0) as u8
    }

    pub fn height_of(&self, level: u8) -> f32 {
        Self::BOTTOM_M + (f32::from(level) * (1.0 / 255.0)).powi(2) * (self.top_m - Self::BOTTOM_M)
    }

    /// Whether the line from `from` toward `to` is above every occluder for the first `length_m` of the ground under it.
    pub fn is_clear(&self, from: DVec3, to: DVec3, length_m: f64) -> bool {
        let (step_m, start) = (self.step_m(), ((flat(from) - self.area.min) / self.step_m()).as_vec2());
        let (step, rise_m) = (
            flat(to - from).normalize_or_zero().as_vec2(),
            ((to.y - from.y) * step_m / flat(to - from).length().max(1.0)) as f32,
        );
        (1..(length_m / step_m) as u32).map(|count| count as f32).all(|count| {
            let at = start + step * count;
            let is_inside = at.min_element() >= 0.0 && at.max_element() < self.side as f32;
            !is_inside
                || self.height_of(self.levels[at.y as usize * self.side + at.x as usize])
                    < from.y as f32 + rise_m * count
        })
    }

    /// `None` outside the city.
    pub fn height_m(&self, spot: DVec2) -> Option<f32> {
        let at = (spot - self.area.min) / self.step_m();
        let is_inside = at.min_element() >= 0.0 && at.max_element() < self.side as f64;
        is_inside.then(|| self.height_of(self.levels[at.y as usize * self.side + at.x as usize]))
    }

    pub fn encode(&self) -> AlignedBuffer {
        AlignedBuffer::join([&self.levels, bytes_of(&self.top_m)])
    }

    pub(super) fn decode(buffer: &AlignedBuffer, layout: Layout) -> Result<Self> {
        let [levels, top_m] = buffer.split()?;
        let top_m = buffer.array::<f32>(&top_m)?.first().filter(|top_m| (0.0..1e5).contains(*top_m));
        let (levels, top_m) = (buffer.array::<u8>(&levels)?.to_vec(), *top_m.context("it has no heights")?);
        let side = levels.len().isqrt();
        ensure!(side > 0 && side * side == levels.len(), "its heights are not a square");
        Ok(Self { area: layout.area(), side, top_m, levels })
    }
}
