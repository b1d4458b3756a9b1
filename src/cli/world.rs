//! Getting hold of a world: the one that was named, or the default city, baked once into the user's cache folder.

use crate::pack::{FORMAT, Pack, Paging, Recipe};
use crate::platform::{find_world, open_pack_with};
use crate::world::World;
use crate::{city, text};
use anyhow::{Context, Result};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

pub fn default_path() -> Result<PathBuf> {
    let name = format!("city-{FORMAT}-{}.pack", city::GENERATOR);
    crate::platform::storage::cache_file(&name).context("there is no cache folder; name a pack with --world")
}

/// `change` has its say before the recipe is checked, since a model can be inside one size of city and not another.
pub fn load_recipe(path: &Path, change: impl FnOnce(Recipe) -> Recipe) -> Result<Recipe> {
    let folder = path.parent().unwrap_or(path).into();
    text::load("recipe", path, |toml| change(Recipe { folder, ..text::parse(toml)? }).checked())
}

/// [`city::bake`] into a file. If `progress` breaks, nothing is left behind.
pub fn bake_file(recipe: &Recipe, path: &Path, progress: impl FnMut(usize, usize) -> ControlFlow<()>) -> Result<()> {
    let baked = crate::platform::create_pack(path, |file| city::bake(recipe, file, progress));
    baked.with_context(|| format!("cannot bake {}", path.display()))
}

/// A pack or a tileset.
pub fn open_named(path: &Path) -> Result<World> {
    pollster::block_on(World::open(find_world(path, Paging::On)?))
}

/// A pack. `progress` is that of [`city::bake`], and is called only if there is baking to do.
pub fn open(
    named: Option<&Path>,
    paging: Paging,
    progress: impl FnMut(usize, usize) -> ControlFlow<()>,
) -> Result<Pack> {
    if let Some(path) = named {
        return open_pack_with(path, paging);
    }
    let path = default_path()?;
    open_pack_with(&path, paging).or_else(|_| {
        eprintln!("Baking the default city into {}. This happens once.", path.display());
        // The file is this program's own, so one that does not open is simply made again.
        _ = std::fs::remove_file(&path);
        bake_file(&Recipe::default(), &path, progress)?;
        open_pack_with(&path, paging)
    })
}

pub fn baking_bar() -> impl FnMut(usize, usize) -> ControlFlow<()> {
    let mut shown = None;
    move |done, all| {
        let bar = shown.get_or_insert_with(|| crate::lab::bar("baking", all as u64));
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        ControlFlow::Continue(())
    }
}
