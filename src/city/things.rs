//! The few kinds of thing that a city is made of. Every level, and collision, is derived from these.

use crate::city::convex::{Convex, Footprint, Frame};
use crate::city::face::{Corner, Face, Hollow};
use crate::city::polygon::Outline;
use crate::city::styles::MaterialId;
use crate::pack::model::Colour;
use crate::pack::{Ambience, EntityKind, Layer};
use crate::space::flat;
use glam::{DVec2, DVec3};
use std::sync::Arc;

/// A piece of ground. Patches cover the city with no overlap, and are draped over the terrain.
#[derive(Clone, Debug)]
pub struct Patch {
    pub outline: Convex,
    pub material: MaterialId,
    /// What the material's pattern is laid out from.
    pub frame: Frame,
    /// Its height above the terrain on the frame's line, and the rise for each metre to the right.
    pub lift: (f64, f64),
    /// For half of a road: how far to the right of the frame its gutter is.
    pub gutter_m: Option<f64>,
    /// Whether it lies on the [streets' own surface](super::land::Land::street_sample), and not on the terrain.
    pub is_street: bool,
}

/// A face by itself, such as a kerb's or a tunnel's.
#[derive(Clone, Debug)]
pub struct Panel {
    pub face: Face,
    pub coarsest: Layer,
    /// Of leaving it out.
    pub error_m: f32,
    /// Whether it goes once that cannot be seen. The rest close gaps in the ground that would show from any distance.
    pub dissolves: bool,
    pub solid: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Box,
    /// A box with a pitched roof of this height, whose ridge runs from left to right.
    Gable(f64),
    Pyramid,
    /// Twelve sides, with a top this many times the size of its bottom.
    Drum(f64),
    /// A thin wall around the edge, such as a parapet.
    Rim,
    /// What stands in for a tree beyond `detail`. It is small enough to hide inside the real one.
    Crown,
}

/// An upright shape.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub form: Form,
    pub footprint: Footprint,
    pub bottom_m: f64,
    pub top_m: f64,
    /// The height of the ground floor, which windows are counted from.
    pub datum_m: f64,
    pub wall: MaterialId,
    pub roof: MaterialId,
    pub seed: u16,
    /// The coarsest level that shows it; `Collision` for one that is never drawn.
    pub coarsest: Layer,
    pub solid: bool,
    /// For trim that lies mostly within another part: how thick what shows of it looks. Otherwise it is infinite.
    pub trim_m: f64,
    /// The middle of the object that it is part of, which decides its cell.
    pub middle: DVec2,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Roof {
    Flat,
    /// Its ridge runs from left to right of its part's footprint.
    Gabled,
    Hipped,
    Mansard,
    /// One slope, lowest at the front.
    Skillion,
    Pyramid,
    Dome,
    /// None: its walls are thin, as a parapet's are.
    Open,
}

/// An upright shape with any outline.
#[derive(Clone, Debug)]
pub struct Prism {
    /// Its heights and materials, and the box around it, which stands in from far off if it fits well.
    pub part: Part,
    pub outline: Arc<Outline>,
    /// Where its walls end and its roof begins.
    pub eaves_m: f64,
    pub roof: Roof,
}

impl Prism {
    /// The share of its box that it covers.
    pub fn fill(&self) -> f64 {
        self.outline.polygon.area() / (4.0 * self.part.footprint.half.element_product())
    }
}

/// A part or a prism, as seen from above.
#[derive(Clone, Copy)]
pub struct Upright<'a> {
    pub part: &'a Part,
    /// `None` where the part's footprint is near enough.
    pub outline: Option<&'a Outline>,
}

/// A six-sided shape at any slope, such as a piece of deck or a cable.
#[derive(Clone, Copy, Debug)]
pub struct Slab {
    /// The top's corners: the left and right of its start, then the right and left of its end.
    pub top: [DVec3; 4],
    /// From the top to the bottom.
    pub depth: DVec3,
    pub surface: MaterialId,
    pub sides: MaterialId,
    pub coarsest: Layer,
    pub solid: bool,
}

impl Slab {
    pub fn middle(&self) -> DVec2 {
        flat(self.top.iter().sum::<DVec3>() / 4.0)
    }

    /// The smallest footprint along its length that holds its top.
    pub fn footprint(&self) -> Footprint {
        let ahead = flat(self.top[2] + self.top[3] - self.top[0] - self.top[1]).normalize_or(DVec2::X);
        let frame = Frame { origin: self.middle(), ahead };
        Footprint {
            frame,
            half: self.top.iter().fold(DVec2::ZERO, |half, &corner| half.max(frame.measure(flat(corner)).abs())),
        }
    }
}

