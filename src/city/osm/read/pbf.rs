//! The PBF format.

use super::{CUT_SHORT, Node, Object, Relation, Visit, Way};
use crate::city::osm::tags::Tags;
use crate::pack::LatLon;
use anyhow::{Context, Result, ensure};
use osmpbf::{BlobDecode, Element, RelMemberType};
use std::fs::File;
use std::io::{BufRead, BufReader};

fn tags<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Tags {
    let mut tags = Tags::default();
    pairs.for_each(|(key, value)| tags.add(key, value));
    tags
}

fn object(element: Element) -> Object {
    match element {
        Element::Node(node) => Object::Node(Node {
            id: node.id(),
            place: LatLon { lat: node.lat(), lon: node.lon() },
            tags: tags(node.tags()),
        }),
        Element::DenseNode(node) => Object::Node(Node {
            id: node.id(),
            place: LatLon { lat: node.lat(), lon: node.lon() },
            tags: tags(node.tags()),
        }),
        Element::Way(way) => Object::Way(Way { id: way.id(), nodes: way.refs().collect(), tags: tags(way.tags()) }),
        Element::Relation(read) => {
            let mut relation = Relation { id: read.id(), tags: tags(read.tags()), ..Relation::default() };
            for member in read.members() {
                match (&member.member_type, member.role().unwrap_or_default()) {
                    (RelMemberType::Way, role) => relation.add_way(member.member_id, role),
                    (RelMemberType::Node, role) => relation.add_node(member.member_id, role),
                    (RelMemberType::Relation, _) => {}
                }
            }
            Object::Relation(relation)
        }
    }
}

/// A file may have its nodes' places on the ways that use them, and leave out the nodes themselves.
fn show(element: Element, visit: Visit) -> Result<()> {
    if let Element::Way(way) = &element {
        for (id, place) in way.refs().zip(way.node_locations()) {
            let place = LatLon { lat: place.lat(), lon: place.lon() };
            visit(Object::Node(Node { id, place, tags: Tags::default() }))?;
        }
    }
    visit(object(element))
}

pub fn each(mut file: BufReader<File>, visit: Visit) -> Result<()> {
    while !file.fill_buf()?.is_empty() {
        let blob = super::blob::read(&mut file)?;
        match blob.decode().ok().context(CUT_SHORT)? {
            BlobDecode::OsmHeader(header) => {
                let has_history = header.required_features().iter().any(|feature| feature == "HistoricalInformation");
                ensure!(!has_history, "it is a history file; make a map of it with `osmium time-filter`");
                if let Some(bounds) = header.bbox() {
                    let corners = [(bounds.bottom, bounds.left), (bounds.top, bounds.right)];
                    visit(Object::Bounds(corners.map(|(lat, lon)| LatLon { lat, lon })))?;
                }
            }
            BlobDecode::OsmData(block) => block.elements().try_for_each(|element| show(element, visit))?,
            BlobDecode::Unknown(_) => {}
        }
    }
    Ok(())
}
