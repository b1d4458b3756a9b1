//! The bake, and a city of more than ten times the area.

use crate::Bench;
use crate::child::{self, Baked, Flown, Task};
use crate::flight::SPEEDS_M_S;
use crate::table::{Ratio, Target, beside, row};
use anyhow::Result;
use keyhole::pack::Layer;
use keyhole::text::mib;
use std::path::Path;

/// The least size that has ten times the default's area.
pub const LARGE_KM: f64 = 20.0;

fn decoded_mib(path: &Path) -> Result<f64> {
    let pack = keyhole::platform::open_pack(path)?;
    Ok(mib(Layer::ALL.into_iter().flat_map(|layer| pack.entries(layer)).map(|entry| entry.1.bytes).sum()))
}

pub fn report_bake(baked: &Baked, path: &Path) -> Result<()> {
    row("bake, s", [baked.seconds], Target::AtMost(60.0));
    row("bake, peak MiB", baked.peak_mib, Target::AtMost(1024.0));
    row("pack, MiB", [mib(path.metadata()?.len())], Target::AtMost(80.0));
    row("decoded, MiB", [decoded_mib(path)?], Target::None);
    Ok(())
}

pub fn ten_times(bench: &Bench) -> Result<()> {
    let (large, small) = (bench.folder.join("large.pack"), bench.folder.join("small.pack"));
    let (default, baked) = (child::bake(bench.pack.recipe.size_km, &small)?, child::bake(LARGE_KM, &large)?);
    row("times the area", [(LARGE_KM / bench.pack.recipe.size_km).powi(2)], Target::AtLeast(10.0));
    let content = decoded_mib(&large)? / decoded_mib(&small)?;
    row("times the decoded bytes", [content], Target::None);
    row("bake, s", [baked.seconds], Target::None);
    row("  for each byte, over the default's", [baked.seconds / default.seconds / content], Target::AtMost(1.2));
    row("bake, peak MiB", baked.peak_mib, Target::AtMost(1024.0));
    for speed_m_s in SPEEDS_M_S {
        let fly = |path: &Path| child::ask::<Flown>(&Task::Fly { path: path.into(), speed_m_s });
        let rounds = bench.rounds(|| Ok([fly(&large)?, fly(&small)?]))?;
        let compare = |name: &str, figure: fn(&Flown) -> Option<f64>, target| {
            let pairs = rounds.iter().filter_map(|[large, small]| Some([figure(large)?, figure(small)?]));
            beside([name, "the default city"], pairs, Target::None, Ratio::Share(target));
        };
        println!(" at {speed_m_s} m/s, with no device");
        compare("whole main thread p50, ms", |flown| Some(flown.busy_ms.p50), Target::AtMost(1.2));
        compare("whole main thread p99, ms", |flown| Some(flown.busy_ms.p99), Target::AtMost(1.2));
    }
    Ok([large, small].iter().try_for_each(std::fs::remove_file)?)
}

/// Both cities reach past all that the flight can see, so any difference is memory that grows with a city.
pub fn memory(bench: &Bench) -> Result<()> {
    let paths = ["large.pack", "medium.pack"].map(|name| bench.folder.join(name));
    [LARGE_KM, 12.0].iter().zip(&paths).try_for_each(|(&size_km, path)| child::bake(size_km, path).map(drop))?;
    let fly = |path: &Path| child::ask::<Flown>(&Task::Fly { path: path.into(), speed_m_s: SPEEDS_M_S[0] });
    let rounds = bench.rounds(|| Ok([fly(&paths[0])?, fly(&paths[1])?]))?;
    let compare = |name: &str, figure: fn(&Flown) -> Option<f64>| {
        let pairs = rounds.iter().filter_map(|[large, medium]| Some([figure(large)?, figure(medium)?]));
        beside([name, "in 12 km"], pairs, Target::None, Ratio::Share(Target::AtMost(1.15)));
    };
    compare("resident MiB in 20 km, mean", |flown| Some(flown.resident_mib));
    compare("peak process MiB in 20 km", |flown| flown.peak_mib);
    Ok(paths.iter().try_for_each(std::fs::remove_file)?)
}
