//! Playing in a town: starts, resets and saves.

use super::*;
use keyhole::game::Command;
use keyhole::sim::{Kind, Phase};
use keyhole::space::{direction, flat, lifted};

#[test]
fn a_vehicle_that_is_put_inside_a_building_crashes_and_one_under_a_roof_or_in_a_yard_does_not() {
    let mut map = Map::village();
    [-16.0, 0.0, 16.0].into_iter().for_each(|x| _ = map.way(&square([x, 200.0], 8.0), "building=house"));
    map.way(&square([250.0, -250.0], 60.0), "building=yes|height=100");
    map.way(&square([-200.0, 200.0], 8.0), "building=roof");
    let rings =
        [(30.0, "outer"), (8.0, "inner")].map(|(half_m, role)| (map.way(&square([200.0, 200.0], half_m), ""), role));
    map.multipolygon(&rings, "building=yes");
    map.way(&[[-300.0, -200.0], [-100.0, -200.0]], "highway=service");
    map.way(&square([-200.0, -200.0], 20.0), "building=yes|height=20");
    let town = map.bake();
    for (vehicle, at, crashes) in [
        ("car", [0, 0, 0], true),
        ("car", [0, 0, 200], true),
        ("heli", [250, 50, -250], true),
        ("car", [-200, 0, 200], false),
        ("car", [200, 0, 200], false),
        ("car", [-200, 0, -200], false),
    ] {
        let mut run =
            start(&town.pack, &format!("vehicle = '{vehicle}'\nstart = {at:?}\nstep = [{{ wait_s = 1 }}]"), &[]);
        play(&mut run, 0.5, |_| ());
        assert_eq!(matches!(run.game.vehicle().phase, Phase::Wrecked { .. }), crashes, "{at:?}");
    }
}

#[test]
fn an_autopilot_that_cannot_get_past_something_starts_again_beyond_it_and_keeps_away() {
    let mut map = Map::default();
    for line in [-150.0, 0.0, 150.0] {
        map.way(&[[-150.0, line], [0.0, line], [150.0, line]], "highway=tertiary");
        map.way(&[[line, -150.0], [line, 0.0], [line, 150.0]], "highway=tertiary");
    }
    let town = map.bake();
    for is_getaway in [false, true] {
        // A save puts a wall of wrecks across the street ahead.
        let mut save = keyhole::game::Save::empty(town.pack.recipe.bare(), &town.pack.metadata().unwrap());
        save.deltas.extend((0..60).map(|number| keyhole::sim::Delta {
            id: 1 << 50 | number,
            kind: keyhole::pack::EntityKind::Car,
            position: DVec3::new((number / 12) as f64 * 4.6 - 70.0, 0.0, (number % 12) as f64 * 1.9 - 10.0),
            rotation: keyhole::space::facing(90_f64.to_radians(), 0.0),
            tint: 0,
            expires_in_s: None,
        }));
        let toml = format!(
            "vehicle = 'car'\nstart = [-120, 0, 1.7]\nheading_deg = 90\nstep = [{{ autopilot_s = 120, getaway = {is_getaway} }}]"
        );
        let clock = keyhole::platform::Clock::modelled();
        let mut game = keyhole::game::Game::new(town.pack.clone(), settings(&[]), route(&toml), clock, 1.0).unwrap();
        game.restore(save);
        let (mut run, mut spots) = (keyhole::host::Headless::new(game, [64, 64], None).unwrap(), Vec::new());
        run.load(|_| ());
        play(&mut run, 120.0, |game| spots.push(flat(game.vehicle().pose.position)));
        let stay = |from: usize| spots[from..].iter().take_while(|spot| spot.distance(spots[from]) < 15.0).count();
        let stays_s = Vec::from_iter((0..spots.len()).step_by(30).map(|from| stay(from) / 60));
        assert!(stays_s.iter().all(|&stay_s| stay_s < 20), "{stays_s:?}");
        assert!(is_getaway || run.game.player().wrecks > 0, "it was stuck");
        let is_at_the_wall = |spot: &DVec2| (-90.0..-30.0).contains(&spot.x) && spot.y.abs() < 20.0;
        assert!(is_getaway || !spots[40 * 60..].iter().any(is_at_the_wall));
    }
}

