//! How much of the picture is drawn more coarsely than it would be with everything loaded.
//!
//! Rays go out through points that are spread evenly over the screen, and are marched over a field of heights. Where one
//! lands, the catalog says which nodes the reference picture has, and the streamer is asked only which of them it drew.
//! The points are the R2 sequence of Roberts, "The unreasonable effectiveness of quasirandom sequences" (2018).

use crate::space::{Key, LayerId, Rect, flat};
use crate::stream::{Catalog, Fade, SourceId, Streamer, TileError};
use glam::{DVec2, DVec3};

const RAYS: usize = 512;
/// Each frame casts one ray in this many again, unless the camera has moved too far for the rest to be of use.
const TURNS: usize = 4;
const CUT_M: f64 = 30.0;
/// One over the plastic number, and over its square.
const R2_STEP: DVec2 = DVec2::new(0.754_877_666_246_692_7, 0.569_840_290_998_053_2);
/// A ray's steps are this long, until this share of its length is more.
const STEP_MIN_M: f64 = 3.0;
const STEP_SHARE: f64 = 0.04;

// These were fitted to the wrong pixels of thirty runs in a generated city.
/// A missing node counts for nothing up to the first of these errors, and in full from the second.
const ERRORS_PX: [f64; 2] = [0.75, 3.75];
/// What is only added to a level, such as trees and props, covers little of it.
const WEIGHT_OF_ADDED: f64 = 0.15;
/// A coarser level has the same walls, and differs mostly in what lies on the ground.
const WEIGHT_ON_WALL: f64 = 0.1;

/// Estimates the share of the screen that is drawn more coarsely than the *reference*, which has every node within its
/// layer's far radius. It goes by none of the streamer's settings, so runs with different ones can be compared.
pub struct DetailMeter {
    /// Each drawn layer, with its far radius and that through a scope.
    layers: Vec<(LayerId, [f64; 2])>,
    top_m: f64,
    height_m: Box<dyn Fn(DVec2) -> f64 + Send + Sync>,
    /// What each ray last found.
    found: Vec<f64>,
    /// The streamer's count of updates at the last call, and where the eye was.
    last: Option<(u64, DVec3)>,
}

/// Where a ray has landed.
struct Hit {
    point: DVec3,
    is_on_wall: bool,
}

/// What the rays of one frame share.
struct Picture<'a> {
    streamer: &'a Streamer,
    source: SourceId,
    eye: DVec3,
    velocity: DVec3,
    is_scoped: bool,
    px_per_radian: f64,
}

fn on_screen(ray: usize) -> DVec2 {
    (R2_STEP * ray as f64 + 0.5).fract() * 2.0 - 1.0
}

impl DetailMeter {
    /// The reference has the far radii that `catalog` has now. `height_m` gives the height of what is solid at a spot, which
    /// is never more than `top_m`. It is called some 15,000 times in each frame.
    pub fn new(catalog: &Catalog, top_m: f64, height_m: impl Fn(DVec2) -> f64 + Send + Sync + 'static) -> Self {
        let drawn = catalog.layers().map(|layer| (layer, catalog.spec(layer))).filter(|(_, spec)| spec.role.is_drawn());
        let layers = drawn.map(|(layer, spec)| (layer, [spec.reach.far_m, spec.reach.far_m.max(spec.scope_far_m)]));
        Self { layers: layers.collect(), top_m, height_m: Box::new(height_m), found: vec![0.0; RAYS], last: None }
    }

    /// From 0 to 1, for a source's picture. It is 0 for a source with no camera.
    ///
    /// If it is called after each update, it spreads its work, and is then for the last four frames together.
    pub fn detail_missing(&mut self, streamer: &Streamer, source: SourceId) -> f64 {
        let Some((own, camera)) = streamer.source(source).and_then(|own| Some((own, own.camera?))) else { return 0.0 };
        let (eye, update) = (camera.position, streamer.updates());
        let last = self.last.replace((update, eye));
        let follows_on = last.is_some_and(|(last, last_eye)| last + 1 == update && last_eye.distance(eye) < CUT_M);
        let (first, step) = if follows_on { (update as usize % TURNS, TURNS) } else { (0, 1) };

        let px_per_radian = TileError::new(1.0, 0.0).reach_m(&camera, own.height_px, 1.0);
        let picture = Picture { streamer, source, eye, velocity: own.velocity, is_scoped: own.scope, px_per_radian };
        let far_m = self.layers.iter().map(|(_, far_m)| far_m[usize::from(own.scope)]).fold(0.0, f64::max);
        let half = (camera.fov_y / 2.0).tan() * DVec2::new(camera.aspect, 1.0);
        for number in (first..RAYS).step_by(step) {
            let hit = self.march(eye, camera.rotation * (on_screen(number) * half).extend(-1.0).normalize(), far_m);
            self.found[number] = hit.map_or(0.0, |Hit { point, is_on_wall }| {
                self.missing_at(&picture, point) * if is_on_wall { WEIGHT_ON_WALL } else { 1.0 }
            });
        }
        self.found.iter().sum::<f64>() / RAYS as f64
    }

