//! The light of an hour and a weather.

use glam::Vec3;
use std::f32::consts::PI;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Weather {
    #[default]
    Clear,
    Rain,
    Snow,
}

/// Colours are linear.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sky {
    /// Toward the sun, or at night the moon.
    pub toward_light: Vec3,
    pub light: Vec3,
    pub zenith: Vec3,
    pub horizon: Vec3,
    /// The horizon's colour under the sun.
    pub glow: Vec3,
    /// From 0 by day to 1 when the lamps are on.
    pub night: f32,
    /// The share of light that haze takes in each metre, at sea level.
    pub haze_per_m: f32,
    pub weather: Weather,
}

/// The sine of the sun's height, and then the light, zenith, horizon and glow at it.
const PALETTE: [(f32, [[f32; 3]; 4]); 6] = [
    (-0.22, [[0.035, 0.05, 0.09], [0.006, 0.011, 0.032], [0.026, 0.034, 0.062], [0.03, 0.038, 0.07]]),
    (-0.07, [[0.0, 0.0, 0.0], [0.035, 0.06, 0.17], [0.16, 0.14, 0.22], [0.6, 0.24, 0.14]]),
    (0.0, [[0.0, 0.0, 0.0], [0.08, 0.13, 0.3], [0.38, 0.3, 0.36], [1.2, 0.48, 0.2]]),
    (0.08, [[1.9, 0.9, 0.4], [0.12, 0.2, 0.44], [0.56, 0.47, 0.48], [1.4, 0.75, 0.36]]),
    (0.3, [[1.95, 1.55, 1.1], [0.13, 0.3, 0.68], [0.6, 0.7, 0.82], [1.05, 0.92, 0.76]]),
    (0.7, [[1.8, 1.65, 1.42], [0.13, 0.32, 0.74], [0.58, 0.72, 0.88], [0.85, 0.87, 0.88]]),
];

impl Sky {
    /// Whether there are lamps, rain or snow to shade.
    pub fn has_effects(&self) -> bool {
        self.night > 0.0 || self.weather != Weather::Clear
    }

    /// The sun rises in the east at 6, passes south and sets at 19.
    pub fn at(hour: f64, weather: Weather) -> Self {
        let hour = (hour as f32 - 6.0).rem_euclid(24.0);
        let turned = PI * if hour < 13.0 { hour / 13.0 } else { 1.0 + (hour - 13.0) / 11.0 };
        let sun = Vec3::new(turned.cos(), turned.sin() * 0.8, turned.sin() * 0.6);
        let next = PALETTE.partition_point(|row| row.0 < sun.y).clamp(1, PALETTE.len() - 1);
        let (from, to) = (PALETTE[next - 1], PALETTE[next]);
        let share = ((sun.y - from.0) / (to.0 - from.0)).clamp(0.0, 1.0);
        let [light, zenith, horizon, glow] = [0, 1, 2, 3].map(|at| Vec3::from(from.1[at]).lerp(to.1[at].into(), share));
        let (cloud, haze_m) = match weather {
            Weather::Clear => (0.0, 11_000.0),
            Weather::Rain => (0.9, 3_200.0),
            Weather::Snow => (0.75, 3_800.0),
        };
        let overcast = |colour: Vec3, level: f32| colour.lerp(Vec3::new(0.92, 0.98, 1.08) * horizon.y * level, cloud);
        let level = if weather == Weather::Rain { 0.62 } else { 0.9 };
        Self {
            // The light changes from sun to moon while it is out, so the shadows do not jump.
            toward_light: if sun.y > -0.07 { sun } else { Vec3::new(-0.45, 0.75, 0.48).normalize() },
            light: light * (1.0 - cloud),
            zenith: overcast(zenith, level * 0.8),
            horizon: overcast(horizon, level),
            glow: overcast(glow, level),
            night: ((0.14 - sun.y) / 0.2).clamp(0.0, 1.0),
            haze_per_m: 1.0 / haze_m,
            weather,
        }
    }
}
