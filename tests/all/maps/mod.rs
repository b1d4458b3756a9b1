//! Cities from OpenStreetMap, on small maps that are written here. What was built is found by casting rays at its
//! collision.

mod buildings;
mod files;
mod lanes;
mod play;
mod roads;
mod streets;
mod terrain;
mod tunnels;
mod water;

use crate::support::*;
use keyhole::glam::{DVec2, DVec3};
use keyhole::pack::{Pack, Recipe, SEA_LEVEL_M, Survey};
use keyhole::sim::Sim;
use std::fmt::Write;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

/// Metres east and south of the middle of a map.
type Spot = [f64; 2];

const LAT: f64 = 45.5;
const LON: f64 = 5.5;
/// The lengths of a degree there, on WGS 84.
const LAT_M: f64 = 111_141.5;
const LON_M: f64 = 78_158.0;
/// From the middle of a map to each of its bounds.
const HALF_M: f64 = 400.0;

fn degrees([x, z]: Spot) -> [f64; 2] {
    [LAT - z / LAT_M, LON + x / LON_M]
}

fn square([x, z]: Spot, half_m: f64) -> [Spot; 5] {
    [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0]].map(|[a, b]| [x + a * half_m, z + b * half_m])
}

/// `tags` are written `key=value`, with `|` between them.
fn xml_tags(tags: &str) -> String {
    let escaped = tags.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
    let pairs = escaped.split('|').filter_map(|tag| tag.split_once('='));
    pairs.map(|(key, value)| format!("<tag k=\"{key}\" v=\"{value}\"/>")).collect()
}

#[derive(Default)]
struct Map {
    /// A node's id is its place here, from 1. Ways that pass through one spot share its node.
    spots: Vec<Spot>,
    ways: Vec<(Vec<usize>, String)>,
    relations: String,
}

impl Map {
    /// With a block of streets round the middle, and a house inside it.
    fn village() -> Self {
        let mut map = Self::default();
        map.way(&square([0.0, 0.0], 90.0), "highway=residential|name=Ring Lane");
        map.way(&square([0.0, 0.0], 8.0), "building=yes|height=10|roof:shape=flat");
        map
    }

    fn node(&mut self, spot: Spot) -> usize {
        self.spots.extend((!self.spots.contains(&spot)).then_some(spot));
        1 + self.spots.iter().position(|&known| known == spot).unwrap()
    }

    fn way(&mut self, spots: &[Spot], tags: &str) -> usize {
        let nodes = spots.iter().map(|&spot| self.node(spot)).collect();
        self.ways.push((nodes, tags.into()));
        self.ways.len()
    }

    fn multipolygon(&mut self, members: &[(usize, &str)], tags: &str) {
        let (id, tags) = (self.relations.len() + 1, xml_tags(&format!("type=multipolygon|{tags}")));
        let members = members.iter().map(|(way, role)| format!("<member type='way' ref='{way}' role='{role}'/>"));
        _ = writeln!(self.relations, "<relation id='{id}'>{}{tags}</relation>", String::from_iter(members));
    }

    /// Its bounds, nodes, ways and relations.
    fn sections(&self) -> [String; 4] {
        let ([south, west], [north, east]) = (degrees([-HALF_M, HALF_M]), degrees([HALF_M, -HALF_M]));
        let node = |(id, &spot)| {
            let [lat, lon] = degrees(spot);
            format!("<node id='{id}' lat='{lat:.7}' lon='{lon:.7}'/>\n")
        };
        let way = |(id, (nodes, tags)): (usize, &(Vec<usize>, String))| {
            let nodes = String::from_iter(nodes.iter().map(|node| format!("<nd ref='{node}'/>")));
            format!("<way id='{id}'>{nodes}{}</way>\n", xml_tags(tags))
        };
        [
            format!("<bounds minlat='{south}' minlon='{west}' maxlat='{north}' maxlon='{east}'/>\n"),
            (1..).zip(&self.spots).map(node).collect(),
            (1..).zip(&self.ways).map(way).collect(),
            self.relations.clone(),
        ]
    }

