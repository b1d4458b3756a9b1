//! Most of a city is boxes, houses and tree crowns. Each of those is stored as a few numbers, which take a twentieth of
//! the room of its triangles, and shaders/parts.wgsl works its corners out. [`PackedPart::corner`] does the same here.

use super::{Material, Shading, Vertex};
use bytemuck::{Pod, Zeroable};
use glam::{Vec2, Vec3};

/// The bits of a corner's number, from the lowest: its side in two, which end of that it is at in one, its height in two,
/// and its face in two.
const END: u32 = 4;
const BOTTOM: u32 = 0;
const EAVES: u32 = 8;
const PEAK: u32 = 16;
const WALL: u32 = 0;
const FLAT_ROOF: u32 = 32;
const PITCHED_ROOF: u32 = 64;
const CROWN: u32 = 96;
/// How far a pitched roof overhangs its walls, and how far its ridge is above their peak.
const OVERHANG_M: f32 = 0.35;
const RIDGE_M: f32 = 0.05;

/// What the items of a group are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// Indices of vertices. The other forms are parts.
    Triangles,
    Box,
    /// A box with a pitched roof, whose ridge runs from left to right.
    Gable,
    /// Two pyramids, base to base.
    Crown,
}

impl Form {
    pub const ALL: [Self; 4] = [Self::Triangles, Self::Box, Self::Gable, Self::Crown];
    /// Each part has this many numbers for its corners.
    pub const CORNER_NUMBERS: u32 = 128;
    /// The most parts that one command draws.
    pub const PARTS_PER_COMMAND: u32 = 256;

    /// How many indices are drawn for each item.
    pub fn indices_each(self) -> u32 {
        [1, 18, 27, 24][self as usize]
    }

    /// The corners of a part's triangles, anticlockwise as seen from outside.
    pub fn corners(self) -> Vec<u32> {
        let quad = |[a, b, c, d]: [u32; 4]| [a, b, c, a, c, d];
        let walls = (0..4).flat_map(|side| quad([EAVES, EAVES | END, BOTTOM | END, BOTTOM].map(|at| WALL | side | at)));
        match self {
            Self::Triangles => Vec::new(),
            Self::Box => walls.chain(quad([3, 2, 1, 0].map(|side| FLAT_ROOF | EAVES | side))).collect(),
            Self::Gable => {
                let gables = [1, 3].map(|side| [EAVES | END, EAVES, PEAK].map(|at| WALL | side | at));
                let roofs =
                    [0, 2].map(|side| quad([PEAK, PEAK | END, EAVES | END, EAVES].map(|at| PITCHED_ROOF | side | at)));
                walls.chain(gables.into_iter().flatten()).chain(roofs.into_iter().flatten()).collect()
            }
            Self::Crown => {
                let pairs = (0..4).map(|side| [side, (side + 3) % 4].map(|side| CROWN | EAVES | side));
                pairs.flat_map(|[a, b]| [a, b, CROWN | PEAK, b, a, CROWN | BOTTOM]).collect()
            }
        }
    }

    /// Those that are drawn. At most one of two opposite walls can be seen, and the shader puts it on the right side.
    fn drawn_corners(self) -> Vec<u32> {
        self.corners().into_iter().filter(|corner| corner & 96 != WALL || corner & 3 < 2).collect()
    }

    /// The indices that draw any parts: [`Self::PARTS_PER_COMMAND`] of each form in turn.
    pub fn shared_indices() -> Vec<u32> {
        let of_form = |form: Self| {
            let corners = form.drawn_corners();
            Vec::from_iter(
                (0..Self::PARTS_PER_COMMAND)
                    .flat_map(|part| corners.iter().map(move |own| part * Self::CORNER_NUMBERS + own)),
            )
        };
        Self::ALL.into_iter().flat_map(of_form).collect()
    }

