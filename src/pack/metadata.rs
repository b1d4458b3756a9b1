//! The payload of `atlas`: what is known about the whole city at all times.

use super::model::{Model, ModelVertex};
use super::{AlignedBuffer, Layer, MapFormat, Road, RoadList, SEA_LEVEL_M, SunkenRoad, Survey};
use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable, cast_slice};
use glam::{DVec2, DVec3, Vec3};
use serde::{Deserialize, Serialize};

/// The numbers are those of shaders/materials.wgsl.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pattern {
    #[default]
    Plain,
    Mottled,
    Stripes,
    Windows,
    Shops,
    Road,
    Crossing,
    Runway,
    Helipad,
    Wild,
    Painted,
    Lamp,
}

/// What a facade's wall shows from near. The numbers are those of shaders/facades.wgsl.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cladding {
    #[default]
    Render,
    Brick,
    Stone,
    Boards,
    /// Render, with shutters beside each window.
    Shutters,
}

/// One row of the table that every vertex names a row of.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Material {
    /// Linear.
    pub colour: [f32; 3],
    /// A [`Pattern`], and from bit 4 a [`Cladding`].
    pub looks: u32,
    /// Linear: the glass of a facade, the paint on a road.
    pub accent: [f32; 3],
    pub gloss: f32,
    /// Their meaning depends on the pattern; see assets/materials.toml.
    pub sizes: [f32; 4],
}

impl Material {
    pub fn looks_of(pattern: Pattern, cladding: Cladding) -> u32 {
        pattern as u32 | (cladding as u32) << 4
    }

    pub fn has(&self, pattern: Pattern) -> bool {
        self.looks & 15 == pattern as u32
    }

    pub fn has_windows(&self) -> bool {
        self.has(Pattern::Windows) || self.has(Pattern::Shops)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Place {
    pub name: String,
    /// On the surface, for a place that has one.
    pub position: DVec3,
    pub heading_deg: f64,
    /// The map has no such thing, so this is only a road for routes to start on.
    #[serde(default)]
    pub is_stand_in: bool,
}

/// While a player is within `radius_m` of `centre`, the tiles within `pin_radius_m` of `pin_centre` are pinned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trigger {
    pub name: String,
    pub centre: DVec3,
    pub radius_m: f64,
    pub pin_centre: DVec3,
    pub pin_radius_m: f64,
}

#[derive(Serialize, Deserialize)]
struct Names {
    places: Vec<Place>,
    triggers: Vec<Trigger>,
    picture_corner: DVec2,
    picture_side_m: f64,
    survey: Option<Survey>,
    stand_in_prop: Option<u32>,
    #[serde(default)]
    map_formats: Vec<MapFormat>,
    #[serde(default)]
    sunken_roads: Vec<SunkenRoad>,
    #[serde(default)]
    banned_turns: Vec<[u32; 2]>,
}

#[derive(Clone, Debug, Default)]
pub struct WorldMetadata {
    pub nodes: Vec<Vec3>,
    pub roads: RoadList,
    pub sunken_roads: Vec<SunkenRoad>,
    /// From one road into another, in order. Each is twice its number, and one more if it is driven from its second end.
    pub banned_turns: Vec<[u32; 2]>,
    pub places: Vec<Place>,
    pub triggers: Vec<Trigger>,
    pub materials: Vec<Material>,
    /// Every prop's mesh, and where each one's indices end.
    pub props: Model,
    pub prop_ends: Vec<u32>,
    /// The prop that stands in for lamp posts, in a cell whose entities have not arrived. Format 1 has none.
    pub stand_in_prop: Option<u32>,
    /// Those of all the city's ground maps, so that pipelines can be compiled before any has come. Format 1 has none.
    pub map_formats: Vec<MapFormat>,
    /// Where the [picture](super::CityPicture) lies.
    pub picture_corner: DVec2,
    pub picture_side_m: f64,
    /// Only a world that is on the globe has one.
    pub survey: Option<Survey>,
    /// What must be shown wherever the world is.
    pub credit: Option<String>,
    /// Whether it is a tileset's, whose only road runs round it.
    pub lacks_streets: bool,
}

impl WorldMetadata {
    /// The length of the table in shaders/city.wgsl.
    pub const MATERIALS_MAX: usize = 256;

