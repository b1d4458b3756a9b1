//! How the vehicles handle, from `controls` routes, and the cameras that follow them.

use crate::support::*;
use keyhole::game::Command;
use keyhole::glam::DVec3;
use keyhole::sim::{Kind, Phase};
use keyhole::space::{flat, shortest_turn};

const RUNWAY: &str = "'runway'";
const HIGH: &str = "[0, 2500, 900]";

fn drive(vehicle: &str, start: &str, steps: &[(&str, f64)]) -> Trace {
    let trace = record(&small_city(7), &controls_route(vehicle, start, steps), &[]);
    assert_eq!(trace.mishaps(), (0, 0, 0));
    trace
}

/// Checks a figure, and prints it for `--nocapture`.
#[track_caller]
fn figure(name: &str, value: f64, range: std::ops::RangeInclusive<f64>) {
    println!("{name}: {value:.2}");
    assert!(range.contains(&value), "{name} is {value}, outside {range:?}");
}

fn turned_deg(trace: &Trace, from_s: f64, to_s: f64) -> f64 {
    let headings: Vec<_> = trace.column("heading_deg").map(f64::to_radians).collect();
    headings[(from_s * 60.0) as usize..=(to_s * 60.0) as usize]
        .array_windows()
        .map(|[a, b]| shortest_turn(*a, *b))
        .sum::<f64>()
        .to_degrees()
}

#[test]
fn the_car_accelerates_brakes_and_reverses_and_feels_no_seam() {
    let trace = drive("car", RUNWAY, &[("throttle = 1", 24.0), ("throttle = -1", 9.0)]);
    let reached = trace.frames.iter().find(|frame| frame.get("speed_m_s") >= 100.0 / 3.6).unwrap();
    figure("car, 0 to 100 km/h in s", reached.get("time_s"), 4.0..=6.0);
    figure("car, top m/s", trace.max("speed_m_s"), 53.0..=57.0);
    figure("car, braking from the top in m", trace.max("x") - trace.at(24.0).get("x"), 80.0..=140.0);
    figure("car, reverse m/s", trace.at(32.0).get("x") - trace.at(33.0).get("x"), 10.0..=13.0);
    let bumps = trace.frames[12 * 60..24 * 60].array_windows().map(|[a, b]| (b.get("y") - a.get("y")).abs() * 60.0);
    figure("car, vertical m/s over ten seams", bumps.fold(0.0, f64::max), 0.0..=0.1);
}

#[test]
fn the_car_steers_less_at_speed_and_swings_round_on_the_handbrake() {
    let turn = |run_up_s: f64, controls| {
        turned_deg(&drive("car", RUNWAY, &[("throttle = 1", run_up_s), (controls, 1.0)]), run_up_s, run_up_s + 1.0)
    };
    figure("car, degrees in 1 s of full lock at 9 m/s", turn(1.5, "steer = 1"), 55.0..=110.0);
    figure("car, the same at 45 m/s", turn(10.0, "steer = 1"), 10.0..=25.0);
    figure("car, the same at 24 m/s", turn(4.0, "steer = 1"), 20.0..=45.0);
    figure("car, the same with the handbrake", turn(4.0, "steer = 1, handbrake = true"), 90.0..=150.0);
}

#[test]
fn the_car_climbs_a_kerb_and_jumps_off_a_ramp() {
    let city = small_city(7);
    let at = |place: &str, offset: DVec3| {
        format!("{:?}", (city.metadata().unwrap().place(place).unwrap().position + offset).to_array())
    };
    let kerb = drive(
        "car",
        &format!("{}\nheading_deg = 90", at("downtown", DVec3::Z * -6.0)),
        &[("throttle = 0.5", 2.2), ("throttle = -1", 0.5), ("", 1.0)],
    );
    figure("car, raised by the kerb in m", kerb.last().get("y") - kerb.at(0.0).get("y"), 0.1..=0.2);
    let jump = drive(
        "car",
        &format!("{}\nheading_deg = 90", at("runway", DVec3::new(600.0, 0.0, -90.0))),
        &[("throttle = 1", 9.0)],
    );
    figure("car, top of the jump in m", jump.max("y"), 3.5..=8.0);
    assert!(
        jump.last().get("y") < 0.7 && jump.last().get("speed_m_s") > 35.0 && turned_deg(&jump, 0.0, 9.0).abs() < 5.0
    );
}

