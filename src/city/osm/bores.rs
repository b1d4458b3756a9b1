//! What holds the ground back from a road below it: a tunnel's lining and its mouths, and a cutting's walls.

use super::Town;
use super::decks::{self, DECK_M, PARAPET_M};
use super::paving::DASH_M;
use super::roads::{ROOF_M, Segment, Setting};
use crate::city::convex::{Footprint, Frame};
use crate::city::face::{Face, Hollow, Lighting, cut};
use crate::city::land::Land;
use crate::city::site::Site;
use crate::city::things::{Panel, Slab};
use crate::pack::{Layer, SunkenRoad};
use crate::space::{flat, lifted};
use glam::{DVec2, DVec3};

const HEADROOM_M: f64 = SunkenRoad::HEADROOM_M;
/// A lining's walls reach this far under its floor, which leaves no crack.
const LAP_M: f64 = 0.5;
/// Hollows whose floors are this near in height open into each other.
const SAME_LEVEL_M: f64 = 2.5;
const WALL_M: f64 = 0.35;
const LAMP_HALF_M: DVec2 = DVec2::new(0.16, 1.3);
/// Of a level that has no lining. It is that of a level with no paving.
const ERROR_M: f32 = 1.6;

/// From one position on a floor to another, with the hollow on its right.
type Edge = [DVec3; 2];

fn hollow_of(town: &Town, segment: &Segment) -> Hollow {
    let outline = segment.strip(town.roads.class(segment).edge_m());
    Hollow { outline, ends: segment.ends, is_covered: segment.setting == Setting::Tunnel }
}

/// The stretches of an edge that do not open into `other`.
fn outside(edge @ [from, to]: Edge, other: &Hollow) -> Vec<Edge> {
    let beyond = -flat(to - from).normalize_or_zero().perp() * 0.02;
    let (mut enters, mut leaves) = (0.0_f64, 1.0_f64);
    for (a, b) in other.outline.sides() {
        let [before, after] = edge.map(|end| (b - a).perp_dot(flat(end) + beyond - a));
        match (before < 0.0, after < 0.0) {
            (true, true) => return vec![edge],
            (true, false) => enters = enters.max(before / (before - after)),
            (false, true) => leaves = leaves.min(before / (before - after)),
            (false, false) => {}
        }
    }
    let middle = from.lerp(to, enters.midpoint(leaves));
    if enters >= leaves || (other.floor_m(flat(middle)) - middle.y).abs() > SAME_LEVEL_M {
        return vec![edge];
    }
    let rest = [[from, from.lerp(to, enters)], [from.lerp(to, leaves), to]];
    rest.into_iter().filter(|[from, to]| flat(to - from).length() > 0.05).collect()
}

fn outside_all<'a>(edge: Edge, others: impl Iterator<Item = &'a Hollow>) -> Vec<Edge> {
    others.fold(vec![edge], |edges, other| edges.into_iter().flat_map(|edge| outside(edge, other)).collect())
}

/// The highest ground just outside an edge, at each of its ends.
fn ground_m(town: &Town, edge @ [from, to]: Edge) -> [f64; 2] {
    let outward = -flat(to - from).normalize_or_zero().perp() * WALL_M;
    edge.map(|end| {
        town.floor_m(flat(end) + outward)
            .max(town.floor_m(flat(from.midpoint(to)) + outward) + end.y - from.midpoint(to).y)
    })
}

/// A wall just outside an edge.
fn wall(site: &mut Site<Town>, [from, to]: Edge, [first_m, last_m]: [f64; 2], depth_m: f64) {
    let line = Frame::between(flat(from), flat(to));
    let at = |left_m: f64, along_m: f64, y: f64| lifted(line.at(-left_m, along_m), y);
    let length_m = flat(to - from).length();
    let top =
        [at(WALL_M, 0.0, first_m), at(0.02, 0.0, first_m), at(0.02, length_m, last_m), at(WALL_M, length_m, last_m)];
    block(site, top, depth_m, "concrete", Layer::Block);
}

