//! Turning things into the triangles and parts of one level, in groups by their shader and their size.

use super::faces;
use super::parts;
use super::prism_faces::{misdrawn_m2, of_prism, stand_in};
use super::sizes::{PAVING_ERROR_M, SizeClass, shows};
use crate::city::face::{Face, Lighting};
use crate::city::import::{Placed, TileMaterials};
use crate::city::land::Land;
use crate::city::styles::MaterialId;
use crate::city::things::{Form, Panel, Part, Things};
use crate::pack::{
    self, AlignedBuffer, Group, Layer, MapData, MeshData, Packed, PackedPart, Pattern, Refinement, SEA_LEVEL_M,
    Shading, SurfaceKind, Vertex,
};
use crate::space::{Bounds, Key, Rect, lifted};
use anyhow::Result;
use glam::{DVec2, DVec3, Vec3};

/// A model's textures are smaller at each coarser level, which no error in metres describes. So its levels go by
/// their far radii.
const MODEL_ERROR_M: f32 = 1e3;
/// Beyond its block, a prism that fills this much of its box is drawn as that.
const BOX_FILL_MIN: f64 = 0.7;

pub struct Mesher<'a> {
    pub(super) land: &'a dyn Land,
    pub(super) level: Layer,
    key: Key,
    anchor: DVec3,
    /// Those that the tile owns.
    models: Vec<&'a Placed>,
    materials: TileMaterials,
    indices: Grouped<u32>,
    parts: Grouped<PackedPart>,
    /// What the next coarser level lacks of it.
    refinement: Refinement,
    /// The area that is wrong where the next coarser level has stand-ins for its prisms. Many small faults change as
    /// many pixels as one large one, so they count as one object of that size.
    misdrawn_m2: f64,
    /// The highest of its ground that is not under the sea.
    pub(super) land_top_m: Option<f64>,
    pub mesh: MeshData,
}

/// Each group's items, for each child so far.
struct Grouped<T>(Vec<(Group, Vec<Vec<T>>)>);

impl<T: Clone> Grouped<T> {
    fn add(&mut self, group: Group, child: usize, items: impl IntoIterator<Item = T>) {
        let place = self.0.iter().position(|known| known.0 == group).unwrap_or(self.0.len());
        if place == self.0.len() {
            self.0.push((group, Vec::new()));
        }
        self.0[place].1.resize(child + 1, Vec::new());
        self.0[place].1[child].extend(items);
    }

    /// Adds the groups and their ends to `mesh`, and returns all the items. `prepare` has each child's run first.
    fn join(mut self, mesh: &mut MeshData, mut prepare: impl FnMut(&mut Vec<T>)) -> Vec<T> {
        // Groups that are often drawn together lie side by side, so that one command can draw them.
        let order =
            |own: &Group| (own.form(), own.kind(), !own.casts_shadow(), std::cmp::Reverse(own.error_m.to_bits()));
        self.0.sort_by_key(|(group, _)| order(group));
        let mut all = Vec::new();
        for (group, mut children) in self.0 {
            children.resize(mesh.imported_ends.len(), Vec::new());
            for mut run in children {
                prepare(&mut run);
                all.extend(run);
                mesh.ends.push(all.len() as u32);
            }
            mesh.groups.push(group);
        }
        all
    }
}

