//! One view's picture as plain data. Positions are in eye space: the world's axes, measured from the camera.

use super::{DebugView, LEVEL_COLOURS, Preset, Shadow, Sky, Sprite};
use crate::pack::{Instance, Layer, SurfaceKind};
use crate::space::{Camera, Frustum, Key, Tile};
use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Mat4, Vec3};
use std::ops::Range;
use wgpu_types::DrawIndexedIndirectArgs;

/// Patterns on the ground repeat at this distance, so that shaders never need a large coordinate.
pub const PATTERN_PERIOD_M: f64 = 1024.0;
pub const JOINTS_MAX: usize = 6;
/// Out of 255.
const TINT_OPACITY: u8 = 105;

/// What the shaders know of the tile that a draw is from. The layout is that of shaders/frame.wgsl.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Draw {
    pub anchor: [f32; 3],
    /// The unit of its vertices' positions. For rain, it is the side of the cell.
    pub step_m: f32,
    /// Where the anchor is on the ground map, how much of the map a metre spans, and the map's first layer.
    pub map: [f32; 4],
    pub dither: [f32; 2],
    /// One over the distance at which it has dissolved.
    pub per_reach_m: f32,
    /// Whether its map is a picture, and not light.
    pub is_pictured: u32,
    /// For imported triangles: where in the page their vertices, materials and texels begin. For parts, the first is
    /// where those do.
    pub words: [u32; 3],
    /// For a debug view, or a tint with its opacity.
    pub flat_colour: [u8; 4],
}

/// What needs a pipeline of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PipelineKey {
    pub kind: PipelineKind,
    /// Only for what fades or dissolves, and for cut-outs: a pipeline that can discard pixels loses its early depth test.
    pub discards: bool,
}

