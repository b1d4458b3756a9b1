//! Turning things into the triangles of one level, in groups by their shader and their size.

use super::faces::{self, Face, Lighting};
use super::prism_faces::of_prism;
use super::relief::Relief;
use super::sizes::{PAVING_ERROR_M, SizeClass, shows};
use crate::city::convex::Convex;
use crate::city::import::{Placed, TileMaterials};
use crate::city::land::Land;
use crate::city::styles::MaterialId;
use crate::city::things::{Form, Part, Patch, Things};
use crate::pack::{
    AlignedBuffer, Group, Layer, MeshData, Pattern, Refinement, SEA_LEVEL_M, Shading, SurfaceKind, Vertex,
};
use crate::space::{Bounds, Key, Rect, lifted};
use glam::{DVec2, DVec3, Vec3};

/// A model's textures are smaller at each coarser level, which no error in metres describes. So its levels go by
/// their far radii.
const MODEL_ERROR_M: f32 = 1e3;
/// Beyond its block, a prism that fills this much of its box is drawn as that.
const BOX_FILL_MIN: f64 = 0.7;

pub struct Mesher<'a> {
    pub(super) land: &'a dyn Land,
    pub(super) level: Layer,
    anchor: DVec3,
    /// Those that the tile owns.
    models: Vec<&'a Placed>,
    materials: TileMaterials,
    /// Each group's indices, for each child so far.
    groups: Vec<(Group, Vec<Vec<u32>>)>,
    /// What the next coarser level lacks of it.
    pub refinement: Refinement,
    pub mesh: MeshData,
}

