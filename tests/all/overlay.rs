//! The overlay, worked as a player would work it, over a running game.

use crate::support::*;
use egui::{Event, PointerButton, Pos2, Role, pos2};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use keyhole::host::Headless;
use keyhole::overlay::{Action, Overlay};
use keyhole::pack::Layer;
use keyhole::sim::Kind;
use keyhole::space::flat;
use keyhole::stream::{Shape, State};

pub struct Desk {
    pub run: Headless,
    pub overlay: Overlay,
    /// What was asked for that is the window's to do.
    pub for_the_window: Vec<Action>,
}

pub fn desk(changes: &[&str]) -> Harness<'static, Desk> {
    desk_at("vehicle = 'car'\nstart = 'downtown'", changes)
}

/// In free play, from the start of a route.
pub fn desk_at(beginning: &str, changes: &[&str]) -> Harness<'static, Desk> {
    desk_in(start(&small_city(7), &format!("{beginning}\nstep = [{{ wait_s = 0 }}]"), changes), 60)
}

/// After so many `frames`.
pub fn desk_in(run: Headless, frames: usize) -> Harness<'static, Desk> {
    let frame = |ui: &mut egui::Ui, desk: &mut Desk| {
        desk.run.input.paused = desk.overlay.pauses();
        desk.run.frame(false).unwrap();
        let report = desk.run.game.report();
        desk.overlay.remember(desk.run.last.unwrap(), report.late());
        for action in desk.overlay.show(ui.ctx(), &report, None) {
            match action {
                Action::Game(command) => desk.run.game.command(command),
                other => desk.for_the_window.push(other),
            }
        }
    };
    let mut desk = Desk { run, overlay: Overlay::default(), for_the_window: Vec::new() };
    desk.overlay.toggle_details();
    let mut harness = Harness::builder().with_size([1280.0, 1024.0]).build_ui_state(frame, desk);
    harness.run_steps(frames);
    harness
}

pub fn click(harness: &mut Harness<Desk>, label: &str) {
    harness.get_by_label(label).click();
    harness.run_steps(6);
}

fn click_at(harness: &mut Harness<Desk>, pos: Pos2, button: PointerButton) {
    harness.hover_at(pos);
    [true, false].into_iter().for_each(|pressed| {
        harness.event(Event::PointerButton { pos, button, pressed, modifiers: Default::default() })
    });
    harness.run_steps(6);
}

/// The map starts with the 2,048 m of the city over the 1,024 points of the screen's height.
fn on_map(x: f64, z: f64) -> Pos2 {
    pos2(640.0 + x as f32 / 2.0, 512.0 + z as f32 / 2.0)
}

#[test]
fn the_shape_switch_changes_what_is_held_and_the_meter_shows_it() {
    let mut harness = desk(&[RADIUS]);
    let before = harness.state().run.game.streamer().used_bytes();
    click(&mut harness, "sphere");
    harness.run_steps(120);
    let game = &harness.state().run.game;
    assert!(game.settings().stream.shape == Shape::Sphere && game.streamer().used_bytes() > before * 3 / 2);
    harness.get_by_label(&format!("all memory {:.1} of 384 MiB", keyhole::text::mib(game.streamer().used_bytes())));
    click(&mut harness, "Record");
    assert_eq!(harness.state().for_the_window, [Action::ToggleTrace]);
}

#[test]
fn sliders_and_switches_change_the_running_game() {
    let mut harness = desk(&[]);
    click(&mut harness, "Tuning");
    harness.get_by_role_and_label(Role::Slider, "wedge, °").set_value_accesskit(120.0);
    harness.run_steps(3);
    let game = &harness.state().run.game;
    assert_eq!(
        game.streamer().region(game.report().main_source, Layer::Collision.id()).unwrap().angle().to_degrees().round(),
        120.0
    );

    click(&mut harness, "Budgets");
    harness.get_by_role_and_label(Role::Slider, "memory, MiB").set_value_accesskit(12.0);
    harness.run_steps(70);
    assert!(harness.state().run.game.streamer().used_bytes() <= 12 << 20);
    click(&mut harness, "All at once (naive)");
    harness.get_by_label("naive loading: no budgets");
    click(&mut harness, "Second player");
    click(&mut harness, "Freeze the source (F)");
    let game = &harness.state().run.game;
    assert!(game.sim().players.len() == 2 && game.status().frozen && game.status().free_camera);
    click(&mut harness, "Restore defaults");
    assert_eq!(*harness.state().run.game.settings(), settings(&[]));
}

#[test]
fn a_simulated_disk_is_labelled_and_its_late_requests_are_listed_with_their_cause() {
    let mut harness = desk(&["disk.latency_ms=400", "budget.requests=32"]);
    harness.get_by_label("simulated disk (400 ms latency)");
    click(&mut harness, "Tuning");
    click(&mut harness, "Late requests");
    assert!(harness.query_all_by_label("queue").count() + harness.query_all_by_label("disk").count() >= 10);
}

