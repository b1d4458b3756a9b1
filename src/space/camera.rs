//! A point of view, and the volume that it sees.

use super::{Bounds, heading_of_rotation};
use glam::{DQuat, DVec3};

/// A perspective camera that looks along its own −z, with no far plane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The eye, in the world.
    pub position: DVec3,
    /// From the camera's axes to the world's.
    pub rotation: DQuat,
    /// The vertical field of view, in radians.
    pub fov_y: f64,
    /// Width over height.
    pub aspect: f64,
}

impl Camera {
    /// Where it looks, in radians clockwise from north.
    pub fn heading(&self) -> f64 {
        heading_of_rotation(self.rotation)
    }

    /// The horizontal field of view, in radians.
    pub fn fov_x(&self) -> f64 {
        2.0 * ((self.fov_y / 2.0).tan() * self.aspect).atan()
    }

    /// The volume that it sees.
    pub fn frustum(&self) -> Frustum {
        let up = (self.fov_y / 2.0).tan();
        let side = up * self.aspect;
        let inward = [(1.0, 0.0, -side), (-1.0, 0.0, -side), (0.0, 1.0, -up), (0.0, -1.0, -up), (0.0, 0.0, -1.0)];
        Frustum { eye: self.position, planes: inward.map(|normal| (self.rotation * DVec3::from(normal), 0.0)) }
    }
}

/// The volume that a camera sees.
#[derive(Clone, Copy, Debug)]
pub struct Frustum {
    eye: DVec3,
    /// Each one's inward normal, and how far inside it the eye is.
    planes: [(DVec3, f64); 5],
}

impl Frustum {
    /// What can cast a shadow into the cube that reaches `half_m` from `centre`, in a light that shines along −z
    /// of `rotation`.
    pub fn column(centre: DVec3, rotation: DQuat, half_m: f64) -> Self {
        let inward = [DVec3::X, DVec3::NEG_X, DVec3::Y, DVec3::NEG_Y, DVec3::Z];
        Self { eye: centre, planes: inward.map(|normal| (rotation * normal, half_m)) }
    }

    /// False only if none of `bounds` can be seen. A box just outside an edge of the volume may pass.
    #[inline]
    pub fn sees(&self, bounds: &Bounds) -> bool {
        self.has_inside(bounds, DVec3::max)
    }

    /// Whether all of `bounds` is in it.
    pub(crate) fn holds(&self, bounds: &Bounds) -> bool {
        self.has_inside(bounds, DVec3::min)
    }

    /// Whether, for each plane, the corner that `pick` gives is inside it. It has no early way out, since which plane
    /// rejects a box is too hard a branch to predict.
    #[inline(always)]
    fn has_inside(&self, bounds: &Bounds, pick: impl Fn(DVec3, DVec3) -> DVec3) -> bool {
        let (min, max) = (bounds.min - self.eye, bounds.max - self.eye);
        let inside =
            |&(normal, inside_m): &(DVec3, f64)| pick(normal * min, normal * max).element_sum() + inside_m >= 0.0;
        self.planes.iter().fold(true, |all, plane| all & inside(plane))
    }
}
