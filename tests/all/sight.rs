//! Streaming by sight: what it leaves out, what it foresees, and that neither can make a hole.

use crate::support::*;
use keyhole::glam::{DVec2, DVec3};
use keyhole::pack::Layer;
use keyhole::space::{flat, lifted};
use keyhole::stream::Horizon;
use keyhole::stream::{Bounds, Rect, Sighting, State, Visibility};
use keyhole::trace::Summary;

fn held(summary: &Summary) -> f64 {
    summary.streamed(|layer| layer.resident_bytes_mean)
}

fn summary(route: &str, changes: &[&str]) -> Summary {
    record(&default_city(), route, &[changes, &["life.traffic=false", "life.people=false"]].concat()).summary
}

#[test]
fn on_the_line_it_has_all_that_is_needed_in_a_quarter_of_the_classic_spheres_memory() {
    let [own, classic] = [&[][..], &[RADIUS, "stream.shape=sphere"]].map(|changes| summary("line", changes));
    assert_eq!((own.hole_frames, own.on_screen_drops, own.reloads), (0, 0, Some(0)));
    assert!(own.needed_ready.unwrap() > 0.98 && held(&own) < held(&classic) / 4.0, "{}", held(&own) / held(&classic));
    let maps = |summary: &Summary| {
        summary.layer(Layer::GroundMap).resident_tiles_mean / summary.layer(Layer::Geometry).resident_tiles_mean
    };
    assert!(
        maps(&own) < 0.3 && maps(&classic) > 0.9,
        "by radius a cell's finest map comes with it, and by sight only from near"
    );
}

const STREET: &str = "vehicle = 'car'\nstart = 'downtown'\nstep = [{ autopilot_s = 15, getaway = true }]";

#[test]
fn in_the_street_visibility_saves_memory_and_costs_nothing_that_is_needed() {
    let [with, without] =
        ["stream.visibility=true", "stream.visibility=false"].map(|change| summary(STREET, &[change]));
    assert!(
        held(&with) < held(&without) * 0.8 && with.needed_ready.unwrap() > 0.97,
        "{}",
        held(&with) / held(&without)
    );
    let undrawn = |summary: &Summary| {
        [Layer::Collision, Layer::Nav, Layer::Entities, Layer::Audio].map(|layer| summary.layer(layer).loads)
    };
    assert_eq!(undrawn(&with), undrawn(&without));
}

#[test]
fn on_a_slow_disk_prediction_has_more_ready_than_the_frustum() {
    let hop = "start = [0, 120, 1500]\nstep = [{ to = [0, 120, 900], speed_m_s = 120 }, { to = [600, 120, 600], speed_m_s = 120 }]";
    for route in [STREET, hop] {
        let [keyhole, frustum] = ["stream.shape=keyhole", "stream.shape=frustum"]
            .map(|shape| 1.0 - summary(route, &[shape, "disk.latency_ms=200"]).needed_ready.unwrap());
        assert!(keyhole < frustum, "{keyhole} of what is needed is missing, against {frustum}");
    }
}

#[test]
fn a_cars_poses_go_down_the_side_streets_before_it_turns() {
    let (mut run, mut ways) = (start(&small_city(7), STREET, &[]), [false; 2]);
    play(&mut run, 15.0, |game| {
        let (car, poses) = (game.vehicle(), game.streamer().poses(game.report().main_source));
        let turns = poses.iter().map(|pose| keyhole::space::shortest_turn(car.heading(), pose.camera.heading()));
        let turns = Vec::from_iter(turns.filter(|turn| turn.abs() > 1.2));
        // Both ways at once: it cannot know which the autopilot will take.
        ways = [
            ways[0] | !turns.is_empty(),
            ways[1] | (turns.iter().any(|&turn| turn < 0.0) && turns.iter().any(|&turn| turn > 0.0)),
        ];
        assert!(poses.iter().all(|pose| pose.camera.position.distance(car.pose.position) < 80.0));
    });
    assert_eq!(ways, [true; 2]);
}

