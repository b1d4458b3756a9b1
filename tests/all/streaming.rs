//! The whole game's streaming on ordinary routes, judged from its trace files.

use crate::support::*;
use keyhole::game::Command;
use keyhole::glam::DVec2;
use keyhole::pack::{Layer, Recipe};
use keyhole::stream::State;

#[test]
fn the_line_has_no_hole_drop_or_reload_and_the_classic_keyhole_holds_a_third_of_the_sphere() {
    let city = default_city();
    let [keyhole, bare, sphere] =
        [&[RADIUS][..], &[RADIUS, "stream.keep_drawn=false"], &[RADIUS, "stream.shape=sphere"]]
            .map(|changes| record(&city, "line", changes));
    for trace in [&keyhole, &sphere] {
        assert_eq!((trace.summary.hole_frames, trace.summary.on_screen_drops, trace.reloads()), (0, 0, 0));
        assert!(trace.max("upload_bytes") <= 2048.0 * 1024.0 && trace.summary.ahead_ready.unwrap() >= 0.98);
    }
    assert_eq!((keyhole.frames.len(), keyhole.at(10.0).position().z), (2001, 800.0));
    let share = |trace: &Trace| {
        trace.summary.layer(Layer::Geometry).resident_tiles_mean
            / sphere.summary.layer(Layer::Geometry).resident_tiles_mean
    };
    println!("geometry tiles against the sphere: {:.3}, and {:.3} without keep_drawn", share(&keyhole), share(&bare));
    assert!(share(&keyhole) <= 0.35 && share(&bare) <= 0.28);
    assert!(bare.summary.on_screen_drops > 200, "without keep_drawn, tiles leave the wedge in plain view");
}

#[test]
fn a_small_upload_budget_holds_at_every_frame_and_larger_payloads_still_arrive() {
    let trace = record(&default_city(), "line", &["budget.upload_kib=16"]);
    assert_eq!((trace.max("upload_bytes"), trace.summary.hole_frames), (16384.0, 0));
    let large = |request: &&Row| {
        request.get("bytes") > 3.0 * 16384.0 && request.maybe("ready_s").is_some_and(|ready_s| ready_s > 0.0)
    };
    assert!(trace.requests.iter().filter(large).count() > 10);
    assert!(trace.requests.iter().any(|request| request.text("late_cause") == "upload"));
}

#[test]
fn pacing_across_a_boundary_and_spinning_in_a_hover_reload_nothing() {
    let cases = [("pace", "keyhole"), ("spin", "keyhole"), ("spin", "frustum")];
    for ((route, shape), by) in cases.into_iter().flat_map(|case| MODES.map(|by| (case, by))) {
        let trace = record(&default_city(), route, &[by, "life.traffic=false", &format!("stream.shape={shape}")]);
        assert_eq!((trace.reloads(), trace.summary.hole_frames), (0, 0), "{route} with {by}");
        assert!(
            trace.summary.layer(Layer::Geometry).loads > if by == RADIUS { 300 } else { 40 },
            "{route} sweeps the wedge around"
        );
    }
}

