//! Where the sun's shadow maps lie.

use crate::space::{Camera, Frustum};
use glam::camera::rh::{proj::directx::orthographic, view::look_to_quat};
use glam::{DVec3, Mat4, Vec3};

pub const CASCADES_MAX: usize = 3;
/// How far toward the light a caster can be: a tower's shadow is very long at dusk.
const REACH_M: f32 = 4000.0;

/// One shadow map.
#[derive(Clone, Copy, Debug)]
pub struct Cascade {
    pub clip_from_eye: Mat4,
    pub texel_m: f32,
    pub frustum: Frustum,
}

impl Cascade {
    /// A map that reaches `half_m` each way from a point ahead of the camera.
    pub fn new(camera: &Camera, toward_light: Vec3, half_m: f64, texels: u32) -> Self {
        let light_from_world = look_to_quat(-toward_light, Vec3::Z.cross(toward_light).normalize_or(Vec3::X));
        let (world_from_light, texel_m) =
            (light_from_world.as_dquat().normalize().inverse(), 2.0 * half_m / f64::from(texels));
        // Moving by whole texels keeps shadows' edges from crawling. They are counted from a nearby round place, so
        // that the picture does not depend on how far the city is from the origin.
        let base = (camera.position / 1024.0).floor() * 1024.0;
        let ahead = camera.position + camera.rotation * DVec3::NEG_Z * half_m * 0.7 - base;
        let centre = base + world_from_light * ((world_from_light.inverse() * ahead / texel_m).round() * texel_m);
        let half = half_m as f32;
        let light_from_eye =
            Mat4::from_quat(light_from_world) * Mat4::from_translation((camera.position - centre).as_vec3());
        Self {
            clip_from_eye: orthographic(-half, half, -half, half, -REACH_M, half) * light_from_eye,
            texel_m: texel_m as f32,
            frustum: Frustum::column(centre, world_from_light, half_m),
        }
    }
}
