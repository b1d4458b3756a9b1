//! Traffic, people and sound.

use crate::support::*;
use keyhole::audio::Mixer;
use keyhole::game::{Command, Game};
use keyhole::glam::{DVec2, DVec3};
use keyhole::pack::{Entity, Layer};
use keyhole::sim::is_green;
use keyhole::space::{Tile, flat};
use keyhole::stream::State;
use std::collections::{BTreeMap, BTreeSet};

/// Hangs just above a place, out of everyone's way.
fn watching(city: &keyhole::pack::Pack, place: &str) -> String {
    let at = (city.metadata().unwrap().place(place).unwrap().position + DVec3::Y * 6.0).to_array();
    format!("vehicle = 'heli'\nstart = {at:?}\nstep = [{{ to = {at:?}, speed_m_s = 1 }}, {{ wait_s = 999 }}]")
}

#[test]
fn downtown_is_busy_and_a_thousand_cars_are_about() {
    let mut run = start(&default_city(), "vehicle = 'car'\nstart = 'downtown'\nstep = [{ wait_s = 99 }]", &[]);
    play(&mut run, 1.0, |_| ());
    let mut least = (usize::MAX, usize::MAX);
    play(&mut run, 60.0, |game| {
        least = (least.0.min(game.report().frame.cars), least.1.min(game.report().frame.people))
    });
    let all = run.game.sim().life.traffic.count();
    println!("at least {} cars and {} people near, of {all} cars", least.0, least.1);
    assert!(least.0 >= 30 && least.1 >= 100 && all >= 1000);
}

#[test]
fn ten_minutes_show_no_gridlock_no_car_in_a_building_and_nobody_stuck_at_an_edge() {
    let city = small_city(7);
    let (mut run, solid) = (start(&city, &watching(&city, "downtown"), &[]), solid_city(&city));
    let cars = |game: &Game| {
        BTreeMap::from_iter(game.sim().life.traffic.cars_near(DVec2::ZERO, 1e5, 0.0).map(|car| (car.id, car)))
    };
    let people =
        |game: &Game| BTreeMap::from_iter(game.sim().life.people.all.iter().map(|(id, person)| (*id, person.position)));
    play(&mut run, 1.0, |_| ());
    let (mut before, mut walkers) = (cars(&run.game), people(&run.game));
    let (mut moved_s, mut walked_s) = (BTreeMap::new(), BTreeMap::new());
    let (mut edges_crossed, mut on_road, mut overlaps, mut entered, mut on_red) = (0, BTreeSet::new(), 0, 0, 0);
    for second in 0..600 {
        play(&mut run, 1.0, |_| ());
        let (now, life) = (cars(&run.game), &run.game.sim().life);
        assert!(now.keys().eq(before.keys()), "cars keep their identity, near or far");
        for (car, was) in now.values().zip(before.values()) {
            assert!(car.position.distance(was.position) < 27.0, "{was:?} leapt to {car:?}");
            let since_s = moved_s.entry(car.id).or_insert(0);
            // Beyond where cars are drawn, they may be waiting for someone to come.
            let unseen = flat(car.position - run.game.vehicle().pose.position).length() > 1100.0;
            *since_s = if unseen || car.position.distance(was.position) > 0.5 { second } else { *since_s };
            assert!(second - *since_s < 120, "{car:?} has not moved for two minutes");
            if second % 10 == 0 {
                let middle = car.position.with_y(solid.surface_m(car.position).expect("a car is on a road") + 1.0);
                assert_eq!(
                    solid.clear_share(middle - car.way * 1.5, middle + car.way * 1.5, 0.6),
                    1.0,
                    "{car:?} is in something"
                );
            }
            if car.lane != was.lane && life.traffic.lane(was.lane).signalled {
                let now_s = run.game.sim().steps as f64 / 60.0;
                entered += 1;
                on_red += usize::from(
                    (0..10).all(|ago| !is_green(life.traffic.lane(was.lane), now_s - f64::from(ago) * 0.5)),
                );
            }
        }
        overlaps += life
            .near
            .iter()
            .filter(|a| life.near.iter().any(|b| a.id < b.id && a.position.distance(b.position) < 2.5))
            .count();
        for (id, position) in people(&run.game) {
            let (was, spot) = (walkers.get(&id).copied().unwrap_or(position), flat(position));
            let (from, since_s) = walked_s.entry(id).or_insert((spot, second));
            if spot.distance(*from) > 2.0 {
                (*from, *since_s) = (spot, second);
            }
            let at_edge = (spot / 64.0 - (spot / 64.0).round()).abs().min_element() * 64.0 < 1.0;
            assert!(!at_edge || second - *since_s < 60, "someone is stuck at {position}");
            edges_crossed += usize::from(Tile::at(flat(was), 64.0) != Tile::at(spot, 64.0));
            on_road.extend((position.y < 0.01).then_some(id));
        }
        (before, walkers) = (now, people(&run.game));
    }
    println!(
        "{entered} cars passed signals, {on_red} on red; {overlaps} overlaps; {edges_crossed} edges crossed; {} of {} people used a crossing",
        on_road.len(),
        walkers.len()
    );
    assert!(entered > 1000 && on_red * 100 < entered && overlaps == 0);
    assert!(edges_crossed > 300 && on_road.len() * 2 > walkers.len() && walkers.len() >= 100);
}

