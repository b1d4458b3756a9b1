//! The ground of one cell: each surface takes what those before it have left, so that none overlaps another.

use super::cover::Use;
use super::roads::{CROSSING_M, Class, Segment, Surface};
use super::{Town, blanks, kerbs};
use crate::city::convex::{Convex, Frame};
use crate::city::furniture::tree;
use crate::city::land::{KERB_M, STREET_STEP_M};
use crate::city::polygon::{Polygon, Region};
use crate::city::site::Site;
use crate::city::things::{Patch, Sound};
use crate::pack::Ambience;
use crate::space::{Grid, Rect, direction, flat, lifted};
use glam::DVec2;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

/// The ground is paved this far round a building that is no house.
const FORECOURT_M: f64 = 5.0;
/// Ground between streets that is narrower than this is pavement.
const ISLAND_M: f64 = 3.5;
/// The length of a dash and its gap, as in shaders/materials.wgsl.
pub const DASH_M: f64 = 9.0;

struct Paver<'a, 'b> {
    site: &'a mut Site<'b, Town>,
    square: Rect,
    free: Region,
    /// Whether what it paves now is part of a street.
    is_street: bool,
}

impl Paver<'_, '_> {
    /// Paves what is free of `region`, and returns that.
    fn pave(&mut self, region: &Region, material: &str, frame: Option<Frame>) -> Vec<Polygon> {
        let region = region.within(&self.square.grown(1.0));
        if region.0.is_empty() || self.free.0.is_empty() {
            return Vec::new();
        }
        let (own, frame) =
            (self.free.shared_with(&region), frame.unwrap_or(Frame { origin: self.square.min, ahead: DVec2::X }));
        if !own.is_empty() {
            self.free = self.free.without(&region).into_iter().collect();
        }
        for piece in own.iter().flat_map(Polygon::convex_pieces) {
            let frame = if material == "footway" && self.is_street { self.along_its_street(&piece) } else { frame };
            let gutter_m = (material == "asphalt" || material.starts_with("lanes")).then_some(1e3);
            if let Some(patch) = self.site.pave_along(frame, piece, material) {
                (patch.gutter_m, patch.is_street) = (gutter_m, self.is_street);
            }
        }
        own
    }

    /// A pavement's slabs are laid from the kerb of the nearest street.
    fn along_its_street(&self, piece: &Convex) -> Frame {
        let (roads, spot) = (&self.site.plan.roads, piece.centre());
        let near = roads.over(spot, FORECOURT_M).map(|(_, segment)| segment).filter(|segment| roads.is_paved(segment));
        let distance_m = |segment: &Segment| flat(segment.nearest(spot)).distance(spot);
        let nearest = near.min_by(|a, b| distance_m(a).total_cmp(&distance_m(b)));
        nearest.map_or(Frame { origin: self.square.min, ahead: DVec2::X }, |segment| {
            segment.frame().moved(roads.class(segment).kerb_m().copysign(segment.frame().measure(spot).x), 0.0)
        })
    }

    /// The stretch of a segment that has markings, which stop short of junctions, and any crossing before them.
    fn mark(&mut self, segment: &Segment, class: &Class) -> Vec<Polygon> {
        let (roads, frame) = (&self.site.plan.roads, segment.frame());
        let ends = roads.network.ends_of(segment.line);
        let from_m = roads.junction_m(ends[0]) - segment.before_m;
        let to_m = segment.length_m() + segment.after_m - roads.junction_m(ends[1]);
        let stretch = |half_m: f64, from_m: f64, to_m: f64| {
            let strip = segment.strip(half_m);
            let strip = if from_m > 0.0 { strip.cut(frame.at(0.0, from_m), frame.ahead) } else { strip };
            Region::from_iter([if to_m < segment.length_m() {
                strip.cut(frame.at(0.0, to_m), -frame.ahead)
            } else {
                strip
            }])
        };
        let (dashes, mut crossings) = (Some(frame.moved(0.0, -(segment.before_m % DASH_M))), Vec::new());
        for (end, start_m) in ends.into_iter().zip([from_m - CROSSING_M, to_m]) {
            if roads.has_signals(end)
                && class.pavement_m > 0.0
                && from_m < to_m
                && (-CROSSING_M..segment.length_m()).contains(&start_m)
            {
                crossings.extend(self.pave(
                    &stretch(class.kerb_m(), start_m, start_m + CROSSING_M),
                    "crossing",
                    dashes,
                ));
            }
        }
        if let Some(material) = class.markings().filter(|_| from_m.max(0.0) < to_m.min(segment.length_m())) {
            self.pave(&stretch(class.half_m, from_m, to_m), material, dashes);
        }
        crossings
    }

