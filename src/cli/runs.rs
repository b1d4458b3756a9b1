//! `run`, and following a route to its end for the other commands.

use super::{Headless, args, world};
use crate::game::{Game, Route, Settings};
use crate::pack::Pack;
use crate::platform::{Clock, FRAME_S};
use crate::render::Device;
use crate::trace::{self, Summary};
use anyhow::{Result, ensure};
use std::path::Path;
use std::sync::Arc;

/// The picture's size where none is given. Even with nothing drawn, its shape decides what is in view.
pub const SIZE: [u32; 2] = [1280, 720];

pub struct Job<'a> {
    label: &'a str,
    pack: &'a Arc<Pack>,
    settings: Settings,
    route: &'a Route,
    clock: Clock,
    size: [u32; 2],
    pub out: Option<&'a Path>,
    save: Option<&'a Path>,
    device: Option<&'a Device>,
    render: bool,
    /// Times and their names, latest first.
    shots: Vec<(f64, String)>,
}

impl<'a> Job<'a> {
    /// On the virtual clock, with nothing drawn or written.
    pub fn new(label: &'a str, pack: &'a Arc<Pack>, settings: Settings, route: &'a Route) -> Self {
        let (out, save, device, render, shots) = Default::default();
        Self { label, pack, settings, route, clock: Clock::modelled(), size: SIZE, out, save, device, render, shots }
    }

    pub fn run(mut self) -> Result<Summary> {
        let game =
            Game::new(self.pack.clone(), self.settings, self.route.clone(), self.clock, Headless::aspect(self.size))?;
        let mut run = Headless::new(game, self.size, self.device)?;
        self.save.iter().try_for_each(|path| run.keep_save(path))?;
        run.load(|_| ());
        run.start_recording(self.out)?;
        let bar = world::bar(self.label, self.route.least_duration_s() as u64);
        let followed = self.follow(&mut run, &bar);
        // Whatever went wrong, the trace so far is written first.
        let summary = run.stop_recording()?;
        followed.and(run.close_save())?;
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
        while !run.is_done() && !run.monitor.has_failed() {
            let is_due = |shot: &mut (f64, String)| shot.0 < time_s + FRAME_S / 2.0;
            run.frame(self.render || self.shots.last_mut().is_some_and(is_due))?;
            while let Some((_, name)) = self.shots.pop_if(is_due) {
                run.picture()?.save(&self.out.unwrap_or(Path::new("")).join(format!("shot-{name}.png")))?;
            }
            let before = std::mem::replace(&mut stranded, run.game.report().stranded);
            let newly_stranded = stranded.clone().filter(|_| stranded != before);
            for notice in run.notices.drain(..).chain(newly_stranded) {
                bar.suspend(|| eprintln!("{time_s:.2} s: {notice}"));
            }
            time_s = run.game.status().played_s + FRAME_S;
            bar.set_position(time_s as u64);
        }
        Ok(())
    }
}

pub fn run(args: &args::Run) -> Result<String> {
    let (settings, route) = (args.common.settings()?, super::find_route(&args.route)?);
    super::routes::check_spared(&route, &args.out)?;
    let device = (args.render || !args.shot.is_empty()).then(Device::headless).transpose()?;
    let (pack, mut shots) = (args.common.pack()?, args.shot.clone());
    shots.sort_by(|a, b| b.0.total_cmp(&a.0));
    let job = Job {
        clock: if args.clock == "real" { Clock::real() } else { Clock::modelled() },
        size: args.size,
        out: Some(&args.out),
        save: args.save.as_deref(),
        device: device.as_ref(),
        render: args.render,
        shots,
        ..Job::new("running", &pack, settings, &route)
    };
    let summary = job.run()?;
    Ok(format!("{}\n\nThe trace is in {}", trace::table(&[(&summary.run.shape, &summary)]), args.out.display()))
}
