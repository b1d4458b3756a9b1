//! Flat convex faces, and cutting them.

use super::convex::Convex;
use super::styles::MaterialId;
use crate::pack::SunkenRoad;
use crate::space::{Bounds, flat, lifted};
use glam::{DVec2, DVec3};

/// How much of the ground map's light a face takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lighting {
    Wall = 0,
    Deck = 64,
    Ground = 127,
    /// None, and no daylight either: only that of a tunnel's lamps.
    Tunnel = -127,
}

/// A position, and where it is in its material's pattern.
pub type Corner = (DVec3, DVec2);

/// Anticlockwise as seen from outside.
#[derive(Clone, Debug)]
pub struct Face {
    pub corners: Vec<Corner>,
    pub material: MaterialId,
    pub lighting: Lighting,
}

impl Face {
    pub fn new(corners: &[DVec3], material: MaterialId, uv: impl Fn(DVec3) -> DVec2) -> Self {
        Self {
            corners: corners.iter().map(|&corner| (corner, uv(corner))).collect(),
            material,
            lighting: Lighting::Wall,
        }
    }

    /// It hangs from the line between two positions, and faces to the left of that. Its courses follow its top.
    pub fn wall([from, to]: [DVec3; 2], depth_m: f64, material: MaterialId) -> Self {
        // Walls are darker toward a pattern's height of 0.
        const TOP_M: f64 = 9.0;
        let corner = |at: DVec3, down_m: f64| (at - DVec3::Y * down_m, DVec2::new(at.distance(from), TOP_M - down_m));
        let corners = vec![corner(from, 0.0), corner(to, 0.0), corner(to, depth_m), corner(from, depth_m)];
        Self { corners, material, lighting: Lighting::Wall }
    }

    pub fn normal(&self) -> DVec3 {
        let first = self.corners[0].0;
        self.positions()
            .zip(self.positions().skip(1))
            .map(|(a, b)| (a - first).cross(b - first))
            .sum::<DVec3>()
            .normalize_or(DVec3::Y)
    }

    pub fn positions(&self) -> impl Iterator<Item = DVec3> {
        self.corners.iter().map(|corner| corner.0)
    }

    pub fn middle(&self) -> DVec2 {
        flat(self.positions().sum::<DVec3>()) / self.corners.len() as f64
    }
}

/// A position on a plane, and the way to its inner side.
pub type Plane = (DVec3, DVec3);

/// The part of a face that is on the inner side of a plane.
pub fn cut(corners: &[Corner], (through, inward): Plane) -> Vec<Corner> {
    let kept = corners.iter().zip(corners.iter().cycle().skip(1)).flat_map(|(&from, &to)| {
        let [before, after] = [from, to].map(|end| (end.0 - through).dot(inward));
        let between = |share: f64| (from.0.lerp(to.0, share), from.1.lerp(to.1, share));
        [(before >= 0.0).then_some(from), (before * after < 0.0).then(|| between(before / (before - after)))]
    });
    kept.flatten().collect()
}

fn has_area(corners: &[Corner]) -> bool {
    let spans = corners.array_windows().map(|[a, b]| (a.0 - corners[0].0).cross(b.0 - corners[0].0));
    spans.sum::<DVec3>().length_squared() > 1e-8
}

/// The room that a straight piece of a tunnel or of a cutting takes. Nothing else is built in it.
#[derive(Clone, Debug)]
pub struct Hollow {
    pub outline: Convex,
    /// Of its floor's centre line.
    pub ends: [DVec3; 2],
    pub is_covered: bool,
}

impl Hollow {
    /// It reaches this far under its floor, which may be tilted.
    const UNDERCUT_M: f64 = 0.6;

    fn slope(&self) -> DVec2 {
        let run = self.ends[1] - self.ends[0];
        flat(run) * run.y / flat(run).length_squared().max(1e-9)
    }

    pub fn floor_m(&self, spot: DVec2) -> f64 {
        self.ends[0].y + self.slope().dot(spot - flat(self.ends[0]))
    }

    /// What is left of a face. A cutting takes all the ground over it, but leaves a building that spans it.
    pub fn carve(&self, corners: Vec<Corner>, is_ground: bool) -> Vec<Vec<Corner>> {
        let extent = corners.iter().map(|corner| Bounds::around(corner.0, 0.01)).reduce(|a, b| a.union(&b));
        if extent.is_none_or(|extent| extent.footprint().overlap(&self.outline.extent()).is_none()) {
            return vec![corners];
        }
        let up = lifted(-self.slope(), 1.0);
        let floor = (self.ends[0] - DVec3::Y * Self::UNDERCUT_M, up);
        let ceiling = (self.ends[0] + DVec3::Y * (SunkenRoad::HEADROOM_M + 0.1), -up);
        let sides = self.outline.sides().map(|(from, to)| (lifted(from, 0.0), lifted((to - from).perp(), 0.0)));
        let (mut inside, mut outside) = (corners.clone(), Vec::new());
        for (through, inward) in sides.chain([floor]).chain((self.is_covered || !is_ground).then_some(ceiling)) {
            outside.push(cut(&inside, (through, -inward)));
            inside = cut(&inside, (through, inward));
        }
        outside.retain(|piece| has_area(piece));
        if has_area(&inside) { outside } else { vec![corners] }
    }
}
