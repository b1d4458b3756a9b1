//! The library as another engine uses it: the driver, the selection, and a world with no edge.

use keyhole::glam::{DVec2, DVec3};
use keyhole::space::facing;
use keyhole::stream::*;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

const TILE_BYTES: u64 = 1060;

/// Its assets are the bytes that have been uploaded so far. Loads take a frame, and each piece of work 0.01 ms.
#[derive(Default)]
struct Engine {
    now_s: f64,
    busy_ms: f64,
    events: VecDeque<LoadEvent<u64>>,
    registered: BTreeMap<Key, u64>,
    uploaded_bytes: u64,
    /// So many of the next loads fail.
    failures: u32,
    puts_off: bool,
    /// Its loads never end, and it can stop them.
    is_stalled: bool,
    /// What each asset turns out to take.
    true_bytes: Option<u64>,
}

impl Host for Engine {
    type Asset = u64;

    fn now_s(&self) -> f64 {
        self.now_s
    }

    fn start_load(&mut self, key: Key, _: Payload) {
        let progress = if self.failures > 0 { Progress::Failed("no disk".into()) } else { Progress::Decoded(0) };
        self.failures = self.failures.saturating_sub(1);
        self.events.push_back(LoadEvent { key, progress, at_s: self.now_s });
    }

    fn poll_load(&mut self) -> Option<LoadEvent<u64>> {
        self.events.pop_front_if(|_| !self.is_stalled)
    }

    fn cancel_load(&mut self, key: Key) -> bool {
        self.events.retain(|event| event.key != key || !self.is_stalled);
        self.is_stalled
    }

    fn measure(&self, _: &u64) -> Option<u64> {
        self.true_bytes
    }

    fn puts_off(&self, _: &Request) -> bool {
        self.puts_off
    }

    fn upload_bytes(&self, _: &u64) -> u64 {
        TILE_BYTES
    }

    fn upload(&mut self, sent: &mut u64, bytes: Range<u64>) {
        assert!(bytes.start == *sent && bytes.start.is_multiple_of(4));
        (*sent, self.uploaded_bytes) = (bytes.end, self.uploaded_bytes + bytes.end - bytes.start);
    }

    fn register(&mut self, key: Key, sent: u64) {
        assert!(sent == TILE_BYTES && self.registered.insert(key, sent).is_none());
    }

    fn unregister(&mut self, key: Key) {
        self.registered.remove(&key).unwrap();
    }

    fn busy_ms(&self) -> f64 {
        self.busy_ms
    }

    fn on_work(&mut self, work: Work) {
        self.busy_ms += if matches!(work, Work::Register | Work::TearDown) { 0.01 } else { 0.0 };
    }
}

struct World {
    streamer: Streamer,
    driver: Driver<u64>,
    engine: Engine,
    source: SourceId,
}

fn flying(position: DVec3, velocity: DVec3) -> Source {
    let mut source = Source::new(position, velocity);
    source.camera = Some(Camera { position, rotation: facing(1.5, -0.4), fov_y: 1.0, aspect: 1.8 });
    source
}

#[derive(Clone, Copy)]
enum Listing {
    Whole,
    Computed,
    /// All but the coarsest level.
    Paged,
}

const PAGE_M: f64 = 512.0;

fn payload(tile: Tile, tile_m: f64) -> Option<Payload> {
    let bounds = Bounds::over(tile.square(tile_m), 0.0, 20.0);
    (tile_m > 64.0 || (tile.x + 3 * tile.z) % 7 != 1).then_some(Payload { packed_bytes: 9, bytes: TILE_BYTES, bounds })
}

impl World {
    /// Two levels and an additive layer, with gaps in the finer two.
    fn new(mut catalog: Catalog, listing: Listing) -> Self {
        let mut parent = None;
        for (tile_m, far_m, is_additive) in [(256.0, 1000.0, false), (64.0, 400.0, false), (64.0, 150.0, true)] {
            let role = match parent {
                Some(level) if is_additive => Role::Additive { level },
                coarser => Role::Level { coarser },
            };
            let spec = LayerSpec::new(role, tile_m, Reach { near_m: far_m / 4.0, far_m });
            let describe = move |tile| payload(tile, tile_m);
            let limits = PayloadLimits { bytes: TILE_BYTES, overhang_m: 0.0 };
            let added = match listing {
                Listing::Computed => catalog.add_computed_layer(spec, limits, describe),
                Listing::Paged if parent.is_some() => catalog.add_paged_layer(spec, limits, PAGE_M),
                _ => catalog.add_layer(spec, describe),
            };
            parent = Some(added.unwrap());
        }
        let mut streamer = Streamer::new(catalog, Settings::default()).unwrap();
        let source = streamer.add_source(flying(DVec3::Y * 60.0, DVec3::ZERO)).unwrap();
        Self { streamer, driver: Driver::new(Budgets::default()), engine: Engine::default(), source }
    }

