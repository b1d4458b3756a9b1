//! Noticing that a source repeats itself: it paces, circles, weaves, or looks back again and again.
//!
//! Ten times a second, its velocity and its view are compared with what they were at each lag of up to twenty seconds. If
//! some lag has matched for most of its length, changes and all, then the motion repeats with that period. The next
//! views are then those of one period ago, and whatever the period passes near will be wanted again.

use super::predict::spread_of;
use super::{Pose, Region, Viewer};
use crate::space::{Bounds, Camera, Key, flat, heading_of, lifted, nearest_on_line, shortest_turn};
use crate::stream::{By, Node, Refine, Role, Shape, Source};
use glam::{DVec2, DVec3};
use std::collections::VecDeque;
use std::f64::consts::PI;

/// The promise is for 20 s, and a period is known only to the nearest few samples.
pub(super) const PERIOD_MAX_S: f64 = 21.0;
const SAMPLE_S: f64 = 0.1;
const LAGS: usize = (PERIOD_MAX_S / SAMPLE_S) as usize;
/// A sharp corner can look like a shorter period than this. A motion that has one has its multiples too.
const LAG_MIN: usize = 8;
/// A lag must have matched for this share of its length, less the samples that a plan can take, and for this many.
const MATCHED_SHARE: f64 = 0.85;
const PLAN_SAMPLES: f64 = 4.0;
const MATCHED_MIN: usize = 10;
/// So many samples to one may fail to match.
const SAMPLES_PER_MISS: u32 = 25;
/// Two samples are alike within this angle, and within this share of their speed or this speed. Any looser, and an S-bend
/// would count as weaving. A change is twice as much.
const ALIKE_ANGLE: f64 = PI / 24.0;
const ALIKE_SHARE: f64 = 0.13;
const ALIKE_M_S: f64 = 1.0;
/// What a motion will want is kept for this long after it has ceased to match, in case that was only a stumble.
const GRACE_S: f64 = 1.0;
/// A jump counts as a moment at this speed, in its direction.
const SPEED_MAX_M_S: f64 = 400.0;
/// A motion that ends nearer than this to where it began stays in one place.
const DRIFT_MIN_M: f64 = 8.0;
/// What a period passes near is judged generously, since no two are quite the same.
const REACH_FACTOR: f64 = 1.1;
const REACH_MARGIN_M: f64 = 48.0;
const SPREAD_MARGIN: f64 = PI / 18.0;

#[derive(Clone, Copy)]
struct Sample {
    eye: DVec3,
    velocity: DVec3,
    camera: Option<Camera>,
    scope: bool,
    /// Whether it is unlike the last one that was a change.
    is_change: bool,
}

impl Sample {
    /// How far apart two are, where 1 is as far as counts as alike.
    fn difference(&self, other: &Self) -> f64 {
        let speed_m_s = self.velocity.length().max(other.velocity.length());
        let of_views = |(own, other): (Camera, Camera)| {
            let [ahead, others] = [own, other].map(|camera| camera.rotation * DVec3::NEG_Z);
            (ahead.distance(others) / ALIKE_ANGLE).max((own.fov_y / other.fov_y - 1.0).abs() / ALIKE_SHARE)
        };
        let of_motion = self.velocity.distance(other.velocity) / (speed_m_s * ALIKE_SHARE).max(ALIKE_M_S);
        let of_scope = if self.scope == other.scope { 0.0 } else { 10.0 };
        of_motion.max(of_scope).max(self.camera.zip(other.camera).map_or(0.0, of_views))
    }
}

/// How one lag has done.
#[derive(Clone, Copy)]
struct Lag {
    /// A bit for each sample that did not match, with the latest lowest.
    misses: u128,
    /// How many samples ago it foretold a change. A source that goes straight on matches at every lag.
    since_foretold: usize,
}

const UNTRIED: Lag = Lag { misses: u128::MAX, since_foretold: usize::MAX };

