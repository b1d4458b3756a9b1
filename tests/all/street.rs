//! The street from near: shadows, lamps, skids and crashes, and how people and cars treat each other.

use crate::support::*;
use keyhole::game::Game;
use keyhole::glam::{DVec3, Vec3};
use keyhole::host::Headless;
use keyhole::pack::{Detail, EntityKind, Layer};
use keyhole::render::Device;
use keyhole::render::SpriteStyle;
use keyhole::space::{flat, lifted};

fn sprites(game: &Game, style: SpriteStyle) -> usize {
    game.lists()[0].sprites.iter().filter(|sprite| sprite.style == style as u32).count()
}

#[test]
fn a_handbrake_turn_leaves_marks_and_smoke_and_plain_driving_leaves_none() {
    let steps = [("throttle = 1", 4.0), ("steer = 1, handbrake = true", 1.0), ("", 9.0)];
    let mut run = start(&small_city(7), &controls_route("car", "'runway'", &steps), &[]);
    play(&mut run, 3.9, |game| assert_eq!(sprites(game, SpriteStyle::Stripe) + sprites(game, SpriteStyle::Puff), 0));
    play(&mut run, 0.9, |_| ());
    assert!(sprites(&run.game, SpriteStyle::Stripe) > 8 && sprites(&run.game, SpriteStyle::Puff) > 2);
    let list = &run.game.lists()[0];
    let marks = list.sprites.iter().filter(|sprite| sprite.style == SpriteStyle::Stripe as u32);
    assert!(
        marks.map(|mark| f64::from(mark.centre.y) + list.camera.position.y).all(|y| y.abs() < 0.1),
        "they lie on the ground"
    );
}

#[test]
fn a_crash_is_fire_on_land_and_spray_at_sea_and_the_jet_is_gone() {
    let runway = small_city(7).metadata().unwrap().place("runway").unwrap().clone();
    for (at, is_fire) in [(runway.position, true), (DVec3::new(-5000.0, 0.0, 0.0), false)] {
        let from = format!("{:?}\nheading_deg = {}", at.with_y(30.0).to_array(), runway.heading_deg);
        let mut run = start(&small_city(7), &controls_route("jet", &from, &[("pitch = -1", 9.0)]), &[]);
        while run.game.player().wrecks == 0 {
            run.frame(false).unwrap();
        }
        play(&mut run, 0.4, |_| ());
        assert!(run.game.lists()[0].vehicles.is_empty() && sprites(&run.game, SpriteStyle::Puff) > 10);
        assert_eq!(sprites(&run.game, SpriteStyle::Glow) > 10, is_fire);
    }
}

#[test]
fn nothing_grows_in_and_a_lamp_that_was_saved_under_the_ground_lies_on_it_even_once_its_cell_has_gone() {
    let (city, is_lamp) = (small_city(7), |thing: &keyhole::sim::Delta| thing.kind == EntityKind::Lamp);
    let mut run = start(&city, "vehicle = 'heli'\nstart = [0, 150, 0]\nstep = [{ wait_s = 2 }]", &[]);
    play(&mut run, 1.0, |_| ());
    let upright = run.game.sim().life.things.iter().map(|thing| thing.now).find(is_lamp).unwrap();
    let rotation = keyhole::glam::DQuat::from_rotation_x(std::f64::consts::FRAC_PI_2);
    let fallen = keyhole::sim::Delta {
        rotation,
        position: upright.position - DVec3::Y * 2.0,
        expires_in_s: Some(300.0),
        ..upright
    };
    let [near, far] = [0.0, 500.0].map(|south_m| (upright.position + DVec3::new(0.0, 60.0, south_m)).to_array());
    let steps = format!(
        "{{ look = {{ heading_deg = 0 }} }}, {{ wait_s = 1 }}, {{ to = {far:?}, speed_m_s = 100 }}, {{ wait_s = 9 }}"
    );
    let mut run = start(
        &city,
        &format!("start = {near:?}\nstep = [{{ to = {near:?}, speed_m_s = 1 }}, {steps}]"),
        &["stream.by=radius"],
    );
    run.game.restore(keyhole::game::Save { deltas: vec![fallen], ..run.game.save() });
    let mut fading = 0;
    play(&mut run, 14.0, |game| {
        let movers = &game.lists()[0].props.movers;
        fading += movers.iter().filter(|own| own.opacity < 255).count();
        assert!(movers.iter().all(|own| own.instance.scale() > 0.85));
    });
    let (list, cell) = (&run.game.lists()[0], keyhole::space::Tile::at(flat(upright.position), 64.0));
    let at_its_foot = |own: &&keyhole::render::ShownInstance| {
        list.eye_from_world(upright.position).distance(own.instance.position.into()) < 3.0
    };
    let turns =
        Vec::from_iter(list.props.movers.iter().filter(at_its_foot).map(|own| own.instance.turn_scale[0].abs()));
    assert!(fading > 0 && !run.game.sim().life.things.has(upright.id) && list.cells_with_movers.contains(&cell));
    assert!(turns.iter().any(|&turn| turn > 5000), "{turns:?}");
}

