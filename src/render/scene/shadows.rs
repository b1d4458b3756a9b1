//! Where the sun's shadow maps lie, and which of them a frame draws again.

use super::{Batch, DebugView, DrawList};
use crate::space::Camera;
use glam::camera::rh::{proj::directx::orthographic, view::look_to_quat};
use glam::{DVec3, Mat4, Quat, Vec3};

pub const CASCADES_MAX: usize = 3;
/// How far toward the light a caster can be: a tower's shadow is very long at dusk.
const REACH_M: f32 = 4000.0;
const BEYOND_MAX_M: f32 = 2000.0;
/// How many frames each map is used for, at most. Only the first has what moves, and so is drawn in every frame.
const AGES_MAX: [u32; CASCADES_MAX] = [1, 12, 30];
/// A map is drawn again once its place has moved by this share of its reach.
const DRIFT_MAX: f64 = 0.15;

fn light_from_world(toward_light: Vec3) -> Quat {
    look_to_quat(-toward_light, Vec3::Z.cross(toward_light).normalize_or(Vec3::X))
}

/// Where one shadow map lies.
#[derive(Clone, Copy, Debug)]
pub struct Cascade {
    centre: DVec3,
    /// How far it reaches from its centre: to each side, and away from the light.
    half_m: f32,
    beyond_m: f32,
    pub texel_m: f32,
    toward_light: Vec3,
}

#[derive(Clone, Debug)]
pub struct Shadow {
    pub cascade: Cascade,
    /// Empty in a frame that uses the map as it stands.
    pub batches: Vec<Batch>,
    /// In frames.
    age: u32,
}

impl Shadow {
    pub fn is_redrawn(&self) -> bool {
        self.age == 0
    }
}

impl Cascade {
    /// A map that reaches `half_m` each way from a point ahead of the camera, and along the light down to the ground,
    /// where an aircraft's shadow falls.
    fn new(camera: &Camera, toward_light: Vec3, half_m: f64, texels: u32) -> Self {
        let (world_from_light, texel_m) =
            (light_from_world(toward_light).as_dquat().normalize().inverse(), 2.0 * half_m / f64::from(texels));
        // Moving by whole texels keeps shadows' edges from crawling. They are counted from a nearby round place, so
        // that the picture does not depend on how far the city is from the origin.
        let base = (camera.position / 1024.0).floor() * 1024.0;
        let ahead = camera.position + camera.rotation * DVec3::NEG_Z * half_m * 0.7 - base;
        let centre = base + world_from_light * ((world_from_light.inverse() * ahead / texel_m).round() * texel_m);
        let beyond_m = (half_m as f32 + centre.y.max(0.0) as f32 / toward_light.y.max(0.25)).min(BEYOND_MAX_M);
        Self { centre, half_m: half_m as f32, beyond_m, texel_m: texel_m as f32, toward_light }
    }

    pub fn clip_from_eye(&self, camera: &Camera) -> Mat4 {
        let (half, shift) = (self.half_m, Mat4::from_translation((camera.position - self.centre).as_vec3()));
        orthographic(-half, half, -half, half, -REACH_M, self.beyond_m)
            * Mat4::from_quat(light_from_world(self.toward_light))
            * shift
    }
}

impl DrawList {
    /// Has every shadow map of its preset drawn, from these batches.
    pub fn cast_shadows_of(&mut self, batches: &[Batch]) {
        place(self, false);
        self.shadows.iter_mut().for_each(|shadow| shadow.batches = batches.to_vec());
    }
}

/// Brings the list's shadows up to its camera and its sky. One that has only grown old waits while another is drawn.
pub(super) fn place(list: &mut DrawList, may_be_reused: bool) {
    let lit = list.has_shadows && list.debug == DebugView::Off && list.sky.light.max_element() > 0.0;
    let (cascades_m, mut is_busy) = (if lit { list.preset.cascades_m } else { &[] }, false);
    list.shadows.truncate(cascades_m.len());
    for (number, &half_m) in cascades_m.iter().enumerate() {
        let cascade = Cascade::new(&list.camera, list.sky.toward_light, half_m, list.preset.shadow_texels);
        let Some(shadow) = list.shadows.get_mut(number) else {
            list.shadows.push(Shadow { cascade, batches: Vec::new(), age: 0 });
            continue;
        };
        let old = &shadow.cascade;
        let still_fits = may_be_reused
            && (old.toward_light, old.texel_m) == (cascade.toward_light, cascade.texel_m)
            && old.centre.distance(cascade.centre) < half_m * DRIFT_MAX;
        shadow.age += 1;
        shadow.batches.clear();
        if !still_fits || (shadow.age >= AGES_MAX[number] && !is_busy) {
            (shadow.cascade, shadow.age, is_busy) = (cascade, 0, number > 0);
        }
    }
}
