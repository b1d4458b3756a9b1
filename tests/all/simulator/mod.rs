//! A seeded simulator. It throws random motion, teleports, sources, pins, budgets, delays, failures and late plans at
//! the streamer, in random grids and trees and at several frame rates, and keeps its own account to check the promises against at every frame. Then it stops the faults and
//! demands that everything settles, loads, and in the end is freed.

mod oracle;
mod repeats;
mod worlds;

use fastrand::Rng;
use keyhole::glam::{DVec2, DVec3};
use keyhole::space::{direction, facing, flat, lifted};
use keyhole::stream::*;
use oracle::{Held, Oracle};
use rayon::prelude::*;
use worlds::Forest;

const HALF_M: f64 = 1024.0;
const ALWAYS_RESIDENT_BYTES: u64 = 50_000;
const AMPLE_BYTES: u64 = 1 << 30;
const DELAY_MAX_S: f64 = 1.0;

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

fn anywhere(rng: &mut Rng) -> DVec3 {
    DVec3::new(between(rng, -1.1, 1.1) * HALF_M, rng.f64().powi(3) * 400.0, between(rng, -1.1, 1.1) * HALF_M)
}

/// It hides a third of all that it is asked about, by no rule but that the same eye gets the same answer.
struct Whim(DVec3);

impl Visibility for Whim {
    fn look_from(&mut self, eye: DVec3) {
        self.0 = (eye / 20.0).round();
    }

    fn sees(&mut self, bounds: &Bounds) -> bool {
        (self.0 + bounds.min / 64.0).element_sum().round().rem_euclid(3.0) != 0.0
    }
}

/// It wants what is within its own size, and leaves the rest to the defaults.
struct Nearest;

impl Policy for Nearest {
    fn want(&mut self, viewer: &Viewer, wants: &mut Wants) {
        let eye = viewer.source.eye();
        for layer in
            viewer.catalog.layers().filter(|&layer| matches!(viewer.catalog.spec(layer).role, Role::Level { .. }))
        {
            viewer.catalog.search(layer, Rect::around(flat(eye), DVec2::splat(600.0)), |key, node| {
                let (distance_m, size_m) = (node.bounds.distance(eye), node.bounds.min.distance(node.bounds.max));
                if distance_m < size_m {
                    wants.add(key, Demand::load(size_m / (1.0 + distance_m)));
                }
                distance_m < size_m
            });
        }
    }
}

struct Walker {
    id: SourceId,
    source: Source,
    heading: f64,
    gaze: f64,
}

struct World {
    rng: Rng,
    streamer: Streamer,
    oracle: Oracle,
    walkers: Vec<Walker>,
    pins: Vec<PinId>,
    /// What has been asked for and is not done, with when it will be.
    jobs: Vec<(Key, Event, f64)>,
    /// `None` in a world of grids.
    forest: Option<Forest>,
    /// The plan that is being made, and when it will come.
    plan: Option<(PlanJob, f64)>,
    /// With `None`, the streamer makes its own.
    plan_delay_s: Option<f64>,
    started_by_sight: bool,
    delay_s: f64,
    fail_share: f64,
    now_s: f64,
}

impl World {
    fn new(seed: u64, by: By, has_trees: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut settings = Settings::default();
        settings.by = by;
        let forest = has_trees.then(|| Forest::new(&mut rng));
        let catalog = forest.as_ref().map_or_else(|| worlds::grids(&mut rng), |forest| forest.catalog.clone());
        let mut streamer = Streamer::new(catalog, settings).unwrap();
        if rng.u8(0..8) == 0 {
            streamer.set_policy(Nearest);
        }
        streamer.set_visibility(Whim(DVec3::ZERO));
        let (delay_s, fail_share) = (rng.f64().powi(2) * DELAY_MAX_S, rng.f64().powi(3) * 0.5);
        let (walkers, pins, jobs) = Default::default();
        let mut world = Self {
            plan: None,
            plan_delay_s: (rng.u8(0..4) > 0).then(|| rng.f64().powi(2) * DELAY_MAX_S),
            rng,
            streamer,
            oracle: Oracle::new(ALWAYS_RESIDENT_BYTES, forest.clone()),
            forest,
            walkers,
            pins,
            jobs,
            started_by_sight: by == By::Sight,
            delay_s,
            fail_share,
            now_s: 0.0,
        };
        world.add_walker();
        world.change_budget();
        world
    }

