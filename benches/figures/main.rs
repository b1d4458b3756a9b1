//! Measures the figures of docs/figures.md on the default city, each against its target.
//!
//! `cargo bench` runs every section, and `cargo bench -- --rounds 1 peer worker` only those named.

mod allocations;
mod baseline;
mod child;
#[path = "../../tests/all/browser/chromium.rs"]
mod chromium;
mod flight;
mod maps;
mod memory;
mod network;
mod peer;
mod picture;
mod scale;
mod sight;
mod ssim;
mod streaming;
mod table;
mod tilesets;
#[path = "../../examples/gallery/views.rs"]
#[expect(dead_code, reason = "the views are drawn by running the programs")]
mod views;
mod worker;

use anyhow::Result;
use clap::Parser;
use keyhole::pack::{Pack, Recipe};
use keyhole::render::Device;
use std::path::PathBuf;
use std::sync::Arc;

type Section = (&'static str, fn(&Bench) -> Result<()>);

const SECTIONS: [Section; 28] = [
    ("steps", sight::steps),
    ("sight", sight::targets),
    ("rivals", sight::rivals),
    ("ranking", sight::ranking),
    ("baseline", baseline::frames),
    ("baseline-streaming", baseline::streaming),
    ("gallery", baseline::gallery),
    ("peer", peer::compare),
    ("frames", streaming::frames),
    ("teleports", streaming::teleports),
    ("crowded", streaming::crowded),
    ("drive", streaming::drive),
    ("network", network::tour),
    ("network-large", network::large_start),
    ("browser", network::browser),
    ("browser-tasks", network::browser_tasks),
    ("worker", worker::throughput),
    ("allocations", allocations::steady),
    ("process", memory::process),
    ("endurance", memory::endurance),
    ("scale", scale::ten_times),
    ("scale-memory", scale::memory),
    ("maps", maps::all),
    ("tilesets", tilesets::costs),
    ("tileset-peer", tilesets::selection),
    ("tileset-rivals", tilesets::rivals),
    ("calls", picture::draw_calls),
    ("window", picture::window),
];

#[derive(Parser)]
struct Arguments {
    #[arg(value_parser = SECTIONS.map(|section| section.0))]
    sections: Vec<String>,
    /// How many times each timing is taken
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// The cities of the `sight` section
    #[arg(long, value_delimiter = ',', default_value = "7,1,2")]
    seeds: Vec<u32>,
    /// Cargo passes it.
    #[arg(long, hide = true)]
    bench: bool,
    /// A [`child::Task`].
    #[arg(long, hide = true)]
    task: Option<String>,
}

pub struct Bench {
    pub pack: Arc<Pack>,
    pub device: Device,
    /// For whatever a section must write.
    pub folder: PathBuf,
    rounds: u8,
    pub seeds: Vec<u32>,
}

impl Bench {
    /// One `round` measures every side of a ratio, so that the machine's moods fall on all of them.
    pub fn rounds<T>(&self, mut round: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
        (0..self.rounds).map(|_| round()).collect()
    }
}

fn main() -> Result<()> {
    let Arguments { sections, rounds, seeds, task, .. } = Arguments::parse();
    if let Some(task) = task {
        return child::serve(&task);
    }
    let (folder, device) = (PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("figures"), Device::headless()?);
    println!(
        "{} cores; {}; the median of {rounds} rounds, and their range",
        rayon::current_num_threads(),
        device.label()
    );
    let path = folder.join("default.pack");
    scale::report_bake(&child::bake(Recipe::default().size_km, &path)?, &path)?;
    let bench = Bench { pack: Arc::new(keyhole::platform::open_pack(&path)?), device, folder, rounds, seeds };
    for (name, measure) in SECTIONS {
        if sections.is_empty() || sections.iter().any(|wanted| wanted == name) {
            println!("\n{name}");
            measure(&bench)?;
        }
    }
    Ok(())
}
