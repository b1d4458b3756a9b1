//! A trace's files: that they agree with each other, outlast a kill or a full disk, and can be followed again.

use crate::support::*;
use keyhole::game::Command;
use keyhole::pack::Layer;
use keyhole::platform::Clock;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

#[test]
fn a_trace_has_the_documented_columns_on_either_clock() {
    let folder = workplace();
    fs::write(folder.path().join("short.toml"), HOP.replace("-400", "740")).unwrap();
    for clock in ["virtual", "real"] {
        succeed(folder.path(), &format!("run --world city.pack --route short.toml --out out --clock {clock}"));
        let header = |name: &str| {
            fs::read_to_string(folder.path().join("out").join(name)).unwrap().lines().next().unwrap().to_owned()
        };
        for (file, columns) in [
            (
                "frames.csv",
                "frame,time_s,frame_ms,stream_ms,sim_ms,render_ms,gpu_ms,x,y,z,speed_m_s,heading_deg,focus_x,focus_z,shape,\
                 upload_bytes,read_bytes,resident_bytes,queued,draw_calls,draws,triangles,fading,held,cars,people,\
                 plan_ms,nodes_touched,detail_missing",
            ),
            (
                "requests.csv",
                "layer,x,z,source,packed_bytes,bytes,score,requested_s,deadline_s,read_s,decoded_s,ready_s,evicted_s,\
                 outcome,late_cause",
            ),
        ] {
            columns.split(',').for_each(|column| assert!(header(file).split(',').any(|own| own == column), "{column}"));
        }
        let trace = Trace::read(&folder.path().join("out"));
        assert_eq!(
            (trace.summary.run.clock.as_str(), trace.last().get("z"), trace.last().maybe("gpu_ms")),
            (clock, 740.0, None)
        );
        let manual = include_str!("../../docs/traces.md");
        for column in [header("frames.csv"), header("requests.csv")].join(",").split(',') {
            assert!(manual.contains(&format!("`{column}`")), "docs/traces.md lacks {column}");
        }
    }
}

#[test]
fn the_summary_can_be_worked_out_again_from_the_two_tables() {
    let trace = record(
        &default_city(),
        "reverse",
        &["disk.mib_s=3", "disk.fail_share=0.02", RADIUS, "stream.keep_drawn=false"],
    );
    let (summary, sum) = (&trace.summary, |column: &str| trace.column(column).sum::<f64>());
    let close = |a: f64, b: f64| (a - b).abs() <= 1e-9 * a.abs().max(1.0);
    let frames = trace.frames.len() as f64;
    for (column, percentiles) in [("frame_ms", summary.frame_ms), ("stream_ms", summary.stream_ms)] {
        let mut times = Vec::from_iter(trace.column(column));
        times.sort_by(f64::total_cmp);
        let rank = |percent: usize| times[(times.len() * percent).div_ceil(100) - 1];
        assert_eq!([percentiles.p50, percentiles.p99, percentiles.max], [50, 99, 100].map(rank));
        assert!(close(percentiles.mean, sum(column) / frames));
    }
    let hitches = trace.column("frame_ms").filter(|&ms| ms > summary.frame_ms.p50 * 2.5).count();
    assert_eq!((summary.frames, summary.seconds, summary.hitches), (frames as usize, trace.max("time_s"), hitches));
    assert_eq!(
        [
            summary.held_frames as f64,
            summary.hole_frames as f64,
            summary.on_screen_drops as f64,
            summary.crashes.into()
        ],
        ["held", "hole", "on_screen_drops", "crashes"].map(sum)
    );
    assert_eq!(
        [summary.upload_bytes_max, summary.resident_bytes_max].map(|bytes| bytes as f64),
        ["upload_bytes", "resident_bytes"].map(|column| trace.max(column))
    );
    assert!(close(summary.resident_bytes_mean, sum("resident_bytes") / frames));
    assert_eq!(summary.state.deltas as f64, trace.last().get("deltas"));
    for (column, share) in [
        ("view_ready", summary.view_ready),
        ("ahead_ready", summary.ahead_ready),
        ("needed_ready", summary.needed_ready),
        ("detail_missing", summary.detail_missing),
    ] {
        let shares = Vec::from_iter(trace.frames.iter().filter_map(|frame| frame.maybe(column)));
        assert!(close(share.unwrap(), shares.iter().sum::<f64>() / shares.len() as f64));
    }
    let times = Vec::from_iter(trace.column("time_s"));
    for layer in Layer::ALL {
        let totals = summary.layer(layer);
        let requests = || trace.requests.iter().filter(|request| request.text("layer") == layer.name());
        let ended = |outcome: &str| requests().filter(|request| request.text("outcome") == outcome).count() as u64;
        assert_eq!([totals.loads, totals.cancelled, totals.failed], ["ready", "cancelled", "failed"].map(ended));
        assert_eq!(totals.late, requests().filter(|request| !request.text("late_cause").is_empty()).count() as u64);
        let read = requests().filter(|request| request.maybe("read_s").is_some());
        assert_eq!(totals.read_bytes as f64, read.map(|request| request.get("packed_bytes")).sum::<f64>());
        let frames_resident = |request: &Row| {
            let frame = |column| request.maybe(column).map_or(times.len(), |s| times.partition_point(|&t| t < s));
            frame("evicted_s").saturating_sub(frame("ready_s")) as f64
        };
        assert!(close(totals.resident_tiles_mean, requests().map(frames_resident).sum::<f64>() / frames), "{layer:?}");
        let bytes: f64 = requests().map(|request| frames_resident(request) * request.get("bytes")).sum();
        // The index's root is held without any request.
        let root_bytes = if layer == Layer::Index { default_city().root_bytes() as f64 } else { 0.0 };
        assert!(close(totals.resident_bytes_mean, bytes / frames + root_bytes), "{layer:?}");
    }
    let seen = [summary.streamed(|l| l.late as f64), summary.streamed(|l| l.failed as f64), sum("on_screen_drops")];
    assert!(seen.iter().all(|&count| count > 0.0), "the run must have something to count: {seen:?}");
    assert!(summary.run.disk.as_ref().unwrap().starts_with("simulated disk"));
}

