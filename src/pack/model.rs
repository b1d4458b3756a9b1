//! Small models, for props and vehicles. Each part is a row of cross-sections with a skin over them.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use serde::Deserialize;
use std::f32::consts::{PI, TAU};

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ModelVertex {
    pub position: [f32; 3],
    /// The normal, and then the joint that moves it, or -1 in a fine part.
    pub normal: [i8; 4],
    /// sRGB, and then its [`Finish`].
    pub colour: [u8; 4],
}

impl ModelVertex {
    pub fn is_fine(&self) -> bool {
        self.normal[3] < 0
    }
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub vertices: Vec<ModelVertex>,
    pub indices: Vec<u32>,
}

/// An sRGB colour, written as `0xrrggbb`.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Colour(pub u32);

impl Colour {
    pub fn bytes(self) -> [u8; 3] {
        let [_, red, green, blue] = self.0.to_be_bytes();
        [red, green, blue]
    }

    /// With a plain gamma of 2.2, which the shaders use too.
    pub fn linear(self) -> Vec3 {
        Vec3::from(self.bytes().map(f32::from)).map(|value| (value / 255.0).powf(2.2))
    }
}

/// How a part takes light. The numbers are those of shaders/finishes.wgsl.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    #[default]
    Matt,
    /// Multiplied by its instance's colour.
    Tinted,
    Gloss,
    /// Shines at night.
    Lamp,
    /// Shines while braking.
    Brake,
    /// Always shines.
    Flame,
    /// Red, amber or green, by the time and the way that it faces.
    TrafficLight,
    /// Tinted and glossy.
    Paint,
    /// Matt, and drawn thinner from very near.
    Post,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Axis {
    X,
    Y,
    Z,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Part {
    colour: Colour,
    #[serde(default)]
    finish: Finish,
    along: Axis,
    /// 4 is a box.
    sides: usize,
    /// Each is a place on the axis, two half sizes across it and, optionally, two offsets. Across x come z and y,
    /// across y come x and z, and across z come x and y.
    rings: Vec<Vec<f32>>,
    /// Adds a copy on the other side of x = 0.
    #[serde(default)]
    mirror: bool,
    /// One copy moves with each of these joints. Joint 0, the default, is the body.
    #[serde(default)]
    joints: Vec<i8>,
    /// It is shaded as if it had no edges between its sides.
    #[serde(default)]
    smooth: bool,
    /// Of a prop, it is drawn only from near.
    #[serde(default)]
    fine: bool,
    /// So many leaves stand out from its sides. They are fine.
    #[serde(default)]
    leaves: usize,
}

impl Part {
    fn ring(&self, numbers: &[f32], flip: f32) -> Vec<Vec3> {
        let number = |index: usize| numbers.get(index).copied().unwrap_or(0.0);
        let corner = |side: usize| {
            // The flats, not the corners, lie at the half sizes.
            let (sin, cos) = (TAU * (side as f32 + 0.5) / self.sides as f32).sin_cos();
            let reach = 1.0 / (PI / self.sides as f32).cos();
            let (at, a, b) = (number(0), number(3) + number(1) * cos * reach, number(4) + number(2) * sin * reach);
            let point = match self.along {
                Axis::X => Vec3::new(at, b, a),
                Axis::Y => Vec3::new(a, at, b),
                Axis::Z => Vec3::new(a, b, at),
            };
            point * Vec3::new(flip, 1.0, 1.0)
        };
        (0..self.sides).map(corner).collect()
    }
}

/// The error of leaving out a box of this size: half the side of a square that looks as large, and for a thin one no
/// more than one and a half times its thickness. So at an error of one pixel, things go when they are two pixels across.
pub fn error_of_omitting(size: Vec3) -> f32 {
    // The ground is mostly seen at a slant.
    let area_m2 = (size.x.max(size.z) * size.y).max(size.x * size.z / 2.0);
    let thickness_m = size.element_sum() - size.max_element() - size.min_element();
    area_m2.sqrt().min(3.0 * thickness_m) / 2.0
}

/// Gives the vertices that are in one place the mean of their normals.
fn smooth(vertices: &mut [ModelVertex]) {
    let flat = vertices.to_vec();
    for vertex in vertices {
        let normals =
            flat.iter().filter(|other| other.position == vertex.position).map(|other| other.normal.map(f32::from));
        let mean = normals.map(|normal| Vec3::from_slice(&normal)).sum::<Vec3>().normalize_or(Vec3::Y) * 127.0;
        vertex.normal[..3].copy_from_slice(&mean.to_array().map(|value| value as i8));
    }
}

impl Model {
    /// The lowest and highest corner of the vertices that `indices` use.
    pub fn extent(&self, indices: &[u32]) -> [Vec3; 2] {
        let corners = indices.iter().map(|&index| Vec3::from(self.vertices[index as usize].position));
        corners.map(|corner| [corner; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default()
    }

    pub fn of(parts: &[Part]) -> Self {
        let mut model = Self::default();
        parts
            .iter()
            .filter(|part| !part.fine)
            .chain(parts.iter().filter(|part| part.fine))
            .for_each(|part| model.add(part));
        parts.iter().for_each(|part| model.add_leaves(part));
        model
    }

    /// Adds a whole model, and returns where its indices are.
    pub fn append(&mut self, other: Self) -> std::ops::Range<u32> {
        let (first_vertex, first_index) = (self.vertices.len() as u32, self.indices.len() as u32);
        self.vertices.extend(other.vertices);
        self.indices.extend(other.indices.iter().map(|index| first_vertex + index));
        first_index..self.indices.len() as u32
    }

    fn add(&mut self, part: &Part) {
        let (middle, body) = (|ring: &[Vec3]| ring.iter().sum::<Vec3>() / ring.len() as f32, [-i8::from(part.fine)]);
        for &joint in if part.joints.is_empty() { &body[..] } else { &part.joints } {
            for flip in if part.mirror { &[1.0, -1.0][..] } else { &[1.0] } {
                let rings: Vec<_> = part.rings.iter().map(|numbers| part.ring(numbers, *flip)).collect();
                let first = self.vertices.len();
                for [from, to] in rings.array_windows() {
                    for (a, b) in (0..part.sides).map(|side| (side, (side + 1) % part.sides)) {
                        self.face(&[from[a], from[b], to[b], to[a]], middle(from).midpoint(middle(to)), part, joint);
                    }
                }
                if part.smooth {
                    smooth(&mut self.vertices[first..]);
                }
                for [end, next] in [[0, 1], [rings.len() - 1, rings.len() - 2]] {
                    self.face(&rings[end], middle(&rings[next]), part, joint);
                }
            }
        }
    }

    /// Each leaf is one triangle, a little lighter or darker than the rest, that takes the light of the side it is on.
    fn add_leaves(&mut self, part: &Part) {
        const LEAF_M: f32 = 0.42;
        let (mut skin, mut rng) = (Self::default(), fastrand::Rng::with_seed(self.vertices.len() as u64));
        skin.add(part);
        for triangle in skin.indices.as_chunks::<3>().0.iter().cycle().take(part.leaves) {
            let [a, b, c] = triangle.map(|index| skin.vertices[index as usize]);
            let mut jitter = || Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5;
            let (shares, [x, y, z, _]) = (jitter() + 0.55, a.normal);
            let on =
                glam::Mat3::from_cols_array_2d(&[a.position, b.position, c.position]) * shares / shares.element_sum();
            let outward = Vec3::new(x.into(), y.into(), z.into()) / 127.0;
            let (across, along) = (outward + jitter() * 2.4).normalize_or(outward).any_orthonormal_pair();
            let (shade, turn) = (1.05 + 0.5 * jitter().x, jitter().x * TAU);
            let [red, green, blue] = part.colour.bytes().map(|value| (f32::from(value) * shade) as u8);
            for corner in [0.0, 1.0, 2.0] {
                let (sin, cos) = (turn + corner * TAU / 3.0).sin_cos();
                let position = (on + outward * 0.22 + (across * cos + along * sin) * LEAF_M).to_array();
                self.indices.push(self.vertices.len() as u32);
                self.vertices.push(ModelVertex {
                    position,
                    normal: [x, y, z, -1],
                    colour: [red, green, blue, a.colour[3]],
                });
            }
        }
    }

    /// Adds a flat face that looks away from `inside`, leaving out corners that coincide.
    fn face(&mut self, corners: &[Vec3], inside: Vec3, part: &Part, joint: i8) {
        let after = corners.iter().cycle().skip(1);
        let mut corners: Vec<_> = corners.iter().zip(after).filter(|(a, b)| a != b).map(|(a, _)| *a).collect();
        let area: Vec3 = corners.iter().zip(corners.iter().cycle().skip(1)).map(|(a, b)| a.cross(*b)).sum();
        let Some(mut normal) = area.try_normalize().filter(|_| corners.len() >= 3) else { return };
        if normal.dot(corners.iter().sum::<Vec3>() / corners.len() as f32 - inside) < 0.0 {
            corners.reverse();
            normal = -normal;
        }
        let (first, [red, green, blue]) = (self.vertices.len() as u32, part.colour.bytes());
        let [x, y, z] = (normal * 127.0).round().to_array().map(|value| value as i8);
        let (normal, colour) = ([x, y, z, joint], [red, green, blue, part.finish as u8]);
        self.vertices.extend(corners.iter().map(|corner| ModelVertex { position: corner.to_array(), normal, colour }));
        self.indices.extend((2..corners.len() as u32).flat_map(|last| [first, first + last - 1, first + last]));
    }
}
