//! The command line.

use super::world;
use crate::game::Settings;
use crate::lab::Start;
use crate::pack::{DrivingSide, Paging};
use crate::text;
use crate::world::World;
use anyhow::Result;
use clap::{Args, Parser, Subcommand};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const SIDE_MAX: u32 = 16384;

/// Fly, drive and hover through a streamed city, and measure the streaming.
///
/// With no command it opens the window, with the jet on autopilot.
#[derive(Parser)]
#[command(name = "keyhole", version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Open the window
    Play(Play),
    /// Follow a route with no window, and record a trace
    Run(Run),
    /// Follow a route under the keyhole and its rivals, print a table and write a report
    Compare(Compare),
    /// Find the settings that give the best picture within a memory budget
    Sweep(Sweep),
    /// Measure this machine for a minute, print a table and write a report to send on
    Bench(Bench),
    /// Make one HTML page from recorded traces
    Report {
        /// Trace folders, or zips of them; the others are compared with the first
        #[arg(value_name = "DIR", required = true)]
        traces: Vec<PathBuf>,
        /// The page to write
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Bake a city into a pack
    Bake(Bake),
    /// Verify every payload of a pack, or every file of a 3D Tiles set, and say what it holds
    Check {
        /// The pack, a tileset's JSON file or its folder, or the address of one of those
        file: PathBuf,
        /// For a tileset: print JSON
        #[arg(long)]
        json: bool,
    },
    /// Serve a pack as /city.pack or a 3D Tiles set under /tiles, and the browser build if there is one, to this machine only
    Serve {
        /// The pack, or a tileset's JSON file or its folder [default: the default city, baked once into the cache folder]
        #[arg(long, value_name = "FILE")]
        world: Option<PathBuf>,
        /// The port on 127.0.0.1; 0 takes any that is free
        #[arg(long, value_name = "N", default_value_t = 8080)]
        port: u16,
        /// A folder that web/build wrote [default: the pack's folder, if it is one]
        #[arg(long, value_name = "DIR")]
        site: Option<PathBuf>,
    },
    /// Write a city's LOD tree as 3D Tiles
    Export {
        /// The pack [default: the default city, baked once into the cache folder]
        #[arg(long, value_name = "FILE")]
        world: Option<PathBuf>,
        /// The folder for tileset.json and the .glb files
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

#[derive(Args, Clone, Default)]
pub struct Common {
    /// The pack or the 3D Tiles set to play in, or its http or https address [default: the default city, baked once into the cache folder]
    #[arg(long, value_name = "FILE")]
    pub world: Vec<PathBuf>,
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    pub settings: Option<PathBuf>,
    /// One setting, over those of the file; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Short for --set stream.shape=SHAPE
    #[arg(long, value_parser = ["keyhole", "sphere", "frustum"], ignore_case = true)]
    pub shape: Option<String>,
}

impl Common {
    pub fn one_world(&self) -> Result<Option<&Path>> {
        anyhow::ensure!(self.world.len() < 2, "only `sweep` takes more than one --world");
        Ok(self.world.first().map(PathBuf::as_path))
    }

    /// With a bar on stderr if it has to be baked first.
    pub fn open_world(&self) -> Result<World> {
        let default = || world::open(None, Paging::On, world::baking_bar()).map(|pack| Arc::new(pack).into());
        self.one_world()?.map_or_else(default, world::open_named)
    }

    /// The settings that the command line names.
    pub fn given_keys(&self) -> Vec<String> {
        let set = self.set.iter().filter_map(|argument| Some(argument.split_once('=')?.0.trim().to_lowercase()));
        set.chain(self.shape.iter().map(|_| "stream.shape".into())).collect()
    }

    pub fn settings(&self) -> Result<Settings> {
        self.settings_over(Settings::default())
    }

    pub fn settings_over(&self, mut settings: Settings) -> Result<Settings> {
        self.settings
            .iter()
            .try_for_each(|path| text::load("settings file", path, |toml| settings.set_from_file(toml)))?;
        self.set.iter().try_for_each(|argument| settings.set_from_argument(argument))?;
        self.shape.iter().try_for_each(|shape| settings.set("stream.shape", &shape.as_str().into()))?;
        Ok(settings)
    }
}

#[derive(Args, Default)]
pub struct Play {
    /// The vehicle to start in, or to follow the route in [default: the route's, or the jet]
    #[arg(long, value_parser = ["jet", "car", "heli"], ignore_case = true)]
    pub vehicle: Option<String>,
    /// A built-in route's name, a route file, a camera's path in CSV or GPX, or a trace folder
    #[arg(long, value_name = "R")]
    pub route: Option<String>,
    /// Close after this long
    #[arg(long, value_name = "N", value_parser = seconds)]
    pub seconds: Option<f64>,
    /// The window's size in pixels [default: 1280x720, scaled as the desktop is]
    #[arg(long, value_name = "WxH", value_parser = size)]
    pub size: Option<[u32; 2]>,
    /// Record a trace here from the first frame; with a route and no --seconds, close when the route ends
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The save to take up and keep [default: with no route, this city's in the data folder]
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Run {
    /// A built-in route's name, a route file, a camera's path in CSV or GPX, or a trace folder
    #[arg(long, value_name = "R")]
    pub route: String,
    /// The folder for the trace
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// A virtual run is repeatable and faster than real time; a real one is paced by the wall's clock
    #[arg(long, value_parser = ["virtual", "real"], default_value = "virtual")]
    pub clock: String,
    /// Frames a second, on either clock: 10 to 1000
    #[arg(long, value_name = "N", value_parser = fps, default_value = "60")]
    pub fps: f64,
    /// The save to take up and keep
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// `warm` loads all that is wanted before the first frame, off the simulated disk; `cold` only what is near
    #[arg(long, value_enum, default_value = "cold")]
    pub start: Start,
    /// Draw every frame
    #[arg(long)]
    pub render: bool,
    /// Put the window's overlay on what is drawn
    #[arg(long)]
    pub overlay: bool,
    /// Draw the frame at this time to DIR/shot-SECONDS.png; may be repeated
    #[arg(long, value_name = "SECONDS", value_parser = shot)]
    pub shot: Vec<(f64, String)>,
    /// The picture's size in pixels
    #[arg(long, value_name = "WxH", value_parser = size, default_value = "1280x720")]
    pub size: [u32; 2],
    /// Exit with 3 unless this holds of a number in summary.json, as in 'stream_ms.p99<=1'; also >=; may be repeated
    #[arg(long, value_name = "KEY<=N")]
    pub require: Vec<String>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Compare {
    /// A built-in route's name, a route file, a camera's path in CSV or GPX, or a trace folder
    #[arg(long, value_name = "R")]
    pub route: String,
    /// The folder for report.html, and for each shape's trace
    #[arg(long, value_name = "DIR", default_value = "keyhole-compare")]
    pub out: PathBuf,
    /// `warm` loads all that is wanted before the first frame, off the simulated disk; `cold` only what is near
    #[arg(long, value_enum, default_value = "warm")]
    pub start: Start,
    /// The picture's size in pixels
    #[arg(long, value_name = "WxH", value_parser = size, default_value = "1280x720")]
    pub size: [u32; 2],
    /// Also draw sampled frames, and count the pixels that differ from a picture with everything loaded
    #[arg(long)]
    pub pixels: bool,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Bench {
    /// The folder for report.html, bench.txt and each run's trace
    #[arg(long, value_name = "DIR", default_value = "keyhole-bench")]
    pub out: PathBuf,
    /// Open no window, as it does where there is no display
    #[arg(long)]
    pub off_screen: bool,
    /// How long to measure for, in all
    #[arg(long, value_name = "N", value_parser = bench_seconds, default_value = "60")]
    pub seconds: f64,
    /// The picture's size in pixels
    #[arg(long, value_name = "WxH", value_parser = size, default_value = "1280x720")]
    pub size: [u32; 2],
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Sweep {
    /// A built-in route's name, a route file, a camera's path in CSV or GPX, or a trace folder; may be repeated
    #[arg(long, value_name = "R", required = true)]
    pub route: Vec<String>,
    /// The folder for vary.csv, best.toml, plot.svg and report.html
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// A setting and the values to try; may be repeated, as may --world [default: the keyhole and three rivals, at five errors]
    #[arg(long, value_name = "KEY=A,B,C")]
    pub vary: Vec<String>,
    /// Rates of the simulated disk to try
    #[arg(long, value_name = "MIB_S,...", value_delimiter = ',', value_parser = rate)]
    pub rates: Vec<f64>,
    /// Mean speeds to follow each route at
    #[arg(long, value_name = "M_S,...", value_delimiter = ',', value_parser = speed)]
    pub speeds: Vec<f64>,
    /// The picture's size in pixels
    #[arg(long, value_name = "WxH", value_parser = size, default_value = "1280x720")]
    pub size: [u32; 2],
    /// Also draw sampled frames, and count the pixels that differ from a picture with everything loaded
    #[arg(long)]
    pub pixels: bool,
    /// `warm` loads all that is wanted before the first frame, off the simulated disk; `cold` only what is near
    #[arg(long, value_enum, default_value = "warm")]
    pub start: Start,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Bake {
    /// A TOML file with any of the options below, and any [[model]]
    #[arg(long, value_name = "FILE")]
    pub recipe: Option<PathBuf>,
    /// Over the recipe's [default: 7]
    #[arg(long, value_name = "N")]
    pub seed: Option<u32>,
    /// Over the recipe's; the side is 2,048 m × ceil(N / 2) [default: 6]
    #[arg(long, value_name = "N")]
    pub size_km: Option<f64>,
    /// Over the recipe's: 32, 64 or 128 [default: 64]
    #[arg(long, value_name = "N")]
    pub cell_m: Option<f64>,
    /// Bake a real place, from an OpenStreetMap file: .osm.pbf, or .osm, plain, gzipped or bzipped
    #[arg(long, value_name = "FILE", conflicts_with = "size_km")]
    pub osm: Option<PathBuf>,
    /// The heights of its ground: SRTM's .hgt, zipped or not, a GeoTIFF in degrees, or a folder of those; may be
    /// repeated [default: flat]
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub terrain: Vec<PathBuf>,
    /// The part of the map to bake, in degrees; at most 32 km a side [default: all of it]
    #[arg(long, value_name = "W,S,E,N", allow_hyphen_values = true, value_parser = degrees)]
    pub bbox: Option<[f64; 4]>,
    /// The side of the road that its traffic keeps to [default: found from the map]
    #[arg(long, value_name = "SIDE", ignore_case = true)]
    pub driving_side: Option<DrivingSide>,
    /// The pack to write
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
}

fn seconds(text: &str) -> Result<f64> {
    text::within("a time in seconds", text.parse()?, 0.0..=86_400.0)
}

fn bench_seconds(text: &str) -> Result<f64> {
    text::within("a time in seconds", text.parse()?, 2.0..=200.0)
}

fn fps(text: &str) -> Result<f64> {
    text::within("a frame rate", text.trim().parse()?, 10.0..=1000.0)
}

fn rate(text: &str) -> Result<f64> {
    text::within("a disk rate", text.trim().parse()?, 0.001..=100_000.0)
}

fn speed(text: &str) -> Result<f64> {
    text::within("a speed", text.trim().parse()?, 1.0..=10_000.0)
}

/// The time, and how it was written, which names the file.
fn shot(text: &str) -> Result<(f64, String)> {
    Ok((seconds(text)?, text.into()))
}

fn size(text: &str) -> Result<[u32; 2]> {
    let side = |text: &str| text.parse().ok().filter(|side| (1..=SIDE_MAX).contains(side));
    let sides = text.split_once(['x', 'X']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or_else(|| anyhow::anyhow!("write it as 1280x720, with each side from 1 to {SIDE_MAX}"))
}

fn degrees(text: &str) -> Result<[f64; 4], &'static str> {
    let numbers: Option<Vec<f64>> = text.split(',').map(|number| number.trim().parse().ok()).collect();
    numbers
        .and_then(|numbers| numbers.try_into().ok())
        .ok_or("give west, south, east and north, such as 7.41,43.72,7.44,43.75")
}
