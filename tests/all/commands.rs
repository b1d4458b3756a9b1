//! The program as a script sees it: its output, its files and its exit codes.

use crate::support::*;
use keyhole::pack::Layer;
use keyhole::space::Tile;
use std::fs;

#[test]
fn virtual_runs_give_the_same_requests_with_one_worker_and_with_four() {
    let folder = tempfile::tempdir().unwrap();
    for route in ["line", "drive", "jet --set disk.mib_s=2 --set disk.fail_share=0.05 --set budget.memory_mib=40"] {
        let [one, four] = [1, 4].map(|workers| {
            let mut command = keyhole(folder.path());
            command.args(format!("run --out out --set budget.workers={workers} --route {route}").split(' '));
            assert!(command.arg("--world").arg(&default_city().name).output().unwrap().status.success());
            let path: Vec<_> = rows(&folder.path().join("out/frames.csv"))
                .iter()
                .map(|row| (row.position(), row.get("cars"), row.get("people")))
                .collect();
            (fs::read_to_string(folder.path().join("out/requests.csv")).unwrap(), path)
        });
        assert!(one == four, "{route}");
        assert!(one.0.lines().count() > 1000, "{route}");
    }
}

#[test]
fn bad_input_gets_one_message_that_names_the_cause() {
    let folder = workplace();
    let (path, pack) = (folder.path(), fs::read(&small_city(7).name).unwrap());
    let changed =
        |at: usize| pack.iter().enumerate().map(|(index, byte)| byte ^ u8::from(index == at)).collect::<Vec<_>>();
    ["notes", "tables"].iter().for_each(|name| fs::create_dir(path.join(name)).unwrap());
    for (name, bytes) in [
        ("cut.pack", pack[..pack.len() / 2].to_vec()),
        ("empty.pack", Vec::new()),
        ("newer.pack", [&pack[..8], &[99], &pack[9..]].concat()),
        ("index.pack", changed(pack.len() - 5)),
        ("notes/mine.txt", b"precious".to_vec()),
        ("tables/frames.csv", b"my,own".to_vec()),
        ("shape.toml", b"start = 'runway'\nstep = [{ set = { stream.shape = 'keyhole' } }]".to_vec()),
        ("nbsp.toml", "seed\u{a0}= 3".into()),
        ("place.toml", b"start = 'moon'\n[[step]]\nwait_s = 1".to_vec()),
        ("later.toml", b"start = 'runway'\nstep = [{ wait_s = 9000 }, { teleport = 'mars' }]".to_vec()),
        ("typo.toml", b"[stream]\nleed_s = 2".to_vec()),
        ("cell.toml", b"cell_m = 50".to_vec()),
        ("utf16.toml", b"\xff\xfes\0".to_vec()),
    ] {
        fs::write(path.join(name), bytes).unwrap();
    }
    damaged_copy(&small_city(7), path, [Layer::Detail.at(Tile { x: 0, z: -3 }), Layer::Metadata.whole()]);
    let run = "run --world city.pack --out out --route";
    for (arguments, message) in [
        ("check nowhere.pack", "nowhere.pack: there is no such file"),
        ("check cut.pack", "cut.pack: it is cut short"),
        ("check empty.pack", "cut short"),
        ("check hop.toml", "not a Keyhole pack"),
        ("check newer.pack", "it has format 99"),
        ("check index.pack", "its index is damaged"),
        ("check damaged.pack", "detail 0, -3 (its checksum is wrong)"),
        ("run --world damaged.pack --route line --out out", "damaged.pack: its atlas is damaged"),
        ("play --world cut.pack", "cut short"),
        (&format!("{run} lime"), "choose from jet, drive"),
        (&format!("{run} place.toml"), "there is no place called \"moon\""),
        (&format!("{run} later.toml"), "there is no place called \"mars\""),
        (&format!("{run} utf16.toml"), "save it as UTF-8"),
        (&format!("{run} city.pack"), "larger than the limit"),
        (
            &format!("{run} line --settings typo.toml"),
            "typo.toml: there is no setting called \"stream.leed_s\"; did you mean stream.lead_s?",
        ),
        (&format!("{run} line --set budget.memory_mib=0.3"), "budget.memory_mib must be at least"),
        ("run --world city.pack --route line --out notes", "it holds \"mine.txt\""),
        ("run --world city.pack --route line --out tables", "it holds \"frames.csv\""),
        ("run --world city.pack --route line --out hop.toml", "give the name of a folder"),
        ("compare --world city.pack --route shape.toml", "sets stream.shape"),
        ("bake --recipe nbsp.toml --out new.pack", "in \"seed\\u{a0}= 3\""),
        ("bake --recipe cell.toml --out new.pack", "cell_m must be 32, 64 or 128"),
        ("bake --size-km 1000 --out new.pack", "size_km must be from"),
        ("bake --size-km 2 --out notes/mine.txt", "not a pack is in the way"),
    ] {
        let (code, out, error) = call(path, arguments);
        assert!(
            code == 1 && out.is_empty() && error.lines().count() == 1 && error.contains(message),
            "{arguments}: {code}, {error}"
        );
    }
    assert!(
        fs::read(path.join("notes/mine.txt")).unwrap() == b"precious"
            && !path.join("out").exists()
            && !path.join("new.pack").exists()
    );
    for arguments in ["fly", "run --route line", "play --size 0x0", "play --vehicle tank", "play --seconds nan"] {
        assert_eq!(call(path, arguments).0, 2, "{arguments}");
    }
}

