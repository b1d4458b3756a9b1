//! The edges of the road graph.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RoadKind {
    Alley,
    Street,
    Avenue,
    /// The wide road under the highway.
    Boulevard,
    Ramp,
    /// The generator's, which traffic never leaves.
    Highway,
    /// A map's, with slip roads.
    Motorway,
}

/// A straight piece of road between two nodes.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Road {
    pub ends: [u32; 2],
    /// A [`RoadKind`].
    pub kind: u32,
    /// From the centre line to the middle of the lane to drive in; negative if that is on the left.
    pub lane_m: f32,
    /// From the centre line to the edge of what is driven on.
    pub half_width_m: f32,
    /// For each end: 1 if traffic may not come in there, and 1 if it meets signals there.
    pub no_entry: [u8; 2],
    pub signals: [u8; 2],
    /// From each node to the end of the centre line. Junctions that lie close together are one node.
    pub offsets: [Vec3; 2],
    /// How far the junction at each end reaches along it. In a generated city it is 0, and follows from the kinds.
    pub junction_m: [f32; 2],
}

impl RoadKind {
    /// From the centre line to the kerb.
    pub fn half_width_m(self) -> f64 {
        match self {
            Self::Alley | Self::Ramp => 3.0,
            Self::Street => 6.0,
            Self::Avenue | Self::Highway | Self::Motorway => 7.75,
            Self::Boulevard => 22.75,
        }
    }

    /// From the centre line to the middle of the lane to drive in.
    pub fn lane_m(self) -> f64 {
        match self {
            Self::Ramp => 0.0,
            Self::Alley => 1.1,
            Self::Street | Self::Avenue | Self::Highway | Self::Motorway => 1.85,
            Self::Boulevard => 16.85,
        }
    }

    /// Whether its junctions have signals.
    pub fn has_signals(self) -> bool {
        matches!(self, Self::Avenue | Self::Boulevard)
    }
}

impl Road {
    /// A generated city's: two-way, and as wide as its kind.
    pub fn plain(ends: [u32; 2], kind: RoadKind) -> Self {
        Self {
            ends,
            kind: kind as u32,
            lane_m: kind.lane_m() as f32,
            half_width_m: kind.half_width_m() as f32,
            ..Self::zeroed()
        }
    }

    /// The same road, starting from its other end.
    pub fn reversed(mut self) -> Self {
        self.ends.reverse();
        self.no_entry.reverse();
        self.signals.reverse();
        self.offsets.reverse();
        self.junction_m.reverse();
        self
    }

    /// Whether it may be driven from its first end to its second.
    pub fn is_lawful(&self) -> bool {
        self.no_entry[0] == 0
    }

    pub(super) fn is_sane(&self) -> bool {
        let offsets = self.offsets.iter().flat_map(Vec3::to_array);
        offsets.chain(self.junction_m).chain([self.lane_m, self.half_width_m]).all(|length_m| length_m.abs() < 100.0)
    }

    pub fn kind(&self) -> RoadKind {
        use RoadKind::*;
        [Alley, Street, Avenue, Boulevard, Ramp, Highway, Motorway]
            .into_iter()
            .find(|&kind| self.is(kind))
            .unwrap_or(Alley)
    }

    pub fn is(&self, kind: RoadKind) -> bool {
        self.kind == kind as u32
    }
}
