//! The streamer on its own, with no GPU and no city: a rover crosses a plain of generated cave maps.
//!
//! `cargo run --example caves`

use keyhole::glam::{DVec2, DVec3};
use keyhole::stream::{
    Bounds, Catalog, Error, Event, Key, LayerSpec, Payload, Reach, Rect, Role, Settings, Source, State, Streamer, Tile,
};
use std::collections::{HashMap, VecDeque};

const TILE_M: f64 = 50.0;
const TILE_BYTES: u64 = 64 * 64;
/// This loader finishes each load this many frames after it starts.
const LOAD_FRAMES: u32 = 6;

/// Stands in for reading a file.
fn dig(tile: Tile) -> Vec<u8> {
    (0..TILE_BYTES as i32).map(|index| u8::from((index * 31 + tile.x * 7 + tile.z * 13) % 5 == 0)).collect()
}

fn main() -> Result<(), Error> {
    // Describe what there is to load.
    let mut catalog = Catalog::new(Rect::around(DVec2::ZERO, DVec2::splat(2000.0)), 0);
    let spec = LayerSpec::new(Role::Ground, TILE_M, Reach { near_m: 100.0, far_m: 600.0 });
    let caves = catalog.add_layer(spec, |tile| {
        Some(Payload {
            packed_bytes: TILE_BYTES,
            bytes: TILE_BYTES,
            bounds: Bounds::over(tile.square(TILE_M), -30.0, 0.0),
        })
    })?;
    let mut settings = Settings::default();
    settings.memory_bytes = 1 << 20;
    let mut streamer = Streamer::new(catalog, settings)?;

    // Say who it is for. The base camp stays loaded however far the rover goes.
    let (start, velocity) = (DVec3::new(-1100.0, 0.0, 25.0), DVec3::X * 60.0);
    let rover = streamer.add_source(Source::new(start, velocity))?;
    let camp = streamer.pin("base camp", start, 60.0, &[caves]);

    let (mut loading, mut loaded) = (VecDeque::<(u32, Key)>::new(), HashMap::new());
    for frame in 0..1200 {
        let now_s = f64::from(frame) / 60.0;
        streamer.move_source(rover, Source::new(start + velocity * now_s, velocity));
        streamer.update(now_s);
        // Do as it says, and tell it what happened.
        while let Some((_, key)) = loading.pop_front_if(|(due, _)| *due <= frame) {
            loaded.insert(key, dig(key.tile));
            streamer.handle(key, Event::Ready, now_s);
        }
        while let Some(key) = streamer.poll_load() {
            loading.push_back((frame + LOAD_FRAMES, key));
        }
        while let Some(key) = streamer.poll_unload() {
            loaded.remove(&key);
            streamer.handle(key, Event::Freed, now_s);
        }
    }

    for z in -9..=9 {
        let mark = |x| match streamer.state(Key { layer: caves, tile: Tile { x, z } }) {
            State::Unloaded => " .",
            State::Resident => " #",
            _ => " +",
        };
        println!("{}", (-25..=18).map(mark).collect::<String>());
    }
    let ahead = streamer.catalog().key_at(caves, start + velocity * 25.0);
    println!("# resident, + coming or going. {} tiles take {} KiB.", loaded.len(), streamer.used_bytes() >> 10);
    println!(
        "The camp has {} tiles. Five seconds ahead is {:?}.",
        streamer.pin_progress(camp).resident,
        streamer.state(ahead)
    );
    Ok(())
}
