//! How much a payload matters, and by when.

use super::{LayerSpec, Sighting};
use crate::space::Bounds;
use glam::{DVec2, DVec3};

/// A source that stands still may start to walk.
const SPEED_MIN_M_S: f64 = 5.0;
/// Nothing is expected sooner than this.
pub(super) const TIME_TO_NEED_MIN_S: f64 = 0.25;

/// What a payload's size counts for in its score.
pub(super) fn size_cost(bytes: u64) -> f64 {
    (bytes as f64 / f64::from(1 << 20)).max(0.25).sqrt()
}

/// Value for cost: higher for what is reached sooner, lies ahead and is small.
///
/// `offset` runs from the source to the tile's nearest point, and `way` is the source's direction of travel. Within
/// `beside_m` the tile counts as ahead wherever it lies.
pub(super) fn score(weight: f64, size_cost: f64, offset: DVec2, way: DVec2, speed_m_s: f64, beside_m: f64) -> f64 {
    let distance_m = offset.length();
    let eta_s = (distance_m / speed_m_s.max(SPEED_MIN_M_S)).max(TIME_TO_NEED_MIN_S);
    let any_way = distance_m <= beside_m || speed_m_s < SPEED_MIN_M_S;
    let facing = if any_way { 1.0 } else { (offset.dot(way) / distance_m).max(0.1) };
    weight * facing / (eta_s * size_cost)
}

/// By sight, value for cost: about how much of the picture a payload will change, and how soon, for each of its bytes.
///
/// `error_share` is its error over that which is allowed at its distance.
pub(super) fn score_by_sight(
    spec: &LayerSpec,
    bytes: u64,
    distance_m: f64,
    error_share: f64,
    sighting: Option<Sighting>,
) -> f64 {
    let urgency = match sighting {
        Some(Sighting::Seen) => 1.0,
        Some(Sighting::Predicted { in_s }) => 0.6 / (1.0 + in_s),
        Some(_) => 0.02,
        None => 0.01,
    };
    let size = (spec.tile_m / (distance_m + spec.tile_m)).powi(2);
    spec.weight * urgency * size * error_share.clamp(0.1, 4.0) / (bytes as f64 / f64::from(64 << 10)).max(0.25)
}

/// The time until something at `position` that keeps its `velocity` comes within `within_m` of `bounds`.
///
/// If it never does, it is the time until it is nearest, or that a straight run at the tile would take if longer.
pub(super) fn time_to_need_s(position: DVec3, velocity: DVec3, bounds: &Bounds, within_m: f64) -> f64 {
    let gap_m = |time_s: f64| bounds.distance(position + velocity * time_s) - within_m;
    let speed_m_s = velocity.length().max(SPEED_MIN_M_S);
    // No path closes a gap faster than a straight run, so steps of that length never overshoot.
    let (mut time_s, mut last_m) = (0.0, f64::INFINITY);
    for _ in 0..32 {
        let left_m = gap_m(time_s);
        if left_m < 0.01 || left_m >= last_m {
            break;
        }
        (time_s, last_m) = (time_s + left_m / speed_m_s, left_m);
    }
    time_s.max(TIME_TO_NEED_MIN_S)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_follows_the_formula() {
        let at = |x, z, bytes| score(2.0, size_cost(bytes), DVec2::new(x, z), DVec2::X, 100.0, 64.0);
        assert_eq!(at(400.0, 0.0, 1 << 20), 0.5);
        assert_eq!(at(400.0, 0.0, 4 << 20), 0.25);
        assert_eq!(at(400.0, 0.0, 1), 1.0, "a size counts as at least a quarter MiB");
        assert_eq!(at(-400.0, 0.0, 1 << 20), 0.05, "what lies behind keeps a tenth");
        assert_eq!(at(-10.0, 0.0, 1 << 20), 8.0, "what is beside the source has no direction");
    }

    #[test]
    fn a_deadline_is_when_the_source_comes_within_range() {
        let tile = Bounds::around(DVec3::new(1000.0, 0.0, 0.0), 32.0);
        let time_s = |z, velocity, within_m| time_to_need_s(DVec3::new(0.0, 0.0, z), velocity, &tile, within_m);
        assert!((time_s(0.0, DVec3::X * 100.0, 0.0) - 9.68).abs() < 1e-6);
        assert!((time_s(332.0, DVec3::X * 100.0, 500.0) - 5.68).abs() < 1e-3, "a 3-4-5 triangle");
        assert_eq!(time_s(0.0, DVec3::X * 100.0, 2000.0), 0.25);
        assert_eq!(time_s(0.0, DVec3::ZERO, 0.0), 968.0 / 5.0);
    }
}
