//! The payload of `sight`: what each drawn tile adds to the picture, and the heights of what can hide it.

use super::{AlignedBuffer, Layer, Layout};
use crate::space::{Key, Rect, flat};
use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use glam::{DVec2, DVec3};

/// What a tile changes in the picture, over the coarser levels under it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Refinement {
    /// The largest error of doing without it.
    pub error_m: f32,
    /// Nothing that it changes is higher than this. A cell's tower can be seen while its street cannot.
    pub top_m: f32,
}

impl Refinement {
    pub const NONE: Self = Self { error_m: 0.0, top_m: -1e4 };

    pub fn max(self, other: Self) -> Self {
        Self { error_m: self.error_m.max(other.error_m), top_m: self.top_m.max(other.top_m) }
    }
}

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
}

#[derive(Clone, Debug)]
pub struct Sight {
    layout: Layout,
    /// For each layer, in the order of its grid. It is empty for one that is not drawn.
    refinements: [Vec<Refinement>; Layer::STREAMED.len()],
    pub occluders: Occluders,
}

impl Sight {
    /// With no tile changing anything.
    pub fn new(layout: Layout, occluders: Occluders) -> Self {
        let tiles = |layer| if Layer::DRAWN.contains(&layer) { layout.grid(layer).count() } else { 0 };
        Self { layout, refinements: Layer::STREAMED.map(|layer| vec![Refinement::NONE; tiles(layer)]), occluders }
    }

    /// In the order of the layer's grid.
    pub fn refinements(&self, layer: Layer) -> &[Refinement] {
        &self.refinements[layer as usize]
    }

    pub fn set_refinement(&mut self, key: Key, refinement: Refinement) {
        let place = self.layout.grid(Layer::of(key)).index(key.tile).expect("only the city's tiles are baked");
        self.refinements[key.layer.index()][place] = refinement;
    }

    pub fn encode(&self) -> AlignedBuffer {
        AlignedBuffer::join([
            cast_slice(&self.refinements.concat()),
            &self.occluders.levels,
            bytes_of(&self.occluders.top_m),
        ])
    }

    pub(super) fn decode(buffer: &AlignedBuffer, layout: Layout) -> Result<Self> {
        let [refinements, levels, top_m] = buffer.split()?;
        let (mut all, levels) = (buffer.array::<Refinement>(&refinements)?, buffer.array::<u8>(&levels)?.to_vec());
        let top_m = *buffer
            .array::<f32>(&top_m)?
            .first()
            .filter(|top_m| (0.0..1e5).contains(*top_m))
            .context("it has no heights")?;
        let side = levels.len().isqrt();
        ensure!(side > 0 && side * side == levels.len(), "its heights are not a square");
        ensure!(all.iter().all(|own| own.error_m >= 0.0 && own.top_m.is_finite()), "a tile's error is out of range");
        let mut sight = Self::new(layout, Occluders { area: layout.area(), side, top_m, levels });
        ensure!(all.len() == sight.refinements.iter().map(Vec::len).sum::<usize>(), "its tiles are not the city's");
        for layer in &mut sight.refinements {
            let own;
            (own, all) = all.split_at(layer.len());
            layer.copy_from_slice(own);
        }
        Ok(sight)
    }
}
