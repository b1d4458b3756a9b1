//! One route under each shape.

use super::{Job, Start};
use crate::game::{Route, Settings};
use crate::pack::{Layer, Pack};
use crate::stream::{By, Reach, Shape};
use crate::trace::Summary;
use anyhow::{Result, ensure};
use std::path::Path;
use std::sync::Arc;

const EQUAL_SPHERE: &str = "equal-sphere";
/// `equal-sphere` is searched for until its memory is this close to the keyhole's, or this many runs are used.
const EQUAL_WITHIN: f64 = 0.03;
const EQUAL_TRIES: usize = 12;

/// By sight, these are run by radius too.
const CLASSICS: [(&str, Shape); 2] = [("classic-keyhole", Shape::Keyhole), ("classic-sphere", Shape::Sphere)];

const SCALE_MIN: f64 = 0.02;

/// One shape, and how it did.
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

/// All that a contest can have.
pub fn contender_names() -> impl Iterator<Item = &'static str> {
    Shape::ALL.iter().map(|shape| shape.name()).chain([EQUAL_SPHERE]).chain(CLASSICS.map(|classic| classic.0))
}

pub fn check_route(settings: Settings, route: &Route) -> Result<()> {
    let sets_shape = Shape::ALL.iter().any(|&shape| {
        let mut settings = shaped(settings, shape, 1.0);
        route.changes().any(|changes| settings.set_all(changes).is_ok() && settings.stream.shape != shape)
    });
    ensure!(
        !sets_shape,
        "the route {} sets stream.shape, which compare must choose itself; remove that step",
        route.name
    );
    Ok(())
}

/// Follows `route` under each shape, the keyhole first, and says what `equal-sphere` came to.
pub fn contest(
    pack: &Arc<Pack>,
    settings: Settings,
    route: &Route,
    start: Start,
    out: Option<&Path>,
) -> Result<(Vec<Contender>, String)> {
    check_route(settings, route)?;
    let run = |name: &'static str, settings: Settings| -> Result<Contender> {
        let out = out.map(|out| out.join(name));
        let job = Job { out: out.as_deref(), start, ..Job::new(Some(name), pack, settings, route) };
        Ok(Contender { name, settings, summary: job.run()? })
    };
    let mut all =
        Shape::ALL.iter().map(|&shape| run(shape.name(), shaped(settings, shape, 1.0))).collect::<Result<Vec<_>>>()?;
    let [target, full] = [Shape::Keyhole, Shape::Sphere].map(|shape| all[shape as usize].memory());
    let (scale, equal) = match_memory(
        target,
        full,
        |scale| run(EQUAL_SPHERE, shaped(settings, Shape::Sphere, scale)),
        Contender::memory,
    )?;
    let remark = describe_equal(scale, equal.memory() / target);
    all.push(equal);
    for (name, shape) in CLASSICS.into_iter().filter(|_| settings.stream.by == By::Sight && pack.format > 1) {
        let mut classic = shaped(settings, shape, 1.0);
        classic.stream.by = By::Radius;
        all.push(run(name, classic)?);
    }
    Ok((all, remark))
}

/// Searches for the scale of the radii at which a run has `target` bytes, where at a scale of 1 it has `full`. Returns the
/// nearest, which is also the last that was run.
///
/// Memory goes roughly with a power of the scale, but in steps, and not at all where a budget caps it. So each guess is
/// by that power, within what is known to be too small and too large.
fn match_memory<R>(
    target: f64,
    full: f64,
    run: impl Fn(f64) -> Result<R>,
    memory: impl Fn(&R) -> f64,
) -> Result<(f64, R)> {
    let miss = |bytes: f64| (bytes / target - 1.0).abs();
    if full <= target * (1.0 + EQUAL_WITHIN) {
        return Ok((1.0, run(1.0)?));
    }
    let (mut below, mut above, mut nearest) = (None, (1.0, full), (1.0, full));
    for _ in 0..EQUAL_TRIES {
        let scale = match below {
            None => (above.0 * (target / above.1).powf(1.0 / 1.6).min(0.7)).max(SCALE_MIN),
            Some((scale, bytes)) => {
                let share = f64::ln(target / bytes) / f64::ln(above.1 / bytes);
                scale * f64::powf(above.0 / scale, share.clamp(0.15, 0.85))
            }
        };
        let outcome = run(scale)?;
        let tried = (scale, memory(&outcome));
        if miss(tried.1) <= EQUAL_WITHIN || (scale == SCALE_MIN && tried.1 > target) {
            return Ok((scale, outcome));
        }
        nearest = std::cmp::min_by(nearest, tried, |a, b| miss(a.1).total_cmp(&miss(b.1)));
        if tried.1 < target { below = Some(tried) } else { above = tried }
    }
    Ok((nearest.0, run(nearest.0)?))
}

/// `memory` is its share of the keyhole's.
fn describe_equal(scale: f64, memory: f64) -> String {
    let (far, share) =
        (format!("{:.0}% as far", scale * 100.0), format!("{:.0}% of the keyhole's memory", memory * 100.0));
    match (memory - 1.0).abs() <= EQUAL_WITHIN {
        _ if scale == 1.0 => format!("{EQUAL_SPHERE} is the sphere itself, which already has only {share}."),
        true => format!("{EQUAL_SPHERE} draws only {far}, which gives it {share} and a shorter view to be ready for."),
        false => format!(
            "{EQUAL_SPHERE} is not equal: no radii that were tried came within 3%. Drawing {far}, it has {share}."
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_equal_sphere_is_found_through_steps_floors_and_caps_or_said_not_to_be() {
        let curves: [fn(f64) -> f64; 4] = [
            |scale| 160.0 * scale * scale,
            |scale| 48.0 + 112.0 * scale.powf(0.7),
            |scale| (900.0 * scale * scale).min(64.0),
            |scale| (scale * 70.0).ceil().powi(2) / 30.0,
        ];
        let said = |curve: fn(f64) -> f64| {
            let (scale, bytes) = match_memory(60.0, curve(1.0), |scale| Ok(curve(scale)), |bytes| *bytes).unwrap();
            describe_equal(scale, bytes / 60.0)
        };
        curves.map(said).iter().for_each(|said| assert!(said.contains("draws only"), "{said}"));
        assert!(said(|_| 60.0).contains("is the sphere itself") && said(|scale| 70.0 + scale).contains("is not equal"));
    }
}
