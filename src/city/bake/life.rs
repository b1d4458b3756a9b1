//! The `nav`, `entities` and `audio` payloads of one cell. Bounds are measured from the cell's corner.

use super::mesher::owns;
use super::relief::Relief;
use crate::city::convex::Convex;
use crate::city::styles::Styles;
use crate::city::things::Things;
use crate::pack::{AlignedBuffer, Emitter, Entity, EntityKind, Nav};
use crate::space::{Bounds, Rect, direction, flat, lifted, nearest_on_line};
use glam::DVec2;
use rustc_hash::FxHashSet;

/// Corners this close together are one vertex.
const WELD_M: f64 = 0.005;
/// A smaller triangle could turn over when its corners are rounded.
const AREA_MIN_M2: f64 = 2e-3;

/// The cell's square, up to a little above its highest corner.
pub fn bounds(relief: &Relief) -> Bounds {
    let heights = relief.area.corners().map(|corner| relief.height(corner));
    let square = Rect { min: DVec2::ZERO, max: relief.area.size() };
    Bounds::over(square, heights.into_iter().fold(0.0, f64::min), heights.into_iter().fold(0.0, f64::max) + 8.0)
}

/// Where things stand on the ground. A bench has a spot at each end too.
fn furniture<'a>(things: &'a Things, styles: &'a Styles) -> impl Iterator<Item = DVec2> + 'a {
    let standing = things.props.iter().filter(|prop| styles.prop_extent(prop.kind)[0].y < -0.08);
    let props = standing.flat_map(|prop| {
        let along_m = if prop.kind == styles.prop("bench") { &[-0.7, 0.0, 0.7][..] } else { &[0.0] };
        along_m.iter().map(|along_m| flat(prop.position) + direction(prop.heading).perp() * along_m)
    });
    props.chain(things.entities.iter().filter(|entity| entity.kind == EntityKind::Bin).map(|bin| flat(bin.position)))
}

/// `None` for a cell with nowhere to walk.
pub fn nav(things: &Things, styles: &Styles, area: &Rect) -> Option<AlignedBuffer> {
    let pieces: Vec<Convex> =
        things.walks.iter().map(|walk| walk.within(area)).filter(|piece| !piece.is_empty()).collect();
    let mut vertices: Vec<DVec2> = Vec::new();
    for &corner in pieces.iter().flat_map(|piece| &piece.0) {
        if vertices.iter().all(|vertex| vertex.distance(corner) > WELD_M) {
            vertices.push(corner);
        }
    }
    let (corners, mut triangles, mut sides) = (vertices.len(), Vec::new(), FxHashSet::default());
    // A crossing ends in the middle of a pavement's side, so each piece takes every vertex that lies on its edge,
    // and is cut into a fan around its centre.
    for piece in pieces.iter().filter(|piece| piece.area() > 0.05) {
        let on_edge = |&index: &usize| {
            piece.sides().any(|(a, b)| nearest_on_line(a, b, vertices[index]).distance(vertices[index]) <= WELD_M)
        };
        let mut ring: Vec<_> = (0..corners).filter(on_edge).collect();
        let angle = |index: &usize| (vertices[*index] - piece.centre()).to_angle();
        ring.sort_by(|a, b| angle(a).total_cmp(&angle(b)));
        let fan = ring.iter().zip(ring.iter().cycle().skip(1)).map(|(&a, &b)| [vertices.len(), a, b]);
        // Welding can lay one sliver over another, and a side may have only one triangle on its left.
        let is_sound = |&[_, a, b]: &[usize; 3]| {
            (vertices[a] - piece.centre()).perp_dot(vertices[b] - piece.centre()) > 2.0 * AREA_MIN_M2
                && sides.insert((a, b))
        };
        triangles.extend(fan.filter(is_sound).map(|triangle| triangle.map(|index| index as u32)));
        vertices.push(piece.centre());
    }
    let vertices: Vec<_> = vertices.iter().map(|vertex| (*vertex - area.min).as_vec2().to_array()).collect();
    let is_on_a_walk =
        |spot: &DVec2| area.grown(1.0).contains(*spot) && things.walks.iter().any(|walk| walk.contains(*spot));
    let furniture = Vec::from_iter(
        furniture(things, styles).filter(is_on_a_walk).map(|spot| (spot - area.min).as_vec2().to_array()),
    );
    (!triangles.is_empty()).then(|| Nav { vertices: &vertices, triangles: &triangles, furniture: &furniture }.encode())
}

/// Every cell has one, if only so that what is pushed into it has somewhere to appear.
pub fn entities(things: &Things, area: &Rect) -> AlignedBuffer {
    let entities = things.entities.iter().filter(|entity| owns(area, flat(entity.position))).map(|entity| {
        let name = (entity.position * 100.0).round().as_i64vec3().with_y(entity.kind as i64).to_array();
        Entity {
            id: bytemuck::cast(xxhash_rust::xxh3::xxh3_64(bytemuck::bytes_of(&name))),
            kind: entity.kind as u32,
            position: (entity.position - lifted(area.min, 0.0)).as_vec3().to_array(),
            heading: entity.heading as f32,
            tint: entity.tint.0,
        }
    });
    Entity::encode(&entities.collect::<Vec<_>>())
}

/// `None` for a silent cell.
pub fn audio(things: &Things, area: &Rect) -> Option<AlignedBuffer> {
    let emitters = things.sounds.iter().filter(|sound| owns(area, flat(sound.position))).map(|sound| Emitter {
        ambience: sound.ambience as u32,
        position: (sound.position - lifted(area.min, 0.0)).as_vec3().to_array(),
        radii_m: sound.radii_m,
    });
    Some(emitters.collect::<Vec<_>>())
        .filter(|emitters| !emitters.is_empty())
        .map(|emitters| Emitter::encode(&emitters))
}
