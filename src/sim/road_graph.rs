//! What can be known of the city without streaming it: the city's roads and places, and how tall each cell is.

use super::design::{Handling, Kind};
use super::vehicle::Start;
use crate::pack::{Road, RoadKind, SEA_LEVEL_M, WorldMetadata};
use crate::space::{Bounds, Rect, Tile, TileBounds, direction, flat, heading_of, lifted, nearest_on_line};
use glam::{DVec2, DVec3};
use std::ops::Range;
use std::sync::Arc;

#[derive(Clone)]
pub struct RoadGraph {
    pub metadata: Arc<WorldMetadata>,
    pub area: Rect,
    /// The bounds of each cell's collision.
    pub(super) cells: Arc<TileBounds>,
    /// Each lane of each road in each direction, in the order of the nodes that they leave. A place in this list is the
    /// number of a lane. Each is [`Road::LANES_MAX`] times its [directed road](Self::directed), and its place from the kerb.
    lanes: Arc<[u32]>,
    /// For each node, the first lane that leaves it.
    first_lanes: Arc<[u32]>,
}

impl RoadGraph {
    pub fn new(metadata: Arc<WorldMetadata>, area: Rect, cells: TileBounds) -> Self {
        let starts = Vec::from_iter(metadata.roads.both_ways().map(|road| road.ends[0]));
        let lanes_of = |(directed, road): (u32, Road)| {
            let count = if metadata.survey.is_some() { road.lane_count() } else { 1 };
            directed * Road::LANES_MAX..directed * Road::LANES_MAX + count
        };
        let start_of = |lane: u32| starts[(lane / Road::LANES_MAX) as usize];
        let mut lanes = Vec::from_iter((0..).zip(metadata.roads.both_ways()).flat_map(lanes_of));
        lanes.sort_by_key(|&lane| start_of(lane));
        let first_of = |node: u32| lanes.partition_point(|&lane| start_of(lane) < node) as u32;
        let first_lanes = (0..=metadata.nodes.len() as u32).map(first_of).collect();
        Self { metadata, area, cells: Arc::new(cells), lanes: lanes.into(), first_lanes }
    }

    /// Whether the city is from a map, whose roads follow no plan.
    pub fn is_mapped(&self) -> bool {
        self.metadata.survey.is_some()
    }

    /// 1 where traffic keeps right, and -1 where it keeps left.
    pub(super) fn side(&self) -> f64 {
        self.metadata.survey.as_ref().map_or(1.0, |survey| survey.driving_side.sign())
    }

    pub(super) fn lane_count(&self) -> usize {
        self.lanes.len()
    }

    /// The numbers of the lanes that leave a node.
    pub(super) fn leaving(&self, node: u32) -> Range<usize> {
        self.first_lanes[node as usize] as usize..self.first_lanes[node as usize + 1] as usize
    }

    /// Twice the number of a lane's road, and one more if it runs from that road's second end.
    pub(super) fn directed(&self, lane: usize) -> u32 {
        self.lanes[lane] / Road::LANES_MAX
    }

    /// How many lanes lie between one and the kerb.
    pub(super) fn place_from_kerb(&self, lane: usize) -> u32 {
        self.lanes[lane] % Road::LANES_MAX
    }

    pub(super) fn is_banned(&self, from: usize, to: usize) -> bool {
        self.metadata.banned_turns.binary_search(&[from, to].map(|lane| self.directed(lane))).is_ok()
    }

    /// A lane's road, turned to run its way, and with it as the lane to drive in.
    pub(super) fn road_of(&self, lane: usize) -> Road {
        let road = self.metadata.roads.get(self.directed(lane) as usize / 2).in_lane(self.place_from_kerb(lane));
        if self.directed(lane).is_multiple_of(2) { road } else { road.reversed() }
    }

    /// The lane of the same road that mirrors it.
    pub(super) fn opposite(&self, lane: usize) -> usize {
        let mut back = self.leaving(self.road_of(lane).ends[1]);
        let mirrored = self.lanes[lane] ^ Road::LANES_MAX;
        back.find(|&other| self.lanes[other] == mirrored).expect("every road leaves both its ends")
    }

