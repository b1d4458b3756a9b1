//! Measures the figures of docs/figures.md on the default city, each against its target.
//!
//! `cargo bench` runs every section; `cargo bench -- window line` runs those named. Memory is read on Linux only.

use anyhow::{Context, Result, ensure};
use keyhole::cli::Headless;
use keyhole::game::{Route, Settings};
use keyhole::loader::Clock;
use keyhole::pack::{Pack, Recipe};
use keyhole::render::Device;
use keyhole::space::Layer;
use keyhole::text::mib;
use keyhole::trace::{Spread, Summary};
use std::fmt::Write;
use std::ops::ControlFlow;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

const SIZE: [u32; 2] = [1280, 720];

/// A line of /proc/self/status, in MiB.
fn memory_mib(field: &str) -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kib: f64 = status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse().ok()?;
    Some(kib / 1024.0)
}

fn report(name: &str, value: Option<f64>, most: f64) {
    match value {
        Some(value) => {
            println!("{name:58}{value:10.2}   at most {most}{}", if value <= most { "" } else { "   MISSED" })
        }
        None => println!("{name:58} not measured"),
    }
}

fn follow(run: &mut Headless, draw: bool, adapter: Option<&Device>) -> Result<Summary> {
    run.game.start_recording(None, adapter.map(Device::label), None)?;
    while !run.is_done() {
        run.frame(draw)?;
    }
    run.game.stop_recording().context("it was recording")?
}

fn settings(change: &str) -> Result<Settings> {
    let mut settings = Settings::default();
    settings.set_from_argument(change).map(|()| settings)
}

/// From starting the program to its exit after one frame in the window; and then 20 s of what a first launch shows.
fn window(pack: &Pack) -> Result<()> {
    let launch = || -> Result<f64> {
        let (started, mut command) = (Instant::now(), Command::new(env!("CARGO_BIN_EXE_keyhole")));
        let status =
            command.args(["play", "--seconds", "0", "--world"]).arg(&pack.path).stderr(Stdio::null()).status()?;
        ensure!(status.success(), "there is no display or no adapter");
        Ok(started.elapsed().as_secs_f64())
    };
    let times: Result<Vec<_>> = launch().and_then(|_| (0..3).map(|_| launch()).collect());
    report("warm start to the first frame, s, worst of 3", times.ok().map(|mut times| Spread::of(&mut times).max), 2.0);
    let (folder, mut command) = (tempfile::tempdir()?, Command::new(env!("CARGO_BIN_EXE_keyhole")));
    command
        .args(["play", "--seconds", "20", "--size", "1280x720", "--world"])
        .arg(&pack.path)
        .arg("--out")
        .arg(folder.path());
    if command.stderr(Stdio::null()).status()?.success() {
        let summary: Summary = serde_json::from_slice(&std::fs::read(folder.path().join("summary.json"))?)?;
        println!("{:58}{:10.2}", "frame in the window at 1280x720, auto, median ms", summary.frame_ms.p50);
        report("stream_ms p99 in that window", Some(summary.stream_ms.p99), 1.5);
    }
    Ok(())
}

/// On the real clock, with real uploads. Nothing is drawn, since a software adapter would take every core.
fn line(pack: &Arc<Pack>, device: &Device) -> Result<()> {
    for change in ["stream.shape=keyhole", "stream.shape=sphere"] {
        let mut run =
            Headless::start(pack.clone(), settings(change)?, Route::find("line")?, Clock::real(), SIZE, Some(device))?;
        let Spread { p50, p99, max, .. } = follow(&mut run, false, Some(device))?.stream_ms;
        report(&format!("line, stream_ms p99, {change}"), Some(p99), 1.5);
        println!("  p50 {p50:.2}, max {max:.2}");
    }
    Ok(())
}

