//! Sorting an extract's objects into what is built from them, and counting what is not.

use super::area::Area;
use super::cover::{Cover, Use};
use super::extract::{Extract, NOTHING, Way};
use super::piers::Pier;
use super::rings::{self, Joined};
use super::roads::{Class, Course, SideVotes};
use super::tags::Tags;
use crate::city::polygon::{Polygon, Region};
use crate::pack::Tally;
use crate::space::Rect;
use anyhow::{Result, ensure};
use glam::DVec2;
use rustc_hash::FxHashSet;

const OUTSIDE: &str = "outside the area";
const INCOMPLETE: &str = "with missing nodes or members";
const BUILDING_MAX_M: f64 = 1500.0;

/// One polygon of a building or of a part.
pub struct Footing {
    pub polygon: Polygon,
    pub tags: Tags,
}

pub struct Features {
    pub area: Area,
    /// All of the city's square.
    city: Rect,
    pub buildings: Vec<Footing>,
    pub parts: Vec<Footing>,
    pub covers: Vec<Cover>,
    pub piers: Vec<Pier>,
    pub roads: Vec<Course>,
    /// The sea is on the right of each.
    pub coast: Joined,
    pub signals: FxHashSet<i64>,
    pub helipads: Vec<DVec2>,
    /// Districts, parks and waters, each with about how large it is.
    pub names: Vec<(String, DVec2, f64)>,
    pub side: SideVotes,
    /// Of buildings, roads and areas.
    pub counts: [Tally; 3],
}

/// The rings of a closed way, or of a relation.
struct Shape<'a> {
    tags: &'a Tags,
    joined: Joined,
    lacks_an_outer: bool,
}

impl Features {
    pub fn of(Extract { area, points, ways, relations, .. }: Extract, city: Rect) -> Self {
        let coast = rings::join(ways.values().filter(|way| way.tags.get("natural") == "coastline"), true);
        let (buildings, parts, covers, piers, roads, signals, helipads, names, side, counts) = Default::default();
        let mut features =
            Self { area, city, buildings, parts, covers, piers, roads, coast, signals, helipads, names, side, counts };
        points.iter().for_each(|(id, spot, tags)| features.add_point(*id, *spot, tags));
        ways.iter().for_each(|(&id, way)| features.add_line(id, way));

        let is_area = |tags: &Tags| {
            tags.has("building")
                || tags.has("building:part")
                || Use::of(tags).is_some()
                || Pier::usual_width_m(tags).is_some()
        };
        let (mut shapes, mut outlined) = (Vec::new(), FxHashSet::default());
        for relation in &relations {
            let mut members = relation.ways.clone();
            members.sort_unstable();
            members.dedup_by_key(|member| member.0);
            let outers = members.iter().filter(|member| !member.1).map(|member| member.0);
            // Older maps have a polygon's tags on its outer way.
            let outer_tags = outers.clone().filter_map(|id| Some(&ways.get(&id)?.tags)).find(|tags| is_area(tags));
            let Some(tags) = Some(&relation.tags).filter(|tags| is_area(tags)).or(outer_tags) else { continue };
            let is_same = |own: &Tags| (own.has("building"), Use::of(own)) == (tags.has("building"), Use::of(tags));
            outlined.extend(outers.clone().filter(|id| ways.get(id).is_some_and(|way| is_same(&way.tags))));
            let joined = rings::join(members.iter().filter_map(|member| ways.get(&member.0)), false);
            shapes.push(Shape { tags, joined, lacks_an_outer: outers.clone().all(|id| !ways.contains_key(&id)) });
        }
        for (_, way) in ways.iter().filter(|(id, way)| is_area(&way.tags) && !outlined.contains(id)) {
            shapes.push(Shape {
                tags: &way.tags,
                joined: rings::join([way].into_iter(), false),
                lacks_an_outer: false,
            });
        }
        // Buildings come first, since they tell which side of a cut shore is dry.
        let (buildings, covers): (Vec<_>, Vec<_>) =
            shapes.into_iter().partition(|shape| shape.tags.has("building") || shape.tags.has("building:part"));
        buildings.iter().for_each(|shape| features.add_building(shape));
        covers.iter().for_each(|shape| features.add_cover(shape));
        buildings.iter().chain(&covers).for_each(|shape| features.add_pier(shape));
        if features.counts[1].baked == 0
            || features.roads.iter().all(|road| road.class.kind.is_none() || road.class.is_tunnel)
        {
            features.roads.push(Course::beside(&area.rect));
        }
        features
    }

    pub fn check(&self) -> Result<()> {
        ensure!(self.counts[0].baked + self.counts[1].baked > 0 || !self.parts.is_empty(), NOTHING);
        Ok(())
    }

    fn add_point(&mut self, id: i64, spot: DVec2, tags: &Tags) {
        self.signals.extend((tags.get("highway") == "traffic_signals").then_some(id));
        self.helipads.extend((tags.get("aeroway") == "helipad").then_some(spot));
        let size_m = match tags.get("place") {
            "city" | "town" => 20_000.0,
            "suburb" | "village" | "borough" => 2500.0,
            "quarter" | "neighbourhood" | "hamlet" => 900.0,
            "square" | "locality" => 250.0,
            _ => return,
        };
        self.names.extend(tags.name().filter(|_| self.area.rect.contains(spot)).map(|name| (name, spot, size_m)));
    }

