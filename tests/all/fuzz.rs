//! The pack reader against damaged packs. Their checksums are put right, so the damage gets past them.

use crate::support::{seeds, small_city};
use fastrand::Rng;
use keyhole::game::{Game, Input, Settings, WorldLoader};
use keyhole::pack::{Layer, Pack, Paging};
use keyhole::platform::{AssetLoader, Clock};
use keyhole::render::NoGpu;
use positioned_io::WriteAt;
use std::sync::Arc;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// As docs/pack.md states, besides twice the size of the file.
const ALLOCATION_MAX: u64 = 256 << 20;
const HEADER_BYTES: usize = 40;
const RECORD_BYTES: usize = 72;

type Record = [u8; RECORD_BYTES];

fn number(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize
}

fn put(bytes: &mut [u8], at: usize, value: &[u8]) {
    bytes[at..][..value.len()].copy_from_slice(value);
}

/// Overwrites a few words, most often near an end, where the counts and lengths are.
fn damage(bytes: &mut [u8], rng: &mut Rng) {
    let words = bytes.len() / 4;
    for _ in 0..rng.usize(1..4).min(words) {
        let at = 4 * [rng.usize(..words), rng.usize(..words.min(16)), words - 1 - rng.usize(..words.min(24))]
            [rng.usize(..3)];
        let old = number(bytes, at) as u32;
        let floats = [f32::NAN, f32::INFINITY, -1e30, 1e-40, 9999.0].map(f32::to_bits);
        let whole = [0, 1, u32::MAX, 1 << 23, 60 << 20, old ^ 1 << rng.u32(..32), old.wrapping_add(12), rng.u32(..)];
        put(bytes, at, &rng.choice(Vec::from_iter(floats.into_iter().chain(whole))).unwrap().to_le_bytes());
    }
}

/// The root of the index or one of its pages, read and written as docs/pack.md says.
#[derive(Clone)]
struct Listing {
    records: Vec<Record>,
    other_arrays: Vec<Vec<u8>>,
}

fn frame_of<'a>(whole: &'a [u8], record: &Record) -> &'a [u8] {
    &whole[number(record, 0)..][..number(record, 32)]
}

fn is_of(record: &Record, layer: Layer) -> bool {
    record[16..24].iter().copied().eq(layer.name().bytes().chain([0; 8]).take(8))
}

fn offset_of(record: &Record) -> u64 {
    u64::from_le_bytes(*record.first_chunk().unwrap())
}

impl Listing {
    fn read(frame: &[u8], count: usize) -> Self {
        let (bytes, mut start, mut end) = (zstd::decode_all(frame).unwrap(), 0, 0_u64);
        let lengths = (0..count).map(|array| number(&bytes, bytes.len() - 4 * (count - array)));
        let mut arrays = lengths.map(|length| {
            start += length;
            bytes[start - length..start].to_vec()
        });
        let planes = arrays.next().unwrap();
        let rows = planes.len() / RECORD_BYTES;
        let records = (0..rows).map(|row| {
            let mut record: Record = std::array::from_fn(|byte| planes[byte * rows + row]);
            let offset = end.wrapping_add(offset_of(&record));
            put(&mut record, 0, &offset.to_le_bytes());
            end = offset + number(&record, 32) as u64;
            record
        });
        Self { records: records.collect(), other_arrays: arrays.collect() }
    }

    fn bytes(&self) -> Vec<u8> {
        let (mut records, mut end) = (self.records.clone(), 0);
        for record in &mut records {
            let offset = offset_of(record);
            put(record, 0, &offset.wrapping_sub(end).to_le_bytes());
            end = offset.wrapping_add(number(record, 32) as u64);
        }
        let planes = (0..RECORD_BYTES).flat_map(|byte| records.iter().map(move |record| record[byte]));
        let arrays = [&[planes.collect()], &self.other_arrays[..]].concat();
        let lengths = arrays.iter().flat_map(|array| (array.len() as u32).to_le_bytes());
        arrays.iter().flatten().copied().chain(lengths).collect()
    }
}

