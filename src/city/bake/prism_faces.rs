//! The walls and roof of a prism.

use super::faces::EAVES_M;
use crate::city::convex::Convex;
use crate::city::face::{Face, Lighting};
use crate::city::polygon::sides;
use crate::city::styles::Styles;
use crate::city::things::{Form, Part, Prism, Roof};
use crate::space::{flat, lifted};
use glam::{DVec2, DVec3};

/// From the eaves to the flat top of a mansard roof.
const MANSARD_M: f64 = 1.6;
/// A wall's bays are counted round within this, which a vertex can hold.
const BAYS_MAX: f64 = 240.0;

/// One face of a pitched roof, which is the lowest of its planes at every spot.
#[derive(Clone, Copy)]
struct Plane {
    through: DVec3,
    slope: DVec2,
}

impl Plane {
    fn height_m(&self, spot: DVec2) -> f64 {
        self.through.y + self.slope.dot(spot - flat(self.through))
    }

    /// The part of `piece` where it is below `other`.
    fn below(&self, other: &Self, piece: &Convex) -> Convex {
        let (apart, spot) = (other.slope - self.slope, flat(self.through));
        piece.cut(spot - apart * (other.height_m(spot) - self.through.y) / apart.length_squared(), apart)
    }
}

fn planes(prism: &Prism) -> Vec<Plane> {
    let (frame, half, rise_m) =
        (prism.part.footprint.frame, prism.part.footprint.half, prism.part.top_m - prism.eaves_m);
    let level = |height_m| Plane { through: lifted(frame.origin, height_m), slope: DVec2::ZERO };
    let edges = [(frame.ahead, half.y), (-frame.ahead, half.y), (frame.right(), half.x), (-frame.right(), half.x)];
    let pitched = |count: usize, run_m: f64| {
        edges.into_iter().take(count).map(move |(outward, reach_m)| Plane {
            through: lifted(frame.origin + outward * reach_m, prism.eaves_m),
            slope: -outward * rise_m / run_m,
        })
    };
    match prism.roof {
        Roof::Gabled => pitched(2, half.y).collect(),
        Roof::Hipped => pitched(4, half.min_element()).collect(),
        Roof::Mansard => pitched(4, MANSARD_M.min(half.min_element() / 2.0)).chain([level(prism.part.top_m)]).collect(),
        Roof::Skillion => pitched(1, 2.0 * half.y).collect(),
        Roof::Flat | Roof::Open | Roof::Pyramid | Roof::Dome => vec![level(prism.eaves_m)],
    }
}

/// Where a roof meets the wall from `from` to `to`.
fn verge(planes: &[Plane], from: DVec2, to: DVec2) -> Vec<DVec3> {
    let height_m = |spot| planes.iter().map(|plane| plane.height_m(spot)).fold(f64::MAX, f64::min);
    let mut shares = vec![0.0, 1.0];
    for (a, b) in planes.iter().enumerate().flat_map(|(number, a)| planes[..number].iter().map(move |b| (a, b))) {
        let [first_m, last_m] = [from, to].map(|end| a.height_m(end) - b.height_m(end));
        let share = first_m / (first_m - last_m);
        let spot = from.lerp(to, share);
        shares.extend(((1e-4..0.9999).contains(&share) && a.height_m(spot) < height_m(spot) + 1e-6).then_some(share));
    }
    shares.sort_by(f64::total_cmp);
    shares.into_iter().map(|share| from.lerp(to, share)).map(|spot| lifted(spot, height_m(spot))).collect()
}

