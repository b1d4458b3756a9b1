//! What a new player is shown and told: the narration, the view from above, the menus, the race and the instruments.

use crate::overlay::{Desk, click, desk, desk_at, desk_in};
use crate::support::*;
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use keyhole::game::{Command, Route, Trial};
use keyhole::host::Headless;
use keyhole::overlay::{Action, TraceResult};
use keyhole::platform::Clock;
use keyhole::render::{SpriteStyle, Tint, Weather};
use keyhole::sim::{Controls, Kind};
use keyhole::space::{direction, flat};
use keyhole::stream::Shape;

const JET: &str = "start = 'approach'";

fn command(harness: &mut Harness<Desk>, command: Command, frames: usize) {
    harness.state_mut().run.game.command(command);
    harness.run_steps(frames);
}

fn try_out(harness: &mut Harness<Desk>, thing: &str) {
    harness.state_mut().overlay.escape();
    harness.run_steps(3);
    click(harness, thing);
    harness.run_steps(45);
}

#[test]
fn the_opening_shows_the_keyhole_and_then_the_sphere_from_above_and_leaves_the_game_as_it_was() {
    for dismissed_after in [None, Some(2)] {
        let run =
            Headless::start(default_city(), settings(&[]), Route::free(Kind::Jet), Clock::modelled(), [640, 360], None);
        let mut harness = desk_in(run.unwrap(), 60);
        harness.state_mut().overlay.narrate();
        command(&mut harness, Command::ToggleAutopilot, 1);
        let steps = [
            ("This city is streamed", false, Shape::Keyhole),
            ("Only a keyhole is loaded in full", true, Shape::Keyhole),
            ("A sphere bursts the budget", true, Shape::Sphere),
            ("Your turn", false, Shape::Keyhole),
        ];
        for (number, (caption, is_above, shape)) in
            steps.into_iter().enumerate().take(dismissed_after.map_or(4, |last| last + 1))
        {
            harness.run_steps(if number == 0 { 60 } else { 5 * 60 });
            harness.get_by_label(caption);
            let game = &harness.state().run.game;
            let above_m = game.lists()[0].camera.position.y - game.vehicle().pose.position.y;
            assert_eq!((above_m > 1000.0, game.settings().stream.shape), (is_above, shape), "{caption}");
            let (player, downtown) = (game.report().player, game.metadata().place("downtown").unwrap().position);
            assert!(player.velocity.dot(downtown - player.position) > 0.0, "{caption}: it is heading out of town");
        }
        let Desk { run, overlay, .. } = harness.state_mut();
        let undoing = dismissed_after.map(|_| overlay.dismiss(&run.game.report()));
        undoing.into_iter().flatten().for_each(|command| run.game.command(command));
        harness.run_steps(5 * 60);
        harness.get_by_label("K: sphere");
        let game = &harness.state().run.game;
        assert!(*game.settings() == settings(&[]) && !game.status().overview);
    }
}

#[test]
fn the_view_from_above_changes_neither_the_flight_nor_what_is_streamed() {
    let [own, above] = [false, true].map(|is_above| {
        let mut run = start(&small_city(7), "jet", &[]);
        run.game.command(Command::Overview(is_above));
        let mut flashes = 0;
        play(&mut run, 6.0, |game| {
            flashes += game.lists()[0].sprites.iter().filter(|own| own.style == SpriteStyle::Flash as u32).count()
        });
        assert_eq!(flashes > 100, is_above);
        assert_eq!(run.game.lists()[0].tint == Tint::ByLoading, is_above);
        (run.game.vehicle().pose.position, run.game.streamer().used_bytes())
    });
    assert_eq!(own, above);
}

#[test]
fn help_and_the_map_pause_the_game_and_help_is_for_the_present_vehicle() {
    for (beginning, own, other) in
        [(JET, "A D: yaw", "A D: steer"), ("vehicle = 'car'\nstart = 'downtown'", "A D: steer", "A D: yaw")]
    {
        let mut harness = desk_at(beginning, &[]);
        let played_s = harness.state().run.game.status().played_s;
        harness.state_mut().overlay.map_open = true;
        harness.run_steps(5);
        harness.state_mut().overlay.help_open = true;
        harness.run_steps(5);
        assert!(harness.query_by_label(own).is_some() && harness.query_by_label(other).is_none());
        harness.state_mut().overlay.map_open = false;
        harness.run_steps(5);
        assert_eq!(harness.state().run.game.status().played_s, played_s);
    }
}

