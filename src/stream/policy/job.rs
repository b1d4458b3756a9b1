//! The making of one plan, as a job that can go to another thread.

use super::dropped::Dropped;
use super::occlusion::SeesAll;
use super::pages::Pages;
use super::plan::Snapshot;
use super::radius::{self, Radius};
use super::repeat::RepeatFinder;
use super::roads::RoadFollower;
use super::sight::Sight;
use super::wants::Draft;
use super::{Claim, Class, Hold, Leads, Plan, Policy, Region, Roads, Tracked, Viewer, Visibility, Wants, predict};
use crate::space::LayerId;
use crate::stream::{By, Catalog, Requester, Role, SOURCES_MAX, Settings, SourceId};
use std::sync::Arc;

/// What a host can give the planning.
#[derive(Default)]
pub struct Parts {
    pub policy: Option<Box<dyn Policy>>,
    pub visibility: Option<Box<dyn Visibility>>,
    pub roads: Option<Arc<Roads>>,
}

/// A snapshot, and all that is needed to make a plan from it. [`Streamer::poll_plan`](crate::stream::Streamer::poll_plan)
/// gives it out, and it must be given back.
#[must_use]
pub struct PlanJob {
    pub(in crate::stream) parts: Parts,
    /// The plan in force, until the job has been run.
    pub(in crate::stream) before: Option<Arc<Plan>>,
    /// The main thread reads one plan while the other is written, and then they change places.
    pub(in crate::stream) plan: Arc<Plan>,
    pub(in crate::stream) is_after_cut: bool,
    undrawn: Radius<false>,
    radius: Radius<true>,
    sight: Sight,
    followers: [RoadFollower; SOURCES_MAX],
    repeats: [RepeatFinder; SOURCES_MAX],
    dropped: Dropped,
}

impl PlanJob {
    /// One for [forecasts](crate::stream::Streamer::forecast_bytes).
    #[doc(hidden)]
    pub fn spare(visibility: Option<Box<dyn Visibility>>) -> Self {
        let parts = Parts { visibility, ..Parts::default() };
        let (before, plan, is_after_cut, undrawn, radius, sight, followers, repeats, dropped) = Default::default();
        Self { parts, before, plan, is_after_cut, undrawn, radius, sight, followers, repeats, dropped }
    }

    /// Whether what is in force is of no more use: a source has jumped, come or gone, or the settings have changed. It
    /// is then worth running the job at once, on the main thread.
    pub fn is_after_cut(&self) -> bool {
        self.is_after_cut
    }

    /// How many nodes its plan has, once it has been run.
    pub fn nodes(&self) -> usize {
        self.plan.entries().len()
    }

    /// Takes the snapshot of the sources, and returns it for the rest to be filled in.
    pub(in crate::stream) fn begin(
        &mut self,
        before: &Arc<Plan>,
        sources: &[Option<Tracked>],
        world: (&Arc<Catalog>, Settings, Leads),
    ) -> &mut Snapshot {
        self.before = Some(before.clone());
        let snapshot = &mut Arc::make_mut(&mut self.plan).snapshot;
        snapshot.viewers.resize_with(sources.len(), || None);
        for (number, (viewer, tracked)) in snapshot.viewers.iter_mut().zip(sources).enumerate() {
            *viewer = tracked.as_ref().map(|tracked| Viewer::new(SourceId(number), tracked, world, viewer.take()));
        }
        (snapshot.leads, snapshot.catalog_changes) = (world.2, world.0.changes());
        snapshot.catalog = Some(world.0.clone());
        snapshot
    }

