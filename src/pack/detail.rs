//! The payload of `detail`: where the city's props stand.

use super::AlignedBuffer;
use super::model::Colour;
use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable, cast_slice};
use glam::{DQuat, Vec3};

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    /// From the tile's anchor.
    pub position: [f32; 3],
    /// Its rotation as modified Rodrigues parameters, which lose no precision at a half turn, and then its scale
    /// over [`Instance::SCALE_MAX`]. Each is a share of `i16::MAX`.
    pub turn_scale: [i16; 4],
    /// The sRGB colour of its tinted parts, and then the lamp light on it.
    pub tint: [u8; 4],
}

impl Instance {
    pub const SCALE_MAX: f64 = 8.0;

    /// `lamp` is the lamp light on it, from 0 to 1.
    #[inline]
    pub fn new(position: Vec3, rotation: DQuat, scale: f64, tint: Colour, lamp: f64) -> Self {
        let (rotation, [red, green, blue]) = (if rotation.w < 0.0 { -rotation } else { rotation }, tint.bytes());
        let shares = (rotation.xyz() / (1.0 + rotation.w)).extend(scale / Self::SCALE_MAX);
        // `round` is a call to the C library on most targets.
        let turn_scale =
            (shares * f64::from(i16::MAX)).to_array().map(|value| (value + 0.5_f64.copysign(value)) as i16);
        Self { position: position.to_array(), turn_scale, tint: [red, green, blue, (lamp * 255.0) as u8] }
    }

    pub fn scale(&self) -> f32 {
        f32::from(self.turn_scale[3]) * (Self::SCALE_MAX as f32 / f32::from(i16::MAX))
    }
}

/// Consecutive instances of one prop.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PropRun {
    pub prop: u32,
    pub count: u32,
}

/// What a decoded detail payload holds.
#[derive(Clone, Debug)]
pub struct Detail {
    pub runs: Vec<PropRun>,
    pub instances: Vec<Instance>,
    /// The largest in each run.
    pub scales: Vec<f32>,
}

impl Detail {
    pub fn encode(instances: &[Instance], runs: &[PropRun]) -> AlignedBuffer {
        AlignedBuffer::join([cast_slice(instances), cast_slice(runs)])
    }

    pub fn decode(buffer: &AlignedBuffer) -> Result<Self> {
        let [instances, runs] = buffer.split()?;
        let runs = buffer.array::<PropRun>(&runs)?.to_vec();
        let counted: usize = runs.iter().map(|run| run.count as usize).sum();
        let instances = buffer.array::<Instance>(&instances)?.to_vec();
        ensure!(counted == instances.len(), "its runs do not match its instances");
        let mut left = instances.iter();
        let scales = runs
            .iter()
            .map(|run| left.by_ref().take(run.count as usize).map(Instance::scale).fold(0.0, f32::max))
            .collect();
        Ok(Self { runs, instances, scales })
    }
}
