//! Comparing runs: `compare`, `sweep` and `report`.

use crate::support::*;
use std::fs;

#[test]
fn compare_runs_four_shapes_on_one_path_and_matches_the_keyholes_memory() {
    let folder = workplace();
    let table = succeed(folder.path(), "compare --world city.pack --route hop.toml --out out --set disk.latency_ms=5");
    assert!(
        table.contains("virtual clock") && table.contains("simulated disk") && table.contains("equal-sphere"),
        "{table}"
    );
    let traces = ["keyhole", "sphere", "frustum", "equal-sphere"]
        .map(|shape| Trace::read(&folder.path().join("out").join(shape)));
    assert!(traces.iter().all(|trace| trace.column("z").eq(traces[0].column("z"))));
    let [keyhole, sphere, _, equal] = traces.map(|trace| trace.summary.streamed(|layer| layer.resident_bytes_mean));
    assert!(keyhole < sphere * 0.75 && (equal / keyhole - 1.0).abs() <= 0.03, "{table}");
    let against =
        |rival: &str| table.split(&format!("keyhole against {rival}\n")).nth(1).unwrap().split_once("loses").unwrap();
    assert!(
        against("sphere").0.contains("streamed MiB") && against("frustum").1.starts_with("   streamed MiB"),
        "{table}"
    );
    let classic =
        ["classic-keyhole", "classic-sphere"].map(|shape| Trace::read(&folder.path().join("out").join(shape)).summary);
    assert!(
        classic
            .iter()
            .all(|summary| !summary.run.is_by_sight() && summary.streamed(|layer| layer.resident_bytes_mean) > sphere)
    );
    assert!(
        fs::read_to_string(folder.path().join("out/report.html")).unwrap().contains("Where keyhole wins and loses")
    );
}

#[test]
fn a_sweep_finds_neighbouring_speeds_of_which_only_the_lower_is_sustained() {
    let folder = workplace();
    let arguments = "sweep --world city.pack --route hop.toml --out out --rates 0.1,500 --speeds 30,150,600 \
                     --set layer.geometry.far_m=300";
    let table = succeed(folder.path(), arguments);
    assert!(table.contains("simulated disk") && table.contains("≥ 600"), "{table}");
    let limits = rows(&folder.path().join("out/sweep.csv"));
    let shapes = ["keyhole", "sphere", "frustum", "equal-sphere", "classic-keyhole", "classic-sphere"];
    assert!(limits.iter().map(|limit| limit.text("shape")).eq(shapes.iter().flat_map(|shape| [*shape; 2])));
    for [slow, fast] in limits.as_chunks().0 {
        assert_eq!((fast.maybe("speed_m_s"), fast.maybe("failed_m_s")), (Some(600.0), None), "{table}");
        let found = (slow.maybe("speed_m_s"), slow.get("failed_m_s"));
        assert!([(None, 30.0), (Some(30.0), 150.0), (Some(150.0), 600.0)].contains(&found), "{table}");
        let judged_by = if slow.text("shape").starts_with("classic") { "ahead_ready" } else { "needed_ready" };
        assert!(slow.maybe(judged_by).is_none_or(|ready| ready >= 0.95));
    }
    assert!(fs::read_to_string(folder.path().join("out/report.html")).unwrap().contains("Speed against disk rate"));
}

#[test]
fn a_sweep_fails_a_speed_at_which_the_ground_comes_too_late() {
    let folder = workplace();
    let low = "start = [0, 1, 600]\nstep = [{ to = [0, 1, 300], speed_m_s = 100 }]";
    fs::write(folder.path().join("low.toml"), low).unwrap();
    let settings = "--set layer.collision.near_m=0 --set layer.collision.far_m=0 --set layer.entities.near_m=0 \
                    --set layer.entities.far_m=0 --set stream.by=radius --set stream.lead_s=0 --set disk.latency_ms=400";
    succeed(
        folder.path(),
        &format!("sweep --world city.pack --route low.toml --out out --rates 500 --speeds 100 {settings}"),
    );
    assert!(rows(&folder.path().join("out/sweep.csv")).iter().all(|limit| limit.text("failed_by") == "held"));
}

