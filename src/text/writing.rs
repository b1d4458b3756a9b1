//! Writing among people's files without harm to them, and to what another Keyhole is writing.

use anyhow::{Result, bail, ensure};
use std::fs::{File, TryLockError};
use std::io::{Error, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// What Windows and macOS leave in a folder that they have shown, besides hidden files.
const LITTER: [&str; 5] = ["thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "@eadir"];
/// As many as Linux follows.
const LINKS_MAX: usize = 40;
/// Folders within an output: for what is new until all of it is written, and for what is [`SetAside`].
const STAGING: &str = ".keyhole.partial";
const ASIDE: &str = ".keyhole.earlier";

/// Held while new files take the place of old ones.
static SWAPPING: Mutex<()> = Mutex::new(());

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
    let lock = lock_output(folder, kind, &is_part)?;
    earlier_output(folder, kind, &is_part)?.iter().try_for_each(std::fs::remove_file)?;
    Ok(lock)
}

/// The earlier output of a folder, moved out of the way of a new one. It is removed when this is dropped.
pub struct SetAside(PathBuf);

impl SetAside {
    /// `None` if there is none.
    pub fn from(folder: &Path, kind: &str, is_part: impl Fn(&Path) -> bool) -> Result<Option<Self>> {
        let (_lock, aside) = (lock_output(folder, kind, &is_part)?, folder.join(ASIDE));
        let earlier = earlier_output(folder, kind, &is_part)?;
        _ = std::fs::remove_dir_all(&aside);
        if earlier.is_empty() {
            return Ok(None);
        }
        std::fs::create_dir(&aside)?;
        move_into(&aside, earlier)?;
        Ok(Some(Self(aside)))
    }

    /// Into its folder, which has been claimed.
    pub fn put_back(self, _: Lock) -> std::io::Result<()> {
        move_into(self.0.parent().unwrap_or(&self.0), files_in(&self.0)?)
    }
}

impl Drop for SetAside {
    fn drop(&mut self) {
        _ = std::fs::remove_dir_all(&self.0);
    }
}

fn files_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    folder.read_dir()?.map(|entry| Ok(entry?.path())).collect()
}

fn move_into(folder: &Path, files: Vec<PathBuf>) -> std::io::Result<()> {
    files.iter().try_for_each(|file| std::fs::rename(file, folder.join(file.file_name().unwrap_or_default())))
}

/// For a program that is about to end in the middle of [`replace_folder`]: it leaves the earlier output or the new, whole.
pub fn abandon_replacing(folder: &Path) {
    std::mem::forget(SWAPPING.lock());
    // Files are still being added while it is emptied, so that can take several tries.
    let staging = folder.join(STAGING);
    _ = (0..100).any(|_| std::fs::remove_dir_all(&staging).is_ok() || !staging.exists());
}

/// Like [`claim_folder`], but the earlier output stays until `write` has put all of the new into the folder that it is
/// given. `marker` is the file that `is_part` knows the others by.
pub fn replace_folder(
    folder: &Path,
    kind: &str,
    marker: &str,
    is_part: impl Fn(&Path) -> bool,
    write: impl FnOnce(&Path) -> Result<()>,
) -> Result<()> {
    let (_lock, staging) = (lock_output(folder, kind, &is_part)?, folder.join(STAGING));
    let replace = || {
        // One that was killed has left its own.
        _ = std::fs::remove_dir_all(&staging);
        std::fs::create_dir(&staging)?;
        write(&staging)?;
        let _swapping = SWAPPING.lock();
        let mut stale = earlier_output(folder, kind, &is_part)?;
        stale.retain(|path| !path.file_name().is_some_and(|name| staging.join(name).exists()));
        std::fs::rename(staging.join(marker), folder.join(marker))?;
        move_into(folder, files_in(&staging)?)?;
        Ok(stale.iter().try_for_each(std::fs::remove_file)?)
    };
    let outcome = replace();
    _ = std::fs::remove_dir_all(&staging);
    outcome
}

fn lock_output(folder: &Path, kind: &str, is_part: impl Fn(&Path) -> bool) -> Result<Lock> {
    ensure!(folder.is_dir() || !folder.exists(), "it is a file; give the name of a folder");
    std::fs::create_dir_all(folder)?;
    // Looking first leaves no lock file in a folder that is refused.
    earlier_output(folder, kind, &is_part)?;
    Lock::on_folder(folder)
}

fn earlier_output(folder: &Path, kind: &str, is_part: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut earlier = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let (name, path) = entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))?;
        let is_litter = (name.starts_with('.') && path.is_file())
            || LITTER.contains(&name.to_lowercase().as_str())
            || name.ends_with("Zone.Identifier");
        if !is_litter && ![STAGING, ASIDE].contains(&name.as_str()) {
            let is_own = !path.is_symlink() && is_part(&path);
            ensure!(is_own, "it holds {name:?}, which is not part of {kind}; choose a new or empty folder");
            ensure!(!path.metadata()?.permissions().readonly(), "its {name:?} is read-only; choose another folder");
            earlier.push(path);
        }
    }
    Ok(earlier)
}

/// The file that writing to `path` should make or replace, with links followed. A rename would take the place of
/// anything at all, so what may not be replaced is refused here.
pub fn destination(path: &Path) -> std::io::Result<PathBuf> {
    let refusal = |kind, why| Err(Error::new(kind, why));
    match path.metadata() {
        Ok(file) if file.is_dir() => {
            return refusal(ErrorKind::IsADirectory, "it is a folder; give the name of a file");
        }
        Ok(file) if !file.is_file() => {
            return refusal(ErrorKind::InvalidInput, "it is a device or a pipe; give the name of a file");
        }
        Ok(file) if file.permissions().readonly() => {
            return refusal(ErrorKind::PermissionDenied, "it is read-only; choose another name");
        }
        _ => {}
    }
    // A link may lead to a file that is not there yet.
    let mut path = std::path::absolute(path)?;
    for _ in 0..LINKS_MAX {
        match path.read_link() {
            Ok(target) => path = path.parent().unwrap_or(&path).join(target),
            Err(_) => return Ok(path),
        }
    }
    refusal(ErrorKind::InvalidInput, "it is a link that leads round in a circle")
}

/// A hidden file beside a [`destination`], whose folder is made if need be. It has the permissions of the file that is
/// there. It is removed unless it is renamed.
pub fn partial_beside(path: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let partial = tempfile::Builder::new()
        .prefix(".keyhole-")
        .suffix(".partial")
        .make_in(folder, |path| File::create_new(path))?;
    // Some file systems have no permissions to set.
    _ = path.metadata().and_then(|earlier| partial.as_file().set_permissions(earlier.permissions()));
    Ok(partial)
}

/// Writes beside `path` and renames, so that a whole file is there at every moment.
pub fn replace_file(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let path = destination(path)?;
    let mut partial = partial_beside(&path)?;
    partial.as_file_mut().write_all(bytes)?;
    partial.as_file().sync_all()?;
    partial.persist(&path).map(drop).map_err(|error| error.error)
}
