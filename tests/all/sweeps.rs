//! `sweep`.

use crate::support::*;
use keyhole::pack::Recipe;
use std::fs;
use std::path::Path;

const SHORT: &str = "start = [0, 200, 800]\nstep = [{ to = [0, 200, 320], speed_m_s = 120 }]";

/// What it printed, and its rows.
fn sweep(folder: &Path, arguments: &str) -> (String, Vec<Row>) {
    fs::write(folder.join("short.toml"), SHORT).unwrap();
    (succeed(folder, &format!("sweep --world city.pack --out out {arguments}")), rows(&folder.join("out/vary.csv")))
}

fn best(rows: &[Row]) -> &Row {
    let rank = |row: &Row| (row.get("detail_missing"), row.get("peak_mib"));
    let grounded = rows.iter().filter(|row| row.get("groundless_frames") == 0.0);
    grounded.min_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap()).unwrap()
}

#[test]
fn the_best_is_the_best_picture_and_its_settings_repeat_its_figures() {
    let folder = workplace();
    let folder = folder.path();
    fs::copy(&baked(Recipe { size_km: 2.0, cell_m: 128.0, ..Recipe::default() }).name, folder.join("=big.pack"))
        .unwrap();
    let varied = "--vary stream.shape=keyhole,sphere --vary stream.error_px=1,16 --set disk.preset=hdd --size 900x500";
    let (said, all) = sweep(folder, &format!("--route short.toml --world =big.pack {varied}"));
    let names =
        |row: &Row| ["world", "cell_m", "stream.shape", "stream.error_px"].map(|column| row.text(column).to_owned());
    assert_eq!(all.len(), 8);
    assert_eq!(
        [&all[1], &all[6]].map(names),
        [["city.pack", "64", "keyhole", "16"], ["./=big.pack", "128", "sphere", "1"]]
    );
    assert!(
        all.as_chunks().0.iter().all(|[fine, coarse]| fine.get("detail_missing") * 10.0 < coarse.get("detail_missing"))
    );

    let costs = |row: &Row| [(row.get("peak_mib") * 10.0).round(), row.get("detail_missing")];
    for row in &all {
        let beats =
            |other: &Row| costs(other) != costs(row) && costs(other).iter().zip(costs(row)).all(|(a, b)| *a <= b);
        assert_eq!(row.get("frontier") == 1.0, !all.iter().any(beats), "{said}");
    }
    let best = best(&all);
    assert!(best.text("stream.error_px") == "1" && said.contains("Each of its last MiB bought"), "{said}");
    let again = "run --route short.toml --out again --start warm --size 900x500 --settings out/best.toml";
    let printed = succeed(folder, &format!("{again} --world {}", best.text("world")));
    let again = Trace::read(&folder.join("again")).summary;
    assert!((again.detail_missing.unwrap() - best.get("detail_missing")).abs() < 1e-7);
    let read = printed.lines().find_map(|line| line.strip_prefix("read MiB")).unwrap();
    assert_eq!(read.trim(), format!("{:.1}", best.get("read_mib")), "it means the same in both");

    succeed(folder, "run --route short.toml --out big --world =big.pack --shape sphere");
    succeed(folder, "run --route short.toml --out small --world city.pack");
    succeed(folder, &format!("report big{} --out page.html", " small".repeat(9)));
    assert!(fs::read_to_string(folder.join("page.html")).unwrap().contains("big (cell_m=128, stream.shape=sphere)"));
}

#[test]
fn within_a_budget_it_goes_by_the_peak_on_every_route_and_says_what_more_would_buy() {
    let folder = workplace();
    fs::write(folder.path().join("other.toml"), SHORT.replace("200", "60")).unwrap();
    let settings = "--vary stream.shape=keyhole,sphere --set budget.memory_mib=6";
    let [(_, high), (_, low), (said, both)] = ["short.toml", "other.toml", "short.toml --route other.toml"]
        .map(|routes| sweep(folder.path(), &format!("--route {routes} {settings}")));
    for ((high, low), both) in high.iter().zip(&low).zip(&both) {
        assert!(both.get("peak_mib") == high.get("peak_mib").max(low.get("peak_mib")) && both.get("peak_mib") <= 6.0);
        assert!(
            (both.get("detail_missing") - high.get("detail_missing").midpoint(low.get("detail_missing"))).abs() < 2e-7
        );
    }
    assert!(both.len() == 2 && both[1].text("bound_by") == "memory", "{said}");
    assert!(
        said.contains("within 6 MiB") && said.contains("Each further MiB buys") && !said.contains("next to nothing"),
        "{said}"
    );
    assert!(said.contains("With 7.5 MiB") && said.contains("on short.toml and other.toml"), "{said}");
}

#[test]
fn the_disks_rate_and_the_speed_are_axes_like_any_other_in_every_world() {
    let folder = workplace();
    fs::copy(folder.path().join("city.pack"), folder.path().join("twin.pack")).unwrap();
    let arguments = "--world twin.pack --route hop.toml --rates 0.2,500 --speeds 120,240 --shape keyhole";
    let (said, all) = sweep(folder.path(), arguments);
    let missing = |world: &str, rate: &str, speed: &str| {
        let is_it =
            |row: &&Row| ["world", "disk.mib_s", "speed_m_s"].map(|column| row.text(column)) == [world, rate, speed];
        all.iter().find(is_it).unwrap().get("detail_missing")
    };
    assert!(all.len() == 8 && said.contains("simulated disks") && said.contains("lasts only 5.0 s"), "{said}");
    assert!(missing("city.pack", "500", "240") * 3.0 < missing("city.pack", "0.2", "240"), "{said}");
    assert!(missing("city.pack", "0.2", "120") < missing("city.pack", "0.2", "240"), "{said}");
    assert_eq!(missing("city.pack", "0.2", "120"), missing("twin.pack", "0.2", "120"));
    let page = fs::read_to_string(folder.path().join("out/report.html")).unwrap();
    assert!(page.contains("against simulated disk, MiB/s") && page.contains("against speed, m/s"));
}

