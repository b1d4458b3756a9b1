//! The pack reader against damaged packs. Their checksums are put right, so the damage gets past them.

use crate::support::{seeds, small_city};
use fastrand::Rng;
use keyhole::game::{CityLoader, Game, Settings};
use keyhole::pack::Layer;
use keyhole::platform::{AssetLoader, Clock};
use positioned_io::WriteAt;
use std::sync::Arc;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// As docs/pack.md states, besides twice the size of the file.
const ALLOCATION_MAX: u64 = 256 << 20;
const HEADER_BYTES: usize = 40;
const RECORD_BYTES: usize = 64;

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

/// A new start and a new end for `whole`, with one part damaged, and the layer of the record that was picked.
fn damaged(whole: &[u8], rng: &mut Rng) -> (Vec<u8>, Vec<u8>, Layer) {
    let (mut start, index_at) = (whole[..HEADER_BYTES + number(whole, 12)].to_vec(), number(whole, 16));
    let (mut index, mut frame, layer) =
        (zstd::decode_all(&whole[index_at..]).unwrap(), Vec::new(), rng.choice(Layer::ALL).unwrap());
    let of_layer = |at: &usize| index[at + 16..].starts_with(&layer.name().as_bytes()[..layer.name().len().min(8)]);
    let at = rng.choice(Vec::from_iter((0..index.len()).step_by(RECORD_BYTES).filter(of_layer))).unwrap();
    let (record, kind) = (&mut index[at..][..RECORD_BYTES], rng.u32(..10));
    match kind {
        0 => damage(record, rng),
        1 => {
            let recipe = format!("size_km={}\ncell_m={}", rng.u32(..40), 16 << rng.u32(..5));
            start[HEADER_BYTES..].fill(b' ');
            put(&mut start, HEADER_BYTES, recipe.as_bytes());
        }
        2 => {}
        _ => {
            frame = whole[number(record, 0)..][..number(record, 32)].to_vec();
            if kind == 3 {
                damage(&mut frame, rng);
            } else {
                let mut payload = zstd::decode_all(&frame[..]).unwrap();
                damage(&mut payload, rng);
                frame = zstd::bulk::compress(&payload, -5).unwrap();
            }
            put(record, 0, &(index_at as u64).to_le_bytes());
            put(record, 8, &xxh3_64(&frame).to_le_bytes());
            put(record, 32, &(frame.len() as u32).to_le_bytes());
        }
    }
    let hash = xxh3_64_with_seed(&index, xxh3_64(&start[HEADER_BYTES..]));
    put(&mut start, 16, &((index_at + frame.len()) as u64).to_le_bytes());
    put(&mut start, 32, &hash.to_le_bytes());
    let is_compressed = rng.bool();
    if is_compressed {
        index = zstd::bulk::compress(&index, -5).unwrap();
    }
    put(&mut start, 28, &(u32::from(is_compressed) * index.len() as u32).to_le_bytes());
    if kind == 2 && rng.bool() {
        damage(&mut index, rng);
    }
    if kind == 2 {
        damage(&mut start[..HEADER_BYTES], rng);
    }
    (start, [frame, index].concat(), layer)
}

#[test]
fn no_damage_makes_the_pack_reader_panic_or_allocate_beyond_its_bound() {
    let (sound, folder) = (small_city(7), tempfile::tempdir().unwrap());
    let (whole, path) = (std::fs::read(&sound.name).unwrap(), folder.path().join("damaged.pack"));
    std::fs::write(&path, &whole).unwrap();
    let mut file = std::fs::File::options().write(true).open(&path).unwrap();
    // How many were refused on opening, refused on reading, and taken.
    let (mut outcomes, mut most_bytes) = ([0; 3], 0);
    for seed in seeds(1500) {
        let (start, end, layer) = damaged(&whole, &mut Rng::with_seed(seed));
        file.write_all_at(0, &start).and(file.write_all_at(number(&whole, 16) as u64, &end)).unwrap();
        let read = || {
            let Ok(pack) = keyhole::platform::open_pack(&path).map(Arc::new) else { return 0 };
            let changed = pack.entries(layer).filter(|(key, entry)| sound.entry(*key).as_ref() != Some(entry));
            let (keys, assets) = (Vec::from_iter(changed.map(|(key, _)| key).take(4)), CityLoader(pack.clone()));
            let is_taken = |&key: &_| match pack.read(key).and_then(|frame| pack.verify(key, &frame)) {
                Ok(()) if Layer::STREAMED.contains(&layer) => {
                    assets.build(key, &assets.read(assets.place(key)).unwrap()).is_ok()
                }
                Ok(()) => Game::new(
                    pack.clone(),
                    Settings::default(),
                    keyhole::cli::find_route("line").unwrap(),
                    Clock::modelled(),
                    1.0,
                )
                .is_ok(),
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
    assert!(outcomes.iter().all(|&count| count * 20 >= seeds(1500).count() / 100 * 100), "{outcomes:?}");
}
