//! Filling in each view's draw list.

mod clouds;
pub(super) mod effects;
pub(super) mod flashes;
mod lights;
pub(super) mod movers;

use super::camera::Cameras;
use super::play::trial::Trials;
use super::streaming::Streaming;
use super::streaming::sources::Sources;
use super::{Input, RaceStatus, Settings};
use crate::pack::{Layer, SEA_LEVEL_M};
use crate::platform::Stopwatch;
use crate::render::{DebugView, DrawList, JOINTS_MAX, Scene, Sky, SpriteStyle, Tint, VehicleInstance, pip_rect};
use crate::sim::{Kind, Phase, STEP_S, Sim};
use crate::space::{Camera, direction, facing, flat, lifted};
use crate::stream::{SourceId, State};
use effects::Effects;
use flashes::Flashes;
use glam::{DVec3, Mat4, Vec3};
use movers::Movers;

/// As in assets/vehicles/heli.toml.
const HUB: DVec3 = DVec3::new(0.0, 1.65, 0.0);
const ROTOR_M: f64 = 5.1;

/// From the finest level to the coarsest, in sRGB.
pub const LEVEL_COLOURS: [(Layer, [u8; 3]); 4] = [
    (Layer::Geometry, [60, 180, 80]),
    (Layer::Block, [240, 200, 60]),
    (Layer::District, [40, 100, 220]),
    (Layer::Skyline, [60, 80, 100]),
];

/// From above, how far each of those levels is greyed, out of 255. The last stands for all that is not loaded.
pub const LEVEL_VEILS: [u8; 4] = [0, 70, 228, 247];

/// The colour of a payload's state, on the map and in the 3D view.
pub fn state_colour(state: State) -> [u8; 3] {
    match state {
        State::Unloaded => [130, 130, 135],
        State::Queued => [255, 255, 255],
        State::Reading | State::Decoding => [255, 225, 40],
        State::Appearing => [255, 140, 30],
        State::Resident => [30, 235, 110],
        State::Unloading => [175, 95, 235],
        State::Failed => [240, 45, 45],
    }
}

/// The game as it stands once a frame has been simulated and streamed. Pictures and measurements are made from it.
pub(super) struct Snapshot<'a> {
    pub settings: &'a Settings,
    pub sim: &'a Sim,
    pub streaming: &'a Streaming,
    pub cameras: &'a Cameras,
    pub sources: &'a Sources,
    pub race: Option<RaceStatus<'a>>,
    pub trials: &'a Trials,
    pub effects: &'a Effects,
    pub flashes: &'a Flashes,
    pub blackout: f64,
}

pub struct Composer {
    pub scene: Scene,
    /// The main view, and then the picture in picture if there is one.
    pub lists: Vec<DrawList>,
    /// The prop that the first of the simulation's models is.
    first_model: u32,
}

impl Composer {
    pub fn new(scene: Scene, camera: Camera, first_model: u32) -> Self {
        Self { scene, lists: vec![DrawList::new(camera)], first_model }
    }

    /// Returns how long it took to cull the main view, in ms.
    pub(super) fn compose(&mut self, now: &Snapshot, input: &Input) -> f64 {
        let (vehicle, far_m) = (&now.sim.players[0].vehicle, now.settings.reach_of(Layer::Geometry).far_m);
        let (main, second) = (
            now.cameras.overview.camera(&now.cameras.main, vehicle, far_m),
            now.sources.second.zip(now.cameras.second),
        );
        self.lists.resize_with(1 + usize::from(second.is_some()), || DrawList::new(main));
        let mut preset = now.settings.view.quality.preset(input.software);
        preset.error_px *= input.economy.error_factor;
        // A sample's colour must be one payload's, and not a blend.
        preset.samples = if now.settings.view.debug == DebugView::Payloads { 1 } else { preset.samples };
        let height_px = input.drawn_height_px();
        self.lists[0].set_view(main, preset, height_px);
        let cull_ms = self.fill(0, now, now.sources.main, input.reuses_shadows);
        self.lists[0].blackout = now.blackout as f32;
        add_outlines(&mut self.lists[0], now);
        if let Some((source, camera)) = second {
            let [.., height_px] =
                pip_rect([(height_px * main.aspect) as u32, height_px as u32].map(|side| side.max(1)));
            self.lists[1].set_view(camera, preset, height_px.into());
            self.lists[1].has_shadows = false;
            self.fill(1, now, source, false);
        }
        cull_ms
    }

    pub(super) fn has_hole(&self, Streaming { streamer, tiles, .. }: &Streaming, sources: &Sources) -> bool {
        let mut views = self.lists.iter().zip(std::iter::once(sources.main).chain(sources.second));
        tiles.as_ref().is_some_and(|tiles| tiles.lacks_coarsest(streamer))
            || views.any(|(list, source)| self.scene.has_hole(list, streamer.selection().view(source)))
    }