#[test]
fn there_is_no_traffic_far_off_and_the_streets_in_view_neither_drain_nor_overlap() {
    let city = default_city();
    let (mut sim, spot) = (empty_sim(&city), DVec2::new(-900.0, -600.0));
    let traffic = &mut sim.life.traffic;
    let cars = |traffic: &keyhole::sim::Traffic| {
        BTreeMap::from_iter(traffic.cars_near(spot, 1e4, 0.0).map(|car| (car.id, car)))
    };
    traffic.step(0, [spot].into_iter(), &[]);
    let (before, mut entered, mut at_five_ways_s) = (cars(traffic), BTreeMap::new(), Vec::new());
    for step in 1..=36_000 {
        traffic.step(step, [spot].into_iter(), &[]);
        let near = Vec::from_iter(traffic.cars_near(spot, 700.0, 0.0).take_while(|_| step % 60 == 0 && step > 600));
        for car in &near {
            let (lane, seen_s) = entered.entry(car.id).or_insert((car.lane, 0));
            *seen_s += 1;
            if *lane != car.lane {
                let roads = traffic.lanes().leaving(traffic.lane(*lane).road.ends[1]).len();
                at_five_ways_s.extend((roads > 4).then_some(*seen_s));
                (*lane, *seen_s) = (car.lane, 0);
            }
        }
        for (a, b) in near.iter().enumerate().flat_map(|(place, a)| near[..place].iter().map(move |b| (a, b))) {
            assert!(a.position.distance(b.position) > 2.5, "{a:?} drives through {b:?}");
        }
    }
    let (after, away_m) = (cars(traffic), |car: &keyhole::sim::Car| flat(car.position).distance(spot));
    let moved = |range: std::ops::Range<f64>| {
        let streets = before.values().filter(|car| !traffic.lane(car.lane).road.is(keyhole::pack::RoadKind::Highway));
        let moves =
            streets.filter(|car| range.contains(&away_m(car))).map(|car| after[&car.id].position != car.position);
        Vec::from_iter(moves)
    };
    assert!(moved(0.0..1100.0).iter().all(|&moved| moved) && moved(1900.0..1e4).is_empty());
    let [first, last] = [&before, &after].map(|cars| cars.values().filter(|car| away_m(car) < 1000.0).count());
    println!("{first} cars within a kilometre, and {last} after ten minutes");
    assert!(first > 500 && (0.93..1.07).contains(&(last as f64 / first as f64)));
    at_five_ways_s.sort();
    let slow_s = at_five_ways_s[at_five_ways_s.len() * 95 / 100];
    println!("{} cars crossed five-way junctions, 19 in 20 within {slow_s} s", at_five_ways_s.len());
    assert!(at_five_ways_s.len() > 200 && slow_s <= 60);
}

