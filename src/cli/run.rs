//! `run`.

use super::args;
use crate::lab::{self, Job, Requirement};
use crate::platform::Clock;
use crate::render::Device;
use anyhow::Result;

/// With what it has to say comes whether every requirement held.
pub fn run(args: &args::Run) -> Result<(String, bool)> {
    let requirements = args.require.iter().map(|argument| Requirement::parse(argument)).collect::<Result<Vec<_>>>()?;
    let (settings, route) = (args.common.settings()?, super::find_route(&args.route)?);
    super::routes::check_spared(&route, &args.out)?;
    let draws = args.render || !args.shot.is_empty();
    anyhow::ensure!(draws || !args.overlay, "--overlay needs --render or --shot");
    let device = draws.then(Device::headless).transpose()?;
    let (is_real, mut shots) = (args.clock == "real", args.shot.clone());
    let world = args.common.open_world()?;
    shots.sort_by(|a, b| b.0.total_cmp(&a.0));
    let job = Job {
        clock: if is_real { Clock::real() } else { Clock::modelled() }.at_fps(args.fps),
        size: args.size,
        out: Some(&args.out),
        save: args.save.as_deref(),
        device: device.as_ref(),
        render: args.render,
        overlay: args.overlay,
        shots,
        start: args.start,
        ..Job::new(Some("running"), world.clone(), settings.suited_to(&world), &route)
    };
    let summary = job.run()?;
    let verdicts = Vec::from_iter(requirements.iter().map(|requirement| requirement.check(&summary)));
    let lines = String::from_iter(verdicts.iter().map(|(_, line)| format!("{line}\n")));
    let text =
        format!("{}\n\n{lines}The trace is in {}", lab::table(&[(&summary.run.shape, &summary)]), args.out.display());
    Ok((text, verdicts.iter().all(|verdict| verdict.0)))
}