    fn add_walker(&mut self) {
        let mut source = Source::new(anywhere(&mut self.rng), DVec3::ZERO);
        let kind = self.rng.u8(0..4);
        source.simulates = kind != 0;
        source.camera = (kind != 1).then_some(Camera {
            position: source.position,
            rotation: facing(0.0, 0.0),
            fov_y: 1.0,
            aspect: 1.7,
        });
        self.walkers.push(Walker { id: self.streamer.add_source(source).unwrap(), source, heading: 0.0, gaze: 0.0 });
    }

    fn change(&mut self, change: impl FnOnce(&mut Settings, &mut Rng)) {
        let mut settings = *self.streamer.settings();
        change(&mut settings, &mut self.rng);
        self.streamer.set_settings(settings).unwrap();
    }

    fn change_budget(&mut self) {
        let least =
            self.streamer.catalog().least_memory_bytes() + self.forest.as_ref().map_or(0, |_| Forest::GROUND_BYTES);
        self.change(|settings, rng| settings.memory_bytes = least + (rng.f64().powi(2) * 40e6) as u64);
    }

    fn disturb(&mut self) {
        let rng = &mut self.rng;
        let (one, layers) = (rng.usize(..self.walkers.len()), Vec::from_iter(self.streamer.catalog().layers()));
        let (count, walker) = (self.walkers.len(), &mut self.walkers[one]);
        match rng.u8(0..120) {
            0..6 => {
                walker.heading += if rng.bool() { std::f64::consts::PI } else { between(rng, -2.0, 2.0) };
                walker.source.velocity = lifted(direction(walker.heading) * rng.f64().powi(2) * 300.0, 0.0);
            }
            6..9 => walker.gaze = between(rng, -3.2, 3.2),
            9 => {
                walker.source.position = anywhere(rng);
                self.streamer.jump_source(walker.id, walker.source);
            }
            10 => walker.source.scope ^= true,
            11 if count < 3 => self.add_walker(),
            12 if count > 1 => self.streamer.remove_source(self.walkers.remove(one).id),
            13 => self.pins.push(self.streamer.pin(
                "test",
                anywhere(rng),
                between(rng, 0.0, 150.0),
                &layers[rng.usize(..layers.len())..],
            )),
            14 if !self.pins.is_empty() => self.streamer.release(self.pins.remove(0)),
            15 => self.change_budget(),
            16 => self.change(|s, rng| {
                (s.shape, s.keep_drawn, s.adaptive_lead) = (Shape::ALL[rng.usize(..3)], rng.bool(), rng.bool())
            }),
            17 => self.change(|s, rng| (s.requests, s.wedge_deg) = (rng.usize(1..64), between(rng, 5.0, 200.0))),
            18 => {
                let reach = Reach { near_m: between(rng, 0.0, 150.0), far_m: between(rng, 0.0, 400.0) };
                self.streamer.set_reach(layers[rng.usize(..layers.len())], reach).unwrap();
            }
            19 => {
                let keys = Vec::from_iter(self.streamer.statuses(layers[rng.usize(..layers.len())]).map(|own| own.key));
                rng.choice(keys).into_iter().for_each(|key| self.streamer.unload(key));
            }
            20 if self.streamer.settings().by == By::Sight => {
                self.change(|s, rng| (s.error_px, s.visibility) = (rng.u8(0..4).into(), rng.bool()))
            }
            21 if self.started_by_sight && rng.u8(0..4) == 0 => {
                self.change(|s, _| s.by = if s.by == By::Sight { By::Radius } else { By::Sight })
            }
            22 if self.started_by_sight => {
                let pose =
                    |camera| Pose::after(&camera, anywhere(rng), between(rng, -3.0, 3.0), between(rng, 0.0, 3.0));
                let poses = Vec::from_iter([walker.source.camera; 2][..one % 3].iter().flatten().copied().map(pose));
                self.streamer.set_poses(walker.id, &poses).unwrap();
            }
            _ => {}
        }
    }

