//! A 3D Tiles set in a folder, and telling a set from a pack.

use super::open_pack_with;
use crate::pack::Paging;
use crate::platform::http::tiles::{HttpTiles, ROOT};
use crate::platform::{Found, http, is_address};
use crate::text::without_secrets;
use crate::tiles::{Fetching, Missing, Name, Source};
use anyhow::{Result, ensure};
use std::io::Read;
use std::path::{Path, PathBuf};

struct Folder {
    root: PathBuf,
}

impl Source for Folder {
    fn fetch(&self, name: Name, bytes_max: u64) -> Fetching<'_> {
        Box::pin(async move {
            if is_address(name.uri()) {
                return HttpTiles::at(name.uri(), Default::default())?.file("", bytes_max).await;
            }
            ensure!(!name.is_absolute(), "only files beside the set, and http and https addresses, are read");
            let relative = percent_encoding::percent_decode_str(name.path()).decode_utf8_lossy();
            let path = if relative.is_empty() { self.root.clone() } else { self.root.with_file_name(&*relative) };
            ensure!(path.is_file(), Missing);
            crate::text::read_at_most(&path, bytes_max)
        })
    }
}

/// The root's file, if `path` is a tileset's or a folder that holds one.
pub fn tileset_at(path: &Path) -> Option<PathBuf> {
    if path.is_dir() {
        return Some(path.join(ROOT)).filter(|root| root.is_file());
    }
    let mut start = Vec::new();
    _ = path.is_file().then(|| std::fs::File::open(path)?.take(1024).read_to_end(&mut start));
    let is_named = path.extension().is_some_and(|own| own.eq_ignore_ascii_case("json"));
    (is_named || crate::tiles::may_be_tileset(&start)).then(|| path.into())
}

/// `path` is a pack, a tileset's JSON file, a folder that holds one, or the address of any of those.
pub fn find_world(path: &Path, paging: Paging) -> Result<Found> {
    let name = without_secrets(&path.to_string_lossy());
    if let Some(address) = path.to_str().filter(|name| is_address(name)) {
        return pollster::block_on(http::find(address, &name, paging, Default::default()));
    }
    match tileset_at(path) {
        Some(root) => Ok(Found::Tiles(Box::new(Folder { root }), name)),
        None => open_pack_with(path, paging).map(|pack| Found::Pack(pack.into())),
    }
}
