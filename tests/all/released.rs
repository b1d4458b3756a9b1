//! What was released keeps working: its files, and programs written against `keyhole::stream`.

use crate::support::*;
use keyhole::glam::{DQuat, DVec2, DVec3};
use keyhole::stream::*;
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
    for (key, value) in then.summary.run.settings.iter().filter(|(key, _)| *key != "budget.workers") {
        assert_eq!(&now.summary.run.settings[key], value, "{key}");
    }
    for table in ["frames.csv", "requests.csv"] {
        let [then, now] =
            ["trace", "out"].map(|name| fs::read_to_string(folder.path().join(name).join(table)).unwrap());
        assert!(now.starts_with(then.lines().next().unwrap()), "{table} has new columns only at its end");
    }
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
        play(&mut run, 8.0, |game| assert!(!game.lists()[0].has_hole && !game.player().waited));
        assert!(run.stop_recording().unwrap().needed_ready.unwrap() > 0.95);
        assert!(run.game.vehicle().pose.position.distance(from) > 20.0 && run.game.report().pager.picture.is_some());
    }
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
    assert!(page.contains("simulated disk (40.000 MiB/s, 3 ms latency)") && page.contains("<td>0.361</td>"));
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

#[test]
fn the_released_example_builds_unchanged_with_the_streamer_alone_and_prints_what_it_did() {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let manifest = format!(
        "[package]\nname = 'engine'\nedition = '2024'\n[dependencies]\nkeyhole = {{ path = {root:?}, default-features = false }}\n\
         [[bin]]\nname = 'released'\npath = {:?}\n[[bin]]\nname = 'present'\npath = {:?}\n[workspace]",
        Path::new(FIXTURES).join("caves.rs"),
        root.join("examples/caves.rs"),
    );
    fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    fs::copy(root.join("Cargo.lock"), folder.path().join("Cargo.lock")).unwrap();
    let cargo = |arguments: &str| {
        let mut cargo = std::process::Command::new(env!("CARGO"));
        cargo.args(arguments.split(' ')).arg("--offline").current_dir(folder.path());
        let output = cargo.env("CARGO_TARGET_DIR", folder.path().join("target")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && !said.contains("warning"), "{said}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(cargo("run --bin released"), include_str!("../fixtures/release-1/caves.txt"));
    assert!(cargo("run --bin present").contains("No frame uploaded more than"));
    let tree = cargo("tree --edges normal,no-proc-macro --prefix none");
    let crates = Vec::from_iter(tree.lines().map(|line| line.split(' ').next().unwrap()));
    assert_eq!(crates, ["engine", "keyhole", "glam", "rustc-hash", "thiserror"]);
}

/// It is enough that this compiles: each line names what a released program may have named.
#[expect(dead_code, clippy::type_complexity)]
fn released_signatures(streamer: &mut Streamer, catalog: &mut Catalog, id: SourceId, key: Key, pin: PinId) {
    fn has_auto_traits<T: Send + Sync + Unpin + std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    has_auto_traits::<(Streamer, Catalog, Piece, Request, Status, Pin, Error)>();
    let (Key { layer, tile: Tile { x: _, z: _ } }, at) = (key, DVec3::ZERO);
    let (area, reach) = (Rect { min: DVec2::ZERO, max: DVec2::ONE }, Reach { near_m: 1.0, far_m: 1.0 });
    let payload = Payload { packed_bytes: 0, bytes: 0, bounds: Bounds { min: at, max: at } };
    let frustum: Frustum = Camera { position: at, rotation: DQuat::IDENTITY, fov_y: 1.0, aspect: 1.0 }.frustum();
    let _ = [Role::Ground, Role::Simulation, Role::Heard, Role::Rung { coarser: None }, Role::OnTop { rung: layer }];
    let spec @ LayerSpec { role: _, tile_m: _, weight: _, scope_far_m: _, grounded: _, needs: [_, _], .. } =
        *catalog.spec(layer);
    let _: (Catalog, Result<LayerId, Error>) = (Catalog::new(area, 0), catalog.add_layer(spec, |_| Some(payload)));
    let _: (&Grid, Key, Rect, Option<Payload>, Option<Key>, u64, usize) = (
        catalog.grid(layer),
        catalog.key_at(layer, at),
        catalog.square(key),
        catalog.payload(key),
        catalog.parent(key),
        catalog.least_memory_bytes(),
        Catalog::TILES_MAX + SOURCES_MAX,
    );
    let _: (Option<LayerId>, Option<Key>) = (catalog.layers().next_back(), catalog.lineage(key).next());
    let settings @ Settings {
        shape: _,
        wedge_deg: _,
        lead_s: _,
        adaptive_lead: _,
        keep_drawn: _,
        memory_bytes: _,
        requests: _,
        unlimited: _,
        ..
    } = *streamer.settings();
    let source @ Source { position: _, velocity: _, simulates: _, camera: _, scope: _, sweep: _, .. } =
        Source::new(at, at);
    let _: [Result<(), Error>; 2] = [streamer.set_settings(settings), streamer.set_reach(layer, reach)];
    let _: (Result<SourceId, Error>, [PinId; 2]) =
        (streamer.add_source(source), [streamer.pin("", at, 1.0, &[layer]), streamer.prefetch("", at, &[layer])]);
    let _: [fn(&mut Streamer, SourceId, Source); 2] = [Streamer::move_source, Streamer::jump_source];
    let _: (fn(&mut Streamer, SourceId), fn(&mut Streamer, PinId), fn(&mut Streamer, Key)) =
        (Streamer::remove_source, Streamer::release, Streamer::unload);
    let _: (fn(&mut Streamer, f64), fn(&mut Streamer, Key, Event, f64)) = (Streamer::update, Streamer::handle);
    let _: [Option<Key>; 3] = [streamer.poll_load(), streamer.poll_unload(), streamer.appearing().next()];
    let streamer = &*streamer;
    streamer.pieces(id, &frustum, |Piece { from: _, part: _, dither: _, .. }| ());
    let _: (State, [Option<Status>; 2], Usage, PinProgress, &[Pin], &[Request]) = (
        streamer.state(key),
        [streamer.status(key), streamer.statuses(layer).next()],
        streamer.usage(layer),
        streamer.pin_progress(pin),
        streamer.pins(),
        streamer.finished(),
    );
    let _: ([Option<&Source>; 2], Option<&Region>, Option<DVec2>, [Option<f64>; 2]) = (
        [streamer.sources().next(), streamer.source(id)],
        streamer.region(id, layer),
        streamer.focus(id),
        [streamer.draw_distance_m(id, layer), streamer.safe_speed_m_s(id)],
    );
    let _: ([u64; 2], [f64; 2], f32, bool) = (
        [streamer.used_bytes(), streamer.on_screen_drops()],
        [streamer.load_time_s(), streamer.lead_s()],
        streamer.fade_of(id, key),
        streamer.is_overdue(),
    );
}