    /// The lanes by the kerb that leave a node. The other lanes of each road have the numbers that follow.
    pub(super) fn kerb_lanes(&self, node: u32) -> impl Iterator<Item = usize> + Clone {
        self.leaving(node).filter(|&lane| self.place_from_kerb(lane) == 0)
    }

    /// The roads that leave a node, each turned to start there.
    pub fn exits(&self, node: u32) -> impl Iterator<Item = Road> + Clone {
        self.kerb_lanes(node).map(|lane| self.road_of(lane))
    }

    pub fn way(&self, road: &Road) -> DVec2 {
        let [from, to] = self.metadata.ends(road);
        flat(to - from).normalize_or(DVec2::X)
    }

    /// The middle of the lane, `share` of the way along `road`.
    pub fn lane(&self, road: &Road, share: f64) -> DVec3 {
        let [from, to] = self.metadata.ends(road);
        from.lerp(to, share) + lifted(self.way(road).perp() * f64::from(road.lane_m), 0.0)
    }

    /// The lane nearest to `position` of those that run with `heading`, and the share of the way along it.
    pub fn nearest_lane(&self, position: DVec3, heading: f64) -> (Road, f64) {
        self.cheapest_lane(position, heading, |_, _| 0.0)
    }

    /// The same, with what `extra_m` gives for a lane and a share added to its distance.
    fn cheapest_lane(&self, position: DVec3, heading: f64, extra_m: impl Fn(&Road, f64) -> f64) -> (Road, f64) {
        let along = |road: Road| {
            let road = if self.way(&road).dot(direction(heading)) < 0.0 { road.reversed() } else { road };
            let road = if road.is_lawful() { road } else { road.reversed() };
            let (from, to) = (self.lane(&road, 0.0), self.lane(&road, 1.0));
            let share = ((position - from).dot(to - from) / from.distance_squared(to).max(1e-9)).clamp(0.0, 1.0);
            let crossing_m = 6.0 * (1.0 - self.way(&road).dot(direction(heading)));
            // A map's alleys are mostly drives and yards.
            let alley_m = if self.is_mapped() && road.is(RoadKind::Alley) { 25.0 } else { 0.0 };
            (road, share, from.lerp(to, share).distance(position) + crossing_m + alley_m + extra_m(&road, share))
        };
        let lanes = self.metadata.roads.iter().filter(|road| !road.is(RoadKind::Ramp)).map(along);
        lanes
            .min_by(|a, b| a.2.total_cmp(&b.2))
            .map_or((self.metadata.roads.get(0), 0.0), |(road, share, _)| (road, share))
    }

    /// Whether the cell under `spot` is all water, or has deep water. Foundations go down too, but not so far.
    fn is_water(&self, spot: DVec2) -> bool {
        let cell = self.cells.get(Tile::at(spot, self.cells.grid().tile_m()));
        cell.is_none_or(|bounds| bounds.max.y <= SEA_LEVEL_M || bounds.min.y < SEA_LEVEL_M - 5.5)
    }

    /// The lane to put a car on. From the water, it is one that leads over land.
    fn lane_to_start_on(&self, position: DVec3, heading: f64) -> (Road, f64) {
        let (road, share) = self.nearest_lane(position, heading);
        let to_road = flat(self.lane(&road, share) - position);
        if to_road.length() < 20.0 || !self.is_water(flat(position)) {
            return (road, share);
        }
        let wet_m = |road: &Road, share: f64| {
            let from = flat(self.lane(road, share.clamp(0.25, 0.75)));
            let ahead = (0..6).map(|step| from + self.way(road) * 60.0 * f64::from(step));
            200.0 * ahead.filter(|&spot| self.is_water(spot)).count() as f64
        };
        self.cheapest_lane(position, heading_of(to_road), wet_m)
    }

    /// The top of the tallest thing within about `radius_m` of the line from `from` to `to`.
    pub fn top_m(&self, from: DVec2, to: DVec2, radius_m: f64) -> f64 {
        let (grid, extent) = (self.cells.grid(), Rect { min: from.min(to), max: from.max(to) }.grown(radius_m));
        let cells = grid.touching(extent.grown(40.0)).tiles().filter_map(|tile| self.cells.get(tile));
        let near = cells.filter(|bounds| bounds.footprint().grown(radius_m).meets_segment(from, to));
        near.map(|bounds| bounds.max.y).fold(0.0, f64::max)
    }

