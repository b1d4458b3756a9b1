//! Streaming by sight, judged in bytes and in pixels. All of it is on the virtual clock, and so repeats exactly.

use crate::Bench;
use crate::flight::settings;
use crate::table::{Target, row};
use anyhow::{Context, Result};
use keyhole::cli::find_route;
use keyhole::lab::{Judge, SIZE, Scenario, Start, contest};
use keyhole::pack::{Pack, Recipe};
use keyhole::text::MIB;
use keyhole::trace::{Pixels, Summary};
use std::ops::ControlFlow;
use std::sync::Arc;

const CLASSIC: [&str; 2] = ["stream.by=radius", "stream.shape=sphere"];

fn held_mib(summary: &Summary) -> f64 {
    summary.resident_bytes_mean / MIB
}

fn loaded_mib(summary: &Summary) -> f64 {
    summary.streamed(|layer| layer.read_bytes as f64) / MIB
}

/// One route of one city, with its reference drawn.
struct Course<'a>(Judge<'a>);

impl<'a> Course<'a> {
    fn new(bench: &'a Bench, pack: &Arc<Pack>, route: &str) -> Result<Self> {
        let scenario =
            Scenario { world: pack.clone().into(), route: find_route(route)?, start: Start::Warm, size: SIZE };
        Judge::new(scenario, &bench.device, settings(&[])?).map(Self)
    }

    fn drawn(&self, changes: &[&str]) -> Result<(Summary, Pixels)> {
        self.drawn_with(settings(changes)?)
    }

    fn drawn_with(&self, settings: keyhole::game::Settings) -> Result<(Summary, Pixels)> {
        let summary = self.0.run(Some("drawing"), settings, None)?;
        let pixels = summary.pixels.clone().context("the route is too short to sample")?;
        Ok((summary, pixels))
    }

    fn undrawn(&self, changes: &[&str]) -> Result<Summary> {
        self.0.scenario.job(None, settings(changes)?).run()
    }
}

fn describe(name: &str, (summary, pixels): &(Summary, Pixels)) {
    let (held, loaded, missing) =
        (held_mib(summary), loaded_mib(summary), summary.detail_missing.unwrap_or(f64::NAN) * 100.0);
    let (mean, worst) = (pixels.wrong_mean * 100.0, pixels.wrong_worst * 100.0);
    println!(
        "  {name:28}holds {held:5.1} MiB, loads {loaded:5.1}; detail missing {missing:.3}%; wrong pixels {mean:.3}%, at worst {worst:.2}%"
    );
}

/// Each step of the manual's lesson, and the strongest rival.
pub fn steps(bench: &Bench) -> Result<()> {
    let steps: [(_, &[_]); 6] = [
        ("sphere", &CLASSIC),
        ("classic keyhole", &["stream.by=radius"]),
        ("sphere, by error", &["stream.shape=sphere", "stream.visibility=false"]),
        ("with visibility", &["stream.shape=sphere"]),
        ("frustum", &["stream.shape=frustum"]),
        ("keyhole", &[]),
    ];
    for route in ["line", "drive"] {
        println!(" on {route}");
        let course = Course::new(bench, &bench.pack, route)?;
        for (name, changes) in steps {
            // The first is the reference, but for its budgets.
            let (summary, pixels) = if changes == CLASSIC {
                (course.undrawn(changes)?, Pixels::default())
            } else {
                course.drawn(changes)?
            };
            let maps_mib = summary.layer(keyhole::pack::Layer::GroundMap).resident_bytes_mean / MIB;
            let cells = summary.layer(keyhole::pack::Layer::Geometry).resident_tiles_mean;
            describe(name, &(summary, pixels));
            println!("  {:28}of which {maps_mib:.1} MiB are the fine maps of {cells:.0} cells", "");
        }
    }
    Ok(())
}

/// The default keyhole against its targets, in each of the benchmark's cities.
pub fn targets(bench: &Bench) -> Result<()> {
    for &seed in &bench.seeds {
        let (recipe, path) = (Recipe { seed, ..Recipe::default() }, bench.folder.join("other.pack"));
        let bake = || {
            keyhole::cli::bake_file(&recipe, &path, |_, _| ControlFlow::Continue(()))?;
            keyhole::platform::open_pack(&path).map(Arc::new)
        };
        let pack = if recipe == bench.pack.recipe { bench.pack.clone() } else { bake()? };
        let routes = [
            ("line", Some([0.196, 0.33])),
            ("drive", Some([0.08, 0.2])),
            ("jet", None),
            ("heli", None),
            ("weave", None),
        ];
        for (route, shares) in routes {
            println!(" seed {seed}, on {route}");
            let course = Course::new(bench, &pack, route)?;
            let course = if shares.is_some() { Course(course.0.with_limit()?) } else { course };
            let (own, pixels) = course.drawn(&[])?;
            row("wrong pixels %, mean", [pixels.wrong_mean * 100.0], Target::AtMost(0.25));
            row("wrong pixels %, worst frame", [pixels.wrong_worst * 100.0], Target::AtMost(1.0));
            let Some([held, read]) = shares else { continue };
            let classic = course.undrawn(&CLASSIC)?;
            row("held, over the classic sphere", [held_mib(&own) / held_mib(&classic)], Target::AtMost(held));
            row("read, over the classic sphere", [loaded_mib(&own) / loaded_mib(&classic)], Target::AtMost(read));
            row(
                "held, over the route's limit",
                [held_mib(&own) * MIB / pixels.limit.held_bytes_mean],
                Target::AtMost(2.0),
            );
            row(
                "the limit's held, over the classic sphere",
                [pixels.limit.held_bytes_mean / MIB / held_mib(&classic)],
                Target::None,
            );
            row(
                "the limit's read, over the classic sphere",
                [pixels.limit.read_bytes as f64 / MIB / loaded_mib(&classic)],
                Target::None,
            );
        }
    }
    Ok(())
}

