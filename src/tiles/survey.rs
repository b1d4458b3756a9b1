//! Going through all of a set: what it holds, what is broken, and what its owner should change.

use super::advice::{Advice, Adviser, Measured};
use super::content::{Content, Decoder};
use super::files::{self, Files, Missing, Name, is_tileset};
use super::implicit::{Cell, Subtree, Tiling};
use super::measures::Measures;
use super::tileset::{DEPTH_MAX, Tile, TileJson, Tileset};
use anyhow::{Result, bail, ensure};
use serde::Serialize;
use std::collections::HashMap;
use std::rc::Rc;

const TILES_MAX: u64 = 2_000_000;
const FAULTY_FILES_MAX: usize = 10_000;

#[derive(Serialize)]
pub struct Damage {
    pub file: String,
    pub reason: String,
}

#[derive(Default, Serialize)]
pub struct Survey {
    pub tiles: u64,
    /// Those that name any file but a tileset, whether or not it can be read.
    pub tiles_with_content: u64,
    /// These three count each file once.
    pub triangles: u64,
    pub points: u64,
    pub content_bytes: u64,
    /// How many levels of tiles there are.
    pub depth: usize,
    pub missing: Vec<String>,
    pub damaged: Vec<Damage>,
    pub advice: Vec<Advice>,
}

/// What a file has turned out to be.
#[derive(Clone)]
enum Known {
    Tileset(Rc<Tileset>),
    /// It is not read again for another tile.
    Content,
    Faulty,
}

/// The nearest content at or under a tile, with the bounds of all that there is.
#[derive(Default)]
struct Found {
    measures: Measures,
    bytes: u64,
}

impl Found {
    fn unknown() -> Self {
        let mut own = Self::default();
        own.measures.is_partial = true;
        own
    }

    fn add(&mut self, other: Self) {
        self.measures.add(other.measures);
        self.bytes += other.bytes;
    }
}

struct Walk<'a> {
    files: &'a dyn Files,
    survey: Survey,
    adviser: Adviser,
    /// It is only ever looked up.
    known: HashMap<Name, Known>,
    /// The tilesets that lead to the tile in hand.
    trail: Vec<Name>,
}

impl Survey {
    /// It fails for the root, a cycle or a limit. Any other fault is listed.
    pub fn of(files: &dyn Files) -> Result<Self> {
        let (survey, adviser, known, trail) = Default::default();
        let (mut walk, name) = (Walk { files, survey, adviser, known, trail }, Name::default());
        let tileset = Tileset::parse(&files::read(files, &name)?.0)?;
        walk.tileset(&name, &tileset, None, 1)?;
        Ok(Self { advice: walk.adviser.finish(), ..walk.survey })
    }
}

