//! An OpenStreetMap file as a run of objects, whatever its format.

mod blob;
mod pbf;
mod xml;

use super::tags::Tags;
use crate::pack::LatLon;
use anyhow::{Result, ensure};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

const CUT_SHORT: &str = "it is cut short or damaged; download it again";
const NO_MAP: &str = "it is not an OpenStreetMap file, which is .osm.pbf, or .osm, plain, gzipped or bzipped";

pub enum Object {
    /// The south-west and north-east corners of what the file says that it covers.
    Bounds([LatLon; 2]),
    Node(Node),
    Way(Way),
    Relation(Relation),
}

pub struct Node {
    pub id: i64,
    pub place: LatLon,
    pub tags: Tags,
}

#[derive(Default)]
pub struct Way {
    pub id: i64,
    pub nodes: Vec<i64>,
    pub tags: Tags,
}

#[derive(Default)]
pub struct Relation {
    pub id: i64,
    /// Its members that are ways and have a role in a polygon, each with whether it is an inner one.
    pub ways: Vec<(i64, bool)>,
    /// Those that have a role in a turn.
    pub turn: Turn,
    pub tags: Tags,
}

/// From one way into another, at a node or along the ways between.
#[derive(Default)]
pub struct Turn {
    pub from: Vec<i64>,
    pub via_node: Option<i64>,
    pub via_ways: Vec<i64>,
    pub to: Vec<i64>,
}

impl Relation {
    fn add_way(&mut self, id: i64, role: &str) {
        match role {
            "outer" | "inner" | "" => self.ways.push((id, role == "inner")),
            "from" => self.turn.from.push(id),
            "via" => self.turn.via_ways.push(id),
            "to" => self.turn.to.push(id),
            _ => {}
        }
    }

    fn add_node(&mut self, id: i64, role: &str) {
        self.turn.via_node = (role == "via").then_some(id).or(self.turn.via_node);
    }
}

type Visit<'a> = &'a mut dyn FnMut(Object) -> Result<()>;

/// Shows `visit` every object that has not been deleted. Downloads come with all sorts of names, so the format goes by
/// the first bytes.
pub fn each(path: &Path, mut visit: impl FnMut(Object) -> Result<()>) -> Result<()> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.is_file(), "it is not a file");
    let mut file = BufReader::new(file);
    match file.fill_buf()? {
        [0x1f, 0x8b, ..] => xml::each(BufReader::new(flate2::bufread::MultiGzDecoder::new(file)), &mut visit),
        [b'B', b'Z', b'h', ..] => xml::each(BufReader::new(bzip2::bufread::MultiBzDecoder::new(file)), &mut visit),
        [0, 0, _, _, 0x0a, ..] => pbf::each(file, &mut visit),
        _ => xml::each(file, &mut visit),
    }
}
