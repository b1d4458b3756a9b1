use super::*;
use keyhole::space::flat;
use std::collections::{BTreeMap, BTreeSet};

/// Where each car is, twice a second for five minutes. No two may touch, and none may be moved out of a gridlock.
fn paths(town: &mut Town) -> BTreeMap<u64, Vec<DVec2>> {
    let (traffic, mut paths) = (&mut town.solid.life.traffic, BTreeMap::<_, Vec<DVec2>>::new());
    for step in 2..18_000 {
        traffic.step(step, [DVec2::ZERO].into_iter(), &[]);
        let cars =
            Vec::from_iter((step % 30 == 0).then(|| traffic.cars_near(DVec2::ZERO, 1e3, 0.0)).into_iter().flatten());
        for (number, car) in cars.iter().enumerate() {
            let (path, spot) = (paths.entry(car.id).or_default(), flat(car.position));
            assert!(path.last().is_none_or(|before| before.distance(spot) < 30.0), "{car:?} was moved");
            assert!(
                cars[..number].iter().all(|other| other.position.distance(car.position) > 1.8),
                "{car:?} at step {step}"
            );
            path.push(spot);
        }
    }
    paths
}

/// Two roads that cross in the middle of a ring. Returns the ways of the arms, clockwise from the north.
fn crossroads(map: &mut Map, tags: &str) -> [usize; 4] {
    let ends = [[0.0, -300.0], [300.0, 0.0], [0.0, 300.0], [-300.0, 0.0]];
    let corners = [[300.0, -300.0], [300.0, 300.0], [-300.0, 300.0], [-300.0, -300.0]];
    (0..4).for_each(|arm| _ = map.way(&[ends[arm], corners[arm], ends[(arm + 1) % 4]], "highway=secondary"));
    ends.map(|end| map.way(&[end, [0.0, 0.0]], tags))
}

#[test]
fn traffic_uses_every_lane_and_merges_where_one_ends() {
    let mut map = Map::default();
    let [.., west] = crossroads(&mut map, "highway=primary|lanes=6");
    map.ways[west - 1].1 = "highway=primary|lanes=4".into();
    let paths = paths(&mut map.bake());
    let in_the_east = paths.values().flatten().filter(|spot| (60.0..240.0).contains(&spot.x) && spot.y.abs() < 20.0);
    let lanes = BTreeSet::from_iter(in_the_east.map(|spot| (spot.y * 10.0).round() as i32));
    assert_eq!(Vec::from_iter(lanes), [-80, -48, -16, 16, 48, 80]);
}

#[test]
fn traffic_keeps_to_turn_restrictions_unless_they_spare_cars() {
    let turns = |restrictions: &[(usize, usize, &str)]| {
        let mut map = Map::default();
        let (arms, via) = (crossroads(&mut map, "highway=primary"), map.node([0.0, 0.0]));
        for (id, &(from, to, tags)) in restrictions.iter().enumerate() {
            let members = [("way", arms[from], "from"), ("node", via, "via"), ("way", arms[to], "to")];
            let members = members.map(|(kind, id, role)| format!("<member type='{kind}' ref='{id}' role='{role}'/>"));
            let tags = xml_tags(&format!("type=restriction|{tags}"));
            _ = writeln!(map.relations, "<relation id='{id}'>{}{tags}</relation>", members.concat());
        }
        let arm_of =
            |spot: &DVec2| (keyhole::space::heading_of(*spot).to_degrees() / 90.0).round().rem_euclid(4.0) as usize;
        let mut turns = BTreeSet::new();
        for path in paths(&mut map.bake()).values() {
            for visit in
                path.split(|spot| spot.length() > 60.0).filter(|visit| visit.iter().any(|spot| spot.length() < 10.0))
            {
                let ends = [visit[0], visit[visit.len() - 1]];
                turns.extend(ends.iter().all(|end| end.length() > 40.0).then(|| ends.each_ref().map(arm_of)));
            }
        }
        turns
    };
    let made = turns(&[
        (0, 1, "restriction=no_left_turn"),
        (1, 3, "restriction=only_straight_on"),
        (2, 1, "restriction=no_right_turn|except=bicycle;motorcar"),
    ]);
    let lawful = [[0, 2], [0, 3], [1, 3], [2, 0], [2, 1], [2, 3], [3, 0], [3, 1], [3, 2]];
    assert_eq!(Vec::from_iter(made), lawful);
}

#[test]
fn a_small_roundabout_whose_ring_is_split_between_its_arms_is_one_junction() {
    let mut map = Map::default();
    let ring = |step: usize| (keyhole::space::direction(-(step as f64 % 12.0) * 30_f64.to_radians()) * 9.0).into();
    let arms = crossroads(&mut map, "highway=primary|lanes=4");
    for (arm, way) in arms.into_iter().enumerate() {
        map.ways[way - 1].0[1] = map.node(ring(12 - 3 * arm));
    }
    map.ways[arms[2] - 1].1.clear();
    for steps in [[0, 1, 2, 3], [3, 4, 5, 6], [6, 7, 8, 9], [9, 10, 11, 12]] {
        map.way(&steps.map(ring), "highway=primary|junction=roundabout");
    }
    let town = map.bake();
    assert_eq!(town.pack.metadata().unwrap().nodes.iter().filter(|node| node.length() < 12.0).count(), 1);
}
