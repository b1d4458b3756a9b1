//! Faults that other programs on rapier are known for: falling, tunnelling, creeping, jitter and judder.

use crate::support::*;
use keyhole::game::Rig;
use keyhole::glam::{DVec2, DVec3};
use keyhole::pack::{Collision, Layer, Pack, Solid};
use keyhole::sim::{Controls, Kind, Phase, STEP_S, Shapes, Sim, Start};
use keyhole::space::{Tile, flat};
use std::sync::Arc;

const VERY_SLOW: [&str; 2] = ["disk.latency_ms=5000", "budget.requests=6"];

/// Checks that a held vehicle stays put and keeps its speed, that it goes on afterwards, and that it is never seen
/// to pass through anything. Returns the frames held.
fn held_and_solid(city: &Pack, trace: &Trace) -> usize {
    let (solid, mut went_on) = (solid_city(city), false);
    for [before, after] in trace.frames.array_windows().take_while(|[_, after]| after.get("speed_m_s") > 0.0) {
        if after.get("held") == 1.0 {
            assert_eq!((before.position(), before.get("speed_m_s")), (after.position(), after.get("speed_m_s")));
        } else {
            went_on |= before.get("held") == 1.0 && before.position() != after.position();
            assert_eq!(
                solid.clear_share(before.position(), after.position(), 0.05),
                1.0,
                "it passed through at {}",
                after.position()
            );
        }
    }
    assert!(went_on && trace.column("y").all(|y| y >= -2.0) && trace.summary.hole_frames == 0);
    trace.summary.held_frames
}

#[test]
fn a_low_pass_on_a_very_slow_disk_is_held_and_never_goes_through_a_building() {
    let city = small_city(7);
    // Up the avenue at 30 m, a little off its line, so that the pass ends in a tower.
    let from = (city.metadata().unwrap().place("bridge").unwrap().position + DVec3::new(40.0, 40.0, 700.0)).to_array();
    let trace = record(&city, &controls_route("jet", &format!("{from:?}"), &[("throttle = 1", 60.0)]), &VERY_SLOW);
    assert!(held_and_solid(&city, &trace) > 60 && trace.summary.crashes >= 1);
}

#[test]
fn a_car_at_full_speed_that_outruns_its_ground_is_held_and_goes_on() {
    let steps = "{ controls = { throttle = 1 }, for_s = 11 }, { set = { 'disk.latency_ms' = 5000, 'budget.requests' = 2 } }, \
                 { controls = { throttle = 1 }, for_s = 25 }";
    let city = small_city(7);
    let mut trace = record(
        &city,
        &format!("vehicle = 'car'\nstart = 'runway'\nstep = [{steps}]"),
        &["layer.collision.far_m=100", "layer.collision.near_m=60"],
    );
    trace.frames.remove(0);
    assert!(held_and_solid(&city, &trace) > 60 && trace.column("y").all(|y| y > 0.4));
    assert!(trace.frames.iter().any(|frame| frame.get("held") == 1.0 && frame.get("speed_m_s") > 50.0));
}

#[test]
fn a_jet_in_a_full_boost_dive_that_outruns_its_ground_is_held_and_goes_on() {
    let (city, dive) =
        (small_city(7), [("boost = true", 6.0), ("boost = true, pitch = -0.6", 4.0), ("boost = true", 25.0)]);
    let trace = record(&city, &controls_route("jet", "[-200, 400, 2900]", &dive), &VERY_SLOW);
    assert!(held_and_solid(&city, &trace) > 10 && trace.summary.crashes >= 1);
    assert!(trace.frames.iter().any(|frame| frame.get("held") == 1.0 && frame.get("speed_m_s") > 240.0));
}

/// Level ground over the whole of a small city, with a wall 0.1 m thick along x = 0.
fn walled_plain() -> Sim {
    let city = small_city(7);
    let cells = keyhole::space::TileBounds::new(city.layout.grid(Layer::Collision), |cell| {
        Some(keyhole::space::Bounds::over(cell.square(64.0).grown(0.05), 0.0, 200.0))
    });
    let mut sim = Sim::new(keyhole::sim::RoadGraph::new(city.metadata().unwrap().into(), city.layout.area(), cells));
    let vertices = [[0.0, 0.0, 0.0], [0.0, 0.0, 64.0], [64.0, 0.0, 64.0], [64.0, 0.0, 0.0]];
    let wall = [Solid { shape: 0, centre: [0.0, 100.0, 32.0], half: [0.05, 100.0, 32.0], heading: 0.0 }];
    for tile in city.layout.grid(Layer::Collision).tiles() {
        let solids = if tile.x == 0 { &wall[..] } else { &[] };
        sim.add_ground(
            tile,
            Shapes::build(&Collision { vertices: &vertices, triangles: &[[0, 1, 2], [0, 2, 3]], solids }).unwrap(),
        );
    }
    sim
}

