//! What the game holds and needs, beside what it would after a press of K. Need is set against need, and never against
//! what has happened to arrive.

use super::messages::amount;
use crate::game::Report;
use crate::stream::{By, PlanJob, Shape};
use crate::text::mib;

/// A forecast costs as much as a plan.
const FORECAST_EVERY_S: f64 = 0.25;
/// A healthy flight always has a little on its way. With less than this share of its need, a game is short.
const ARRIVED_MIN: f64 = 0.9;

/// In MiB, with what is always resident.
#[derive(Clone, Copy)]
pub struct Holdings {
    pub shape: Shape,
    pub held: f64,
    pub needed: f64,
    pub other_shape: Shape,
    pub other_needed: f64,
    /// The budget.
    pub room: f64,
    /// While the server is down, the pages of the index that would tell what is needed do not come either.
    pub is_cut_off: bool,
}

impl Holdings {
    pub fn is_short(&self) -> bool {
        self.held < ARRIVED_MIN * self.needed
    }

    /// What the other shape comes to hold once its loads have arrived.
    pub fn other_held(&self) -> f64 {
        self.other_needed.min(self.room)
    }

    pub fn headline(&self) -> String {
        let name = ["Keyhole", "Sphere", "Frustum"][self.shape as usize];
        let (held, other_name) = (amount(self.held), self.other_shape.name());
        if self.is_short() {
            let [needed, other] = [self.needed, self.other_needed].map(amount);
            return format!("{name} has only {held} of the {needed} MiB that it needs; {other_name} needs {other}");
        }
        let both = format!("{name} {held} MiB, {other_name} {}", amount(self.other_held()));
        let ratio = self.held / self.other_held().max(0.1);
        match self.shape {
            _ if self.is_cut_off => both,
            _ if self.other_needed > self.room => format!("{both}, which is all that the budget allows"),
            Shape::Keyhole if ratio < 1.0 => format!("{both}: {:.0}% saved", (1.0 - ratio) * 100.0),
            Shape::Sphere => format!("{both}: {ratio:.1} times"),
            _ => both,
        }
    }
}

pub struct Forecaster {
    spare: PlanJob,
    /// The policy that the last forecast was made under, when, and what it found.
    last: Option<((Shape, By), f64, f64)>,
}

impl Forecaster {
    pub fn new(report: &Report) -> Self {
        let horizon = report.occlusion.map(|occlusion| Box::new(occlusion.horizon()) as _);
        Self { spare: PlanJob::spare(horizon), last: None }
    }

    pub fn holdings(&mut self, report: &Report) -> Holdings {
        let (own, settings, now_s) = (report.streamer, report.streamer.settings(), report.frame.time_s);
        let (shape, policy) = (settings.shape, (settings.shape, settings.by));
        let other_shape = if shape == Shape::Keyhole { Shape::Sphere } else { Shape::Keyhole };
        self.last.take_if(|&mut (was, at_s, _)| was != policy || now_s >= at_s + FORECAST_EVERY_S);
        let always_bytes = own.catalog().always_resident_bytes();
        let forecast = || (policy, now_s, mib(always_bytes + own.forecast_bytes(&mut self.spare, other_shape)));
        let &mut (.., other_needed) = self.last.get_or_insert_with(forecast);
        let held = mib(report.frame.arrived_bytes());
        let room = if settings.unlimited { f64::INFINITY } else { mib(settings.memory_bytes) };
        Holdings {
            shape,
            held,
            needed: mib(always_bytes + own.needed_bytes()),
            other_shape,
            other_needed,
            room,
            is_cut_off: report.pack.outage().is_some(),
        }
    }
}