/// `start` is the header and the recipe.
fn point_to_root(start: &mut [u8], offset: usize, frame: &[u8]) {
    let hash = xxh3_64_with_seed(frame, xxh3_64(&start[HEADER_BYTES..]));
    put(start, 16, &(offset as u64).to_le_bytes());
    put(start, 28, &(frame.len() as u32).to_le_bytes());
    put(start, 32, &hash.to_le_bytes());
}

/// A sound pack, with its index taken apart.
struct Original {
    whole: Vec<u8>,
    root: Listing,
    /// Each with the number of its record in the root.
    pages: Vec<(usize, Listing)>,
}

impl Original {
    fn new(whole: Vec<u8>) -> Self {
        let root = Listing::read(&whole[number(&whole, 16)..], 3);
        let pages = root
            .records
            .iter()
            .enumerate()
            .filter(|(_, record)| is_of(record, Layer::Index) || is_of(record, Layer::BlockIndex));
        let pages = pages.map(|(at, record)| (at, Listing::read(frame_of(&whole, record), 1))).collect();
        Self { whole, root, pages }
    }

    /// A new start and a new end, with one part damaged, and the layer of the record that was picked.
    fn damaged(&self, rng: &mut Rng) -> (Vec<u8>, Vec<u8>, Layer) {
        let Self { whole, .. } = self;
        let (mut start, end_at, mut end) =
            (whole[..HEADER_BYTES + number(whole, 12)].to_vec(), number(whole, 16), Vec::new());
        let mut replace = |record: &mut Record, frame: &[u8]| {
            put(record, 0, &((end_at + end.len()) as u64).to_le_bytes());
            put(record, 8, &xxh3_64(frame).to_le_bytes());
            put(record, 32, &(frame.len() as u32).to_le_bytes());
            end.extend(frame);
        };
        let packed = |bytes: &[u8]| zstd::bulk::compress(bytes, -5).unwrap();
        let (layer, kind, mut root) = (rng.choice(Layer::ALL).unwrap(), rng.u32(..11), self.root.clone());
        let pages = self.pages.iter().filter(|page| page.1.records.iter().any(|record| is_of(record, layer)));
        let mut page = rng.choice(Vec::from_iter(pages)).cloned();
        let records = &mut page.as_mut().map_or(&mut root, |page| &mut page.1).records;
        let at = rng.choice(Vec::from_iter((0..records.len()).filter(|&at| is_of(&records[at], layer)))).unwrap();
        let record = &mut records[at];
        match kind {
            0 => damage(record, rng),
            1 => {
                let recipe = format!("size_km={}\ncell_m={}", rng.u32(..40), 16 << rng.u32(..5));
                start[HEADER_BYTES..].fill(b' ');
                put(&mut start, HEADER_BYTES, recipe.as_bytes());
            }
            2 | 3 => {}
            4 => {
                let mut frame = frame_of(whole, record).to_vec();
                damage(&mut frame, rng);
                replace(record, &frame);
            }
            _ => {
                let mut payload = zstd::decode_all(frame_of(whole, record)).unwrap();
                damage(&mut payload, rng);
                replace(record, &packed(&payload));
            }
        }
        page.into_iter().for_each(|(at, page)| replace(&mut root.records[at], &packed(&page.bytes())));
        if kind == 3 {
            damage(&mut root.other_arrays[rng.usize(..2)], rng);
        }
        let mut root = root.bytes();
        if kind == 3 && rng.bool() {
            damage(&mut root, rng);
        }
        let root = packed(&root);
        point_to_root(&mut start, end_at + end.len(), &root);
        if kind == 2 {
            damage(&mut start[..HEADER_BYTES], rng);
        }
        (start, [end, root].concat(), layer)
    }
}

/// Opens it as a game over a network does, and flies for a moment.
fn plays_paged(bytes: Vec<u8>) -> bool {
    let Ok(pack) = pollster::block_on(Pack::open(Box::new(bytes), "damaged".into(), Paging::On)) else { return false };
    let Ok(mut game) = new_game(Arc::new(pack)) else { return false };
    (0..3).for_each(|_| _ = game.load(&mut NoGpu));
    game.frame(&Input::idle(1.0), &mut NoGpu);
    true
}

