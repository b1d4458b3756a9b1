//! Which parts can be stored as a few numbers, in place of their triangles.

use crate::city::face::Face;
use crate::city::things::{self, Part};
use crate::pack::{Form, Material, PackedPart, Shading};
use glam::{DVec3, Vec3};

/// How far a stored corner may be from the true one, in metres and in the material's units.
const OFF_MAX_M: f64 = 0.02;
const UV_OFF_MAX: f64 = 0.05;

/// With no check that its numbers are in range.
pub fn packed(part: &Part, anchor: DVec3) -> Option<(Form, PackedPart)> {
    let (frame, half, height_m) = (part.footprint.frame, part.footprint.half, part.top_m - part.bottom_m);
    let (form, pitch_m) = match part.form {
        things::Form::Box => (Form::Box, 0.0),
        things::Form::Gable(pitch_m) => (Form::Gable, pitch_m),
        // A slim one is a conifer, and is widest near its foot.
        things::Form::Crown => (Form::Crown, height_m * if half.x * 4.0 < height_m { 0.9 } else { 0.55 }),
        _ => return None,
    };
    let size = |length_m: f64| (length_m * f64::from(PackedPart::SIZE_STEPS)).round() as u16;
    let packed = PackedPart {
        middle: (frame.origin - crate::space::flat(anchor)).as_vec2().to_array(),
        datum_m: part.datum_m as f32,
        top_m: part.top_m as f32,
        ahead: (frame.ahead * f64::from(i16::MAX)).round().to_array().map(|share| share as i16),
        half: half.to_array().map(size),
        bottom: ((part.bottom_m - part.datum_m) * f64::from(PackedPart::DEPTH_STEPS)).round() as i16,
        pitch: size(pitch_m),
        wall: part.wall.0.try_into().ok()?,
        roof: part.roof.0.try_into().ok()?,
        seed: part.seed,
    };
    Some((form, packed))
}

/// Whether a packed part is drawn as just these faces. One that is too large or has an underside is not.
pub fn is_drawn_as((form, part): (Form, PackedPart), faces: &[Face], anchor: DVec3, materials: &[Material]) -> bool {
    let corners = form.corners();
    let true_corners = Vec::from_iter(faces.iter().flat_map(|face| {
        let triangles = super::mesher::fan(0, face.corners.len()).flatten();
        triangles.map(move |corner| (face, face.corners[corner as usize]))
    }));
    let is_alike = |(&number, (face, (position, uv))): (&u32, (&Face, (DVec3, glam::DVec2)))| {
        let own = part.corner(number, materials);
        let own_uv = glam::DVec2::from(own.shading.uv.map(f64::from)) / Shading::UV_STEPS;
        Vec3::from(own.position).as_dvec3().abs_diff_eq(position - anchor, OFF_MAX_M)
            && own_uv.abs_diff_eq(uv, UV_OFF_MAX)
            && own.shading.material == face.material.0
    };
    true_corners.len() == corners.len() && corners.iter().zip(true_corners).all(is_alike)
}
