//! `mangohud.csv`: frame times in the layout of MangoHud's logs, with only the columns that are measured.

use super::{FrameRow, Run};
use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

/// The three lines before the frames. The layout has no quoting, so the values have no commas.
pub fn beginning(run: &Run) -> String {
    let wanted = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing());
    let system = System::new_with_specifics(wanted.with_memory(MemoryRefreshKind::nothing().with_ram())).ok();
    // Where the driver goes, which readers show, stands what the figures must be read with.
    let conditions = [Some(format!("Keyhole on the {} clock", run.clock)), run.disk.clone()];
    let values = [
        System::long_os_version().ok(),
        system.as_ref().and_then(|system| Some(system.cpus().first()?.brand().to_owned())),
        Some(run.adapter.clone().unwrap_or("nothing drawn".into())),
        system.as_ref().map(|system| (system.total_memory() / 1024).to_string()),
        System::kernel_version().ok(),
        Some(conditions.into_iter().flatten().collect::<Vec<_>>().join(" with a ")),
        None,
    ];
    let values = values.map(|value| value.unwrap_or_default().replace(',', ";").replace(['"', '\n', '\r'], " "));
    format!("os,cpu,gpu,ram,kernel,driver,cpuscheduler\n{}\nfps,frametime,elapsed\n", values.join(","))
}

pub fn line(row: &FrameRow) -> String {
    let frame_ms = row.frame_ms.max(0.001);
    format!("{:.3},{frame_ms},{:.0}\n", 1e3 / frame_ms, row.time_s * 1e9)
}
