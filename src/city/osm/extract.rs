//! The objects of a file that lie in the area to bake, in metres. The file is read once for each kind of object, so
//! their order in it does not matter, and nothing far from a `bbox` is ever held.

use super::area::{self, Area};
use super::read::{self, Node, Object, Relation};
use super::tags::Tags;
use crate::pack::{LatLon, Projection};
use anyhow::{Context, Result};
use glam::DVec2;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::path::Path;

/// With no `bbox`, the area is checked against its limit every so many nodes, so that a whole country is soon refused.
const CHECK_NODES: usize = 200_000;
pub const NOTHING: &str = "it has no buildings or roads in the area to bake";

pub struct Way {
    pub tags: Tags,
    /// Each node's id, and where it is unless the file lacks it.
    pub nodes: Vec<(i64, Option<DVec2>)>,
}

pub struct Extract {
    pub projection: Projection,
    pub area: Area,
    /// Those that have tags.
    pub points: Vec<(i64, DVec2, Tags)>,
    pub ways: BTreeMap<i64, Way>,
    pub relations: Vec<Relation>,
}

#[derive(Default)]
struct Objects {
    bounds: Vec<LatLon>,
    places: FxHashMap<i64, LatLon>,
    points: BTreeMap<i64, (LatLon, Tags)>,
    ways: BTreeMap<i64, read::Way>,
    relations: BTreeMap<i64, Relation>,
}

impl Objects {
    fn read_nodes(&mut self, path: &Path, window: Option<(Projection, Area)>) -> Result<()> {
        let is_wanted = |place: LatLon| {
            place.is_on_earth()
                && window.is_none_or(|(projection, area)| area.surroundings().contains(projection.spot(place)))
        };
        read::each(path, |object| {
            match object {
                Object::Bounds(corners) if corners.iter().all(LatLon::is_on_earth) => self.bounds.extend(corners),
                Object::Node(Node { id, place, tags }) if is_wanted(place) => {
                    let is_new = self.places.insert(id, place).is_none();
                    self.points.extend((!tags.is_empty()).then_some((id, (place, tags))));
                    if is_new && window.is_none() && self.places.len().is_multiple_of(CHECK_NODES) {
                        area::check_bulk(&Vec::from_iter(self.places.values().step_by(64).copied()))?;
                    }
                }
                _ => {}
            }
            Ok(())
        })
    }

    fn read_ways(&mut self, path: &Path, keeps_all: bool) -> Result<()> {
        read::each(path, |object| {
            if let Object::Way(way) = object
                && (keeps_all || way.nodes.iter().any(|node| self.places.contains_key(node)))
                // Overpass may give a way twice, once without its tags.
                && self.ways.get(&way.id).is_none_or(|known| known.tags.is_empty())
            {
                self.ways.insert(way.id, way);
            }
            Ok(())
        })
    }

    /// It also finds the far ends of the ways that leave the area.
    fn read_relations(&mut self, path: &Path) -> Result<()> {
        let nodes = self.ways.values().flat_map(|way| &way.nodes);
        let missing = FxHashSet::from_iter(nodes.filter(|node| !self.places.contains_key(node)).copied());
        read::each(path, |object| {
            match object {
                Object::Node(Node { id, place, .. }) if missing.contains(&id) && place.is_on_earth() => {
                    _ = self.places.insert(id, place)
                }
                Object::Relation(relation)
                    if relation.tags.get("type") == "multipolygon"
                        && relation.ways.iter().any(|way| self.ways.contains_key(&way.0)) =>
                {
                    self.relations.insert(relation.id, relation);
                }
                _ => {}
            }
            Ok(())
        })
    }

    /// The nodes of the ways that have this tag, and of the members of the relations that have it.
    fn places_of(&self, key: &str) -> Vec<LatLon> {
        let members =
            self.relations.values().filter(|relation| relation.tags.has(key)).flat_map(|relation| &relation.ways);
        let ways = self
            .ways
            .values()
            .filter(|way| way.tags.has(key))
            .chain(members.filter_map(|member| self.ways.get(&member.0)));
        ways.flat_map(|way| &way.nodes).filter_map(|node| self.places.get(node).copied()).collect()
    }
}

impl Extract {
    pub fn read(path: &Path, bbox: Option<&[f64]>) -> Result<Self> {
        let (mut objects, window) = (Objects::default(), bbox.map(Area::of_bbox).transpose()?);
        objects.read_nodes(path, window)?;
        objects.read_ways(path, window.is_none())?;
        objects.read_relations(path)?;
        let found = || {
            let buildings = [objects.places_of("building"), objects.places_of("building:part")].concat();
            Area::of_map(&objects.bounds, &buildings, &objects.places_of("highway"))?.context(NOTHING)
        };
        let (projection, area) = window.map_or_else(found, Ok)?;
        let Objects { places, points, ways, relations, .. } = objects;
        let way = |(id, way): (i64, read::Way)| {
            let nodes = way.nodes.iter().map(|node| (*node, places.get(node).map(|&place| projection.spot(place))));
            (id, Way { nodes: nodes.collect(), tags: way.tags })
        };
        Ok(Self {
            projection,
            area,
            points: points.into_iter().map(|(id, (place, tags))| (id, projection.spot(place), tags)).collect(),
            ways: ways.into_iter().map(way).collect(),
            relations: relations.into_values().collect(),
        })
    }
}
