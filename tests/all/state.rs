//! What the player changes stays changed: across streaming, and across saves.

use crate::support::*;
use keyhole::game::{Command, Game};
use keyhole::glam::{DVec3, Vec3};
use keyhole::host::Headless;
use keyhole::pack::{Entity, EntityKind, Layer, Pack};
use keyhole::platform::Clock;
use keyhole::sim::Delta;
use keyhole::space::{Tile, direction, flat, heading_of, lifted, shortest_turn};
use keyhole::stream::State;
use std::path::Path;
use std::sync::Arc;

const QUIET: [&str; 2] = ["life.traffic=false", "life.people=false"];
const FIXTURE: &str = include_str!("../fixtures/save-1.json");

fn resume(city: &Arc<Pack>, steps: &str, save: &Path) -> Headless {
    let game = Game::new(city.clone(), settings(&QUIET), route(steps), Clock::modelled(), 1.8).unwrap();
    let mut run = Headless::new(game, [640, 360], None).unwrap();
    run.keep_save(save).unwrap();
    run.load(|_| ());
    run
}

/// The baked entities of a kind on level ground, nearest to downtown first, each with its position and heading.
fn baked(city: &Pack, kind: EntityKind) -> Vec<(u64, DVec3, f64)> {
    let mut found = Vec::new();
    for (key, _) in city.entries(Layer::Entities) {
        let entities =
            Entity::decode(&city.load(key).unwrap()).unwrap().into_iter().filter(|entity| entity.kind() == Some(kind));
        let corner = lifted(city.layout.anchor(key), 0.0);
        found.extend(
            entities
                .map(|entity| (entity.id(), corner + Vec3::from(entity.position).as_dvec3(), entity.heading.into())),
        );
    }
    let downtown = city.metadata().unwrap().place("downtown").unwrap().position;
    found.sort_by(|a, b| a.1.distance(downtown).total_cmp(&b.1.distance(downtown)));
    found
}

/// A route that rams what is at `target` from 6 m away, and then goes to the runway and comes back.
fn ram_and_return(target: DVec3, heading: f64, push_s: f64) -> String {
    let start = (target - lifted(direction(heading) * 6.0, 0.0)).to_array();
    let ram = format!(
        "{{ controls = {{ throttle = 1 }}, for_s = {push_s} }}, {{ controls = {{ throttle = -1 }}, for_s = 0.6 }}"
    );
    let back = (target + DVec3::Y * 60.0).to_array();
    let trip = format!(
        "{{ wait_s = {} }}, {{ teleport = 'runway' }}, {{ wait_s = 4 }}, {{ to = {back:?}, speed_m_s = 3000 }}",
        14.4 - push_s
    );
    format!(
        "vehicle = 'car'\nstart = {start:?}\nheading_deg = {}\nstep = [{ram}, {trip}, {{ wait_s = 9 }}]",
        heading.to_degrees()
    )
}

fn poses(deltas: impl Iterator<Item = Delta>) -> Vec<(u64, DVec3, [f64; 4])> {
    deltas.map(|delta| (delta.id, delta.position, delta.rotation.to_array())).collect()
}

/// What is present of the things that have deltas.
fn present(game: &Game) -> Vec<(u64, DVec3, [f64; 4])> {
    let life = &game.sim().life;
    poses(life.things.iter().map(|thing| thing.now).filter(|now| life.state.has(now.id)))
}

#[test]
fn what_is_knocked_over_is_found_as_it_was_once_each_after_a_trip_and_after_a_restart() {
    let city = default_city();
    let cell = |position: DVec3| Tile::at(flat(position), 64.0);
    let (cars, lamp) = (baked(&city, EntityKind::Car), baked(&city, EntityKind::Lamp)[0]);
    // A parked car with room behind it, just short of the next cell.
    let alone = |car: &&(u64, DVec3, f64)| cars.iter().filter(|other| other.1.distance(car.1) < 15.0).count() == 1;
    let car = *cars
        .iter()
        .filter(|car| cell(car.1) != cell(car.1 + lifted(direction(car.2) * 2.0, 0.0)))
        .find(alone)
        .unwrap();
    for ((id, home, heading), push_s, crosses) in [(car, 3.0, true), ((lamp.0, lamp.1, lamp.2 + 2.0), 1.7, false)] {
        let folder = tempfile::tempdir().unwrap();
        let save = folder.path().join("save.json");
        let mut run = resume(&city, &ram_and_return(home, heading, push_s), &save);
        play(&mut run, 14.9, |_| ());
        let left = present(&run.game);
        let now = left.iter().find(|thing| thing.0 == id).expect("it was hit").1;
        assert!(now.distance(home) > 0.5 && (!crosses || cell(now) != cell(home)), "from {home} to {now}");

        play(&mut run, 4.0, |_| ());
        assert!(run.game.vehicle().pose.position.distance(home) > 2000.0 && present(&run.game).is_empty());
        assert!(
            [home, now].iter().all(|&at| run.game.streamer().state(Layer::Entities.at(cell(at))) == State::Unloaded)
        );
        play(&mut run, 8.0, |_| ());
        assert_eq!(present(&run.game), left);
        assert!(
            run.game.sim().life.things.iter().all(|thing| thing.now.position.distance(home) > 0.05),
            "nothing is back at its old place"
        );

        run.close_save().unwrap();
        let above = (home + DVec3::Y * 60.0).to_array();
        let mut again = resume(
            &city,
            &format!("start = {above:?}\nstep = [{{ to = {above:?}, speed_m_s = 1 }}, {{ wait_s = 9 }}]"),
            &save,
        );
        again.start_recording(None).unwrap();
        play(&mut again, 2.0, |_| ());
        let totals = again.stop_recording().unwrap().state;
        assert_eq!((present(&again.game), totals.restored, totals.deltas), (left.clone(), left.len(), left.len()));
    }
}