    /// How a vehicle starts at exactly `position`: a jet that is well off the ground is flying.
    pub fn start_at(&self, kind: Kind, position: DVec3, heading: f64) -> Start {
        let cell = self.cells.get(Tile::at(flat(position), self.cells.grid().tile_m()));
        // Nobody can know how high a tileset's ground is, so a car that is under it or over it is lowered from the top.
        if let Some(Bounds { min, max }) = cell.filter(|_| self.metadata.lacks_streets && kind == Kind::Car) {
            let y = if (min.y - 2.0..max.y).contains(&position.y) { position.y } else { max.y };
            return Start { position: position.with_y(y), heading, speed_m_s: 0.0 };
        }
        let ground_m = cell.filter(|_| self.is_mapped()).map_or(0.0, |bounds| bounds.min.y.max(0.0));
        let speed_m_s = match &kind.design().handling {
            Handling::Jet(jet) if position.y > ground_m + 5.0 => jet.cruise_m_s.into(),
            _ => 0.0,
        };
        Start { position, heading, speed_m_s }
    }

    /// At rest at the start of the runway, if there is one.
    pub fn take_off(&self) -> Option<Start> {
        let runway = self.metadata.place("runway").ok().filter(|runway| !runway.is_stand_in)?;
        Some(Start { position: runway.position, heading: runway.heading_deg.to_radians(), speed_m_s: 0.0 })
    }

    /// In line with the runway, slow, and as high as is needed to come down over what lies between.
    pub fn landing(&self) -> Option<Start> {
        const OUT_M: f64 = 1300.0;
        let Start { position, heading, .. } = self.take_off()?;
        let from = flat(position) - direction(heading) * OUT_M;
        let y = (position.y + 70.0).max(self.top_m(from, from.midpoint(flat(position)), 20.0) + 30.0);
        Some(Start { position: lifted(from, y), heading, speed_m_s: 72.0 })
    }

    /// Whether `spot` is on the runway, as nearly as one can point at it on a map.
    pub fn is_on_runway(&self, spot: DVec2) -> bool {
        self.take_off().is_some_and(|Start { position, heading, .. }| {
            nearest_on_line(flat(position), flat(position) + direction(heading) * 1150.0, spot).distance(spot) < 70.0
        })
    }

    /// `position` within the area, and a heading that leads inward if it was outside.
    fn inside(&self, position: DVec3, heading: f64) -> (DVec2, f64) {
        let spot = self.area.nearest(flat(position));
        (spot, if spot == flat(position) { heading } else { heading_of(self.area.centre() - spot) })
    }

    /// A car's start on the road that is nearest to `position`.
    pub fn start_on_road(&self, position: DVec3, heading: f64) -> Start {
        let (spot, heading) = self.inside(position, heading);
        let (road, share) =
            self.lane_to_start_on(position.with_y(position.y.min(self.top_m(spot, spot, 0.0))), heading);
        // Clear of the junctions, where a lane's line can run over the kerb.
        Start {
            position: self.lane(&road, share.clamp(0.25, 0.75)),
            heading: heading_of(self.way(&road)),
            speed_m_s: 0.0,
        }
    }

    /// A safe start near `position`: the car on the nearest road, and the others in clear air over the city. Where there
    /// are no streets, the car is put over everything, and is lowered from there.
    pub fn start_near(&self, kind: Kind, position: DVec3, heading: f64) -> Start {
        let (spot, inward) = self.inside(position, heading);
        let above = |ahead_m: f64, radius_m: f64, by_m: f64| {
            let clear_m = self.top_m(spot, spot + direction(inward) * ahead_m, radius_m) + by_m;
            self.start_at(kind, lifted(spot, position.y.clamp(clear_m, clear_m.max(1500.0))), inward)
        };
        match kind {
            Kind::Jet => above(700.0, 50.0, 70.0),
            Kind::Heli => above(0.0, 10.0, 15.0),
            Kind::Car if self.metadata.lacks_streets => {
                self.start_at(kind, lifted(self.area.grown(-1.0).nearest(spot), f64::INFINITY), inward)
            }
            Kind::Car => self.start_on_road(position, heading),
        }
    }
}
