//! The whole game, starved and sabotaged.

use crate::support::*;
use keyhole::game::{Command, Game};
use keyhole::glam::DVec3;
use keyhole::pack::Layer;
use keyhole::space::{Rect, Tile, flat};
use keyhole::stream::State;
use keyhole::text::mib;
use std::sync::Arc;

fn unloaded_but_wanted(game: &Game) -> usize {
    let statuses = Layer::STREAMED.into_iter().flat_map(|layer| game.streamer().statuses(layer.id()));
    statuses.filter(|status| status.wanted && status.state != State::Resident).count()
}

#[test]
fn a_quarter_of_the_memory_that_the_jet_wants_holds_and_settles() {
    let city = default_city();
    let (least, wants) = (
        start(&city, "jet", &[]).game.streamer().catalog().least_memory_bytes(),
        record(&city, "jet", &[]).summary.resident_bytes_max,
    );
    let budget = least + (wants - least) / 4;
    // The tour, and then a stop where it is busiest. Rails to anywhere nearby leave it standing.
    let stop = (city.metadata().unwrap().place("downtown").unwrap().position + DVec3::Y * 420.0).to_array();
    let route = format!(
        "start = 'approach'\nstep = [{{ autopilot_s = 55 }}, {{ to = {stop:?}, speed_m_s = 120 }}, {{ wait_s = 15 }}]"
    );
    let trace = record(&city, &route, &[&format!("budget.memory_mib={}", mib(budget))]);
    let last_read_s = trace.requests.iter().filter_map(|request| request.maybe("read_s")).fold(0.0, f64::max);
    let settled_s = last_read_s - (trace.summary.seconds - 15.0);
    println!(
        "least {:.1} MiB, wanted {:.1}, budget {:.1}; loading stopped after {settled_s:.2} s",
        mib(least),
        mib(wants),
        mib(budget)
    );
    assert!(trace.max("resident_bytes") <= budget as f64 && trace.max("resident_bytes") > budget as f64 * 0.98);
    assert_eq!(trace.mishaps(), (0, 0, 0));
    assert!(settled_s <= 5.0 && trace.requests.iter().any(|request| request.text("late_cause") == "memory"));
}

#[test]
fn the_least_budget_still_flies_and_a_lowered_one_is_met_within_a_second() {
    let city = default_city();
    let least_mib = mib(start(&city, "jet", &[]).game.streamer().catalog().least_memory_bytes());
    let route = format!(
        "start = 'approach'\nstep = [{{ autopilot_s = 5 }}, {{ set = {{ 'budget.memory_mib' = {least_mib} }} }}, {{ autopilot_s = 10 }}]"
    );
    let trace = record(&city, &route, &[]);
    let over = |frame: &Row| mib(frame.get("resident_bytes") as u64) > least_mib;
    assert!(over(trace.at(5.0)) && !trace.frames[6 * 60 + 1..].iter().any(over));
    assert_eq!(trace.mishaps(), (0, 0, 0));
}

#[test]
fn a_fifth_of_the_disk_rate_that_the_line_wants_leaves_no_hole_and_a_coarse_view() {
    let city = default_city();
    for by in MODES {
        let fast = record(&city, "line", &[by]);
        let slow =
            format!("disk.mib_s={}", mib(fast.column("read_bytes").sum::<f64>() as u64) / fast.summary.seconds / 5.0);
        let starved = record(&city, "line", &[by, &slow]);
        let [ample, share] = [&fast, &starved].map(|trace| trace.summary.detail_missing.unwrap());
        println!("{by}, {slow}: {share:.3} of the detail is missing, against {ample:.3}");
        assert!(
            starved.summary.hole_frames == 0
                && starved.summary.view_ready.unwrap() < 0.7
                && share > 0.2
                && ample < 0.01
        );
        assert!(starved.requests.iter().any(|request| request.text("late_cause") == "disk"));
    }
}

#[test]
fn with_one_read_in_twenty_failing_the_tours_finish_and_everything_arrives() {
    for tour in ["jet", "drive", "heli"] {
        let mut run = start(&default_city(), tour, &["disk.fail_share=0.05"]);
        run.start_recording(None).unwrap();
        play(&mut run, 55.1, |_| ());
        assert!(run.game.status().ended_route.is_some());
        run.game.command(Command::ToggleFreeze);
        play(&mut run, 6.0, |_| ());
        assert_eq!(unloaded_but_wanted(&run.game), 0, "{tour}");
        let summary = run.stop_recording().unwrap();
        assert_eq!((summary.hole_frames, summary.held_frames, summary.crashes), (0, 0, 0), "{tour}");
        let failed = summary.streamed(|layer| layer.failed as f64);
        assert!((0.03..0.08).contains(&(failed / summary.streamed(|layer| layer.loads as f64))), "{tour}: {failed}");
    }
}

