//! `run`.

use super::args;
use crate::lab::{self, Job};
use crate::platform::Clock;
use crate::render::Device;
use anyhow::Result;
use std::sync::Arc;

pub fn run(args: &args::Run) -> Result<String> {
    let (settings, route) = (args.common.settings()?, super::find_route(&args.route)?);
    super::routes::check_spared(&route, &args.out)?;
    let device = (args.render || !args.shot.is_empty()).then(Device::headless).transpose()?;
    let (is_real, mut shots) = (args.clock == "real", args.shot.clone());
    // The virtual clock does not count the wait for a server, so paging would only make its trace unlike a file's.
    let pack = match args.common.one_world()?.filter(|_| is_real) {
        Some(world) => Arc::new(crate::platform::open_pack_to_play(world)?),
        None => args.common.pack()?,
    };
    shots.sort_by(|a, b| b.0.total_cmp(&a.0));
    let job = Job {
        clock: if is_real { Clock::real() } else { Clock::modelled() }.at_fps(args.fps),
        size: args.size,
        out: Some(&args.out),
        save: args.save.as_deref(),
        device: device.as_ref(),
        render: args.render,
        shots,
        start: args.start,
        ..Job::new(Some("running"), &pack, settings, &route)
    };
    let summary = job.run()?;
    Ok(format!("{}\n\nThe trace is in {}", lab::table(&[(&summary.run.shape, &summary)]), args.out.display()))
}
