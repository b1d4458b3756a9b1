use super::*;

/// Every 40 m within the map's bounds.
fn spots() -> impl Iterator<Item = Spot> {
    (0..400).map(|number| [number % 20, number / 20].map(|step| f64::from(step) * 40.0 - 380.0))
}

#[test]
fn a_coastline_that_is_open_at_the_edge_has_the_sea_on_its_right_and_nowhere_else() {
    // A bay in the south, in pieces and out of order; then the same with ends that stop short of the bounds.
    for end_m in [450.0, 330.0] {
        let mut map = Map::village();
        map.way(&[[0.0, 160.0], [end_m, 260.0]], "natural=coastline");
        map.way(&[[-end_m, 260.0], [-100.0, 160.0], [0.0, 160.0]], "natural=coastline");
        map.way(&[[0.0, 300.0], [0.0, 380.0], [80.0, 380.0], [80.0, 300.0], [0.0, 300.0]], "natural=coastline");
        let town = map.bake();
        assert!(spots().filter(|spot| spot[1] < 150.0).all(|spot| !town.is_water(spot)), "the land is dry");
        let sea = |&[x, z]: &Spot| z > 310.0 && !(-20.0..100.0).contains(&x);
        assert!(spots().filter(sea).all(|spot| town.is_water(spot)) && town.is_water([-50.0, 200.0]));
        assert!(!town.is_water([40.0, 340.0]), "an island stands in it");
    }
}

#[test]
fn a_river_whose_banks_are_cut_off_leaves_no_wedge_across_the_town() {
    let mut map = Map::village();
    (0..12).for_each(|number| _ = map.way(&square([-330.0 + 60.0 * f64::from(number), -150.0], 8.0), "building=yes"));
    // Its two banks bend round the town, and the ways that would close it are not in the file.
    let bank = |out_m: f64| [[-450.0, 150.0 + out_m], [150.0 + out_m, 150.0 + out_m], [450.0, -50.0 + 1.5 * out_m]];
    let banks = [0.0, 70.0].map(|out_m| (map.way(&bank(out_m), ""), "outer"));
    map.multipolygon(&[banks[0], (900, "outer"), banks[1], (901, "outer")], "natural=water|water=river");
    // Of this lake there is only a scrap of shore.
    let scrap = map.way(&[[-380.0, -300.0], [0.0, -380.0], [380.0, -300.0]], "");
    map.multipolygon(&[(scrap, "outer"), (902, "outer")], "natural=water");
    let town = map.bake();
    assert!(town.is_water([-200.0, 185.0]) && town.is_water([100.0, 185.0]));
    assert!(
        spots()
            .filter(|&[x, z]| (-290.0..130.0).contains(&z) && x < 130.0 || z > 240.0)
            .all(|spot| !town.is_water(spot))
    );
}

#[test]
fn a_lake_keeps_its_island_and_a_bridge_over_it_stays_dry() {
    let mut map = Map::village();
    let rings =
        [(120.0, "outer"), (30.0, "inner")].map(|(half_m, role)| (map.way(&square([240.0, 240.0], half_m), ""), role));
    map.multipolygon(&rings, "natural=water");
    map.way(&[[90.0, 90.0], [100.0, 160.0]], "highway=tertiary");
    map.way(&[[100.0, 160.0], [380.0, 160.0]], "highway=tertiary|bridge=yes|layer=1");
    let town = map.bake();
    assert!(town.is_water([240.0, 320.0]) && !town.is_water([240.0, 240.0]));
    assert!(town.top_m([240.0, 160.0]) > 1.0 && town.under_m([255.0, 162.5], 0.0) < SEA_LEVEL_M);
}

#[test]
fn water_that_is_seldom_there_or_is_covered_is_dry_ground() {
    let kinds = [
        ("landuse=basin|basin=detention", false),
        ("landuse=basin|basin=infiltration", false),
        ("natural=water|intermittent=yes", false),
        ("natural=water|seasonal=spring", false),
        ("landuse=reservoir|covered=yes", false),
        ("landuse=basin|basin=retention", true),
        ("natural=water|intermittent=no", true),
    ];
    let (mut map, middle) = (Map::village(), |number: usize| [110.0 * number as f64 - 330.0, -250.0]);
    kinds.iter().enumerate().for_each(|(number, kind)| _ = map.way(&square(middle(number), 40.0), kind.0));
    let town = map.bake();
    kinds.iter().enumerate().for_each(|(number, kind)| assert_eq!(town.is_water(middle(number)), kind.1, "{}", kind.0));
}

#[test]
#[ignore = "needs an adapter"]
fn the_middle_of_a_wide_lake_is_drawn_as_water_where_there_is_no_coast() {
    let mut map = Map::village();
    map.way(&square([0.0, -250.0], 140.0), "natural=water");
    let (town, device) = (map.bake(), crate::pixels::device());
    for height_m in [60.0, 1500.0] {
        let picture = crate::pixels::still(&town.pack, &device, DVec3::new(0.0, height_m, -250.0), [0.0, -89.0], &[]);
        let [red, green, blue] = picture.pixels[180 * 640 + 330];
        assert!(blue > green && green > red, "{:?} from {height_m} m", [red, green, blue]);
    }
}

#[test]
fn a_pier_is_a_deck_that_a_car_can_drive_out_on_wherever_the_shore_lies() {
    for (shore_m, is_line) in [(200.0, false), (209.0, true)] {
        let mut map = Map::village();
        map.way(&[[-450.0, shore_m], [450.0, shore_m]], "natural=coastline");
        match is_line {
            true => map.way(&[[200.0, shore_m], [200.0, 380.0]], "man_made=pier|width=30"),
            false => map.way(&square([200.0, shore_m + 90.0], 90.0), "man_made=pier|area=yes"),
        };
        map.way(&square([200.0, 365.0], 10.0), "building=yes|height=8|roof:shape=flat");
        let town = map.bake();
        town.assert_top([200.0, 365.0], 8.0);
        assert!(town.is_water([50.0, 300.0]) && town.is_open([[150.0, 365.0], [250.0, 365.0]], -3.0));
        let route = "vehicle = 'car'\nstart = [200, 0, 150]\nheading_deg = 180\nstep = [{ controls = { throttle = 0.4 }, for_s = 30 }]";
        let mut run = start(&town.pack, route, &[]);
        while run.game.vehicle().pose.position.z < 330.0 {
            run.frame(false).unwrap();
            let car = run.game.vehicle();
            assert!(
                !run.is_done() && car.hardest_hit_m_s < 1.0 && (0.0..1.2).contains(&car.pose.position.y),
                "{}",
                car.pose.position
            );
        }
    }
}
