//! What the land is used for, and so what it is covered with.

use super::tags::Tags;
use crate::city::polygon::{Polygon, Region};
use crate::space::Rect;
use std::collections::BTreeMap;

/// Where two overlap, the earlier shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Square,
    CarPark,
    Pool,
    /// Water that is painted on the ground.
    Pond,
    /// The banks and bed of water that lies at the sea's level.
    Bed,
    Pitch,
    Sand,
    Wood,
    Scrub,
    Grass,
    Park,
    Field,
    Works,
    Gardens,
}

pub struct Cover {
    pub kind: Use,
    pub polygon: Polygon,
}

impl Use {
    pub fn of(tags: &Tags) -> Option<Self> {
        let is_paved_area = tags.has("area") || tags.get("type") == "multipolygon";
        let is_water = tags.get("natural") == "water"
            || matches!(tags.get("landuse"), "reservoir" | "basin")
            || matches!(tags.get("waterway"), "riverbank" | "dock");
        Some(match (tags.get("natural"), tags.get("landuse"), tags.get("leisure")) {
            _ if tags.is_underground() => return None,
            _ if is_water && (tags.has("covered") || tags.get("man_made") == "reservoir_covered") => Self::Grass,
            ("water", ..) if tags.is_mostly_dry() => Self::Sand,
            _ if is_water && tags.is_mostly_dry() => Self::Grass,
            _ if is_water => Self::Pond,
            _ if is_paved_area && tags.has("highway") => Self::Square,
            _ if matches!(tags.get("aeroway"), "apron") => Self::Square,
            _ if tags.get("amenity") == "parking" && matches!(tags.get("parking"), "" | "surface" | "street_side") => {
                Self::CarPark
            }
            (.., "swimming_pool") => Self::Pool,
            (.., "pitch") => Self::Pitch,
            ("beach" | "sand" | "shingle" | "bare_rock", ..)
            | (_, "quarry" | "construction", _)
            | (.., "playground") => Self::Sand,
            ("wood", ..) | (_, "forest" | "orchard", _) => Self::Wood,
            ("scrub" | "heath" | "wetland", ..) | (_, "allotments" | "vineyard", _) => Self::Scrub,
            ("grassland", ..) | (_, "grass" | "meadow" | "recreation_ground", _) | (.., "golf_course") => Self::Grass,
            (_, "cemetery" | "village_green", _) | (.., "park" | "garden" | "common") => Self::Park,
            (_, "farmland", _) => Self::Field,
            (_, "industrial" | "commercial" | "retail" | "railway" | "port" | "garages", _) => Self::Works,
            (_, "residential", _) => Self::Gardens,
            _ => return None,
        })
    }

    pub fn material(self) -> &'static str {
        match self {
            Self::Square => "footway",
            Self::CarPark => "car_park",
            Self::Pool => "pool",
            Self::Pond => "pond",
            Self::Bed => "wild",
            Self::Pitch => "pitch",
            Self::Sand => "path",
            Self::Wood | Self::Scrub => "undergrowth",
            Self::Grass | Self::Park | Self::Gardens => "lawn",
            Self::Field => "field",
            Self::Works => "hardstanding",
        }
    }

    /// The ground that each tree has.
    pub fn area_per_tree_m2(self) -> Option<f64> {
        match self {
            Self::Wood => Some(130.0),
            Self::Park => Some(320.0),
            Self::Scrub | Self::Gardens => Some(600.0),
            _ => None,
        }
    }
}

/// Each use's ground in `area`, in the order that they show.
pub fn within<'a>(covers: impl Iterator<Item = &'a Cover>, area: &Rect) -> BTreeMap<Use, Region> {
    let mut regions = BTreeMap::<_, Region>::new();
    covers.for_each(|cover| regions.entry(cover.kind).or_default().0.extend(cover.polygon.region().within(area).0));
    regions
}
