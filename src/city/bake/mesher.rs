//! Turning things into the triangles of one level.

use super::faces::{self, Face, Lighting};
use super::relief::Relief;
use crate::city::builders::{Form, Part, Patch, Things};
use crate::city::import::{Placed, TileMaterials};
use crate::city::plan::Plan;
use crate::city::polygon::Convex;
use crate::city::styles::{MaterialId, Styles};
use crate::pack::{AlignedBuffer, Layer, MeshData, Shading, Vertex};
use crate::space::{Bounds, Key, Rect, lifted};
use glam::{DVec2, DVec3, Vec3};

pub struct Mesher<'a> {
    styles: &'a Styles,
    level: Layer,
    anchor: DVec3,
    /// Those that the tile owns.
    models: Vec<&'a Placed>,
    materials: TileMaterials,
    pub mesh: MeshData,
}

/// Whether an object whose middle is at `spot` belongs to the tile that covers `area`. Every spot has one owner.
pub fn owns(area: &Rect, spot: DVec2) -> bool {
    area.min.cmple(spot).all() && spot.cmplt(area.max).all()
}

/// Whether `level` is `coarsest` or finer.
pub fn shows(level: Layer, coarsest: Layer) -> bool {
    std::iter::successors(Some(coarsest), |layer| layer.finer()).any(|layer| layer == level)
}

/// A draped piece of `patch`, anticlockwise as seen from above.
pub fn lay(patch: &Patch, piece: &Convex, relief: &Relief) -> Vec<DVec3> {
    let lift_m = |spot| patch.lift.0 + patch.lift.1 * patch.frame.measure(spot).x;
    piece.0.iter().rev().map(|&spot| lifted(spot, relief.height(spot) + lift_m(spot))).collect()
}

/// The triangles of a convex face whose corners are numbered from `first`.
pub fn fan(first: usize, corners: usize) -> impl Iterator<Item = [u32; 3]> {
    (first + 2..first + corners).map(move |last| [first, last - 1, last].map(|index| index as u32))
}

pub fn bounds_of(positions: impl Iterator<Item = [f32; 3]>) -> Bounds {
    let nothing = Bounds { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY };
    positions.fold(nothing, |bounds, position| bounds.union(&Bounds::around(Vec3::from(position).as_dvec3(), 0.0)))
}

impl<'a> Mesher<'a> {
    pub fn new(plan: &'a Plan, models: &'a [Placed], key: Key) -> Self {
        let (level, mut mesh) = (Layer::of(key), MeshData::default());
        let models = Vec::from_iter(models.iter().filter(|model| owns(&plan.layout.extent(key), model.middle())));
        let materials = TileMaterials::add(level, models.iter().copied(), &mut mesh.imported);
        Self { styles: &plan.styles, level, anchor: lifted(plan.layout.anchor(key), 0.0), models, materials, mesh }
    }

    /// Ends one child's range of indices.
    pub fn end_range(&mut self) {
        self.mesh.range_ends.push([&self.mesh.indices, &self.mesh.imported.indices].map(|all| all.len() as u32));
    }

    /// The payload, with equal vertices merged, and each child's triangles and then the vertices in the order that
    /// a GPU's caches like best.
    pub fn finish(mut self) -> AlignedBuffer {
        let MeshData { vertices, indices, range_ends, .. } = &mut self.mesh;
        let (count, merged) = meshopt::generate_vertex_remap(vertices, Some(indices));
        indices.iter_mut().for_each(|index| *index = merged[*index as usize]);
        let mut start = 0;
        for end in range_ends.iter().map(|ends| ends[0] as usize) {
            meshopt::optimize_vertex_cache_in_place(&mut indices[std::mem::replace(&mut start, end)..end], count);
        }
        *vertices = meshopt::optimize_vertex_fetch(indices, &meshopt::remap_vertex_buffer(vertices, count, &merged));
        self.mesh.encode()
    }

    /// From the anchor.
    pub fn bounds(&self) -> Bounds {
        let imported = self.mesh.imported.vertices.iter().map(|vertex| vertex.position);
        bounds_of(self.mesh.vertices.iter().map(|vertex| vertex.position).chain(imported))
    }

    fn vertex(&mut self, (position, uv): (DVec3, DVec2), normal: DVec3, look: (MaterialId, Lighting, u16)) {
        let [x, y, z] = (normal * 127.0).round().to_array().map(|value| value as i8);
        let shading = Shading {
            normal: [x, y, z, look.1 as i8],
            uv: (uv * Shading::UV_STEPS).round().to_array().map(|value| value as i16),
            material: look.0.0,
            seed: look.2,
        };
        self.mesh.vertices.push(Vertex { position: (position - self.anchor).as_vec3().to_array(), shading });
    }

    fn face(&mut self, face: &Face, seed: u16) {
        self.mesh.indices.extend(fan(self.mesh.vertices.len(), face.corners.len()).flatten());
        let normal = face.normal();
        face.corners.iter().for_each(|&corner| self.vertex(corner, normal, (face.material, face.lighting, seed)));
    }

