//! Playing and measuring a set: the ground, the promises, faulty files and servers.

use super::{cube, slope, slope_m, start, tile, write_set, write_slope};
use crate::samples::Sample;
use crate::support::{Trace, call, controls_route, play, succeed};
use keyhole::game::Route;
use keyhole::sim::Kind;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::Path;

/// Low across the slope, and back.
const PASS: &str =
    "start = [-230, 40, 20]\nstep = [{ to = [230, 45, 20], speed_m_s = 90 }, { to = [-230, 40, -90], speed_m_s = 90 }]";

fn run_pass(folder: &Path, more: &str) -> (Trace, String) {
    std::fs::write(folder.join("pass.toml"), PASS).unwrap();
    let (code, _, error) = call(folder, &format!("run --route pass.toml --out out {more}"));
    assert_eq!(code, 0, "{error}");
    (Trace::read(&folder.join("out")), error)
}

fn loaded(trace: &Trace) -> BTreeSet<&str> {
    let ready = trace.requests.iter().filter(|own| own.text("layer") == "tiles" && own.text("outcome") == "ready");
    ready.map(|own| own.text("node")).collect()
}

#[test]
fn each_vehicle_rests_on_the_finest_level_whatever_the_camera_is_given() {
    let set = slope();
    for (vehicle, from, controls, for_s) in [
        ("car", "[-150, 0, 0]\nheading_deg = 90", "throttle = 0.7", 9.0),
        ("heli", "[100, 40, 50]", "lift = -0.4", 14.0),
        ("jet", "[-200, 17.9, 0]\nheading_deg = 90", "handbrake = true", 3.0),
    ] {
        let route = controls_route(vehicle, from, &[(controls, for_s + 1.0)]);
        let mut run = start(set.path(), &route, &["stream.error_px=64", "disk.preset=dvd"], None);
        play(&mut run, for_s, |_| ());
        let player = run.game.report().player;
        let above_m = player.position.y - slope_m(player.position.x);
        assert!(!player.is_wrecked && (0.2..2.5).contains(&above_m), "{vehicle} is at {}", player.position);
        assert!(vehicle != "car" || player.position.x > -80.0, "it has not been driven: {}", player.position);
    }
}

#[test]
fn buildings_alone_get_ground_at_their_feet_and_a_place_on_the_globe_is_found() {
    let folder = tempfile::tempdir().unwrap();
    let house = |x: f64| {
        let name = format!("{x}.glb");
        let dome = Sample::dome(8).set("/nodes/0", "scale", json!([9, 9, 9]));
        dome.set("/nodes/0", "translation", json!([x, 0, 0])).write(folder.path(), &name);
        json!({ "boundingVolume": cube([x, 0.0, 0.0], 30.0), "geometricError": 0, "content": { "uri": name } })
    };
    // It is on the equator at longitude 0, under a root that gives the whole globe as its bounds.
    let town = json!({
        "transform": [0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 6378137, 0, 0, 1], "geometricError": 50, "children": [house(-200.0), house(200.0)],
        "boundingVolume": { "box": [0, 0, 0, 230, 0, 0, 0, 30, 0, 0, 0, 30] },
    });
    let globe = json!({ "region": [-3.1, -1.5, 3.1, 1.5, 0, 9] });
    write_set(
        folder.path(),
        "tileset.json",
        &json!({ "boundingVolume": globe, "geometricError": 99, "children": [town] }),
    );
    let mut run = start(
        folder.path(),
        "vehicle = 'car'\nstart = { lat = 0.0005, lon = 0.001 }\nstep = [{ wait_s = 9 }]",
        &[],
        None,
    );
    play(&mut run, 3.0, |_| ());
    let position = run.game.report().player.position;
    assert!(position.distance([111.3, 30.6, -55.3].into()) < 0.7, "{position}");
    assert_eq!(Route::suited_to(run.game.world()).vehicle, Kind::Heli);
}

