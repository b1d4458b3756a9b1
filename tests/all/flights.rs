//! Straight flights over the game's own layers, at any heading, height and speed, and motions that repeat: nothing may be
//! loaded twice.
//!
//! The simulator beside this changes its mind too often to tell a reload from a second visit, and its layers need
//! nothing of each other.

use crate::support::*;
use keyhole::glam::DVec3;
use keyhole::pack::{Layer, Pack};
use keyhole::space::{direction, facing, lifted};
use keyhole::stream::*;
use std::collections::BTreeSet;
use std::sync::Arc;

fn reloads(city: &Arc<Pack>, by: By, seed: u64) -> Vec<(Layer, Tile)> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let (heading, height_m, speed_m_s) =
        (rng.f64() * std::f64::consts::TAU, rng.f64().powi(2) * 500.0, 15.0 + rng.f64() * 300.0);
    let gaze = heading + if rng.bool() { 0.0 } else { rng.f64() * std::f64::consts::TAU };
    let mut settings = Settings::default();
    settings.by = by;
    (settings.shape, settings.keep_drawn) =
        ([Shape::Keyhole, Shape::Keyhole, Shape::Frustum, Shape::Sphere][seed as usize % 4], rng.bool());
    let velocity = lifted(direction(heading) * speed_m_s, 0.0);
    let source_at = |time_s: f64| {
        let position =
            lifted(direction(heading) * -700.0, height_m) + velocity * time_s + DVec3::X * seed as f64 % 64.0;
        let mut source = Source::new(position, velocity);
        source.camera = Some(Camera { position, rotation: facing(gaze, -0.13), fov_y: 1.0, aspect: 1.8 });
        source.sweep = Some(Bounds::around(position, 10.0));
        source
    };
    let catalog = keyhole::world::catalog(city, |layer| keyhole::game::Settings::default().reach_of(layer));
    let mut streamer = Streamer::new(catalog.unwrap(), settings).unwrap();
    streamer.set_visibility(Horizon::new(heights(city)));
    let (source, mut seen, mut again) = (streamer.add_source(source_at(0.0)).unwrap(), BTreeSet::new(), Vec::new());
    for step in 0..350 {
        let now_s = f64::from(step) * 4.0 / speed_m_s;
        streamer.move_source(source, source_at(now_s));
        streamer.update(now_s);
        while let Some(key) = streamer.poll_load() {
            again.extend((!seen.insert(key)).then_some((Layer::of(key), key.tile)));
            streamer.handle(key, Event::Ready, now_s);
        }
        while let Some(key) = streamer.poll_unload() {
            streamer.handle(key, Event::Freed, now_s);
        }
    }
    assert!(seen.len() > 100);
    again
}

#[test]
fn no_straight_flight_loads_anything_twice() {
    let city = default_city();
    let flights = seeds(60).flat_map(|seed| [By::Sight, By::Radius].map(|by| (seed, by, reloads(&city, by, seed))));
    let faults = Vec::from_iter(flights.filter(|(.., again)| !again.is_empty()));
    assert!(faults.is_empty(), "{:.3000}", format!("{faults:?}"));
}

#[test]
fn a_diagonal_through_the_whole_game_loads_nothing_twice() {
    let route = "start = [-1000, 120, 1000]\nstep = [{ to = [272.8, 120, -272.8], speed_m_s = 120 }]";
    assert_eq!(MODES.map(|by| record(&default_city(), route, &[by]).reloads()), [0; 2]);
}

#[test]
fn pacing_the_scope_and_looking_back_reload_nothing_once_they_have_been_done_twice() {
    let pace = |_| "{ to = [40, 60, 700], speed_m_s = 5 }, { to = [0, 60, 700], speed_m_s = 5 },".to_owned();
    let scope = |_| "{ look = { scope = true } }, { wait_s = 3 }, { look = {} }, { wait_s = 3 },".to_owned();
    let look_back = |period: i32| {
        let leg = |half: i32| {
            let (heading_deg, z) = (180 * half, 460 - 240 * (2 * period + half));
            format!("{{ look = {{ heading_deg = {heading_deg} }} }}, {{ to = [0, 60, {z}], speed_m_s = 120 }},")
        };
        leg(0) + &leg(1)
    };
    let motions: [(f64, &dyn Fn(i32) -> String); 3] = [(16.0, &pace), (6.0, &scope), (4.0, &look_back)];
    for (period_s, steps) in motions {
        let route =
            format!("vehicle = 'heli'\nstart = [0, 60, 700]\nstep = [{}]", String::from_iter((0..4).map(steps)));
        let trace = record(&default_city(), &route, &["life.traffic=false", "life.people=false"]);
        let again = trace.reloaded().filter(|request| request.get("requested_s") > 2.0 * period_s);
        assert_eq!(Vec::from_iter(again.map(|request| request.text("node"))), [""; 0], "a period of {period_s} s");
    }
}