/// On the real clock, so that the crowd's thread is not waited for.
fn drive(pack: &Arc<Pack>) -> Result<()> {
    let mut run = Headless::start(pack.clone(), Settings::default(), Route::find("drive")?, Clock::real(), SIZE, None)?;
    let mut times = Vec::new();
    while !run.is_done() {
        run.frame(false)?;
        times.extend(run.game.history().frames.back().map(|frame| frame.sim_ms));
    }
    let Spread { p50, p99, max, .. } = Spread::of(&mut times);
    report("drive, sim_ms p99", Some(p99), 2.0);
    println!("  p50 {p50:.2}, max {max:.2}");
    Ok(())
}

fn presets(pack: &Arc<Pack>, device: &Device) -> Result<()> {
    for quality in ["low", "medium", "high"] {
        let settings = settings(&format!("view.quality={quality}"))?;
        let mut run =
            Headless::start(pack.clone(), settings, Route::find("jet")?, Clock::modelled(), SIZE, Some(device))?;
        let mut times = Vec::new();
        for frame in 1..=1800 {
            let (started, drawn) = (Instant::now(), frame % 60 == 0);
            run.frame(drawn)?;
            times.extend(drawn.then(|| started.elapsed().as_secs_f64() * 1e3));
        }
        println!("{:58}{:10.2}", format!("frame at 1280x720, {quality}, median ms"), Spread::of(&mut times).p50);
    }
    Ok(())
}

/// An hour of virtual flight with 100 teleports.
fn endurance(pack: &Arc<Pack>) -> Result<()> {
    let (mut route, mut rng) = (String::from("start = 'approach'\nstep = [\n"), fastrand::Rng::with_seed(1));
    for _ in 0..100 {
        writeln!(
            route,
            "{{ autopilot_s = 35.5 }}, {{ teleport = [{}, 420, {}] }},",
            rng.i32(-2400..2400),
            rng.i32(-2400..2400)
        )?;
    }
    let mut run = Headless::start(
        pack.clone(),
        Settings::default(),
        Route::parse("hour", &(route + "]"))?,
        Clock::modelled(),
        SIZE,
        None,
    )?;
    let mut minutes = Vec::new();
    while !run.is_done() {
        (0..3600).try_for_each(|_| run.frame(false))?;
        minutes.extend(memory_mib("VmRSS:"));
    }
    let peak = |minutes: &[f64]| minutes.iter().copied().reduce(f64::max);
    let peaks = minutes.split_at_checked(10).and_then(|(early, late)| peak(early).zip(peak(late)));
    report(
        "process memory after minute 10 of an hour, % growth",
        peaks.map(|(early, late)| (late / early - 1.0) * 100.0),
        5.0,
    );
    println!("  {} teleports; peak MiB before and after: {peaks:.1?}", run.game.arrivals);
    Ok(())
}

fn main() -> Result<()> {
    let named: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wanted = |section: &str| named.is_empty() || named.iter().any(|name| name == section);
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("figures.pack");
    // The bake's freed memory would hide any growth, so the hour is flown by a process of its own.
    if named == ["endurance"] && path.exists() {
        return endurance(&Arc::new(Pack::open(&path)?));
    }
    let started = Instant::now();
    keyhole::city::bake(&Recipe::default(), &path, |_, _| ControlFlow::Continue(()))?;
    report(
        &format!("bake on {} threads, s", rayon::current_num_threads()),
        Some(started.elapsed().as_secs_f64()),
        30.0,
    );
    report("bake, peak MiB", memory_mib("VmHWM:"), 1024.0);
    let pack = Arc::new(Pack::open(&path)?);
    report("pack, MiB", Some(mib(path.metadata()?.len())), 600.0);
    println!(
        "  decoded {:.1} MiB",
        mib(Layer::ALL.into_iter().flat_map(|layer| pack.entries(layer)).map(|entry| entry.1.bytes).sum())
    );
    if wanted("endurance") {
        ensure!(Command::new(std::env::current_exe()?).arg("endurance").status()?.success(), "the hour failed");
    }
    let device = Device::headless()?;
    println!("adapter: {}", device.label());
    wanted("window").then(|| window(&pack)).transpose()?;
    wanted("line").then(|| line(&pack, &device)).transpose()?;
    wanted("drive").then(|| drive(&pack)).transpose()?;
    wanted("presets").then(|| presets(&pack, &device)).transpose().map(drop)
}
