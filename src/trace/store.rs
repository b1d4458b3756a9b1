//! Where the files of a trace are: in a folder, or in memory. A browser records into memory, and gives that out as a zip.

use super::folder;
use crate::text::{self, Lock};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Cursor, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

type Memory = BTreeMap<String, Vec<u8>>;

/// Is told the trace's path, a file's name, and the bytes that this file has from an offset to its end.
type Backup = fn(&Path, &str, u64, &[u8]);

/// A clone has the same files.
#[derive(Clone)]
pub struct Store {
    /// The folder or the zip.
    pub path: PathBuf,
    memory: Option<Arc<Mutex<Memory>>>,
    backup: Option<Backup>,
}

pub fn is_zip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")) && path.is_file()
}

/// The files may lie in a folder of the zip, as they do when a trace's folder is zipped by hand.
fn unzip(path: &Path) -> Result<Memory> {
    let (mut zip, mut files) =
        (zip::ZipArchive::new(File::open(path)?).context("it is not a whole zip")?, Memory::new());
    for number in 0..zip.len() {
        let file = zip.by_index(number)?;
        let (name, size) = (file.name().rsplit(['/', '\\']).next().unwrap_or_default().to_owned(), file.size());
        let Some(bytes_max) = folder::bytes_max(&name) else { continue };
        ensure!(!files.contains_key(&name), "it holds more than one trace; unpack it, and name their folders");
        let bytes = text::take_at_most(file, size, bytes_max).with_context(|| format!("cannot use its {name}"))?;
        files.insert(name, bytes);
    }
    Ok(files)
}

impl Store {
    pub fn folder(path: &Path) -> Self {
        Self { path: path.into(), memory: None, backup: None }
    }

    /// `path` is only what it is called. Memory goes with its page, so `backup` is shown all that is written.
    pub fn in_memory(path: PathBuf, backup: Backup) -> Self {
        Self { path, memory: Some(Arc::default()), backup: Some(backup) }
    }

    /// Files by their names, as a backup has kept them.
    pub fn holding(files: Memory) -> Self {
        Self { path: PathBuf::new(), memory: Some(Arc::new(files.into())), backup: None }
    }

    /// A trace's folder, or a zip of one.
    pub fn open(path: &Path) -> Result<Self> {
        ensure!(path.is_dir() || is_zip(path), "there is no such folder or zip");
        let memory = is_zip(path).then(|| unzip(path)).transpose()?;
        Ok(Self { path: path.into(), memory: memory.map(|files| Arc::new(files.into())), backup: None })
    }

    pub fn is_in_memory(&self) -> bool {
        self.memory.is_some()
    }

    fn memory(&self) -> Option<MutexGuard<'_, Memory>> {
        Some(self.memory.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Makes it ready for a new trace, and keeps others out while the lock lasts.
    pub fn claim(&self) -> Result<Option<Lock>> {
        self.memory.is_none().then(|| folder::claim(&self.path)).transpose()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.memory().map_or_else(|| self.path.join(name).is_file(), |files| files.contains_key(name))
    }

    pub(super) fn reader(&self, name: &str) -> Result<Box<dyn Read>> {
        if let Some(files) = self.memory() {
            return Ok(Box::new(Cursor::new(files.get(name).context("it is missing")?.clone())));
        }
        let (file, bytes_max) = (File::open(self.path.join(name))?, folder::bytes_max(name).unwrap_or(0));
        ensure!(file.metadata()?.len() <= bytes_max, "{name} is larger than the limit of {} MiB", bytes_max >> 20);
        Ok(Box::new(file))
    }

    pub(super) fn read(&self, name: &str) -> Result<Vec<u8>> {
        text::take_at_most(self.reader(name)?, 0, folder::bytes_max(name).unwrap_or(0))
    }

    /// Half a summary would be taken for a damaged trace, and none for one that was cut short. So it writes all or nothing.
    pub(super) fn write(&self, name: &str, bytes: Vec<u8>) -> std::io::Result<()> {
        self.backup.inspect(|backup| backup(&self.path, name, 0, &bytes));
        match self.memory() {
            Some(mut files) => _ = files.insert(name.into(), bytes),
            None => fs::write(self.path.join(name), bytes).inspect_err(|_| _ = self.remove(name))?,
        }
        Ok(())
    }

    pub(super) fn remove(&self, name: &str) -> std::io::Result<()> {
        match self.memory() {
            Some(mut files) => _ = files.remove(name),
            None => fs::remove_file(self.path.join(name))?,
        }
        Ok(())
    }

    pub(super) fn lines(&self, name: &'static str, beginning: &str) -> std::io::Result<Lines> {
        let file = self.memory.is_none().then(|| File::create(self.path.join(name))).transpose()?;
        let mut lines = Lines { store: self.clone(), name, file, written_bytes: 0, pending: beginning.into() };
        lines.flush().map(|()| lines)
    }

    /// Of what is in memory.
    pub fn zipped(&self) -> Result<Vec<u8>> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in self.memory().iter().flat_map(|files| files.iter()) {
            zip.start_file(name, zip::write::SimpleFileOptions::default().compression_level(Some(1)))?;
            zip.write_all(bytes)?;
        }
        Ok(zip.finish()?.into_inner())
    }
}

/// A file that gets only whole lines, so that it can be read after a kill or a full disk.
pub(super) struct Lines {
    store: Store,
    name: &'static str,
    /// `None` in memory.
    file: Option<File>,
    written_bytes: u64,
    pub pending: Vec<u8>,
}

impl Lines {
    /// Writes what is pending, and then `beginning` over the file's first bytes.
    pub fn finish_with_beginning(mut self, beginning: &str) -> std::io::Result<()> {
        self.flush()?;
        if let Some(mut files) = self.store.memory() {
            files.entry(self.name.into()).or_default().as_mut_slice().write_all(beginning.as_bytes())?;
        }
        self.file.iter_mut().try_for_each(|file| file.rewind().and_then(|()| file.write_all(beginning.as_bytes())))
    }

    pub fn flush(&mut self) -> std::io::Result<()> {
        self.store.backup.inspect(|backup| backup(&self.store.path, self.name, self.written_bytes, &self.pending));
        if let Some(mut files) = self.store.memory() {
            files.entry(self.name.into()).or_default().extend(&self.pending);
        }
        if let Some(file) = &mut self.file {
            // If cutting off half a line fails too, the first error is the one to tell.
            file.write_all(&self.pending).inspect_err(|_| _ = file.set_len(self.written_bytes))?;
        }
        self.written_bytes += self.pending.len() as u64;
        self.pending.clear();
        Ok(())
    }
}
