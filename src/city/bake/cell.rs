//! The `detail` and `collision` payloads of one cell.

use super::faces;
use super::mesher::{bounds_of, fan, owns};
use super::prism_faces::of_prism;
use super::relief::Relief;
use crate::city::convex::Convex;
use crate::city::face::{Face, cut};
use crate::city::import::Placed;
use crate::city::land::Land;
use crate::city::styles::Styles;
use crate::city::things::{Form, Part, Patch, Things};
use crate::pack::model::error_of_omitting;
use crate::pack::{AlignedBuffer, Collision, Detail, Instance, PropRun, Solid, SolidShape};
use crate::space::{Bounds, Rect, facing, flat, lifted};
use glam::{DVec2, DVec3};

/// With its bounds, measured from the cell's corner, and the error of leaving it out. `None` for a cell with no props.
pub fn detail(things: &Things, styles: &Styles, area: &Rect) -> Option<(Bounds, f32, AlignedBuffer)> {
    let mut props: Vec<_> = things.props.iter().filter(|prop| owns(area, flat(prop.position))).collect();
    props.sort_by_key(|prop| prop.kind);
    let anchor = lifted(area.min, 0.0);
    let reach = props.iter().map(|prop| {
        let [min, max] = styles.prop_extent(prop.kind).map(|corner| corner.as_dvec3() * prop.scale);
        let radius_m = flat(min.abs().max(max.abs())).length();
        Bounds::over(
            Rect::around(flat(prop.position), DVec2::splat(radius_m)),
            prop.position.y + min.y,
            prop.position.y + max.y,
        )
        .moved(-anchor)
    });
    let errors = props.iter().map(|prop| {
        let [min, max] = styles.prop_extent(prop.kind);
        error_of_omitting(max - min) * prop.scale as f32
    });
    let error_m = errors.fold(0.0, f32::max);
    let bounds = reach.reduce(|a, b| a.union(&b))?;
    let instances = props.iter().map(|prop| {
        let light: f64 = things.glows.iter().map(|glow| glow.at(flat(prop.position))).sum();
        Instance::new((prop.position - anchor).as_vec3(), facing(prop.heading, 0.0), prop.scale, prop.tint, light)
    });
    let runs =
        props.chunk_by(|a, b| a.kind == b.kind).map(|run| PropRun { prop: run[0].kind, count: run.len() as u32 });
    Some((bounds, error_m, Detail::encode(&instances.collect::<Vec<_>>(), &runs.collect::<Vec<_>>())))
}

/// Bounds are measured from the cell's corner.
pub fn collision(things: &Things, land: &dyn Land, models: &[Placed], relief: &Relief) -> (Bounds, AlignedBuffer) {
    let (area, anchor) = (&relief.area, lifted(relief.area.min, 0.0));
    // With no kerbs, the ground is the terrain, however it is paved.
    let bare = things.patches.first().filter(|_| things.patches.iter().all(|patch| patch.lift == (0.0, 0.0)));
    let bare = bare.map(|patch| [Patch { outline: Convex(area.corners().to_vec()), ..patch.clone() }]);
    let patches =
        if things.floors.is_empty() { bare.as_ref().map_or(&things.patches[..], |bare| bare) } else { &things.floors };
    let streets = Relief::of_streets(land, *area);
    let ground = patches
        .iter()
        .flat_map(|patch| streets.as_ref().filter(|_| patch.is_street).unwrap_or(relief).lay(patch, things));
    // A building may be far larger than a cell, so each cell has its own part of it.
    let lowest_m = relief.spots().map(|spot| relief.height(spot)).fold(f64::MAX, f64::min);
    let walls = things.prisms.iter().filter(|prism| prism.part.solid).flat_map(|prism| of_prism(prism, land.styles()));
    let walls = walls.flat_map(|face| things.carve_face(face, false));
    let walls = walls.map(|face| above(&face, area, lowest_m - 0.5)).filter(|corners| corners.len() > 2);
    let panels = things.panels.iter().filter(|panel| panel.solid && owns(area, panel.face.middle()));
    let ground = ground.chain(walls).chain(panels.map(|panel| panel.face.positions().collect()));
    let slabs = things.slabs.iter().filter(|slab| slab.solid && owns(area, slab.middle())).flat_map(faces::of_slab);
    let models = models.iter().filter(|model| model.is_near(area)).flat_map(|model| &model.solid);
    let models = models.filter(|[a, b, c]| owns(area, flat(a + b + c) / 3.0)).map(|corners| corners.to_vec());
    let (mut vertices, mut triangles) = (Vec::new(), Vec::new());
    for corners in ground.chain(slabs.map(|face| face.positions().collect())).chain(models) {
        triangles.extend(fan(vertices.len(), corners.len()));
        vertices.extend(corners.iter().map(|&corner| (corner - anchor).as_vec3().to_array()));
    }
    let parts = || things.parts.iter().filter(|part| part.solid && owns(area, part.middle));
    let solids: Vec<_> = parts().flat_map(|part| solids(part, anchor)).collect();
    let volumes = parts().map(|part| {
        let widest = if let Form::Drum(taper) = part.form { taper.max(1.0) } else { 1.0 };
        Bounds::over(part.footprint.scaled(widest).extent(), part.bottom_m, part.top_m).moved(-anchor)
    });
    let bounds = volumes.fold(bounds_of(vertices.iter().copied()), |a, b| a.union(&b));
    let (count, merged) = meshopt::generate_vertex_remap(&vertices, None);
    triangles.as_flattened_mut().iter_mut().for_each(|index| *index = merged[*index as usize]);
    let vertices = meshopt::remap_vertex_buffer(&vertices, count, &merged);
    (bounds, Collision { vertices: &vertices, triangles: &triangles, solids: &solids }.encode())
}

/// The part of `face` that is over `area` and above `bottom_m`.
fn above(face: &Face, area: &Rect, bottom_m: f64) -> Vec<DVec3> {
    let (low, high) = (lifted(area.min, bottom_m), lifted(area.max, 0.0));
    let planes = [(low, DVec3::X), (low, DVec3::Y), (low, DVec3::Z), (high, DVec3::NEG_X), (high, DVec3::NEG_Z)];
    let kept = planes.into_iter().fold(face.corners.clone(), |corners, plane| cut(&corners, plane));
    kept.into_iter().map(|corner| corner.0).collect()
}

fn solids(part: &Part, anchor: DVec3) -> Vec<Solid> {
    let solid = |shape: SolidShape, scale: f64, bottom_m: f64, top_m: f64| Solid {
        shape: shape as u32,
        centre: (lifted(part.footprint.frame.origin, bottom_m.midpoint(top_m)) - anchor).as_vec3().to_array(),
        half: lifted(part.footprint.half * scale, (top_m - bottom_m) / 2.0).as_vec3().to_array(),
        heading: part.footprint.frame.heading() as f32,
    };
    let Part { bottom_m, top_m, .. } = *part;
    match part.form {
        Form::Gable(pitch_m) => {
            vec![
                solid(SolidShape::Box, 1.0, bottom_m, top_m - pitch_m),
                solid(SolidShape::Gable, 1.0, top_m - pitch_m, top_m),
            ]
        }
        Form::Pyramid => vec![solid(SolidShape::Pyramid, 1.0, bottom_m, top_m)],
        Form::Drum(taper) => vec![solid(SolidShape::Cylinder, taper.midpoint(1.0), bottom_m, top_m)],
        Form::Box | Form::Rim | Form::Crown => vec![solid(SolidShape::Box, 1.0, bottom_m, top_m)],
    }
}
