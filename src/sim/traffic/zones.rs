//! Lanes by where they are, so that traffic takes the same time and memory in any size of city. Only the zones around a
//! watcher have cars, and the farther off a zone is, the less often they are updated.

use super::lanes::{Lane, Lanes};
use crate::pack::RoadKind;
use crate::space::{Grid, Rect, Tile, flat};
use glam::DVec2;

const ZONE_M: f64 = 192.0;
/// Cars are updated every so many steps within the first distance of a watcher, and every so many within the second,
/// which is beyond where they are drawn. Elsewhere they wait.
pub const NEAR_STEPS: usize = 6;
pub const FAR_STEPS: usize = 24;
const NEAR_M: f64 = 210.0;
const AWAKE_M: f64 = 1150.0;
/// A zone is given its cars from this far, so that a long lane has them before they can be seen, and at once within
/// the second distance. It loses them beyond the third, once there are so many others like it.
const FILLED_M: f64 = 1350.0;
const OVERDUE_M: f64 = 1280.0;
const EMPTIED_M: f64 = 1600.0;
const EMPTIED_AT_ONCE: usize = 32;
/// Those distances are measured again once a watcher has moved this far.
const REVIEW_M: f64 = 32.0;

/// One that has cars.
struct Zone {
    /// How many steps there are between its updates. `None` while it waits.
    period: Option<usize>,
    /// How many more cars it has than it began with.
    surplus: i32,
}

pub struct Zones {
    grid: Grid,
    /// The open lanes, in the order of the zones that they end in, and where each zone's begin.
    lanes: Vec<u32>,
    firsts: Vec<u32>,
    /// In the order of the grid, and then the tiles of those that are there.
    zones: Vec<Option<Box<Zone>>>,
    filled: Vec<Tile>,
    /// Those of them that have yet to be given their cars, with the nearest last.
    to_fill: Vec<Tile>,
    /// These never wait: there is no way off the highway, so a stretch that did would jam all of it.
    pub highway: Vec<usize>,
    pub watchers: Vec<DVec2>,
    reviewed_at: Vec<DVec2>,
}

impl Lane {
    pub(super) fn zone(&self) -> Tile {
        Tile::at(flat(self.end), ZONE_M)
    }
}

impl Zones {
    pub fn new(area: Rect, lanes: &Lanes) -> Self {
        let (grid, mut placed, mut highway) = (Grid::covering(area, ZONE_M), Vec::new(), Vec::new());
        for (number, lane) in lanes.each().enumerate().filter(|(_, lane)| lane.access.open) {
            placed.extend(grid.index(lane.zone()).map(|zone| (zone as u32, number as u32)));
            highway.extend(lane.road.is(RoadKind::Highway).then_some(number));
        }
        placed.sort_unstable();
        let first_of = |zone: u32| placed.partition_point(|own| own.0 < zone) as u32;
        let (filled, to_fill, watchers, reviewed_at) = Default::default();
        Self {
            grid,
            lanes: placed.iter().map(|own| own.1).collect(),
            firsts: (0..=grid.count() as u32).map(first_of).collect(),
            zones: grid.tiles().map(|_| None).collect(),
            filled,
            to_fill,
            highway,
            watchers,
            reviewed_at,
        }
    }

    fn get(&self, tile: Tile) -> Option<&Zone> {
        self.zones[self.grid.index(tile)?].as_deref()
    }

    fn get_mut(&mut self, tile: Tile) -> Option<&mut Zone> {
        self.zones[self.grid.index(tile)?].as_deref_mut()
    }

    pub fn lanes_of(&self, tile: Tile) -> impl Iterator<Item = usize> {
        let places = self.grid.index(tile).map_or(0..0, |zone| self.firsts[zone]..self.firsts[zone + 1]);
        places.map(|place| self.lanes[place as usize] as usize)
    }

    fn distance_m(&self, tile: Tile) -> f64 {
        self.watchers.iter().map(|&spot| tile.square(ZONE_M).distance(spot)).fold(f64::INFINITY, f64::min)
    }

