//! `bench`: the two tours under the keyhole and the sphere, in real time and as a player has them.

use super::args;
use crate::app::{self, Ending, Leg};
use crate::game::Settings;
use crate::lab::{self, Job, report};
use crate::platform::Clock;
use crate::render::{Device, Quality};
use crate::stream::Shape;
use crate::trace::Trace;
use crate::world::World;
use anyhow::{Context, Result, bail, ensure};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

const ROUTES: [&str; 2] = ["jet", "drive"];
const SHAPES: [Shape; 2] = [Shape::Keyhole, Shape::Sphere];

fn legs(args: &args::Bench, settings: Settings) -> Result<Vec<Leg>> {
    let leg = |(route, shape): (&str, Shape)| {
        let (mut settings, out) = (settings, args.out.join(format!("{route}-{}", shape.name())));
        settings.stream.shape = shape;
        Ok(Leg { route: super::find_route(route)?, settings, out })
    };
    ROUTES.into_iter().flat_map(|route| SHAPES.map(|shape| (route, shape))).map(leg).collect()
}

/// Returns whether there was a display.
fn run_in_window(args: &args::Bench, world: &World, legs: &[Leg], seconds: f64) -> Result<bool> {
    let (Leg { route, settings, out }, world) = (legs[0].clone(), world.clone());
    let options = app::Options {
        display: app::Display { size: Some(args.size) },
        settings,
        route,
        starts_anyhow: false,
        seconds: Some(seconds),
        out: Some(out),
        then: legs[1..].to_vec(),
        save: None,
        preferences: None,
        has_keys: true,
    };
    match app::play(Box::new(move |_| Ok(world)), options)? {
        Ending::Finished => Ok(true),
        Ending::Closed => bail!("the window was closed before the measurement was over"),
        Ending::NoScreen(_) => Ok(false),
    }
}

fn run_off_screen(args: &args::Bench, device: &Device, world: &World, leg: &Leg, seconds: f64) -> Result<()> {
    let label = leg.out.file_name().and_then(|name| name.to_str());
    let job = Job {
        clock: Clock::real(),
        size: args.size,
        seconds,
        ..Job::new(label, world.clone(), leg.settings, &leg.route)
    };
    Job { out: Some(&leg.out), device: Some(device), render: true, overlay: true, ..job }.run().map(drop)
}

pub fn bench(args: &args::Bench) -> Result<String> {
    let mut settings = args.common.settings()?;
    ensure!(!args.common.given_keys().contains(&"stream.shape".into()), "`bench` chooses the shapes itself");
    report::check_folder(&args.out)?;
    let device = Device::headless()?;
    // `auto` would draw a picture of another size on each machine.
    if settings.view.quality == Quality::Auto {
        settings.view.quality = if device.is_software() { Quality::Low } else { Quality::High };
    }
    let world = args.common.open_world()?;
    let (legs, _lock) = (legs(args, settings.suited_to(&world))?, super::lock_folder(&args.out)?);
    let seconds = args.seconds / legs.len() as f64;
    if args.off_screen || !run_in_window(args, &world, &legs, seconds)? {
        legs.iter().try_for_each(|leg| run_off_screen(args, &device, &world, leg, seconds))?;
    }

    let names = crate::text::shared_names(&Vec::from_iter(legs.iter().map(|leg| leg.out.clone())));
    let traces = names.into_iter().zip(&legs).map(|(name, leg)| Ok((name, Trace::read(&leg.out)?)));
    let traces = traces.collect::<Result<Vec<_>>>()?;
    let table = lab::machine_table(&Vec::from_iter(traces.iter().map(|(name, trace)| (name.as_str(), &trace.summary))));
    let text = format!("{}\n{table}", machine());
    let (page, plain) = (args.out.join("report.html"), args.out.join("bench.txt"));
    crate::platform::uninterrupted(|| {
        report::save(&page, &report::of_machine(&traces, &text))?;
        std::fs::write(&plain, format!("{text}\n")).with_context(|| format!("cannot write {}", plain.display()))
    })?;
    Ok(format!("{text}\n\nThe report is {}. It is one file, and can be sent on as it is.", page.display()))
}

/// It has nothing that could tell whose the machine is.
fn machine() -> String {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing())).ok();
    let cpus = system.as_ref().map_or(&[][..], System::cpus);
    let cpu = cpus.first().map_or("an unknown CPU", |cpu| cpu.brand().trim());
    let build =
        if cfg!(debug_assertions) { "a debug build, which is slower than a release" } else { "a release build" };
    let (os, architecture, threads) = (std::env::consts::OS, std::env::consts::ARCH, cpus.len());
    format!("Keyhole {}, {build}, on {os} ({architecture}) with {threads} threads of {cpu}", env!("CARGO_PKG_VERSION"))
}
