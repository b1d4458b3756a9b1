//! What keeps a frame cheap and steady, and that none of it changes the picture.

use crate::pixels::{device, differing, gaps, picture, still};
use crate::support::*;
use keyhole::game::Command;
use keyhole::glam::DVec3;
use keyhole::host::Headless;
use keyhole::lab::SIZE;
use keyhole::platform::Clock;
use std::sync::Arc;

const HOVER: &str = "start = [0, 120, 420]\nstep = [{ look = { pitch_deg = -20 } }, { to = [0, 120, 420], speed_m_s = 1 }, { wait_s = 99 }]";
const EMPTY: [&str; 2] = ["life.traffic=false", "life.people=false"];

#[test]
fn presets_differ_in_triangles_and_none_draws_what_is_too_small_to_see() {
    let triangles = |quality: &str| {
        let mut run = start(&small_city(7), HOVER, &[RADIUS, quality]);
        run.settle(false).unwrap();
        let (list, mut all) = (&run.game.lists()[0], 0);
        let meshes = list.batches.iter().filter(|batch| batch.page.is_some());
        let in_view = meshes.flat_map(|batch| &list.commands[batch.commands.clone()]);
        in_view.for_each(|command| all += command.index_count / 3 * command.instance_count);
        all
    };
    let [low, medium, high] = ["view.quality=low", "view.quality=medium", "view.quality=high"].map(triangles);
    assert!(low < medium && medium < high, "{low} {medium} {high}");
    let mut run = start(&small_city(7), HOVER, &[RADIUS]);
    run.settle(false).unwrap();
    let small = run.game.lists()[0].triangles();
    run.input.height_px *= 8;
    run.frame(false).unwrap();
    assert!(run.game.lists()[0].triangles() > small * 2, "a larger picture shows more of the same tiles");
}

#[test]
fn no_frame_of_a_tour_has_more_than_forty_calls_with_its_shadows() {
    for (tour, weather) in [("jet", "clear"), ("drive", "rain"), ("heli", "clear")] {
        let settings = settings(&["view.quality=high", &format!("sky.weather={weather}")]);
        let mut run = Headless::start(default_city(), settings, route(tour), Clock::modelled(), SIZE, None).unwrap();
        let (mut most, mut with_far_shadows) = (0, 0);
        while !run.is_done() {
            run.frame(false).unwrap();
            let list = &run.game.lists()[0];
            most = most.max(list.calls());
            with_far_shadows += usize::from(list.shadows[2].is_redrawn());
        }
        assert!((10..=40).contains(&most) && with_far_shadows > 50, "{tour}: {most}, {with_far_shadows}");
    }
}

#[test]
fn draws_that_are_kept_are_those_that_would_be_written_anew_and_few_are_written() {
    for tour in ["jet", "drive"] {
        let [mut kept, mut fresh] = [(); 2].map(|()| start(&small_city(7), tour, &EMPTY));
        let (mut written, mut all) = (0, 0);
        for frame in 0..1200 {
            // A change of tint makes it write every node.
            fresh.game.set_settings(settings(&[EMPTY[0], EMPTY[1], &format!("view.tint={}", frame % 2 == 0)])).unwrap();
            [&mut kept, &mut fresh].into_iter().for_each(|run| run.frame(false).unwrap());
            let [kept, fresh] = [&kept, &fresh].map(|run| &run.game.lists()[0]);
            (written, all) = (written + kept.nodes_written, all + fresh.nodes_written);
            let [own, other] =
                [kept, fresh].map(|list| (&list.draws, format!("{:?}", (&list.batches, &list.commands))));
            assert!(frame % 2 == 0 || own == other, "{tour}, frame {frame}");
        }
        assert!(3 * written < 2 * all, "{tour}: {written} of {all}");
    }
}

#[test]
fn streaming_goes_by_the_pixels_that_are_drawn() {
    let held = |height_px: u32, scale: f64| {
        let mut run = start(&default_city(), HOVER, &EMPTY);
        (run.input.height_px, run.input.economy.scale) = (height_px, scale);
        play(&mut run, 4.0, |_| ());
        run.last.unwrap().resident_bytes
    };
    let halved = held(1440, 0.5);
    assert!(halved == held(720, 1.0) && halved < held(1440, 1.0));
}

