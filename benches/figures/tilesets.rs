//! Other people's 3D Tiles sets. `KEYHOLE_TILES` names their roots' files, as `PATH` names folders.

use crate::Bench;
use crate::child::{self, Task};
use crate::flight::{Flight, settings};
use crate::table::{Ratio, Target, beside, row};
use anyhow::{Context, Result};
use keyhole::game::{Route, Settings};
use keyhole::host::Headless;
use keyhole::lab::{Job, Judge, SIZE, Scenario, Start, at_equal_memory};
use keyhole::platform::Clock;
use keyhole::render::Device;
use keyhole::stream::Shape;
use keyhole::text::{MIB, mib};
use keyhole::world::World;
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// What other viewers do by default.
const PLAIN: [&str; 3] = ["stream.shape=frustum", "stream.visibility=false", "stream.error_px=16"];

#[derive(Deserialize)]
struct Picks {
    select_ms: f64,
    picked: BTreeSet<String>,
}

fn defaults(world: &World, changes: &[&str]) -> Result<Settings> {
    Ok(settings(changes)?.suited_to(world))
}

/// From nothing to a picture in memory, with the shaders compiled.
fn first_picture_s(path: &Path, device: &Device) -> Result<f64> {
    let (started, world) = (Instant::now(), keyhole::cli::open_named(path)?);
    let settings = Settings::default().suited_to(&world);
    let mut run = Headless::start(world, settings, Route::built_in("jet")?, Clock::real(), SIZE, Some(device))?;
    run.prepare();
    run.frame(true)?;
    Ok(started.elapsed().as_secs_f64())
}

fn stream_ms_p99(world: World, device: &Device) -> Result<f64> {
    let (settings, route) = (defaults(&world, &[])?, Route::built_in("line")?);
    let job =
        Job { clock: Clock::real(), seconds: 20.0, start: Start::Warm, ..Job::new(None, world, settings, &route) };
    Ok(Job { device: Some(device), ..job }.run()?.stream_ms.p99)
}

/// The process's peak less the most that was resident, in MiB, with a budget of a quarter of all that the set takes.
pub fn overhead_mib(path: &Path, budget_mib: f64) -> Result<Option<f64>> {
    let (world, route) = (keyhole::cli::open_named(path)?, Route::built_in("line")?);
    let settings = defaults(&world, &[&format!("budget.memory_mib={budget_mib}")])?;
    Job { clock: Clock::real(), ..Job::new(None, world, settings, &route) }.run()?;
    // With no device nothing that is resident stays in the process, so all of its peak is overhead.
    Ok(child::memory_mib("self", "VmHWM"))
}

fn whole_mib(world: &World) -> Result<f64> {
    let all = defaults(world, &["stream.shape=sphere", "stream.error_px=0", "budget.all_at_once=true"])?;
    let route = Route::parse("all", "vehicle = 'heli'\nstart = 'helipad'\nstep = [{ wait_s = 1 }]")?;
    Ok(mib(Job { start: Start::Warm, ..Job::new(None, world.clone(), all, &route) }.run()?.resident_bytes_max))
}

/// With its flight, the tiles that it drew and the levels above them. If it `plans_always`, it makes a plan in every frame.
fn fly(world: &World, changes: &[&str], plans_always: bool) -> Result<(Flight, BTreeSet<String>)> {
    let settings = defaults(world, changes)?;
    let mut run = Headless::start(world.clone(), settings, Route::built_in("line")?, Clock::modelled(), SIZE, None)?;
    run.settle(false)?;
    run.start_recording(None)?;
    let (mut flight, mut picked) = (Flight::default(), BTreeSet::new());
    while !run.is_done() {
        // By sight this setting does nothing, but a change of it is a cut.
        let mut settings = *run.game.settings();
        settings.stream.keep_drawn ^= plans_always;
        run.game.set_settings(settings)?;
        run.frame(false)?;
        flight.frames.extend(run.last);
        flight.cameras.push(run.game.lists()[0].camera);
        let (streamer, report) = (run.game.streamer(), run.game.report());
        let (catalog, view) = (streamer.catalog(), streamer.selection().view(report.main_source));
        view.cull(catalog, &report.lists[0].camera.frustum(), |piece| {
            picked.extend(piece.from.into_iter().flat_map(|key| catalog.lineage(key)));
        });
    }
    let with_content = picked.into_iter().filter(|&key| run.game.streamer().catalog().payload(key).is_some());
    let mut picked = BTreeSet::from_iter(with_content.map(|key| run.game.world().names().node(key)));
    picked.retain(|name| !name.ends_with(".json") && !name.ends_with(".subtree"));
    Ok((flight, picked))
}

fn peer(folder: &Path, root: &Path, world: &World, flight: &Flight, error_px: f64) -> Result<Picks> {
    let pose = |camera: &keyhole::space::Camera| json!({ "eye": camera.position, "rotation": camera.rotation, "fov_deg": camera.fov_y.to_degrees() });
    let plan = json!({
        "folder": std::path::absolute(root)?.parent(),
        "root": root.file_name().and_then(|name| name.to_str()),
        "world_from_set": world.tileset().context("it is a pack")?.set.world_from_set,
        "poses": Vec::from_iter(flight.cameras.iter().map(pose)),
        "size": SIZE,
        "error_px": error_px,
    });
    crate::peer::run(folder, "pick.js", &plan)
}