#[test]
fn debris_is_forgotten_and_an_opened_gate_is_not() {
    let (city, folder) = (small_city(7), tempfile::tempdir().unwrap());
    let (save, cone) = (folder.path().join("save.json"), baked(&city, EntityKind::Cone)[0]);
    let kinds = |run: &Headless| Vec::from_iter(run.game.sim().life.state.deltas().map(|delta| delta.kind));
    let mut run = resume(&city, &ram_and_return(cone.1, cone.2, 1.7), &save);
    play(&mut run, 10.0, |_| ());
    assert!(kinds(&run).contains(&EntityKind::Cone));
    run.close_save().unwrap();

    let steps = "{ wait_s = 1 }, { controls = { throttle = 0.3 }, for_s = 6 }, { controls = { handbrake = true }, for_s = 2 }, { teleport = 'runway' }, { wait_s = 999 }";
    let mut run = resume(&city, &format!("vehicle = 'car'\nstart = 'gate'\nstep = [{steps}]"), &save);
    let raised = |game: &Game| {
        game.sim()
            .life
            .things
            .iter()
            .find(|thing| thing.now.kind == EntityKind::Gate)
            .map(|gate| (gate.now.rotation * DVec3::Y).y.round())
    };
    play(&mut run, 1.0, |_| ());
    assert_eq!(raised(&run.game), Some(0.0));
    play(&mut run, 7.0, |game| assert!(game.vehicle().hardest_hit_m_s < 1.0));
    assert_eq!(raised(&run.game), Some(1.0));
    play(&mut run, 310.0, |_| ());
    assert!(kinds(&run).contains(&EntityKind::Gate) && !kinds(&run).contains(&EntityKind::Cone));
}

#[test]
fn a_save_of_format_1_opens_and_its_things_appear() {
    let folder = tempfile::tempdir().unwrap();
    let save = folder.path().join("save.json");
    std::fs::write(&save, format!("\u{feff}{}", FIXTURE.replace('\n', "\r\n"))).unwrap();
    let mut run = resume(&small_city(7), "vehicle = 'car'\nstart = 'runway'\nstep = [{ wait_s = 2 }]", &save);
    play(&mut run, 1.0, |_| ());
    assert_eq!(
        Vec::from_iter(present(&run.game).iter().map(|thing| (thing.0, thing.1.x))),
        [(11, -540.0), (12, -530.0)]
    );
    run.close_save().unwrap();
    assert_eq!(read_save(&save, &small_city(7)).unwrap().best_times_s["car"], 101.25);
}

fn run_with_save(folder: &Path) -> std::process::Command {
    let mut command = keyhole(folder);
    command.args("run --route drive --out out --save save.json --world".split(' ')).arg(&small_city(7).name);
    command
}

#[test]
fn a_damaged_or_foreign_save_is_refused_and_left_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    for (text, message) in [
        (&FIXTURE[..200], "it is damaged"),
        ("", "it is damaged"),
        (&FIXTURE.replace("\"seed\": 7", "\"seed\": 8"), "another city (seed = 8"),
        (&FIXTURE.replacen("\"format\": 1", "\"format\": 2", 1), "its format is not 1"),
        (&FIXTURE.replace("0.6", "6"), "out of range"),
    ] {
        std::fs::write(folder.path().join("save.json"), text).unwrap();
        let output = run_with_save(folder.path()).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(1) && error.contains("save.json") && error.contains(message), "{error}");
        assert_eq!(std::fs::read_to_string(folder.path().join("save.json")).unwrap(), text);
    }
}

#[test]
fn a_kill_at_any_moment_leaves_a_save_that_opens() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let save = folder.path().join("save.json");
    std::fs::write(&save, FIXTURE).unwrap();
    for _ in 0..50 {
        let before = save.metadata().unwrap().modified().unwrap();
        _ = std::fs::remove_dir_all(folder.path().join("out"));
        let mut game = run_with_save(folder.path()).stdout(std::process::Stdio::null()).spawn().unwrap();
        while save.metadata().unwrap().modified().unwrap() == before && game.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        std::thread::sleep(std::time::Duration::from_micros(rng.u64(..150_000)));
        game.kill().and_then(|()| game.wait()).unwrap();
        assert!(read_save(&save, &small_city(7)).unwrap().deltas.iter().any(|delta| delta.id == 12));
    }
    assert_ne!(std::fs::read_to_string(&save).unwrap(), FIXTURE);
}

