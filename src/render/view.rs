//! One view's data on the GPU, which is written afresh each frame.

use super::pipelines::Pipelines;
use super::prop_culling::PropBuffers;
use super::staging::Staging;
use super::{CASCADES_MAX, DrawList, FINE_ERROR_M, PATTERN_PERIOD_M, Weather};
use super::{Device, Fixed};
use crate::pack::SEA_LEVEL_M;
use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};
use glam::{DVec3, Mat4, Vec3, Vec4};
use wgpu::BufferUsages;

/// Each pass has its own copy of the uniform, this far apart.
pub const FRAME_STRIDE: u32 = 512;
/// Everything that moves with time repeats within this, so the shaders' time can wrap and stay precise.
const TIME_PERIOD_S: f64 = 4096.0;

/// `Frame` in shaders/frame.wgsl, where each field is explained.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Frame {
    clip_from_eye: Mat4,
    shadow_from_eye: [Mat4; CASCADES_MAX],
    shadow_texel_m: [f32; CASCADES_MAX],
    last_shadow_map: i32,
    right_time: Vec4,
    up_exposure: Vec4,
    ahead_pixel: Vec4,
    eye_sea_level: Vec4,
    toward_light_night: Vec4,
    light_haze: Vec4,
    zenith_rain: Vec4,
    horizon_snow: Vec4,
    glow_glint: Vec4,
    ambient_inland: Vec4,
    ambient_up_fine: Vec4,
    headlights: [Vec4; 2],
    error_open_sea: Vec4,
}

impl Frame {
    fn of(list: &DrawList) -> Self {
        let (camera, sky) = (&list.camera, &list.sky);
        let (rotation, half_height) = (camera.rotation.as_quat().normalize(), (camera.fov_y / 2.0).tan() as f32);
        let eye = camera.position.rem_euclid(DVec3::splat(PATTERN_PERIOD_M)).with_y(camera.position.y);
        // The coarsest comes last whatever their number, and one that is not in use holds nothing.
        let cascades =
            [list.shadows.first(), list.shadows.get(1).filter(|_| list.shadows.len() > 2), list.shadows.last()];
        let nowhere = Mat4::from_cols(Vec4::ZERO, Vec4::ZERO, Vec4::ZERO, Vec4::splat(2.0));
        let [rain, snow] = [Weather::Rain, Weather::Snow].map(|weather| f32::from(sky.weather == weather));
        let from_above = sky.horizon.lerp(sky.zenith, 0.4) * if rain + snow > 0.0 { 1.25 } else { 0.74 }
            + Vec3::new(0.014, 0.013, 0.016) * sky.night;
        let from_below = from_above * 0.5 + sky.light * sky.toward_light.y.max(0.0) * Vec3::new(0.15, 0.14, 0.11);
        // The eye opens as the sun sinks.
        let low_sun = (1.0 - sky.toward_light.y / 0.5).clamp(0.0, 0.6);
        let exposure = 1.12 + (1.1 * sky.night).max(0.85 * low_sun);
        Self {
            clip_from_eye: super::clip_from_eye(camera),
            shadow_from_eye: cascades
                .map(|shadow| shadow.map_or(nowhere, |shadow| shadow.cascade.clip_from_eye(camera))),
            shadow_texel_m: cascades.map(|shadow| shadow.map_or(0.0, |shadow| shadow.cascade.texel_m)),
            last_shadow_map: list.shadows.len().saturating_sub(1) as i32,
            right_time: (rotation * Vec3::X * half_height * camera.aspect as f32)
                .extend((list.time_s % TIME_PERIOD_S) as f32),
            up_exposure: (rotation * Vec3::Y * half_height).extend(exposure * (1.0 - list.blackout).powi(2)),
            ahead_pixel: (rotation * Vec3::NEG_Z).extend(list.pixel),
            eye_sea_level: eye.extend(SEA_LEVEL_M).as_vec4(),
            toward_light_night: sky.toward_light.extend(sky.night),
            light_haze: sky.light.extend(sky.haze_per_m),
            zenith_rain: sky.zenith.extend(rain),
            horizon_snow: sky.horizon.extend(snow),
            glow_glint: sky.glow.extend(5.0 * (1.0 - rain - snow)),
            ambient_inland: from_above.midpoint(from_below).extend(f32::from(list.is_inland)),
            ambient_up_fine: ((from_above - from_below) / 2.0).extend(FINE_ERROR_M / list.error_per_m),
            headlights: list.headlights.map_or([Vec4::ZERO; 2], |(at, ahead)| [at.extend(1.0), ahead.extend(0.0)]),
            error_open_sea: Vec4::new(list.error_per_m, list.open_sea_m, 0.0, 0.0),
        }
    }
}

pub struct View {
    frames: wgpu::Buffer,
    pub draws: wgpu::Buffer,
    vehicles: wgpu::Buffer,
    pub commands: wgpu::Buffer,
    pub lines: wgpu::Buffer,
    pub props: PropBuffers,
    pub sprites: wgpu::Buffer,
    pub group: Option<wgpu::BindGroup>,
}

impl View {
    pub fn new(gpu: &Device) -> Self {
        let frames = gpu.buffer("frames", u64::from(FRAME_STRIDE) * (1 + CASCADES_MAX as u64), BufferUsages::UNIFORM);
        let [draws, vehicles, commands, lines, sprites] = [
            BufferUsages::STORAGE | BufferUsages::VERTEX,
            BufferUsages::STORAGE,
            BufferUsages::INDIRECT,
            BufferUsages::VERTEX,
            BufferUsages::VERTEX,
        ]
        .map(|usage| gpu.buffer("view", 1 << 16, usage));
        Self { frames, draws, vehicles, commands, lines, props: PropBuffers::new(gpu), sprites, group: None }
    }

    pub fn write(&mut self, staging: &mut Staging, fixed: &Fixed, pipelines: &Pipelines, list: &DrawList) {
        let frame = Frame::of(list);
        let matrices = std::iter::once(frame.clip_from_eye)
            .chain(list.shadows.iter().map(|shadow| shadow.cascade.clip_from_eye(&list.camera)));
        for (number, clip_from_eye) in (0..).zip(matrices) {
            staging.write(&self.frames, number * u64::from(FRAME_STRIDE), bytes_of(&Frame { clip_from_eye, ..frame }));
        }
        let have_grown = [
            staging.fill(&mut self.draws, cast_slice(&list.draws)),
            staging.fill(&mut self.vehicles, cast_slice(&list.vehicles)),
            staging.fill(&mut self.commands, cast_slice(&list.commands)),
            staging.fill(&mut self.lines, cast_slice(&list.lines)),
            staging.fill(&mut self.sprites, cast_slice(&list.sprites)),
        ];
        self.props.write(staging, pipelines, &list.props, fixed.indirect);
        self.group.take_if(|_| have_grown.contains(&true));
        self.group.get_or_insert_with(|| {
            let size = wgpu::BufferSize::new(size_of::<Frame>() as u64);
            let frame = wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer: &self.frames, offset: 0, size });
            let tables = [&self.draws, &fixed.materials, &self.vehicles].map(wgpu::Buffer::as_entire_binding);
            staging.gpu.bind(&pipelines.groups[0], std::iter::once(frame).chain(tables).collect())
        });
    }
}
