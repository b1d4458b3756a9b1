//! One frame of the game, in order: input, simulation, streaming, draw list. The window and `run` both drive this.

mod command;
mod director;
mod extras;
mod hearing;
mod measure;
mod picture;
mod race;
mod recording;
mod replay;
mod rig;
mod route;
mod save;
mod settings;
mod sources;
mod streaming;
mod supply;
mod teleport;

pub use command::{Command, MAP_PIN_OWNER};
pub use hearing::Soundscape;
pub use measure::{Drawn, HISTORY_FRAMES, History};
pub use picture::state_colour;
pub use race::RaceStatus;
pub use rig::{Glance, Rig};
pub use route::{BUILT_IN, Route, Spot, Step};
pub use save::Save;
pub use settings::Settings;
pub use supply::CitySupply;

use crate::draw::{DrawList, Gpu};
use crate::loader::Clock;
use crate::pack::{Atlas, Pack};
use crate::sim::{Chart, Controls, Look, Player, STEP_S, Sim, Vehicle};
use crate::space::{Camera, Layer, TileBounds};
use crate::stream::{PinId, SourceId, Streamer};
use anyhow::{Context, Result};
use director::Director;
use measure::{Log, Measured, ms_since};
use sources::Sources;
use std::sync::Arc;
use std::time::Instant;
use streaming::Streaming;

/// Everything that comes from outside in one frame.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub controls: Controls,
    pub glance: Glance,
    /// The picture's width over its height.
    pub aspect: f64,
    /// Stops the simulation. Streaming and recording go on.
    pub paused: bool,
}

impl Input {
    pub fn idle(aspect: f64) -> Self {
        Self { controls: Controls::default(), glance: Glance::default(), aspect, paused: false }
    }
}

pub struct Game {
    pack: Arc<Pack>,
    atlas: Arc<Atlas>,
    settings: Settings,
    clock: Clock,
    /// The time of the frame in hand, and how much has been simulated in all.
    now_s: f64,
    played_s: f64,
    sim: Sim,
    streaming: Streaming,
    sources: Sources,
    rig: Rig,
    camera: Camera,
    director: Option<Director>,
    teleport: Option<teleport::Teleport>,
    /// Holds what the first frame waits for.
    first_load: Option<PinId>,
    source_frozen: bool,
    race: Option<race::Race>,
    best_times_s: std::collections::BTreeMap<String, f64>,
    /// With the time that the next save is due.
    saver: Option<(save::Saver, f64)>,
    /// How many deltas came from the save.
    restored: usize,
    /// The prop that the first of the simulation's looks is.
    first_look: u32,
    lists: Vec<DrawList>,
    log: Log,
    /// How many times the player has been put in a new vehicle.
    pub arrivals: u32,
    /// Whether the picture is drawn without a GPU, which lowers the default quality.
    pub software: bool,
    /// Messages for the player, for the host to take.
    pub notices: Vec<String>,
}