    /// Whether the watchers have moved enough for the zones to be [reviewed](Self::review).
    pub fn is_stale(&self) -> bool {
        self.watchers.len() != self.reviewed_at.len()
            || self.watchers.iter().zip(&self.reviewed_at).any(|(now, was)| now.distance(*was) > REVIEW_M)
    }

    /// Sets each zone's pace, and finds those that have come near enough to need cars.
    pub fn review(&mut self) {
        self.reviewed_at.clone_from(&self.watchers);
        for spot in &self.reviewed_at {
            for tile in self.grid.touching(Rect::around(*spot, DVec2::splat(FILLED_M))).tiles() {
                let Some(place) = self.grid.index(tile).filter(|&place| self.zones[place].is_none()) else { continue };
                if self.distance_m(tile) <= FILLED_M {
                    self.zones[place] = Some(Box::new(Zone { period: None, surplus: 0 }));
                    self.to_fill.push(tile);
                    self.filled.push(tile);
                }
            }
        }
        for place in 0..self.filled.len() {
            let period = match self.distance_m(self.filled[place]) {
                ..NEAR_M => Some(NEAR_STEPS),
                ..AWAKE_M => Some(FAR_STEPS),
                _ => None,
            };
            self.get_mut(self.filled[place]).into_iter().for_each(|zone| zone.period = period);
        }
        let mut to_fill = std::mem::take(&mut self.to_fill);
        to_fill.sort_by(|a, b| self.distance_m(*b).total_cmp(&self.distance_m(*a)));
        self.to_fill = to_fill;
    }

    /// A step fills one zone, so as not to be a long one. It fills more only if they are overdue, as after a jump.
    pub fn next_to_fill(&mut self, is_first: bool) -> Option<Tile> {
        let is_overdue = self.distance_m(*self.to_fill.last()?) < OVERDUE_M;
        self.to_fill.pop_if(|_| is_first || is_overdue)
    }

    /// Returns whether it has let any go.
    pub fn empty_far_ones(&mut self) -> bool {
        let is_far = |tile: &Tile| self.distance_m(*tile) > EMPTIED_M;
        if self.filled.iter().filter(|tile| is_far(tile)).count() < EMPTIED_AT_ONCE {
            return false;
        }
        let far: Vec<_>;
        (far, self.filled) = self.filled.iter().copied().partition(is_far);
        self.to_fill.retain(|tile| !far.contains(tile));
        far.into_iter().filter_map(|tile| self.grid.index(tile)).for_each(|place| self.zones[place] = None);
        true
    }

    pub fn has_cars(&self, lane: &Lane) -> bool {
        lane.road.is(RoadKind::Highway) || self.get(lane.zone()).is_some()
    }

    /// How many more cars the zone of `lane` has than it began with.
    pub fn surplus(&self, lane: &Lane) -> i32 {
        self.get(lane.zone()).map_or(0, |zone| zone.surplus)
    }

    /// Counts a car out of one lane and into another.
    pub fn count_move(&mut self, from: &Lane, to: &Lane) {
        for (lane, change) in [(from, -1), (to, 1)] {
            self.get_mut(lane.zone()).into_iter().for_each(|zone| zone.surplus += change);
        }
    }

    /// How many steps there are between a lane's updates. `None` while it waits.
    pub fn period(&self, lane: &Lane) -> Option<usize> {
        let of_zone = self.get(lane.zone()).and_then(|zone| zone.period);
        of_zone.or(lane.road.is(RoadKind::Highway).then_some(FAR_STEPS))
    }

    pub fn is_awake(&self, lane: &Lane) -> bool {
        self.period(lane).is_some()
    }

    /// The lanes of the zones whose turn it is at `step`.
    pub fn due(&self, step: u64) -> impl Iterator<Item = usize> {
        let is_due = move |tile: &&Tile| {
            let period = self.get(**tile).and_then(|zone| zone.period);
            period.is_some_and(|period| (step as i64 + i64::from(tile.x + 5 * tile.z)) % period as i64 == 0)
        };
        self.filled.iter().filter(is_due).flat_map(|&tile| self.lanes_of(tile))
    }
}
