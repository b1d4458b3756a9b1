//! What is hidden from an eye: a horizon, swept over a field of heights.
//!
//! Rays fan out from the eye. Each remembers the steepest slope that it has met by each distance, and goes only as far
//! as a question needs. A box is hidden if, on every ray that meets it, its top is below the slope in front of it.
//! The idea is that of Downs, Möller and Séquin, "Occlusion horizons for driving through urban scenery" (2001).

use crate::space::{Bounds, Rect, Tile, flat};
use glam::{DVec2, DVec3, Vec2};
use rustc_hash::FxHashMap;
use std::sync::{Arc, PoisonError, RwLock};

const RAYS: usize = 512;
/// A wall nearer than this may share its square with the eye, and so is not trusted.
const FIRST_STEP_M: f32 = 5.0;
/// Far off, steps grow by this factor. An occluder that they miss only fails to hide.
const STEP_GROWTH: f32 = 1.04;
const REACH_M: f32 = 2500.0;

/// The answer to what is hidden. A wrong answer costs memory or detail, and never makes a hole.
pub trait Visibility: Send + Sync {
    /// The questions that follow are about this eye.
    fn look_from(&mut self, eye: DVec3);

    /// Whether any of `bounds` may be seen, in whichever direction it lies.
    fn sees(&mut self, bounds: &Bounds) -> bool;
}

pub(super) struct SeesAll;

impl Visibility for SeesAll {
    fn look_from(&mut self, _: DVec3) {}

    fn sees(&mut self, _: &Bounds) -> bool {
        true
    }
}

/// For each square of a grid, a height up to which all of it is solid.
#[derive(Clone, Debug)]
pub struct Occluders {
    /// The ground that the grid covers, which is square.
    pub area: Rect,
    /// How many squares lie along a side.
    pub side: usize,
    /// The height that level 0 stands for.
    pub bottom_m: f32,
    /// The height that level 255 stands for.
    pub top_m: f32,
    /// Row by row from the north-west. Heights go by the square of these, so that low ones are the most exact.
    pub levels: Vec<u8>,
}

impl Occluders {
    /// The side of one square.
    pub fn step_m(&self) -> f64 {
        self.area.size().x / self.side as f64
    }

    /// The level for a height, rounded down.
    pub fn level_of(&self, height_m: f32) -> u8 {
        (((height_m - self.bottom_m) / (self.top_m - self.bottom_m)).max(0.0).sqrt() * 255.0) as u8
    }

    /// The height that a level stands for.
    pub fn height_of(&self, level: u8) -> f32 {
        self.bottom_m + (f32::from(level) * (1.0 / 255.0)).powi(2) * (self.top_m - self.bottom_m)
    }

    /// The height at a spot. `None` outside the grid.
    pub fn height_m(&self, spot: DVec2) -> Option<f32> {
        Some(self.height_of(self.level_at(((spot - self.area.min) / self.step_m()).as_vec2())?))
    }

    /// `at` is in squares from the north-west corner.
    #[inline]
    pub(crate) fn level_at(&self, at: Vec2) -> Option<u8> {
        let is_inside = at.min_element() >= 0.0 && at.max_element() < self.side as f32;
        is_inside.then(|| self.levels[at.y as usize * self.side + at.x as usize])
    }
}

/// Occluders that are streamed: the tiles of a grid, which come and go. One that is absent hides nothing.
pub struct OccluderTiles {
    /// What they all have in common. It has no levels.
    form: Arc<Occluders>,
    /// Its order cannot leak into a result.
    tiles: RwLock<FxHashMap<Tile, Arc<Occluders>>>,
}

impl OccluderTiles {
    /// Each tile will have `side` squares along it, and levels from the first of `heights_m` to the second.
    pub fn new(tile_m: f64, side: usize, [bottom_m, top_m]: [f32; 2]) -> Self {
        let form = Occluders { area: Tile::default().square(tile_m), side, bottom_m, top_m, levels: Vec::new() };
        Self { form: Arc::new(form), tiles: RwLock::default() }
    }