fn block(site: &mut Site<Town>, top: [DVec3; 4], depth_m: f64, surface: &str, coarsest: Layer) {
    let (depth, surface, sides) = (DVec3::NEG_Y * depth_m, site.material(surface), site.material("concrete"));
    site.things.slabs.push(Slab { top, depth, surface, sides, coarsest, solid: true });
}

/// A wall from under an edge up to these heights.
fn wall_up_to(site: &mut Site<Town>, edge: Edge, tops_m: [f64; 2]) {
    wall(site, edge, tops_m, (tops_m[0] - edge[0].y).max(tops_m[1] - edge[1].y) + 2.0);
}

/// Adds a face of a tunnel's lining. Its pattern runs the length of one dash along the segment, and it is cut in two under
/// the lamps, so that its corners can take their light from where they are in that.
fn add_lining(site: &mut Site<Town>, segment: &Segment, corners: &[DVec3], material: &str) {
    let (frame, material) = (segment.frame(), site.material(material));
    let is_wall = Face::new(corners, material, |_| DVec2::ZERO).normal().y.abs() < 0.3;
    let uv = |at: DVec3| {
        let offset = frame.measure(flat(at));
        let share = (offset.y / segment.length_m()).clamp(0.0, 1.0);
        let above_m = at.y - segment.ends[0].lerp(segment.ends[1], share).y;
        // Walls are darker toward a pattern's height of 0.
        if is_wall { DVec2::new(share * DASH_M, above_m + 4.0) } else { DVec2::new(offset.x, share * DASH_M) }
    };
    let whole = Face::new(corners, material, uv).corners;
    for way in [frame.ahead, -frame.ahead] {
        let corners = cut(&whole, (segment.ends[0].midpoint(segment.ends[1]), lifted(way, 0.0)));
        let face = Face { corners, material, lighting: Lighting::Tunnel };
        site.things.panels.extend((face.corners.len() > 2).then_some(Panel {
            face,
            coarsest: Layer::Block,
            error_m: ERROR_M,
            dissolves: false,
            solid: true,
        }));
    }
}

fn add_lamps(site: &mut Site<Town>, segment: &Segment) {
    let (roads, frame) = (&site.plan.roads, segment.frame().moved(0.0, segment.length_m() / 2.0));
    for side in [-0.5, 0.5].into_iter().filter(|_| segment.length_m() > 3.0 * LAMP_HALF_M.y) {
        let lamp = Footprint { frame: frame.moved(side * roads.class(segment).edge_m(), 0.0), half: LAMP_HALF_M };
        let corners = lamp.corners().map(|spot| lifted(spot, roads.surface_m(segment, spot) + HEADROOM_M - 0.12));
        let face =
            Face { lighting: Lighting::Tunnel, ..Face::new(&corners, site.material("lantern"), |_| DVec2::ZERO) };
        site.things.panels.push(Panel {
            face,
            coarsest: Layer::Block,
            error_m: ERROR_M,
            dissolves: false,
            solid: false,
        });
    }
}

fn add_cutting(site: &mut Site<Town>, segment: &Segment, edges: [Edge; 4], others: &[Hollow]) {
    let (town, class) = (site.plan, site.plan.roads.class(segment));
    let top = decks::band(&town.roads, segment, [-class.edge_m(), class.edge_m()]);
    // It is held by districts too, so that no level leaves it out where the ground is open.
    block(site, top, DECK_M, class.markings().unwrap_or("asphalt"), Layer::District);
    for (number, edge) in edges.into_iter().enumerate() {
        // Its shallow end opens onto the street.
        if number % 2 == 1 && segment.lifts_m[usize::from(number == 1)] >= 0.0 {
            continue;
        }
        for edge in outside_all(edge, others.iter()) {
            let grounds_m = ground_m(town, edge);
            let is_deep = (0..2).all(|end| grounds_m[end] - edge[end].y > 0.8);
            let middle = flat(edge[0].midpoint(edge[1]));
            let is_on_a_road = town.roads.over(middle, -0.5).any(|(_, other)| !other.is_sunken());
            let parapet_m = if is_deep && !is_on_a_road { PARAPET_M[1] } else { 0.01 };
            wall_up_to(site, edge, [0, 1].map(|end| grounds_m[end].max(edge[end].y) + parapet_m));
        }
    }
}