#[test]
fn a_disk_that_fails_every_read_still_starts_and_shows_the_skyline() {
    let trace = record(
        &small_city(7),
        "vehicle = 'car'\nstart = 'downtown'\nstep = [{ wait_s = 1 }, { teleport = 'runway' }]",
        &["disk.fail_share=1"],
    );
    assert_eq!((trace.summary.hole_frames, trace.last().position()), (0, trace.at(0.0).position()));
    assert!(trace.summary.held_frames >= 60 && trace.last().get("triangles") > 0.0);
}

#[test]
fn a_damaged_payload_fails_and_its_block_stands_in() {
    let (city, folder) = (small_city(7), tempfile::tempdir().unwrap());
    let key = Layer::Geometry.at(Tile::at(flat(city.metadata().unwrap().place("downtown").unwrap().position), 64.0));
    let mut run = start(
        &Arc::new(keyhole::platform::open_pack(damaged_copy(&city, folder.path(), [key])).unwrap()),
        "drive",
        &[],
    );
    play(&mut run, 2.0, |game| assert!(!game.has_hole()));
    let (streamer, list) = (run.game.streamer(), &run.game.lists()[0]);
    assert_eq!(
        (streamer.state(key), run.game.report().failures.get(&key).map(String::as_str)),
        (State::Failed, Some("its checksum is wrong"))
    );
    let mut drawn_from = Vec::new();
    streamer
        .selection()
        .view(run.game.report().main_source)
        .cull(streamer.catalog(), &list.camera.frustum(), |p| drawn_from.extend(p.from.filter(|_| p.part == key)));
    assert_eq!(drawn_from, [streamer.catalog().parent(key).unwrap()]);
    assert!(!list.lines.is_empty() && list.lines.iter().all(|end| end.colour == [240, 45, 45, 255]));
}

#[test]
fn ground_that_can_never_load_is_reported_and_can_be_reset_away_from() {
    let (city, folder) = (small_city(7), tempfile::tempdir().unwrap());
    let ruin = city.metadata().unwrap().place("runway").unwrap().position + DVec3::X * 200.0;
    let cells = city.layout.grid(Layer::Collision).within(Rect::around(flat(ruin), [40.0; 2].into())).tiles();
    let city = Arc::new(
        keyhole::platform::open_pack(damaged_copy(&city, folder.path(), cells.map(|tile| Layer::Collision.at(tile))))
            .unwrap(),
    );
    let steps = format!("{{ teleport = {:?} }}, {{ controls = {{ throttle = 1 }}, for_s = 15 }}", ruin.to_array());
    let mut run = start(&city, &format!("vehicle = 'car'\nstart = 'runway'\nstep = [{steps}]"), &[]);
    play(&mut run, 14.0, |game| assert!(game.vehicle().pose.position.y > 0.3));
    assert!(run.notices[0].starts_with("Teleport cancelled") && run.game.status().arrivals == 0);
    assert!(run.game.report().stranded.unwrap().contains("its checksum is wrong"));

    run.game.command(Command::Reset);
    run.input.controls.throttle = 1.0;
    play(&mut run, 3.0, |_| ());
    assert!(
        run.game.status().arrivals == 1
            && run.game.report().stranded.is_none()
            && run.game.vehicle().velocity.length() > 5.0
    );
}

/// For each mode, a start from which a sphere takes far more than a keyhole. By sight, a street hides most of it.
const SPHERE_IS_LARGE: [(&str, &str); 2] =
    [(RADIUS, "vehicle = 'car'\nstart = 'downtown'"), (SIGHT, "vehicle = 'heli'\nstart = [0, 300, 0]")];

#[test]
fn all_at_once_can_be_switched_on_live_and_ignores_every_budget() {
    let steps = "{ wait_s = 3 }, { set = { 'budget.all_at_once' = true, 'stream.shape' = 'sphere' } }, { wait_s = 0.1 }, \
                 { set = { 'budget.all_at_once' = false } }, { wait_s = 2 }";
    for ((by, start), budget_mib) in SPHERE_IS_LARGE.into_iter().zip([15.0, 4.5]) {
        let route = format!("{start}\nstep = [{steps}]");
        let trace = record(&default_city(), &route, &[by, &format!("budget.memory_mib={budget_mib}")]);
        let (before, burst, budget) = (trace.at(3.0), &trace.frames[181], budget_mib * 1048576.0);
        assert!(before.get("resident_bytes") <= budget && burst.get("resident_bytes") > 2.0 * budget, "{burst:?}");
        assert!(burst.get("upload_bytes") > budget, "{burst:?}");
        assert_eq!(trace.frames[182].get("queued"), 0.0, "{by}: only entities wait, for their ground");
        assert!(trace.last().get("resident_bytes") <= budget && trace.summary.hole_frames == 0, "{by}");
    }
}

