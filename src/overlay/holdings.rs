//! What the game holds and needs, beside what it would after a press of K. Need is set against need, and never against
//! what has happened to arrive.

use super::messages::amount;
use crate::game::Report;
use crate::platform::{Service, run_in_background};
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

type Policy = (Shape, By);

/// It makes its forecasts on a thread of its own.
pub struct Forecaster {
    /// `None` if no thread can be had.
    worker: Option<Service<(PlanJob, Policy), (PlanJob, Policy)>>,
    /// `None` while the worker has it.
    spare: Option<PlanJob>,
    /// The policy that the last forecast was begun under, when, and the bytes that the last to end found.
    last: Option<(Policy, f64, u64)>,
}

fn spare_job(report: &Report) -> PlanJob {
    PlanJob::spare(report.occlusion.map(|occlusion| Box::new(occlusion.visibility(report.metadata)) as _))
}

impl Forecaster {
    pub fn new(report: &Report) -> Self {
        let mut prepare = Some(run_in_background);
        let work = move |(mut job, policy): (PlanJob, Policy)| {
            prepare.take().into_iter().for_each(|prepare| prepare(1));
            job.run();
            (job, policy)
        };
        Self { worker: Service::spawn("forecast", work).ok(), spare: Some(spare_job(report)), last: None }
    }

    /// What `other_shape` would need, without what is always resident.
    fn forecast_bytes(&mut self, report: &Report, other_shape: Shape) -> u64 {
        let (own, now_s) = (report.streamer, report.frame.time_s);
        let policy = (own.settings().shape, own.settings().by);
        let (Some(worker), Some((_, begun_s, bytes))) =
            (&self.worker, self.last.as_mut().filter(|last| last.0 == policy))
        else {
            // Under a new policy there is nothing to show meanwhile.
            let mut job = spare_job(report);
            own.begin_forecast(&mut job, other_shape);
            job.run();
            return self.last.insert((policy, now_s, own.forecast_bytes(&job))).2;
        };
        if let Some(mut job) = self.spare.take_if(|_| now_s >= *begun_s + FORECAST_EVERY_S) {
            own.begin_forecast(&mut job, other_shape);
            worker.send((job, policy));
            *begun_s = now_s;
        }
        // On the virtual clock it is waited for, so that every run shows the same.
        if let Some((job, was)) = worker.receive(self.spare.is_none() && report.clock.is_virtual()) {
            *bytes = if was == policy { own.forecast_bytes(&job) } else { *bytes };
            self.spare = Some(job);
        }
        *bytes
    }

    pub fn holdings(&mut self, report: &Report) -> Holdings {
        let (own, settings) = (report.streamer, report.streamer.settings());
        let (shape, always_bytes) = (settings.shape, own.catalog().always_resident_bytes());
        let other_shape = if shape == Shape::Keyhole { Shape::Sphere } else { Shape::Keyhole };
        let other_needed = mib(always_bytes + self.forecast_bytes(report, other_shape));
        let held = mib(report.frame.arrived_bytes());
        let room = if settings.unlimited { f64::INFINITY } else { mib(settings.memory_bytes) };
        Holdings {
            shape,
            held,
            needed: mib(always_bytes + own.needed_bytes()),
            other_shape,
            other_needed,
            room,
            is_cut_off: report.world.outage().is_some(),
        }
    }
}