#[test]
fn nothing_tunnels_through_a_thin_wall_or_the_ground_at_top_speed() {
    let mut sim = walled_plain();
    for (kind, height_m, speed_m_s) in
        [(Kind::Car, 0.5, 65.0), (Kind::Heli, 30.0, 65.0), (Kind::Jet, 30.0, 250.0), (Kind::Jet, 30.0, 330.0)]
    {
        for offset in (0..12).map(|attempt| f64::from(attempt) * 0.47) {
            let heading = std::f64::consts::FRAC_PI_2 + offset * 0.1;
            sim.place(0, kind, Start { position: DVec3::new(-25.0 - offset, height_m, offset), heading, speed_m_s });
            (0..90).for_each(|_| sim.advance(STEP_S));
            let vehicle = &sim.players[0].vehicle;
            assert!(
                vehicle.pose.position.x < 0.0 && vehicle.hardest_hit_m_s > 10.0,
                "{kind:?} through the wall to {}",
                vehicle.pose.position
            );

            sim.place(0, kind, Start { position: DVec3::new(-300.0, 20.0 + offset, 0.0), heading, speed_m_s: 0.0 });
            sim.players[0].vehicle.velocity = DVec3::NEG_Y * speed_m_s;
            (0..90).for_each(|_| sim.advance(STEP_S));
            assert!(
                sim.players[0].vehicle.pose.position.y > 0.0,
                "{kind:?} through the ground to {}",
                sim.players[0].vehicle.pose.position
            );
        }
    }
}

#[test]
fn a_parked_car_on_a_slope_is_unmoved_by_its_cell_coming_and_going_and_will_reverse() {
    let city = small_city(7);
    let (mut sim, bridge) = (solid_city(&city), city.metadata().unwrap().place("bridge").unwrap().position);
    let slope = sim.road_graph.nearest_lane(bridge + DVec3::Z * 45.0, 0.0);
    sim.place(0, Kind::Car, Start { position: sim.road_graph.lane(&slope.0, slope.1), heading: 0.0, speed_m_s: 0.0 });
    let wait = |sim: &mut Sim, seconds: u32| (0..seconds * 60).for_each(|_| sim.advance(STEP_S));
    wait(&mut sim, 3);
    let parked = sim.players[0].vehicle.pose;
    assert!(sim.players[0].vehicle.phase == Phase::Parked && (parked.rotation * DVec3::NEG_Z).y > 0.03);
    let cells: Vec<Tile> = sim.cells_meeting(sim.players[0].vehicle.sweep(0.0)).collect();
    cells.iter().for_each(|&tile| sim.remove_ground(tile));
    wait(&mut sim, 5);
    cells.iter().for_each(|&tile| sim.add_ground(tile, shapes(&city, tile)));
    wait(&mut sim, 60);
    assert_eq!(sim.players[0].vehicle.pose, parked);

    sim.players[0].controls = Controls { throttle: -1.0, ..Controls::default() };
    wait(&mut sim, 2);
    assert!(sim.players[0].vehicle.pose.position.z > parked.position.z + 8.0);
}

#[test]
fn a_car_handles_the_same_100_km_from_the_origin() {
    let (near, by) = (small_city(7), DVec2::new(98.0, -98.0) * 1024.0);
    let far = Arc::new(keyhole::platform::open_pack(&near.name).unwrap().moved(by));
    let threshold = near.metadata().unwrap().place("runway").unwrap().position;
    let [here, there] = [(&near, DVec2::ZERO), (&far, by)].map(|(city, by)| {
        let start = format!("{:?}\nheading_deg = 90", (threshold + keyhole::space::lifted(by, 0.0)).to_array());
        let steps = [
            ("throttle = 1", 9.0),
            ("throttle = 1, steer = -0.3", 1.0),
            ("throttle = 1, steer = 0.3", 1.0),
            ("throttle = -1", 6.0),
        ];
        record(city, &controls_route("car", &start, &steps), &[])
    });
    let apart_m = here
        .frames
        .iter()
        .zip(&there.frames)
        .map(|(a, b)| (flat(b.position() - a.position()) - by).extend(b.get("y") - a.get("y")).length());
    assert!(apart_m.fold(0.0, f64::max) < 0.01 && here.max("x") - threshold.x > 300.0);
}