    fn frame(&mut self, dt_s: f64) {
        self.now_s += dt_s;
        for Walker { id, source, heading, gaze } in &mut self.walkers {
            source.position += source.velocity * dt_s;
            source.sweep = source.simulates.then(|| Bounds::around(source.position, 8.0));
            source.camera = source.camera.map(|camera| Camera {
                position: source.position,
                rotation: facing(*heading + *gaze, -0.3),
                ..camera
            });
            self.streamer.move_source(*id, *source);
        }
        self.forest.iter().for_each(|forest| forest.fetch_lists(&mut self.rng));
        if let Some((job, _)) = self.plan.take_if(|(_, due_s)| *due_s <= self.now_s) {
            self.streamer.handle_plan(job);
        }
        if let Some(delay_s) = self.plan_delay_s
            && let Some(mut job) = self.streamer.poll_plan(self.now_s)
        {
            job.run();
            self.plan = Some((job, self.now_s + delay_s * self.rng.f64()));
        }
        self.streamer.update(self.now_s);
        let sweeps: Vec<_> = self.walkers.iter().filter_map(|walker| walker.source.sweep).collect();
        let cameras: Vec<_> = self
            .walkers
            .iter()
            .filter(|walker| walker.source.camera.is_some())
            .map(|w| (w.id, w.source.position))
            .collect();
        self.oracle.begin(&self.streamer, self.now_s, sweeps);
        self.carry_out();
        for (id, position) in cameras {
            let spots = [0.0, 100.0, 400.0, 1000.0]
                .map(|m| position + lifted(direction(self.rng.f64() * 6.3) * m * self.rng.f64(), 0.0));
            for spot in spots {
                self.oracle.check_picture(&self.streamer, id, spot.with_y(self.rng.f64() * Forest::TOP_M));
            }
        }
        self.oracle.end(&self.streamer);
    }

    /// Plays the loader: each stage of each load takes a random time, and any of them may fail.
    fn carry_out(&mut self) {
        let now_s = self.now_s;
        while let Some(key) = self.streamer.poll_unload() {
            self.oracle.unload(&self.streamer, key);
            self.jobs.retain(|job| job.0 != key);
            self.jobs.push((key, Event::Freed, now_s + self.rng.f64() * self.delay_s.min(0.1)));
        }
        while let Some(key) = self.streamer.poll_cancel() {
            if self.rng.bool() {
                self.oracle.cancel(&self.streamer, key);
                self.jobs.retain(|job| job.0 != key);
                self.streamer.handle(key, Event::Cancelled, now_s);
            }
        }
        for (key, event, _) in self.jobs.extract_if(.., |job| job.2 <= now_s).collect::<Vec<_>>() {
            let event = if event == Event::Decoded && self.rng.f64() < self.fail_share { Event::Failed } else { event };
            // An upload is only ever done for what the streamer lists.
            if event == Event::Ready && self.streamer.state(key) != State::Appearing {
                self.jobs.push((key, event, now_s));
                continue;
            }
            match self.forest.as_ref().filter(|_| event == Event::Decoded) {
                Some(forest) => {
                    self.streamer.handle(key, Event::Measured(forest.true_bytes(key)), now_s);
                    self.oracle.measure(&self.streamer, key);
                }
                None => self.streamer.handle(key, event, now_s),
            }
            let (next, held) = match event {
                Event::Read => (Some(Event::Decoded), Some(Held::Loading)),
                Event::Decoded => (Some(Event::Ready), Some(Held::Decoded)),
                Event::Ready => (None, Some(Held::Resident)),
                _ => (None, None),
            };
            self.oracle.set(&self.streamer, key, held);
            self.jobs.extend(next.map(|next| (key, next, now_s + self.rng.f64() * self.delay_s / 2.0)));
        }
        // A busy disk does not ask for work in every frame.
        while self.rng.f64() > self.fail_share / 4.0
            && let Some(key) = self.streamer.poll_load()
        {
            self.oracle.load(&self.streamer, key);
            self.jobs.push((key, Event::Read, now_s + self.rng.f64() * self.delay_s / 2.0));
        }
    }