#[test]
fn the_jet_cruises_boosts_and_stalls() {
    figure("jet, cruise m/s", drive("jet", HIGH, &[("throttle = 1", 20.0)]).last().get("speed_m_s"), 118.0..=122.0);
    figure("jet, boost m/s", drive("jet", HIGH, &[("boost = true", 20.0)]).last().get("speed_m_s"), 245.0..=253.0);
    let glide = drive("jet", HIGH, &[("", 40.0)]);
    let sinking = glide.frames.array_windows().find(|[a, b]| (a.get("y") - b.get("y")) * 60.0 > 3.0).unwrap();
    figure("jet, starts to sink at m/s", sinking[0].get("speed_m_s"), 45.0..=54.0);
}

#[test]
fn the_jet_turns_by_banking_and_keeps_its_height() {
    let trace = drive("jet", HIGH, &[("throttle = 1, roll = 1", 0.5), ("throttle = 1", 10.0)]);
    figure("jet, degrees turned in 10 s of bank", turned_deg(&trace, 0.0, 10.5), 35.0..=100.0);
    assert!(trace.column("y").all(|y| (y - 2500.0).abs() < 25.0));
}

#[test]
fn the_jet_takes_off_from_the_runway_and_lands_on_it() {
    let up = drive("jet", RUNWAY, &[("throttle = 1", 8.0), ("throttle = 1, pitch = 0.7", 2.5), ("throttle = 1", 6.0)]);
    let lift_off = up.frames.iter().find(|frame| frame.get("y") > 3.0).unwrap();
    figure("jet, take-off run in m", lift_off.get("x") - up.at(0.0).get("x"), 250.0..=600.0);
    assert!(up.last().get("y") > 100.0);

    let threshold = small_city(7).metadata().unwrap().place("runway").unwrap().position;
    let [far, near] = [(-700.0, 40.0), (-150.0, 12.0)].map(|(x, y)| (threshold + DVec3::new(x, y, 0.0)).to_array());
    let steps = format!(
        "{{ to = {near:?}, speed_m_s = 68 }}, {{ controls = {{ throttle = 0.1 }}, for_s = 6 }}, {{ controls = {{ handbrake = true }}, for_s = 14 }}"
    );
    let down = record(&small_city(7), &format!("start = {far:?}\nstep = [{steps}]"), &[]);
    assert_eq!((down.mishaps(), down.last().get("speed_m_s")), ((0, 0, 0), 0.0));
    figure("jet, stopped this far along the runway in m", down.last().get("x") - threshold.x, 100.0..=1000.0);
}

#[test]
fn a_jet_that_hits_the_ground_crashes_and_is_reset_in_clear_air() {
    let trace = record(
        &small_city(7),
        &controls_route("jet", "[0, 400, 300]", &[("throttle = 1, pitch = -1", 4.0), ("throttle = 1", 9.0)]),
        &[],
    );
    assert_eq!(trace.mishaps(), (0, 0, 1));
    assert!(
        trace.column("y").all(|y| y >= -2.0) && trace.last().get("y") > 60.0 && trace.last().get("speed_m_s") > 100.0
    );
}

#[test]
fn the_helicopter_climbs_flies_and_hovers_hands_off() {
    let trace = drive("heli", RUNWAY, &[("lift = 1", 6.0), ("pitch = -1", 20.0), ("", 20.0)]);
    figure("heli, climb m/s", trace.at(6.0).get("y") - trace.at(5.0).get("y"), 9.5..=10.5);
    figure("heli, top m/s", trace.max("speed_m_s"), 62.0..=67.0);
    figure("heli, height lost or gained in 38 s", (trace.last().get("y") - trace.at(8.0).get("y")).abs(), 0.0..=0.2);
    figure("heli, m/s after 20 s hands off", trace.last().get("speed_m_s"), 0.0..=0.2);
}