/// A motion that is repeating.
#[derive(Clone, Copy, Debug)]
pub(super) struct Repeat {
    /// When it was recognised.
    pub since_s: f64,
    /// All that the eye will pass through in the next period.
    pub path: Bounds,
    /// How far each period moves it on. It is zero if it stays in one place.
    drift: DVec2,
    /// With a drift: a sector that holds every view to come, and how far to its side the path strays.
    ahead: Option<(Region, f64)>,
    /// The most that its velocity departs from that of its drift.
    speed_m_s: f64,
    /// How many times as far its narrowest view resolves as the present one.
    zoom: f64,
    has_scope: bool,
}

/// Follows one source from plan to plan.
#[derive(Default)]
pub(super) struct RepeatFinder {
    /// The latest first.
    samples: VecDeque<Sample>,
    /// By their lengths in samples.
    lags: Vec<Lag>,
    last_change: Option<Sample>,
    /// The last snapshot and its time, and when the next sample is due.
    last: Option<(Source, f64)>,
    due_s: f64,
    epoch: u32,
    /// In samples, while the motion repeats.
    period: Option<usize>,
    /// How it was last described, and when.
    found: Option<(Repeat, f64)>,
}

impl RepeatFinder {
    /// Takes the samples up to a snapshot.
    pub fn follow(&mut self, source: &Source, epoch: u32, now_s: f64) -> Option<Repeat> {
        let is_new = std::mem::replace(&mut self.epoch, epoch) != epoch;
        let last = self.last.replace((*source, now_s)).filter(|&(_, at_s)| !is_new && now_s - at_s < PERIOD_MAX_S);
        let Some((before, before_s)) = last else {
            self.start_over(now_s);
            return None;
        };
        // No plan is made while nothing changes, so all of a long gap's change came at its end.
        let from_s = before_s.max(now_s - 2.0 * SAMPLE_S);
        while self.due_s <= now_s + 1e-6 {
            let share = ((self.due_s - from_s) / (now_s - from_s).max(1e-9)).clamp(0.0, 1.0);
            let nearest = if share < 0.5 { &before } else { source };
            self.add(before.eye().lerp(source.eye(), share), nearest);
            self.due_s += SAMPLE_S;
        }
        self.found.take_if(|(_, at_s)| now_s - *at_s > GRACE_S);
        self.period = self.best_lag();
        if let Some(period) = self.period {
            self.found = Some((self.describe(period, self.found.map_or(now_s, |(was, _)| was.since_s)), now_s));
        }
        Some(self.found?.0)
    }

    fn start_over(&mut self, now_s: f64) {
        self.samples.clear();
        self.samples.reserve(LAGS + 4);
        self.lags.clear();
        self.lags.resize(LAGS, UNTRIED);
        (self.last_change, self.period, self.found, self.due_s) = (None, None, None, now_s);
    }

    fn add(&mut self, eye: DVec3, source: &Source) {
        let velocity = self.samples.front().map_or(source.velocity, |last| (eye - last.eye) / SAMPLE_S);
        let (velocity, camera, scope) = (velocity.clamp_length_max(SPEED_MAX_M_S), source.camera, source.scope);
        let mut sample = Sample { eye, velocity, camera, scope, is_change: false };
        sample.is_change = self.last_change.is_some_and(|last| sample.difference(&last) > 2.0);
        // An earlier sample may have fallen half a step to either side of this one, and so on either side of a corner.
        let step = self.samples.front().map_or(0.0, |last| sample.difference(last));
        let tolerance = 1.0 + (step / 2.0).max(step - 0.5);
        self.last_change = self.last_change.filter(|_| !sample.is_change).or(Some(sample));
        self.samples.truncate(LAGS + 2);
        self.samples.push_front(sample);

        let mut is_like = [false; LAGS + 3];
        self.samples
            .iter()
            .zip(&mut is_like)
            .for_each(|(earlier, is_like)| *is_like = sample.difference(earlier) <= tolerance);
        for (length, lag) in self.lags.iter_mut().enumerate().skip(LAG_MIN) {
            // A period is no whole number of samples.
            let matches = is_like[length - 1..=length + 1].contains(&true);
            let mut then = self.samples.iter().skip(length - 2).take(5);
            // It must have matched going into the change too, or any return to a steady course would count.
            let foretold = matches && lag.misses & 1 == 0 && sample.is_change && then.any(|earlier| earlier.is_change);
            lag.misses = lag.misses << 1 | u128::from(!matches);
            lag.since_foretold = if foretold { 0 } else { lag.since_foretold.saturating_add(1) };
        }
    }