/// An instance of one of the props in assets/props.toml.
#[derive(Clone, Copy, Debug)]
pub struct Prop {
    pub kind: u32,
    pub position: DVec3,
    pub heading: f64,
    pub scale: f64,
    pub tint: Colour,
}

/// Something that can move or be moved, or a place where someone appears.
#[derive(Clone, Copy, Debug)]
pub struct Entity {
    pub kind: EntityKind,
    pub position: DVec3,
    pub heading: f64,
    pub tint: Colour,
}

#[derive(Clone, Copy, Debug)]
pub struct Sound {
    pub ambience: Ambience,
    pub position: DVec3,
    pub radii_m: [f32; 2],
}

/// A pool of lamp light on the ground.
#[derive(Clone, Copy, Debug)]
pub struct Glow {
    pub centre: DVec2,
    pub radius_m: f64,
    pub strength: f64,
}

impl Glow {
    pub fn at(&self, spot: DVec2) -> f64 {
        self.strength * (1.0 - spot.distance_squared(self.centre) / self.radius_m.powi(2)).max(0.0).powi(3)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Things {
    pub patches: Vec<Patch>,
    /// If there are any, collision has these in place of the patches. They are the same ground in fewer pieces.
    pub floors: Vec<Patch>,
    pub panels: Vec<Panel>,
    pub hollows: Vec<Hollow>,
    pub parts: Vec<Part>,
    pub prisms: Vec<Prism>,
    pub slabs: Vec<Slab>,
    pub props: Vec<Prop>,
    pub glows: Vec<Glow>,
    /// Where people may walk. They do not overlap.
    pub walks: Vec<Convex>,
    pub entities: Vec<Entity>,
    pub sounds: Vec<Sound>,
}

impl Things {
    pub fn uprights(&self) -> impl Iterator<Item = Upright<'_>> {
        let prisms = self.prisms.iter().filter(|prism| prism.roof != Roof::Open);
        let prisms = prisms
            .map(|prism| Upright { part: &prism.part, outline: (prism.fill() < 0.93).then_some(&*prism.outline) });
        self.parts.iter().map(|part| Upright { part, outline: None }).chain(prisms)
    }

    /// What the hollows leave of a face.
    pub fn carve(&self, corners: Vec<Corner>, is_ground: bool) -> Vec<Vec<Corner>> {
        self.hollows.iter().fold(vec![corners], |pieces, hollow| {
            pieces.into_iter().flat_map(|piece| hollow.carve(piece, is_ground)).collect()
        })
    }

    /// The same, as faces.
    pub fn carve_face(&self, face: Face, is_ground: bool) -> impl Iterator<Item = Face> + use<> {
        let Face { corners, material, lighting } = face;
        self.carve(corners, is_ground).into_iter().map(move |corners| Face { corners, material, lighting })
    }

    /// Adds copies of those of `other` that reach into `area`.
    pub fn add_near(&mut self, other: &Self, area: &crate::space::Rect) {
        let near = |extent: crate::space::Rect| extent.overlap(area).is_some();
        self.patches.extend(other.patches.iter().filter(|patch| near(patch.outline.extent())).cloned());
        self.floors.extend(other.floors.iter().filter(|floor| near(floor.outline.extent())).cloned());
        self.panels.extend(other.panels.iter().filter(|panel| area.contains(panel.face.middle())).cloned());
        self.hollows.extend(other.hollows.iter().filter(|hollow| near(hollow.outline.extent())).cloned());
        self.parts
            .extend(other.parts.iter().filter(|part| near(part.footprint.extent()) || area.contains(part.middle)));
        let is_near = |Prism { part, .. }: &&Prism| near(part.footprint.extent()) || area.contains(part.middle);
        self.prisms.extend(other.prisms.iter().filter(is_near).cloned());
        self.slabs.extend(other.slabs.iter().filter(|slab| near(slab.footprint().extent())));
        self.props.extend(other.props.iter().filter(|prop| area.contains(flat(prop.position))));
        self.walks.extend(other.walks.iter().filter(|walk| near(walk.extent())).cloned());
        self.entities.extend(other.entities.iter().filter(|entity| area.contains(flat(entity.position))));
        self.sounds.extend(other.sounds.iter().filter(|sound| area.contains(flat(sound.position))));
        self.glows.extend(other.glows.iter().filter(|glow| area.distance(glow.centre) < glow.radius_m));
    }
}
