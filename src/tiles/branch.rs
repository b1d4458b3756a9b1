//! A set's tiles as one tree, whichever files list them. Where another file goes on with it, a branch is a link to that.

use super::content::{Content, Decoder};
use super::files::{self, Files, Name, is_tileset};
use super::implicit::{Cell, Subtree, Tiling};
use super::tileset::{DEPTH_MAX, Refine, Tile, TileJson, Tileset};
use crate::space::Bounds;
use anyhow::{Context, Result, ensure};
use glam::DMat4;
use std::sync::{Arc, OnceLock};

/// In what one file lists.
const TILES_MAX: usize = 500_000;
/// A subtree can have millions of tiles, so it is listed this many levels at a time.
const IMPLICIT_LEVELS: u32 = 4;

/// A fault of the whole set, and not of one tile.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

enum Link {
    /// Each may be content or a tileset, which only reading it tells. With none, the branch only groups its children.
    Files(Vec<Name>),
    /// An implicit tile and those under it. One that begins a subtree has none yet.
    Cells(Arc<Tiling>, Option<Arc<Subtree>>, Cell),
}

pub struct Branch {
    /// In the game's space.
    pub bounds: Bounds,
    /// The geometric error of going without it, which is that of the tile that it refines.
    pub error_m: f64,
    pub children: Vec<Arc<Branch>>,
    /// What it was found to list when the set was opened, which then stands in its place.
    pub listed: OnceLock<Option<Arc<Branch>>>,
    tile: Tile,
    link: Link,
    depth: usize,
    /// The tilesets that lead to it.
    trail: Arc<[Name]>,
}

pub enum Opened {
    Content(Vec<Content>),
    /// The branch that takes the place of the link, if there is anything there.
    Listed(Option<Arc<Branch>>),
}

/// What a tile hands down to its children.
#[derive(Clone, Copy)]
struct Inherited {
    bounds: Option<Bounds>,
    error_m: f64,
    depth: usize,
}

/// Makes the branches of one file.
pub(super) struct Lister<'a> {
    world_from_set: &'a DMat4,
    /// For the file's root.
    above: Inherited,
    trail: Arc<[Name]>,
    count: usize,
}

fn is_named_as_tileset(name: &Name) -> bool {
    name.path().ends_with(".json")
}

impl<'a> Lister<'a> {
    pub fn of_root(world_from_set: &'a DMat4) -> Self {
        let above = Inherited { bounds: None, error_m: f64::INFINITY, depth: 0 };
        Self { world_from_set, above, trail: Arc::default(), count: 0 }
    }

    /// With no children yet.
    fn branch(&mut self, tile: &Tile, link: Link, above: Inherited) -> Result<Branch> {
        self.count += 1;
        ensure!(self.count <= TILES_MAX, Refusal(format!("one file lists more tiles than the limit of {TILES_MAX}")));
        ensure!(above.depth < DEPTH_MAX, Refusal(format!("it has more levels than the limit of {DEPTH_MAX}")));
        let own = above.bounds.filter(|_| tile.volume.is_vast());
        let own = own.unwrap_or_else(|| tile.volume.bounds(self.world_from_set));
        ensure!(own.min.is_finite() && own.max.is_finite(), "a tile's bounds are too large to be numbers");
        // The box round a sphere, or round a box that is turned, reaches past its parent's where its content does not.
        let parent = above.bounds.filter(|parent| parent.distance(own.min.midpoint(own.max)) == 0.0);
        let bounds = parent.map_or(own, |parent| Bounds { min: own.min.max(parent.min), max: own.max.min(parent.max) });
        let (Inherited { error_m, depth, .. }, trail) = (above, self.trail.clone());
        Ok(Branch { bounds, error_m, children: Vec::new(), listed: OnceLock::new(), tile: *tile, link, depth, trail })
    }

    /// `None` if there is no content at or under it. `children` makes its children, from what they inherit.
    fn tile(
        &mut self,
        tile: &Tile,
        names: Vec<Name>,
        above: Inherited,
        children: impl FnOnce(&mut Self, Inherited) -> Result<Vec<Option<Arc<Branch>>>>,
    ) -> Result<Option<Arc<Branch>>> {
        let mut branch = self.branch(tile, Link::Files(names), above)?;
        // Some sets give an error of zero to a tile that only holds others.
        let is_passed_through = branch.is_group() && tile.error_m == 0.0;
        let error_m = if is_passed_through { above.error_m } else { above.error_m.min(tile.error_m.max(0.0)) };
        let below = Inherited { bounds: Some(branch.bounds), error_m, depth: above.depth + 1 };
        branch.children = children(self, below)?.into_iter().flatten().collect();
        // A link gives way to what it lists, and so cannot have children of its own.
        if !branch.children.is_empty()
            && let Link::Files(names) = &mut branch.link
        {
            let sets = Vec::from_iter(names.extract_if(.., |name| is_named_as_tileset(name)));
            let link = (!sets.is_empty()).then(|| self.branch(tile, Link::Files(sets), above)).transpose()?;
            branch.children.extend(link.map(Arc::new));
        }
        Ok((!branch.is_group() || !branch.children.is_empty()).then(|| Arc::new(branch)))
    }

    fn explicit(&mut self, file: &Name, json: &TileJson, tile: &Tile, above: Inherited) -> Result<Option<Arc<Branch>>> {
        if let Some(tiling) = json.tiling() {
            let link =
                Link::Cells(Tiling::new(tiling, file, *tile, json.contents(file))?.into(), None, Cell::default());
            return Ok(Some(self.branch(tile, link, above)?.into()));
        }
        self.tile(tile, json.contents(file), above, |lister, below| {
            json.children
                .iter()
                .flatten()
                .map(|child| lister.explicit(file, child, &child.under(tile), below))
                .collect()
        })
    }