#[test]
fn a_car_that_is_taken_over_the_sea_faces_the_land() {
    let mut map = Map::village();
    map.way(&[[-450.0, 200.0], [450.0, 200.0]], "natural=coastline");
    map.way(&[[90.0, -390.0], [90.0, -90.0]], "highway=residential");
    map.way(&[[90.0, 90.0], [90.0, 185.0]], "highway=residential");
    let (town, island) = (map.bake(), small_city(7));
    let around = (0..8).map(|eighth| (&island, direction(f64::from(eighth) * 45_f64.to_radians()), 1000.0));
    for (city, seaward, out_m) in around.chain([(&town.pack, DVec2::Y, 380.0)]) {
        let (at, heading_deg) =
            (lifted(seaward * out_m, 200.0).to_array(), keyhole::space::heading_of(seaward).to_degrees());
        let mut run =
            start(city, &format!("start = {at:?}\nheading_deg = {heading_deg}\nstep = [{{ wait_s = 0 }}]"), &[]);
        run.game.command(Command::Switch(Kind::Car));
        play(&mut run, 1.0, |_| ());
        let (car, solid) = (run.game.vehicle(), solid_city(city));
        assert_eq!(car.kind, Kind::Car);
        for ahead_m in [30.0, 60.0, 120.0] {
            let spot = flat(car.pose.position) + direction(car.heading()) * ahead_m;
            let ground = solid.ground_along(lifted(spot, 500.0), DVec3::NEG_Y, 600.0);
            assert!(
                ground.is_some_and(|ground| ground.0.y > SEA_LEVEL_M),
                "{ahead_m} m ahead of {}",
                car.pose.position
            );
        }
    }
}

#[test]
fn a_save_is_for_its_own_ground_whatever_the_files_are_called() {
    let (mut map, hill) = (Map::village(), |[x, _]: Spot| 200.0 + 0.1 * x);
    let (flat, hilly, steeper) = (map.bake(), map.bake_on(hill), map.bake_on(|spot| 2.0 * hill(spot)));
    map.way(&[[90.0, 90.0], [200.0, 90.0]], "highway=residential");
    let newer = Town::of(map.xml().as_bytes(), Some(("N45E005.SRTMGL3.hgt", &hgt(hill))));
    let (folder, save) = (hilly.folder.path(), hilly.folder.path().join("save.json"));
    std::fs::write(folder.join("wait.toml"), "start = 'downtown'\nstep = [{ wait_s = 0.1 }]").unwrap();
    succeed(folder, "run --world town.pack --route wait.toml --save save.json --out trace");
    assert!(read_save(&save, &hilly.pack).is_ok() && read_save(&save, &newer.pack).is_ok());
    for other in [&flat, &steeper] {
        assert!(format!("{:#}", read_save(&save, &other.pack).unwrap_err()).contains("other terrain"));
    }
}

#[test]
fn a_car_brakes_as_hard_on_any_cell_of_a_level_town_as_on_the_runway() {
    let mut map = Map::village();
    map.way(&[[-390.0, 200.0], [390.0, 200.0]], "highway=service");
    // Each cell gets a tree or two, and so a few kilograms of solids.
    map.way(
        &[[-390.0, 210.0], [390.0, 210.0], [390.0, 225.0], [-390.0, 225.0], [-390.0, 210.0]],
        "landuse=residential",
    );
    let (town, steps) = (map.bake(), [("throttle = 1", 2.0), ("throttle = -1", 0.75)]);
    let left_m_s = |city: &Arc<Pack>, start: &str| {
        record(city, &controls_route("car", start, &steps), &[]).last().get("speed_m_s")
    };
    let island = small_city(7);
    let usual_m_s = left_m_s(&island, "'runway'");
    for x in (-380..300).step_by(64) {
        let own_m_s = left_m_s(&town.pack, &format!("[{x}, 0, 200]\nheading_deg = 90"));
        assert!((own_m_s - usual_m_s).abs() < 0.3, "{own_m_s} m/s at x = {x}, and {usual_m_s} on the runway");
    }
}

#[test]
fn the_helicopter_keeps_moving_over_a_hamlet_whose_sights_are_all_in_one_spot() {
    let mut map = Map::default();
    map.way(&[[-60.0, 0.0], [60.0, 0.0]], "highway=residential");
    map.way(&square([0.0, 30.0], 8.0), "building=house");
    let trace = record(&map.bake().pack, "vehicle = 'heli'\nstart = 'helipad'\nstep = [{ autopilot_s = 120 }]", &[]);
    for from_s in (10..100).step_by(10).map(f64::from) {
        let gone_m = trace.at(from_s).position().distance(trace.at(from_s + 19.0).position());
        assert!(gone_m > 100.0, "{gone_m} m from {from_s} s");
    }
    assert_eq!(trace.mishaps(), (0, 0, 0));
}
