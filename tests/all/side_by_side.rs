//! One flight under two shapes at once.

use crate::support::*;
use keyhole::game::Input;
use keyhole::host::SideBySide;
use keyhole::platform::Clock;
use keyhole::render::NoGpu;
use keyhole::stream::Shape;

#[test]
fn within_ten_seconds_either_rival_has_lacked_more_detail_on_the_same_path_in_the_same_memory() {
    let (host, input) = (start(&default_city(), HOP, &[]), Input::for_picture([640, 720], false));
    for rival in [Shape::Frustum, Shape::Sphere] {
        let mut flight = SideBySide::new(&host.game, rival, Clock::modelled(), &input).unwrap();
        while flight.warm_up([&mut NoGpu, &mut NoGpu]).unwrap() {}
        for _ in 0..600 {
            flight.frame(&input, [&mut NoGpu, &mut NoGpu]).unwrap();
            let [own, other] = flight.games.each_ref().map(|game| &game.lists()[0]);
            assert!(own.camera == other.camera && !flight.games.iter().any(|game| game.has_hole()));
        }
        let [own, other] = &flight.scores;
        let [memory, missing] =
            [other.held_bytes_mean / own.held_bytes_mean, other.detail_missing_mean() / own.detail_missing_mean()];
        println!("{rival:?}: {memory} times the memory, and {missing} times {}", own.detail_missing_mean());
        assert!((0.97..1.03).contains(&memory) && missing > 2.0, "{rival:?}: {memory}, {missing}");
        assert!(flight.games.iter().all(|game| game.settings().loader.disk.label().is_some()) && !flight.is_over());
    }
}
