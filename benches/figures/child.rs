//! Work that gets a process of its own, because its memory is what is measured. That is read on Linux only.

use crate::flight::{Flight, line};
use anyhow::{Result, ensure};
use keyhole::game::Route;
use keyhole::host::Headless;
use keyhole::lab::SIZE;
use keyhole::pack::{Paging, Recipe};
use keyhole::platform::Clock;
use keyhole::text::MIB;
use keyhole::trace::Percentiles;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

#[derive(Serialize, Deserialize)]
pub enum Task {
    Bake { recipe: Recipe, path: PathBuf },
    Fly { path: PathBuf, speed_m_s: f64 },
    Hour { path: PathBuf },
    Tiles { path: PathBuf, budget_mib: f64 },
}

#[derive(Serialize, Deserialize)]
pub struct Baked {
    pub seconds: f64,
    pub peak_mib: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub struct Flown {
    pub busy_ms: Percentiles,
    pub resident_mib: f64,
    pub peak_mib: Option<f64>,
}

/// A line of a process's status. `VmRSS` is its memory now, and `VmHWM` at its peak.
pub fn memory_mib(process: &str, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib: f64 = status.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().nth(1)?.parse().ok()?;
    Some(kib / 1024.0)
}

pub fn ask<T: DeserializeOwned>(task: &Task) -> Result<T> {
    let mut command = Command::new(std::env::current_exe()?);
    let output = command.arg("--task").arg(serde_json::to_string(task)?).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "a child process failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}

pub fn bake(size_km: f64, path: &Path) -> Result<Baked> {
    ask(&Task::Bake { recipe: Recipe { size_km, ..Recipe::default() }, path: path.into() })
}

pub fn serve(task: &str) -> Result<()> {
    let answer = match serde_json::from_str(task)? {
        Task::Bake { recipe, path } => {
            let started = Instant::now();
            keyhole::cli::bake_file(&recipe, &path, |_, _| ControlFlow::Continue(()))?;
            serde_json::json!(Baked { seconds: started.elapsed().as_secs_f64(), peak_mib: memory_mib("self", "VmHWM") })
        }
        Task::Fly { path, speed_m_s } => serde_json::json!(fly(&path, speed_m_s)?),
        Task::Hour { path } => serde_json::json!(hour(&path)?),
        Task::Tiles { path, budget_mib } => serde_json::json!(crate::tilesets::overhead_mib(&path, budget_mib)?),
    };
    println!("{answer}");
    Ok(())
}

fn fly(path: &Path, speed_m_s: f64) -> Result<Flown> {
    let pack = Arc::new(keyhole::platform::open_pack_with(path, Paging::On)?);
    let flight = Flight::of(&pack, None, line(speed_m_s)?, &[])?;
    let resident_mib = flight.percentiles(|frame| frame.resident_bytes as f64 / MIB).mean;
    Ok(Flown { busy_ms: flight.busy(), resident_mib, peak_mib: memory_mib("self", "VmHWM") })
}

/// The process's memory after each minute of a virtual hour with 100 teleports.
fn hour(path: &Path) -> Result<Vec<f64>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let leg = |_| {
        let [x, z] = [(); 2].map(|()| rng.i32(-2400..2400));
        format!("{{ autopilot_s = 35.5 }}, {{ teleport = [{x}, 420, {z}] }},\n")
    };
    let route =
        Route::parse("hour", &format!("start = 'approach'\nstep = [{}]", String::from_iter((0..100).map(leg))))?;
    let mut run = Headless::start(
        Arc::new(keyhole::platform::open_pack(path)?),
        Default::default(),
        route,
        Clock::modelled(),
        SIZE,
        None,
    )?;
    let mut minutes = Vec::new();
    while !run.is_done() {
        (0..3600).try_for_each(|_| run.frame(false))?;
        minutes.extend(memory_mib("self", "VmRSS"));
    }
    Ok(minutes)
}