#[test]
fn the_pause_menu_starts_each_thing_to_try() {
    let mut harness = desk(&[]);
    let runway = small_city(7).metadata().unwrap().place("runway").unwrap().clone();
    let from_runway = |harness: &Harness<Desk>| harness.state().run.game.vehicle().pose.position - runway.position;
    let ahead = direction(runway.heading_deg.to_radians());
    try_out(&mut harness, "Take off");
    assert!(from_runway(&harness).length() < 3.0);
    try_out(&mut harness, "Land");
    let offset = from_runway(&harness);
    assert!(flat(offset).normalize().dot(ahead) < -0.999 && (40.0..200.0).contains(&offset.y), "{offset}");
    harness.get_by_label_contains("sinking");
    command(&mut harness, Command::Teleport(flat(runway.position) + ahead * 500.0), 120);
    assert!(
        from_runway(&harness).length() < 3.0,
        "a teleport to the runway is to its start: {}",
        from_runway(&harness)
    );
    let least_bytes = harness.state().run.game.streamer().catalog().least_memory_bytes();
    for (thing, hardships) in [
        ("A slow disk", [true, false, false]),
        ("Little memory", [false, true, false]),
        ("All at once", [false, false, true]),
        ("Back to normal", [false; 3]),
    ] {
        try_out(&mut harness, thing);
        // A hardship begins once the jet is at its start.
        harness.run_steps(180);
        let own = harness.state().run.game.settings();
        assert_eq!(
            [own.loader.disk.mib_s > 0.0, own.stream.memory_bytes < 2 * least_bytes, own.stream.unlimited],
            hardships
        );
    }
}

#[test]
fn a_take_off_and_a_landing_each_end_in_a_result() {
    let mut run = start(&default_city(), "start = 'approach'\nstep = [{ wait_s = 0 }]", &[]);
    let mut attempt = |trial: Trial, pilot: &dyn Fn(&keyhole::game::PlayerStatus, &str) -> Controls| {
        run.game.command(Command::Try(trial));
        let goal = run.game.report().trial.unwrap()[0].clone();
        let result = (0..90 * 60).find_map(|_| {
            let (player, [title, line]) = (run.game.report().player, run.game.report().trial.unwrap());
            run.input.controls = pilot(&player, &line);
            run.frame(false).unwrap();
            (title != goal).then(|| format!("{title}: {line}"))
        });
        result.unwrap()
    };
    let climb = |jet: &keyhole::game::PlayerStatus, _: &str| {
        let pitch = if jet.velocity.length() > 62.0 && jet.velocity.y < 15.0 { 0.6 } else { 0.0 };
        Controls { throttle: 1.0, pitch, ..Controls::default() }
    };
    let result = attempt(Trial::TakeOff, &climb);
    assert!(result.starts_with("Airborne: You lifted off after"), "{result}");
    let land = |jet: &keyhole::game::PlayerStatus, advice: &str| {
        let sink_m_s = if jet.position.y < 6.0 { 1.4 } else { 3.6 };
        let (is_down, pitch) = (advice.starts_with("Brake"), (-0.08 * (sink_m_s + jet.velocity.y)) as f32);
        let throttle = if is_down { -1.0 } else { ((72.0 - jet.velocity.length()) * 0.2).clamp(0.0, 1.0) as f32 };
        Controls { throttle, pitch: if is_down { 0.0 } else { pitch }, handbrake: is_down, ..Controls::default() }
    };
    let result = attempt(Trial::Landing, &land);
    assert!(result.starts_with("Grade A") || result.starts_with("Grade B"), "{result}");
    let dive = |_: &keyhole::game::PlayerStatus, _: &str| Controls { pitch: -0.5, ..Controls::default() };
    assert!(attempt(Trial::Landing, &dive).starts_with("Crashed"));
}

