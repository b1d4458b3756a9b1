//! What drawing costs.

use crate::Bench;
use crate::flight::{line, settings};
use crate::table::{Target, row};
use anyhow::Result;
use keyhole::cli::{Headless, SIZE};
use keyhole::pack::Layer;
use keyhole::platform::Clock;
use keyhole::text::mib;
use keyhole::trace::{Percentiles, Trace};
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

/// One frame in every two seconds of the first thirty of the jet's tour, from its start until the adapter has drawn it.
pub fn presets(bench: &Bench) -> Result<()> {
    let frame_ms = |changes: &[&str], size| {
        let (pack, route) = (bench.pack.clone(), keyhole::cli::find_route("jet")?);
        let mut run = Headless::start(pack, settings(changes)?, route, Clock::modelled(), size, Some(&bench.device))?;
        let mut times = Vec::new();
        for frame in 1..=1800 {
            let (started, drawn) = (Instant::now(), frame % 120 == 0);
            run.frame(drawn)?;
            times.extend(drawn.then(|| started.elapsed().as_secs_f64() * 1e3));
        }
        Ok(Percentiles::of(&mut times).p50)
    };
    let low = "view.quality=low";
    let near = [
        low,
        "layer.district.far_m=1500",
        "layer.block.far_m=600",
        "layer.geometry.far_m=300",
        "layer.detail.far_m=120",
    ];
    let cases: [(_, &[_], _, _); 6] = [
        ("high", &[], SIZE, Target::None),
        ("medium", &["view.quality=medium"], SIZE, Target::None),
        ("low", &[low], SIZE, Target::AtMost(66.7)),
        // What bounds the last: its triangles with hardly any shading, and with hardly any pixels.
        ("low in flat colours", &[low, "view.debug=rungs"], SIZE, Target::None),
        ("low", &[low], [128, 72], Target::None),
        ("low with short radii", &near, [640, 360], Target::None),
    ];
    let kind = if bench.device.is_software() { "software" } else { "GPU" };
    for (name, changes, size @ [width, height], target) in cases {
        row(
            &format!("{kind} frame, {name}, {width}×{height}, median ms"),
            bench.rounds(|| frame_ms(changes, size))?,
            target,
        );
    }
    Ok(())
}

/// From starting the program to its exit after one frame; and then 20 s of what a first launch shows.
pub fn window(bench: &Bench) -> Result<()> {
    let trace = bench.folder.join("trace");
    let play = |seconds: &str| -> Result<Option<f64>> {
        let (started, mut command) = (Instant::now(), Command::new(env!("CARGO_BIN_EXE_keyhole")));
        command.args(["play", "--size", "1280x720", "--seconds", seconds, "--world"]).arg(&bench.pack.name);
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
