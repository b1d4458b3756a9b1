//! Axis-aligned rectangles on the ground plane, and boxes in the world.

use super::flat;
use glam::{DVec2, DVec3};

/// A rectangle on the ground plane, edges included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    /// The north-west corner.
    pub min: DVec2,
    /// The south-east corner.
    pub max: DVec2,
}

impl Rect {
    /// The whole plane.
    pub const EVERYWHERE: Self = Self { min: DVec2::NEG_INFINITY, max: DVec2::INFINITY };

    /// The rectangle that reaches `half` each way from `centre`.
    pub fn around(centre: DVec2, half: DVec2) -> Self {
        Self { min: centre - half, max: centre + half }
    }

    /// Its middle.
    pub fn centre(&self) -> DVec2 {
        (self.min + self.max) / 2.0
    }

    /// Its extent along x and z.
    pub fn size(&self) -> DVec2 {
        self.max - self.min
    }

    /// Clockwise from the north-west, as seen from above.
    pub fn corners(&self) -> [DVec2; 4] {
        [self.min, DVec2::new(self.max.x, self.min.y), self.max, DVec2::new(self.min.x, self.max.y)]
    }

    /// With every edge moved outward by `by_m`, or inward if that is negative.
    pub fn grown(&self, by_m: f64) -> Self {
        Self { min: self.min - by_m, max: self.max + by_m }
    }

    /// The smallest rectangle that holds both.
    pub fn union(&self, other: &Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// The area that both cover, if there is any.
    pub fn overlap(&self, other: &Self) -> Option<Self> {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        min.cmplt(max).all().then_some(Self { min, max })
    }

    /// Its point nearest to `spot`.
    pub fn nearest(&self, spot: DVec2) -> DVec2 {
        spot.max(self.min).min(self.max)
    }

    /// From `spot` to its nearest point; zero inside.
    pub fn distance(&self, spot: DVec2) -> f64 {
        self.nearest(spot).distance(spot)
    }

    /// Whether `spot` is inside or on the edge.
    pub fn contains(&self, spot: DVec2) -> bool {
        self.nearest(spot) == spot
    }

    /// Whether the straight line from `from` to `to` touches it.
    pub fn meets_segment(&self, from: DVec2, to: DVec2) -> bool {
        let (half, run) = (self.size() / 2.0, (to - from) / 2.0);
        let apart = from + run - self.centre();
        apart.abs().cmple(half + run.abs()).all() && apart.perp_dot(run).abs() <= half.dot(run.perp().abs())
    }
}

/// A box in the world, faces included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The corner with the lowest coordinates.
    pub min: DVec3,
    /// The corner with the highest coordinates.
    pub max: DVec3,
}

impl Bounds {
    /// The cube that reaches `half_m` each way from `centre`.
    pub fn around(centre: DVec3, half_m: f64) -> Self {
        Self { min: centre - half_m, max: centre + half_m }
    }

    /// The box on `rect` between two heights.
    pub fn over(rect: Rect, bottom_m: f64, top_m: f64) -> Self {
        Self { min: super::lifted(rect.min, bottom_m), max: super::lifted(rect.max, top_m) }
    }

    /// Its outline on the ground plane.
    pub fn footprint(&self) -> Rect {
        Rect { min: flat(self.min), max: flat(self.max) }
    }

    /// How far it reaches past the sides of `square`.
    pub(crate) fn overhang_m(&self, square: &Rect) -> f64 {
        (square.min - flat(self.min)).max(flat(self.max) - square.max).max_element()
    }

    /// The same box, `by` further on.
    pub fn moved(&self, by: DVec3) -> Self {
        Self { min: self.min + by, max: self.max + by }
    }

    /// The smallest box that holds both.
    pub fn union(&self, other: &Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    /// Whether the two touch.
    pub fn meets(&self, other: &Self) -> bool {
        self.min.cmple(other.max).all() && other.min.cmple(self.max).all()
    }

    /// From `position` to its nearest point; zero inside.
    pub fn distance(&self, position: DVec3) -> f64 {
        position.max(self.min).min(self.max).distance(position)
    }
}
