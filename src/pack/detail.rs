//! The payload of `detail`: where the atlas's props stand.

use super::Words;
use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable, cast_slice};

/// The same size as a mesh's vertex, so that both can share a page of GPU memory.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    /// From the tile's anchor.
    pub position: [f32; 3],
    /// The scale on each axis, and then the heading in radians, in 1/[`Instance::STEPS`].
    pub scale_heading: [i16; 4],
    /// The sRGB colour of its tinted parts, and then the lamp light on it.
    pub tint: [u8; 4],
}

impl Instance {
    pub const STEPS: f64 = 2048.0;
}

/// Consecutive instances of one prop.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PropRun {
    pub prop: u32,
    pub count: u32,
}

/// What a decoded detail payload holds. It is uploaded whole, with its instances first.
#[derive(Clone, Debug)]
pub struct Detail {
    pub runs: Vec<PropRun>,
}

impl Detail {
    pub fn encode(instances: &[Instance], runs: &[PropRun]) -> Words {
        Words::join([cast_slice(instances), cast_slice(runs)])
    }

    pub fn decode(words: &Words) -> Result<Self> {
        let [instances, runs] = words.split()?;
        let runs = words.array::<PropRun>(&runs)?.to_vec();
        let counted: usize = runs.iter().map(|run| run.count as usize).sum();
        ensure!(counted == words.array::<Instance>(&instances)?.len(), "its runs do not match its instances");
        Ok(Self { runs })
    }
}
