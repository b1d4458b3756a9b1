//! Streamed collision: building a cell's shapes on a worker, and putting them into the physics.
//!
//! Rapier's results depend, in their last bits, on all that its world holds and on the order that it came in. A crash makes
//! those bits a different drive. So the world that moves is given a cell only when a body comes to it, whenever the cell
//! arrived. Rays are cast in a second world, the scenery, which has all that has arrived.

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

/// A cell stays in the world that moves until every body is this far from it.
const KEPT_WITHIN_M: f64 = 8.0;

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

pub struct Ground {
    /// Of every cell, arrived or not.
    pub bounds: Arc<TileBounds>,
    pub scenery: PhysicsWorld,
    /// Whether the scenery has changed since rapier last looked, so that a ray could miss it.
    is_stale: bool,
    /// The static body of each cell in the scenery, and in the world that moves.
    arrived: BTreeMap<Tile, (RigidBodyHandle, Shapes)>,
    touched: BTreeMap<Tile, RigidBodyHandle>,
}

fn insert(world: &mut PhysicsWorld, corner: Vec3, shapes: &Shapes) -> RigidBodyHandle {
    let body = world.insert_body(RigidBodyBuilder::fixed().translation(corner));
    for shape in &shapes.0 {
        // Rapier's tyres push against the ground's mass even though it is fixed, unless it has none. A cell with
        // only a tree in it would weigh a kilogram, and give no brakes and no grip.
        world.insert_collider(ColliderBuilder::new(shape.clone()).density(0.0), Some(body));
    }
    body
}

impl Ground {
    pub fn new(bounds: Arc<TileBounds>) -> Self {
        let (arrived, touched) = Default::default();
        Self { bounds, scenery: PhysicsWorld::new(), is_stale: false, arrived, touched }
    }

    fn corner(&self, tile: Tile, origin: Origin) -> Vec3 {
        origin.local(lifted(tile.corner(self.bounds.grid().tile_m()), 0.0))
    }

    pub fn add(&mut self, origin: Origin, tile: Tile, shapes: Shapes) {
        let corner = self.corner(tile, origin);
        self.arrived.insert(tile, (insert(&mut self.scenery, corner, &shapes), shapes));
        self.is_stale = true;
    }

    pub fn remove(&mut self, tile: Tile) {
        if let Some((body, _)) = self.arrived.remove(&tile) {
            self.scenery.remove_body(body);
            self.is_stale = true;
        }
    }

    pub fn refresh_scenery(&mut self) {
        if std::mem::take(&mut self.is_stale) {
            self.scenery.detect_collisions(&(), &());
        }
    }

    /// Gives `world` the cells that `sweeps` meet, takes away those that are far from them, and returns whether it added any.
    pub fn touch(&mut self, world: &mut PhysicsWorld, origin: Origin, sweeps: &[Bounds]) -> bool {
        let tile_m = self.bounds.grid().tile_m();
        let met = Vec::from_iter(sweeps.iter().flat_map(|sweep| self.bounds.meeting(*sweep)));
        self.touched.retain(|tile, body| {
            let around = Bounds::over(tile.square(tile_m).grown(KEPT_WITHIN_M), f64::MIN, f64::MAX);
            let stays = met.contains(tile) || sweeps.iter().any(|sweep| sweep.meets(&around));
            if !stays {
                world.remove_body(*body);
            }
            stays
        });
        let before = self.touched.len();
        for (tile, (_, shapes)) in met.iter().filter_map(|tile| self.arrived.get_key_value(tile)) {
            let corner = self.corner(*tile, origin);
            self.touched.entry(*tile).or_insert_with(|| insert(world, corner, shapes));
        }
        self.touched.len() > before
    }

    pub fn move_origin(&mut self, world: &mut PhysicsWorld, origin: Origin) {
        for (&tile, &body) in &self.touched {
            world.bodies[body].set_translation(self.corner(tile, origin), false);
        }
        for (&tile, (body, _)) in &self.arrived {
            let corner = self.corner(tile, origin);
            self.scenery.bodies[*body].set_translation(corner, false);
        }
        self.is_stale = true;
    }

    /// The cells that reach into `volume` and have not arrived.
    pub fn missing(&self, volume: Bounds) -> impl Iterator<Item = Tile> {
        self.bounds.meeting(volume).filter(|tile| !self.arrived.contains_key(tile))
    }
}
