//! One frame of the game: input in, a report out. The window and `run` both drive this.
//!
//! [`Game`] only puts its parts in order. Each owns its own state, and is handed what else it needs.

mod camera;
mod composer;
mod crowd;
mod measure;
mod migration;
mod play;
mod readiness;
mod report;
mod route;
mod settings;
mod sound;
mod streaming;

pub use camera::rig::{LookInput, Rig};
pub use composer::flashes::{ARRIVING, LEAVING};
pub use composer::{LEVEL_COLOURS, LEVEL_VEILS, state_colour};
pub use play::command::{Command, MAP_PIN_OWNER};
pub use play::race::RaceStatus;
pub use play::save::{OtherGround, Save};
pub use play::trial::Trial;
pub use report::{PlayerStatus, Report, Status};
pub use route::{BUILT_IN, CameraAim, Route, Spot, Step, track};
pub use settings::Settings;
pub use sound::Soundscape;
pub use streaming::assets::WorldLoader;

use crate::pack::{Layer, WorldMetadata, model::Model};
use crate::platform::{Clock, CpuStopwatch, Stopwatch};
use crate::render::{DrawList, Economy, Gpu, PropLevels, Scene};
use crate::sim::{Controls, FRAME_MAX_S, HEEDED_M, Kind, ModelId, Phase, Player, RoadGraph, STEP_S, Sim, Vehicle};
use crate::space::{TileBounds, flat};
use crate::stream::{By, Request, Streamer};
use crate::trace::Frame;
use crate::world::World;
use anyhow::{Context, Result};
use camera::Cameras;
use camera::rig::Mode;
use composer::{Composer, Snapshot};
use measure::{FrameMeter, Timings};
use play::race::Races;
use play::teleport::Teleporter;
use route::director::{Cue, Director, Travel};
use std::sync::Arc;
use streaming::sources::Sources;
use streaming::{Consumers, StreamCost, Streaming};

/// Everything that comes from outside in one frame.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub controls: Controls,
    pub look: LookInput,
    /// The picture's width over its height.
    pub aspect: f64,
    /// The picture's height, before the economy's scale.
    pub height_px: u32,
    pub economy: Economy,
    /// Whether the far shadow maps of the last frame's list can be used again, because that was drawn.
    pub reuses_shadows: bool,
    /// Whether to look for holes, and work out how much of the picture's detail is missing. Only a trace needs those.
    pub measures_readiness: bool,
    /// How far from the camera a map shows the city's picture.
    pub map_radius_m: f64,
    /// Whether the picture is drawn without a GPU, which lowers the default quality.
    pub software: bool,
    /// Stops the simulation. Streaming and recording go on.
    pub paused: bool,
}

impl Input {
    /// With nothing pressed.
    pub fn for_picture([width, height]: [u32; 2], software: bool) -> Self {
        Self { height_px: height, software, ..Self::idle(f64::from(width) / f64::from(height)) }
    }

    /// Streaming and detail go by this.
    fn drawn_height_px(&self) -> f64 {
        f64::from(self.height_px) * self.economy.scale
    }

    pub fn idle(aspect: f64) -> Self {
        Self {
            controls: Controls::default(),
            look: LookInput::default(),
            aspect,
            height_px: 720,
            economy: Economy::NONE,
            reuses_shadows: false,
            measures_readiness: true,
            map_radius_m: 0.0,
            software: true,
            paused: false,
        }
    }
}

struct Time {
    clock: Clock,
    /// When the frame in hand began.
    now_s: f64,
    /// How much has been simulated in all.
    played_s: f64,
}

impl Time {
    /// Starts a frame, and returns the time since the last one.
    fn tick(&mut self) -> f64 {
        let before_s = std::mem::replace(&mut self.now_s, self.clock.tick());
        self.now_s - before_s
    }
}

/// What a report is made of, besides the game's present state.
#[derive(Default)]
struct Outbox {
    frame: Option<Frame>,
    sound: Soundscape,
    ended: Vec<Request>,
    notices: Vec<String>,
    next_notices: Vec<String>,
}

pub struct Game {
    world: World,
    settings: Settings,
    time: Time,
    sim: Sim,
    director: Option<Director>,
    teleporter: Teleporter,
    races: Races,
    trials: play::trial::Trials,
    cameras: Cameras,
    sources: Sources,
    streaming: Streaming,
    emitters: sound::Emitters,
    effects: composer::effects::Effects,
    flashes: composer::flashes::Flashes,
    composer: Composer,
    meter: FrameMeter,
    outbox: Outbox,
    /// What earlier games asked of the same world's server.
    others_http: Option<crate::pack::HttpUse>,
}

