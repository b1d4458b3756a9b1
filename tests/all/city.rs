//! What must be true of any baked city, checked on the pack itself.

use crate::support::*;
use keyhole::glam::{DVec2, DVec3, Vec3};
use keyhole::pack::{Collision, Instance, Layer, Pack, Recipe, RoadKind};
use keyhole::space::{Key, Tile, direction, lifted};
use keyhole::text::mib;
use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;

fn cities() -> impl Iterator<Item = Arc<Pack>> {
    SEEDS.into_iter().map(small_city).chain(std::iter::once_with(default_city))
}

#[test]
fn a_recipe_gives_the_same_bytes_with_any_number_of_threads() {
    let folder = tempfile::tempdir().unwrap();
    let [one, five] = [1, 5].map(|threads| {
        let (path, pool) =
            (folder.path().join("city.pack"), rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
        pool.install(|| {
            keyhole::cli::bake_file(&Recipe { size_km: 1.5, ..Recipe::default() }, &path, |_, _| {
                ControlFlow::Continue(())
            })
        })
        .unwrap();
        std::fs::read(path).unwrap()
    });
    assert!(one == five && one == std::fs::read(&small_city(7).name).unwrap());
    assert_ne!(small_city(1).content_hash, small_city(7).content_hash);
}

#[test]
fn the_default_citys_pack_and_skyline_are_small() {
    let city = default_city();
    let decoded = |layers: &[Layer]| {
        mib(layers.iter().flat_map(|&layer| city.entries(layer)).map(|(_, entry)| entry.bytes).sum())
    };
    assert!(decoded(&[Layer::Skyline]) <= 8.0 && mib(std::fs::metadata(&city.name).unwrap().len()) <= 120.0);
    assert_eq!([Layer::Geometry, Layer::Collision].map(|layer| city.entries(layer).count()), [9216; 2]);
}

#[test]
fn the_road_graph_is_connected_and_has_every_kind_of_road() {
    for city in cities() {
        let road_graph = empty_sim(&city).road_graph;
        let (mut reached, mut open) = (BTreeSet::new(), vec![0]);
        while let Some(node) = open.pop() {
            open.extend(road_graph.exits(node).map(|road| road.ends[1]).filter(|&next| reached.insert(next)));
        }
        assert_eq!(reached.len(), road_graph.metadata.nodes.len(), "{:?}", city.recipe);
        for kind in [
            RoadKind::Alley,
            RoadKind::Street,
            RoadKind::Avenue,
            RoadKind::Boulevard,
            RoadKind::Ramp,
            RoadKind::Highway,
        ] {
            assert!(road_graph.metadata.roads.iter().any(|road| road.is(kind)), "no {kind:?} in {:?}", city.recipe);
        }
    }
}

/// A ball is rolled down each lane of each road, both ways, over the real collision.
fn surface_under(sim: &keyhole::sim::Sim, point: DVec3) -> DVec3 {
    let above = point + DVec3::Y * 2.5;
    above - DVec3::Y * (5.0 * sim.clear_share(above, above - DVec3::Y * 5.0, 0.1) + 0.1)
}

#[test]
fn every_lane_has_a_surface_with_no_step_and_nothing_solid_in_it() {
    for city in cities() {
        let sim = solid_city(&city);
        let mut faults = Vec::new();
        for road in (0..sim.road_graph.metadata.nodes.len() as u32).flat_map(|node| sim.road_graph.exits(node)) {
            let [from, to] = [0.0, 1.0].map(|share| sim.road_graph.lane(&road, share));
            // A boulevard's lanes are far from its centre line, so they begin and end within the junctions.
            let trim_m = if road.is(RoadKind::Boulevard) { 24.0 } else { 0.0 };
            let (start, end) = (from.move_towards(to, trim_m), to.move_towards(from, trim_m));
            let steps = (start.distance(end) / 2.0).ceil();
            let surface = |step: u32| surface_under(&sim, start.lerp(end, f64::from(step) / steps));
            let line: Vec<_> = (0..=steps as u32).map(surface).collect();
            for [a, b] in line.array_windows() {
                let blocked = sim.clear_share(*a + DVec3::Y * 1.2, *b + DVec3::Y * 1.2, 0.85) < 1.0;
                let astray = (a.y - start.lerp(end, start.distance(*a) / start.distance(end)).y).abs() > 2.3;
                if blocked || astray || (a.y - b.y).abs() > 0.45 {
                    faults.push(format!("kind {} at {a:.1} to {b:.1}: blocked {blocked}, astray {astray}", road.kind));
                }
            }
        }
        assert!(
            faults.is_empty(),
            "{} faults in {:?}: {:#?}",
            faults.len(),
            city.recipe,
            Vec::from_iter(faults.iter().step_by(faults.len() / 12 + 1))
        );
    }
}

#[test]
fn no_solid_and_no_prop_is_in_two_cells() {
    for city in cities() {
        let (mut seen, mut count) = (BTreeSet::new(), 0);
        let mut see = |key: Key, local: [f32; 3], size: [i64; 3]| {
            let at = (Vec3::from(local).as_dvec3() + lifted(city.layout.anchor(key), 0.0)) * 100.0;
            assert!(
                seen.insert((key.layer, at.round().as_i64vec3().to_array(), size)),
                "{key:?} repeats something at {}",
                at / 100.0
            );
            count += 1;
        };
        for (key, _) in city.entries(Layer::Collision) {
            let words = city.load(key).unwrap();
            Collision::decode(&words)
                .unwrap()
                .solids
                .iter()
                .for_each(|solid| see(key, solid.centre, solid.half.map(|half| (half * 100.0) as i64)));
        }
        for (key, _) in city.entries(Layer::Detail) {
            let words = city.load(key).unwrap();
            let instances =
                keyhole::pack::Detail::decode(&words).unwrap().runs.iter().map(|run| run.count as usize).sum::<usize>();
            let instances: &[Instance] = bytemuck::cast_slice(&words.bytes()[..instances * size_of::<Instance>()]);
            instances.iter().for_each(|prop| see(key, prop.position, [prop.turn_scale[1].into(), 0, 0]));
        }
        assert!(count > 10_000);
    }
}

/// One column or row of a cell's ground map, or `None` if it has no map. With each texel is how far each of its
/// channels may be off: a block has six steps or more between its lowest and its highest value.
fn map_edge(city: &Pack, tile: Tile, texel: impl Fn(usize, usize) -> (usize, usize)) -> Option<Vec<[[u8; 4]; 2]>> {
    let key = Some(Layer::GroundMap.at(tile)).filter(|&key| city.entry(key).is_some())?;
    let map = city.drawable(key, city.load(key).unwrap()).unwrap().map_data().unwrap();
    let (texels, steps) = (map.texels(), map.map.format.texels as usize - 1);
    let slack = |x: usize, z: usize, channel: usize| {
        let block = (0..16).map(|at| texels[(z / 4 * 4 + at / 4) * (steps + 1) + x / 4 * 4 + at % 4][channel]);
        (block.clone().max().unwrap() - block.min().unwrap()) / 10 + 1
    };
    let edge = (0..=steps).map(|along| texel(along, steps));
    Some(edge.map(|(x, z)| [texels[z * (steps + 1) + x], [0, 1, 2, 3].map(|channel| slack(x, z, channel))]).collect())
}

#[test]
fn neighbouring_cells_agree_on_the_ground_and_the_light_along_their_edge() {
    for city in SEEDS[..3].iter().map(|&seed| small_city(seed)) {
        let (grid, mut differing, mut compared) = (city.layout.grid(Layer::Geometry), Vec::new(), 0);
        for (tile, east) in grid.tiles().flat_map(|tile| [(tile, true), (tile, false)]) {
            let next = Tile { x: tile.x + i32::from(east), z: tile.z + i32::from(!east) };
            if grid.index(next).is_none() {
                continue;
            }
            let side = |along, across| if east { (across, along) } else { (along, across) };
            let edges = [map_edge(&city, tile, side), map_edge(&city, next, |along, _| side(along, 0))];
            let texel =
                |edge: usize, along: usize| edges[edge].as_ref().map_or([[255, 0, 0, 0], [0; 4]], |edge| edge[along]);
            for along in 0..edges.iter().flatten().map(Vec::len).max().unwrap_or(0) {
                let ([ours, our_slack], [theirs, their_slack]) = (texel(0, along), texel(1, along));
                let differs = (0..4).any(|at| ours[at].abs_diff(theirs[at]) > our_slack[at] + their_slack[at]);
                differing.extend(differs.then_some((tile, along, ours, theirs, our_slack, their_slack)));
                compared += 1;
            }
            // Each cell's ground corners along the edge have the same heights in its neighbour.
            let heights = |tile: Tile, across_m: f32| {
                let words = city.load(Layer::Collision.at(tile)).unwrap();
                let on_edge = Collision::decode(&words)
                    .unwrap()
                    .vertices
                    .iter()
                    .filter(|v| (v[if east { 0 } else { 2 }] - across_m).abs() < 1e-4);
                on_edge.map(|v| DVec2::new(v[if east { 2 } else { 0 }].into(), v[1].into())).collect::<Vec<_>>()
            };
            let (ours, theirs) = (heights(tile, 64.0), heights(next, 0.0));
            for corner in [0.0, 64.0].map(|along_m| ours.iter().find(|v| (v.x - along_m).abs() < 1e-3).unwrap()) {
                assert!(
                    theirs.iter().any(|other| other.distance(*corner) < 0.002),
                    "{tile:?} and {next:?} part at {corner}"
                );
            }
        }
        assert!(differing.is_empty() && compared > 50_000, "of {compared} texels these differ: {differing:?}");
    }
}

#[test]
fn the_ground_of_every_cell_covers_its_square_exactly_once() {
    for city in cities() {
        for (key, _) in city.entries(Layer::Collision) {
            let words = city.load(key).unwrap();
            let Collision { vertices, triangles, .. } = Collision::decode(&words).unwrap();
            // A deck or a barrier is closed, so its faces that look up and those that look down cancel out.
            let corners =
                triangles.iter().map(|triangle| triangle.map(|index| Vec3::from(vertices[index as usize]).as_dvec3()));
            let area_m2: f64 = corners.map(|[a, b, c]| (b - a).cross(c - a).y / 2.0).sum();
            assert!((area_m2 - 4096.0).abs() < 0.05, "{key:?} of {:?} has {area_m2} m²", city.recipe);
        }
    }
}

#[test]
fn the_runway_is_flat_and_clear_for_a_kilometre() {
    for city in SEEDS.map(small_city) {
        let (sim, metadata) = (solid_city(&city), city.metadata().unwrap());
        let runway = metadata.place("runway").unwrap();
        let way = direction(runway.heading_deg.to_radians());
        for aside_m in [-20.0, 0.0, 20.0] {
            let at = |along_m: f64, y: f64| runway.position + lifted(way * along_m + way.perp() * aside_m, y);
            assert_eq!(sim.clear_share(at(0.0, 4.05), at(1000.0, 4.05), 4.0), 1.0);
            assert!((0..=100).all(|step| {
                (sim.clear_share(at(f64::from(step) * 10.0, 1.1), at(f64::from(step) * 10.0, -0.9), 0.1) - 0.5).abs()
                    < 0.002
            }));
        }
    }
}

#[test]
fn every_turn_that_traffic_makes_on_the_ring_boulevard_is_on_the_road_and_clear() {
    for city in cities() {
        let (sim, mut faults) = (solid_city(&city), Vec::new());
        let lanes = sim.life.traffic.lanes();
        let open = (0..lanes.count()).filter(|&lane| lanes[lane].access.open);
        for (from, to) in open.flat_map(|from| lanes.after(from).map(move |to| (from, to))) {
            if ![from, to].iter().any(|&lane| lanes[lane].road.is(RoadKind::Boulevard)) {
                continue;
            }
            let points = (0..=8).map(|step| lanes.turn(from, to, f64::from(step) / 8.0).0);
            let line = Vec::from_iter(points.map(|point| surface_under(&sim, point)));
            let is_clear = |[a, b]: &[DVec3; 2]| {
                (a.y - b.y).abs() < 0.1 + 0.15 * a.distance(*b)
                    && sim.clear_share(*a + DVec3::Y * 1.2, *b + DVec3::Y * 1.2, 0.6) == 1.0
            };
            faults.extend(
                line.array_windows()
                    .find(|pair| !is_clear(pair))
                    .map(|pair| (lanes[from].road.kind, lanes[to].road.kind, *pair)),
            );
        }
        assert!(faults.is_empty(), "{} in {:?}: {:.1500}", faults.len(), city.recipe, format!("{faults:?}"));
    }
}