    /// Fills the list of the player with this `number`.
    fn fill(&mut self, number: usize, now: &Snapshot, source: SourceId, reuses_shadows: bool) -> f64 {
        let (list, look, sim, streamer) =
            (&mut self.lists[number], now.settings.view, now.sim, &now.streaming.streamer);
        let (view, culling) = (streamer.selection().view(source), Stopwatch::start());
        self.scene.cull(list, view);
        let cull_ms = culling.ms();

        (list.debug, list.sky) = (look.debug, Sky::at(look.hour, look.weather));
        list.time_s = (sim.steps as f64 - 1.0 + sim.blend()).max(0.0) * STEP_S;
        list.is_inland = sim.road_graph.metadata.is_inland();
        list.movers.resize_with(self.scene.props().count(), Vec::new);
        list.movers.iter_mut().for_each(Vec::clear);
        list.vehicles.clear();
        list.sprites.clear();
        list.headlights = None;
        let is_overview = number == 0 && now.cameras.overview.is_shown();
        list.tint = match () {
            () if look.is_tinted => Tint::ByLevel,
            () if is_overview => Tint::ByLoading,
            () => Tint::None,
        };
        if look.debug == DebugView::Off {
            now.race
                .iter()
                .filter(|_| sim.players[0].vehicle.kind == Kind::Car)
                .for_each(|race| race.mark_road(list, sim));
            if is_overview {
                now.flashes.draw(list);
            } else if now.streaming.tiles.is_none() {
                clouds::add(list);
            }
            now.trials.draw(list);
            let mut movers = Movers::new(list, self.first_model, &sim.road_graph.metadata);
            movers.add_life(sim);
            let shows_own = number > 0 || is_overview || now.cameras.rig.shows_vehicle();
            add_vehicles(&mut movers, sim, number, shows_own);
            now.effects.draw(&mut movers);
            if shows_own {
                now.effects.draw_vapour(list);
            }
        }
        self.scene.compose(list, view, reuses_shadows);
        cull_ms
    }
}

/// `own` is the player whose list it is.
fn add_vehicles(movers: &mut Movers, sim: &Sim, own: usize, shows_own: bool) {
    let blend = sim.blend();
    for (number, player) in sim.players.iter().enumerate() {
        let (vehicle, pose) = (&player.vehicle, player.vehicle.pose_between(blend));
        // An aircraft that has crashed is only debris.
        let is_shown = (number != own || shows_own)
            && (vehicle.kind == Kind::Car || !matches!(vehicle.phase, Phase::Wrecked { .. }));
        if is_shown {
            add_shadow(movers, sim, vehicle.kind, pose.position, vehicle.heading());
        }
        let list = &mut *movers.list;
        let body = Mat4::from_rotation_translation(pose.rotation.as_quat(), list.eye_from_world(pose.position));
        if number == own && vehicle.kind == Kind::Car {
            list.headlights =
                Some((body.transform_point3(Vec3::new(0.0, 0.5, -1.6)), body.transform_vector3(Vec3::NEG_Z)));
        }
        let mut eye_from_joint = [body; JOINTS_MAX];
        for (matrix, joint) in eye_from_joint[1..].iter_mut().zip(vehicle.joints((1.0 - blend) * STEP_S)) {
            *matrix = body * Mat4::from(joint);
        }
        if is_shown {
            let is_in_a_tunnel = sim.road_graph.metadata.is_in_a_tunnel(pose.position);
            match vehicle.kind {
                Kind::Heli => {
                    let axes = [DVec3::X, DVec3::Z].map(|axis| pose.rotation * axis * ROTOR_M);
                    list.sprite(SpriteStyle::Disc, pose.position + pose.rotation * HUB, axes, [60, 62, 66, 105]);
                }
                Kind::Car if list.sky.night > 0.0 => {
                    lights::shine_car(list, pose.position - pose.rotation * DVec3::Y * 0.46, pose.rotation);
                }
                _ => {}
            }
            list.vehicles.push(VehicleInstance {
                eye_from_joint,
                model: vehicle.kind as u32,
                braking: vehicle.is_braking().into(),
                in_a_tunnel: is_in_a_tunnel.into(),
                padding: 0,
            });
        }
    }
}

