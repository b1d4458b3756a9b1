//! The index, the skyline, the occluders and the map's picture are streamed like the city itself.

use crate::support::*;
use glam::DVec3;
use keyhole::game::{Command, Game};
use keyhole::host::Headless;
use keyhole::pack::{ByteSource, Layer, Pack, Paging, Reading};
use keyhole::space::{Key, Tile, flat};
use keyhole::stream::State;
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
    Layer::Index.at(Tile::at(flat(position), 512.0))
}

#[test]
fn each_page_gives_the_entries_of_the_whole_index_and_the_root_bounds_all_of_them() {
    for whole in [small_city(7), baked(keyhole::pack::Recipe { size_km: 2.0, cell_m: 128.0, ..Default::default() })] {
        let (_, pack) = paged(&whole.name);
        for layer in Layer::ALL {
            let is_paged = pack.layout.pages_of(layer).is_some();
            assert_eq!(pack.entries(layer).count(), if is_paged { 0 } else { whole.entries(layer).count() });
        }
        for (key, entry) in whole.entries(Layer::Collision) {
            let rounded = pack.ground_bounds(key.tile).unwrap();
            assert!(rounded.union(&entry.bounds) == rounded && rounded.max.y - entry.bounds.max.y < 1.0);
        }
        for (key, _) in whole.entries(Layer::Collision).chain(whole.entries(Layer::Block)) {
            assert!(pack.read(key).unwrap() == whole.read(key).unwrap());
        }
        for layer in Layer::ALL.into_iter().filter(|&layer| pack.layout.pages_of(layer).is_some()) {
            assert!(pack.entries(layer).eq(whole.entries(layer)));
            let limits = pack.limits(layer);
            for (key, entry) in whole.entries(layer) {
                let room = whole.layout.square(key).grown(limits.overhang_m.into());
                assert!(room.union(&entry.bounds.footprint()) == room);
                assert!(entry.bytes <= limits.bytes.into() && entry.refinement.error_m <= limits.error_m);
            }
        }
    }
}

fn resident(game: &Game, layer: Layer) -> BTreeSet<Key> {
    game.streamer().statuses(layer.id()).filter(|own| own.state == State::Resident).map(|own| own.key).collect()
}

#[test]
fn a_game_reads_only_the_pages_and_occluders_around_it_and_the_picture_only_for_a_map() {
    let whole = default_city();
    let (disk, pack) = paged(&whole.name);
    let mut run = start(&pack, &hovering("{ wait_s = 60 }"), &[]);
    play(&mut run, 3.0, |game| assert!(!game.has_hole()));
    let [pages, occluders] = [Layer::Index, Layer::Sight].map(|layer| disk.read_of(&whole, layer));
    assert!((4..=30).contains(&pages.len()) && !pages.contains(&page_at(CORNERS[1])), "{pages:?}");
    assert!((1..=30).contains(&occluders.len()) && !run.game.is_loading(), "{occluders:?}");
    assert!(resident(&run.game, Layer::Picture).is_empty() && run.game.report().overview.is_none());

    for (radius_m, tiles) in [(100.0, 1..=4), (9000.0, 36..=36), (0.0, 0..=1)] {
        run.input.map_radius_m = radius_m;
        play(&mut run, 3.0, |_| ());
        assert!(
            tiles.contains(&run.game.report().map_tiles.len()),
            "{radius_m}: {}",
            run.game.report().map_tiles.len()
        );
    }
}

#[test]
fn pages_occluders_and_the_skyline_are_let_go_again_and_all_of_them_are_counted() {
    let jump = format!("{{ wait_s = 3 }}, {{ teleport = {:?} }}, {{ wait_s = 9 }}", CORNERS[1].to_array());
    let mut run = start(&default_city(), &hovering(&jump), &[]);
    let guides =
        |game: &Game| [Layer::Index, Layer::BlockIndex, Layer::Sight, Layer::Skyline].map(|own| resident(game, own));
    play(&mut run, 2.9, |_| ());
    let before = guides(&run.game);
    play(&mut run, 8.0, |game| assert!(!game.has_hole()));
    assert!(before.iter().zip(guides(&run.game)).all(|(before, after)| !before.is_subset(&after)));
    let (pack, frame) = (run.game.world().pack().unwrap(), run.last.unwrap());
    assert!(!pack.has_page(page_at(CORNERS[0])) && pack.has_page(page_at(CORNERS[1])));
    assert_eq!(frame.layers.iter().map(|usage| usage.resident_bytes).sum::<u64>(), frame.resident_bytes);
    let always = run.game.streamer().catalog().always_resident_bytes();
    assert!(always > pack.root_bytes() && always < 1 << 20, "{always}");
}

#[test]
fn a_run_is_the_same_however_its_pack_was_opened() {
    let [whole, paged] = [small_city(7), paged(&small_city(7).name).1].map(|pack| record(&pack, HOP, &LINK));
    assert!(whole.requests.iter().any(|request| request.text("layer") == "index") && whole.requests == paged.requests);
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
    assert!(run.notices[0].starts_with("Teleport cancelled") && run.game.status().arrivals == 0, "{:?}", run.notices);
    assert!(run.game.report().failures.is_empty(), "the failure of a page that is not wanted is forgotten");

    disk.fail(&whole, &[]);
    play(&mut run, 8.0, |game| assert!(!game.player().waited && !game.has_hole()));
    assert!(run.game.status().arrivals == 1 && run.game.report().failures.is_empty());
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
    play(&mut run, 7.0, |game| assert!(game.vehicle().pose.position == from && !game.has_hole()));
    assert!(run.game.report().stranded.unwrap().contains("a bad sector"));
    assert_eq!(run.stop_recording().unwrap().needed_ready, Some(0.0), "a cell that is not listed is not ready");
    assert!(run.game.report().failures.keys().any(|&key| Layer::of(key) == Layer::Skyline));

    disk.fail(&whole, &[]);
    play(&mut run, 12.0, |game| assert!(!game.has_hole()));
    assert!(run.game.vehicle().pose.position.distance(from) > 10.0 && run.game.report().failures.is_empty());
    assert!(!resident(&run.game, Layer::Skyline).is_empty());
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
    let game = Game::new(pack.clone(), settings(&[]), route("drive"), keyhole::platform::Clock::modelled(), 1.0);
    let run = Headless::new(game.unwrap(), [640, 360], None).unwrap();
    assert!(pack.entries(Layer::Index).count() == 0 && !pack.map_formats(run.game.metadata()).is_empty());
    assert_eq!(run.game.report().map_tiles.len(), 1);
}