    /// Gives collision the cell's ground, once the streets and nothing else are paved.
    fn lay_floors(&mut self, carriageways: &[Polygon], pavements: &[Polygon]) {
        let (town, square) = (self.site.plan, self.square);
        let mut samples =
            Grid::covering(square.grown(1.0), STREET_STEP_M).tiles().map(|tile| tile.corner(STREET_STEP_M));
        let is_level = samples.all(|spot| town.roads.streets.sample(spot) == town.terrain.height(spot));
        let (terrain, carriageways) = if is_level {
            (vec![Polygon(Region::from(square).0)], &[][..])
        } else {
            (self.free.merged(), carriageways)
        };
        let (material, frame) = (self.site.material("asphalt"), Frame { origin: square.min, ahead: DVec2::X });
        for (polygons, is_street, lift_m) in
            [(&terrain[..], false, 0.0), (carriageways, true, 0.0), (pavements, true, KERB_M)]
        {
            let floor = |outline| Patch { outline, material, frame, lift: (lift_m, 0.0), gutter_m: None, is_street };
            self.site.things.floors.extend(polygons.iter().flat_map(Polygon::convex_pieces).map(floor));
        }
    }

    fn plant(&mut self, ground: &[Polygon], kind: Use) {
        let Some(area_m2) = kind.area_per_tree_m2().filter(|_| !ground.is_empty()) else { return };
        let (town, Rect { min, max }) = (self.site.plan, self.square);
        for _ in 0..(self.square.size().element_product() / area_m2).round() as u32 {
            let spot = DVec2::new(self.site.rng.between([min.x, max.x]), self.site.rng.between([min.y, max.y]));
            if ground.iter().any(|polygon| polygon.contains(spot))
                && town.has_room(spot, 3.0)
                && town.helipad.distance(spot) > 24.0
            {
                let name =
                    if self.site.rng.chance(if kind == Use::Wood { 0.35 } else { 0.12 }) { "conifer" } else { "tree" };
                tree(self.site, spot, name, if kind == Use::Wood { [1.2, 1.9] } else { [0.8, 1.4] });
            }
        }
    }
}

/// The ground within `half_m` of the centre lines of those that have one, with round ends where a mitre leaves a gap.
fn strips(segments: &[(&Segment, &Class)], half_m: impl Fn(&Class) -> Option<f64>) -> Region {
    let wide = segments.iter().filter_map(|(segment, class)| Some((segment, half_m(class)?)));
    let pieces = wide.flat_map(|(segment, half_m)| {
        let is_square = move |&end: &usize| segment.rights[end].abs_diff_eq(segment.frame().right(), 1e-9);
        let is_last = move |&end: &usize| [segment.before_m, segment.after_m][end] < 1e-6;
        let disc = move |end: usize| {
            let spoke = |side| direction(segment.frame().heading() + TAU * f64::from(side) / 8.0) * half_m;
            Convex((0..8).map(|side| flat(segment.ends[end]) + spoke(side)).collect())
        };
        let is_bent = move |&end: &usize| is_last(&end) || !segment.is_raised() && segment.length_m() < 115.0;
        (0..2).filter(is_square).filter(is_bent).map(disc).chain([segment.strip(half_m)])
    });
    pieces.collect()
}