    fn best_lag(&self) -> Option<usize> {
        let holds = |&(length, lag): &(usize, &Lag)| {
            let count = ((length as f64 * MATCHED_SHARE - PLAN_SAMPLES) as usize)
                .clamp(MATCHED_MIN, u128::BITS as usize) as u32;
            // A steady turn changes too, but never comes back to where it was.
            let has_been_away = || self.samples.iter().take(length).filter(|sample| sample.is_change).count() >= 2;
            (lag.misses << (u128::BITS - count)).count_ones() <= count / SAMPLES_PER_MISS
                && lag.since_foretold <= length + 2
                && length < self.samples.len()
                && has_been_away()
        };
        let holding = self.lags.iter().enumerate().filter(holds);
        holding.min_by_key(|(_, lag)| lag.misses.count_ones()).map(|(length, _)| length)
    }

    fn describe(&self, period: usize, since_s: f64) -> Repeat {
        let (samples, now, then) = (|| self.samples.iter().take(period + 1), self.samples[0], self.samples[period]);
        let path = samples().fold(Bounds::around(now.eye, 0.0), |path, own| path.union(&Bounds::around(own.eye, 0.0)));
        let speed_m_s = samples().map(|sample| sample.velocity.length()).fold(0.0, f64::max);
        // The period is known only to within a sample or two.
        let is_adrift = flat(now.eye - then.eye).length() > DRIFT_MIN_M + 2.0 * SAMPLE_S * speed_m_s;
        let drift = if is_adrift { flat(now.eye - then.eye) } else { DVec2::ZERO };

        let (heading, cameras) = (heading_of(drift), || samples().filter_map(|sample| sample.camera));
        let widest = |camera: Camera| {
            shortest_turn(heading, camera.heading()).abs() + spread_of(&camera).into_iter().fold(0.0, f64::max)
        };
        let spread = cameras().map(widest).fold(0.0, f64::max) + SPREAD_MARGIN;
        let (start, end) = (flat(then.eye), flat(now.eye));
        let stray = |sample: &Sample| nearest_on_line(start, end, flat(sample.eye)).distance(flat(sample.eye));
        let ahead = (is_adrift && spread < PI)
            .then(|| (Region::new(end, end, 0.0, 1e7, heading, [spread; 2]), samples().map(stray).fold(0.0, f64::max)));

        let half_tan = |camera: Camera| (camera.fov_y / 2.0).tan();
        let narrowest = cameras().map(half_tan).fold(f64::INFINITY, f64::min);
        let zoom = now.camera.map_or(1.0, |camera| half_tan(camera) / narrowest);
        let (path, mean_velocity) = (path.moved(lifted(drift, 0.0)), drift / (period as f64 * SAMPLE_S));
        let speed_m_s = samples().map(|sample| flat(sample.velocity).distance(mean_velocity)).fold(0.0, f64::max);
        Repeat { since_s, path, drift, ahead, speed_m_s, zoom, has_scope: samples().any(|sample| sample.scope) }
    }

    /// Adds the views that the motion will come to within `lead_s`, if it is repeating.
    pub fn predict(&self, lead_s: f64, poses: &mut Vec<Pose>) {
        let Some(period) = self.period else { return };
        let drift = self.samples[0].eye - self.samples[period].eye;
        for in_s in [0.35, 0.7, 1.0].map(|share| share * lead_s) {
            let ahead = (in_s / SAMPLE_S).round() as usize;
            let (sample, laps) = (self.samples[period - ahead % period], 1 + ahead / period);
            let position = sample.eye + drift * laps as f64;
            poses.extend(sample.camera.map(|camera| Pose::after(&camera, position, 0.0, in_s)));
        }
    }
}

