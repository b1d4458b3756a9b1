//! What streaming costs the main thread.

use crate::Bench;
use crate::flight::{Flight, SPEEDS_M_S, line};
use crate::table::{Ratio, Target, beside, row};
use anyhow::{Result, ensure};
use keyhole::game::Route;
use keyhole::trace::{Frame, Spread};

const NAIVE: &str = "budget.all_at_once=true";

pub fn frames(bench: &Bench) -> Result<()> {
    let (pack, device) = (&bench.pack, Some(&bench.device));
    for speed_m_s in SPEEDS_M_S {
        let rounds = bench.rounds(|| {
            let streamed = Flight::of(pack, device, line(speed_m_s)?, &[])?;
            let naive = Flight::of(pack, device, line(speed_m_s)?, &[NAIVE])?;
            let roomy = ["budget.memory_mib=2048"];
            let preloaded = Flight::preloading(pack, device, line(speed_m_s)?, &roomy, &streamed.loaded)?;
            let read = |flight: &Flight| flight.spread(|frame| frame.read_bytes as f64).mean;
            ensure!(read(&preloaded) <= read(&streamed) / 100.0, "the preloaded flight still had to load");
            Ok([streamed, naive, preloaded])
        })?;
        println!(" at {speed_m_s} m/s");
        let stream_p99 = |flight: &Flight| flight.spread(Frame::stream_ms).p99;
        let pairs = rounds.iter().map(|[streamed, naive, _]| [streamed, naive].map(stream_p99));
        beside(["stream_ms p99", "all at once"], pairs, Target::AtMost(0.4), Ratio::TimesLower(Target::AtLeast(5.0)));
        let pairs = rounds.iter().map(|[streamed, _, preloaded]| [streamed.busy().p99, preloaded.busy().p99]);
        let names = ["whole main thread p99, ms", "preloaded"];
        beside(names, pairs, Target::AtMost(3.0), Ratio::Share(Target::AtMost(1.25)));
        // What is pinned is still scored in every frame, which flatters that ratio. This one errs the other way.
        let over_unstreamed = |[flight, ..]: &[Flight; 3]| {
            let each = flight.busy_ms.iter().zip(&flight.frames).map(|(busy_ms, frame)| busy_ms - frame.stream_ms());
            flight.busy().p99 / Spread::of(&mut Vec::from_iter(each)).p99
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
    let phases: [Phase; 8] = [
        ("simulate", |frame| frame.sim_ms),
        ("select", |frame| frame.stream.select_ms),
        ("load", |frame| frame.stream.load_ms),
        ("upload", |frame| frame.stream.upload_ms),
        ("register", |frame| frame.stream.register_ms),
        ("tear down", |frame| frame.stream.teardown_ms),
        ("draw list", |frame| frame.list_ms),
        ("submit", |frame| frame.submit_ms.unwrap_or(0.0)),
    ];
    let each = phases.map(|(name, phase)| {
        let Spread { p50, p99, .. } =
            Spread::of(&mut Vec::from_iter(flights.iter().flat_map(|f| &f.frames).map(phase)));
        format!("{name} {p50:.3}/{p99:.3}")
    });
    println!("  ms, p50/p99: {}", each.join(", "));
}

pub fn teleports(bench: &Bench) -> Result<()> {
    let worst = |changes: &[&str]| -> Result<f64> {
        let flight = Flight::of(&bench.pack, Some(&bench.device), Route::find("teleports")?, changes)?;
        Ok(flight.spread(Frame::stream_ms).max)
    };
    let (pairs, names) = (bench.rounds(|| Ok([worst(&[])?, worst(&[NAIVE])?]))?, ["worst stream_ms", "all at once"]);
    beside(names, pairs, Target::AtMost(6.0), Ratio::TimesLower(Target::AtLeast(5.0)));
    Ok(())
}

/// At street level, where the simulation has the most to do.
pub fn drive(bench: &Bench) -> Result<()> {
    let flight = Flight::of(&bench.pack, Some(&bench.device), Route::find("drive")?, &[])?;
    row("sim_ms p99", [flight.spread(|frame| frame.sim_ms).p99], Target::AtMost(2.0));
    row("whole main thread p99, ms", [flight.busy().p99], Target::AtMost(3.0));
    phases(&[&flight]);
    Ok(())
}
