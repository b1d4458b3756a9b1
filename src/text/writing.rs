//! Writing among people's files without harm to them, and to what another Keyhole is writing.

use anyhow::{Result, bail, ensure};
use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

/// The sole right to write to a file or a folder. It ends when it is dropped, or when the program does.
///
/// Its hidden file stays behind: were that removed, two programs could each lock a file of that name.
pub struct Lock(File);

impl Lock {
    pub fn on_file(path: &Path) -> Result<Self> {
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        Self::at(&path.with_file_name(format!(".{}.lock", path.file_name().unwrap_or_default().display())))
    }

    pub fn on_folder(folder: &Path) -> Result<Self> {
        Self::at(&folder.join(".keyhole.lock"))
    }

    fn at(path: &Path) -> Result<Self> {
        path.parent().map(std::fs::create_dir_all).transpose()?;
        let file = File::options().create(true).write(true).truncate(false).open(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => bail!("another Keyhole is using it; close that, or choose another name"),
            // Some network file systems have no locks, and are still worth writing to.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(Self(file)),
        }
    }
}

impl Drop for Lock {
    /// Closing is not enough while a child process that is just starting shares the file.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

/// Whether there is a file at `path` that begins with `text`, which is how this program knows its own.
pub fn begins_with(path: &Path, text: &str) -> bool {
    let mut start = vec![0; text.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == text.as_bytes()
}

/// Locks `folder`, and makes it, or empties it if all that it holds is part of an earlier `kind` of output.
pub fn claim_folder(folder: &Path, kind: &str, is_part: impl Fn(&Path) -> bool) -> Result<Lock> {
    ensure!(!folder.is_file(), "it is a file; give the name of a folder");
    std::fs::create_dir_all(folder)?;
    // Looking first leaves no lock file in a folder that is refused.
    earlier_output(folder, kind, &is_part)?;
    let lock = Lock::on_folder(folder)?;
    earlier_output(folder, kind, &is_part)?.iter().try_for_each(std::fs::remove_file)?;
    Ok(lock)
}

fn earlier_output(folder: &Path, kind: &str, is_part: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut earlier = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let (name, path) = entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))?;
        // File managers leave hidden files wherever they have looked.
        if !(name.starts_with('.') && path.is_file()) {
            ensure!(is_part(&path), "it holds {name:?}, which is not part of {kind}; choose a new or empty folder");
            earlier.push(path);
        }
    }
    Ok(earlier)
}

/// A hidden file in the folder of `path`, which is made if need be. It is removed unless it is renamed.
pub fn partial_beside(path: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    tempfile::Builder::new().prefix(".keyhole-").suffix(".partial").make_in(folder, |path| File::create_new(path))
}

/// Writes beside `path` and renames, so that a whole file is there at every moment. A link is followed.
pub fn replace_file(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut partial = partial_beside(&path)?;
    partial.as_file_mut().write_all(bytes)?;
    partial.as_file().sync_all()?;
    partial.persist(&path).map(drop).map_err(|error| error.error)
}
