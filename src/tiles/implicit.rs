//! Implicit quadtrees and octrees, whose subtree files say which tiles there are.

use super::files::{self, Files, Name, is_json, parse_json};
use super::tileset::Tile;
use anyhow::{Context, Result, ensure};
use glam::{DVec3, UVec3};
use serde::Deserialize;
use serde_json::Value;

const LEVELS_MAX: u32 = 32;
/// Of a subtree, as a power of two.
const SUBTREE_TILES_BITS_MAX: u32 = 30;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TilingJson {
    subdivision_scheme: Scheme,
    subtree_levels: u32,
    available_levels: Option<u32>,
    maximum_level: Option<u32>,
    subtrees: Template,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Scheme {
    Quadtree = 2,
    Octree = 3,
}

#[derive(Deserialize)]
struct Template {
    uri: String,
}

/// A tile's place in its tree.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub level: u32,
    at: UVec3,
}

impl Cell {
    pub fn fill(&self, template: &Name) -> Name {
        let values = [("{level}", self.level), ("{x}", self.at.x), ("{y}", self.at.y), ("{z}", self.at.z)];
        let uri = values.iter().fold(template.uri().to_owned(), |uri, (key, own)| uri.replace(key, &own.to_string()));
        Name::default().join(&uri)
    }
}

enum Availability {
    Constant(bool),
    Bits(Vec<u8>),
}

impl Availability {
    fn has(&self, place: u64) -> bool {
        match self {
            Self::Constant(all) => *all,
            Self::Bits(bits) => bits.get(place as usize / 8).is_some_and(|byte| byte >> (place % 8) & 1 == 1),
        }
    }
}

pub struct Subtree {
    tiles: Availability,
    contents: Vec<Availability>,
    children: Availability,
}

impl Subtree {
    pub fn bytes(&self) -> usize {
        let bytes = |own: &Availability| if let Availability::Bits(bits) = own { bits.len() } else { 0 };
        self.contents.iter().chain([&self.tiles, &self.children]).map(bytes).sum()
    }

    pub fn read(files: &dyn Files, name: &Name) -> Result<Self> {
        let (bytes, _) = files::read(files, name)?;
        let split = || {
            let json_bytes = bytemuck::pod_read_unaligned::<u64>(bytes.strip_prefix(b"subt")?.get(4..12)?);
            bytes.get(24..)?.split_at_checked(usize::try_from(json_bytes).ok()?)
        };
        let whole = is_json(&bytes).then_some((&*bytes, &[][..]));
        let (json, own) = whole.or_else(split).context("it is not a subtree, or it is cut short")?;
        let json: Value = parse_json(json).context("it is not a subtree")?;
        let number = |value: &Value| value.as_u64().map(|own| own as usize);
        let availability = |of: &Value| {
            let Some(view) = number(&of["bitstream"]).or(number(&of["bufferView"])) else {
                return Ok(Availability::Constant(of["constant"] == 1));
            };
            let view = &json["bufferViews"][view];
            let uri = json["buffers"][number(&view["buffer"]).unwrap_or(0)]["uri"].as_str().map(|uri| name.join(uri));
            let other = uri.map(|uri| files::read(files, &uri).with_context(|| format!("its buffer {uri}")));
            let other = other.transpose()?;
            let from = other.as_ref().map_or(own, |other| &other.0).get(number(&view["byteOffset"]).unwrap_or(0)..);
            let bits = from.and_then(|from| from.get(..number(&view["byteLength"])?));
            Ok(Availability::Bits(bits.context("a buffer view is past the end of its buffer")?.to_vec()))
        };
        let contents = &json["contentAvailability"];
        let contents = contents.as_array().map_or(std::slice::from_ref(contents), |all| all);
        Ok(Self {
            tiles: availability(&json["tileAvailability"])?,
            contents: contents.iter().map(availability).collect::<Result<_>>()?,
            children: availability(&json["childSubtreeAvailability"])?,
        })
    }
}

pub struct Tiling {
    root: Tile,
    dimensions: u32,
    subtree_levels: u32,
    levels: u32,
    subtrees: Name,
    contents: Vec<Name>,
}

impl Tiling {
    /// `file` is the tileset that has it, and `contents` are templates.
    pub fn new(json: &TilingJson, file: &Name, root: Tile, contents: Vec<Name>) -> Result<Self> {
        let levels = json.available_levels.or(json.maximum_level.map(|last| last.saturating_add(1)));
        let levels = levels.context("its implicit tiling has no availableLevels")?;
        let (dimensions, subtree_levels) = (json.subdivision_scheme as u32, json.subtree_levels);
        ensure!(levels <= LEVELS_MAX, "its implicit tiling has more levels than the limit of {LEVELS_MAX}");
        let most = SUBTREE_TILES_BITS_MAX / dimensions;
        ensure!((1..=most).contains(&subtree_levels), "its subtreeLevels must be from 1 to {most}");
        ensure!(json.subtrees.uri.contains("{level}"), "the URI of its subtrees is no template");
        Ok(Self { root, dimensions, subtree_levels, levels, subtrees: file.join(&json.subtrees.uri), contents })
    }

    /// The file of the subtree that begins at `cell`, if one does.
    pub fn subtree_at(&self, cell: Cell) -> Option<Name> {
        cell.level.is_multiple_of(self.subtree_levels).then(|| self.subtree_file(cell))
    }

    /// The file of the subtree that has `cell`.
    pub fn subtree_file(&self, cell: Cell) -> Name {
        let under = cell.level % self.subtree_levels;
        Cell { level: cell.level - under, at: cell.at >> under }.fill(&self.subtrees)
    }

    pub fn tile(&self, cell: Cell) -> Tile {
        let share = 0.5_f64.powi(cell.level as i32);
        let sides = DVec3::new(share, share, if self.dimensions == 3 { share } else { 1.0 });
        let from = cell.at.as_dvec3() * sides;
        Tile { volume: self.root.volume.part(from, from + sides), error_m: self.root.error_m * share, ..self.root }
    }

    /// Its place in Morton order, among the cells that are `level` levels under one.
    fn morton(&self, cell: Cell, level: u32) -> u64 {
        let bits = (0..level * self.dimensions).map(|bit| (bit, bit % self.dimensions, bit / self.dimensions));
        bits.map(|(bit, axis, shift)| u64::from(cell.at[axis as usize] >> shift & 1) << bit).sum()
    }

    /// Among all the tiles of its subtree.
    fn place(&self, cell: Cell) -> u64 {
        let (level, fan) = (cell.level % self.subtree_levels, 1_u64 << self.dimensions);
        (fan.pow(level) - 1) / (fan - 1) + self.morton(cell, level)
    }

    pub fn contents(&self, subtree: &Subtree, cell: Cell) -> Vec<Name> {
        let there = self.contents.iter().zip(&subtree.contents).filter(|(_, own)| own.has(self.place(cell)));
        there.map(|(template, _)| cell.fill(template)).collect()
    }

    pub fn children(&self, subtree: &Subtree, cell: Cell) -> Vec<Cell> {
        let level = cell.level + 1;
        let corners = (0..1_u32 << self.dimensions).filter(|_| level < self.levels);
        let all = corners.map(|own| Cell { level, at: cell.at * 2 + UVec3::new(own & 1, own >> 1 & 1, own >> 2) });
        let is_there = |&child: &Cell| match level % self.subtree_levels {
            0 => subtree.children.has(self.morton(child, self.subtree_levels)),
            _ => subtree.tiles.has(self.place(child)),
        };
        all.filter(is_there).collect()
    }
}
