//! Counts of the cells that are drawn at the finest level, for a trace. The catalog says which are due, and the streamer
//! is asked only what it drew. A cell whose page of the index has not come counts as all that it could be.

use crate::pack::Layer;
use crate::sim::Vehicle;
use crate::space::{Camera, Key, Rect, flat, lifted};
use crate::stream::{Occluders, SourceId, Streamer, TileError};
use glam::{DVec2, DVec3};

/// Of the cells within `geometry`'s draw distance, the share that is drawn at that level: of those in view, and of
/// those on the line along the velocity.
pub fn ready_shares(streamer: &Streamer, source: SourceId, camera: &Camera, vehicle: &Vehicle) -> [Option<f64>; 2] {
    let (catalog, layer) = (streamer.catalog(), Layer::Geometry);
    let Some(draw_m) = streamer.draw_distance_m(source, layer.id()).filter(|_| !catalog.is_tree(layer.id())) else {
        return [None; 2];
    };
    let (frustum, eye, from, velocity) =
        (camera.frustum(), camera.position, flat(vehicle.pose.position), flat(vehicle.velocity));
    let line_end = (velocity.length() >= 1.0).then(|| from + velocity.normalize() * 2.0 * draw_m);
    let mut counts = [(0_u32, 0_u32); 2];
    let near = catalog.grid(layer.id()).touching(Rect::around(flat(eye), DVec2::splat(draw_m)));
    for key in near.tiles().map(|tile| layer.at(tile)) {
        let Some(bounds) = catalog.bounds(key).filter(|bounds| bounds.distance(eye) <= draw_m) else {
            continue;
        };
        let ahead = line_end.is_some_and(|end| catalog.square(key).meets_segment(from, end));
        for ((ready, all), _) in counts.iter_mut().zip([frustum.sees(&bounds), ahead]).filter(|(_, counted)| *counted) {
            (*ready, *all) = (*ready + u32::from(streamer.fade_of(source, key) > 0.0), *all + 1);
        }
    }
    counts.map(|(ready, all)| (all > 0).then(|| f64::from(ready) / f64::from(all)))
}

/// Of the cells that the picture needs at their finest level, the share that is drawn so. `None` if it needs none.
///
/// A cell is needed if it is in view, its error is more than is allowed on screen, and a ray from the eye reaches its
/// middle or one of its corners. Every cell in range is tried, and each ray is marched on its own.
pub fn needed_share(streamer: &Streamer, source: SourceId, camera: &Camera, occluders: &Occluders) -> Option<f64> {
    let (catalog, layer, frustum, eye) = (streamer.catalog(), Layer::Geometry, camera.frustum(), camera.position);
    let (far_m, height_px) = (streamer.region(source, layer.id())?.far_m, streamer.source(source)?.height_px);
    let reach_per_error = TileError::new(1.0, 0.0).reach_m(camera, height_px, streamer.settings().error_px);
    let is_needed = |&key: &Key| {
        let Some(bounds) = catalog.bounds(key).filter(|bounds| frustum.sees(bounds)) else { return false };
        let (error, square) = (catalog.error(key), catalog.square(key).grown(-1.0));
        let changed = error.within(&bounds);
        let is_reached =
            |spot: DVec2| is_clear(occluders, eye, lifted(spot, changed.max.y), square.distance(flat(eye)));
        changed.distance(eye) <= (error.error_m * reach_per_error).min(far_m)
            && frustum.sees(&changed)
            && std::iter::once(square.centre()).chain(square.corners()).any(is_reached)
    };
    let near = catalog.grid(layer.id()).touching(Rect::around(flat(eye), DVec2::splat(far_m)));
    let needed = near.tiles().map(|tile| layer.at(tile)).filter(is_needed);
    let (ready, all) =
        needed.fold((0, 0), |(ready, all), key| (ready + u32::from(streamer.fade_of(source, key) > 0.0), all + 1));
    (all > 0).then(|| f64::from(ready) / f64::from(all))
}

/// Whether the line from `from` toward `to` is above every occluder for the first `length_m` of the ground under it.
fn is_clear(occluders: &Occluders, from: DVec3, to: DVec3, length_m: f64) -> bool {
    let (step_m, run) = (occluders.step_m(), flat(to - from));
    let (start, step) = (((flat(from) - occluders.area.min) / step_m).as_vec2(), run.normalize_or_zero().as_vec2());
    let rise_m = ((to.y - from.y) * step_m / run.length().max(1.0)) as f32;
    (1..(length_m / step_m) as u32).map(|count| count as f32).all(|count| {
        let level = occluders.level_at(start + step * count);
        level.is_none_or(|level| occluders.height_of(level) < from.y as f32 + rise_m * count)
    })
}