impl Game {
    /// A game at the start of `route`. Call [`Self::load`] until it is ready, and then [`Self::frame`].
    pub fn new(world: impl Into<World>, settings: Settings, route: Route, clock: Clock, aspect: f64) -> Result<Self> {
        let world = world.into();
        let others_http = world.use_since_opening();
        let mut metadata = world.metadata()?;
        // What moves is drawn as props are, so its models join theirs.
        let first_model = metadata.prop_ends.len() as u32;
        ModelId::models().for_each(|model| metadata.prop_ends.push(metadata.props.append(model).end));
        let metadata = Arc::new(metadata);
        let in_route = format!("cannot use the route {}", route.name);
        let route = route.located(&world, &metadata).context(in_route.clone())?;

        let world = world.for_one_game();
        let (theirs, layout) = (world.clone(), *world.layout());
        let ground = TileBounds::computed(layout.grid(Layer::Collision), move |cell| theirs.ground_bounds(cell));
        let mut sim = Sim::new(RoadGraph::new(metadata.clone(), layout.area(), ground));
        let start = route.start_in(&sim.road_graph).context(in_route.clone())?;
        sim.place(0, route.vehicle, start);
        sim.set_life(settings.life);
        sim.life.people.crowd = Box::new(crowd::CrowdThread::start(&clock)?);

        let (cameras, mut streaming) =
            (Cameras::new(&sim, aspect), Streaming::new(&world, &metadata, &settings, &clock)?);
        let director = (!route.steps.is_empty()).then(|| Director::new(route));
        let scene = Scene::new(
            streaming.streamer.catalog().clone(),
            Layer::GroundMap.id(),
            PropLevels::new(&metadata.props, &metadata.prop_ends),
        );
        let mut game = Self {
            sources: Sources::new(&mut streaming.streamer, &sim, cameras.main)?,
            teleporter: Teleporter::new(&mut streaming.streamer, start.position),
            composer: Composer::new(scene, cameras.main, first_model),
            time: Time { now_s: clock.now_s(), played_s: 0.0, clock },
            races: Races::default(),
            trials: Default::default(),
            flashes: Default::default(),
            emitters: Default::default(),
            effects: Default::default(),
            meter: FrameMeter::default(),
            outbox: Outbox::default(),
            others_http,
            world,
            settings,
            sim,
            director,
            cameras,
            streaming,
        };
        if let Some(director) = &game.director {
            director
                .check(&game.sim.road_graph, settings, |settings| game.streaming.apply(settings, &clock))
                .context(in_route)?;
        }
        game.sim.life.is_repeating = game.is_repeating();
        game.tell_of_radius(None);
        game.follow_route(0.0, true);
        game.set_picture(&Input::idle(aspect));
        Ok(game)
    }

    /// Before the first frame, says what picture that will be drawn in, so that the right things are loaded for it.
    pub fn set_picture(&mut self, input: &Input) {
        self.place_cameras(input, true, 0.0);
        self.compose_and_measure(&Input { measures_readiness: false, ..*input }, Timings::default());
    }

    /// Takes up a save. Call it before the first load.
    pub fn restore(&mut self, save: Save) {
        self.sim.life.state.restore(&save.deltas);
        self.sim.life.traffic.forget_wrecks(&self.sim.life.state);
        self.races.best_times_s = save.best_times_s;
    }

    pub fn save(&self) -> Save {
        let (best_times_s, deltas) = (self.races.best_times_s.clone(), self.sim.life.state.deltas().copied().collect());
        Save { best_times_s, deltas, ..Save::empty(self.world.recipe(), self.metadata()) }
    }

    /// Does one frame's worth of the loading that comes before the first frame. Returns the share that is done,
    /// until it all is.
    pub fn load(&mut self, gpu: &mut dyn Gpu) -> Option<f32> {
        let progress = self.teleporter.first_load(&self.streaming)?;
        if progress.loading > 0 || self.streaming.delays_first_frame(self.time.now_s) || self.awaits_things() {
            let dt_s = self.time.tick();
            self.stream(dt_s, gpu);
            return Some(progress.resident as f32 / (progress.resident + progress.loading).max(1) as f32);
        }
        // One step with time stopped stands the vehicle on the ground that has just come.
        self.sim.players[0].vehicle.frozen = true;
        self.sim.advance(STEP_S);
        None
    }

