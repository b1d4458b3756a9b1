//! Streamed collision: building a cell's shapes on a worker, and putting them into the physics world.

use crate::pack::{Collision, Solid, SolidShape};
use crate::space::{Bounds, Origin, Tile, TileBounds, lifted};
use anyhow::{Context, Result};
use glam::{Quat, Vec3};
use rapier3d::prelude::{
    ColliderBuilder, PhysicsWorld, Pose, QueryFilter, Ray, RigidBodyBuilder, RigidBodyHandle, SharedShape, TriMeshFlags,
};
use std::collections::BTreeMap;
use std::f32::consts::TAU;
use std::sync::Arc;

/// A cell's collision, ready to be added. Building it is the costly part, and needs no physics world.
pub struct Shapes(Vec<SharedShape>);

impl Shapes {
    pub fn build(collision: &Collision) -> Result<Self> {
        let vertices = collision.vertices.iter().map(|&vertex| vertex.into()).collect();
        // Without this, what slides over level ground trips on the edges between its triangles. People's models may be
        // wound either way, so it must be the two-sided kind.
        let flags = TriMeshFlags::FIX_INTERNAL_EDGES_TWO_SIDED;
        let mut shapes = vec![SharedShape::trimesh_with_flags(vertices, collision.triangles.to_vec(), flags)?];
        let solids: Vec<_> =
            collision.solids.iter().map(solid).collect::<Option<_>>().context("a solid has no volume")?;
        shapes.extend((!solids.is_empty()).then(|| SharedShape::compound(solids)));
        Ok(Self(shapes))
    }
}

fn solid(solid: &Solid) -> Option<(Pose, SharedShape)> {
    let [x, y, z] = solid.half;
    let roof = |ridge: f32| {
        let corners = [(-x, -y, -z), (x, -y, -z), (x, -y, z), (-x, -y, z), (-ridge, y, 0.0), (ridge, y, 0.0)];
        SharedShape::convex_hull(&corners.map(Vec3::from))
    };
    let shape = match solid.shape()? {
        SolidShape::Box => SharedShape::cuboid(x, y, z),
        SolidShape::Cylinder => SharedShape::cylinder(y, x),
        SolidShape::Gable => roof(x)?,
        SolidShape::Pyramid => roof(0.0)?,
    };
    Some((Pose::from_parts(solid.centre.into(), Quat::from_rotation_y(-solid.heading)), shape))
}

/// Whether `position` is inside something. A solid says so itself. A building from a map, or a model, is only a shell,
/// and from within that one sees a roof and the backs of walls.
pub(super) fn is_walled_in(world: &PhysicsWorld, position: Vec3) -> bool {
    const RAYS: u8 = 16;
    const REACH_M: f32 = 400.0;
    let cast = |way| world.cast_ray_and_get_normal(&Ray::new(position, way), REACH_M, true, QueryFilter::only_fixed());
    let sees_a_back = |&way: &Vec3| {
        cast(way).is_some_and(|(collider, hit)| {
            world.colliders[collider].shape().as_trimesh().is_some_and(|mesh| mesh.is_backface(hit.feature))
        })
    };
    let around = (0..RAYS).map(|ray| Quat::from_rotation_y(TAU * f32::from(ray) / f32::from(RAYS)) * Vec3::X);
    // One back alone may be a roof that was modelled with only its top.
    cast(Vec3::Y)
        .is_some_and(|(_, hit)| hit.time_of_impact == 0.0 || around.chain([Vec3::Y]).filter(sees_a_back).count() > 1)
}

/// One static body for each cell that has arrived.
pub struct Ground {
    /// Of every cell, arrived or not.
    pub bounds: Arc<TileBounds>,
    bodies: BTreeMap<Tile, RigidBodyHandle>,
}

impl Ground {
    pub fn new(bounds: Arc<TileBounds>) -> Self {
        Self { bounds, bodies: BTreeMap::new() }
    }

    fn corner(&self, tile: Tile, origin: Origin) -> Vec3 {
        origin.local(lifted(tile.corner(self.bounds.grid().tile_m()), 0.0))
    }

    pub fn add(&mut self, world: &mut PhysicsWorld, origin: Origin, tile: Tile, shapes: Shapes) {
        let body = world.insert_body(RigidBodyBuilder::fixed().translation(self.corner(tile, origin)));
        for shape in shapes.0 {
            // Rapier's tyres push against the ground's mass even though it is fixed, unless it has none. A cell with
            // only a tree in it would weigh a kilogram, and give no brakes and no grip.
            world.insert_collider(ColliderBuilder::new(shape).density(0.0), Some(body));
        }
        self.bodies.insert(tile, body);
    }

    pub fn remove(&mut self, world: &mut PhysicsWorld, tile: Tile) {
        if let Some(body) = self.bodies.remove(&tile) {
            world.remove_body(body);
        }
    }

    pub fn move_origin(&self, world: &mut PhysicsWorld, origin: Origin) {
        for (&tile, &body) in &self.bodies {
            world.bodies[body].set_translation(self.corner(tile, origin), false);
        }
    }

    /// The cells that reach into `volume` and have not arrived.
    pub fn missing(&self, volume: Bounds) -> impl Iterator<Item = Tile> {
        self.bounds.meeting(volume).filter(|tile| !self.bodies.contains_key(tile))
    }
}
