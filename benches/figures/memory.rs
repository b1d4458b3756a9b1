//! Memory: beside the sphere's, beside the process's, and over an hour.

use crate::Bench;
use crate::child::{self, Task, memory_mib};
use crate::flight::{Flight, SPEEDS_M_S, line};
use crate::table::{Target, row};
use anyhow::{Result, ensure};
use keyhole::pack::Layer;
use keyhole::text::{MIB, mib};
use keyhole::trace::Trace;
use std::process::{Command, Stdio};
use std::time::Duration;

pub fn against_the_sphere(bench: &Bench) -> Result<()> {
    for (speed_m_s, most) in SPEEDS_M_S.into_iter().zip([0.4, 0.5]) {
        let layers_mib = |shape: &str| -> Result<_> {
            let flight = Flight::of(&bench.pack, None, line(speed_m_s)?, &[shape])?;
            Ok(Layer::STREAMED
                .map(|layer| flight.percentiles(|f| f.layers[layer as usize].resident_bytes as f64).mean / MIB))
        };
        let (keyhole, sphere) = (layers_mib("stream.shape=keyhole")?, layers_mib("stream.shape=sphere")?);
        println!(" at {speed_m_s} m/s: mean resident MiB, keyhole over sphere");
        let share = |name: &str, own: f64, other: f64, target| match other {
            0.0 => println!("  {name:10}neither holds any at this height"),
            _ => row(&format!("{name:10}{own:8.2} /{other:7.2}"), [own / other], target),
        };
        share("streamed", keyhole.iter().sum(), sphere.iter().sum(), Target::AtMost(most));
        for layer in Layer::STREAMED {
            share(layer.name(), keyhole[layer as usize], sphere[layer as usize], Target::None);
        }
    }
    Ok(())
}

/// With no device, uploads are dropped. With a shot they are real, and a software adapter keeps them in the process.
pub fn process(bench: &Bench) -> Result<()> {
    let trace = bench.folder.join("trace");
    for (name, more) in [("run", &[][..]), ("run --shot", &["--shot", "30"])] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_keyhole"));
        command.args(["run", "--route", "line", "--clock", "real"]).args(more);
        let mut run =
            command.arg("--world").arg(&bench.pack.name).arg("--out").arg(&trace).stdout(Stdio::null()).spawn()?;
        let mut peak_mib = None;
        while run.try_wait()?.is_none() {
            peak_mib = memory_mib(&run.id().to_string(), "VmHWM").or(peak_mib);
            std::thread::sleep(Duration::from_millis(20));
        }
        ensure!(run.wait()?.success(), "`keyhole {name}` failed");
        let resident_mib = mib(Trace::read(&trace)?.summary.resident_bytes_max);
        row(&format!("`{name}` on `line`: peak process MiB"), peak_mib, Target::None);
        let apart = peak_mib.map(|peak_mib| (peak_mib - resident_mib).abs());
        let target = if more.is_empty() { Target::AtMost(100.0) } else { Target::None };
        row(&format!("  apart from its {resident_mib:.1} resident MiB"), apart, target);
    }
    Ok(())
}

pub fn endurance(bench: &Bench) -> Result<()> {
    let minutes: Vec<f64> = child::ask(&Task::Hour { path: bench.pack.name.as_str().into() })?;
    let peak = |minutes: &[f64]| minutes.iter().copied().reduce(f64::max);
    let growth =
        minutes.split_at_checked(10).and_then(|(early, late)| Some((peak(late)? / peak(early)? - 1.0) * 100.0));
    row("process memory after minute 10 of a virtual hour, % growth", growth, Target::AtMost(5.0));
    Ok(())
}