/// A car has a contact shadow. With no shadow maps, an aircraft has its body's and its wings' or rotor's, straight below.
fn add_shadow(movers: &mut Movers, sim: &Sim, kind: Kind, position: DVec3, heading: f64) {
    const HEIGHT_MAX_M: f64 = 250.0;
    let (ground, normal) =
        sim.ground_along(position, DVec3::NEG_Y, HEIGHT_MAX_M).unwrap_or((position.with_y(0.0), DVec3::Y));
    let (ground, normal) = if sim.road_graph.metadata.is_submerged(ground) || normal.y < 0.3 {
        (ground.with_y(ground.y.max(SEA_LEVEL_M)), DVec3::Y)
    } else {
        (ground, normal)
    };
    let (rotation, list) = (glam::DQuat::from_rotation_arc(DVec3::Y, normal) * facing(heading, 0.0), &mut *movers.list);
    // Each is how far behind the middle it is, its half width and length, and its opacity.
    let shapes: &[[f64; 4]] = match kind {
        Kind::Car => return movers.add_contact_shadow(ground, rotation, [1.45, 2.9]),
        _ if list.has_shadows && !list.preset.cascades_m.is_empty() => &[],
        Kind::Jet => &[[0.0, 1.5, 8.0, 150.0], [1.6, 5.6, 2.4, 130.0], [5.4, 3.2, 1.1, 110.0]],
        Kind::Heli => &[[0.0, 1.6, 3.2, 160.0], [4.0, 0.5, 3.0, 130.0], [0.0, 6.0, 6.0, 35.0]],
    };
    for &[behind_m, half_width_m, half_length_m, opacity] in shapes {
        let axes = [DVec3::X * half_width_m, DVec3::Z * half_length_m].map(|axis| rotation * axis);
        let opacity = opacity * (1.0 - ((position.y - ground.y) / HEIGHT_MAX_M).powi(2));
        list.sprite(SpriteStyle::Patch, ground + rotation * DVec3::Z * behind_m, axes, [0, 0, 0, opacity as u8]);
    }
}

/// With `view.bounds`, each cell's square in the colour of its state, and the region. A payload that has failed
/// is boxed in red whatever the setting.
fn add_outlines(list: &mut DrawList, now: &Snapshot) {
    list.lines.clear();
    if list.debug != DebugView::Off {
        return;
    }
    now.race.iter().for_each(|race| race.outline(list));
    let (streamer, shown) = (&now.streaming.streamer, now.settings.bounds || now.cameras.source_frozen);
    let (vehicle, is_overview) = (&now.sim.players[0].vehicle, now.cameras.overview.is_shown());
    let (at, size_m) = (vehicle.pose.position, vehicle.pose.position.distance(list.camera.position) * 0.02);
    if is_overview && size_m > 5.0 {
        let ahead = lifted(direction(vehicle.heading()) * size_m, 0.0);
        let over = at.lerp(list.camera.position, 0.3);
        list.sprite(SpriteStyle::Chevron, over, [lifted(flat(ahead).perp() * 0.6, 0.0), ahead], [255; 4]);
    }
    let mut ring = |corners: &[glam::DVec2], y: f64, [red, green, blue]: [u8; 3], opacity: u8| {
        for (from, to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            list.line(lifted(*from, y), lifted(*to, y), [red, green, blue, opacity]);
        }
    };
    for key in
        now.streaming.failures().keys().filter(|key| streamer.status(**key).is_some_and(|status| status.is_broken))
    {
        let bounds = streamer.catalog().payload(*key).map(|payload| payload.bounds);
        for y in bounds.into_iter().flat_map(|bounds| [bounds.min.y.max(0.0), bounds.max.y]) {
            ring(&streamer.catalog().footprint(*key).corners(), y, state_colour(State::Failed), 255);
        }
    }
    let (catalog, is_tileset) = (streamer.catalog(), now.streaming.tiles.is_some());
    let statuses = shown.then(|| streamer.statuses(Layer::Geometry.id())).into_iter().flatten();
    for status in statuses.filter(|status| status.state != State::Unloaded) {
        let (ground, bounds) = (catalog.footprint(status.key), catalog.bounds(status.key).filter(|_| is_tileset));
        let y = bounds.map_or(0.5, |bounds| bounds.min.y.midpoint(bounds.max.y));
        ring(
            &ground.grown(-(ground.size().min_element() / 40.0).min(1.5)).corners(),
            y,
            state_colour(status.state),
            190,
        );
    }
    if let Some(region) = streamer.region(now.sources.main, Layer::Geometry.id()).filter(|_| shown || is_overview) {
        let (outline, world) = (now.streaming.world.as_given(Layer::Geometry, region).outline(), &now.streaming.world);
        let base_m = world.tileset().map_or(0.0, |set| set.top_m);
        [0.0, 4.0, 8.0].into_iter().for_each(|y| ring(&outline, base_m + y, [255, 255, 255], 255));
    }
}
