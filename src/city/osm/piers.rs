//! Where a map's piers, quays and breakwaters lie.

use super::index::Index;
use super::tags::Tags;
use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::polygon::{Polygon, Region};
use crate::space::{Rect, direction};
use glam::DVec2;
use std::f64::consts::TAU;

pub struct Pier {
    pub polygon: Polygon,
    /// As against solid down to the bed.
    pub is_on_piles: bool,
}

impl Pier {
    /// For a way or a relation that is one, how wide it usually is if it is drawn as a line.
    pub fn usual_width_m(tags: &Tags) -> Option<f64> {
        match tags.get("man_made") {
            "pier" | "groyne" => Some(4.0),
            "breakwater" | "quay" => Some(8.0),
            _ => None,
        }
    }

    /// The ground within `half_m` of a line.
    pub fn along(line: &[DVec2], half_m: f64) -> Region {
        let strips = line.array_windows().filter(|[from, to]| from != to).map(|&[from, to]| strip(from, to, half_m));
        let joint =
            |&spot: &DVec2| Convex((0..8).map(|side| spot + direction(TAU * f64::from(side) / 8.0) * half_m).collect());
        strips.chain(line[1..line.len() - 1].iter().map(joint)).collect()
    }
}

pub fn strip(from: DVec2, to: DVec2, half_m: f64) -> Convex {
    Footprint::new(Frame { origin: from.midpoint(to), ..Frame::between(from, to) }, half_m, from.distance(to) / 2.0)
        .outline()
}

pub struct Piers(pub Index<Pier>);

impl Piers {
    pub fn new(piers: Vec<Pier>) -> Self {
        Self(Index::new(piers, |pier| pier.polygon.extent()))
    }

    /// Whether `spot` is on one, or at its very edge.
    pub fn hold(&self, spot: DVec2) -> bool {
        let mut near = self.0.near(&Rect::around(spot, DVec2::ONE));
        near.any(|(_, pier)| pier.polygon.signed_distance(spot) < 1.0)
    }
}
