//! The source keeps to the table in docs/architecture.md.

use crate::support::succeed;
use std::path::{Path, PathBuf};

/// Each module, with the number of its row.
fn rows() -> Vec<(&'static str, usize)> {
    let table = include_str!("../../docs/architecture.md").lines().skip_while(|line| !line.starts_with("| Module"));
    let cells = table.skip(2).take_while(|line| line.starts_with('|')).map(|line| line.split('|').nth(1).unwrap());
    cells.zip(0..).flat_map(|(cell, row)| cell.split('`').skip(1).step_by(2).map(move |name| (name, row))).collect()
}

/// A module's code, file by file, without its comments and its tests.
fn code_of(module: &str) -> Vec<(PathBuf, String)> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module);
    let (mut open, mut code) = (vec![if path.is_dir() { path } else { path.with_extension("rs") }], Vec::new());
    while let Some(path) = open.pop() {
        if path.is_dir() {
            open.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if !path.ends_with("tests.rs") {
            let text = std::fs::read_to_string(&path).unwrap();
            let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
            code.push((path, Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n")));
        }
    }
    code
}

#[test]
fn a_module_imports_only_from_rows_above_it() {
    let (rows, mut imports) = (rows(), 0);
    assert_eq!(rows.len(), include_str!("../../src/lib.rs").matches("pub mod ").count());
    for &(module, row) in &rows {
        for (path, code) in code_of(module) {
            for used in code.split("crate::").skip(1) {
                let names = used.strip_prefix('{').map_or(used, |group| group.split('}').next().unwrap());
                let names = names.split(',').take(if used.starts_with('{') { usize::MAX } else { 1 });
                for name in names.map(|name| name.trim().split(|c: char| !c.is_alphanumeric()).next().unwrap()) {
                    let (_, other) =
                        rows.iter().find(|row| row.0 == name).unwrap_or_else(|| panic!("{path:?}: {name}"));
                    assert!(*other < row || name == module, "{path:?} imports {name}");
                    imports += 1;
                }
            }
        }
    }
    assert!(imports > 200);
}

#[test]
fn no_module_names_what_it_must_not_know() {
    const HOST: [&str; 6] = ["std::thread", "std::time", "std::fs", "std::path::Path;", "text::load", "async_channel"];
    for (module, is_hosted, forbidden) in [
        ("stream", true, &["crate::text", "anyhow"][..]),
        ("pack", true, &[]),
        ("model", true, &[]),
        ("tiles", true, &[]),
        ("sim", true, &["Camera", "wgpu"]),
        (
            "render/scene",
            true,
            &["Layer::Collision", "Layer::Nav", "Layer::Entities", "Layer::Audio", "Streamer", "wgpu::"],
        ),
        ("game", true, &["winit", "wgpu", "egui"]),
        ("stream/policy", true, &["residency", "Streamer", "Driver"]),
        ("stream/residency", true, &["By::", "Shape", "Sighting"]),
        ("world", true, &["Camera", "Vehicle", "wgpu"]),
        ("render", false, &["crate::sim", "Streamer"]),
        ("lab", false, &["winit"]),
        ("overlay", false, &["Game,", "Game}", "::Game;", "rapier"]),
        ("audio", false, &["Game", "rapier"]),
    ] {
        for (path, code) in code_of(module) {
            let found = forbidden.iter().chain(HOST.iter().filter(|_| is_hosted)).find(|name| code.contains(*name));
            assert_eq!(found, None, "{path:?}");
        }
    }
}

#[test]
fn the_examples_run_with_the_streamer_alone_which_brings_three_crates() {
    let (root, folder) = (std::path::Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let manifest = format!(
        "[package]\nname = 'engine'\nedition = '2024'\n[dependencies]\nkeyhole = {{ path = {root:?}, default-features = false }}\n\
         [[bin]]\nname = 'caves'\npath = {:?}\n[[bin]]\nname = 'octree'\npath = {:?}\n\
         [[bin]]\nname = 'terrain'\npath = {:?}\n[[bin]]\nname = 'pasted'\npath = 'pasted.rs'\n[profile.dev]\nopt-level = 1\n[workspace]",
        root.join("examples/caves.rs"),
        root.join("examples/octree.rs"),
        root.join("examples/terrain.rs"),
    );
    std::fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    let program = include_str!("../../docs/library.md").split("```").nth(1).unwrap().strip_prefix("rust").unwrap();
    std::fs::write(folder.path().join("pasted.rs"), program).unwrap();
    std::fs::copy(root.join("Cargo.lock"), folder.path().join("Cargo.lock")).unwrap();
    let cargo = |arguments: &str| {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        cargo.args(arguments.split(' ')).arg("--offline").current_dir(folder.path());
        let output = cargo.env("CARGO_TARGET_DIR", folder.path().join("target")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !said.contains("warning"), "{said}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(cargo("run --bin caves").contains("No frame uploaded more than"));
    cargo("run --bin pasted");
    assert!(cargo("run --bin terrain").contains("The traces are in terrain-traces"));
    let report = "report terrain-traces/keyhole terrain-traces/frustum --out page.html";
    let (said, page) =
        (succeed(folder.path(), report), std::fs::read_to_string(folder.path().join("page.html")).unwrap());
    assert!(said.contains("detail missing %") && page.contains("1.250 MiB/s") && !page.contains("cut short"), "{said}");
    let [frames, requests] = ["frames.csv", "requests.csv"]
        .map(|name| crate::support::rows(&folder.path().join("terrain-traces/frustum").join(name)));
    let read =
        Vec::from_iter(requests.iter().filter(|row| row.get("requested_s") > 0.0 && row.maybe("ready_s").is_some()));
    assert!(
        read.len() > 100 && read.iter().all(|row| row.get("ready_s") - row.get("read_s") > 0.04),
        "the disk's latency"
    );
    let touched = frames.iter().map(|row| row.get("nodes_touched")).sum::<f64>() / frames.len() as f64;
    assert!(frames.len() == 900 && touched < 500.0, "{touched}");
    let table = cargo("run --bin octree");
    let row = |name: &str| -> Vec<f64> {
        let figures = table.lines().find_map(|line| line.strip_prefix(name)).unwrap();
        figures.split_whitespace().map(|figure| figure.parse().unwrap()).collect()
    };
    let [own, keyhole, frustum] = ["our own", "keyhole, by sight", "frustum, by sight"].map(row);
    assert!(own[0] > keyhole[0] && keyhole[0] > frustum[0] && keyhole[2] < frustum[2], "{table}");
    let tree = cargo("tree --edges normal,no-proc-macro --prefix none");
    let crates = Vec::from_iter(tree.lines().map(|line| line.split(' ').next().unwrap()));
    assert_eq!(crates, ["engine", "keyhole", "glam", "rustc-hash", "thiserror"]);
}
