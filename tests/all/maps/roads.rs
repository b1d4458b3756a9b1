use super::*;
use keyhole::pack::DrivingSide;
use keyhole::space::flat;
use std::collections::BTreeMap;

/// The steepest grade along a line, and the most that it changes within two metres.
fn roughness(town: &Town, [from, to]: [Spot; 2]) -> [f64; 2] {
    let (from, to) = (DVec2::from(from), DVec2::from(to));
    let steps = 0..(from.distance(to) / 2.0) as u32;
    let heights_m = Vec::from_iter(steps.map(|step| town.top_m(from.move_towards(to, 2.0 * f64::from(step)).into())));
    let grades = Vec::from_iter(heights_m.array_windows().map(|[a, b]| (b - a) / 2.0));
    let changes = grades.array_windows().map(|[a, b]| (b - a).abs());
    [grades.iter().map(|grade| grade.abs()).fold(0.0, f64::max), changes.fold(0.0, f64::max)]
}

#[test]
fn an_interchange_has_its_layers_one_over_another_with_ramps_that_can_be_driven() {
    let mut map = Map::default();
    map.way(&[[-390.0, -390.0], [390.0, 390.0]], "highway=primary");
    for (layer, [x, z]) in [(1, [1.0, 0.0]), (2, [0.0, 1.0])] {
        let at = |along_m: f64| [x * along_m, z * along_m];
        map.way(&[at(-390.0), at(-60.0)], "highway=motorway");
        map.way(&[at(-60.0), at(60.0)], &format!("highway=motorway|bridge=yes|layer={layer}"));
        map.way(&[at(60.0), at(390.0)], "highway=motorway");
    }
    let town = map.bake();
    let upper_m = town.top_m([0.0, 0.0]);
    let lower_m = town.under_m([0.0, 0.0], upper_m - 1.5);
    assert!(upper_m - lower_m > 5.0 && lower_m > 5.0 && town.under_m([0.0, 0.0], lower_m - 1.5).abs() < 0.1);
    assert!(
        town.is_open([[-50.0, -50.0], [50.0, 50.0]], 2.0) && town.is_open([[-20.0, 0.0], [20.0, 0.0]], lower_m + 2.0)
    );
    let [grade, change] = roughness(&town, [[0.0, -380.0], [0.0, 380.0]]);
    assert!(grade < 0.1 && change < 0.08 && town.top_m([0.0, -380.0]).abs() < 0.1, "{grade}, {change}");
}

#[test]
fn a_tunnel_is_not_on_the_surface_and_a_building_leaves_the_road_under_it_open() {
    let mut map = Map::village();
    map.way(&[[-300.0, 200.0], [300.0, 200.0]], "highway=primary|tunnel=yes|layer=-1");
    map.way(&square([0.0, 200.0], 15.0), "building=yes|height=20|roof:shape=flat");
    for (z, tags) in [(-200.0, "|tunnel=building_passage"), (-300.0, "|covered=yes")] {
        map.way(&[[-100.0, z], [100.0, z]], &format!("highway=residential{tags}"));
        map.way(&square([0.0, z], 15.0), "building=yes|height=20|roof:shape=flat");
    }
    let town = map.bake();
    assert_eq!(town.survey.roads.to_string(), "4 read, 4 baked, 0 skipped");
    assert!(town.is_open([[-40.0, 200.0], [40.0, 200.0]], -4.5));
    town.assert_top([100.0, 200.0], 0.0);
    assert!(!town.is_open([[-40.0, 200.0], [40.0, 200.0]], 1.5));
    for z in [-200.0, -300.0] {
        assert!([-1.7, 1.7].into_iter().all(|lane_m| town.is_open([[-40.0, z + lane_m], [40.0, z + lane_m]], 1.5)));
        assert!(!town.is_open([[-40.0, z + 10.0], [40.0, z + 10.0]], 1.5));
        town.assert_top([0.0, z], 20.0);
    }
}

#[test]
fn on_rough_ground_a_road_is_smooth_and_every_tour_finishes() {
    let mut map = Map::village();
    map.way(&[[-390.0, 90.0], [-90.0, 90.0]], "highway=secondary");
    map.way(&[[90.0, 90.0], [390.0, 90.0]], "highway=secondary");
    let town = map.bake_on(|[x, z]| 300.0 + 0.1 * x + 9.0 * (x * 0.05).sin() * (z * 0.04).cos());
    let [grade, change] = roughness(&town, [[-380.0, 91.5], [380.0, 91.5]]);
    assert!((0.08..0.25).contains(&grade) && change < 0.1, "{grade}, {change}");
    for route in ["drive", "jet", "heli"] {
        let trace = record(&town.pack, route, &[]);
        let gone_m: f64 = trace.frames.array_windows().map(|[a, b]| a.position().distance(b.position())).sum();
        assert!(trace.mishaps() == (0, 0, 0) && gone_m > 500.0, "{route}: {:?} in {gone_m} m", trace.mishaps());
    }
}

