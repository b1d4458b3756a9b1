//! A pack that is opened with only the root of its index, as it is over a network. On the virtual clock that repeats exactly.

use crate::support::*;
use glam::DVec3;
use keyhole::game::Command;
use keyhole::host::Headless;
use keyhole::pack::{ByteSource, Layer, Pack, Paging, Reading};
use keyhole::space::{Key, Tile, flat};
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// A pack's bytes, some of which can be made to fail.
#[derive(Default)]
struct Disk {
    bytes: Vec<u8>,
    reads: Mutex<Vec<Range<u64>>>,
    bad: Mutex<Vec<Range<u64>>>,
}

struct Shared(Arc<Disk>);

fn meet(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

impl ByteSource for Shared {
    fn size(&self) -> std::io::Result<u64> {
        self.0.bytes.size()
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Reading<'a> {
        let place = offset..offset + into.len() as u64;
        if self.0.bad.lock().unwrap().iter().any(|bad| meet(bad, &place)) {
            return Box::pin(async { Err(std::io::Error::other("a bad sector")) });
        }
        self.0.reads.lock().unwrap().push(place);
        self.0.bytes.read(offset, into)
    }
}

impl Disk {
    /// The payloads of `layer` that have been read.
    fn read_of(&self, whole: &Pack, layer: Layer) -> BTreeSet<Key> {
        let reads = self.reads.lock().unwrap();
        whole
            .entries(layer)
            .filter(|(_, own)| reads.iter().any(|read| meet(read, &own.place())))
            .map(|own| own.0)
            .collect()
    }

    fn fail(&self, whole: &Pack, keys: &[Key]) {
        *self.bad.lock().unwrap() = keys.iter().map(|&key| whole.entry(key).unwrap().place()).collect();
    }
}

fn paged(path: &str) -> (Arc<Disk>, Arc<Pack>) {
    let disk = Arc::new(Disk { bytes: std::fs::read(path).unwrap(), ..Disk::default() });
    let pack = pollster::block_on(Pack::open(Box::new(Shared(disk.clone())), "paged".into(), Paging::On));
    (disk, Arc::new(pack.unwrap()))
}

const LINK: [&str; 2] = ["disk.mib_s=2.4", "disk.latency_ms=80"];
/// Of the default city. No page of one is wanted from the other.
const CORNERS: [DVec3; 2] = [DVec3::new(-1500.0, 300.0, -1500.0), DVec3::new(1500.0, 300.0, 1500.0)];

fn hovering(steps: &str) -> String {
    format!("vehicle = 'heli'\nstart = {:?}\nstep = [{steps}]", CORNERS[0].to_array())
}

fn page_at(position: DVec3) -> Key {
    Layer::page_of(Tile::at(flat(position), 64.0))
}

#[test]
fn each_page_gives_the_entries_of_the_whole_index_and_the_root_bounds_all_of_them() {
    for whole in [small_city(7), baked(keyhole::pack::Recipe { size_km: 2.0, cell_m: 128.0, ..Default::default() })] {
        let (_, pack) = paged(&whole.name);
        for layer in Layer::ALL {
            assert_eq!(pack.entries(layer).count(), if layer.is_paged() { 0 } else { whole.entries(layer).count() });
        }
        for (key, entry) in whole.entries(Layer::Collision) {
            let rounded = pack.ground_bounds(key.tile).unwrap();
            assert!(rounded.union(&entry.bounds) == rounded && (rounded.max - entry.bounds.max).max_element() < 1.0);
            assert!(pack.read(key).unwrap() == whole.read(key).unwrap());
        }
        for layer in Layer::PAGED {
            assert!(pack.entries(layer).eq(whole.entries(layer)));
            let limits = pack.limits(layer).unwrap();
            for (key, entry) in whole.entries(layer) {
                let room = whole.layout.square(key).grown(limits.overhang_m.into());
                assert!(room.union(&entry.bounds.footprint()) == room);
                assert!(entry.bytes <= limits.bytes.into() && entry.refinement.error_m <= limits.error_m);
            }
        }
    }
}

#[test]
fn the_first_frame_has_its_near_disc_and_the_skyline_and_the_picture_come_after_it() {
    let whole = default_city();
    let (disk, pack) = paged(&whole.name);
    let mut run = start(&pack, &hovering("{ wait_s = 60 }"), &LINK);
    let late = || [Layer::Skyline, Layer::Picture].map(|layer| disk.read_of(&whole, layer).len());
    let pin = &run.game.streamer().pins()[0];
    assert!(pin.keys.len() > 40 && run.game.streamer().pin_progress(pin.id).resident == pin.keys.len());
    assert!(late() == [0, 0] && run.game.report().pager.picture.is_none());

    let folder = tempfile::tempdir().unwrap();
    run.start_recording(Some(folder.path())).unwrap();
    play(&mut run, 8.0, |game| assert!(!game.lists()[0].has_hole));
    assert!(late() == [1, 1] && !run.game.is_loading());
    let pages = disk.read_of(&whole, Layer::Index);
    assert!((4..=12).contains(&pages.len()) && !pages.contains(&page_at(CORNERS[1])), "{pages:?}");
    run.stop_recording().unwrap();
    let trace = Trace::read(folder.path());
    let skyline = trace.requests.iter().find(|request| request.text("layer") == "skyline").unwrap();
    assert!(skyline.get("ready_s") > 0.5 && folder.path().join("map.jpg").exists());
}

#[test]
fn the_tours_are_flown_and_driven_as_from_the_whole_index() {
    for (route, mode) in [("line", MODES[0]), ("line", MODES[1]), ("drive", MODES[0])] {
        let packs = [default_city(), paged(&default_city().name).1];
        let [whole, paged] = packs.map(|pack| {
            let mut run = start(&pack, route, &[LINK[0], LINK[1], mode]);
            play(&mut run, 8.0, |game| assert!(!game.lists()[0].has_hole && !game.player().waited));
            run.start_recording(None).unwrap();
            play(&mut run, 8.0, |game| assert!(!game.lists()[0].has_hole && !game.player().waited));
            run.stop_recording().unwrap()
        });
        let held = paged.streamed(|own| own.resident_bytes_mean) / whole.streamed(|own| own.resident_bytes_mean);
        let ready = [paged.needed_ready.unwrap(), whole.needed_ready.unwrap()];
        assert!((0.95..1.05).contains(&held) && ready[0] > ready[1] - 0.01, "{route}, {mode}: {held}, {ready:?}");
    }
}

#[test]
fn a_teleport_waits_for_its_page_and_is_cancelled_while_that_cannot_be_read() {
    let whole = default_city();
    let (disk, pack) = paged(&whole.name);
    disk.fail(&whole, &[page_at(CORNERS[1])]);
    let top_m = whole.ground_bounds(Tile::at(flat(CORNERS[1]), 64.0)).unwrap().max.y;
    let jump = format!("{{ teleport = {:?} }}", CORNERS[1].with_y(top_m + 10.0).to_array());
    let mut run = start(&pack, &hovering(&format!("{jump}, {{ wait_s = 6 }}, {jump}, {{ wait_s = 9 }}")), &LINK);
    play(&mut run, 4.0, |_| ());
    assert!(run.notices[0].starts_with("Teleport cancelled") && run.notices[0].contains("page of the index"));
    assert!(run.game.status().arrivals == 0 && run.game.report().pager.failed_reads < 8);
    assert!(run.game.report().pager.failures.is_empty(), "the failure of a page that is not wanted is forgotten");

    disk.fail(&whole, &[]);
    play(&mut run, 8.0, |game| assert!(!game.player().waited && !game.lists()[0].has_hole));
    assert!(run.game.status().arrivals == 1 && run.game.report().pager.failures.is_empty());
}

#[test]
fn ground_whose_page_cannot_be_read_holds_the_car_and_everything_comes_once_it_can() {
    let whole = small_city(7);
    let (disk, pack) = paged(&whole.name);
    let keys = whole.entries(Layer::Index).chain(whole.entries(Layer::Skyline)).map(|(key, _)| key);
    disk.fail(&whole, &Vec::from_iter(keys));
    let mut run = start(&pack, "drive", &[]);
    let from = run.game.vehicle().pose.position;
    run.start_recording(None).unwrap();
    play(&mut run, 7.0, |game| assert!(game.vehicle().pose.position == from && !game.lists()[0].has_hole));
    assert!(run.game.report().stranded.unwrap().contains("a bad sector"));
    assert_eq!(run.stop_recording().unwrap().needed_ready, Some(0.0), "a cell that is not listed is not ready");
    assert!(run.game.report().pager.broken(Layer::Skyline.whole()).is_some());

    disk.fail(&whole, &[]);
    play(&mut run, 12.0, |game| assert!(!game.lists()[0].has_hole));
    assert!(run.game.vehicle().pose.position.distance(from) > 10.0 && run.game.report().pager.failures.is_empty());
    assert_eq!(run.game.report().pager.resident.len(), Layer::ALWAYS_RESIDENT.len());
}

#[test]
fn a_free_camera_and_a_pin_get_their_pages_too() {
    let whole = default_city();
    let (disk, pack) = paged(&whole.name);
    let mut run = start(&pack, &hovering("{ wait_s = 0.5 }"), &[]);
    run.game.command(Command::Pin(flat(CORNERS[1])));
    play(&mut run, 1.0, |_| ());
    let (streamer, pages) = (run.game.streamer(), disk.read_of(&whole, Layer::Index).len());
    let progress = streamer.pin_progress(streamer.pins().last().unwrap().id);
    assert!(progress.resident > 20 && progress.loading == 0);

    run.game.command(Command::FreeCamera);
    run.game.command(Command::Teleport(flat(CORNERS[1].with_x(-1500.0))));
    play(&mut run, 2.0, |_| ());
    assert!(disk.read_of(&whole, Layer::Index).len() > pages + 2);
}

#[test]
fn a_pack_of_format_1_has_no_pages_and_needs_no_read_to_start_a_game() {
    let (disk, pack) = paged(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-1/city.pack"));
    disk.bad.lock().unwrap().push(0..u64::MAX);
    let game = keyhole::game::Game::new(
        pack.clone(),
        settings(&[]),
        route("drive"),
        keyhole::platform::Clock::modelled(),
        1.0,
    );
    let run = Headless::new(game.unwrap(), [640, 360], None).unwrap();
    assert!(
        !pack.is_paged
            && run.game.report().pager.picture.is_some()
            && !pack.map_formats(run.game.metadata()).is_empty()
    );
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn the_first_picture_shows_the_city_and_the_settled_one_is_that_of_the_whole_pack() {
    let (device, route) = (keyhole::render::Device::headless().unwrap(), hovering("{ wait_s = 60 }"));
    let changes = ["view.quality=low", "life.traffic=false", "life.people=false"];
    let [whole, paged] = [default_city(), paged(&default_city().name).1].map(|pack| {
        let mut run = start_with(&pack, &route, &changes, Some(&device));
        [0.0, 3.0].map(|seconds| {
            play(&mut run, seconds, |_| ());
            run.frame(true).and_then(|()| run.picture()).unwrap()
        })
    });
    let [first, settled] = paged.each_ref().map(|own| crate::pixels::differing(own, &whole[1], 16));
    println!("{first} of the first picture's pixels differ, and {settled} of the settled one's");
    assert!(first > settled && first < 0.1 && settled < 0.001);
}