#[test]
fn a_hardship_is_flown_twice_from_one_start_and_leaves_the_settings_as_they_were() {
    let mut run = start(&small_city(7), "vehicle = 'car'\nstart = 'downtown'\nstep = [{ wait_s = 0 }]", &[]);
    run.input.measures_readiness = false;
    run.game.command(Command::Try(Trial::LittleMemory));
    let mut starts = Vec::new();
    play(&mut run, 28.0, |game| {
        let stream = game.settings().stream;
        if stream.memory_bytes < 100 << 20 && starts.last().is_none_or(|&(shape, _)| shape != stream.shape) {
            starts.push((stream.shape, game.vehicle().pose.position));
        }
    });
    assert!(matches!(starts[..], [(Shape::Keyhole, a), (Shape::Sphere, b)] if a.distance(b) < 5.0), "{starts:?}");
    let [title, line] = run.game.report().trial.unwrap();
    assert!(title == "Little memory" && line.starts_with("The keyhole lacked") && !line.ends_with(" 0.0%."), "{line}");
    assert_eq!(*run.game.settings(), settings(&[]));
}

#[test]
fn a_player_sees_no_layer_or_tuning_until_they_ask_and_no_row_of_the_menu_moves() {
    let mut harness = desk(&[]);
    let labels = ["nav", "Tuning", "by radius"];
    labels.into_iter().for_each(|label| _ = harness.get_by_label(label));
    harness.state_mut().overlay.toggle_details();
    harness.run_steps(3);
    assert!(labels.into_iter().all(|label| harness.query_by_label(label).is_none()));
    ["bars: keyhole", "keyhole frames", "legend: loaded", "T: trace"]
        .into_iter()
        .for_each(|label| _ = harness.get_by_label_contains(label));

    harness.state_mut().overlay.escape();
    harness.run_steps(3);
    let rows =
        |harness: &Harness<Desk>| ["Quit", "All at once", "Rain"].map(|label| harness.get_by_label(label).rect());
    let before = rows(&harness);
    ["Night", "Rain"].into_iter().for_each(|label| click(&mut harness, label));
    command(&mut harness, Command::ToggleRace, 3);
    let view = harness.state().run.game.settings().view;
    assert!(rows(&harness) == before && (view.hour, view.weather) == (23.0, Weather::Rain));
}

#[test]
fn a_race_counts_down_from_a_clear_start_and_shows_the_way_by_road() {
    let mut harness = desk(&[]);
    try_out(&mut harness, "Race");
    harness.state_mut().run.input.controls.throttle = 1.0;
    let start = harness.state().run.game.vehicle().pose.position;
    for count in ["3", "2", "1"] {
        harness.get_by_label(count);
        let game = &harness.state().run.game;
        assert!(
            game.vehicle().pose.position == start
                && game.sim().life.near.iter().all(|car| count != "3" || car.position.distance(start) > 40.0)
        );
        harness.run_steps(60);
    }
    ["Go!", "arrow at", "ring 1 of 6"].into_iter().for_each(|label| _ = harness.get_by_label_contains(label));
    let (report, solid) = (harness.state().run.game.report(), solid_city(&small_city(7)));
    let race = report.race.unwrap();
    assert!(report.player.velocity.length() > 0.5 && race.way.len() > 2 && race.way.last() == Some(&race.target));
    let lifted = Vec::from_iter(race.way.iter().map(|corner| *corner + keyhole::glam::DVec3::Y));
    assert!(lifted.array_windows().all(|&[from, to]| solid.clear_share(from, to, 0.1) == 1.0), "{:?}", race.way);
}