/// Two divided roads that cross, so that four junctions lie 9 m apart, within a ring.
fn divided_crossing() -> Map {
    let (mut map, stops) = (Map::village(), [-300.0, -4.5, 4.5, 300.0]);
    map.ways.clear();
    for way in [-1.0, 1.0] {
        map.way(&stops.map(|along_m| [way * along_m, way * 4.5]), "highway=primary|oneway=yes");
        map.way(&stops.map(|along_m| [way * -4.5, way * along_m]), "highway=primary|oneway=yes");
        map.way(&stops.map(|along_m| [along_m, way * 300.0]), "highway=secondary");
        map.way(&stops.map(|along_m| [way * 300.0, along_m]), "highway=secondary");
    }
    map
}

#[test]
fn junctions_a_few_metres_apart_do_not_lock_and_one_way_roads_are_obeyed() {
    let mut town = divided_crossing().bake();
    let (traffic, mut last, mut crossings) = (&mut town.solid.life.traffic, BTreeMap::new(), [0; 10]);
    for step in 2..36_000 {
        traffic.step(step, [DVec2::ZERO].into_iter(), &[]);
        for car in traffic.cars_near(DVec2::ZERO, 1e3, 0.0).take_while(|_| step % 60 == 0) {
            let (spot, way) = (flat(car.position), flat(car.way));
            let before = last.insert(car.id, spot).unwrap_or(spot);
            assert!(before.distance(spot) < 30.0, "{car:?} was moved out of a gridlock");
            crossings[step as usize / 3600] += usize::from(before.length() < 25.0 && spot.length() >= 25.0);
            assert!(!(40.0..260.0).contains(&spot.length()) || way.perp_dot(spot) > 0.0, "{car:?} goes the wrong way");
        }
    }
    assert!(crossings.iter().all(|&cars| cars >= 10), "{crossings:?} cars crossed in each minute");
}

#[test]
fn traffic_keeps_to_the_side_that_the_roundabouts_or_else_the_country_shows() {
    let side_of = |xml: String| {
        let mut town = Town::of(xml.as_bytes(), None);
        town.solid.life.traffic.step(0, [DVec2::ZERO].into_iter(), &[]);
        // Of the village's block, the inside is to the right of a car that goes clockwise.
        let cars = town.solid.life.traffic.cars_near(DVec2::ZERO, 120.0, 0.0);
        let right = |spot: DVec2, way: DVec2| (spot.abs().max_element() < 90.0) == (spot.perp_dot(way) > 0.0);
        let rights = Vec::from_iter(cars.map(|car| right(flat(car.position), flat(car.way))));
        assert!(
            !rights.is_empty() && rights.iter().all(|&right| right == (town.survey.driving_side == DrivingSide::Right))
        );
        town.survey.driving_side
    };
    let mut map = Map::village();
    map.ways[0].1 = "highway=secondary".into();
    assert_eq!(side_of(map.xml()), DrivingSide::Right);
    // The same latitude in Japan, which shifts no node.
    assert_eq!(side_of(map.xml().replace("lon='5.", "lon='142.")), DrivingSide::Left);
    map.way(&square([250.0, 250.0], 15.0), "highway=tertiary|junction=roundabout");
    assert_eq!(side_of(map.xml()), DrivingSide::Left);
}

#[test]
fn the_jet_starts_on_a_runway_if_there_is_one_and_otherwise_in_the_air() {
    let mut map = Map::village();
    let start_of = |map: &Map| {
        let town = map.bake();
        let run = start(&town.pack, "vehicle = 'jet'\nstart = 'runway'\nstep = [{ wait_s = 1 }]", &[]);
        run.game.vehicle().pose.position
    };
    assert!(start_of(&map).y > 100.0);
    map.way(&[[-390.0, 300.0], [390.0, 300.0]], "aeroway=runway");
    let start = start_of(&map);
    assert!(start.y < 4.0 && (start.z - 300.0).abs() < 1.0, "{start}");
}