    /// Runs until nothing has been loaded or freed for longer than any cooldown or back-off.
    fn settle(&mut self, what: &str) {
        let start_s = self.now_s;
        while self.now_s < self.oracle.last_change_s.max(start_s) + 5.5 {
            self.frame(0.1);
            assert!(self.now_s < start_s + 60.0, "loading never stopped {what}");
        }
    }

    fn statuses(&self) -> Vec<Status> {
        self.streamer.catalog().layers().flat_map(|layer| self.streamer.statuses(layer)).collect()
    }
}

/// Each run of 16 seeds has every way to start: by sight or by radius, in grids or in trees, and at four frame rates.
fn simulate(seed: u64) {
    let mut world = World::new(seed, if seed % 2 == 1 { By::Sight } else { By::Radius }, seed / 2 % 2 == 1);
    let (frames_a_second, mut disturbed_s) = ([Some(15.0), Some(60.0), Some(240.0), None][seed as usize / 4 % 4], 0.0);
    while world.now_s < 13.0 {
        while disturbed_s <= world.now_s {
            world.disturb();
            disturbed_s += 1.0 / 30.0;
        }
        let dt_s = frames_a_second.map_or_else(|| between(&mut world.rng, 0.005, 0.06), f64::recip);
        world.frame(dt_s);
    }

    (world.delay_s, world.fail_share) = (0.0, 0.0);
    world.walkers.iter_mut().for_each(|walker| walker.source.velocity = DVec3::ZERO);
    world.change(|settings, _| settings.requests = 64);
    world.settle("under the budget that it was left with");
    world.oracle.check_ground_is_there(&world.streamer);

    world.change(|settings, _| settings.memory_bytes = AMPLE_BYTES);
    world.settle("with memory to spare");
    // The headings that a camera has lately had are forgotten slowly, and it plans until they are.
    (0..24).for_each(|_| world.frame(1.0));
    world.settle("once it had stood for long");
    let lacking: Vec<_> =
        world.statuses().into_iter().filter(|status| status.wanted && status.state != State::Resident).collect();
    assert!(lacking.is_empty(), "wanted and never loaded: {lacking:?}");
    assert!(world.pins.iter().all(|&pin| world.streamer.pin_progress(pin).loading == 0));
    for walker in &world.walkers {
        world.oracle.check_what_is_seen_is_drawn(&world.streamer, walker.id);
    }
    let touched = world.streamer.nodes_touched();
    world.frame(0.1);
    assert!(world.streamer.nodes_touched() == touched, "a still frame has touched a node");

    // Promise 4: with memory to spare, spinning on the spot keeps what was wanted, and so reloads nothing.
    let wanted: Vec<_> = world.statuses().into_iter().filter(|status| status.wanted).map(|status| status.key).collect();
    for _ in 0..45 {
        world.walkers.iter_mut().for_each(|walker| walker.gaze += 0.15);
        world.frame(0.1);
        let gone = wanted.iter().find(|&&key| world.streamer.state(key) != State::Resident);
        assert!(gone.is_none(), "spinning evicted {gone:?}");
    }

    world.walkers.drain(..).for_each(|walker| world.streamer.remove_source(walker.id));
    world.pins.drain(..).for_each(|pin| world.streamer.release(pin));
    world.settle("with no sources");
    assert_eq!(
        (world.streamer.used_bytes(), world.statuses().len()),
        (ALWAYS_RESIDENT_BYTES, 0),
        "not everything was freed"
    );
    world.oracle.check_every_read_was_logged();
}

#[test]
fn the_promises_hold_at_every_frame_of_random_abuse_and_everything_converges() {
    let seeds = crate::support::seeds(480);
    let failed: Vec<u64> =
        seeds.clone().into_par_iter().filter(|&seed| std::panic::catch_unwind(|| simulate(seed)).is_err()).collect();
    assert!(
        failed.is_empty(),
        "{} of the seeds {seeds:?} failed, first {:?}",
        failed.len(),
        &failed[..failed.len().min(8)]
    );
}
