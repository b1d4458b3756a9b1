//! Draws the opening flight, with its narration, as numbered PNG files. docs/pictures/make-lesson joins them.

use anyhow::{Context, Result};
use keyhole::cli::find_route;
use keyhole::game::Settings;
use keyhole::host::Headless;
use keyhole::overlay::{Action, Overlay};
use keyhole::platform::Clock;
use keyhole::render::{Device, Interface};
use std::path::PathBuf;
use std::sync::Arc;

const SIZE: [u32; 2] = [940, 590];
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;
const SECONDS: u32 = 22;
/// Of the game's 60 frames a second.
const DRAWN_EVERY: u32 = 12;

fn main() -> Result<()> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let (pack, out) = arguments.next().zip(arguments.next()).context("give a pack and a folder")?;
    let (pack, device, mut settings) =
        (Arc::new(keyhole::platform::open_pack(pack)?), Device::headless()?, Settings::default());
    settings.set_from_argument("view.quality=high")?;
    let mut run = Headless::start(pack, settings, find_route("jet")?, Clock::modelled(), SIZE, Some(&device))?;
    let (ctx, mut overlay, mut interface) =
        (egui::Context::default(), Overlay::default(), Interface::new(&device, FORMAT));
    keyhole::overlay::style(&ctx);
    run.settle(false)?;
    overlay.narrate();
    for frame in 1..=SECONDS * 60 {
        let is_drawn = frame % DRAWN_EVERY == 0;
        run.frame(is_drawn)?;
        let (report, mut actions) = (run.game.report(), Vec::new());
        overlay.remember(*report.frame, report.late());
        let screen_rect = Some(egui::Rect::from_min_size(egui::Pos2::ZERO, SIZE.map(|side| side as f32).into()));
        let input = egui::RawInput { screen_rect, time: Some(report.frame.time_s), ..Default::default() };
        let output = ctx.run_ui(input, |ui| actions.extend(overlay.show(ui.ctx(), &report, None)));
        interface.draw(
            run.target().filter(|_| is_drawn),
            &ctx.tessellate(output.shapes, 1.0),
            output.textures_delta,
            1.0,
        );
        if is_drawn {
            run.picture()?.save(&out.join(format!("{frame:04}.png")))?;
        }
        for action in actions {
            if let Action::Game(command) = action {
                run.game.command(command);
            }
        }
    }
    Ok(())
}
