//! A building site: the tools that every builder uses to add things.

use super::things::{Entity, Form, Glow, Part, Patch, Prop, Slab, Things};
use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::land::Land;
use crate::city::random::Dice;
use crate::city::styles::MaterialId;
use crate::pack::model::Colour;
use crate::pack::{EntityKind, Layer};
use crate::space::{flat, lifted};
use glam::{DVec2, DVec3};

/// Walls go this far into the ground, so that they meet a coarser level's terrain too.
pub const FOOTING_M: f64 = 2.5;
/// The prop that is drawn for a lamp post from farther off than entities are loaded.
pub const LOOSE_LAMP: &str = "loose_lamp";

pub struct Site<'a, L> {
    pub plan: &'a L,
    pub rng: Dice,
    pub things: Things,
    /// Ground that something stands on already.
    pub taken: Vec<Convex>,
    /// The height of the ground above the terrain here.
    pub lift_m: f64,
}

impl<'a, L: Land> Site<'a, L> {
    pub fn new(plan: &'a L, rng: Dice) -> Self {
        Self { plan, rng, things: Things::default(), taken: Vec::new(), lift_m: 0.0 }
    }

    /// Adds things by a chance of their own. Entities are known to saves by their places, so whatever is added to the
    /// city must leave the chance of all that follows as it was.
    pub fn separately(&mut self, spot: DVec2, add: impl FnOnce(&mut Self)) {
        let own = self.plan.seed().of("separately").rng_at(spot);
        let rng = std::mem::replace(&mut self.rng, own);
        add(self);
        self.rng = rng;
    }

    pub fn material(&self, name: &str) -> MaterialId {
        self.plan.styles().material(name)
    }

    pub fn any_material(&mut self, names: &[String]) -> MaterialId {
        self.plan.styles().material(self.rng.pick(names).as_str())
    }

    pub fn ground(&self, spot: DVec2) -> DVec3 {
        lifted(spot, self.plan.floor_m(spot) + self.lift_m)
    }

    /// Covers `outline` with a material whose pattern runs along its first side.
    pub fn pave(&mut self, outline: Convex, material: &str) {
        if !outline.is_empty() {
            let ahead = (outline.0[1] - outline.0[0]).normalize_or(DVec2::X);
            self.pave_along(Frame { origin: outline.0[0], ahead }, outline, material);
        }
    }

    pub fn pave_along(&mut self, frame: Frame, outline: Convex, material: &str) -> Option<&mut Patch> {
        let (material, lift) = (self.material(material), (self.lift_m, 0.0));
        let patch = Patch { outline, material, frame, lift, gutter_m: None, is_street: false };
        (!patch.outline.is_empty()).then(|| self.things.patches.push_mut(patch))
    }

    /// Takes `footprint` if it is on `land` and free.
    pub fn claim(&mut self, footprint: &Footprint, land: &Convex) -> bool {
        let outline = footprint.outline();
        let free =
            outline.0.iter().all(|&corner| land.contains(corner)) && !self.taken.iter().any(|t| t.overlaps(&outline));
        self.taken.extend(free.then_some(outline));
        free
    }

    /// A solid box that stands on the ground and shows at every level. It is a draft until it is added.
    pub fn standing(&mut self, footprint: Footprint, height_m: f64, wall: MaterialId, roof: MaterialId) -> Part {
        let heights = footprint.corners().map(|corner| self.ground(corner).y);
        let (lowest_m, datum_m) =
            (heights.into_iter().fold(f64::MAX, f64::min), heights.into_iter().fold(f64::MIN, f64::max));
        Part {
            form: Form::Box,
            footprint,
            bottom_m: lowest_m - FOOTING_M,
            top_m: datum_m + height_m,
            datum_m,
            wall,
            roof,
            seed: self.rng.seed(),
            coarsest: Layer::Skyline,
            solid: true,
            trim_m: f64::INFINITY,
            middle: footprint.frame.origin,
        }
    }