    fn frame(&mut self, velocity: DVec3) -> Transferred {
        let position = self.streamer.source(self.source).unwrap().position + velocity / 60.0;
        self.streamer.move_source(self.source, flying(position, velocity));
        self.engine.now_s += 1.0 / 60.0;
        let now_s = self.engine.now_s;
        self.driver.run_frame(&mut self.streamer, &mut self.engine, now_s)
    }

    fn list_pages(&self, centre: DVec2, half_m: f64) {
        let catalog = self.streamer.catalog();
        for page in Grid::covering(Rect::around(centre, DVec2::splat(half_m)), PAGE_M).tiles() {
            catalog
                .layers()
                .skip(1)
                .for_each(|layer| catalog.list_page(layer, page, |tile| payload(tile, 64.0)).unwrap());
        }
    }

    /// The pieces in view that come from a payload.
    fn drawn(&self) -> Vec<Piece> {
        let (view, mut pieces) = (self.streamer.selection().view(self.source), Vec::new());
        view.cull(self.streamer.catalog(), &view.camera.unwrap().frustum(), |piece| {
            pieces.extend(piece.from.map(|_| piece))
        });
        pieces
    }
}

fn bounded() -> Catalog {
    Catalog::new(Rect::around(DVec2::ZERO, DVec2::splat(4096.0)), 0)
}

#[test]
fn a_payload_larger_than_the_upload_budget_arrives_whole_and_no_frame_goes_over() {
    let mut world = World::new(bounded(), Listing::Whole);
    world.driver.budgets.upload_bytes = 402;
    for _ in 0..300 {
        let before = world.engine.uploaded_bytes;
        let said = world.frame(DVec3::ZERO).upload_bytes;
        assert!(said <= 400 && said == world.engine.uploaded_bytes - before);
    }
    assert!(world.engine.registered.len() > 50);
}

#[test]
fn registration_keeps_to_its_slice() {
    let mut world = World::new(bounded(), Listing::Whole);
    world.driver.budgets.main_ms = 0.035;
    let counts = [(); 5].map(|()| (world.frame(DVec3::ZERO), world.engine.registered.len()).1);
    assert_eq!(counts, [0, 4, 8, 12, 16]);
}

#[test]
fn failed_loads_are_named_and_retried_and_all_that_was_registered_is_torn_down() {
    let mut world = World::new(bounded(), Listing::Whole);
    world.engine.failures = 40;
    (0..2).for_each(|_| _ = world.frame(DVec3::ZERO));
    assert!(world.driver.failures().len() > 10 && world.driver.failures().values().all(|reason| reason == "no disk"));
    (0..120).for_each(|_| _ = world.frame(DVec3::ZERO));
    let catalog = world.streamer.catalog().clone();
    let wanted =
        Vec::from_iter(catalog.layers().flat_map(|layer| world.streamer.statuses(layer)).map(|status| status.key));
    assert!(world.driver.failures().is_empty() && wanted.iter().all(|key| world.engine.registered.contains_key(key)));

    world.streamer.remove_source(world.source);
    (200..300)
        .for_each(|frame| _ = world.driver.run_frame(&mut world.streamer, &mut world.engine, f64::from(frame) / 60.0));
    assert_eq!((world.engine.registered.len(), world.streamer.used_bytes()), (0, 0));
}

#[test]
fn loads_that_a_jump_has_made_useless_are_stopped_and_their_places_go_to_the_new_ones() {
    let mut world = World::new(bounded(), Listing::Whole);
    world.engine.is_stalled = true;
    (0..5).for_each(|_| _ = world.frame(DVec3::ZERO));
    let sides = |world: &World| Vec::from_iter(world.engine.events.iter().map(|event| event.key.tile.x < -4));
    assert_eq!(sides(&world), [false; 32]);
    world.streamer.jump_source(world.source, flying(DVec3::new(-3500.0, 60.0, 0.0), DVec3::ZERO));
    (0..5).for_each(|_| _ = world.frame(DVec3::ZERO));
    assert_eq!((sides(&world), world.streamer.used_bytes()), (vec![true; 32], 32 * TILE_BYTES));
}

