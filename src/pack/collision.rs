//! The payload of `collision`: surfaces as triangles, and solids as convex shapes.

use super::AlignedBuffer;
use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable, cast_slice};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SolidShape {
    Box,
    /// Upright, with `half[0]` as its radius.
    Cylinder,
    /// A pitched roof, with its ridge along x.
    Gable,
    Pyramid,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Solid {
    /// A [`SolidShape`].
    pub shape: u32,
    /// From the tile's anchor.
    pub centre: [f32; 3],
    pub half: [f32; 3],
    pub heading: f32,
}

impl Solid {
    pub fn shape(&self) -> Option<SolidShape> {
        [SolidShape::Box, SolidShape::Cylinder, SolidShape::Gable, SolidShape::Pyramid]
            .get(self.shape as usize)
            .copied()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Collision<'a> {
    /// From the tile's anchor.
    pub vertices: &'a [[f32; 3]],
    pub triangles: &'a [[u32; 3]],
    pub solids: &'a [Solid],
}

impl<'a> Collision<'a> {
    pub fn encode(&self) -> AlignedBuffer {
        AlignedBuffer::join([cast_slice(self.vertices), cast_slice(self.triangles), cast_slice(self.solids)])
    }

    pub fn decode(buffer: &'a AlignedBuffer) -> Result<Self> {
        let [vertices, triangles, solids] = buffer.split()?;
        let this = Self {
            vertices: buffer.array(&vertices)?,
            triangles: buffer.array(&triangles)?,
            solids: buffer.array(&solids)?,
        };
        let indexed = this.triangles.as_flattened().iter().all(|&index| (index as usize) < this.vertices.len());
        ensure!(indexed && !this.triangles.is_empty(), "its triangles do not match its vertices");
        let sane = |numbers: &[f32]| numbers.iter().all(|number| number.abs() < 1e4);
        let solid = |s: &Solid| s.shape().is_some() && sane(&s.centre) && sane(&s.half) && sane(&[s.heading]);
        let sized = this.solids.iter().flat_map(|solid| solid.half).all(|half| half > 0.0);
        ensure!(
            sane(this.vertices.as_flattened()) && this.solids.iter().all(solid) && sized,
            "a shape is out of range"
        );
        Ok(this)
    }
}
