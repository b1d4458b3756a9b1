//! `compare` and `report`.

use super::args;
use super::runs::Job;
use crate::game::{Route, Settings};
use crate::pack::{Layer, Pack};
use crate::stream::{Reach, Shape};
use crate::trace::{self, Summary, Trace, report};
use anyhow::{Result, ensure};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const EQUAL_SPHERE: &str = "equal-sphere";
/// `equal-sphere` is searched for until its memory is this close to the keyhole's, or this many runs are used.
const EQUAL_WITHIN: f64 = 0.03;
const EQUAL_TRIES: usize = 6;

/// One of the four shapes, and how it did.
pub struct Contender {
    pub name: &'static str,
    pub settings: Settings,
    pub summary: Summary,
}

impl Contender {
    fn memory(&self) -> f64 {
        self.summary.streamed(|layer| layer.resident_bytes_mean).max(1.0)
    }
}

fn shaped(mut settings: Settings, shape: Shape, scale: f64) -> Settings {
    settings.stream.shape = shape;
    // The ground is left alone: a sphere that saved memory by risking the vehicle would be no fair rival.
    for Reach { near_m, far_m } in settings.reach[..Layer::Collision as usize].iter_mut().filter(|_| scale < 1.0) {
        (*near_m, *far_m) = (near_m.min(*far_m * scale), *far_m * scale);
    }
    settings
}

/// Follows `route` under each shape, the keyhole first, and says what `equal-sphere` came to.
pub fn contest(
    pack: &Arc<Pack>,
    settings: Settings,
    route: &Route,
    out: Option<&Path>,
) -> Result<(Vec<Contender>, String)> {
    let sets_shape = Shape::ALL.iter().any(|&shape| {
        let mut settings = shaped(settings, shape, 1.0);
        route.changes().any(|changes| settings.set_all(changes).is_ok() && settings.stream.shape != shape)
    });
    ensure!(
        !sets_shape,
        "the route {} sets stream.shape, which compare must choose itself; remove that step",
        route.name
    );
    let run = |name: &'static str, shape: Shape, scale: f64| -> Result<Contender> {
        let (settings, out) = (shaped(settings, shape, scale), out.map(|out| out.join(name)));
        let mut job = Job::new(name, pack, settings, route);
        job.out = out.as_deref();
        Ok(Contender { name, settings, summary: job.run()? })
    };
    let mut all = Shape::ALL.iter().map(|&shape| run(shape.name(), shape, 1.0)).collect::<Result<Vec<_>>>()?;
    // Memory goes roughly with a power of the radii, so each try corrects along the line through the last two.
    let (target, mut bytes) = (all[Shape::Keyhole as usize].memory(), all[Shape::Sphere as usize].memory());
    let (mut scale, mut power, mut equal) = (1.0, 1.6_f64, None);
    for _ in 0..EQUAL_TRIES {
        let next = (scale * (target / bytes).powf(1.0 / power)).clamp(0.02, 1.0);
        let next_bytes = equal.insert(run(EQUAL_SPHERE, Shape::Sphere, next)?).memory();
        let slope = (next_bytes / bytes).ln() / (next / scale).ln();
        (scale, bytes, power) = (next, next_bytes, if slope.is_finite() { slope.clamp(0.5, 3.0) } else { power });
        if (bytes / target - 1.0).abs() <= EQUAL_WITHIN {
            break;
        }
    }
    all.extend(equal);
    let remark = format!(
        "{EQUAL_SPHERE} draws only {:.0}% as far, which gives it {:.0}% of the keyhole's memory and a shorter view to be ready for.",
        scale * 100.0,
        bytes / target * 100.0
    );
    Ok((all, remark))
}

/// With no folder, it only gives the table.
pub fn compare(route: &str, out: Option<&Path>, common: &args::Common) -> Result<String> {
    let (settings, route) = (common.settings()?, super::find_route(route)?);
    if let Some(out) = out {
        ensure!(!out.is_file(), "cannot write to {}: it is a file; give the name of a folder", out.display());
        report::check_place(&out.join("report.html"))?;
        let mut names = Shape::ALL.iter().map(|shape| shape.name()).chain([EQUAL_SPHERE]);
        names.try_for_each(|name| super::routes::check_spared(&route, &out.join(name)))?;
    }
    let (pack, _lock) = (common.pack()?, out.map(super::lock_folder).transpose()?);
    let (all, remark) = contest(&pack, settings, &route, out)?;
    let columns: Vec<_> = all.iter().map(|contender| (contender.name, &contender.summary)).collect();
    let text = format!("{}\n\n{}\n\n{remark}", trace::table(&columns), trace::verdicts(&columns));
    let Some(out) = out else { return Ok(text) };
    let folders: Vec<_> = all.iter().map(|contender| out.join(contender.name)).collect();
    Ok(format!("{text}\n{}", write_report(&folders, &out.join("report.html"), &remark)?))
}

pub fn write_report(folders: &[PathBuf], out: &Path, remark: &str) -> Result<String> {
    ensure!(folders.len() <= report::TRACES_MAX, "a report holds at most {} traces", report::TRACES_MAX);
    report::check_place(out)?;
    // A trace goes by its folder's name, or by its whole path if another has that name too.
    let read = |folder: &PathBuf| {
        let alike = folders.iter().filter(|other| other.file_name() == folder.file_name()).count();
        let name = folder.file_name().filter(|_| alike == 1).unwrap_or(folder.as_os_str());
        Ok((name.to_string_lossy().into_owned(), Trace::read(folder)?))
    };
    report::save(out, &report::of(&folders.iter().map(read).collect::<Result<Vec<_>>>()?, remark))?;
    Ok(format!("The report is {}", out.display()))
}
