//! Beside the npm package 3d-tiles-renderer, on the exported city and the same path. It needs Node.js and npm.
//!
//! The two do different jobs: the peer is JavaScript, selects by screen error and stores glTF.

use crate::Bench;
use crate::flight::{Flight, SPEEDS_M_S, line, settings};
use crate::table::{Ratio, Target, beside};
use anyhow::{Result, ensure};
use keyhole::host::Headless;
use keyhole::lab::SIZE;
use keyhole::pack::Layer;
use keyhole::platform::Clock;
use serde::Deserialize;
use serde_json::json;
use std::path::Path;
use std::process::Command;

/// All but the time are of the finest level.
#[derive(Deserialize)]
struct Outcome {
    select_ms: f64,
    loaded: f64,
    resident: f64,
    ahead_ready: f64,
}

fn own(flight: &Flight) -> Outcome {
    Outcome {
        // The peer's update culls to the view too.
        select_ms: flight.percentiles(|frame| frame.stream.select_ms + frame.cull_ms).p50,
        loaded: flight.loaded.iter().filter(|key| key.layer == Layer::Geometry.id()).count() as f64,
        resident: flight.percentiles(|frame| frame.layers[Layer::Geometry as usize].resident as f64).mean,
        ahead_ready: flight.percentiles(|frame| frame.ahead_ready.unwrap_or(0.0)).mean,
    }
}

pub fn install(folder: &Path) -> Result<bool> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join("package.json"), include_str!("../peer/package.json"))?;
    std::fs::write(folder.join("fly.js"), include_str!("../peer/fly.js"))?;
    std::fs::write(folder.join("pick.js"), include_str!("../peer/pick.js"))?;
    let mut npm = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
    Ok(npm.args(["install", "--silent"]).current_dir(folder).status().is_ok_and(|status| status.success()))
}

/// `lean` has it keep no tile that it is not using, where by default it keeps thousands.
fn peer(folder: &Path, flight: &Flight, cell_m: f64, lean: bool) -> Result<Outcome> {
    let pose = |(frame, camera): (&keyhole::trace::Frame, &keyhole::space::Camera)| {
        let time_s = frame.time_s - flight.frames[0].time_s;
        json!({ "time_s": time_s, "eye": camera.position, "rotation": camera.rotation, "at": frame.position })
    };
    let plan = json!({
        "poses": Vec::from_iter(flight.frames.iter().zip(&flight.cameras).map(pose)),
        "fov_deg": flight.cameras[0].fov_y.to_degrees(),
        "size": SIZE,
        "finest_m": Layer::Geometry.default_radii_m()[1],
        "cell_m": cell_m,
        "lean": lean,
    });
    run(folder, "fly.js", &plan)
}

/// Gives one of the scripts its plan, and returns what it prints.
pub fn run<T: serde::de::DeserializeOwned>(folder: &Path, script: &str, plan: &serde_json::Value) -> Result<T> {
    std::fs::write(folder.join("plan.json"), plan.to_string())?;
    let output = Command::new("node").arg(script).current_dir(folder).output()?;
    ensure!(output.status.success(), "the peer failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(serde_json::from_slice(&output.stdout)?)
}

pub fn compare(bench: &Bench) -> Result<()> {
    let folder = bench.folder.join("peer");
    if !install(&folder)? {
        println!("  not measured: `npm install` failed, or there is no npm");
        return Ok(());
    }
    keyhole::export::export(&bench.pack, &folder.join("tiles"), || ())?;
    for speed_m_s in SPEEDS_M_S {
        let rounds = bench.rounds(|| {
            // By radius, as the peer's error target is set to refine at the same distance. Only a recording has readiness.
            let settings = settings(&["stream.by=radius"])?;
            let mut run = Headless::start(
                bench.pack.clone(),
                settings,
                line(speed_m_s)?,
                Clock::real(),
                SIZE,
                Some(&bench.device),
            )?;
            run.start_recording(None)?;
            let flight = Flight::follow(run, false)?;
            let peer = |lean| peer(&folder, &flight, bench.pack.layout.cell_m, lean);
            Ok([own(&flight), peer(false)?, peer(true)?])
        })?;
        for (side, name) in [(1, "the peer, as it ships"), (2, "the peer, keeping nothing spare")] {
            println!(" at {speed_m_s} m/s, beside {name}");
            let compare = |measure: &str, figure: fn(&Outcome) -> f64, ratio| {
                let pairs = rounds.iter().map(|round| [figure(&round[0]), figure(&round[side])]);
                beside([measure, "the peer"], pairs, Target::None, ratio);
            };
            compare("selection and culling p50, ms", |run| run.select_ms, Ratio::TimesLower(Target::AtLeast(30.0)));
            compare("finest tiles loaded", |run| run.loaded, Ratio::Share(Target::None));
            compare("finest tiles resident, mean", |run| run.resident, Ratio::Share(Target::AtMost(1.0)));
            compare("share of those ahead that are ready", |run| run.ahead_ready, Ratio::Share(Target::AtLeast(1.0)));
        }
    }
    Ok(std::fs::remove_dir_all(folder.join("tiles"))?)
}
