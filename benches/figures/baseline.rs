//! The frame's cost and its picture, beside those of another build. Both programs replay the same recordings, each
//! on its own bake of the default city. `KEYHOLE_BASELINE` names the other program.

use crate::Bench;
use crate::ssim::ssim;
use crate::table::{Ratio, Target, beside, row};
use crate::views::VIEWS;
use anyhow::{Result, ensure};
use keyhole::render::Picture;
use keyhole::text::mib;
use keyhole::trace::{FrameRow, Percentiles, read_frames};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const TIMED_EVERY_S: usize = 6;
const BASELINE: &str = "the baseline";

struct Program {
    path: PathBuf,
    pack: PathBuf,
    out: PathBuf,
}

impl Program {
    /// This program and the baseline, or `None` if that has not been named.
    fn both(bench: &Bench) -> Result<Option<[Self; 2]>> {
        let Some(path) = std::env::var_os("KEYHOLE_BASELINE").map(PathBuf::from) else {
            println!("  not measured: set KEYHOLE_BASELINE to another build of keyhole");
            return Ok(None);
        };
        let (pack, out) = (bench.folder.join("baseline.pack"), |name: &str| bench.folder.join(name));
        let baked = Command::new(&path).args(["bake", "--out"]).arg(&pack).stdout(Stdio::null()).status()?;
        ensure!(baked.success(), "it cannot bake");
        let own =
            Self { path: env!("CARGO_BIN_EXE_keyhole").into(), pack: bench.pack.name.clone().into(), out: out("own") };
        Ok(Some([own, Self { path, pack, out: out("baseline") }]))
    }

    fn run(&self, route: &Path, settings: &[&str], shots_s: &[f64], out: &Path) -> Result<Vec<FrameRow>> {
        self.run_with(&[], route, settings, shots_s, out)
    }

    fn run_with(
        &self,
        flags: &[&str],
        route: &Path,
        settings: &[&str],
        shots_s: &[f64],
        out: &Path,
    ) -> Result<Vec<FrameRow>> {
        let mut command = Command::new(&self.path);
        command.arg("run").args(flags).arg("--world").arg(&self.pack).arg("--route").arg(route).arg("--out").arg(out);
        command.args(settings.iter().flat_map(|setting| ["--set", setting]));
        command.args(shots_s.iter().flat_map(|time_s| ["--shot".into(), format!("{time_s:.3}")]));
        ensure!(command.stdout(Stdio::null()).status()?.success(), "{} failed", self.path.display());
        read_frames(out)
    }

    fn shot(&self, route: &Path, settings: &[&str]) -> Result<Picture> {
        self.run(route, settings, &[4.0], &self.out)?;
        let image = image::open(self.out.join("shot-4.000.png"))?.into_rgb8();
        Ok(Picture { width: image.width(), height: image.height(), pixels: image.as_chunks().0.to_vec() })
    }
}

fn percentiles(frames: &[FrameRow], figure: impl Fn(&FrameRow) -> Option<f64>) -> Percentiles {
    Percentiles::of(&mut Vec::from_iter(frames.iter().filter_map(figure)))
}

/// What the main thread and the planner take, on the real clock with nothing drawn.
pub fn streaming(bench: &Bench) -> Result<()> {
    let Some(programs) = Program::both(bench)? else { return Ok(()) };
    let line = bench.folder.join("line.toml");
    std::fs::write(&line, "start = [0, 200, 2000]\nstep = [{ to = [0, 200, -2000], speed_m_s = 250 }]")?;
    for (name, route) in [("line at 250 m/s", &*line), ("drive", "drive".as_ref())] {
        println!(" on {name}");
        let recording = bench.folder.join("recorded");
        programs[1].run(route, &[], &[], &recording)?;
        let replay = |program: &Program| {
            let flags = ["--clock", "real", "--start", "warm"];
            program.run_with(&flags, &recording, &["view.quality=high"], &[], &program.out)
        };
        let rounds = bench.rounds(|| Ok([replay(&programs[0])?, replay(&programs[1])?]))?;
        let each = |figure: fn(&FrameRow) -> Option<f64>, pick: fn(Percentiles) -> f64| {
            rounds.iter().map(move |both| both.each_ref().map(|frames| pick(percentiles(frames, figure))))
        };
        let share = |most: f64| Ratio::Share(Target::AtMost(most));
        beside(["cpu_ms, median", BASELINE], each(|row| row.cpu_ms, |all| all.p50), Target::None, share(0.333));
        beside(["cpu_ms p99", BASELINE], each(|row| row.cpu_ms, |all| all.p99), Target::None, share(0.333));
        beside(["list_ms, median", BASELINE], each(|row| Some(row.list_ms), |all| all.p50), Target::None, share(0.2));
        let p99 = each(|row| Some(row.stream_ms), |all| all.p99);
        beside(["stream_ms p99", BASELINE], p99, Target::None, Ratio::Share(Target::None));
        let mean = each(|row| Some(row.stream_ms + row.plan_ms.unwrap_or(0.0)), |all| all.mean);
        beside(["stream_ms and plan_ms, mean", BASELINE], mean, Target::None, Ratio::Share(Target::None));
    }
    Ok(())
}