#[test]
fn payloads_that_are_larger_than_was_guessed_fill_the_budget_and_never_pass_it() {
    let mut world = World::new(bounded(), Listing::Whole);
    let mut settings = *world.streamer.settings();
    (settings.memory_bytes, world.engine.true_bytes) = (60 * TILE_BYTES, Some(3 * TILE_BYTES));
    world.streamer.set_settings(settings).unwrap();
    for _ in 0..900 {
        world.frame(DVec3::ZERO);
        assert!(world.engine.registered.len() <= 20 && world.streamer.used_bytes() <= settings.memory_bytes);
    }
    assert_eq!((world.engine.registered.len(), world.engine.events.len()), (20, 0));
}

#[test]
fn a_frame_touches_no_node_when_still_and_in_flight_a_few_for_each_thing_that_changes() {
    for by in [By::Sight, By::Radius] {
        let mut world = World::new(Catalog::unbounded(0), Listing::Computed);
        let mut settings = *world.streamer.settings();
        settings.by = by;
        world.streamer.set_settings(settings).unwrap();
        // Plans are made beside the frames, as a worker would make them.
        let mut fly = |frames: u32, velocity: DVec3| {
            let (before, mut changes, mut plans) = (world.streamer.nodes_touched(), 0, 0);
            for _ in 0..frames {
                let position = world.streamer.source(world.source).unwrap().position + velocity / 60.0;
                world.streamer.move_source(world.source, flying(position, velocity));
                world.engine.now_s += 1.0 / 60.0;
                let (now_s, World { streamer, driver, engine, .. }) = (world.engine.now_s, &mut world);
                let job = streamer.poll_plan(now_s);
                driver.run_frame(streamer, engine, now_s);
                changes +=
                    driver.became_ready().len() + streamer.finished().len() + streamer.selection().changes().len();
                plans += job.map(|job| streamer.handle_plan(job)).iter().count();
            }
            (world.streamer.nodes_touched() - before, changes as u64, plans)
        };
        let (touched, changes, plans) = fly(600, DVec3::X * 250.0);
        println!("{by:?}: {touched} nodes touched for {changes} changes");
        assert!(changes > 2000 && touched < 5 * changes && plans == 100, "{touched} for {changes}, in {plans} plans");
        fly(600, DVec3::ZERO);
        assert_eq!(fly(60, DVec3::ZERO), (0, 0, 0));
    }
}

#[test]
fn a_selection_outlives_its_streamer_and_lists_each_drawn_tile_with_its_fade() {
    let mut world = World::new(bounded(), Listing::Whole);
    world.streamer.add_source(Source::new(DVec3::ZERO, DVec3::ZERO)).unwrap();
    (0..100).for_each(|_| _ = world.frame(DVec3::X * 200.0));
    let (selection, catalog, drawn) =
        (world.streamer.selection().clone(), world.streamer.catalog().clone(), world.drawn());
    let fades = world.engine.registered.keys().map(|&key| (key, world.streamer.fade_of(world.source, key)));
    let fades = BTreeMap::from_iter(fades.filter(|&(_, fade)| fade > 0.0));
    drop(world);
    let [view] = Vec::from_iter(selection.views())[..] else { panic!("one source has a camera") };
    assert!(fades.iter().all(|(&key, &fade)| view.share(key) == fade));
    assert!(fades.values().any(|&fade| fade < 1.0));
    let mut again = Vec::new();
    view.cull(&catalog, &view.camera.unwrap().frustum(), |piece| again.extend(piece.from.map(|_| piece)));
    assert!(again.len() > 20 && again == drawn);
}

#[test]
fn an_unbounded_world_streams_as_a_listed_world_does() {
    let mut worlds = [World::new(bounded(), Listing::Whole), World::new(Catalog::unbounded(0), Listing::Computed)];
    for _ in 0..400 {
        worlds.iter_mut().for_each(|world| _ = world.frame(DVec3::new(200.0, 0.0, 70.0)));
        for other in &worlds[1..] {
            assert!(other.engine.registered == worlds[0].engine.registered && other.drawn() == worlds[0].drawn());
        }
    }
    assert!(worlds[0].drawn().len() > 20);
}