    /// Like [`Self::standing`], all of one material.
    pub fn plain(&mut self, footprint: Footprint, height_m: f64, material: &str) -> Part {
        self.standing(footprint, height_m, self.material(material), self.material(material))
    }

    pub fn add(&mut self, part: Part) -> Part {
        self.things.parts.push(part);
        part
    }

    fn tint(&mut self, name: &str) -> Colour {
        self.plan.styles().districts.tints.get(name).map_or(Colour(0xffffff), |tints| *self.rng.pick(tints))
    }

    /// Adds an entity that faces along `frame`, `above_m` over the ground.
    pub fn entity(&mut self, kind: EntityKind, frame: Frame, above_m: f64) {
        let (position, tint) =
            (self.ground(frame.origin) + DVec3::Y * above_m, self.tint(&format!("{kind:?}").to_lowercase()));
        self.things.entities.push(Entity { kind, position, heading: frame.heading(), tint });
        if kind == EntityKind::Lamp {
            self.prop(LOOSE_LAMP, frame, position.y);
        }
    }

    /// Adds a prop that faces along `frame`, at `height_m`.
    pub fn prop(&mut self, name: &str, frame: Frame, height_m: f64) -> &mut Prop {
        let tint = self.tint(name);
        let (kind, position) = (self.plan.styles().prop(name), lifted(frame.origin, height_m));
        self.things.props.push_mut(Prop { kind, position, heading: frame.heading(), scale: 1.0, tint })
    }

    /// Adds something to hit for a prop, which has no collision of its own.
    pub fn obstacle(&mut self, footprint: Footprint, bottom_m: f64, height_m: f64) {
        let part = self.plain(footprint, 0.0, "concrete");
        self.add(Part { bottom_m, top_m: bottom_m + height_m, coarsest: Layer::Collision, ..part });
    }

    pub fn glow(&mut self, centre: DVec2, radius_m: f64, strength: f64) {
        self.things.glows.push(Glow { centre, radius_m, strength });
    }

    /// Adds a solid slab under the line from `from` to `to`.
    pub fn beam(&mut self, from: DVec3, to: DVec3, width_m: f64, depth_m: f64, material: &str) -> &mut Slab {
        let right = lifted(flat(to - from).normalize_or(DVec2::X).perp(), 0.0);
        let (half, material) = (right * width_m / 2.0, self.material(material));
        let (top, depth) =
            ([from - half, from + half, to + half, to - half], (to - from).normalize().cross(right) * depth_m);
        self.things.slabs.push_mut(Slab {
            top,
            depth,
            surface: material,
            sides: material,
            coarsest: Layer::District,
            solid: true,
        })
    }
}

impl Part {
    /// Another part of the same object, standing on this one.
    pub fn topped(&self, form: Form, footprint: Footprint, height_m: f64) -> Self {
        Self { form, footprint, bottom_m: self.top_m, top_m: self.top_m + height_m, ..*self }
    }

    pub fn of(self, material: MaterialId) -> Self {
        Self { wall: material, roof: material, ..self }
    }

    /// Shown only up to `coarsest`.
    pub fn up_to(self, coarsest: Layer) -> Self {
        Self { coarsest, ..self }
    }

    /// Seen only from nearby, and not solid.
    pub fn ornament(self) -> Self {
        Self { coarsest: Layer::Geometry, solid: false, ..self }
    }

    /// A parapet around its roof.
    pub fn parapet(&self, material: MaterialId) -> Self {
        Self { bottom_m: self.top_m - 0.5, trim_m: 0.5, ..self.topped(Form::Rim, self.footprint.grown(0.14), 0.7) }
            .of(material)
            .ornament()
    }

    /// A ledge around its walls, `height_m` above the ground floor.
    pub fn ledge(&self, height_m: f64, material: MaterialId) -> Self {
        let bottom_m = self.datum_m + height_m - 0.12;
        Self {
            form: Form::Box,
            footprint: self.footprint.grown(0.12),
            bottom_m,
            top_m: bottom_m + 0.24,
            trim_m: 0.24,
            ..*self
        }
        .of(material)
        .ornament()
    }
}