#[test]
fn the_instruments_show_reverse_the_free_camera_and_the_way_home() {
    let mut harness = desk(&[]);
    harness.state_mut().run.input.controls.throttle = -1.0;
    harness.run_steps(40);
    harness.get_by_label("reverse");
    command(&mut harness, Command::FreeCamera, 1);
    harness.state_mut().run.input.controls = keyhole::sim::Controls { lift: 1.0, ..Default::default() };
    harness.run_steps(90);
    harness.get_by_label(&format!("height {:.0} m", harness.state().run.game.lists()[0].camera.position.y));
    assert!(harness.state().run.game.lists()[0].camera.position.y > 30.0);

    let harness = desk_at("start = [-9000, 300, 0]\nheading_deg = 0", &[]);
    let arrow =
        egui_kittest::kittest::NodeT::accesskit_node(&harness.get_by_label_contains("arrow at")).label().unwrap();
    assert!(
        (85.0..95.0)
            .contains(&arrow.trim_matches(|letter: char| !letter.is_ascii_digit() && letter != '-').parse().unwrap()),
        "{arrow}"
    );
}

#[test]
fn a_wait_in_the_dark_says_what_it_is_for_and_how_far_it_has_got() {
    let mut harness = desk(&[]);
    command(&mut harness, Command::Set(settings(&["disk.mib_s=0.02"])), 1);
    command(&mut harness, Command::Teleport([600.0, 500.0].into()), 30);
    harness.get_by_label_contains("where you will start, from a simulated disk");
    let loaded = |harness: &Harness<Desk>| harness.state().run.game.report().awaited.unwrap().resident;
    let before = loaded(&harness);
    harness.run_steps(120);
    assert!(loaded(&harness) > before);
    harness.get_by_label_contains(&format!("{} of ", loaded(&harness)));
}

/// There are at least `count` panels and plates.
fn assert_apart_and_within(harness: &Harness<Desk>, size: egui::Vec2, count: usize) {
    let areas = harness.ctx.memory(|memory| {
        let layers = memory.areas().visible_layer_ids().into_iter().filter(|layer| layer.order == egui::Order::Middle);
        Vec::from_iter(layers.filter_map(|layer| memory.area_rect(layer.id)))
    });
    assert!(areas.len() >= count, "{areas:?}");
    for (number, area) in areas.iter().enumerate() {
        assert!(egui::Rect::from_min_size(egui::Pos2::ZERO, size).contains_rect(*area), "{area} in {size}");
        assert!(areas[..number].iter().all(|other| !other.intersects(*area)), "{area} among {areas:?} in {size}");
    }
}

#[test]
fn nothing_overlaps_or_is_cut_off_from_a_small_window_to_a_large_one() {
    let (mut harness, summary) =
        (desk(&["view.tint=true", "disk.preset=hdd"]), record(&small_city(7), HOP, &[]).summary);
    click(&mut harness, "Tuning");
    harness.state_mut().overlay.trace_result = Some(TraceResult { summary, report: "keyhole-trace-1.html".into() });
    click(&mut harness, "sphere");
    for (size, is_racing) in [[800.0, 500.0], [1280.0, 720.0], [800.0, 1200.0], [3840.0, 2160.0]]
        .into_iter()
        .flat_map(|size| [(size, false), (size, true)])
    {
        let size = egui::Vec2::from(size) / keyhole::overlay::zoom_for(size.into(), true);
        harness.set_size(size);
        if is_racing != harness.state().run.game.report().race.is_some() {
            harness.state_mut().run.game.command(Command::ToggleRace);
        }
        harness.run_steps(6);
        assert!(size.y < 1200.0 * 1.2);
        assert_apart_and_within(&harness, size, 6);
    }
    click(&mut harness, "Open the report");
    assert_eq!(harness.state().for_the_window, [Action::Open("keyhole-trace-1.html".into())]);
}

#[test]
fn on_a_phone_the_overlay_is_not_shrunk_and_nothing_overlaps() {
    let mut harness = desk_at(JET, &[]);
    harness.state_mut().overlay.has_keys = false;
    harness.state_mut().overlay.narrate();
    command(&mut harness, Command::ToggleAutopilot, 6 * 60);
    for size in [[320.0, 568.0], [390.0, 844.0], [844.0, 390.0], [667.0, 375.0]].map(egui::Vec2::from) {
        assert_eq!(keyhole::overlay::zoom_for(size, false), 1.0);
        harness.set_size(size).run_steps(6);
        assert_apart_and_within(&harness, size, 3);
    }
}
