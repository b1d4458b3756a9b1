//! Packs as files.

use crate::pack::{ByteSource, Pack, Paging, Reading, Split, holds_other_data};
use crate::platform::http;
use anyhow::{Context, Result, bail, ensure};
use pollster::block_on;
use positioned_io::{RandomAccessFile, ReadAt, Size};
use std::fs::File;
use std::io::{BufWriter, Read};
use std::path::{Path, PathBuf};
use tempfile::PersistError;

/// A plain `File` can be read by position too, but on Windows that maps it anew for each read.
struct FileSource(RandomAccessFile);

impl FileSource {
    fn open(path: &Path) -> std::io::Result<Self> {
        RandomAccessFile::open(path).map(Self)
    }
}

impl ByteSource for FileSource {
    fn size(&self) -> std::io::Result<u64> {
        Ok(self.0.size()?.unwrap_or(0))
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Reading<'a> {
        Box::pin(async move { self.0.read_exact_at(offset, into) })
    }
}

/// The list of a pack's pieces, if that is what the file at `path` is.
pub(super) fn split_at(path: &Path) -> Result<Option<Split>> {
    let mut start = Vec::new();
    File::open(path)?.take(Split::BYTES_MAX).read_to_end(&mut start)?;
    Split::parse(&start)
}

struct PieceFiles {
    split: Split,
    /// The file that lists them.
    list: PathBuf,
}

impl ByteSource for PieceFiles {
    fn size(&self) -> std::io::Result<u64> {
        Ok(self.split.bytes)
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Reading<'a> {
        Box::pin(async move {
            for (name, place) in self.split.pieces(offset, into.len())? {
                let (start, end) = (place.start.max(offset), place.end.min(offset + into.len() as u64));
                let part = &mut into[(start - offset) as usize..(end - offset) as usize];
                let file = File::open(self.list.with_file_name(&name));
                let read = file.and_then(|file| positioned_io::ReadAt::read_exact_at(&file, start - place.start, part));
                read.map_err(|error| std::io::Error::other(format!("its piece {name} cannot be read: {error}")))?;
            }
            Ok(())
        })
    }
}

/// With its whole index. `path` may be an `http` or `https` address.
pub fn open_pack(path: impl AsRef<Path>) -> Result<Pack> {
    open_pack_with(path.as_ref(), Paging::Off)
}

pub fn open_pack_with(path: &Path, paging: Paging) -> Result<Pack> {
    let name = crate::text::without_secrets(&path.to_string_lossy());
    let open = || {
        if let Some(address) = path.to_str().filter(|name| http::is_address(name)) {
            return block_on(http::open_pack(address, &name, paging, Default::default()));
        }
        ensure!(path.exists(), "there is no such file; make one with `keyhole bake --out FILE`");
        ensure!(path.is_file(), "it is not a Keyhole pack, and has no tileset.json; make one with `keyhole bake`");
        let source: Box<dyn ByteSource> = match split_at(path)? {
            Some(split) => Box::new(PieceFiles { split, list: path.into() }),
            None => Box::new(FileSource::open(path)?),
        };
        block_on(Pack::open(source, name.clone(), paging))
    };
    open().with_context(|| format!("cannot use the pack {name}"))
}

/// Has `write` fill a file beside `path`, and then renames that. It replaces an earlier pack, but no other file.
pub fn create_pack(path: &Path, write: impl FnOnce(BufWriter<&File>) -> Result<()>) -> Result<()> {
    let path = &crate::text::destination(path)?;
    let is_taken = FileSource::open(path).and_then(|file| block_on(holds_other_data(&file))).unwrap_or(false);
    ensure!(!is_taken, "a file that is not a pack is in the way; choose another name");
    let partial = crate::text::partial_beside(path)?;
    let fill = || write(BufWriter::new(partial.as_file())).and_then(|()| Ok(partial.as_file().sync_all()?));
    super::interrupt::with_cleanup(|| _ = std::fs::remove_file(partial.path()), fill)?;
    let Err(PersistError { error, file }) = partial.persist(path) else { return Ok(()) };
    // On Windows a pack cannot be replaced while a game has it open, and the bake may have taken minutes.
    let mut spares = (1..).map(|number| path.with_added_extension(format!("new-{number}")));
    let spare = spares.find(|spare| !spare.exists()).expect("the numbers do not end");
    let kept = file.persist_noclobber(&spare).map(|_| spare).or_else(|failed| failed.file.keep().map(|kept| kept.1))?;
    bail!(
        "it cannot be replaced ({error}). The new pack is {}: close whatever is using the old one, and rename that",
        kept.display()
    )
}
