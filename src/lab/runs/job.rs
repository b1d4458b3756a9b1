//! Following a route to its end.

use crate::game::{Game, Route, Settings};
use crate::host::Headless;
use crate::overlay::{Action, Offscreen};
use crate::platform::{Clock, Stopwatch};
use crate::render::Device;
use crate::trace::{self, Summary};
use crate::world::World;
use anyhow::{Result, bail, ensure};
use std::collections::BTreeSet;
use std::path::Path;

/// The picture's size where none is given. Even with nothing drawn, its shape decides what is in view.
pub const SIZE: [u32; 2] = [1280, 720];

/// A run fails if it ends with its server giving nothing for this long.
const OUTAGE_S: f64 = 1.0;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Start {
    Warm,
    Cold,
}

pub struct Job<'a> {
    /// For its progress bar, if it is to have one.
    pub label: Option<&'a str>,
    pub world: World,
    pub settings: Settings,
    pub route: &'a Route,
    pub start: Start,
    pub clock: Clock,
    pub size: [u32; 2],
    pub out: Option<&'a Path>,
    pub save: Option<&'a Path>,
    pub device: Option<&'a Device>,
    pub render: bool,
    /// Whether what is drawn has the overlay.
    pub overlay: bool,
    /// It ends after this long on its clock, if its route has not.
    pub seconds: f64,
    /// Times and their names, latest first.
    pub shots: Vec<(f64, String)>,
}

impl<'a> Job<'a> {
    /// On the virtual clock, with nothing drawn or written.
    pub fn new(label: Option<&'a str>, world: impl Into<World>, settings: Settings, route: &'a Route) -> Self {
        let (out, save, device, render, shots) = Default::default();
        Self {
            label,
            world: world.into(),
            settings,
            route,
            start: Start::Cold,
            clock: Clock::modelled(),
            size: SIZE,
            out,
            save,
            device,
            render,
            overlay: false,
            seconds: f64::INFINITY,
            shots,
        }
    }

    pub fn run(self) -> Result<Summary> {
        self.run_sampling(usize::MAX, |_| Ok(()))
    }

    /// Draws one frame in `every`, starting half as many in, and shows it to `sample`.
    pub fn run_sampling(mut self, every: usize, mut sample: impl FnMut(&Headless) -> Result<()>) -> Result<Summary> {
        let game =
            Game::new(self.world.clone(), self.settings, self.route.clone(), self.clock, Headless::aspect(self.size))?;
        let mut run = Headless::new(game, self.size, self.device)?;
        self.save.iter().try_for_each(|path| run.keep_save(path))?;
        match self.start {
            Start::Warm => run.warm_up()?,
            Start::Cold => load(&mut run, self.label),
        }
        if self.render {
            run.prepare();
        }
        // A folder that cannot be used is refused by the recorder, in the next line.
        let earlier = self.out.and_then(|out| Some((out, trace::folder::set_aside(out).ok()??)));
        run.start_recording(self.out)?;
        let bar = bar_if(self.label, self.route.least_duration_s().min(self.seconds) as u64);
        let mut damage = BTreeSet::new();
        let followed = self.follow(&mut run, &bar, &mut damage, every, &mut sample);
        // Whatever went wrong, the trace so far is written first.
        let summary = run.stop_recording()?;
        followed.and(run.close_save())?;
        if !damage.is_empty() {
            bar.suspend(|| eprintln!("{}\n", crate::lab::table(&[(&summary.run.shape, &summary)])));
            let failed = summary.failed_reads();
            let mut reasons = Vec::from_iter(damage).join("; ");
            if let Some((out, earlier)) = earlier {
                earlier.put_back(trace::folder::claim(out)?)?;
                reasons += &format!(". {} keeps its earlier trace; give a new folder to keep this one", out.display());
            }
            bail!("{failed} reads failed, so these figures are not those of the whole city: {reasons}");
        }
        let missed: Vec<_> = self.shots.iter().rev().map(|shot| shot.1.as_str()).collect();
        ensure!(
            missed.is_empty(),
            "the route ends at {:.2} s, so there is no shot at {}. The rest is written",
            summary.seconds,
            missed.join(" or ")
        );
        Ok(summary)
    }

