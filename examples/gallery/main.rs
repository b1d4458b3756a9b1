//! Renders the same views of three cities, for judging a change to the generator or the shaders by eye.
//!
//! `cargo run --release --example gallery -- DIR [SEED]...`

mod views;

use anyhow::{Context, Result};
use keyhole::game::Settings;
use keyhole::pack::Recipe;
use keyhole::render::Device;
use std::{ops::ControlFlow, path::PathBuf, sync::Arc};

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args().nth(1).context("give a folder for the pictures")?);
    let seeds: Vec<u32> = std::env::args().skip(2).map(|seed| seed.parse()).collect::<Result<_, _>>()?;
    let (device, scratch, mut settings) = (Device::headless()?, tempfile::tempdir()?, Settings::default());
    settings.set_from_argument("view.quality=high")?;
    std::fs::create_dir_all(&folder)?;
    for seed in if seeds.is_empty() { vec![7, 1, 2] } else { seeds } {
        let path = scratch.path().join(format!("{seed}.pack"));
        keyhole::cli::bake_file(&Recipe { seed, ..Recipe::default() }, &path, |_, _| ControlFlow::Continue(()))?;
        let pack = Arc::new(keyhole::platform::open_pack(&path)?);
        for view in &views::VIEWS {
            let path = folder.join(format!("seed{seed}-{}.png", view.name));
            view.draw(&pack, settings, &device, [1280, 720])?.save(&path)?;
            println!("{}", path.display());
        }
    }
    Ok(())
}
