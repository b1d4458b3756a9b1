//! What the runs of one experiment share, so that they differ only in their settings.

use super::{Job, Start};
use crate::game::{Route, Settings, Step};
use crate::host::Headless;
use crate::measure::DiskPreset;
use crate::platform::Clock;
use crate::trace::FrameRow;
use crate::world::World;
use anyhow::{Context, Result};

#[derive(Clone)]
pub struct Scenario {
    pub world: World,
    pub route: Route,
    pub start: Start,
    pub size: [u32; 2],
}

impl Scenario {
    pub fn job<'a>(&'a self, label: Option<&'a str>, settings: Settings) -> Job<'a> {
        Job { start: self.start, size: self.size, ..Job::new(label, self.world.clone(), settings, &self.route) }
    }

    /// With a route on which every run is at the same place at the same time. A vehicle that was held would have an easier
    /// time than one that was not.
    pub fn on_one_path(self, settings: Settings) -> Result<Self> {
        if self.route.is_on_rails() { Ok(self) } else { self.recorded(settings) }
    }

    /// With its route followed once, with nothing to wait for, and made a recording.
    pub fn recorded(self, mut settings: Settings) -> Result<Self> {
        if matches!(self.route.steps[..], [Step::Replay(_)]) {
            return Ok(self);
        }
        settings.use_disk_preset(DiskPreset::None);
        settings.stream.unlimited = true;
        let mut run =
            Headless::start(self.world.clone(), settings, self.route.clone(), Clock::modelled(), self.size, None)?;
        let (mut frames, mut changed_s, mut start_s) = (Vec::new(), Vec::new(), None);
        while !run.is_done() {
            run.frame(false)?;
            let frame = run.last.context("no frame was run")?;
            let row = FrameRow::of(frames.len(), &frame, None, *start_s.get_or_insert(frame.time_s));
            changed_s.resize(run.game.status().changes_made, row.time_s);
            frames.push(row);
        }
        Ok(Self { route: self.route.as_recorded(&frames, &changed_s)?, ..self })
    }

    /// A recorded one, at another mean speed.
    pub fn at_speed(&self, speed_m_s: f64) -> Result<Self> {
        let route =
            self.route.at_speed(speed_m_s).with_context(|| format!("cannot use the route {}", self.route.name))?;
        Ok(Self { route, world: self.world.clone(), ..*self })
    }
}
