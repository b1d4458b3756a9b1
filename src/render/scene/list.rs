//! One view's picture as plain data. Positions are in eye space: the world's axes, measured from the camera.

use super::ShownInstance;
use super::{DebugView, Placement, Preset, PropList, Shadow, Sides, Sky, Sprite};
use crate::pack::SurfaceKind;
use crate::space::{Camera, Key, Tile};
use bytemuck::{Pod, Zeroable};
use glam::camera::rh::proj::directx::perspective_infinite_reverse;
use glam::{DVec3, Mat4, Vec3};
use std::ops::Range;
use wgpu_types::DrawIndexedIndirectArgs;

/// Patterns on the ground repeat at this distance, so that shaders never need a large coordinate.
pub const PATTERN_PERIOD_M: f64 = 1024.0;
pub const JOINTS_MAX: usize = 6;
const NEAR_M: f32 = 0.25;
/// Out of 255.
const TINT_OPACITY: u8 = 105;
/// sRGB.
pub const UNLOADED: [u8; 3] = [30, 38, 52];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tint {
    None,
    /// Each level has its colour.
    ByLevel,
    /// The coarser a level is, the nearer it is to [`UNLOADED`].
    ByLoading,
}

/// What the shaders know of the tile that a draw is from. The layout is that of shaders/frame.wgsl.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Draw {
    pub anchor: [f32; 3],
    /// The unit of its vertices' positions. For rain, it is the side of the cell.
    pub step_m: f32,
    /// Where the anchor is on the ground map, how much of the map a metre spans, and the map's first layer.
    /// Imported triangles have none, and the first two say how far they are [pushed back](super::Placement::pushed_back).
    pub map: [f32; 4],
    pub dither: [f32; 2],
    /// One over its error, which says where it dissolves.
    pub per_error_m: f32,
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
    /// Only for buildings that are too far off to show their shop fronts.
    pub is_distant: bool,
}

impl PipelineKey {
    /// How many there are for meshes.
    pub(super) const COUNT: usize = 4 * (2 + SurfaceKind::ALL.len());

    /// Its place among those, which is the order that they are drawn in.
    #[inline]
    pub(super) fn number(self) -> u16 {
        let kind = match self.kind {
            PipelineKind::Imported => 0,
            PipelineKind::Parts => 1,
            PipelineKind::City(kind) => 2 + kind as u16,
            PipelineKind::Props => unreachable!("props are no mesh"),
        };
        4 * kind + 2 * u16::from(self.is_distant) + u16::from(self.discards)
    }

    pub(super) fn numbered(number: usize) -> Self {
        let kind = match number / 4 {
            0 => PipelineKind::Imported,
            1 => PipelineKind::Parts,
            kind => PipelineKind::City(SurfaceKind::ALL[kind - 2]),
        };
        Self { kind, is_distant: number & 2 != 0, discards: number & 1 != 0 }
    }

    pub fn of(kind: PipelineKind, discards: bool) -> Self {
        Self { kind, discards, is_distant: false }
    }

    /// The one that draws the same from far off.
    pub fn distant(self) -> Self {
        Self {
            is_distant: matches!(self.kind, PipelineKind::Parts | PipelineKind::City(SurfaceKind::Building)),
            ..self
        }
    }