/// The oracle is the city's collision, which the occluders are not made from.
#[test]
fn the_horizon_hides_nearly_no_ground_that_a_ray_reaches_and_most_that_none_does() {
    let (city, mut rng) = (small_city(7), fastrand::Rng::with_seed(1));
    let (solid, mut horizon) = (solid_city(&city), Horizon::new(heights(&city)));
    // By whether a ray reaches it, and by whether the horizon sees it.
    let mut counts = [[0; 2]; 2];
    for _ in 0..40 {
        let road = solid.road_graph.start_near(
            keyhole::sim::Kind::Car,
            lifted(DVec2::new(rng.f64() - 0.5, rng.f64() - 0.5) * 800.0, 0.0),
            0.0,
        );
        let eye = road.position + DVec3::Y * (2.0 + 40.0 * rng.f64().powi(4));
        horizon.look_from(eye);
        for tile in city.layout.grid(Layer::Geometry).within(Rect::around(flat(eye), DVec2::splat(450.0))).tiles() {
            let square = tile.square(64.0);
            let top_m = solid.surface_m(lifted(square.centre(), 1.0)).unwrap_or(0.0).clamp(0.0, 20.0) + 3.0;
            let spots = (0..25).map(|at| square.min + (DVec2::new(f64::from(at % 5), f64::from(at / 5)) + 0.5) * 12.8);
            let is_reached = spots.into_iter().any(|spot| solid.clear_share(eye, lifted(spot, top_m), 0.01) == 1.0);
            counts[usize::from(is_reached)][usize::from(horizon.sees(&Bounds::over(square, 0.0, top_m)))] += 1;
        }
    }
    let [[hidden, wasted], [missed, seen]] = counts;
    println!("of cells that a ray reaches, {missed} are hidden and {seen} seen; of the rest, {hidden} and {wasted}");
    assert!(missed * 50 < seen && hidden > wasted * 2, "{counts:?}");
}

#[test]
fn each_cell_says_why_it_is_or_is_not_wanted_and_a_hidden_one_is_drawn_by_an_ancestor() {
    let mut run = start(&small_city(7), "vehicle = 'car'\nstart = 'downtown'\nstep = [{ wait_s = 9 }]", &[]);
    play(&mut run, 2.0, |game| assert!(!game.has_hole()));
    let (streamer, source) = (run.game.streamer(), run.game.report().main_source);
    let mut reasons = std::collections::BTreeSet::new();
    for key in streamer.catalog().grid(Layer::Geometry.id()).tiles().map(|tile| Layer::Geometry.at(tile)) {
        let sighting = streamer.sighting(source, key).unwrap();
        let is_wanted = matches!(sighting, Sighting::Seen | Sighting::Predicted { .. } | Sighting::Around);
        assert!(!is_wanted || streamer.state(key) == State::Resident, "{key:?}");
        reasons.insert(format!("{sighting:?}").chars().take_while(char::is_ascii_alphabetic).collect::<String>());
    }
    assert!(
        ["Seen", "Around", "Hidden", "OutOfView", "TooSmall", "TooFar"].iter().all(|reason| reasons.contains(*reason)),
        "{reasons:?}"
    );
    assert!(streamer.hidden(source).iter().any(|&key| streamer.state(key) == State::Unloaded));
    assert_eq!(streamer.sighting(source, streamer.catalog().key_at(Layer::Collision.id(), DVec3::ZERO)), None);
}

#[test]
fn with_no_error_allowed_and_nothing_hidden_every_cell_in_view_is_ready_out_to_its_far_radius() {
    let stand = "start = [0, 200, 500]\nstep = [{ to = [0, 200, 500], speed_m_s = 1 }, { wait_s = 3 }]";
    let ready = |changes: &[&str]| record(&small_city(7), stand, changes).last().get("view_ready");
    assert!(ready(&["stream.error_px=0", "stream.visibility=false"]) > 0.97 && ready(&[]) < 0.7);
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn compare_counts_wrong_pixels_against_the_reference_and_reports_the_worst_frames() {
    let folder = workplace();
    std::fs::write(
        folder.path().join("hop.toml"),
        "start = [0, 150, 800]\nstep = [{ to = [0, 150, 440], speed_m_s = 120 }]",
    )
    .unwrap();
    let said = succeed(
        folder.path(),
        "compare --world city.pack --route hop.toml --pixels --set view.quality=low --size 640x360 --out out",
    );
    let names = ["keyhole", "frustum", "classic-sphere"];
    let [keyhole, frustum, classic] = names.map(|name| Trace::read(&folder.path().join("out").join(name)).summary);
    let wrong = |summary: &Summary| summary.pixels.as_ref().unwrap().wrong_mean;
    assert!(wrong(&classic) < 1e-4 && wrong(&keyhole) < 0.005 && wrong(&frustum) > wrong(&keyhole), "{said}");
    let limit = keyhole.pixels.as_ref().unwrap().limit;
    assert!((0.1..0.9).contains(&(limit.held_bytes_mean / held(&classic))) && limit.read_bytes > 0, "{said}");
    let page = std::fs::read_to_string(folder.path().join("out/report.html")).unwrap();
    assert!(said.contains("wrong pixels %") && page.matches("alt=\"The worst frame of").count() == 8);
    succeed(folder.path(), "compare --world city.pack --route hop.toml --out out");
}
