//! The player's own files: those that the game keeps, and those that it hands over.

use super::interrupt::uninterrupted;
use crate::text;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

pub use text::Lock;

fn folders() -> Option<directories::ProjectDirs> {
    directories::ProjectDirs::from("", "", "keyhole")
}

pub fn data_file(name: &str) -> Option<PathBuf> {
    Some(folders()?.data_dir().join(name))
}

pub fn cache_file(name: &str) -> Option<PathBuf> {
    Some(folders()?.cache_dir().join(name))
}

pub fn config_file(name: &str) -> Option<PathBuf> {
    Some(folders()?.config_dir().join(name))
}

/// Like [`text::load`], but `None` if there is no such file.
pub fn load<T>(kind: &str, path: &Path, build: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
    path.exists().then(|| text::load(kind, path, build)).transpose()
}

pub fn replace(path: &Path, text: &str) -> Result<()> {
    Ok(uninterrupted(|| text::replace_file(path, text.as_bytes()))?)
}

/// The first of `stem-1`, `stem-2` and so on that does not exist in the current folder.
pub fn fresh_path(stem: &str, extension: &str) -> PathBuf {
    let path = (1..).map(|number| PathBuf::from(format!("{stem}-{number}{extension}"))).find(|path| !path.exists());
    path.and_then(|path| std::path::absolute(path).ok()).unwrap_or_else(|| stem.into())
}

/// Gives the player a file at a [`fresh_path`].
pub fn hand_over(path: &Path, bytes: &[u8]) -> Result<()> {
    uninterrupted(|| text::replace_file(path, bytes)).with_context(|| format!("cannot write {}", path.display()))
}