    /// What is rare shares the shader that can draw anything, so that there are few pipelines to compile.
    pub fn of_surface(kind: SurfaceKind, discards: bool) -> Self {
        let kind = if kind == SurfaceKind::SeaBed { SurfaceKind::Water } else { kind };
        let is_rare = kind == SurfaceKind::Shore || (discards && kind > SurfaceKind::Paving);
        Self::of(PipelineKind::City(if is_rare { SurfaceKind::Mixed } else { kind }), discards)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PipelineKind {
    Imported,
    Parts,
    City(SurfaceKind),
    Props,
}

/// Commands that one call draws. The `first_instance` of each is its [`Draw`]. Those of props are in the [`PropList`].
#[derive(Clone, Debug)]
pub struct Batch {
    pub pipeline: PipelineKey,
    /// Where its triangles are. Those of props are in no page.
    pub page: Option<usize>,
    pub map_page: Option<usize>,
    pub commands: Range<usize>,
}

/// Some consecutive parts of a node that the view draws, and the share of their pixels that they have.
#[derive(Clone, Debug)]
pub struct DrawnParts {
    pub from: Option<Key>,
    pub parts: Range<usize>,
    pub share: f32,
}

/// A vehicle. The layout is that of shaders/frame.wgsl.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct VehicleInstance {
    pub eye_from_joint: [Mat4; JOINTS_MAX],
    /// Which of the models that the renderer was given.
    pub model: u32,
    pub braking: f32,
    pub in_a_tunnel: f32,
    pub padding: u32,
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
    pub sides: Sides,
    /// The angle that one pixel spans, and the error that cannot be seen for each metre of distance.
    pub pixel: f32,
    pub error_per_m: f32,
    pub sky: Sky,
    pub preset: Preset,
    pub debug: DebugView,
    pub tint: Tint,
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
    /// What moves: for each prop, its instances.
    pub movers: Vec<Vec<ShownInstance>>,
    /// The prop that stands in for lamp posts that can be knocked over, and the cells where those are among `movers`.
    pub stand_in: Option<u32>,
    pub cells_with_movers: Vec<Tile>,
    pub props: PropList,
    pub sprites: Vec<Sprite>,
    /// Where the player's headlights are and point, if the vehicle has any.
    pub headlights: Option<(Vec3, Vec3)>,
    /// The cells around the camera that rain or snow falls in, as their [`Draw`]s for each page of maps.
    pub precipitation: Vec<(Option<usize>, Range<u32>)>,
    /// In [`DebugView::Payloads`], those that each colour is drawn from.
    pub payloads: Vec<[Option<Key>; 2]>,
    /// In pairs.
    pub lines: Vec<LineEnd>,
    /// Pieces in view that are part of a cross-fade.
    pub fading: usize,
    /// How many of the nodes in view could not keep their draws from the last frame.
    pub nodes_written: usize,
    /// The city covers all the ground in view that is nearer than this.
    pub open_sea_m: f32,
    /// For the check of [holes](Self::has_hole).
    pub drawn: Vec<DrawnParts>,
}

/// Depth is reversed, with no far plane.
pub fn clip_from_eye(camera: &Camera) -> Mat4 {
    perspective_infinite_reverse(camera.fov_y as f32, camera.aspect as f32, NEAR_M)
        * Mat4::from_quat(camera.rotation.as_quat().normalize().inverse())
}

impl DrawList {
    pub fn new(camera: Camera) -> Self {
        Self {
            camera,
            sides: Sides::of(clip_from_eye(&camera)),
            tint: Tint::None,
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
            props: PropList::default(),
            headlights: None,
            precipitation: Vec::new(),
            lines: Vec::new(),
            fading: 0,
            nodes_written: 0,
            open_sea_m: 0.0,
            drawn: Vec::new(),
        }
    }

    pub fn eye_from_world(&self, position: DVec3) -> Vec3 {
        (position - self.camera.position).as_vec3()
    }

    /// Sets what it shows, in a picture that is `height_px` high.
    pub fn set_view(&mut self, camera: Camera, preset: Preset, height_px: f64) {
        (self.camera, self.preset, self.pixel) =
            (camera, preset, (2.0 * (camera.fov_y / 2.0).tan() / height_px) as f32);
        (self.error_per_m, self.sides) = (self.pixel * preset.error_px, Sides::of(clip_from_eye(&camera)));
    }

    /// Of all that [`Scene::compose`](super::Scene::compose) fills in.
    pub(super) fn clear_city(&mut self) {
        self.draws.clear();
        self.commands.clear();
        self.props.clear();
        self.payloads.clear();
        self.precipitation.clear();
        self.drawn.clear();
        (self.fading, self.nodes_written) = (0, 0);
    }

    /// Returns its number.
    #[inline]
    pub(super) fn add_draw(&mut self, draw: Draw) -> u32 {
        self.draws.push(draw);
        self.draws.len() as u32 - 1
    }

    /// In a debug view or under a tint, the colour of what is drawn from these payloads.
    #[inline]
    pub(super) fn flat_colour(&mut self, placement: &Placement, payloads: [Option<Key>; 2]) -> Option<[u8; 4]> {
        let level = placement.colour.map(|[red, green, blue]| [red, green, blue, TINT_OPACITY]);
        let [red, green, blue, _] = match self.debug {
            DebugView::Off if self.tint == Tint::ByLoading => {
                return Some([UNLOADED[0], UNLOADED[1], UNLOADED[2], placement.veil]);
            }
            DebugView::Off => return level.filter(|_| self.tint == Tint::ByLevel),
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
        self.commands.len() + self.props.commands.len() + self.direct_draws()
    }

    fn direct_draws(&self) -> usize {
        let (sky_and_sea, vehicle_passes) = (2, 1 + self.shadows.len().min(1));
        self.vehicles.len() * vehicle_passes
            + sky_and_sea
            + self.precipitation.len()
            + usize::from(!self.lines.is_empty())
            + usize::from(!self.sprites.is_empty())
    }

    /// Those of the city, in every pass. The props' are an estimate.
    pub fn triangles(&self) -> u64 {
        self.commands.iter().map(|command| u64::from(command.index_count / 3)).sum::<u64>() + self.props.triangles()
    }
}

pub const PIP_ASPECT: f64 = 16.0 / 9.0;

/// Where the picture in picture goes in a picture of `size`: x, y, width and height, at the top in the middle.
pub fn pip_rect([width, height]: [u32; 2]) -> [u32; 4] {
    let across = (f64::from(width) / 4.0).min(f64::from(height) / 3.0 * PIP_ASPECT);
    let [across, down] = [across, across / PIP_ASPECT].map(|side| (side as u32).max(1));
    [(width - across) / 2, (height - down).min(8), across, down]
}
