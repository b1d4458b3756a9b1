//! `run` and `compare`.

use super::{Headless, args, world};
use crate::game::{Game, Route, Settings};
use crate::loader::{Clock, FRAME_S};
use crate::pack::Pack;
use crate::render::Device;
use crate::space::Layer;
use crate::stream::{Reach, Shape};
use crate::trace::{self, Summary};
use anyhow::{Context, Result, ensure};
use std::path::Path;
use std::sync::Arc;

/// `equal-sphere` is searched for until its memory is this close to the keyhole's, or this many runs are used.
const EQUAL_WITHIN: f64 = 0.03;
const EQUAL_TRIES: usize = 6;

struct Job<'a> {
    label: &'a str,
    pack: &'a Arc<Pack>,
    settings: Settings,
    route: &'a Route,
    clock: Clock,
    size: [u32; 2],
    out: Option<&'a Path>,
    save: Option<&'a Path>,
    device: Option<&'a Device>,
    render: bool,
    /// Times and their names, latest first.
    shots: Vec<(f64, String)>,
}

impl Job<'_> {
    fn run(mut self) -> Result<Summary> {
        let mut game =
            Game::new(self.pack.clone(), self.settings, self.route.clone(), self.clock, Headless::aspect(self.size))?;
        self.save.iter().try_for_each(|path| game.keep_save(path))?;
        let mut run = Headless::load(game, self.clock, self.size, self.device)?;
        run.game.start_recording(self.out, self.device.map(Device::label), None)?;
        let bar = world::bar(self.label, self.route.least_duration_s() as u64);
        let followed = self.follow(&mut run, &bar);
        // Whatever went wrong, the trace so far is written first.
        let summary = run.game.stop_recording().context("the recording was lost")??;
        followed.and(run.game.close_save())?;
        let missed: Vec<_> = self.shots.iter().rev().map(|shot| shot.1.as_str()).collect();
        ensure!(
            missed.is_empty(),
            "the route ends at {:.2} s, so there is no shot at {}. The rest is written",
            summary.seconds,
            missed.join(" or ")
        );
        Ok(summary)
    }

    fn follow(&mut self, run: &mut Headless, bar: &indicatif::ProgressBar) -> Result<()> {
        let (mut stranded, mut time_s) = (None, 0.0);
        while !run.is_done() && !run.game.recording_failed() {
            let is_due = |shot: &mut (f64, String)| shot.0 < time_s + FRAME_S / 2.0;
            run.frame(self.render || self.shots.last_mut().is_some_and(is_due))?;
            while let Some((_, name)) = self.shots.pop_if(is_due) {
                run.picture()?.save(&self.out.unwrap_or(Path::new("")).join(format!("shot-{name}.png")))?;
            }
            let before = std::mem::replace(&mut stranded, run.game.stranded());
            let newly_stranded = stranded.clone().filter(|_| stranded != before);
            for notice in run.game.notices.drain(..).chain(newly_stranded) {
                bar.suspend(|| eprintln!("{time_s:.2} s: {notice}"));
            }
            time_s = run.game.played_s() + FRAME_S;
            bar.set_position(time_s as u64);
        }
        Ok(())
    }
}

pub fn run(args: &args::Run) -> Result<String> {
    let (settings, route) = (args.common.settings()?, Route::find(&args.route)?);
    let device = (args.render || !args.shot.is_empty()).then(Device::headless).transpose()?;
    let pack = args.common.pack()?;
    let clock = if args.clock == "real" { Clock::real() } else { Clock::modelled() };
    let mut shots = args.shot.clone();
    shots.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (size, out, device, render) = (args.size, Some(args.out.as_path()), device.as_ref(), args.render);
    let summary = Job {
        label: "running",
        pack: &pack,
        settings,
        route: &route,
        clock,
        size,
        out,
        save: args.save.as_deref(),
        device,
        render,
        shots,
    }
    .run()?;
    Ok(format!("{}\n\nThe trace is in {}", trace::table(&[(&summary.run.shape, &summary)]), args.out.display()))
}

pub fn compare(args: &args::Compare) -> Result<String> {
    let (settings, route) = (args.common.settings()?, Route::find(&args.route)?);
    let pack = args.common.pack()?;
    let sets_shape = Shape::ALL.iter().any(|&shape| {
        let mut settings = settings;
        settings.stream.shape = shape;
        route.changes().any(|changes| settings.set_all(changes).is_ok() && settings.stream.shape != shape)
    });
    ensure!(
        !sets_shape,
        "the route {} sets stream.shape, which compare must choose itself; remove that step",
        route.name
    );
    let run = |label: &str, shape: Shape, scale: f64| {
        let mut settings = settings;
        settings.stream.shape = shape;
        // The ground is left alone: a sphere that saved memory by risking the vehicle would be no fair rival.
        for Reach { near_m, far_m } in settings.reach[..Layer::Collision as usize].iter_mut().filter(|_| scale < 1.0) {
            (*near_m, *far_m) = (near_m.min(*far_m * scale), *far_m * scale);
        }
        let out = args.out.as_ref().map(|out| out.join(label));
        let (clock, size, out) = (Clock::modelled(), [1280, 720], out.as_deref());
        Job {
            label,
            pack: &pack,
            settings,
            route: &route,
            clock,
            size,
            out,
            save: None,
            device: None,
            render: false,
            shots: Vec::new(),
        }
        .run()
    };
    let mut runs = Vec::new();
    for &shape in Shape::ALL {
        runs.push((shape.name(), run(shape.name(), shape, 1.0)?));
    }
    // Memory goes roughly with a power of the radii, so each try corrects along the line through the last two.
    let memory = |summary: &Summary| summary.streamed(|layer| layer.resident_bytes_mean).max(1.0);
    let target = memory(&runs[0].1);
    let (mut scale, mut bytes, mut power, mut equal) = (1.0, memory(&runs[1].1), 1.6_f64, None);
    for _ in 0..EQUAL_TRIES {
        let next = (scale * (target / bytes).powf(1.0 / power)).clamp(0.02, 1.0);
        let next_bytes = memory(equal.insert(run("equal-sphere", Shape::Sphere, next)?));
        power = Some((next_bytes / bytes).ln() / (next / scale).ln())
            .filter(|power| power.is_finite())
            .map_or(power, |p| p.clamp(0.5, 3.0));
        (scale, bytes) = (next, next_bytes);
        if (bytes / target - 1.0).abs() <= EQUAL_WITHIN {
            break;
        }
    }
    runs.extend(equal.map(|equal| ("equal-sphere", equal)));
    let columns: Vec<_> = runs.iter().map(|(name, summary)| (*name, summary)).collect();
    let note = format!(
        "equal-sphere has the drawn layers' far radii at {:.0}%, and {:.0}% of the keyhole's memory.",
        scale * 100.0,
        bytes / target * 100.0
    );
    Ok(format!("{}\n\n{note}", trace::table(&columns)))
}