fn beside_peer(folder: &Path, root: &Path, world: &World) -> Result<()> {
    let (flight, own) = fly(world, &PLAIN, false)?;
    let Picks { select_ms, picked } = peer(folder, root, world, &flight, 16.0)?;
    let counts = [own.len() as f64, picked.len() as f64];
    beside(
        ["tiles that the plain frustum picks", "that the peer picks"],
        [counts],
        Target::None,
        Ratio::Share(Target::AtMost(1.1)),
    );
    row(
        "  the share of the peer's that it lacks",
        [picked.difference(&own).count() as f64 / counts[1]],
        Target::AtMost(0.1),
    );
    let (flight, _) = fly(world, &[], false)?;
    let seconds = flight.frames.len() as f64 / 60.0;
    let own_ms: f64 = flight.frames.iter().map(|frame| frame.plan_ms + frame.stream.select_ms + frame.cull_ms).sum();
    let times = [[own_ms / seconds, select_ms / seconds]];
    beside(
        ["the keyhole's selection and culling, ms a second", "the peer"],
        times,
        Target::None,
        Ratio::TimesLower(Target::AtLeast(30.0)),
    );
    let missing = |flight: &Flight| 100.0 * flight.percentiles(|frame| frame.detail_missing.unwrap_or(0.0)).mean;
    let [own, always] =
        [false, true].map(|always| fly(world, &["disk.preset=broadband"], always).map(|own| missing(&own.0)));
    let always = always?;
    row("the keyhole's detail missing on simulated broadband, %", [own?], Target::AtMost(always));
    Ok(())
}

fn pixels(world: &World, route: &str, device: &Device) -> Result<()> {
    let keyhole = defaults(world, &["disk.preset=broadband", "view.quality=low"])?;
    let scenario = Scenario { world: world.clone(), route: Route::built_in(route)?, start: Start::Warm, size: SIZE };
    let judge = Judge::new(scenario, device, keyhole)?;
    let (own, mut plain) = (judge.run(None, keyhole, None)?, keyhole);
    (plain.stream.shape, plain.stream.visibility) = (Shape::Frustum, false);
    let rival = at_equal_memory(&judge.scenario, "the plain frustum", plain, own.resident_bytes_mean)?;
    let wrong = [&own, &judge.run(None, rival.settings, None)?]
        .map(|run| run.pixels.as_ref().map_or(0.0, |own| 100.0 * own.wrong_mean));
    let name = format!("wrong pixels on {route}, simulated broadband, {:.1} MiB, %", own.resident_bytes_mean / MIB);
    row(&name, [wrong[0]], Target::AtMost(wrong[1] / 2.0));
    row("  the plain frustum", [wrong[1]], Target::None);
    println!("    {}", rival.remark.unwrap_or_default());
    Ok(())
}

fn each_set(mut measure: impl FnMut(&Path, World) -> Result<()>) -> Result<()> {
    let Some(named) = std::env::var_os("KEYHOLE_TILES") else {
        println!("  not measured: KEYHOLE_TILES names no set");
        return Ok(());
    };
    std::env::split_paths(&named).try_for_each(|path: PathBuf| {
        println!(" {}", path.display());
        measure(&path, keyhole::cli::open_named(&path)?)
    })
}

pub fn costs(bench: &Bench) -> Result<()> {
    let in_city = bench.rounds(|| stream_ms_p99(bench.pack.clone().into(), &bench.device))?;
    each_set(|path, world| {
        row(
            "seconds to the first picture",
            bench.rounds(|| first_picture_s(path, &bench.device))?,
            Target::AtMost(2.0),
        );
        let own = bench.rounds(|| stream_ms_p99(world.clone(), &bench.device))?;
        let pairs = own.into_iter().zip(&in_city).map(|(own, &city)| [own, city]);
        beside(
            ["stream_ms p99 on line", "in the default city"],
            pairs,
            Target::None,
            Ratio::Share(Target::AtMost(1.5)),
        );
        let least_bytes = world.catalog(|layer| Settings::default().reach_of(layer))?.least_memory_bytes();
        let budget_mib = (whole_mib(&world)? / 4.0).max(mib(least_bytes) + 0.1);
        let overhead: Option<f64> = child::ask(&Task::Tiles { path: path.into(), budget_mib })?;
        row(
            &format!("the process's peak with a budget of {budget_mib:.1} MiB, less that"),
            overhead,
            Target::AtMost(150.0),
        );
        Ok(())
    })
}

pub fn selection(bench: &Bench) -> Result<()> {
    let folder = bench.folder.join("peer");
    if !crate::peer::install(&folder)? {
        println!("  not measured: `npm install` failed, or there is no npm");
        return Ok(());
    }
    each_set(|path, world| beside_peer(&folder, path, &world))
}

pub fn rivals(bench: &Bench) -> Result<()> {
    each_set(|_, world| {
        ["line", "weave", "heli"].into_iter().try_for_each(|route| pixels(&world, route, &bench.device))
    })
}
