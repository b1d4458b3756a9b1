//! The files that earlier releases wrote or read still open, whole.

use crate::support::*;
use keyhole::space::Tile;
use std::fs;
use std::path::Path;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-1");

/// A folder with a copy of each.
fn released_files() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for part in ["", "trace"] {
        fs::create_dir_all(folder.path().join(part)).unwrap();
        let files = Path::new(FIXTURES).join(part).read_dir().unwrap().map(Result::unwrap);
        for file in files.filter(|file| file.path().is_file()) {
            fs::copy(file.path(), folder.path().join(part).join(file.file_name())).unwrap();
        }
    }
    folder
}

#[test]
fn a_released_pack_route_and_settings_file_give_the_drive_that_they_gave() {
    let folder = released_files();
    assert!(succeed(folder.path(), "check city.pack").contains("All 3152 payloads are sound"));
    succeed(folder.path(), "run --world city.pack --route route.toml --settings settings.toml --out out");
    let [then, now] = ["trace", "out"].map(|name| Trace::read(&folder.path().join(name)));
    assert_eq!((now.frames.len(), &now.summary.run.world_hash), (then.frames.len(), &then.summary.run.world_hash));
    assert!(now.last().position().distance(then.last().position()) < 0.5 && now.summary.hole_frames == 0);
    // The file names neither of these, and their defaults are not what they were.
    let is_same = |key: &str| !["budget.workers", "budget.requests"].contains(&key);
    for (key, value) in then.summary.run.settings.iter().filter(|(key, _)| is_same(key)) {
        assert_eq!(&now.summary.run.settings[key], value, "{key}");
    }
    assert_eq!(now.last().text("by"), "radius");
}

#[test]
fn a_released_pack_of_format_2_is_sound_has_its_village_and_is_driven_whole_and_paged() {
    use keyhole::pack::{Pack, Paging};
    let folder = Path::new(FIXTURES).with_file_name("format-2");
    let said = succeed(&folder, "check city.pack");
    assert!(said.contains("All 822 payloads are sound") && said.contains("a8d4ceac1800cb84"), "{said}");
    for paging in [Paging::Off, Paging::On] {
        let bytes = Box::new(fs::read(folder.join("city.pack")).unwrap());
        let pack = std::sync::Arc::new(pollster::block_on(Pack::open(bytes, "village".into(), paging)).unwrap());
        let office_m =
            pack.ground_bounds(Tile { x: 0, z: 0 }).into_iter().chain(pack.ground_bounds(Tile { x: -1, z: -1 }));
        assert!(pack.format == 2 && office_m.into_iter().any(|bounds| bounds.max.y - bounds.min.y >= 60.0));
        let mut run = start(&pack, "drive", &[]);
        let from = run.game.vehicle().pose.position;
        run.start_recording(None).unwrap();
        play(&mut run, 8.0, |game| assert!(!game.has_hole() && !game.player().waited));
        assert!(run.stop_recording().unwrap().needed_ready.unwrap() > 0.95);
        assert!(run.game.vehicle().pose.position.distance(from) > 20.0 && !run.game.report().map_tiles.is_empty());
    }
}

#[test]
fn a_released_pack_of_format_3_is_sound_and_is_driven_whole_and_in_pieces() {
    let (out, folder) = (tempfile::tempdir().unwrap(), Path::new(FIXTURES).with_file_name("format-3"));
    let [whole, pieces] = ["city.pack", "pieces.pack"].map(|name| {
        let said = succeed(&folder, &format!("check {name}"));
        assert!(said.contains("All 883 payloads are sound") && said.contains("b293a52f89c6ca6a"), "{said}");
        let arguments = ["run", "--world", name, "--route", "../format-2/route.toml", "--out"];
        assert!(keyhole(&folder).args(arguments).arg(out.path()).output().unwrap().status.success());
        Trace::read(out.path())
    });
    assert!(whole.requests == pieces.requests && whole.mishaps() == (0, 0, 0) && whole.max("triangles") > 100.0);
}

#[test]
fn a_settings_file_and_a_route_of_format_2_open_whole() {
    let (out, folder) = (tempfile::tempdir().unwrap(), Path::new(FIXTURES).with_file_name("format-2"));
    let arguments = "run --world city.pack --route route.toml --settings settings.toml --out".split(' ');
    assert!(keyhole(&folder).args(arguments).arg(out.path()).output().unwrap().status.success());
    let trace = Trace::read(out.path());
    let setting = |key: &str| trace.summary.run.settings[key].as_f64().unwrap();
    assert_eq!(
        ["stream.error_px", "budget.memory_mib", "disk.mib_s", "stream.lead_s"].map(setting),
        [0.8, 34.0, 1.25, 2.0]
    );
    assert_eq!((trace.last().text("by"), trace.last().get("z")), ("sight", 0.0));
}

#[test]
fn a_released_recipe_names_the_city_that_it_did() {
    let recipe = keyhole::cli::load_recipe(&Path::new(FIXTURES).join("recipe.toml"), |recipe| recipe).unwrap();
    assert_eq!(recipe.bare(), small_city(7).recipe);
}

#[test]
fn a_released_trace_is_reported_replayed_and_replaced() {
    let folder = released_files();
    succeed(folder.path(), "run --world city.pack --route trace --out again");
    let [then, again] = ["trace", "again"].map(|name| Trace::read(&folder.path().join(name)));
    assert!(again.column("x").eq(then.column("x")));
    succeed(folder.path(), "report trace again --out page.html");
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    assert!(
        page.contains("simulated disk (40.000 MiB/s, 3 ms latency)")
            && page.contains("<th>stream ms, p99</th><td>0.146</td>")
    );
    succeed(folder.path(), "run --world city.pack --route route.toml --out trace");
}

#[test]
fn a_released_save_opens_whole_and_each_delta_is_of_a_thing_in_the_city() {
    use keyhole::pack::{Entity, Layer};
    let (folder, city) = (released_files(), small_city(7));
    let deltas = || {
        let save: serde_json::Value =
            serde_json::from_slice(&fs::read(folder.path().join("save.json")).unwrap()).unwrap();
        let fields =
            |delta: &serde_json::Value| ["id", "kind", "position", "rotation", "tint"].map(|key| delta[key].clone());
        Vec::from_iter(save["deltas"].as_array().unwrap().iter().map(fields))
    };
    let before = deltas();
    fs::write(folder.path().join("hop.toml"), HOP).unwrap();
    succeed(folder.path(), "run --world city.pack --route hop.toml --save save.json --out out");
    assert!(before.len() == 3 && deltas() == before);
    assert_eq!(Trace::read(&folder.path().join("out")).summary.state.restored, before.len());

    let baked = city.entries(Layer::Entities).flat_map(|(key, _)| Entity::decode(&city.load(key).unwrap()).unwrap());
    let baked = Vec::from_iter(baked.map(|entity| (entity.id(), serde_json::json!(entity.kind()))));
    for [id, kind, ..] in before {
        let id = id.as_u64().unwrap();
        assert!(id >= Entity::IDS || baked.contains(&(id, kind)), "{id}");
    }
}
