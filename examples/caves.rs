//! The streamer on its own, with no GPU and no city: a rover crosses an endless plain of generated cave maps.
//!
//! `cargo run --example caves --no-default-features`

use keyhole::glam::DVec3;
use keyhole::stream::{
    Bounds, Budgets, Catalog, Driver, Error, Host, Key, LayerSpec, LoadEvent, Payload, PayloadLimits, Progress, Reach,
    Role, Settings, Source, State, Streamer, Tile,
};
use std::collections::HashMap;
use std::ops::Range;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

const TILE_M: f64 = 50.0;
const TILE_BYTES: u64 = 64 * 64;

/// A tile's map, and as much of it as has been copied to a pretend GPU.
struct CaveMap {
    cells: Vec<u8>,
    uploaded: Vec<u8>,
}

/// Stands in for reading a file, on a disk that fails one read in twenty.
fn read(tile: Tile, reads: u32) -> Progress<CaveMap> {
    if reads.is_multiple_of(20) {
        return Progress::Failed("the disk hiccuped".into());
    }
    let cells = (0..TILE_BYTES as i32).map(|index| u8::from((index * 31 + tile.x * 7 + tile.z * 13) % 5 == 0));
    Progress::Decoded(CaveMap { cells: cells.collect(), uploaded: Vec::new() })
}

struct Engine {
    started: Instant,
    to_worker: Sender<Key>,
    from_worker: Receiver<LoadEvent<CaveMap>>,
    maps: HashMap<Key, Vec<u8>>,
}

impl Engine {
    fn new() -> Self {
        let ((to_worker, keys), (events, from_worker), started) = (channel::<Key>(), channel(), Instant::now());
        std::thread::spawn(move || {
            (1..).zip(keys).try_for_each(|(reads, key)| {
                events.send(LoadEvent { key, progress: read(key.tile, reads), at_s: started.elapsed().as_secs_f64() })
            })
        });
        Self { started, to_worker, from_worker, maps: HashMap::new() }
    }
}

impl Host for Engine {
    type Asset = CaveMap;

    fn now_s(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    fn start_load(&mut self, key: Key, _: Payload) {
        self.to_worker.send(key).expect("the worker lives as long as the engine");
    }

    fn poll_load(&mut self) -> Option<LoadEvent<CaveMap>> {
        self.from_worker.try_recv().ok()
    }

    fn upload_bytes(&self, map: &CaveMap) -> u64 {
        map.cells.len() as u64
    }

    fn upload(&mut self, map: &mut CaveMap, bytes: Range<u64>) {
        map.uploaded.extend(&map.cells[bytes.start as usize..bytes.end as usize]);
    }

    fn register(&mut self, key: Key, map: CaveMap) {
        self.maps.insert(key, map.uploaded);
    }

    fn unregister(&mut self, key: Key) {
        self.maps.remove(&key);
    }
}

fn main() -> Result<(), Error> {
    // Describe what there is to load.
    let mut catalog = Catalog::unbounded(0);
    let spec = LayerSpec::new(Role::Ground, TILE_M, Reach { near_m: 100.0, far_m: 600.0 });
    let caves = catalog.add_computed_layer(spec, PayloadLimits { bytes: TILE_BYTES, overhang_m: 0.0 }, |tile| {
        let bounds = Bounds::over(tile.square(TILE_M), -30.0, 0.0);
        Some(Payload { packed_bytes: TILE_BYTES, bytes: TILE_BYTES, bounds })
    })?;
    let (mut settings, mut budgets) = (Settings::default(), Budgets::default());
    (settings.memory_bytes, settings.lead_s, budgets.upload_bytes) = (1 << 20, 0.3, 64 << 10);
    let (mut streamer, mut driver, mut engine) =
        (Streamer::new(catalog, settings)?, Driver::new(budgets), Engine::new());

    // Say who it is for. The base camp stays loaded however far the rover goes.
    let (start, velocity) = (DVec3::new(-1100.0, 0.0, 25.0), DVec3::X * 300.0);
    let rover = streamer.add_source(Source::new(start, velocity))?;
    let camp = streamer.pin("base camp", start, 60.0, &[caves]);

    let mut upload_bytes_max = 0;
    for frame in 0..240 {
        streamer.move_source(rover, Source::new(start + velocity * f64::from(frame) / 60.0, velocity));
        let now_s = engine.now_s();
        upload_bytes_max = driver.run_frame(&mut streamer, &mut engine, now_s).upload_bytes.max(upload_bytes_max);
        std::thread::sleep(Duration::from_millis(16));
    }

    for z in -9..=9 {
        let mark = |x| match streamer.state(Key { layer: caves, tile: Tile { x, z } }) {
            State::Unloaded => " .",
            State::Resident => " #",
            _ => " +",
        };
        println!("{}", (-25..=18).map(mark).collect::<String>());
    }
    println!("# resident, + coming or going. {} tiles take {} KiB.", engine.maps.len(), streamer.used_bytes() >> 10);
    println!("The camp has {} tiles.", streamer.pin_progress(camp).resident);
    println!("No frame uploaded more than {} KiB.", upload_bytes_max >> 10);
    Ok(())
}
