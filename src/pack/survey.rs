//! What a city from a map knows of where it is on Earth, and of what went into it.

use super::DrivingSide;
use glam::{DMat2, DMat4, DVec2, DVec3};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// In degrees, on WGS 84.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatLon {
    pub lat: f64,
    pub lon: f64,
}

impl LatLon {
    pub fn is_on_earth(&self) -> bool {
        self.lat.abs() <= 90.0 && self.lon.abs() <= 180.0
    }

    /// From the Earth's centre, in metres.
    fn geocentric(&self) -> DVec3 {
        const RADIUS_M: f64 = 6_378_137.0;
        const ECCENTRICITY_SQUARED: f64 = 0.006_694_379_990_14;
        let ((sin_lat, cos_lat), (sin_lon, cos_lon)) =
            (self.lat.to_radians().sin_cos(), self.lon.to_radians().sin_cos());
        let normal_m = RADIUS_M / (1.0 - ECCENTRICITY_SQUARED * sin_lat * sin_lat).sqrt();
        DVec3::new(cos_lat * cos_lon, cos_lat * sin_lon, (1.0 - ECCENTRICITY_SQUARED) * sin_lat) * normal_m
    }
}

/// Onto the plane that touches the Earth at the origin, with x east and z south. Within a city's 32 km, it changes no
/// length by more than one part in 100,000.
#[derive(Clone, Copy, Debug)]
pub struct Projection {
    pub origin: LatLon,
    centre: DVec3,
    east: DVec3,
    south: DVec3,
}

impl Projection {
    pub fn new(origin: LatLon) -> Self {
        let ((sin_lat, cos_lat), (sin_lon, cos_lon)) =
            (origin.lat.to_radians().sin_cos(), origin.lon.to_radians().sin_cos());
        let (east, south) =
            (DVec3::new(-sin_lon, cos_lon, 0.0), DVec3::new(sin_lat * cos_lon, sin_lat * sin_lon, -cos_lat));
        Self { origin, centre: origin.geocentric(), east, south }
    }

    pub fn spot(&self, place: LatLon) -> DVec2 {
        let offset = place.geocentric() - self.centre;
        let spot = DVec2::new(offset.dot(self.east), offset.dot(self.south));
        // The far side of the Earth would otherwise land among the near.
        if offset.length() > 5e6 { spot.normalize_or(DVec2::X) * offset.length() } else { spot }
    }

    /// From metres east, north and up, where 0 is `height_m` over the origin, to metres from the Earth's centre.
    pub fn earth_from_local(&self, height_m: f64) -> DMat4 {
        let (east, north) = (self.east, -self.south);
        let up = east.cross(north);
        DMat4::from_cols(east.extend(0.0), north.extend(0.0), up.extend(0.0), (self.centre + up * height_m).extend(1.0))
    }

    /// The inverse of [`Self::spot`], within a city.
    pub fn place(&self, spot: DVec2) -> LatLon {
        const NUDGE: f64 = 1e-4;
        let at = |offset: DVec2| LatLon { lat: self.origin.lat + offset.y, lon: self.origin.lon + offset.x };
        let degrees_from_m =
            DMat2::from_cols(self.spot(at(DVec2::X * NUDGE)), self.spot(at(DVec2::Y * NUDGE))).inverse() * NUDGE;
        let place =
            at((0..3)
                .fold(degrees_from_m * spot, |offset, _| offset + degrees_from_m * (spot - self.spot(at(offset)))));
        LatLon { lon: (place.lon + 180.0).rem_euclid(360.0) - 180.0, ..place }
    }
}

/// How many of one kind of thing were baked, and why the rest were not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub baked: u32,
    pub skipped: BTreeMap<String, u32>,
}

impl Tally {
    /// Counts a thing as baked or as skipped, and passes it on.
    pub fn count<T>(&mut self, outcome: Result<T, &str>) -> Option<T> {
        match outcome {
            Ok(_) => self.baked += 1,
            Err(reason) => *self.skipped.entry(reason.into()).or_default() += 1,
        }
        outcome.ok()
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let skipped: u64 = self.skipped.values().copied().map(u64::from).sum();
        write!(out, "{} read, {} baked, {skipped} skipped", u64::from(self.baked) + skipped, self.baked)?;
        let reasons = Vec::from_iter(self.skipped.iter().map(|(reason, count)| format!("{count} {reason}")));
        if reasons.is_empty() { Ok(()) } else { write!(out, " ({})", reasons.join(", ")) }
    }
}

/// A name on the map.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    pub text: String,
    pub spot: DVec2,
    /// For a street, the way that it runs.
    pub along: Option<DVec2>,
    /// About how large the thing is, which decides how far out the map may be zoomed and still show it.
    pub size_m: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    pub origin: LatLon,
    /// The height above the sea of y = 0.
    pub datum_m: f64,
    pub driving_side: DrivingSide,
    /// Without a coast, what lies round the city is drawn as land.
    pub has_coast: bool,
    pub buildings: Tally,
    pub roads: Tally,
    /// Water, parks, woods and other uses of land.
    pub areas: Tally,
    /// The largest first.
    pub labels: Vec<Label>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_degree_has_its_known_length_and_a_spot_finds_its_place_again() {
        // At 45°, a degree of latitude is 111,132 m, and one of longitude 78,847 m.
        let projection = Projection::new(LatLon { lat: 45.0, lon: 179.99 });
        assert!(projection.spot(LatLon { lat: 45.01, lon: 179.99 }).abs_diff_eq(DVec2::new(0.0, -1111.32), 0.02));
        assert!(projection.spot(LatLon { lat: 45.0, lon: -179.99 }).abs_diff_eq(DVec2::new(1576.94, -0.19), 0.02));
        let spot = DVec2::new(16_000.0, -16_000.0);
        assert!(projection.spot(projection.place(spot)).abs_diff_eq(spot, 0.01));
    }
}
