//! Which of two runs is better, and at what cost.
//!
//! Three things are asked in turn, and the first that tells them apart decides: whether each kept its ground, whether either
//! stalled a frame to stream, and then their pictures and their memory together.

use super::figures::{DETAIL, Figure, MEMORY, WRONG, figures_of};
use crate::trace::{Run, Summary};

/// Streaming stalls a frame if it takes this long, and this many times as long as in any frame of the other run.
const STALL_MS: f64 = 8.0;
const STALL_FACTOR: f64 = 3.0;

type Named<'a> = (&'a str, &'a Summary);

/// Wrong pixels are the better measure, where both have them.
fn picture(one: &Summary, other: &Summary) -> &'static Figure {
    if one.pixels.is_some() && other.pixels.is_some() { &WRONG } else { &DETAIL }
}

/// With no budgets, every long turn of streaming is its own doing. With them, one may be another program's.
fn longest_streaming_ms(run: &Summary) -> f64 {
    let of_worst_ms = run.worst_frame.as_ref().map_or(0.0, |worst| worst.streaming_ms);
    if run.budgets.is_none() { run.stream_ms.max } else { of_worst_ms.max(run.stream_ms.p99) }
}

/// Between two runs with the same limits on a frame, it could only be chance.
fn stall_ms(run: &Summary, other: &Summary) -> Option<f64> {
    let limits = |own: &Summary| own.budgets.map(|budgets| (budgets.upload_bytes, budgets.main_ms));
    let (ms, others_ms) = (longest_streaming_ms(run), longest_streaming_ms(other));
    (ms > STALL_MS.max(STALL_FACTOR * others_ms) && limits(run) != limits(other)).then_some(ms)
}

/// The fault of `loser`, if it has one that `winner` has not and that outweighs any picture.
fn fault(winner: &Summary, (name, loser): Named) -> Option<String> {
    if winner.keeps_ground() != loser.keeps_ground() {
        let frames = loser.groundless_frames.filter(|&frames| frames > 0)?;
        return Some(format!("which lacks its ground in {frames} frames"));
    }
    let ms = stall_ms(loser, winner)?;
    Some(format!("since {name} stalls a frame for {ms:.0} ms to stream"))
}

fn have_pictures(one: &Summary, other: &Summary) -> bool {
    [one, other].iter().all(|own| (picture(one, other).value)(own).is_some())
}

fn beats(one: &Summary, other: &Summary) -> bool {
    let is_ahead = |one, other| [picture(one, other), &MEMORY].iter().any(|figure| figure.favours(one, other));
    match (fault(one, ("", other)), fault(other, ("", one))) {
        (None, None) => have_pictures(one, other) && is_ahead(one, other) && !is_ahead(other, one),
        (of_other, _) => of_other.is_some(),
    }
}

/// Says so if the two were not measured alike.
fn caution(one: &Run, other: &Run) -> Option<String> {
    let facts = [
        ("route", one.route != other.route),
        ("city", one.world_hash != other.world_hash),
        ("size", one.size.zip(other.size).is_some_and(|(one, other)| one != other)),
        ("disk", one.disk != other.disk),
        ("clock", one.clock != other.clock),
        ("adapter", one.adapter != other.adapter),
        ("start", one.warm_start != other.warm_start),
    ];
    let differing = Vec::from_iter(facts.into_iter().filter(|fact| fact.1).map(|fact| fact.0)).join(", ");
    (!differing.is_empty()).then(|| format!(" They were not measured alike, so that may be due to their {differing}."))
}

/// One paragraph.
fn verdict(first: Named, rival: Named) -> String {
    let (ahead @ (name, own), behind @ (other_name, other)) =
        if beats(rival.1, first.1) { (rival, first) } else { (first, rival) };
    let (picture, runs) = (picture(own, other), [own, other]);
    let is_better = |figure: &Figure| figure.favours(own, other);
    let outcome = match (beats(own, other), fault(own, behind)) {
        (true, Some(fault)) => format!("{name} is better than {other_name}, {fault}."),
        (true, None) => format!("{name} is better than {other_name}."),
        _ if !have_pictures(own, other) => {
            format!("The pictures of {name} and {other_name} cannot be compared, since one trace is too old.")
        }
        _ if is_better(picture) || is_better(&MEMORY) => {
            let [(finer, _), (leaner, _)] = if is_better(picture) { [ahead, behind] } else { [behind, ahead] };
            format!("Neither is better outright: {finer} has the better picture, and {leaner} takes less memory.")
        }
        _ => format!("{name} and {other_name} tie, in picture and in memory."),
    };
    let list = |verb: &str, is_listed: &dyn Fn(&Figure) -> bool| {
        let listed = figures_of(&runs).filter(|figure| is_listed(figure));
        let listed =
            listed.map(|figure| format!("{} ({} against {})", figure.name, figure.show(own), figure.show(other)));
        Some(Vec::from_iter(listed).join(", "))
            .filter(|all| !all.is_empty())
            .map(|all| format!(" {name} {verb} {all}."))
    };
    let is_worse = |figure: &Figure| figure.favours(other, own);
    let is_level =
        |figure: &Figure| [picture.name, MEMORY.name].contains(&figure.name) && !is_better(figure) && !is_worse(figure);
    let lists = [
        list("wins on", &is_better),
        list("is level on", &is_level),
        list("pays in", &is_worse),
        caution(&own.run, &other.run),
    ];
    outcome + &String::from_iter(lists.into_iter().flatten())
}

