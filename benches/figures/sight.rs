//! Streaming by sight, judged in bytes and in pixels. All of it is on the virtual clock, and so repeats exactly.

use crate::Bench;
use crate::flight::settings;
use crate::table::{Target, row};
use anyhow::{Context, Result};
use keyhole::cli::find_route;
use keyhole::game::Game;
use keyhole::host::Headless;
use keyhole::lab::{Judge, SIZE, Start};
use keyhole::pack::{Pack, Recipe};
use keyhole::platform::Clock;
use keyhole::text::MIB;
use keyhole::trace::{Pixels, Summary};
use std::ops::ControlFlow;
use std::sync::Arc;

const CLASSIC: [&str; 2] = ["stream.by=radius", "stream.shape=sphere"];

fn held_mib(summary: &Summary) -> f64 {
    summary.streamed(|layer| layer.resident_bytes_mean) / MIB
}

fn read_mib(summary: &Summary) -> f64 {
    summary.streamed(|layer| layer.read_bytes as f64) / MIB
}

/// One route of one city, with its reference drawn.
struct Course<'a> {
    pack: &'a Arc<Pack>,
    judge: Judge<'a>,
}

impl<'a> Course<'a> {
    fn new(bench: &'a Bench, pack: &'a Arc<Pack>, route: &str) -> Result<Self> {
        Ok(Self { pack, judge: Judge::new(pack, &bench.device, settings(&[])?, &find_route(route)?)? })
    }

    fn drawn(&self, changes: &[&str]) -> Result<(Summary, Pixels)> {
        let summary = self.judge.run("drawing", settings(changes)?, Start::Warm, None)?;
        let pixels = summary.pixels.clone().context("the route is too short to sample")?;
        Ok((summary, pixels))
    }

    fn undrawn(&self, changes: &[&str]) -> Result<Summary> {
        let settings = settings(&[changes, &["life.traffic=false", "life.people=false"]].concat())?;
        let game = Game::new(
            self.pack.clone(),
            settings,
            self.judge.replay().clone(),
            Clock::modelled(),
            Headless::aspect(SIZE),
        )?;
        let mut run = Headless::new(game, SIZE, None)?;
        run.warm_up()?;
        run.start_recording(None)?;
        while !run.is_done() {
            run.frame(false)?;
        }
        run.stop_recording()
    }
}

fn describe(name: &str, (summary, pixels): &(Summary, Pixels)) {
    let (held, read, ready) = (held_mib(summary), read_mib(summary), summary.needed_ready.unwrap_or(f64::NAN));
    let (mean, worst) = (pixels.wrong_mean * 100.0, pixels.wrong_worst * 100.0);
    println!(
        "  {name:28}holds {held:5.1} MiB, reads {read:5.1}; needed_ready {ready:.3}; wrong pixels {mean:.2}%, at worst {worst:.2}%"
    );
}

/// Each step of the manual's lesson, and the strongest rival.
pub fn steps(bench: &Bench) -> Result<()> {
    let steps: [(_, &[_]); 7] = [
        ("sphere", &CLASSIC),
        ("classic keyhole", &["stream.by=radius"]),
        ("sphere, by error", &["stream.shape=sphere", "stream.visibility=false"]),
        ("with visibility", &["stream.shape=sphere"]),
        ("frustum", &["stream.shape=frustum"]),
        ("keyhole", &[]),
        ("keyhole, at one pixel", &["stream.error_px=1"]),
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
            ("drive", Some([0.1, 0.2])),
            ("jet", None),
            ("heli", None),
            ("weave", None),
        ];
        for (route, shares) in routes {
            println!(" seed {seed}, on {route}");
            let course = Course::new(bench, &pack, route)?;
            let (own, pixels) = course.drawn(&[])?;
            row("wrong pixels %, mean", [pixels.wrong_mean * 100.0], Target::AtMost(0.5));
            row("wrong pixels %, worst frame", [pixels.wrong_worst * 100.0], Target::AtMost(2.0));
            let Some([held, read]) = shares else { continue };
            let classic = course.undrawn(&CLASSIC)?;
            row("held, over the classic sphere", [held_mib(&own) / held_mib(&classic)], Target::AtMost(held));
            row("read, over the classic sphere", [read_mib(&own) / read_mib(&classic)], Target::AtMost(read));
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
                [pixels.limit.read_bytes as f64 / MIB / read_mib(&classic)],
                Target::None,
            );
        }
    }
    Ok(())
}

/// The four shapes on one simulated disk and within one budget, which are some multiple of what the frustum takes when
/// it is free to. What is always resident is added to the budget whole.
pub fn starved(bench: &Bench) -> Result<()> {
    for route in ["jet", "drive", "weave"] {
        let course = Course::new(bench, &bench.pack, route)?;
        let free = course.undrawn(&["stream.shape=frustum"])?;
        let (rate_mib_s, fixed_mib) = (
            free.disk_bytes.unwrap_or(0) as f64 / MIB / free.seconds,
            free.resident_bytes_mean / MIB - held_mib(&free),
        );
        // `equal-sphere` has its far radii shrunk until it holds what the keyhole does.
        let (target_mib, mut scales) = (held_mib(&course.undrawn(&[])?), [0.0, 1.0]);
        let radii = |scale: f64| {
            Vec::from_iter(
                keyhole::pack::Layer::DRAWN[..4]
                    .iter()
                    .map(|layer| format!("layer.{}.far_m={}", layer.name(), layer.default_radii_m()[1] * scale)),
            )
        };
        for _ in 0..6 {
            let scale = f64::midpoint(scales[0], scales[1]);
            let held = held_mib(
                &course
                    .undrawn(&Vec::from_iter(radii(scale).iter().map(String::as_str).chain(["stream.shape=sphere"])))?,
            );
            scales[usize::from(held > target_mib)] = scale;
        }
        let equal = radii(scales[1]);
        for factor in [1.25, 0.625, 2.5] {
            let (rate_mib_s, budget_mib) = (rate_mib_s * factor, fixed_mib + held_mib(&free) * factor);
            println!(
                " on {route}, at {factor} times: a simulated disk of {rate_mib_s:.2} MiB/s and 200 ms, and {budget_mib:.1} MiB"
            );
            let limits = [
                format!("disk.mib_s={rate_mib_s}"),
                format!("budget.memory_mib={budget_mib}"),
                "disk.latency_ms=200".into(),
            ];
            let mut wrong = Vec::new();
            for (name, shape, radii) in [
                ("keyhole", "keyhole", &[][..]),
                ("frustum", "frustum", &[]),
                ("sphere", "sphere", &[]),
                ("equal-sphere", "sphere", &equal),
            ] {
                let shape = format!("stream.shape={shape}");
                let outcome =
                    course.drawn(&Vec::from_iter(limits.iter().chain(radii).chain([&shape]).map(String::as_str)))?;
                describe(name, &outcome);
                wrong.push(outcome.1.wrong_mean);
            }
            let targets = [0.5, 1.0].map(|most| if factor == 1.25 { Target::AtMost(most) } else { Target::None });
            row("wrong pixels, over the frustum's", [wrong[0] / wrong[1]], targets[0]);
            row(
                "over the best other shape's",
                [wrong[0] / wrong[1..].iter().copied().fold(f64::MAX, f64::min)],
                targets[1],
            );
        }
    }
    Ok(())
}
