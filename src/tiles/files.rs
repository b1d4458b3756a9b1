//! The names of a set's files, and reading them.

use crate::text::{take_at_most, without_secrets};
use anyhow::{Context, Result, ensure};
use std::fmt;

/// For any one file, and for what it unzips to.
pub const BYTES_MAX: u64 = 512 << 20;
const GZIP: &[u8] = &[0x1f, 0x8b];

/// The files of a set, for code that cannot wait. [`read_with`](super::read_with) makes them of a source.
pub trait Files {
    /// Fails with [`Missing`] if there is no such file.
    fn read(&self, name: &Name, bytes_max: u64) -> Result<Vec<u8>>;
}

#[derive(Debug, thiserror::Error)]
#[error("there is no such file")]
pub struct Missing;

/// A URI from the root's folder, or a whole address. The root's own is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name(String);

impl Name {
    pub fn uri(&self) -> &str {
        &self.0
    }

    /// Without its query.
    pub fn path(&self) -> &str {
        self.0.split(['?', '#']).next().unwrap_or_default()
    }

    /// Whether it says which server, or which scheme.
    pub fn is_absolute(&self) -> bool {
        self.0.starts_with("//") || self.0.split(['/', '?']).next().is_some_and(|first| first.contains(':'))
    }

    /// What `uri` names in this file.
    pub fn join(&self, uri: &str) -> Self {
        let other = Self(uri.replace('\\', "/"));
        if other.is_absolute() {
            return other;
        }
        let mut parts = Vec::from_iter(self.path().split('/'));
        // These are the scheme, nothing and the host, or else the nothing before a first slash.
        let mut fixed = if self.is_absolute() { 3 } else { usize::from(self.0.starts_with('/')) };
        parts.pop();
        if other.0.starts_with('/') && self.is_absolute() {
            parts.truncate(fixed);
        } else if other.0.starts_with('/') {
            (parts, fixed) = (vec![""], 1);
        }
        for part in other.path().split('/') {
            match part {
                "" | "." => {}
                ".." if parts.len() > fixed && parts.last() != Some(&"..") => _ = parts.pop(),
                ".." if fixed > 0 => {}
                _ => parts.push(part),
            }
        }
        Self(parts.join("/") + &other.0[other.path().len()..])
    }
}

/// With no query, which may be a token.
impl fmt::Display for Name {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        match self.0.is_empty() {
            true => write!(to, "the root"),
            false => write!(to, "{:.300}", without_secrets(self.path()).replace(char::is_control, "?")),
        }
    }
}

/// A file's bytes, unzipped, and how many it has as it is stored.
pub fn read(files: &dyn Files, name: &Name) -> Result<(Vec<u8>, usize)> {
    let stored = crate::model::embedded(name.uri()).unwrap_or_else(|| files.read(name, BYTES_MAX))?;
    ensure!(!stored.is_empty(), "it is empty");
    let stored_bytes = stored.len();
    if !stored.starts_with(GZIP) {
        return Ok((stored, stored_bytes));
    }
    let unzipped = take_at_most(flate2::read::MultiGzDecoder::new(&*stored), 0, BYTES_MAX);
    Ok((unzipped.context("cannot unzip it")?, stored_bytes))
}

/// Of JSON with any mark before it, and any padding after.
pub fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = crate::text::as_text(bytes)?;
    Ok(serde_json::from_str(text.trim_start_matches('\u{feff}').trim_end_matches('\0'))?)
}

/// Whether JSON is a tileset's, and not glTF. What cannot be parsed counts as one, so that its fault is told.
pub fn is_tileset(bytes: &[u8]) -> bool {
    #[derive(serde::Deserialize)]
    struct Kind {
        root: Option<serde::de::IgnoredAny>,
    }
    is_json(bytes) && parse_json::<Kind>(bytes).ok().is_none_or(|kind| kind.root.is_some())
}

/// From the first bytes of a file.
pub fn may_be_tileset(start: &[u8]) -> bool {
    is_json(start) || start.starts_with(GZIP)
}

pub fn is_json(bytes: &[u8]) -> bool {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes).trim_ascii_start().starts_with(b"{")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_is_taken_from_the_file_that_has_it() {
        for (base, uri, whole) in [
            ("", "./a/b.glb", "a/b.glb"),
            ("a/set.json?v=1/2", "..\\c.glb?v=2", "c.glb?v=2"),
            ("a/set.json", "../../../c.glb", "../../c.glb"),
            ("a/set.json", "/x/../../c.glb", "/c.glb"),
            ("https://host/a/set.json", "../../c.glb", "https://host/c.glb"),
            ("https://host/a/set.json", "/b/c.glb", "https://host/b/c.glb"),
            ("a/set.json", "file:///c.glb", "file:///c.glb"),
        ] {
            assert_eq!(Name(base.into()).join(uri).uri(), whole);
        }
    }
}