#[test]
fn the_world_map_pins_releases_unloads_and_teleports() {
    let mut harness = desk(&[]);
    harness.state_mut().overlay.map_open = true;
    harness.run_steps(3);
    let state = |harness: &Harness<Desk>, x, z| {
        let streamer = harness.state().run.game.streamer();
        streamer.state(streamer.catalog().key_at(Layer::Geometry.id(), [x, 0.0, z].into()))
    };
    assert_eq!(state(&harness, -400.0, 500.0), State::Unloaded);
    click_at(&mut harness, on_map(-400.0, 500.0), PointerButton::Primary);
    harness.run_steps(20);
    assert_eq!(state(&harness, -400.0, 500.0), State::Resident);
    harness.hover_at(on_map(-398.0, 500.0));
    harness.run_steps(6);
    harness.get_by_label("geometry -7, 7");
    assert!(
        harness.query_all_by_label("map").count() >= 4 && harness.query_all_by_label("met").count() >= 3,
        "the pin's owner, and deadlines"
    );
    click_at(&mut harness, on_map(-400.0, 500.0), PointerButton::Secondary);
    harness.run_steps(60);
    assert_eq!(state(&harness, -400.0, 500.0), State::Unloaded);

    let car = harness.state().run.game.vehicle().pose.position;
    click_at(&mut harness, on_map(car.x, car.z - 200.0), PointerButton::Secondary);
    assert_eq!(state(&harness, car.x, car.z - 200.0), State::Unloading);

    click(&mut harness, "teleport");
    click_at(&mut harness, on_map(300.0, 400.0), PointerButton::Primary);
    harness.run_steps(40);
    assert!(!harness.state().overlay.map_open);
    assert!(flat(harness.state().run.game.vehicle().pose.position).distance([300.0, 400.0].into()) < 90.0);
}

#[test]
fn the_world_map_pans_and_zooms_about_the_pointer() {
    let mut harness = desk(&[]);
    harness.state_mut().overlay.map_open = true;
    harness.run_steps(3);
    harness.hover_at(on_map(200.0, 200.0));
    harness.drag_at(on_map(200.0, 200.0));
    harness.hover_at(on_map(100.0, 100.0));
    harness.hover_at(on_map(0.0, 0.0));
    harness.drop_at(on_map(0.0, 0.0));
    harness.hover_at(on_map(0.0, 0.0));
    harness.event(Event::Zoom(2.0));
    harness.run_steps(3);
    click_at(&mut harness, on_map(100.0, 0.0), PointerButton::Primary);
    let pin = harness.state().run.game.streamer().pins().last().unwrap();
    assert!(pin.centre.distance([250.0, 200.0].into()) < 1.0, "{}", pin.centre);
}

#[test]
fn the_pause_menu_inverts_pitch_switches_vehicle_and_quits() {
    let mut harness = desk(&[]);
    harness.state_mut().overlay.escape();
    harness.run_steps(3);
    click(&mut harness, "Invert pitch");
    click(&mut harness, "Quit");
    click(&mut harness, "Keys");
    harness.get_by_label("K: keyhole or sphere");
    click(&mut harness, "Close");
    click(&mut harness, "Fly the helicopter");
    harness.run_steps(40);
    let Desk { run, overlay, for_the_window } = harness.state();
    assert!(
        run.game.settings().invert_pitch
            && run.game.vehicle().kind == Kind::Heli
            && !overlay.paused
            && for_the_window == &[Action::Quit]
    );
}

#[test]
fn the_overlay_survives_any_size_and_scale_and_changes_no_setting_by_itself() {
    let changes = ["layer.geometry.far_m=3000", "budget.workers=12", RADIUS, "stream.lead_s=9", "sky.hour=7.25"];
    let mut harness = desk(&changes);
    click(&mut harness, "Tuning");
    ["View", "Simulated disk", "Budgets"].into_iter().for_each(|section| click(&mut harness, section));
    for (size, scale, map) in
        [([1.0, 1.0], 1.0, true), ([0.0, 0.0], 2.0, true), ([9000.0, 3.0], 0.5, false), ([1.0, 1.0], 4.0, false)]
    {
        harness.set_size(size.into()).set_pixels_per_point(scale);
        harness.state_mut().overlay.map_open = map;
        harness.run_steps(3);
    }
    assert_eq!(*harness.state().run.game.settings(), settings(&changes));
}

#[test]
fn what_the_other_shape_would_hold_is_what_it_then_holds_and_both_get_a_histogram() {
    let mut harness = desk(&[]);
    let has_no_sphere_frames = |harness: &Harness<Desk>| harness.query_by_label_contains("sphere frames (0)").is_some();
    assert!(has_no_sphere_frames(&harness));
    let figures = |harness: &Harness<Desk>, part: &str| {
        let line = egui_kittest::kittest::NodeT::accesskit_node(&harness.get_by_label_contains(part)).value().unwrap();
        Vec::<f64>::from_iter(line.split([' ', ':', '%']).filter_map(|word| word.parse().ok()))
    };
    let [keyhole_mib, sphere_mib, saved] = figures(&harness, "% saved")[..] else { panic!("three figures") };
    assert!((saved - 100.0 * (1.0 - keyhole_mib / sphere_mib)).abs() < 5.0 && saved > 20.0, "{saved}% of {sphere_mib}");
    click(&mut harness, "sphere");
    assert_eq!(figures(&harness, "Sphere: it loads all the way round"), [keyhole_mib, sphere_mib]);
    harness.run_steps(180);
    let held_mib =
        keyhole::text::mib(harness.state().run.last.unwrap().layers.iter().map(|usage| usage.resident_bytes).sum());
    assert!((sphere_mib / held_mib - 1.0).abs() < 0.03, "{sphere_mib} against {held_mib}");
    assert!(!has_no_sphere_frames(&harness) && (figures(&harness, "MiB, keyhole")[0] - held_mib).abs() <= 0.5);
}