#[test]
fn traffic_goes_along_with_a_jet_and_holds_nothing_of_where_it_has_been() {
    let mut sim = empty_sim(&default_city());
    let traffic = &mut sim.life.traffic;
    let (mut in_sight, mut most_kept) = (BTreeSet::new(), 0);
    for step in 0..1500 {
        let spot = DVec2::new(-2500.0 + step as f64 * 200.0 / 60.0, 0.0);
        traffic.step(step, [spot].into_iter(), &[]);
        for car in traffic.cars_near(spot, 1100.0, 0.0) {
            let is_new = in_sight.insert(car.id) && step > 0;
            assert!(!is_new || flat(car.position).distance(spot) > 1080.0, "{car:?} has come out of nothing");
        }
        most_kept = most_kept.max(traffic.lanes().kept());
    }
    let streets = traffic.cars_near(DVec2::ZERO, 1e4, 0.0);
    let mut streets = streets.filter(|car| !traffic.lane(car.lane).road.is(keyhole::pack::RoadKind::Highway));
    println!("{} cars seen, with at most {most_kept} of {} lanes", in_sight.len(), traffic.lanes().count());
    assert!(in_sight.len() > 2000 && streets.all(|car| car.position.x > 0.0));
    assert!(most_kept < 4000 && traffic.lanes().kept() * 2 < traffic.lanes().count());
}

#[test]
fn nobody_appears_before_the_ground_and_the_navmesh_under_them() {
    let (mut run, mut most) = (start(&small_city(7), "drive", &["disk.latency_ms=300", "disk.fail_share=0.3"]), 0);
    play(&mut run, 20.0, |game| {
        let new = game.sim().life.people.all.values().filter(|person| person.since == game.sim().steps);
        for tile in new.map(|person| Tile::at(flat(person.position), 64.0)) {
            assert_eq!(
                [Layer::Collision, Layer::Nav].map(|layer| game.streamer().state(layer.at(tile))),
                [State::Resident; 2]
            );
        }
        most = most.max(game.sim().life.people.all.len());
    });
    assert!(most > 50);
}

#[test]
fn people_step_out_of_the_way_of_a_car_on_the_pavement() {
    let city = default_city();
    let pavement = (city.metadata().unwrap().place("downtown").unwrap().position + DVec3::X * 8.3).to_array();
    let mut run = start(
        &city,
        &controls_route("car", &format!("{pavement:?}"), &[("", 3.0), ("throttle = 0.2", 40.0)]),
        &["life.traffic=false"],
    );
    let (mut dodged, mut nearest_m) = (BTreeSet::new(), f64::MAX);
    play(&mut run, 3.0, |_| ());
    play(&mut run, 10.0, |game| {
        for (id, person) in &game.sim().life.people.all {
            nearest_m = nearest_m.min(flat(person.position - game.vehicle().pose.position).length());
            dodged.extend((person.velocity.length() > 3.0).then_some(*id));
        }
    });
    assert!(dodged.len() >= 2 && nearest_m > 1.2, "{} dodged, and the nearest came within {nearest_m} m", dodged.len());
}

#[test]
fn a_car_that_is_hit_leaves_the_traffic_as_a_wreck_with_its_identity() {
    let city = default_city();
    let oncoming = (city.metadata().unwrap().place("downtown").unwrap().position - DVec3::X * 3.7).to_array();
    let mut run = start(
        &city,
        &controls_route("car", &format!("{oncoming:?}"), &[("throttle = 1", 12.0)]),
        &["life.people=false"],
    );
    let mut last_seen = BTreeMap::new();
    let wreck = (0..720).find_map(|_| {
        run.frame(false).unwrap();
        last_seen.extend(run.game.sim().life.near.iter().map(|car| (car.id, car.position)));
        run.game.sim().life.state.deltas().find(|delta| delta.id >= Entity::IDS).copied()
    });
    let wreck = wreck.expect("driving the wrong way hits something");
    assert!(last_seen[&wreck.id].distance(wreck.position) < 1.0);
    play(&mut run, 1.0, |game| assert!(game.sim().life.near.iter().all(|car| car.id != wreck.id)));
    assert!(run.game.vehicle().hardest_hit_m_s > 2.0 && run.game.sim().life.things.has(wreck.id));
}

/// A sound device that plays into a buffer.
struct Tape(Option<kira::backend::Renderer>);

impl kira::backend::Backend for Tape {
    type Settings = ();
    type Error = ();

    fn setup((): (), _: usize) -> Result<(Self, u32), ()> {
        Ok((Self(None), 48_000))
    }

    fn start(&mut self, renderer: kira::backend::Renderer) -> Result<(), ()> {
        self.0 = Some(renderer);
        Ok(())
    }
}

