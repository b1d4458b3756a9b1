//! What a run's figures can be trusted for: its measure of the picture, its path, and `--require`.

use crate::support::*;
use keyhole::pack::Pack;
use std::sync::Arc;

#[test]
fn every_way_of_asking_for_less_shows_as_missing_detail_and_the_reference_has_next_to_none() {
    let missing = |changes: &[&str]| {
        let trace =
            record(&small_city(7), "start = [0, 120, 800]\nstep = [{ to = [0, 120, 440], speed_m_s = 120 }]", changes);
        assert!(trace.column("detail_missing").all(|share| (0.0..=1.0).contains(&share)));
        trace.column("detail_missing").skip(60).sum::<f64>() / (trace.frames.len() - 60) as f64
    };
    let (reference, usual) = (missing(&[RADIUS, "stream.shape=sphere", "budget.all_at_once=true"]), missing(&[]));
    assert!(reference < 0.001 && usual < 0.005, "{reference}, {usual}");
    for changes in [
        &["stream.error_px=16"][..],
        &["layer.geometry.far_m=100", "layer.detail.far_m=100"],
        &[RADIUS, "stream.shape=sphere", "layer.detail.far_m=0"],
        &["budget.memory_mib=3"],
        &["disk.mib_s=0.05"],
    ] {
        assert!(missing(changes) > (3.0 * usual).max(0.005), "{changes:?}: {}", missing(changes));
    }
}

#[test]
fn detail_missing_is_a_number_with_only_sky_in_view_and_in_a_pack_of_format_1() {
    let sky = "start = [0, 500, 0]\nstep = [{ look = { pitch_deg = 90 } }, { to = [0, 500, 10], speed_m_s = 100 }]";
    assert_eq!(record(&small_city(7), sky, &[]).summary.detail_missing, Some(0.0));
    assert!(
        record(&small_city(7), &sky.replace("90", "0"), &[]).summary.detail_missing.is_some(),
        "level, and above it all"
    );
    let old = keyhole::platform::open_pack(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-1/city.pack"));
    let (old, route) =
        (Arc::new(old.unwrap()), "start = [0, 120, 800]\nstep = [{ to = [0, 120, 560], speed_m_s = 120 }]");
    let [whole, short] = [&[][..], &["layer.geometry.far_m=100", "layer.detail.far_m=100"]]
        .map(|changes| record(&old, route, changes).last().get("detail_missing"));
    assert!(short > whole + 0.1, "{whole}, {short}");
}

/// Each frame's place, and whether it was ever held.
fn path(city: &Arc<Pack>, changes: &[&str], size: [u32; 2]) -> (Vec<keyhole::glam::DVec3>, bool) {
    let clock = keyhole::platform::Clock::modelled();
    let mut run =
        keyhole::host::Headless::start(city.clone(), settings(changes), route("drive"), clock, size, None).unwrap();
    let (mut places, mut was_held) = (Vec::new(), false);
    while !run.is_done() {
        run.frame(false).unwrap();
        places.push(run.game.vehicle().pose.position);
        was_held |= run.last.unwrap().held;
    }
    (places, was_held)
}

#[test]
fn the_drive_takes_the_same_path_whatever_is_streamed_around_it() {
    // In this city it hits a car, and a crash is what makes much of a rounding.
    let city = default_city();
    let (usual, was_held) = path(&city, &[], [1280, 720]);
    assert!(!was_held && usual.array_windows().map(|[from, to]| from.distance(*to)).sum::<f64>() > 600.0);
    for (changes, size) in [
        (&[RADIUS, "stream.shape=sphere"][..], [1280, 720]),
        (&["stream.shape=frustum", "life.people=false"], [400, 900]),
        (&["disk.preset=dvd"], [1280, 720]),
    ] {
        let (other, was_held) = path(&city, changes, size);
        let parts_at = usual.iter().zip(&other).position(|(one, other)| one != other);
        assert_eq!((was_held, parts_at), (false, None), "{changes:?}");
    }
}

#[test]
fn a_requirement_passes_or_fails_the_run_and_an_unknown_one_is_refused_before_it() {
    let folder = workplace();
    std::fs::write(folder.path().join("hop.toml"), HOP.replace("-400", "600")).unwrap();
    let run = |out: &str, requirements: &str| {
        let flags = requirements.split(' ').map(|own| format!(" --require {own}"));
        call(folder.path(), &format!("run --world city.pack --route hop.toml --out {out}{}", String::from_iter(flags)))
    };
    let (code, said, _) =
        run("out", "hole_frames<=0 layers.geometry.loads>=1 stream_ms.p99<=1e9 late.waited_s.memory<=0");
    assert!(code == 0 && said.matches("pass  ").count() == 4, "{said}");
    let (code, said, _) = run("out", "hole_frames<=0 resident_bytes_max<=1000 http.requests<=5");
    let peak = Trace::read(&folder.path().join("out")).summary.resident_bytes_max;
    assert!(code == 3 && said.contains(&format!("FAIL  resident_bytes_max<=1000: it is {peak}")), "{said}");
    assert!(
        said.contains("pass  hole_frames<=0") && said.contains("FAIL  http.requests<=5: this run did not"),
        "{said}"
    );
    for (requirement, message) in [
        ("stream_ms.p98<=1", "did you mean stream_ms.p99?"),
        ("stream_ms<=1", "no number in summary.json"),
        ("run.shape<=1", "no number in summary.json"),
        ("hitches=1", "KEY<=N"),
        ("hitches<=nan", "must be a number"),
    ] {
        let (code, _, error) = run("never", requirement);
        assert!(
            code == 1 && error.contains(message) && !folder.path().join("never").exists(),
            "{requirement}: {error}"
        );
    }
}

#[test]
fn the_keys_that_the_manual_says_repeat_exactly_do() {
    let manual = include_str!("../../docs/measuring.md").split_once("These repeat exactly").unwrap().1;
    let keys = Vec::from_iter(manual.split("\n\n").next().unwrap().split('`').skip(1).step_by(2));
    let [one, other] = ["budget.workers=1", "budget.workers=4"].map(|workers| {
        serde_json::to_value(record(&small_city(7), HOP, &[workers, "disk.preset=dvd"]).summary).unwrap()
    });
    assert!(keys.len() >= 8);
    for key in keys {
        let pointer = format!("/{}", key.replace('.', "/").replace("NAME", "geometry"));
        assert!(
            one.pointer(&pointer).unwrap().is_number() && one.pointer(&pointer) == other.pointer(&pointer),
            "{key}"
        );
    }
}