#[test]
fn the_least_budget_that_a_refusal_names_works() {
    let (folder, run) = (workplace(), "run --world city.pack --route hop.toml --out out --set budget.memory_mib");
    let error = call(folder.path(), &format!("{run}=0")).2;
    let least: f64 = error.split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert_eq!([least - 0.11, least].map(|mib| call(folder.path(), &format!("{run}={mib}")).0), [1, 0]);
}

#[test]
fn an_interrupted_bake_leaves_nothing_that_looks_like_a_pack() {
    let folder = tempfile::tempdir().unwrap();
    let mut bake = keyhole(folder.path()).args(["bake", "--size-km", "12", "--out", "city.pack"]).spawn().unwrap();
    let files = || Vec::from_iter(fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()));
    while !files().iter().any(|file| file.metadata().unwrap().len() > 0) {
        assert!(bake.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    bake.kill().and_then(|()| bake.wait()).unwrap();
    assert!(
        files()
            .iter()
            .all(|file| file.extension().unwrap() == "partial" && keyhole::platform::open_pack(file).is_err())
    );

    let stopped = tempfile::tempdir().unwrap();
    assert!(
        keyhole::cli::bake_file(&Default::default(), &stopped.path().join("city.pack"), |_, _| {
            std::ops::ControlFlow::Break(())
        })
        .is_err()
    );
    assert_eq!(fs::read_dir(stopped.path()).unwrap().count(), 0);
}

#[test]
fn bake_takes_a_recipe_and_flags_over_it_and_check_reports_them() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("recipe.toml"), "\u{feff}seed = 3\r\nsize_km = 1\r\ncell_m = 128\r\n").unwrap();
    succeed(folder.path(), "bake --recipe recipe.toml --seed 5 --out deep/city.pack");
    let report = succeed(folder.path(), "check deep/city.pack");
    assert!(
        report.contains("seed = 5, size_km = 2, cell_m = 128 (2048 m a side)") && report.contains("are sound"),
        "{report}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_display_play_gives_advice_and_the_bare_command_compares_instead() {
    let folder = workplace();
    let (code, _, error) = call(folder.path(), "play --world city.pack");
    assert!(code == 1 && error.contains("no display") && error.contains("keyhole compare"), "{error}");
    let (code, table, error) = call(folder.path(), "--world city.pack");
    assert!(
        code == 0 && error.contains("no display") && table.starts_with("jet: 55.0 s") && table.contains("equal-sphere"),
        "{error}"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_adapter_a_shot_gives_advice() {
    let folder = workplace();
    let mut command = keyhole(folder.path());
    let output = command
        .env("WGPU_BACKEND", "metal")
        .args("run --world city.pack --route line --out out --shot 1".split(' '))
        .output()
        .unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("mesa-vulkan-drivers"));
}

#[test]
fn a_route_of_over_24_hours_is_refused_wherever_its_rails_begin() {
    let (folder, far) = (workplace(), "{ to = [0, 300, 5000], speed_m_s = 0.01 }");
    for beginning in [
        "start = 'downtown'\nstep = [",
        "start = [0, 300, 4999]\nstep = [{ teleport = 'runway' },",
        "start = [0, 300, 0]\nstep = [{ autopilot_s = 0.1 },",
    ] {
        std::fs::write(folder.path().join("long.toml"), format!("{beginning} {far}]")).unwrap();
        let (code, _, error) = call(folder.path(), "run --world city.pack --route long.toml --out trace");
        assert!(code == 1 && error.contains("limit of 24 hours"), "{error}");
    }
}