    pub fn encode(&self) -> Result<AlignedBuffer> {
        let Self { picture_corner, picture_side_m, .. } = *self;
        let names = Names {
            places: self.places.clone(),
            triggers: self.triggers.clone(),
            picture_corner,
            picture_side_m,
            survey: self.survey.clone(),
            stand_in_prop: self.stand_in_prop,
            map_formats: self.map_formats.clone(),
            sunken_roads: self.sunken_roads.clone(),
            banned_turns: self.banned_turns.clone(),
        };
        Ok(AlignedBuffer::join([
            &serde_json::to_vec(&names)?,
            cast_slice(&self.nodes),
            cast_slice(&self.roads.0),
            cast_slice(&self.materials),
            cast_slice(&self.props.vertices),
            cast_slice(&self.props.indices),
            cast_slice(&self.prop_ends),
        ]))
    }

    pub fn decode(buffer: &AlignedBuffer, format: u32) -> Result<Self> {
        let [names, nodes, roads, materials, vertices, indices, prop_ends] = match format {
            1 => buffer.split().map(|[arrays @ .., _picture]: [_; 8]| arrays)?,
            _ => buffer.split()?,
        };
        let Names {
            places,
            triggers,
            picture_corner,
            picture_side_m,
            survey,
            stand_in_prop,
            map_formats,
            sunken_roads,
            banned_turns,
        } = serde_json::from_slice(buffer.array(&names)?)?;
        let metadata = Self {
            nodes: buffer.array(&nodes)?.to_vec(),
            roads: match format {
                1 => super::format_1::roads(buffer.array(&roads)?),
                2 => buffer.array::<Road>(&roads)?.iter().copied().collect(),
                _ => RoadList(buffer.array(&roads)?.to_vec()),
            },
            materials: buffer.array(&materials)?.to_vec(),
            props: Model {
                vertices: buffer.array::<ModelVertex>(&vertices)?.to_vec(),
                indices: buffer.array(&indices)?.to_vec(),
            },
            prop_ends: buffer.array(&prop_ends)?.to_vec(),
            map_formats,
            sunken_roads,
            banned_turns,
            places,
            triggers,
            picture_corner,
            picture_side_m,
            credit: survey.as_ref().map(|_| "© OpenStreetMap contributors".into()),
            lacks_streets: false,
            survey,
            stand_in_prop,
        };
        let ends_known =
            metadata.roads.iter().flat_map(|road| road.ends).all(|node| (node as usize) < metadata.nodes.len());
        let placed = metadata.nodes.iter().all(|node| node.abs().cmplt(Vec3::splat(2e4)).all())
            && metadata.roads.iter().all(|road| road.is_sane())
            && metadata.sunken_roads.iter().all(SunkenRoad::is_sane);
        ensure!(ends_known && placed && !metadata.roads.is_empty(), "its roads are broken");
        let props_whole = metadata.prop_ends.is_sorted()
            && metadata.prop_ends.last() == Some(&(metadata.props.indices.len() as u32))
            && metadata.props.indices.iter().all(|&index| (index as usize) < metadata.props.vertices.len());
        let props_sane = metadata.prop_ends.iter().all(|end| end % 3 == 0)
            && metadata.props.vertices.iter().flat_map(|vertex| vertex.position).all(|number| number.abs() < 1e4);
        ensure!(
            props_whole
                && props_sane
                && !metadata.props.vertices.is_empty()
                && metadata.materials.len() <= Self::MATERIALS_MAX,
            "its tables are broken"
        );
        ensure!(
            metadata.map_formats.len() <= Layer::ALL.len() && metadata.map_formats.iter().all(MapFormat::is_sane),
            "its formats of map make no sense"
        );
        Ok(metadata)
    }

    pub fn place(&self, name: &str) -> Result<&Place> {
        crate::text::choose("place", name, self.places.iter().map(|place| (&place.name, place)))
    }

    /// The two ends of a road's centre line.
    pub fn ends(&self, road: &Road) -> [DVec3; 2] {
        [0, 1].map(|end| self.node(road.ends[end]) + road.offsets[end].as_dvec3())
    }

    /// Whether what lies round the world is land, and not sea.
    pub fn is_inland(&self) -> bool {
        self.lacks_streets || self.survey.as_ref().is_some_and(|survey| !survey.has_coast)
    }

    /// Whether `position` is in the water: below the sea's level, and in no tunnel or cutting.
    pub fn is_submerged(&self, position: DVec3) -> bool {
        position.y < SEA_LEVEL_M && !self.sunken_roads.iter().any(|road| road.holds(position))
    }

    pub fn is_in_a_tunnel(&self, position: DVec3) -> bool {
        self.sunken_roads.iter().any(|road| road.is_covered && road.holds(position))
    }

    pub fn node(&self, node: u32) -> DVec3 {
        self.nodes[node as usize].as_dvec3()
    }
}