fn add_walls(prism: &Prism, styles: &Styles, planes: &[Plane], faces: &mut Vec<Face>) {
    let (part, windows) = (&prism.part, styles.bay_and_floor_m(prism.part.wall));
    let (bay_m, floor_m) = windows.unwrap_or((1.0, 1.0));
    let mut first_bay = 0.0_f64;
    for (from, to) in prism.outline.polygon.sides() {
        // A long wall has whole bays. The short pieces of a curved one carry on from each other.
        let bays = from.distance(to) / bay_m;
        let (start, bays) = if bays > 0.7 { (first_bay.ceil(), bays.round()) } else { (first_bay, bays) };
        let (start, bays) = (start % BAYS_MAX, bays.min(BAYS_MAX));
        first_bay = start + bays;
        let corner = |spot, bay, y: f64| (lifted(spot, y), DVec2::new(bay, (y - part.datum_m) / floor_m));
        let [high, low] = [prism.eaves_m, part.bottom_m].map(|y| [corner(from, start, y), corner(to, first_bay, y)]);
        let wall = |corners| Face { corners, material: part.wall, lighting: Lighting::Wall };
        if prism.eaves_m > part.bottom_m {
            faces.push(wall(vec![high[0], high[1], low[1], low[0]]));
        }
        faces.extend((prism.roof == Roof::Open).then(|| wall(vec![low[0], low[1], high[1], high[0]])));
        let above = verge(planes, from, to).into_iter().filter(|corner| corner.y > prism.eaves_m + 0.02);
        // A gable lies at the edge of a bay, and so gets no windows.
        let plain = DVec2::new(0.0, high[0].1.y);
        let gable =
            Vec::from_iter([high[0].0].into_iter().chain(above).chain([high[1].0]).map(|corner| (corner, plain)));
        faces.extend((gable.len() > 2).then(|| wall(gable)));
    }
}

pub fn of_prism(prism: &Prism, styles: &Styles) -> Vec<Face> {
    let (part, planes, mut faces) = (&prism.part, planes(prism), Vec::new());
    add_walls(prism, styles, &planes, &mut faces);
    let roof = |corners: &[DVec3]| Face::new(corners, part.roof, |at| part.footprint.frame.measure(flat(at)));
    // The share of the outline, and of the roof's height, at each ring of a round roof.
    let rings: &[(f64, f64)] = match prism.roof {
        Roof::Open => return faces,
        Roof::Pyramid => &[(1.0, 0.0), (0.0, 1.0)],
        Roof::Dome => &[(1.0, 0.0), (0.92, 0.38), (0.71, 0.71), (0.38, 0.92), (0.0, 1.0)],
        _ => &[],
    };
    for &[low, high] in rings.array_windows() {
        let at = |spot: DVec2, (scale, rise): (f64, f64)| {
            lifted(part.footprint.frame.origin.lerp(spot, scale), prism.eaves_m + (part.top_m - prism.eaves_m) * rise)
        };
        for (from, to) in sides(&prism.outline.polygon.0[0]) {
            let mut corners = vec![at(from, high), at(to, high), at(to, low), at(from, low)];
            corners.dedup();
            faces.push(roof(&corners));
        }
    }
    for piece in &prism.outline.pieces {
        for (number, plane) in planes.iter().enumerate().filter(|_| rings.is_empty()) {
            let others = planes.iter().enumerate().filter(|other| other.0 != number);
            let own = others.fold(piece.clone(), |own, (_, other)| plane.below(other, &own));
            let corners = Vec::from_iter(own.0.iter().rev().map(|&spot| lifted(spot, plane.height_m(spot))));
            faces.extend((!own.is_empty()).then(|| roof(&corners)));
        }
        if part.bottom_m > part.datum_m + 1.0 {
            let corners = Vec::from_iter(piece.0.iter().map(|&spot| lifted(spot, part.bottom_m)));
            faces.push(Face::new(&corners, part.wall, |_| DVec2::ZERO));
        }
    }
    faces
}

/// The box or the gabled house that is drawn in a prism's place from far off. It shows about as much roof.
pub fn stand_in(prism: &Prism) -> Part {
    let mut part = prism.part;
    part.footprint = part.footprint.scaled(prism.fill().min(1.0).sqrt());
    match part.form {
        // A part's roof overhangs its walls, and a prism's does not.
        Form::Gable(rise_m) if part.footprint.half.min_element() > 2.0 * EAVES_M => {
            part.form = Form::Gable(rise_m * (1.0 - EAVES_M / part.footprint.half.y));
            part.footprint = part.footprint.grown(-EAVES_M);
        }
        _ => {}
    }
    part
}

/// About how much of a prism's [stand-in](stand_in) is in the wrong place: in plan, and at the ends of its roof.
pub fn misdrawn_m2(prism: &Prism) -> f64 {
    let (half, rise_m) = (prism.part.footprint.half, prism.part.top_m - prism.eaves_m);
    let of_roof_m2 = if prism.roof == Roof::Gabled { 0.0 } else { 2.0 * half.y * rise_m };
    4.0 * half.element_product() * (1.0 - prism.fill()).max(0.0) + of_roof_m2
}
