//! Lanes by where they are, so that traffic costs the same in any size of city.

use super::lanes::Lane;
use crate::pack::RoadKind;
use crate::space::{Bounds, Grid, Rect, Tile, TileBounds, flat};
use glam::DVec2;

const ZONE_M: f64 = 192.0;
/// Traffic moves this far around each watcher, which is beyond where it is drawn. Elsewhere it waits.
const AWAKE_M: f64 = 1150.0;
/// A car in a junction is at most this far from its lane.
const JUNCTION_M: f64 = 90.0;

pub struct Zones {
    /// Of where the cars of each zone can be.
    bounds: TileBounds,
    /// For each zone, the open lanes that end in it.
    lanes: Vec<Vec<usize>>,
    /// These never wait: there is no way off the highway, so a stretch that did would jam all of it.
    pub highway: Vec<usize>,
    pub watchers: Vec<DVec2>,
    /// For each zone, how many more cars it has than it began with.
    surplus: Vec<i32>,
}

impl Lane {
    fn reach(&self) -> Bounds {
        Bounds { min: self.start.min(self.end) - JUNCTION_M, max: self.start.max(self.end) + JUNCTION_M }
    }
}

impl Zones {
    pub fn new(area: Rect, all: &[Lane]) -> Self {
        let grid = Grid::covering(area, ZONE_M);
        let (mut lanes, open) = (vec![Vec::new(); grid.count()], (0..all.len()).filter(|&lane| all[lane].open));
        for lane in open.clone() {
            let zone = grid.index(Tile::at(flat(all[lane].end), ZONE_M));
            zone.into_iter().for_each(|zone| lanes[zone].push(lane));
        }
        let reach = |tile| lanes[grid.index(tile)?].iter().map(|&lane| all[lane].reach()).reduce(|a, b| a.union(&b));
        let highway = open.filter(|&lane| all[lane].road.is(RoadKind::Highway)).collect();
        let surplus = vec![0; grid.count()];
        Self { bounds: TileBounds::new(grid, reach), lanes, highway, watchers: Vec::new(), surplus }
    }

    fn zone_of(&self, lane: &Lane) -> Option<usize> {
        self.bounds.grid().index(Tile::at(flat(lane.end), ZONE_M))
    }

    /// How many more cars the zone of `lane` has than it began with.
    pub fn surplus(&self, lane: &Lane) -> i32 {
        self.zone_of(lane).map_or(0, |zone| self.surplus[zone])
    }

    /// Counts a car out of one lane and into another.
    pub fn count_move(&mut self, from: &Lane, to: &Lane) {
        for (zone, change) in [(self.zone_of(from), -1), (self.zone_of(to), 1)] {
            zone.into_iter().for_each(|zone| self.surplus[zone] += change);
        }
    }

    fn lanes_of(&self, tile: Tile) -> impl Iterator<Item = usize> {
        self.bounds.grid().index(tile).into_iter().flat_map(|zone| &self.lanes[zone]).copied()
    }

    /// The lanes of the zones that reach into `volume` and that `wanted` lets through.
    pub fn meeting(&self, volume: Bounds, wanted: impl Fn(&Bounds) -> bool) -> impl Iterator<Item = usize> {
        let zones = self
            .bounds
            .meeting(volume)
            .filter(move |&tile| self.bounds.get(tile).is_some_and(|bounds| wanted(&bounds)));
        zones.flat_map(|tile| self.lanes_of(tile))
    }

    fn first_watcher(&self, zone: Tile) -> Option<usize> {
        self.watchers.iter().position(|&spot| zone.square(ZONE_M).distance(spot) <= AWAKE_M)
    }

    pub fn is_awake(&self, lane: &Lane) -> bool {
        lane.road.is(RoadKind::Highway) || self.first_watcher(Tile::at(flat(lane.end), ZONE_M)).is_some()
    }

    /// The lanes of the zones that are awake and whose turn it is, of `turns` that come round. Each comes once.
    pub fn due(&self, turn: usize, turns: usize) -> impl Iterator<Item = usize> {
        self.watchers.iter().enumerate().flat_map(move |(number, &spot)| {
            let zones = self.bounds.grid().touching(Rect::around(spot, DVec2::splat(AWAKE_M))).tiles();
            let due = move |zone: &Tile| {
                (zone.x + 2 * zone.z).rem_euclid(turns as i32) == turn as i32
                    && self.first_watcher(*zone) == Some(number)
            };
            zones.filter(due).flat_map(|zone| self.lanes_of(zone))
        })
    }
}
