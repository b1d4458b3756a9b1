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