    /// Makes the plan. A second call does nothing.
    pub fn run(&mut self) {
        let Some(before) = self.before.take() else { return };
        self.prepare_viewers();
        let Plan { snapshot, entries, changed, urgent, is_waiting } = Arc::make_mut(&mut self.plan);
        let catalog = snapshot.catalog.as_deref().expect("a job that has begun has its catalog");
        entries.clear(snapshot.viewers.len());
        let mut draft =
            Draft { catalog, before: &before.entries, entries, dropped: &mut self.dropped, now_s: snapshot.now_s };
        draft.carry_over();
        *is_waiting = false;

        for viewer in snapshot.viewers.iter().flatten() {
            let drawn: &mut dyn Policy = match (self.parts.policy.as_deref_mut(), viewer.settings.by) {
                (Some(own), _) => own,
                (None, By::Radius) => &mut self.radius,
                (None, By::Sight) => &mut self.sight,
            };
            let visibility = match self.parts.visibility.as_deref_mut() {
                Some(own) if viewer.settings.visibility => own,
                _ => &mut SeesAll,
            };
            let mut wants = Wants { draft: &mut draft, viewer, visibility };
            Pages.want(viewer, &mut wants);
            self.undrawn.want(viewer, &mut wants);
            if viewer.source.camera.is_some() {
                drawn.want(viewer, &mut wants);
            }
            draft.recall(viewer);
            *is_waiting |= draft.review(viewer, |role| match role {
                Role::Shared => &Pages,
                role if role.is_drawn() => &*drawn,
                _ => &self.undrawn,
            });
        }
        for &(key, centre) in &snapshot.pinned {
            let Some(place) = draft.place_or_page(key) else { continue };
            let entry = &mut draft.entries.all[place];
            let (score, requester) =
                (radius::score_from_rest(catalog, entry.key, &entry.node, centre), Some(Requester::Pin));
            entry.claim.add(Claim { hold: Hold::Load, class: Class::Pinned, score, requester, due_s: None });
        }
        snapshot.viewers.iter().flatten().for_each(|viewer| draft.measure(viewer));
        draft.propagate();
        snapshot.viewers.iter().flatten().for_each(|viewer| draft.note_drops(viewer));
        *urgent = draft.list_changes(changed);
        if self.is_after_cut {
            *urgent = changed.len();
        }
    }

    fn prepare_viewers(&mut self) {
        let Snapshot { viewers, now_s, .. } = &mut Arc::make_mut(&mut self.plan).snapshot;
        let sources: [_; SOURCES_MAX] = std::array::from_fn(|number| Some(viewers.get(number)?.as_ref()?.source));
        for viewer in viewers.iter_mut().flatten() {
            let (catalog, number) = (viewer.catalog.clone(), viewer.id.0);
            viewer
                .prepare(|layer| sources.iter().flatten().filter(|own| own.streams(catalog.spec(layer).role)).count());
            viewer.goes_by = if self.parts.policy.is_some() { By::Radius } else { viewer.settings.by };
            let (Viewer { tracked, poses, leads, repeat, .. }, finder) = (&mut *viewer, &mut self.repeats[number]);
            *repeat = finder.follow(&tracked.source, tracked.epoch, *now_s);
            poses.clone_from(&tracked.poses);
            if let Some(roads) = self.parts.roads.as_ref().filter(|_| poses.is_empty()) {
                self.followers[number].predict(roads, tracked, leads.sight_s, *now_s, poses);
            }
            if tracked.poses.is_empty() {
                finder.predict(leads.sight_s, poses);
            }
            let is_on_arc = poses.is_empty();
            if is_on_arc {
                poses.extend(predict::along_arc(tracked, leads.sight_s).into_iter().flatten());
            }
            viewer.is_on_arc = is_on_arc;
        }
    }
}

impl Viewer {
    /// The outline of what the built-in policies want of `layer`, for the source as it is `now`.
    pub(in crate::stream) fn outline(&self, now: &Tracked, layer: LayerId) -> Option<Region> {
        if self.settings.by == By::Sight && self.catalog.spec(layer).role.is_drawn() {
            Sight::outline(self, &now.source, layer)
        } else {
            radius::region(self, &now.source, &now.motion, layer)
        }
    }
}
