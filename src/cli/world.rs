//! Getting hold of a city: the one that was named, or the default one, baked once into the user's cache folder.

use crate::city;
use crate::pack::{FORMAT, Pack, Recipe};
use anyhow::{Context, Result};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

fn default_path() -> Result<PathBuf> {
    let folders = directories::ProjectDirs::from("", "", "keyhole")
        .context("there is no cache folder; name a pack with --world")?;
    Ok(folders.cache_dir().join(format!("city-{FORMAT}-{}.pack", city::GENERATOR)))
}

/// `progress` is that of [`city::bake`], and is called only if there is baking to do.
pub fn open(named: Option<&Path>, progress: impl FnMut(usize, usize) -> ControlFlow<()>) -> Result<Pack> {
    if let Some(path) = named {
        return Pack::open(path);
    }
    let path = default_path()?;
    Pack::open(&path).or_else(|_| {
        eprintln!("Baking the default city into {}. This happens once.", path.display());
        // The file is this program's own, so one that does not open is simply made again.
        _ = std::fs::remove_file(&path);
        city::bake(&Recipe::default(), &path, progress)?;
        Pack::open(&path)
    })
}

/// A bar on stderr, which shows only on a terminal.
pub fn bar(doing: &str, length: u64) -> indicatif::ProgressBar {
    let style = indicatif::ProgressStyle::with_template("{msg} {wide_bar} {percent}% {elapsed}")
        .expect("the template is valid");
    indicatif::ProgressBar::new(length)
        .with_style(style)
        .with_message(doing.to_owned())
        .with_finish(indicatif::ProgressFinish::AndClear)
}

pub fn baking_bar() -> impl FnMut(usize, usize) -> ControlFlow<()> {
    let mut shown = None;
    move |done, all| {
        shown.get_or_insert_with(|| bar("baking", all as u64)).set_position(done as u64);
        ControlFlow::Continue(())
    }
}
