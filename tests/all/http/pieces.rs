//! A pack that `web/split` has cut into pieces, on a host that has no range requests.
#![cfg(unix)]

use super::{Fault, Mock, assert_is_like_the_file};
use crate::support::*;
use std::fs;
use std::path::{Path, PathBuf};

/// Whether it succeeded.
fn split(folder: &Path, pack: &str, list: &str) -> bool {
    let mut command = std::process::Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/web/split"));
    command.args([pack, list]).current_dir(folder).output().unwrap().status.success()
}

fn folders_of_pieces(site: &Path) -> Vec<PathBuf> {
    site.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect()
}

/// With the city split into `site`, and served from there.
fn hosted() -> (tempfile::TempDir, Mock) {
    let folder = workplace();
    assert!(split(folder.path(), "city.pack", "site/city.pack"));
    let mock = Mock::serving(folder.path().join("site/city.pack").to_str().unwrap());
    mock.state().site = folder.path().join("site");
    mock.state().lasting = Some(Fault::IgnoresRanges);
    (folder, mock)
}

#[test]
fn it_plays_as_the_whole_pack_does_from_a_server_that_ignores_ranges_and_from_a_folder() {
    let (folder, mock) = hosted();
    mock.state().piece_faults = vec![Fault::Status(503), Fault::Short, Fault::Drop];
    assert!(assert_is_like_the_file(folder.path(), &mock.address).summary.http.unwrap().requests > 10);
    assert!(mock.state().piece_faults.is_empty());
    assert_is_like_the_file(folder.path(), "site/city.pack");
}

#[test]
fn a_piece_that_is_missing_or_short_and_a_list_that_points_elsewhere_are_named() {
    let (folder, mock) = hosted();
    let (site, list) = (folder.path().join("site"), mock.state().file.clone());
    let refusals = |cause: &str| {
        for world in ["site/city.pack", &mock.address] {
            let (code, _, error) = call(folder.path(), &format!("check {world}"));
            assert!(code == 1 && error.contains(cause), "{error}");
        }
    };
    let piece = folders_of_pieces(&site)[0].join("00000.bin");
    fs::write(&piece, "KEYHOLE").unwrap();
    refusals("00000.bin");
    fs::remove_file(&piece).unwrap();
    refusals("00000.bin");

    let elsewhere = String::from_utf8(list).unwrap().replace("\"city-", "\"../city-");
    fs::write(site.join("city.pack"), &elsewhere).unwrap();
    mock.state().file = elsewhere.into();
    refusals("its folder's name may have only");
}

#[test]
fn splitting_again_removes_the_earlier_pieces_and_never_replaces_another_file() {
    let (folder, _) = hosted();
    let (site, other) = (folder.path().join("site"), small_city(1));
    let before = folders_of_pieces(&site);
    assert!(split(folder.path(), &other.name, "site/city.pack"));
    assert!(folders_of_pieces(&site).len() == 1 && folders_of_pieces(&site) != before);
    let mut pieces = Vec::from_iter(folders_of_pieces(&site)[0].read_dir().unwrap().map(|own| own.unwrap().path()));
    pieces.sort();
    assert!(pieces.iter().flat_map(|piece| fs::read(piece).unwrap()).eq(fs::read(&other.name).unwrap()));

    for (pack, list) in [("city.pack", "city.pack"), ("city.pack", "hop.toml"), ("hop.toml", "new.pack")] {
        assert!(!split(folder.path(), pack, list), "{pack} into {list}");
    }
    assert!(fs::read_to_string(folder.path().join("hop.toml")).unwrap() == HOP);
    succeed(folder.path(), "check city.pack");
}