impl Game {
    /// A game at the start of `route`. Call [`Self::load`] until it is ready, and then [`Self::frame`].
    pub fn new(pack: Arc<Pack>, settings: Settings, route: Route, clock: Clock, aspect: f64) -> Result<Self> {
        let mut atlas = pack.atlas()?;
        // What moves is drawn as props are, so its models join theirs.
        let first_look = atlas.prop_ends.len() as u32;
        Look::models().for_each(|model| atlas.prop_ends.push(atlas.props.append(model).end));
        let atlas = Arc::new(atlas);
        let ground = TileBounds::new(pack.layout.grid(Layer::Collision), |tile| {
            Some(pack.entry(Layer::Collision.at(tile))?.bounds)
        });
        let mut sim = Sim::new(Chart::new(atlas.clone(), pack.layout.area(), ground));
        let in_route = || format!("cannot use the route {}", route.name);
        let start =
            route.start.start(&atlas, route.vehicle, route.heading_deg.map(f64::to_radians)).with_context(in_route)?;
        sim.place(0, route.vehicle, start);
        (sim.life.settings, sim.life.patient) = (settings.life, clock.is_virtual());

        let (mut rig, mut streaming) = (Rig::default(), Streaming::new(&pack, atlas.prop_ends.clone(), &settings)?);
        let camera = rig.follow(&sim, &sim.players[0].vehicle, Glance::default(), aspect, 0.0);
        let main = streaming.streamer.add_source(sources::of_vehicle(&sim.players[0].vehicle, Some(camera)))?;
        let mut game = Self {
            first_load: Some(teleport::prefetch(&mut streaming.streamer, "first frame", start.position)),
            sources: Sources::new(main, atlas.triggers.len()),
            lists: vec![DrawList::new(camera)],
            log: Log::new(),
            notices: Vec::new(),
            now_s: clock.now_s(),
            played_s: 0.0,
            director: None,
            teleport: None,
            source_frozen: false,
            race: None,
            best_times_s: Default::default(),
            saver: None,
            restored: 0,
            first_look,
            arrivals: 0,
            software: true,
            pack,
            atlas,
            settings,
            clock,
            sim,
            streaming,
            rig,
            camera,
        };
        if !route.steps.is_empty() {
            let mut director = Director::new(route.clone());
            director.rehearse(&mut game).with_context(in_route)?;
            director.direct(&mut game, 0.0);
            game.director = Some(director);
        }
        game.look_around(&Input::idle(aspect), true, 0.0);
        Ok(game)
    }

    /// Does one frame's worth of the loading that comes before the first frame. Returns the share that is done,
    /// until it all is.
    pub fn load(&mut self, gpu: &mut dyn Gpu) -> Option<f32> {
        let progress = self.streamer().pin_progress(self.first_load?);
        if progress.loading > 0 || !self.streaming.has_backdrop() {
            let dt_s = self.tick();
            self.streaming.pump(&self.settings, (self.now_s, dt_s), &mut self.clock, &mut self.sim, gpu);
            self.log.early.extend(self.streaming.streamer.finished());
            return Some(progress.resident as f32 / (progress.resident + progress.loading).max(1) as f32);
        }
        // One step with time stopped stands the vehicle on the ground that has just come.
        self.sim.players[0].vehicle.frozen = true;
        self.sim.advance(STEP_S);
        self.streaming.late.clear();
        self.log.last_ended = Instant::now();
        None
    }

    /// Starts a frame on the clock, and returns the time since the last one.
    fn tick(&mut self) -> f64 {
        let before_s = std::mem::replace(&mut self.now_s, self.clock.tick());
        self.now_s - before_s
    }

    /// Runs one frame, up to its draw lists. [`Self::end_frame`] closes it.
    pub fn frame(&mut self, input: &Input, gpu: &mut dyn Gpu) {
        let (started, wall_s) = (Instant::now(), self.tick());
        let first = self.first_load.take().inspect(|&pin| self.streaming.streamer.release(pin)).is_some();
        let dt_s = if first || input.paused { 0.0 } else { wall_s.min(crate::sim::FRAME_MAX_S) };
        self.played_s += dt_s;

        let mut jumped = self.run_teleport(wall_s.min(crate::sim::FRAME_MAX_S)) || first;
        jumped |= self.take_controls(input, if self.source_frozen { 0.0 } else { dt_s });
        self.tend_second_player();
        self.sim.players[0].vehicle.frozen = self.teleport.is_some() || self.source_frozen;
        self.sim.advance(dt_s);
        self.run_race(dt_s);
        self.autosave();
        self.rig.steer(&input.controls, dt_s);
        self.look_around(input, jumped, dt_s);
        let sim_ms = ms_since(started);

        let effort = self.streaming.pump(&self.settings, (self.now_s, wall_s), &mut self.clock, &mut self.sim, gpu);
        let composing = Instant::now();
        self.compose();
        self.log.measured = Some(Measured { started, sim_ms, effort, list_ms: ms_since(composing) });
    }