#[test]
fn all_at_once_waits_for_a_simulated_disk_in_its_frame_time() {
    let steps = "{ wait_s = 3 }, { set = { budget.all_at_once = true, stream.shape = 'sphere', disk.mib_s = 0.5 } }, { wait_s = 0.1 }";
    for (by, start) in SPHERE_IS_LARGE {
        let trace = record(&small_city(7), &format!("{start}\nstep = [{steps}]"), &[by]);
        let (burst, read_s) = (&trace.frames[181], trace.frames[181].get("read_bytes") / 0.5 / 1048576.0);
        assert!(read_s > 1.0 && burst.get("frame_ms") >= burst.get("stream_ms"), "{burst:?}");
        assert!(burst.get("stream_ms") >= read_s * 1e3, "{burst:?}");
    }
}

#[test]
fn a_lowered_budget_is_met_within_a_second_however_short_the_slice() {
    let steps = "{ wait_s = 4 }, { set = { budget.memory_mib = 5, budget.main_ms = 0.01 } }, { wait_s = 2 }";
    for ((by, start), before_mib) in SPHERE_IS_LARGE.into_iter().zip([37.0, 9.0]) {
        let route = format!("{start}\nstep = [{steps}]");
        let trace = record(&default_city(), &route, &[by, "budget.memory_mib=80", "stream.shape=sphere"]);
        let used_mib = |time_s| mib(trace.at(time_s).get("resident_bytes") as u64);
        assert!(used_mib(4.0) > before_mib && used_mib(5.0) <= 5.0, "{} and then {}", used_mib(4.0), used_mib(5.0));
    }
}

/// A car on autopilot from downtown, with the upload budget cut once the ground is there.
fn short_of_upload(by: &str, upload_kib: u32, seconds: u32, is_getaway: bool) -> Trace {
    let steps = format!(
        "{{ wait_s = 0.02 }}, {{ set = {{ budget.upload_kib = {upload_kib} }} }}, {{ autopilot_s = {seconds}, getaway = {is_getaway} }}"
    );
    record(&default_city(), &format!("vehicle = 'car'\nstart = 'downtown'\nstep = [{steps}]"), &[by])
}

#[test]
fn each_drawn_layer_has_a_tenth_of_the_upload_while_it_waits() {
    let traces = MODES.map(|by| short_of_upload(by, 16, 25, false));
    for (trace, layer) in
        traces.iter().flat_map(|trace| ["district", "block", "geometry", "ground_map"].map(|layer| (trace, layer)))
    {
        let own =
            || trace.requests.iter().filter(|row| row.text("layer") == layer && row.maybe("ready_s") != Some(0.0));
        let waits = |row: &Row, time_s: f64| {
            row.maybe("decoded_s").is_some_and(|from_s| from_s <= time_s)
                && row.maybe("ready_s").is_none_or(|to_s| time_s < to_s)
        };
        let frames = trace.frames.iter().filter(|frame| own().any(|row| waits(row, frame.get("time_s"))));
        let offered: f64 = frames.map(|frame| frame.get("upload_bytes")).sum();
        let arrived: f64 = own().filter(|row| row.maybe("ready_s").is_some()).map(|row| row.get("bytes")).sum();
        println!("{layer} had {:.3} of the upload while it waited", arrived / offered);
        // The payload that is on its way at the end has had some bytes too.
        let unfinished = own().filter(|row| waits(row, 25.0)).map(|row| row.get("bytes")).fold(0.0, f64::max);
        assert!(arrived > 0.0 && arrived + unfinished >= offered / 10.0, "{layer}: {arrived} of {offered}");
    }
}

#[test]
fn a_layer_with_no_upload_never_waits_for_one() {
    for by in MODES {
        let trace = short_of_upload(by, 1, 15, true);
        let undrawn = trace.requests.iter().filter(|row| ["nav", "entities", "audio"].contains(&row.text("layer")));
        let waits = Vec::from_iter(undrawn.filter(|row| row.text("outcome") != "cancelled").map(|row| {
            row.maybe("ready_s").unwrap_or(trace.summary.seconds) - row.get("requested_s") - row.get("wait_cooldown_s")
        }));
        assert!(
            waits.iter().filter(|&&wait_s| wait_s > 0.0).count() > 50 && waits.iter().all(|&wait_s| wait_s < 0.5),
            "{waits:?}"
        );
    }
}
