//! The LOD tree as 3D Tiles 1.1: `tileset.json`, and a GLB file for each tile. See docs/models.md.

mod content;
mod glb;

use crate::pack::{Layer, MeshData, Pack, Projection, SEA_LEVEL_M};
use crate::space::{Key, Tile};
use crate::text;
use anyhow::{Context, Result};
use rayon::prelude::*;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

const TILESET: &str = "tileset.json";
const BEGINNING: &str = r#"{"asset":{"version":"1.1","extras":{"generator":"Keyhole""#;

/// A tile is refined when its error spans more pixels than a viewer allows. This is the error, for each metre of
/// distance, that spans the usual 16 pixels of 1,080 in a view of 60°.
const ERROR_PER_M: f64 = 16.0 / 1080.0 * 1.154_700_538;

/// From the backdrop down.
pub fn levels(pack: &Pack) -> impl Iterator<Item = Layer> {
    std::iter::successors(Some(Layer::of(pack.layout.backdrop())), |&level| pack.layout.finer(level))
}

/// So that such a viewer changes level where the game does by radius, with its default settings.
fn geometric_error(pack: &Pack, layer: Layer) -> f64 {
    ERROR_PER_M * pack.layout.finer(layer).map_or(0.0, |finer| finer.default_radii_m()[1])
}

fn file_name(key: Key) -> String {
    format!("{}_{}_{}.glb", Layer::of(key).name(), key.tile.x, key.tile.z)
}

fn is_part_of_an_export(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_tile = || {
        let [z, x, layer] = name.strip_suffix(".glb")?.rsplitn(3, '_').collect::<Vec<_>>().try_into().ok()?;
        Some(Layer::named(layer)?.at(Tile { x: x.parse().ok()?, z: z.parse().ok()? }))
    };
    (name == TILESET || is_tile().is_some()) && text::begins_with(&path.with_file_name(TILESET), BEGINNING)
}

fn tile(pack: &Pack, key: Key) -> Option<Value> {
    let (mut bounds, layer) = (pack.entry(key)?.bounds, Layer::of(key));
    // The export has a surface for the sea, where the pack has only its bed.
    bounds.max.y = bounds.max.y.max(SEA_LEVEL_M);
    let (middle, half) = (bounds.min.midpoint(bounds.max), (bounds.max - bounds.min) / 2.0 + 0.01);
    // A tileset has z up and y north. Viewers turn each file's y-up content to match.
    let volume = [middle.x, -middle.z, middle.y, half.x, 0.0, 0.0, 0.0, half.z, 0.0, 0.0, 0.0, half.y];
    let mut value = json!({
        "boundingVolume": { "box": volume },
        "geometricError": geometric_error(pack, layer),
        "content": { "uri": file_name(key) },
    });
    if let Some((finer, children)) = pack.layout.finer(layer).zip(pack.layout.children(key)) {
        value["children"] = children.tiles().filter_map(|child| tile(pack, finer.at(child))).collect();
    }
    Some(value)
}

fn write(pack: &Pack, folder: &Path, tile_done: impl Fn() + Sync) -> Result<()> {
    let metadata = pack.metadata()?;
    let mut root = tile(pack, pack.layout.backdrop()).context("the pack has no skyline")?;
    root["refine"] = "REPLACE".into();
    if let Some(survey) = &metadata.survey {
        root["transform"] = json!(Projection::new(survey.origin).earth_from_local(survey.datum_m).to_cols_array());
    }
    let mut extras = json!({ "generator": "Keyhole", "world_hash": format!("{:016x}", pack.content_hash) });
    metadata.credit.iter().for_each(|credit| extras["copyright"] = credit.as_str().into());
    let tileset = json!({
        "asset": { "version": "1.1", "extras": extras },
        "geometricError": pack.layout.side_m.max(geometric_error(pack, Layer::of(pack.layout.backdrop()))),
        "root": root,
    });
    std::fs::write(folder.join(TILESET), tileset.to_string())?;
    let keys: Vec<_> = levels(pack).flat_map(|layer| pack.entries(layer)).map(|(key, _)| key).collect();
    keys.par_iter().inspect(|_| tile_done()).try_for_each(|&key| {
        let mesh = pack
            .decompress(key, &pack.read(key)?)
            .and_then(|buffer| MeshData::triangles_of(&pack.drawable(key, buffer)?, &metadata.materials));
        let mesh = mesh.with_context(|| format!("the payload for {} is damaged", file_name(key)))?;
        let glb = content::of_tile(&mesh, &metadata, pack.layout.anchor(key), pack.layout.extent(key))?;
        Ok(std::fs::write(folder.join(file_name(key)), glb)?)
    })
}

/// Writes into a new or empty folder, or over an earlier export, which stays as it is if this fails. Returns the
/// tileset's path.
pub fn export(pack: &Pack, folder: &Path, tile_done: impl Fn() + Sync) -> Result<PathBuf> {
    text::replace_folder(folder, "an export", TILESET, is_part_of_an_export, |staging| write(pack, staging, tile_done))
        .with_context(|| format!("cannot export to {}", folder.display()))?;
    Ok(folder.join(TILESET))
}