#[test]
fn a_world_whose_pages_are_listed_in_time_streams_as_a_listed_one_does() {
    let mut worlds = [Listing::Whole, Listing::Paged].map(|listing| World::new(bounded(), listing));
    for _ in 0..400 {
        let at = worlds[1].streamer.source(worlds[1].source).unwrap().position;
        worlds[1].list_pages(DVec2::new(at.x, at.z), 1300.0);
        worlds.iter_mut().for_each(|world| _ = world.frame(DVec3::new(-200.0, 0.0, 70.0)));
        assert!(worlds[1].engine.registered == worlds[0].engine.registered && worlds[1].drawn() == worlds[0].drawn());
    }
    let catalog = worlds[1].streamer.catalog();
    assert!(!catalog.is_listed(catalog.key_at(catalog.layers().next_back().unwrap(), DVec3::X * 3000.0)));
}

#[test]
fn until_its_page_is_listed_a_tile_is_covered_by_its_parent_and_a_pin_waits_for_it() {
    let mut worlds = [Listing::Whole, Listing::Paged].map(|listing| World::new(bounded(), listing));
    let [coarse, fine, _] = Vec::from_iter(worlds[0].streamer.catalog().layers())[..] else { panic!() };
    let pins = worlds.each_mut().map(|world| world.streamer.pin("camp", DVec3::X * 2048.0, 150.0, &[fine]));
    let earlier_clone = worlds[1].streamer.catalog().clone();
    let settle = |worlds: &mut [World; 2]| {
        worlds.iter_mut().for_each(|world| (0..120).for_each(|_| _ = world.frame(DVec3::ZERO)));
        [0, 1].map(|own| worlds[own].streamer.pin_progress(pins[own]))
    };
    let [whole, paged] = settle(&mut worlds);
    assert!(whole.loading == 0 && paged.resident == 0 && paged.loading > whole.resident, "some have no payload");
    assert!(worlds[1].engine.registered.keys().all(|key| key.layer == coarse));
    let (drawn, wanted) = (worlds[1].drawn(), worlds[0].drawn());
    let is_covered = |part| earlier_clone.lineage(part).any(|key| drawn.iter().any(|piece| piece.part == key));
    let cells = Vec::from_iter(wanted.iter().map(|piece| piece.part).filter(|part| part.layer == fine));
    assert!(cells.len() > 20 && cells.iter().all(|&cell| is_covered(cell)));

    worlds[1].list_pages(DVec2::ZERO, 4096.0);
    assert_eq!(settle(&mut worlds), [whole; 2]);
    assert!(worlds[1].drawn().len() == worlds[0].drawn().len() && earlier_clone.payload(cells[0]).is_some());
}

#[test]
fn a_page_that_does_not_fit_its_layer_is_refused() {
    let (mut catalog, limits) = (bounded(), PayloadLimits::default());
    let spec = LayerSpec::new(Role::Ground, 64.0, Reach { near_m: 100.0, far_m: 100.0 });
    assert!(
        [0.0, 32.0, 100.0, f64::NAN, 1e12].iter().all(|&page_m| catalog.add_paged_layer(spec, limits, page_m).is_err())
    );
    assert!(Catalog::unbounded(0).add_paged_layer(spec, limits, PAGE_M).is_err());
    let (listed, paged) =
        (catalog.add_layer(spec, |_| None).unwrap(), catalog.add_paged_layer(spec, limits, PAGE_M).unwrap());
    let lists = |layer, x| catalog.list_page(layer, Tile { x, z: 0 }, |_| None).is_ok();
    assert_eq!([lists(listed, 0), lists(paged, 8), lists(paged, -8)], [false, false, true]);
}

#[test]
fn a_host_that_puts_off_every_request_still_gets_what_is_pinned_where_a_source_wants_it_too() {
    let mut world = World::new(bounded(), Listing::Whole);
    world.engine.puts_off = true;
    let fine = world.streamer.catalog().layers().nth(1).unwrap();
    let pin = world.streamer.pin("here", DVec3::ZERO, 50.0, &[fine]);
    (0..30).for_each(|_| _ = world.frame(DVec3::ZERO));
    let progress = world.streamer.pin_progress(pin);
    assert_eq!((progress.loading, world.streamer.usage(fine).resident), (0, progress.resident));
}

