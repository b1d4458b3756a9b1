use super::*;

const FLAT: &str = "building=yes|roof:shape=flat";

#[test]
fn heights_are_read_as_people_write_them_and_an_odd_tag_stops_nothing() {
    let (mut map, at) = (Map::village(), |number: usize| [-300.0 + 50.0 * number as f64, -200.0]);
    let known = [("12 m", 12.0), ("12,5", 12.5), ("40'", 12.19), ("40 ft", 12.19), ("3;4", 4.0), ("111", 111.0)];
    let odd = ["0", "tall", "-4", "1e99", "NaN|building:levels=many|roof:height=∞|building:colour=#zz|layer=up"];
    for (number, text) in known.iter().map(|own| own.0).chain(odd).enumerate() {
        map.way(&square(at(number), 10.0), &format!("{FLAT}|height={text}"));
    }
    let town = map.bake();
    known.iter().enumerate().for_each(|(number, own)| town.assert_top(at(number), own.1));
    assert!((0..odd.len()).all(|number| (2.5..30.0).contains(&town.top_m(at(known.len() + number)))));
    // Its walls are within a quarter of a metre of their place.
    let [x, z] = at(5);
    [[x + 9.75, z + 9.75], [x - 9.75, z - 9.75]].into_iter().for_each(|spot| town.assert_top(spot, 111.0));
    [[x + 10.25, z], [x, z - 10.25]].into_iter().for_each(|spot| town.assert_top(spot, 0.0));
}

#[test]
fn an_outline_is_not_drawn_through_its_parts_and_one_small_part_does_not_lose_the_rest() {
    let mut map = Map::village();
    map.way(
        &[[-220.0, -20.0], [-180.0, -20.0], [-180.0, 0.0], [-220.0, 0.0], [-220.0, -20.0]],
        &format!("{FLAT}|height=60"),
    );
    map.way(&square([-210.0, -10.0], 10.0), "building:part=yes|height=60");
    map.way(&square([-190.0, -10.0], 10.0), "building:part=yes|height=12");
    map.way(&square([200.0, 0.0], 20.0), &format!("{FLAT}|height=15"));
    map.way(&square([210.0, 10.0], 3.0), "building:part=yes|height=40");
    let town = map.bake();
    for (spot, top_m) in
        [([-210.0, -10.0], 60.0), ([-190.0, -10.0], 12.0), ([190.0, -10.0], 15.0), ([210.0, 10.0], 40.0)]
    {
        town.assert_top(spot, top_m);
    }
}

#[test]
fn a_ring_is_joined_from_ways_in_any_order_and_direction_and_keeps_its_courtyard() {
    let (mut map, mut rng) = (Map::village(), fastrand::Rng::with_seed(1));
    let middles = Vec::from_iter((0..8).map(|number| [-315.0 + 90.0 * f64::from(number), 200.0]));
    for &middle in &middles {
        let mut members = Vec::new();
        for (half_m, role) in [(30.0, "outer"), (12.0, "inner")] {
            for &[from, to] in square(middle, half_m).array_windows() {
                members.push((map.way(&if rng.bool() { [from, to] } else { [to, from] }, ""), role));
            }
        }
        rng.shuffle(&mut members);
        map.multipolygon(&members, &format!("{FLAT}|height=20"));
    }
    let town = map.bake();
    for [x, z] in middles {
        town.assert_top([x, z], 0.0);
        square([x, z], 21.0).into_iter().for_each(|spot| town.assert_top(spot, 20.0));
    }
}

