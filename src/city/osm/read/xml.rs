//! The XML format, with what JOSM, Osmosis and Overpass add to it.

use super::{CUT_SHORT, NO_MAP, Node, Object, Relation, Visit, Way};
use crate::city::osm::tags::Tags;
use crate::pack::LatLon;
use anyhow::{Result, anyhow, bail, ensure};
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Decoder, Reader, XmlVersion};
use std::borrow::Cow;
use std::io::BufRead;
use std::str::FromStr;

struct Attributes<'a>(Vec<(&'a [u8], Cow<'a, str>)>);

impl<'a> Attributes<'a> {
    /// `decoder` has the encoding that the file declares.
    fn of(element: &'a BytesStart, decoder: Decoder) -> Result<Self> {
        let (mut attributes, mut read) = (element.attributes(), Vec::new());
        for own in attributes.with_checks(false) {
            let own = own.map_err(|error| anyhow!("it is damaged: {error}"))?;
            match own.decoded_and_normalized_value(XmlVersion::Implicit1_0, decoder) {
                Ok(value) => read.push((own.key.0, value)),
                Err(error) => bail!(
                    "{:?} in it is not XML in {}, which it claims to be ({error}); save it as UTF-8",
                    String::from_utf8_lossy(&own.value[..own.value.len().min(60)]),
                    decoder.encoding().name()
                ),
            }
        }
        Ok(Self(read))
    }

    fn text(&self, name: &str) -> &str {
        self.0.iter().find(|own| own.0 == name.as_bytes()).map_or("", |own| &own.1)
    }

    fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name).trim().parse().ok()
    }

    fn place(&self, prefix: &str) -> Option<LatLon> {
        Some(LatLon { lat: self.number(&format!("{prefix}lat"))?, lon: self.number(&format!("{prefix}lon"))? })
    }
}

/// What is being read.
#[derive(Default)]
struct Open {
    object: Option<Object>,
    /// A relation's member, which Overpass may give the nodes of.
    member: Option<Way>,
}

impl Open {
    fn begin_object(&mut self, name: &[u8], own: &Attributes) {
        let is_deleted = own.text("action") == "delete" || own.text("visible") == "false";
        self.object = match (name, own.number("id").filter(|_| !is_deleted)) {
            (b"node", Some(id)) => own.place("").map(|place| Object::Node(Node { id, place, tags: Tags::default() })),
            (b"way", Some(id)) => Some(Object::Way(Way { id, ..Way::default() })),
            (b"relation", Some(id)) => Some(Object::Relation(Relation { id, ..Relation::default() })),
            (b"bounds", _) => own.place("min").zip(own.place("max")).map(|corners| Object::Bounds(corners.into())),
            (b"bound", _) => {
                match Vec::from_iter(own.text("box").split(',').filter_map(|number| number.parse().ok()))[..] {
                    [south, west, north, east] => {
                        Some(Object::Bounds([(south, west), (north, east)].map(|(lat, lon)| LatLon { lat, lon })))
                    }
                    _ => None,
                }
            }
            _ => None,
        };
    }

    fn add_child(&mut self, name: &[u8], own: &Attributes, visit: Visit) -> Result<()> {
        match (name, &mut self.object, &mut self.member) {
            (
                b"tag",
                Some(
                    Object::Node(Node { tags, .. })
                    | Object::Way(Way { tags, .. })
                    | Object::Relation(Relation { tags, .. }),
                ),
                _,
            ) => {
                tags.add(own.text("k"), own.text("v"));
            }
            (b"nd", Some(Object::Way(way)), _) | (b"nd", _, Some(way)) => {
                // Overpass's `out geom` puts each node's place here, and in a member gives it no id.
                let place = own.place("");
                let by_place = |place: LatLon| {
                    i64::MIN | (((place.lat + 90.0) * 1e7) as i64) << 32 | ((place.lon + 180.0) * 1e7) as i64
                };
                let id = own.number("ref").or(place.map(by_place)).unwrap_or(i64::MAX);
                way.nodes.push(id);
                place
                    .into_iter()
                    .try_for_each(|place| visit(Object::Node(Node { id, place, tags: Tags::default() })))?;
            }
            (b"member", Some(Object::Relation(relation)), member) => {
                *member =
                    own.number("ref").filter(|_| own.text("type") == "way").map(|id| Way { id, ..Way::default() });
                member.iter().for_each(|way| relation.add_way(way.id, own.text("role")));
                let node = own.number("ref").filter(|_| own.text("type") == "node");
                node.into_iter().for_each(|id| relation.add_node(id, own.text("role")));
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn each(mut input: impl BufRead, visit: Visit) -> Result<()> {
    // The reader decodes only encodings in which `<` is one byte.
    let is_wide = matches!(input.fill_buf(), Ok([0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'<', 0, ..] | [0, b'<', ..]));
    ensure!(!is_wide, "it is UTF-16 text; save it as UTF-8");
    let (mut reader, mut bytes, mut open, mut depth) = (Reader::from_reader(input), Vec::new(), Open::default(), 0);
    let (mut is_whole, mut is_remark) = (false, false);
    reader.config_mut().expand_empty_elements = true;
    loop {
        bytes.clear();
        match reader.read_event_into(&mut bytes) {
            Ok(Event::Start(element)) => {
                match (depth, element.name().0) {
                    (0, name) => ensure!(name == b"osm", NO_MAP),
                    (1, name) => open.begin_object(name, &Attributes::of(&element, reader.decoder())?),
                    (_, name) => open.add_child(name, &Attributes::of(&element, reader.decoder())?, visit)?,
                }
                (depth, is_whole, is_remark) = (depth + 1, false, element.name().0 == b"remark");
            }
            Ok(Event::End(_)) => {
                depth -= 1;
                let member = open.member.take_if(|_| depth == 2).filter(|way| !way.nodes.is_empty()).map(Object::Way);
                member.into_iter().chain(open.object.take_if(|_| depth == 1)).try_for_each(&mut *visit)?;
                (is_whole, is_remark) = (depth == 0, false);
            }
            Ok(Event::Decl(declared)) if declared.encoding().is_some() && declared.encoder().is_none() => {
                bail!("it declares an encoding that is not known; save it as UTF-8");
            }
            Ok(Event::Text(text)) if is_remark && String::from_utf8_lossy(&text).contains("error") => {
                bail!("it is cut short: the server gave up before the end; ask for a smaller area");
            }
            Ok(Event::Eof) if is_whole => return Ok(()),
            Err(quick_xml::Error::Io(_)) => bail!(CUT_SHORT),
            Ok(Event::Eof) | Err(_) => bail!(if depth == 0 && !is_whole { NO_MAP } else { CUT_SHORT }),
            Ok(_) => {}
        }
    }
}
