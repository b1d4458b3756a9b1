//! The player's own files. Those that the game keeps are in local storage, and those that it hands over are downloads.

use super::js;
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The sole right to write to a file, until the page is closed. Without it, writing fails.
pub struct Lock;

impl Lock {
    pub fn on_file(path: &Path) -> Result<Self> {
        js::lock_stored(&path.to_string_lossy());
        Ok(Self)
    }
}

pub fn data_file(name: &str) -> Option<PathBuf> {
    Some(format!("keyhole/{name}").into())
}

pub use data_file as config_file;

/// `None` if there is no such file.
pub fn load<T>(kind: &str, path: &Path, build: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
    let stored = js::read_stored(&path.to_string_lossy()).map_err(js::error);
    let built = stored.and_then(|stored| stored.map(|text| build(&text)).transpose());
    built.with_context(|| format!("cannot use the {kind} {} in this browser's storage", path.display()))
}

pub fn replace(path: &Path, text: &str) -> Result<()> {
    js::write_stored(&path.to_string_lossy(), text).map_err(js::error)
}

pub fn fresh_path(stem: &str, extension: &str) -> PathBuf {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    format!("{stem}-{}{extension}", NEXT.fetch_add(1, Relaxed)).into()
}

/// It is kept until a file called `trace` is handed over. If the page is closed first, the next one offers it.
pub fn keep_trace_part(trace: &Path, file: &str, offset: u64, bytes: &[u8]) {
    js::keep_trace_part(&trace.to_string_lossy(), file, offset as f64, bytes);
}

pub fn hand_over(path: &Path, bytes: &[u8]) -> Result<()> {
    js::download(&path.to_string_lossy(), bytes);
    js::forget_trace(&path.to_string_lossy());
    Ok(())
}
