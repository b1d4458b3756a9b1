//! Which tunnels are built. Their heights are guessed, and one that would then be in another road's way is left out.

use super::network::simplify;
use super::sinking::{CUTTING_MAX_M, LANE_CLEAR_M};
use super::{Network, Roads, Segment, Setting, Streets};
use crate::city::osm::terrain::Terrain;
use crate::pack::{DrivingSide, SunkenRoad, Tally};
use crate::space::flat;
use glam::DVec2;
use rustc_hash::FxHashSet;

/// A car can take a step of this height.
const STEP_MAX_M: f64 = 0.4;
/// From a tunnel's floor to the top of its roof.
pub const ROOF_M: f64 = SunkenRoad::HEADROOM_M + 0.5;
/// In one round, no two tunnels are left out that are this near each other.
const APART_M: f64 = 120.0;
const PIECE_MAX_M: f64 = 30.0;

impl Network {
    fn tunnel_ways(&self) -> FxHashSet<i64> {
        self.lines.iter().filter(|line| line.class.is_tunnel).map(|line| line.way).collect()
    }
}

impl Roads {
    /// With as many of its tunnels as fit. Those that do not are counted in `tally`.
    pub fn new(
        mut network: Network,
        mut streets: Streets,
        terrain: &Terrain,
        side: DrivingSide,
        tally: &mut Tally,
    ) -> Self {
        network.raise_bridges(&streets);
        let is_alone = |line: usize| network.ends_of(line).iter().all(|&end| network.vertices[end].links.len() == 1);
        let alone = FxHashSet::from_iter(
            (0..network.lines.len()).filter(|&line| is_alone(line)).map(|line| network.lines[line].way),
        );
        let mut reason = "in tunnels that lead nowhere";
        let mut left_out = FxHashSet::default();
        loop {
            let before = network.tunnel_ways().len();
            loop {
                network.remove_lines(&left_out);
                left_out = network.blind_tunnels(|line| alone.contains(&network.lines[line].way));
                if left_out.is_empty() {
                    break;
                }
            }
            for _ in network.tunnel_ways().len()..before {
                tally.baked -= 1;
                tally.count::<()>(Err(reason));
            }
            network.sink_tunnels(terrain);
            let mut roads = Self::in_segments(network, streets, side);
            roads.open_mouths();
            (left_out, reason) = (roads.misfits(), "in tunnels that do not fit");
            if left_out.is_empty() {
                return roads;
            }
            Self { network, streets, .. } = roads;
        }
    }

