//! What each parcel is used for.

use super::{Crossing, Plan};
use crate::city::convex::Convex;
use crate::city::random::ease;
use crate::pack::RoadKind;
use glam::DVec2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    /// Sea, shore, river, woods, farms and the airfield: anything with no streets of its own.
    Wild,
    Park,
    Houses,
    Warehouses,
    Midrise,
    Downtown,
    Landmark(Landmark),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Landmark {
    Spire,
    Heliport,
    Needle,
    Dome,
}

impl Plan {
    /// The length that the districts' sizes are shares of. It grows slower than the city, as real centres do.
    fn scale_m(&self) -> f64 {
        (self.layout.side_m / 2.0 * 3072.0).sqrt()
    }

    /// From 1 in the middle of downtown to 0 in the suburbs.
    pub fn density(&self, spot: DVec2) -> f64 {
        let second_centre = DVec2::new(-0.22, 0.36) * self.layout.side_m / 2.0;
        let around = |centre: DVec2, radius: f64| (1.0 - spot.distance(centre) / (radius * self.scale_m())).max(0.0);
        let ragged = 0.1 * self.seed.of("density").noise(spot / 420.0);
        let high_street = 0.3 * ease(0.3, 0.8, self.seed.of("high streets").noise(spot / 560.0));
        (around(self.lattice.downtown, 0.56).max(0.8 * around(second_centre, 0.26)).max(high_street) + ragged)
            .clamp(0.0, 1.0)
    }

    /// Whether the country round a parcel is fields. There is more of that the nearer it is to the coast.
    pub fn is_farmed(&self, crossing: Crossing, centre: DVec2) -> bool {
        let outward = 1.0 - self.terrain.inland_m(centre) / (0.3 * self.layout.side_m / 2.0);
        self.lattice.is_outlying(crossing)
            && self.density(centre) < 0.16
            && self.seed.of("farms").noise(centre / 900.0) + 0.9 * outward > 0.55
    }

    /// Where the river meets the east coast.
    pub fn river_mouth(&self) -> DVec2 {
        let river = self.lattice.river();
        river.iter().rev().copied().find(|&spot| self.terrain.inland_m(spot) > 0.0).unwrap_or(river[0])
    }

    /// The zone of a parcel whose north-west corner is `crossing`.
    pub(super) fn zone_of(&self, crossing: Crossing, outline: &Convex) -> Zone {
        let (terrain, centre, half_m) = (&self.terrain, outline.centre(), self.layout.side_m / 2.0);
        let firm = |&spot: &DVec2| terrain.inland_m(spot) > 42.0 && !terrain.is_steep(spot);
        let on_airfield = outline.extent().overlap(&terrain.airfield.grown(14.0)).is_some();
        if crossing[1] == self.lattice.river_row || on_airfield || !outline.0.iter().all(firm) {
            return Zone::Wild;
        }
        // The highway swings over the parcel inside each of its corners.
        let under_bend =
            (0..2).all(|axis| [self.lattice.ring[axis][0], self.lattice.ring[axis][1] - 1].contains(&crossing[axis]));
        let central_park =
            centre.distance(self.lattice.downtown + DVec2::new(0.17, -0.15) * self.scale_m()) < 0.05 * self.scale_m();
        let density = self.density(centre);
        let green = self.seed.of("parks").noise(centre / 260.0) > 0.7 + 0.3 * ease(0.3, 0.7, density);
        let harbour = DVec2::new(0.8 * half_m, self.lattice.spot([crossing[0], self.lattice.river_row + 1]).y);
        let works = centre.distance(harbour) < 0.24 * half_m || terrain.airfield.distance(centre) < 0.08 * half_m;
        match density {
            _ if under_bend || central_park || green => Zone::Park,
            0.66.. => Zone::Downtown,
            _ if works => Zone::Warehouses,
            _ if self.is_farmed(crossing, centre) => Zone::Wild,
            ..0.1 if self.seed.of("woods").noise(centre / 480.0) > 0.42 => Zone::Wild,
            0.16.. => Zone::Midrise,
            _ => Zone::Houses,
        }
    }

    /// Gives each landmark the roomy parcel nearest to where it would best be seen.
    pub(super) fn site_landmarks(&mut self) {
        let sites = [
            (Landmark::Spire, DVec2::new(0.02, 0.01)),
            (Landmark::Heliport, DVec2::new(-0.14, 0.12)),
            (Landmark::Needle, DVec2::new(0.24, 0.3)),
            (Landmark::Dome, DVec2::new(-0.3, -0.06)),
        ];
        for (landmark, offset) in sites {
            let wish = self.lattice.downtown + offset * self.scale_m();
            let free = |&index: &usize| {
                let parcel = &self.parcels[index];
                let by_highway = parcel.sides().any(|ends| self.lattice.kind(ends[0], ends[1]) == RoadKind::Boulevard);
                parcel.corners.len() == 4 && !by_highway && !matches!(parcel.zone, Zone::Wild | Zone::Landmark(_))
            };
            let distance = |index: &usize| self.parcels[*index].outline.centre().distance(wish);
            let site = (0..self.parcels.len()).filter(free).min_by(|a, b| distance(a).total_cmp(&distance(b)));
            self.parcels[site.expect("the smallest city has dozens of parcels")].zone = Zone::Landmark(landmark);
        }
    }
}
