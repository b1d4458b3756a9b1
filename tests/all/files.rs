//! Nothing is lost when two programs want one file, when a write fails, or when a command is stopped.

use crate::support::*;
use std::fs;
use std::path::Path;
use std::process::Stdio;

/// A run that goes on until it is ended, once it has begun to record into `out`.
fn running(folder: &Path, more: &str) -> Owned {
    fs::write(folder.join("long.toml"), "start = [0, 200, 800]\nstep = [{ to = [0, 200, -800], speed_m_s = 1 }]")
        .unwrap();
    let arguments = format!("run --world city.pack --route long.toml --clock real --out out {more}");
    let log = fs::File::create(folder.join("stderr")).unwrap();
    let run = Owned(keyhole(folder).args(arguments.split_whitespace()).stderr(log).spawn().unwrap());
    eventually("its first frames", || {
        fs::metadata(folder.join("out/frames.csv")).ok().filter(|file| file.len() > 2000)
    });
    run
}

#[test]
fn a_second_game_is_told_that_a_save_or_a_folder_is_in_use_until_the_first_has_ended() {
    let folder = workplace();
    let (folder, hop) = (folder.path(), "--world city.pack --route hop.toml");
    let first = running(folder, "--save save.json");
    for (arguments, subject) in [
        (format!("run {hop} --out other --save ./save.json"), "cannot use the save"),
        (format!("run {hop} --out out"), "cannot record to out"),
        (format!("compare {hop} --out out"), "cannot write to out"),
        (format!("sweep {hop} --out out"), "cannot write to out"),
    ] {
        let (code, _, error) = call(folder, &arguments);
        assert!(code == 1 && error.contains(subject) && error.contains("another Keyhole is using it"), "{error}");
    }
    assert!(folder.join("out/run.json").exists());
    drop(first);
    succeed(folder, &format!("run {hop} --out out --save save.json"));
}

#[test]
fn a_report_refuses_files_from_two_runs() {
    let folder = workplace();
    for shape in ["keyhole", "sphere"] {
        succeed(folder.path(), &format!("run --world city.pack --route hop.toml --shape {shape} --out {shape}"));
    }
    for name in ["requests.csv", "frames.csv"] {
        fs::copy(folder.path().join("sphere").join(name), folder.path().join("keyhole").join(name)).unwrap();
        let (code, _, error) = call(folder.path(), "report keyhole --out page.html");
        assert!(code == 1 && error.contains("its files are not of one run"), "{error}");
    }
}

#[test]
#[cfg(unix)]
fn a_report_that_cannot_be_written_leaves_the_earlier_one() {
    let folder = workplace();
    succeed(folder.path(), "run --world city.pack --route hop.toml --out out");
    succeed(folder.path(), "report out --out page.html");
    let (before, mut report) = (fs::read(folder.path().join("page.html")).unwrap(), keyhole(folder.path()));
    report.args("report out out out out out out out out --out page.html".split(' '));
    let output = with_disk_of(8, &report).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("File too large"), "{output:?}");
    assert!(fs::read(folder.path().join("page.html")).unwrap() == before && partial_files(folder.path()) == 0);
}

#[cfg(unix)]
fn partial_files(folder: &Path) -> usize {
    folder
        .read_dir()
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().path().extension() == Some("partial".as_ref()))
        .count()
}

#[test]
#[cfg(unix)]
fn a_bake_or_an_export_that_is_asked_to_stop_leaves_nothing() {
    use std::os::unix::process::ExitStatusExt;
    for (name, number) in [("INT", 2), ("TERM", 15), ("HUP", 1)] {
        let folder = tempfile::tempdir().unwrap();
        // The tests may themselves be running with some of those ignored.
        let mut bake = std::process::Command::new("env");
        bake.args(["--default-signal", env!("CARGO_BIN_EXE_keyhole"), "bake", "--out", "city.pack"]);
        let mut bake = Owned(bake.current_dir(&folder).spawn().unwrap());
        eventually("the bake to begin", || (partial_files(folder.path()) == 1).then_some(()));
        bake.signal(name);
        assert_eq!((bake.0.wait().unwrap().signal(), folder.path().read_dir().unwrap().count()), (Some(number), 0));
    }
    let (folder, mock) = (tempfile::tempdir().unwrap(), crate::http::Mock::serving(&default_city().name));
    let mut export =
        Owned(keyhole(folder.path()).args(["export", "--out", ".", "--world", &mock.address]).spawn().unwrap());
    eventually("the export to begin", || (partial_files(folder.path()) == 1).then_some(()));
    export.signal("TERM");
    assert_eq!((export.0.wait().unwrap().signal(), partial_files(folder.path())), (Some(15), 0));
}

