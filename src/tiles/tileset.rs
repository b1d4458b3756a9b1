//! A tileset's JSON, with the older spellings that published sets still have.

use super::files::{Name, parse_json};
use super::implicit::TilingJson;
use super::volume::{Volume, VolumeJson, largest_scale};
use anyhow::{Context, Result, ensure};
use glam::DMat4;
use serde::Deserialize;
use serde_json::Value;
use std::f64::consts::FRAC_PI_2;

/// Of levels of tiles.
pub const DEPTH_MAX: usize = 100;
/// How the names begin of the extensions that are supported, or that leave what is drawn as it is.
const HARMLESS: [&str; 6] = [
    "3DTILES_implicit_tiling",
    "3DTILES_multiple_contents",
    "3DTILES_content_gltf",
    "3DTILES_draco_point_compression",
    "3DTILES_metadata",
    "3DTILES_batch_table_hierarchy",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tileset {
    #[serde(default)]
    asset: Asset,
    #[serde(default)]
    extensions_required: Vec<String>,
    pub root: TileJson,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Asset {
    gltf_up_axis: Option<String>,
    #[serde(default)]
    copyright: Value,
    #[serde(default)]
    extras: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TileJson {
    bounding_volume: VolumeJson,
    geometric_error: Option<f64>,
    refine: Option<String>,
    transform: Option<[f64; 16]>,
    content: Option<ContentJson>,
    contents: Vec<ContentJson>,
    pub children: Option<Vec<TileJson>>,
    implicit_tiling: Option<TilingJson>,
    extensions: Extensions,
}

#[derive(Default, Deserialize)]
struct Extensions {
    #[serde(rename = "3DTILES_implicit_tiling")]
    tiling: Option<TilingJson>,
    #[serde(rename = "3DTILES_multiple_contents")]
    multiple: Option<MultipleContents>,
}

#[derive(Deserialize)]
struct MultipleContents {
    #[serde(alias = "content")]
    contents: Vec<ContentJson>,
}

#[derive(Deserialize)]
struct ContentJson {
    uri: Option<String>,
    url: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Refine {
    Add,
    Replace,
}

/// With all that it inherits.
#[derive(Clone, Copy)]
pub struct Tile {
    pub transform: DMat4,
    pub volume: Volume,
    pub error_m: f64,
    pub refine: Refine,
    /// From a glTF file's axes to the tile's.
    pub z_up: DMat4,
}

impl Tileset {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let own: Self = parse_json(bytes).context("it is not a tileset")?;
        let lacking = own.extensions_required.iter().find(|name| !HARMLESS.contains(&name.as_str()));
        ensure!(lacking.is_none(), "it requires {:.80}, which Keyhole does not support", lacking.map_or("", |own| own));
        Ok(own)
    }

    /// Whom it names as its makers. The format has no one place for that, so these are the places that are in use.
    pub fn credits(&self) -> impl Iterator<Item = &str> {
        let Asset { copyright, extras, .. } = &self.asset;
        let listed = extras["cesium"]["credits"].as_array().into_iter().flatten().map(|credit| &credit["html"]);
        let named = ["copyright", "attribution", "credit"].map(|key| &extras[key]);
        [copyright].into_iter().chain(named).chain(listed).filter_map(Value::as_str)
    }

    /// `holder` is the tile that has this set as its content.
    pub fn root_tile(&self, holder: Option<&Tile>) -> Result<Tile> {
        let z_up = match self.asset.gltf_up_axis.as_deref() {
            Some("Z" | "z") => DMat4::IDENTITY,
            Some("X" | "x") => DMat4::from_rotation_y(-FRAC_PI_2),
            _ => DMat4::from_rotation_x(FRAC_PI_2),
        };
        let first = || {
            let (transform, error_m, refine) = (DMat4::IDENTITY, 0.0, Refine::Replace);
            Some(Tile { transform, volume: self.root.bounding_volume.placed(&transform)?, error_m, refine, z_up })
        };
        let parent = holder.copied().or_else(first).context("its root has no box, region or sphere")?;
        Ok(self.root.under(&Tile { z_up, ..parent }))
    }
}

impl TileJson {
    /// One with no bounds has its parent's, and one with no error half of its parent's.
    pub fn under(&self, parent: &Tile) -> Tile {
        let transform = parent.transform * self.transform.map_or(DMat4::IDENTITY, |own| DMat4::from_cols_array(&own));
        let refine = match self.refine.as_deref().map(str::to_uppercase).as_deref() {
            Some("ADD") => Refine::Add,
            Some("REPLACE") => Refine::Replace,
            _ => parent.refine,
        };
        Tile {
            transform,
            volume: self.bounding_volume.placed(&transform).unwrap_or(parent.volume),
            error_m: self.geometric_error.map_or(parent.error_m / 2.0, |own| own * largest_scale(&transform)),
            refine,
            z_up: parent.z_up,
        }
    }

    /// The volumes that hold all its content. Vast ones are looked into, where they only hold others.
    pub fn volumes(&self, own: &Tile) -> Vec<Volume> {
        if !own.volume.is_vast() || !self.contents(&Name::default()).is_empty() {
            return vec![own.volume];
        }
        self.children.iter().flatten().flat_map(|child| child.volumes(&child.under(own))).collect()
    }

    /// In an implicit tree they are templates.
    pub fn contents(&self, file: &Name) -> Vec<Name> {
        let more = self.extensions.multiple.iter().flat_map(|multiple| &multiple.contents);
        let uris = self.content.iter().chain(&self.contents).chain(more);
        let uris = uris.filter_map(|content| content.uri.as_ref().or(content.url.as_ref()));
        uris.filter(|uri| !uri.is_empty()).map(|uri| file.join(uri)).collect()
    }

    pub fn tiling(&self) -> Option<&TilingJson> {
        self.implicit_tiling.as_ref().or(self.extensions.tiling.as_ref())
    }
}
