//! Choosing a policy: a disk that seeks, the true cause of what is late, and `sweep --vary`.

use crate::support::*;

const CAUSES: [&str; 7] = ["cooldown", "memory", "queue", "disk", "decode", "upload", "register"];

fn sum(trace: &Trace, column: &str) -> f64 {
    trace.column(column).sum()
}

fn in_flight(trace: &Trace) -> impl Iterator<Item = &Row> {
    trace.requests.iter().filter(|row| row.get("requested_s") > 0.0)
}

#[test]
fn on_a_hard_disk_merging_keeps_the_jet_ready_with_a_third_of_the_reads_and_delays_no_ground() {
    let [merged, plain] = [true, false]
        .map(|on| record(&default_city(), "jet", &["disk.preset=hdd", &format!("stream.merge_reads={on}")]));
    let ground_waits_s = |trace: &Trace| {
        let ground = in_flight(trace).filter(|row| row.text("layer") == "collision");
        let waits_s = Vec::from_iter(ground.filter_map(|row| Some(row.maybe("ready_s")? - row.get("requested_s"))));
        (waits_s.iter().sum::<f64>() / waits_s.len() as f64, waits_s.into_iter().fold(0.0, f64::max))
    };
    for trace in [&merged, &plain] {
        let summary = &trace.summary;
        println!(
            "{:?} reads, {:?} bytes, {:?} ready, ground waits {:?}",
            summary.reads,
            summary.disk_bytes,
            summary.needed_ready,
            ground_waits_s(trace)
        );
        // Each read takes its bytes' time, and at most one seek.
        let seeks = (sum(trace, "disk_busy_ms") - sum(trace, "disk_bytes") / 95.0 / 1048.576) / 12.0;
        assert!((0.85..1.01).contains(&(seeks / sum(trace, "reads"))), "{seeks}");
    }
    assert!(
        plain
            .frames
            .windows(60)
            .all(|second| second.iter().map(|frame| frame.get("disk_busy_ms")).sum::<f64>() < 1000.1)
    );
    assert!(merged.summary.needed_ready.unwrap() >= 0.98 && sum(&merged, "reads") * 3.0 <= sum(&plain, "reads"));
    assert!(ground_waits_s(&merged).0 <= ground_waits_s(&plain).0);
}

#[test]
fn the_causes_in_the_summary_can_be_worked_out_again_from_the_tables() {
    let steps = "{ to = [0, 1, -300], speed_m_s = 150 }, { set = { budget.memory_mib = 3, disk.mib_s = 0.3 } }, { to = [0, 1, 700], speed_m_s = 200 }";
    let changes = [
        RADIUS,
        "disk.mib_s=2",
        "disk.latency_ms=900",
        "stream.merge_reads=false",
        "budget.memory_mib=30",
        "budget.main_ms=2",
    ];
    let trace = record(&small_city(7), &format!("vehicle = 'car'\nstart = [0, 1, 700]\nstep = [{steps}]"), &changes);
    let (summary, count) =
        (&trace.summary, |is: &dyn Fn(&Row) -> bool| trace.requests.iter().filter(|row| is(row)).count() as u64);
    let totals = [summary.groundless_frames, summary.reads, summary.disk_bytes].map(|total| total.unwrap() as f64);
    assert_eq!(totals, ["groundless", "reads", "disk_bytes"].map(|column| sum(&trace, column)));
    let busy_s = (sum(&trace, "disk_busy_ms") - trace.at(0.0).get("disk_busy_ms")) / 1e3;
    assert!((summary.disk_busy_share.unwrap() - busy_s / summary.seconds).abs() < 1e-9);

    // With no merging, each request that started in a frame is one of its reads.
    for frame in &trace.frames[1..] {
        let started =
            Vec::from_iter(trace.requests.iter().filter(|row| row.maybe("read_s") == Some(frame.get("time_s"))));
        let bytes = started.iter().fold(0.0, |bytes, row| bytes + row.get("packed_bytes"));
        assert_eq!((frame.get("reads"), frame.get("disk_bytes")), (started.len() as f64, bytes));
        let parts_ms: f64 =
            ["traffic_ms", "vehicles_ms", "physics_ms", "people_ms"].map(|part| frame.get(part)).iter().sum();
        assert!(parts_ms > 0.0 && parts_ms <= frame.get("sim_ms") + 0.003);
        let budgets = ["memory_budget_bytes", "upload_budget_bytes", "main_budget_ms", "requests_budget"]
            .map(|column| frame.get(column));
        assert_eq!(budgets[1..], [2097152.0, 2.0, 96.0]);
        assert!(budgets[0] == 1048576.0 * if frame.get("time_s") < 6.66 { 30.0 } else { 3.0 });
    }
    assert!(sum(&trace, "cpu_ms") > 0.0 && summary.budgets.unwrap().memory_bytes == 3 << 20);

    for row in in_flight(&trace).filter(|row| row.text("outcome") == "ready") {
        let waits_s = CAUSES.map(|cause| row.get(&format!("wait_{cause}_s")));
        assert!((waits_s.iter().sum::<f64>() - (row.get("ready_s") - row.get("requested_s"))).abs() < 1e-3, "{row:?}");
        assert!(
            row.get("wait_disk_s") >= 0.8999 && row.text("evicted_by").is_empty() == row.text("evicted_s").is_empty()
        );
    }
    let (late, is_late) = (summary.late.as_ref().unwrap(), |row: &Row| !row.text("late_cause").is_empty());
    let is_counted = |row: &Row| is_late(row) && row.text("outcome") != "cancelled";
    let counts = [
        (late.in_flight, count(&|row| is_counted(row) && row.get("requested_s") > 0.0)),
        (late.cold_start, count(&|row| is_counted(row) && row.get("requested_s") == 0.0)),
        (late.cancelled, count(&|row| is_late(row) && !is_counted(row))),
        (summary.evicted_for_memory.unwrap(), count(&|row| ["memory", "budget"].contains(&row.text("evicted_by")))),
        (summary.reloads.unwrap(), trace.reloads() as u64),
    ];
    assert!(counts.iter().all(|(stated, counted)| stated == counted && *counted > 0), "{counts:?}");
    for cause in CAUSES {
        let waited_s: f64 =
            trace.requests.iter().filter(|row| is_counted(row)).map(|row| row.get(&format!("wait_{cause}_s"))).sum();
        assert!((late.waited_s[cause] - waited_s).abs() < 1e-6);
    }
}