#[test]
fn the_helicopter_lands_on_a_roof_and_its_rotor_turns() {
    let mut run = start(
        &small_city(7),
        &controls_route("heli", "'helipad'", &[("lift = 1", 3.0), ("lift = -1", 9.0), ("", 2.0)]),
        &[],
    );
    let (roof, mut top_m, mut blades) = (run.game.vehicle().pose.position, 0.0_f64, Vec::new());
    play(&mut run, 14.0, |game| {
        top_m = top_m.max(game.vehicle().pose.position.y);
        blades.push(game.vehicle().joints(0.0).next().unwrap());
    });
    assert!(top_m > roof.y + 25.0 && roof.y > 40.0 && run.game.vehicle().pose.position.distance(roof) < 0.3);
    assert!(run.game.vehicle().phase == Phase::Parked && blades[1..].array_windows().all(|[a, b]| a != b));
}

#[test]
fn each_flight_finishes_on_five_seeds_with_no_crash_no_held_frame_and_no_hole() {
    for (city, tour) in SEEDS
        .map(small_city)
        .into_iter()
        .chain([default_city()])
        .flat_map(|city| ["jet", "heli"].map(|tour| (city.clone(), tour)))
        .chain([(default_city(), "drive")])
    {
        let (mut run, mut gone_m, name) = (start(&city, tour, &[]), 0.0, format!("{tour} in {:?}", city.recipe));
        play(&mut run, 55.0, |game| {
            let frame = game.report().frame;
            assert!(
                !frame.held
                    && !frame.hole
                    && frame.wrecks == 0
                    && (tour == "drive" || game.vehicle().hardest_hit_m_s < 1.0),
                "{name} at {}",
                frame.position
            );
            gone_m += frame.speed_m_s / 60.0;
        });
        assert!(gone_m > 600.0, "{name} went only {gone_m} m");
    }
}

