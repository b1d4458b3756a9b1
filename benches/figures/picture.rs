//! What drawing costs.

use crate::Bench;
use crate::flight::{line, settings};
use crate::table::{Target, row};
use anyhow::Result;
use keyhole::host::Headless;
use keyhole::lab::SIZE;
use keyhole::pack::Layer;
use keyhole::platform::Clock;
use keyhole::text::mib;
use keyhole::trace::{HITCH_FACTOR, Percentiles, Trace, read_frames};
use std::process::{Command, Stdio};
use std::time::Instant;

/// The list's own count, which a test holds equal to the calls that are made.
pub fn draw_calls(bench: &Bench) -> Result<()> {
    for (shape, times) in [("keyhole", 1.0), ("sphere", 1.0), ("sphere", 2.0)] {
        let mut settings = settings(&[&format!("stream.shape={shape}"), "sky.weather=rain", "budget.memory_mib=2048"])?;
        settings.reach[Layer::District as usize..=Layer::Detail as usize]
            .iter_mut()
            .for_each(|reach| reach.far_m *= times);
        let mut run = Headless::start(bench.pack.clone(), settings, line(120.0)?, Clock::modelled(), SIZE, None)?;
        let (mut calls, mut draws) = (0, 0);
        while !run.is_done() {
            run.frame(false)?;
            (calls, draws) = (calls.max(run.game.lists()[0].calls()), draws.max(run.game.lists()[0].backend_draws()));
        }
        let held_mib = mib(run.game.streamer().used_bytes());
        let name = format!("{shape} at {times} times the radii, {held_mib:.0} MiB: most calls");
        row(&name, [calls as f64], Target::AtMost(40.0));
        row("  most backend_draws", [draws as f64], Target::None);
    }
    Ok(())
}

/// A minute of the jet's tour, with the sphere, night and rain switched on along the way.
const EVENTFUL: &str = "start = 'approach'\nstep = [{ autopilot_s = 12 }, { set = { stream.shape = 'sphere' } }, { autopilot_s = 12 }, \
                        { set = { sky.hour = 23 } }, { autopilot_s = 12 }, { set = { sky.weather = 'rain' } }, { autopilot_s = 24 }]";

/// From starting the program to its exit after one frame; 20 s of what a first launch shows; and an eventful minute.
pub fn window(bench: &Bench) -> Result<()> {
    let trace = bench.folder.join("trace");
    let play = |arguments: &[&str]| -> Result<Option<f64>> {
        let (started, mut command) = (Instant::now(), Command::new(env!("CARGO_BIN_EXE_keyhole")));
        command.args(["play", "--size", "1280x720", "--world"]).arg(&bench.pack.name);
        let played = command.args(arguments).arg("--out").arg(&trace).stderr(Stdio::null()).status()?.success();
        Ok(played.then(|| started.elapsed().as_secs_f64()))
    };
    if play(&["--seconds", "20"])?.is_none() {
        println!("  not measured: there is no display");
        return Ok(());
    }
    let summary = Trace::read(&trace)?.summary;
    row("frames a second at 1280×720, `auto`, with the overlay", [1e3 / summary.frame_ms.p50], Target::AtLeast(20.0));
    row("stream_ms p99 in its first 20 s", [summary.stream_ms.p99], Target::AtMost(1.5));
    row(
        "warm start to the first frame, s",
        bench.rounds(|| play(&["--seconds", "0"]))?.into_iter().flatten(),
        Target::AtMost(2.0),
    );

    let route = bench.folder.join("eventful.toml");
    std::fs::write(&route, EVENTFUL)?;
    play(&["--route", &route.to_string_lossy()])?;
    let times_ms = Vec::from_iter(read_frames(&trace)?.iter().map(|frame| frame.frame_ms));
    let is_over = |ms: f64, others: &[f64]| ms > HITCH_FACTOR * Percentiles::of(&mut others.to_vec()).p50;
    let over_all = times_ms.iter().filter(|&&ms| is_over(ms, &times_ms)).count();
    row("eventful minute: frames over 2.5 times the median", [over_all as f64], Target::AtMost(0.0));
    // In software, a view of downtown costs several times one of the sea.
    row(
        "  over that of the 21 frames around them",
        [times_ms.windows(21).filter(|around| is_over(around[10], around)).count() as f64],
        Target::AtMost(0.0),
    );
    Ok(())
}