#[test]
fn a_row_without_its_ground_is_never_the_best() {
    let folder = workplace();
    fs::write(folder.path().join("low.toml"), "start = [0, 1, 600]\nstep = [{ to = [0, 1, 300], speed_m_s = 100 }]")
        .unwrap();
    let settings = "--set layer.collision.far_m=0 --set layer.entities.near_m=0 --set layer.entities.far_m=0 \
                    --set stream.lead_s=0 --set disk.latency_ms=400";
    let varied = "--vary layer.collision.near_m=0,150 --vary stream.error_px=1,32";
    let (said, all) = sweep(folder.path(), &format!("--route low.toml {varied} {settings}"));
    assert!(all[0].get("groundless_frames") > 0.0 && all[0].get("detail_missing") < all[3].get("detail_missing"));
    assert_eq!(Vec::from_iter(all.iter().map(|row| row.get("frontier"))), [0.0, 0.0, 1.0, 1.0], "{said}");
    assert!(said.contains("that of layer.collision.near_m=150, stream.error_px=1:"), "{said}");
}

#[test]
fn with_nothing_to_vary_it_draws_each_shapes_curve() {
    let folder = workplace();
    let (said, all) = sweep(folder.path(), "--route short.toml");
    for curve in all.chunks(5) {
        assert!(curve.iter().all(|row| row.text("stream.shape") == curve[0].text("stream.shape")));
        assert!(curve[0].get("peak_mib") > curve[4].get("peak_mib"), "{said}");
        assert!(curve[0].get("detail_missing") < curve[4].get("detail_missing"), "{said}");
    }
    let page = fs::read_to_string(folder.path().join("out/report.html")).unwrap();
    assert_eq!((all.len(), page.matches("<polyline").count()), (20, 8));
    let plot = fs::read_to_string(folder.path().join("out/plot.svg")).unwrap();
    let names = ["keyhole", "frustum", "plain-frustum", "sphere"];
    assert!(
        plot.matches("<polyline").count() == 4 && names.iter().all(|name| plot.contains(&format!(">{name}</text>")))
    );
}

#[test]
fn a_flag_or_a_step_that_it_cannot_honour_is_refused() {
    let folder = workplace();
    let sets = "start = [0, 200, 900]\n\
                step = [{ set = { Stream = { Shape = 'sphere' } } }, { wait_s = 1 }]";
    fs::write(folder.path().join("sets.toml"), sets).unwrap();
    fs::write(folder.path().join("slows.toml"), sets.replace("Stream = { Shape = 'sphere' }", "disk.mib_s = 3"))
        .unwrap();
    for (arguments, message) in [
        ("--route sets.toml", "sets stream.shape, and so would undo what is varied"),
        ("--route slows.toml --vary disk.preset=hdd,dvd", "sets disk.mib_s, and so would undo what is varied"),
        ("--route slows.toml --rates 1,2", "sets disk.mib_s"),
        ("--route slows.toml --set disk.mib_s=20", "what the command line sets"),
        ("--route sets.toml --vary stream.error_px=1,2", "what each row is judged as"),
        ("--set disk.mib_s=2 --vary disk.preset=ssd,hdd", "both set and varied"),
        ("--vary stream.keep_drawn=true,false", "does nothing by sight"),
        ("--shape sphere --vary stream.shape=keyhole,frustum", "both set and varied"),
        ("--set disk.mib_s=1 --rates 2,3", "both set and varied"),
        ("--vary disk.mib_s=1 --rates 2,3", "twice"),
        ("--set stream.by=radius --vary stream.error_px=1,2", "stream by radius"),
        ("--vary stream.lead=1,2", "did you mean stream.lead_s?"),
        ("--vary stream.lead_s=1,,2", "must be a number"),
        ("--vary stream.lead_s", "KEY=A,B,C"),
        (&format!("--vary stream.lead_s=1{}", ",1".repeat(2000)), "the limit of 2000"),
    ] {
        let (code, _, error) =
            call(folder.path(), &format!("sweep --world city.pack --route hop.toml --out out {arguments}"));
        assert!(code == 1 && error.contains(message), "{message}: {error}");
    }
    assert!(!folder.path().join("out").exists());
    fs::create_dir(folder.path().join("out"))
        .and_then(|()| fs::write(folder.path().join("out/best.toml"), "mine"))
        .unwrap();
    assert!(
        call(folder.path(), "sweep --world city.pack --route hop.toml --out out")
            .2
            .contains("not a sweep's is in the way")
    );
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn detail_missing_ranks_runs_as_their_wrong_pixels_do() {
    let folder = workplace();
    let (said, mut all) =
        sweep(folder.path(), "--route short.toml --pixels --size 640x360 --vary stream.error_px=16,1,4,2");
    all.sort_by(|a, b| a.get("detail_missing").total_cmp(&b.get("detail_missing")));
    assert!(all.iter().map(|row| row.get("wrong_mean")).is_sorted() && all[3].get("wrong_worst") > 0.01, "{said}");
    assert!(
        fs::read_to_string(folder.path().join("out/report.html")).unwrap().contains("wrong pixels % against mean MiB")
    );
}
