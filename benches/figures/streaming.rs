//! What streaming costs the main thread.

use crate::Bench;
use crate::flight::{Flight, SPEEDS_M_S, line};
use crate::table::{Ratio, Target, beside, row};
use anyhow::Result;
use keyhole::game::Route;
use keyhole::trace::{Frame, Percentiles};
use std::sync::atomic::{AtomicBool, Ordering};

/// The main thread decodes too, as in the simplest engines.
const NAIVE: &str = "budget.all_at_once=true";
/// The fair baseline: the same workers, with every budget at its highest.
const UNBUDGETED: [&str; 4] =
    ["budget.upload_kib=1048576", "budget.main_ms=1000", "budget.requests=512", "budget.memory_mib=65536"];

pub fn frames(bench: &Bench) -> Result<()> {
    let (pack, device) = (&bench.pack, Some(&bench.device));
    for speed_m_s in SPEEDS_M_S {
        let rounds = bench.rounds(|| {
            let fly = |changes: &[&str]| Flight::of(pack, device, line(speed_m_s)?, changes);
            Ok([fly(&[])?, fly(&UNBUDGETED)?, fly(&[NAIVE])?])
        })?;
        println!(" at {speed_m_s} m/s");
        let stream_p99 = |flight: &Flight| flight.percentiles(Frame::stream_ms).p99;
        let pairs = rounds.iter().map(|[streamed, unbudgeted, _]| [streamed, unbudgeted].map(stream_p99));
        let names = ["stream_ms p99", "with workers and no budgets"];
        beside(
            names,
            pairs,
            Target::AtMost(if speed_m_s == SPEEDS_M_S[0] { 0.25 } else { 0.35 }),
            Ratio::TimesLower(Target::AtLeast(5.0)),
        );
        row("  with the main thread loading too", rounds.iter().map(|[.., naive]| stream_p99(naive)), Target::None);
        row("whole main thread p99, ms", rounds.iter().map(|[streamed, ..]| streamed.busy().p99), Target::AtMost(3.0));
        let over_unstreamed = |[flight, ..]: &[Flight; 3]| {
            let each = flight.frames.iter().map(|frame| frame.busy_ms - frame.stream_ms());
            flight.busy().p99 / Percentiles::of(&mut Vec::from_iter(each)).p99
        };
        row(
            "  ratio to the same frames less their stream_ms",
            rounds.iter().map(over_unstreamed),
            Target::AtMost(1.25),
        );
        phases(&Vec::from_iter(rounds.iter().map(|round| &round[0])));
    }
    Ok(())
}

fn phases(flights: &[&Flight]) {
    type Phase = (&'static str, fn(&Frame) -> f64);
    let phases: [Phase; 9] = [
        ("simulate", |frame| frame.sim_ms),
        ("plan", |frame| frame.plan_ms),
        ("select", |frame| frame.stream.select_ms),
        ("load", |frame| frame.stream.load_ms),
        ("upload", |frame| frame.stream.upload_ms),
        ("register", |frame| frame.stream.register_ms),
        ("tear down", |frame| frame.stream.teardown_ms),
        ("draw list", |frame| frame.list_ms),
        ("submit", |frame| frame.submit_ms.unwrap_or(0.0)),
    ];
    let each = phases.map(|(name, phase)| {
        let Percentiles { p50, p99, .. } =
            Percentiles::of(&mut Vec::from_iter(flights.iter().flat_map(|f| &f.frames).map(phase)));
        format!("{name} {p50:.3}/{p99:.3}")
    });
    println!("  ms, p50/p99: {}", each.join(", "));
}

pub fn teleports(bench: &Bench) -> Result<()> {
    let worst = |changes: &[&str]| -> Result<f64> {
        let flight = Flight::of(&bench.pack, Some(&bench.device), keyhole::cli::find_route("teleports")?, changes)?;
        Ok(flight.percentiles(Frame::stream_ms).max)
    };
    let rounds = bench.rounds(|| Ok([worst(&[])?, worst(&UNBUDGETED)?, worst(&[NAIVE])?]))?;
    let (pairs, names) =
        (rounds.iter().map(|round| [round[0], round[1]]), ["worst stream_ms", "with workers and no budgets"]);
    beside(names, pairs, Target::AtMost(6.0), Ratio::TimesLower(Target::AtLeast(5.0)));
    row("  with the main thread loading too", rounds.iter().map(|round| round[2]), Target::None);
    Ok(())
}

/// Whether more workers slow the main thread, on a machine that is busy with something else too.
pub fn crowded(bench: &Bench) -> Result<()> {
    let jumps =
        ["downtown", "harbour", "highway"].map(|place| format!("{{ teleport = '{place}' }}, {{ wait_s = 1.5 }}"));
    let route = Route::parse(
        "jumps",
        &format!("vehicle = 'heli'\nstart = 'runway'\nstep = [{{ wait_s = 0.5 }}, {}]", jumps.join(", ")),
    )?;
    let p99 = |workers: &u32| -> Result<f64> {
        let flight = Flight::of(&bench.pack, None, route.clone(), &[&format!("budget.workers={workers}")])?;
        Ok(flight.percentiles(Frame::stream_ms).p99)
    };
    let (counts, is_done) = ([1, 4, 64], AtomicBool::new(false));
    let rounds = std::thread::scope(|scope| {
        for _ in 1..rayon::current_num_threads() {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let rounds = bench.rounds(|| counts.iter().map(p99).collect::<Result<Vec<_>>>());
        is_done.store(true, Ordering::Relaxed);
        rounds
    })?;
    for (number, workers) in counts.into_iter().enumerate() {
        row(
            &format!("stream_ms p99 with budget.workers={workers}"),
            rounds.iter().map(|round| round[number]),
            Target::None,
        );
    }
    Ok(())
}

/// At street level, where the simulation has the most to do.
pub fn drive(bench: &Bench) -> Result<()> {
    let flight = Flight::of(&bench.pack, Some(&bench.device), keyhole::cli::find_route("drive")?, &[])?;
    row("sim_ms p99", [flight.percentiles(|frame| frame.sim_ms).p99], Target::AtMost(2.0));
    row("whole main thread p99, ms", [flight.busy().p99], Target::AtMost(1.5));
    phases(&[&flight]);
    Ok(())
}
