//! Draws the opening flight, with its narration, as numbered PNG files. docs/pictures/make-lesson joins them.

use anyhow::{Context, Result};
use keyhole::game::{Command, Route, Settings};
use keyhole::host::Headless;
use keyhole::lab::frame_with_overlay;
use keyhole::overlay::Offscreen;
use keyhole::platform::Clock;
use keyhole::render::Device;
use keyhole::sim::Kind;
use std::path::PathBuf;
use std::sync::Arc;

const SIZE: [u32; 2] = [940, 590];
const SECONDS: u32 = 18;
/// Of the game's 60 frames a second.
const DRAWN_EVERY: u32 = 12;

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let (pack, out) = arguments.next().zip(arguments.next()).context("give a pack and a folder")?;
    let (pack, device, mut settings) =
        (Arc::new(keyhole::platform::open_pack(pack)?), Device::headless()?, Settings::for_free_play());
    settings.set_from_argument("view.quality=high")?;
    let mut run = Headless::start(pack, settings, Route::free(Kind::Jet), Clock::modelled(), SIZE, Some(&device))?;
    let mut offscreen = Offscreen::new(&device, run.target().context("there is no picture")?);
    run.settle(false)?;
    run.game.command(Command::ToggleAutopilot);
    offscreen.overlay.narrate();
    for frame in 1..=SECONDS * 60 {
        let is_drawn = frame % DRAWN_EVERY == 0;
        frame_with_overlay(&mut run, &mut offscreen, is_drawn)?;
        if is_drawn {
            run.picture()?.save(&out.join(format!("{frame:04}.png")))?;
        }
    }
    Ok(())
}
