//! The height of the land: an island with a river and bays, gentle hills that are built on, and a peak and ridges that are
//! not.

use super::Lattice;
use crate::city::land::{SEA_BED_M, STEP_M, surface_m};
use crate::city::random::{Seed, ease};
use crate::space::{Rect, nearest_on_line};
use glam::DVec2;

const RIVER_HALF_M: f64 = 46.0;
/// A ridge's height over its half width, and the most that it has.
const RIDGE_SLOPE: f64 = 0.5;
const RIDGE_MAX_M: f64 = 190.0;
/// The edges of bays and ridges wander by this share of the city's half side.
const WANDER: f64 = 0.04;

struct Hill {
    centre: DVec2,
    radius_m: f64,
    height_m: f64,
}

impl Hill {
    fn at(&self, spot: DVec2) -> f64 {
        self.height_m * ease(self.radius_m, 0.0, spot.distance(self.centre))
    }
}

/// A line with a width, which is a ridge's crest or the middle of a bay.
struct Feature {
    ends: [DVec2; 2],
    half_width_m: f64,
}

impl Feature {
    /// Negative within it.
    fn distance_m(&self, spot: DVec2) -> f64 {
        nearest_on_line(self.ends[0], self.ends[1], spot).distance(spot) - self.half_width_m
    }
}

pub struct Terrain {
    seed: Seed,
    half_m: f64,
    /// The river's middle, from west to east.
    river: Vec<DVec2>,
    /// Flat land, joined to the south coast.
    pub airfield: Rect,
    hills: [Hill; 2],
    peak: Hill,
    ridges: Vec<Feature>,
    bays: Vec<Feature>,
}

impl Terrain {
    pub fn new(seed: Seed, half_m: f64, lattice: &Lattice) -> Self {
        let mut rng = seed.of("hills").rng(0);
        let mut hill = |x: f64, z: f64, radius: f64, slope: f64| Hill {
            centre: DVec2::new(x + rng.between([-0.04, 0.04]), z + rng.between([-0.04, 0.04])) * half_m,
            radius_m: radius * half_m,
            height_m: (radius * half_m * slope).min(160.0),
        };
        // The peak is too steep for the highway, so it is only as large as fits beside it.
        let mut peak = hill(-0.68, -0.36, 0.2, 0.27);
        let ring =
            lattice.ring_crossings().into_iter().map(|crossing| lattice.spot(crossing).distance(peak.centre) - 40.0);
        let shrink = (ring.fold(peak.radius_m, f64::min) / peak.radius_m).max(0.01);
        (peak.radius_m, peak.height_m) = (peak.radius_m * shrink, peak.height_m * shrink);
        let airfield = Rect::around(DVec2::new(0.0, half_m * 0.88 - 110.0), DVec2::new(660.0, 120.0));
        let hills = [hill(0.42, -0.52, 0.3, 0.055), hill(-0.46, 0.52, 0.24, 0.045)];
        // Each is only as wide as fits beside the highway and the airfield, and a small city has none.
        let feature = |[from, to]: [[f64; 2]; 2], half_width: f64| {
            let line = Feature { ends: [from, to].map(|end| DVec2::from(end) * half_m), half_width_m: 0.0 };
            let kept =
                lattice.ring_crossings().into_iter().map(|crossing| lattice.spot(crossing)).chain(airfield.corners());
            let room_m =
                kept.map(|spot| line.distance_m(spot) - 320.0 - WANDER * half_m).fold(half_width * half_m, f64::min);
            (room_m > 100.0).then_some(Feature { half_width_m: room_m, ..line })
        };
        let ridges = [
            ([[-0.68, -0.42], [-0.56, -0.68]], 0.11),
            ([[0.5, -0.7], [0.7, -0.44]], 0.12),
            ([[-0.7, 0.5], [-0.56, 0.68]], 0.08),
        ];
        let bays = [
            ([[-0.3, -0.95], [-0.24, -0.73]], 0.14),
            ([[0.8, 0.8], [0.58, 0.56]], 0.13),
            ([[-0.95, 0.26], [-0.72, 0.26]], 0.09),
        ];
        let [ridges, bays] =
            [ridges, bays].map(|all| all.into_iter().filter_map(|(ends, half)| feature(ends, half)).collect());
        Self { seed: seed.of("terrain"), half_m, river: lattice.river(), airfield, hills, peak, ridges, bays }
    }