fn add_tunnel(site: &mut Site<Town>, segment: &Segment, edges: [Edge; 4], others: &[Hollow]) {
    let (town, class) = (site.plan, site.plan.roads.class(segment));
    let (floor, up) = ([edges[0][0], edges[3][0], edges[2][0], edges[1][0]], |by_m: f64| DVec3::Y * by_m);
    let is_at_a_junction = segment.vertices.iter().any(|&vertex| town.roads.network.vertices[vertex].links.len() > 2);
    add_lining(site, segment, &floor, if is_at_a_junction { "asphalt" } else { class.markings().unwrap_or("lanes_1") });
    add_lining(site, segment, &[3, 2, 1, 0].map(|corner| floor[corner] + up(HEADROOM_M)), "tunnel_roof");
    add_lamps(site, segment);

    let shows = |at: DVec3| at.y + ROOF_M > town.terrain.height(flat(at)).min(town.floor_m(flat(at))) - 0.5;
    let is_shallow = floor.into_iter().chain([segment.ends[0].midpoint(segment.ends[1])]).any(shows);
    if is_shallow {
        block(site, floor.map(|corner| corner + up(ROOF_M)), ROOF_M - HEADROOM_M - 0.1, "concrete", Layer::Block);
    }
    for (number, edge) in edges.into_iter().enumerate() {
        let is_mouth = number % 2 == 1 && segment.mouths[usize::from(number == 1)];
        for edge in outside_all(edge, others.iter().filter(|other| other.is_covered)) {
            let walls = if is_mouth { Vec::new() } else { outside_all(edge, others.iter()) };
            // What opens to the sky has a lintel over it.
            if walls != [edge] {
                let grounds_m = ground_m(town, edge);
                let tops_m = [0, 1].map(|end| (grounds_m[end] + PARAPET_M[1]).max(edge[end].y + ROOF_M + 0.3));
                wall(site, edge, tops_m, (tops_m[0] - edge[0].y).min(tops_m[1] - edge[1].y) - HEADROOM_M + 0.2);
            }
            for wall @ [from, to] in walls {
                add_lining(
                    site,
                    segment,
                    &[to + up(HEADROOM_M + 0.1), from + up(HEADROOM_M + 0.1), from - up(LAP_M), to - up(LAP_M)],
                    "tunnel_wall",
                );
                if is_shallow {
                    wall_up_to(site, wall, wall.map(|end| end.y + ROOF_M));
                }
            }
        }
    }
}

pub fn add(site: &mut Site<Town>, segment: &Segment) {
    if !segment.is_sunken() {
        return;
    }
    let (town, own) = (site.plan, hollow_of(site.plan, segment));
    let near = town.roads.segments.near(&own.outline.extent()).map(|(_, other)| other);
    let others = near.filter(|&other| other.is_sunken() && !std::ptr::eq(other, segment));
    let others = Vec::from_iter(others.map(|other| hollow_of(town, other)));
    let half_m = town.roads.class(segment).edge_m();
    let corners =
        [(0, -1.0), (1, -1.0), (1, 1.0), (0, 1.0)].map(|(end, side)| town.roads.corner(segment, end, side * half_m));
    // Its left side, its far end, its right side and its near end.
    let edges = [0, 1, 2, 3].map(|side| [corners[side], corners[(side + 1) % 4]]);
    if edges.iter().all(|[from, to]| flat(*from) != flat(*to)) {
        if own.is_covered {
            add_tunnel(site, segment, edges, &others)
        } else {
            add_cutting(site, segment, edges, &others)
        }
    }
    site.things.hollows.push(own);
}