    /// Whether a route is driving the vehicle, so that its path must not depend on what is loaded.
    fn is_repeating(&self) -> bool {
        self.director.as_ref().is_some_and(|director| director.is_driven && !director.is_done())
    }

    /// Whether the car of such a route must wait for the things that it may steer round or hit.
    fn awaits_things(&self) -> bool {
        let vehicle = self.vehicle();
        self.is_repeating()
            && vehicle.kind == Kind::Car
            && vehicle.phase != Phase::OnRails
            && self
                .streaming
                .awaits_entities(flat(vehicle.pose.position), HEEDED_M + FRAME_MAX_S * vehicle.velocity.length())
    }

    /// Streams for a frame with time stopped. Returns whether anything that is wanted is still not resident.
    pub fn preload(&mut self, gpu: &mut dyn Gpu) -> bool {
        self.streaming.end_start();
        let dt_s = self.time.tick();
        self.stream(dt_s, gpu);
        self.is_loading()
    }

    pub fn is_loading(&self) -> bool {
        self.streaming.is_loading()
    }

    /// Runs one frame: input, simulation, cameras, streaming and draw lists.
    pub fn frame(&mut self, input: &Input, gpu: &mut dyn Gpu) -> Report<'_> {
        let input = &Input { measures_readiness: input.measures_readiness || self.trials.measures_detail(), ..*input };
        if input.measures_readiness {
            let prepared = self.meter.prepare(&self.world, self.streaming.streamer.catalog(), &self.time.clock);
            self.outbox.next_notices.extend(prepared.err().map(|error| format!("{error:#}")));
        }
        self.streaming.show_map(input.map_radius_m);
        let (cpu, simulating, wall_s) = (CpuStopwatch::start(), Stopwatch::start(), self.time.tick());
        let mut sim_parts_ms = [0.0; 4];
        let is_first = self.teleporter.end_first_load(&mut self.streaming.streamer);
        match is_first {
            true => self.streaming.end_start(),
            false => self.outbox.ended.clear(),
        }
        let dt_s = if is_first || input.paused { 0.0 } else { wall_s.min(FRAME_MAX_S) };
        let jumped = self.simulate(input, wall_s.min(FRAME_MAX_S), dt_s, &mut sim_parts_ms);
        self.place_cameras(input, jumped || is_first, dt_s);
        self.cameras.overview.advance(&self.cameras.main, wall_s.min(FRAME_MAX_S));
        self.effects.advance(&self.sim.players[0].vehicle, self.sim.blend(), dt_s);
        let (time_s, sim_ms) = (self.time.now_s, simulating.ms());

