//! A payload as a view draws it. All that can be known of its draws is worked out once, when it joins the view.

use super::culling::Aabb;
use super::pool::Allocation;
use super::residents::{Resident, Residents};
use super::{Draw, PipelineKey, PipelineKind, Placement};
use crate::pack::{Form, Instance, MapContent, Mesh, SurfaceKind};
use crate::space::{Bounds, Key};
use crate::stream::{Catalog, Fade, Refine, View};
use glam::DVec3;
use std::ops::Range;

/// A ground map, as some payload's vertices find it.
#[derive(Clone, Copy)]
pub(super) struct MapUse {
    pub page: usize,
    /// As in a [`Draw`].
    on_map: [f32; 4],
    is_picture: bool,
    pub texel_m: f32,
}

impl MapUse {
    /// The map of `owner`, for vertices that are measured from `anchor`.
    pub fn of(owner: &Resident, anchor: DVec3) -> Option<Self> {
        let ((map, place), offset) = (owner.map?, (anchor - owner.placement.anchor).as_vec3());
        let on_map = |metres: f32| (metres / map.texel_m() + 0.5) / map.format.texels as f32;
        let per_m = 1.0 / map.texel_m() / map.format.texels as f32;
        let layer = (place.slot * map.format.planes()) as f32;
        Some(Self {
            page: place.page,
            on_map: [on_map(offset.x - map.corner[0]), on_map(offset.z - map.corner[1]), per_m, layer],
            is_picture: map.format.content == MapContent::Picture,
            texel_m: map.texel_m(),
        })
    }

    /// That of `key`, or else of its nearest ancestor that has one with this content.
    pub fn nearest(
        catalog: &Catalog,
        residents: &Residents,
        key: Key,
        content: MapContent,
        anchor: DVec3,
    ) -> Option<Self> {
        let mut owners = catalog.lineage(key).filter_map(|key| residents.get(Some(key)));
        Self::of(owners.find(|own| own.map.is_some_and(|map| map.0.format.content == content))?, anchor)
    }
}

impl Draw {
    #[inline]
    pub(super) fn with_map(self, map: Option<&MapUse>) -> Self {
        map.map_or(self, |map| Self { map: map.on_map, is_pictured: map.is_picture.into(), ..self })
    }
}

/// Which of a node's [maps](Node::maps) a group is drawn with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum MapChoice {
    None,
    Light,
    Picture,
    /// The finer map of light that a cell may have.
    Own,
}

/// What a group is made of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Items {
    /// Indices of the city's vertices.
    Triangles,
    /// Each takes so many of the shared indices, from the first.
    Parts { indices_each: u32, first_index: u32 },
    /// Indices of an imported model's vertices.
    Imported,
}

/// One of a mesh's groups, or its imported triangles.
pub(super) struct GroupDraw {
    pub error_m: f32,
    /// Those of all the children together.
    pub all: Range<u32>,
    pub items: Items,
    pub kind: SurfaceKind,
    pub casts_shadow: bool,
    /// [Numbers](PipelineKey::number), from near and from a distance: while it is whole, and while it fades or dissolves.
    pub pipelines: [[u16; 2]; 2],
    /// By day, and with lamps, rain or snow.
    pub maps: [MapChoice; 2],
}

/// What a mesh has under one of its children.
pub(super) struct Part {
    /// From the node's anchor.
    pub bounds: Aabb,
    /// That of the child, which takes the part's pixels.
    pub replaced: Option<Fade>,
}

/// Instances of one prop.
pub(super) struct PropRun {
    pub prop: u32,
    pub first_word: u32,
    pub count: u32,
    pub scale_max: f32,
}