#[test]
fn gpu_memory_follows_what_is_resident_up_and_down() {
    let mut run = start(&default_city(), HOVER, &EMPTY);
    let mut hold = || {
        play(&mut run, 6.0, |game| assert!(!game.has_hole()));
        let frame = run.last.unwrap();
        run.game.command(Command::ToggleShape);
        [frame.gpu_bytes, frame.resident_bytes].map(|bytes| bytes as f64)
    };
    let [[before, _], [peak, resident], [after, _]] = [(); 3].map(|()| hold());
    // Meshes are moved out of a page to free it, but a page of maps stays while any of them does.
    assert!(
        peak > before * 1.4 && peak <= resident * 1.25 && peak - after > (peak - before) / 3.0,
        "{before} {peak} {resident} {after}"
    );
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn the_list_counts_its_calls_and_its_draws_as_the_renderer_makes_them() {
    let indirect = device();
    // With no indirect draws, the renderer makes each of the back end's draws itself.
    let direct = indirect.without(wgpu::Features::INDIRECT_FIRST_INSTANCE).unwrap();
    let [one, each] = [indirect, direct].map(|device| {
        let mut run = start_with(&small_city(7), "drive", &["view.quality=medium", "sky.weather=rain"], Some(&device));
        play(&mut run, 3.0, |_| ());
        (0..2).for_each(|_| run.frame(true).unwrap());
        let (list, frame) = (&run.game.lists()[0], run.last.unwrap());
        assert!(list.shadows.len() == 2 && !list.shadows[1].is_redrawn());
        assert!(frame.backend_draws < 650, "{}", frame.backend_draws);
        (frame.draw_calls, list.calls(), frame.backend_draws, run.picture().unwrap())
    });
    assert!(one.0 == one.1 && each.0 == each.2 && one.0 < each.0);
    assert_eq!(differing(&one.3, &each.3, 0), 0.0);
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn neither_a_reused_shadow_map_nor_a_mesh_that_has_moved_page_changes_the_picture() {
    let mut run =
        start_with(&default_city(), HOVER, &[EMPTY[0], EMPTY[1], RADIUS, "view.quality=medium"], Some(&device()));
    run.settle(false).unwrap();
    run.input.paused = true;
    let (fresh, reused) = (picture(&mut run), picture(&mut run));
    assert!(!run.game.lists()[0].shadows[1].is_redrawn() && differing(&fresh, &reused, 0) == 0.0);
    // Pins fill the pool without changing what is in range. Once they go, what is left is moved together.
    for x in -8..8 {
        run.game.command(Command::Pin([f64::from(x) * 200.0, 2000.0].into()));
    }
    run.settle(false).unwrap();
    let pinned_bytes = run.last.unwrap().gpu_bytes;
    Vec::from_iter(run.game.streamer().pins().iter().map(|pin| pin.id))
        .into_iter()
        .for_each(|pin| run.game.command(Command::Release(pin)));
    play(&mut run, 3.0, |_| ());
    assert!(run.last.unwrap().gpu_bytes < pinned_bytes && differing(&fresh, &picture(&mut run), 2) < 1e-4);
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn no_pipeline_is_compiled_after_the_first_frame_whatever_the_hour_or_the_weather() {
    let mut run = start_with(&small_city(7), "drive", &[], Some(&device()));
    run.prepare();
    let before = run.renderer().unwrap().pipelines();
    for change in [
        "stream.shape=sphere",
        "sky.hour=23",
        "sky.weather=rain",
        "sky.weather=snow",
        "view.bounds=true",
        "view.pip=true",
    ] {
        let mut settings = *run.game.settings();
        settings.set_from_argument(change).unwrap();
        run.game.set_settings(settings).unwrap();
        (0..20).for_each(|frame| run.frame(frame % 6 == 0).unwrap());
        assert_eq!(run.renderer().unwrap().pipelines(), before, "{change}");
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn ground_maps_look_the_same_with_no_block_compression_and_when_they_arrive_in_scraps() {
    let (compressed, city) = (device(), small_city(7));
    let plain = compressed.without(wgpu::Features::TEXTURE_COMPRESSION_BC).unwrap();
    let at = city.metadata().unwrap().place("downtown").unwrap().position + DVec3::Y * 40.0;
    let route = format!(
        "start = {0:?}\nstep = [{{ look = {{ pitch_deg = -50 }} }}, {{ to = {0:?}, speed_m_s = 1 }}, {{ wait_s = 99 }}]",
        at.to_array()
    );
    // A budget that is no multiple of a block cuts blocks, rows and levels in two.
    let [whole, scraps, expanded, unlit] =
        [(&compressed, "2048"), (&compressed, "77.77"), (&plain, "77.77"), (&compressed, "2048")].map(
            |(device, kib)| {
                let budget = format!("budget.upload_kib={kib}");
                let mut run = start_with(&city, &route, &[EMPTY[0], EMPTY[1], "sky.hour=23", &budget], Some(device));
                run.settle(false).unwrap();
                run
            },
        );
    let mut list = unlit.game.lists()[0].clone();
    list.batches.iter_mut().for_each(|batch| batch.map_page = None);
    let [whole, scraps, expanded] = [whole, scraps, expanded].map(|mut run| picture(&mut run));
    let (target, mut unlit) = (compressed.offscreen([640, 360], wgpu::TextureFormat::Rgba8Unorm).unwrap(), unlit);
    unlit.renderer().unwrap().draw(&[list], &target);
    assert!(differing(&whole, &compressed.read(&target).unwrap(), 8) > 0.1, "the maps light the street");
    let shares = [differing(&whole, &scraps, 1), differing(&whole, &expanded, 8)];
    assert!(shares[0] < 1e-3 && shares[1] < 2e-3, "{shares:?}");
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_released_pack_draws_whole_and_as_the_same_city_does_now() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-1/city.pack");
    let (device, released) = (device(), Arc::new(keyhole::platform::open_pack(path).unwrap()));
    let mut run = start_with(&released, HOVER, &["view.debug=rungs"], Some(&device));
    play(&mut run, 2.0, |_| ());
    let levels = picture(&mut run);
    assert_eq!(gaps(&run.game, &levels), 0);
    assert!(run.notices.len() == 1 && run.notices[0].contains("format 1, so it streams by radius"));
    // Only the four cells round downtown are whole in it, so this looks down on those, with no shadows from the rest.
    let at = (released.metadata().unwrap().place("downtown").unwrap().position / 64.0).round() * 64.0 + DVec3::Y * 25.0;
    let changes = [EMPTY[0], EMPTY[1], RADIUS, "view.quality=low"];
    let [then, now] =
        [&released, &baked(released.recipe.clone())].map(|city| still(city, &device, at, [0.0, -90.0], &changes));
    assert!(differing(&then, &now, 16) < 0.05, "{}", differing(&then, &now, 16));
}

/// A driver can compile again for a texture that differs from the warm-up's, where wgpu sees the same pipeline.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs lavapipe, or another of Mesa's drivers"]
fn the_driver_compiles_nothing_in_flight_either() {
    fn bytes_under(path: &std::path::Path) -> u64 {
        path.read_dir()
            .map_or(path.metadata().unwrap().len(), |all| all.map(|own| bytes_under(&own.unwrap().path())).sum())
    }
    let folder = workplace();
    // Each run has a new cache, since one that finds entries there adds others of its own.
    let cached_bytes = |route: &str| {
        let shaders = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("route.toml"), route).unwrap();
        let arguments = "run --world city.pack --route route.toml --out trace --render --size 160x90 --start warm";
        let mut command = keyhole(folder.path());
        command
            .args(arguments.split(' '))
            .args(["--set", "view.quality=low"])
            .env("MESA_SHADER_CACHE_DIR", shaders.path());
        assert!(command.output().unwrap().status.success());
        bytes_under(shaders.path())
    };
    let of_the_sky = cached_bytes("start = [0, 3000, 20000]\nstep = [{ look = { pitch_deg = 80 } }, { wait_s = 0 }]");
    let changes = ["sky.hour = 23", "sky.weather = 'rain'"]
        .map(|change| format!("{{ set = {{ {change} }} }}, {{ wait_s = 0.1 }}"));
    let of_a_flight =
        cached_bytes(&format!("start = [0, 200, 900]\nstep = [{{ wait_s = 0.1 }}, {}]", changes.join(", ")));
    assert!(of_the_sky > 0 && of_a_flight == of_the_sky, "{of_a_flight} bytes, after {of_the_sky}");
}