impl Walk<'_> {
    fn note_fault(&mut self, name: &Name, error: &anyhow::Error) -> Result<()> {
        let Survey { missing, damaged, .. } = &mut self.survey;
        match self.known.insert(name.clone(), Known::Faulty) {
            Some(Known::Faulty) => {}
            // It has no context, unless what is missing is a file that this one names.
            _ if error.chain().next().is_some_and(|own| own.is::<Missing>()) => missing.push(name.to_string()),
            _ => damaged.push(Damage { file: name.to_string(), reason: format!("{error:#}") }),
        }
        let is_within = missing.len() + damaged.len() <= FAULTY_FILES_MAX;
        ensure!(
            is_within,
            "more than {FAULTY_FILES_MAX} of its files are missing or damaged, such as {name}: {error:#}"
        );
        Ok(())
    }

    fn tileset(&mut self, name: &Name, tileset: &Tileset, holder: Option<&Tile>, depth: usize) -> Result<Found> {
        if self.trail.contains(name) {
            bail!("its tilesets form a cycle: {name} leads back to itself");
        }
        self.trail.push(name.clone());
        let found = self.listed(name, &tileset.root, &tileset.root_tile(holder)?, depth);
        self.trail.pop();
        found
    }

    fn listed(&mut self, file: &Name, json: &TileJson, tile: &Tile, depth: usize) -> Result<Found> {
        if let Some(tiling) = json.tiling() {
            return self.implicit(
                &Tiling::new(tiling, file, *tile, json.contents(file))?,
                None,
                Cell::default(),
                depth,
            );
        }
        let mut finer = Found::default();
        self.count(depth)?;
        for child in json.children.iter().flatten() {
            finer.add(self.listed(file, child, &child.under(tile), depth + 1)?);
        }
        self.tile(tile, &json.contents(file), finer, false, depth)
    }

    fn implicit(&mut self, tiling: &Tiling, above: Option<&Subtree>, cell: Cell, depth: usize) -> Result<Found> {
        self.count(depth)?;
        let own = match tiling.subtree_at(cell).map(|name| (Subtree::read(self.files, &name), name)) {
            Some((Err(error), name)) => return self.note_fault(&name, &error).map(|()| Found::unknown()),
            own => own.and_then(|own| own.0.ok()),
        };
        let (subtree, mut finer) = (own.as_ref().or(above).expect("one begins at the root"), Found::default());
        for child in tiling.children(subtree, cell) {
            finer.add(self.implicit(tiling, Some(subtree), child, depth + 1)?);
        }
        self.tile(&tiling.tile(cell), &tiling.contents(subtree, cell), finer, true, depth)
    }

    fn count(&mut self, depth: usize) -> Result<()> {
        (self.survey.tiles, self.survey.depth) = (self.survey.tiles + 1, self.survey.depth.max(depth));
        ensure!(self.survey.tiles <= TILES_MAX, "it has more tiles than the limit of {TILES_MAX}");
        ensure!(depth <= DEPTH_MAX, "it has more levels than the limit of {DEPTH_MAX}");
        Ok(())
    }

    /// Reads a file for the first time. If it is content, it is added to `contents`.
    fn open(&mut self, name: &Name, tile: &Tile, contents: &mut Vec<Content>) -> Result<(Known, u64)> {
        let (bytes, stored_bytes) = files::read(self.files, name)?;
        if is_tileset(&bytes) {
            return Ok((Known::Tileset(Rc::new(Tileset::parse(&bytes)?)), 0));
        }
        let content = Decoder { files: self.files, name, tile, reads_images: true }.decode(&bytes)?;
        self.survey.triangles = self.survey.triangles.saturating_add(content.stored_triangles);
        self.survey.points += content.stored_points;
        self.survey.content_bytes += stored_bytes as u64;
        self.adviser.look_at_file(name, stored_bytes as u64);
        contents.push(content);
        Ok((Known::Content, stored_bytes as u64))
    }

    /// `finer` is what its children have.
    fn tile(
        &mut self,
        tile: &Tile,
        names: &[Name],
        mut finer: Found,
        is_implicit: bool,
        depth: usize,
    ) -> Result<Found> {
        let (mut contents, mut own_names, mut bytes) = (Vec::new(), Vec::new(), 0);
        for name in names {
            let opened = self.known.get(name).map(|known| Ok((known.clone(), 0)));
            let (known, stored_bytes) = opened
                .unwrap_or_else(|| self.open(name, tile, &mut contents))
                .or_else(|error| self.note_fault(name, &error).map(|()| (Known::Faulty, 0)))?;
            self.known.insert(name.clone(), known.clone());
            bytes += stored_bytes;
            match known {
                Known::Tileset(tileset) => finer.add(self.tileset(name, &tileset, Some(tile), depth + 1)?),
                Known::Faulty if name.path().ends_with(".json") => finer.add(Found::unknown()),
                _ => own_names.push(name),
            }
        }
        let Some(name) = own_names.first() else { return Ok(finer) };
        self.survey.tiles_with_content += 1;
        let mut own = Measures::of(&contents);
        own.is_partial |= contents.len() < own_names.len();
        let (Found { measures: finer, bytes: finer_bytes }, contents) = (&finer, &*contents);
        let measured = Measured { name, tile, contents, own: &own, finer, finer_bytes: *finer_bytes, is_implicit };
        self.adviser.look_at_tile(&measured);
        own.include(finer.bounds);
        Ok(Found { measures: own, bytes })
    }
}
