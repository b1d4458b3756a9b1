//! When a plan is made, and how it gets to a worker and back.

use super::policy::{Hold, Leads, PLAN_EVERY_S, Parts, Snapshot, Tracked};
use super::source::SourceSet;
use super::{PlanJob, Policy, Roads, Settings, Shape, Streamer, Visibility};
use std::sync::Arc;

/// A source that outruns its plan gets a new one early, but no sooner than this after the last.
const PLAN_AGAIN_MIN_S: f64 = 1.0 / 30.0;
/// A frame that comes this little before a plan is due makes it, so that rounding does not put it off.
const EARLY_S: f64 = 1e-3;

pub(super) struct Planning {
    /// `None` while the host has it.
    job: Option<PlanJob>,
    /// What the host has given since the last plan was begun.
    given: Parts,
    next_s: f64,
    /// Why the next plan cannot wait for that.
    pub has_cut: bool,
    pub has_new_pins: bool,
    pub jumped: SourceSet,
}

impl Planning {
    pub fn new() -> Self {
        let (given, has_cut, has_new_pins, jumped) = Default::default();
        Self { job: Some(PlanJob::spare(None)), given, next_s: f64::NEG_INFINITY, has_cut, has_new_pins, jumped }
    }
}

impl Streamer {
    /// Gives a policy of your own for the drawn layers. [`Settings::by`] then has no effect.
    pub fn set_policy(&mut self, policy: impl Policy + 'static) {
        self.planning.given.policy = Some(Box::new(policy));
        self.change_outline();
    }

    /// Gives the test of what is hidden, such as a [`Horizon`](super::Horizon). Without one, nothing is.
    pub fn set_visibility(&mut self, visibility: impl Visibility + 'static) {
        self.planning.given.visibility = Some(Box::new(visibility));
        self.replan();
    }

    /// Gives the roads that views are predicted along, for each source that has a [`car_heading`](super::Source::car_heading).
    pub fn set_roads(&mut self, roads: Roads) {
        self.planning.given.roads = Some(Arc::new(roads));
        self.replan();
    }

    /// Has a new plan made at once, as after a cut. Call it if your own policy would now decide otherwise.
    pub fn replan(&mut self) {
        self.planning.has_cut = true;
    }

    /// Whether the next plan is [after a cut](PlanJob::is_after_cut). It cannot be begun while another is out.
    pub fn has_cut(&self) -> bool {
        self.planning.has_cut
    }

    /// Takes the planning off the calling thread. Call it once the sources have moved, before [`Self::update`].
    ///
    /// If a plan is due it returns the job, which can be [run](PlanJob::run) anywhere. Give that to [`Self::handle_plan`],
    /// however late: there is no other plan until then, and only the ground under a vehicle does not wait for it.
    pub fn poll_plan(&mut self, now_s: f64) -> Option<PlanJob> {
        self.follow_sources(now_s);
        let is_due = self.planning.job.is_some() && self.is_plan_due();
        let mut job = self.planning.job.take_if(|_| is_due)?;
        let (Planning { given, .. }, parts) = (&mut self.planning, &mut job.parts);
        parts.policy = given.policy.take().or(parts.policy.take());
        parts.visibility = given.visibility.take().or(parts.visibility.take());
        parts.roads = given.roads.take().or(parts.roads.take());
        job.is_after_cut = std::mem::take(&mut self.planning.has_cut);
        self.planning.has_new_pins = false;
        self.begin(&mut job, &self.sources, *self.settings()).jumped = std::mem::take(&mut self.planning.jumped);
        // Keeping to the beat gives as many plans a second at any frame rate.
        let is_on_beat = (-EARLY_S..PLAN_EVERY_S).contains(&(self.now_s - self.planning.next_s));
        self.planning.next_s = if is_on_beat { self.planning.next_s } else { self.now_s } + PLAN_EVERY_S;
        Some(job)
    }

    /// Puts a plan in force from the next update on. If the job has not been run, it is run now.
    ///
    /// # Panics
    ///
    /// If this streamer has no job out.
    pub fn handle_plan(&mut self, mut job: PlanJob) {
        assert!(self.planning.job.is_none(), "the plan is another streamer's");
        job.run();
        self.residency.swap_plan(&mut job.plan, self.now_s);
        self.planning.job = Some(job);
    }

    fn begin<'a>(&self, job: &'a mut PlanJob, sources: &[Option<Tracked>], settings: Settings) -> &'a mut Snapshot {
        let leads = Leads::new(&settings, self.residency.load_s);
        let snapshot = job.begin(&self.residency.plan, sources, (&self.residency.catalog, settings, leads));
        snapshot.now_s = self.now_s;
        snapshot.pinned.clear();
        snapshot.pinned.extend(self.pins.iter().flat_map(|pin| pin.keys.iter().map(|&key| (key, pin.centre))));
        snapshot
    }

    /// Whether the catalog has [changed](super::Catalog::note_change) since the plan in force was begun.
    pub fn has_unplanned_nodes(&self) -> bool {
        self.residency.plan.snapshot.catalog_changes != self.catalog().changes()
    }

    fn is_plan_due(&self) -> bool {
        let (plan, planning) = (&self.residency.plan, &self.planning);
        let has_new_nodes = self.has_unplanned_nodes();
        if planning.has_cut
            || planning.has_new_pins
            || (has_new_nodes && self.pins.iter().any(|pin| pin.radius_m > 0.0))
        {
            return true;
        }
        let age_s = self.now_s - plan.snapshot.now_s;
        let mut sources = self.sources.iter().flatten().zip(plan.snapshot.viewers.iter().flatten());
        if self.now_s >= planning.next_s - EARLY_S {
            let (leads, was) = (Leads::new(self.settings(), self.residency.load_s), plan.snapshot.leads);
            let has_new_leads = (leads.sight_s - was.sight_s).abs().max((leads.radius_s - was.radius_s).abs()) > 0.05;
            plan.is_waiting || has_new_nodes || has_new_leads || sources.any(|(now, was)| now.has_changed(&was.tracked))
        } else if self.is_clock_stopped {
            sources.any(|(now, was)| now.has_changed(&was.tracked))
        } else {
            age_s >= PLAN_AGAIN_MIN_S - EARLY_S && sources.any(|(now, was)| now.has_outrun(&was.tracked, age_s))
        }
    }

    /// Begins the plan that it would make, were it changed to `shape` now. `spare` is a job that is kept for this, with
    /// a test of visibility like the streamer's. It can be run anywhere.
    #[doc(hidden)]
    pub fn begin_forecast(&self, spare: &mut PlanJob, shape: Shape) {
        let mut sources = self.sources.clone();
        for (tracked, viewer) in sources.iter_mut().flatten().zip(self.residency.plan.snapshot.viewers.iter().flatten())
        {
            tracked.epoch += 1;
            if !viewer.is_on_arc {
                tracked.poses.clone_from(&viewer.poses);
            }
        }
        self.begin(spare, &sources, Settings { shape, ..*self.settings() });
    }

    /// The [needed bytes](Self::needed_bytes) that it would have under a forecast that has been run. Much stays that is
    /// no longer wanted, so that depends on what it holds now.
    #[doc(hidden)]
    pub fn forecast_bytes(&self, spare: &PlanJob) -> u64 {
        let needed = spare.plan.entries().iter().filter(|entry| match entry.claim.hold {
            Hold::Keep => self.residency.table.inspect(entry.key).is_some_and(|record| record.stage.is_live()),
            hold => hold == Hold::Load,
        });
        needed.map(|entry| entry.node.bytes()).sum()
    }
}
