//! `sweep`.

use super::args;
use crate::lab::sweep::{Axes, Plan, Sweep};
use crate::render::Device;
use crate::stream::By;
use anyhow::Result;
use std::path::PathBuf;

/// What is varied where nothing else is: each shape, and for a curve of each its error.
const SHAPES: &str = "stream.shape=keyhole,frustum,sphere";
const ERRORS_PX: [f64; 5] = [0.7, 0.85, 1.0, 1.3, 2.0];

/// A file's name, in a form that no spreadsheet takes for a formula.
fn as_text(name: String) -> String {
    if name.starts_with(|first: char| first.is_alphanumeric() || "./\\".contains(first)) {
        name
    } else {
        format!("./{name}")
    }
}

pub fn sweep(args: &args::Sweep) -> Result<String> {
    let (paths, settings) = (&args.common.world, args.common.settings()?);
    let routes = args.route.iter().map(|route| super::find_route(route)).collect::<Result<Vec<_>>>()?;
    let mut axes = Axes::new(settings, args.common.given_keys(), args.speeds.clone(), paths.len().max(1));
    let has_defaults = args.vary.is_empty() && paths.len() < 2;
    if has_defaults && !axes.is_chosen("stream.shape") {
        axes.vary(SHAPES)?;
    }
    args.vary.iter().try_for_each(|argument| axes.vary(argument))?;
    if !args.rates.is_empty() {
        axes.vary(&format!("disk.mib_s={}", Vec::from_iter(args.rates.iter().map(f64::to_string)).join(",")))?;
    }
    Sweep::check_place(&args.out)?;
    let device = args.pixels.then(Device::headless).transpose()?;
    let open = |(path, name): (&PathBuf, _)| Ok((Some(as_text(name)), super::world::open_named(path)?));
    let worlds: Vec<_> = match paths.is_empty() {
        true => vec![(None, args.common.open_world()?)],
        false => paths.iter().zip(crate::text::shared_names(paths)).map(open).collect::<Result<_>>()?,
    };
    let error_scale = worlds[0].1.error_scale();
    let are_alike = worlds.iter().all(|(_, world)| world.error_scale() == error_scale);
    anyhow::ensure!(
        are_alike,
        "a pack and a tileset cannot be in one sweep, since an error means something else in each"
    );
    axes.suit_to(&worlds[0].1);
    let has_errors = settings.stream.by == By::Sight && worlds[0].1.has_errors() && !axes.is_chosen("stream.error_px");
    if has_defaults && has_errors && args.rates.is_empty() && args.speeds.is_empty() {
        if !axes.is_chosen("stream.shape") && !axes.is_chosen("stream.visibility") {
            axes.add_plain_frustum()?;
        }
        axes.vary(&format!("stream.error_px={}", ERRORS_PX.map(|own| (own * error_scale).to_string()).join(",")))?;
    }
    let plan = Plan { axes, worlds, routes, start: args.start, size: args.size, device: device.as_ref() };
    plan.check()?;
    let _lock = super::lock_folder(&args.out)?;
    let sweep = plan.run()?;
    crate::platform::uninterrupted(|| sweep.save(&args.out))?;
    Ok(format!("{}\nvary.csv, best.toml, plot.svg and report.html are in {}", sweep.table(), args.out.display()))
}