#[test]
fn the_hard_cases_are_drawn_as_finely_as_the_picture_needs_which_a_starved_disk_prevents() {
    // The skyline fills every gap, so having no hole says little. After a teleport the far view is coarse while
    // each of its levels fades in.
    let mut faults = Vec::new();
    for (route, needed_ready, detail_missing) in [
        ("reverse", 0.99, 0.01),
        ("weave", 0.99, 0.01),
        ("scope", 0.98, 0.01),
        ("teleports", 0.94, 0.01),
        ("two-sources", 0.97, 0.01),
    ] {
        for (disk, is_fine) in [("disk.mib_s=0", true), ("disk.mib_s=0.2", false)] {
            let summary = record(&default_city(), route, &["life.traffic=false", "life.people=false", disk]).summary;
            let drawn = (summary.needed_ready.unwrap(), summary.detail_missing.unwrap());
            let verdicts = (drawn.0 > needed_ready, drawn.1 < detail_missing, summary.hole_frames);
            faults.extend((verdicts != (is_fine, is_fine, 0)).then(|| format!("{route} with {disk}: {drawn:?}")));
            println!("{route} with {disk}: {drawn:?}");
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// A vehicle on rails is never held, and neither is one that is high above everything. So these stay by the ground.
#[test]
fn the_hard_cases_hold_no_vehicle_under_physics_though_a_stalled_disk_would() {
    let (city, runway) = (default_city(), default_city().metadata().unwrap().place("runway").unwrap().position);
    let low = format!("{:?}\nheading_deg = 90", (runway + glam::DVec3::new(-150.0, 6.0, 0.0)).to_array());
    let weave = [
        ("throttle = 1, steer = 0.02", 1.5),
        ("throttle = 1, steer = -0.02", 3.0),
        ("throttle = 1, steer = 0.02", 3.0),
    ];
    let routes = [
        ("line", controls_route("jet", &low, &[("boost = true", 5.0)])),
        ("weave", controls_route("car", "'runway'", &[&[("throttle = 1", 8.0)], &weave[..]].concat())),
        ("reverse", controls_route("car", "'runway'", &[("throttle = 1", 12.0), ("throttle = -1", 12.0)])),
    ];
    for (name, route) in routes {
        for changes in [&[][..], &["budget.upload_kib=64"], &["view.pip=true"], &["disk.mib_s=0.45"]] {
            assert_eq!(record(&city, &route, changes).mishaps(), (0, 0, 0), "{name} with {changes:?}");
        }
        let stalled = route.replace("step = [", "step = [{ wait_s = 0.02 }, { set = { disk.latency_ms = 60000 } }, ");
        assert!(record(&city, &stalled, &[]).summary.held_frames > 0, "{name} never needs new ground");
    }
    assert_eq!(record(&city, "teleports", &[]).mishaps(), (0, 0, 0));
}

#[test]
fn every_cell_size_streams() {
    for cell_m in [32.0, 128.0] {
        let trace = record(&baked(Recipe { size_km: 2.0, cell_m, ..Recipe::default() }), "drive", &[]);
        assert_eq!(trace.mishaps(), (0, 0, 0), "{cell_m}");
    }
}

#[test]
fn a_teleport_holds_its_fade_until_the_destination_is_loaded() {
    let route = "vehicle = 'car'\nstart = 'downtown'\nstep = [{ teleport = 'runway' }, { controls = { throttle = 1 }, for_s = 1 }]";
    let (city, mut dark_frames) = (default_city(), 0);
    let mut run = start(&city, route, &["disk.mib_s=1", "disk.latency_ms=300"]);
    while run.game.status().arrivals == 0 {
        run.frame(false).unwrap();
        dark_frames += u32::from(run.game.lists()[0].blackout == 1.0);
    }
    let (streamer, runway) = (run.game.streamer(), city.metadata().unwrap().place("runway").unwrap().position);
    assert!(dark_frames > 10 && run.game.vehicle().pose.position.distance(runway) < 1.0);
    for (layer, offset) in
        [Layer::Collision, Layer::Geometry].into_iter().flat_map(|layer| [-140.0, 0.0, 140.0].map(|x| (layer, x)))
    {
        assert_eq!(
            streamer.state(streamer.catalog().key_at(layer.id(), runway + glam::DVec3::X * offset)),
            State::Resident
        );
    }
    play(&mut run, 1.0, |game| assert!(!game.player().waited));
    assert!(run.game.streamer().pins().iter().all(|pin| pin.owner != "teleport"));
}

#[test]
fn a_trigger_pins_its_region_only_while_a_player_is_inside() {
    let mut run = start(&default_city(), &controls_route("car", "'runway'", &[("throttle = 1", 16.0)]), &[]);
    let owners =
        |run: &keyhole::host::Headless| Vec::from_iter(run.game.streamer().pins().iter().map(|pin| pin.owner.clone()));
    play(&mut run, 2.0, |_| ());
    assert_eq!(owners(&run), ["trigger: airfield"]);
    let progress = run.game.streamer().pin_progress(run.game.streamer().pins()[0].id);
    assert!(progress.resident > 50 && progress.loading == 0);
    play(&mut run, 12.0, |_| ());
    assert!(owners(&run).is_empty());
}

#[test]
fn the_second_player_has_solid_ground_and_draws_nothing_until_given_a_camera() {
    let trace = record(&default_city(), "two-sources", &[RADIUS]);
    let theirs = |drawn: bool, before_s: f64| {
        let asked = trace
            .requests
            .iter()
            .filter(|request| request.text("source") == "1" && request.get("requested_s") < before_s);
        asked
            .filter(|request| ["index", "collision", "nav", "entities"].contains(&request.text("layer")) != drawn)
            .count()
    };
    assert!(theirs(false, 15.0) > 40 && theirs(true, 15.0) == 0 && theirs(true, 30.0) > 100);

    let mut run = start(&default_city(), "two-sources", &[]);
    play(&mut run, 0.1, |_| ());
    let from = run.game.sim().players[1].vehicle.pose.position;
    assert!(from.distance(run.game.vehicle().pose.position) > 2000.0);
    play(&mut run, 20.0, |_| ());
    let there = run.game.sim().players[1].vehicle.pose.position;
    assert!(run.game.sim().life.near.iter().filter(|car| car.position.distance(there) < 170.0).count() > 5);
    assert!(
        run.game.sim().players[1].vehicle.pose.position.distance(from) > 50.0
            && run.game.lists()[1].triangles() > 10_000
    );
}

#[test]
fn a_frozen_source_keeps_its_keyhole_while_the_camera_flies_off() {
    let mut run = start(&default_city(), "start = 'approach'\nstep = [{ autopilot_s = 1 }]", &[]);
    play(&mut run, 3.0, |_| ());
    run.game.command(Command::ToggleFreeze);
    play(&mut run, 2.0, |_| ());
    let snapshot = |game: &keyhole::game::Game| {
        (
            game.vehicle().pose,
            game.streamer().focus(game.report().main_source).map(DVec2::round),
            game.streamer().used_bytes(),
        )
    };
    let before = snapshot(&run.game);
    run.input.controls.lift = 1.0;
    play(&mut run, 3.0, |game| {
        assert!(snapshot(game) == before && !game.has_hole() && !game.lists()[0].lines.is_empty())
    });
    assert!(run.game.lists()[0].camera.position.y > before.0.position.y + 500.0);
}

#[test]
fn a_parked_car_touches_no_node_and_a_tour_a_few_for_each_load_eviction_and_fade() {
    let city = small_city(7);
    for by in MODES {
        let parked = record(&city, "vehicle = 'car'\nstart = 'downtown'\nstep = [{ wait_s = 10 }]", &[by]);
        let is_idle = |frame: &Row| (frame.get("nodes_touched"), frame.get("plan_ms")) == (0.0, 0.0);
        assert!(!is_idle(&parked.frames[0]) && parked.frames[7 * 60..].iter().all(is_idle), "{by}");
        for tour in ["line", "jet", "drive"] {
            let (mut run, mut touched, mut changes) = (start(&city, tour, &[by, "life.people=false"]), 0, 0);
            play(&mut run, 25.0, |game| {
                let (report, selection) = (game.report(), game.streamer().selection());
                touched += report.frame.nodes_touched;
                changes += (report.became_ready.len() + report.ended.len() + selection.changes().len()) as u64;
            });
            println!("{tour} with {by}: {touched} nodes touched for {changes} changes");
            // The ground under a car is looked up whether or not anything changes.
            assert!(changes > 500 && touched < 4 * changes + 3 * 25 * 60, "{tour} with {by}: {touched} for {changes}");
        }
    }
}

#[test]
fn one_recorded_flight_holds_and_reloads_the_same_at_15_60_and_240_frames_a_second() {
    let folder = workplace();
    let run = |route: &str, fps: u32| {
        let quiet = "--set life.traffic=false --set life.people=false --start warm";
        succeed(
            folder.path(),
            &format!("run --world city.pack --route {route} --fps {fps} {quiet} --out {route}-{fps}"),
        );
        Trace::read(&folder.path().join(format!("{route}-{fps}")))
    };
    run("jet", 60);
    let [slow, usual, fast] = [15, 60, 240].map(|fps| run("jet-60", fps));
    assert_eq!([&slow, &fast].map(|trace| (trace.frames.len() as f64 / trace.summary.seconds).round()), [15.0, 240.0]);
    let figures = |trace: &Trace| [trace.summary.streamed(|layer| layer.resident_bytes_mean), trace.reloads() as f64];
    for other in [&slow, &fast].map(figures) {
        let is_near = |(own, usual): (&f64, f64)| (own - usual).abs() <= 0.1 * usual;
        assert!(other.iter().zip(figures(&usual)).all(is_near), "{other:?} against {:?}", figures(&usual));
    }
}
