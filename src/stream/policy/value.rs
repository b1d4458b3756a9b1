//! What a node is worth: the odds that it will be seen, times the pixels that it mends, over its bytes.
//!
//! What is likely to be seen is loaded and kept whatever it costs. Anything else is loaded if its value is high enough,
//! and stays until that has fallen well below. Loads start in the order of value, and evictions go in the reverse.

use super::Viewer;
use crate::space::{Key, Rect, flat, heading_of, shortest_turn};
use crate::stream::Node;
use glam::DVec3;

/// From these odds up, a node counts as about to be seen.
pub(super) const LIKELY: f64 = 0.5;
/// The odds of a sudden look in any direction, such as back.
pub(super) const LOOK_ODDS: f64 = 0.02;
/// The odds of a glance just past the edge of the view. They fall to about a third over each of the angles that follow:
/// a car takes corners, and an aircraft turns gradually.
const GLANCE_ODDS: f64 = 0.1;
const CAR_TURN: f64 = 0.7;
const AIRCRAFT_TURN: f64 = 0.4;
/// The odds of wanting a node again halve with each such distance gone: the first when fast, and the second up to the
/// speed that follows.
const RETURNS_M: [f64; 2] = [25.0, 220.0];
const TURNS_BACK_M_S: f64 = 35.0;
/// In pixels for each byte: the least that is worth loading on the chance, and the least that is worth keeping.
pub(super) const WORTH_LOADING: f64 = 0.006;
pub(super) const WORTH_KEEPING: f64 = 0.0025;

/// An error this small changes next to no pixel. The share that it changes then grows, to half at the second.
const ERRORS_PX: [f64; 2] = [0.75, 12.0];
/// A node's box is mostly air: about this much of its side is filled.
const SIDE_FILLED: f64 = 0.3;
/// Each read has a cost of its own, however small it is.
const BYTES_MIN: u64 = 4 << 10;

/// How many pixels a node would mend from `eye` if it were in view, for each of its bytes.
pub(super) fn pixels_per_byte(viewer: &Viewer, key: Key, node: &Node, eye: DVec3) -> f64 {
    let changed = node.error.within(&node.bounds);
    let (size, offset) = (changed.max - changed.min, changed.min.midpoint(changed.max) - eye);
    let top_m2 = size.x * size.z * (offset.y / offset.length().max(1e-3)).abs();
    let area_m2 = top_m2 + size.x.max(size.z) * size.y * SIDE_FILLED;
    // Nothing covers much more than a square radian of a view.
    let pixels = (area_m2 / (offset.length_squared() + area_m2).max(1e-6) * viewer.px_per_radian.powi(2)).max(1.0);
    let error_px = (node.error.error_m * viewer.px_per_radian / changed.distance(eye).max(1.0)).min(1e3);
    let mended = (error_px - ERRORS_PX[0]).max(0.03) / (error_px + ERRORS_PX[1] - 2.0 * ERRORS_PX[0]);
    viewer.catalog.spec(key.layer).weight * pixels * mended / node.bytes().max(BYTES_MIN) as f64
}

/// The odds that the camera soon turns to see some of `ground`, when it has no sign of doing so. They fall with the angle
/// past `spread`, which is how far to its left and its right it sees.
pub(super) fn odds_of_turning(viewer: &Viewer, ground: &Rect, spread: [f64; 2]) -> f64 {
    let Some(camera) = viewer.source.camera else { return 0.0 };
    let (offset, radius_m) = (ground.centre() - flat(camera.position), ground.size().max_element() / 2.0);
    let turn = shortest_turn(camera.heading(), heading_of(offset));
    let past = (turn.abs() - spread[usize::from(turn > 0.0)] - (radius_m / offset.length().max(1e-3)).atan()).max(0.0);
    let usual_turn = if viewer.source.car_heading.is_some() { CAR_TURN } else { AIRCRAFT_TURN };
    LOOK_ODDS + GLANCE_ODDS * (-past / usual_turn).exp()
}

/// The odds that a node is wanted again, when the source has gone `moved_m` from where it last wanted it. A slow source
/// sees the same tiles through one gap after another and may turn back, which a fast one cannot.
pub(super) fn odds_of_returning(viewer: &Viewer, moved_m: f64) -> f64 {
    let slowness = (TURNS_BACK_M_S / viewer.source.speed_m_s()).min(1.0);
    0.5_f64.powf(moved_m / (RETURNS_M[1] * slowness.powi(2)).max(RETURNS_M[0]))
}