impl PipelineKey {
    /// What is rare shares the shader that can draw anything, so that there are few pipelines to compile.
    pub fn of_surface(kind: SurfaceKind, discards: bool) -> Self {
        let kind = if kind == SurfaceKind::SeaBed { SurfaceKind::Water } else { kind };
        let is_rare = kind == SurfaceKind::Shore || (discards && kind > SurfaceKind::Paving);
        Self { kind: PipelineKind::City(if is_rare { SurfaceKind::Mixed } else { kind }), discards }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PipelineKind {
    Imported,
    Parts,
    City(SurfaceKind),
    Props,
}

/// Commands that one call draws. The `first_instance` of each is its [`Draw`], or for props its first instance.
#[derive(Clone, Debug)]
pub struct Batch {
    pub pipeline: PipelineKey,
    /// Where its triangles are. Those of props are in no page.
    pub page: Option<usize>,
    pub map_page: Option<usize>,
    pub commands: Range<usize>,
}

/// A vehicle. The layout is that of shaders/frame.wgsl.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct VehicleInstance {
    pub eye_from_joint: [Mat4; JOINTS_MAX],
    /// Which of the models that the renderer was given.
    pub model: u32,
    pub braking: f32,
    pub padding: [u32; 2],
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct LineEnd {
    pub position: Vec3,
    /// sRGB and opacity.
    pub colour: [u8; 4],
}

#[derive(Clone, Debug)]
pub struct DrawList {
    pub camera: Camera,
    pub frustum: Frustum,
    /// The angle that one pixel spans, and the error that cannot be seen for each metre of distance.
    pub pixel: f32,
    pub error_per_m: f32,
    pub sky: Sky,
    pub preset: Preset,
    pub debug: DebugView,
    pub is_tinted: bool,
    /// Whether it has the shadow maps of its preset. Only one view can.
    pub has_shadows: bool,
    /// Whether what lies round the city is land, and not sea.
    pub is_inland: bool,
    pub time_s: f64,
    /// From 0 to 1 as a teleport fades the picture out.
    pub blackout: f32,
    pub draws: Vec<Draw>,
    pub commands: Vec<DrawIndexedIndirectArgs>,
    pub batches: Vec<Batch>,
    pub shadows: Vec<Shadow>,
    pub vehicles: Vec<VehicleInstance>,
    /// What moves, each as a prop and where it is. Composing puts those that show into `instances`.
    pub movers: Vec<(u32, Instance)>,
    /// The prop that stands in for lamp posts that can be knocked over, and the cells where those are among `movers`.
    pub stand_in: Option<u32>,
    pub cells_with_movers: Vec<Tile>,
    pub instances: Vec<Instance>,
    pub sprites: Vec<Sprite>,
    /// Where the player's headlights are and point, if the vehicle has any.
    pub headlights: Option<(Vec3, Vec3)>,
    /// The cells around the camera that rain or snow falls in, each as a page of maps and a [`Draw`].
    pub precipitation: Vec<(Option<usize>, u32)>,
    /// In [`DebugView::Payloads`], those that each colour is drawn from.
    pub payloads: Vec<[Option<Key>; 2]>,
    /// In pairs.
    pub lines: Vec<LineEnd>,
    /// Pieces in view that are part of a cross-fade.
    pub fading: usize,
    /// Whether some ground in view is not wholly drawn.
    pub has_hole: bool,
}

impl DrawList {
    pub fn new(camera: Camera) -> Self {
        Self {
            camera,
            frustum: camera.frustum(),
            is_tinted: false,
            stand_in: None,
            cells_with_movers: Vec::new(),
            sprites: Vec::new(),
            pixel: 1.0,
            error_per_m: 1.0,
            payloads: Vec::new(),
            sky: Sky::default(),
            preset: Preset::default(),
            debug: DebugView::Off,
            has_shadows: true,
            is_inland: false,
            time_s: 0.0,
            blackout: 0.0,
            draws: Vec::new(),
            commands: Vec::new(),
            batches: Vec::new(),
            shadows: Vec::new(),
            vehicles: Vec::new(),
            movers: Vec::new(),
            instances: Vec::new(),
            headlights: None,
            precipitation: Vec::new(),
            lines: Vec::new(),
            fading: 0,
            has_hole: false,
        }
    }

    pub fn eye_from_world(&self, position: DVec3) -> Vec3 {
        (position - self.camera.position).as_vec3()
    }

    /// Sets what it shows, in a picture that is `height_px` high.
    pub fn set_view(&mut self, camera: Camera, preset: Preset, height_px: f64) {
        (self.camera, self.preset, self.pixel) =
            (camera, preset, (2.0 * (camera.fov_y / 2.0).tan() / height_px) as f32);
        (self.error_per_m, self.frustum) = (self.pixel * preset.error_px, camera.frustum());
    }

    /// In a debug view or under a tint, the colour of what is drawn from these payloads. `None` is the backdrop.
    pub(super) fn flat_colour(&mut self, payloads: [Option<Key>; 2]) -> Option<[u8; 4]> {
        let layer = payloads[0].map_or(Layer::Skyline, Layer::of);
        let level = LEVEL_COLOURS
            .iter()
            .find(|own| own.0 == layer)
            .map(|&(_, [red, green, blue])| [red, green, blue, TINT_OPACITY]);
        let [red, green, blue, _] = match self.debug {
            DebugView::Off => return level.filter(|_| self.is_tinted),
            DebugView::Levels => level.unwrap_or([255; 4]),
            DebugView::Payloads => {
                self.payloads.extend((self.payloads.last() != Some(&payloads)).then_some(payloads));
                (self.payloads.len() as u32 - 1).to_le_bytes()
            }
        };
        Some([red, green, blue, 255])
    }

    /// What a pixel of [`DebugView::Payloads`] was drawn from.
    pub fn payloads_of(&self, [red, green, blue]: [u8; 3]) -> impl Iterator<Item = Key> {
        self.payloads.get(u32::from_le_bytes([red, green, blue, 0]) as usize).into_iter().flatten().flatten().copied()
    }

    pub fn line(&mut self, from: DVec3, to: DVec3, colour: [u8; 4]) {
        self.lines.extend([from, to].map(|end| LineEnd { position: self.eye_from_world(end), colour }));
    }

    /// The API calls that draw it, on an adapter with indirect draws.
    pub fn calls(&self) -> usize {
        self.batches.len() + self.shadows.iter().map(|shadow| shadow.batches.len()).sum::<usize>() + self.direct_draws()
    }

    /// The draws that a back end issues for it. One with no multi-draw, such as Metal, makes a call for each.
    pub fn backend_draws(&self) -> usize {
        self.commands.len() + self.direct_draws()
    }

    fn direct_draws(&self) -> usize {
        let (sky_and_sea, vehicle_passes) = (2, 1 + self.shadows.len().min(1));
        self.vehicles.len() * vehicle_passes
            + sky_and_sea
            + self.precipitation.len()
            + usize::from(!self.lines.is_empty())
            + usize::from(!self.sprites.is_empty())
    }

    /// Those of the city, in every pass.
    pub fn triangles(&self) -> u64 {
        self.commands.iter().map(|command| u64::from(command.index_count / 3) * u64::from(command.instance_count)).sum()
    }
}

pub const PIP_ASPECT: f64 = 16.0 / 9.0;

/// Where the picture in picture goes in a picture of `size`: x, y, width and height, at the top in the middle.
pub fn pip_rect([width, height]: [u32; 2]) -> [u32; 4] {
    let across = (f64::from(width) / 4.0).min(f64::from(height) / 3.0 * PIP_ASPECT);
    let [across, down] = [across, across / PIP_ASPECT].map(|side| (side as u32).max(1));
    [(width - across) / 2, (height - down).min(8), across, down]
}