#[test]
fn what_the_extract_has_cut_is_left_out_and_counted() {
    let mut map = Map::village();
    let half = map.way(&square([200.0, 0.0], 20.0)[..3], "");
    map.multipolygon(&[(half, "outer"), (900, "outer")], FLAT);
    let whole = map.way(&square([-200.0, 0.0], 20.0), "");
    map.multipolygon(&[(whole, "outer"), (901, "inner")], &format!("{FLAT}|height=9"));
    let holed = map.way(&square([0.0, 200.0], 20.0), FLAT);
    map.ways[holed - 1].0[2] = 902;
    let road =
        map.way(&[[-300.0, 300.0], [-100.0, 300.0], [0.0, 300.0], [100.0, 300.0], [300.0, 300.0]], "highway=primary");
    map.ways[road - 1].0[2] = 903;
    let town = map.bake();
    assert_eq!(town.survey.buildings.to_string(), "4 read, 2 baked, 2 skipped (2 with missing nodes or members)");
    for (spot, top_m) in [([210.0, -10.0], 0.0), ([-10.0, 190.0], 0.0), ([-200.0, 0.0], 9.0)] {
        town.assert_top(spot, top_m);
    }
    // No road is made up across the gap.
    let metadata = town.pack.metadata().unwrap();
    let ends = metadata.roads.iter().map(|road| metadata.ends(&road)).filter(|ends| ends[0].z > 290.0);
    assert!((ends.map(|[from, to]| from.distance(to)).sum::<f64>() - 400.0).abs() < 1.0);
}

#[test]
fn on_a_slope_no_building_floats_or_sinks() {
    let mut map = Map::village();
    map.way(&square([0.0, -250.0], 20.0), &format!("{FLAT}|height=25"));
    map.way(&square([0.0, 250.0], 20.0), "building=shed|building:levels=1");
    let town = map.bake_on(|[x, _]| 400.0 + 0.3 * x);
    for z in [-250.0, 250.0] {
        let [low_m, high_m] = [-20.5, 20.5].map(|x| town.top_m([x, z]));
        assert!(high_m - low_m > 10.0, "it is a slope");
        let skims = DVec3::new(-20.5, low_m + 0.1, z);
        assert!(
            town.solid.clear_share(skims, skims + DVec3::new(1.0, 0.3, 0.0), 0.02) < 0.55,
            "its wall meets the ground"
        );
        assert!(town.top_m([19.0, z]) > high_m + 1.0, "it shows on the uphill side");
    }
    assert!((town.top_m([0.0, -250.0]) - town.top_m([-20.5, -250.0]) - 25.0).abs() < 1.0);
}

#[test]
fn roofs_have_the_shapes_that_they_are_tagged_with() {
    let (mut map, shapes) = (Map::village(), ["gabled", "hipped", "pyramidal", "dome", "skillion"]);
    let at = |number: usize, [x, z]: Spot| [-200.0 + 80.0 * number as f64 + x, 200.0 + z];
    for (number, shape) in shapes.into_iter().enumerate() {
        let ring = square([0.0, 0.0], 1.0).map(|[x, z]| at(number, [x * 20.0, z * 8.0]));
        map.way(&ring, &format!("building=yes|height=16|roof:height=6|roof:shape={shape}|roof:direction=S"));
    }
    let town = map.bake();
    // In the middle, at the end of the ridge, and by the southern eaves.
    let is_high = |number| [[0.0, 0.0], [19.5, 0.0], [0.0, 7.9]].map(|spot| town.top_m(at(number, spot)) > 14.5);
    assert_eq!(is_high(0), [true, true, false]);
    assert!((1..4).all(|number| is_high(number) == [true, false, false]));
    assert!(town.top_m(at(4, [0.0, -7.9])) > 15.5 && town.top_m(at(4, [0.0, 7.9])) < 10.5);
}

/// A row of buildings with these tags, and where each is.
fn row_of(all: &[&str]) -> (Map, Vec<Spot>) {
    let (mut map, spots) = (Map::village(), Vec::from_iter((0..all.len()).map(|n| [50.0 * n as f64 - 350.0, 250.0])));
    spots.iter().zip(all).for_each(|(&spot, tags)| _ = map.way(&square(spot, 8.0), tags));
    (map, spots)
}

