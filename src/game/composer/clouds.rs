//! Heaps of cloud to fly through. They are only drawn, and only from high up: the sky has those that are seen from below.

use crate::render::{DrawList, SpriteStyle};
use crate::space::{Grid, Rect, flat, lifted};
use glam::{DVec2, DVec3};

/// About a third of the squares of this size have one.
const SPACING_M: f64 = 1100.0;
const REACH_M: f64 = 7000.0;
const BASE_M: f64 = 950.0;
/// They fade in as the camera climbs from the first of these heights to the second.
const SEEN_FROM_M: [f64; 2] = [420.0, 700.0];
const PUFFS: u32 = 9;

pub fn add(list: &mut DrawList) {
    let eye = list.camera.position;
    let shown = ((eye.y - SEEN_FROM_M[0]) / (SEEN_FROM_M[1] - SEEN_FROM_M[0])).min(1.0);
    if shown <= 0.0 {
        return;
    }
    let mut puffs = Vec::new();
    for tile in Grid::covering(Rect::around(flat(eye), DVec2::splat(REACH_M)), SPACING_M).tiles() {
        let mut rng = fastrand::Rng::with_seed((tile.x as u64) << 32 ^ u64::from(tile.z as u32));
        let middle = lifted(tile.corner(SPACING_M) + DVec2::new(rng.f64(), rng.f64()) * SPACING_M, BASE_M);
        let size_m = 420.0 * rng.f64() - 230.0;
        for _ in (0..PUFFS).filter(|_| size_m > 70.0) {
            let offset = DVec2::new(rng.f64() - 0.5, rng.f64() - 0.5) * DVec2::new(3.0, 2.0);
            let radius_m = size_m * (1.0 - 0.3 * offset.length()) * (0.6 + 0.4 * rng.f64());
            puffs.push((middle + lifted(offset * size_m, 0.7 * radius_m), radius_m));
        }
    }
    puffs.sort_by(|a, b| b.0.distance_squared(eye).total_cmp(&a.0.distance_squared(eye)));
    for (position, radius_m) in puffs {
        // One thins out as the camera enters it.
        let distance_m = position.distance(eye);
        let opacity = shown * (distance_m / radius_m - 0.2).min(4.0 - 4.0 * distance_m / REACH_M).clamp(0.0, 1.0);
        let away = (position - eye) / distance_m;
        let across = away.cross(DVec3::Y).normalize_or(DVec3::X);
        let axes = [across * 1.2, across.cross(away) * (0.85 + 0.35 * away.y.abs())].map(|axis| axis * radius_m);
        list.sprite(SpriteStyle::Cloud, position, axes, [255, 255, 255, (235.0 * opacity) as u8]);
    }
}