fn new_game(pack: Arc<Pack>) -> anyhow::Result<Game> {
    Game::new(pack, Settings::default(), keyhole::cli::find_route("line").unwrap(), Clock::modelled(), 1.0)
}

#[test]
fn check_finds_a_root_that_does_not_agree_with_its_pages() {
    let Original { whole, root, .. } = Original::new(std::fs::read(&small_city(7).name).unwrap());
    let (folder, offset) = (tempfile::tempdir().unwrap(), number(&whole, 16));
    let check_with = |change: fn(&mut [Vec<u8>])| {
        let mut root = root.clone();
        change(&mut root.other_arrays);
        let frame = zstd::bulk::compress(&root.bytes(), 1).unwrap();
        let mut bytes = [&whole[..offset], &frame].concat();
        point_to_root(&mut bytes[..HEADER_BYTES + number(&whole, 12)], offset, &frame);
        std::fs::write(folder.path().join("city.pack"), bytes).unwrap();
        let (code, _, error) = crate::support::call(folder.path(), "check city.pack");
        (code, error.contains("does not agree with the index's root"))
    };
    assert_eq!(check_with(|_| ()), (0, false));
    assert_eq!(
        check_with(|arrays| put(&mut arrays[0], 0, &4_u32.to_le_bytes())),
        (1, true),
        "a size that is too small"
    );
    assert_eq!(check_with(|arrays| arrays[1][0] ^= 1), (1, true), "ground that is a metre out");
}

#[test]
fn no_damage_makes_the_pack_reader_panic_or_allocate_beyond_its_bound() {
    let (sound, folder) = (small_city(7), tempfile::tempdir().unwrap());
    let (original, path) = (Original::new(std::fs::read(&sound.name).unwrap()), folder.path().join("damaged.pack"));
    let whole = &original.whole;
    std::fs::write(&path, whole).unwrap();
    let mut file = std::fs::File::options().write(true).open(&path).unwrap();
    // How many were refused on opening, refused on reading, and taken.
    let (mut outcomes, mut played, mut most_bytes) = ([0; 3], 0, 0);
    for seed in seeds(1500) {
        let (start, end, layer) = original.damaged(&mut Rng::with_seed(seed));
        file.write_all_at(0, &start).and(file.write_all_at(number(whole, 16) as u64, &end)).unwrap();
        let read = || {
            if seed % 8 == 0 && plays_paged(std::fs::read(&path).unwrap()) {
                played += 1;
            }
            let Ok(pack) = keyhole::platform::open_pack(&path).map(Arc::new) else { return 0 };
            let changed = pack.entries(layer).filter(|(key, entry)| sound.entry(*key).as_ref() != Some(entry));
            let (keys, assets) =
                (Vec::from_iter(changed.map(|(key, _)| key).take(4)), WorldLoader::new(pack.clone().into()));
            let is_taken = |&key: &_| match pack.read(key).and_then(|frame| pack.verify(key, &frame)) {
                Ok(()) if Layer::STREAMED.contains(&layer) => {
                    assets.build(key, &assets.read(assets.place(key).unwrap()).unwrap()).is_ok()
                }
                Ok(()) => new_game(pack.clone()).is_ok(),
                Err(_) => false,
            };
            1 + usize::from(keys.iter().all(is_taken))
        };
        let counted = allocation_counter::measure(|| {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(read));
            outcomes[outcome.unwrap_or_else(|_| panic!("seed {seed} damaged {} into a panic", layer.name()))] += 1;
        });
        most_bytes = most_bytes.max(counted.bytes_max);
        assert!(most_bytes <= ALLOCATION_MAX + 2 * whole.len() as u64, "seed {seed} allocated {most_bytes} bytes");
    }
    println!("refused on opening, refused on reading, taken: {outcomes:?}; at most {most_bytes} bytes");
    assert!(played * 50 >= seeds(1500).count() / 100 * 100, "{played} were played paged");
    assert!(outcomes.iter().all(|&count| count * 20 >= seeds(1500).count() / 100 * 100), "{outcomes:?}");
}
