//! Promise 4, for random motions that repeat.

use super::*;
use std::collections::HashSet;

/// One stretch of a period: it ends at this share of it, and at this offset from where the period began.
struct Leg {
    until: f64,
    to: DVec3,
    gaze: f64,
    scope: bool,
}

/// It paces, goes round, looks about or uses its scope, or does all of those, and may move on with each period.
fn random_legs(rng: &mut Rng, period_s: f64) -> Vec<Leg> {
    let (count, [moves, looks, drifts]) = (rng.u8(2..5), [rng.u8(0..4) > 0, rng.bool(), rng.u8(0..4) == 0]);
    let (size_m, scopes) = (between(rng, 2.0, 25.0) * period_s, !(moves || looks) || rng.u8(0..4) == 0);
    let drift =
        lifted(direction(rng.f64() * 6.3), 0.0) * if drifts { between(rng, 10.0, 30.0) * period_s } else { 0.0 };
    let leg = |number: u8| {
        let is_last = number == count;
        let until = (f64::from(number) + if is_last { 0.0 } else { between(rng, -0.3, 0.3) }) / f64::from(count);
        let aside = lifted(direction(f64::from(number) * 2.0 + rng.f64()), 0.0) * size_m;
        let gaze = if looks { f64::from(number) * 1.5 + rng.f64() } else { 0.0 };
        let to = drift * until + if moves && !is_last { aside } else { DVec3::ZERO };
        Leg { until, to, gaze, scope: scopes && number == 1 }
    };
    (1..=count).map(leg).collect()
}

/// The loads of what had been loaded before, in the third and fourth periods.
fn reloads(seed: u64) -> Vec<(Key, f64)> {
    let mut world = World::new(seed, if seed % 2 == 1 { By::Sight } else { By::Radius }, seed / 2 % 2 == 1);
    (world.delay_s, world.fail_share) = (world.delay_s / 10.0, 0.0);
    world.plan_delay_s = world.plan_delay_s.map(|delay_s| delay_s / 10.0);
    world.change(|settings, rng| (settings.memory_bytes, settings.shape) = (AMPLE_BYTES, Shape::ALL[rng.usize(..3)]));
    let (period_s, frame_s) = (between(&mut world.rng, 2.0, 20.0), [1.0 / 15.0, 1.0 / 60.0][seed as usize / 4 % 2]);
    let (legs, start) = (random_legs(&mut world.rng, period_s), world.walkers[0].source.position / 2.0);
    let place_at = |time_s: f64| {
        let (periods, share) = ((time_s / period_s).floor(), (time_s / period_s).fract());
        let number = legs.iter().position(|leg| share < leg.until).unwrap();
        let (from, since) = legs[..number].last().map_or((DVec3::ZERO, 0.0), |before| (before.to, before.until));
        let within = from.lerp(legs[number].to, (share - since) / (legs[number].until - since));
        (start + legs[legs.len() - 1].to * periods + within, &legs[number])
    };
    world.walkers[0].source.position = start;
    world.streamer.jump_source(world.walkers[0].id, world.walkers[0].source);
    while world.now_s < 4.0 * period_s {
        let ((position, leg), walker) = (place_at(world.now_s + frame_s), &mut world.walkers[0]);
        walker.source.velocity = (position - walker.source.position) / frame_s;
        (walker.gaze, walker.source.scope) = (leg.gaze, leg.scope);
        world.frame(frame_s);
    }
    // A motion that moves on comes to new nodes, and there is no telling which textures they will share with old ones.
    let is_texture = |key: Key| world.streamer.catalog().spec(key.layer).role == Role::Shared;
    let (mut loaded, moves_on) = (HashSet::new(), legs[legs.len() - 1].to != DVec3::ZERO);
    world.oracle.loads.retain(|&(key, _)| !(moves_on && is_texture(key)));
    let again = world.oracle.loads.iter().filter(|(key, at_s)| !loaded.insert(*key) && *at_s > 2.0 * period_s);
    again.map(|&(key, at_s)| (key, at_s / period_s)).collect()
}

#[test]
fn once_a_motion_has_been_made_twice_nothing_is_loaded_again() {
    let all = crate::support::seeds(200).into_par_iter().map(|seed| (seed, reloads(seed)));
    let faults: Vec<_> = all.filter_map(|(seed, again)| Some((seed, again.len(), *again.last()?))).collect();
    assert!(faults.is_empty(), "the seed, its reloads, and the last with its time in periods: {faults:?}");
}
