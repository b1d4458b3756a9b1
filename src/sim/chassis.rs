//! What every vehicle has: a hull, and wheels on springs.

use glam::Vec3;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chassis {
    pub mass_kg: f32,
    pub gyration_m: Vec3,
    pub crash_m_s: Option<f32>,
    /// The right half of a convex hull: rapier does not sweep a moving triangle mesh.
    pub hull: Vec<Vec3>,
    /// Where each spring is fixed.
    pub wheels: Vec<Vec3>,
    pub wheel_radius_m: f32,
    pub spring: Spring,
    pub grip: f32,
}

/// Stiffness and damping are for each kilogram of the vehicle.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Spring {
    pub rest_m: f32,
    pub stiffness: f32,
    pub damping: f32,
}

impl Chassis {
    /// The radius of a ball that holds the hull and everything that the wheels can touch.
    pub fn radius_m(&self) -> f64 {
        let wheels = self.wheels.iter().map(|wheel| *wheel - Vec3::Y * (self.spring.rest_m + self.wheel_radius_m));
        self.hull.iter().copied().chain(wheels).map(Vec3::length).fold(0.0, f32::max).into()
    }

    /// The height of its centre when it stands on level ground.
    pub fn stance_m(&self) -> f32 {
        let sag_m = super::GRAVITY_M_S2 / (self.wheels.len() as f32 * self.spring.stiffness);
        self.spring.rest_m - sag_m + self.wheel_radius_m - self.wheels[0].y
    }
}
