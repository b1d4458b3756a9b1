//! `sweep`: for each shape and disk rate, the highest speed along a route's path.

use super::args;
use crate::lab::sweep::Sweep;
use crate::lab::{self, Contender, Course, Start, contest};
use crate::pack::Layer;
use anyhow::Result;
use rayon::prelude::*;

/// The speed at which `equal-sphere` is given the keyhole's memory.
const MATCHED_AT_M_S: f64 = 120.0;

fn rising(values: &[f64]) -> Vec<f64> {
    let mut values = values.to_vec();
    values.sort_by(f64::total_cmp);
    values.dedup();
    values
}

pub fn sweep(args: &args::Sweep) -> Result<String> {
    let (mut settings, route) = (args.common.settings()?, super::find_route(&args.route)?);
    Sweep::check_place(&args.out)?;
    let _lock = super::lock_folder(&args.out)?;
    let (pack, rates, speeds) = (args.common.pack()?, rising(&args.rates), rising(&args.speeds));
    settings.loader.disk.mib_s = 0.0;
    let course = Course::of(&pack, settings, &route, args.start)?;
    let (shapes, equal) = contest(&pack, settings, &course.at_speed(MATCHED_AT_M_S), args.start, None)?;

    let bar = lab::bar("sweeping", (shapes.len() * rates.len()) as u64);
    bar.tick();
    let limits = |shape: &Contender| {
        let each = rates.par_iter().map(|&mib_s| course.limit(&pack, shape, mib_s, &speeds)).inspect(|_| bar.inc(1));
        let mut run = shape.summary.run.clone();
        run.settings.shift_remove("disk.mib_s");
        Ok((run, each.collect::<Result<_>>()?))
    };
    let shapes = shapes.par_iter().map(limits).collect::<Result<_>>()?;
    bar.finish_and_clear();

    let (path_m, far_m) = (course.length_m(), settings.reach[Layer::Geometry as usize].far_m);
    let brief = (path_m < 3.0 * far_m && args.start == Start::Warm).then(|| {
        format!(
            "The path is short beside the {far_m:.0} m that are loaded before the start, so these speeds are too high."
        )
    });
    let faults = settings.loader.disk.label().map(|label| format!("Every rate is of a {label}."));
    let start = if args.start == Start::Warm {
        "Each run starts warm, with all that it wants loaded."
    } else {
        "Each run starts cold."
    };
    let sweep = Sweep {
        route: crate::text::shared_name(&route.name),
        path_m,
        shapes,
        remarks: [Some(start.into()), Some(equal), brief, faults].into_iter().flatten().collect(),
    };
    crate::platform::uninterrupted(|| sweep.save(&args.out))?;
    Ok(format!("{}\nsweep.csv and report.html are in {}", sweep.table(), args.out.display()))
}