#[test]
fn the_picture_moves_evenly_at_any_frame_rate() {
    let mut sim = empty_sim(&small_city(7));
    for hz in [20.0, 50.0, 144.0] {
        sim.place(0, Kind::Jet, Start { position: DVec3::new(0.0, 3000.0, 0.0), heading: 1.0, speed_m_s: 120.0 });
        sim.players[0].controls = Controls { throttle: 1.0, ..Controls::default() };
        let mut rig = Rig::default();
        let eyes = (0..hz as u32 * 6).map(|_| {
            sim.advance(1.0 / hz);
            rig.follow(&sim, &sim.players[0].vehicle, Default::default(), 1.8, 1.0 / hz).position
        });
        let eyes: Vec<_> = eyes.skip(hz as usize * 2).collect();
        assert!(eyes.array_windows().all(|[a, b]| (a.distance(*b) * hz - 120.0).abs() < 1.0), "{hz} Hz");
    }
}

#[test]
fn a_long_stall_is_not_followed_by_a_burst_of_steps() {
    let mut sim = empty_sim(&small_city(7));
    let steps = [30.0, STEP_S, STEP_S].map(|dt_s| {
        let before = sim.steps;
        sim.advance(dt_s);
        sim.steps - before
    });
    assert_eq!(steps, [6, 1, 1]);
}

#[test]
fn a_car_never_passes_through_one_that_is_coming_the_other_way() {
    let mut hits = 0;
    for wait_s in [0.1, 0.12, 0.15, 0.2, 0.3] {
        let steps = format!(
            "{{ wait_s = {wait_s} }}, {{ to = [99.8, 0.52, -430.0], speed_m_s = 68 }}, {{ controls = {{ throttle = 1, boost = true }}, for_s = 2 }}"
        );
        let mut run =
            start(&default_city(), &format!("vehicle = 'car'\nstart = [99.8, 0.52, -420.0]\nstep = [{steps}]"), &[]);
        let (mut hit_at_frame, mut speeds) = (None, Vec::new());
        play(&mut run, 2.0, |game| {
            let has_hit = game.sim().life.state.deltas().any(|delta| delta.kind == keyhole::pack::EntityKind::Car);
            hit_at_frame = hit_at_frame.or(has_hit.then_some(speeds.len()));
            speeds.push(game.vehicle().velocity.length());
        });
        let after = hit_at_frame.and_then(|frame| speeds.get(frame + 8));
        println!("after a wait of {wait_s} s, the hit leaves it at {after:?} m/s");
        assert!(after.is_none_or(|&speed_m_s| speed_m_s < 48.0));
        hits += usize::from(after.is_some());
    }
    assert!(hits >= 3, "the traffic has moved, and this start meets no car");
}

#[test]
fn nothing_crashes_in_empty_air_on_leaving_rails_at_any_speed() {
    for (vehicle, speed_m_s) in
        [("jet", 420), ("jet", 1500), ("jet", 10_000), ("heli", 420), ("heli", 10_000), ("car", 420)]
    {
        let steps = format!("{{ to = [0, 1000, 0], speed_m_s = {speed_m_s} }}, {{ controls = {{}}, for_s = 2 }}");
        let trace =
            record(&small_city(7), &format!("vehicle = '{vehicle}'\nstart = [0, 1000, 400]\nstep = [{steps}]"), &[]);
        assert!(trace.summary.crashes == 0 && trace.last().get("z") < -100.0, "{vehicle} at {speed_m_s} m/s");
    }
}

#[test]
fn a_vehicle_that_stands_still_while_the_origin_moves_stays_put_and_drives_on() {
    let mut sim = walled_plain();
    let start = |x: f64, y: f64| Start { position: DVec3::new(x, y, 0.0), heading: 0.0, speed_m_s: 0.0 };
    sim.place(0, Kind::Heli, start(900.0, 50.0));
    sim.place(1, Kind::Car, start(800.0, 0.5));
    (0..240).for_each(|_| sim.advance(STEP_S));
    let parked = sim.players[1].vehicle.pose.position;
    for x in [-5000.0, 9000.0, 700.0] {
        sim.place(0, Kind::Heli, start(x, 50.0));
        (0..5).for_each(|_| sim.advance(STEP_S));
        assert!(sim.players[1].vehicle.pose.position.distance(parked) < 1e-2);
    }
    sim.players[1].controls.throttle = 1.0;
    (0..120).for_each(|_| sim.advance(STEP_S));
    let gone = sim.players[1].vehicle.pose.position - parked;
    assert!(gone.z < -5.0 && gone.x.abs() < 0.1 && gone.y.abs() < 0.1, "{gone}");
}