/// The keyhole against its rivals at equal memory, as `compare --pixels` has them.
pub fn rivals(bench: &Bench) -> Result<()> {
    let contests: [(_, &[_], _); 5] = [
        ("line", &["none"], None),
        ("jet", &["broadband"], Some(0.2)),
        ("heli", &["dvd"], Some(0.2)),
        ("weave", &["hdd", "broadband"], Some(0.5)),
        ("drive", &["mobile", "dvd"], Some(0.5)),
    ];
    for (route, presets, share) in contests {
        let course = Course::new(bench, &bench.pack, route)?;
        for preset in presets {
            println!(" on {route}, with disk.preset={preset}");
            let all = contest(&course.0.scenario, settings(&[&format!("disk.preset={preset}")])?)?;
            let mut wrong = Vec::new();
            for contender in all.iter().filter(|own| own.name == "keyhole" || own.name.starts_with("equal")) {
                let outcome = course.drawn_with(contender.settings)?;
                describe(contender.name, &outcome);
                contender.remark.iter().for_each(|remark| println!("  {:28}{remark}", ""));
                wrong.push(outcome.1.wrong_mean);
            }
            // So few wrong pixels are as good as none.
            let target = share.filter(|_| wrong[0] >= 0.0002).map_or(Target::None, Target::AtMost);
            row("wrong pixels, over the best rival's", [wrong[0] / wrong[1].min(wrong[2])], target);
        }
    }
    Ok(())
}

/// Each value's place among them all. Those that tie share the mean of their places.
fn ranks(values: &[f64]) -> Vec<f64> {
    let count = |is_counted: &dyn Fn(f64) -> bool| values.iter().filter(|&&other| is_counted(other)).count() as f64;
    values.iter().map(|&own| count(&|other| other < own).midpoint(count(&|other| other <= own))).collect()
}

/// Spearman's.
fn rank_correlation(pairs: &[[f64; 2]]) -> f64 {
    let [one, other] = [0, 1].map(|side| ranks(&Vec::from_iter(pairs.iter().map(|pair| pair[side]))));
    let mean = pairs.len() as f64 / 2.0;
    let product = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - mean) * (b - mean)).sum::<f64>();
    product(&one, &other) / (product(&one, &one) * product(&other, &other)).sqrt()
}

/// Whether `detail_missing` ranks varied runs as their wrong pixels do.
pub fn ranking(bench: &Bench) -> Result<()> {
    let runs: [&[&str]; 10] = [
        &[],
        &["stream.error_px=2.5"],
        &["stream.error_px=16"],
        &["stream.shape=frustum"],
        &["stream.shape=frustum", "stream.error_px=0.9", "disk.preset=broadband"],
        &["stream.shape=sphere", "disk.preset=mobile"],
        &["disk.preset=dvd"],
        &["budget.memory_mib=6"],
        &["layer.geometry.far_m=250", "layer.detail.far_m=150"],
        &["stream.by=radius"],
    ];
    let mut pairs = Vec::new();
    // The measure's weights were fitted in the default city, on `line`, `drive` and `weave`.
    let (recipe, path) = (Recipe { seed: 1, size_km: 4.0, ..Recipe::default() }, bench.folder.join("ranking.pack"));
    keyhole::cli::bake_file(&recipe, &path, |_, _| ControlFlow::Continue(()))?;
    let pack = Arc::new(keyhole::platform::open_pack(&path)?);
    for route in ["jet", "heli", "drive"] {
        println!(" on {route}");
        let course = Course::new(bench, &pack, route)?;
        for changes in runs {
            let outcome = course.drawn(changes)?;
            describe(&format!("{} ", changes.join(" ")), &outcome);
            pairs.push([outcome.0.detail_missing.unwrap_or(f64::NAN), outcome.1.wrong_mean]);
        }
        row("rank correlation on this route", [rank_correlation(&pairs[pairs.len() - runs.len()..])], Target::None);
    }
    row(&format!("rank correlation of all {} runs", pairs.len()), [rank_correlation(&pairs)], Target::AtLeast(0.9));
    Ok(())
}