    /// Gives a tile its [levels](Occluders::levels), from the next plan on.
    ///
    /// # Panics
    ///
    /// If there is not one for each square.
    pub fn insert(&self, tile: Tile, levels: Vec<u8>) {
        assert_eq!(levels.len(), self.form.side.pow(2), "a tile has a level for each square");
        let own = Occluders { area: tile.square(self.form.area.size().x), levels, ..*self.form };
        self.tiles.write().unwrap_or_else(PoisonError::into_inner).insert(tile, Arc::new(own));
    }

    /// Takes a tile away.
    pub fn remove(&self, tile: Tile) {
        self.tiles.write().unwrap_or_else(PoisonError::into_inner).remove(&tile);
    }
}

/// The tiles of occluders that an eye's rays can reach: a square of them, row by row.
struct Surroundings {
    corner: DVec2,
    across: usize,
    /// How many squares lie along one tile.
    side: usize,
    tiles: Vec<Option<Arc<Occluders>>>,
}

impl Surroundings {
    /// `at` is in squares from the corner.
    #[inline]
    fn level_at(&self, at: Vec2) -> Option<u8> {
        if at.min_element() < 0.0 || at.max_element() >= (self.across * self.side) as f32 {
            return None;
        }
        let (square, side) = (at.as_uvec2(), self.side as u32);
        let tile = ((square.as_vec2() + 0.5) * (1.0 / side as f32)).as_uvec2();
        let within = square - tile * side;
        let levels = &self.tiles[tile.y as usize * self.across + tile.x as usize].as_ref()?.levels;
        Some(levels[(within.y * side + within.x) as usize])
    }