pub fn add(site: &mut Site<Town>, square: Rect, covers: &BTreeMap<Use, Region>) {
    let town = site.plan;
    let segments = town.roads.segments.near(&square).map(|(_, segment)| (segment, town.roads.class(segment)));
    let mut segments = Vec::from_iter(segments.filter(|(segment, _)| town.roads.is_paved(segment)));
    segments.sort_by_key(|(_, class)| (class.surface, std::cmp::Reverse(class.kind)));
    let buildings = Vec::from_iter(town.buildings.near(&square.grown(FORECOURT_M * 1.5)).map(|(_, building)| building));
    let mut paver = Paver { site, square, free: square.into(), is_street: true };

    let (roads, railways) = segments.split_at(segments.partition_point(|(_, class)| class.surface < Surface::Railway));
    let mut walks = Vec::from_iter(roads.iter().flat_map(|(segment, class)| paver.mark(segment, class)));
    paver.pave(&strips(roads, |class| Some(class.kerb_m())), "asphalt", None);
    for (segment, class) in railways.iter().filter(|(_, class)| class.surface == Surface::Railway) {
        paver.mark(segment, class);
    }
    let kerb = |class: &Class| (class.pavement_m > 0.0).then(|| class.kerb_m() + class.pavement_m);
    let carriageways = Region::from(square).without(&paver.free);
    paver.site.lift_m = KERB_M;
    let mut pavements = strips(roads, kerb);
    let is_an_island =
        |own: &Polygon| own.thickness_m() < ISLAND_M && square.grown(-0.01).union(&own.extent()) == square.grown(-0.01);
    let islands = Region::from_iter(paver.free.without(&pavements).into_iter().filter(is_an_island));
    pavements.0.extend(islands.0);
    let pavements = paver.pave(&pavements, "footway", None);
    (paver.site.lift_m, paver.is_street) = (0.0, false);
    paver.lay_floors(&carriageways, &pavements);
    kerbs::add(paver.site, square, &carriageways, &pavements);
    walks.extend(pavements);
    let of_surface = |surface| strips(railways, move |class| (class.surface == surface).then_some(class.half_m));
    paver.pave(&of_surface(Surface::Path), "trail", None);

    let forecourts = buildings
        .iter()
        .filter(|building| !building.is_house)
        .map(|building| building.footprint.grown(FORECOURT_M).outline());
    let mut later =
        [(Use::Pitch, of_surface(Surface::Stream), "pond"), (Use::Field, forecourts.collect(), "hardstanding")]
            .into_iter()
            .peekable();
    let mut is_green = false;
    for (&kind, region) in covers {
        while let Some((_, region, material)) = later.next_if(|layer| layer.0 <= kind) {
            paver.pave(&region, material, None);
        }
        let own = paver.pave(region, kind.material(), None);
        is_green |= kind.area_per_tree_m2().is_some() && !own.is_empty();
        paver.plant(&own, kind);
    }
    later.for_each(|(_, region, material)| _ = paver.pave(&region, material, None));
    let mut rest = Vec::new();
    for (region, material) in blanks::covers(town, square).into_iter().chain([(square.into(), "wild")]) {
        let own = paver.pave(&region, material, None);
        match material {
            "wild" => rest.extend(own),
            "undergrowth" => paver.plant(&own, Use::Park),
            "rock" => paver.plant(&own, Use::Scrub),
            _ => {}
        }
    }
    if buildings.iter().any(|building| building.is_house) {
        paver.plant(&rest, Use::Gardens);
    }

    let mut built = Region::from_iter(buildings.iter().map(|building| building.polygon.clone()));
    let sunken = town.roads.segments.near(&square).map(|(_, segment)| segment).filter(|own| town.is_exposed(own));
    built.0.extend(Region::from_iter(sunken.map(|own| own.strip(town.roads.class(own).edge_m() + 0.5))).0);
    let walks = walks.into_iter().collect::<Region>().without(&built);
    site.things.walks.extend(walks.iter().filter(|walk| walk.thickness_m() > 0.5).flat_map(Polygon::convex_pieces));
    let ambience = match () {
        () if town.terrain.shore_m.at(square.centre()).abs() < 40.0 => Some(Ambience::Surf),
        () if buildings.iter().any(|building| !building.is_house) => Some(Ambience::Town),
        () => is_green.then_some(Ambience::Birds),
    };
    let position = lifted(square.centre(), site.ground(square.centre()).y.max(0.0));
    site.things.sounds.extend(ambience.map(|ambience| Sound { ambience, position, radii_m: [35.0, 95.0] }));
}