/// One that beats the first if any does, and otherwise one with no more memory if there is one. Of those, it has the best
/// picture.
fn strongest<'a>(first: &Summary, rivals: &[Named<'a>]) -> Option<Named<'a>> {
    let rank = |(_, rival): &Named| {
        let missing = (picture(first, rival).value)(rival).unwrap_or(f64::INFINITY);
        (!beats(rival, first), !rival.keeps_ground(), MEMORY.favours(first, rival), missing)
    };
    rivals.iter().copied().reduce(|best, rival| if rank(&rival) < rank(&best) { rival } else { best })
}

fn worst_frame((name, summary): Named) -> Option<String> {
    let worst = summary.worst_frame.as_ref()?;
    Some(format!("The worst frame of {name} took {:.1} ms, at {:.2} s ({}).", worst.ms, worst.time_s, worst.cause))
}

/// What a reader most wants to know, in a few sentences: how the first run did against the strongest of the others, and the
/// worst frames.
pub fn answer(runs: &[Named]) -> Vec<String> {
    let Some((&first @ (name, own), rivals)) = runs.split_first() else { return Vec::new() };
    let Some(rival) = strongest(own, rivals) else {
        let missing = own.detail_missing.map(|_| format!("{}% of the detail missing, and ", DETAIL.show(own)));
        let alone = format!("{name} has {}a mean of {} MiB.", missing.unwrap_or_default(), MEMORY.show(own));
        return [Some(alone), own.verdict(), worst_frame(first)].into_iter().flatten().collect();
    };
    let chosen = (rivals.len() > 1).then(|| format!("The strongest rival of {name} is {}. ", rival.0));
    let longest = rivals.iter().copied().max_by(|a, b| a.1.frame_ms.max.total_cmp(&b.1.frame_ms.max));
    let longest = longest.filter(|(_, other)| other.frame_ms.max > own.frame_ms.max.max(rival.1.frame_ms.max));
    let frames = [first, rival].into_iter().chain(longest).filter_map(worst_frame);
    [chosen.unwrap_or_default() + &verdict(first, rival)].into_iter().chain(frames).collect()
}

/// How the first run did against each of the others.
pub fn verdicts(runs: &[Named]) -> Vec<String> {
    runs.iter().skip(1).map(|&rival| verdict(runs[0], rival)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::{Budgets, Percentiles};

    fn run(detail_missing: f64, resident_bytes_mean: f64) -> Summary {
        let budgets = Some(Budgets { memory_bytes: 1, upload_bytes: 1, main_ms: 1.0, requests: 1 });
        Summary { detail_missing: Some(detail_missing), resident_bytes_mean, budgets, ..Summary::default() }
    }

    #[test]
    fn ground_comes_first_then_stalls_and_then_picture_and_memory_together() {
        let stalling =
            Summary { budgets: None, stream_ms: Percentiles { max: 53.0, ..Default::default() }, ..run(0.0, 90.0) };
        for (rival, said) in [
            (
                run(0.02, 102.0),
                "a is better than b. a wins on detail missing % (1.000 against 2.000). a is level on mean",
            ),
            (run(0.0105, 102.0), "a and b tie"),
            (run(0.0105, 90.0), "b is better than a. b wins on mean MiB"),
            (run(0.001, 300.0), "Neither is better outright: b has the better picture, and a takes less memory."),
            (
                Summary { groundless_frames: Some(4), ..run(0.0, 50.0) },
                "a is better than b, which lacks its ground in 4",
            ),
            (stalling, "a is better than b, since b stalls a frame for 53 ms to stream. a pays in detail missing"),
            (Summary { detail_missing: None, ..run(0.0, 50.0) }, "The pictures of a and b cannot be compared"),
        ] {
            let verdict = verdict(("a", &run(0.01, 100.0)), ("b", &rival));
            assert!(verdict.starts_with(said), "{verdict}");
        }
    }

    #[test]
    fn the_headline_is_against_the_best_picture_at_no_more_memory_unless_a_rival_wins() {
        let (own, rich, lean, equal) = (run(0.01, 100.0), run(0.0, 300.0), run(0.05, 90.0), run(0.0095, 101.0));
        let rivals = [("rich", &rich), ("lean", &lean), ("equal", &equal), ("winner", &run(0.0102, 80.0))];
        assert_eq!([3, 4].map(|count| strongest(&own, &rivals[..count]).unwrap().0), ["equal", "winner"]);
    }
}