#[test]
fn a_region_fades_in_as_its_cell_arrives_and_out_as_it_goes() {
    let city = small_city(7);
    let (mut run, mut mixer) = (
        start(&city, &watching(&city, "downtown"), &["layer.audio.near_m=0", "layer.audio.far_m=0"]),
        Mixer::<Tape>::open().unwrap(),
    );
    // The loudness of each tenth of a second, with the engine left out.
    let mut listen = |run: &mut keyhole::host::Headless, tenths: usize| {
        let tenth = |_| {
            let mut tape = vec![0.0_f32; 2 * 4800];
            for frame in tape.chunks_mut(2 * 800) {
                run.frame(false).unwrap();
                mixer.play(
                    &keyhole::game::Soundscape { engines: Default::default(), ..run.game.report().sound },
                    1.0 / 60.0,
                );
                let renderer = mixer.manager.backend_mut().0.as_mut().unwrap();
                renderer.on_start_processing();
                renderer.process(frame, 2);
            }
            (tape.iter().map(|sample| sample * sample).sum::<f32>() / tape.len() as f32).sqrt()
        };
        Vec::from_iter((0..tenths).map(tenth))
    };
    let here = Layer::Audio.at(Tile::at(flat(run.game.vehicle().pose.position), 64.0));
    // With a reach of nothing only the cell underneath is wanted, and a disk that fails keeps even that away.
    let set = |run: &mut keyhole::host::Headless, changes: &[&str]| run.game.command(Command::Set(settings(changes)));
    let silence = ["layer.audio.near_m=0", "layer.audio.far_m=0", "disk.fail_share=1"];
    set(&mut run, &silence);
    listen(&mut run, 10);
    run.game.command(Command::Unload(here));
    assert!(listen(&mut run, 40)[39] < 1e-4 && run.game.streamer().usage(Layer::Audio.id()).resident == 0);

    set(&mut run, &[]);
    let rising = listen(&mut run, 25);
    let full = rising[15..].iter().sum::<f32>() / 10.0;
    assert!(full > 0.03 && rising[0] < full * 0.35 && rising[2] > rising[0] && rising[2] < full * 0.9, "{rising:?}");

    set(&mut run, &silence);
    run.game.command(Command::Unload(here));
    let falling = listen(&mut run, 35);
    assert!(
        falling[0] > full * 0.5 && falling[4] < full * 0.6 && falling[4] > 0.001 && falling[34] < 1e-3,
        "{falling:?}"
    );

    set(&mut run, &["sound.mute=true"]);
    assert!(listen(&mut run, 20).iter().all(|&level| level < 1e-3) && run.game.report().sound == Default::default());
}

#[test]
fn the_engine_falls_silent_while_no_frames_run() {
    let mut mixer = Mixer::<Tape>::open().unwrap();
    let mut loudness = |has_frames: bool| {
        let mut tape = [0.0_f32; 2 * 800];
        for _ in 0..60 {
            if has_frames {
                mixer.play(&keyhole::game::Soundscape { engines: [(0.5, 1.0); 3], ..Default::default() }, 1.0 / 60.0);
            }
            let renderer = mixer.manager.backend_mut().0.as_mut().unwrap();
            renderer.on_start_processing();
            renderer.process(&mut tape, 2);
        }
        tape.into_iter().fold(0.0, f32::max)
    };
    assert!(loudness(true) > 0.02 && loudness(false) == 0.0 && loudness(true) > 0.02);
}

#[test]
fn traffic_gets_round_a_car_that_is_left_in_its_lane() {
    let (city, mut passed) = (small_city(7), BTreeSet::new());
    let mut run =
        start(&city, "vehicle = 'car'\nstart = 'downtown'\nstep = [{ wait_s = 999 }]", &["life.people=false"]);
    let (at, mut behind) = (run.game.vehicle().pose.position, BTreeSet::new());
    let way = keyhole::space::direction(run.game.vehicle().heading());
    play(&mut run, 150.0, |game| {
        for car in game.sim().life.near.iter().filter(|car| flat(car.way).dot(way) > 0.9) {
            let offset = flat(car.position - at);
            behind.extend(
                (offset.perp_dot(way).abs() < 1.5 && (-13.0..0.0).contains(&offset.dot(way))).then_some(car.id),
            );
            passed.extend((behind.contains(&car.id) && offset.dot(way) > 6.0).then_some(car.id));
        }
    });
    assert!(!passed.is_empty() && run.game.vehicle().pose.position.distance(at) < 0.3, "{behind:?}");
}