    /// The tiles from `cell` down to `last_level`, with links to those under them.
    fn implicit(
        &mut self,
        (tiling, subtree): (&Arc<Tiling>, &Arc<Subtree>),
        cell: Cell,
        last_level: u32,
        above: Inherited,
    ) -> Result<Option<Arc<Branch>>> {
        self.tile(&tiling.tile(cell), tiling.contents(subtree, cell), above, |lister, below| {
            let branch = |child: Cell| {
                let own = tiling.subtree_at(child).is_none().then(|| subtree.clone());
                if own.is_some() && child.level <= last_level {
                    return lister.implicit((tiling, subtree), child, last_level, below);
                }
                Ok(Some(lister.branch(&tiling.tile(child), Link::Cells(tiling.clone(), own, child), below)?.into()))
            };
            tiling.children(subtree, cell).into_iter().map(branch).collect()
        })
    }

    pub fn tileset(&mut self, name: &Name, tileset: &Tileset, root: &Tile) -> Result<Option<Arc<Branch>>> {
        ensure!(!self.trail.contains(name), Refusal(format!("its tilesets form a cycle: {name} leads back to itself")));
        let trail = self.trail.iter().chain([name]).cloned().collect();
        let before = std::mem::replace(&mut self.trail, trail);
        let listed = self.explicit(name, &tileset.root, root, self.above);
        self.trail = before;
        listed
    }
}

impl Branch {
    /// Whether it has nothing to read.
    pub fn is_group(&self) -> bool {
        matches!(&self.link, Link::Files(names) if names.is_empty())
    }

    /// Whether reading it will most likely list more tiles.
    pub fn is_link(&self) -> bool {
        match &self.link {
            Link::Files(names) => names.iter().any(is_named_as_tileset),
            Link::Cells(..) => true,
        }
    }

    /// Whether its children take its place.
    pub fn is_replaced(&self) -> bool {
        self.tile.refine == Refine::Replace
    }

    /// The geometric error that is left with it, and without its children.
    pub fn own_error_m(&self) -> f64 {
        self.tile.error_m
    }

    /// Its first file.
    pub fn name(&self) -> Name {
        match &self.link {
            Link::Files(names) => names.first().cloned().unwrap_or_default(),
            Link::Cells(tiling, _, cell) => tiling.subtree_file(*cell),
        }
    }

    /// It, or what it is known to list.
    pub fn followed(self: &Arc<Self>) -> Option<&Arc<Self>> {
        self.listed.get().map_or(Some(self), |listed| listed.as_ref()?.followed())
    }

    /// The memory that it and all under it take.
    pub fn bytes(&self) -> u64 {
        let link_bytes = match &self.link {
            Link::Files(names) => names.iter().map(|name| size_of::<Name>() + name.uri().len()).sum(),
            Link::Cells(_, subtree, _) => subtree.as_ref().map_or(0, |own| own.bytes() / Arc::strong_count(own)),
        };
        let under = self.children.iter().chain(self.listed.get().into_iter().flatten());
        (size_of::<Self>() + link_bytes) as u64 + under.map(|own| own.bytes()).sum::<u64>()
    }

    pub(super) fn open(&self, files: &dyn Files, world_from_set: &DMat4, reads_images: bool) -> Result<Opened> {
        let above = Inherited { bounds: Some(self.bounds), error_m: self.error_m, depth: self.depth };
        let mut lister = Lister { world_from_set, above, trail: self.trail.clone(), count: 0 };
        let names = match &self.link {
            Link::Files(names) => names,
            Link::Cells(tiling, known, cell) => {
                let subtree = known.clone().map_or_else(|| Subtree::read(files, &self.name()).map(Arc::new), Ok)?;
                let last_level = cell.level + IMPLICIT_LEVELS - 1;
                return lister.implicit((tiling, &subtree), *cell, last_level, above).map(Opened::Listed);
            }
        };
        lister.above.depth += 1;
        let (mut contents, mut own_names, mut roots) = (Vec::new(), Vec::new(), Vec::new());
        for name in names {
            let mut open = || {
                let (bytes, _) = files::read(files, name)?;
                if is_tileset(&bytes) {
                    let tileset = Tileset::parse(&bytes)?;
                    roots.push(lister.tileset(name, &tileset, &tileset.root_tile(Some(&self.tile))?)?);
                } else {
                    contents.push(Decoder { files, name, tile: &self.tile, reads_images }.decode(&bytes)?);
                    own_names.push(name.clone());
                }
                anyhow::Ok(())
            };
            if names.len() > 1 { open().with_context(|| format!("its content {name}")) } else { open() }?;
        }
        if roots.is_empty() {
            return Ok(Opened::Content(contents));
        }
        // Content that is named beside a tileset is drawn as well as it.
        let own = (!own_names.is_empty()).then(|| lister.branch(&self.tile, Link::Files(own_names), above));
        let mut children = Vec::from_iter(roots.into_iter().flatten().chain(own.transpose()?.map(Arc::new)));
        if children.len() < 2 {
            return Ok(Opened::Listed(children.pop()));
        }
        Ok(Opened::Listed(Some(
            Branch { children, ..lister.branch(&self.tile, Link::Files(Vec::new()), above)? }.into(),
        )))
    }
}
