//! The figures of a tile's content that advice goes by.

use super::content::Content;
use crate::space::Bounds;
use glam::{DVec3, Vec2, Vec3};
use rapier3d::parry::query::PointQuery;
use rapier3d::parry::shape::TriMesh;

/// About so many points stand for a tile's surface.
const SAMPLES: usize = 1000;
/// The distance between two surfaces is the one that this share of the samples is within.
const DISTANCE_SHARE: f64 = 0.95;

/// In the set's space.
struct Triangle {
    corners: [DVec3; 3],
    texels: Option<f64>,
}

impl Triangle {
    fn area_m2(&self) -> f64 {
        (self.corners[1] - self.corners[0]).cross(self.corners[2] - self.corners[0]).length() / 2.0
    }
}

fn triangles(contents: &[Content]) -> impl Iterator<Item = Triangle> {
    let models = contents.iter().flat_map(|content| &content.models);
    let placed = models.flat_map(|model| model.placements.iter().map(move |placement| (model, placement)));
    placed.flat_map(|(model, placement)| {
        model.surfaces.iter().flat_map(move |(surface, size)| {
            surface.indices.as_chunks::<3>().0.iter().map(move |corners| {
                let vertices = corners.map(|corner| &surface.vertices[corner as usize]);
                let [a, b, c] = vertices.map(|vertex| Vec2::from(vertex.uv).as_dvec2());
                Triangle {
                    corners: vertices.map(|vertex| placement.transform_point3(Vec3::from(vertex.position).as_dvec3())),
                    texels: size.map(|size| (b - a).perp_dot(c - a).abs() / 2.0 * size.as_dvec2().element_product()),
                }
            })
        })
    })
}

/// Every corner and point.
pub fn positions(contents: &[Content]) -> impl Iterator<Item = DVec3> {
    let models = contents.iter().flat_map(|content| &content.models).flat_map(|model| {
        let used = model.surfaces.iter().flat_map(|(own, _)| own.indices.iter().map(|&at| &own.vertices[at as usize]));
        let used = used.map(|vertex| Vec3::from(vertex.position).as_dvec3());
        model.placements.iter().flat_map(move |placement| used.clone().map(|at| placement.transform_point3(at)))
    });
    models.chain(contents.iter().flat_map(|content| &content.points).copied())
}

/// Of one tile, or of several together.
#[derive(Default)]
pub struct Measures {
    /// As they are shown, with each instance counted.
    pub triangles: u64,
    pub points: u64,
    /// Those that its triangles cover, and the area that has any.
    pub texels: f64,
    textured_m2: f64,
    /// Points that are spread evenly over its triangles, each with the area that it stands for.
    samples: Vec<(DVec3, f64)>,
    pub bounds: Option<Bounds>,
    /// Whether some of it could not be measured.
    pub is_partial: bool,
}

impl Measures {
    pub fn of(contents: &[Content]) -> Self {
        let mut own = Self {
            points: contents.iter().map(|content| content.points.len() as u64).sum(),
            bounds: positions(contents).map(|at| Bounds::around(at, 0.0)).reduce(|a, b| a.union(&b)),
            is_partial: contents.iter().any(|content| content.is_partial),
            ..Self::default()
        };
        let each_m2 = triangles(contents).map(|triangle| triangle.area_m2()).sum::<f64>() / SAMPLES as f64;
        let (mut owed, mut rng) = (0.5, fastrand::Rng::with_seed(0));
        for triangle @ Triangle { corners: [a, b, c], texels } in triangles(contents) {
            own.triangles += 1;
            if let Some(texels) = texels.filter(|&texels| texels > 0.0) {
                (own.texels, own.textured_m2) = (own.texels + texels, own.textured_m2 + triangle.area_m2());
            }
            owed += triangle.area_m2() / each_m2;
            while owed >= 1.0 && own.samples.len() <= SAMPLES {
                own.samples.push((a.lerp(b.lerp(c, rng.f64()), rng.f64().sqrt()), each_m2));
                owed -= 1.0;
            }
        }
        own
    }

    pub fn add(&mut self, other: Self) {
        (self.triangles, self.points) = (self.triangles + other.triangles, self.points + other.points);
        (self.texels, self.textured_m2) = (self.texels + other.texels, self.textured_m2 + other.textured_m2);
        self.is_partial |= other.is_partial;
        self.include(other.bounds);
        self.samples.extend(other.samples);
        if self.samples.len() > 16 * SAMPLES {
            self.samples = self.samples.iter().step_by(2).map(|&(at, area_m2)| (at, 2.0 * area_m2)).collect();
        }
    }

    pub fn include(&mut self, bounds: Option<Bounds>) {
        self.bounds = self.bounds.into_iter().chain(bounds).reduce(|a, b| a.union(&b));
    }

    /// The mean side of a texel, if it has any.
    pub fn texel_m(&self) -> Option<f64> {
        (self.texels > 0.0).then(|| (self.textured_m2 / self.texels).sqrt())
    }

    /// How far its triangles are from those of `coarser`, if both have any.
    pub fn distance_m(&self, coarser: &[Content]) -> Option<f64> {
        let origin = self.samples.first()?.0;
        let local = |at: DVec3| (at - origin).as_vec3();
        let vertices = Vec::from_iter(triangles(coarser).flat_map(|triangle| triangle.corners.map(local)));
        let indices =
            (0..vertices.len() as u32 / 3).map(|number| [0, 1, 2].map(|corner| 3 * number + corner)).collect();
        let mesh = TriMesh::new(vertices, indices).ok()?;
        let distances =
            self.samples.iter().map(|&(at, area_m2)| (mesh.distance_to_local_point(local(at), false), area_m2));
        let mut distances = Vec::from_iter(distances);
        distances.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut left_m2 = DISTANCE_SHARE * distances.iter().map(|own| own.1).sum::<f64>();
        let last = distances.into_iter().find(|own| {
            left_m2 -= own.1;
            left_m2 <= 0.0
        });
        last.map(|own| own.0.into())
    }
}
