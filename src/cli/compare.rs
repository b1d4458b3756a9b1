//! `compare` and `report`.

use super::args;
use crate::lab::{self, Contender, Job, Judge, Scenario, check_route, contest, report};
use crate::render::Device;
use crate::trace::Trace;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// With no folder, it only gives the table.
pub fn compare(args: &args::Compare, out: Option<&Path>) -> Result<String> {
    let (settings, route) = (args.common.settings()?, super::find_route(&args.route)?);
    if let Some(out) = out {
        report::check_folder(out)?;
        lab::contender_names().try_for_each(|name| super::routes::check_spared(&route, &out.join(name)))?;
    }
    check_route(settings, &route)?;
    let device = args.pixels.then(Device::headless).transpose()?;
    let (world, _lock) = (args.common.open_world()?, out.map(super::lock_folder).transpose()?);
    let settings = settings.suited_to(&world);
    let scenario = Scenario { world, route, start: args.start, size: args.size }.on_one_path(settings)?;
    let judge =
        device.as_ref().map(|device| Judge::new(scenario.clone(), device, settings)?.with_limit()).transpose()?;
    let all = contest(judge.as_ref().map_or(&scenario, |judge| &judge.scenario), settings)?;
    // One at a time, since their frames are timed.
    let run = |&Contender { name, settings, .. }: &Contender| {
        let out = out.map(|out| out.join(name));
        match &judge {
            Some(judge) => judge.run(Some(name), settings, out.as_deref()),
            None => Job { out: out.as_deref(), ..scenario.job(Some(name), settings) }.run(),
        }
    };
    let summaries = all.iter().map(run).collect::<Result<Vec<_>>>()?;
    let columns = Vec::from_iter(all.iter().map(|contender| contender.name).zip(&summaries));
    let shared = scenario
        .world
        .http_use()
        .map(|_| "The runs share what has been fetched, so their HTTP figures cannot be compared.".into());
    let remarks = Vec::from_iter(all.iter().filter_map(|contender| contender.remark.clone()).chain(shared));
    let text = [lab::table(&columns), remarks.join("\n"), lab::answer(&columns).join("\n")].join("\n\n");
    let Some(out) = out else { return Ok(text) };
    let folders = Vec::from_iter(all.iter().map(|contender| out.join(contender.name)));
    let page = out.join("report.html");
    write_report(&folders, &page, &remarks)?;
    Ok(format!("{text}\n\nThe report is {}", page.display()))
}

/// Returns its answer.
pub fn write_report(folders: &[PathBuf], out: &Path, remarks: &[String]) -> Result<String> {
    report::check_place(out)?;
    let read = |(name, folder): (String, &PathBuf)| Ok((name, Trace::read(folder)?));
    let traces = crate::text::shared_names(folders).into_iter().zip(folders).map(read).collect::<Result<Vec<_>>>()?;
    let page = report::of(&traces, remarks);
    crate::platform::uninterrupted(|| report::save(out, &page))?;
    let answer = lab::answer(&Vec::from_iter(traces.iter().map(|(name, trace)| (name.as_str(), &trace.summary))));
    Ok(format!("{}\n\nThe report is {}", answer.join("\n"), out.display()))
}
