//! Worlds that are not grids: floors, trees whose children come together, and the roads and heights that a host gives.

use keyhole::glam::{DVec2, DVec3};
use keyhole::space::facing;
use keyhole::stream::*;
use std::sync::Arc;

/// Each node with its parent.
struct Listed(Vec<(Node, Option<u64>)>);

impl Tree for Listed {
    fn node(&self, id: u64) -> Node {
        self.0[id as usize].0
    }

    fn parent(&self, id: u64) -> Option<u64> {
        self.0[id as usize].1
    }

    fn child(&self, parent: Option<u64>, number: usize) -> Option<u64> {
        (0..self.0.len() as u64).filter(|&id| self.parent(id) == parent).nth(number)
    }
}

fn node(min: [f64; 3], max: [f64; 3], refine: Refine) -> Node {
    let bounds = Bounds { min: min.into(), max: max.into() };
    Node::new(Payload { packed_bytes: 10, bytes: 100, bounds }, TileError::new(50.0, f64::INFINITY), refine)
}

fn streamer_of(role: Role, tile_m: f64, far_m: f64, nodes: Vec<(Node, Option<u64>)>) -> (Streamer, LayerId) {
    let (mut catalog, mut settings) = (Catalog::unbounded(0), Settings::default());
    let layer = catalog.add_tree(LayerSpec::new(role, tile_m, Reach { near_m: 1.0, far_m }), Listed(nodes)).unwrap();
    (settings.by, settings.shape) = (By::Sight, Shape::Frustum);
    (Streamer::new(catalog, settings).unwrap(), layer)
}

fn looking(position: DVec3, heading: f64) -> Source {
    let mut source = Source::new(position, DVec3::ZERO);
    source.camera = Some(Camera { position, rotation: facing(heading, 0.0), fov_y: 1.0, aspect: 1.0 });
    source
}

/// Runs through some whole seconds, and loads at once all that it `admits`. The rest never comes.
fn run(streamer: &mut Streamer, times_s: std::ops::Range<u32>, admits: impl Fn(Key) -> bool) {
    for now_s in (times_s.start * 10..times_s.end * 10).map(|tenths| f64::from(tenths) / 10.0) {
        streamer.update(now_s);
        std::iter::from_fn(|| streamer.poll_load()).count();
        for status in Vec::from_iter(streamer.pending().filter(|status| admits(status.key))) {
            streamer.handle(status.key, Event::Ready, now_s);
        }
        while let Some(key) = streamer.poll_unload() {
            streamer.handle(key, Event::Freed, now_s);
        }
    }
}

fn resident(streamer: &Streamer, layer: LayerId) -> Vec<u64> {
    let mut ids =
        Vec::from_iter(streamer.statuses(layer).filter(|own| own.state == State::Resident).map(|own| own.key.id()));
    ids.sort_unstable();
    ids
}

#[test]
fn in_a_tower_only_the_floors_next_to_the_player_are_loaded_and_the_one_underfoot_needs_no_plan() {
    let floor = |number: u32| f64::from(number) * 4.0;
    let floors = (0..50).map(|n| (node([0.0, floor(n), 0.0], [20.0, floor(n) + 0.5, 20.0], Refine::Add), None));
    let (mut streamer, layer) = streamer_of(Role::Ground, 20.0, 5.0, floors.collect());
    let on = |number: u32| {
        let mut source = Source::new(DVec3::new(10.0, floor(number) + 1.0, 10.0), DVec3::ZERO);
        source.sweep = Some(Bounds::around(source.position, 1.0));
        source
    };
    let player = streamer.add_source(on(20)).unwrap();
    run(&mut streamer, 0..1, |_| true);
    assert_eq!(resident(&streamer, layer), [19, 20, 21]);

    streamer.move_source(player, on(40));
    let late = streamer.poll_plan(1.0).unwrap();
    run(&mut streamer, 1..3, |_| true);
    assert_eq!(resident(&streamer, layer), [19, 20, 21, 40]);
    streamer.handle_plan(late);
    run(&mut streamer, 3..4, |_| true);
    assert_eq!(resident(&streamer, layer), [39, 40, 41]);
}

