//! Tests that draw. A software adapter will do.

#[path = "../../benches/figures/ssim.rs"]
mod ssim;
#[path = "../../examples/gallery/views.rs"]
mod views;

use crate::support::*;
use keyhole::game::{Game, Input};
use keyhole::glam::{DVec2, DVec3};
use keyhole::host::Headless;
use keyhole::pack::Pack;
use keyhole::platform::Clock;
use keyhole::render::{Device, Picture, Renderer};
use keyhole::sim::Kind;
use keyhole::space::{flat, lifted};
use ssim::ssim;
use std::collections::BTreeSet;
use std::sync::Arc;
use wgpu::TextureFormat;

const MAGENTA: [u8; 3] = [255, 0, 255];

pub fn device() -> Device {
    Device::headless().unwrap()
}

pub fn picture(run: &mut Headless) -> Picture {
    run.frame(true).and_then(|()| run.picture()).unwrap()
}

/// Stands at a place for three seconds, and draws what it sees.
pub fn still(
    city: &Arc<Pack>,
    device: &Device,
    at: DVec3,
    [heading_deg, pitch_deg]: [f64; 2],
    changes: &[&str],
) -> Picture {
    let (at, look) = (at.to_array(), format!("heading_deg = {heading_deg}, pitch_deg = {pitch_deg}"));
    let route = format!(
        "start = {at:?}\nstep = [{{ look = {{ {look} }} }}, {{ to = {at:?}, speed_m_s = 1 }}, {{ wait_s = 9 }}]"
    );
    let mut run = start_with(city, &route, changes, Some(device));
    play(&mut run, 3.0, |_| ());
    picture(&mut run)
}

/// The share of pixels that differ by more than `by` in some channel.
pub fn differing(a: &Picture, b: &Picture, by: u8) -> f64 {
    let differs = |(a, b): &(&[u8; 3], &[u8; 3])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > by);
    a.pixels.iter().zip(&b.pixels).filter(differs).count() as f64 / a.pixels.len() as f64
}

