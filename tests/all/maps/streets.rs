use super::*;
use keyhole::pack::{Layer, MeshData, Shading};

fn hillside_m([x, z]: Spot) -> f64 {
    300.0 + 0.08 * x + 0.17 * z
}

#[test]
fn on_a_hillside_a_street_is_level_across_with_a_kerb_and_walls_that_hold_the_slope() {
    let mut map = Map::default();
    map.way(&[[-390.0, -100.0], [-100.0, 3.0], [390.0, 3.0]], "highway=secondary");
    let town = map.bake_on(hillside_m);
    for x in (0..30).map(|step| f64::from(step) * 11.0) {
        let [left_m, right_m, pavement_m] = [0.0, 6.0, 7.5].map(|z| town.top_m([x, z]));
        assert!(
            (left_m - right_m).abs() < 0.06 && (0.1..0.2).contains(&(pavement_m - right_m)),
            "{left_m} {right_m} {pavement_m}"
        );
        assert!(town.top_m([x, 10.0]) > right_m + 0.6 && town.top_m([x, -4.0]) < left_m - 0.6);
        let [from, to] = [7.0, 12.0].map(|z| DVec3::new(x, right_m + 0.4, z));
        assert!(town.solid.clear_share(from, to, 0.05) < 0.45, "there is a wall behind the pavement at {x}");
    }
}

#[test]
fn along_a_sloping_street_every_shop_front_meets_the_pavement() {
    let mut map = Map::default();
    map.way(&[[-390.0, 3.0], [390.0, 3.0]], "highway=secondary");
    map.way(&[[2.0, 8.5], [62.0, 8.5], [62.0, 25.0], [2.0, 25.0], [2.0, 8.5]], "building=retail|building:levels=6");
    let town = map.bake_on(hillside_m);
    let key = Layer::Geometry.at(keyhole::space::Tile { x: 0, z: 0 });
    let (drawable, materials) =
        (town.pack.drawable(key, town.pack.load(key).unwrap()), town.pack.metadata().unwrap().materials);
    let mut tops = MeshData::triangles_of(&drawable.unwrap(), &materials).unwrap().vertices;
    let material = |own: &keyhole::pack::Vertex| materials[usize::from(own.shading.material)];
    tops.retain(|own| {
        own.position[2] < 8.45 && material(own).has_windows() && f64::from(own.shading.uv[1]) == Shading::UV_STEPS
    });
    assert!(tops.iter().filter(|top| top.shading.normal[2] < -100).count() >= 12, "{}", tops.len());
    for top in tops {
        let (sill_m, pavement_m) =
            (top.position[1] - material(&top).sizes[1], town.top_m([top.position[0].into(), 7.9]));
        assert!((f64::from(sill_m) - pavement_m).abs() < 0.45, "{sill_m} over {pavement_m}");
    }
}

#[test]
fn a_road_along_the_shore_leaves_the_water_where_the_map_has_it() {
    let mut map = Map::village();
    map.way(&[[-450.0, 215.0], [450.0, 170.0]], "natural=coastline");
    map.way(&[[-390.0, 205.0], [390.0, 166.0]], "highway=secondary");
    (0..12).for_each(|number| _ = map.way(&square([-330.0 + 60.0 * f64::from(number), 140.0], 22.0), "building=yes"));
    let town = map.bake();
    for x in (-30..30).map(|step| f64::from(step) * 9.7) {
        let shore = 192.5 - x / 20.0;
        assert!(!town.is_water([x, shore - 1.0]) && town.is_water([x, shore + 1.5]), "at {x}");
    }
}
