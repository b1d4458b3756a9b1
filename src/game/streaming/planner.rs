//! The streamer's plans, made on a thread of their own.

use crate::platform::{Clock, FRAME_S, IS_BROWSER, Service, Stopwatch, run_in_background};
use crate::stream::{PlanJob, Streamer};
use anyhow::Result;

/// On the virtual clock a plan takes effect this long after its snapshot. It is a hair short of a frame, for rounding.
const MODELLED_DELAY_S: f64 = FRAME_S - 1e-6;

/// What the plans that took effect in one frame cost.
#[derive(Clone, Copy, Default)]
pub struct PlanCost {
    /// On whichever thread.
    pub ms: f64,
    /// The nodes of those that the main thread made.
    pub nodes: u64,
    /// How long the virtual clock waited for the worker. That is no part of the frame's work.
    pub waited_ms: f64,
}

/// A job that has been run, and how long that took in ms.
type Done = (PlanJob, f64);

fn run(mut job: PlanJob) -> Done {
    let planning = Stopwatch::start();
    job.run();
    (job, planning.ms())
}

pub struct Planner {
    worker: Service<PlanJob, Done>,
    is_at_work: bool,
    /// On the virtual clock, a plan that is made, and when it takes effect.
    held: Option<(Done, f64)>,
}

impl Planner {
    pub fn start() -> Result<Self> {
        let mut prepare = Some(run_in_background);
        let work = move |job| {
            prepare.take().into_iter().for_each(|prepare| prepare(0));
            run(job)
        };
        Ok(Self { worker: Service::spawn("planner", work)?, is_at_work: false, held: None })
    }

    /// Puts in force a plan that is ready, and begins the next if that is due.
    pub fn exchange(&mut self, streamer: &mut Streamer, now_s: f64, clock: &Clock) -> PlanCost {
        let (mut cost, has_cut) = (PlanCost::default(), streamer.has_cut());
        let mut take_in = |streamer: &mut Streamer, (job, ms): Done, is_own: bool| {
            cost.ms += ms;
            cost.nodes += if is_own { job.nodes() as u64 } else { 0 };
            streamer.handle_plan(job);
        };
        let held = self.held.take_if(|(_, due_s)| has_cut || now_s >= *due_s).map(|(done, _)| done);
        if let Some(done) = held.or_else(|| self.receive(has_cut && !IS_BROWSER)) {
            // In a browser the worker is only a task of the one thread.
            take_in(streamer, done, IS_BROWSER);
        }
        match streamer.poll_plan(now_s) {
            Some(job) if job.is_after_cut() => take_in(streamer, run(job), true),
            Some(job) => {
                self.worker.send(job);
                self.is_at_work = true;
            }
            None => {}
        }
        if clock.is_virtual() && self.is_at_work {
            // It is waited for now, so that it cannot see a page of the index that is listed later.
            let waiting = Stopwatch::start();
            self.held = self.receive(true).map(|done| (done, now_s + MODELLED_DELAY_S));
            cost.waited_ms = waiting.ms();
        }
        cost
    }

    fn receive(&mut self, wait: bool) -> Option<Done> {
        let done = self.is_at_work.then(|| self.worker.receive(wait))?;
        assert!(done.is_some() || !self.worker.has_ended(), "the planner's thread has panicked");
        self.is_at_work = done.is_none();
        done
    }

    pub fn is_busy(&self) -> bool {
        self.is_at_work || self.held.is_some()
    }
}