pub(super) struct Node {
    pub key: Option<Key>,
    pub placement: Placement,
    pub allocation: Allocation,
    pub fade: Fade,
    pub groups: Vec<GroupDraw>,
    /// For each group in turn, where each part's items end.
    ends: Vec<u32>,
    /// A tile with no children has one.
    pub parts: Vec<Part>,
    /// How many of them a child has begun to take, and how many are taken whole.
    pub replaced: [usize; 2],
    /// In a tree, once some of the children that replace it are drawn: those that are not all there, with their bounds.
    pub awaited: Option<Vec<(Bounds, Option<Fade>)>>,
    /// Whether some part's bounds are only the largest that they can be.
    has_loose_bounds: bool,
    /// By [`MapChoice`].
    pub maps: [Option<MapUse>; 4],
    /// Whose [own](MapChoice::Own) map it has, and how far that has faded in.
    pub own_map: Option<(Key, Fade)>,
    /// While its paving has not begun to dissolve, which is by this error, that covers its painted ground.
    pub paving_error_m: f32,
    pub step_m: f32,
    /// Where its arrays begin in its allocation: its indices and its parts, and then an imported model's indices, and
    /// the three of [`Draw::words`].
    pub first_words: [u32; 2],
    pub imported_words: (u32, [u32; 3]),
    pub props: Vec<PropRun>,
}

pub(super) fn local(bounds: &Bounds, anchor: DVec3) -> Aabb {
    Aabb::between((bounds.min - anchor).as_vec3a(), (bounds.max - anchor).as_vec3a())
}

fn groups_of(mesh: &Mesh, is_far: bool) -> impl Iterator<Item = GroupDraw> {
    let pipelines = |key: &dyn Fn(bool) -> PipelineKey| {
        [[key(false), key(true)], [key(false).distant(), key(true).distant()]].map(|keys| keys.map(PipelineKey::number))
    };
    let lit = if is_far { MapChoice::Picture } else { MapChoice::Light };
    let own = mesh.groups.iter().enumerate().map(move |(number, group)| {
        let (kind, form) = (group.kind(), group.form());
        let (items, pipelines) = match form {
            Form::Triangles => (Items::Triangles, pipelines(&|discards| PipelineKey::of_surface(kind, discards))),
            _ => (
                Items::Parts { indices_each: form.indices_each(), first_index: form.first_shared_index() },
                pipelines(&|discards| PipelineKey::of(PipelineKind::Parts, discards)),
            ),
        };
        let maps = match kind {
            SurfaceKind::Water | SurfaceKind::SeaBed | SurfaceKind::Underlay => [MapChoice::None; 2],
            SurfaceKind::Building => [MapChoice::None, lit],
            SurfaceKind::Painted | SurfaceKind::Shore => [MapChoice::Picture; 2],
            SurfaceKind::Paving | SurfaceKind::Mixed => [lit; 2],
        };
        let (error_m, all) = (group.error_m, mesh.items(number, 0..mesh.children()));
        GroupDraw { error_m, all, items, kind, casts_shadow: group.casts_shadow(), pipelines, maps }
    });
    own.chain(mesh.imported.iter().map(move |imported| GroupDraw {
        error_m: f32::INFINITY,
        all: mesh.imported_indices(0..mesh.children()),
        items: Items::Imported,
        kind: SurfaceKind::Building,
        casts_shadow: true,
        pipelines: pipelines(&|fades| PipelineKey::of(PipelineKind::Imported, fades || imported.has_gaps)),
        maps: [MapChoice::None; 2],
    }))
}

