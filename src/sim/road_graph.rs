//! What can be known of the city without streaming it: the city's roads and places, and how tall each cell is.

use super::design::{Handling, Kind};
use super::vehicle::Start;
use crate::pack::{Road, RoadKind, SEA_LEVEL_M, WorldMetadata};
use crate::space::{Rect, Tile, TileBounds, direction, flat, heading_of, lifted, nearest_on_line};
use glam::{DVec2, DVec3};
use std::sync::Arc;

pub struct RoadGraph {
    pub metadata: Arc<WorldMetadata>,
    pub area: Rect,
    /// The bounds of each cell's collision.
    pub(super) cells: Arc<TileBounds>,
    /// For each node, the roads that leave it, each turned to start there.
    exits: Vec<Vec<Road>>,
}

impl RoadGraph {
    pub fn new(metadata: Arc<WorldMetadata>, area: Rect, cells: TileBounds) -> Self {
        let mut exits = vec![Vec::new(); metadata.nodes.len()];
        for road in metadata.roads.iter().flat_map(|road| [*road, road.reversed()]) {
            exits[road.ends[0] as usize].push(road);
        }
        Self { metadata, area, cells: Arc::new(cells), exits }
    }

    /// Whether the city is from a map, whose roads follow no plan.
    pub fn is_mapped(&self) -> bool {
        self.metadata.survey.is_some()
    }

    pub fn exits(&self, node: u32) -> &[Road] {
        &self.exits[node as usize]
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
        let along = |road: &Road| {
            let road = if self.way(road).dot(direction(heading)) < 0.0 { road.reversed() } else { *road };
            let road = if road.is_lawful() { road } else { road.reversed() };
            let (from, to) = (self.lane(&road, 0.0), self.lane(&road, 1.0));
            let share = ((position - from).dot(to - from) / from.distance_squared(to).max(1e-9)).clamp(0.0, 1.0);
            let crossing_m = 6.0 * (1.0 - self.way(&road).dot(direction(heading)));
            // A map's alleys are mostly drives and yards.
            let alley_m = if self.is_mapped() && road.is(RoadKind::Alley) { 25.0 } else { 0.0 };
            (road, share, from.lerp(to, share).distance(position) + crossing_m + alley_m + extra_m(&road, share))
        };
        let lanes = self.metadata.roads.iter().filter(|road| !road.is(RoadKind::Ramp)).map(along);
        lanes.min_by(|a, b| a.2.total_cmp(&b.2)).map_or((self.metadata.roads[0], 0.0), |(road, share, _)| (road, share))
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
        let cell = self.cells.get(Tile::at(flat(position), self.cells.grid().tile_m())).filter(|_| self.is_mapped());
        let ground_m = cell.map_or(0.0, |bounds| bounds.min.y.max(0.0));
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

    /// A safe start near `position`: the car on the nearest road, and the others in clear air over the city.
    pub fn start_near(&self, kind: Kind, position: DVec3, heading: f64) -> Start {
        let spot = self.area.nearest(flat(position));
        let heading = if spot == flat(position) { heading } else { heading_of(self.area.centre() - spot) };
        let above = |ahead_m: f64, radius_m: f64, by_m: f64| {
            let clear_m = self.top_m(spot, spot + direction(heading) * ahead_m, radius_m) + by_m;
            self.start_at(kind, lifted(spot, position.y.clamp(clear_m, clear_m.max(1500.0))), heading)
        };
        match kind {
            Kind::Jet => above(700.0, 50.0, 70.0),
            Kind::Heli => above(0.0, 10.0, 15.0),
            Kind::Car => {
                let (road, share) =
                    self.lane_to_start_on(position.with_y(position.y.min(self.top_m(spot, spot, 0.0))), heading);
                // Clear of the junctions, where a lane's line can run over the kerb.
                let position = self.lane(&road, share.clamp(0.25, 0.75));
                Start { position, heading: heading_of(self.way(&road)), speed_m_s: 0.0 }
            }
        }
    }
}