    /// Returns whether a route has moved the vehicle across a cut.
    fn take_controls(&mut self, input: &Input, dt_s: f64) -> bool {
        if let Some(mut director) = self.director.take_if(|director| !director.is_done()) {
            let jumped = director.direct(self, dt_s);
            self.director = Some(director);
            return jumped;
        }
        self.end_replay();
        let player = &mut self.sim.players[0];
        // A route that has ended on rails leaves the vehicle to the autopilot.
        if player.vehicle.phase == crate::sim::Phase::OnRails {
            player.vehicle.leave_rails();
            player.set_autopilot(true);
        }
        player.controls = if self.rig.is_free() { Controls::default() } else { input.controls };
        false
    }

    fn look_around(&mut self, input: &Input, jumped: bool, dt_s: f64) {
        if jumped {
            self.rig.cut();
        }
        self.camera = self.rig.follow(&self.sim, &self.sim.players[0].vehicle, input.glance, input.aspect, dt_s);
        self.sim.life.onlooker = self.rig.is_free().then_some(self.camera.position);
        self.update_sources(jumped, dt_s);
    }

    /// Refused settings change nothing.
    pub fn set_settings(&mut self, settings: Settings) -> Result<()> {
        self.streaming
            .apply(&settings, &self.clock)
            .map(|()| (self.settings, self.sim.life.settings) = (settings, settings.life))
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The time that has been simulated.
    pub fn played_s(&self) -> f64 {
        self.played_s
    }

    pub fn atlas(&self) -> &Atlas {
        &self.atlas
    }

    pub fn streamer(&self) -> &Streamer {
        &self.streaming.streamer
    }

    /// For pins. The game moves the sources and carries out the loads itself.
    pub fn streamer_mut(&mut self) -> &mut Streamer {
        &mut self.streaming.streamer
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

    /// The main view, and then the picture in picture if there is one.
    pub fn lists(&self) -> &[DrawList] {
        &self.lists
    }

    pub fn history(&self) -> &History {
        &self.log.history
    }

    /// The main source, and then the second player's if there is one.
    pub fn sources(&self) -> impl Iterator<Item = SourceId> {
        std::iter::once(self.sources.main).chain(self.sources.second)
    }

    /// Whether a route has run to its end, as against being left for free play.
    pub fn route_ended(&self) -> bool {
        self.director.as_ref().is_some_and(Director::is_done)
    }

    pub fn status(&self) -> Status<'_> {
        Status {
            route: self
                .director
                .as_ref()
                .filter(|director| !director.is_done())
                .map(|director| director.route.name.as_str()),
            free_camera: self.rig.is_free(),
            scope: self.rig.is_scoped(),
            frozen: self.source_frozen,
            teleporting: self.teleport.is_some(),
            pool_bytes: self.streaming.scene.residents.pool.reserved_bytes(),
        }
    }

    /// Why the player is held, if it is for ground that will not load.
    pub fn stranded(&self) -> Option<String> {
        let mut missing = self.sim.missing_ground(self.vehicle()).filter(|_| self.player().waited);
        missing.find_map(|tile| self.broken(Layer::Collision.at(tile)))
    }

    /// Why a payload's last load failed, if it did.
    pub fn failure(&self, key: crate::space::Key) -> Option<&str> {
        self.streaming.failures.get(&key).map(String::as_str)
    }
}

/// The modes that a game is in.
#[derive(Clone, Copy, Debug)]
pub struct Status<'a> {
    /// The route that has the controls.
    pub route: Option<&'a str>,
    pub free_camera: bool,
    pub scope: bool,
    pub frozen: bool,
    pub teleporting: bool,
    /// The GPU memory that the pool's pages take.
    pub pool_bytes: u64,
}