        let (stream, list_ms) = self.stream(wall_s, gpu);
        match self.cameras.overview.is_shown() {
            true => self.flashes.advance(
                &self.streaming.streamer,
                self.streaming.became_ready(),
                &self.outbox.ended,
                wall_s,
            ),
            false => self.flashes = Default::default(),
        }
        self.compose_and_measure(
            input,
            Timings { time_s, cpu, sim_ms, sim_parts_ms, stream, list_ms, ..Timings::default() },
        );
        self.advance_trial(dt_s);
        self.outbox.notices = std::mem::take(&mut self.outbox.next_notices);
        self.report()
    }

    /// A teleport's fade goes by `wall_s`, even in a pause. Returns whether the vehicle jumped.
    fn simulate(&mut self, input: &Input, wall_s: f64, dt_s: f64, parts_ms: &mut [f64; 4]) -> bool {
        self.time.played_s += dt_s;
        let on_route = self.status().route.is_some();
        self.teleporter.needs_entities = self.is_repeating();
        let arrival = self.teleporter.advance(&mut self.streaming, &mut self.sim, on_route, wall_s);
        let mut jumped = arrival.map_err(|refusal| self.outbox.next_notices.push(refusal)) == Ok(true);
        if on_route {
            jumped |= self.follow_route(if self.cameras.source_frozen { 0.0 } else { dt_s }, false);
        } else {
            self.give_player_controls(input.controls);
        }
        if streaming::sources::tend_second_player(&mut self.sim, self.settings.second_player || self.settings.pip) {
            self.cameras.second_rig.cut();
        }
        let is_stopped = self.teleporter.is_jumping() || self.cameras.source_frozen;
        self.sim.players[0].vehicle.frozen = is_stopped || self.races.is_counting_down();
        (self.sim.life.is_repeating, self.sim.life.awaits_things) = (self.is_repeating(), self.awaits_things());
        let mut lap = Stopwatch::start();
        self.sim.advance_in_parts(dt_s, &mut |part| parts_ms[part as usize] += lap.lap_ms());
        let finish =
            self.races.advance(&mut self.streaming.streamer, &mut self.sim, if is_stopped { 0.0 } else { dt_s });
        self.outbox.next_notices.extend(finish);
        jumped
    }

    /// Returns whether the route has moved the vehicle across a cut.
    fn follow_route(&mut self, mut left_s: f64, before_first_frame: bool) -> bool {
        loop {
            let travel = match self.teleporter.is_jumping() {
                _ if before_first_frame => Travel::BeforeFirstFrame,
                true => Travel::Jumping,
                false => Travel::None,
            };
            let cue = self.director.as_mut().and_then(|director| director.next_cue(&mut self.sim, &mut left_s, travel));
            let streamer = &mut self.streaming.streamer;
            match cue {
                None => return false,
                Some(Cue::Teleport(start)) => self.teleporter.jump(streamer, self.sim.players[0].vehicle.kind, start),
                Some(Cue::Fail(failure)) => self.outbox.next_notices.push(failure),
                Some(Cue::Aim(look)) => self.cameras.rig.mode = Mode::Fixed(look),
                Some(Cue::Set(table)) => {
                    let outcome =
                        route::director::with(self.settings, &table).and_then(|settings| self.set_settings(settings));
                    self.outbox.next_notices.extend(outcome.err().map(|error| error.to_string()));
                }
                Some(Cue::Replayed(replayed)) => {
                    self.cameras.rig.mode = Mode::Replayed(replayed.viewpoint);
                    self.teleporter.arrivals += u32::from(replayed.changed_vehicle);
                    if replayed.jumped {
                        self.teleporter.forget_cut(streamer);
                    }
                    replayed.coming_cut.into_iter().for_each(|to| self.teleporter.expect_cut(streamer, to));
                    return replayed.jumped;
                }
            }
        }
    }

    /// It also takes back whatever a route that has ended still holds.
    fn give_player_controls(&mut self, controls: Controls) {
        self.teleporter.forget_cut(&mut self.streaming.streamer);
        let (rig, player) = (&mut self.cameras.rig, &mut self.sim.players[0]);
        if matches!(rig.mode, Mode::Replayed(_)) {
            rig.mode = Mode::Chase;
        }
        if player.vehicle.phase == Phase::OnRails {
            player.vehicle.leave_rails();
            player.set_autopilot(true);
        }
        player.controls = if rig.is_free() { Controls::default() } else { controls };
    }

    fn place_cameras(&mut self, input: &Input, jumped: bool, dt_s: f64) {
        if jumped {
            self.cameras.rig.cut();
        }
        self.cameras.rig.steer(&input.controls, dt_s);
        self.cameras.follow(&self.sim, input.look, input.aspect, self.settings.pip, dt_s);
        self.sim.life.onlooker = self.cameras.rig.is_free().then_some(self.cameras.main.position);
        self.sources.update(
            &mut self.streaming.streamer,
            &self.sim,
            &self.cameras,
            input.drawn_height_px().round() as u32,
            jumped,
        );
    }

    /// With what it cost comes how long the draws took to be patched, in ms.
    fn stream(&mut self, dt_s: f64, gpu: &mut dyn Gpu) -> (StreamCost, f64) {
        let residents = &mut self.composer.scene.residents;
        let consumers = Consumers { sim: &mut self.sim, residents, emitters: &mut self.emitters, gpu };
        let cost = self.streaming.run_frame(self.time.now_s, dt_s, &mut self.time.clock, consumers);
        self.outbox.ended.extend(self.streaming.streamer.finished());
        self.streaming.tiles.iter_mut().for_each(|tiles| self.outbox.next_notices.append(&mut tiles.notices));
        let patching = Stopwatch::start();
        self.composer.scene.patch(self.streaming.streamer.selection());
        (cost, patching.ms())
    }

    fn compose_and_measure(&mut self, input: &Input, timings: Timings) {
        let Self { settings, sim, streaming, cameras, sources, trials, effects, flashes, .. } = self;
        let (race, blackout) = (self.races.status(), self.teleporter.blackout());
        let (now, composing) = (
            Snapshot { settings, sim, streaming, cameras, sources, race, trials, effects, flashes, blackout },
            Stopwatch::start(),
        );
        let timings = Timings {
            cull_ms: self.composer.compose(&now, input),
            list_ms: timings.list_ms + composing.ms(),
            ..timings
        };
        self.outbox.frame = Some(self.meter.measure(&now, &self.composer, timings, input.measures_readiness));
        self.outbox.sound = match settings.mute || input.paused {
            true => Soundscape::default(),
            false => sound::soundscape(&self.emitters, self.world.layout(), &cameras.main, &sim.players[0]),
        };
    }

    /// The last frame's report again, with anything that commands have changed since.
    pub fn report(&self) -> Report<'_> {
        let mut missing = self.sim.missing_ground(self.vehicle()).take_while(|_| self.player().waited);
        Report {
            frame: self.outbox.frame.as_ref().expect("a new game measures itself"),
            lists: &self.composer.lists,
            sound: self.outbox.sound,
            notices: &self.outbox.notices,
            ended: &self.outbox.ended,
            became_ready: self.streaming.became_ready(),
            work: self.streaming.spans(),
            status: self.status(),
            player: PlayerStatus::of(self.player()),
            second_player: self.sim.players.get(1).map(PlayerStatus::of),
            race: self.races.status(),
            trial: self.trials.message(self.vehicle()),
            awaited: self.teleporter.awaited(&self.streaming),
            stranded: missing.find_map(|tile| self.streaming.broken_ground(Layer::Collision.at(tile))),
            streamer: &self.streaming.streamer,
            occlusion: self.streaming.occlusion.as_ref(),
            always_resident: &self.streaming.always,
            map_tiles: &self.streaming.map_tiles,
            overview: self.meter.overview(),
            detail: self.meter.detail(),
            main_source: self.sources.main,
            second_source: self.sources.second,
            failures: self.streaming.failures(),
            http: self.world.http_use().zip(self.others_http).map(|(all, others)| all - others),
            settings: &self.settings,
            clock: self.time.clock,
            world: &self.world,
            metadata: &self.sim.road_graph.metadata,
        }
    }

    pub fn status(&self) -> Status<'_> {
        let route =
            |done: bool| self.director.as_ref().filter(|own| own.is_done() == done).map(|own| own.route.name.as_str());
        Status {
            route: route(false),
            ended_route: route(true),
            route_failure: self.director.as_ref().and_then(|director| director.failure.as_deref()),
            refusal: self.streaming.tiles.as_ref().and_then(|tiles| tiles.refusal.as_deref()),
            free_camera: self.cameras.rig.is_free(),
            overview: self.cameras.overview.is_wanted,
            scope: self.cameras.rig.is_scoped(),
            frozen: self.cameras.source_frozen,
            teleporting: self.teleporter.is_jumping(),
            played_s: self.time.played_s,
            arrivals: self.teleporter.arrivals,
            restored: self.sim.life.state.restored,
            changes_made: self.director.as_ref().map_or(0, |director| director.changes_made),
        }
    }

    /// Refused settings change nothing.
    pub fn set_settings(&mut self, settings: Settings) -> Result<()> {
        self.streaming.apply(&settings, &self.time.clock)?;
        self.sim.set_life(settings.life);
        let before = std::mem::replace(&mut self.settings, settings);
        self.tell_of_radius(Some(before.stream.by));
        Ok(())
    }

    /// Says so if sight is asked for, was not `before`, and cannot be had.
    fn tell_of_radius(&mut self, before: Option<By>) {
        if self.settings.stream.by == By::Sight && before != Some(By::Sight) && !self.world.has_errors() {
            let notice = "This pack has format 1, so it streams by radius. Bake it again to stream it by sight";
            self.outbox.next_notices.push(notice.into());
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The size in pixels that streaming goes by.
    pub fn picture_size(&self) -> [u32; 2] {
        let height_px = self.streamer().source(self.sources.main).map_or(0.0, |source| source.height_px);
        [height_px * self.cameras.main.aspect, height_px].map(|side| side.round() as u32)
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    pub fn metadata(&self) -> &WorldMetadata {
        &self.sim.road_graph.metadata
    }

    pub fn streamer(&self) -> &Streamer {
        &self.streaming.streamer
    }

    pub fn sim(&self) -> &Sim {
        &self.sim
    }

    pub fn player(&self) -> &Player {
        &self.sim.players[0]
    }

    pub fn vehicle(&self) -> &Vehicle {
        &self.player().vehicle
    }

    /// Every level of every prop.
    pub fn props(&self) -> &Model {
        &self.composer.scene.props().model
    }

    /// Whether some ground in view was not wholly drawn in the last frame.
    pub fn has_hole(&self) -> bool {
        self.composer.has_hole(&self.streaming, &self.sources)
    }

    pub fn lists(&self) -> &[DrawList] {
        &self.composer.lists
    }
}
