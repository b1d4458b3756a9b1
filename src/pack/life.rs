//! The payloads that bring a cell to life: `nav`, `entities` and `audio`.

use super::AlignedBuffer;
use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable, cast_slice};
use serde::{Deserialize, Serialize};

fn is_sane(numbers: &[f32]) -> bool {
    numbers.iter().all(|number| number.abs() < 1e4)
}

/// Where people can walk, on the ground plane. Triangles that meet share their vertices.
#[derive(Clone, Copy, Debug)]
pub struct Nav<'a> {
    /// From the tile's anchor.
    pub vertices: &'a [[f32; 2]],
    pub triangles: &'a [[u32; 3]],
    /// The middles of posts, trees and benches, which people keep clear of. Format 1 has none.
    pub furniture: &'a [[f32; 2]],
}

impl<'a> Nav<'a> {
    pub fn encode(&self) -> AlignedBuffer {
        AlignedBuffer::join([cast_slice(self.vertices), cast_slice(self.triangles), cast_slice(self.furniture)])
    }

    pub fn decode(buffer: &'a AlignedBuffer, format: u32) -> Result<Self> {
        let [vertices, triangles, furniture] = match format {
            1 => buffer.split().map(|[vertices, triangles]| [vertices, triangles, 0..0]),
            _ => buffer.split(),
        }?;
        let this = Self {
            vertices: buffer.array(&vertices)?,
            triangles: buffer.array(&triangles)?,
            furniture: buffer.array(&furniture)?,
        };
        ensure!(is_sane(this.furniture.as_flattened()), "its furniture is out of range");
        let indexed = this.triangles.as_flattened().iter().all(|&index| (index as usize) < this.vertices.len());
        ensure!(indexed && is_sane(this.vertices.as_flattened()), "its triangles do not match its vertices");
        Ok(this)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntityKind {
    Car,
    Bin,
    Cone,
    Lamp,
    Gate,
    /// Not a thing, but a place where someone appears.
    Person,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Entity {
    /// Made from its kind and its place, so it is the same at every load and in every bake that puts it there.
    pub id: [u32; 2],
    /// An [`EntityKind`].
    pub kind: u32,
    /// Its foot, from the tile's anchor.
    pub position: [f32; 3],
    pub heading: f32,
    /// sRGB, as `0xrrggbb`.
    pub tint: u32,
}

impl Entity {
    /// Baked ids are below this, and those of traffic count up from it. All are exact as JSON numbers.
    pub const IDS: u64 = 1 << 52;

    pub fn id(&self) -> u64 {
        bytemuck::cast::<_, u64>(self.id) % Self::IDS
    }

    pub fn kind(&self) -> Option<EntityKind> {
        use EntityKind::*;
        [Car, Bin, Cone, Lamp, Gate, Person].get(self.kind as usize).copied()
    }

    pub fn encode(entities: &[Self]) -> AlignedBuffer {
        AlignedBuffer::join([cast_slice(entities)])
    }

    pub fn decode(buffer: &AlignedBuffer) -> Result<Vec<Self>> {
        let [entities] = buffer.split()?;
        let entities = buffer.array::<Self>(&entities)?;
        let sound = |entity: &Self| entity.kind().is_some() && is_sane(&entity.position) && is_sane(&[entity.heading]);
        ensure!(entities.iter().all(sound), "an entity is out of range");
        Ok(entities.to_vec())
    }
}

/// The sounds of places. The first four fill regions, and the last comes from a point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ambience {
    Town,
    Birds,
    Surf,
    Works,
    Fountain,
}

impl Ambience {
    pub const ALL: [Self; 5] = [Self::Town, Self::Birds, Self::Surf, Self::Works, Self::Fountain];
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Emitter {
    /// An [`Ambience`].
    pub ambience: u32,
    /// From the tile's anchor.
    pub position: [f32; 3],
    /// It is at full strength within the first, and silent beyond the second.
    pub radii_m: [f32; 2],
}

impl Emitter {
    pub fn encode(emitters: &[Self]) -> AlignedBuffer {
        AlignedBuffer::join([cast_slice(emitters)])
    }

    pub fn decode(buffer: &AlignedBuffer) -> Result<Vec<Self>> {
        let [emitters] = buffer.split()?;
        let emitters = buffer.array::<Self>(&emitters)?;
        let known = |emitter: &Self| (emitter.ambience as usize) < Ambience::ALL.len();
        let placed = |emitter: &Self| is_sane(&emitter.position) && emitter.radii_m[0] < emitter.radii_m[1];
        ensure!(emitters.iter().all(|emitter| known(emitter) && placed(emitter)), "an emitter is out of range");
        Ok(emitters.to_vec())
    }
}
