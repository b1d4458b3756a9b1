//! The streamer's rules, one at a time, through its public API.

use keyhole::glam::{DVec2, DVec3};
use keyhole::space::{direction, facing, flat, heading_of, lifted, shortest_turn};
use keyhole::stream::*;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const TILE_BYTES: u64 = 1000;

/// A flat world of 64 m tiles, with instant loads.
struct Plain {
    streamer: Streamer,
    layer: LayerId,
    source: SourceId,
    now_s: f64,
    /// Each load, and when it started.
    loads: Vec<(Key, f64)>,
}

fn describe(tile_m: f64) -> impl FnMut(Tile) -> Option<Payload> {
    move |tile| {
        Some(Payload {
            packed_bytes: TILE_BYTES,
            bytes: TILE_BYTES,
            bounds: Bounds::over(tile.square(tile_m), -1.0, 0.0),
        })
    }
}

fn looking(position: DVec3, velocity: DVec3, heading: f64) -> Source {
    let mut source = Source::new(position, velocity);
    source.camera = Some(Camera { position, rotation: facing(heading, 0.0), fov_y: 1.0, aspect: 1.8 });
    source
}

impl Plain {
    fn new(role: Role, reach: Reach, source: Source, change: impl FnOnce(&mut Settings)) -> Self {
        let mut catalog = Catalog::new(Rect::around(DVec2::ZERO, DVec2::splat(3200.0)), 0);
        let mut spec = LayerSpec::new(role, 64.0, reach);
        spec.scope_far_m = 2000.0;
        let layer = catalog.add_layer(spec, describe(64.0)).unwrap();
        let mut settings = Settings::default();
        settings.requests = 100_000;
        change(&mut settings);
        let mut streamer = Streamer::new(catalog, settings).unwrap();
        Self { source: streamer.add_source(source).unwrap(), streamer, layer, now_s: 0.0, loads: Vec::new() }
    }

    fn drawn(source: Source) -> Self {
        Self::new(Role::Level { coarser: None }, Reach { near_m: 150.0, far_m: 800.0 }, source, |_| ())
    }

    fn run(&mut self, seconds: f64, mut source: impl FnMut(f64) -> Source) {
        for _ in 0..(seconds * 60.0).round().max(1.0) as u32 {
            self.streamer.move_source(self.source, source(self.now_s));
            self.streamer.update(self.now_s);
            while let Some(key) = self.streamer.poll_load() {
                self.loads.push((key, self.now_s));
                self.streamer.handle(key, Event::Ready, self.now_s);
            }
            while let Some(key) = self.streamer.poll_unload() {
                self.streamer.handle(key, Event::Freed, self.now_s);
            }
            self.now_s += 1.0 / 60.0;
        }
    }

    fn key(&self, x: f64, z: f64) -> Key {
        self.streamer.catalog().key_at(self.layer, DVec3::new(x, 0.0, z))
    }

    fn has(&self, x: f64, z: f64) -> bool {
        self.streamer.state(self.key(x, z)) == State::Resident
    }

    fn region(&self) -> Region {
        self.streamer.region(self.source, self.layer).unwrap()
    }

