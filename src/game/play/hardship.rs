//! The same short flight, made twice under a hardship, so that two ways of streaming can be set side by side.

use super::trial::Trial;
use crate::game::Settings;
use crate::stream::Shape;
use crate::trace::Frame;

const LEG_S: f64 = 12.0;
const SLOW_MIB_S: f64 = 0.1;
/// Under [`Trial::AllAtOnce`], the shape changes this far into each leg.
const CHANGE_S: f64 = 4.0;

#[derive(Clone, Copy, Default)]
struct Tally {
    frames: f64,
    detail_missing: f64,
    worst_stream_ms: f64,
}

pub struct Hardship {
    trial: Trial,
    /// The budget of [`Trial::LittleMemory`].
    little_bytes: u64,
    leg: usize,
    tallies: [Tally; 2],
}

pub enum Next {
    GoOn,
    /// From the start again.
    Leg,
    /// With a title and a line.
    End([String; 2]),
}

impl Hardship {
    pub fn new(trial: Trial, least_bytes: u64) -> Self {
        Self { trial, little_bytes: least_bytes * 3 / 2, leg: 0, tallies: Default::default() }
    }

    /// What is in force so far into the present leg.
    pub fn settings(&self, mut settings: Settings, elapsed_s: f64) -> Settings {
        let is_sphere = if self.trial == Trial::AllAtOnce { elapsed_s >= CHANGE_S } else { self.leg == 1 };
        settings.stream.shape = if is_sphere { Shape::Sphere } else { Shape::Keyhole };
        match self.trial {
            Trial::SlowDisk => settings.loader.disk.mib_s = SLOW_MIB_S,
            Trial::LittleMemory => settings.stream.memory_bytes = self.little_bytes,
            _ => settings.stream.unlimited = self.leg == 0,
        }
        settings
    }

    pub fn advance(&mut self, frame: &Frame, elapsed_s: f64) -> Next {
        let tally = &mut self.tallies[self.leg];
        tally.worst_stream_ms = tally.worst_stream_ms.max(frame.stream_ms());
        if let Some(missing) = frame.detail_missing {
            (tally.frames, tally.detail_missing) = (tally.frames + 1.0, tally.detail_missing + missing);
        }
        if elapsed_s < LEG_S {
            return Next::GoOn;
        }
        if std::mem::replace(&mut self.leg, 1) == 0 {
            return Next::Leg;
        }
        let [naive_ms, budgeted_ms] = self.tallies.map(|own| own.worst_stream_ms);
        let [keyhole, sphere] = self.tallies.map(|own| 100.0 * own.detail_missing / own.frames.max(1.0));
        let line = match self.trial {
            Trial::AllAtOnce => {
                format!(
                    "Streaming took up to {naive_ms:.1} ms of a frame with no budgets, and {budgeted_ms:.1} ms with them."
                )
            }
            _ => format!("The keyhole lacked {keyhole:.1}% of the detail, and the sphere {sphere:.1}%."),
        };
        Next::End([self.trial.name().into(), line])
    }

    pub fn guidance(&self, elapsed_s: f64) -> [String; 2] {
        let shape = ["Keyhole", "Sphere"][self.leg];
        let (title, goal) = match self.trial {
            Trial::SlowDisk => {
                (shape, format!("The disk is simulated at {SLOW_MIB_S} MiB/s. See how much arrives late."))
            }
            Trial::LittleMemory => {
                (shape, format!("There are only {:.0} MiB. See how much must go.", crate::text::mib(self.little_bytes)))
            }
            _ => (["No budgets", "With budgets"][self.leg], "Watch for a hitch when the shape changes.".into()),
        };
        [format!("{title}: {:.0} s", (LEG_S - elapsed_s).ceil()), format!("Flight {} of 2. {goal}", self.leg + 1)]
    }
}