    fn wandering(&self, spot: DVec2) -> DVec2 {
        let at = spot / self.half_m * 7.0;
        spot + DVec2::new(self.seed.noise(at + 20.0), self.seed.noise(at + 40.0)) * WANDER * self.half_m
    }

    /// Roughly how far inland `spot` is from the sea; negative at sea.
    pub fn inland_m(&self, spot: DVec2) -> f64 {
        let at = spot / self.half_m;
        let radius = 0.84 + 0.08 * self.seed.noise(at * 2.6) + 0.025 * self.seed.noise(at * 9.0);
        let island_m = (radius - at.abs().powf(3.0).element_sum().cbrt()) * self.half_m;
        let island_m = self.bays.iter().map(|bay| bay.distance_m(self.wandering(spot))).fold(island_m, f64::min);
        island_m.max(55.0 - self.airfield.distance(spot))
    }

    /// Like [`Self::inland_m`], from the river too.
    pub fn ashore_m(&self, spot: DVec2) -> f64 {
        let next = self.river.partition_point(|point| point.x < spot.x).clamp(1, self.river.len() - 1);
        let (from, to) = (self.river[next - 1], self.river[next]);
        let middle = from.y + (to.y - from.y) * (spot.x - from.x) / (to.x - from.x);
        self.inland_m(spot).min((spot.y - middle).abs() - RIVER_HALF_M)
    }

    pub fn is_steep(&self, spot: DVec2) -> bool {
        spot.distance(self.peak.centre) < self.peak.radius_m * 0.95 + 10.0
            || self.ridges.iter().any(|ridge| ridge.distance_m(self.wandering(spot)) < 10.0)
    }

    /// The height that the ridges add. Their sides are cut by gullies.
    pub fn ridges_m(&self, spot: DVec2) -> f64 {
        let height_m = |ridge: &Feature| {
            let share = (-ridge.distance_m(self.wandering(spot)) / ridge.half_width_m).max(0.0);
            let spurs = || 1.0 - 0.3 * self.seed.noise(spot / 170.0).abs() - 0.1 * self.seed.noise(spot / 60.0).abs();
            if share > 0.0 {
                (ridge.half_width_m * RIDGE_SLOPE).min(RIDGE_MAX_M) * share.powf(1.4) * spurs()
            } else {
                0.0
            }
        };
        self.ridges.iter().map(height_m).sum()
    }

    /// The height at a sample point.
    pub fn sample(&self, spot: DVec2) -> f64 {
        let ashore_m = self.ashore_m(spot);
        let peak_m = self.peak.at(spot) * (1.0 + 0.22 * self.seed.noise(spot / 130.0));
        let peak_m = peak_m.hypot(self.ridges_m(spot));
        let hills_m = self.hills.iter().map(|hill| hill.at(spot)).sum::<f64>() * ease(40.0, 640.0, ashore_m);
        let raised_m = (hills_m + peak_m * ease(10.0, 0.1 * self.half_m, ashore_m))
            * ease(40.0, 400.0, self.airfield.distance(spot));
        // Rounded so that level ground is exactly level, and can be one polygon.
        ((raised_m + SEA_BED_M * ease(20.0, -45.0, ashore_m)) * 256.0).round() / 256.0
    }

    /// The height of the finest level's surface.
    pub fn height(&self, spot: DVec2) -> f64 {
        surface_m(spot, STEP_M, |at| self.sample(at))
    }
}