/// Whether an object whose middle is at `spot` belongs to the tile that covers `area`. Every spot has one owner.
pub fn owns(area: &Rect, spot: DVec2) -> bool {
    area.min.cmple(spot).all() && spot.cmplt(area.max).all()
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
        let (indices, parts, refinement) = (Grouped(Vec::new()), Grouped(Vec::new()), Refinement::NONE);
        Self {
            land,
            level,
            key,
            anchor,
            models,
            materials,
            indices,
            parts,
            refinement,
            misdrawn_m2: 0.0,
            land_top_m: None,
            mesh,
        }
    }

    /// What is added from now on is the next child's.
    pub fn end_child(&mut self) {
        self.mesh.imported_ends.push(self.mesh.imported.indices.len() as u32);
    }

    /// The payload, with equal vertices merged, and each run of triangles and then the vertices in the order that a
    /// GPU's caches like best.
    fn finish(self) -> AlignedBuffer {
        let mut mesh = self.mesh;
        let (count, merged) = meshopt::generate_vertex_remap(&mesh.vertices, None);
        mesh.indices = self.indices.join(&mut mesh, |run| {
            run.iter_mut().for_each(|index| *index = merged[*index as usize]);
            if !run.is_empty() {
                meshopt::optimize_vertex_cache_in_place(run, count);
            }
        });
        mesh.parts = self.parts.join(&mut mesh, |_| ());
        let vertices = meshopt::remap_vertex_buffer(&mesh.vertices, count, &merged);
        mesh.vertices = meshopt::optimize_vertex_fetch(&mut mesh.indices, &vertices);
        mesh.encode()
    }

    /// The payload, and its bounds in the world, which are made to hold those of its `children`.
    pub fn pack(self, children: &[Bounds]) -> Result<(Packed, Bounds)> {
        let (key, anchor, refinement, materials) =
            (self.key, self.anchor, self.refinement, &self.land.styles().materials);
        let mut positions = Vec::from_iter(self.mesh.vertices.iter().map(|vertex| vertex.position));
        positions.extend(self.mesh.imported.vertices.iter().map(|vertex| vertex.position));
        for (group, of_children) in &self.parts.0 {
            let corners = group.form().corners();
            for part in of_children.iter().flatten() {
                positions.extend(corners.iter().map(|&corner| part.corner(corner, materials).position));
            }
        }
        let bounds = children.iter().fold(bounds_of(positions.into_iter()).moved(anchor), |a, b| a.union(b));
        Ok((Packed::new(key, bounds.moved(-anchor), &self.finish())?.with_refinement(refinement), bounds))
    }

    /// Gives its ground a picture, without which the coarser level's is wrong by `error_m`.
    pub fn set_picture(&mut self, picture: MapData, error_m: f32) {
        self.mesh.map = Some(picture);
        self.land_top_m.into_iter().for_each(|top_m| self.refines(error_m, top_m));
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
        self.indices.add(group, self.mesh.imported_ends.len(), indices);
    }

    /// The leanest shader that draws a material, on the ground or off it. `lowest_m` is the lowest that it is seen at.
    pub(super) fn kind_of(&self, material: MaterialId, lighting: Lighting, lowest_m: f64) -> SurfaceKind {
        use Pattern::*;
        let row = self.land.styles().row(material);
        let is = |patterns: &[Pattern]| patterns.iter().any(|&pattern| row.has(pattern));
        match lighting {
            Lighting::Tunnel if is(&[Road]) => SurfaceKind::Paving,
            Lighting::Tunnel => SurfaceKind::Building,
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
    fn kind_of_face(&self, face: &Face, ground_m: f64) -> SurfaceKind {
        let lowest_m = face.corners.iter().map(|corner| corner.0.y).fold(f64::MAX, f64::min).max(ground_m);
        self.kind_of(face.material, face.lighting, lowest_m)
    }

    /// Adds a part as a few numbers if those give the same picture, and otherwise as its faces.
    fn part(&mut self, part: &Part, class: SizeClass, ground_m: f64) {
        let (styles, packed) = (self.land.styles(), parts::packed(part, self.anchor));
        let faces = if part.form == Form::Crown { Vec::new() } else { faces::of_part(part, styles) };
        let gives_the_same = |&packed: &(pack::Form, PackedPart)| {
            let are_plain = faces.iter().all(|face| self.kind_of_face(face, ground_m) == SurfaceKind::Building);
            part.form == Form::Crown
                || (are_plain && parts::is_drawn_as(packed, &faces, self.anchor, &styles.materials))
        };
        match packed.filter(gives_the_same) {
            Some((form, packed)) => {
                let group = Group::of_parts(form, class.group_error_m(self.level));
                self.parts.add(group, self.mesh.imported_ends.len(), [packed]);
            }
            None => faces.iter().for_each(|face| self.face(face, part.seed, class, ground_m)),
        }
    }

    fn face(&mut self, face: &Face, seed: u16, class: SizeClass, ground_m: f64) {
        self.face_in(Group::new(self.kind_of_face(face, ground_m), true, class.group_error_m(self.level)), face, seed);
    }

    fn face_in(&mut self, group: Group, face: &Face, seed: u16) {
        self.triangles(group, fan(self.mesh.vertices.len(), face.corners.len()).flatten());
        let normal = face.normal();
        face.corners.iter().for_each(|&corner| _ = self.vertex(corner, normal, (face.material, face.lighting, seed)));
    }

    fn panel(&mut self, Panel { face, coarsest, error_m, dissolves, .. }: &Panel) {
        if *coarsest == self.level {
            self.refines(*error_m, face.positions().map(|corner| corner.y).fold(f64::MIN, f64::max));
        }
        if shows(self.level, *coarsest) {
            let error_m = if *dissolves { *error_m } else { f32::INFINITY };
            self.face_in(Group::new(self.kind_of_face(face, f64::MIN), true, error_m), face, 0);
        }
    }

    /// Whether this level shows something of `class`, whose top is at `top_m`.
    fn takes(&mut self, class: SizeClass, top_m: f64) -> bool {
        // The skyline keeps only the tallest, so a district counts as adding all that it has.
        if class.coarsest == self.level || (class.coarsest, self.level) == (Layer::Skyline, Layer::District) {
            self.refines(class.error_m(), top_m);
        }
        shows(self.level, class.coarsest) || (self.level, class.coarsest) == (Layer::CoarseSkyline, Layer::Skyline)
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
            let under = part.footprint.corners().into_iter().filter(|_| part.bottom_m < SEA_LEVEL_M);
            let ground_m = under.map(|corner| land.height(corner)).reduce(f64::min).unwrap_or(part.bottom_m);
            self.part(part, class, ground_m);
        }
        for prism in things.prisms.iter().filter(|prism| owns(area, prism.part.middle)) {
            let (part, class) = (&prism.part, SizeClass::of_part(&prism.part, land.styles()));
            if self.takes(class, part.top_m) {
                // One that stands in water is drawn down to the bed as if it were dry.
                let is_boxed = prism.fill() > BOX_FILL_MIN;
                if is_boxed && !shows(self.level, Layer::Block) {
                    self.part(&stand_in(prism), class, SEA_LEVEL_M);
                } else {
                    for face in of_prism(prism, land.styles()).into_iter().flat_map(|own| things.carve_face(own, false))
                    {
                        self.face(&face, part.seed, class, SEA_LEVEL_M);
                    }
                }
                if self.level == Layer::Block {
                    self.misdrawn_m2 += if is_boxed { misdrawn_m2(prism) } else { 0.0 };
                    self.refines(PAVING_ERROR_M.max(self.misdrawn_m2.sqrt() as f32 / 2.0), part.top_m);
                }
            }
        }
        for slab in things.slabs.iter().filter(|slab| owns(area, slab.middle())) {
            let class = SizeClass::of_slab(slab);
            if self.takes(class, slab.top.iter().map(|corner| corner.y).fold(f64::MIN, f64::max)) {
                // There is no sea in a hollow, however deep it is.
                let is_dry = things.hollows.iter().any(|own| own.outline.extent().grown(1.0).contains(slab.middle()));
                let ground_m = if is_dry { SEA_LEVEL_M } else { f64::MIN };
                faces::of_slab(slab).iter().for_each(|face| self.face(face, 0, class, ground_m));
            }
        }
        things.panels.iter().filter(|panel| owns(area, panel.face.middle())).for_each(|panel| self.panel(panel));
    }
}