    /// For each other road with a lane that passes through the plan of a sunken segment: how far above its floor.
    fn lanes_over<'a>(&'a self, sunken: &'a Segment) -> impl Iterator<Item = (&'a Segment, f64)> {
        let (half_m, frame) = (self.class(sunken).edge_m() + LANE_CLEAR_M, sunken.frame());
        let others = self.segments.near(&sunken.strip(half_m).extent()).map(|(_, other)| other);
        let others = others.filter(|other| self.class(other).kind.is_some() && !self.follows(other, sunken));
        others.flat_map(move |other| {
            let (steps, lane_m) = ((other.length_m() / 2.0).ceil(), self.class(other).lane_m());
            let alongs_m = (0..steps as u32).map(move |step| (f64::from(step) + 0.5) / steps * other.length_m());
            let spots =
                alongs_m.flat_map(move |along_m| [-lane_m, lane_m].map(|right_m| other.frame().at(right_m, along_m)));
            let is_over = move |spot: &DVec2| {
                frame.measure(*spot).x.abs() < half_m && (0.0..sunken.length_m()).contains(&frame.measure(*spot).y)
            };
            spots.filter(is_over).map(move |spot| (other, self.surface_m(other, spot) - self.surface_m(sunken, spot)))
        })
    }

    /// Whether two segments are one, or are nearly next to each other in one road.
    fn follows(&self, one: &Segment, other: &Segment) -> bool {
        let is_joint = |vertex: &usize| other.vertices.contains(vertex) && self.network.runs_on_at(*vertex);
        (one.line == other.line && (one.before_m - other.before_m).abs() < 30.0) || one.vertices.iter().any(is_joint)
    }

    /// Takes the roof off where a tunnel starts in the midst of a junction, and then marks the mouths.
    fn open_mouths(&mut self) {
        let is_in_the_way = |segment: &Segment| {
            self.lanes_over(segment)
                .any(|(other, above_m)| !self.class(other).is_tunnel && above_m.abs() < ROOF_M / 2.0)
        };
        let are_open =
            Vec::from_iter(self.segments.all.iter().map(|own| own.setting == Setting::Tunnel && is_in_the_way(own)));
        let mut is_outside = Vec::from_iter(self.network.vertices.iter().map(|vertex| vertex.links.len() == 1));
        for (segment, is_open) in self.segments.all.iter_mut().zip(are_open) {
            segment.setting = if is_open { Setting::Cutting } else { segment.setting };
            segment.vertices.iter().for_each(|&vertex| is_outside[vertex] |= segment.setting != Setting::Tunnel);
        }
        for segment in self.segments.all.iter_mut().filter(|segment| segment.setting == Setting::Tunnel) {
            segment.mouths = segment.vertices.map(|vertex| is_outside[vertex]);
        }
    }

    /// The segments that could not be driven for a sunken one, each with that.
    pub(super) fn undermined(&self) -> impl Iterator<Item = (&Segment, &Segment)> {
        self.segments.all.iter().filter(|segment| segment.is_sunken()).flat_map(move |sunken| {
            let is_harmed = move |&(other, above_m): &(&Segment, f64)| {
                let falls_in = sunken.setting == Setting::Cutting && !other.is_raised() && above_m > STEP_MAX_M;
                falls_in || (STEP_MAX_M..ROOF_M).contains(&above_m.abs())
            };
            self.lanes_over(sunken).filter(is_harmed).map(move |(other, _)| (other, sunken))
        })
    }

    /// The tunnel that a sunken segment is part of, or leads down to.
    fn tunnel_of(&self, sunken: &Segment) -> Option<usize> {
        if self.class(sunken).is_tunnel {
            return Some(sunken.line);
        }
        let near = self.network.distances_m(sunken.vertices, CUTTING_MAX_M).into_iter();
        let lines = near.flat_map(|(vertex, distance_m)| {
            let own = &self.network.vertices[vertex];
            own.links.iter().filter(|_| own.lift_m < 0.0).map(move |link| (distance_m.to_bits(), link.1))
        });
        lines.filter(|&(_, line)| self.network.lines[line].class.is_tunnel).min().map(|(_, line)| line)
    }

    /// Tunnels that are in the way of traffic. In each place it is the least of them, since the rest may fit without it.
    fn misfits(&self) -> FxHashSet<usize> {
        let harms = self.undermined().filter(|(other, _)| self.class(other).is_busy());
        let sunken = harms.flat_map(|(other, sunken)| [other, sunken]).filter(|own| own.is_sunken());
        let mut culprits = Vec::from_iter(sunken.filter_map(|own| Some((self.tunnel_of(own)?, flat(own.ends[0])))));
        let class = |line: usize| &self.network.lines[line].class;
        culprits.sort_by_key(|&(line, _)| (class(line).name.is_some(), class(line).lanes, class(line).kind, line));
        let mut chosen = Vec::<(usize, DVec2)>::new();
        for (line, spot) in culprits {
            if chosen.iter().all(|other| other.1.distance(spot) > APART_M) {
                chosen.push((line, spot));
            }
        }
        chosen.into_iter().map(|(line, _)| line).collect()
    }

    /// In as few pieces as will do.
    pub fn sunken_roads(&self) -> Vec<SunkenRoad> {
        let runs = self.segments.all.chunk_by(|a, b| (a.line, a.setting) == (b.line, b.setting));
        let pieces = runs.filter(|run| run[0].is_sunken()).flat_map(|run| {
            let points = Vec::from_iter(run.iter().map(|segment| segment.ends[0]).chain([run[run.len() - 1].ends[1]]));
            let piece = |&[from, to]: &[usize; 2]| SunkenRoad {
                ends: [from, to].map(|end| points[end].as_vec3()),
                half_width_m: self.class(&run[0]).edge_m() as f32,
                is_covered: run[0].setting == Setting::Tunnel,
                mouths: [run[from].mouths[0], run[to - 1].mouths[1]],
            };
            Vec::from_iter(simplify(&points, 0.3, PIECE_MAX_M).array_windows().map(piece))
        });
        pieces.filter(|piece| flat((piece.ends[1] - piece.ends[0]).as_dvec3()) != DVec2::ZERO).collect()
    }
}