/// Pixels of background whose ray meets the sea bed's level within the city.
pub fn gaps(game: &Game, picture: &Picture) -> usize {
    let (camera, area) = (game.lists()[0].camera, game.sim().road_graph.area.grown(-40.0));
    let over_ground = |index: usize| {
        let across = DVec2::new((index as u32 % picture.width).into(), (index as u32 / picture.width).into()) + 0.5;
        let at =
            (across / DVec2::new(picture.width.into(), picture.height.into()) * 2.0 - 1.0) * (camera.fov_y / 2.0).tan();
        let ray = camera.rotation * DVec3::new(at.x * camera.aspect, -at.y, -1.0);
        ray.y < 0.0 && area.contains(flat(camera.position - ray * (camera.position.y + 9.0) / ray.y))
    };
    picture.pixels.iter().enumerate().filter(|(index, pixel)| **pixel == MAGENTA && over_ground(*index)).count()
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn no_background_shows_through_the_ground_at_any_level_or_in_any_fade() {
    let (device, city) = (device(), default_city());
    let (mut colours, mut fading_frames) = (BTreeSet::new(), 0);
    // Over the peak and the shore, where levels differ most in height; straight down; and starved.
    for (from, to, pitch_deg, change) in [
        ([-3000, 260, -1700], [-1400, 260, -600], -25, "disk.mib_s=0"),
        ([0, 700, 1024], [1024, 500, -1024], -90, "disk.mib_s=0"),
        ([2900, 40, 300], [1200, 40, 500], -8, "disk.mib_s=0.5"),
        ([0, 1900, 2600], [0, 1500, 1000], -35, "budget.memory_mib=16"),
    ] {
        let heading_deg = f64::from(to[0] - from[0]).atan2(f64::from(from[2] - to[2])).to_degrees();
        let steps = format!(
            "{{ look = {{ heading_deg = {heading_deg}, pitch_deg = {pitch_deg} }} }}, {{ to = {to:?}, speed_m_s = 200 }}"
        );
        let mut run = start_with(
            &city,
            &format!("start = {from:?}\nstep = [{steps}]"),
            &["view.debug=rungs", change],
            Some(&device),
        );
        for shot in 0..16 {
            let picture = picture(&mut run);
            assert_eq!(gaps(&run.game, &picture), 0, "shot {shot} from {from:?}");
            fading_frames += usize::from(run.game.lists()[0].fading > 0);
            colours.extend(picture.pixels);
            play(&mut run, if shot < 4 { 0.05 } else { 0.55 }, |_| ());
        }
    }
    assert_eq!(colours.len(), 6, "five levels and the background, each in one flat colour: {colours:?}");
    assert!(fading_frames > 30);
}

/// A game that has stood downtown for a while, with a renderer of its own to draw its lists with.
fn standing(device: &Device, changes: &[&str]) -> (Game, Renderer) {
    let route =
        route("vehicle = 'heli'\nstart = [0, 300, 500]\nstep = [{ look = { pitch_deg = -40 } }, { wait_s = 9 }]");
    let mut game = Game::new(small_city(7), settings(changes), route, Clock::modelled(), 16.0 / 9.0).unwrap();
    let mut renderer =
        Renderer::new(device, &game.metadata().materials, game.props(), Kind::ALL.map(|kind| kind.design().model()));
    while game.load(&mut renderer).is_some() {}
    (0..60).for_each(|_| _ = game.frame(&Input::idle(16.0 / 9.0), &mut renderer));
    (game, renderer)
}

fn draw(
    device: &Device,
    renderer: &mut Renderer,
    lists: &[keyhole::render::DrawList],
    format: TextureFormat,
) -> (Picture, usize) {
    let target = device.offscreen([640, 360], format).unwrap();
    let calls = renderer.draw(lists, &target).draw_calls;
    (device.read(&target).unwrap(), calls)
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn the_test_for_gaps_sees_a_missing_piece_and_a_fade_with_only_one_half() {
    let device = device();
    let (game, mut renderer) = standing(&device, &["view.debug=rungs"]);
    let mut gaps_with = |change: &dyn Fn(&mut keyhole::render::DrawList)| {
        let mut list = game.lists()[0].clone();
        change(&mut list);
        gaps(&game, &draw(&device, &mut renderer, &[list], TextureFormat::Rgba8Unorm).0)
    };
    assert_eq!(gaps_with(&|_| ()), 0);
    assert!(gaps_with(&|list| list.commands.iter_mut().step_by(2).for_each(|command| command.index_count = 0)) > 500);
    let halved = gaps_with(&|list| {
        list.batches.iter_mut().for_each(|batch| batch.pipeline.discards = true);
        list.draws.iter_mut().for_each(|draw| draw.dither[1] = 0.5);
    });
    assert!(halved > 640 * 360 / 4);
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn colours_are_the_same_on_srgb_and_linear_targets() {
    let device = device();
    let (game, mut renderer) = standing(&device, &["view.quality=high", "view.bounds=true"]);
    let formats = [
        TextureFormat::Rgba8Unorm,
        TextureFormat::Rgba8UnormSrgb,
        TextureFormat::Bgra8Unorm,
        TextureFormat::Bgra8UnormSrgb,
    ];
    let pictures = formats.map(|format| draw(&device, &mut renderer, game.lists(), format).0);
    assert!(pictures.iter().all(|picture| differing(picture, &pictures[0], 1) == 0.0));
    assert!(BTreeSet::from_iter(&pictures[0].pixels).len() > 5000);
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn the_picture_is_the_same_100_km_from_the_origin() {
    // The roads that traffic follows are in the metadata, which stays where it is.
    let changes = ["view.quality=high", "life.traffic=false", "life.people=false"];
    let (device, near, by) = (device(), small_city(7), DVec2::new(98.0, -98.0) * 1024.0);
    let (far, at) = (
        Arc::new(keyhole::platform::open_pack(&near.name).unwrap().moved(by)),
        near.metadata().unwrap().place("bridge").unwrap().position + DVec3::Y * 2.0,
    );
    let [here, there] =
        [(&near, at), (&far, at + lifted(by, 0.0))].map(|(city, at)| still(city, &device, at, [10.0, -5.0], &changes));
    assert!(differing(&here, &there, 2) < 1e-4, "{}", differing(&here, &there, 2));
    assert!(
        differing(&here, &still(&near, &device, at + DVec3::X * 0.008, [10.0, -5.0], &changes), 2) > 1e-3,
        "a float's step there shows"
    );
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_lost_device_is_an_error_and_the_trace_is_still_written() {
    let (device, folder) = (device(), tempfile::tempdir().unwrap());
    let mut run = start_with(&small_city(7), "jet", &[], Some(&device));
    run.start_recording(Some(folder.path())).unwrap();
    (0..3).for_each(|_| run.frame(true).unwrap());
    device.device.destroy();
    assert!(run.frame(true).unwrap_err().to_string().contains("GPU"));
    run.stop_recording().unwrap();
    assert_eq!(Trace::read(folder.path()).frames.len(), 3);
}

fn reaching(layers: &[&str], near_m: u32, far_m: u32) -> Vec<String> {
    layers
        .iter()
        .flat_map(|layer| [format!("layer.{layer}.near_m={near_m}"), format!("layer.{layer}.far_m={far_m}")])
        .collect()
}

fn gallery_picture(view: &views::View, device: &Device, changes: &[String]) -> Picture {
    let changes = Vec::from_iter(changes.iter().map(String::as_str).chain([
        RADIUS,
        "view.quality=medium",
        "budget.upload_kib=65536",
    ]));
    view.draw(&small_city(7), settings(&changes), device, [640, 360]).unwrap()
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn the_lod_tree_is_hard_to_see_and_the_skyline_alone_is_not() {
    let device = device();
    let skyline_only = ["disk.fail_share=1".to_owned()];
    let scores = views::VIEWS.iter().map(|view| {
        let finest = gallery_picture(view, &device, &reaching(&["geometry"], 9000, 9000));
        let [tree, skyline] =
            [&[][..], &skyline_only[..]].map(|changes| ssim(&gallery_picture(view, &device, changes), &finest));
        println!("SSIM of {}: {tree:.3}, and {skyline:.3} with only the skyline", view.name);
        (tree, skyline)
    });
    let scores = Vec::from_iter(scores);
    let skyline_fails = scores.iter().filter(|score| score.1 < 0.9).count();
    assert!(scores.iter().all(|score| score.0 >= 0.9) && skyline_fails > scores.len() / 2, "{scores:?}");
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_swap_changes_neither_a_towers_colour_nor_which_windows_are_lit() {
    let (device, city) = (device(), small_city(7));
    // Upward from the river, so that the picture is of towers and sky.
    let at = city.metadata().unwrap().place("bridge").unwrap().position + DVec3::new(60.0, 45.0, -40.0);
    for hour in ["sky.hour=13", "sky.hour=23"] {
        let [geometry, coarser @ ..] = [&["detail"][..], &["detail", "geometry"], &["detail", "geometry", "block"]]
            .map(|off| {
                let off = reaching(off, 0, 0);
                still(
                    &city,
                    &device,
                    at,
                    [0.0, 32.0],
                    &Vec::from_iter(off.iter().map(String::as_str).chain([RADIUS, hour])),
                )
            });
        let changed = coarser.each_ref().map(|picture| differing(picture, &geometry, 12));
        let moved = differing(&still(&city, &device, at + DVec3::X * 3.0, [0.0, 32.0], &[hour]), &geometry, 12);
        println!("{hour}: {changed:?} of the pixels change in a swap, and {moved} if the windows move by one");
        assert!(changed.iter().all(|&changed| changed < 0.04 && changed * 4.0 < moved));
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn snow_and_rain_do_not_reach_the_ground_under_the_highway() {
    let (device, city) = (device(), small_city(7));
    let highway = city.metadata().unwrap().place("highway").unwrap().clone();
    let beside = |right_m: f64| {
        highway.position
            + keyhole::space::facing(highway.heading_deg.to_radians(), 0.0) * DVec3::new(right_m, -6.0, -30.0)
    };
    for weather in ["sky.weather=snow", "sky.weather=rain"] {
        // Straight down from just above the road: between two moments, only what falls can change.
        let [sheltered, open] = [-1.85, -20.0].map(|right_m| {
            let at = beside(right_m).to_array();
            let steps =
                format!("{{ look = {{ pitch_deg = -90 }} }}, {{ to = {at:?}, speed_m_s = 1 }}, {{ wait_s = 9 }}");
            let mut run = start_with(&city, &format!("start = {at:?}\nstep = [{steps}]"), &[weather], Some(&device));
            play(&mut run, 1.0, |_| ());
            let pictures = Vec::from_iter((0..24).map(|_| (play(&mut run, 0.25, |_| ()), picture(&mut run)).1));
            pictures.array_windows().map(|[a, b]| differing(a, b, 2)).sum::<f64>()
        });
        assert!(sheltered == 0.0 && open > 0.0, "{weather}: {sheltered} under the deck, {open} beside it");
    }
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn run_writes_the_shots_that_it_is_asked_for() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = keyhole(folder.path());
    command
        .args("run --route heli --out out --size 33x7 --shot 0 --shot 1.50 --shot 99 --world".split(' '))
        .arg(&small_city(7).name);
    let output = command.output().unwrap();
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("there is no shot at 99")
    );
    for name in ["shot-0.png", "shot-1.50.png"] {
        assert_eq!(image::image_dimensions(folder.path().join("out").join(name)).unwrap(), (33, 7));
    }
    let trace = Trace::read(&folder.path().join("out"));
    let drawn = Vec::from_iter(
        trace.frames.iter().filter(|frame| frame.maybe("render_ms").is_some()).map(|frame| frame.get("frame")),
    );
    assert!(drawn == [0.0, 90.0] && trace.summary.run.adapter.is_some());
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn a_drawn_trace_has_the_time_of_each_pass_where_the_adapter_has_timestamps() {
    let (folder, device) = (tempfile::tempdir().unwrap(), Device::headless().unwrap());
    let mut run = start_with(&small_city(7), "heli", &["view.quality=medium"], Some(&device));
    run.start_recording(Some(folder.path())).unwrap();
    (0..12).for_each(|frame| run.frame(frame % 3 == 0).unwrap());
    run.stop_recording().unwrap();
    let timed = device.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
    for frame in Trace::read(folder.path()).frames {
        assert_eq!(frame.maybe("gpu_ms").is_some_and(|ms| ms > 0.0), timed && frame.maybe("render_ms").is_some());
    }
    let counts = crate::traces::read_timeline(folder.path());
    let passes = ["shadow map", "main view"].map(|name| counts.get(&("GPU".into(), name.into())).copied());
    assert_eq!(passes, [8, 4].map(|count| timed.then_some(count)));
}

#[test]
#[ignore = "needs a GPU or lavapipe"]
fn where_every_missing_level_counts_in_full_the_detail_missing_is_the_share_of_the_pixels() {
    // A pack of format 1 knows no errors.
    let city = keyhole::platform::open_pack(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-1/city.pack"));
    let (device, city) = (device(), std::sync::Arc::new(city.unwrap()));
    let route = "start = [0, 550, 300]\nstep = [{ look = { pitch_deg = -80 } }, { to = [0, 550, 300], speed_m_s = 1 }, { wait_s = 9 }]";
    let measure = |far_m: u32| {
        let changes = [RADIUS, "view.debug=rungs", "stream.shape=sphere", &format!("layer.geometry.far_m={far_m}")];
        let mut run = start_with(&city, route, &changes, Some(&device));
        run.start_recording(None).unwrap();
        play(&mut run, 3.0, |_| ());
        (picture(&mut run), run.last.unwrap().detail_missing.unwrap())
    };
    let (reference, share) = measure(800);
    assert_eq!(share, 0.0);
    for (far_m, least) in [(620, 0.1), (400, 0.5)] {
        let (short, share) = measure(far_m);
        let pixels = differing(&short, &reference, 0);
        println!("to {far_m} m, {share:.3} of the detail is missing, and {pixels:.3} of the pixels differ");
        assert!(pixels > least && (share - pixels).abs() < 0.12);
    }
}
