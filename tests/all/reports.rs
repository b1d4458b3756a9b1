//! Comparing runs: `compare` and `report`.

use crate::support::*;
use keyhole::lab::contender_names;
use std::collections::BTreeMap;
use std::fs;

#[test]
fn compare_gives_two_rivals_the_keyholes_memory_and_all_one_path_even_on_a_disk_that_would_hold_a_car() {
    let folder = workplace();
    let drive = "vehicle = 'car'\nstart = 'downtown'\n\
                 step = [{ autopilot_s = 3, getaway = true }, { set = { sky.hour = 9, budget.upload_kib = 512 } }, { autopilot_s = 3, getaway = true }]";
    fs::write(folder.path().join("drive.toml"), drive).unwrap();
    // At the default error, a frustum in the street has no use for as much memory as the keyhole.
    let common = "--world city.pack --route drive.toml --size 800x600 --set disk.preset=mobile --set stream.error_px=3";
    let said = succeed(folder.path(), &format!("compare {common} --out out"));
    assert!(said.contains("virtual clock at 800×600") && said.contains("simulated disk"), "{said}");
    let traces =
        BTreeMap::from_iter(contender_names().map(|name| (name, Trace::read(&folder.path().join("out").join(name)))));
    let own = &traces["keyhole"];
    assert!(own.last().position().distance(own.frames[0].position()) > 30.0 && traces.len() == 8);
    for (name, trace) in &traces {
        assert!(trace.frames.iter().map(Row::position).eq(own.frames.iter().map(Row::position)), "{name}");
        assert_eq!([2.9, 3.1].map(|time_s| trace.at(time_s).get("upload_budget_bytes") / 1024.0), [2048.0, 512.0]);
        assert_eq!(trace.summary.run.size, Some([800, 600]));
    }
    let memory = |name: &str| traces[name].summary.resident_bytes_mean / own.summary.resident_bytes_mean;
    assert!(["equal-frustum", "equal-sphere"].iter().all(|name| (memory(name) - 1.0).abs() <= 0.03), "{said}");
    assert!(memory("frustum") < 1.0 && memory("frustum") < memory("plain-frustum"), "{said}");
    assert!(memory("sphere") > 1.1 && memory("classic-sphere") > memory("sphere"), "{said}");

    let settings = &traces["equal-frustum"].summary.run.settings;
    assert!(
        settings["stream.shape"] == "frustum"
            && said.contains(&format!("stream.error_px={}", settings["stream.error_px"].as_f64().unwrap()))
    );
    let page = fs::read_to_string(folder.path().join("out/report.html")).unwrap();
    assert!(page.contains("</h1><div class=\"answer\"><p>The strongest rival of keyhole is "));
    assert!(said.lines().nth(3).unwrap().starts_with("detail missing") && !said.contains("ready"), "{said}");
}

#[test]
fn a_report_opens_with_the_naive_loaders_stall_and_does_not_call_it_the_better() {
    let folder = workplace();
    let jump = "start = [0, 200, 800]\nstep = [{ to = [0, 200, 700], speed_m_s = 100 }, { teleport = [600, 200, -600] }, { wait_s = 2 }]";
    fs::write(folder.path().join("jump.toml"), jump).unwrap();
    let run = "run --world city.pack --route jump.toml --start warm --set disk.mib_s=1";
    succeed(folder.path(), &format!("{run} --set budget.all_at_once=true --out naive"));
    succeed(folder.path(), &format!("{run} --out budgeted"));
    let [naive, budgeted] = ["naive", "budgeted"].map(|name| Trace::read(&folder.path().join(name)).summary);
    assert!(naive.detail_missing < budgeted.detail_missing, "by its picture alone it would win");
    let said = succeed(folder.path(), "report naive budgeted --out page.html");
    let page = fs::read_to_string(folder.path().join("page.html")).unwrap();
    let answer = page.split_once("<div class=\"answer\"><p>").unwrap().1.split_once("</div>").unwrap().0;
    assert!(answer.starts_with("budgeted is better than naive, since") && said.starts_with("budgeted"), "{answer}");
    assert!(
        answer.contains(&format!("took {:.1} ms", naive.frame_ms.max)) && answer.contains("work: load"),
        "{answer}"
    );
    assert!(answer.contains("pays in detail missing"), "{answer}");
}

#[test]
fn no_command_replaces_a_page_or_a_table_that_is_not_its_own() {
    let folder = workplace();
    succeed(folder.path(), "run --world city.pack --route hop.toml --out trace");
    ["site/report.html", "sums/vary.csv"].map(|name| folder.path().join(name)).iter().for_each(|path| {
        fs::create_dir(path.parent().unwrap()).and_then(|()| fs::write(path, "mine")).unwrap();
    });
    for (arguments, message) in [
        ("report trace --out site/report.html", "not a report is in the way"),
        ("report trace --out site", "not a report is in the way"),
        ("report trace site --out new.html", "cannot use the trace site: it has no frames.csv"),
        ("compare --world city.pack --route hop.toml --out site", "not a report is in the way"),
        ("sweep --world city.pack --route hop.toml --out sums", "not a sweep's is in the way"),
        ("sweep --world city.pack --route spin --speeds 50 --out new", "--speeds needs at least 100"),
    ] {
        let (code, _, error) = call(folder.path(), arguments);
        assert!(code == 1 && error.contains(message), "{arguments}: {error}");
    }
    assert!(
        ["site/report.html", "sums/vary.csv"].iter().all(|name| fs::read(folder.path().join(name)).unwrap() == b"mine")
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
    // Two charts for each trace, five that they share, and a map each.
    assert_eq!((page.matches("<svg").count(), page.matches("data:image/jpeg").count()), (11, 1));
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