    /// Where its own begin among those.
    pub fn first_shared_index(self) -> u32 {
        Self::ALL[1..self as usize].iter().map(|form| form.indices_each() * Self::PARTS_PER_COMMAND).sum()
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PackedPart {
    /// From the tile's anchor.
    pub middle: [f32; 2],
    /// The height of its ground floor, which windows are counted from.
    pub datum_m: f32,
    pub top_m: f32,
    /// The way that it faces, as shares of `i16::MAX`.
    pub ahead: [i16; 2],
    /// To each side and to the front, in [`Self::SIZE_STEPS`] to the metre.
    pub half: [u16; 2],
    /// From its datum, in [`Self::DEPTH_STEPS`] to the metre.
    pub bottom: i16,
    /// From its top down to its eaves or its waist, in [`Self::SIZE_STEPS`] to the metre.
    pub pitch: u16,
    /// Rows of the city's material table.
    pub wall: u8,
    pub roof: u8,
    pub seed: u16,
}

impl PackedPart {
    pub const SIZE_STEPS: f32 = 256.0;
    pub const DEPTH_STEPS: f32 = 64.0;

    /// The vertex that one of [`Form::corners`] stands for.
    pub fn corner(&self, number: u32, materials: &[Material]) -> Vertex {
        let (side, height, face) = (number & 3, number & 24, number & 96);
        let (half, pitch_m) =
            (Vec2::from(self.half.map(f32::from)) / Self::SIZE_STEPS, f32::from(self.pitch) / Self::SIZE_STEPS);
        let (bottom_m, eaves_m) = (self.datum_m + f32::from(self.bottom) / Self::DEPTH_STEPS, self.top_m - pitch_m);
        // These are to its right and ahead of it.
        let outward = [Vec2::Y, Vec2::X, Vec2::NEG_Y, Vec2::NEG_X][side as usize];
        let along = -outward.perp();
        let toward_end = along * if number & END == 0 { -1.0 } else { 1.0 };
        let y = [bottom_m, eaves_m, self.top_m][(height / 8).min(2) as usize];
        let (spot, y, normal, uv) = match face {
            WALL => {
                let row = materials.get(usize::from(self.wall));
                let windows = row.filter(|row| row.has_windows());
                let (bay_m, floor_m) = windows.map_or((1.0, 1.0), |row| (row.sizes[0], row.sizes[1]));
                let bays = (2.0 * (along * half).length() / bay_m + 0.5).floor().max(1.0);
                let aside = if height == PEAK { Vec2::ZERO } else { toward_end };
                let uv = Vec2::new(
                    side as f32 * 24.0 + bays * (1.0 + aside.dot(along)) / 2.0,
                    (y.min(eaves_m) - self.datum_m) / floor_m,
                );
                ((outward + aside) * half, y, outward.extend(0.0), uv)
            }
            FLAT_ROOF => ((outward + toward_end) * half, y, Vec3::Z, (outward + toward_end) * half),
            PITCHED_ROOF => {
                let (low_m, ridge_m) = (self.top_m - pitch_m * (1.0 + OVERHANG_M / half.y), self.top_m + RIDGE_M);
                let (out, y) = if height == PEAK { (Vec2::ZERO, ridge_m) } else { (outward, low_m) };
                let spot = (out + toward_end) * (half + OVERHANG_M);
                (spot, y, (outward * (ridge_m - low_m)).extend(half.y + OVERHANG_M), spot)
            }
            _ => {
                let spot = if height == EAVES { outward * half.x } else { Vec2::ZERO };
                (spot, y, spot.extend(y - eaves_m + 0.4 * half.x), Vec2::Y * 8.0)
            }
        };
        let ahead = Vec2::from(self.ahead.map(f32::from)) / f32::from(i16::MAX);
        let turned = |spot: Vec2, y: f32| {
            let on_ground = ahead.perp() * spot.x + ahead * spot.y;
            Vec3::new(on_ground.x, y, on_ground.y)
        };
        let normal = turned(normal.truncate(), normal.z).normalize_or(Vec3::NEG_Y);
        let shading = Shading {
            normal: (normal * 127.0).round().extend(0.0).to_array().map(|value| value as i8),
            uv: (uv * Shading::UV_STEPS as f32).round().to_array().map(|value| value as i16),
            material: if face == FLAT_ROOF || face == PITCHED_ROOF { self.roof } else { self.wall }.into(),
            seed: self.seed,
        };
        Vertex { position: (turned(spot, y) + Vec3::new(self.middle[0], 0.0, self.middle[1])).to_array(), shading }
    }
}
