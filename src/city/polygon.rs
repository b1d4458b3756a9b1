//! Outlines of any shape on the ground plane, with holes.

use super::convex::{Convex, Footprint, Frame, extent_of};
use crate::space::{Rect, nearest_on_line};
use glam::DVec2;
use i_overlay::core::{fill_rule::FillRule, overlay_rule::OverlayRule};
use i_overlay::float::single::SingleFloatOverlay;
use i_triangle::float::triangulatable::Triangulatable;

/// A closed line, whose last corner joins its first. What it bounds is on its right: an outer ring is clockwise as seen
/// from above, and a hole anticlockwise.
pub type Ring = Vec<DVec2>;

pub fn sides(ring: &[DVec2]) -> impl Iterator<Item = (DVec2, DVec2)> + Clone {
    ring.iter().copied().zip(ring.iter().copied().cycle().skip(1))
}

/// Negative for a hole.
fn area_of(ring: &[DVec2]) -> f64 {
    sides(ring).map(|(from, to)| (from - ring[0]).perp_dot(to - ring[0])).sum::<f64>() / 2.0
}

/// The outer ring, and then its holes.
#[derive(Clone, Debug)]
pub struct Polygon(pub Vec<Ring>);

/// Ground that is covered by any number of polygons, which may overlap.
#[derive(Clone, Debug, Default)]
pub struct Region(pub Vec<Ring>);

impl Region {
    fn overlay(&self, other: &Self, rule: OverlayRule, fill: FillRule) -> Vec<Polygon> {
        let plain = |region: &Self| {
            let rings = region.0.iter().filter(|ring| ring.len() > 2);
            Vec::from_iter(rings.map(|ring| Vec::from_iter(ring.iter().map(DVec2::to_array))))
        };
        let ring = |(number, corners): (usize, Vec<[f64; 2]>)| {
            let mut ring = Vec::from_iter(corners.into_iter().map(DVec2::from));
            if (area_of(&ring) > 0.0) != (number == 0) {
                ring.reverse();
            }
            ring
        };
        let subject = plain(self);
        let shapes = if subject.is_empty() { Vec::new() } else { subject.overlay(&plain(other), rule, fill) };
        shapes.into_iter().map(|shape| Polygon(shape.into_iter().enumerate().map(ring).collect())).collect()
    }

    /// What lies within an odd number of its rings, whichever way they run and even if they cross.
    pub fn even_odd(&self) -> Vec<Polygon> {
        self.overlay(&Self::default(), OverlayRule::Subject, FillRule::EvenOdd)
    }

    pub fn merged(&self) -> Vec<Polygon> {
        self.without(&Self::default())
    }

    pub fn without(&self, other: &Self) -> Vec<Polygon> {
        self.overlay(other, OverlayRule::Difference, FillRule::NonZero)
    }

    pub fn shared_with(&self, other: &Self) -> Vec<Polygon> {
        self.overlay(other, OverlayRule::Intersect, FillRule::NonZero)
    }

    /// Cut to `rect`, quickly. Its rings may then run back along their own tracks at the edge.
    pub fn within(&self, rect: &Rect) -> Self {
        // Cutting by a line works as well for a ring that is not convex.
        let near = self.0.iter().filter(|ring| extent_of(ring.iter().copied()).overlap(rect).is_some());
        let cut = near.map(|ring| Convex(ring.clone()).within(rect).0);
        Self(cut.filter(|ring| ring.len() > 2 && area_of(ring).abs() > 1e-4).collect())
    }

    pub fn extent(&self) -> Rect {
        extent_of(self.0.iter().flatten().copied())
    }
}

impl From<Rect> for Region {
    fn from(rect: Rect) -> Self {
        Self(vec![rect.corners().to_vec()])
    }
}

impl FromIterator<Polygon> for Region {
    fn from_iter<I: IntoIterator<Item = Polygon>>(polygons: I) -> Self {
        Self(polygons.into_iter().flat_map(|polygon| polygon.0).collect())
    }
}

impl FromIterator<Convex> for Region {
    fn from_iter<I: IntoIterator<Item = Convex>>(pieces: I) -> Self {
        let clockwise = |Convex(mut ring): Convex| {
            if area_of(&ring) < 0.0 {
                ring.reverse();
            }
            ring
        };
        Self(pieces.into_iter().map(clockwise).collect())
    }
}

