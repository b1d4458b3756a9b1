//! Convex outlines on the ground plane.

use crate::space::{Rect, heading_of};
use glam::DVec2;

/// A spot and a direction. `right` is to the right of someone who faces `ahead`.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub origin: DVec2,
    pub ahead: DVec2,
}

impl Frame {
    pub fn between(from: DVec2, to: DVec2) -> Self {
        Self { origin: from, ahead: (to - from).normalize() }
    }

    pub fn right(&self) -> DVec2 {
        self.ahead.perp()
    }

    pub fn heading(&self) -> f64 {
        heading_of(self.ahead)
    }

    pub fn at(&self, right_m: f64, ahead_m: f64) -> DVec2 {
        self.origin + self.right() * right_m + self.ahead * ahead_m
    }

    pub fn moved(&self, right_m: f64, ahead_m: f64) -> Self {
        Self { origin: self.at(right_m, ahead_m), ahead: self.ahead }
    }

    pub fn turned_left(&self) -> Self {
        Self { origin: self.origin, ahead: -self.right() }
    }

    /// How far `spot` is to the right, and how far ahead.
    pub fn measure(&self, spot: DVec2) -> DVec2 {
        DVec2::new((spot - self.origin).dot(self.right()), (spot - self.origin).dot(self.ahead))
    }
}

/// A rectangle at any heading. `half.x` is to each side of its frame, and `half.y` ahead and behind.
#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub frame: Frame,
    pub half: DVec2,
}

impl Footprint {
    pub fn new(frame: Frame, half_width_m: f64, half_depth_m: f64) -> Self {
        Self { frame, half: DVec2::new(half_width_m, half_depth_m) }
    }

    pub fn grown(&self, by_m: f64) -> Self {
        Self { frame: self.frame, half: self.half + by_m }
    }

    pub fn scaled(&self, by: f64) -> Self {
        Self { frame: self.frame, half: self.half * by }
    }

    /// A smaller footprint at the same heading, offset from the middle of this one.
    pub fn piece(&self, right_m: f64, ahead_m: f64, half_width_m: f64, half_depth_m: f64) -> Self {
        Self::new(self.frame.moved(right_m, ahead_m), half_width_m, half_depth_m)
    }

    /// Clockwise from the front left.
    pub fn corners(&self) -> [DVec2; 4] {
        [(-1.0, 1.0), (1.0, 1.0), (1.0, -1.0), (-1.0, -1.0)]
            .map(|(x, y)| self.frame.at(x * self.half.x, y * self.half.y))
    }

    pub fn outline(&self) -> Convex {
        Convex(self.corners().to_vec())
    }

    /// From `spot` to its nearest point; zero inside.
    pub fn distance(&self, spot: DVec2) -> f64 {
        (self.frame.measure(spot).abs() - self.half).max(DVec2::ZERO).length()
    }

    pub fn extent(&self) -> Rect {
        let half = self.frame.right().abs() * self.half.x + self.frame.ahead.abs() * self.half.y;
        Rect::around(self.frame.origin, half)
    }
}

/// Of no spots, it is inside out, and overlaps nothing.
pub fn extent_of(spots: impl IntoIterator<Item = DVec2>) -> Rect {
    let nothing = Rect { min: DVec2::INFINITY, max: DVec2::NEG_INFINITY };
    spots.into_iter().fold(nothing, |extent, spot| extent.union(&Rect { min: spot, max: spot }))
}

/// Corners clockwise as seen from above, so the inside is to the right of each side.
#[derive(Clone, Debug)]
pub struct Convex(pub Vec<DVec2>);

impl Convex {
    pub fn sides(&self) -> impl Iterator<Item = (DVec2, DVec2)> + Clone {
        self.0.iter().copied().zip(self.0.iter().copied().cycle().skip(1))
    }

    pub fn centre(&self) -> DVec2 {
        self.0.iter().sum::<DVec2>() / self.0.len() as f64
    }

    pub fn area(&self) -> f64 {
        self.sides().map(|(from, to)| (from - self.0[0]).perp_dot(to - self.0[0])).sum::<f64>() / 2.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() < 3 || self.area() < 1e-6
    }

    pub fn extent(&self) -> Rect {
        extent_of(self.0.iter().copied())
    }

    pub fn contains(&self, spot: DVec2) -> bool {
        self.sides().all(|(from, to)| (to - from).perp_dot(spot - from) >= -1e-6)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let parts =
            |a: &Self, b: &Self| a.sides().any(|(from, to)| b.0.iter().all(|&p| (to - from).perp_dot(p - from) <= 0.0));
        !parts(self, other) && !parts(other, self)
    }

    /// The part on the side of the line through `spot` that `toward` points to.
    pub fn cut(&self, spot: DVec2, toward: DVec2) -> Self {
        let mut kept = Vec::with_capacity(self.0.len() + 1);
        for (from, to) in self.sides() {
            let (before, after) = ((from - spot).dot(toward), (to - spot).dot(toward));
            if before >= 0.0 {
                kept.push(from);
            }
            if before * after < 0.0 {
                kept.push(from.lerp(to, before / (before - after)));
            }
        }
        Self(kept)
    }

    pub fn within(&self, rect: &Rect) -> Self {
        self.cut(rect.min, DVec2::X).cut(rect.min, DVec2::Y).cut(rect.max, DVec2::NEG_X).cut(rect.max, DVec2::NEG_Y)
    }

    /// The part inside `hole`, and the rest in convex pieces.
    pub fn split_by(&self, hole: &Self) -> (Self, Vec<Self>) {
        let (mut inside, mut outside) = (self.clone(), Vec::new());
        for (from, to) in hole.sides() {
            outside.push(inside.cut(from, -(to - from).perp()));
            inside = inside.cut(from, (to - from).perp());
        }
        (inside, outside)
    }

    /// With each side moved inward by `by_m` of its number. Corners keep their numbers, so no side may vanish.
    pub fn inset(&self, by_m: impl Fn(usize) -> f64) -> Self {
        let lines: Vec<_> =
            self.sides().enumerate().map(|(side, (a, b))| Frame::between(a, b).moved(by_m(side), 0.0)).collect();
        let meet =
            |a: &Frame, b: &Frame| a.at(0.0, (b.origin - a.origin).perp_dot(b.ahead) / a.ahead.perp_dot(b.ahead));
        Self((0..lines.len()).map(|side| meet(&lines[(side + lines.len() - 1) % lines.len()], &lines[side])).collect())
    }

    /// The strip between one side and the same side of an inset outline.
    pub fn strip_to(&self, inner: &Self, side: usize) -> Self {
        let next = (side + 1) % self.0.len();
        Self(vec![self.0[side], self.0[next], inner.0[next], inner.0[side]])
    }
}
