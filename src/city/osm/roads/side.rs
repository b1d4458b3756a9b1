//! Which side of the road a town drives on. Few maps say, but roundabouts show it.

use crate::city::osm::tags::Tags;
use crate::pack::{DrivingSide, LatLon};
use glam::DVec2;

/// West, south, east and north of boxes that roughly hold the countries that keep left, for a map with no other sign.
const KEEP_LEFT: [[f64; 4]; 26] = [
    [-11.0, 50.0, 1.45, 61.0],    // Britain and Ireland
    [1.45, 51.3, 2.0, 53.0],      // East Anglia
    [-3.0, 49.1, -1.95, 49.8],    // the Channel Islands
    [14.1, 35.7, 14.7, 36.2],     // Malta
    [32.2, 34.5, 34.7, 35.8],     // Cyprus
    [129.5, 30.0, 146.0, 41.9],   // Japan
    [139.5, 41.9, 146.0, 45.6],   // Hokkaido
    [126.0, 25.5, 130.5, 30.0],   // Okinawa
    [113.5, 22.1, 114.5, 22.51],  // Hong Kong and Macao
    [66.0, 5.5, 92.4, 28.3],      // South Asia
    [70.5, 28.3, 80.5, 35.0],     // the north of India and Pakistan
    [98.6, 5.6, 102.4, 17.8],     // Thailand
    [98.0, 17.8, 100.5, 20.3],    // its north
    [95.0, -11.0, 119.0, 7.0],    // Malaysia, Singapore and Sumatra
    [119.0, -11.0, 163.0, 4.5],   // the rest of Indonesia, and Papua
    [112.0, -44.0, 154.0, -10.0], // Australia
    [166.0, -48.0, 179.0, -34.0], // New Zealand
    [176.5, -20.0, 180.0, -16.0], // Fiji
    [11.5, -35.0, 41.0, -17.3],   // southern Africa
    [24.0, -17.3, 41.0, -12.3],   // Zambia and Malawi
    [31.0, -12.3, 42.0, 4.0],     // East Africa
    [57.0, -21.0, 58.0, -19.5],   // Mauritius
    [-78.5, 17.6, -76.0, 18.6],   // Jamaica
    [-79.5, 22.9, -73.0, 27.3],   // the Bahamas
    [-62.0, 10.0, -59.3, 14.2],   // Trinidad to St Lucia
    [-59.5, 2.0, -54.1, 8.0],     // Guyana and Suriname
];

/// Each is positive for the right.
#[derive(Default)]
pub struct SideVotes {
    tagged: i32,
    ways: i32,
    /// How far the roundabouts turn anticlockwise, in radians.
    turned: f64,
}

impl SideVotes {
    pub fn add(&mut self, tags: &Tags, spots: &[DVec2]) {
        self.ways += i32::from(tags.has("highway"));
        self.tagged += i32::from(tags.get("driving_side") == "right") - i32::from(tags.get("driving_side") == "left");
        if tags.get("junction") == "roundabout" && tags.get("oneway") != "-1" {
            let bends = spots.array_windows().map(|&[a, b, c]| (b - a).perp_dot(c - b).atan2((b - a).dot(c - b)));
            self.turned -= bends.sum::<f64>();
        }
    }

    /// Roundabouts come first, because the tag is mostly put on the one street that differs from its country.
    pub fn decide(&self, LatLon { lat, lon }: LatLon) -> DrivingSide {
        let is_left = match () {
            () if self.turned.abs() > 3.0 => self.turned < 0.0,
            () if self.tagged.abs() * 4 > self.ways => self.tagged < 0,
            () => KEEP_LEFT
                .iter()
                .any(|&[west, south, east, north]| (west..east).contains(&lon) && (south..north).contains(&lat)),
        };
        if is_left { DrivingSide::Left } else { DrivingSide::Right }
    }
}