impl Polygon {
    pub fn sides(&self) -> impl Iterator<Item = (DVec2, DVec2)> + Clone {
        self.0.iter().flat_map(|ring| sides(ring))
    }

    pub fn area(&self) -> f64 {
        self.0.iter().map(|ring| area_of(ring)).sum()
    }

    /// About its width if it is long and thin, and half of that if it is round.
    pub fn thickness_m(&self) -> f64 {
        2.0 * self.area() / self.sides().map(|(from, to)| from.distance(to)).sum::<f64>()
    }

    pub fn extent(&self) -> Rect {
        extent_of(self.0[0].iter().copied())
    }

    pub fn region(&self) -> Region {
        Region(self.0.clone())
    }

    pub fn contains(&self, spot: DVec2) -> bool {
        let is_crossed = |(from, to): &(DVec2, DVec2)| {
            (from.y > spot.y) != (to.y > spot.y)
                && spot.x < from.x + (to.x - from.x) * (spot.y - from.y) / (to.y - from.y)
        };
        self.sides().filter(is_crossed).count() % 2 == 1
    }

    /// From `spot` to its edge; negative inside.
    pub fn signed_distance(&self, spot: DVec2) -> f64 {
        let squares = self.sides().map(|(from, to)| nearest_on_line(from, to, spot).distance_squared(spot));
        squares.fold(f64::MAX, f64::min).sqrt() * if self.contains(spot) { -1.0 } else { 1.0 }
    }

    /// The smallest box around it whose front faces `ahead`.
    pub fn box_facing(&self, ahead: DVec2) -> Footprint {
        let frame = Frame { origin: self.0[0][0], ahead };
        let extent = extent_of(self.0[0].iter().map(|&corner| frame.measure(corner)));
        Footprint {
            frame: frame.moved(extent.centre().x, extent.centre().y),
            half: (extent.size() / 2.0).max(DVec2::splat(0.01)),
        }
    }

    /// The smallest box around it that lies along one of its longest sides. It is no deeper than it is wide.
    pub fn fitted_box(&self) -> Footprint {
        let mut runs = Vec::from_iter(sides(&self.0[0]).map(|(from, to)| to - from));
        runs.sort_by(|a, b| b.length_squared().total_cmp(&a.length_squared()));
        let boxes = runs.iter().take(8).map(|run| self.box_facing(run.normalize_or(DVec2::X)));
        let best = boxes.min_by(|a, b| a.half.element_product().total_cmp(&b.half.element_product()));
        let best = best.expect("a ring has sides");
        if best.half.x >= best.half.y { best } else { self.box_facing(best.frame.right()) }
    }

    /// Triangles, merged wherever they stay convex.
    pub fn convex_pieces(&self) -> Vec<Convex> {
        let rings = Vec::from_iter(self.0.iter().map(|ring| Vec::from_iter(ring.iter().map(DVec2::to_array))));
        let pieces = rings.triangulate().into_delaunay().to_convex_polygons().into_iter();
        let pieces = pieces.map(|corners| Convex(corners.into_iter().map(DVec2::from).collect()));
        pieces.filter(|piece| !piece.is_empty()).collect()
    }
}

/// A polygon, and the same in convex pieces.
#[derive(Clone, Debug)]
pub struct Outline {
    pub polygon: Polygon,
    pub pieces: Vec<Convex>,
}

impl From<Polygon> for Outline {
    fn from(polygon: Polygon) -> Self {
        Self { pieces: polygon.convex_pieces(), polygon }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn convex_pieces_cover_any_polygon_once() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut ring = || Vec::from_iter((0..rng.usize(3..9)).map(|_| DVec2::new(rng.f64(), rng.f64()) * 100.0));
            for polygon in Region(vec![ring(), ring()]).even_odd() {
                let pieces = polygon.convex_pieces();
                assert!((pieces.iter().map(Convex::area).sum::<f64>() - polygon.area()).abs() < 1e-2, "{polygon:?}");
                assert!(pieces.iter().all(|piece| piece.contains(piece.centre())), "{polygon:?}");
                assert!(pieces.iter().all(|piece| polygon.signed_distance(piece.centre()) < 1e-3), "{polygon:?}");
            }
        }
    }
}
