//! A square of texels over the ground, to paint a ground map on.

use crate::city::convex::Convex;
use crate::pack::{GroundMap, MapContent, MapData, MapFormat};
use crate::space::Rect;
use glam::{DVec2, Vec4};

/// Texels sit on grid points, edges included.
#[derive(Clone)]
pub struct Canvas {
    pub area: Rect,
    pub steps: usize,
    pub texels: Vec<Vec4>,
}

impl Canvas {
    pub fn new(area: Rect, steps: usize, fill: Vec4) -> Self {
        Self { area, steps, texels: vec![fill; (steps + 1) * (steps + 1)] }
    }

    pub fn step_m(&self) -> f64 {
        self.area.size().x / self.steps as f64
    }

    /// The texels along one axis between two coordinates.
    fn between(&self, axis: usize, from: f64, to: f64) -> std::ops::Range<usize> {
        let [from, to] = [from, to].map(|at| (at - self.area.min[axis]) / self.step_m());
        from.ceil().max(0.0) as usize..((to.floor() + 1.0).max(0.0) as usize).min(self.steps + 1)
    }

    fn paint_rows(&mut self, extent: Rect, span: impl Fn(f64) -> (f64, f64), mut brush: impl FnMut(DVec2, &mut Vec4)) {
        let step_m = self.step_m();
        for z in self.between(1, extent.min.y, extent.max.y) {
            let south = self.area.min.y + z as f64 * step_m;
            let (from, to) = span(south);
            for x in self.between(0, from, to) {
                brush(
                    DVec2::new(self.area.min.x + x as f64 * step_m, south),
                    &mut self.texels[z * (self.steps + 1) + x],
                );
            }
        }
    }

    pub fn paint(&mut self, extent: Rect, brush: impl FnMut(DVec2, &mut Vec4)) {
        self.paint_rows(extent, |_| (extent.min.x, extent.max.x), brush);
    }

    pub fn fill(&mut self, outline: &Convex, brush: impl FnMut(DVec2, &mut Vec4)) {
        let span = |z: f64| {
            let crossed = outline.sides().filter(|(from, to)| from.y != to.y && (from.y - z) * (to.y - z) <= 0.0);
            let crossings = crossed.map(|(from, to)| from.x + (to.x - from.x) * (z - from.y) / (to.y - from.y));
            crossings.fold((f64::MAX, f64::MIN), |(west, east), x| (west.min(x), east.max(x)))
        };
        self.paint_rows(outline.extent(), span, brush);
    }

    /// At half the resolution. An edge is filtered only along itself, so neighbours still agree on it.
    pub fn halved(&self) -> Self {
        let steps = self.steps / 2;
        let taps =
            |at: usize| if at == 0 || at == steps { [2 * at; 4] } else { [2 * at - 1, 2 * at, 2 * at, 2 * at + 1] };
        let texel = |x: usize, z: usize| {
            let row = |z: usize| taps(x).iter().map(|x| self.texels[z * (self.steps + 1) + x]).sum::<Vec4>();
            taps(z).into_iter().map(row).sum::<Vec4>() / 16.0
        };
        Self {
            area: self.area,
            steps,
            texels: (0..=steps).flat_map(|z| (0..=steps).map(move |x| texel(x, z))).collect(),
        }
    }

    /// The value at any spot, between its four nearest texels.
    pub fn sample(&self, spot: DVec2) -> Vec4 {
        let at = ((spot - self.area.min) / self.step_m()).clamp(DVec2::ZERO, DVec2::splat(self.steps as f64 - 1e-9));
        let (first, share) = (at.y as usize * (self.steps + 1) + at.x as usize, at.fract().as_vec2());
        let row = |first: usize| self.texels[first].lerp(self.texels[first + 1], share.x);
        row(first).lerp(row(first + self.steps + 1), share.y)
    }

    /// A square `area` of it as a ground map of `texels` a side, for a tile that is measured from `anchor`.
    pub fn to_map(&self, content: MapContent, area: Rect, texels: usize, anchor: DVec2) -> MapData {
        let (corner, side_m) = ((area.min - anchor).as_vec2().to_array(), area.size().x);
        let texel = |at: usize| {
            let value = self.sample(
                area.min + DVec2::new((at % texels) as f64, (at / texels) as f64) * side_m / (texels - 1) as f64,
            );
            if content == MapContent::Picture { picture_bytes(value) } else { bytes(value) }
        };
        let format = MapFormat::compressed(content, texels);
        MapData::new(GroundMap { corner, side_m: side_m as f32, format }, (0..texels * texels).map(texel).collect())
    }
}

/// From a linear colour and its lamp light to what is stored.
pub fn picture_bytes(texel: Vec4) -> [u8; 4] {
    bytes(texel.truncate().powf(1.0 / 2.2).extend(texel.w))
}

fn bytes(texel: Vec4) -> [u8; 4] {
    (texel * 255.0 + 0.5).to_array().map(|value| value as u8)
}
