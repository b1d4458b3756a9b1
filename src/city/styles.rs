//! The materials, district styles and props in `assets`.

use crate::pack::model::{Colour, Model, Part};
use crate::pack::{Cladding, LatLon, Material, Pattern, WorldMetadata};
use crate::text;
use anyhow::Result;
use glam::Vec3;
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct MaterialRow {
    colour: Colour,
    pattern: Pattern,
    cladding: Cladding,
    accent: Colour,
    gloss: f32,
    sizes: [f32; 4],
}

/// A row of the material table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MaterialId(pub u16);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Style {
    pub ground: String,
    pub frontage_m: [f64; 2],
    pub depth_m: [f64; 2],
    pub gap_m: [f64; 2],
    pub setback_m: f64,
    pub floors: [f64; 2],
    pub walls: Vec<String>,
    pub roofs: Vec<String>,
    pub pitched: Vec<String>,
    pub tree_spacing_m: Option<f64>,
}

/// What is built in one part of the world. Where a list is empty, the districts' own is used.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Region {
    boxes: Vec<[f64; 4]>,
    houses: Vec<String>,
    blocks: Vec<String>,
    towers: Vec<String>,
    works: Vec<String>,
    pitched: Vec<String>,
    flat: Vec<String>,
    roof_props: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Districts {
    region: Vec<Region>,
    pub downtown: Style,
    pub midrise: Style,
    pub houses: Style,
    pub warehouses: Style,
    pub park: Style,
    pub tints: BTreeMap<String, Vec<Colour>>,
}

pub struct Styles {
    pub districts: Districts,
    /// What stands on the flat roofs of a real town.
    pub roof_props: Vec<String>,
    pub materials: Vec<Material>,
    material_names: Vec<String>,
    /// Each with its lowest and highest corner.
    props: Vec<(String, Model, [Vec3; 2])>,
}

impl Styles {
    pub fn load() -> Result<Self> {
        let rows: BTreeMap<String, MaterialRow> = text::parse(include_str!("../../assets/materials.toml"))?;
        let props: BTreeMap<String, Vec<Part>> = text::parse(include_str!("../../assets/props.toml"))?;
        let material = |row: &MaterialRow| Material {
            colour: row.colour.linear().into(),
            looks: Material::looks_of(row.pattern, row.cladding),
            accent: row.accent.linear().into(),
            gloss: row.gloss,
            sizes: row.sizes,
        };
        let prop = |(name, parts): (String, Vec<Part>)| {
            let model = Model::of(&parts);
            let extent = model.extent(&model.indices);
            (name, model, extent)
        };
        Ok(Self {
            districts: text::parse(include_str!("../../assets/styles.toml"))?,
            roof_props: ["vent", "vent", "aerial"].map(String::from).into(),
            materials: rows.values().map(material).collect(),
            material_names: rows.into_keys().collect(),
            props: props.into_iter().map(prop).collect(),
        })
    }

    /// Those of a real place.
    pub fn at(place: LatLon) -> Result<Self> {
        let mut styles = Self::load()?;
        let holds = |&[west, south, east, north]: &[f64; 4]| {
            (west..east).contains(&place.lon) && (south..north).contains(&place.lat)
        };
        let Districts { region, downtown, midrise, houses, warehouses, .. } = &mut styles.districts;
        let own = region.iter().find(|own| own.boxes.iter().any(holds)).cloned().unwrap_or_default();
        for (usual, regional) in [
            (&mut houses.walls, &own.houses),
            (&mut midrise.walls, &own.blocks),
            (&mut downtown.walls, &own.towers),
            (&mut warehouses.walls, &own.works),
            (&mut houses.pitched, &own.pitched),
            (&mut midrise.pitched, &own.pitched),
            (&mut midrise.roofs, &own.flat),
            (&mut styles.roof_props, &own.roof_props),
        ] {
            if !regional.is_empty() {
                usual.clone_from(regional);
            }
        }
        Ok(styles)
    }

    pub fn material(&self, name: &str) -> MaterialId {
        let row = self.material_names.binary_search_by(|known| known.as_str().cmp(name));
        MaterialId(row.unwrap_or_else(|_| panic!("assets/materials.toml has no {name}")) as u16)
    }

    pub fn row(&self, material: MaterialId) -> &Material {
        &self.materials[usize::from(material.0)]
    }

    /// A material like `base` in about this colour. Once the table is full, it is the nearest that is there.
    pub fn tinted(&mut self, base: MaterialId, colour: Vec3) -> MaterialId {
        const SAME: f32 = 0.05;
        let wanted = Material { colour: colour.into(), ..*self.row(base) };
        let alike =
            (0..).zip(&self.materials).filter(|(_, row)| (row.looks, row.sizes) == (wanted.looks, wanted.sizes));
        let off = alike.map(|(number, row)| (Vec3::from(row.colour).powf(0.45).distance(colour.powf(0.45)), number));
        let (off, nearest) = off.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or((0.0, base.0));
        if off < SAME || self.materials.len() == WorldMetadata::MATERIALS_MAX {
            return MaterialId(nearest);
        }
        self.materials.push(wanted);
        MaterialId(self.materials.len() as u16 - 1)
    }

    /// The width of a bay and the height of a floor, for a material with windows.
    pub fn bay_and_floor_m(&self, material: MaterialId) -> Option<(f64, f64)> {
        let row = self.row(material);
        row.has_windows().then(|| (row.sizes[0].into(), row.sizes[1].into()))
    }

    pub fn prop(&self, name: &str) -> u32 {
        let row = self.props.binary_search_by(|(known, ..)| known.as_str().cmp(name));
        row.unwrap_or_else(|_| panic!("assets/props.toml has no {name}")) as u32
    }

    pub fn prop_extent(&self, prop: u32) -> [Vec3; 2] {
        self.props[prop as usize].2
    }

    /// Every prop's mesh, and where each one's indices end.
    pub fn prop_meshes(&self) -> (Model, Vec<u32>) {
        let mut model = Model::default();
        let ends = self.props.iter().map(|(_, prop, _)| model.append(prop.clone()).end).collect();
        (model, ends)
    }
}