    fn gather(&mut self, from: &OccluderTiles, spot: DVec2) {
        let (tile_m, each_way) = (from.form.area.size().x, self.across as i32 / 2);
        let Tile { x, z } = Tile::at(spot, tile_m);
        let first = Tile { x: x.saturating_sub(each_way), z: z.saturating_sub(each_way) };
        self.corner = first.corner(tile_m);
        self.tiles.fill(None);
        for (tile, own) in from.tiles.read().unwrap_or_else(PoisonError::into_inner).iter() {
            let [column, row] = [tile.x.wrapping_sub(first.x), tile.z.wrapping_sub(first.z)].map(|at| at as usize);
            if column < self.across && row < self.across {
                self.tiles[row * self.across + column] = Some(own.clone());
            }
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Ray {
    /// How many steps it has taken.
    steps: usize,
    /// An eye inside a building sees out of it, since walls have no inner faces.
    is_inside: bool,
}

/// A [`Visibility`] for a world that is a field of heights, such as a city or a terrain.
pub struct Horizon {
    streamed: Option<Arc<OccluderTiles>>,
    surroundings: Surroundings,
    step_m: f64,
    heights_m: [f32; 256],
    /// Of each step from the eye, and one over that.
    distances_m: Vec<(f32, f32)>,
    directions: Vec<Vec2>,
    eye: DVec3,
    /// The same, in squares from the corner of the surroundings.
    from: Vec2,
    rays: Vec<Ray>,
    /// For each ray and each step that it has taken.
    slopes: Vec<f32>,
}

/// Rises from 0 to 4 with the angle of `offset`, and is quicker to work out.
fn diamond_angle(offset: DVec2) -> f64 {
    let share = offset.y / (offset.x.abs() + offset.y.abs());
    if offset.x >= 0.0 { share + 1.0 } else { 3.0 - share }
}

impl Horizon {
    /// Nothing hides anything from farther than 2.5 km.
    pub fn new(occluders: Arc<Occluders>) -> Self {
        let step_m = occluders.step_m() as f32;
        let steps = std::iter::successors(Some(FIRST_STEP_M.max(step_m)), |&at_m| {
            Some((at_m + step_m).max(at_m * STEP_GROWTH))
        });
        let distances_m = Vec::from_iter(steps.take_while(|&at_m| at_m < REACH_M).map(|at_m| (at_m, 1.0 / at_m)));
        let direction = |ray: usize| {
            let angle = (ray as f32 + 0.5) / RAYS as f32 * 4.0;
            let (side, share) = if angle < 2.0 { (1.0, angle - 1.0) } else { (-1.0, 3.0 - angle) };
            Vec2::new(side * (1.0 - share.abs()), share).normalize() / step_m
        };
        Self {
            heights_m: std::array::from_fn(|level| occluders.height_of(level as u8)),
            directions: (0..RAYS).map(direction).collect(),
            eye: DVec3::ZERO,
            from: Vec2::ZERO,
            streamed: None,
            step_m: occluders.step_m(),
            rays: vec![Ray::default(); RAYS],
            slopes: vec![0.0; RAYS * distances_m.len()],
            distances_m,
            surroundings: Surroundings {
                corner: occluders.area.min,
                across: 1,
                side: occluders.side,
                tiles: vec![Some(occluders)],
            },
        }
    }

    /// The same over whichever of `tiles` are there at each plan.
    pub fn over_tiles(tiles: Arc<OccluderTiles>) -> Self {
        let across = 1 + 2 * (f64::from(REACH_M) / tiles.form.area.size().x).ceil() as usize;
        let surroundings =
            Surroundings { corner: DVec2::ZERO, across, side: tiles.form.side, tiles: vec![None; across * across] };
        Self { surroundings, streamed: Some(tiles.clone()), ..Self::new(tiles.form.clone()) }
    }

    /// Whether a ray meets anything steeper than `slope` within so many `steps`.
    fn is_blocked(&mut self, number: usize, steps: usize, slope: f32) -> bool {
        let (occluders, ray) = (&self.surroundings, &mut self.rays[number]);
        let slopes = &mut self.slopes[number * self.distances_m.len()..][..steps];
        let mut steepest = slopes[..ray.steps.min(steps)].last().copied().unwrap_or(f32::MIN);
        let (from, eye_m) = (self.from, self.eye.y as f32);
        while ray.steps < steps && steepest <= slope {
            let (distance_m, per_m) = self.distances_m[ray.steps];
            if let Some(level) = occluders.level_at(from + self.directions[number] * distance_m) {
                let above_m = self.heights_m[usize::from(level)] - eye_m;
                ray.is_inside &= above_m > 0.0;
                steepest = if ray.is_inside { steepest } else { steepest.max(above_m * per_m) };
            }
            slopes[ray.steps] = steepest;
            ray.steps += 1;
        }
        steepest > slope
    }
}

impl Visibility for Horizon {
    fn look_from(&mut self, eye: DVec3) {
        self.streamed.iter().for_each(|tiles| self.surroundings.gather(tiles, flat(eye)));
        (self.eye, self.from) = (eye, ((flat(eye) - self.surroundings.corner) / self.step_m).as_vec2());
        let level = self.surroundings.level_at(self.from);
        let is_inside = level.is_some_and(|level| f64::from(self.heights_m[usize::from(level)]) > eye.y);
        self.rays.fill(Ray { steps: 0, is_inside });
    }

    fn sees(&mut self, bounds: &Bounds) -> bool {
        let (ground, spot, above_m) = (bounds.footprint(), flat(self.eye), bounds.max.y - self.eye.y);
        let nearest_m = ground.distance(spot);
        let steps = self.distances_m.partition_point(|step| f64::from(step.0) < nearest_m - self.step_m);
        if steps == 0 {
            return true;
        }
        let farthest_m = (ground.min - spot).abs().max((ground.max - spot).abs()).length();
        let slope = (above_m / if above_m > 0.0 { nearest_m } else { farthest_m }) as f32;
        let middle = diamond_angle(ground.centre() - spot);
        let shortest = |turn: f64| if turn.abs() > 2.0 { turn - 4_f64.copysign(turn) } else { turn };
        let turns = ground.corners().map(|corner| shortest(diamond_angle(corner - spot) - middle));
        let ray_at = |turn: f64| ((middle + turn + 4.0) / 4.0 * RAYS as f64) as usize;
        let (first, last) =
            (ray_at(turns.into_iter().fold(0.0, f64::min)), ray_at(turns.into_iter().fold(0.0, f64::max)));
        // One clear ray is enough. The first to try is the one whose number ends in the most zero bits, since other
        // boxes have most likely had it followed already.
        let highest_differing_bit = (first ^ last).max(1).ilog2();
        let likeliest = last >> highest_differing_bit << highest_differing_bit;
        std::iter::once(likeliest).chain(first..=last).any(|ray| !self.is_blocked(ray % RAYS, steps, slope))
    }
}
