//! How much of a worker's time goes on anything but decompression.

use crate::Bench;
use crate::flight::{Flight, SPEEDS_M_S, line};
use crate::table::{Ratio, Target, beside};
use anyhow::{Context, Result};
use keyhole::game::WorldLoader;
use keyhole::platform::AssetLoader;
use keyhole::text::mib;
use std::collections::VecDeque;
use std::time::Instant;

/// So many results are kept before the oldest is freed, as if they waited for the main thread.
const WAITING: usize = 32;

pub fn throughput(bench: &Bench) -> Result<()> {
    let (pack, supply) = (&bench.pack, WorldLoader::new(bench.pack.clone().into()));
    for speed_m_s in SPEEDS_M_S {
        let keys = Flight::of(pack, None, line(speed_m_s)?, &[])?.loaded;
        let frames = keys.iter().map(|&key| pack.read(key)).collect::<Result<Vec<_>>>()?;
        let sizes = || keys.iter().filter_map(|&key| pack.entry(key)).map(|entry| entry.bytes);
        // Bare zstd has its frames in memory, and one context and one buffer for all of them.
        let (mut zstd, mut buffer) = (zstd::bulk::Decompressor::new()?, vec![0; sizes().max().unwrap_or(0) as usize]);
        let rate = |started: Instant| mib(sizes().sum()) / started.elapsed().as_secs_f64();
        let pairs = bench.rounds(|| {
            let (started, mut built) = (Instant::now(), VecDeque::new());
            for &key in &keys {
                built.push_front(
                    supply.build(key, &supply.read(supply.place(key).context("the pack lacks what was loaded")?)?)?,
                );
                built.truncate(WAITING);
            }
            let (own, started) = (rate(started), Instant::now());
            frames.iter().try_for_each(|frame| zstd.decompress_to_buffer(frame, &mut buffer[..]).map(drop))?;
            Ok([own, rate(started)])
        })?;
        println!(" the {} payloads of the flight at {speed_m_s} m/s", keys.len());
        let names = ["read, check, decompress and build, MiB/s", "bare zstd"];
        beside(names, pairs, Target::None, Ratio::Share(Target::AtLeast(0.7)));
    }
    Ok(())
}