/// Checks that each track's spans nest and that each request's span ends. Returns how many events of each name each
/// track has, where requests and counters have a track named for their kind.
pub fn read_timeline(folder: &Path) -> BTreeMap<(String, String), usize> {
    let file: Value = serde_json::from_slice(&fs::read(folder.join("trace.json")).unwrap()).unwrap();
    let (mut names, mut stacks, mut open, mut counts) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for event in file["traceEvents"].as_array().unwrap() {
        let (number, text) =
            (|key: &str| event[key].as_u64().unwrap(), |value: &Value| value.as_str().unwrap().to_owned());
        let track = match event["ph"].as_str().unwrap() {
            "M" => {
                names.insert(event["tid"].as_u64(), text(&event["args"]["name"]));
                continue;
            }
            "X" => {
                let (stack, last_start): &mut (Vec<u64>, u64) = stacks.entry(number("tid")).or_default();
                let (start, end) = (number("ts"), number("ts") + number("dur"));
                stack.retain(|&outer_end| outer_end > start);
                assert!(start >= *last_start && stack.last().is_none_or(|&outer_end| end <= outer_end), "{event}");
                *last_start = start;
                stack.push(end);
                names[&Some(number("tid"))].clone()
            }
            "b" => {
                assert!(["layer", "score", "deadline_s"].iter().all(|key| !event["args"][key].is_null()), "{event}");
                assert!(open.insert(number("id"), number("ts")).is_none());
                "requests".into()
            }
            "e" => {
                assert!(open.remove(&number("id")).unwrap() < number("ts"));
                continue;
            }
            _ => "counters".into(),
        };
        *counts.entry((track, text(&event["name"]))).or_default() += 1;
    }
    assert!(open.is_empty());
    // Each read in flight is pointed at by a request for the same payload, from no later than its own start.
    let linked = |phase: &'static str| {
        file["traceEvents"]
            .as_array()
            .unwrap()
            .iter()
            .filter(move |event| event["ph"] == phase && event["bind_id"].is_string())
    };
    let payload = |event: &Value| ["layer", "x", "z"].map(|key| event["args"][key].to_string());
    let mut asked = BTreeMap::new();
    for request in linked("b") {
        let first = asked.entry(request["bind_id"].as_str()).or_insert((payload(request), u64::MAX));
        first.1 = first.1.min(request["ts"].as_u64().unwrap());
    }
    for read in linked("X") {
        let (own, from) = &asked[&read["bind_id"].as_str()];
        assert!(*own == payload(read) && *from <= read["ts"].as_u64().unwrap() + 50, "{read}");
    }
    counts.insert(("flows".into(), String::new()), linked("X").count());
    counts
}

