//! A tile's bounds, in the set's own space: z up, or on the globe metres from the Earth's centre.

use crate::pack::{LatLon, Projection};
use crate::space::Bounds;
use glam::{DMat3, DMat4, DVec3};
use serde::Deserialize;
use std::f64::consts::{PI, TAU};

/// Near enough, for turning a small angle into a length.
const EARTH_RADIUS_M: f64 = 6.371e6;
/// Over a larger set, up is far from the same everywhere.
pub const RADIUS_MAX_M: f64 = 1e6;

#[derive(Default, Deserialize)]
pub struct VolumeJson {
    r#box: Option<[f64; 12]>,
    region: Option<[f64; 6]>,
    sphere: Option<[f64; 4]>,
}

#[derive(Clone, Copy, Debug)]
pub enum Volume {
    /// Each axis reaches from the middle to a face.
    Box {
        middle: DVec3,
        axes: [DVec3; 3],
    },
    /// Longitude and latitude in radians, and height. Across the antimeridian the larger longitude is past π.
    Region {
        min: DVec3,
        max: DVec3,
    },
    Sphere {
        middle: DVec3,
        radius_m: f64,
    },
}

pub fn largest_scale(transform: &DMat4) -> f64 {
    [0, 1, 2].map(|axis| transform.col(axis).truncate().length()).into_iter().fold(0.0, f64::max)
}

/// From east, north and up at a longitude, a latitude and a height.
pub fn earth_from_local(place: DVec3) -> DMat4 {
    Projection::new(LatLon { lon: place.x.to_degrees(), lat: place.y.to_degrees() }).earth_from_local(place.z)
}

/// The longitude, the latitude and the height of a point.
pub fn geodetic(point: DVec3) -> DVec3 {
    let mut place = DVec3::new(point.y.atan2(point.x), point.z.atan2(point.truncate().length()), 0.0);
    // Each round leaves about a hundredth of the error.
    for _ in 0..4 {
        let frame = earth_from_local(place);
        let offset = point - frame.w_axis.truncate();
        place.z += offset.dot(frame.z_axis.truncate());
        place.y += offset.dot(frame.y_axis.truncate()) / (EARTH_RADIUS_M + place.z).max(1e5);
    }
    place
}

/// The turn from east, north and up at a point.
pub fn east_north_up(point: DVec3) -> DMat3 {
    DMat3::from_mat4(earth_from_local(geodetic(point)))
}

impl VolumeJson {
    pub fn placed(&self, transform: &DMat4) -> Option<Volume> {
        let point = |numbers: &[f64]| transform.transform_point3(DVec3::from_slice(numbers));
        Some(match (self.r#box, self.region, self.sphere) {
            (Some(own), ..) => {
                let axes = [3, 6, 9].map(|first| transform.transform_vector3(DVec3::from_slice(&own[first..])));
                Volume::Box { middle: point(&own), axes }
            }
            (_, Some([west, south, east, north, low_m, high_m]), _) => {
                let east = if east < west { east + TAU } else { east };
                Volume::Region { min: DVec3::new(west, south, low_m), max: DVec3::new(east, north, high_m) }
            }
            (.., own) => Volume::Sphere { middle: point(&own?), radius_m: own?[3] * largest_scale(transform) },
        })
    }
}

/// The metres in each unit of a place.
fn lengths_m(place: DVec3) -> DVec3 {
    DVec3::new(EARTH_RADIUS_M * place.y.cos(), EARTH_RADIUS_M, 1.0)
}

impl Volume {
    pub fn middle(&self) -> DVec3 {
        match *self {
            Self::Box { middle, .. } | Self::Sphere { middle, .. } => middle,
            Self::Region { min, max } => earth_from_local(min.midpoint(max)).w_axis.truncate(),
        }
    }

    /// A box round it in another space, which has the same scale.
    pub fn bounds(&self, transform: &DMat4) -> Bounds {
        let middle = transform.transform_point3(self.middle());
        match *self {
            Self::Box { axes, .. } => {
                let half: DVec3 = axes.iter().map(|&axis| transform.transform_vector3(axis).abs()).sum();
                Bounds { min: middle - half, max: middle + half }
            }
            Self::Sphere { radius_m, .. } => Bounds::around(middle, radius_m.abs()),
            // It bulges between its corners.
            Self::Region { min, max } => (0..18).fold(Bounds::around(middle, 0.0), |bounds, number| {
                let share =
                    DVec3::new(f64::from(number % 3) / 2.0, f64::from(number / 3 % 3) / 2.0, (number / 9).into());
                let point = earth_from_local(min + (max - min) * share).w_axis.truncate();
                bounds.union(&Bounds::around(transform.transform_point3(point), 0.0))
            }),
        }
    }

    pub fn radius_m(&self) -> f64 {
        match *self {
            Self::Box { axes, .. } => axes.iter().map(|axis| axis.length_squared()).sum::<f64>().sqrt(),
            Self::Region { min, max } => ((max - min) * lengths_m(min.midpoint(max))).length() / 2.0,
            Self::Sphere { radius_m, .. } => radius_m,
        }
    }

    /// Whether it is too large to be played in. Some sets give the whole globe as the bounds of a tile that only holds others.
    pub fn is_vast(&self) -> bool {
        !(self.radius_m() <= RADIUS_MAX_M && self.middle().is_finite())
    }

    /// A sphere round some volumes.
    pub fn around(all: &[Self]) -> Option<Self> {
        let bounds = all.iter().map(|own| own.bounds(&DMat4::IDENTITY)).reduce(|a, b| a.union(&b))?;
        let middle = bounds.min.midpoint(bounds.max);
        let radius_m = all.iter().map(|own| own.middle().distance(middle) + own.radius_m()).fold(0.0, f64::max);
        Some(if let [only] = all { *only } else { Self::Sphere { middle, radius_m } })
    }

    /// How far a point is outside it.
    pub fn distance_m(&self, point: DVec3) -> f64 {
        match *self {
            Self::Box { middle, axes } => {
                let beyond_m = |number: usize| {
                    let across = axes[(number + 1) % 3].cross(axes[(number + 2) % 3]);
                    let way = across.try_normalize().unwrap_or(axes[number].normalize_or_zero());
                    ((point - middle).dot(way).abs() - axes[number].dot(way).abs()).max(0.0)
                };
                DVec3::from([0, 1, 2].map(beyond_m)).length()
            }
            Self::Region { min, max } => {
                let (place, middle) = (geodetic(point), min.midpoint(max));
                let offset = (place - middle).with_x((place.x - middle.x + PI).rem_euclid(TAU) - PI);
                ((offset.abs() - (max - min) / 2.0).max(DVec3::ZERO) * lengths_m(place)).length()
            }
            Self::Sphere { middle, radius_m } => (point.distance(middle) - radius_m).max(0.0),
        }
    }

    /// The part between two shares of each side. A sphere has no parts.
    pub fn part(&self, from: DVec3, to: DVec3) -> Self {
        match *self {
            Self::Box { middle, axes } => Self::Box {
                middle: middle + DMat3::from_cols(axes[0], axes[1], axes[2]) * (from + to - 1.0),
                axes: [0, 1, 2].map(|axis| axes[axis] * (to - from)[axis]),
            },
            Self::Region { min, max } => Self::Region { min: min + (max - min) * from, max: min + (max - min) * to },
            Self::Sphere { .. } => *self,
        }
    }
}