#[test]
fn a_checkpoint_run_pins_its_next_target_and_saves_its_best_time() {
    let (city, folder) = (small_city(7), tempfile::tempdir().unwrap());
    let save = folder.path().join("save.json");
    let mut run = resume(&city, "vehicle = 'heli'\nstart = 'helipad'\nstep = [{ wait_s = 0 }]", &save);
    run.game.command(Command::ToggleRace);
    play(&mut run, 1.0, |_| ());
    // Up over everything on the way, across, and down.
    while let Some(race) = run.game.report().race {
        let (vehicle, road_graph) = (run.game.vehicle(), &run.game.sim().road_graph);
        let (at, offset) = (vehicle.pose.position, flat(race.target - vehicle.pose.position));
        let pins = Vec::from_iter(
            run.game.streamer().pins().iter().filter(|pin| pin.owner == "checkpoint").map(|pin| pin.centre),
        );
        assert!(pins == [flat(race.target)] && race.elapsed_s < 600.0);
        let (turn, below_m) = (
            shortest_turn(vehicle.heading(), heading_of(offset)),
            (road_graph.top_m(flat(at), flat(race.target), 30.0) + 15.0).max(race.target.y) - at.y,
        );
        let wanted_m_s = if below_m > 10.0 || turn.abs() > 0.3 { 0.0 } else { (offset.length() / 5.0).min(40.0) };
        let ahead_m_s = flat(vehicle.velocity).dot(direction(vehicle.heading()));
        [run.input.controls.steer, run.input.controls.lift, run.input.controls.pitch] =
            [turn * 2.0, below_m / 5.0, (ahead_m_s - wanted_m_s) / 5.0].map(|axis| axis.clamp(-1.0, 1.0) as f32);
        run.frame(false).unwrap();
    }
    assert!(
        run.notices[0].starts_with("Finished in")
            && run.game.streamer().pins().iter().all(|pin| pin.owner != "checkpoint")
    );
    run.close_save().unwrap();
    assert!((60.0..600.0).contains(&read_save(&save, &city).unwrap().best_times_s["heli"]));
    for kind in [keyhole::sim::Kind::Car, keyhole::sim::Kind::Jet] {
        for command in [Command::Switch(kind), Command::ToggleRace] {
            run.game.command(command);
            play(&mut run, 1.0, |_| ());
        }
        assert_eq!(run.game.report().race.map(|race| (race.passed, race.count)), Some((0, 6)), "{kind:?}");
    }
}

#[test]
fn a_thing_that_lost_its_ground_in_flight_comes_down_when_the_player_returns() {
    let (city, folder) = (small_city(7), tempfile::tempdir().unwrap());
    let (runway, path) = (city.metadata().unwrap().place("runway").unwrap().position, folder.path().join("save.json"));
    let (position, rotation) = (runway + DVec3::new(20.0, 12.0, 0.0), Default::default());
    let flying = Delta {
        id: keyhole::pack::Entity::IDS + 1,
        kind: EntityKind::Car,
        position,
        rotation,
        tint: 0,
        expires_in_s: None,
    };
    let save = keyhole::game::Save {
        deltas: vec![flying],
        ..keyhole::game::Save::empty(city.recipe.bare(), &city.metadata().unwrap())
    };
    std::fs::write(&path, serde_json::to_string(&save).unwrap()).unwrap();
    let mut run = resume(&city, "vehicle = 'car'\nstart = 'runway'\nstep = [{ wait_s = 9 }]", &path);
    play(&mut run, 5.0, |_| ());
    assert!(matches!(present(&run.game)[..], [(_, at, _)] if at.y < runway.y + 1.0), "{:?}", present(&run.game));
}

#[test]
fn what_has_been_knocked_moves_in_every_frame_of_a_fast_display() {
    let city = small_city(7);
    let (mut sim, position) =
        (solid_city(&city), city.metadata().unwrap().place("runway").unwrap().position + DVec3::Y * 30.0);
    let flying =
        Delta { id: 1, kind: EntityKind::Bin, position, rotation: Default::default(), tint: 0, expires_in_s: None };
    sim.life.state.restore(&[flying]);
    sim.add_entities(Tile::at(flat(position), 64.0), &[]);
    (0..30).for_each(|_| sim.advance(1.0 / 60.0));
    let heights_m = [(); 40].map(|()| {
        sim.advance(1.0 / 240.0);
        sim.life.things.iter().next().unwrap().between(sim.blend()).position.y
    });
    let falls_m = Vec::from_iter(heights_m.array_windows().map(|[before, after]| before - after));
    assert!(falls_m.array_windows().all(|[a, b]| *a > 0.01 && (b / a - 1.0).abs() < 0.1), "{falls_m:?}");
}
