//! A vertex of the city: as it is made, and as it is stored and drawn.

use bytemuck::{Pod, Zeroable};
use glam::{IVec3, Vec3};

/// All but the position.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Shading {
    /// The normal, and then how much of the ground map's light it takes: 127 all, 64 only lamps, 0 as a wall does.
    pub normal: [i8; 4],
    /// In 1/[`Shading::UV_STEPS`] of the material's units: bays and floors on a facade, and otherwise metres.
    pub uv: [i16; 2],
    /// A row of the city's material table.
    pub material: u16,
    /// Varies the colour and the lit windows. A building has the same one at every level.
    pub seed: u16,
}

impl Shading {
    pub const UV_STEPS: f64 = 64.0;
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// From the tile's anchor.
    pub position: [f32; 3],
    pub shading: Shading,
}

/// The position is in whole steps: x and z in the high 21 bits of a word each, and y in the low 11 of both.
///
/// Three `i16` would be smaller, but pieces of ground meet partway along each other's edges, and steps of several
/// millimetres would open cracks there that a driver can see. These are an eighth of a millimetre in most cells.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PackedVertex {
    position: [i32; 2],
    shading: Shading,
}

/// The finest step that reaches all of `vertices`. It is a power of two, so that a tile's edges are exact.
pub(super) fn step_m(vertices: &[Vertex]) -> f32 {
    let reach = vertices.iter().map(|vertex| Vec3::from(vertex.position).abs() * Vec3::new(1.0, 0.5, 1.0));
    let reach_m = reach.map(Vec3::max_element).fold(64.0, f32::max);
    (reach_m.ceil() as u32 + 1).next_power_of_two() as f32 / (1 << 20) as f32
}

impl Vertex {
    pub(super) fn packed(&self, step_m: f32) -> PackedVertex {
        let IVec3 { x, y, z } = (Vec3::from(self.position) / step_m).round().as_ivec3();
        PackedVertex { position: [x << 11 | y & 0x7ff, z << 11 | y >> 11 & 0x7ff], shading: self.shading }
    }
}

impl PackedVertex {
    /// As shaders/city.wgsl does.
    pub(super) fn unpacked(&self, step_m: f32) -> Vertex {
        let [first, second] = self.position;
        let steps = IVec3::new(first >> 11, second << 21 >> 10 | first & 0x7ff, second >> 11);
        Vertex { position: (steps.as_vec3() * step_m).to_array(), shading: self.shading }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_position_comes_back_within_half_a_step_at_any_size_of_tile() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (reach_m, step_m_max) in [(100.0, 0.000_123), (128.0, 0.000_245), (1100.0, 0.002), (16_385.0, 0.032)] {
            let reach = Vec3::new(1.0, 2.0, 1.0) * reach_m;
            let inside = (0..1000).map(|_| reach * Vec3::from([(); 3].map(|()| rng.f32() * 2.0 - 1.0)));
            let vertex = |position: Vec3| Vertex { position: position.to_array(), shading: Zeroable::zeroed() };
            let vertices = Vec::from_iter(inside.chain([reach, -reach]).map(vertex));
            let step_m = step_m(&vertices);
            assert!(step_m <= step_m_max, "{step_m} for {reach_m}");
            for vertex in vertices {
                let back = Vec3::from(vertex.packed(step_m).unpacked(step_m).position);
                assert!(back.abs_diff_eq(vertex.position.into(), step_m / 2.0), "{back} from {vertex:?}");
            }
        }
    }
}
