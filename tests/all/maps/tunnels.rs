use super::*;
use keyhole::pack::Layer;
use keyhole::space::{Bounds, lifted};
use keyhole::stream::{Horizon, Sighting, Tunnel, Tunnels, Visibility};

/// A road from west to east, whose middle is a tunnel that bends under a house. Another crosses just inside its west mouth.
fn underpass() -> Map {
    let mut map = Map::default();
    map.way(&[[-390.0, 0.0], [-200.0, 0.0]], "highway=primary");
    map.way(
        &[[-200.0, 0.0], [-60.0, 0.0], [0.0, 25.0], [60.0, 0.0], [200.0, 0.0]],
        "highway=primary|tunnel=yes|layer=-1",
    );
    map.way(&[[200.0, 0.0], [390.0, 0.0]], "highway=primary");
    map.way(&[[-188.0, -200.0], [-188.0, 200.0]], "highway=secondary");
    map.way(&square([-100.0, 0.0], 12.0), "building=yes|height=20|roof:shape=flat");
    map
}

fn drive_east(town: &Town, changes: &[&str]) -> Trace {
    let y = town.top_m([-370.0, 1.7]);
    let route = format!("vehicle = 'car'\nstart = [-370, {y}, 1.7]\nheading_deg = 90\nstep = [{{ autopilot_s = 42 }}]");
    record(&town.pack, &route, &[&["life.traffic=false"], changes].concat())
}

#[test]
fn a_car_drives_through_a_tunnel_below_the_seas_level_and_the_road_over_it_stays_level() {
    let town = underpass().bake();
    (-20..20).for_each(|z| town.assert_top([-188.0, f64::from(z)], 0.0));
    assert!(town.top_m([-205.0, 0.0]) < -4.0, "a cutting leads down to it");
    town.assert_top([-100.0, 0.0], 20.0);
    let trace = drive_east(&town, &[]);
    assert!(trace.mishaps() == (0, 0, 0) && trace.max("x") > 250.0, "{:?} to {}", trace.mishaps(), trace.max("x"));
    assert!(trace.frames.iter().filter(|frame| frame.get("x").abs() < 100.0).all(|frame| frame.get("y") < -4.0));
    // A place on the earth is on the ground, and not in the tunnel under it.
    let ([lat, lon], hill) = (degrees([100.0, 0.0]), underpass().bake_on(hill_m));
    let run = start(
        &hill.pack,
        &format!("vehicle = 'heli'\nstart = {{ lat = {lat}, lon = {lon} }}\nstep = [{{ wait_s = 1 }}]"),
        &[],
    );
    assert!(run.game.vehicle().pose.position.y > hill.top_m([100.0, 0.0]) - 0.5);
}

fn hill_m([x, _]: Spot) -> f64 {
    300.0 + 40.0 * (1.0 - (x / 200.0).powi(2)).max(0.0)
}

#[test]
fn a_tunnel_runs_under_a_hill_and_little_is_held_while_in_it() {
    let mut map = underpass();
    for number in 0..400 {
        let spot = [number % 20, number / 20].map(|step| f64::from(step) * 39.0 - 370.0);
        if (spot[1] - 10.0).abs() > 40.0 && (spot[0] + 188.0).abs() > 20.0 {
            map.way(&square(spot, 9.0), "building=apartments|height=14");
        }
    }
    let town = map.bake_on(hill_m);
    let with = drive_east(&town, &[]);
    let within =
        |trace: &Trace| Vec::from_iter((0..trace.frames.len()).filter(|&at| trace.frames[at].get("x").abs() < 40.0));
    assert!(with.mishaps() == (0, 0, 0) && with.max("x") > 250.0, "{:?} to {}", with.mishaps(), with.max("x"));
    assert!(within(&with).iter().all(|&at| with.frames[at].get("y") < town.top_m([0.0, 25.0]) - 20.0));

    let eye = [0.0, with.frames[within(&with)[within(&with).len() / 2]].get("y") + 1.5, 23.0];
    let steps = format!("{{ look = {{ heading_deg = 110 }} }}, {{ to = {eye:?}, speed_m_s = 1 }}, {{ wait_s = 3 }}");
    let [seeing, blind] = ["stream.visibility=true", "stream.visibility=false"].map(|change| {
        let mut run = start(&town.pack, &format!("start = {eye:?}\nstep = [{steps}]"), &[change]);
        play(&mut run, 2.5, |_| ());
        let (streamer, source) = (run.game.streamer(), run.game.report().main_source);
        let cells = town.pack.entries(Layer::Geometry).map(|(key, _)| streamer.sighting(source, key));
        cells.filter(|own| matches!(own, Some(Sighting::Seen | Sighting::Around))).count()
    });
    assert!(seeing > 0 && seeing * 3 < blind, "{seeing} of {blind}");
    assert!(within(&with).iter().all(|&at| with.frames[at].maybe("detail_missing").is_none()));
}

