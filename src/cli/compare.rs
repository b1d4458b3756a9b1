//! `compare` and `report`.

use super::args;
use crate::lab::{self, Judge, Start, check_route, contest, report};
use crate::render::Device;
use crate::trace::Trace;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// With no folder, it only gives the table.
pub fn compare(route: &str, out: Option<&Path>, start: Start, pixels: bool, common: &args::Common) -> Result<String> {
    let (settings, route) = (common.settings()?, super::find_route(route)?);
    if let Some(out) = out {
        report::check_folder(out)?;
        lab::contender_names().try_for_each(|name| super::routes::check_spared(&route, &out.join(name)))?;
    }
    check_route(settings, &route)?;
    let device = pixels.then(Device::headless).transpose()?;
    let (pack, _lock) = (common.pack()?, out.map(super::lock_folder).transpose()?);
    let judge = device.as_ref().map(|device| Judge::new(&pack, device, settings, &route)).transpose()?;
    // With pixels, the search for the equal sphere is still made undrawn.
    let (mut all, remark) =
        contest(&pack, settings, judge.as_ref().map_or(&route, Judge::replay), start, out.filter(|_| !pixels))?;
    for (contender, judge) in all.iter_mut().filter_map(|contender| Some((contender, judge.as_ref()?))) {
        contender.summary =
            judge.run(contender.name, contender.settings, start, out.map(|out| out.join(contender.name)).as_deref())?;
    }
    let columns: Vec<_> = all.iter().map(|contender| (contender.name, &contender.summary)).collect();
    let text = format!("{}\n\n{}\n\n{remark}", lab::table(&columns), lab::verdicts(&columns));
    let Some(out) = out else { return Ok(text) };
    let folders: Vec<_> = all.iter().map(|contender| out.join(contender.name)).collect();
    Ok(format!("{text}\n{}", write_report(&folders, &out.join("report.html"), Some(&remark))?))
}

/// With no `remark`, which is for `compare`, each trace is labelled with what sets it apart.
pub fn write_report(folders: &[PathBuf], out: &Path, remark: Option<&str>) -> Result<String> {
    report::check_place(out)?;
    let read = |(name, folder): (String, &PathBuf)| Ok((name, Trace::read(folder)?));
    let mut traces =
        crate::text::shared_names(folders).into_iter().zip(folders).map(read).collect::<Result<Vec<_>>>()?;
    let differences = report::differences(&Vec::from_iter(traces.iter().map(|(_, trace)| &trace.summary.run)));
    for ((name, _), own) in traces.iter_mut().zip(differences).filter(|(_, own)| remark.is_none() && !own.is_empty()) {
        *name = format!("{name} ({own})");
    }
    let page = report::of(&traces, remark.unwrap_or_default());
    crate::platform::uninterrupted(|| report::save(out, &page))?;
    Ok(format!("The report is {}", out.display()))
}