#[test]
fn no_command_replaces_a_page_or_a_table_that_is_not_its_own() {
    let folder = workplace();
    succeed(folder.path(), "run --world city.pack --route hop.toml --out trace");
    ["site/report.html", "sums/sweep.csv"].map(|name| folder.path().join(name)).iter().for_each(|path| {
        fs::create_dir(path.parent().unwrap()).and_then(|()| fs::write(path, "mine")).unwrap();
    });
    for (arguments, message) in [
        ("report trace --out site/report.html", "not a report is in the way"),
        ("report trace --out site", "not a report is in the way"),
        ("report trace site --out new.html", "cannot use the trace site: it has no frames.csv"),
        ("compare --world city.pack --route hop.toml --out site", "not a report is in the way"),
        ("sweep --world city.pack --route hop.toml --out sums", "not a sweep is in the way"),
        ("sweep --world city.pack --route spin --out new", "a sweep needs at least 100"),
    ] {
        let (code, _, error) = call(folder.path(), arguments);
        assert!(code == 1 && error.contains(message), "{arguments}: {error}");
    }
    assert!(
        ["site/report.html", "sums/sweep.csv"]
            .iter()
            .all(|name| fs::read(folder.path().join(name)).unwrap() == b"mine")
    );
    (0..2).for_each(|_| _ = succeed(folder.path(), "report trace --out new.html"));
}

#[test]
#[ignore = "needs Chromium"]
#[cfg(unix)]
fn in_a_browser_a_report_has_every_part_and_names_from_users_stay_text() {
    const NAME: &str = "<img\u{c}src=x><script>a\"'&amp;";
    let (folder, route) = (workplace(), format!("{NAME}.toml"));
    fs::write(folder.path().join(&route), HOP).unwrap();
    let run = ["run", "--world", "city.pack", "--set", "disk.mib_s=0.125", "--route", &route, "--out", NAME];
    assert!(keyhole(folder.path()).args(run).output().unwrap().status.success());
    succeed(folder.path(), "run --world city.pack --route hop.toml --out plain");
    assert!(
        keyhole(folder.path()).args(["report", NAME, "plain", "--out", "page.html"]).output().unwrap().status.success()
    );

    let mut browser = std::process::Command::new("chromium");
    browser.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking".split(' '));
    browser.args(["--disable-component-update", "--disable-sync", "--dump-dom"]);
    // Chromium has no sandbox for root.
    browser
        .args((std::os::unix::fs::MetadataExt::uid(&folder.path().metadata().unwrap()) == 0).then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let page =
        String::from_utf8(browser.arg(folder.path().join("page.html")).output().expect("chromium").stdout).unwrap();
    assert!(!page.contains("<img") && !page.contains("<script") && !page.contains("http:") && !page.contains("https:"));
    assert!(page.contains("&lt;script&gt;a\"'&amp;amp;.toml</h1>"), "{:.2000}", page);
    for part in [
        "1% low",
        "nearest rank",
        "Disk bandwidth",
        "The disk bound it",
        "The ten worst requests",
        "simulated disk (0.125 MiB/s)",
        "nothing drawn",
        "stream.wedge_deg",
    ] {
        assert!(page.contains(part), "{part}");
    }
    // Two charts for each trace, seven that they share, and a map each.
    assert_eq!((page.matches("<svg").count(), page.matches("data:image/jpeg").count()), (13, 1));
    assert!(page.matches("class=\"late\"").count() > 20 && page.matches("class=\"bar\"").count() == 20);
    let slowest = Trace::read(&folder.path().join("plain")).summary.frame_ms.max;
    assert!(page.rsplit("class=\"worst\"").next().unwrap().contains(&format!("<td>{slowest:.2}</td>")));
}

#[test]
fn a_zip_of_a_trace_gives_the_same_report_and_a_bad_one_is_refused() {
    let folder = workplace();
    succeed(folder.path(), "run --world city.pack --route hop.toml --out trace");
    let zip = |name: &str, prefixes: &[&str]| {
        let mut zip = zip::ZipWriter::new(fs::File::create(folder.path().join(name)).unwrap());
        for (prefix, file) in prefixes
            .iter()
            .flat_map(|own| folder.path().join("trace").read_dir().unwrap().flatten().map(move |file| (own, file)))
        {
            zip.start_file(format!("{prefix}{}", file.file_name().display()), zip::write::SimpleFileOptions::default())
                .unwrap();
            std::io::copy(&mut fs::File::open(file.path()).unwrap(), &mut zip).unwrap();
        }
        zip.finish().unwrap()
    };
    zip("trace.ZIP", &["trace/", "__MACOSX/trace/._"]);
    let [plain, zipped] = ["trace", "trace.ZIP"].map(|name| {
        succeed(folder.path(), &format!("report {name} --out page.html"));
        fs::read_to_string(folder.path().join("page.html")).unwrap()
    });
    assert!(plain == zipped.replace("trace.ZIP", "trace"));

    zip("two.zip", &["a/", "b/"]);
    zip("none.zip", &[]);
    zip("cut.zip", &[""]).set_len(3000).unwrap();
    for (name, cause) in [("two", "more than one trace"), ("none", "no frames.csv"), ("cut", "not a whole zip")] {
        let (code, _, error) = call(folder.path(), &format!("report {name}.zip --out page.html"));
        assert!(code == 1 && error.contains(cause), "{error}");
    }
}