#[test]
fn an_unbounded_world_takes_no_more_memory_for_the_distance_flown() {
    let mut world = None;
    let made = allocation_counter::measure(|| world = Some(World::new(Catalog::unbounded(0), Listing::Computed)));
    let mut world = world.unwrap();
    world.streamer.jump_source(world.source, flying(DVec3::new(3e10, 60.0, -3e10), DVec3::ZERO));
    let mut fly = |frames| allocation_counter::measure(|| (0..frames).for_each(|_| _ = world.frame(DVec3::X * 600.0)));
    let (first, later) = (fly(600), fly(6000));
    assert!(
        made.bytes_max + first.bytes_max < 4 << 20 && later.bytes_current < 16 << 10,
        "{made:?} {first:?} {later:?}"
    );
    assert!(world.drawn().len() > 10);
}

#[test]
fn a_layer_from_another_catalog_or_a_boundless_pin_is_refused_and_changes_nothing() {
    let layer = World::new(bounded(), Listing::Whole).streamer.catalog().layers().next_back().unwrap();
    let (mut catalog, at, key) = (Catalog::unbounded(0), DVec3::ZERO, Key { layer, tile: Tile::default() });
    let spec = LayerSpec::new(Role::Ground, 10.0, Reach { near_m: 1.0, far_m: 1.0 });
    assert!(catalog.add_layer(spec, |_| None).is_err());
    let own = catalog.add_computed_layer(spec, PayloadLimits::default(), |_| None).unwrap();
    let mut streamer = Streamer::new(catalog.clone(), Settings::default()).unwrap();
    assert!(catalog.has_layer(own) && !catalog.has_layer(layer));
    assert_eq!(streamer.set_reach(layer, spec.reach), Err(Error::UnknownLayer(layer)));
    assert!(streamer.status(key).is_none() && catch_unwind(AssertUnwindSafe(|| streamer.usage(layer))).is_err());
    assert!(catch_unwind(AssertUnwindSafe(|| streamer.pin("", at, 1e9, &[own]))).is_err());
    assert!(streamer.pins().is_empty());
    assert!(streamer.set_reach(own, Reach { near_m: 1.0, far_m: 1e9 }).is_err());
}

#[test]
fn a_flight_holds_and_loads_the_same_at_15_60_and_240_frames_a_second() {
    for by in [By::Sight, By::Radius] {
        let [slow, usual, fast] = [15.0, 60.0, 240.0].map(|rate: f64| {
            let World { mut streamer, mut driver, mut engine, source } =
                World::new(Catalog::unbounded(0), Listing::Computed);
            let mut settings = *streamer.settings();
            settings.by = by;
            streamer.set_settings(settings).unwrap();
            let (frames, mut held_bytes, mut loads) = (20.0 * rate, 0.0, Vec::new());
            for frame in 0..frames as u32 {
                // It weaves northward at 250 m/s, and looks where it goes.
                engine.now_s = f64::from(frame) / rate;
                let (now_s, (sin, cos)) = (engine.now_s, engine.now_s.sin_cos());
                let mut flier =
                    flying(DVec3::new(150.0 * sin, 60.0, -250.0 * now_s), DVec3::new(150.0 * cos, 0.0, -250.0));
                flier.camera.as_mut().unwrap().rotation = facing((0.6 * cos).atan(), -0.2);
                streamer.move_source(source, flier);
                driver.run_frame(&mut streamer, &mut engine, now_s);
                held_bytes += streamer.used_bytes() as f64 / frames;
                loads.extend(driver.became_ready().iter().map(|request| request.key));
            }
            let reloads = loads.len() - std::collections::BTreeSet::from_iter(&loads).len();
            [held_bytes, loads.len() as f64, reloads as f64]
        });
        println!("{by:?}: bytes held, loads and reloads are {slow:.0?}, {usual:.0?} and {fast:.0?}");
        for other in [slow, fast] {
            let is_near = |(own, usual): (&f64, f64)| (own - usual).abs() <= (0.1 * usual).max(1.0);
            assert!(other.iter().zip(usual).all(is_near), "{by:?}: {other:?} against {usual:?}");
        }
    }
}
