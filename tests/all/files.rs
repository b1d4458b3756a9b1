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

fn partial_files(folder: &Path) -> usize {
    folder
        .read_dir()
        .unwrap()
        .filter(|entry| entry.as_ref().unwrap().path().extension() == Some("partial".as_ref()))
        .count()
}

#[test]
#[cfg(unix)]
fn ctrl_c_during_a_bake_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut bake = Owned(keyhole(folder.path()).args(["bake", "--out", "city.pack"]).spawn().unwrap());
    eventually("the bake to begin", || (partial_files(folder.path()) == 1).then_some(()));
    bake.signal("INT");
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&bake.0.wait().unwrap()), Some(2));
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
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