impl Repeat {
    /// Whether the motion may come to want a node, if it goes on.
    pub fn may_want(&self, viewer: &Viewer, key: Key, node: &Node) -> bool {
        let (Some(radii), catalog) = (viewer.radii(key.layer), &viewer.catalog) else { return false };
        // Children that replace their parent together are wanted together.
        let together = catalog.parent(key).filter(|_| catalog.refinement(key) == Refine::Whole);
        let Node { bounds, error, .. } = together.and_then(|parent| catalog.node(parent)).unwrap_or(*node);
        let (role, ground) = (catalog.spec(key.layer).role, catalog.extent(key, &bounds).union(&bounds.footprint()));
        // The period that will pass nearest to it.
        let way = self.drift.normalize_or_zero();
        let onward = way * (ground.centre() - self.path.footprint().centre()).dot(way).max(0.0);
        let path = self.path.moved(lifted(onward, 0.0)).footprint();
        let distance_m = (ground.min - path.max).max(path.min - ground.max).max(DVec2::ZERO).length();
        let lead_m = self.speed_m_s * viewer.leads.page_s();
        let is_within = |radius_m: f64| distance_m <= radius_m * REACH_FACTOR + lead_m + REACH_MARGIN_M;

        let mut far_m = radii.widest.far_m.max(radii.widest.near_m);
        if self.has_scope && (role.is_drawn() || role == Role::Shared) {
            far_m = catalog.layers().map(|layer| catalog.spec(layer).scope_far_m).fold(far_m, f64::max);
        }
        let is_by_sight = role.is_drawn() && viewer.goes_by == By::Sight;
        if is_by_sight {
            far_m = far_m.min(viewer.reach_m(error.error_m) * self.zoom);
        }
        let needs_a_view = is_by_sight && viewer.settings.shape != Shape::Sphere;
        let may_be_in_view = match self.ahead {
            Some((sector, stray_m)) if needs_a_view => {
                sector.overlaps(&ground.grown(stray_m)) || distance_m <= viewer.disc_m() * REACH_FACTOR
            }
            _ => true,
        };
        may_be_in_view && is_within(far_m)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::space::facing;

    /// The times at which a camera is found to be repeating, in a minute. `pose` gives its position and its heading.
    fn times_repeating(pose: impl Fn(f64) -> (DVec3, f64)) -> Vec<f64> {
        let mut finder = RepeatFinder::default();
        let is_repeating = |&now_s: &f64| {
            let (position, heading) = pose(now_s);
            let camera = Camera { position, rotation: facing(heading, 0.0), fov_y: 1.0, aspect: 1.8 };
            finder.follow(&Source { camera: Some(camera), ..Source::new(position, DVec3::ZERO) }, 1, now_s).is_some()
        };
        (0..600).map(|plan| f64::from(plan) * 0.1003).filter(is_repeating).collect()
    }

    #[test]
    fn a_motion_is_found_to_repeat_before_it_has_been_made_twice_and_from_then_on() {
        for period_s in [1.7, 4.0, 9.35, 20.0] {
            let share = |time_s: f64| (time_s / period_s).fract();
            let pacing = times_repeating(|at_s| (DVec3::X * 40.0 * (share(at_s) - 0.5).abs(), 0.0));
            let circling = times_repeating(|at_s| {
                let turn = share(at_s) * 2.0 * PI;
                (DVec3::new(turn.sin(), 0.0, turn.cos()) * 100.0, turn)
            });
            let glancing = times_repeating(|at_s| (DVec3::Z * -120.0 * at_s, if share(at_s) > 0.7 { PI } else { 0.0 }));
            for times_s in [pacing, circling, glancing] {
                let later = times_s.iter().filter(|&&at_s| at_s > 2.0 * period_s).count() as f64;
                assert!(later * 0.1003 > 60.0 - 2.0 * period_s - 0.2, "{period_s}: {times_s:?}");
            }
        }
    }

    #[test]
    fn going_straight_on_a_steady_turn_and_one_glance_back_are_no_repeat() {
        let straight = |at_s: f64| DVec3::Z * -120.0 * at_s;
        assert_eq!(times_repeating(|at_s| (straight(at_s), 0.0)), [0.0; 0]);
        assert_eq!(times_repeating(|at_s| (DVec3::ZERO, at_s * 0.15)), [0.0; 0]);
        let glance = |at_s: f64| PI * (1.0 - (at_s - 10.0).abs()).max(0.0);
        assert_eq!(times_repeating(|at_s| (straight(at_s), glance(at_s))), [0.0; 0]);
    }
}