#[test]
fn a_car_on_rails_is_groundless_in_just_the_frames_before_its_cell_is_ready() {
    let city = small_city(7);
    let from = city.metadata().unwrap().place("runway").unwrap().position + glam::DVec3::Y * 0.3;
    let steps = format!(
        "{{ wait_s = 0.02 }}, {{ set = {{ disk.latency_ms = 5000 }} }}, {{ to = {:?}, speed_m_s = 80 }}",
        (from + glam::DVec3::X * 900.0).to_array()
    );
    let trace = record(
        &city,
        &format!("vehicle = 'car'\nstart = {:?}\nstep = [{{ to = {0:?}, speed_m_s = 1 }}, {steps}]", from.to_array()),
        &[],
    );
    let has_ground = |frame: &Row, reach_m: f64| {
        let corners = [(-1.0, -1.0), (-1.0, 1.0), (1.0, -1.0), (1.0, 1.0)];
        corners.iter().all(|(x, z)| {
            let cell =
                [frame.get("x") + x * reach_m, frame.get("z") + z * reach_m].map(|metres| (metres / 64.0).floor());
            let mut own = trace
                .requests
                .iter()
                .filter(|row| row.text("layer") == "collision" && [row.get("x"), row.get("z")] == cell);
            own.any(|row| row.maybe("ready_s").is_some_and(|ready_s| ready_s <= frame.get("time_s")))
        })
    };
    for frame in &trace.frames {
        // Its sweep, and a neighbour's overhang, reach a little past the cell under its middle.
        assert!(
            if frame.get("groundless") == 1.0 { !has_ground(frame, 30.0) } else { has_ground(frame, 0.0) },
            "{frame:?}"
        );
    }
    assert!(
        trace.summary.held_frames == 0
            && (60..trace.frames.len() as u64 - 60).contains(&trace.summary.groundless_frames.unwrap())
    );
}

#[test]
fn each_shortage_is_named_as_what_bound_the_run() {
    for (changes, cause, words) in [
        (&[][..], None, "Neither the disk nor a budget bound it"),
        (&["disk.mib_s=0.1"], Some("disk"), "The disk bound it"),
        (&["disk.preset=dvd", "stream.merge_reads=false"], Some("disk"), "The disk bound it"),
        (&["stream.shape=sphere", "budget.memory_mib=5"], Some("memory"), "the budget of 5 MiB"),
        (&["budget.upload_kib=4"], Some("upload"), "budget.upload_kib bound it"),
        (&["budget.requests=1", "disk.latency_ms=50"], Some("queue"), "budget.requests bound it"),
    ] {
        let summary = record(&small_city(7), HOP, changes).summary;
        let verdict = summary.verdict().unwrap();
        assert!(summary.bound_by.as_deref() == cause && verdict.contains(words), "{changes:?}: {verdict}");
        assert_eq!(summary.disk_busy_share.unwrap() > 0.9, cause == Some("disk"), "{changes:?}");
    }
}
