//! Boxes and views in eye space, in single precision and with the four sides of a view tested at once.

use crate::space::Bounds;
use glam::{Mat4, Vec3A, Vec4};

/// It makes up for rounding.
const MARGIN_M: f32 = 0.05;

#[derive(Clone, Copy, Debug)]
pub(super) struct Aabb {
    pub middle: Vec3A,
    pub half: Vec3A,
}

impl Aabb {
    pub fn between(min: Vec3A, max: Vec3A) -> Self {
        Self { middle: min.midpoint(max), half: (max - min) / 2.0 }
    }

    pub fn moved(self, by: Vec3A) -> Self {
        Self { middle: self.middle + by, ..self }
    }

    pub fn union(self, other: Self) -> Self {
        let min = (self.middle - self.half).min(other.middle - other.half);
        Self::between(min, (self.middle + self.half).max(other.middle + other.half))
    }

    pub fn nearest_m(self) -> f32 {
        (self.middle.abs() - self.half).max(Vec3A::ZERO).length()
    }

    pub fn farthest_m(self) -> f32 {
        (self.middle.abs() + self.half).length()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Overlap {
    Outside,
    Partly,
    Inside,
}

/// The left, right, bottom and top planes of a camera or of a shadow map. A point times the matrix gives how far it is
/// inside each.
#[derive(Clone, Copy, Debug)]
pub struct Sides(pub(super) Mat4);

impl Sides {
    pub fn of(clip_from_eye: Mat4) -> Self {
        let [x, y, w] = [0, 1, 3].map(|row| clip_from_eye.row(row));
        let unit = |plane: Vec4| plane / plane.truncate().length() + Vec4::W * MARGIN_M;
        Self(Mat4::from_cols(unit(w + x), unit(w - x), unit(w + y), unit(w - y)).transpose())
    }

    #[inline]
    fn depths_m(&self, point: Vec3A) -> Vec4 {
        self.0.x_axis * point.x + self.0.y_axis * point.y + self.0.z_axis * point.z + self.0.w_axis
    }

    #[inline]
    pub fn sees_ball(&self, middle: Vec3A, radius_m: f32) -> bool {
        self.depths_m(middle).cmpge(Vec4::splat(-radius_m)).all()
    }

    pub fn sees_box(&self, bounds: &Bounds) -> bool {
        self.overlap(Aabb::between(bounds.min.as_vec3a(), bounds.max.as_vec3a())) != Overlap::Outside
    }

    #[inline]
    pub(super) fn overlap(&self, Aabb { middle, half }: Aabb) -> Overlap {
        let reach_m = self.0.x_axis.abs() * half.x + self.0.y_axis.abs() * half.y + self.0.z_axis.abs() * half.z;
        let depths_m = self.depths_m(middle);
        if depths_m.cmplt(-reach_m).any() {
            Overlap::Outside
        } else if depths_m.cmpge(reach_m).all() {
            Overlap::Inside
        } else {
            Overlap::Partly
        }
    }
}