#[test]
fn a_tunnel_that_leads_nowhere_or_would_block_a_road_is_left_out_and_counted() {
    let mut map = Map::village();
    map.way(&[[90.0, 90.0], [300.0, 90.0]], "highway=secondary|tunnel=yes");
    map.way(&[[-90.0, 90.0], [-300.0, 90.0]], "highway=service|tunnel=yes");
    // To pass under one street it needs a cutting, which another would fall into.
    map.way(&[[-300.0, -225.0], [-100.0, -225.0]], "highway=secondary");
    [-115.0, -88.0].into_iter().for_each(|x| _ = map.way(&[[x, -350.0], [x, -150.0]], "highway=secondary"));
    map.way(&[[-100.0, -225.0], [100.0, -225.0]], "highway=secondary|tunnel=yes");
    map.way(&[[100.0, -225.0], [300.0, -225.0]], "highway=secondary");
    let town = map.bake();
    let counted = "8 read, 5 baked, 3 skipped (1 in tunnels that do not fit, 1 in tunnels that lead nowhere, 1 in tunnels with no traffic)";
    assert_eq!(town.survey.roads.to_string(), counted);
    assert!(town.pack.metadata().unwrap().sunken_roads.is_empty());
}

#[test]
fn from_a_tunnel_only_its_own_cells_and_a_wedge_past_its_mouth_are_seen() {
    let points =
        [[0.0, 0.0], [100.0, 0.0], [200.0, 0.0], [260.0, 60.0], [260.0, 160.0]].map(|spot| lifted(spot.into(), 0.0));
    let piece = |number: usize| Tunnel {
        ends: [points[number], points[number + 1]],
        half_width_m: 4.0,
        height_m: 4.6,
        mouths: [number == 0, number == 3],
    };
    let nothing = keyhole::pack::blank_occluders(keyhole::space::Rect::around(DVec2::ZERO, DVec2::splat(512.0)), 4.0);
    let mut tunnels = Tunnels::new(Horizon::new(Arc::new(nothing)), (0..4).map(piece).collect());
    let mut seen_from = |eye: [f64; 3], places: [[f64; 3]; 6]| {
        tunnels.look_from(eye.into());
        places.map(|place| tunnels.sees(&Bounds::around(place.into(), 2.0)))
    };
    let places = [
        [190.0, 2.0, 0.0],
        [-300.0, 2.0, 5.0],
        [-300.0, 2.0, 90.0],
        [120.0, 30.0, 0.0],
        [260.0, 2.0, 140.0],
        [260.0, 2.0, 400.0],
    ];
    assert_eq!(seen_from([110.0, 2.0, 0.0], places), [true, true, false, false, false, false]);
    assert_eq!(seen_from([260.0, 2.0, 100.0], places), [false, false, false, false, true, true]);
    assert_eq!(seen_from([110.0, 20.0, 0.0], places), [true; 6]);
}

/// Of the places every 2 m along the open lanes that are below the ground: how many there are, and those that have no floor
/// or no room for a car.
fn obstructions(town: &Town) -> (usize, Vec<DVec3>) {
    let metadata = town.pack.metadata().unwrap();
    let lanes = town.solid.life.traffic.lanes().each().filter(|lane| lane.access.open);
    let places = lanes.flat_map(|lane| {
        (0..(lane.length_m / 2.0) as u32).map(move |step| {
            (lane.start.move_towards(lane.end, 2.0 * f64::from(step)), (lane.end - lane.start).normalize())
        })
    });
    let sunken = Vec::from_iter(
        places.filter(|(at, _)| metadata.sunken_roads.iter().any(|road| road.is_covered && road.holds(*at))),
    );
    let is_obstructed = |&(at, way): &(DVec3, DVec3)| {
        let Some(floor_m) = town.solid.surface_m(at) else { return true };
        let middle = at.with_y(floor_m + 1.5);
        town.solid.clear_share(middle, middle + way * 2.0, 0.8) < 1.0
    };
    (sunken.len(), sunken.into_iter().filter(is_obstructed).map(|place| place.0).collect())
}

#[test]
fn in_a_tangle_of_roads_and_tunnels_every_lane_below_the_ground_has_a_floor_and_is_clear() {
    let mut checked = 0;
    for seed in 0..3 {
        let (mut map, mut rng) = (Map::default(), fastrand::Rng::with_seed(seed));
        let corners = [(); 36].map(|()| [rng.f64() * 70.0, rng.f64() * 70.0]);
        let corner =
            |x: usize, z: usize| [0, 1].map(|axis| [x, z][axis] as f64 * 130.0 - 360.0 + corners[z * 6 + x][axis]);
        for (x, z) in (0..25).map(|number| (number % 5, number / 5)) {
            for to in [corner(x + 1, z), corner(x, z + 1)] {
                map.way(
                    &[corner(x, z), to],
                    ["highway=secondary", "highway=secondary|tunnel=yes"][usize::from(rng.f64() < 0.3)],
                );
            }
            if x < 4 && rng.f64() < 0.2 {
                map.way(&[corner(x, z), corner(x + 2, z + 1)], "highway=primary|tunnel=yes|layer=-2");
            }
        }
        let town = map.bake_on(|[x, z]| 300.0 + seed as f64 * 9.0 * (x * 0.01).sin() * (z * 0.013).cos());
        let (count, obstructed) = obstructions(&town);
        assert!(obstructed.is_empty(), "seed {seed}: {obstructed:.0?}");
        checked += count;
    }
    assert!(checked > 2000, "{checked}");
}

#[test]
fn a_map_whose_only_roads_are_tunnels_that_lead_nowhere_still_has_somewhere_to_start() {
    let mut map = Map::village();
    map.ways[0].1 = "highway=primary|tunnel=yes".into();
    assert!(map.bake().pack.metadata().unwrap().place("downtown").unwrap().position.y > -0.1);
}