#[test]
fn the_budget_is_hard_and_there_is_no_hole_and_with_room_nothing_is_read_twice() {
    let set = slope();
    let (roomy, _) = run_pass(set.path(), "--world . --set stream.error_px=2");
    assert!(loaded(&roomy).contains("3-4-4.glb"));
    assert_eq!(roomy.mishaps(), (0, 0, 0));
    assert_eq!(roomy.summary.run.credit.as_deref(), Some("© The slope's makers"));

    let straight = "start = [-230, 40, 20]\nstep = [{ to = [230, 45, 20], speed_m_s = 90 }]";
    std::fs::write(set.path().join("straight.toml"), straight).unwrap();
    succeed(set.path(), "run --world . --route straight.toml --out straight --require reloads<=0");

    let least_bytes = start(set.path(), PASS, &[], None).game.streamer().catalog().least_memory_bytes();
    for (shape, by) in [("keyhole", "sight"), ("sphere", "sight"), ("frustum", "sight"), ("keyhole", "radius")] {
        let budget_bytes = least_bytes + 40_000;
        let budget = format!("budget.memory_mib={}", budget_bytes as f64 / 1048576.0);
        let changes = [&budget, &format!("stream.shape={shape}"), &format!("stream.by={by}"), "stream.error_px=0.1"];
        let (mut run, mut most_bytes) = (start(set.path(), PASS, &changes, None), 0);
        play(&mut run, 10.0, |game| {
            most_bytes = most_bytes.max(game.report().frame.resident_bytes);
            assert!(!game.has_hole());
        });
        assert!(
            (budget_bytes * 9 / 10..=budget_bytes).contains(&most_bytes),
            "{shape} by {by}: {most_bytes} of {budget_bytes}"
        );
    }
}

#[test]
fn a_run_repeats_exactly_with_any_number_of_workers_and_can_be_compared_and_swept() {
    let set = slope();
    let [one, other] = [1, 4].map(|workers| {
        run_pass(set.path(), &format!("--world . --set disk.preset=mobile --set budget.workers={workers}")).0
    });
    assert!(one.requests.len() > 50 && one.requests == other.requests);
    for column in ["resident_bytes", "detail_missing", "triangles"] {
        assert!(one.frames.iter().zip(&other.frames).all(|(a, b)| a.text(column) == b.text(column)), "{column}");
    }
    let said = succeed(set.path(), "compare --world . --route pass.toml --out both");
    assert!(said.contains("plain-frustum") && said.contains("equal-sphere"), "{said}");
    succeed(set.path(), "sweep --world . --route pass.toml --out swept --vary stream.error_px=4,16");
    assert_eq!(call(set.path(), "run --world . --route line --out line --require resident_bytes_max<=1").0, 3);
}

#[test]
fn a_faulty_tile_is_named_once_and_the_flight_goes_on_but_a_cycle_ends_it() {
    let set = slope();
    std::fs::remove_file(set.path().join("3-4-4.glb")).unwrap();
    std::fs::write(set.path().join("2-1-2.glb"), "glTF").unwrap();
    std::fs::write(set.path().join("3-6-4.glb"), "vctr and so on").unwrap();
    let (trace, error) = run_pass(set.path(), "--world .");
    for name in ["3-4-4.glb", "2-1-2.glb", "3-6-4.glb"] {
        assert_eq!(error.matches(name).count(), 1, "{error}");
    }
    assert!(trace.mishaps() == (0, 0, 0) && loaded(&trace).contains("3-3-4.glb"));

    // It is too deep to be met when the set is opened.
    let root = std::fs::read(set.path().join("tileset.json")).unwrap();
    std::fs::write(set.path().join("3-5-4.glb"), root).unwrap();
    write_set(set.path(), "self.json", &tile("self.json", 1.0, &[]));
    for world in [".", "self.json"] {
        let (code, _, error) = call(set.path(), &format!("run --world {world} --route pass.toml --out cycle"));
        assert!(code == 1 && error.contains("form a cycle"), "{error}");
    }
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs nginx"]
fn from_a_server_it_plays_as_from_a_folder_and_keeps_the_query_and_local_files_to_itself() {
    let (folder, address) = (tempfile::tempdir().unwrap(), crate::support::free_address());
    let (folder, set) = (folder.path(), folder.path().join("set"));
    std::fs::create_dir(&set).unwrap();
    write_slope(&set);
    let (listed, local) = (set.join("1-1-1.json"), format!("file://{}/3-4-4.glb", set.display()));
    std::fs::write(&listed, std::fs::read_to_string(&listed).unwrap().replace("3-4-4.glb", &local)).unwrap();
    std::fs::remove_file(set.join("3-3-4.glb")).unwrap();
    let _server = crate::support::nginx(folder, address, "if ($arg_key != s3cret) { return 403; }");
    let (from_folder, _) = run_pass(folder, "--world set");
    let (trace, error) = run_pass(folder, &format!("--world http://{address}/set/tileset.json?key=s3cret"));
    assert!(loaded(&trace) == loaded(&from_folder) && !loaded(&trace).iter().any(|name| name.contains("3-4-4")));
    assert!(error.contains("3-3-4.glb") && error.contains("3-4-4.glb") && !error.contains("s3cret"), "{error}");
    for file in folder.join("out").read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("s3cret"), "{}", file.display());
    }
}