#[test]
fn a_parent_gives_way_child_by_child_or_once_all_that_are_seen_have_come_or_not_at_all() {
    // Two children lie ahead, and one behind.
    let family = |refine| {
        vec![
            (node([-50.0, 0.0, -200.0], [50.0, 20.0, 200.0], refine), None),
            (node([-50.0, 0.0, -200.0], [0.0, 20.0, -20.0], refine), Some(0)),
            (node([0.0, 0.0, -200.0], [50.0, 20.0, -20.0], refine), Some(0)),
            (node([-50.0, 0.0, 20.0], [50.0, 20.0, 200.0], refine), Some(0)),
        ]
    };
    for (refine, with_one, with_two, behind) in [
        (Refine::Parts, &[(1, 1), (0, 2)][..], &[(1, 1), (2, 2)][..], &[(0, 3)][..]),
        (Refine::Whole, &[(0, 0)], &[(1, 1), (2, 2)], &[(0, 0)]),
        (Refine::Add, &[(0, 0), (1, 1)], &[(0, 0), (1, 1), (2, 2)], &[(0, 0)]),
    ] {
        let (mut streamer, layer) = streamer_of(Role::Level { coarser: None }, 400.0, 1000.0, family(refine));
        let source = streamer.add_source(looking(DVec3::Y * 10.0, 0.0)).unwrap();
        let drawn = |streamer: &Streamer, heading: f64| {
            let (frustum, mut pieces) = (looking(DVec3::Y * 10.0, heading).camera.unwrap().frustum(), Vec::new());
            streamer.selection().view(source).cull(streamer.catalog(), &frustum, |piece| {
                assert_eq!(piece.dither, 0.0..1.0);
                pieces.push((piece.from.unwrap().id(), piece.part.id()));
            });
            pieces
        };
        run(&mut streamer, 0..2, |key| key.id() != 2);
        assert_eq!(drawn(&streamer, 0.0), with_one, "{refine:?}");
        run(&mut streamer, 2..4, |_| true);
        assert_eq!((&drawn(&streamer, 0.0)[..], &drawn(&streamer, 3.1)[..]), (with_two, behind), "{refine:?}");
        assert_eq!(resident(&streamer, layer), [0, 1, 2]);
    }
}

#[test]
fn heights_hide_a_node_behind_a_wall_until_the_camera_rises() {
    let nodes = vec![(node([-10.0, 0.0, -200.0], [10.0, 10.0, -180.0], Refine::Add), None)];
    let (mut streamer, layer) = streamer_of(Role::Level { coarser: None }, 20.0, 1000.0, nodes);
    let (area, side) = (Rect::around(DVec2::ZERO, DVec2::splat(256.0)), 64);
    let levels = (0..side * side).map(|square| if square / side == 24 { 255 } else { 0 }).collect();
    streamer.set_visibility(Horizon::new(Arc::new(Occluders { area, side, bottom_m: 0.0, top_m: 30.0, levels })));
    let source = streamer.add_source(looking(DVec3::Y * 2.0, 0.0)).unwrap();
    run(&mut streamer, 0..1, |_| true);
    assert_eq!((streamer.hidden(source), resident(&streamer, layer).len()), (&[Key::node(layer, 0)][..], 0));
    streamer.move_source(source, looking(DVec3::Y * 60.0, 0.0));
    run(&mut streamer, 1..2, |_| true);
    assert_eq!(resident(&streamer, layer), [0]);
}

#[test]
fn roads_have_what_is_round_the_corner_loaded_for_a_car_and_not_for_a_walker() {
    // It is too large to be worth loading on the chance of a glance.
    let bounds = Bounds { min: DVec3::new(100.0, 0.0, -20.0), max: DVec3::new(120.0, 10.0, 0.0) };
    let payload = Payload { packed_bytes: 10, bytes: 1 << 20, bounds };
    let nodes = || vec![(Node::new(payload, TileError::new(50.0, f64::INFINITY), Refine::Add), None)];
    let loaded = [None, Some(0.0)].map(|car_heading| {
        let (mut streamer, layer) = streamer_of(Role::Level { coarser: None }, 20.0, 1000.0, nodes());
        let mut settings = *streamer.settings();
        settings.shape = Shape::Keyhole;
        streamer.set_settings(settings).unwrap();
        let junctions = vec![DVec3::Z * 100.0, DVec3::Z * -10.0, DVec3::new(200.0, 0.0, -10.0)];
        let roads = [[0, 1], [1, 2]].map(|ends| Road { ends, half_width_m: 5.0, lane_m: 2.0 });
        streamer.set_roads(Roads::new(junctions, roads.into()));
        let mut source = looking(DVec3::X * 2.0, 0.0);
        (source.velocity, source.car_heading) = (DVec3::NEG_Z * 20.0, car_heading);
        streamer.add_source(source).unwrap();
        run(&mut streamer, 0..1, |_| true);
        resident(&streamer, layer).len()
    });
    assert_eq!(loaded, [0, 1]);
}