/// Frames are drawn in threes, and the last two are timed: the first has no shadow maps to use again.
pub fn frames(bench: &Bench) -> Result<()> {
    let Some(programs) = Program::both(bench)? else { return Ok(()) };
    let kind = if bench.device.is_software() { "software" } else { "GPU" };
    let shots_s = Vec::from_iter(
        (3..55).step_by(TIMED_EVERY_S).flat_map(|second| [0.0, 1.0, 2.0].map(|frame| second as f64 + frame / 60.0)),
    );
    for route in ["jet", "drive"] {
        println!(" on {route}");
        let recording = bench.folder.join(format!("recorded-{route}"));
        programs[1].run(route.as_ref(), &[], &[], &recording)?;
        for quality in ["low", "high"] {
            let replay = |program: &Program| {
                program.run(&recording, &[&format!("view.quality={quality}")], &shots_s, &program.out)
            };
            let rounds = bench.rounds(|| Ok([replay(&programs[0])?, replay(&programs[1])?]))?;
            let each = |figure: fn(&[FrameRow]) -> f64| {
                rounds.iter().map(move |both| both.each_ref().map(|frames| figure(frames)))
            };
            let frame_ms = each(|frames| {
                percentiles(frames, |row| row.render_ms.and(Some(row.frame_ms)).filter(|_| row.frame % 60 != 0)).p50
            });
            beside(
                [&format!("{kind} frame, {quality}, 1280×720, median ms"), BASELINE],
                frame_ms,
                Target::None,
                Ratio::TimesLower(Target::AtLeast(1.5)),
            );
            if quality == "high" {
                let triangles = each(|frames| percentiles(frames, |row| Some(row.triangles as f64)).mean);
                beside(
                    ["triangles, shadows included, mean", BASELINE],
                    triangles,
                    Target::AtMost(90_000.0),
                    Ratio::Share(Target::None),
                );
                let draws = each(|frames| percentiles(frames, |row| Some(row.backend_draws? as f64)).mean);
                beside(["backend_draws, mean", BASELINE], draws, Target::None, Ratio::Share(Target::None));
                let calls = each(|frames| percentiles(frames, |row| Some(row.draw_calls as f64)).mean);
                beside(["draw_calls, mean", BASELINE], calls, Target::None, Ratio::Share(Target::None));
                let peak =
                    |bytes: fn(&FrameRow) -> Option<u64>| percentiles(&rounds[0][0], |row| bytes(row).map(mib)).max;
                let peaks = [peak(|row| row.gpu_bytes), peak(|row| Some(row.resident_bytes))];
                beside(
                    ["gpu_bytes at its peak, MiB", "resident_bytes at its peak"],
                    [peaks],
                    Target::None,
                    Ratio::Share(Target::AtMost(1.25)),
                );
            }
        }
    }
    Ok(())
}

pub fn gallery(bench: &Bench) -> Result<()> {
    let Some([own, baseline]) = Program::both(bench)? else { return Ok(()) };
    let (metadata, route) = (bench.pack.metadata()?, bench.folder.join("view.toml"));
    for quality in ["high", "low"] {
        for view in &VIEWS {
            std::fs::write(&route, view.route(&metadata)?)?;
            let quality = format!("view.quality={quality}");
            let settings = [view.settings, &[&quality, "life.traffic=false", "life.people=false"]].concat();
            let likeness = ssim(&own.shot(&route, &settings)?, &baseline.shot(&route, &settings)?);
            row(&format!("SSIM of {}, {quality}", view.name), [likeness], Target::AtLeast(0.98));
        }
    }
    Ok(())
}