#[test]
fn each_lamp_is_drawn_once_whether_or_not_its_entity_has_arrived() {
    let (city, mut run) =
        (small_city(7), start(&small_city(7), "drive", &["sky.hour=23", "stream.by=radius", "stream.shape=sphere"]));
    let mut lamps = Vec::new();
    for (key, _) in city.entries(Layer::Entities) {
        let entities = keyhole::pack::Entity::decode(&city.load(key).unwrap()).unwrap();
        let own = entities.iter().filter(|entity| entity.kind() == Some(EntityKind::Lamp));
        lamps.extend(own.map(|lamp| lifted(key.tile.corner(64.0), 0.0) + Vec3::from(lamp.position).as_dvec3()));
    }
    let mut checked = 0;
    for _ in 0..20 {
        play(&mut run, if checked == 0 { 3.0 } else { 0.4 }, |_| ());
        let list = &run.game.lists()[0];
        let is_checked = |lamp: &&DVec3| {
            (60.0..280.0).contains(&lamp.distance(list.camera.position))
                && list.camera.frustum().sees(&keyhole::space::Bounds::around(**lamp, 0.1))
        };
        for lamp in lamps.iter().filter(is_checked) {
            let is_at = |position: [f32; 3], at: DVec3| list.eye_from_world(at).distance(position.into()) < 0.02;
            let moving =
                list.props.movers.iter().filter(|own| is_at(own.instance.position, *lamp) && own.opacity == 255);
            let corner = lifted(keyhole::space::Tile::at(flat(*lamp), 64.0).corner(64.0), 0.0);
            let fixed = list.props.runs.iter().filter(|run| {
                Some(list.props.kinds[run.kind as usize].prop) == list.stand_in
                    && is_at(run.anchor, corner)
                    && run.opacity > 0.99
            });
            assert_eq!(moving.count() + fixed.count(), 1, "the lamp at {lamp}");
            checked += 1;
        }
    }
    assert!(checked > 500);
}

#[test]
fn people_keep_out_of_furniture_and_cars_stop_for_them() {
    let city = small_city(7);
    let at = (city.metadata().unwrap().place("downtown").unwrap().position + DVec3::Y * 6.0).to_array();
    let route =
        format!("vehicle = 'heli'\nstart = {at:?}\nstep = [{{ to = {at:?}, speed_m_s = 1 }}, {{ wait_s = 999 }}]");
    let mut run = start(&city, &route, &[]);
    let mut props = Vec::new();
    for (key, _) in
        city.entries(Layer::Detail).filter(|(key, _)| key.tile.square(64.0).distance(flat(at.into())) < 200.0)
    {
        let instances = Detail::decode(&city.load(key).unwrap()).unwrap().instances;
        let on_pavement =
            instances.iter().map(|own| Vec3::from(own.position).as_dvec3()).filter(|own| (own.y - 0.14).abs() < 0.001);
        props.extend(on_pavement.map(|own| key.tile.corner(64.0) + flat(own)));
    }
    let (mut passed, mut waited, mut run_over) = (0, 0, 0);
    for _ in 0..480 {
        play(&mut run, 0.25, |_| ());
        let life = &run.game.sim().life;
        for person in life.people.all.values() {
            let nearest_m = props.iter().map(|prop| prop.distance(flat(person.position))).fold(f64::MAX, f64::min);
            assert!(nearest_m > 0.3, "someone is in the furniture at {}", person.position);
            passed += usize::from(nearest_m < 0.8);
            for car in life.near.iter().filter(|car| car.position.distance(person.position) < 8.0) {
                let (ahead_m, aside_m) = (
                    (person.position - car.position).dot(car.way),
                    (person.position - car.position).cross(car.way).y.abs(),
                );
                waited += usize::from(car.speed_m_s < 1.0 && (2.5..6.0).contains(&ahead_m) && aside_m < 1.0);
                run_over += usize::from(car.speed_m_s > 2.0 && (0.0..2.2).contains(&ahead_m) && aside_m < 0.9);
            }
        }
    }
    println!(
        "{passed} times someone was by furniture, {waited} before a waiting car, and {run_over} under a moving one"
    );
    assert!(passed > 100 && waited > 50 && run_over * 20 <= waited);
}

#[test]
#[ignore = "needs a graphics adapter"]
fn every_vehicle_darkens_the_ground_at_every_quality_and_a_tint_keeps_the_picture() {
    let device = Device::headless().unwrap();
    let draw = |run: &mut Headless| run.frame(true).and_then(|()| run.picture()).unwrap();
    for vehicle in ["jet", "car", "heli"] {
        let mut run = start_with(
            &small_city(7),
            &controls_route(vehicle, "'runway'", &[("", 9.0)]),
            &["view.quality=low"],
            Some(&device),
        );
        run.settle(false).unwrap();
        play(&mut run, 1.0, |_| ());
        let (picture, mut bare) = (draw(&mut run), run.game.lists().to_vec());
        bare[0].sprites.clear();
        let target = device.offscreen([640, 360], wgpu::TextureFormat::Rgba8Unorm).unwrap();
        run.renderer().unwrap().draw(&bare, &target);
        let darker = picture
            .pixels
            .iter()
            .zip(device.read(&target).unwrap().pixels)
            .filter(|(own, bare)| own[1].saturating_add(15) < bare[1])
            .count();
        assert!(darker > 150, "{vehicle}: {darker}");

        run.game.set_settings(settings(&["view.quality=low", "view.tint=true"])).unwrap();
        let tinted = draw(&mut run);
        let (sky, ground) = (320, 640 * 355 + 20);
        assert!(tinted.pixels[sky] == picture.pixels[sky] && tinted.pixels[ground][1] > tinted.pixels[ground][0] + 30);
    }
}
