//! What a way's tags say of it as a road, a railway, a path, a runway or a stream.

use crate::city::osm::tags::Tags;
use crate::pack::{Road, RoadKind};

const LANE_M: f64 = Road::LANE_M;
/// The width of a row of parked cars.
pub const PARKING_M: f64 = 2.1;

/// Where two overlap, the earlier shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Surface {
    Road,
    Runway,
    Railway,
    Path,
    Stream,
}

#[derive(Clone, Debug)]
pub struct Class {
    pub surface: Surface,
    /// For what cars use.
    pub kind: Option<RoadKind>,
    pub name: Option<String>,
    /// From the centre line to the edge of the lanes, and then the widths of what lies beside them.
    pub half_m: f64,
    pub parking_m: f64,
    pub pavement_m: f64,
    pub lanes: u32,
    pub is_one_way: bool,
    /// It runs against the order of its nodes.
    pub is_reversed: bool,
    pub is_bridge: bool,
    pub is_tunnel: bool,
    pub layer: i32,
}

impl Class {
    /// `None` for a way that is none of these, and an error with the reason for one that is not built.
    pub fn of(tags: &Tags) -> Option<Result<Self, &'static str>> {
        use RoadKind::*;
        let width_m = |usual_m: f64| tags.length_m("width").unwrap_or(usual_m).clamp(usual_m / 3.0, usual_m * 2.0);
        let class = match (tags.get("highway"), tags.get("railway"), tags.get("aeroway"), tags.get("waterway")) {
            ("motorway" | "motorway_link", ..) => Self::road(tags, Motorway),
            ("trunk" | "trunk_link" | "primary" | "primary_link" | "secondary" | "secondary_link", ..) => {
                Self::road(tags, Avenue)
            }
            (
                "tertiary" | "tertiary_link" | "residential" | "unclassified" | "living_street" | "road" | "busway",
                ..,
            ) => Self::road(tags, Street),
            ("service" | "raceway", ..) => Self::road(tags, Alley),
            ("pedestrian", ..) => Self::strip(tags, Surface::Path, width_m(5.0)),
            ("track", ..) => Self::strip(tags, Surface::Path, width_m(3.0)),
            ("footway" | "path" | "cycleway" | "bridleway" | "steps", ..) => {
                Self::strip(tags, Surface::Path, width_m(2.2))
            }
            (_, "rail" | "light_rail" | "narrow_gauge" | "subway" | "preserved" | "disused", ..) => {
                Self::strip(tags, Surface::Railway, 4.2)
            }
            (.., "runway", _) => Self::strip(tags, Surface::Runway, width_m(40.0)),
            (.., "taxiway", _) => Self::strip(tags, Surface::Runway, width_m(15.0)),
            (.., "river" | "canal") => Self::strip(tags, Surface::Stream, width_m(10.0)),
            (.., "stream") => Self::strip(tags, Surface::Stream, width_m(2.0)),
            ("", ..) => return None,
            _ => return Some(Err("of a kind that is not built")),
        };
        Some(match class.surface {
            _ if tags.is_underground() && class.is_busy() && !tags.has("area") => Ok(class.underground()),
            _ if tags.is_underground() => Err("in tunnels with no traffic"),
            Surface::Stream if tags.is_mostly_dry() => return None,
            _ if tags.has("area") => return None,
            Surface::Path if matches!(tags.get("footway"), "sidewalk" | "crossing") => {
                Err("that are a road's pavement or crossing")
            }
            Surface::Path | Surface::Stream if class.is_bridge || class.layer < 0 && class.surface == Surface::Path => {
                Err("that are paths above or below ground")
            }
            _ => Ok(class),
        })
    }

    fn strip(tags: &Tags, surface: Surface, width_m: f64) -> Self {
        let is_bridge = tags.has("bridge");
        Self {
            surface,
            kind: None,
            name: tags.name().filter(|_| surface != Surface::Railway),
            half_m: width_m / 2.0,
            parking_m: 0.0,
            pavement_m: 0.0,
            lanes: 0,
            is_one_way: false,
            is_reversed: false,
            is_bridge,
            is_tunnel: false,
            layer: tags.layer().unwrap_or(0).max(if is_bridge { 1 } else { -5 }),
        }
    }

    pub fn road(tags: &Tags, kind: RoadKind) -> Self {
        let is_ring = matches!(tags.get("junction"), "roundabout" | "circular");
        let is_one_way = match tags.get("oneway") {
            "yes" | "true" | "1" | "-1" | "reverse" => true,
            "no" => false,
            _ => is_ring || kind == RoadKind::Motorway,
        };
        let is_minor = tags.get("highway").ends_with("_link") || matches!(kind, RoadKind::Street | RoadKind::Alley);
        let lanes = tags.count("lanes").map_or(if is_one_way && is_minor { 1 } else { 2 }, |lanes| lanes as u32);
        let lanes = lanes.clamp(if is_one_way { 1 } else { 2 }, 6);
        let half_m = match kind {
            RoadKind::Alley => 2.2,
            _ => (f64::from(lanes) * LANE_M / 2.0).max(if is_ring { 3.0 } else { 2.1 }) + 0.3,
        };
        let is_fast = kind == RoadKind::Motorway || tags.get("highway").starts_with("trunk");
        let has_pavement = !is_fast && kind != RoadKind::Alley && !matches!(tags.get("sidewalk"), "no" | "none");
        let has_parking = tags.get("highway") == "residential" && !tags.has("bridge") && !is_ring;
        Self {
            // Traffic keeps out of alleys.
            kind: Some(if tags.is_closed_to_cars() { RoadKind::Alley } else { kind }),
            parking_m: if has_parking { PARKING_M } else { 0.0 },
            pavement_m: if has_pavement { 2.4 } else { 0.0 },
            lanes,
            is_one_way,
            is_reversed: matches!(tags.get("oneway"), "-1" | "reverse"),
            ..Self::strip(tags, Surface::Road, 2.0 * half_m)
        }
    }

    fn underground(self) -> Self {
        Self { is_tunnel: true, is_bridge: false, layer: self.layer.min(-1), parking_m: 0.0, pavement_m: 0.0, ..self }
    }

    /// Maps seldom give widths, so a road gives up its parking, and then its lanes, to fit between its buildings.
    pub fn fit_within(&mut self, clear_m: f64) {
        if clear_m < self.half_m + self.parking_m + 1.8 {
            self.parking_m = 0.0;
        }
        let least_m = if self.is_one_way { 2.0 } else { 2.6 };
        if clear_m - 1.0 < self.half_m {
            self.half_m = (clear_m - 1.0).max(least_m).min(self.half_m);
            self.lanes = ((2.0 * self.half_m / LANE_M) as u32).min(self.lanes);
        }
    }

    /// From the centre line to the kerb.
    pub fn kerb_m(&self) -> f64 {
        self.half_m + self.parking_m
    }

    /// From the centre line to the edge of a deck, or to the wall of a tunnel or a cutting.
    pub fn edge_m(&self) -> f64 {
        self.kerb_m() + 0.7
    }

    /// From the centre line to the middle of the lane by the kerb.
    pub fn lane_m(&self) -> f64 {
        if self.is_one_way && self.lanes < 2 { 0.0 } else { (self.half_m - 0.3 - LANE_M / 2.0).max(self.half_m / 2.0) }
    }

    /// Whether it is a road that has traffic.
    pub fn is_busy(&self) -> bool {
        self.kind.is_some_and(|kind| kind != RoadKind::Alley)
    }

    /// Whether vehicles run on it, so that it must be smooth and clear.
    pub fn carries_vehicles(&self) -> bool {
        self.surface <= Surface::Railway
    }

    /// A material that is laid out along it, if it has markings or rails.
    pub fn markings(&self) -> Option<&'static str> {
        match (self.surface, self.lanes, self.is_one_way) {
            (Surface::Railway, ..) => Some("railway"),
            (Surface::Runway, ..) => Some("airstrip"),
            _ if !self.is_busy() => None,
            (_, 2, _) => Some("lanes_2"),
            (_, 3, _) => Some("lanes_3"),
            (_, 4 | 5, true) => Some("lanes_4"),
            (_, 4 | 5, false) => Some("lanes_2_and_2"),
            (_, 6, _) => Some("lanes_3_and_3"),
            _ => None,
        }
    }
}
