//! The objects of a file that reach the area to bake, in metres. The file is read several times, so their order in it
//! does not matter, and little of what is far from a `bbox` is ever held.

use super::area::{self, Area};
use super::read::{self, Node, Object, Relation};
use super::roads::Restriction;
use super::sides::{Sides, SidesById};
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
    pub restrictions: Vec<Restriction>,
}

#[derive(Default)]
struct Objects {
    bounds: Vec<LatLon>,
    places: FxHashMap<i64, LatLon>,
    points: BTreeMap<i64, (LatLon, Tags)>,
    ways: BTreeMap<i64, read::Way>,
    relations: BTreeMap<i64, Relation>,
    restrictions: Vec<Restriction>,
    /// With a `bbox`, where the nodes and the ways lie.
    node_sides: SidesById,
    way_sides: SidesById,
}

impl Objects {
    /// With a `window`, it keeps only the nodes in that.
    fn read_nodes(&mut self, path: &Path, window: Option<(Projection, Area)>) -> Result<()> {
        let window = window.map(|(projection, area)| (projection, area.surroundings()));
        read::each(path, |object| {
            match object {
                Object::Bounds(corners) if corners.iter().all(LatLon::is_on_earth) => self.bounds.extend(corners),
                Object::Node(Node { id, place, tags }) if place.is_on_earth() => {
                    if let Some((projection, window)) = &window {
                        let sides = Sides::of(projection.spot(place), window);
                        self.node_sides.insert(id, sides);
                        if !sides.may_reach_the_window() {
                            return Ok(());
                        }
                    }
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

    fn add_way(&mut self, way: read::Way) {
        // Overpass may give a way twice, once without its tags.
        if self.ways.get(&way.id).is_none_or(|known| known.tags.is_empty()) {
            self.ways.insert(way.id, way);
        }
    }

    fn read_ways_and_relations(&mut self, path: &Path, keeps_all: bool) -> Result<()> {
        read::each(path, |object| {
            match object {
                Object::Way(way) if keeps_all => self.add_way(way),
                Object::Way(way) => {
                    let sides = Sides::shared_by(way.nodes.iter().map(|&node| self.node_sides.get(node)));
                    self.way_sides.insert(way.id, sides);
                    if sides.may_reach_the_window() {
                        self.add_way(way);
                    }
                }
                Object::Relation(relation) if relation.tags.get("type") == "multipolygon" => {
                    self.relations.insert(relation.id, relation);
                }
                Object::Relation(relation) => self.restrictions.extend(Restriction::of(relation)),
                _ => {}
            }
            Ok(())
        })?;
        self.relations.retain(|_, relation| {
            let mut members = relation.ways.iter().map(|member| member.0);
            match keeps_all {
                true => members.any(|id| self.ways.contains_key(&id)),
                false => Sides::shared_by(members.map(|id| self.way_sides.get(id))).may_reach_the_window(),
            }
        });
        Ok(())
    }

    /// Reads the far members of the relations that reach the window, and then the far nodes of all the ways.
    fn read_far_parts(&mut self, path: &Path) -> Result<()> {
        let members = self.relations.values().flat_map(|relation| &relation.ways).map(|member| member.0);
        let missing = FxHashSet::from_iter(members.filter(|id| !self.ways.contains_key(id)));
        if !missing.is_empty() {
            read::each(path, |object| {
                match object {
                    Object::Way(way) if missing.contains(&way.id) => self.add_way(way),
                    _ => {}
                }
                Ok(())
            })?;
        }
        let nodes = self.ways.values().flat_map(|way| &way.nodes);
        let missing = FxHashSet::from_iter(nodes.filter(|node| !self.places.contains_key(node)).copied());
        read::each(path, |object| {
            match object {
                Object::Node(Node { id, place, .. }) if missing.contains(&id) && place.is_on_earth() => {
                    _ = self.places.insert(id, place)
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
        objects.read_ways_and_relations(path, window.is_none())?;
        if window.is_some() {
            objects.read_far_parts(path)?;
        }
        let found = || {
            let buildings = [objects.places_of("building"), objects.places_of("building:part")].concat();
            Area::of_map(&objects.bounds, &buildings, &objects.places_of("highway"))?.context(NOTHING)
        };
        let (projection, area) = window.map_or_else(found, Ok)?;
        let Objects { places, points, ways, relations, restrictions, .. } = objects;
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
            restrictions,
        })
    }
}
