//! What drawing costs.

use crate::Bench;
use crate::flight::{line, settings};
use crate::table::{Target, row};
use anyhow::Result;
use keyhole::cli::{Headless, SIZE};
use keyhole::game::Route;
use keyhole::loader::Clock;
use keyhole::space::Layer;
use keyhole::text::mib;
use keyhole::trace::{Spread, Trace};
use std::process::{Command, Stdio};
use std::time::Instant;

/// The list's own count, which a test holds equal to the calls that are made.
pub fn draw_calls(bench: &Bench) -> Result<()> {
    for (shape, times) in [("keyhole", 1.0), ("sphere", 1.0), ("sphere", 2.0), ("sphere", 12.0)] {
        let mut settings = settings(&[&format!("stream.shape={shape}"), "sky.weather=rain", "budget.memory_mib=2048"])?;
        settings.reach[..=Layer::Detail as usize].iter_mut().for_each(|reach| reach.far_m *= times);
        let mut run = Headless::start(bench.pack.clone(), settings, line(120.0)?, Clock::modelled(), SIZE, None)?;
        let mut most = 0;
        while !run.is_done() {
            run.frame(false)?;
            most = most.max(run.game.lists()[0].calls());
        }
        let held_mib = mib(run.game.streamer().used_bytes());
        let name = format!("{shape} at {times} times the radii, {held_mib:.0} MiB: most calls");
        row(&name, [most as f64], Target::AtMost(40.0));
    }
    Ok(())
}

/// One frame in each second of the first thirty of the jet's tour, from its start until the adapter has drawn it.
pub fn presets(bench: &Bench) -> Result<()> {
    let frame_ms = |quality: &str| {
        let (settings, device) = (settings(&[&format!("view.quality={quality}")])?, Some(&bench.device));
        let mut run =
            Headless::start(bench.pack.clone(), settings, Route::find("jet")?, Clock::modelled(), SIZE, device)?;
        let mut times = Vec::new();
        for frame in 1..=1800 {
            let (started, drawn) = (Instant::now(), frame % 60 == 0);
            run.frame(drawn)?;
            times.extend(drawn.then(|| started.elapsed().as_secs_f64() * 1e3));
        }
        Ok(Spread::of(&mut times).p50)
    };
    let kind = if bench.device.is_software() { "software" } else { "GPU" };
    for (quality, target) in [("low", Target::AtMost(66.7)), ("medium", Target::None), ("high", Target::None)] {
        row(&format!("{kind} frame at 1280×720, {quality}, median ms"), bench.rounds(|| frame_ms(quality))?, target);
    }
    Ok(())
}

/// From starting the program to its exit after one frame; and then 20 s of what a first launch shows.
pub fn window(bench: &Bench) -> Result<()> {
    let trace = bench.folder.join("trace");
    let play = |seconds: &str| -> Result<Option<f64>> {
        let (started, mut command) = (Instant::now(), Command::new(env!("CARGO_BIN_EXE_keyhole")));
        command.args(["play", "--size", "1280x720", "--seconds", seconds, "--world"]).arg(&bench.pack.path);
        let played = command.arg("--out").arg(&trace).stderr(Stdio::null()).status()?.success();
        Ok(played.then(|| started.elapsed().as_secs_f64()))
    };
    if play("20")?.is_none() {
        println!("  not measured: there is no display");
        return Ok(());
    }
    let summary = Trace::read(&trace)?.summary;
    row("frame at 1280×720, `auto`, with the overlay, median ms", [summary.frame_ms.p50], Target::None);
    row("stream_ms p99 in its first 20 s", [summary.stream_ms.p99], Target::AtMost(1.5));
    row("warm start to the first frame, s", bench.rounds(|| play("0"))?.into_iter().flatten(), Target::AtMost(2.0));
    Ok(())
}