#[test]
#[cfg(unix)]
fn a_link_is_written_through_and_a_device_or_a_read_only_file_is_left_alone() {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
    let folder = workplace();
    let (folder, mode) = (folder.path(), |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777);
    succeed(folder, "run --world city.pack --route hop.toml --out trace");
    assert!(std::process::Command::new("mkfifo").arg(folder.join("pipe")).status().unwrap().success());
    for (command, name) in [("bake --size-km 2", "pack"), ("report trace", "html")] {
        let (link, file) = (folder.join(format!("link.{name}")), folder.join(format!("file.{name}")));
        symlink(file.file_name().unwrap(), &link).unwrap();
        let write = format!("{command} --out link.{name}");
        succeed(folder, &write);
        fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
        succeed(folder, &write);
        assert!(link.is_symlink() && mode(&file) == 0o600);

        fs::set_permissions(&file, fs::Permissions::from_mode(0o444)).unwrap();
        let (code, _, error) = call(folder, &write);
        assert!(code == 1 && error.contains("read-only") && mode(&file) == 0o444, "{error}");
        assert_eq!(call(folder, &format!("{command} --out pipe")).0, 1);
        assert!(folder.join("pipe").metadata().unwrap().file_type().is_fifo());
    }
    fs::set_permissions(folder.join("trace/frames.csv"), fs::Permissions::from_mode(0o444)).unwrap();
    assert!(call(folder, "run --world city.pack --route hop.toml --out trace").2.contains("read-only"));
}

#[test]
fn an_export_or_a_run_that_fails_leaves_the_earlier_one_whole_and_a_file_managers_litter_is_no_obstacle() {
    let (folder, city) = (workplace(), small_city(7));
    let folder = folder.path();
    damaged_copy(&city, folder, city.entries(keyhole::pack::Layer::Geometry).map(|(key, _)| key));
    let contents = |out: &Path| {
        let files = out.read_dir().unwrap().map(|entry| entry.unwrap().path());
        std::collections::BTreeMap::from_iter(files.map(|path| (path.clone(), fs::read(path).unwrap())))
    };
    for command in ["run --world city.pack --route hop.toml --out trace", "export --world city.pack --out tiles"] {
        succeed(folder, command);
        let out = folder.join(command.rsplit(' ').next().unwrap());
        ["Thumbs.db", "desktop.ini"].into_iter().for_each(|name| fs::write(out.join(name), "theirs").unwrap());
        succeed(folder, command);
        let (before, (code, _, error)) = (contents(&out), call(folder, &command.replace("city.pack", "damaged.pack")));
        assert!(out.join("Thumbs.db").exists() && before.len() > 6);
        assert!(code == 1 && error.contains("checksum is wrong") && contents(&out) == before, "{error}");
    }
}

#[test]
fn a_bake_that_cannot_take_its_place_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("city.pack");
    // A folder stands in for Windows, which refuses to replace a file that is open.
    let bake = |mut file: std::io::BufWriter<&fs::File>| {
        Ok(std::io::Write::write_all(&mut file, b"work").and_then(|()| fs::create_dir(&path))?)
    };
    let error = keyhole::platform::create_pack(&path, bake).unwrap_err().to_string();
    assert!(error.contains("city.pack.new-1: close whatever is using the old one"), "{error}");
    assert_eq!(fs::read(folder.path().join("city.pack.new-1")).unwrap(), b"work");
}

#[test]
fn saving_goes_on_after_a_write_that_was_blocked() {
    let folder = workplace();
    let (_run, save) = (running(folder.path(), "--save save.json"), folder.path().join("save.json"));
    eventually("a folder in its place", || fs::remove_file(&save).and_then(|()| fs::create_dir(&save)).ok());
    eventually("the notice", || {
        fs::read_to_string(folder.path().join("stderr")).unwrap().contains("will keep trying").then_some(())
    });
    fs::remove_dir(&save).unwrap();
    eventually("the next save", || save.is_file().then_some(()));
}

#[test]
fn a_pack_that_is_cut_short_during_a_run_is_named_and_fails_the_run() {
    let folder = workplace();
    let route = "start = [0, 200, 900]\nstep = [{ wait_s = 600 }, { teleport = [-800, 30, -800] }, { wait_s = 1 }]";
    fs::write(folder.path().join("late.toml"), route).unwrap();
    let mut run = keyhole(folder.path());
    run.args("run --world city.pack --route late.toml --out out --set life.traffic=false".split(' '));
    let run = run.stderr(Stdio::piped()).spawn().unwrap();
    eventually("the first frame", || folder.path().join("out/frames.csv").exists().then_some(()));
    fs::File::options().write(true).open(folder.path().join("city.pack")).unwrap().set_len(4096).unwrap();
    let output = run.wait_with_output().unwrap();
    let (error, summary) = (String::from_utf8(output.stderr).unwrap(), Trace::read(&folder.path().join("out")).summary);
    let failed = summary.streamed(|layer| layer.failed as f64);
    assert!(output.status.code() == Some(1) && error.contains("the pack city.pack has been cut short"), "{error}");
    assert!(
        failed > 0.0
            && error.lines().any(|line| line.starts_with("failed reads") && line.ends_with(&format!(" {failed}")))
    );
}

#[test]
fn a_slow_disk_says_why_there_is_no_first_frame_yet() {
    let folder = workplace();
    let (mut run, log) = (keyhole(folder.path()), folder.path().join("stderr"));
    run.args("run --world city.pack --route hop.toml --out out --clock real --set disk.latency_ms=60000".split(' '));
    let _run = Owned(run.stderr(fs::File::create(&log).unwrap()).spawn().unwrap());
    eventually("the message", || fs::read_to_string(&log).unwrap().contains("from the simulated disk").then_some(()));
}
