//! One view's picture as plain data. Positions are in eye space: the world's axes, measured from the camera.

use super::{Cascade, DebugView, Preset, Sky};
use crate::pack::Instance;
use crate::space::Camera;
use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Mat4, Vec3};
use std::ops::Range;
use wgpu_types::DrawIndexedIndirectArgs;

/// Patterns on the ground repeat at this distance, so that shaders never need a large coordinate.
pub const PATTERN_PERIOD_M: f64 = 1024.0;
pub const JOINTS_MAX: usize = 6;

/// What the shaders know of the tile that a draw is from. The layout is that of shaders/frame.wgsl.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Draw {
    pub anchor: [f32; 3],
    pub layer: u32,
    /// The ground map's corner from the anchor, and its side.
    pub map: [f32; 3],
    /// The unit of its vertices' positions.
    pub step_m: f32,
    /// Where in the page the ground map begins, its steps, and its levels. For imported triangles, where their
    /// vertices, materials and texels begin.
    pub words: [u32; 3],
    pub padding: u32,
    pub dither: [f32; 2],
    pub end_padding: [u32; 2],
}

/// One draw of props.
///
/// For a mesh, `first_instance` is its [`Draw`]. Props need that for their instances, so their `Draw` is in the high
/// half of `base_vertex`, and their shader fetches its own vertices by the low half.
pub(super) fn props_command(indices: Range<u32>, base_vertex: i32, instances: Range<u32>) -> DrawIndexedIndirectArgs {
    DrawIndexedIndirectArgs {
        index_count: indices.len() as u32,
        instance_count: instances.len() as u32,
        first_index: indices.start,
        base_vertex,
        first_instance: instances.start,
    }
}

/// What needs a pipeline of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PipelineKey {
    /// Only in a fade, and for a model with cut-outs: a pipeline that can discard pixels loses its early depth test.
    pub discards: bool,
    pub kind: PipelineKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PipelineKind {
    City,
    Imported,
    Props,
}

/// Commands that one call draws.
#[derive(Clone, Debug)]
pub struct Batch {
    pub pipeline: PipelineKey,
    /// The page that its shader reads. One that reads none draws from all of that page's buffer. `None` is for the
    /// list's own instances.
    pub page: Option<usize>,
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
    pub sky: Sky,
    pub preset: Preset,
    pub debug: DebugView,
    pub time_s: f64,
    /// From 0 to 1 as a teleport fades the picture out.
    pub blackout: f32,
    pub draws: Vec<Draw>,
    pub commands: Vec<DrawIndexedIndirectArgs>,
    pub batches: Vec<Batch>,
    pub shadows: Vec<(Cascade, Vec<Batch>)>,
    pub vehicles: Vec<VehicleInstance>,
    /// What moves, each as a prop and where it is. Composing sorts them into `instances`.
    pub movers: Vec<(u32, Instance)>,
    pub instances: Vec<Instance>,
    /// Where the player's headlights are and point, if the vehicle has any.
    pub headlights: Option<(Vec3, Vec3)>,
    /// The cells around the camera that rain or snow falls in, each as a page and a [`Draw`].
    pub precipitation: Vec<(usize, u32)>,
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
            sky: Sky::default(),
            preset: Preset::default(),
            debug: DebugView::Off,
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

    /// For the commands of props. `None` once the number no longer fits.
    pub(super) fn next_draw_as_base_vertex(&self) -> Option<i32> {
        i16::try_from(self.draws.len()).ok().map(|draw| i32::from(draw) << 16)
    }

    pub fn line(&mut self, from: DVec3, to: DVec3, colour: [u8; 4]) {
        self.lines.extend([from, to].map(|end| LineEnd { position: self.eye_from_world(end), colour }));
    }

    /// The API calls that draw it, on an adapter with indirect draws.
    pub fn calls(&self) -> usize {
        let shadows: usize = self.shadows.iter().map(|(_, batches)| batches.len() + self.vehicles.len()).sum();
        let sky = 1;
        shadows
            + self.batches.len()
            + self.vehicles.len()
            + sky
            + self.precipitation.len()
            + usize::from(!self.lines.is_empty())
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