    /// Adds the objects that `area` owns and this level shows.
    pub fn objects(&mut self, things: &Things, area: &Rect) {
        let level = self.level;
        for model in self.models.iter().filter(|model| owns(area, model.middle())) {
            self.materials.add_model(model, self.anchor, &mut self.mesh.imported);
        }
        for part in things.parts.iter().filter(|part| owns(area, part.middle) && shows(level, part.coarsest)) {
            if part.form == Form::Crown {
                self.crown(part);
            } else {
                faces::of_part(part, self.styles).iter().for_each(|face| self.face(face, part.seed));
            }
        }
        for slab in things.slabs.iter().filter(|slab| owns(area, slab.middle()) && shows(level, slab.coarsest)) {
            faces::of_slab(slab).iter().for_each(|face| self.face(face, 0));
        }
    }

    /// Two pyramids base to base, on six shared vertices: there are a great many of them.
    fn crown(&mut self, part: &Part) {
        let (first, frame, radius_m) = (self.mesh.vertices.len() as u32, part.footprint.frame, part.footprint.half.x);
        let waist_m = part.bottom_m
            + (part.top_m - part.bottom_m) * if radius_m * 4.0 < part.top_m - part.bottom_m { 0.1 } else { 0.45 };
        let waist = [(0.0, 1.0), (-1.0, 0.0), (0.0, -1.0), (1.0, 0.0)]
            .map(|(x, y)| lifted(frame.at(x * radius_m, y * radius_m), waist_m));
        for corner in waist.into_iter().chain([part.top_m, part.bottom_m].map(|y| lifted(frame.origin, y))) {
            let normal = (corner - lifted(frame.origin, waist_m - radius_m * 0.4)).normalize_or(DVec3::NEG_Y);
            self.vertex((corner, DVec2::Y * 8.0), normal, (part.wall, Lighting::Wall, part.seed));
        }
        let sides = (0..4).flat_map(|a| [a, (a + 1) % 4, 4, (a + 1) % 4, a, 5]);
        self.mesh.indices.extend(sides.map(|corner| first + corner));
    }

    /// Adds the ground as its own polygons, with a sheet under them that closes the hairline cracks between.
    pub fn paved_ground(&mut self, things: &Things, relief: &Relief) {
        for patch in &things.patches {
            for piece in relief.drape(&patch.outline) {
                self.mesh.indices.extend(fan(self.mesh.vertices.len(), piece.0.len()).flatten());
                for corner in lay(patch, &piece, relief) {
                    let spot = crate::space::flat(corner);
                    self.vertex(
                        (corner, patch.frame.measure(spot)),
                        relief.normal(spot),
                        (patch.material, Lighting::Ground, 0),
                    );
                }
            }
        }
        self.sheet(relief, self.styles.material("wild"), 0.3);
    }

    /// Adds the ground as one sheet that takes its colours from the ground map.
    pub fn painted_ground(&mut self, relief: &Relief) {
        self.sheet(relief, self.styles.material("painted"), 0.0);
    }

    /// The terrain, lowered by `sunk_m`, with a skirt that hides any step to a neighbour at another level.
    fn sheet(&mut self, relief: &Relief, material: MaterialId, sunk_m: f64) {
        const SKIRT_M: f64 = 30.0;
        /// The skirt leans out, so that it also closes the crack as seen from straight above.
        const FLARE_M: f64 = 0.5;
        let ([columns, rows], area) = (relief.squares(), relief.area);
        let spot =
            |x: usize, z: usize| area.min + area.size() * DVec2::new(x as f64 / columns as f64, z as f64 / rows as f64);
        let add = |mesher: &mut Self, on: DVec2, at: DVec2, down_m: f64| {
            mesher.vertex(
                (lifted(at, relief.height(on) - down_m), DVec2::ZERO),
                relief.normal(on),
                (material, Lighting::Ground, 0),
            );
        };
        let first = self.mesh.vertices.len();
        for (x, z) in (0..=rows).flat_map(|z| (0..=columns).map(move |x| (x, z))) {
            add(self, spot(x, z), spot(x, z), sunk_m);
            if x < columns && z < rows {
                let [a, b, c, d] =
                    [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(dx, dz)| (first + (z + dz) * (columns + 1) + x + dx) as u32);
                self.mesh.indices.extend([a, c, b, a, d, c]);
            }
        }
        let (north, east) = ((0..columns).map(|x| spot(x, 0)), (0..rows).map(|z| spot(columns, z)));
        let (south, west) = ((1..=columns).rev().map(|x| spot(x, rows)), (1..=rows).rev().map(|z| spot(0, z)));
        let edge: Vec<_> = north.chain(east).chain(south).chain(west).collect();
        let first = self.mesh.vertices.len();
        for (index, &on) in edge.iter().enumerate() {
            add(self, on, on, 0.0);
            add(self, on, area.centre() + (on - area.centre()) * area.grown(FLARE_M).size() / area.size(), SKIRT_M);
            let [here, next] = [index, (index + 1) % edge.len()].map(|index| (first + 2 * index) as u32);
            self.mesh.indices.extend([here, next, next + 1, here, next + 1, here + 1]);
        }
    }
}