    fn spread_deg(&self) -> [f64; 2] {
        self.region().spread.map(|angle| angle.to_degrees().round())
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// Each tile is sampled every 4 m. One with a sample in the region must be wanted, and one that is wanted must
    /// have a sample within the 2.9 m that sampling can miss by.
    #[test]
    fn the_wanted_set_matches_brute_force(
        spot in prop::array::uniform2(-900.0..900.0),
        heading in -3.2..3.2_f64,
        speed_m_s in prop_oneof![Just(0.0), 1.0..300.0_f64],
        near_m in 0.0..200.0,
        beyond_m in 0.0..600.0,
        wedge_deg in 2.0..349.0,
        shape in prop::sample::select(Shape::ALL),
    ) {
        let (spot, far_m) = (DVec2::from(spot), near_m + beyond_m);
        let source = looking(lifted(spot, 50.0), lifted(direction(heading) * speed_m_s, 0.0), heading);
        let mut plain = Plain::new(Role::Level { coarser: None }, Reach { near_m, far_m }, source, |s| (s.shape, s.wedge_deg) = (shape, wedge_deg));
        plain.run(0.0, |_| source);
        let (lead_m, half_angle) = match shape {
            Shape::Frustum => (0.0, (0.5_f64.tan() * 1.8).atan()),
            Shape::Sphere => ((speed_m_s * 1.5).min(400.0), 4.0),
            _ => ((speed_m_s * 1.5).min(400.0), (wedge_deg + ((speed_m_s - 120.0) / 13.0).clamp(0.0, 10.0)).to_radians() / 2.0),
        };
        let focus = spot + direction(heading) * lead_m;
        let outside_m = |sample: DVec2| {
            let along_m = (sample - spot).dot(direction(heading)).clamp(0.0, lead_m);
            let (away_m, off) = (sample.distance(focus), shortest_turn(heading, heading_of(sample - focus)).abs() - half_angle);
            let sector_m = (away_m - far_m).max(away_m * off.clamp(-1.0, std::f64::consts::FRAC_PI_2).sin());
            sector_m.min(sample.distance(spot + direction(heading) * along_m) - near_m)
        };
        for tile in plain.streamer.catalog().grid(plain.layer).tiles() {
            let wanted = plain.streamer.status(Key { layer: plain.layer, tile }).is_some_and(|status| status.wanted);
            let samples = (0..17 * 17).map(|index| tile.corner(64.0) + DVec2::new(f64::from(index % 17), f64::from(index / 17)) * 4.0);
            let gap_m = if outside_m(tile.corner(64.0)) > 200.0 { 100.0 } else { samples.map(outside_m).fold(f64::MAX, f64::min) };
            prop_assert!(if wanted { gap_m <= 2.9 } else { gap_m >= 0.0 }, "{tile:?}: wanted {wanted}, {gap_m} m outside");
        }
    }
}

#[test]
fn the_tile_under_a_fast_source_is_wanted_though_its_focus_is_far_ahead() {
    let source = looking(DVec3::ZERO, DVec3::X * 250.0, 1.57);
    let mut plain = Plain::drawn(source);
    plain.run(0.0, |_| source);
    assert!(plain.region().focus.abs_diff_eq(DVec2::X * 375.0, 1e-6));
    assert!(plain.has(0.0, 0.0) && plain.has(-140.0, 0.0) && !plain.has(-220.0, 0.0));
}

#[test]
fn the_wedge_widens_with_speed_into_a_turn_and_toward_the_camera() {
    let north = |speed_m_s: f64, camera| looking(DVec3::ZERO, DVec3::NEG_Z * speed_m_s, camera);
    let spread = |source: Source| {
        let mut plain = Plain::drawn(source);
        plain.run(0.1, |_| source);
        plain.spread_deg()
    };
    assert_eq!(
        [120.0, 185.0 + 13.0, 250.0, 400.0].map(|speed_m_s| spread(north(speed_m_s, 0.0))[0]),
        [30.0, 33.0, 35.0, 35.0]
    );
    assert_eq!(spread(north(100.0, -20_f64.to_radians())), [50.0, 30.0]);
    assert_eq!(spread(north(100.0, 2.0)), [30.0, 75.0], "by at most 45°");

    let turning = |now_s: f64| Source::new(DVec3::ZERO, lifted(direction((now_s * 10.0).to_radians()) * 100.0, 0.0));
    let mut plain = Plain::new(Role::Ground, Reach { near_m: 150.0, far_m: 300.0 }, turning(0.0), |_| ());
    plain.run(4.0, turning);
    assert_eq!(plain.spread_deg(), [30.0, 45.0], "10°/s for the lead of 1.5 s");
}

#[test]
fn the_scope_has_a_long_narrow_wedge_along_the_camera() {
    let mut source = looking(DVec3::ZERO, DVec3::NEG_Z * 50.0, std::f64::consts::FRAC_PI_2);
    source.scope = true;
    let mut plain = Plain::drawn(source);
    plain.run(0.5, |_| source);
    assert!(plain.has(1950.0, 0.0) && !plain.has(1000.0, 250.0) && !plain.has(0.0, -500.0));
    assert_eq!(plain.streamer.fade_of(plain.source, plain.key(1950.0, 0.0)), 1.0, "it is drawn that far too");
}

#[test]
fn an_exact_reversal_turns_the_wedge_round() {
    let going = |way: f64| Source::new(DVec3::ZERO, DVec3::Z * 100.0 * way);
    let mut plain = Plain::new(Role::Ground, Reach { near_m: 150.0, far_m: 800.0 }, going(-1.0), |_| ());
    plain.run(1.0, |_| going(-1.0));
    plain.run(1.0, |_| going(1.0));
    assert_eq!(
        shortest_turn(plain.region().heading, std::f64::consts::PI).abs().to_degrees().round(),
        18.0,
        "a tenth of the turn is left"
    );
    assert!(plain.has(0.0, 800.0));
}

#[test]
fn a_tile_at_the_wedges_side_stays_until_it_is_a_fifth_of_the_angle_outside() {
    let at = |x: f64| Source::new(DVec3::X * x, DVec3::NEG_Z * 10.0);
    let mut plain = Plain::new(Role::Ground, Reach { near_m: 50.0, far_m: 800.0 }, at(0.0), |_| ());
    plain.run(1.0, |_| at(0.0));
    plain.run(1.0, |_| at(-60.0));
    assert!(plain.has(330.0, -600.0) && !plain.streamer.status(plain.key(330.0, -600.0)).unwrap().wanted);
    plain.run(1.0, |_| at(-160.0));
    assert!(!plain.has(330.0, -600.0));
}

#[test]
fn an_evicted_tile_is_not_read_again_for_a_second_and_a_half() {
    let at = |x: f64| Source::new(DVec3::X * x, DVec3::ZERO);
    let mut plain = Plain::new(Role::Simulation, Reach { near_m: 10.0, far_m: 0.0 }, at(32.0), |_| ());
    plain.run(0.0, |_| at(32.0));
    plain.run(29.0 / 60.0, |_| at(1000.0));
    assert!(plain.has(32.0, 0.0), "it stays for half a second");
    plain.run(2.0 / 60.0, |_| at(1000.0));
    assert!(!plain.has(32.0, 0.0));
    let (home, evicted_s) = (plain.key(32.0, 0.0), plain.now_s);
    plain.run(3.0, |_| at(32.0));
    let again_s = plain.loads.iter().rfind(|load| load.0 == home).unwrap().1;
    assert!((again_s - evicted_s - 1.5).abs() < 0.02, "{}", again_s - evicted_s);
    assert_eq!(plain.streamer.status(home).unwrap().request.unwrap().late_cause, Some(Cause::Cooldown));
}

#[test]
fn a_change_of_shape_frees_the_sphere_though_the_source_has_not_moved() {
    let source = looking(DVec3::ZERO, DVec3::ZERO, 0.0);
    let mut plain = Plain::new(Role::Level { coarser: None }, Reach { near_m: 150.0, far_m: 800.0 }, source, |s| {
        s.shape = Shape::Sphere
    });
    plain.run(1.0, |_| source);
    assert!(plain.has(0.0, 700.0));
    plain.streamer.set_settings(Settings::default()).unwrap();
    plain.run(1.0, |_| source);
    assert!(!plain.has(0.0, 700.0) && plain.has(0.0, -700.0));
}

#[test]
fn a_level_comes_in_at_its_draw_distance_and_goes_at_a_tenth_more_and_a_fade_can_reverse() {
    let high = |y: f64| {
        let mut source = looking(DVec3::new(32.0, y, 32.0), DVec3::ZERO, 0.0);
        source.camera.as_mut().unwrap().rotation = facing(0.0, -1.5);
        source
    };
    let mut plain = Plain::drawn(high(801.0));
    let mut fade_after = |y: f64, seconds: f64| {
        plain.run(seconds, |_| high(y));
        (plain.streamer.fade_of(plain.source, plain.key(0.0, 0.0)) * 100.0).round()
    };
    // A fade starts in the first frame of its step, so after n frames it has run for n − 1.
    let fades = [(801.0, 1.0), (799.0, 7.0 / 60.0), (799.0, 0.15), (879.0, 1.0), (881.0, 0.1), (799.0, 4.0 / 60.0)]
        .map(|(y, s)| fade_after(y, s));
    assert_eq!(fades, [0.0, 40.0, 100.0, 100.0, 67.0, 80.0]);
}

#[test]
fn a_fade_starts_as_the_draw_distance_is_crossed_whenever_the_plans_are_made() {
    for from_m in [1000.0, 1007.0, 1013.0] {
        let flying =
            |now_s: f64| looking(DVec3::new(32.0, 0.0, 64.0 + from_m - 200.0 * now_s), DVec3::NEG_Z * 200.0, 0.0);
        let mut plain = Plain::drawn(flying(0.0));
        plain.run(1.2, flying);
        let fade = plain.streamer.selection().view(plain.source).fade(plain.key(0.0, 0.0));
        assert!(
            matches!(fade, Some(Fade::In { start_s }) if (start_s - (from_m - 800.0) / 200.0).abs() < 1e-6),
            "{fade:?}"
        );
    }
}

#[test]
fn two_sources_load_their_union_with_far_radii_shrunk_by_root_two() {
    let source = looking(DVec3::ZERO, DVec3::ZERO, 0.0);
    let mut plain = Plain::drawn(source);
    plain.streamer.add_source(looking(DVec3::X * 2000.0, DVec3::ZERO, 0.0)).unwrap();
    plain.streamer.add_source(Source::new(DVec3::X * -2000.0, DVec3::ZERO)).unwrap();
    plain.run(0.0, |_| source);
    assert_eq!(plain.region().far_m.round(), 566.0);
    assert!(plain.has(0.0, -500.0) && plain.has(2000.0, -500.0) && !plain.has(0.0, -700.0));
    assert!(!plain.has(-2000.0, 0.0), "a source with no camera loads nothing to draw");
}

#[test]
fn ground_is_read_first_and_the_ground_under_the_vehicle_first_of_all() {
    let mut catalog = Catalog::new(Rect::around(DVec2::ZERO, DVec2::splat(1024.0)), 0);
    let reach = Reach { near_m: 150.0, far_m: 300.0 };
    let mut scenery = LayerSpec::new(Role::Level { coarser: None }, 64.0, reach);
    scenery.weight = 1000.0;
    catalog.add_layer(scenery, describe(64.0)).unwrap();
    let ground = catalog.add_layer(LayerSpec::new(Role::Ground, 64.0, reach), describe(64.0)).unwrap();
    let mut settings = Settings::default();
    settings.requests = 1000;
    let mut streamer = Streamer::new(catalog, settings).unwrap();
    let mut source = looking(DVec3::new(60.0, 0.0, 60.0), DVec3::X * 100.0, 1.57);
    source.sweep = Some(Bounds::around(source.position, 2.0));
    streamer.add_source(source).unwrap();
    streamer.update(0.0);
    let order: Vec<_> = std::iter::from_fn(|| streamer.poll_load()).collect();
    assert_eq!(order[0], Key { layer: ground, tile: Tile { x: 0, z: 0 } });
    assert!(order.is_sorted_by_key(|key| key.layer != ground) && order.last().unwrap().layer != ground);
    let scores = order.iter().filter(|key| key.layer != ground).map(|&key| -streamer.status(key).unwrap().score);
    assert!(scores.is_sorted());
}

#[test]
fn an_unwanted_request_is_cancelled_and_one_in_flight_finishes_if_it_cannot_be_stopped() {
    let source = looking(DVec3::ZERO, DVec3::ZERO, 0.0);
    let Plain { mut streamer, source: id, .. } = Plain::drawn(source);
    streamer.update(0.0);
    let (started, queued) =
        (streamer.poll_load().unwrap(), streamer.usage(streamer.catalog().layers().next().unwrap()).queued);
    streamer.remove_source(id);
    streamer.update(0.1);
    assert_eq!(streamer.finished().iter().filter(|request| request.outcome == Outcome::Cancelled).count(), queued);
    assert_eq!((streamer.state(started), streamer.poll_load()), (State::Reading, None));
    assert_eq!([streamer.poll_cancel(), streamer.poll_cancel()], [Some(started), None]);
    streamer.handle(started, Event::Ready, 0.2);
    assert_eq!(streamer.state(started), State::Resident);
}

#[test]
fn a_failed_load_is_retried_at_doubling_intervals() {
    let source = Source::new(DVec3::splat(32.0), DVec3::ZERO);
    let Plain { mut streamer, .. } = Plain::new(Role::Ground, Reach { near_m: 1.0, far_m: 0.0 }, source, |_| ());
    let mut tries = Vec::new();
    for now_s in (0..1700).map(|tick| f64::from(tick) / 100.0) {
        streamer.update(now_s);
        if let Some(key) = streamer.poll_load() {
            streamer.handle(key, Event::Failed, now_s);
            assert_eq!(streamer.state(key), State::Failed);
            tries.push(now_s);
        }
    }
    let gaps: Vec<_> = tries.array_windows().map(|[a, b]| ((b - a) * 10.0).round() / 10.0).collect();
    assert_eq!(gaps, [0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 5.0, 5.0]);
}

#[test]
fn under_pressure_the_farthest_goes_first_and_a_pin_that_does_not_fit_waits() {
    let source = looking(DVec3::ZERO, DVec3::ZERO, 0.0);
    let mut plain = Plain::drawn(source);
    plain.run(1.0, |_| source);
    let mut tight = *plain.streamer.settings();
    tight.memory_bytes = 40 * TILE_BYTES;
    plain.streamer.set_settings(tight).unwrap();
    plain.run(1.0, |_| source);
    assert!(plain.streamer.used_bytes() <= tight.memory_bytes && plain.has(0.0, -150.0) && !plain.has(0.0, -600.0));

    let small = plain.streamer.pin("small", DVec3::X * 2000.0, 60.0, &[plain.layer]);
    plain.run(1.0, |_| source);
    assert!(plain.has(2000.0, 0.0) && plain.has(0.0, 0.0));
    let large = plain.streamer.pin("large", DVec3::X * -2000.0, 300.0, &[plain.layer]);
    plain.run(1.0, |_| source);
    let [small, large] = [small, large].map(|pin| plain.streamer.pin_progress(pin));
    assert_eq!((small.refused, small.resident + large.resident, large.loading), (0, 40, 0));
    assert!(large.refused > 30);
}

#[test]
fn an_adaptive_lead_follows_the_load_time_and_so_does_the_safe_speed() {
    let going = |now_s: f64| Source::new(DVec3::X * (now_s * 100.0 - 3000.0), DVec3::X * 100.0);
    let Plain { mut streamer, source, .. } =
        Plain::new(Role::Ground, Reach { near_m: 150.0, far_m: 300.0 }, going(0.0), |s| s.adaptive_lead = true);
    let mut reading = std::collections::VecDeque::new();
    for now_s in (0..400).map(|tick| f64::from(tick) / 10.0) {
        streamer.move_source(source, going(now_s));
        streamer.update(now_s);
        reading.extend(std::iter::from_fn(|| streamer.poll_load()).map(|key| (key, now_s + 1.0)));
        while let Some((key, at_s)) = reading.pop_front_if(|(_, at_s)| *at_s <= now_s) {
            streamer.handle(key, Event::Ready, at_s);
        }
    }
    assert!((streamer.focus(source).unwrap().distance(flat(going(39.9).position)) - 250.0).abs() < 2.0);
    assert!((streamer.safe_speed_m_s(source).unwrap() - 400.0).abs() < 3.0);
}

#[test]
fn a_flight_that_loads_turns_and_evicts_allocates_nothing() {
    let circling = |time_s: f64| {
        let (heading, speed_m_s) = (time_s / 6.0, 250.0);
        looking(
            lifted(direction(heading).perp() * -1500.0, 200.0),
            lifted(direction(heading) * speed_m_s, 0.0),
            heading,
        )
    };
    let mut plain = Plain::drawn(circling(0.0));
    plain.loads.reserve(100_000);
    // Each of the two plans makes its lists when it is first used.
    plain.run(0.2, circling);
    assert_eq!(allocation_counter::measure(|| plain.run(20.0, circling)).count_total, 0);
    assert!(plain.loads.len() > 4 * plain.streamer.usage(plain.layer).resident);
}

#[test]
fn a_catalog_or_a_budget_that_cannot_work_is_refused() {
    let mut catalog = Catalog::new(Rect::around(DVec2::ZERO, DVec2::splat(512.0)), 500);
    let spec = |role, tile_m| LayerSpec::new(role, tile_m, Reach { near_m: 1.0, far_m: 2.0 });
    let top = catalog.add_layer(spec(Role::Level { coarser: None }, 256.0), describe(256.0)).unwrap();
    assert!(catalog.add_layer(spec(Role::Level { coarser: Some(top) }, 100.0), describe(100.0)).is_err());
    assert!(catalog.add_layer(spec(Role::Ground, 0.0), describe(1.0)).is_err());
    catalog.add_layer(spec(Role::Ground, 64.0), describe(64.0)).unwrap();
    let mut settings = Settings::default();
    settings.memory_bytes = 18_499;
    assert_eq!(Streamer::new(catalog, settings).err(), Some(Error::Memory { least_bytes: 18_500 }));
}