#[test]
fn the_timeline_nests_and_has_every_frame_worker_request_and_counter() {
    let folder = workplace();
    // Both of these restart a track while it is busy.
    let change =
        "[[step]]\nset = { budget.workers = 3, disk.mib_s = 40 }\n[[step]]\nto = [0, 200, 400]\nspeed_m_s = 400";
    fs::write(folder.path().join("short.toml"), HOP.replace("-400", "780") + change).unwrap();
    for (clock, worker) in [("virtual", "modelled worker"), ("real", "worker")] {
        let settings = "--set disk.mib_s=20 --set disk.fail_share=0.05";
        succeed(
            folder.path(),
            &format!("run --world city.pack --route short.toml --out out --clock {clock} {settings}"),
        );
        let (counts, trace) = (read_timeline(&folder.path().join("out")), Trace::read(&folder.path().join("out")));
        let count = |track: &str, name: &str| -> usize {
            counts
                .iter()
                .filter(|(key, _)| key.0.starts_with(track) && key.1.starts_with(name))
                .map(|entry| entry.1)
                .sum()
        };
        assert_eq!([count("main", "frame"), count("main", "select")], [trace.frames.len(); 2], "{clock}");
        let decoded =
            trace.requests.iter().filter(|request| request.maybe("decoded_s").is_some_and(|s| s > 0.02)).count();
        assert!(
            decoded > 50 && count(worker, "decode") >= decoded && count("simulated disk", "read") > 50,
            "{counts:?}"
        );
        assert_eq!(count("worker", "read") >= decoded, clock == "real");
        assert!(count("flows", "") > 50 && count("main", "physics") > 10);
        assert!(count("requests", "") >= decoded && count("main", "upload") > 10);
        assert!(["memory", "upload", "queue"].iter().all(|name| count("counters", name) > 5), "{counts:?}");
    }
}

#[test]
fn the_mangohud_log_has_its_three_lines_and_then_every_frame() {
    let folder = workplace();
    succeed(
        folder.path(),
        "run --world city.pack --route hop.toml --out out --set disk.mib_s=9 --set disk.latency_ms=5",
    );
    let text = fs::read_to_string(folder.path().join("out/mangohud.csv")).unwrap();
    let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(','))));
    assert_eq!(lines[0], ["os", "cpu", "gpu", "ram", "kernel", "driver", "cpuscheduler"]);
    assert!(lines[1].len() == 7 && lines[1][5].contains("virtual clock with a simulated disk"), "{:?}", lines[1]);
    assert_eq!(lines[2], ["fps", "frametime", "elapsed"]);
    let frames = Trace::read(&folder.path().join("out")).frames;
    assert_eq!(lines.len(), 3 + frames.len());
    for (line, frame) in lines[3..].iter().zip(frames) {
        let [fps, ms, ns] = [0, 1, 2].map(|column| line[column].parse::<f64>().unwrap());
        assert!(
            ms == frame.get("frame_ms")
                && (fps - 1e3 / ms).abs() < 1e-3
                && (ns / 1e9 - frame.get("time_s")).abs() < 1e-9
        );
    }
}

/// Every row of both tables is whole, and the folder serves as a report's input, as a route and for a new trace.
fn is_usable_though_cut_short(folder: &Path) {
    let out = folder.join("out");
    assert!(!rows(&out.join("frames.csv")).is_empty() && !out.join("summary.json").exists());
    rows(&out.join("requests.csv"));
    assert!(
        ["frames.csv", "requests.csv", "mangohud.csv"]
            .iter()
            .all(|name| fs::read(out.join(name)).unwrap().ends_with(b"\n"))
    );
    succeed(folder, "report out --out page.html");
    let page = fs::read_to_string(folder.join("page.html")).unwrap();
    assert!(page.contains("was cut short") && page.contains("simulated disk (7.000 MiB/s)"));
    succeed(folder, "run --world city.pack --route out --out again");
    succeed(folder, "run --world city.pack --route hop.toml --out out");
}

#[test]
fn a_killed_recording_leaves_whole_rows() {
    let (folder, arguments) =
        (workplace(), "run --world city.pack --route jet --out out --clock real --set disk.mib_s=7");
    let mut run = keyhole(folder.path()).args(arguments.split(' ')).spawn().unwrap();
    while !fs::metadata(folder.path().join("out/frames.csv")).is_ok_and(|file| file.len() > 10_000) {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    run.kill().and_then(|()| run.wait()).unwrap();
    is_usable_though_cut_short(folder.path());
}

#[test]
#[cfg(unix)]
fn a_full_disk_stops_the_recording_with_a_message_and_leaves_whole_rows() {
    let folder = workplace();
    let mut run = keyhole(folder.path());
    run.args("run --world city.pack --route jet --out out --set disk.mib_s=7".split(' '));
    let output = with_disk_of(1000, &run).output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && error.contains("cannot record to out: File too large"), "{error}");
    is_usable_though_cut_short(folder.path());
}