#[test]
fn nothing_stands_above_ground_of_what_lies_under_it() {
    let under = [
        "building=train_station|tunnel=yes|layer=-2",
        "building=railway|layer=-2|covered=yes",
        "building=parking|building:levels=0|building:levels:underground=2",
        "building=yes|amenity=parking|parking=underground",
        "building=yes|location=underground|height=5",
        "building:part=yes|level=-1;-2",
        "building=yes|level=-2--1",
        "building=underground",
        "building=commercial|parking=underground|layer=-1|height=3",
        "building=yes|building:levels=0|building:min_level=-2",
    ];
    let above = [
        "building=yes|layer=-1",
        "building=yes|tunnel=yes|building:levels=5|height=18",
        "building=apartments|parking=underground",
        "building=yes|building:levels:underground=2",
    ];
    let (map, spots) = row_of(&[&under[..], &above].concat());
    let town = map.bake();
    let stands = Vec::from_iter(spots.iter().map(|&spot| town.top_m(spot) > 0.3));
    assert_eq!(stands, [&[false; 10][..], &[true; 4]].concat());
}

#[test]
fn a_shelter_is_open_below_whether_it_is_a_building_or_a_part() {
    let (mut map, spots) = row_of(&[
        "building=roof|height=6",
        "building:part=roof|height=6",
        "building=roof|height=6",
        "building=carport|height=6",
        "building=yes|amenity=shelter|wall=no|height=6|roof:shape=flat",
    ]);
    map.way(&square(spots[2], 8.0), "building:part=yes|height=6|roof:shape=flat");
    map.way(&square([0.0, -250.0], 20.0), "building=yes|height=12|roof:shape=flat");
    map.way(
        &[[-20.0, -240.0], [20.0, -240.0], [20.0, -230.0], [-20.0, -230.0], [-20.0, -240.0]],
        "building:part=roof|height=6",
    );
    let town = map.bake();
    for [x, z] in spots.into_iter().chain([[0.0, -235.0]]) {
        town.assert_top([x, z], 6.0);
        assert!(
            [1.2, 4.5].iter().all(|&y| town.is_open([[x - 9.0, z], [x + 9.0, z]], y))
                && town.under_m([x, z], 5.4) < 0.1,
            "{x}"
        );
    }
    assert!(!town.is_open([[-30.0, -260.0], [30.0, -260.0]], 1.2));
}

#[test]
fn a_building_stands_under_the_parts_that_are_its_roof() {
    let (mut map, spots) =
        row_of(&["building=apartments|height=20", "building=house|height=7", "building=yes|height=20"]);
    for ([x, z], (height_m, sides)) in spots.iter().copied().zip([(20, 2), (7, 2), (20, 1)]) {
        for side in [-4.0, 4.0].into_iter().take(sides) {
            let half = square([0.0, 0.0], 1.0).map(|corner| [x + side + corner[0] * 4.0, z + corner[1] * 8.0]);
            map.way(&half, &format!("building:part=roof|height={height_m}|roof:shape=gabled|roof:height=3"));
        }
    }
    let town = map.bake();
    for [x, z] in spots {
        assert!(!town.is_open([[x - 4.0, z - 12.0], [x - 4.0, z + 12.0]], 1.2), "{x}");
    }
}

#[test]
fn a_roof_falls_the_way_that_its_direction_says_however_that_is_written() {
    let ways = [
        ("SSW", [0.0, 1.0]),
        ("WSW", [-1.0, 0.0]),
        ("ene", [1.0, 0.0]),
        ("south-south-east", [0.0, 1.0]),
        ("270°", [-1.0, 0.0]),
    ];
    let tags =
        ways.map(|way| format!("building=yes|height=10|roof:shape=skillion|roof:height=4|roof:direction={}", way.0));
    let (map, spots) = row_of(&tags.each_ref().map(String::as_str));
    let town = map.bake();
    for ([x, z], (name, [east, south])) in spots.into_iter().zip(ways) {
        let fall_m = town.top_m([x - 6.0 * east, z - 6.0 * south]) - town.top_m([x + 6.0 * east, z + 6.0 * south]);
        assert!((fall_m - 3.0).abs() < 0.2, "{name}: {fall_m}");
    }
}