#[test]
fn the_pavements_of_a_tangle_of_streets_make_navmeshes_that_load() {
    let (mut map, mut rng) = (Map::default(), fastrand::Rng::with_seed(5));
    for _ in 0..120 {
        let mut spot = [rng.f64() * 500.0 - 250.0, rng.f64() * 500.0 - 250.0];
        let bends = [(); 8].map(|()| {
            spot = [spot[0] + rng.f64() * 20.0, spot[1] + rng.f64() * 30.0 - 15.0];
            spot
        });
        map.way(&bends, "highway=residential");
    }
    let pack = map.bake().pack;
    assert!(pack.entries(keyhole::pack::Layer::Nav).count() > 50);
    for (key, _) in pack.entries(keyhole::pack::Layer::Nav) {
        keyhole::sim::NavMesh::build(&keyhole::pack::Nav::decode(&pack.load(key).unwrap(), pack.format).unwrap())
            .unwrap();
    }
}

#[test]
fn no_trunk_stands_on_a_track_or_a_path_through_a_wood() {
    let mut map = Map::village();
    map.way(&[[-390.0, 150.0], [390.0, 150.0], [390.0, 390.0], [-390.0, 390.0], [-390.0, 150.0]], "natural=wood");
    let ways = [(200.0, "track"), (250.0, "path"), (300.0, "service"), (350.0, "track")];
    ways.iter().for_each(|&(z, kind)| _ = map.way(&[[-380.0, z], [380.0, z]], &format!("highway={kind}")));
    let town = map.bake();
    let is_clear =
        |z: f64| [-1.0, 0.0, 1.0].iter().all(|aside| town.is_open([[-370.0, z + aside], [370.0, z + aside]], 1.2));
    assert!(ways.iter().all(|way| is_clear(way.0)) && !is_clear(225.0));
}

#[test]
fn a_passage_that_meets_its_walls_aslant_is_as_wide_at_its_ends_as_within() {
    let (mut map, [near, far]) = (Map::village(), [[0.0, 200.0], [0.0, 213.0]]);
    map.way(&[[-30.0, 198.5], [30.0, 201.5], [30.0, 214.5], [-30.0, 211.5], [-30.0, 198.5]], "building=yes|height=15");
    map.way(&[[0.0, 150.0], near], "highway=residential|oneway=yes");
    map.way(&[near, far], "highway=residential|oneway=yes|tunnel=building_passage");
    map.way(&[far, [0.0, 260.0]], "highway=residential|oneway=yes");
    let town = map.bake();
    assert!([-1.0, 1.0].into_iter().all(|x| town.is_open([[x, 195.0], [x, 218.0]], 1.2)));
}

#[test]
fn no_car_is_parked_in_a_lane_at_a_bend_and_traffic_keeps_off_a_road_that_is_closed() {
    let mut map = Map::default();
    // A staircase of right angles, with runs of many lengths.
    for row in 0..6 {
        let corner = |step: u32| {
            [
                23.0 * f64::from(step.div_ceil(2)) - 380.0 + f64::from(row),
                f64::from(row * 110 + step / 2 % 2 * (31 + row)) - 380.0,
            ]
        };
        map.way(&Vec::from_iter((0..60).map(corner)), "highway=residential");
    }
    map.way(&[[-300.0, 350.0], [300.0, 350.0]], "highway=primary|access=no");
    map.way(&[[-300.0, 380.0], [300.0, 380.0]], "highway=primary|access=no|motor_vehicle=yes");
    let town = map.bake();
    let (lanes, mut parked) = (Vec::from_iter(town.solid.life.traffic.lanes().each()), 0);
    for (key, _) in town.pack.entries(keyhole::pack::Layer::Entities) {
        let buffer = town.pack.load(key).unwrap();
        let all = keyhole::pack::Entity::decode(&buffer).unwrap();
        for car in all.iter().filter(|entity| entity.kind() == Some(keyhole::pack::EntityKind::Car)) {
            let spot = town.pack.layout.anchor(key) + DVec2::new(car.position[0].into(), car.position[2].into());
            let way = keyhole::space::direction(car.heading.into());
            for lane in lanes.iter().filter(|lane| lane.way.dot(way).abs() < 0.5) {
                let [from, to] = [0.0, 1.0].map(|share| flat(town.solid.road_graph.lane(&lane.road, share)));
                assert!(keyhole::space::nearest_on_line(from, to, spot).distance(spot) > 4.5, "{spot}");
            }
            parked += 1;
        }
    }
    let is_open_at = |z: f64| lanes.iter().any(|lane| lane.access.open && (lane.start.z - z).abs() < 5.0);
    assert!(parked > 20 && !is_open_at(350.0) && is_open_at(380.0), "{parked}");
}