impl Node {
    /// `None` for a payload that is only a map. Its parts are still to be [found](Self::find_parts).
    pub fn new(catalog: &Catalog, residents: &Residents, key: Option<Key>, fade: Fade) -> Option<Self> {
        let resident = residents.get(key)?;
        let (placement, mesh) = (resident.placement, resident.mesh.as_ref());
        let map = |content: MapContent| match key {
            Some(key) => MapUse::nearest(catalog, residents, key, content, placement.anchor),
            None => {
                MapUse::of(resident, placement.anchor).filter(|own| own.is_picture == (content == MapContent::Picture))
            }
        };
        let mut end_word = 0;
        let props = resident.props.iter().map(|&(run, scale_max)| {
            let first_word = end_word;
            end_word += run.count * (size_of::<Instance>() / 4) as u32;
            PropRun { prop: run.prop, first_word, count: run.count, scale_max }
        });
        let groups = Vec::from_iter(mesh.into_iter().flat_map(|mesh| groups_of(mesh, placement.is_far)));
        let paving = groups.iter().filter(|group| group.kind == SurfaceKind::Paving && !group.casts_shadow);
        let imported = mesh.and_then(|mesh| mesh.imported.as_ref());
        Some(Self {
            key,
            placement,
            allocation: resident.allocation?,
            fade,
            paving_error_m: paving.map(|group| group.error_m).fold(0.0, f32::max),
            groups,
            ends: mesh.map_or(Vec::new(), Mesh::all_ends),
            parts: Vec::new(),
            replaced: [0; 2],
            awaited: None,
            has_loose_bounds: true,
            maps: [None, map(MapContent::Light), map(MapContent::Picture), None],
            own_map: None,
            step_m: mesh.map_or(1.0, |mesh| mesh.step_m),
            first_words: mesh.map_or([0; 2], |mesh| [mesh.first_index_word, mesh.first_part_word]),
            imported_words: imported.map_or_else(Default::default, |own| (own.first_index_word, own.first_words)),
            props: props.collect(),
        })
    }

    /// Brings its parts up to date with what `view` has of its `children`. `whole` is its own bounds.
    pub fn find_parts(&mut self, catalog: &Catalog, view: &View, whole: Aabb, children: impl Iterator<Item = Key>) {
        let count = self.ends.len() / self.groups.len().max(1);
        self.parts.resize_with(count, || Part { bounds: whole, replaced: None });
        let finds_bounds = std::mem::take(&mut self.has_loose_bounds);
        for (part, child) in self.parts.iter_mut().zip(children) {
            part.replaced = view.fade(child);
            if finds_bounds {
                part.bounds = catalog.bounds(child).map_or(whole, |bounds| local(&bounds, self.placement.anchor));
                self.has_loose_bounds |= !catalog.is_listed(child);
            }
        }
        let fades = || self.parts.iter().filter_map(|part| part.replaced);
        self.replaced = [fades().count(), fades().filter(|&fade| fade == Fade::Full).count()];
    }

    /// Brings what it awaits up to date, if it is a tree's node.
    pub fn find_awaited(&mut self, catalog: &Catalog, view: &View) {
        let is_replaced_whole = |key: &Key| catalog.node(*key).is_some_and(|node| node.refine == Refine::Whole);
        let Some(key) = self.key.filter(|key| catalog.is_tree(key.layer)).filter(is_replaced_whole) else { return };
        let (mut awaited, mut is_begun) = (Vec::new(), false);
        catalog.visit_children(key, &mut |child| {
            let fade = view.fade(child);
            is_begun |= fade.is_some();
            if fade != Some(Fade::Full) && !catalog.is_open_group(child) {
                awaited.extend(catalog.bounds(child).map(|bounds| (bounds, fade)));
            }
            true
        });
        self.awaited = is_begun.then_some(awaited);
    }

    /// Whether it, one of its children or its own map is in a fade.
    pub fn is_fading(&self) -> bool {
        self.fade != Fade::Full
            || self.replaced[0] != self.replaced[1]
            || self.own_map.is_some_and(|own| own.1 != Fade::Full)
    }

    /// The items that some of its parts have in the group of this `number`.
    #[inline]
    pub fn items(&self, number: usize, parts: &Range<usize>) -> Range<u32> {
        let all = &self.groups[number].all;
        if parts.len() == self.parts.len() {
            return all.clone();
        }
        let ends = &self.ends[number * self.parts.len()..];
        parts.start.checked_sub(1).map_or(all.start, |before| ends[before])..ends[parts.end - 1]
    }
}