#[test]
fn a_flight_by_hand_is_replayed_from_its_trace_under_any_settings() {
    let (folder, city) = (tempfile::tempdir().unwrap(), small_city(7));
    let flown = folder.path().join("flown");
    let mut run = start(&city, "start = 'approach'\nstep = [{ wait_s = 0 }]", &[]);
    run.start_recording(Some(&flown)).unwrap();
    (run.input.controls.throttle, run.input.controls.roll, run.input.controls.pitch) = (1.0, 0.2, 0.2);
    run.input.look.turn.x = 0.003;
    play(&mut run, 3.0, |_| ());
    for command in [Command::ToggleScope, Command::ToggleScope, Command::Switch(keyhole::sim::Kind::Car)] {
        run.game.command(command);
        play(&mut run, 1.5, |_| ());
    }
    // From over the sea, the car is put down well inland.
    play(&mut run, 1.0, |_| ());
    run.stop_recording().unwrap();

    let (flown, name) = (Trace::read(&flown), flown.to_str().unwrap());
    let [same, sphere] =
        [&[][..], &["stream.shape=sphere", "disk.mib_s=1"]].map(|changes| record(&city, name, changes));
    for replay in [&same, &sphere] {
        assert_eq!(replay.frames.len(), flown.frames.len());
        for (again, first) in replay.frames.iter().zip(&flown.frames) {
            let numbers = [
                "x",
                "y",
                "z",
                "velocity_x",
                "eye_y",
                "eye_heading_deg",
                "eye_pitch_deg",
                "eye_roll_deg",
                "fov_deg",
                "scope",
            ];
            assert!(
                numbers.iter().all(|column| (again.get(column) - first.get(column)).abs() < 1e-3),
                "{again:?}\n{first:?}"
            );
            assert_eq!(again.text("vehicle"), first.text("vehicle"));
        }
    }
    let memory = |trace: &Trace| trace.summary.streamed(|layer| layer.resident_bytes_mean);
    assert!((memory(&same) / memory(&flown) - 1.0).abs() < 0.05 && sphere.last().text("shape") == "sphere");
    assert_eq!((flown.max("scope"), flown.last().text("vehicle"), same.summary.hole_frames), (1.0, "car", 0));

    // When it ends, the player has the camera again and no pin is left behind.
    let route = keyhole::cli::find_route(name).unwrap();
    let mut run =
        keyhole::host::Headless::start(city, settings(&[]), route, Clock::modelled(), [640, 360], None).unwrap();
    play(&mut run, 9.0, |_| ());
    assert!(run.game.player().has_autopilot() && run.game.streamer().pins().iter().all(|pin| pin.owner != "teleport"));
}

#[test]
fn a_table_saved_by_a_spreadsheet_still_replays_and_a_broken_one_is_refused_by_line() {
    let folder = workplace();
    succeed(folder.path(), "run --world city.pack --route hop.toml --out out");
    let path = folder.path().join("out/frames.csv");
    let (table, replay) = (fs::read_to_string(&path).unwrap(), "run --world city.pack --route out --out again");
    fs::write(&path, format!("\u{feff}{}\r\n,,,\r\n", table.replace(".0,", ",").replace('\n', "\r\n"))).unwrap();
    succeed(folder.path(), replay);
    assert_eq!(Trace::read(&folder.path().join("again")).last().get("z"), -400.0);
    for (table, message) in [
        (table.replacen(",200.0,", ",high,", 1), "frames.csv, line 2, y: invalid float"),
        (table.replacen(",200.0,", ",NaN,", 1), "frame 0: a position or a velocity must be from"),
        (table.replace(",", ";"), "with commas between them"),
        (table.replace(",jet,", ",tank,"), "there is no vehicle called \"tank\""),
        (table.lines().next().unwrap().into(), "it has no frames"),
    ] {
        fs::write(&path, table).unwrap();
        let (code, _, error) = call(folder.path(), replay);
        assert!(code == 1 && error.contains(message), "{message}: {error}");
    }
    let (code, _, error) = call(folder.path(), "run --world city.pack --route again --out ./again/");
    assert!(code == 1 && error.contains("it is the trace that is being followed"), "{error}");
}