    /// `damage` gets each reason for which a read has failed, unless that was a simulated disk's doing.
    fn follow(
        &mut self,
        run: &mut Headless,
        bar: &indicatif::ProgressBar,
        damage: &mut BTreeSet<String>,
        every: usize,
        sample: &mut dyn FnMut(&Headless) -> Result<()>,
    ) -> Result<()> {
        let (mut stranded, mut outage, mut answered_s, mut time_s, mut frames) = (None, None, 0.0, 0.0, 0);
        let overlaid = self.device.zip(run.target()).filter(|_| self.overlay);
        let mut overlay = overlaid.map(|(device, target)| Offscreen::new(device, target));
        let end_s = run.game.report().clock.now_s() + self.seconds;
        while !run.is_done() && !run.monitor.has_failed() && run.game.report().clock.now_s() < end_s {
            let until_s = time_s + self.clock.frame_s() / 2.0;
            let is_due = |shot: &mut (f64, String)| shot.0 < until_s;
            let is_sampled = frames % every == every / 2;
            frames += 1;
            let draw = self.render || is_sampled || self.shots.last_mut().is_some_and(is_due);
            match &mut overlay {
                Some(overlay) => frame_with_overlay(run, overlay, draw)?,
                None => run.frame(draw)?,
            }
            if is_sampled {
                sample(run)?;
            }
            while let Some((_, name)) = self.shots.pop_if(is_due) {
                run.picture()?.save(&self.out.unwrap_or(Path::new("")).join(format!("shot-{name}.png")))?;
            }
            let report = run.game.report();
            for (key, reason) in report.damage() {
                if damage.insert(reason.clone()) {
                    run.notices.push(format!("{} cannot be loaded: {reason}", report.world.names().label(key)));
                }
            }
            if std::mem::replace(&mut outage, self.world.outage()).is_none() {
                run.notices.extend(outage.iter().map(|outage| format!("nothing is arriving: {outage}")));
            }
            let before = std::mem::replace(&mut stranded, run.game.report().stranded);
            let newly_stranded = stranded.clone().filter(|_| stranded != before);
            // A comparison follows the route many times over, and meets a faulty tile in each.
            let is_news = |notice: &String| self.world.tileset().is_none_or(|set| set.is_news(notice));
            for notice in run.notices.drain(..).chain(newly_stranded).filter(is_news) {
                bar.suspend(|| eprintln!("{time_s:.2} s: {notice}"));
            }
            time_s = run.game.status().played_s + self.clock.frame_s();
            answered_s = if outage.is_some() { answered_s } else { time_s };
            bar.set_position(time_s as u64);
        }
        // Reads wait out an outage, so one that outlasts the route has yet to fail any.
        damage.extend(outage.filter(|_| !self.clock.is_virtual() && time_s - answered_s >= OUTAGE_S.min(time_s / 2.0)));
        Ok(())
    }
}

/// Runs a frame as the window would.
pub fn frame_with_overlay(run: &mut Headless, offscreen: &mut Offscreen, draw: bool) -> Result<()> {
    run.frame_under(draw, Some(&mut |report, target| offscreen.show(report, target)))?;
    run.last.into_iter().for_each(|frame| offscreen.overlay.remember(frame, run.game.report().late()));
    run.input.map_radius_m = offscreen.overlay.map_radius_m;
    for action in offscreen.actions.drain(..) {
        if let Action::Game(command) = action {
            run.game.command(command);
        }
    }
    Ok(())
}

/// A bar on stderr, which shows only on a terminal.
pub fn bar(doing: &str, length: u64) -> indicatif::ProgressBar {
    let style = indicatif::ProgressStyle::with_template("{msg} {wide_bar} {percent}% {elapsed}")
        .expect("the template is valid");
    indicatif::ProgressBar::new(length)
        .with_style(style)
        .with_message(doing.to_owned())
        .with_finish(indicatif::ProgressFinish::AndClear)
}

fn bar_if(label: Option<&str>, length: u64) -> indicatif::ProgressBar {
    label.map_or_else(indicatif::ProgressBar::hidden, |label| bar(label, length))
}

/// Loads up to the first frame. On a slow disk that takes a while, so it says so even where no bar can show.
fn load(run: &mut Headless, label: Option<&str>) {
    let disk = run.game.settings().loader.disk.label().filter(|_| label.is_some());
    let (bar, waited, mut has_told) = (bar_if(label.and(Some("loading")), 100), Stopwatch::start(), false);
    run.load(|share| {
        bar.set_position((share * 100.0) as u64);
        if waited.ms() > 2000.0
            && let Some(disk) = &disk
            && !std::mem::replace(&mut has_told, true)
        {
            bar.suspend(|| eprintln!("Loading the start of the route from the {disk}. The trace begins after that."));
        }
    });
}