    fn add_line(&mut self, id: i64, way: &Way) {
        let spots = || way.nodes.iter().filter_map(|node| node.1);
        if way.tags.get("aeroway") == "helipad" && spots().next().is_some() {
            self.helipads.push(crate::city::convex::extent_of(spots()).centre());
        }
        let courses = Class::of(&way.tags).map(|class| {
            let courses = Course::all_of(id, way, &class?, &self.area.rect.grown(self.area.slack_m / 3.0));
            let is_whole = way.nodes.len() > 1 && way.nodes.iter().all(|node| node.1.is_some());
            if courses.is_empty() { Err(if is_whole { OUTSIDE } else { INCOMPLETE }) } else { Ok(courses) }
        });
        let Some(courses) = courses else { return };
        self.side.add(&way.tags, &Vec::from_iter(spots()));
        let courses = if way.tags.has("highway") { self.counts[1].count(courses) } else { courses.ok() };
        self.roads.extend(courses.into_iter().flatten());
    }

    fn polygons_of_building(
        &self,
        Shape { tags, joined, lacks_an_outer }: &Shape,
    ) -> Result<Vec<Polygon>, &'static str> {
        let region = Region(joined.rings.clone());
        let polygons = Vec::from_iter(region.even_odd().into_iter().filter(|polygon| polygon.area() > 0.2));
        // A courtyard that is cut off costs only itself.
        let is_cut =
            joined.lines.iter().any(|line| !polygons.iter().any(|polygon| polygon.signed_distance(line[0]) < 0.0));
        let extent = region.extent();
        match () {
            () if *lacks_an_outer || is_cut || joined.rings.is_empty() => Err(INCOMPLETE),
            () if extent.grown(0.01).overlap(&self.area.rect.grown(self.area.slack_m)).is_none() => Err(OUTSIDE),
            () if polygons.is_empty() => Err("with no area"),
            () if extent.size().max_element() > BUILDING_MAX_M => Err("too large"),
            () if extent.union(&self.city) != self.city => Err(OUTSIDE),
            () if tags.is_underground() => Err("underground"),
            () => Ok(polygons),
        }
    }

    fn add_building(&mut self, shape: &Shape) {
        let (polygons, is_whole) = (self.polygons_of_building(shape), shape.tags.has("building"));
        let polygons = if is_whole { self.counts[0].count(polygons) } else { polygons.ok() };
        let footings = polygons.into_iter().flatten().map(|polygon| Footing { polygon, tags: shape.tags.clone() });
        if is_whole { &mut self.buildings } else { &mut self.parts }.extend(footings);
    }

    fn polygons_of_cover(&self, Shape { joined, lacks_an_outer, .. }: &Shape) -> Result<Vec<Polygon>, &'static str> {
        let polygons = match () {
            () if *lacks_an_outer => return Err(INCOMPLETE),
            () if joined.lines.is_empty() => Region(joined.rings.clone()).within(&self.city).even_odd(),
            () => {
                let built_on = |polygons: &Vec<Polygon>| {
                    let sample = self.buildings.iter().step_by(self.buildings.len() / 400 + 1);
                    let is_on =
                        |spot| polygons.iter().any(|polygon| polygon.extent().contains(spot) && polygon.contains(spot));
                    sample.clone().filter(|building| is_on(building.polygon.0[0][0])).count() as f64
                        / sample.count().max(1) as f64
                };
                let sides = rings::complete(joined, &self.area.rect).ok_or(INCOMPLETE)?;
                sides.into_iter().find(|side| built_on(side) < 0.05).ok_or(INCOMPLETE)?
            }
        };
        if polygons.is_empty() { Err(OUTSIDE) } else { Ok(polygons) }
    }

    /// It is drawn as an outline, or as a line down its middle.
    fn add_pier(&mut self, Shape { tags, joined, .. }: &Shape) {
        let Some(usual_m) = Pier::usual_width_m(tags) else { return };
        let road_m = Class::of(tags).and_then(Result::ok).map_or(0.0, |class| 2.0 * class.kerb_m() + 1.0);
        let half_m = tags.length_m("width").unwrap_or(usual_m).max(road_m).clamp(1.0, 60.0) / 2.0;
        let mut lines = joined.lines.clone();
        let mut region = Region::default();
        match tags.get("area") {
            "no" => lines.extend(joined.rings.iter().map(|ring| [ring, &ring[..1]].concat())),
            _ => region = Region(joined.rings.clone()).even_odd().into_iter().collect(),
        }
        region.0.extend(lines.iter().flat_map(|line| Pier::along(line, half_m).0));
        for polygon in region.shared_with(&self.city.into()) {
            // On land, and on water that is only painted, it is paving.
            self.covers.push(Cover { kind: Use::Square, polygon: polygon.clone() });
            self.piers.push(Pier { polygon, is_on_piles: tags.get("man_made") == "pier" });
        }
    }

    fn add_cover(&mut self, shape: &Shape) {
        let Some(kind) = Use::of(shape.tags) else { return };
        let polygons = self.polygons_of_cover(shape);
        for polygon in self.counts[2].count(polygons).into_iter().flatten() {
            let (middle, size_m) = (polygon.extent().centre(), polygon.area().sqrt());
            let is_named = matches!(kind, Use::Pond | Use::Park | Use::Wood | Use::Square) && polygon.contains(middle);
            self.names.extend(shape.tags.name().filter(|_| is_named).map(|name| (name, middle, size_m.min(800.0))));
            self.covers.push(Cover { kind, polygon });
        }
    }
}