    fn xml(&self) -> String {
        document(&self.sections().concat())
    }

    fn bake(&self) -> Town {
        Town::of(self.xml().as_bytes(), None)
    }

    /// On ground whose height above the sea is `height_m` of each spot.
    fn bake_on(&self, height_m: impl Fn(Spot) -> f64) -> Town {
        Town::of(self.xml().as_bytes(), Some(("N45E005.hgt", &hgt(height_m))))
    }
}

fn document(body: &str) -> String {
    format!("<?xml version='1.0' encoding='UTF-8'?>\n<osm version='0.6'>\n{body}</osm>\n")
}

/// The height at each three seconds of arc of the degree that the maps are in, from the north-west.
fn heights(height_m: impl Fn(Spot) -> f64) -> Vec<i16> {
    let spot = |number: i32| [f64::from(number % 1201 - 600) * LON_M, f64::from(number / 1201 - 600) * LAT_M];
    (0..1201 * 1201).map(|number| height_m(spot(number).map(|own| own / 1200.0)).clamp(0.0, 4000.0) as i16).collect()
}

fn hgt(height_m: impl Fn(Spot) -> f64) -> Vec<u8> {
    heights(height_m).into_iter().flat_map(i16::to_be_bytes).collect()
}

struct Town {
    pack: Arc<Pack>,
    solid: Sim,
    survey: Survey,
    folder: tempfile::TempDir,
}

fn bake_in(folder: &Path, map: &[u8], terrain: Option<(&str, &[u8])>) -> anyhow::Result<Pack> {
    terrain.into_iter().for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes).unwrap());
    bake_with(folder, map, Recipe { terrain: Vec::from_iter(terrain.map(|own| own.0.into())), ..Recipe::default() })
}

fn bake_with(folder: &Path, map: &[u8], recipe: Recipe) -> anyhow::Result<Pack> {
    std::fs::write(folder.join("map"), map).unwrap();
    let recipe = Recipe { osm: Some("map".into()), folder: folder.into(), ..recipe };
    keyhole::cli::bake_file(&recipe, &folder.join("town.pack"), |_, _| ControlFlow::Continue(()))?;
    keyhole::platform::open_pack(folder.join("town.pack"))
}

impl Town {
    fn of(map: &[u8], terrain: Option<(&str, &[u8])>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::new(bake_in(folder.path(), map, terrain).unwrap(), folder)
    }

    fn new(pack: Pack, folder: tempfile::TempDir) -> Self {
        let pack = Arc::new(pack);
        Self { solid: solid_city(&pack), survey: pack.metadata().unwrap().survey.unwrap(), pack, folder }
    }

    /// The height of the first thing under `from_m`.
    fn under_m(&self, [x, z]: Spot, from_m: f64) -> f64 {
        const RADIUS_M: f64 = 0.02;
        let share = self.solid.clear_share(DVec3::new(x, from_m, z), DVec3::new(x, -20.0, z), RADIUS_M as f32);
        from_m - (from_m + 20.0) * share - RADIUS_M
    }

    fn top_m(&self, spot: Spot) -> f64 {
        self.under_m(spot, 300.0)
    }

    #[track_caller]
    fn assert_top(&self, spot: Spot, top_m: f64) {
        assert!((self.top_m(spot) - top_m).abs() < 0.3, "the top at {spot:?} is {}, not {top_m}", self.top_m(spot));
    }

    fn is_water(&self, spot: Spot) -> bool {
        self.top_m(spot) < SEA_LEVEL_M
    }

    /// Whether a ball as wide as a car can go from one spot to the other at this height.
    fn is_open(&self, ends: [Spot; 2], y: f64) -> bool {
        let [from, to] = ends.map(|spot| keyhole::space::lifted(DVec2::from(spot), y));
        self.solid.clear_share(from, to, 0.9) == 1.0
    }
}
