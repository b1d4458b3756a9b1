//! Memory: beside the process's, and over an hour.

use crate::Bench;
use crate::child::{self, Task, memory_mib};
use crate::table::{Target, row};
use anyhow::{Result, ensure};
use keyhole::text::mib;
use keyhole::trace::Trace;
use std::process::{Command, Stdio};
use std::time::Duration;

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
