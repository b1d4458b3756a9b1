//! Packs as files.

use crate::pack::{ByteSource, Pack, holds_other_data};
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

struct FileSource(File);

impl FileSource {
    fn open(path: &Path) -> std::io::Result<Self> {
        File::open(path).map(Self)
    }
}

impl ByteSource for FileSource {
    fn size(&self) -> std::io::Result<u64> {
        Ok(self.0.metadata()?.len())
    }

    fn read_at(&self, offset: u64, into: &mut [u8]) -> std::io::Result<()> {
        positioned_io::ReadAt::read_exact_at(&self.0, offset, into)
    }
}

pub fn open_pack(path: impl AsRef<Path>) -> Result<Pack> {
    let path = path.as_ref();
    let open = || {
        ensure!(path.exists(), "there is no such file; make one with `keyhole bake --out FILE`");
        ensure!(path.is_file(), "it is not a Keyhole pack; make one with `keyhole bake`");
        Pack::open(Box::new(FileSource::open(path)?), path.display().to_string())
    };
    open().with_context(|| format!("cannot use the pack {}", path.display()))
}

/// Has `write` fill a file beside `path`, and then renames that. It replaces an earlier pack, but no other file.
pub fn create_pack(path: &Path, write: impl FnOnce(BufWriter<&File>) -> Result<()>) -> Result<()> {
    ensure!(!path.is_dir(), "it is a folder; give the name of a file");
    let is_taken = FileSource::open(path).and_then(|file| holds_other_data(&file)).unwrap_or(false);
    ensure!(!is_taken, "a file that is not a pack is in the way; choose another name");
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let partial = tempfile::Builder::new()
        .prefix(".keyhole-")
        .suffix(".partial")
        .make_in(folder, |path| File::create_new(path))?;
    write(BufWriter::new(partial.as_file()))?;
    partial.as_file().sync_all()?;
    partial.persist(path).map_err(|error| error.error)?;
    Ok(())
}
