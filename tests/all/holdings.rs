//! What the overlay says of memory, and of what has gone wrong, is true.

use crate::http::{Fault, Mock};
use crate::overlay::{Desk, desk, desk_at, desk_in};
use crate::support::*;
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};
use keyhole::game::Command;
use keyhole::host::Headless;
use keyhole::pack::Layer;
use keyhole::platform::{Clock, open_pack};
use keyhole::sim::Kind;
use std::sync::Arc;

const JET: &str = "start = 'approach'";

fn line(harness: &Harness<Desk>, part: &str) -> String {
    harness.get_by_label_contains(part).accesskit_node().value().unwrap()
}

fn figures(line: &str) -> Vec<f64> {
    line.split([' ', '\u{a0}', ':', ',', '%']).filter_map(|word| word.trim_end_matches('.').parse().ok()).collect()
}

fn says(harness: &Harness<Desk>, part: &str) -> bool {
    harness.query_all_by_label_contains(part).next().is_some()
}

fn command(harness: &mut Harness<Desk>, command: Command, frames: usize) {
    harness.state_mut().run.game.command(command);
    harness.run_steps(frames);
}

#[test]
fn what_k_promises_is_what_it_gives_after_a_flight_a_drive_and_each_press() {
    for mode in MODES {
        let mut harness = desk_at(JET, &[mode]);
        command(&mut harness, Command::ToggleAutopilot, 400);
        command(&mut harness, Command::Switch(Kind::Car), 300);
        for presses in 0..5 {
            if presses == 3 {
                command(&mut harness, Command::ToggleAutopilot, 600);
                command(&mut harness, Command::ToggleFreeze, 300);
            }
            command(&mut harness, Command::ToggleShape, 2);
            let promised = figures(&line(&harness, "Memory goes from"))[1];
            harness.run_steps(240);
            let layers = harness.state().run.last.unwrap().layers;
            let held = keyhole::text::mib(layers.iter().map(|usage| usage.resident_bytes).sum());
            assert!((promised / held - 1.0).abs() < 0.1, "{mode}, press {presses}: {promised} against {held}");
        }
    }
}

#[test]
fn a_game_that_is_starved_claims_no_saving_and_says_what_it_lacks() {
    let least_mib = keyhole::text::mib(desk(&[]).state().run.game.streamer().catalog().least_memory_bytes());
    let little = format!("budget.memory_mib={}", least_mib.ceil());
    for (hardship, cause) in [(&*little, "no memory for them"), ("disk.mib_s=0.1", "falling behind")] {
        let mut harness = desk_at(JET, &[hardship]);
        command(&mut harness, Command::ToggleAutopilot, 1);
        for _ in 0..5 {
            harness.run_steps(60);
            assert!(
                !says(&harness, "% saved") && !says(&harness, "fast enough") && says(&harness, cause),
                "{hardship}"
            );
            let [held, needed, _] = figures(&line(&harness, "that it needs"))[..] else { panic!("three figures") };
            assert!(held < needed, "{hardship}: {held} of {needed}");
        }
    }
    let mut harness = desk_at(JET, &[]);
    command(&mut harness, Command::ToggleAutopilot, 120);
    for _ in 0..20 {
        harness.run_steps(20);
        assert!(says(&harness, "% saved") && says(&harness, "fast enough"));
    }
}

#[test]
fn on_a_slow_disk_the_opening_sets_need_beside_need() {
    let mut harness = desk_at(JET, &["disk.mib_s=0.1"]);
    harness.state_mut().overlay.narrate();
    command(&mut harness, Command::ToggleAutopilot, 12 * 60);
    let [sphere, keyhole] = figures(&line(&harness, "The usual way"))[..] else { panic!("two figures") };
    assert_eq!(figures(&line(&harness, "Sphere has only").replace(';', ""))[1..], [sphere, keyhole]);
    assert_eq!(says(&harness, "needs this much more"), sphere >= 1.05 * keyhole, "{sphere} against {keyhole}");
}

#[test]
fn an_outage_and_a_damaged_pack_are_told_of_under_the_captions_and_on_the_map() {
    let (folder, city, mock) = (tempfile::tempdir().unwrap(), small_city(7), Mock::serving(&small_city(7).name));
    let damaged = damaged_copy(&city, folder.path(), city.entries(Layer::Geometry).map(|(key, _)| key));
    for (world, told) in [
        (&*mock.address, "Nothing is arriving: the server answers 404"),
        (damaged.to_str().unwrap(), "checksum is wrong"),
    ] {
        let (pack, route) = (Arc::new(open_pack(world).unwrap()), route(&format!("{JET}\nstep = [{{ wait_s = 0 }}]")));
        let run = Headless::start(pack, settings(&[]), route, Clock::modelled(), [640, 360], None).unwrap();
        mock.state().lasting = Some(Fault::Status(404));
        let mut harness = desk_in(run, 0);
        harness.state_mut().overlay.narrate();
        harness.run_steps(3);
        assert!(
            says(&harness, "This city is streamed") && says(&harness, told) && !says(&harness, "% saved"),
            "{told}"
        );
        harness.state_mut().overlay.map_open = true;
        harness.run_steps(3);
        assert!(says(&harness, "World map") && says(&harness, told), "{told}");
    }
}