#[test]
fn the_getaway_covers_900_m_round_several_corners_with_no_reset_and_no_street_twice() {
    let small = seeds(6).map(|seed| small_city(seed as u32));
    let mut faults = Vec::new();
    for city in small.chain([default_city()]) {
        let mut run = start(&city, "drive", &["layer.geometry.far_m=150", "layer.detail.far_m=100"]);
        let (mut gone_m, mut heading, mut corners, mut streets) = (0.0, run.game.vehicle().heading(), 0, Vec::new());
        play(&mut run, 55.0, |game| {
            let car = game.vehicle();
            assert!(!game.report().frame.held && !game.report().frame.hole);
            gone_m += flat(car.velocity).dot(keyhole::space::direction(car.heading())) / 60.0;
            if shortest_turn(heading, car.heading()).abs() > 0.75 {
                (heading, corners) = (car.heading(), corners + 1);
            }
            if game.sim().steps % 10 == 0 {
                let (road, share) = game.sim().road_graph.nearest_lane(car.pose.position, car.heading());
                streets.extend(
                    (0.35..0.65)
                        .contains(&share)
                        .then(|| [road.ends[0].min(road.ends[1]), road.ends[0].max(road.ends[1])]),
                );
            }
        });
        streets.dedup();
        let repeats = streets.len() - std::collections::BTreeSet::from_iter(&streets).len();
        let outcome = format!(
            "seed {}: {gone_m:.0} m, {corners} turns, {repeats} repeats, {} resets",
            city.recipe.seed,
            run.game.player().wrecks
        );
        println!("{outcome}");
        faults
            .extend((gone_m < 900.0 || corners < 3 || repeats > 0 || run.game.player().wrecks > 0).then_some(outcome));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn the_jets_autopilot_turns_back_at_the_citys_edge_time_after_time() {
    let city = default_city();
    let trace = record(&city, "start = 'runway'\nstep = [{ autopilot_s = 240 }]", &["layer.geometry.far_m=150"]);
    assert_eq!(trace.mishaps(), (0, 0, 0));
    let beyond_m = trace.frames.iter().map(|frame| city.layout.area().distance(flat(frame.position())));
    figure("jet, farthest beyond the edge in m", beyond_m.fold(0.0, f64::max), 0.0..=700.0);
}

#[test]
fn switching_puts_the_car_on_a_road_and_the_others_in_clear_air() {
    let city = small_city(7);
    let (mut run, solid) = (start(&city, "jet", &[]), solid_city(&city));
    for kind in [Kind::Car, Kind::Heli, Kind::Car, Kind::Jet] {
        play(&mut run, 6.0, |_| ());
        run.game.command(Command::Switch(kind));
        play(&mut run, 0.7, |game| assert!(!game.player().waited));
        let vehicle = run.game.vehicle();
        let (lane, share) = solid.road_graph.nearest_lane(vehicle.pose.position, vehicle.heading());
        match vehicle.kind {
            Kind::Car => {
                assert!(
                    solid.road_graph.lane(&lane, share).distance(vehicle.pose.position) < 1.0 && vehicle.is_grounded()
                )
            }
            _ => assert_eq!(
                solid.clear_share(
                    vehicle.pose.position,
                    vehicle.pose.position + vehicle.velocity * 4.0 - DVec3::Y,
                    10.0
                ),
                1.0
            ),
        }
        assert_eq!(vehicle.kind, kind);
    }
}

#[test]
fn the_chase_camera_is_never_inside_a_building() {
    let city = small_city(7);
    let (solid, mut nearest_m) = (solid_city(&city), f64::MAX);
    // Backward into the wall across the street, while the camera is swung all the way round.
    let mut run =
        start(&city, &controls_route("car", "'downtown'\nheading_deg = 90", &[("throttle = -0.6", 12.0)]), &[]);
    run.input.look.turn.x = 0.03;
    play(&mut run, 12.0, |game| {
        let (eye, car) = (game.lists()[0].camera.position, game.vehicle().pose.position);
        assert_eq!(solid.clear_share(car + DVec3::Y * 0.4, eye, 0.25), 1.0, "at {eye}");
        nearest_m = nearest_m.min(flat(eye - car).length());
    });
    assert!(nearest_m < 4.0, "the wall never got in the way: {nearest_m}");
}

#[test]
fn a_jet_that_is_teleported_while_on_rails_arrives_flying() {
    let steps = "{ to = [0, 500, -60], speed_m_s = 60 }, { teleport = [0, 900, 0] }, { controls = { throttle = 1 }, for_s = 3 }";
    let trace = record(&small_city(7), &format!("start = [0, 500, 0]\nstep = [{steps}]"), &[]);
    assert!(trace.last().get("speed_m_s") > 115.0 && trace.last().get("y") > 885.0);
}

#[test]
fn a_vehicle_that_is_put_inside_a_building_is_reset() {
    let inside = (small_city(7).metadata().unwrap().place("helipad").unwrap().position - DVec3::Y * 20.0).to_array();
    let trace = record(&small_city(7), &controls_route("heli", &format!("{inside:?}"), &[("", 3.0)]), &[]);
    assert!(trace.summary.crashes == 1 && trace.last().get("y") > inside[1] + 30.0);
}

#[test]
fn with_its_back_to_a_wall_the_chase_camera_looks_over_the_car() {
    let mut run = start(
        &small_city(7),
        &controls_route("car", "'downtown'\nheading_deg = 90", &[("throttle = -0.6", 12.0)]),
        &[],
    );
    play(&mut run, 12.0, |_| ());
    let (camera, car) = (run.game.lists()[0].camera, run.game.vehicle().pose.position);
    let offset = camera.position - car;
    assert!(flat(offset).length() < 3.5 && offset.y > 2.5 && (camera.rotation * DVec3::NEG_Z).y < -0.3, "{offset}");
}

#[test]
fn five_minutes_of_lawful_driving_never_deadlock() {
    for city in [default_city(), small_city(4)] {
        let route = "vehicle = 'car'\nstart = 'downtown'\nstep = [{ autopilot_s = 300 }]";
        let trace = record(&city, route, &["life.people=false", "layer.geometry.far_m=100", "layer.block.far_m=300"]);
        // A queue at a junction of five roads can take a minute.
        let gone_m = |from_s: f64| trace.at(from_s).position().distance(trace.at(from_s + 80.0).position());
        let stands = Vec::from_iter((0..=220).step_by(10).map(f64::from).filter(|&from_s| gone_m(from_s) < 10.0));
        assert!(stands.is_empty() && trace.mishaps() == (0, 0, 0), "{:?} stands at {stands:?}", city.recipe);
    }
}