    /// Where on the screen detail was last found to be missing, from −1 to 1 rightward and upward, and what share of it.
    pub fn spots(&self) -> impl Iterator<Item = (DVec2, f64)> {
        self.found.iter().enumerate().filter(|(_, share)| **share > 0.0).map(|(ray, &share)| (on_screen(ray), share))
    }

    /// Where a ray first goes from the air into something solid. An eye inside a building sees out of it.
    fn march(&self, eye: DVec3, way: DVec3, far_m: f64) -> Option<Hit> {
        if eye.y > self.top_m && way.y >= 0.0 {
            return None;
        }
        let mut along_m = if eye.y > self.top_m { (self.top_m - eye.y) / way.y } else { 0.0 };
        let mut last_m = (self.height_m)(flat(eye + way * along_m.min(far_m)));
        let mut was_in_air = eye.y >= last_m;
        while along_m < far_m {
            let step_m = (along_m * STEP_SHARE).max(STEP_MIN_M);
            along_m += step_m;
            let point = eye + way * along_m;
            if point.y > self.top_m && way.y >= 0.0 {
                return None;
            }
            let height_m = (self.height_m)(flat(point));
            if was_in_air && point.y <= height_m {
                // It has gone in from the side, where the heights rise more steeply than land does.
                let is_deep = height_m - point.y > step_m * way.y.abs() + 1.5;
                return Some(Hit { point, is_on_wall: is_deep && height_m - last_m > step_m / 2.0 });
            }
            (was_in_air, last_m) = (point.y > height_m, height_m);
        }
        None
    }

    /// How much the node that is missed most at `hit` counts for.
    fn missing_at(&self, picture: &Picture, hit: DVec3) -> f64 {
        let (catalog, mut most) = (picture.streamer.catalog(), 0.0_f64);
        for &(layer, far_m) in &self.layers {
            let mut note = |key| most = most.max(picture.missing(key, hit, far_m[usize::from(picture.is_scoped)]));
            if !catalog.is_tree(layer) {
                note(catalog.key_at(layer, hit));
                continue;
            }
            let step_m = (picture.eye.distance(hit) * STEP_SHARE).max(STEP_MIN_M);
            catalog.search(layer, Rect::around(flat(hit), DVec2::ZERO), |key, node| {
                let is_hit = node.bounds.distance(hit) <= step_m;
                if is_hit && node.payload().is_some() {
                    note(key);
                }
                is_hit && picture.error_px(node.error, hit) > ERRORS_PX[0]
            });
        }
        most
    }
}

impl Picture<'_> {
    fn error_px(&self, error: TileError, hit: DVec3) -> f64 {
        error.error_m * self.px_per_radian / self.eye.distance(hit)
    }

    /// A tile that is not listed yet counts as all that it could be.
    fn missing(&self, key: Key, hit: DVec3, far_m: f64) -> f64 {
        let catalog = self.streamer.catalog();
        let Some(bounds) = catalog.bounds(key).filter(|bounds| bounds.distance(self.eye) <= far_m) else { return 0.0 };
        let error = catalog.error(key);
        let error_px = self.error_px(error, hit);
        if error_px <= ERRORS_PX[0] || hit.y > error.top_m {
            return 0.0;
        }
        // The reference too takes a fade's time to bring in what has just come within its radius.
        let [now_m, before_m] = [0.0, Fade::SECONDS].map(|ago_s| bounds.distance(self.eye - self.velocity * ago_s));
        let due = if before_m > far_m { (far_m - now_m) / (before_m - now_m) } else { 1.0 };
        let of_error = ((error_px - ERRORS_PX[0]) / (ERRORS_PX[1] - ERRORS_PX[0])).min(1.0);
        let of_role = if catalog.spec(key.layer).role.is_level() { 1.0 } else { WEIGHT_OF_ADDED };
        of_error * of_role * (due - f64::from(self.streamer.fade_of(self.source, key))).max(0.0)
    }
}
