//! The edges of the road graph.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;

/// A stored length is in whole centimetres.
const STEPS_PER_M: f32 = 100.0;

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

/// A straight piece of road between two nodes. Format 2 stores it as it is.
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
    /// The width of a lane on a map.
    pub const LANE_M: f64 = 3.2;
    pub const LANES_MAX: u32 = 8;

    /// How many lanes of a map's road run its way. They fill it from the one by the kerb to its middle, or to its other
    /// side if it is one-way.
    pub fn lane_count(&self) -> u32 {
        let outermost_m = f64::from(self.lane_m.abs());
        let innermost_m = if self.no_entry == [0; 2] { Self::LANE_M / 2.0 } else { -outermost_m };
        let more = ((outermost_m - innermost_m + 0.35) / Self::LANE_M) as u32;
        if self.is(RoadKind::Alley) { 1 } else { (1 + more).min(Self::LANES_MAX) }
    }

    /// With the lane that is so many from the kerb's as the one to drive in.
    pub fn in_lane(self, from_kerb: u32) -> Self {
        Self { lane_m: self.lane_m - (Self::LANE_M as f32 * from_kerb as f32).copysign(self.lane_m), ..self }
    }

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

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct PackedRoad {
    ends: [u32; 2],
    kind: u16,
    /// From the lowest bit: `no_entry` at each end, and then `signals`.
    rules: u16,
    lane: i16,
    half_width: i16,
    offsets: [[i16; 3]; 2],
    junction: [i16; 2],
}

impl PackedRoad {
    fn of(road: Road) -> Self {
        let steps = |length_m: f32| (length_m * STEPS_PER_M).round() as i16;
        let rules = road.no_entry.into_iter().chain(road.signals).enumerate();
        Self {
            ends: road.ends,
            kind: road.kind() as u16,
            rules: rules.map(|(bit, rule)| u16::from(rule != 0) << bit).sum(),
            lane: steps(road.lane_m),
            half_width: steps(road.half_width_m),
            offsets: road.offsets.map(|offset| offset.to_array().map(steps)),
            junction: road.junction_m.map(steps),
        }
    }

    fn unpacked(&self) -> Road {
        let (metres, rule) = (|steps: i16| f32::from(steps) / STEPS_PER_M, |bit: u32| (self.rules >> bit & 1) as u8);
        Road {
            ends: self.ends,
            kind: self.kind.into(),
            lane_m: metres(self.lane),
            half_width_m: metres(self.half_width),
            no_entry: [rule(0), rule(1)],
            signals: [rule(2), rule(3)],
            offsets: self.offsets.map(|offset| offset.map(metres).into()),
            junction_m: self.junction.map(metres),
        }
    }
}

/// All of a city's roads. They are always resident, and so are kept small.
#[derive(Clone, Debug, Default)]
pub struct RoadList(pub(super) Vec<PackedRoad>);

impl RoadList {
    pub fn get(&self, number: usize) -> Road {
        self.0[number].unpacked()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, road: Road) {
        self.0.push(PackedRoad::of(road));
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Road> + Clone {
        self.0.iter().map(PackedRoad::unpacked)
    }

    /// Each road, and then the same from its other end.
    pub fn both_ways(&self) -> impl Iterator<Item = Road> + Clone {
        self.iter().flat_map(|road| [road, road.reversed()])
    }
}

impl FromIterator<Road> for RoadList {
    fn from_iter<I: IntoIterator<Item = Road>>(roads: I) -> Self {
        Self(roads.into_iter().map(PackedRoad::of).collect())
    }
}