/// Whether an object whose middle is at `spot` belongs to the tile that covers `area`. Every spot has one owner.
pub fn owns(area: &Rect, spot: DVec2) -> bool {
    area.min.cmple(spot).all() && spot.cmplt(area.max).all()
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
    pub fn new(land: &'a dyn Land, models: &'a [Placed], key: Key) -> Self {
        let (level, mut mesh) = (Layer::of(key), MeshData::default());
        let models = Vec::from_iter(models.iter().filter(|model| owns(&land.layout().extent(key), model.middle())));
        let materials = TileMaterials::add(level, models.iter().copied(), &mut mesh.imported);
        let anchor = lifted(land.layout().anchor(key), 0.0);
        Self { land, level, anchor, models, materials, groups: Vec::new(), refinement: Refinement::NONE, mesh }
    }

    /// What is added from now on is the next child's.
    pub fn end_child(&mut self) {
        self.mesh.imported_ends.push(self.mesh.imported.indices.len() as u32);
    }

    /// The payload, with equal vertices merged, and each run of triangles and then the vertices in the order that a
    /// GPU's caches like best.
    pub fn finish(mut self) -> AlignedBuffer {
        // Groups that are often drawn together lie side by side, so that one command can draw them.
        let order = |group: &Group| (group.kind(), !group.casts_shadow(), std::cmp::Reverse(group.error_m.to_bits()));
        self.groups.sort_by_key(|(group, _)| order(group));
        let MeshData { vertices, indices, groups, ends, imported_ends, .. } = &mut self.mesh;
        let (count, merged) = meshopt::generate_vertex_remap(vertices, None);
        for (group, mut children) in self.groups {
            children.resize(imported_ends.len(), Vec::new());
            for mut run in children {
                run.iter_mut().for_each(|index| *index = merged[*index as usize]);
                if !run.is_empty() {
                    meshopt::optimize_vertex_cache_in_place(&mut run, count);
                }
                indices.extend(run);
                ends.push(indices.len() as u32);
            }
            groups.push(group);
        }
        *vertices = meshopt::optimize_vertex_fetch(indices, &meshopt::remap_vertex_buffer(vertices, count, &merged));
        self.mesh.encode()
    }

    /// From the anchor.
    pub fn bounds(&self) -> Bounds {
        let imported = self.mesh.imported.vertices.iter().map(|vertex| vertex.position);
        bounds_of(self.mesh.vertices.iter().map(|vertex| vertex.position).chain(imported))
    }

    /// Notes that the next coarser level is wrong by `error_m`, somewhere below `top_m`.
    pub(super) fn refines(&mut self, error_m: f32, top_m: f64) {
        self.refinement = self.refinement.max(Refinement { error_m, top_m: top_m as f32 });
    }

    /// Returns its number.
    pub(super) fn vertex(
        &mut self,
        (position, uv): (DVec3, DVec2),
        normal: DVec3,
        look: (MaterialId, Lighting, u16),
    ) -> u32 {
        let [x, y, z] = (normal * 127.0).round().to_array().map(|value| value as i8);
        let shading = Shading {
            normal: [x, y, z, look.1 as i8],
            uv: (uv * Shading::UV_STEPS).round().to_array().map(|value| value as i16),
            material: look.0.0,
            seed: look.2,
        };
        self.mesh.vertices.push(Vertex { position: (position - self.anchor).as_vec3().to_array(), shading });
        self.mesh.vertices.len() as u32 - 1
    }

    pub(super) fn triangles(&mut self, group: Group, indices: impl IntoIterator<Item = u32>) {
        let place = self.groups.iter().position(|known| known.0 == group).unwrap_or(self.groups.len());
        if place == self.groups.len() {
            self.groups.push((group, Vec::new()));
        }
        let (children, child) = (&mut self.groups[place].1, self.mesh.imported_ends.len());
        children.resize(child + 1, Vec::new());
        children[child].extend(indices);
    }

    /// The leanest shader that draws a material, on the ground or off it. `lowest_m` is the lowest that it is seen at.
    pub(super) fn kind_of(&self, material: MaterialId, lighting: Lighting, lowest_m: f64) -> SurfaceKind {
        use Pattern::*;
        let row = self.land.styles().row(material);
        let is = |patterns: &[Pattern]| patterns.iter().any(|&pattern| pattern as u32 == row.pattern);
        match lighting {
            _ if lowest_m < SEA_LEVEL_M => SurfaceKind::Mixed,
            Lighting::Wall if is(&[Plain, Mottled, Stripes, Windows, Shops, Lamp]) => SurfaceKind::Building,
            Lighting::Ground | Lighting::Deck if row.gloss == 0.0 && is(&[Plain, Mottled, Stripes, Road, Crossing]) => {
                SurfaceKind::Paving
            }
            // Lower down it turns to sand.
            Lighting::Ground if is(&[Wild]) && lowest_m >= -0.1 => SurfaceKind::Paving,
            _ => SurfaceKind::Mixed,
        }
    }

    /// `ground_m` is the height below which none of it can be seen.
    fn face(&mut self, face: &Face, seed: u16, class: SizeClass, ground_m: f64) {
        let lowest_m = face.corners.iter().map(|corner| corner.0.y).fold(f64::MAX, f64::min).max(ground_m);
        let group =
            Group::new(self.kind_of(face.material, face.lighting, lowest_m), true, class.group_error_m(self.level));
        self.triangles(group, fan(self.mesh.vertices.len(), face.corners.len()).flatten());
        let normal = face.normal();
        face.corners.iter().for_each(|&corner| _ = self.vertex(corner, normal, (face.material, face.lighting, seed)));
    }

    /// Whether this level shows something of `class`, whose top is at `top_m`.
    fn takes(&mut self, class: SizeClass, top_m: f64) -> bool {
        // The skyline keeps only the tallest, so a district counts as adding all that it has.
        if class.coarsest == self.level || (class.coarsest, self.level) == (Layer::Skyline, Layer::District) {
            self.refines(class.error_m(), top_m);
        }
        shows(self.level, class.coarsest)
    }

    /// Adds the objects that `area` owns and this level shows.
    pub fn objects(&mut self, things: &Things, area: &Rect) {
        let (land, first) = (self.land, self.mesh.imported.vertices.len());
        for model in self.models.iter().filter(|model| owns(area, model.middle())) {
            self.materials.add_model(model, self.anchor, &mut self.mesh.imported);
        }
        let heights = self.mesh.imported.vertices[first..].iter().map(|vertex| vertex.position[1]);
        heights.reduce(f32::max).into_iter().for_each(|top_m| self.refines(MODEL_ERROR_M, top_m.into()));
        for part in things.parts.iter().filter(|part| owns(area, part.middle) && part.coarsest != Layer::Collision) {
            let class = SizeClass::of_part(part, land.styles());
            if !self.takes(class, part.top_m) {
                continue;
            }
            if part.form == Form::Crown {
                self.crown(part, class);
                continue;
            }
            let under = part.footprint.corners().into_iter().filter(|_| part.bottom_m < SEA_LEVEL_M);
            let ground_m = under.map(|corner| land.height(corner)).reduce(f64::min).unwrap_or(part.bottom_m);
            faces::of_part(part, land.styles()).iter().for_each(|face| self.face(face, part.seed, class, ground_m));
        }
        for prism in things.prisms.iter().filter(|prism| owns(area, prism.part.middle)) {
            let (part, class) = (&prism.part, SizeClass::of_part(&prism.part, land.styles()));
            if self.takes(class, part.top_m) {
                let is_box = !shows(self.level, Layer::Block) && prism.fill() > BOX_FILL_MIN;
                let faces = if is_box { faces::of_part(part, land.styles()) } else { of_prism(prism, land.styles()) };
                // One that stands in water is drawn down to the bed as if it were dry.
                faces.iter().for_each(|face| self.face(face, part.seed, class, SEA_LEVEL_M));
                if self.level == Layer::Block {
                    self.refines(PAVING_ERROR_M, part.top_m);
                }
            }
        }
        for slab in things.slabs.iter().filter(|slab| owns(area, slab.middle())) {
            let class = SizeClass::of_slab(slab);
            if self.takes(class, slab.top.iter().map(|corner| corner.y).fold(f64::MIN, f64::max)) {
                faces::of_slab(slab).iter().for_each(|face| self.face(face, 0, class, f64::MIN));
            }
        }
    }

    /// Two pyramids base to base, on six shared vertices: there are a great many of them.
    fn crown(&mut self, part: &Part, class: SizeClass) {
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
        let group = Group::new(SurfaceKind::Building, true, class.group_error_m(self.level));
        self.triangles(group, sides.map(|corner| first + corner));
    }
}
